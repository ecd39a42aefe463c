"""Response spectra of records."""
