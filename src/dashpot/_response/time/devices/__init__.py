"""Histories of a linear structure that carries nonlinear devices."""
