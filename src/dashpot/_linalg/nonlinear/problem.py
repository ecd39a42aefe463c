"""A small dense Q(s) = Σ wⱼ(s) Aⱼ, with the two ways to approach its roots."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from dashpot._linalg.arrays import EPS, Array, column_dots, times, unit_diagonal_scale
from dashpot._linalg.pencil import MaterialTerm

SETTLED = 1e-13  # scaled residual at which Newton's method stops
_ACCEPTED = 1e-11
_NEWTON_STEPS = 14
_ASIDE = np.exp(0.7j)  # a direction in which roots are rare


def weights_at(laws: tuple[MaterialTerm, ...], s: Array | complex) -> Array:
    """What multiplies M, C, K and each material's matrix."""
    return np.array([s * s, s, np.ones_like(s), *(law.excess(s) for law in laws)])


def slopes_at(laws: tuple[MaterialTerm, ...], s: Array | complex) -> Array:
    """The derivatives of `weights_at`."""
    return np.array([2 * s, np.ones_like(s), np.zeros_like(s), *(law.slope(s) for law in laws)])


def is_constant(law: MaterialTerm) -> bool:
    """Whether it is a loss factor, which is the same at every frequency."""
    return not law.slope(1j)


def rayleigh_roots(laws: tuple[MaterialTerm, ...], forms: Array, s: Array) -> Array:
    """The root near each s of Σ wⱼ(s) formsⱼ; s itself where there is none."""
    roots = s
    with np.errstate(all="ignore"):
        for _ in range(4):
            value, slope = (column_dots(at(laws, roots), forms) for at in (weights_at, slopes_at))
            roots = roots - value / slope
        return np.where((np.abs(roots - s) < 0.3 * np.abs(s)) & (roots.imag > 0), roots, s)


