"""The secular function of classical damping plus r dampers.

With D(s) = diag(m s² + d s + k) and T(s) = J + s bᵀ D⁻¹ b, the poles are the roots of
det D(s) · det T(s). A point is held as an anchor, which is a root of D or zero, plus an offset, so
that a pole that a damper barely moves keeps its tiny shift to full relative accuracy.
"""

import numpy as np

from dashpot._linalg.arrays import Array, times
from dashpot._linalg.dense.classical import scalar_roots

_FAR = 1e-7  # an offset this large, as a share of its anchor, survives being added to it
_CACHED_ENTRIES = 24_000  # of one work array; a few of them then fit the L2 cache


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Slices of rows that keep an n_rows × width computation in cache."""
    height = max(8, _CACHED_ENTRIES // max(width, 1))
    return [slice(start, start + height) for start in range(0, n_rows, height)]


class Secular:
    """T(s) and its derivative. The coordinates with mass must come first."""

    def __init__(self, m: Array, d: Array, k: Array, coupling: Array, signs: Array) -> None:
        self.coupling, self.signs = coupling, signs
        self.first, self.second = scalar_roots(m, d, k)
        self.n_modes = int(np.count_nonzero(m))
        self._massless = d[self.n_modes :, None], k[self.n_modes :, None]
        self._coefficients = np.vstack([m, d, k])
        # With many dampers the products dominate, and they want wide blocks.
        self._block_width = len(m) if len(signs) < 12 else _CACHED_ENTRIES // 128
        self._upper = np.triu_indices(len(signs))
        self._products = np.ascontiguousarray(
            (coupling[:, self._upper[0]] * coupling[:, self._upper[1]]).T
        )

    def _reciprocals(self, anchors: Array, offsets: Array) -> tuple[Array, Array]:
        """1/D and D'/D: one row for each coordinate, one column for each point."""
        m = self.n_modes
        near = anchors - self.first[:m, None]
        near += offsets
        far = anchors - self.second[:m, None]
        far += offsets
        inverse = near * far
        near += far
        if m < len(self.first):
            d, k = self._massless
            lag = np.where(d == 0, k, d * (anchors - self.first[m:, None] + offsets))
            inverse = np.vstack([inverse, lag])
            near = np.vstack([near, np.broadcast_to(d, lag.shape)])
        np.reciprocal(inverse, out=inverse)
        near *= inverse
        return inverse, near

    def _symmetric(self, packed: Array) -> Array:
        full = np.empty((packed.shape[1], len(self.signs), len(self.signs)), dtype=complex)
        rows, columns = self._upper
        full[:, rows, columns] = full[:, columns, rows] = packed.T
        return full

    def _sums(self, anchors: Array, offsets: Array) -> Array:
        """Rows Σ b bᵀ/D, then Σ b bᵀ D'/D², then Σ D'/D; one column for each point."""
        n_products = len(self._products)
        sums = np.empty((2 * n_products + 1, len(anchors)), dtype=complex)
        for block in row_blocks(len(anchors), self._block_width):
            inverse, slope = self._reciprocals(anchors[block], offsets[block])
            sums[-1, block] = slope.sum(axis=0)
            sums[:n_products, block] = times(self._products, inverse)
            slope *= inverse
            sums[n_products:-1, block] = times(self._products, slope)
        return sums

    def _expanded_sums(self, s: Array) -> Array:
        """The same sums in real arithmetic: three times faster, but rounded near a root of D."""
        m, d, _ = self._coefficients
        by_inverse = np.vstack([self._products, m, d]).T
        by_square = np.vstack([self._products * m, self._products * d]).T
        powers = np.column_stack([s * s, s, np.ones(len(s))])
        powers = np.stack([powers.real, -powers.imag])
        first, second = (np.empty((2, len(s), by.shape[1])) for by in (by_inverse, by_square))
        for block in row_blocks(len(s), self._block_width):
            parts = powers[:, block] @ self._coefficients
            real, imaginary = parts
            work = real * real
            work += imaginary * imaginary
            parts *= np.reciprocal(work, out=work)
            first[:, block] = parts @ by_inverse
            np.multiply(imaginary, imaginary, out=work)
            imaginary *= real
            real *= real
            real -= work
            second[:, block] = parts @ by_square
        linear, square = (first[0] + 1j * first[1]).T, (second[0] + 2j * second[1]).T
        change = 2 * s * square[: len(self._products)] + square[len(self._products) :]
        return np.vstack([linear[:-2], change, 2 * s * linear[-2] + linear[-1]])

    def evaluate(
        self, anchors: Array, offsets: Array, *, may_round: bool = False
    ) -> tuple[Array, Array, Array]:
        """T, T' and (det D)'/det D at each point."""
        n_products = len(self._products)
        sums = np.empty((2 * n_products + 1, len(anchors)), dtype=complex)
        is_far = may_round & (np.abs(offsets) > _FAR * np.abs(anchors))
        if is_far.any():
            sums[:, is_far] = self._expanded_sums((anchors + offsets)[is_far])
        sums[:, ~is_far] = self._sums(anchors[~is_far], offsets[~is_far])
        flexibility, change, classical = sums[:n_products], sums[n_products:-1], sums[-1]
        s = anchors + offsets
        T = self._symmetric(flexibility * s) + np.diag(self.signs)
        return T, self._symmetric(flexibility - change * s), classical

    def scaled_matrices(self, anchors: Array, offsets: Array) -> tuple[Array, Array, Array]:
        """1/D; T, scaled by the size of its terms so that weak dampers count too; the scale."""
        inverse = np.empty((len(self.first), len(anchors)), dtype=complex)
        for block in row_blocks(len(anchors), len(self.first)):
            inverse[:, block] = self._reciprocals(anchors[block], offsets[block])[0]
        s = anchors + offsets
        T = self._symmetric(times(self._products, inverse) * s) + np.diag(self.signs)
        scale = (1 + np.abs(s) * (self.coupling.T**2 @ np.abs(inverse))).T ** -0.5
        return inverse, T * scale[:, :, None] * scale[:, None, :], scale
