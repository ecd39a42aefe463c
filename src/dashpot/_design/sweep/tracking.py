"""Follow poles from value to value, in steps that shrink until no two can be confused."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from dashpot._design.sweep.solvers.spectrum import REPEATED, Solver, Spectrum
from dashpot._linalg.arrays import Array, column_dots, padded, squared_modulus, times
from dashpot._modes.pairing import best_assignment

_SAME_SHAPE = 0.95  # MAC over one step
_RIVALS = 1.6  # times the fastest followed pole
_AHEAD = 1.1  # the same for how far the next solve must reach
_LOST = 1.5  # the cost of a match, above which a pole has no successor
_LONGEST_REAL_MOVE, _SLIGHT_MOVE = 0.3, 3e-3
_ALIKE = 0.9  # the root of the MAC between two poles that may be about to coalesce
_SHARP_TURN = 0.5  # cosine of the angle by which the line between two poles turns in one step
_RIGHT_ANGLE = 1e-6  # the same, where the two have met and left at right angles
_SPARE_SOLVES, _SOLVES_PER_POLE = 300, 30  # within one call of `advance`


@dataclass(frozen=True)
class Step:
    """The followed poles at one value: their positions in the spectrum, or −1 once they are lost.

    `rank` orders every pole of the spectrum for `_part_in_order`.
    """

    value: float
    spectrum: Spectrum
    index: Array
    rank: Array

    @property
    def poles(self) -> Array:
        """The followed poles; NaN for a lost one."""
        return np.asarray(np.append(self.spectrum.poles, complex(np.nan, np.nan))[self.index])

    def following(self, index: Array) -> "Step":
        """The same step with other poles followed."""
        return replace(self, index=index)


class Tracker:
    """Follows poles through the spectra of `solver`, each of which it solves once.

    In one step an oscillating pole moves by `longest_move` at most, as a share of its modulus or of
    `slow`, whichever is larger. By default `slow` is the slowest pole of the first spectrum. A step
    that `is_shortest` is taken as it is.
    """

    def __init__(
        self,
        solver: Solver,
        *,
        longest_move: float,
        is_shortest: Callable[[float, float], bool],
        slow: float = 0.0,
    ) -> None:
        self.solver, self.is_shortest = solver, is_shortest
        self.slow, self._longest_move = slow, longest_move
        self.solved: dict[float, Spectrum] = {}
        self.unresolved: list[tuple[float, float]] = []  # where no number of steps was enough

    def spectrum(self, value: float, reach: float = 0.0) -> Spectrum:
        """The poles at a value, up to `reach` at least."""
        if value not in self.solved or self.solved[value].reach < reach:
            self.solved[value] = self.solver.solve(value, _AHEAD * reach)
            self.slow = self.slow or _slowest(self.solved[value])
        return self.solved[value]

    def through(self, step: Step, stops: Iterable[float]) -> list[Step]:
        """`step`, and the steps that lead from it through each stop in turn."""
        steps = [step]
        for stop in stops:
            steps += self.advance(steps[-1], stop)
        return steps

    def advance(self, last: Step, value: float) -> list[Step]:
        """The steps from `last` to a higher or lower value, the one at that value included."""
        steps, targets = [last], [value]
        n_left = _SPARE_SOLVES + _SOLVES_PER_POLE * len(last.index)
        while targets:
            start, end = steps[-1].value, targets[-1]
            step, share = self.step(steps[-1], end)
            n_left -= 1
            if share is None or n_left < 0 or self.is_shortest(start, end):
                steps.append(step)
                targets.pop()
            else:
                targets.append(start + share * (end - start))
        if n_left < 0:
            self.unresolved.append((min(last.value, value), max(last.value, value)))
        return steps[1:]

    def step(self, last: Step, value: float) -> tuple[Step, float | None]:
        """One step, and the share of it at which to solve first; None if it can be trusted."""
        reach = _fastest(last)
        while True:
            step, share = self._matched(last, value, self.spectrum(value, reach))
            if share is not None or (reach := _fastest(step)) <= step.spectrum.reach:
                return step, share

    def _matched(self, last: Step, value: float, spectrum: Spectrum) -> tuple[Step, float | None]:
        """Match the followed poles and their rivals by shape and nearness."""
        before, is_held = last.spectrum, last.index >= 0
        if not is_held.any() or not len(spectrum.poles):
            lost = first_step(value, spectrum, np.full(len(last.index), -1))
            return lost, 0.5 if is_held.any() else None
        rivals = np.flatnonzero(np.abs(before.poles) <= _RIVALS * max(_fastest(last), self.slow))
        old, new = before.poles[rivals], spectrum.poles
        followed = np.searchsorted(rivals, last.index[is_held])
        moves, were_one, are_one = self._moves(old, new), self._copies(old), self._copies(new)
        shapes = _Shapes(self.solver, before.vectors[:, rivals], spectrum.vectors)
        for group in _groups(are_one):
            shapes.align(group, moves[:, group[0]])
        likeness = shapes.likeness()
        match = _cheapest(1 - likeness + 4 * moves**2, followed)
        pairs, rank = _Pairs(old, new, match, likeness, were_one), _rank(new)
        if _part_in_order(match, pairs, last.rank[rivals], rank):
            pairs = _Pairs(old, new, match, likeness, were_one)
        # Poles that have become one keep their order, so that they can part in it.
        is_merged = (match >= 0) & (are_one.sum(axis=1) > 1)[match]
        rank[match[is_merged]] = last.rank[rivals[is_merged]]
        index = np.full(len(last.index), -1)
        index[is_held] = successors = match[followed]
        step = Step(value, replace(spectrum, vectors=shapes.new), index, rank)

        is_real = (old[followed].imag == 0) & (new[successors].imag == 0)
        longest = np.where(is_real, _LONGEST_REAL_MOVE, self._longest_move)
        is_too_long = (
            (successors < 0).any()
            or (moves[followed, successors] > longest).any()
            or _slowest_stray(old, new, match) < _AHEAD * min(_fastest(last), _fastest(step))
            or shapes.have_changed(followed, successors, likeness, were_one)
        )
        return step, 0.5 if is_too_long else pairs.closest_pass(followed)

    def _moves(self, old: Array, new: Array) -> Array:
        sizes = np.maximum(np.maximum(np.abs(old)[:, None], np.abs(new)), self.slow or 1.0)
        return np.asarray(np.abs(old[:, None] - new) / sizes)

    def _copies(self, poles: Array) -> Array:
        """(pole, pole): whether the two are one repeated pole."""
        sizes = np.maximum(np.abs(poles), 1e-2 * self.slow)
        return np.asarray(np.abs(poles[:, None] - poles) <= REPEATED * sizes)


def first_step(value: float, spectrum: Spectrum, index: Array) -> Step:
    """Start to follow these poles."""
    return Step(value, spectrum, index, _rank(spectrum.poles))


def _fastest(step: Step) -> float:
    return float(np.abs(step.spectrum.poles[step.index[step.index >= 0]]).max(initial=0.0))


def _slowest(spectrum: Spectrum) -> float:
    """The modulus of the slowest pole that oscillates or, if none does, that is not zero."""
    moduli = np.abs(spectrum.poles)
    moduli = moduli[spectrum.oscillates if spectrum.oscillates.any() else moduli > 0]
    return float(moduli.min()) if len(moduli) else 0.0


def _rank(poles: Array) -> Array:
    """Higher for the higher frequency, the less damped and the upper pole of a pair."""
    return np.asarray(poles.real + np.abs(poles.imag) + 1e-3 * poles.imag)


def _cheapest(costs: Array, followed: Array) -> Array:
    """Each old pole's successor among the new ones, or −1 if it has none."""
    n_old, n_new = costs.shape
    losing = _LOST + 1e3 * (1 - np.eye(n_old))
    losing[followed] += 1e-3  # where a pair leaves one real pole, the followed half takes it
    match = best_assignment(-np.hstack([costs, losing]))[1]
    return np.where(match < n_new, match, -1)


