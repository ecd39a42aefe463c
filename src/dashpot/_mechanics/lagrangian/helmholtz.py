"""The Helmholtz test: has q'' + A q' + B q = 0 a quadratic Lagrangian in q?

With P = B − A²/4 it has one exactly when some nonsingular symmetric S keeps W P symmetric at all
times, for W = exp(Aᵀt/2) S exp(At/2). Equally, S P_k is symmetric for P_0 = P and every
P_(k+1) = A P_k − P_k A.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from dashpot._errors import AccuracyError, NoLagrangianError
from dashpot._linalg.arrays import EPS, Array, dense, unit_diagonal_scale
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._linalg.memory import require_dense_solve
from dashpot._messages import argument
from dashpot._model.system import System, analysis

LARGEST_TEST = 40  # DOFs; the work grows as n⁶
_LARGEST_CONDITION = 1e7  # of S; above it, rounding in a singular S could pass for rank


@dataclass(frozen=True, eq=False)
class Multiplier:
    """S, A and P in the coordinates x = to_scaled @ q, which do not depend on the units."""

    S: Array
    A: Array
    P: Array
    rate: float | None  # σ, where W is just S exp(σ t)
    to_scaled: Array
    from_scaled: Array
    load: Array  # a force f adds load @ f to x''


def find_multiplier(system: System) -> Multiplier:
    """The S that passes the test: M if that does, else the best conditioned of a few."""
    require_dense_solve(system.n_dofs, 12)
    to_scaled, from_scaled, load, condition = _scaled_frame(system)
    A, B = (load @ (matrix @ from_scaled) for matrix in (system.C, system.K))
    n, P = len(A), B - A @ A / 4
    size = float(np.linalg.norm(B) + np.linalg.norm(A) ** 2 / 4) or 1.0
    level = max(16 * EPS * np.sqrt(condition), 2 * (system.precision or 0.0))
    S = np.eye(n)
    rate = _uniform_rate(S, A, level)
    if rate is None or not _is_symmetric_by_entry(P, np.abs(B) + np.abs(A) @ np.abs(A), level):
        if n > LARGEST_TEST:
            raise NoLagrangianError(
                f"The damping is not classical, and the Helmholtz test for another Lagrangian is "
                f"limited to {LARGEST_TEST} DOFs; this system has {n}. {alternatives()}"
            )
        S = _nonsingular_member(_solutions(A, P / size, level))
        _confirm(S, A, P, level * size)
        rate = _uniform_rate(S, A, level)
    return Multiplier(S, A, P, rate, to_scaled, from_scaled, load)


def _scaled_frame(system: System) -> tuple[Array, Array, Array, float]:
    """x = M^½ q for a positive definite M, else a balancing; and the condition of M."""
    M = dense(system.M)
    rows, columns = equilibrate(np.abs(M))
    if analysis(system).pencil.has_symmetric_mass:
        rows = columns = unit_diagonal_scale(M.diagonal())
    scaled = M * rows[:, None] * columns
    is_diagonal = np.count_nonzero(M) == np.count_nonzero(M.diagonal()) == len(M)
    condition = 1.0 if is_diagonal else float(np.linalg.cond(scaled))
    if not condition < 1e12:
        raise singular_mass_error()
    if analysis(system).pencil.has_symmetric_mass and (
        is_diagonal or np.linalg.eigvalsh(scaled)[0] > 0
    ):
        upper = scipy.linalg.cholesky(scaled)
        from_scaled = columns[:, None] * scipy.linalg.solve_triangular(upper, np.eye(len(M)))
        return upper / columns, from_scaled, from_scaled.T, condition
    inverse = columns[:, None] * np.linalg.inv(scaled) * rows
    # Sizes before cancellation: an entry that cancels to rounding must be balanced too.
    A, B = (np.abs(inverse) @ abs(matrix) for matrix in (system.C, system.K))
    links = B + A @ A
    scale = scipy.linalg.matrix_balance(links, permute=False, separate=True)[1][0]
    return np.diag(1 / scale), np.diag(scale), inverse / scale[:, None], condition


def singular_mass_error() -> NoLagrangianError:
    """The refusal of every form that needs M⁻¹."""
    return NoLagrangianError(
        f"M is singular, and this form of the Lagrangian needs its inverse. {alternatives()}"
    )


def _is_symmetric_by_entry(P: Array, size: Array, level: float) -> bool:
    # Against each entry's own row and column, so that a stiff part cannot hide a soft one.
    reach = np.sqrt(size.max(axis=0) + size.max(axis=1))
    return bool((np.abs(P - P.T) <= 4 * level * reach[:, None] * reach).all())


def _uniform_rate(S: Array, A: Array, level: float) -> float | None:
    """σ if W' = (Aᵀ S + S A) / 2 is σ S."""
    slope = (A.T @ S + S @ A) / 2
    rate = float(np.vdot(S, slope) / np.vdot(S, S))
    rounding = 4 * level * np.linalg.norm(A) * np.abs(S).max()
    if np.abs(slope - rate * S).max() > rounding:
        return None
    return 0.0 if np.abs(slope).max() <= rounding else rate


