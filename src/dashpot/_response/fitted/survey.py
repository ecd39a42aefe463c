"""A model's response in the frequency domain, and where it depends on each material's modulus."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.linalg

from dashpot._linalg.arrays import Array, dense, unit_diagonal_scale
from dashpot._linalg.pencil import quadratic
from dashpot._model.materials.inner import StandIn, held_shares, settled
from dashpot._model.materials.moduli import LossFactor, LossOnly, Modulus, Prony, at_rest, excess
from dashpot._model.system import analysis, materials_of
from dashpot._model.view import View
from dashpot._reduction.reduce import sampled
from dashpot._response.time.steppers.base import Probe

_ENTRIES_AT_ONCE = 2**20
_NUDGE = 1e-3  # of a modulus; a smaller one would drown in the rounding of a fine mesh
_PER_DECADE = 12
_ROWS, _TELLING = 10, 6  # of each quantity: at random, and where it changes most
_CURVED = 0.03  # the share of its value by which a sample may miss the line between its neighbours
_IDLE = 1e-6  # the share of all squared sensitivity below which a gap is left as it is
_HALVINGS, _MOST_SAMPLES = 12, 1500
_PER_DERIVATIVE = 0.1  # how much a velocity counts beside a displacement, where both cannot be met
_STILL = 1e-4  # of the terms of a row
_SMALL = 0.1  # of its quantity's largest; a smaller row is judged against that


class Transfer:
    """The Laplace transforms of probes, for each load pattern and then for any start.

    `links` adds stiffness and damping along directions, in place of nonlinear devices.
    """

    def __init__(
        self,
        view: View,
        patterns: Array,
        start: Array | None = None,
        links: tuple[Array, Array, Array] | None = None,
    ) -> None:
        self.view, pencil = view, analysis(view.system).whole_pencil
        self.laws = [one.modulus for one in materials_of(view.system)]
        self._parts = np.array([dense(term.K) for term in pencil.materials])
        self._M, self._C, self._K = map(dense, (pencil.M, pencil.C, pencil.K))
        if links is not None:
            along = dense(view.project(links[0]))
            self._K = self._K + (along * links[1]) @ along.T
            self._C = self._C + (along * links[2]) @ along.T
        self._patterns = dense(view.project(patterns))
        self._start = None if start is None else np.array(view.coordinates(start.T).T)
        self._rate = 0.0  # rad/s, of a displaced start
        if self._start is not None:
            self._start[0] = q = settled(view.system, self._start[0])
            self._rate = np.sqrt(abs(q @ self._K @ q) / (q @ self._M @ q or np.inf))

    def first_mode(self, above: float) -> float:
        """Rad/s: the lowest undamped frequency at rest above this one, or else 0."""
        squares = scipy.linalg.eigvals(self._K, self._M).real
        squares = squares[np.isfinite(squares) & (squares > above**2)]
        return float(np.sqrt(squares.min())) if len(squares) else 0.0

    def of(
        self,
        probes: Sequence[Probe],
        s: Array,
        laws: Sequence[Modulus],
        *,
        nudged: int | None = None,
        fits: Sequence[Modulus] | None = None,
    ) -> Array:
        """(s, row, input) under these laws, of which one may be `nudged`.

        A loss factor has no past, so from a displaced start it begins as its series in `fits` does.
        """
        extra = np.array([excess(law, s) for law in laws])
        if nudged is not None:
            extra[nudged] += _NUDGE * (laws[nudged](s) + isinstance(laws[nudged], LossOnly))
        memory = extra / s
        for at, law in enumerate(laws):
            if isinstance(law, StandIn):
                memory[at] = _memory(law, s)
            elif isinstance(law, LossFactor):
                known = (0, 0) if fits is None else (_memory(fits[at], s), excess(fits[at], s))
                memory[at] = known[0] + (extra[at] - known[1]) / (s + self._rate)
        count = 1 + len(s) * len(self._M) ** 2 // _ENTRIES_AT_ONCE
        parts = np.array_split(np.arange(len(s)), min(count, len(s)))
        q = np.concatenate([self._motion(s[i], extra[:, i], memory[:, i]) for i in parts])
        motions = [q, q * s[:, None, None], q * s[:, None, None] ** 2]
        if self._start is not None:
            motions[1][..., -1] -= self._start[0]
            motions[2][..., -1] -= np.outer(s, self._start[0]) + self._start[1]
        found = []
        for probe in probes:
            rows = dense(self.view.project(probe.weights)).T @ motions[probe.order]
            for index, strains in probe.through:
                modulus = at_rest(laws[index]) + extra[index]
                strains = dense(self.view.project(strains)).T
                rows += modulus[:, None, None] * (strains @ q)
                if self._start is not None:
                    rows[..., -1] -= np.outer(memory[index], strains @ self._start[0])
            if probe.direct is not None:
                rows[..., : probe.direct.shape[1]] += probe.direct
            found.append(rows)
        return np.concatenate(found, axis=1)

    def _motion(self, s: Array, extra: Array, memory: Array) -> Array:
        Q = quadratic(s[:, None, None], self._M, self._C, self._K)
        Q += np.tensordot(extra.T, self._parts, 1)
        loads = np.broadcast_to(self._patterns, (len(s), *self._patterns.shape))
        if self._start is not None:
            q, v = self._start
            own = np.outer(s, self._M @ q) + self._M @ v + self._C @ q
            loads = np.dstack([loads, own + memory.T @ (self._parts @ q)])
        scale = unit_diagonal_scale(Q.diagonal(axis1=1, axis2=2))[..., None]
        Q *= scale * scale.swapaxes(1, 2)
        try:
            return np.asarray(scale * np.linalg.solve(Q, scale * loads))
        except np.linalg.LinAlgError:
            pencil = analysis(self.view.system).explicit
            raise pencil.mechanism_error(np.linalg.svd(Q[0])[2][-1]) from None


def _memory(law: Modulus, s: Array) -> Array:
    """What a series' force lacks of modulus(s) · q, for each unit of a displaced start."""
    assert isinstance(law, Prony)
    moduli, times = np.array(law.moduli), np.array(law.times)
    return np.asarray(times / (1 + s[:, None] * times) @ (moduli * (1 - held_shares(law))))


