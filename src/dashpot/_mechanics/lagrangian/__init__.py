"""Lagrangians of damped systems."""
