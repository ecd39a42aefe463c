"""Mend the few eigenpairs that narrowly fail their check, by Newton's method on Q(s) x = 0."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import Array, dense
from dashpot._linalg.certify import Certified, certify
from dashpot._linalg.eigenpairs import Eigenpairs
from dashpot._linalg.pencil import Pencil, quadratic

_MOST_POLES = 40  # each costs two factorisations; more are left to the next solver
_WITHIN_REACH = 1e-6
_CHEAP_UP_TO = 100  # DOFs
_LOCKED = 100  # a damper this many times stiffer than all else at its DOF
_MOST_LOCKED = 64  # DOFs


def polished(pencil: Pencil, solution: Certified, tolerance: float) -> Certified:
    """The solution with its failing simple poles refined, where that cannot lose a pole."""
    if pencil.size <= _CHEAP_UP_TO and not pencil.precision:
        tolerance = min(tolerance, 1e-13)  # an ill-conditioned pole gains digits from this
    is_within_reach = tolerance < solution.errors.max(initial=0.0) <= _WITHIN_REACH
    if solution.pairs.columns is not None or not is_within_reach:
        return solution
    if solution.method == "low-rank":
        # Only this solver's poles stay exact as a damper locks; in others the error is a true sign.
        solution = _with_locked_dofs_balanced(pencil, solution, tolerance)
    failing = np.flatnonzero(solution.errors > tolerance)
    if not 0 < len(failing) <= _MOST_POLES:
        return solution
    poles, vectors = solution.pairs.poles.copy(), solution.pairs.vectors.copy()
    every = np.append(poles, poles[poles.imag > 0].conj())
    for index in failing[poles[failing] != 0]:
        room = np.abs(np.delete(every, index) - poles[index]).min(initial=abs(poles[index]))
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            pole, vector = _newton(pencil, poles[index], vectors[:, index])
            if abs(pole - poles[index]) < 1e-2 * room:
                poles[index], vectors[:, index] = pole, vector
    return _better_of(pencil, solution, failing, Eigenpairs(poles[failing], vectors[:, failing]))


def _with_locked_dofs_balanced(pencil: Pencil, solution: Certified, tolerance: float) -> Certified:
    """A locked damper's stroke is lost in the rounding of a sum of modes; its force restores it."""
    failing = np.flatnonzero((solution.errors > tolerance) & (solution.pairs.poles != 0))
    s = solution.pairs.poles[failing]
    weights = pencil.term_sizes(np.abs(s))
    share = np.outer(pencil.coupling_bound, np.abs(s)) / weights
    locked = np.flatnonzero((share > 1 - 1 / _LOCKED).any(axis=1))
    if not 0 < len(locked) <= _MOST_LOCKED:
        return solution
    x = solution.pairs.vectors[:, failing]
    scale = weights[locked].T ** -0.5
    residuals = pencil.apply(s, x)[locked].T * scale
    units = (np.arange(pencil.size)[:, None] == locked).astype(float)
    Q = quadratic(s[:, None, None], *(product[locked] for product in pencil.products(units)))
    left, singular, right = np.linalg.svd(Q * scale[:, :, None] * scale[:, None, :])
    # Motions that the dampers do not resist are left as they are.
    gains = np.where(singular > 1 / _LOCKED, 1 / np.maximum(singular, 1 / _LOCKED), 0.0)
    amounts = np.einsum("pij,pi->pj", left.conj(), residuals) * gains
    steps = np.einsum("pji,pj->pi", right.conj(), amounts) * scale
    x[locked] -= np.where(s.imag == 0, steps.T.real, steps.T)
    return _better_of(pencil, solution, failing, Eigenpairs(s, x))


def _better_of(pencil: Pencil, solution: Certified, index: Array, trial: Eigenpairs) -> Certified:
    """The solution with each pair in `index` replaced by its trial, if that measures better."""
    redone = certify(pencil, trial, solution.method, None)
    is_better = redone.errors < solution.errors[index]
    poles, vectors = solution.pairs.poles.copy(), solution.pairs.vectors.copy()
    errors, mended = solution.errors.copy(), index[is_better]
    poles[mended], errors[mended] = redone.pairs.poles[is_better], redone.errors[is_better]
    vectors[:, mended] = redone.pairs.vectors[:, is_better]
    return replace(solution, pairs=Eigenpairs(poles, vectors), errors=errors)


def _newton(pencil: Pencil, pole: complex, vector: Array) -> tuple[complex, Array]:
    scale = pencil.term_sizes(abs(pole)) ** -0.5
    s, x = (pole, vector / scale) if pole.imag else (pole.real, vector.real / scale)
    for _ in range(2):
        x = x / np.linalg.norm(x)
        # The bordered matrix stays regular even on the pole itself.
        Q, slope = (dense(a) * scale[:, None] * scale for a in (pencil.at(s), pencil.derivative(s)))
        bordered = np.block([[Q, s * slope @ x[:, None]], [x.conj(), 0]])
        step = np.linalg.solve(bordered, np.append(bordered[:-1, :-1] @ x, 0))
        s, x = s * (1 - step[-1]), x - step[:-1]
    return complex(s), scale * x
