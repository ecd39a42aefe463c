"""A growing real basis for the lowest modes of a sparse pencil, from one factorisation."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array, Matrix, column_dots
from dashpot._linalg.dense.undamped import UndampedBasis, undamped_basis
from dashpot._linalg.factorising.factor import Factor
from dashpot._linalg.memory import require_memory
from dashpot._linalg.rigid import SoftModes
from dashpot._linalg.sparse.condensation import Condensation
from dashpot._linalg.sparse.shifted import VERY_LARGE, ShiftedPencil
from dashpot._linalg.threads import one_openblas_thread, threads_for_analysis
from dashpot._messages import warn

_LOST = 1e-12  # share of a vector that is left once the basis is taken out of it
_WIDE = 48  # columns
_FEW_ENTRIES = 10**5  # of K, up to which extended precision costs nothing that counts
_COUPLING = 100  # times the diagonal's share: more than any row of |K| adds to it


def orthonormal_rows(block: Array, least: float) -> Array:
    """Rows that span the same, less the directions in which the block is smaller than `least`."""
    if not len(block):
        return block
    values, rotation = np.linalg.eigh(block @ block.T)
    if values[0] > max(1e-12 * values[-1], least**2):
        return np.asarray((rotation / np.sqrt(values)).T @ block)
    columns, sizes, _ = scipy.linalg.qr(block.T, mode="economic", pivoting=True)
    return np.asarray(columns.T[np.abs(sizes.diagonal()) > least])


@dataclass(frozen=True)
class Ritz:
    """Coordinates in a subspace that make its M and K diagonal: modes, then massless motions."""

    coordinates: Array
    mass: Array
    stiffness: Array  # exactly 0 for rigid-body modes
    unsnapped: Array  # the same, with what rounding gave those modes
    soft: SoftModes

    @property
    def n_modes(self) -> int:
        """The number of coordinates with mass."""
        return int(self.mass.sum())


class Subspace:
    """Vectors V, orthonormal in the scaled norm, and the pencil's matrices projected on them.

    It changes as it grows, so each solve makes its own, and only `shifted` is shared.
    """

    def __init__(self, shifted: ShiftedPencil, condensation: Condensation | None = None) -> None:
        self.shifted, self.constraints = shifted, shifted.constraints
        self._condensation = condensation
        self.pencil, self.shift, self.weights = shifted.pencil, shifted.shift, shifted.weights
        self.size = self.n_random = 0
        self._projections: dict[str, Array] = {}
        self._rows = np.empty((0, self.pencil.size))
        self._rng = np.random.default_rng(0)
        self._ritz: Ritz | None = None
        self._is_firm = False  # whether no mode is far softer than the next few

    @property
    def M(self) -> Array:
        """VᵀMV."""
        return self._congruence("M", self.pencil.has_symmetric_mass)

    @property
    def K(self) -> Array:
        """VᵀKV."""
        return self._congruence("K", self.pencil.has_real_modes)

    @property
    def plain(self) -> Array | None:
        """The same of the plain part of C, if there is one."""
        if self.pencil.plain is None:
            return None
        return self._congruence("plain", self.pencil.is_symmetric)

    def _congruence(self, name: str, is_symmetric: bool) -> Array:
        """Brought up to date only when it is read, since wide blocks multiply fastest."""
        matrix, small = getattr(self.pencil, name), self._projections.get(name, np.zeros((0, 0)))
        if name == "K" and len(small) < self.size and matrix.nnz <= _FEW_ENTRIES:
            matrix = matrix.astype(np.longdouble)  # a stiff link's forces all but cancel
        while (old := len(small)) < self.size:
            rows = self._rows[: min(old + _WIDE, self.size)]
            new, small = np.ascontiguousarray(rows[old:].T), np.pad(small, (0, len(rows) - old))
            small[:, old:] = rows @ np.asarray(matrix @ new, dtype=float)
            if is_symmetric:
                small[old:, :old] = small[:old, old:].T
                small[old:, old:] = (small[old:, old:] + small[old:, old:].T) / 2
            else:
                small[old:] = (rows @ np.asarray(matrix.T @ new, dtype=float)).T
        self._projections[name] = small
        return small

    def rates(self) -> Array:
        """The moduli of the basis's undamped frequencies, rising, whether K is symmetric or not."""
        with one_openblas_thread():
            squares = np.abs(scipy.linalg.eigvals(self.K, self.M))
        return np.asarray(np.sqrt(np.sort(np.where(np.isnan(squares), np.inf, squares))))

    def count_buckled(self) -> int:
        """The unstable motions of a symmetric pencil; 0 where the factor does not readily tell."""
        if not self.pencil.is_symmetric:
            return 0
        if self.pencil.size > VERY_LARGE and self.shifted.factor.name == "SuperLU":
            return 0  # reading its pivots would double its memory
        # Rounding, in print or in a very stiff part, can give a rigid-body mode a negative pivot.
        ritz = self.ritz()
        is_unheld = 4 * EPS * column_dots(ritz.coordinates, ritz.coordinates) > self.shift**2
        is_noise = (ritz.stiffness == 0) & ((ritz.unsnapped < 0) | is_unheld)
        n_other = len(self.constraints.rows) + int(is_noise.sum())
        return max((self.shifted.factor.count_negative() or 0) - n_other, 0)

    def expanded(self, coordinates: Array) -> Array:
        """V · coordinates."""
        parts = np.ascontiguousarray(coordinates).view(float)
        # With the long side last, the product is twice as fast.
        return np.ascontiguousarray((parts.T @ self._rows[: len(parts)]).T).view(coordinates.dtype)

    def projected(self, loads: Matrix) -> Array:
        """Vᵀ · loads."""
        if sparse.issparse(loads):
            touched = np.flatnonzero(np.diff(sparse.csr_array(loads).indptr))
            return np.asarray(self._rows[: self.size, touched] @ loads[touched])
        return np.asarray(self._rows[: self.size] @ loads)

    def grow(
        self,
        n_steps: int,
        *,
        n_random: int = 0,
        loads: Array | None = None,
        factor: Factor | None = None,
    ) -> int:
        """Add block Krylov vectors, started from random forces and `loads`. Say how many.

        A `factor` of K − τM draws them to the modes near τ instead of the lowest.
        """
        before, factor = self.size, factor or self.shifted.factor
        self.n_random += n_random
        block = self.random_forces(n_random)
        # The first block holds the rigid-body modes, which would swamp any other load.
        block = self.without_inertia(block) if self.size else self._append(block, factor)
        if loads is not None:
            block = np.hstack([block, self.without_inertia(loads)])
        with one_openblas_thread():
            for _ in range(n_steps):
                block = self._append(block, factor)
        return self.size - before

    def random_forces(self, count: int) -> Array:
        """The next few of a seeded sequence of loads."""
        return self.shifted.random_forces(count, self._rng)

    def without_inertia(self, loads: Array) -> Array:
        """Balance the loads by the inertia of the rigid or very soft modes found so far."""
        if not (self.pencil.has_real_modes and self.size and loads.size):
            return loads
        ritz = self.ritz()
        is_soft = (ritz.mass > 0) & (np.abs(ritz.stiffness) <= self.shift**2)
        if not is_soft.any():
            return loads
        shapes = self.expanded(ritz.coordinates[:, is_soft])
        return np.asarray(loads - self.pencil.M @ (shapes @ (shapes.T @ loads)))

    def include(self, motions: Array) -> Array:
        """Add what is new in these motions, and give their coordinates as rows."""
        root, basis = np.sqrt(self.weights), self._rows[: self.size]
        scaled = np.multiply(self.constraints.enforced(motions).T, root, order="C")
        scaled[~np.isfinite(scaled).all(axis=1)] = 0.0
        sizes = np.sqrt(column_dots(scaled.T, scaled.T))
        known = (root * scaled) @ basis.T
        block = (scaled - root * (known @ basis))[sizes > 0] / sizes[sizes > 0, None]
        block = orthonormal_rows(block, _LOST)
        if len(self.constraints.rows) and len(block):
            block = root * self.constraints.enforced((block / root).T).T
        if self._condensation:
            block = root * self._condensation.enforced((block / root).T).T
        block -= root * (((root * block) @ basis.T) @ basis)
        block = orthonormal_rows(block, 0.1)
        if len(block):
            self._store(block / root)
        return np.hstack([known, scaled @ block.T])

    def _append(self, loads: Array, factor: Factor) -> Array:
        """Add the deflections under the loads, and return the inertia forces of what was new."""
        if not loads.shape[1]:
            return loads
        old, pencil = self.size, self.pencil
        self.include(factor.solve(loads))
        new = np.ascontiguousarray(self._rows[old : self.size].T)
        if not new.shape[1]:
            return new
        if not old:
            rates = self.rates()
            self._is_firm = bool(rates[0] > max(1e-2 * rates[-1], 1e2 * self.shift))
        if not old or self._is_firm:
            return np.asarray(pencil.M @ new)
        # Rigid motion left in the forces would be magnified until nothing else remained.
        share = scipy.linalg.lstsq(
            self.M[:old, :old], self.M[:old, old:], 1e-13, lapack_driver="gelsy"
        )[0]
        return np.asarray(pencil.M @ (new - self.expanded(share)))

    def _store(self, new: Array) -> None:
        n, size = self.pencil.size, self.size + len(new)
        if size > len(self._rows):
            require_memory(
                24.0 * n * size,
                f"A basis of {size:,} vectors of {n:,} DOFs",
                "Ask for fewer modes.",
            )
            # Rows that are never written take no memory.
            rows = np.empty((max(2 * size, min(320, n)), n))
            rows[: self.size] = self._rows[: self.size]
            self._rows = rows
        self._rows[self.size : size] = new
        self.size, self._ritz = size, None

    def ritz(self) -> Ritz:
        """The subspace's own modes, with rigid ones judged on the full K. Needs symmetry."""
        if self._ritz is None:
            with threads_for_analysis(self.size):
                self._ritz = self._solved()
        return self._ritz

    def warn_of_rounding(self) -> None:
        """Say so if the rounding of K, stated or not, leaves one of the basis's modes in doubt."""
        if self.pencil.has_real_modes:
            warn(self.ritz().soft.warning)

    def _undamped_basis(self) -> UndampedBasis:
        """Rounding in print leaves a singular M slightly negative. More than that is refused."""
        with suppress(ModelError):
            return undamped_basis(self.M, self.K)
        masses, rotation = np.linalg.eigh(self.M)
        motion = self.expanded(rotation[:, :1])[:, 0]
        own = self.pencil.bounds[:, 0] * motion**2
        if masses[0] < -max(2 * self.pencil.precision * own.sum(), 1e3 * EPS * masses[-1]):
            first, second = np.sort(np.argsort(-own)[:2]) + 1
            raise ModelError(
                f"M gives negative mass to a motion of rows {first} and {second} "
                f"({masses[0] / own.sum():.3g} times their own mass). Check the entries that "
                "couple them; if M was rounded in print, state its precision."
            )
        return undamped_basis((rotation * np.maximum(masses, 0)) @ rotation.T, self.K)

    def _mass_orthonormal(self, basis: UndampedBasis) -> Array:
        """The small K cannot tell rigid modes from its rounding, and may leave them mixed."""
        shapes, sizes = basis.shapes.copy(), np.abs(basis.eigenvalues)
        soft = np.flatnonzero(sizes <= 1e-8 * column_dots(shapes, shapes))
        if len(soft) > 1:
            soft = soft[np.argsort(-sizes[soft], kind="stable")]
            root = scipy.linalg.cholesky(shapes[:, soft].T @ self.M @ shapes[:, soft])
            shapes[:, soft] = shapes[:, soft] @ np.linalg.inv(root)
        return shapes

    def _solved(self) -> Ritz:
        basis, pencil = self._undamped_basis(), self.pencil
        coordinates = np.hstack([self._mass_orthonormal(basis), basis.static, basis.loose])
        unsnapped = column_dots(coordinates, self.K @ coordinates)
        mass = (np.arange(coordinates.shape[1]) < len(basis.eigenvalues)).astype(float)
        # A scaled norm bounds |x|ᵀ|K||x|, so few vectors need to be formed.
        rounding, m = self.shifted.rounding, len(basis.eigenvalues)
        sizes = _COUPLING * column_dots(coordinates, coordinates)
        near = np.flatnonzero(rounding.is_near(unsnapped, sizes))
        shapes, is_mode = self.expanded(coordinates[:, near]), near < m
        # A mass on no spring meets K only through the noise in its shape.
        stiffness = unsnapped.copy()
        stiffness[near[is_mode & (np.abs(unsnapped[near]) < 1e-6 * self.shift**2)]] = 0.0
        is_massless = pencil.bounds[:, 0] == 0
        soft = SoftModes(
            rounding, stiffness[:m].copy(), near[is_mode], shapes[:, is_mode], is_massless
        )
        stiffness[soft.rigid] = 0.0
        if not is_mode.all():
            static = near[~is_mode]
            noise = rounding.level * rounding.sizes(shapes[:, ~is_mode])
            stiffness[static[np.abs(unsnapped[static]) <= noise]] = 0.0
        if len(near):
            self.shifted.refuse_mechanism(shapes[:, stiffness[near] == 0])
        order = np.lexsort((stiffness, -mass))
        return Ritz(coordinates[:, order], mass[order], stiffness[order], unsnapped[order], soft)
