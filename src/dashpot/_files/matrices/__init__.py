"""Matrix files. Each format is a module with `recognises(file)` and `read(file)`."""
