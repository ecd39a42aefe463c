"""Inner loops that Numba compiles. Each has a NumPy counterpart, which small problems use.

Loading Numba takes half a second. The size of a problem alone decides whether it is worth that, so
a result never depends on what was loaded before.
"""
