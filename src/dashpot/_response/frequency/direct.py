"""Harmonic response by one LU factorisation a line."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from dashpot._linalg.arrays import EPS, Array, Matrix, dense, unit_diagonal_scale
from dashpot._linalg.factorising.woodbury import updated_solver
from dashpot._linalg.pencil import LowRank, Pencil

# A computed natural frequency is known to about this share of its square.
FREQUENCY_ROUNDING = 1e-12
_SPARSE_ABOVE = 100  # DOFs
_SPARSE_FILL = 0.05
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


def term_sizes(pencil: Pencil, omega: Array) -> Array:
    """(dof, line): the diagonal of ω²|M| + ω|C| + |K|."""
    return np.asarray(pencil.bounds @ np.vstack([omega * omega, omega, np.ones(len(omega))]))


class DirectSolver:
    """Solves (K − ω² M + iω C) x = f with the diagonal scaled to one."""

    def __init__(self, pencil: Pencil, *, is_large: bool = False) -> None:
        self.pencil, self._is_large = pencil, is_large
        self._modal = pencil.modal if is_large else None  # kept as factors, out of `matrices`

    @cached_property
    def matrices(self) -> list[Matrix]:
        """M, C and K: sparse if they are mostly zero, however they were given."""
        n = self.pencil.size
        pencil = self.pencil if self._modal is None else replace(self.pencil, modal=None)
        terms = [pencil.M, pencil.C, pencil.K]
        filled = max(
            np.count_nonzero(term) if isinstance(term, np.ndarray) else term.nnz for term in terms
        )
        if self._is_large or (n > _SPARSE_ABOVE and filled <= _SPARSE_FILL * n * n):
            return [sparse.csc_array(term) for term in terms]
        return [dense(term) for term in terms]

    @property
    def is_sparse(self) -> bool:
        """Whether a line costs a sparse factorisation only."""
        return bool(sparse.issparse(self.matrices[0]))

    def solve(self, omega: Array, loads: Array) -> tuple[Array, Array]:
        """x as (dof, input, line), and the share of each line that rounding may decide."""
        n = self.pencil.size
        sizes = term_sizes(self.pencil, omega).T
        scale = unit_diagonal_scale(sizes)
        inertia = omega[:, None] ** 2 * self.pencil.bounds[:, 0] * scale**2
        rounding = np.sqrt(4 * EPS + FREQUENCY_ROUNDING * inertia)
        right = np.dstack([scale[:, :, None] * loads, rounding * probe(n)])
        if self.is_sparse:
            M, C, K = self.matrices
            for line, w in enumerate(omega):
                matrix, modal = K - w * w * M + 1j * w * C, self._modal
                if modal is not None:
                    directions = scale[line, :, None] * modal.directions
                    modal = LowRank(directions, 1j * w * modal.coefficients)
                right[line] = _solve_sparse(matrix, modal, scale[line], right[line])
        else:
            step = max(1, 2**19 // n**2)
            for start in range(0, len(omega), step):
                lines = slice(start, start + step)
                right[lines] = self._solve_dense(omega[lines], scale[lines], right[lines])
        doubt = np.linalg.norm(rounding * right[:, :, -1], axis=1)
        return (scale[:, :, None] * right[:, :, :-1]).transpose(1, 2, 0), doubt

    def _solve_dense(self, omega: Array, scale: Array, right: Array) -> Array:
        M, C, K = self.matrices
        s, t = 1j * omega[:, None, None], scale[:, :, None]
        scaled = ((s * M + C) * s + K) * t * scale[:, None]
        solution = solve_each(scaled, right)
        poor = (
            np.abs(solution[:, :, -1]).max(axis=1) > _REFINE_ABOVE * np.abs(right[:, :, -1]).max()
        )
        if poor.any() and len(M) <= _SPARSE_ABOVE:
            # A residual in extended precision, where there is any, wins back three digits.
            s, t = s[poor], t[poor]
            x = solution[poor].astype(np.clongdouble) * t
            missed = right[poor] - t * ((s * (M @ x) + C @ x) * s + K @ x)
            solution[poor] += solve_each(scaled[poor], missed.astype(complex))
        return solution


def _solve_sparse(matrix: Matrix, modal: LowRank | None, scale: Array, right: Array) -> Array:
    matrix.data *= scale[matrix.indices] * np.repeat(scale, np.diff(matrix.indptr))
    try:
        factors = splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.1)
    except RuntimeError:  # exactly singular
        return np.full(right.shape, np.nan)
    if modal is not None:
        solve = updated_solver(factors.solve, modal.directions, modal.coefficients)
        solution = solve(right)
        # At a resonance the matrix is nearly singular without its modal damping.
        for _ in range(4):
            solution += solve(right - matrix @ solution - modal.apply(solution))
        return solution
    solution = factors.solve(right)
    # One refinement wins back what the relaxed pivoting lost.
    return np.asarray(solution + factors.solve(right - matrix @ solution))