def _slowest_stray(old: Array, new: Array, match: Array) -> float:
    """Of the poles that moved too far to be matched, and so may have passed others.

    Relaxations are left out, since they come and go with the size of a basis.
    """
    strays = np.append(old[match < 0], np.delete(new, match[match >= 0]))
    return float(np.abs(strays[strays.imag > -strays.real]).min(initial=np.inf))


def _groups(copies: Array) -> list[Array]:
    leaders = copies.argmax(axis=1)
    return [np.flatnonzero(leaders == one) for one in np.flatnonzero(np.bincount(leaders) > 1)]


class _Shapes:
    """The vectors before and after a step, and their overlaps in the solver's metric."""

    def __init__(self, solver: Solver, old: Array, new: Array) -> None:
        self._metric = solver.metric
        self._old, self._weighted_old = self._normalised(old)
        self.new, self._weighted_new = self._normalised(new)

    def _normalised(self, vectors: Array) -> tuple[Array, Array]:
        vectors = padded(vectors, self._metric.shape[0])
        weighted = times(self._metric, vectors)
        sizes = np.sqrt(np.abs(column_dots(vectors.conj(), weighted)))
        sizes[sizes == 0] = 1.0
        return vectors / sizes, weighted / sizes

    def likeness(self) -> Array:
        """The MAC, as (old, new)."""
        return squared_modulus(self._weighted_old.conj().T @ self.new)

    def align(self, group: Array, moves: Array) -> None:
        """Give a repeated pole the mixtures of its vectors that continue the old ones."""
        span, weighted = self.new[:, group], self._weighted_new[:, group]
        mixes, shares = _projected(span, weighted, self._old)
        best = np.argsort(4 * moves**2 - shares)[: len(group)]
        best = best[shares[best] > 0.3]
        if len(best):
            mixes = mixes[:, best] / np.sqrt(shares[best])
            # The copies may differ a little, so each mixture goes to the one that it is most like.
            copies = group[best_assignment(np.abs(mixes.T))[1]]
            self.new[:, copies], self._weighted_new[:, copies] = span @ mixes, weighted @ mixes

    def have_changed(self, olds: Array, news: Array, likeness: Array, were_one: Array) -> bool:
        """Whether any of these old vectors is unlike its successor."""
        is_unlike = (likeness[olds, news] < _SAME_SHAPE) & np.any(self._weighted_old, axis=0)[olds]
        for old, new in zip(olds[is_unlike], news[is_unlike], strict=True):
            # The shape of a repeated pole was any mixture of its copies'.
            span, weighted = self._old[:, were_one[old]], self._weighted_old[:, were_one[old]]
            if _projected(span, weighted, self.new[:, [new]])[1][0] < _SAME_SHAPE:
                return True
        return False


