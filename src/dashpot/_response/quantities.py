"""The quantities of a time response, each as a probe of the motion with labels for its rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._model.assembly import links_of
from dashpot._model.dofs import GROUND
from dashpot._model.elements import direction_matrix
from dashpot._model.outputs import Outputs, damper_outputs
from dashpot._model.system import System
from dashpot._response.time.loads import Loads
from dashpot._response.time.steppers.base import Probe

MOTIONS = ("displacement", "velocity", "acceleration")


@dataclass(frozen=True)
class Quantities:
    """What can be read from this system for these outputs."""

    ALL: ClassVar = (*MOTIONS, "absolute_acceleration", "drift", "damper_force", "base_shear")

    system: System
    outputs: Outputs
    influence: Array | None  # None if it has no default and was not given

    @cached_property
    def _springs(self) -> Outputs | None:
        """The extension of each spring, later DOF minus earlier, if K is made of springs."""
        system = self.system
        K = sparse.coo_array(system.K)
        if (K.data[K.row != K.col] > 0).any() or not system._explicit_pencil.has_real_modes:
            return None
        links = links_of(system.K, system.dofs)
        pairs = [(a, b) if b == GROUND else (b, a) for a, b, _ in links]
        labels = tuple(f"{a}-{b}" for a, b in pairs)
        return Outputs(labels, direction_matrix(pairs, system._dof_table))

    @property
    def springs(self) -> Outputs:
        """The outputs whose displacement is the drift."""
        if self._springs is None:
            raise ModelError(
                "K is not a sum of springs between DOFs, so the storeys are not known. Name each "
                "drift as a pair, outputs=[(upper, lower), ...], and read displacement."
            )
        return self._springs

    @property
    def names(self) -> list[str]:
        """The quantities that this model has."""
        lacks = {"drift": self._springs is None, "base_shear": self.influence is None}
        return [name for name in self.ALL if not lacks.get(name)]

    def require(self, name: str) -> None:
        """Raise the reason why the model lacks this quantity, if it does."""
        self.labels(name)
        if name == "base_shear":
            self.system._dof_table.influence(self.influence)

    def labels(self, name: str) -> tuple[str, ...]:
        """The names of a quantity's rows."""
        if name == "damper_force":
            return tuple(damper._name for damper in self.system.dampers)
        if name == "base_shear":
            return ("base",)
        return (self.springs if name == "drift" else self.outputs).labels

    def probe(self, name: str, loads: Loads) -> Probe:
        """How to read a quantity under these loads."""
        if name in MOTIONS:
            return Probe(MOTIONS.index(name), self.outputs.weights)
        if name == "drift":
            return Probe(0, self.springs.weights)
        if name == "damper_force":
            return Probe(1, damper_outputs(self.system).weights)
        if name == "base_shear":
            # ιᵀ(K q + C v) = ιᵀ(f − M a), and the right side does not cancel at a stiff support.
            along = self.system._dof_table.influence(self.influence)
            return Probe(2, -(self.system.M.T @ along)[:, None], (loads.patterns.T @ along)[None])
        direct = np.zeros((len(self.outputs), loads.histories.shape[1]))
        if loads.influence is not None:
            direct[:, -1] = self.outputs.of(loads.influence)
        return Probe(2, self.outputs.weights, direct)
