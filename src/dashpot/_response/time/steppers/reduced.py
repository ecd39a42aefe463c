"""Step the equations of a view, and read the motion on the full model's DOFs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._model.devices.scope import has_nonlinear_devices
from dashpot._model.excitation import Excitation, excitation_of
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.system import System
from dashpot._model.view import View
from dashpot._reduction.converge import Readings, Watch, require_few
from dashpot._reduction.reduce import SAMPLED_ROWS, sampled
from dashpot._response.quantities import MOTIONS, OF_OUTPUTS, Quantities
from dashpot._response.realization.build import newmark_advice
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Probe, Stepper

MakeStepper = Callable[[System, Loads, Start], Stepper]

_ENTRIES_AT_ONCE = 2**21
_FEW_PATTERNS = 8


class ViewStepper(Stepper):
    """`inner` steps the coordinates y. Loads, start and probes are those of the full model."""

    def __init__(self, make: MakeStepper, view: View, loads: Loads, start: Start) -> None:
        super().__init__(view.full, loads, start)
        self._view = view
        small = replace(loads, excitation=loads.excitation.on(view))
        values = view.coordinates(start.values.T).T
        if isinstance(view.system, RelaxedSystem) and values[0].any():
            values = np.array([view.system.relaxed(values[0]), values[1]])
        self.inner = make(view.system, small, Start(values, np.zeros(values.shape, bool)))
        self.device_readings = self.inner.device_readings

    def chunks(self, probes: Sequence[Probe]) -> Iterator[Array]:
        weights = [probe.weights_on(self._view) for probe in probes]
        width = sum(map(len, probes))
        if width <= 3 * self._view.system.n_dofs:
            pairs = zip(probes, weights, strict=True)
            yield from self.inner.chunks([Probe(probe.order, own) for probe, own in pairs])
            return
        for chunk in self.inner.chunks(self.inner.state_probes(3)):
            n_parts = min(len(chunk), 1 + len(chunk) * width // _ENTRIES_AT_ONCE)
            for part in np.array_split(chunk, n_parts):
                motion = np.hsplit(part, 3)
                yield np.hstack([motion[p.order] @ w for p, w in zip(probes, weights, strict=True)])


def stepper_on(view: View, make: MakeStepper, loads: Loads, start: Start) -> Stepper:
    """A stepper of the view's equations, read on the full model's DOFs."""
    if view.system is not view.full:
        return ViewStepper(make, view, loads, start)
    return make(view.system, loads, start)


def innermost(stepper: Stepper) -> Stepper:
    """The stepper of the equations that are solved."""
    return stepper.inner if isinstance(stepper, ViewStepper) else stepper


def compressed(system: System, loads: Loads) -> Loads:
    """The same forces as few patterns: a pressure on many DOFs often has one history."""
    if (count := loads.excitation.n_forces) <= _FEW_PATTERNS:
        return loads
    peaks = np.abs(loads.histories[:, :count]).max(axis=0)
    scaled = loads.histories[:, :count] / np.where(peaks > 0, peaks, 1.0)
    histories, sizes, mixes = np.linalg.svd(scaled, full_matrices=False)
    rank = int(np.count_nonzero(sizes > 1e-12 * sizes[0]))
    require_few(rank, f"Use {newmark_advice()}.")
    forces = loads.patterns[:, :count] @ (peaks[:, None] * mixes[:rank].T * sizes[:rank])
    return replace(
        loads,
        excitation=excitation_of(system, forces, loads.excitation.influences),
        histories=np.hstack([histories[:, :rank], loads.histories[:, count:]]),
    )


class WatchedRows:
    """Every quantity, on the rows that convergence is checked on."""

    def __init__(self, quantities: Quantities, excitation: Excitation, watch: Watch) -> None:
        watched, self.watch = replace(quantities, outputs=watch.outputs), watch
        # These go as the drift does, and as a linear damper's force.
        is_linear = not has_nonlinear_devices(quantities.system)
        implied = ["spring_force", "drift_ratio", *["damper_velocity"] * is_linear]
        self._names = [name for name in quantities.sure_names if name not in implied]
        self.probes = [_thinned(watched.probe(name, excitation), name) for name in self._names]

    def readings(self, found: Array) -> Readings:
        """From the probes' values, as (..., row, sample)."""
        parts = np.split(found, np.cumsum([*map(len, self.probes)])[:-1], axis=-2)
        values, watch = dict(zip(self._names, parts, strict=True)), self.watch
        return {
            name: watch.reading(values[name])
            if name in OF_OUTPUTS
            else (values[name], watch.floor(values[MOTIONS[probe.order]], probe.weights))
            for name, probe in zip(self._names, self.probes, strict=True)
        }


def _thinned(probe: Probe, name: str) -> Probe:
    """A subset of the springs or dampers, where there are very many."""
    if name in OF_OUTPUTS or probe.of_devices is not None or len(probe) <= SAMPLED_ROWS:
        return probe
    return probe.rows(sampled(len(probe)))
