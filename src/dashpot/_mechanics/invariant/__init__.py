"""The quantities that free damped motion conserves."""
