"""The dense symmetric eigenproblem K x = λ M x, with singular M, singular K and any scaling."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.linalg import lapack

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import EPS, Array, Matrix, column_dots, dense, unit_diagonal_scale
from dashpot._linalg.memory import require_dense_solve
from dashpot._linalg.rigid import SoftModes, StiffnessRounding

# One eigensolve resolves eigenvalues to rounding of the largest, so smaller ones are solved again.
_RESOLVED_SHARE = 1e-3


@dataclass(frozen=True)
class UndampedBasis:
    """Real directions that make M and K diagonal together."""

    eigenvalues: Array  # ω², ascending; exactly 0 for a rigid-body mode
    shapes: Array  # mass-normalised
    static: Array  # directions with no mass: staticᵀ K static = diag(static_signs)
    static_signs: Array
    loose: Array  # directions with no mass and no stiffness of their own
    warning: str  # what the rounding of K leaves uncertain, if anything


def undamped_basis(
    M: Matrix, K: Matrix, precision: float = 0.0, rounding: StiffnessRounding | None = None
) -> UndampedBasis:
    """Solve for all modes of symmetric M ≥ 0 and symmetric K."""
    n = M.shape[0]
    require_dense_solve(n, 9)
    mass, stiffness = dense(M), dense(K)
    massive, massless = split_mass(mass, precision)
    static = loose = np.zeros((n, 0))
    signs = np.zeros(0)
    if massive is None:
        eigenvalues, shapes = _eigh(stiffness, mass)
    else:
        static, signs, loose = _split_stiffness(K, massless, precision)
        for _ in range(2):
            massive = massive - (static * signs) @ (static.T @ (K @ massive))
        massive, reaction = _apply_constraints(K, massive, loose, precision)
        eigenvalues, shapes = _rayleigh_ritz(M, K, massive)
    rounding = rounding or StiffnessRounding(K, precision, 0)
    eigenvalues, shapes, warning = _resolve_low_modes(M, rounding, eigenvalues, shapes)
    if massive is not None and reaction is not None:
        shapes = shapes + loose @ (reaction @ ((M @ shapes) * eigenvalues - K @ shapes))
    return UndampedBasis(eigenvalues, shapes * leading_signs(shapes), static, signs, loose, warning)


def leading_signs(shapes: Array) -> Array:
    """The sign of each column's largest entry; of entries that tie, the first."""
    size = np.abs(shapes)
    leading = (size >= (1 - 1e-6) * size.max(axis=0, initial=0.0)).argmax(axis=0)
    return np.where(shapes[leading, np.arange(shapes.shape[1])] < 0, -1.0, 1.0)


def split_mass(M: Array, precision: float) -> tuple[Array | None, Array]:
    """Bases of the directions with mass (None for all of them) and of those without."""
    n = len(M)
    diagonal = M.diagonal()
    heavy = np.flatnonzero(diagonal > 0)
    scale = unit_diagonal_scale(diagonal[heavy])
    block = M if len(heavy) == n else M[np.ix_(heavy, heavy)]
    is_lumped = np.count_nonzero(block) == len(heavy)
    if is_lumped or _is_safely_definite(block, scale, precision):
        if len(heavy) == n:
            return None, np.zeros((n, 0))
        identity = np.eye(n)
        return identity[:, heavy], identity[:, diagonal <= 0]
    scaled = block * scale[:, None] * scale
    values, vectors = np.linalg.eigh(scaled)
    noise = 4 * EPS * np.sqrt(n) * values[-1]
    if values[0] < -max(100 * noise, 2 * precision * values[-1]):
        worst = np.sort(heavy[np.argsort(-np.abs(vectors[:, 0]))[:2]]) + 1
        raise ModelError(
            f"M gives negative mass to a motion of rows {worst[0]} and {worst[1]} "
            f"({values[0]:.3g} times their own mass). Check the entries that couple them; "
            "if M was rounded in print, state its precision."
        )
    directions = np.zeros((n, len(heavy)))
    directions[heavy] = scale[:, None] * vectors
    size = np.abs(vectors)
    has_mass = values > noise + precision * column_dots(size, np.abs(scaled) @ size)
    massless = np.hstack([np.eye(n)[:, diagonal <= 0], directions[:, ~has_mass]])
    return (directions[:, has_mass] if massless.size else None), massless


def _is_safely_definite(M: Array, scale: Array, precision: float) -> bool:
    scaled = M * scale
    scaled *= scale[:, None]
    factor, failed = lapack.dpotrf(scaled.T, lower=1, clean=0, overwrite_a=1)
    return not failed and lapack.dpocon(factor, 1.0, uplo="L")[0] > max(1e-11, 10 * precision)


