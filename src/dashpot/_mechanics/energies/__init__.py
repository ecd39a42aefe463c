"""Equations of motion from kinetic, potential and dissipated energy."""
