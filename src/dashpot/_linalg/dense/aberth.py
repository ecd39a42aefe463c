"""Ehrlich–Aberth iteration: all roots of the secular function at once."""

from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import EPS, Array, squared_modulus
from dashpot._linalg.dense.secular import Secular, row_blocks
from dashpot._linalg.eigenpairs import NotSolvedError
from dashpot._linalg.kernels import aberth as kernels

CLUSTER = 1e-6  # roots nearer than this share of their offset count as one multiple root
_CONVERGED = 1e-7  # convergence is at least quadratic, so a step this small is the last one needed
_MIRRORED_SWEEPS = 16
_MAX_SWEEPS = 150
_MANY_DAMPERS = 8
_WORTH_A_TREE = 200_000  # distances


@dataclass
class Roots:
    """Each root is anchor + offset. A mirrored root stands for its conjugate too."""

    anchors: Array
    offsets: Array
    is_mirrored: Array

    def take(self, index: Array) -> "Roots":
        """These roots alone."""
        return Roots(self.anchors[index], self.offsets[index], self.is_mirrored[index])

    def with_conjugates(self, which: Array) -> "Roots":
        """The roots, then the conjugates of those in `which`, both no longer mirrored."""
        return Roots(
            np.append(self.anchors, self.anchors[which].conj()),
            np.append(self.offsets, self.offsets[which].conj()),
            np.append(self.is_mirrored & ~which, np.zeros(np.count_nonzero(which), dtype=bool)),
        )


