"""Each mode's E = ½ (y'² + d y' y + λ y²) exp(d t), and where rounding leaves it any meaning."""

from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import EPS, Array
from dashpot._mechanics.modal_state import ModalMap, States, magnified

_LOOSEST = 0.05


@dataclass(frozen=True)
class ModalEnergies:
    """E = value · exp(exponent), within error · exp(exponent). All are (mode, time).

    `size` is the mode's y'² + |λ| y² on the same scale: E without its cancellation.
    """

    value: Array
    error: Array
    size: Array
    exponent: Array
    tolerance: float

    @property
    def is_resolved(self) -> Array:
        """Where E is known to the tolerance, relative to itself."""
        return np.asarray(self.error < self.tolerance * np.abs(self.value))


@dataclass(frozen=True)
class TrustedValues:
    """(mode, time) and (time,), with NaN for what cannot be told from noise."""

    per_mode: Array
    total: Array
    overflows: Array  # (mode,): E is known, but too large for a float


def tolerance(states: States) -> float:
    """Three eighths of the input's digits: 1e-6 in double precision, 2e-3 in single."""
    return float(min(max(states.rounding.relative, EPS / 2) ** 0.375, _LOOSEST))


def modal_energies(modes: ModalMap, states: States) -> ModalEnergies:
    """Work on states scaled to size one, whose squares neither underflow nor overflow."""
    with np.errstate(all="ignore"):
        state = modes(states)
        d, stiffness = state.damping, state.stiffness
        parts = state.y, state.rate, state.y_noise, state.rate_noise
        powers = np.frexp(np.max([np.abs(part).max(axis=0) for part in parts], axis=0))[1]
        powers = np.maximum(powers, -1020)
        for part in parts:
            part *= np.ldexp(1.0, -powers)
        y, rate, y_noise, rate_noise = parts
        by_y, by_rate = stiffness * y + d / 2 * rate, rate + d / 2 * y
        value = (by_y * y + by_rate * rate) / 2
        # An overdamped mode's terms cancel as its fast part dies, but their errors do not.
        error = (np.abs(by_y) + np.abs(stiffness) / 2 * y_noise) * y_noise
        error += (np.abs(by_rate) + rate_noise / 2 + np.abs(d) / 2 * y_noise) * rate_noise
        size = (
            rate * rate + np.where(stiffness, np.abs(stiffness), modes.rates[:, None] ** 2) * y * y
        )
        exponent = d * states.t + 2 * np.log(2) * powers
    return ModalEnergies(value, error, size, exponent, tolerance(states))


def trusted_values(modes: ModalMap, states: States) -> TrustedValues:
    """Keep what is known to the tolerance, relative to itself or to the whole motion.

    One state cannot tell a mode that has sunk from one that was never excited. A history can: a
    mode that is negligible at its first time stays so, and does not spoil the total.
    """
    energies = modal_energies(modes, states)
    is_resolved, is_noise = energies.is_resolved, np.abs(energies.value) <= energies.error
    values = magnified(energies.value, energies.exponent)
    overflows = is_resolved & np.isinf(values)
    is_usable, too_large = is_resolved & ~overflows, np.asarray(overflows.any(axis=1))
    if is_usable.all():
        return TrustedValues(values, values.sum(axis=0), too_large)
    errors = magnified(energies.error, energies.exponent)
    with np.errstate(over="ignore"):
        known = np.abs(values).sum(axis=0, where=is_usable)
        allowed = energies.tolerance * np.maximum(known, _motion_size(modes, states, energies))
    is_usable |= (errors <= allowed) & np.isfinite(errors) & np.isfinite(values)
    values[is_noise] = 0.0
    values[~is_usable] = np.nan
    if not (len(states.t) > 1 and (np.diff(states.t) > 0).all()):
        return TrustedValues(values, values.sum(axis=0), too_large)
    has_sunk = np.logical_or.accumulate(is_resolved, axis=1) & ~is_resolved
    is_negligible = np.abs(values[:, :1]) + errors[:, :1] <= allowed[0] / len(values)
    total = values.sum(axis=0, where=is_usable | overflows | ~is_negligible)
    values[np.logical_and.accumulate(is_noise, axis=1) & is_negligible] = 0.0
    values[has_sunk] = np.nan
    return TrustedValues(values, total, too_large)


def _motion_size(modes: ModalMap, states: States, energies: ModalEnergies) -> Array:
    """The scale of an E that is zero by cancellation: the energy, less any growth since t = 0."""
    slow, fast = modes.poles.real[:, :, None]
    growth = 2 * np.maximum(np.maximum(slow * states.t, fast * states.t), 0)
    exponent = energies.exponent - modes.damping * states.t - growth
    return np.asarray(magnified(energies.size, exponent).sum(axis=0))


def last_trusted(is_trusted: Array, t: Array) -> Array:
    """For each mode, the time that ends its first run of trusted samples; NaN if it has none."""
    order = np.argsort(t, kind="stable")
    count = np.logical_and.accumulate(is_trusted[:, order], axis=1).sum(axis=1)
    return np.asarray(np.append(np.nan, t[order])[count])
