"""A small system that stands for a larger one, and answers in that one's DOFs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, padded, read_only
from dashpot._model.devices.braces import with_inner_nodes
from dashpot._model.devices.labels import kept_names
from dashpot._model.elements import Damper, ForceOnlyDamper
from dashpot._model.materials.inner import with_relaxations
from dashpot._model.system import System
from dashpot._model.view import ReducedView, View


@dataclass(frozen=True, repr=False)
class ProjectedDamper(Damper):
    """A damper of the full model, as weights on the coordinates. It keeps its name."""

    original: Damper = field(kw_only=True)

    @property
    def _name(self) -> str:
        return self.name or self.original._name


class ProjectedForceOnly(ProjectedDamper, ForceOnlyDamper):
    pass


def projected_dampers(dampers: Sequence[Damper], coupling: Array) -> list[Damper]:
    """The dampers with these columns of weights."""
    projected: list[Damper] = []
    for damper, name, weights in zip(dampers, kept_names(dampers), coupling.T, strict=True):
        kind = ProjectedForceOnly if isinstance(damper, ForceOnlyDamper) else ProjectedDamper
        # A damper that the basis cannot move keeps its row, and a Damper needs some weight.
        ends = dict(enumerate(weights.tolist())) if weights.any() else {0: np.finfo(float).tiny}
        projected.append(
            kind(
                ends, c=damper.c, brace_stiffness=damper.brace_stiffness, name=name, original=damper
            )
        )
    return projected


class ReducedSystem(System):
    """Vᵀ M V y'' + Vᵀ C V y' + Vᵀ K V y = Vᵀ f, with q = V y. `reduce` makes one.

    `M`, `C`, `K` and `dofs` are those of the coordinates y, and `basis` is V, (full DOF,
    coordinate). Loads, outputs and shapes are on `full_dofs`. `error_estimate` is the error of the
    steady motion under the named loads up to the highest kept mode, as a share of its peak.
    """

    basis: Array
    error_estimate: float
    _view: ReducedView

    def __init__(self, view: ReducedView) -> None:
        own = {"basis": read_only(view.basis), "error_estimate": view.error_estimate, "_view": view}
        vars(self).update(view.system.__getstate__(), **own)

    @property
    def full_dofs(self) -> tuple[str, ...]:
        """The labels of the full model's DOFs: the rows of `basis`."""
        return self._view.full.dofs

    def __repr__(self) -> str:
        return (
            f"<ReducedSystem: {self.n_dofs} coordinates for {len(self.full_dofs)} DOFs, "
            f"{len(self.dampers)} dampers, error estimate {self.error_estimate:.1e}>"
        )

    def replace(self, **changes: Any) -> System:
        """The reduction of the full model with other dampers, damping, title or length_unit.

        Any other change is one of the small matrices, and gives a plain System.
        """
        view = self._view
        if changes.keys() - {"dampers", "damping", "title", "length_unit"} or not view.remake:
            return view.system.replace(**changes)
        if isinstance(given := changes.get("dampers"), Iterable):
            changes["dampers"] = [
                self._on_full_model(one) if isinstance(one, ProjectedDamper) else one
                for one in given
            ]
        return ReducedSystem(view.remake(view.full.replace(**changes)))

    def _on_full_model(self, damper: ProjectedDamper) -> Damper:
        """Its original, with what the user has changed. A brace is among the coordinates here."""
        original, is_renamed = damper.original, damper.name not in {x.name for x in self.dampers}
        return replace(
            original,
            c=damper.c,
            exponent=damper.exponent,
            brace_stiffness=damper.brace_stiffness or original.brace_stiffness,
            name=damper.name if is_renamed else original.name,
        )


def law_view(system: System) -> View:
    """The equations of a system, plain or reduced, and the way back to its DOFs.

    Materials keep their laws, so this is only for solvers that read the pencil's `materials`.
    """
    if isinstance(system, ReducedSystem):
        return system._view
    return View(system, with_inner_nodes(system))


def view_of(system: System) -> View:
    """The same as constant M, C and K. Every material must be a Prony series."""
    return viscous_view(law_view(system))


def viscous_view(view: View) -> View:
    """A view with inner nodes in place of its Prony series."""
    if (system := with_relaxations(view.system)) is view.system:
        return view
    if isinstance(view, ReducedView):
        return replace(view, system=system, basis=padded(view.basis.T, system.n_dofs).T)
    return replace(view, system=system)


def full_model(system: System) -> System:
    """The model whose DOFs label the loads and the results."""
    return system._view.full if isinstance(system, ReducedSystem) else system


def own_full_model(system: System, caller: str) -> System:
    """The full model, for work that must not take the original's equations for this system's."""
    if isinstance(view := law_view(system), ReducedView) and view.origin is not None:
        raise ModelError(
            f"{caller} works on the full model, and this shortcut or equivalent of a reduced "
            "model has none of its own. Give the system that it was made from."
        )
    return full_model(system)