def find_roots(secular: Secular, extra_guesses: Array, n_zeros: int) -> Roots:
    """All roots but the `n_zeros` that rigid-body modes hold at zero.

    `extra_guesses` start the roots that dampers on massless DOFs add to those of D.
    """
    classical = np.concatenate([secular.first, secular.second, [0.0]])
    anchors = np.unique(classical[np.isfinite(classical)])
    reach = _half_gaps(anchors)
    roots = _first_guesses(secular, anchors, reach, extra_guesses)
    active = np.arange(len(roots.anchors))
    jitter = np.random.default_rng(0)
    for sweep in range(_MAX_SWEEPS):
        if sweep == _MIRRORED_SWEEPS:
            # A pair that is still moving may be on its way to two real roots.
            stuck = np.isin(np.arange(len(roots.anchors)), active) & roots.is_mirrored
            n_before, roots = len(stuck), roots.with_conjugates(stuck)
            twins = np.arange(n_before, len(roots.anchors))
            roots.offsets[twins] *= 1 + 0.05 * np.exp(2j * np.pi * jitter.random(len(twins)))
            active = np.append(active, twins)
        _reanchor(roots, active, anchors, reach)
        # Neighbours take turns, so that each moves with the others' newest positions.
        n_groups = 1 + min(len(active) // 100, 2)
        is_converged = np.empty(len(active), dtype=bool)
        for group in (slice(first, None, n_groups) for first in range(n_groups)):
            is_converged[group] = _step(secular, roots, active[group], n_zeros)
        active = active[~is_converged]
        if not len(active):
            _reanchor(roots, np.arange(len(roots.anchors)), anchors, reach)
            _require_complete(secular, roots, n_zeros)
            return roots
    raise NotSolvedError(f"{len(active)} poles did not converge")


def follow_roots(secular: Secular, earlier: Array, n_sweeps: int) -> Roots:
    """The roots, from the real and upper ones of a nearby problem. None may be at zero."""
    anchors = np.unique(np.concatenate([secular.first, secular.second, [0.0]]))
    reach, nearest = _half_gaps(anchors), anchors[_nearest(earlier, anchors)]
    offsets = np.where(earlier == nearest, -EPS * np.abs(nearest), earlier - nearest)
    roots = Roots(nearest, offsets, earlier.imag > 0)
    active = every = np.arange(len(offsets))
    for _ in range(n_sweeps):
        active = active[~_step(secular, roots, active, 0)]
        _reanchor(roots, every, anchors, reach)
        if not len(active):
            return roots
    raise NotSolvedError("the poles have moved too far")


def _require_complete(secular: Secular, roots: Roots, n_zeros: int) -> None:
    """f'/f must equal Σ 1/(s − root) at every scale, which a root found twice would upset."""
    every = roots.with_conjugates(roots.is_mirrored)
    points = every.anchors + every.offsets
    moduli = np.abs(np.concatenate([points, secular.first, secular.second]))
    decades = np.unique(np.round(np.log10(moduli[moduli > 0])))
    probes = 10.0**decades * (0.8 + 0.6j)
    terms = 1 / (probes[:, None] - points)
    miss = secular.log_slope(np.zeros_like(probes), probes) - n_zeros / probes - terms.sum(axis=1)
    if not (np.abs(miss * probes) <= 1e-5).all():
        raise NotSolvedError("its poles do not account for the determinant")


def _half_gaps(anchors: Array) -> Array:
    """Half the distance from each anchor to the nearest other."""
    if len(anchors) == 1:
        return np.array([np.inf])
    return np.asarray(np.abs(anchors - anchors[_nearest(anchors, anchors, rank=1)]) / 2)


def _nearest(points: Array, anchors: Array, *, rank: int = 0) -> Array:
    """The position of each point's nearest anchor, or with rank k the k-th after that."""
    if len(points) * len(anchors) < _WORTH_A_TREE:
        squares = squared_modulus(points[:, None] - anchors)
        return np.argpartition(squares, rank, axis=1)[:, rank] if rank else squares.argmin(axis=1)
    from scipy.spatial import KDTree

    tree = KDTree(np.column_stack([anchors.real, anchors.imag]), balanced_tree=False)
    return np.asarray(tree.query(np.column_stack([points.real, points.imag]), [rank + 1])[1][:, 0])


def _first_guesses(secular: Secular, anchors: Array, reach: Array, extra: Array) -> Roots:
    """The classical poles, moved as first-order theory says, as far as their neighbours allow."""
    own = secular.coupling**2 @ secular.signs
    own = np.where(own == 0, (secular.coupling**2).sum(axis=1), own)
    first, second = secular.first, secular.second
    has_first = np.isfinite(first) & (first != 0)
    has_second = np.isfinite(second) & (second.imag == 0)
    poles = np.concatenate([first[has_first], second[has_second]])
    partners = np.concatenate([second[has_first], first[has_second]])
    own = np.concatenate([own[has_first], own[has_second]])
    with np.errstate(all="ignore"):
        shifts = np.where(poles == 0, -own, -own * poles / (poles - partners))
        shifts = np.where(np.isnan(partners), own * poles * poles, shifts)
    shifts = np.where(np.isfinite(shifts), shifts, poles)
    limit = 0.6 * reach[np.searchsorted(anchors, poles)]
    shares = _share_in_a_crowd(poles, np.abs(shifts), anchors, len(secular.signs))
    shifts *= np.minimum(1.0, np.maximum(limit / np.abs(shifts), shares))
    starts = np.concatenate([poles, np.zeros(len(extra))])
    offsets = np.concatenate([shifts, extra])
    # Real guesses could never leave the axis, and equal ones could never part.
    turns = np.exp(2j * np.pi * np.random.default_rng(1).uniform(0.05, 0.45, len(starts)))
    turns[1::2] = turns[1::2].conj()
    offsets *= 1 + np.where(starts.imag == 0, 0.2, 1e-3) * turns
    return Roots(starts, offsets, starts.imag > 0)


def _share_in_a_crowd(poles: Array, shifts: Array, anchors: Array, n_dampers: int) -> Array:
    """The share of its first-order shift that a pole is likely to take, with many dampers.

    The shifts scatter widely, and fall again once they exceed the span of as many modes as there
    are dampers: those then lock. Starting from that scatter halves the number of sweeps.
    """
    if not _MANY_DAMPERS <= n_dampers < len(anchors) / 4:
        return np.zeros(len(poles))
    span = np.abs(poles - anchors[_nearest(poles, anchors, rank=2 * n_dampers)])
    scatter = np.random.default_rng(0).exponential(size=len(poles))
    return np.asarray(scatter / (1 + (np.pi * shifts / span) ** 2))


def _reanchor(roots: Roots, active: Array, anchors: Array, reach: Array) -> None:
    own_reach = reach[np.searchsorted(anchors, roots.anchors[active])]
    strays = active[np.abs(roots.offsets[active]) > own_reach]
    old, offsets = roots.anchors[strays], roots.offsets[strays]
    roots.anchors[strays] = anchors[_nearest(old + offsets, anchors)]
    moved = old - roots.anchors[strays] + offsets
    # The secular function cannot be evaluated on an anchor itself.
    roots.offsets[strays] = np.where(moved == 0, EPS * offsets, moved)


def _step(secular: Secular, roots: Roots, active: Array, n_zeros: int) -> Array:
    """Move the active roots once, and say which have converged."""
    anchors, offsets = roots.anchors[active], roots.offsets[active]
    with np.errstate(all="ignore"):
        repulsion, distance = _repulsion(roots, active, secular.is_compiled)
        pull = secular.log_slope(anchors, offsets) - n_zeros / (anchors + offsets)
        steps = np.where(np.isinf(pull), 0.0, 1 / (pull - repulsion))
    if not np.isfinite(steps).all():
        raise NotSolvedError("the iteration broke down")
    moved = offsets - steps
    roots.offsets[active] = np.where(moved == 0, EPS * offsets, moved)
    size = np.abs(offsets)
    scale = np.where(distance < CLUSTER * size, size, np.minimum(size, 100 * distance))
    return np.asarray(np.abs(steps) <= _CONVERGED * scale)


def _repulsion(roots: Roots, active: Array, is_compiled: bool) -> tuple[Array, Array]:
    """Σ 1/(s_i − s_k) over the other roots, and the distance to the nearest of them."""
    every = roots.with_conjugates(roots.is_mirrored)
    anchors, offsets = every.anchors, every.offsets
    if is_compiled:
        points = kernels.bundled(anchors[active], offsets[active])
        kernels.repulsion(points, anchors, offsets, found := np.zeros(points.shape))
        total, nearest = kernels.unbundled(found, len(active))
        return total, np.where(nearest.imag > 1, 0.0, nearest.real**-0.5)
    total, least = np.empty(len(active), dtype=complex), np.empty(len(active))
    for block in row_blocks(len(active), len(anchors)):
        own = active[block]
        gaps = (anchors[own, None] - anchors) + (offsets[own, None] - offsets)
        squares = squared_modulus(gaps)
        squares[np.arange(len(own)), own] = np.inf
        least[block] = squares.min(axis=1)
        squares[squares == 0] = np.inf
        np.reciprocal(squares, out=squares)
        total.real[block] = np.einsum("ij,ij->i", gaps.real, squares)
        total.imag[block] = -np.einsum("ij,ij->i", gaps.imag, squares)
    return total, np.sqrt(least)
