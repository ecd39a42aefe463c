"""What comparisons and equivalents need in order to work through a reduced model."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import warn
from dashpot._model import System
from dashpot._model.outputs import Outputs
from dashpot._model.reduced_system import BAND_MARGIN, ReducedSystem, full_model
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.selection import selected
from dashpot._modes.sparse.projection import quietly
from dashpot._reduction.reduce import MOST_LOADS, reduce, reduce_for
from dashpot._reduction.reducer import Reducer

SPARE_MODES = 4  # damping reorders modes, so a mode's partner may lie just past the count
_POLE_LIMIT = 1e-6
_FAINT = 1e-7  # share of a shape whose loss moves no pole by as much


def reduce_keeping_poles(system: System, count: int | None) -> ReducedSystem:
    """A reduction that can be shaken, and holds the shapes as strong dampers bend them."""
    system = full_model(system)
    motions = _ground_motions(system)
    reduced = reduce_for(selected(count, None, None), motions[:, :0], motions, system)
    true = complex_modes(system, count=count)
    # Dampers can stiffen the last mode past its undamped frequency.
    vars(reduced)["_highest"] = np.abs(true.poles).max(initial=reduced._highest)
    if _pole_miss(reduced, true.poles) <= 1e-3 * _POLE_LIMIT:
        return reduced
    root = np.sqrt(system._subspace.weights)[:, None]
    held, shapes = (
        np.linalg.qr(root * reduced.basis)[0],
        root * true.vectors[:, true.poles.imag >= 0],
    )
    shapes /= np.linalg.norm(shapes, axis=0)
    shapes = np.hstack([shapes.real, shapes.imag])
    missing, sizes, _ = np.linalg.svd(shapes - held @ (held.T @ shapes), full_matrices=False)
    basis, none = np.hstack([held, missing[:, sizes > _FAINT]]) / root, np.zeros((len(root), 0))
    wider = Reducer(system, basis, none, none).reduced()
    vars(wider).update(error_estimate=reduced.error_estimate, _highest=reduced._highest)
    vars(wider)["_named"] = reduced._named
    if (miss := _pole_miss(wider, true.poles)) > _POLE_LIMIT:
        warn(
            f"The reduced model misses the lowest poles by up to {miss:.1e} of their size, and so "
            "will its equivalent. Try another count."
        )
    return wider


def _ground_motions(system: System) -> Array:
    """(dof, direction): every influence vector that the labels give."""
    motions = [np.zeros((system.n_dofs, 0))]
    for direction in (None, "x", "y", "z"):
        with suppress(ModelError):
            motions.append(system._dof_table.influence(direction)[:, None])
    return np.hstack(motions)


def lowest_with_spares(system: System, count: int | None) -> ComplexModes:
    """A few more modes than `count`. Only those within it can draw a reduced model's warning."""
    if count is None or not isinstance(system, ReducedSystem):
        return complex_modes(system, count=count and count + SPARE_MODES)
    complex_modes(system, count=count)
    with quietly():
        return complex_modes(system, count=count + SPARE_MODES)


def _pole_miss(reduced: ReducedSystem, poles: Array) -> float:
    found, poles = complex_modes(reduced._small).poles, poles[poles != 0]
    return float(np.abs(found / poles[:, None] - 1).min(axis=1).max(initial=0.0))


def sound_count(system: System) -> int | None:
    """How many modes of a reduced system are the structure's, and not static deflections."""
    if not isinstance(system, ReducedSystem):
        return None
    omega = complex_modes(system._small).omega
    return max(int(np.count_nonzero(omega <= BAND_MARGIN * system._highest)), 1)


def own_full_model(system: System, caller: str) -> System:
    """The full model, for work that must not take the original's equations for this system's."""
    if isinstance(system, ReducedSystem) and system._origin is not None:
        raise ModelError(
            f"{caller} works on the full model, and this shortcut or equivalent of a reduced "
            "model has none of its own. Give the system that it was made from."
        )
    return full_model(system)


def on_basis_of(reduced: ReducedSystem, small: System) -> ReducedSystem:
    """Other equations in the same coordinates, which answer in the same full DOFs."""
    own = reduced._own | {"_remake": None, "_origin": reduced._origin or reduced}
    if reduced.dampers and not small.dampers:
        # Responses list the full model's dampers, and these equations have none.
        own["_full"] = copy(reduced._full)
        vars(own["_full"])["dampers"] = ()
    return ReducedSystem._of(small, **own)


@dataclass(frozen=True)
class SmallView:
    """A system that dense solvers can take, with outputs and ground motion in its own DOFs."""

    system: System
    outputs: Outputs
    _influence: Array | None
    top: float = np.inf  # rad/s: how far up it stands for the full model

    @property
    def can_shake(self) -> bool:
        """Whether the direction of the ground motion is known, and lies in the basis."""
        return self._influence is not None

    def influence(self, given: Array | None) -> Array | None:
        """The ground's motion in these DOFs, for the one given in the full DOFs."""
        if given is not None and not self.can_shake:
            raise ModelError(
                "This reduced model does not hold the ground's motion. Make it with "
                'reduce(system, inputs="ground"), or give reduce the influence.'
            )
        return self._influence


def small_view(
    system: System, count: int | None, seen: Outputs, weights: object, along: Array | None
) -> SmallView:
    """Reduce a large system for forces at the outputs, whose `weights` are as `reduce` takes."""
    if system._is_large:
        inputs = weights if len(seen) <= MOST_LOADS else None
        system = reduce(system, count=count, inputs=inputs, influence=along)
    if not isinstance(system, ReducedSystem):
        return SmallView(system, seen, along)
    moved = None if along is None else system._coordinates(along[:, None])[:, 0]
    if along is not None and np.abs(system.basis @ moved - along).max() > 1e-5 * abs(along).max():
        moved = None
    outputs = Outputs(seen.labels, sparse.csc_array(system._project(seen.weights)))
    return SmallView(system._small, outputs, moved, BAND_MARGIN * system._highest)