def _projected(span: Array, weighted: Array, vectors: Array) -> tuple[Array, Array]:
    """Each unit vector's coordinates in a span, and the share of it that they hold."""
    overlaps = weighted.conj().T @ vectors
    mixes = np.linalg.lstsq(weighted.conj().T @ span, overlaps, rcond=1e-6)[0]
    return mixes, column_dots(overlaps.conj(), mixes).real


class _Pairs:
    """How the line between each two poles turns over one step. Arrays are (old, old)."""

    def __init__(
        self, old: Array, new: Array, match: Array, likeness: Array, were_one: Array
    ) -> None:
        self._before, self._after = (s[:, None] - s for s in (old, new[match]))
        self._tiny = REPEATED * np.abs(old)[:, None]
        is_found = (match >= 0)[:, None] & (match >= 0)
        self._are_apart = is_found & ~were_one & (np.abs(self._after) > self._tiny)
        lengths = np.where(self._are_apart, np.abs(self._before * self._after), 1.0)
        self._cosine = (self._before.conj() * self._after).real / lengths
        crossed = likeness[:, match]
        self._mixing = np.sqrt(np.sqrt(crossed * crossed.T))  # of each shape into the other's
        # Where they were nearest, two such poles were about √(|cosine| · lengths) apart.
        is_square = np.abs(self._cosine) < np.maximum(_RIGHT_ANGLE, self._tiny**2 / lengths)
        is_square &= self._are_apart
        are_alike = is_found & (self._mixing > _ALIKE)
        self.have_met = are_alike & (is_square | were_one)
        # Shapes cannot tell such a pair apart, so it must not move far for the gap within it.
        moves = np.abs(new[match] - old)[:, None]
        gaps = np.maximum(np.abs(self._before), np.abs(self._after))
        least = np.maximum(2 * gaps, _SLIGHT_MOVE * np.abs(old)[:, None])
        self._are_outrun = are_alike & self._are_apart & (moves > least)

    def closest_pass(self, followed: Array) -> float | None:
        """The share of the step at which a followed pole passes another that it may feel.

        Two modes that are coupled veer, or flutter, over a range that a step can jump. The shapes
        at the step's ends still mix by the coupling over the gap, which bounds that coupling.
        """
        if self._are_outrun[followed].any():
            return 0.5
        coupling = self._mixing * np.minimum(np.abs(self._before), np.abs(self._after))
        is_passing = self._are_apart & (self._cosine < _SHARP_TURN) & ~self.have_met
        rows, columns = np.nonzero((is_passing & (2 * coupling > self._tiny))[followed])
        if not len(rows):
            return None
        pair = followed[rows[0]], columns[0]
        if self._cosine[pair] > -0.9:
            return 0.5
        before, after = abs(self._before[pair]), abs(self._after[pair])
        return float(np.clip(before / (before + after), 1e-3, 1 - 1e-3))


def _part_in_order(match: Array, pairs: _Pairs, old_rank: Array, new_rank: Array) -> bool:
    """Two poles that coalesce have no identity after it, so they leave in the order they came.

    Says whether that changed the match.
    """
    is_changed = False
    for a, b in zip(*np.nonzero(np.triu(pairs.have_met, 1)), strict=True):
        if (old_rank[a] - old_rank[b]) * (new_rank[match[a]] - new_rank[match[b]]) < 0:
            match[[a, b]], is_changed = match[[b, a]], True
    return is_changed
