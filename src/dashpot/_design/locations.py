"""Where dampers may go."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Matrix, dense, padded
from dashpot._messages import collected_warnings
from dashpot._model.elements import (
    Damper,
    Device,
    acts_on,
    direction_matrix,
    is_braced,
    is_nonlinear,
    with_labels,
)
from dashpot._model.outputs import as_outputs, stroke_outputs
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, dof_table


def resolve_locations(system: System, locations: object) -> tuple[Damper, ...]:
    """A labelled damper with c = 0 at each location.

    A pair of DOFs, a DOF (to the ground), a mapping of weights or a Damper is one; a list is many.
    A Damper keeps its brace and its name.
    """
    if isinstance(locations, tuple) and any(isinstance(one, Device) for one in locations):
        locations = list(locations)  # as a system holds them, and no pair of DOFs
    given = [] if locations is None else as_outputs(locations)
    if not given:
        raise ModelError("No location is given. Name pairs of DOFs, such as [('ground', 'q1')].")
    return tuple(_damper_at(full_model(system), location) for location in given)


def location_directions(system: System, dampers: Sequence[Damper]) -> Matrix:
    """(full DOF, damper): the weights whose product with q is the motion of each one's ends."""
    return direction_matrix([acts_on(damper) for damper in dampers], dof_table(full_model(system)))


def with_places(system: System, dampers: Sequence[Damper]) -> tuple[System, Matrix]:
    """The model with an idle inner node for each of these that is braced, and their own strokes.

    The strokes are columns of weights, which go on to the inner nodes.
    """
    directions = location_directions(system, dampers)
    if not (braced := [at for at, damper in enumerate(dampers) if is_braced(damper)]):
        return system, directions
    with collected_warnings():  # they were given when the system was made
        host = system.replace(dampers=[*system.dampers, *(dampers[at] for at in braced)])
    strokes = dense(stroke_outputs(full_model(host)).weights)
    directions = padded(dense(directions), len(strokes))
    directions[:, braced] = strokes[:, len(system.dampers) :]
    return host, directions


def _damper_at(system: System, location: Any) -> Damper:
    if isinstance(location, np.ndarray):
        location = location.tolist()
    try:
        if isinstance(location, Device):
            if not isinstance(location, Damper) or is_nonlinear(location):
                raise ModelError("This analysis is linear, so a device must be a linear Damper.")
            damper = replace(location, c=0.0)
        elif isinstance(location, Mapping) or not isinstance(location, tuple | list):
            damper = Damper(location, c=0.0)
        elif len(location) == 2:
            damper = Damper(location[0], location[1], c=0.0)
        else:
            raise ModelError(f"A pair of DOFs has two entries, not {len(location)}.")
        return with_labels(damper, dof_table(system))
    except ModelError as error:
        raise ModelError(f"Location {location!r}: {error}") from None
