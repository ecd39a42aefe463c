"""Step a reduced model, and read the motion on the full model's DOFs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, dense
from dashpot._model.reduced_system import ReducedSystem
from dashpot._model.system import System
from dashpot._reduction.converge import Readings, Settled, Watch, require_few, settle
from dashpot._reduction.reduce import sampled
from dashpot._response.quantities import MOTIONS, Quantities
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Probe, Stepper

MakeStepper = Callable[[System, Loads, Start], Stepper]

_ENTRIES_AT_ONCE = 2**21
_FEW_PATTERNS = 8


class ReducedStepper(Stepper):
    """`inner` steps the coordinates y. Loads, start and probes are those of the full model."""

    def __init__(self, make: MakeStepper, model: ReducedSystem, loads: Loads, start: Start) -> None:
        super().__init__(model._full, loads, start)
        self.model = model
        small = replace(loads, patterns=model._project(loads.patterns), influence=None)
        values = model._coordinates(start.values.T).T
        self.inner = make(model._small, small, Start(values, np.zeros(values.shape, bool)))

    def require_start_reached(self) -> None:
        """Refuse a stated start of a DOF with no mass that the other DOFs contradict."""
        is_stated = self.start.is_stated & (self.system.M.diagonal() == 0)
        if is_stated.any():
            reached = next(self.chunks(self.state_probes(3))).reshape(3, -1)
            start = Start(self.start.values, is_stated)
            start.require_reached(self.system, reached, is_constrained=True)

    def chunks(self, probes: Sequence[Probe]) -> Iterator[Array]:
        weights = [self.model._project(probe.weights) for probe in probes]
        width = sum(map(len, probes))
        if width <= 3 * self.model.n_dofs:
            pairs = zip(probes, weights, strict=True)
            yield from self.inner.chunks([Probe(probe.order, own) for probe, own in pairs])
            return
        for chunk in self.inner.chunks(self.inner.state_probes(3)):
            n_parts = min(len(chunk), 1 + len(chunk) * width // _ENTRIES_AT_ONCE)
            for part in np.array_split(chunk, n_parts):
                motion = np.hsplit(part, 3)
                yield np.hstack([motion[p.order] @ w for p, w in zip(probes, weights, strict=True)])


def compressed(loads: Loads) -> Loads:
    """The same forces as few patterns: a pressure on many DOFs often has one history."""
    count = loads.histories.shape[1] - (loads.influence is not None)
    if count <= _FEW_PATTERNS:
        return loads
    peaks = np.abs(loads.histories[:, :count]).max(axis=0)
    scaled = loads.histories[:, :count] / np.where(peaks > 0, peaks, 1.0)
    histories, sizes, mixes = np.linalg.svd(scaled, full_matrices=False)
    rank = int(np.count_nonzero(sizes > 1e-12 * sizes[0]))
    require_few(rank, "Use method='newmark' on the full model.")
    forces = loads.patterns[:, :count] @ (peaks[:, None] * mixes[:rank].T * sizes[:rank])
    return replace(
        loads,
        patterns=np.hstack([forces, dense(loads.patterns[:, count:])]),
        histories=np.hstack([histories[:, :rank], loads.histories[:, count:]]),
    )


def settle_in_time(
    system: System,
    quantities: Quantities,
    loads: Loads,
    start: Start,
    run: Callable[[ReducedSystem, list[Probe]], Array],
) -> Settled:
    """Settle every quantity. `run` gives the probes' values as (..., row, sample)."""
    count = loads.histories.shape[1] - (loads.influence is not None)
    forces = dense(loads.patterns[:, :count])
    motions = start.values[start.values.any(axis=1)].T
    if loads.influence is not None:
        motions = np.column_stack([motions, loads.influence])
    probes, readings = watched_probes(quantities, loads)
    return settle(system, forces, motions, quantities.outputs, lambda m: readings(run(m, probes)))


def watched_probes(
    quantities: Quantities, loads: Loads
) -> tuple[list[Probe], Callable[[Array], Readings]]:
    """Probes that show every quantity, and the reader of their (..., row, sample) values."""
    count = loads.histories.shape[1] - (loads.influence is not None)
    watch = Watch(quantities.outputs.weights, loads.patterns[:, :count])
    watched = replace(quantities, outputs=watch.outputs)
    names = quantities.names
    probes = [_thinned(watched.probe(name, loads), name) for name in names]

    def read(table: Array) -> Readings:
        parts = np.split(table, np.cumsum([*map(len, probes)])[:-1], axis=-2)
        values = dict(zip(names, parts, strict=True))
        readings: dict[str, tuple[Array, Array | float]] = {}
        for name, probe in zip(names, probes, strict=True):
            if name in (*MOTIONS, "absolute_acceleration"):
                readings[name] = watch.reading(values[name])
                continue
            sizes = np.asarray(abs(probe.weights).sum(axis=0))
            floor = watch.still(values[MOTIONS[probe.order]]) * sizes
            readings[name] = values[name], floor
        return readings

    return probes, read


def _thinned(probe: Probe, name: str) -> Probe:
    """A sample of the springs or dampers, where there are very many."""
    if name not in ("drift", "damper_force"):
        return probe
    return Probe(probe.order, sparse.csr_array(probe.weights)[:, sampled(len(probe))])
