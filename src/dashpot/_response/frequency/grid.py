"""Frequencies placed by the poles, so that no resonance falls between them."""

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._linalg.tolerances import BAND_MARGIN, UNDAMPED
from dashpot._messages import collected_warnings, listed, warn
from dashpot._model.materials.elastic import own_stiffness, with_stiffness
from dashpot._model.materials.fit import FittedProny
from dashpot._model.materials.material import Material
from dashpot._model.materials.moduli import Prony
from dashpot._model.materials.tables import has_tables, warn_of_modes_beyond_tables
from dashpot._model.reduced_system import law_view
from dashpot._model.system import System, analysis, materials_of, stored
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.selection import DEFAULT_COUNT
from dashpot._reduction.reduce import reduced_view

_UNDAMPED_WIDTH = 1e-3
_LINES_PER_DECADE = 60
_ALL_MODES_UP_TO = 150  # DOFs of a model with materials; every mode of a larger one takes long
_PAST_TABLE = 1.9  # a fitted series holds for an octave beyond its table
_STEP = 0.1  # of the distance to the nearest pole; a peak is then missed by 0.13 % at most


def resolving_grid(
    system: System,
    low: float | None = None,
    high: float | None = None,
    also: Array | None = None,
    through: Array | None = None,
) -> Array:
    """Rad/s from `low` to `high`: by default a decade below the poles to thrice the top mode.

    For a large model, or a mid-sized one with materials, the default range ends at its twentieth
    mode, and for a reduced one at the highest that it kept. It `also` resolves these poles, and
    passes `through` these lines.
    """
    modes, band = known_modes(system, high)
    asked = low, high
    if high is None and np.isfinite(band):
        if low is not None and low >= band:
            raise ModelError(
                f"The automatic grid of this model ends at {band / (2 * np.pi):.6g} Hz, below "
                "where it should start. Give the highest frequency too."
            )
        high = band
    also = np.zeros(0) if also is None else also
    poles = np.append(modes.poles, also)
    poles = poles[(poles != 0) & (poles.imag >= 0)]
    # A material may relax over many decades below its first resonance.
    leading = poles[poles.imag > 0] if materials_of(system) and poles.imag.any() else poles
    slowest = np.abs(leading).min() if len(poles) else 1.0
    if low is None:
        low = min(slowest, high or np.inf) / 10
    if high is None:
        rates = np.abs(leading) if materials_of(system) else np.append(modes.omega, np.abs(also))
        high = 3 * max(rates.max(initial=0.0), slowest, low)
    own = np.sort(np.abs(modes.poles[modes.poles.imag > 0]))
    low, high = _within_tables(system, own, asked, low, high)
    if not 0 < low < high:
        raise ModelError("An automatic grid needs a range that starts above 0 and rises.")
    is_undamped = np.abs(poles.real) <= UNDAMPED * np.abs(poles)
    widened = np.where(is_undamped, poles - _UNDAMPED_WIDTH * np.abs(poles), poles)
    count = 2 + int(_LINES_PER_DECADE * np.log10(high / low))
    omega = refined(np.geomspace(low, high, count), widened, _STEP)
    if through is not None:
        omega = np.union1d(omega, through)
    if is_undamped.any():
        omega = omega[_distance(omega, poles[is_undamped]) > 1e-5 * omega]
    return omega


def _within_tables(
    system: System, rates: Array, asked: tuple[float | None, float | None], low: float, high: float
) -> tuple[float, float]:
    """An end that nobody asked for stays where the moduli are known."""
    laws = [one.modulus for one in materials_of(system) if isinstance(one.modulus, FittedProny)]
    if not laws:
        return low, high
    if asked == (None, None):
        warn_of_modes_beyond_tables(system, rates[rates <= high])
    first = 2 * np.pi * max(law.frequency_hz[0] for law in laws) / _PAST_TABLE
    last = 2 * np.pi * min(law.frequency_hz[-1] for law in laws) * _PAST_TABLE
    start, end = asked[0] or max(low, first), asked[1] or min(high, last)
    return (start, end) if start < end else (low, high)


