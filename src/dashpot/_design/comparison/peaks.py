"""The true peaks of transfer functions, and the errors between two sets of peaks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import Array, read_only
from dashpot._linalg.tolerances import UNDAMPED
from dashpot._model.excitation import excitation_of, resolve_inputs
from dashpot._model.outputs import Outputs
from dashpot._model.system import System
from dashpot._modes.complex import complex_modes
from dashpot._response.frequency.grid import resolving_grid
from dashpot._response.frequency.solve import respond_at
from dashpot._table import Table, Tabular

NEGLIGIBLE = 1e-10  # of the largest peak; below it, a value is rounding
_GRID_LOSS = 0.01  # safely above the share of a peak that the resolving grid can miss
_PARTS, _ROUNDS = 8, 3

_Magnitudes = Callable[[Array], Array]  # rad/s to (output, frequency)


@dataclass(frozen=True, eq=False, repr=False)
class PeakErrors(Tabular):
    """One quantity's peaks in two systems. `error` is other / reference − 1: below 0 if low."""

    labels: tuple[str, ...]
    reference: Array
    other: Array
    error: Array
    _name: str

    _ROWS = "peaks"

    def _table(self) -> Table:
        values = {"reference": self.reference, "other": self.other, "error": self.error}
        return Table(f"Peak {self._name.replace('_', ' ')}", {"output": self.labels, **values})


def peak_errors(
    name: str, labels: tuple[str, ...], reference: Array, other: Array, top: float = np.inf
) -> PeakErrors:
    """Set two sets of peaks side by side. Where neither system moves, the error is 0."""
    with np.errstate(all="ignore"):
        error = other / reference - 1
    both = np.maximum(reference, other)
    error[both <= NEGLIGIBLE * both[np.isfinite(both)].max(initial=0.0)] = 0.0
    name += f" up to {top / (2 * np.pi):.4g} Hz" if np.isfinite(top) else ""
    return PeakErrors(labels, read_only(reference), read_only(other), read_only(error), name)


def transmissibility_peaks(
    system: System, outputs: Outputs, influence: object, top: float = np.inf
) -> Array:
    """The largest absolute acceleration of each output, per unit harmonic ground acceleration."""
    shaking = resolve_inputs(system, "ground", influence)

    def magnitudes(omega: Array) -> Array:
        values = np.abs(respond_at(system, omega, shaking, outputs).transmissibility[:, 0])
        # A free body feels nothing of the ground, and what is computed for it is rounding.
        return np.where(values > NEGLIGIBLE * np.abs(shaking.influences).max(), values, 0.0)

    return _peaks(system, magnitudes, _lines(system, top), has_static_limit=True)


def receptance_peaks(system: System, outputs: Outputs, top: float = np.inf) -> Array:
    """The largest motion of each output under a unit harmonic force on that output itself."""
    lines = _lines(system, top)
    is_held = bool(complex_modes(system).poles.all())

    def peak(k: int) -> Array:
        one = Outputs(outputs.labels[k : k + 1], outputs.weights[:, k : k + 1])
        force = excitation_of(system, one.weights)

        def magnitudes(omega: Array) -> Array:
            return np.asarray(np.abs(respond_at(system, omega, force, one).receptance[:, 0]))

        return _peaks(system, magnitudes, lines, has_static_limit=is_held)

    return np.concatenate([peak(k) for k in range(len(outputs))])


def _lines(system: System, top: float) -> Array:
    """The resolving grid up to `top`, and lines near the limits, where heavy damping can peak."""
    grid = resolving_grid(system)
    if np.isfinite(top):
        grid = np.append(grid[grid < top], top)
        return np.concatenate([grid[0] * np.array([1e-3, 0.1]), grid])
    beyond = grid[-1] * np.array([10.0, 1e3]) if complex_modes(system).n_infinite else []
    return np.concatenate([grid[0] * np.array([1e-3, 0.1]), grid, beyond])


def _peaks(
    system: System, magnitudes: _Magnitudes, omega: Array, *, has_static_limit: bool
) -> Array:
    """Close in on each summit that may be the highest. An unbounded response gives infinity."""
    poles = complex_modes(system).poles
    values = magnitudes(omega)
    if (poles.real > UNDAMPED * np.abs(poles)).any():
        return np.full(len(values), np.inf)
    is_unbounded = np.zeros(len(values), dtype=bool)
    undamped = poles.imag[(poles.imag > 0) & (np.abs(poles.real) <= UNDAMPED * np.abs(poles))]
    undamped = undamped[undamped <= omega[-1]]
    if len(undamped):
        # An output that feels an undamped mode grows tenfold when ten times nearer to it.
        near, nearer = (magnitudes(undamped * (1 + gap)) for gap in (1e-6, 1e-7))
        is_unbounded = np.asarray((nearer > 3 * near).any(axis=1))
    values[is_unbounded] = 0.0
    if not has_static_limit:
        # A rigid motion grows without limit towards zero frequency, which is no resonance.
        is_falling = np.diff(values, axis=1, append=0.0) <= 0
        is_drifting = values[:, :1] > 3 * values[:, 1:2]
        values[np.logical_and.accumulate(is_falling, axis=1) & is_drifting] = 0.0
    first = omega[(values > 0).argmax(axis=1), None]
    is_empty = np.asarray(~values.any(axis=1))
    loss = _GRID_LOSS
    for _ in range(_ROUNDS):
        left, middle, right = values[:, :-2], values[:, 1:-1], values[:, 2:]
        is_summit = (middle >= np.maximum(left, right)) & (
            middle > (1 + NEGLIGIBLE) * np.minimum(left, right)
        )
        is_summit &= middle >= (1 - loss) * values.max(axis=1, keepdims=True)
        summits = np.flatnonzero(is_summit.any(axis=0))
        if not len(summits):
            break
        starts = np.union1d(summits, summits + 1)
        added = np.linspace(omega[starts], omega[starts + 1], _PARTS + 1)[1:-1].ravel()
        added = added[~np.isclose(added[:, None], undamped, 1e-7, 0.0).any(axis=1)]
        omega, kept = np.unique(np.append(omega, added), return_index=True)
        values = np.hstack([values, magnitudes(added)])[:, kept]
        values[(omega < first) | is_empty[:, None]] = 0.0
        loss /= _PARTS**2
    peaks = values.max(axis=1)
    peaks[is_empty & (not has_static_limit)] = np.nan
    peaks[is_unbounded] = np.inf
    return np.asarray(peaks)
