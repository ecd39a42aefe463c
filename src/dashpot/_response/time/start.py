"""The initial state, and whether the system can be in it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import advice, argument
from dashpot._model.dofs import finite_number, finite_vector
from dashpot._model.system import System, analysis, dof_table
from dashpot._response.realization.build import newmark_advice

_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Start:
    """Rows q0 and v0, and which of their entries the user stated."""

    values: Array
    is_stated: Array

    @property
    def motions(self) -> Array:
        """Those of q and v that are not zero, as columns."""
        return np.asarray(self.values[self.values.any(axis=1)].T)

    def require_reached(self, system: System, reached: Array, *, is_constrained: bool) -> None:
        """Refuse stated values that differ from how the motion begins: the rows q, v and a."""
        m, _, k = analysis(system).explicit.bounds.T
        rates = np.sqrt(k[(m > 0) & (k > 0)] / m[(m > 0) & (k > 0)])
        slow, fast = (rates.min(), np.median(rates)) if len(rates) else (1.0, 1.0)
        size = np.maximum(np.abs(self.values), np.abs(reached[:2]))
        q, v = size.max(axis=1)
        # A start at rest under load has only its acceleration to set the scale of the rounding.
        v += np.abs(reached[2, m > 0]).max(initial=0.0) / fast
        noise = 1e-9 * np.array([[q + v / slow], [v + q * fast]])
        if not is_constrained:
            noise *= 1e3
        is_off = np.abs(reached[:2] - self.values) > _TOLERANCE * size + noise
        if not (is_off := is_off & self.is_stated).any():
            return
        row, at = np.argwhere(is_off)[0]
        name, dof = argument(("q0", "v0")[row]), system.dofs[at]
        given, needed = self.values[row, at], reached[row, at]
        if not is_constrained:
            raise AccuracyError(
                f"The sum over the poles starts {dof} at {needed:.8g}, where {name} is "
                f"{given:.8g}. Look for wildly different entries, or try {newmark_advice()}."
            )
        raise ModelError(
            f"{name} gives {dof} the value {given:.8g}, which it cannot have: with no mass of its "
            f"own, or under a constraint, it follows the other DOFs and the load, to {needed:.8g}. "
            f"Give that value, or leave {dof} out of {name}{advice(', as a mapping')}."
        )


def resolve_start(system: System, q0: object, v0: object) -> Start:
    """Each is None, a value for every DOF, or a mapping. All zeros mean rest, as None does."""
    values = np.zeros((2, system.n_dofs))
    is_stated = np.zeros(values.shape, bool)
    for row, (name, given) in enumerate({"q0": q0, "v0": v0}.items()):
        if isinstance(given, Mapping):
            for dof, value in given.items():
                at = dof_table(system).index(dof)
                values[row, at] = finite_number(value, f"{name} of {system.dofs[at]}")
                is_stated[row, at] = True
        elif given is not None:
            vector = finite_vector(given, name)
            if len(vector) != system.n_dofs:
                raise ModelError(
                    f"{name} has {len(vector)} values but there are {system.n_dofs} DOFs. "
                    "Give one for each, or a mapping from DOFs to values."
                )
            values[row], is_stated[row] = vector, vector.any()
    return Start(values, is_stated)
