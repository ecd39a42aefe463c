"""Reduced models, and growing their basis until a result converges."""
