"""Systems, and the elements and damping models that they are made of."""