@dataclass(frozen=True)
class Survey:
    """Frequencies that resolve the response, and each material's `weights` at them.

    A weight is the share by which the response changes, in root mean square, for a unit relative
    change of the modulus near that frequency. The `priorities` are the weights for a fit.
    """

    omega: Array
    weights: Array  # (material, frequency)
    priorities: Array
    motion: Array  # the root sum of squares of the largest displacement, velocity and acceleration

    def band(self, material: int, felt: float) -> tuple[float, float] | None:
        """Rad/s: the weights below it, and those above it, add up to no more than `felt`."""
        squares = self.weights[material] ** 2
        is_inside = (squares.cumsum() > felt**2) & (squares[::-1].cumsum()[::-1] > felt**2)
        return (self.omega[is_inside][0], self.omega[is_inside][-1]) if is_inside.any() else None


def cell_powers(omega: Array, below: Callable[[Array], Array]) -> Array:
    """(frequency, input): the power around each frequency, from that `below` any."""
    edges = np.concatenate([[0.0], np.sqrt(omega[1:] * omega[:-1]), omega[-1:]])
    return np.diff(below(edges), axis=0).clip(0)


def telling_rows(
    probes: Mapping[str, Probe],
    responses: Callable[[list[Probe]], Iterable[Array]],
    omega: Array,
    below: Callable[[Array], Array],
) -> dict[str, Array]:
    """A few rows of each quantity, among which are those that change most in some decade.

    A sample alone would miss one machine on its mounts in a building. `responses` gives the
    response and then its changes, each as (frequency, row, input).
    """
    kept = {name: sampled(len(probe), _ROWS) for name, probe in probes.items()}
    if not (many := {name: probe for name, probe in probes.items() if len(probe) > _ROWS}):
        return kept
    powers = cell_powers(omega, below)
    decades = np.unique(np.floor(np.log10(omega / omega[0])), return_index=True)[1]
    squares = [
        np.add.reduceat(np.einsum("fri,fi->fr", np.abs(values) ** 2, powers), decades)
        for values in responses([*many.values()])
    ]
    ends = np.cumsum([*map(len, many.values())])
    for name, own in zip(many, np.dsplit(np.array(squares), ends[:-1]), strict=True):
        sizes = own[0].sum(axis=0)
        shares = np.concatenate(own[1:]) / sizes.clip(
            _SMALL**2 * sizes.max() + np.finfo(float).tiny
        )
        ranked = shares.argmax(axis=1)[np.argsort(-shares.max(axis=1), kind="stable")]
        kept[name] = np.union1d(kept[name], [*dict.fromkeys(ranked)][:_TELLING])
    return kept


