"""The places where dampers may go, on the model and on the small one that stands for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dashpot._design.locations import resolve_locations, with_places
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix, dense
from dashpot._messages import advice, argument, collected_warnings
from dashpot._model.devices.labels import labels_of_devices
from dashpot._model.dofs import finite_vector
from dashpot._model.elements import Damper, acts_on, link_label
from dashpot._model.outputs import as_outputs
from dashpot._model.reduced_system import law_view
from dashpot._model.system import System, dof_table
from dashpot._model.view import View


@dataclass(frozen=True)
class Candidates:
    """Dampers to add to `system`. Trials run on the equations of `view`, which has their braces."""

    system: System
    view: View
    dampers: tuple[Damper, ...]
    strokes: Matrix  # (DOF and then inner node, location)

    def __len__(self) -> int:
        return len(self.dampers)

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of each location."""
        return labels_of_devices(self.dampers)

    @property
    def places(self) -> list[Any]:
        """Each location as an output, or as a load."""
        return [acts_on(damper) for damper in self.dampers]

    @property
    def small(self) -> System:
        """The model that trials run on."""
        return self.view.system

    def on_small(self, weights: Matrix) -> Array:
        """Columns of loads or outputs, on the DOFs of `small`."""
        return dense(self.view.project(weights))

    @cached_property
    def directions(self) -> Array:
        """(DOF of `small`, location)."""
        return self.on_small(self.strokes)

    def fitted(self, c: Array) -> System:
        """The model with these dampers after its own. Unused locations get none."""
        added = [replace(d, c=size) for d, size in zip(self.dampers, c, strict=True) if size > 0]
        with collected_warnings():  # the model's own warnings were given when it was made
            return self.system.replace(dampers=[*self.system.dampers, *added])

    def fitted_small(self, c: Array) -> System:
        """The same for `small`."""
        if self.small is self.system:
            return self.fitted(c)
        added = [
            Damper(dict(enumerate(weights.tolist())), c=size)
            for weights, size in zip(self.directions.T, c, strict=True)
            if size > 0 and weights.any()
        ]
        with collected_warnings():
            return self.small.replace(dampers=[*self.small.dampers, *added])


def resolve_candidates(
    system: System, locations: object, brace_stiffness: Any = None
) -> Candidates:
    """A DOF (to the ground), a pair or a mapping is one location; a list is many."""
    dampers = resolve_locations(system, locations)
    if brace_stiffness is not None:
        given = finite_vector(brace_stiffness, name := argument("brace_stiffness"))
        if np.ndim(brace_stiffness) and len(given) != len(dampers):
            raise ModelError(f"{name} has {len(given)} values for {len(dampers)} locations.")
        braces = zip(dampers, np.broadcast_to(given, len(dampers)), strict=True)
        dampers = tuple(replace(one, brace_stiffness=one.brace_stiffness or k) for one, k in braces)
    seen: dict[object, int] = {}
    for number, damper in enumerate(dampers, start=1):
        weights = dof_table(system).weights(acts_on(damper))
        terms = sorted(item for item in weights.items() if item[1])
        key = tuple((at, weight / terms[0][1]) for at, weight in terms)
        if seen.setdefault(key, number) != number:
            raise ModelError(
                f"Locations {seen[key]} and {number} are both {link_label(damper)}. Name each once."
            )
    host, strokes = with_places(system, dampers)
    return Candidates(system, law_view(host), dampers, strokes)


def resolve_modes(modes: object) -> Array | None:
    """Positions from 0, sorted."""
    if modes is None:
        return None
    given = as_outputs(list(modes) if isinstance(modes, tuple) else modes)
    if not given or any(
        isinstance(at, bool) or not isinstance(at, int | np.integer) or at < 0 for at in given
    ):
        raise ModelError(f"modes holds positions from 0, such as [0, 1, 2], not {modes!r}.")
    return np.unique(given)


def chosen_modes(modes: Array | None, n_rigid: int, n_modes: int) -> Array:
    """The positions of the modes to damp: those given, or all but the rigid-body ones."""
    if n_rigid == n_modes:
        raise ModelError("The model has no mode that vibrates, so there is nothing to damp.")
    if modes is None:
        return np.arange(n_rigid, n_modes)
    if modes[-1] >= n_modes:
        raise ModelError(f"There is no mode {_numbered(modes[-1])}: the model has {n_modes}.")
    if modes[0] < n_rigid:
        raise ModelError(
            f"Mode {_numbered(modes[0])} is a rigid-body motion. The modes that "
            f"vibrate start at mode {n_rigid + 1}."
        )
    return modes


def _numbered(position: int) -> str:
    return f"{position + 1}" + advice(f" (position {position})")
