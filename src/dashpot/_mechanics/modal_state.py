"""States (q, v, t) as the user gives them, and as the modes see them above their rounding noise."""

from dataclasses import dataclass

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array, unit_diagonal_scale
from dashpot._mechanics.rounding import Rounding, evident_rounding
from dashpot._model.reduced_system import full_model, view_of
from dashpot._model.system import System, analysis, stored
from dashpot._modes.decoupling import decouple

_ARITHMETIC = 8 * EPS  # of the sums that make a state from modes, and modes from a state
_LEFT_OUT_LEAK = 1e-9  # of the motion in modes that were left out, into iterated lowest modes
_CLOSEST_POLES = 1e-3  # closer modes decay alike, so what leaks between them is not magnified


@dataclass(frozen=True)
class States:
    """q and v as (dof, time), and t as (time,). `is_single` if one state was given."""

    q: Array
    v: Array
    t: Array
    is_single: bool
    rounding: Rounding

    def shaped(self, values: Array) -> Array:
        """Values with time last, without that axis if one state was given."""
        return values[..., 0] if self.is_single else values


@dataclass(frozen=True)
class ModalState:
    """y and y' as (mode, time), an estimate from above of the noise in each, and d, λ (mode, 1)."""

    y: Array
    rate: Array
    y_noise: Array
    rate_noise: Array
    damping: Array
    stiffness: Array


def checked_states(q: object, v: object, t: object, n_dofs: int) -> States:
    """One state, or (dof, time) histories with one time for each column or one for all."""
    given = [_numbers(values, name) for name, values in (("q", q), ("v", v), ("t", t))]
    positions, velocities, times = given
    if n_dofs == 1:
        if positions.ndim == velocities.ndim == 1 and (times.ndim == 1 or len(positions) > 1):
            positions, velocities = positions[None], velocities[None]
        positions, velocities = np.atleast_1d(positions, velocities)
    for name, values in (("q", positions), ("v", velocities)):
        if values.ndim not in (1, 2) or len(values) != n_dofs:
            is_transposed = values.ndim == 2 and values.shape[1] == n_dofs
            raise ModelError(
                f"{name} has shape {values.shape}, but a state has shape ({n_dofs},) and a history "
                f"({n_dofs}, n_times). "
                + ("Transpose it." if is_transposed else "Give a row for every DOF.")
            )
    if positions.shape != velocities.shape:
        raise ModelError(f"q has shape {positions.shape} but v has {velocities.shape}.")
    is_single = positions.ndim == 1
    count = 1 if is_single else positions.shape[1]
    if not count:
        raise ModelError("q and v hold no states. Give at least one.")
    if times.shape not in ((), (count,)):
        raise ModelError(
            f"t has shape {times.shape}, but q and v hold {count} state{'s' * (count > 1)}. "
            "Give one time for each column."
        )
    pair = [values.reshape(n_dofs, count) for values in (positions, velocities)]
    positions, velocities = (values.astype(float, copy=False) for values in pair)
    times = np.broadcast_to(times.astype(float), count)
    return States(positions, velocities, times, is_single, evident_rounding(*pair))


def _numbers(values: object, name: str) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and values is not None:
            array = array.astype(float)
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype.kind not in "fiu":
        raise ModelError(f"{name} must be a real number or a rectangular array of them.")
    if not (is_finite := np.isfinite(array)).all():
        at = tuple(np.argwhere(~is_finite)[0].tolist()) if array.ndim else ()
        raise ModelError(f"{name}{list(at) or ''} is {array[at]}. Every value must be finite.")
    return array


def magnified(values: Array, exponent: Array) -> Array:
    """values · exp(exponent): zero stays zero, and it is infinite only if the product is."""
    with np.errstate(over="ignore", under="ignore"):
        if np.abs(exponent).max() < 700:
            return np.asarray(values * np.exp(exponent))
        third = np.exp(np.minimum(exponent / 3, 700))
        return np.asarray(values * third * third * third)


