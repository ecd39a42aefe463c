"""The laws of the devices that are stepped, as the table that the kernel reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashpot._linalg.arrays import Array, Matrix
from dashpot._linalg.kernels import devices as kernel
from dashpot._linalg.kernels.devices import BOUC_WEN, GAP, SLIDER, VISCOUS
from dashpot._model.devices.labels import distinct_labels
from dashpot._model.elements import Damper, Device, Gap, is_dashpot
from dashpot._model.outputs import damper_directions
from dashpot._model.system import System, stored


@dataclass(frozen=True)
class Laws:
    """The devices that C does not hold, in the order of their DOFs, so neighbours stand together.

    Samples are (time, row, device), with the kernel's rows.
    """

    table: Array  # (device, the kernel's column)
    positions: Array  # among the system's dampers
    labels: Sequence[str]
    directions: Matrix  # (dof, device)
    is_damper: Array

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def kind(self) -> Array:
        return self.table[:, kernel.KIND]

    @property
    def compliance(self) -> Array:
        return self.table[:, kernel.COMPLIANCE]

    @property
    def strength(self) -> Array:
        return self.table[:, kernel.STRENGTH]

    @property
    def exponent(self) -> Array:
        return self.table[:, kernel.EXPONENT]

    @property
    def parallel(self) -> Array:
        return self.table[:, kernel.PARALLEL]

    @property
    def are_smooth(self) -> bool:
        """Whether all are dampers on braces whose laws have no corner, nor an infinite slope."""
        return bool((self.is_damper & (self.compliance > 0) & (self.exponent <= 1)).all())

    def readings(self, samples: Array) -> Array:
        """(time, reading): forces, strokes and dampers' velocities, each in the system's order."""
        stroke = np.where(self.is_damper, samples[:, kernel.STROKE], samples[:, kernel.DEFORMATION])
        parts = samples[:, kernel.FORCE], stroke, samples[:, kernel.ELEMENT_MOTION]
        order = np.argsort(self.positions)
        return np.hstack([part[:, order] for part in parts])

    def stored_energy(self, samples: Array) -> Array:
        """(time, device): the strain energy in both springs of each."""
        force, deformation = samples[:, kernel.ELEMENT_FORCE], samples[:, kernel.DEFORMATION]
        return np.asarray((self.compliance * force**2 + self.parallel * deformation**2) / 2)

    def dissipated_energy(self, samples: Array, work: Array) -> Array:
        """(time, device): each element's force times its own motion, integrated.

        The Bouc-Wen law has no element of its own, so there it is the work that is not stored.
        """
        stored = self.stored_energy(samples)
        own = np.where(self.kind == GAP, 0.0, samples[:, kernel.DISSIPATED])
        return np.asarray(np.where(self.kind == BOUC_WEN, work - stored + stored[0], own))


def law_row(device: Device) -> tuple[float, float, float, float, float]:
    """A device in the kernel's columns."""
    if isinstance(device, Damper):
        compliance = 1 / (device.brace_stiffness or np.inf)
        return VISCOUS if device.c else SLIDER, compliance, device.c, device.exponent, 0.0
    if isinstance(device, Gap):
        return GAP, 1 / device.k, device.gap, 1.0, 0.0
    kind, share = SLIDER if device.sharpness is None else BOUC_WEN, 1 - device.hardening
    strength, after_yield = share * device.yield_force, device.hardening * device.k
    return kind, 1 / (share * device.k), strength, device.sharpness or 1.0, after_yield


@stored
def laws_of(system: System) -> Laws:
    """Those of a nonlinear system."""
    positions = np.flatnonzero([not is_dashpot(one) for one in system.dampers])
    sizes = abs(damper_directions(system)[:, positions])
    centres = sizes.T @ np.arange(system.n_dofs) / sizes.sum(axis=0)
    positions = positions[np.argsort(centres, kind="stable")]
    devices, labels = [system.dampers[at] for at in positions], distinct_labels(system.dampers)
    return Laws(
        table=np.array([law_row(one) for one in devices], dtype=float),
        positions=positions,
        labels=[labels[at] for at in positions],
        directions=damper_directions(system)[:, positions],
        is_damper=np.array([isinstance(one, Damper) for one in devices]),
    )
