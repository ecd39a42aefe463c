"""A model followed over a parameter: its modes, its stability and its response."""
