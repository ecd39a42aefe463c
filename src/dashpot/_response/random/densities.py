"""Spectral densities of a response and of its load, and the lines on which to give them."""

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._messages import collected_warnings, listed, warn
from dashpot._model.materials.tables import (
    has_tables,
    require_tables_cover,
    warn_of_modes_beyond_tables,
)
from dashpot._model.system import System
from dashpot._response.frequency.grid import known_modes, resolving_grid
from dashpot._response.frequency.solve import respond_at
from dashpot._response.quantities import OF_OUTPUTS
from dashpot._response.random.cross import FunctionCross
from dashpot._response.random.mean_squares import Problem
from dashpot._response.random.psd import Tabulated
from dashpot._response.random.quadrature import quadrature

_ENTRIES_AT_ONCE = 2**23
_LINES_PER_PANEL = 6  # of a function, whose phase may turn by half a circle on one
_AREA_MISSED = 0.05
_STILL = 1e-6  # an RMS this far below the largest of its kind may be rounding


def automatic_grid(system: System, problem: Problem) -> Array:
    """Rad/s that resolve every resonance, and the load's own shape, over the load's range."""
    density = problem.density
    if not isinstance(density, Tabulated):
        return resolving_grid(system, also=density._poles)
    edges = density.edges()
    if isinstance(problem.cross, FunctionCross):
        inner = np.linspace(edges[:-1], edges[1:], _LINES_PER_PANEL, endpoint=False)
        edges = np.append(inner, edges[-1])
    # A large model's converged reduction has every pole that the load reaches.
    with collected_warnings():
        low, high = density.omega[[0, -1]]
        return resolving_grid(problem.view.system, low or None, high, through=edges[edges > 0])


def require_tables_cover_load(system: System, problem: Problem, lines: Array | None) -> None:
    """Where a load has no end, or starts at 0 Hz, the modes mark the band that matters.

    So do the load's own peak, and the `lines` on which the densities are wanted.
    """
    if not has_tables(system):
        return
    density, view = problem.density, problem.view
    low, high = 0.0, np.inf
    if isinstance(density, Tabulated):
        if not len(live := np.flatnonzero(density.values[:-1] + density.values[1:])):
            return
        low, high = density.omega[[live[0], live[-1] + 1]]
    if not low:
        with collected_warnings():
            poles = known_modes(view.system, None)[0].poles
        rates = np.sort(np.abs(poles[poles.imag > 0]))
        if np.isinf(high):
            # The fast poles of a reduction are not the model's.
            count = len(rates) if view.is_complete else 1 + len(rates) // 4
            warn_of_modes_beyond_tables(system, rates[:count])
            marks = np.abs(np.append(density._poles, [] if lines is None else lines[lines > 0]))
            if not len(marks):
                return
            low, high = marks.min(), np.append(marks, rates[:1]).max()
        else:
            low = rates.min(initial=high)
    require_tables_cover(system, low, high)


def densities_at(system: System, problem: Problem, omega: Array) -> Array:
    """The response's, as (quantity, row, line)."""
    level = problem.density._at(omega)
    found = np.zeros((len(OF_OUTPUTS), len(problem.rows), len(omega)))
    for lines in _batches(level, problem.width):
        swept = respond_at(system, omega[lines], problem.excitation, problem.rows)
        found[:, :, lines] = problem.gains(omega[lines], swept.receptance, swept._transmissibility)
    return found * level


def load_densities(problem: Problem, omega: Array) -> Array:
    """Each input's own, as (input, line)."""
    level = problem.density._at(omega)
    found = np.ones((len(problem.excitation), len(omega)))
    if problem.cross is not None:
        found[:, level > 0] = problem.cross.own_densities(omega[level > 0])
    return found * level


def load_rms(problem: Problem) -> Array:
    """The root mean square of each input."""
    density = problem.density
    if not isinstance(density, Tabulated) and not len(density._poles):
        return np.where(load_densities(problem, np.ones(1))[:, 0] > 0, np.inf, 0.0)
    omega, weights = quadrature(density, np.zeros(0, dtype=complex))
    return np.asarray(np.sqrt(load_densities(problem, omega) @ (weights / density._at(omega))))


def _batches(level: Array, width: int) -> list[Array]:
    """The lines with any load. Each batch spans them all, so a reduction sees the same peaks."""
    lines = np.flatnonzero(level)
    count = min(len(lines), 1 + len(lines) * width // _ENTRIES_AT_ONCE)
    return [lines[start::count] for start in range(count)]


def warn_of_missed_peaks(problem: Problem, omega: Array, densities: Array, rms: Array) -> None:
    """Say so if a resonance lies between the lines, and the area under the densities shows it."""
    with collected_warnings():
        poles = known_modes(problem.view.system, float(omega[-1]))[0].poles
    poles = poles[(poles.imag > np.maximum(omega[0], -poles.real)) & (poles.imag < omega[-1])]
    above = np.searchsorted(omega, poles.imag)
    is_missed = omega[above] - omega[above - 1] > -2 * poles.real  # its half-power width
    missed = np.sort(poles.imag[is_missed & (problem.density._at(poles.imag) > 0)]) / (2 * np.pi)
    area = np.trapezoid(densities, omega / (2 * np.pi))
    is_moving = rms > _STILL * np.where(np.isfinite(rms), rms, 0.0).max(axis=1, keepdims=True)
    if len(missed) and (np.abs(area[is_moving] / rms[is_moving] ** 2 - 1) > _AREA_MISSED).any():
        warn(
            f"The densities are given only at the table's {len(omega)} frequencies, which miss the "
            f"resonance{'s' * (len(missed) > 1)} at {listed([f'{hz:.4g}' for hz in missed])} Hz. "
            "The RMS values do count them. Give output_frequency_hz='auto' to see every peak, or "
            "name the frequencies that you want there."
        )