@stored
def without_tables(system: System) -> System:
    """The same laws, for poles that only steer a solver and so may lie beyond any table."""
    if not has_tables(system):
        return system
    laws = [one.modulus for one in materials_of(system)]
    laws = [
        Prony(static=law.static, moduli=law.moduli, times=law.times)
        if isinstance(law, FittedProny)
        else law
        for law in laws
    ]
    parts = zip(materials_of(system), laws, strict=True)
    materials = [Material(K=one.K, modulus=law) for one, law in parts]
    return with_stiffness(system, own_stiffness(system), materials)


def known_modes(system: System, high: float | None) -> tuple[ComplexModes, float]:
    """Poles that place a grid up to `high`, and the rad/s up to which they are the model's."""
    view = law_view(system)
    if materials_of(system) and view.system.n_dofs > _ALL_MODES_UP_TO:
        modes, band = _lowest_with_materials(view.system, None)
        if high and high > 1.001 * band:
            modes, band = _lowest_with_materials(view.system, high)
        return modes, min(band, view.band)
    if not analysis(system).is_large:
        return complex_modes(without_tables(view.system)), np.inf if view.is_complete else view.band
    modes, band = _lowest_poles(system, None)
    return _lowest_poles(system, high) if high and high > 1.001 * band else (modes, band)


@stored
def _lowest_with_materials(system: System, high: float | None) -> tuple[ComplexModes, float]:
    count, limit = (None, BAND_MARGIN * high) if high else (DEFAULT_COUNT, None)
    with collected_warnings():
        modes = complex_modes(without_tables(system), count=count, max_omega=limit)
    return modes, limit or BAND_MARGIN * float(modes.omega.max(initial=0.0)) or np.inf


@stored
def _lowest_poles(system: System, high: float | None) -> tuple[ComplexModes, float]:
    view, finer = reduced_view(system, max_omega=high)
    with collected_warnings():
        return complex_modes(finer.system), view.band


def warn_of_false_peaks(system: System, omega: Array) -> None:
    """Say so if the peaks on a resolving grid are not amplitudes that the system settles into."""
    poles = known_modes(system, float(omega[-1]))[0].poles
    is_undamped = np.abs(poles.real) <= UNDAMPED * np.abs(poles)
    warn_of_growth(poles)
    inside = poles.imag[is_undamped & (poles.imag > omega[0]) & (poles.imag < omega[-1])]
    if len(inside):
        warn(
            f"Nothing damps the resonance at {listed([f'{w / (2 * np.pi):.6g}' for w in inside])} "
            "Hz. A peak there is infinite, and its height here shows only how near the grid came."
        )


def warn_of_growth(poles: Array) -> None:
    """Say so if a system with these poles is unstable."""
    if growth := poles.real[poles.real > UNDAMPED * np.abs(poles)].max(initial=0.0):
        warn(
            f"The system is unstable (a pole has real part {growth:.3g}), so it never settles "
            "into this harmonic response."
        )


def refined(edges: Array, poles: Array, step: float) -> Array:
    """Halve each interval until it is at most `step` times its distance from the poles."""
    kept = [edges]
    low, high = edges[:-1], edges[1:]
    while len(low) and len(poles):
        middle = (low + high) / 2
        is_wide = high - low > np.maximum(step * _distance(middle, poles), 1e-13 * high)
        low, middle, high = low[is_wide], middle[is_wide], high[is_wide]
        kept.append(middle)
        low, high = np.append(low, middle), np.append(middle, high)
    return np.unique(np.concatenate(kept))


def _distance(omega: Array, poles: Array) -> Array:
    """|iω − s| for the nearest pole s."""
    parts = np.array_split(omega, 1 + len(omega) * len(poles) // 2**20)
    return np.concatenate([np.abs(1j * part[:, None] - poles).min(axis=1) for part in parts])