@dataclass(frozen=True)
class Problem:
    """Rigid modes have been divided out of it, so that no root is zero."""

    matrices: Array  # M, C, K and each material's
    laws: tuple[MaterialTerm, ...]
    lowest: float  # about the lowest undamped frequency
    is_symmetric: bool
    is_dissipative: bool  # K is positive and C feeds in no energy, though it may be gyroscopic

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return int(self.matrices.shape[1])

    @property
    def is_passive(self) -> bool:
        """Whether M, C and K are all symmetric and semidefinite."""
        return self.is_symmetric and self.is_dissipative

    @cached_property
    def is_quadratic(self) -> bool:
        """Whether every law is constant, so that one `tangent_roots` holds every root."""
        return all(map(is_constant, self.laws))

    @cached_property
    def _diagonals(self) -> Array:
        return np.abs(self.matrices.diagonal(axis1=1, axis2=2))

    @cached_property
    def highest(self) -> float:
        """A modulus beyond which any root is an infinite one that rounding has moved."""
        heavy = np.flatnonzero(self._diagonals[0])
        m, _, k, *parts = self._diagonals[:, heavy]
        root, rates = np.sqrt(m), np.full(len(m), self.lowest)
        viscous = np.abs(self.matrices[1][np.ix_(heavy, heavy)]) / root[:, None] / root
        for _ in range(8):
            added = (np.abs(law.excess(1j * rates)) for law in self.laws)
            stiffness = k + sum(g * part for g, part in zip(added, parts, strict=True))
            rates = np.maximum(np.sqrt(stiffness / m), self.lowest)
        return 30 * float((rates + viscous.sum(axis=0)).max(initial=self.lowest))

    def on_real_axis(self) -> "Problem":
        """The same for motion that does not oscillate, on which a loss factor has no hold."""
        kept = [at for at, law in enumerate(self.laws) if not is_constant(law)]
        matrices = self.matrices[[0, 1, 2, *(3 + at for at in kept)]]
        return replace(self, matrices=matrices, laws=tuple(self.laws[at] for at in kept))

    def scale(self, s: complex) -> Array:
        """What brings the diagonal of Σ |wⱼ(s)| |Aⱼ| to one."""
        return unit_diagonal_scale(np.abs(weights_at(self.laws, s)) @ self._diagonals)

    def _sum(self, weights: Array, scale: Array) -> Array:
        flat = self.matrices.reshape(len(weights), -1).T
        total = times(flat, weights.astype(complex)[:, None]).reshape(self.size, self.size)
        total *= scale[:, None] * scale
        return total

    def log_determinant(self, s: complex) -> tuple[complex, complex]:
        """log det Q(s) on any branch, and its derivative."""
        scale = self.scale(s)
        # The transposes are in LAPACK's order, and have the same determinant and trace.
        LU, order, _ = lapack.zgetrf(self._sum(weights_at(self.laws, s), scale).T, overwrite_a=1)
        slope = self._sum(slopes_at(self.laws, s), scale).T
        swaps = np.count_nonzero(order != np.arange(self.size))
        with np.errstate(all="ignore"):
            value = np.log(LU.diagonal() / scale**2).sum() + 1j * np.pi * swaps
        return complex(value), complex(lapack.zgetrs(LU, order, slope, overwrite_b=1)[0].trace())

    def tangent_roots(self, point: complex) -> tuple[Array, Array]:
        """The roots and vectors with each law replaced by its tangent; best near |point|."""
        slopes = slopes_at(self.laws, point)[3:]
        constants = weights_at(self.laws, point)[3:] - point * slopes
        scale, shift, n = self.scale(point), abs(point) * _ASIDE, self.size
        M = self.matrices[0] * scale[:, None] * scale
        C = self._sum(np.r_[0, 1, 0, slopes], scale)
        K = self._sum(np.r_[0, 0, 1, constants], scale)
        heavy = np.flatnonzero(M.any(axis=0))
        with np.errstate(all="ignore"):
            if not len(heavy):
                return np.zeros(0, complex), np.zeros((n, 0), complex)
            if all(np.count_nonzero(A) == np.count_nonzero(A.diagonal()) for A in (M, C, K)):
                m, c, k = (A.diagonal()[heavy] for A in (M, C, K))
                root = np.sqrt(c * c - 4 * m * k)
                larger = -(c + np.where((c.conj() * root).real < 0, -root, root)) / 2
                roots, x = np.r_[larger / m, k / larger], np.tile(np.eye(n)[:, heavy], 2) + 0j
            elif not C.any():
                flexibility = np.linalg.solve(K + shift**2 * M, M[:, heavy])
                values, x = np.linalg.eig(flexibility[heavy])
                roots, x = 1j * np.sqrt(1 / values - shift**2), flexibility @ x
            else:
                # In the state [x; (s − shift) x / shift], the eigenvalues are shift / (s − shift).
                terms = np.hstack([shift * (2 * shift * M + C), shift**2 * M[:, heavy]])
                top = -np.linalg.solve((shift * M + C) * shift + K, terms)
                values, x = np.linalg.eig(np.vstack([top, np.eye(n, top.shape[1])[heavy]]))
                roots, x = shift + shift / values, x[:n]
            is_finite = np.abs(roots) < self.highest
        return roots[is_finite], scale[:, None] * x[:, is_finite]

    def improved(self, s: Array, x: Array) -> Array:
        """Estimates of roots, corrected by what the true laws do to their vectors."""
        forms = np.array([column_dots(x, times(matrix, x)) for matrix in self.matrices])
        return rayleigh_roots(self.laws, forms, s)

    def errors(self, s: Array, x: Array) -> Array:
        """The scaled residual of each pair."""
        weights = weights_at(self.laws, s)
        residuals = sum(w * times(A, x) for w, A in zip(weights, self.matrices, strict=True))
        scale = unit_diagonal_scale(self._diagonals.T @ np.abs(weights))
        return np.asarray(
            np.linalg.norm(scale * residuals, axis=0) / np.linalg.norm(x / scale, axis=0)
        )

    def newton(self, s: complex, x: Array) -> tuple[complex, Array] | None:
        """The root that these lead to, reflected into the upper half plane, if there is one."""
        best, least = None, _ACCEPTED
        for _ in range(_NEWTON_STEPS):
            scale = self.scale(s)
            Q, y = self._sum(weights_at(self.laws, s), scale), x / scale
            y /= np.linalg.norm(y)
            error = float(np.linalg.norm(Q @ y))
            if best is not None and error > least / 2:
                break
            if error < least:
                best, least = (s, scale * y), error
            if error < SETTLED / 10:
                break
            LU, order, _ = lapack.zgetrf(Q.T, overwrite_a=1)
            pivots = np.einsum("ii->i", LU)
            pivots[pivots == 0] = EPS
            forces = times(self.matrices.reshape(-1, self.size), (scale * y)[:, None])
            load = scale * (slopes_at(self.laws, s) @ forces.reshape(-1, self.size))
            u = lapack.zgetrs(LU, order, load, trans=1)[0]
            with np.errstate(all="ignore"):
                step = 1 / np.vdot(y, u)
            if not abs(step) < 10 * abs(s):
                break
            s, x = complex(s - step), scale * u * step
            if s.imag < 0:
                s, x = s.conjugate(), x.conj()
            if not s:
                break
        return best
