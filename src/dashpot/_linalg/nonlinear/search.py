"""Every root of a small problem in the upper half plane, up to a count or a modulus."""

from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.eigenpairs import nearest_real_turn
from dashpot._linalg.nonlinear.problem import SETTLED, Problem, is_constant
from dashpot._linalg.nonlinear.winding import REAL, Sector, Winding

# Radians from the negative axis, within which a root only creeps back: its zeta is above 99.98%.
# Relaxations crowd that axis, and any law turns an overdamped mode's fast pole a little off it.
EDGE = 0.02
WHIRLING_ZETA = 0.99  # the same where gyroscopic forces turn the relaxations off that axis
_ZERO = 1e-6  # of the lowest frequency: a slower root is the rounding of a zero one
_BAND = 3.0  # ratio of frequencies over which one tangent stands for a law
_SAME = 1e-7
_MOST_REPAIRS = 400


@dataclass(frozen=True)
class Reach:
    """The `count` slowest roots up to `limit`."""

    count: int | None
    limit: float

    def radius(self, poles: Array, highest: float) -> float:
        """The modulus up to which every root must be known, given these."""
        if self.count is None or len(poles) < self.count:
            return min(self.limit, highest)
        return min(self.limit, 1.01 * float(np.sort(np.abs(poles))[: self.count].max(initial=0.0)))


