"""Solvers for every mode of a model that fits in dense arrays."""
