"""Force transmissibility."""

from dataclasses import dataclass

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array
from dashpot._linalg.threads import threads_for_analysis
from dashpot._messages import argument, warns_once
from dashpot._model.excitation import default_influence, excitation_of
from dashpot._model.outputs import Outputs
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, analysis, materials_of, transposed
from dashpot._model.view import ReducedView
from dashpot._reduction.converge import (
    must_reduce,
)
from dashpot._response.frequency.phases import Phases
from dashpot._response.frequency.solve import respond_at


@dataclass(frozen=True, eq=False)
class Transmitted:
    """The force on the ground. By reciprocity, it is the loaded points' motion when that moves.

    So it takes one load however many forces there are, and `_absolute` keeps its small values.
    """

    system: System
    omega: Array
    forces: Outputs
    phases: Phases
    direction: Array | None  # if it was given
    method: str

    @property
    def is_shown(self) -> bool:
        """It takes a sweep of its own, so unasked it is only for a small chain with materials."""
        system = self.system
        if self.direction is not None:
            return True
        if must_reduce(system) or not materials_of(system):
            return False
        direction = default_influence(system)
        return direction is not None and not _is_free_along(system, direction)

    def solve(self) -> Array:
        """It comes as (input, frequency)."""
        system, view = self.system, law_view(self.system)
        direction = default_influence(view.full) if self.direction is None else self.direction
        if direction is None:
            raise ModelError(
                "Force transmissibility adds up the forces on the ground along one direction, and "
                "moving every DOF alike may be no translation of this model. Give "
                f"{argument('influence')}: 'x', 'y' or 'z' for node:component labels, a weight for "
                "each DOF, or 'all'."
            )
        # A basis for the motion does not hold so small a remainder of the forces.
        if not (isinstance(view, ReducedView) and view.origin):
            system = (
                view.full if analysis(view.full).explicit.is_symmetric else transposed(view.full)
            )
        if _is_free_along(full_model(system), direction):
            return np.zeros((len(self.phases.labels), len(self.omega)), dtype=complex)
        shaking = excitation_of(full_model(system), None, direction[:, None])
        with warns_once(), threads_for_analysis(system.n_dofs):
            found = respond_at(
                system,
                self.omega,
                shaking,
                self.forces,
                self.method,
                is_only_use=True,
                by_line=True,
            )
        return self.phases.of(found.transmissibility[:, 0])


def _is_free_along(system: System, direction: Array) -> bool:
    """Whether no more than rounding ties the model to the ground that way."""
    solved = analysis(system)
    pencil, level = solved.explicit, 64 * EPS + (system.precision or 0.0)
    if solved.damping.needs_modes or pencil.alpha:
        return False
    parts = [pencil.K, pencil.dampers.directions.T, *(term.K for term in pencil.materials)]
    parts += [] if pencil.plain is None else [pencil.plain]
    return all((abs(A @ direction) <= level * (abs(A) @ abs(direction))).all() for A in parts)
