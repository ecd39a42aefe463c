"""Tuned-mass absorbers."""
