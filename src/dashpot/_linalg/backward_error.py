"""The backward error of a pole and its vector, measured on the scaled quadratic."""

import numpy as np

from dashpot._linalg.arrays import Array, column_dots, squared_modulus, times
from dashpot._linalg.pencil import Pencil, quadratic

_PROJECTIONS = 32


def weighing_moduli(poles: Array) -> Array:
    """|s|, with a typical modulus for each zero pole, at which masses would count for nothing."""
    moduli = np.abs(poles)
    if moduli.all():
        return np.asarray(moduli)
    others = np.sort(moduli[moduli > 0])
    return np.where(moduli > 0, moduli, others[(len(others) - 1) // 2] if len(others) else 1.0)


def scaled_residuals(bounds: Array, moduli: Array, vectors: Array, residuals: Array) -> Array:
    """‖D Q(s) x‖ / ‖D⁻¹ x‖, where D brings the diagonal of |s|²|M| + |s||C| + |K| to one.

    It bounds the relative change of the scaled matrices that makes the pair exact. Without the
    scaling, one stiff support would make every vector look good.
    """
    weights = _weights(bounds, moduli)
    with np.errstate(all="ignore"):
        missed = (squared_modulus(residuals) / weights).sum(axis=0)
        errors = np.sqrt(missed / np.einsum("ij,ij->j", squared_modulus(vectors), weights))
    return np.where(np.isfinite(errors), errors, np.inf)


class ResidualSketch:
    """Estimates the same errors for a symmetric pencil in O(n) a pole, from random projections.

    With 32 projections, an estimate is under a tenth of the truth with probability below 1e-25.
    """

    def __init__(self, pencil: Pencil) -> None:
        self._pencil = pencil
        self._gaussian = np.random.default_rng(0).standard_normal((pencil.size, _PROJECTIONS))
        self._weights: Array | None = None
        self._rows = np.zeros((0, pencil.size))

    def errors(self, poles: Array, moduli: Array, vectors: Array) -> Array:
        """The estimates; infinite where no one scaling suits these poles together."""
        weights = _weights(self._pencil.bounds, moduli)
        least, is_suited = self._compare(weights)
        if not is_suited.all():
            self._weights = weights[:, [len(poles) // 2]]
            probes = self._gaussian / np.sqrt(self._weights * _PROJECTIONS)
            self._rows = np.hstack(self._pencil.products(probes)).T
            least, is_suited = self._compare(weights)
        residuals = quadratic(poles, *np.split(times(self._rows, vectors), 3))
        missed = squared_modulus(residuals).sum(axis=0)
        errors = np.sqrt(missed / least / column_dots(squared_modulus(vectors), weights))
        return np.where(is_suited, errors, np.inf)

    def _compare(self, weights: Array) -> tuple[Array, Array]:
        if self._weights is None:
            return np.ones(1), np.zeros(1, dtype=bool)
        ratios = weights / self._weights
        least = ratios.min(axis=0)
        return least, ratios.max(axis=0) <= 4 * least


def _weights(bounds: Array, moduli: Array) -> Array:
    weights = bounds @ np.vstack([moduli * moduli, moduli, np.ones(len(moduli))])
    return np.asarray(np.maximum(weights, np.finfo(float).tiny, out=weights))


def backward_errors(pencil: Pencil, poles: Array, vectors: Array) -> Array:
    """The backward error of each pole with its column of `vectors`."""
    residuals = pencil.apply(poles, vectors)
    return scaled_residuals(pencil.bounds, weighing_moduli(poles), vectors, residuals)
