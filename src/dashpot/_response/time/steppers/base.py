"""What every time stepper offers, and the reading of histories from one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import Array, Matrix, dense, read_only
from dashpot._linalg.memory import require_memory
from dashpot._messages import advice, command
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.system import System
from dashpot._model.view import View
from dashpot._progress import progress
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import Start

_CHUNK_ENTRIES = 2**17  # few enough to stay in the cache


@dataclass(frozen=True)
class Probe:
    """weightsᵀ dᵒq/dtᵒ + direct · (the load histories) + of_devicesᵀ (their readings).

    Further weights may read q `through` the modulus of a material, which is given by its position.
    """

    order: int  # o
    weights: Matrix  # (dof, output)
    direct: Array | None = None  # (output, pattern)
    of_devices: Array | None = None  # (reading, output)
    through: tuple[tuple[int, Matrix], ...] = ()

    def __len__(self) -> int:
        return int(self.weights.shape[1])

    def rows(self, kept: Array | slice) -> "Probe":
        """These outputs alone."""

        def of(weights: Matrix) -> Matrix:
            return (sparse.csc_array(weights) if sparse.issparse(weights) else weights)[:, kept]

        return replace(
            self,
            weights=of(self.weights),
            direct=None if self.direct is None else self.direct[kept],
            of_devices=None if self.of_devices is None else of(self.of_devices),
            through=tuple((at, of(strains)) for at, strains in self.through),
        )

    def weights_on(self, view: View) -> Matrix:
        """All its weights, on a view's coordinates."""
        weights = view.project(self.weights)
        for at, strains in self.through:
            assert isinstance(view.system, RelaxedSystem)
            weights = dense(weights) + view.system.forces(at, view.project(strains))
        return weights


class Stepper(ABC):
    """The motion from one start under one set of loads. A linear one runs anew for each reading."""

    # (time, reading): the forces, then the strokes, then the velocities of nonlinear devices
    device_readings: Array | None = None

    def __init__(self, system: System, loads: Loads, start: Start) -> None:
        self.system, self.loads, self.start = system, loads, start

    @abstractmethod
    def chunks(self, probes: Sequence[Probe]) -> Iterator[Array]:
        """(time, output) for runs of the load's times from the first, without the direct terms."""

    def spans(self, width: int) -> Iterator[tuple[int, int]]:
        """Runs of steps, first and stop, whose states of this width take little memory."""
        count, length = len(self.loads.steps), min(max(_CHUNK_ENTRIES // (width + 1), 32), 4096)
        return ((first, min(first + length, count)) for first in range(0, count, length))

    def state_probes(self, count: int = 2) -> list[Probe]:
        """Displacement, velocity and, if three are asked for, acceleration of every DOF."""
        identity = sparse.eye_array(self.system.n_dofs, format="csr")
        return [Probe(order, identity) for order in range(count)]

    def require_start_reached(self) -> None:
        """Refuse a stated start of a DOF with no mass that the other DOFs contradict."""
        is_stated = self.start.is_stated & (self.system.M.diagonal() == 0)
        if is_stated.any():
            reached = next(self.chunks(self.state_probes(3))).reshape(3, -1)
            start = Start(self.start.values, is_stated)
            start.require_reached(self.system, reached, is_constrained=True)

    def read(self, probes: Sequence[Probe]) -> Iterator[Array]:
        """(time, output) for runs of the times that the user asked for, all finite."""
        loads, first = self.loads, 0
        ends = np.cumsum([0, *map(len, probes)])
        chunks = self.chunks(probes)
        with progress("Time response", len(loads.times)) as advance:
            while first < len(loads.times):
                with np.errstate(all="ignore"):
                    chunk = next(chunks)
                    span = slice(first, first + len(chunk))
                    for at, probe in enumerate(probes):
                        if probe.direct is not None:
                            direct = loads.histories[span] @ probe.direct.T
                            chunk[:, ends[at] : ends[at + 1]] += direct
                        if probe.of_devices is not None and self.device_readings is not None:
                            own = self.device_readings[span] @ probe.of_devices
                            chunk[:, ends[at] : ends[at + 1]] += own
                require_finite(chunk, loads.times[span], "response")
                first = span.stop
                advance(len(chunk))
                yield chunk if loads.shown is None else chunk[loads.shown[span]]

    def histories(self, probes: Sequence[Probe]) -> list[Array]:
        """One (output, time) array for each probe."""
        loads, ends = self.loads, np.cumsum([*map(len, probes)])
        count = len(loads.times) if loads.shown is None else int(loads.shown.sum())
        require_room(ends[-1], count)
        table, first = np.empty((ends[-1], count)), 0
        for chunk in self.read(probes):
            table[:, first : first + len(chunk)] = chunk.T
            first += len(chunk)
        return np.split(read_only(table), ends[:-1])


def require_room(n_histories: int, n_times: int) -> None:
    """Refuse to keep more histories than memory holds."""
    require_memory(
        8.0 * n_histories * n_times,
        f"Keeping {n_histories:,} histories of {n_times:,} times",
        "Name the outputs that you need." + advice(" Or use peak_responses."),
    )


def require_finite(values: Array, times: Array, name: str) -> None:
    """Report overflow in (time, output) values."""
    if not (is_finite := np.isfinite(values).all(axis=1)).all():
        raise AccuracyError(
            f"The {name} overflows at t = {times[is_finite.argmin()]:.6g}: the system is unstable, "
            f"or its loads are enormous. {command('complex_modes', 'analyze')} shows which modes "
            "grow. Ask for a shorter time."
        )