def _split_stiffness(K: Matrix, massless: Array, precision: float) -> tuple[Array, Array, Array]:
    """Split the massless directions into those that springs hold, with signs, and the rest."""
    size = np.abs(massless)
    massless = massless * unit_diagonal_scale(column_dots(size, abs(K) @ size))
    values, vectors = np.linalg.eigh(massless.T @ (K @ massless))
    directions = massless @ vectors
    noise = max(4 * EPS * np.sqrt(len(values)), precision / 100)
    held = np.abs(values) > noise * np.abs(values).max(initial=1.0)
    static = directions[:, held] / np.sqrt(np.abs(values[held]))
    return static, np.sign(values[held]), directions[:, ~held]


def _apply_constraints(
    K: Matrix, massive: Array, loose: Array, precision: float
) -> tuple[Array, Array | None]:
    """Keep the motions that Lagrange multipliers allow, and map a force to those multipliers."""
    if not loose.size or not massive.size:
        return massive, None
    pull = K @ loose
    is_multiplier = np.abs(pull).max(axis=0) > max(1e-8, 10 * precision) * (
        abs(K) @ np.abs(loose)
    ).max(axis=0)
    if not is_multiplier.any():
        return massive, None
    constraints = (pull * is_multiplier).T @ massive
    weights = unit_diagonal_scale(column_dots(constraints.T, constraints.T))[:, None]
    allowed = scipy.linalg.null_space(weights * constraints)
    return massive @ allowed, weights * np.linalg.pinv((weights * constraints).T) @ massive.T


def _eigh(K: Array, M: Array) -> tuple[Array, Array]:
    if not len(K):
        return np.zeros(0), np.zeros((0, 0))
    if np.count_nonzero(M) == len(M):
        scale = unit_diagonal_scale(M.diagonal())
        values, vectors, failed = lapack.dsyevd((K * scale[:, None] * scale).T, overwrite_a=1)
        vectors *= scale[:, None]
    else:
        values, vectors, failed = lapack.dsygvd(K.T, M.T)
    if failed:
        raise AccuracyError(
            "The undamped eigenproblem did not converge. Check M and K for entries near the "
            "limits of floating point."
        )
    return values, vectors


def _rayleigh_ritz(M: Matrix, K: Matrix, basis: Array) -> tuple[Array, Array]:
    values, vectors = _eigh(basis.T @ (K @ basis), basis.T @ (M @ basis))
    return values, basis @ vectors


def _resolve_low_modes(
    M: Matrix, rounding: StiffnessRounding, eigenvalues: Array, shapes: Array
) -> tuple[Array, Array, str]:
    """Accept the stiffest modes, purge them from the rest and solve the rest again, in turn."""
    K = rounding.K
    # Row sums bound |x|ᵀ|K||x| in O(n²), which spares the product for nearly every mode.
    sums = np.asarray(abs(K).sum(axis=1)).ravel()
    is_near = np.zeros(len(eigenvalues), dtype=bool)
    pending = np.arange(len(eigenvalues))
    flexible = pending[:0]
    while len(pending):
        size = np.abs(eigenvalues[pending])
        is_resolved = size >= _RESOLVED_SHARE * size.max()
        top, pending = pending[is_resolved], pending[~is_resolved]
        squares = shapes[:, top] ** 2
        if not sums.all():
            # The motion of a mass on no spring meets K only through the noise in its shape.
            eigenvalues[top[(M.diagonal() * (sums > 0)) @ squares < (1e3 * EPS) ** 2]] = 0.0
        is_near[top] = rounding.is_near(eigenvalues[top], sums @ squares)
        noise = np.zeros(len(top))
        if is_near[top].any():
            noise[is_near[top]] = rounding.level * rounding.sizes(shapes[:, top[is_near[top]]])
        flexible = np.concatenate([flexible, top[np.abs(eigenvalues[top]) > noise]])
        if len(pending):
            rest, accepted = shapes[:, pending], shapes[:, flexible]
            for _ in range(2):
                rest = rest - accepted @ ((accepted.T @ (K @ rest)) / eigenvalues[flexible, None])
            eigenvalues[pending], shapes[:, pending] = _rayleigh_ritz(M, K, rest)
    warning, near = "", np.flatnonzero(is_near)
    if len(near):
        soft = SoftModes(rounding, eigenvalues.copy(), near, shapes[:, near], M.diagonal() == 0)
        eigenvalues[soft.rigid], warning = 0.0, soft.warning
    order = np.argsort(eigenvalues, kind="stable")
    return eigenvalues[order], shapes[:, order], warning
