"""Real and complex modes, and the verdict on the damping."""
