"""Q(s) = s² M + s C + K and any materials' terms, with the structure of C kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import (
    Array,
    Matrix,
    dense,
    entries_above,
    is_symmetric,
    times,
    unit_diagonal_scale,
)
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Solve
from dashpot._linalg.factorising.lu import factorise_lu
from dashpot._linalg.factorising.woodbury import updated_solver
from dashpot._linalg.memory import require_room_for_modal_damping
from dashpot._linalg.tolerances import rounding_level
from dashpot._messages import listed

_SPARSE_FILL = 0.05


def quadratic(s: Any, M: Matrix, C: Matrix, K: Matrix) -> Matrix:
    """s² M + s C + K, for the matrices or for their products with vectors."""
    return (M * s + C) * s + K


@dataclass(frozen=True)
class LowRank:
    """The matrix directions · diag(coefficients) · directionsᵀ."""

    directions: Matrix
    coefficients: Array

    def __len__(self) -> int:
        return len(self.coefficients)

    def __getitem__(self, terms: slice | Array) -> "LowRank":
        return LowRank(self.directions[:, terms], self.coefficients[terms])

    def apply(self, vectors: Array) -> Array:
        """This matrix times the columns."""
        if not len(self):
            return np.zeros_like(vectors)
        amounts = self.coefficients[:, None] * times(self.directions.T, vectors)
        return times(self.directions, amounts)

    def diagonal(self) -> Array:
        """The diagonal, each term taken as positive."""
        return np.asarray((self.directions * self.directions) @ np.abs(self.coefficients))

    def matrix(self) -> Matrix:
        """The full matrix: sparse if the directions are."""
        product = (self.directions * self.coefficients) @ self.directions.T
        return (product + product.T) / 2


@dataclass(frozen=True)
class MaterialTerm:
    """excess(s) · K: what a material adds to its stiffness at rest."""

    K: Matrix
    excess: Callable[[Array | complex], Array]
    slope: Callable[[Array | complex], Array]  # of the excess


@dataclass(frozen=True)
class Pencil:
    """C = alpha M + beta K + dampers + modal + plain. K holds the materials at rest.

    What is a function of s includes the materials' terms. `products` and `bounds` do not.
    """

    M: Matrix
    K: Matrix
    alpha: float
    beta: float
    dampers: LowRank
    modal: LowRank | None  # directions M Φ, for the lowest modes of the system's own basis
    plain: Matrix | None
    precision: float
    dofs: Sequence[str]  # labels, for messages
    is_large: bool = False  # too large for any dense matrix, so `modal` is never added into C
    materials: tuple[MaterialTerm, ...] = ()

    @property
    def size(self) -> int:
        """The number of DOFs."""
        return int(self.M.shape[0])

    @cached_property
    def is_mostly_zeros(self) -> bool:
        """Whether sparse solvers suit the matrices, however they were given."""
        terms = [term for term in (self.M, self.K, self.plain) if term is not None]
        terms += [term.K for term in self.materials]
        filled = (term.nnz if sparse.issparse(term) else np.count_nonzero(term) for term in terms)
        return bool(max(filled) <= _SPARSE_FILL * self.size**2)

    def with_modal(self, modal: LowRank) -> "Pencil":
        """The same pencil with this modal damping."""
        return replace(self, modal=modal)

    @cached_property
    def C(self) -> Matrix:
        """The total damping matrix: sparse if M is and no modal damping fills it."""
        total = self.alpha * self.M + self.beta * self.K
        if self.plain is not None:
            total = total + self.plain
        if len(self.dampers):
            total = self._without_residue(total + self.dampers.matrix())
        if self.modal is not None:
            require_room_for_modal_damping(self.size)
            return dense(total) + self.modal.matrix()
        return dense(total) if isinstance(self.M, np.ndarray) else sparse.csr_array(total)

    def _without_residue(self, total: Matrix) -> Matrix:
        """Zero what rounding leaves where a negative term, an excluded element, cancels another."""
        if not (is_negative := self.dampers.coefficients < 0).any():
            return total
        terms = self.dampers[np.flatnonzero(is_negative)]
        taken = LowRank(abs(terms.directions), -terms.coefficients).matrix()
        places = taken.nonzero()
        noise = 8 * rounding_level(self.precision) * taken[places]
        values = total[places]
        residue = np.where(np.abs(values) <= noise, values, 0.0)
        return total - sparse.csr_array((residue, places), shape=total.shape)

    @cached_property
    def has_symmetric_mass(self) -> bool:
        """Whether M = Mᵀ to rounding."""
        return is_symmetric(self.M, self.precision)

    @cached_property
    def has_real_modes(self) -> bool:
        """Whether M and K are both symmetric."""
        return self.has_symmetric_mass and is_symmetric(self.K, self.precision)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether M, C and K are all symmetric."""
        return self.has_real_modes and (
            self.plain is None or is_symmetric(self.plain, self.precision)
        )

    @cached_property
    def _entry_bounds(self) -> tuple[Array, Array, Array]:
        m, k = np.abs(self.M.diagonal()), np.abs(self.K.diagonal())
        plain = np.zeros(len(m)) if self.plain is None else np.abs(self.plain.diagonal())
        _raise_to_cover(self.K, k, m, k)
        if self.plain is not None:
            _raise_to_cover(self.plain, plain, m, k)
        if not self.has_symmetric_mass:
            _raise_to_cover(self.M, m, m, k)
        return m, plain, k

    @cached_property
    def coupling_bound(self) -> Array:
        """Like `bounds`, for the part of C that may couple modes: the dampers and the plain."""
        return np.asarray(self._entry_bounds[1] + self.dampers.diagonal())

    @cached_property
    def bounds(self) -> Array:
        """Rows (m, c, k), one a DOF, such that |M_ij|² ≲ m_i m_j, and likewise for C and K."""
        m, _, k = self._entry_bounds
        c = abs(self.alpha) * m + abs(self.beta) * k + self.coupling_bound
        return np.column_stack([m, c if self.modal is None else c + self.modal.diagonal(), k])

    def products(self, vectors: Array) -> tuple[Array, Array, Array]:
        """M X, C X and K X, without forming C."""
        inertia, elastic = times(self.M, vectors), times(self.K, vectors)
        viscous = self.alpha * inertia
        if self.beta:
            viscous += self.beta * elastic
        for part in (self.dampers, self.modal):
            if part is not None and len(part):
                viscous += part.apply(vectors)
        if self.plain is not None:
            viscous += self.plain_times(vectors)
        return inertia, viscous, elastic

    def plain_times(self, vectors: Array) -> Array:
        """The plain part of C, which there must be, times the columns."""
        return times(self._plain_to_multiply, vectors)

    @cached_property
    def _plain_to_multiply(self) -> Matrix:
        """Beside a sparse K even a full C is stored as sparse, which multiplies far slower."""
        plain: Matrix = self.plain
        return dense(plain) if plain.size > self.size**2 / 4 else plain

    def coupling_forces(self, motions: Array) -> Array:
        """The part of C X that may couple modes: the dampers' and the plain."""
        forces = self.dampers.apply(motions)
        return forces if self.plain is None else forces + self.plain_times(motions)

    def apply(self, s: Array | complex, vectors: Array) -> Array:
        """Q(s) times the columns, with one s for all or one for each."""
        forces = np.asarray(quadratic(s, *self.products(vectors)))
        return sum((term.excess(s) * times(term.K, vectors) for term in self.materials), forces)

    def at(self, s: Array | complex) -> Matrix:
        """The matrix Q(s)."""
        viscous = quadratic(s, self.M, self.C, self.K)
        return sum((term.K * term.excess(s) for term in self.materials), viscous)

    def derivative(self, s: complex) -> Matrix:
        """The matrix Q'(s)."""
        return sum((term.K * term.slope(s) for term in self.materials), 2 * s * self.M + self.C)

    def term_sizes(self, moduli: Array | float) -> Array:
        """The diagonal of |s|²|M| + |s||C| + |K|, with a column for each |s| if there are many."""
        sizes = np.asarray(self.bounds @ np.array([moduli * moduli, moduli, np.ones_like(moduli)]))
        for term in self.materials:
            sizes += np.multiply.outer(np.abs(term.K.diagonal()), np.abs(term.excess(1j * moduli)))
        return sizes

    def factor(self, s: complex) -> Solve:
        """Factorise Q(s). Raises LinAlgError if it is exactly singular."""
        modal = self.modal if self.is_large else None
        matrix = (self if modal is None else self.without_modal).at(s)
        if self.is_large and matrix.dtype.kind != "c":
            solve = factorise(matrix, is_symmetric=self.is_symmetric).solve
        else:
            solve = factorise_lu(matrix, unit_diagonal_scale(self.term_sizes(abs(s))))
        if modal is None:
            return solve
        return updated_solver(solve, modal.directions, s * modal.coefficients)

    @cached_property
    def without_modal(self) -> "Pencil":
        """The same pencil with no modal damping."""
        return replace(self, modal=None)

    def stored_as(self, convert: Callable[[Matrix], Matrix]) -> "Pencil":
        """The same pencil with its matrices made dense or sparse."""
        plain = None if self.plain is None else convert(self.plain)
        materials = tuple(replace(term, K=convert(term.K)) for term in self.materials)
        return replace(self, M=convert(self.M), K=convert(self.K), plain=plain, materials=materials)

    def mechanism_error(self, motion: Array) -> ModelError:
        """Name the DOFs of a motion that nothing resists."""
        size = np.abs(motion)
        moving = [self.dofs[i] for i in np.flatnonzero(size > 1e-3 * size.max()).tolist()]
        return ModelError(
            f"A mechanism with no mass: {listed(moving)} can move with no inertia, spring or "
            "damper to resist, so the equations do not decide that motion. Support it, or give it "
            "mass."
        )


def _raise_to_cover(matrix: Matrix, bound: Array, m: Array, k: Array) -> None:
    """Semidefinite matrices are bounded by their diagonal; gyroscopic ones, say, are not."""
    rows, columns, values = entries_above(matrix, np.sqrt(2 * bound))
    if not len(rows):
        return
    # The DOFs' units decide how an entry is shared between its row and its column.
    both = (m > 0) & (k > 0)
    rate = np.median(k[both] / m[both]) if both.any() else 1.0
    unit = np.sqrt(np.where(m > 0, rate * m, k))
    ends = np.concatenate([rows, columns]), np.concatenate([columns, rows])
    size = np.abs(np.concatenate([values, values]))
    unset = (unit[ends[0]] == 0) & (unit[ends[1]] > 0)
    np.maximum.at(unit, ends[0][unset], size[unset] / unit[ends[1][unset]])
    unit[unit == 0] = 1.0
    np.maximum.at(bound, ends[0], size * unit[ends[0]] / unit[ends[1]])