class Roots:
    """Distinct roots, slowest first. A repeated one is there once for each independent vector.

    They are those of the upper half plane or, if `is_real`, those of the positive real axis.
    """

    def __init__(self, problem: Problem, *, is_real: bool = False) -> None:
        self.problem, self._is_real = problem, is_real
        edge = EDGE if problem.is_symmetric else np.arccos(WHIRLING_ZETA)
        self._angles = (-REAL, REAL) if is_real else (REAL, np.pi - edge)
        self.poles, self.vectors = np.zeros(0, complex), np.zeros((problem.size, 0), complex)

    def _admits(self, s: Array) -> Array:
        is_placed = (np.angle(s) > self._angles[0]) & (np.angle(s) < self._angles[1])
        return np.asarray(is_placed & (np.abs(s) > _ZERO * self.problem.lowest))

    def _is_new(self, s: complex, x: Array) -> bool:
        if not (is_near := np.abs(self.poles - s) <= _SAME * abs(s)).any():
            return True
        scale = self.problem.scale(s)
        span, y = np.linalg.qr(self.vectors[:, is_near] / scale[:, None])[0], x / scale
        return bool(np.linalg.norm(y - span @ (span.conj().T @ y)) > 1e-3 * np.linalg.norm(y))

    def add(self, starts: Array, vectors: Array) -> None:
        """Keep what is new among the roots that Newton's method reaches from these."""
        errors = self.problem.errors(starts, vectors)
        for s, x, error in zip(starts, vectors.T, errors, strict=True):
            root = (s, x) if error < SETTLED else self.problem.newton(s, x)
            if root is not None and self._admits(np.array(root[0])) and self._is_new(*root):
                at = np.searchsorted(np.abs(self.poles), abs(root[0]))
                self.poles = np.insert(self.poles, at, root[0])
                self.vectors = np.insert(self.vectors, at, root[1], axis=1)

    def solve_quadratic(self, reach: Reach) -> bool:
        """Take the roots of one eigensolve. False if a root was lost in refining them."""
        problem = self.problem
        top = min(reach.limit, problem.highest / 30 if reach.count is None else 0.0)
        s, x = problem.tangent_roots(1j * np.sqrt(problem.lowest * max(top, problem.lowest)))
        kept = np.flatnonzero(self._admits(s))
        kept = kept[np.argsort(np.abs(s[kept]), kind="stable")]
        kept = kept[np.abs(s[kept]) <= 1.001 * reach.radius(s[kept], np.inf)]
        is_done = problem.errors(s[kept], x[:, kept]) < 10 * SETTLED
        self.poles, self.vectors = s[kept[is_done]], x[:, kept[is_done]]
        self.add(s[kept[~is_done]], x[:, kept[~is_done]])
        return len(self.poles) == len(kept)

    def climb(self, reach: Reach) -> None:
        """Start from the roots of the laws' tangents, band by band."""
        problem, low, high = self.problem, 0.0, _BAND * self.problem.lowest
        while low < reach.radius(self.poles, problem.highest):
            s, x = problem.tangent_roots(high / np.sqrt(_BAND) * (1 if self._is_real else 1j))
            # A tangent has roots of its own beside the negative axis.
            is_start = s.real > 3 * np.abs(s.imag) if self._is_real else s.imag > 0.1 * np.abs(s)
            s, x = s[is_start], x[:, is_start]
            s = s.real + 0j if self._is_real else problem.improved(s, x)
            band = np.flatnonzero((np.abs(s) > low / 1.1) & (np.abs(s) < 1.1 * high))
            band = band[np.argsort(np.abs(s[band]))][: reach.count and 2 * reach.count + 4]
            self.add(s[band], x[:, band])
            if not len(above := np.abs(s[np.abs(s) > high])):
                return
            low, high = high, max(_BAND * high, above.min() / _BAND)

    def complete(self, reach: Reach) -> bool:
        """Add the roots that the winding number shows to be missing. False if some still are."""
        problem, winding = self.problem, Winding(self.problem)
        if not (radius := reach.radius(self.poles, problem.highest)):
            return True
        radii = np.log([_ZERO * min(problem.lowest, radius), radius])
        pending = [Sector(*map(complex, radii, self._angles))]
        for _ in range(_MOST_REPAIRS + 8 * problem.size):
            # The slowest first, since each root that is found may bring the radius in.
            radius = reach.radius(self.poles, problem.highest)
            pending = [one for one in pending if one.low.real < np.log(radius)]
            if not pending:
                return True
            sector = pending.pop()
            if (n_missing := winding.missing(sector, self.poles)) is None or n_missing < 0:
                return False
            if not n_missing:
                continue
            before = len(self.poles)
            if (point := winding.approach(sector, self.poles)) is not None:
                s, x = problem.tangent_roots(point)
                gaps = np.abs(s - point)
                n_known = np.count_nonzero(np.abs(self.poles - point) < 0.02 * abs(point))
                near = np.argsort(gaps)[: n_missing + n_known + 1]
                self.add(s[near], x[:, near])
            if len(self.poles) > before:
                pending.append(sector)
            elif abs(sector.high - sector.low) < _SAME:
                return False
            else:
                pending += sector.halves()[::-1]
        return False

    def search(self, reach: Reach) -> bool:
        """Find the roots within reach, and say whether it is sure that they are all."""
        if self.problem.is_quadratic:
            return self.solve_quadratic(reach) or self.complete(reach)
        if not len(self.poles):
            self.climb(reach)
        return self.complete(reach)


def with_growing_real_roots(roots: Roots) -> tuple[Array, Array, bool]:
    """Add those of the positive real axis, as of buckling, and say whether they are surely all.

    A loss factor turns such a root off the axis, up or down. The real one stands for both.
    """
    if roots.problem.is_dissipative:
        return roots.poles, roots.vectors, True
    real = Roots(roots.problem.on_real_axis(), is_real=True)
    is_sure = real.search(Reach(None, np.inf))
    s, x = real.poles.real + 0j, nearest_real_turn(real.vectors).real + 0j
    is_kept, angles = np.ones(len(roots.poles), dtype=bool), np.angle(roots.poles)
    for pole in s if any(map(is_constant, roots.problem.laws)) else ():
        gaps = np.where(is_kept & (angles < np.pi / 4), np.abs(roots.poles / pole - 1), np.inf)
        if gaps.min(initial=np.inf) < 0.5:
            is_kept[gaps.argmin()] = False
    return np.append(roots.poles[is_kept], s), np.hstack([roots.vectors[:, is_kept], x]), is_sure
