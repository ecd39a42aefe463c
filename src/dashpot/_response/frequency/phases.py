"""Forces with complex weights, as real load patterns and the sums that restore their phases.

The response is linear, so the solvers and the reduction only ever see real loads.
"""

import cmath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Complex, Real
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._model.dofs import GROUND, Labels
from dashpot._model.excitation import Excitation, resolve_inputs
from dashpot._model.outputs import as_outputs, output_label
from dashpot._model.system import System, dof_table


@dataclass(frozen=True)
class Phases:
    """Input k is the sum over j of factors[k, j] times pattern j."""

    labels: tuple[str, ...]
    factors: Array | None = None  # None if each input is one real pattern

    def of(self, responses: Array) -> Array:
        """From (…, pattern, line) to (…, input, line)."""
        return responses if self.factors is None else np.asarray(self.factors @ responses)


def harmonic_inputs(
    system: System, inputs: object, influence: object = None
) -> tuple[Excitation, Phases]:
    """Like `resolve_inputs`, but a mapping's weights may be complex."""
    many = as_outputs(inputs)
    if not any(isinstance(one, Mapping) and any(map(_is_complex, one.values())) for one in many):
        excitation = resolve_inputs(system, inputs, influence)
        return excitation, Phases(excitation.loads.labels)
    parts = [(at, *part) for at, one in enumerate(many) for part in _real_parts(one)]
    owners, units, patterns = zip(*parts, strict=True)
    excitation = resolve_inputs(system, list(patterns), influence)
    factors = np.zeros((len(many), len(parts)), dtype=complex)
    factors[owners, np.arange(len(parts))] = units
    labels = Labels(output_label(one, dof_table(system)) for one in many)
    named = replace(excitation.loads, labels=tuple(labels[at] for at in owners))
    return replace(excitation, loads=named), Phases(labels, factors)


def _is_complex(weight: object) -> bool:
    if isinstance(weight, np.ndarray):
        return weight.ndim == 0 and weight.dtype.kind == "c"
    return isinstance(weight, Complex) and not isinstance(weight, Real)


def _real_parts(force: Any) -> list[tuple[complex, Any]]:
    """The patterns that 1 and i multiply, without an empty one."""
    if not isinstance(force, Mapping):
        return [(1, force)]
    real, imaginary = dict(force), {}
    for dof, weight in force.items():
        if _is_complex(weight):
            if not cmath.isfinite(number := complex(weight)):
                raise ModelError(f"The weight of {dof!r} must be a finite number, not {number}.")
            real[dof], imaginary[dof] = number.real, number.imag
    parts = [(1, real), (1j, imaginary)]
    return [(unit, part) for unit, part in parts if not is_idle(part)] or [(1, real)]


def is_idle(force: object) -> bool:
    """Whether it is a mapping that puts a weight of 0 on each of its DOFs."""
    return isinstance(force, Mapping) and all(
        dof == GROUND or (isinstance(weight, Complex) and weight == 0)
        for dof, weight in force.items()
    )