class ModalMap:
    """From (q, v) to the oscillators y'' + d y' + λ y = 0 of `decouple`.

    Noise has two sources: the rounding of q and v, which every mode picks up, and the error of the
    modes themselves, through which a large motion leaks into a small one.
    """

    def __init__(self, system: System, count: int | None) -> None:
        self.decoupling = parts = decouple(system, count=count)
        d, stiffness = parts.system.C.diagonal(), parts.system.K.diagonal()
        self.damping, self.stiffness = d[:, None], stiffness[:, None]
        fast = -d / 2 - np.where(d < 0, -1, 1) * np.sqrt(d * d / 4 - stiffness + 0j)
        self.poles = np.array([stiffness / np.where(fast == 0, 1, fast), fast])  # slow, fast
        rates = np.abs(fast)
        self.rates = np.where(rates > 0, rates, rates[rates > 0].min() if rates.any() else 1.0)
        m, n = len(d), len(parts.dofs)
        inverse = parts.inverse_transform
        self._is_normal = not (inverse[:m, n:].any() or inverse[m:, :n].any())
        # Norms weighted by mass, so that the units of a DOF do not matter.
        full = full_model(system)
        masses, springs = full.M.diagonal(), np.abs(full.K.diagonal())
        stand_ins = springs / self.rates.max() ** 2  # for massless DOFs, in the same units
        scale = unit_diagonal_scale(np.where(masses > 0, masses, stand_ins))
        weights = np.where(inverse.any(axis=0).reshape(2, n).any(axis=0), 1 / scale, 0)
        self._weights, self._left_out_leak = weights, _LEFT_OUT_LEAK * analysis(system).is_large
        self._pickup = np.linalg.norm(inverse.reshape(2 * m, 2, n) * scale, axis=2)
        self._sizes = np.linalg.norm(parts.transform.reshape(2, n, -1) * weights[:, None], axis=1)
        # An oscillation passing through zero still carries the noise of its amplitude.
        swing = np.where(fast.imag != 0, self.rates, 0)
        of_y, of_rate = np.hsplit(self._sizes, 2)
        self._sizes = np.hstack([of_y + swing * of_rate, of_rate + of_y * swing / self.rates**2])
        self._absolute_pickup = np.linalg.norm(inverse.reshape(2 * m, 2, n), axis=2)
        self._leaks = self._measured_leaks(system, count)

    def _measured_leaks(self, system: System, count: int | None) -> Array:
        """The forced motion of each oscillator under the coupling that the transform leaves."""
        system = view_of(system).system
        parts, d, stiffness = decouple(system, count=count), self.damping, self.stiffness
        q, v = np.vsplit(parts.transform, 2)
        m, own = len(d), np.arange(len(d))
        left = parts.inverse_transform[:, : len(q)] @ v
        left -= parts.load_matrix @ (system.K @ q + analysis(system).pencil.products(v)[1])
        left[own, m + own] -= 1
        left[m + own, own] += stiffness[:, 0]
        left[m + own, m + own] += d[:, 0]
        left = np.abs(left).reshape(2, m, 2, m)
        leaks = np.empty_like(left)
        for column, s in enumerate(self.poles):
            size = np.abs(s)
            on_y, on_rate = left[:, :, 0] + left[:, :, 1] * size
            least = _CLOSEST_POLES * np.where(size > 0, size, self.rates.min()) ** 2
            gap = np.maximum(np.abs(s * s + d * s + stiffness), least)
            y = (np.abs(s + d) * on_y + on_rate) / gap
            leaks[:, :, column] = np.array([y, size * y + on_y]) / (self.rates if column else 1)
        leaks[:, own, :, own] = 0
        leaks[1, own, :, own] = left[1, own, :, own] / self.rates[:, None]
        return np.asarray(2 * leaks.reshape(2 * m, 2 * m))

    def __call__(self, states: States) -> ModalState:
        inverse, (m, n) = self.decoupling.inverse_transform, (len(self.damping), len(states.q))
        if self._is_normal:
            modal = np.vstack([inverse[:m, :n] @ states.q, inverse[m:, n:] @ states.v])
        else:
            modal = inverse @ np.vstack([states.q, states.v])
        rounding = states.rounding
        gains = self._leaks + (_ARITHMETIC + rounding.relative) * self._pickup @ self._sizes
        noise = gains @ np.abs(modal)
        noise += (self._absolute_pickup @ rounding.absolute)[:, None]
        if self.decoupling.reduced_to:
            rest = np.vstack([states.q, states.v]) - self.decoupling.transform @ modal
            sizes = np.linalg.norm(rest.reshape(2, n, -1) * self._weights[:, None], axis=1)
            noise += (self._left_out_leak + _ARITHMETIC + rounding.relative) * self._pickup @ sizes
        return ModalState(modal[:m], modal[m:], noise[:m], noise[m:], self.damping, self.stiffness)


@stored
def modal_map(system: System, count: int | None = None) -> ModalMap:
    """The system's map, made once."""
    return ModalMap(system, count)
