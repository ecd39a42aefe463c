"""Real and complex modes, and the verdict on the damping."""

from dashpot._model.reduced_system import ReducedSystem
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.decoupling import Decoupling, decouple
from dashpot._modes.real import RealModes, real_modes
from dashpot._modes.verdict import DampingVerdict, classify_damping

__all__ = [
    "ComplexModes",
    "DampingVerdict",
    "Decoupling",
    "RealModes",
    "ReducedSystem",
    "classify_damping",
    "complex_modes",
    "decouple",
    "real_modes",
]
