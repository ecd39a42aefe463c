"""Dashpot's speed, as ratios to peers timed in the same run. Run `python -m benchmarks`."""

# Each is a module here with a function `run(*, quick)` that yields rows.
GROUPS = (
    "modes",
    "time_response",
    "devices",
    "frequency_response",
    "invariants",
    "energies",
    "equivalent",
    "design",
    "sizing",
    "files",
    "campbell",
    "large_modes",
    "large_sweep",
    "material_modes",
    "material_sweep",
    "cliffs",
    "scaling",
    "study",
    "startup",
)
