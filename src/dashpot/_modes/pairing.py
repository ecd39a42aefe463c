"""Pair real poles into modes."""

import numpy as np

from dashpot._linalg.arrays import Array, column_dots
from dashpot._linalg.certify import Certified
from dashpot._linalg.pencil import Pencil

_NEUTRAL = 1e-7  # a double pole is split by about the square root of rounding
_SAME_SHAPE = 0.9
_SAME_POLE = 1e-5


def pair_real_poles(pencil: Pencil, solution: Certified) -> Array:
    """Rows that hold each real pole's position once, beside its partner's or −1."""
    return np.array(_rows(pencil, solution), dtype=int).reshape(-1, 2)


def _rows(pencil: Pencil, solution: Certified) -> list[tuple[int, int]]:
    if solution.real_rows is not None:
        return solution.real_rows
    pairs = solution.pairs
    real = np.flatnonzero(pairs.poles.imag == 0)
    if not len(real):
        return []
    if pairs.columns is not None:
        modes = np.split(real, np.flatnonzero(np.diff(pairs.columns[real])) + 1)
        return [(mode[0], mode[1] if len(mode) > 1 else -1) for mode in modes]
    n_complex = len(pairs.poles) - len(real)
    wanted = None if solution.n_pairs is None else max(solution.n_pairs - n_complex, 0)
    matched = _match(pencil, pairs.poles[real].real, pairs.vectors[:, real].real, wanted)
    alone = np.setdiff1d(np.arange(len(real)), matched)
    return [(real[i], real[j]) for i, j in matched] + [(real[i], -1) for i in alone]


def _match(pencil: Pencil, s: Array, x: Array, wanted: int | None) -> list[tuple[int, int]]:
    """A slow pole has xᵀQ'(s)x > 0 and a fast one < 0; partners are one of each, alike in shape."""
    inertia, viscous, elastic = pencil.products(x)
    m, c = column_dots(x, inertia), column_dots(x, viscous)
    slope = 2 * s * m + c
    likeness = _likeness(x.T @ inertia, x.T @ elastic, s, is_crowded=wanted != len(s) / 2)
    is_signed = np.abs(slope) > _NEUTRAL * (np.abs(2 * s * m) + np.abs(c))
    # Equal poles are one mode only if it is critical, k = s² m; massless motions bunch at −1/β.
    is_lagging = np.abs(column_dots(x, elastic) - s * s * m) > 0.5 * s * s * np.abs(m)
    is_barred = (np.abs(s[:, None] - s) < _SAME_POLE * np.abs(s)) & is_lagging & is_lagging[:, None]
    likeness[is_barred] = -2.0
    matched = _twin_zeros(s, likeness)
    is_free = np.ones(len(s), dtype=bool)
    is_free[np.ravel(matched).astype(int)] = False
    slow, fast = (np.flatnonzero(is_free & is_signed & (sign * slope > 0)) for sign in (1, -1))
    if len(slow) and len(fast):
        is_ordered = (s[slow, None] > s[fast]) & ~is_barred[np.ix_(slow, fast)]
        score = np.where(is_ordered, likeness[np.ix_(slow, fast)], -1e3)
        for i, j in sorted(zip(*best_assignment(score), strict=True), key=lambda at: -score[at]):
            if wanted is not None and len(matched) >= wanted:
                break
            if is_ordered[i, j] and (wanted is not None or score[i, j] > 0.5):
                matched.append((slow[i], fast[j]))
                is_free[[slow[i], fast[j]]] = False
    # Critical modes have no sign to go by, and in an unsymmetric system it proves nothing.
    left = np.flatnonzero(is_free & (~is_signed if wanted is None else True))
    rows, columns = (left[side] for side in np.triu_indices(len(left), 1))
    nearness = np.abs(s[rows] - s[columns]) <= 1e-3 * np.abs(s[rows])
    for best in np.argsort(-(likeness[rows, columns] + nearness), kind="stable"):
        i, j = rows[best], columns[best]
        if likeness[i, j] < _SAME_SHAPE if wanted is None else len(matched) >= wanted:
            break
        if is_free[i] and is_free[j]:
            matched.append((i, j))
            is_free[[i, j]] = False
    return matched


def best_assignment(score: Array) -> tuple[Array, Array]:
    """Rows and columns matched one to one, for the greatest total score."""
    favourites = score.argmax(axis=1)
    if len(set(favourites.tolist())) == len(score):
        return np.arange(len(score)), favourites  # no conflict, so spare the slow import
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(score, maximize=True)
    return rows, columns


def _twin_zeros(s: Array, likeness: Array) -> list[tuple[int, int]]:
    """An undamped rigid motion has two zero poles with one vector."""
    twins: list[tuple[int, int]] = []
    zeros = np.flatnonzero(s == 0).tolist()
    while zeros:
        first = zeros.pop()
        twin = next((other for other in zeros if likeness[first, other] > 1 - 1e-9), None)
        if twin is not None:
            zeros.remove(twin)
            twins.append((twin, first))
    return twins


def _likeness(mass: Array, stiffness: Array, s: Array, *, is_crowded: bool) -> Array:
    """The MAC by mass; by strain energy too where massless motions compete for partners."""
    rate = np.abs(np.outer(s, s)) if is_crowded else np.zeros((len(s), len(s)))
    weight = np.divide(1.0, rate, out=np.zeros_like(rate), where=rate > 0)
    own = np.abs(mass.diagonal())[:, None] + weight * np.abs(stiffness.diagonal())[:, None]
    likeness = (mass + weight * stiffness) ** 2 / np.maximum(own * own.T, 1e-300)
    # Only motions with no energy of their own, such as Lagrange multipliers, can score above one.
    return np.where(likeness > 1.001, 0.0, likeness)
