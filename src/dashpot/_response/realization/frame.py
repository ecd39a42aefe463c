"""The coordinates in which a realization is built, and direct solves to hold it against."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy.linalg
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix, dense, times, unit_diagonal_scale
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._linalg.factorising.factor import Solve
from dashpot._linalg.factorising.woodbury import updated_solver
from dashpot._linalg.pencil import LowRank, Pencil, quadratic

_SMALL = 100  # DOFs; up to here, the bookkeeping of structure would cost more than it saves


@dataclass(frozen=True)
class Frame:
    """M y'' + C y' + K y = basisᵀ f with q = basis · y.

    Undamped modes serve where they exist: there rigid motions have no stiffness at all, and a fine
    mesh has no cancellation. Otherwise y is q itself.
    """

    M: Matrix
    C: Array
    K: Matrix
    form: ModalForm | None

    def project(self, columns: Matrix) -> Array:
        """Load patterns or output weights in these coordinates: basisᵀ · columns."""
        return dense(columns) if self.form is None else dense(columns.T @ self.form.basis).T

    def physical(self, motions: Array) -> Array:
        """q for each column y."""
        return motions if self.form is None else times(self.form.basis, motions)

    def coordinates(self, motions: Array) -> Array:
        """y for each column q."""
        if (form := self.form) is None:
            return motions
        m = form.n_modes
        modal = times(form.basis[:, :m].T, times(form.pencil.M, motions))
        if m == len(form.mass):
            return modal
        static = times(form.basis[:, m:].T, times(form.pencil.K, motions))
        return np.vstack([modal, form.stiffness[m:, None] * static])

    @cached_property
    def _sizes(self) -> tuple[Matrix, Array, Matrix]:
        return abs(self.M), np.abs(self.C), abs(self.K)

    def sized(self, rate: float, motions: Array) -> Array:
        """The terms that rounding acts on in Q(s) times these magnitudes, at |s| = rate."""
        return np.asarray(quadratic(rate, *(size @ motions for size in self._sizes)))

    def _dampers(self) -> LowRank | None:
        """The rest of C, if it is a diagonal plus few dampers and that is worth using."""
        form = self.form
        if form is None or form.rest is not None or len(self.C) <= max(_SMALL, 4 * len(form.signs)):
            return None
        return LowRank(form.coupling, form.signs)

    def viscous(self, motions: Array) -> Array:
        """C times the columns."""
        if (dampers := self._dampers()) is None or self.form is None:
            return times(self.C, motions)
        return np.asarray(self.form.damping[:, None] * motions + dampers.apply(motions))

    def checker(self, s: complex) -> tuple[Solve, tuple[Array, Array]]:
        """A solver of Q(s) for an s right of the imaginary axis, and the scale of Q there."""
        form, dampers = self.form, self._dampers()
        if form is None or dampers is None or min(form.damping.min(), form.stiffness.min()) < 0:
            scale = self.scale(abs(s))
            return partial(self.solver(s, scale), is_transposed=False), scale
        own = quadratic(s, form.mass, form.damping, form.stiffness)[:, None]
        rough = updated_solver(lambda f: f / own, dampers.directions, s * dampers.coefficients)

        def solve(loads: Array) -> Array:
            motion = rough(loads)
            for _ in range(2):  # a locked damper makes that a difference of large terms
                motion += rough(loads - own * motion - s * dampers.apply(motion))
            return motion

        diagonal = quadratic(abs(s), form.mass, np.abs(self.C.diagonal()), form.stiffness)
        return solve, (unit_diagonal_scale(diagonal),) * 2

    def solver(self, s: complex, scale: tuple[Array, Array]) -> Callable[..., Array]:
        """Factor Q(s). The result solves with it, or with its transpose."""
        rows, columns = scale[0][:, None], scale[1][:, None]
        matrix = dense(quadratic(s, self.M, self.C, self.K)) * (rows * columns.T)
        factors, pivots, _ = scipy.linalg.lapack.zgetrf(matrix)

        def solve(loads: Array, is_transposed: bool) -> Array:
            first, last = (columns, rows) if is_transposed else (rows, columns)
            solution = scipy.linalg.lu_solve(
                (factors, pivots), first * loads, trans=int(is_transposed), check_finite=False
            )
            return np.asarray(last * solution)

        return solve

    def scale(self, rate: float) -> tuple[Array, Array]:
        """Row and column factors that bring Q(s) near one at |s| = rate."""
        return equilibrate(dense(quadratic(rate, *self._sizes)))


def frame_of(pencil: Pencil, form: ModalForm | None) -> Frame:
    """Modal coordinates if a form is given, otherwise the DOFs."""
    if form is None:
        return Frame(dense(pencil.M), dense(pencil.C), dense(pencil.K), None)
    M, K = (sparse.diags_array(values, format="csr") for values in (form.mass, form.stiffness))
    if pencil.size <= _SMALL:
        M, K = dense(M), dense(K)
    return Frame(M, form.D, K, form)
