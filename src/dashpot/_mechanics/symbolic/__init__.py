"""Models, Lagrangians and invariants as SymPy expressions."""
