"""The modal twin: K = M Ψ diag(s1 s2) Ψᵀ M and C = −M Ψ diag(s1 + s2) Ψᵀ M, with Ψᵀ M Ψ = I."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from dashpot._design.equivalent.poles import SAME_FREQUENCY, Oscillators, roots_of
from dashpot._linalg.arrays import Array, Matrix, column_dots, dense, times
from dashpot._model.damping.laws import ModalDamping, computed_ratios
from dashpot._model.system import System, analysis
from dashpot._modes.complex import ComplexModes

_BAND_RATIO = 30.0
_BAND_MODES = 100
_ORTHOGONAL = 1e-13


@dataclass(frozen=True)
class RealShapes:
    """Ψ with Ψᵀ M Ψ = I, one column for each of the target's modes, and M Ψ."""

    vectors: Array
    inertia: Array


def is_lumped(M: Matrix) -> bool:
    """Whether M is diagonal."""
    n_entries = np.count_nonzero(M) if isinstance(M, np.ndarray) else M.count_nonzero()
    return bool(n_entries == np.count_nonzero(M.diagonal()))


def _mass(system: System) -> Matrix:
    """M in the form that multiplies fastest."""
    return sparse.diags_array(system.M.diagonal()) if is_lumped(system.M) else system.M


def matched_shapes(system: System, modes: ComplexModes, target: Oscillators) -> RealShapes:
    """Real M-orthonormal shapes near the complex ones.

    Within a band of frequencies they are the nearest such set (Procrustes). Each band is made
    orthogonal to those below, so that a stiff mode cannot bend a low one.
    """
    basis, M = analysis(system).basis, _mass(system)
    nearest = basis.shapes.T @ _nearest_real_inertia(M, _own_shapes(modes))[:, target.rows]
    is_rigid = basis.eigenvalues == 0
    if np.count_nonzero(target.omega == 0) == np.count_nonzero(is_rigid):
        nearest[np.ix_(~is_rigid, target.omega == 0)] = 0.0
    shapes = basis.shapes @ banded_orthonormal(nearest, target.omega)
    return RealShapes(shapes, M @ shapes)


def banded_orthonormal(columns: Array, omega: Array) -> Array:
    """Orthonormal columns near these, band by band of their frequencies."""
    order = np.argsort(omega, kind="stable")
    Q, R = _orthonormalised(columns[:, order])
    for band in _bands(omega[order]):
        left, _, right = np.linalg.svd(R[band, band])
        Q[:, band] = Q[:, band] @ (left @ right)
    return Q[:, np.argsort(order)]


def nearest_real(M: Matrix, shapes: Array) -> Array:
    """The real shape that has the greatest MAC with each of these."""
    angles = np.angle(column_dots(shapes, times(M, shapes)))
    return np.ascontiguousarray((shapes * np.exp(-0.5j * angles)).real)


def _own_shapes(modes: ComplexModes) -> Array:
    """Any rigid motion suits a zero pole, so a rigid row's shape is that of its other pole."""
    first, second = modes.pole_index.T
    is_rigid = (modes.poles[first] == 0) & (second >= 0) & (modes.poles[second] != 0)
    return modes.vectors[:, np.where(is_rigid, second, first)] if is_rigid.any() else modes.shapes


def _nearest_real_inertia(M: Matrix, shapes: Array) -> Array:
    """M Re x, with each x rotated so that xᵀMx > 0: that real shape has the greatest MAC with x."""
    real = np.ascontiguousarray(shapes.real)
    inertia: Array = M @ real
    # Most solvers hand over shapes that are so rotated already, with xᴴMx = 1.
    is_rotated = np.abs(column_dots(inertia, shapes.imag)) < 1e-9
    rest = ~(is_rotated & (column_dots(inertia, real) >= 0.5))
    full = times(M, shapes[:, rest])
    inertia[:, rest] = (full * np.exp(-0.5j * np.angle(column_dots(shapes[:, rest], full)))).real
    return inertia


