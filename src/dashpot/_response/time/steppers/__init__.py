"""The time-stepping methods, one to a file."""
