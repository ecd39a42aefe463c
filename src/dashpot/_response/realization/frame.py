"""The coordinates in which a realization is built, and direct solves to hold it against."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix, dense, times
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._linalg.pencil import Pencil, quadratic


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

    def size(self, rate: float) -> Array:
        """Entry by entry, the terms that rounding acts on in Q(s) at |s| = rate."""
        return dense(quadratic(rate, *self._sizes))

    def solver(self, s: complex, scale: tuple[Array, Array]) -> Callable[[Array, bool], Array]:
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
        return equilibrate(self.size(rate))


def frame_of(pencil: Pencil, form: ModalForm | None) -> Frame:
    """Modal coordinates if a form is given, otherwise the DOFs."""
    if form is None:
        return Frame(dense(pencil.M), dense(pencil.C), dense(pencil.K), None)
    M, K = (sparse.diags_array(values, format="csr") for values in (form.mass, form.stiffness))
    if pencil.size <= 100:  # sparse bookkeeping would swamp a small model
        M, K = dense(M), dense(K)
    return Frame(M, form.D, K, form)
