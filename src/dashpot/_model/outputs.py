"""The motions that a user asks to see, as labelled columns of weights."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix, dense, times
from dashpot._model.devices.braces import with_inner_nodes
from dashpot._model.dofs import GROUND, DofTable, Input, Labels
from dashpot._model.elements import direction_matrix
from dashpot._model.system import System, analysis, damper_labels


@dataclass(frozen=True)
class Outputs:
    """Output k is weights[:, k] · q. The weights are dense or sparse."""

    labels: tuple[str, ...]
    weights: Matrix
    is_all: bool = False  # every DOF in order, so the weights are the identity

    def __len__(self) -> int:
        return len(self.labels)

    def of(self, vectors: Array) -> Array:
        """weightsᵀ · vectors, for a dense vector or dense columns over the DOFs."""
        if self.is_all:
            return vectors
        if vectors.ndim == 1:
            return np.asarray(self.weights.T @ vectors)
        return dense(times(self.weights.T, vectors))

    def scaled(self, factors: Array) -> "Outputs":
        """Each output times its factor."""
        weights = self.weights * factors
        return Outputs(
            self.labels, sparse.csr_array(weights) if sparse.issparse(weights) else weights
        )


def as_outputs(outputs: object) -> list[Any]:
    """A DOF, a tuple of two DOFs or a mapping is one output; a list is many."""
    if isinstance(outputs, tuple) and not isinstance(outputs, Labels):
        is_one = len(outputs) == 2 and not any(
            isinstance(part, tuple | list | Mapping) for part in outputs
        )
    else:
        is_one = isinstance(outputs, str | Mapping) or getattr(outputs, "ndim", 1) == 0
    return list(outputs) if isinstance(outputs, Iterable) and not is_one else [outputs]


def resolve_outputs(system: System, outputs: object, name: str = "outputs") -> Outputs:
    """None is every DOF; a DOF, a tuple of two DOFs or a mapping is one output; a list is many."""
    if outputs is None:
        return Outputs(system.dofs, sparse.eye_array(system.n_dofs, format="csr"), is_all=True)
    many = as_outputs(outputs)
    if not many:
        raise ModelError(f"{name} is empty. Name a DOF, or leave it out for all of them.")
    weights = direction_matrix(many, system._dof_table)
    return Outputs(Labels(output_label(output, system._dof_table) for output in many), weights)


def damper_directions(system: System) -> Matrix:
    """(dof, damper): the weights whose product with q is the motion between each one's ends."""
    return analysis(system).explicit.dampers.directions[:, : len(system.dampers)]


def stroke_outputs(system: System) -> Outputs:
    """Each linear damper's own stroke. The weights go on to the stretches of any braces."""
    return Outputs(damper_labels(system), damper_directions(with_inner_nodes(system)))


def damper_outputs(system: System) -> Outputs:
    """The same times c, so that its rate of change is each linear damper's force."""
    strokes = stroke_outputs(system)
    return strokes.scaled(np.array([getattr(damper, "c", 0.0) for damper in system.dampers]))


def output_label(output: Input, table: DofTable) -> str:
    """Such as "a", "a-b" or "+1*x -1j*y"."""
    if isinstance(output, Mapping):
        return " ".join(f"{_signed(w)}*{table.label(dof)}" for dof, w in output.items())
    if isinstance(output, tuple | list):
        a, b = map(table.label, output)
        return a if b == GROUND else f"{a}-{b}"
    return table.label(output)


def _signed(weight: complex) -> str:
    number = complex(weight)
    if number.real and number.imag:
        return f"+({number:g})"
    return f"{number.imag:+g}j" if number.imag else f"{number.real:+g}"
