"""The roots of Q(s) where materials make it more than a quadratic."""
