"""Size and place viscous dampers."""

from dashpot._design.dampers.optimize import optimize_dampers
from dashpot._design.dampers.result import DamperDesign

__all__ = ["DamperDesign", "optimize_dampers"]
