"""The secular function of classical damping plus r dampers.

With D(s) = diag(m s² + d s + k) and T(s) = J + s bᵀ D⁻¹ b, the poles are the roots of
det D(s) · det T(s). A point is held as an anchor, which is a root of D or zero, plus an offset, so
that a pole that a damper barely moves keeps its tiny shift to full relative accuracy.
"""

from contextlib import nullcontext

import numpy as np

from dashpot._linalg.arrays import Array, times
from dashpot._linalg.dense.classical import scalar_roots
from dashpot._linalg.kernels import aberth as kernels
from dashpot._linalg.threads import one_openblas_thread

_CACHED_ENTRIES = 24_000  # of one work array; a few of them then fit the L2 cache
_COMPILED_FROM = 8e5  # modes² × dampers, counting at least four: NumPy then takes about 0.05 s
_MANY_DAMPERS = 12  # from here the products dominate, and they want wide blocks


def row_blocks(n_rows: int, width: int, least: int = 8) -> list[slice]:
    """Slices of a multiple of `least` rows, which keep an n_rows × width computation in cache."""
    height = least * max(1, _CACHED_ENTRIES // max(width * least, 1))
    return [slice(start, start + height) for start in range(0, n_rows, height)]


def is_worth_compiling(n_modes: int, n_dampers: int) -> bool:
    """Whether a problem of this size is solved by the compiled kernels."""
    return n_modes > 150 and n_modes**2 * max(n_dampers, 4) >= _COMPILED_FROM


class Secular:
    """T(s) and its derivative. The coordinates with mass must come first."""

    def __init__(self, m: Array, d: Array, k: Array, coupling: Array, signs: Array) -> None:
        self.coupling, self.signs = coupling, signs
        self.first, self.second = scalar_roots(m, d, k)
        self.n_modes = int(np.count_nonzero(m))
        self._massless = d[self.n_modes :, None], k[self.n_modes :, None]
        self.is_compiled = is_worth_compiling(self.n_modes, len(signs))
        self._least_block = kernels.LANES if len(signs) < _MANY_DAMPERS else 128
        self._room = np.empty(0)
        rows, columns = np.triu_indices(len(signs))
        by_damper = np.ascontiguousarray(coupling.T)
        self._products = by_damper[rows] * by_damper[columns]
        self._packed_at = np.empty((len(signs), len(signs)), dtype=int)
        self._packed_at[rows, columns] = self._packed_at[columns, rows] = np.arange(len(rows))

    def _reciprocals(self, anchors: Array, offsets: Array) -> tuple[Array, Array]:
        """1/D and D'/D: one row for each coordinate, one column for each point."""
        m = self.n_modes
        near = anchors - self.first[:m, None]
        near += offsets
        far = anchors - self.second[:m, None]
        far += offsets
        inverse = np.reciprocal(near * far)
        near += far
        near *= inverse
        if m == len(self.first):
            return inverse, near
        lagging = self._massless_reciprocals(anchors, offsets)
        return np.vstack([inverse, lagging[0]]), np.vstack([near, lagging[1]])

    def _massless_reciprocals(self, anchors: Array, offsets: Array) -> tuple[Array, Array]:
        d, k = self._massless
        inverse = 1 / np.where(
            d == 0, k, d * (anchors - self.first[self.n_modes :, None] + offsets)
        )
        return inverse, d * inverse

    def _symmetric(self, packed: Array) -> Array:
        return np.asarray(packed.T[:, self._packed_at])

    def evaluate(self, anchors: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """T, T' and (det D)'/det D at each point."""
        values, slopes = np.empty((2, len(self._products), len(anchors)), dtype=complex)
        classical, s = np.empty(len(anchors), dtype=complex), anchors + offsets
        for block in row_blocks(len(anchors), len(self.first), self._least_block):
            inverse, log = self._reciprocals(anchors[block], offsets[block])
            classical[block] = log.sum(axis=0)
            values[:, block] = times(self._products, inverse)
            log *= inverse
            slopes[:, block] = times(self._products, log)
        T = self._symmetric(values * s) + np.diag(self.signs)
        return T, self._symmetric(values - slopes * s), classical

    def log_slope(self, anchors: Array, offsets: Array) -> Array:
        """f'/f of the secular function f = det D · det T at each point; infinite on a root."""
        slopes = np.full(len(anchors), np.nan, dtype=complex)
        if self.is_compiled:
            # A second core would take each block's terms out of this one's cache, for little work.
            with one_openblas_thread() if len(self.signs) < _MANY_DAMPERS else nullcontext():
                for block in row_blocks(len(anchors), len(self.first), self._least_block):
                    slopes[block] = self._compiled_log_slope(anchors[block], offsets[block])
        if len(left := np.flatnonzero(~np.isfinite(slopes))):
            T, slope, classical = self.evaluate(anchors[left], offsets[left])
            slopes[left] = classical + _trace_of_quotient(T, slope)
        return slopes

    def _compiled_log_slope(self, anchors: Array, offsets: Array) -> Array:
        m, points = self.n_modes, kernels.bundled(anchors, offsets)
        total, size = np.zeros(points.shape), len(self.first) * points.size
        if size > len(self._room):  # fresh pages for each block would cost more than its work
            self._room = np.empty(size)
        terms = self._room[:size].reshape(-1, *points.shape)
        kernels.fractions(points, self.first[:m], self.second[:m], terms, total)
        inverse, log = self._massless_reciprocals(anchors, offsets)
        if len(inverse):
            value = (anchors + offsets) * inverse
            terms[m:] = kernels.bundled(value, inverse - value * log)
        sums = (self._products @ terms.reshape(len(terms), -1)).reshape(-1, *points.shape)
        kernels.determinant_slopes(np.ascontiguousarray(sums.swapaxes(0, 1)), self.signs, total)
        return np.asarray(kernels.unbundled(total, len(anchors))[0] + log.sum(axis=0))

    def scaled_matrices(self, anchors: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """1/D; T, scaled by the size of its terms so that weak dampers count too; the scale."""
        inverse = np.empty((len(self.first), len(anchors)), dtype=complex)
        for block in row_blocks(len(anchors), len(self.first)):
            inverse[:, block] = self._reciprocals(anchors[block], offsets[block])[0]
        s = anchors + offsets
        T = self._symmetric(times(self._products, inverse) * s) + np.diag(self.signs)
        scale = (1 + np.abs(s) * (self.coupling.T**2 @ np.abs(inverse))).T ** -0.5
        return inverse, T * scale[:, :, None] * scale[:, None, :], scale


def _trace_of_quotient(T: Array, slope: Array) -> Array:
    """tr(T⁻¹ T'), or infinity where T is exactly singular: on a root."""
    try:
        return np.asarray(np.einsum("kii->k", np.linalg.solve(T, slope)))
    except np.linalg.LinAlgError:
        traces = np.full(len(T), np.inf, dtype=complex)
        regular = np.linalg.slogdet(T)[0] != 0
        traces[regular] = np.einsum("kii->k", np.linalg.solve(T[regular], slope[regular]))
        return traces