def _orthonormalised(columns: Array) -> tuple[Array, Array]:
    """Q and R: by Cholesky, which is three times faster, where that keeps Q orthogonal."""
    R, failed = lapack.dpotrf((columns.T @ columns).T, overwrite_a=1)
    if not failed:
        Q = blas.dtrsm(1.0, R, columns, side=1)
        probes = np.random.default_rng(0).standard_normal((len(R), 4))
        if np.abs(Q.T @ (Q @ probes) - probes).max() < _ORTHOGONAL:
            return Q, R
    Q, R = np.linalg.qr(columns)
    return Q, R


def _bands(omega: Array) -> Iterator[slice]:
    start = 0
    while start < len(omega):
        stop = int(np.searchsorted(omega, _BAND_RATIO * omega[start], side="right"))
        stop = min(stop, start + _BAND_MODES)
        yield slice(start, stop)
        start = stop


def _sum_of_squares(columns: Array, weights: Array) -> Array:
    """columns · diag(weights) · columnsᵀ, exactly symmetric."""
    positive = columns * np.sqrt(np.maximum(weights, 0.0))
    total: Array = positive @ positive.T
    if (weights < 0).any():
        negative = columns[:, weights < 0] * np.sqrt(-weights[weights < 0])
        total -= negative @ negative.T
    return total


def _static_stiffness(system: System) -> Array:
    """The part of K that holds the massless DOFs in place, and that no mode strains."""
    basis = analysis(system).basis
    return _sum_of_squares(system.K @ basis.static, basis.static_signs)


def undamped_twin(system: System, shapes: RealShapes, target: Oscillators) -> System:
    """The same masses, on springs that give these shapes the target's frequencies."""
    K = _sum_of_squares(shapes.inertia, target.stiffness)
    if analysis(system).basis.static.size:
        K += _static_stiffness(system)
    # A mass on no spring stays on none, or rounding would pass for a very soft one.
    is_free = np.asarray(abs(system.K).sum(axis=1)).ravel() == 0
    K[is_free] = K[:, is_free] = 0.0
    M = dense(system.M)
    # The new K has all its digits; the old precision stays only where M needs it.
    is_mass_clear = is_lumped(M) or (not analysis(system).basis.static.size and (M == M.T).all())
    precision = None if is_mass_clear else system.precision
    return system.replace(M=M, K=K, C=None, damping=None, dampers=(), precision=precision)


def with_rates(bare: System, inertia: Array, stiffness: Array, rate: Array, beta: float) -> System:
    """Damp each shape, given M Ψ: by modal ratios if they can say it, otherwise by a matrix."""
    is_rigid = stiffness == 0
    is_repeated = np.diff(stiffness) <= 10 * SAME_FREQUENCY * np.abs(stiffness[1:])
    if beta or rate.min() < 0 or rate[is_rigid].any() or (is_repeated & ~is_rigid[1:]).any():
        C = _sum_of_squares(inertia, rate)
        return bare.replace(C=C + beta * _static_stiffness(bare) if beta else C)
    zeta = rate / (2 * np.sqrt(np.abs(np.where(is_rigid, 1.0, stiffness))))
    return bare.replace(damping=computed_ratios(zeta))


def poles_from_shapes(twin: System, shapes: RealShapes) -> Array | None:
    """The twin's poles from the Rayleigh quotients of its own matrices, with no eigensolve.

    None unless the residuals show that these quotients are its eigenvalues to rounding.
    """
    vectors, inertia = shapes.vectors, shapes.inertia
    if not isinstance(twin.damping, ModalDamping) or vectors.shape[1] < twin.n_dofs:
        return None
    elastic = twin.K @ vectors
    stiffness = column_dots(vectors, elastic) / column_dots(vectors, inertia)
    residual = vectors.T @ (elastic - inertia * stiffness)  # ‖Ψᵀr‖² = rᵀM⁻¹r
    gaps = np.diff(stiffness, prepend=0.0, append=np.inf)
    # Kato and Temple: an eigenvalue lies within ‖r‖² / gap of the quotient.
    allowed = 1e-14 * stiffness * np.minimum(gaps[:-1], gaps[1:])
    if not ((gaps[:-1] > 0) & (column_dots(residual, residual) <= allowed)).all():
        return None
    return roots_of(2 * np.asarray(twin.damping.zeta) * np.sqrt(stiffness), stiffness)
