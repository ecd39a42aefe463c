"""The steady response to harmonic loads."""
