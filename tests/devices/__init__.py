"""Nonlinear devices and braces. `python -m devices SEED COUNT` runs more random cases."""
