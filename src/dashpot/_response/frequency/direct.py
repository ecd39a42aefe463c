"""Harmonic response by one LU factorisation a line."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dashpot._linalg.arrays import EPS, Array, Matrix, dense, unit_diagonal_scale
from dashpot._linalg.factorising.banded_lu import Banded, banded
from dashpot._linalg.pencil import LowRank, Pencil, quadratic

# A computed natural frequency is known to about this share of its square.
FREQUENCY_ROUNDING = 1e-12
_SPARSE_ABOVE = 100  # DOFs
_REFINE_ABOVE = 1e3  # how much a line magnifies rounding


def probe(size: int) -> Array:
    """A fixed load with random phases, which reaches every mode."""
    return np.asarray(np.exp(2j * np.pi * np.random.default_rng(size).random(size)))


def solve_each(matrices: Array, loads: Array) -> Array:
    """Solve a stack of systems; a singular one gives NaN and spares the others."""
    try:
        return np.linalg.solve(matrices, loads)
    except np.linalg.LinAlgError:
        if len(matrices) == 1:
            return np.full(loads.shape, np.nan, dtype=complex)
        half = len(matrices) // 2
        parts = (slice(half), slice(half, None))
        return np.concatenate([solve_each(matrices[part], loads[part]) for part in parts])


def _matrices(pencil: Pencil) -> list[Matrix]:
    return [pencil.M, pencil.C, pencil.K, *(term.K for term in pencil.materials)]


def _parts(pencil: Pencil) -> Array:
    """For each DOF, the number of the part that inertia, damping or stiffness joins it to."""
    links = sum(abs(sparse.csr_array(matrix)) for matrix in _matrices(pencil))
    for term in filter(None, (pencil.dampers, pencil.modal)):
        ends = abs(sparse.csr_array(term.directions))
        links = links + ends @ ends.T
    return np.asarray(connected_components(links)[1])


def _cut(pencil: Pencil, kept: Array) -> Pencil:
    """The pencil with every other DOF held."""

    def rows(term: LowRank) -> LowRank:
        return LowRank(term.directions[kept], term.coefficients)

    return replace(
        pencil.stored_as(lambda matrix: matrix[kept][:, kept]),
        dampers=rows(pencil.dampers),
        modal=None if pencil.modal is None else rows(pencil.modal),
        dofs=[pencil.dofs[at] for at in kept],
    )


class DirectSolver:
    """Solves Q(iω) x = f with the diagonal scaled to one."""

    def __init__(self, pencil: Pencil) -> None:
        self._given = pencil

    @cached_property
    def is_sparse(self) -> bool:
        """Whether a line costs a sparse factorisation only, however the matrices were given."""
        pencil, n = self._given, self._given.size
        if pencil.is_large or n <= _SPARSE_ABOVE:
            return pencil.is_large
        n_ends = np.asarray((pencil.dampers.directions != 0).sum(axis=0))
        return pencil.is_mostly_zeros and pencil.modal is None and n_ends.max(initial=0) < n / 5

    @cached_property
    def pencil(self) -> Pencil:
        """The pencil, stored in the way that it is solved."""
        return self._given.stored_as(sparse.csr_array if self.is_sparse else dense)

    @cached_property
    def band(self) -> Banded | None:
        """Only for materials: a viscous model has faster solvers than this one."""
        pencil = self._given
        if not pencil.materials or pencil.size <= _SPARSE_ABOVE:
            return None
        return None if pencil.is_large or pencil.modal is not None else banded(_matrices(pencil))

    def solve(self, omega: Array, loads: Array) -> tuple[Array, Array]:
        """x as (dof, input, line), and the share of each line that rounding may decide."""
        n = self.pencil.size
        sizes = self.pencil.term_sizes(omega).T
        scale = unit_diagonal_scale(sizes)
        inertia = omega[:, None] ** 2 * self.pencil.bounds[:, 0] * scale**2
        rounding = np.sqrt(4 * EPS + FREQUENCY_ROUNDING * inertia)
        right = np.dstack([scale[:, :, None] * loads, rounding * probe(n)])
        if self.band:
            for line, factors in enumerate(self._factors(1j * omega[:, None])):
                right[line] = self.band.solve(factors, scale[line], right[line])
        elif self.is_sparse:
            for line, (w, t) in enumerate(zip(omega, scale[:, :, None], strict=True)):
                right[line] = self._solve_sparse(complex(0, w), right[line] / t) / t
        else:
            step = max(1, 2**19 // n**2)
            for start in range(0, len(omega), step):
                lines = slice(start, start + step)
                right[lines] = self._solve_dense(omega[lines], scale[lines], right[lines])
        uncertainty = np.linalg.norm(rounding * right[:, :, -1], axis=1)
        return (scale[:, :, None] * right[:, :, :-1]).transpose(1, 2, 0), uncertainty

    def solve_loaded_part(self, omega: float, loads: Array) -> tuple[Array, float] | None:
        """One line without the DOFs that nothing joins to a load, or None if there are none.

        Those stay at rest even where they are singular, as a rotor's free axial motion is at 0 Hz.
        A damper or a mass joins them at 0 Hz too, since it drags them along however slow the load.
        """
        pencil = self.pencil if omega else self.pencil.without_modal
        if pencil.is_large and pencil.modal is not None:
            return None
        parts = _parts(pencil)
        kept = np.flatnonzero(np.isin(parts, parts[loads.any(axis=1)]))
        if len(kept) == pencil.size:
            return None
        motion = np.zeros(loads.shape, dtype=complex)
        if not len(kept):
            return motion, 0.0
        found, uncertainty = DirectSolver(_cut(pencil, kept)).solve(np.array([omega]), loads[kept])
        motion[kept] = found[:, :, 0]
        return motion, float(uncertainty[0])

    @cached_property
    def _terms(self) -> Array:
        """The matrices, one to a row."""
        return np.array(_matrices(self.pencil), dtype=complex).reshape(-1, self.pencil.size**2)

    def _factors(self, s: Array) -> Array:
        """What multiplies each of the matrices, with a row for each row of s."""
        return np.hstack([s * s, s, 1 + 0 * s, *(term.excess(s) for term in self._given.materials)])

    def _matrices_at(self, s: Array) -> Array:
        """With materials, one product takes the place of many passes over the stack."""
        pencil = self.pencil
        if not pencil.materials:
            return np.asarray(pencil.at(s))
        return np.asarray(self._factors(s[:, 0]) @ self._terms).reshape(len(s), *pencil.M.shape)

    def _solve_dense(self, omega: Array, scale: Array, right: Array) -> Array:
        M, C, K = self.pencil.M, self.pencil.C, self.pencil.K
        s, t = 1j * omega[:, None, None], scale[:, :, None]
        scaled = self._matrices_at(s)
        scaled *= t * scale[:, None]
        solution = solve_each(scaled, right)
        poor = (
            np.abs(solution[:, :, -1]).max(axis=1) > _REFINE_ABOVE * np.abs(right[:, :, -1]).max()
        )
        if poor.any() and len(M) <= _SPARSE_ABOVE:
            # A residual in extended precision, where there is any, wins back three digits.
            s, t = s[poor], t[poor]
            x = solution[poor].astype(np.clongdouble) * t
            missed = right[poor] - t * quadratic(s, M @ x, C @ x, K @ x)
            for term in self.pencil.materials:
                missed -= t * term.excess(s) * (term.K @ x)
            solution[poor] += solve_each(scaled[poor], missed.astype(complex))
        return solution

    def _solve_sparse(self, s: complex, loads: Array) -> Array:
        try:
            solve = self.pencil.factor(s)
        except np.linalg.LinAlgError:
            return np.full(loads.shape, np.nan)
        motion = solve(loads)
        # One refinement wins back what relaxed pivoting lost. Modal damping that is kept as
        # factors takes more: at a resonance the matrix is nearly singular without it.
        for _ in range(1 if self.pencil.modal is None else 4):
            motion += solve(loads - self.pencil.apply(s, motion))
        return motion