def _solutions(A: Array, P: Array, level: float) -> Array:
    """An orthonormal basis of the symmetric S with every S P_k symmetric, for ‖P‖ ≤ 1."""
    n = len(A)
    i, j = np.triu_indices(n)
    basis = np.zeros((len(i), n, n))
    each = np.arange(len(i))
    basis[each, i, j] = basis[each, j, i] = np.where(i == j, 1.0, np.sqrt(0.5))
    # The mean of A commutes with everything, but its rounding stays in what is left of A.
    step = A - np.trace(A) / n * np.eye(n)
    spread = np.linalg.norm(step, 2)
    step, weight = step / (spread or 1.0), spread / (np.linalg.norm(A, 2) or 1.0)
    above = np.triu_indices(n, 1)
    conditions, nullity = np.zeros((1, len(i))), -1
    while True:
        products = basis @ P
        asymmetry = (products - products.transpose(0, 2, 1))[:, *above].T
        # All conditions in one factorisation: a basis narrowed in turn would pass on its error.
        _, values, vectors = scipy.linalg.svd(np.vstack([conditions, asymmetry]))
        rank = int((values > 4 * level * max(1.0, values[0])).sum())
        # A condition that adds nothing shows that no later one does.
        if len(i) - rank in (0, nullity):
            return np.tensordot(vectors[rank:], basis, axes=1)
        conditions, nullity = values[:, None] * vectors[: len(values)], len(i) - rank
        P, weight = weight * (step @ P - P @ step) / 2, 1.0


def _nonsingular_member(solutions: Array) -> Array:
    n = solutions.shape[-1]
    if len(solutions):
        # Almost every member is nonsingular if one is. The first tried is the nearest to M.
        draws = np.random.default_rng(0).standard_normal((16, n, n))
        targets = np.concatenate([np.eye(n)[None], draws])
        members = np.tensordot(np.tensordot(targets, solutions, ([1, 2], [1, 2])), solutions, 1)
        values = np.linalg.svd(members, compute_uv=False)
        quality = values[:, -1] / np.maximum(values[:, 0], 1e-3)
        best = 0 if quality[0] > 1e-2 * quality.max() else quality.argmax()
        if quality[best] > 1 / _LARGEST_CONDITION:
            S = members[best] / values[best, 0]
            return np.asarray(-S if np.trace(S) < 0 else S)
    raise failed_test_error(len(solutions))


def failed_test_error(n_solutions: int) -> NoLagrangianError:
    """The refusal of a system that fails the test."""
    found = "only singular multipliers meet" if n_solutions else "no multiplier but zero meets"
    return NoLagrangianError(
        "The system has no quadratic Lagrangian in its own coordinates: its damping is not "
        f"classical, and {found} the Helmholtz conditions. {alternatives()}"
    )


def _confirm(S: Array, A: Array, P: Array, rounding: float) -> None:
    """Check, motion by motion and at several times, that the Lagrangian gives P back."""
    stiffnesses, shapes = np.linalg.eig(P)
    allowed = 1e-7 * np.abs(stiffnesses) + 16 * rounding
    for time in (0.0, 1.0, -2.5):
        flow = scipy.linalg.expm(A * (time / (2 * np.linalg.norm(A, 2) or 1.0)))
        W = flow.T @ S @ flow
        errors = np.linalg.norm(np.linalg.solve(W, W @ P - P.T @ W) @ shapes, axis=0)
        if (errors > allowed).any():
            raise AccuracyError(
                "Rounding leaves the Helmholtz test undecided: the best Lagrangian misses the "
                f"stiffness by {(errors / allowed).max():.2g} times the limit. {alternatives()}"
            )


def alternatives() -> str:
    """The forms to try where the one asked for does not exist."""
    decoupled, bateman = argument("form", "decoupled"), argument("form", "bateman")
    return f"Use {decoupled} if the system decouples, or {bateman}, which always works."
