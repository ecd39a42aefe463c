"""Pictures of results. Each function draws on `ax`, or on a new figure, and never shows it."""

from dashpot.plot._design import damper_layout
from dashpot.plot._frequency import bode, spectrum
from dashpot.plot._modes.damping import coupling, damping_ratios, mac
from dashpot.plot._modes.plane import pole_paths, poles
from dashpot.plot._modes.shapes import animate_mode, mode_phases, mode_shapes
from dashpot.plot._modes.sweep import campbell, stability
from dashpot.plot._modulus import modulus
from dashpot.plot._profile import peak_profile
from dashpot.plot._random import psd
from dashpot.plot._schematic import schematic
from dashpot.plot._time import damper_loops, energy, history, invariant_drift

__all__ = [
    "animate_mode",
    "bode",
    "campbell",
    "coupling",
    "damper_layout",
    "damper_loops",
    "damping_ratios",
    "energy",
    "history",
    "invariant_drift",
    "mac",
    "mode_phases",
    "mode_shapes",
    "modulus",
    "peak_profile",
    "pole_paths",
    "poles",
    "psd",
    "schematic",
    "spectrum",
    "stability",
]