def survey(
    transfer: Transfer,
    probes: Mapping[str, Probe],
    path: Callable[[Array], Array],
    below: Callable[[Array], Array],
    band: tuple[float, float],
) -> Survey:
    """Halve the gaps where the response curves. `path` gives the s at which to take each ω."""
    laws = transfer.laws

    def responses(omega: Array, rows: list[Probe]) -> Iterator[Array]:
        """The response, and then its change with each modulus."""
        yield (own := transfer.of(rows, path(omega), laws))
        for at in range(len(laws)):
            yield (transfer.of(rows, path(omega), laws, nudged=at) - own) / _NUDGE

    def solved(omega: Array) -> Array:
        return np.stack([*responses(omega, rows)], axis=1)

    omega = np.geomspace(*band, 2 + int(_PER_DECADE * np.log10(band[1] / band[0])))
    kept = telling_rows(probes, partial(responses, omega), omega, below)
    rows = [probe.rows(kept[name]) for name, probe in probes.items()]
    values, is_open = solved(omega), np.ones(len(omega) - 1, bool)
    for _ in range(_HALVINGS):
        scale = _scale(values, omega, below, rows)[0]
        shares = _squares(values[:, 1:], scale).sum(axis=1)
        is_open &= shares[1:] + shares[:-1] > _IDLE * shares.sum()
        if not len(at := np.flatnonzero(is_open)) or len(omega) > _MOST_SAMPLES:
            break
        middles = (omega[at] + omega[at + 1]) / 2
        new, near = solved(middles), scale[at] + scale[at + 1]
        gaps = new - (values[at] + values[at + 1]) / 2
        is_open[at] = (_squares(gaps, near) > _CURVED**2 * _squares(new, near))[:, 1:].any(axis=1)
        omega, values = np.insert(omega, at + 1, middles), np.insert(values, at + 1, new, axis=0)
        is_open = np.insert(is_open, at + 1, is_open[at])
    scale, motion = _scale(values, omega, below, rows)
    # A series for a loss factor has the right stiffness at one frequency only. The fast modes of an
    # acceleration lose their phase wherever that is, so they must not detune the slow ones.
    orders = np.repeat([probe.order for probe in rows], [*map(len, rows)])[:, None]
    every, slow = (_squares(values[:, 1:], scale * x) for x in (1, _PER_DERIVATIVE**orders))
    slow *= every.sum(axis=0) / slow.sum(axis=0).clip(np.finfo(float).tiny)
    priorities = np.where([isinstance(law, LossFactor) for law in laws], slow, every)
    return Survey(omega, np.sqrt(every).T, np.sqrt(priorities).T, motion)


def standing_still(probes: Sequence[Probe], motion: Array) -> Array:
    """For each row, the size below which it may be rounding, as a free body's base shear is."""
    parts = ([probe.weights, *(strains for _, strains in probe.through)] for probe in probes)
    sums = (sum(abs(part).sum(axis=0) for part in own) for own in parts)
    return np.concatenate([_STILL * motion[p.order] * x for p, x in zip(probes, sums, strict=True)])


def _scale(
    values: Array, omega: Array, below: Callable[[Array], Array], probes: Sequence[Probe]
) -> tuple[Array, Array]:
    """(frequency, row, input): takes squares to shares, in which each quantity counts alike.

    Also the sizes of the motion, which the first three probes read.
    """
    groups, powers = (
        np.repeat(np.arange(len(probes)), [*map(len, probes)]),
        cell_powers(omega, below),
    )
    sizes = np.einsum("fri,fi->r", np.abs(values[:, 0]) ** 2, powers)
    largest = np.zeros(len(probes))
    np.maximum.at(largest, groups, sizes)
    slowest = omega[0] ** np.arange(3)
    motion = np.maximum.accumulate(np.sqrt(largest[:3]) / slowest) * slowest
    sizes = np.max([sizes, _SMALL**2 * largest[groups], standing_still(probes, motion) ** 2], 0)
    sizes = np.where(sizes > 0, sizes * np.bincount(groups)[groups] * len(probes), np.inf)
    return powers[:, None] / sizes[:, None], motion


def _squares(values: Array, scale: Array) -> Array:
    return np.asarray(np.einsum("fkri,fri->fk", np.abs(values) ** 2, scale))
