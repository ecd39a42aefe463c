"""What comparisons and equivalents need in order to work through a reduced model."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._linalg.tolerances import REDUCTION_GOAL
from dashpot._messages import collected_warnings, warn
from dashpot._model.reduced_system import ReducedSystem, full_model, law_view, own_full_model
from dashpot._model.system import System, analysis, dof_table, materials_of, with_dampers
from dashpot._model.view import ReducedView, View
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.selection import selected
from dashpot._modes.sparse.damping import SPARE_MODES
from dashpot._reduction.reduce import reduce_for
from dashpot._reduction.reducer import Reducer

_EXACT = 1e-9  # share by which a pole may be missed without a wider basis
_FAINT = 1e-7  # share of a shape whose loss moves no pole by as much


def reduce_keeping_poles(system: System, count: int | None) -> ReducedView:
    """A reduction that can be shaken, and holds the shapes as strong dampers bend them."""
    bare = analysis(full_model(system)).explicit
    # The equivalent of a model with materials lies on the basis of an undamped one.
    is_bare = not (bare.bounds[:, 1].any() or full_model(system).damping)
    system = own_full_model(system, "equivalent with a count") if is_bare else full_model(system)
    motions = ground_motions(system)
    reduced = reduce_for(selected(count, None, None), motions[:, :0], motions, system)
    true = complex_modes(system, count=count)
    # Dampers can stiffen the last mode past its undamped frequency.
    reduced = replace(reduced, highest=np.abs(true.poles).max(initial=reduced.highest))
    if _pole_miss(reduced, true.poles) <= _EXACT:
        return reduced
    root = np.sqrt(analysis(system).shifted.weights)[:, None]
    held, shapes = (
        np.linalg.qr(root * reduced.basis)[0],
        root * true.vectors[:, true.poles.imag >= 0],
    )
    shapes /= np.linalg.norm(shapes, axis=0)
    shapes = np.hstack([shapes.real, shapes.imag])
    missing, sizes, _ = np.linalg.svd(shapes - held @ (held.T @ shapes), full_matrices=False)
    basis, none = np.hstack([held, missing[:, sizes > _FAINT]]) / root, np.zeros((len(root), 0))
    wider = Reducer(system, basis, none, none).reduced()
    wider = replace(reduced, system=wider.system, basis=wider.basis, finer=None, remake=None)
    if (miss := _pole_miss(wider, true.poles)) > REDUCTION_GOAL:
        warn(
            f"The reduced model misses the lowest poles by up to {miss:.1e} of their size, and so "
            "will its equivalent. Try another count."
        )
    return wider


def ground_motions(system: System) -> Array:
    """(dof, direction): every influence vector that the labels give."""
    motions = [np.zeros((system.n_dofs, 0))]
    for direction in (None, "x", "y", "z"):
        with suppress(ModelError):
            motions.append(dof_table(system).influence(direction)[:, None])
    return np.hstack(motions)


def has_materials(system: System) -> bool:
    """Whether a system, or the model that it is a reduction of, has any."""
    return bool(materials_of(full_model(system)))


def lowest_with_spares(system: System, count: int | None, *, oscillating: bool) -> ComplexModes:
    """A few more modes than `count`. Only those within it can draw a reduced model's warning."""
    solve = partial(complex_modes, system, oscillating=oscillating)
    if count is None or not (law_view(system).is_reduced or has_materials(system)):
        return solve(count=count and count + SPARE_MODES)
    solve(count=count)
    with collected_warnings():
        return solve(count=count + SPARE_MODES)


def _pole_miss(reduced: View, poles: Array) -> float:
    found, poles = complex_modes(reduced.system).poles, poles[poles != 0]
    return float(np.abs(found / poles[:, None] - 1).min(axis=1).max(initial=0.0))


def sound_count(system: System, *, oscillating: bool = False) -> int | None:
    """How many modes of a reduced system are the structure's, and not static deflections."""
    if not (view := law_view(system)).is_reduced:
        return None
    with collected_warnings():  # they are given for the modes that are then used
        omega = complex_modes(view.system, oscillating=oscillating).omega
    return max(int(np.count_nonzero(omega <= view.band)), 1)


def on_basis_of(view: ReducedView, small: System) -> ReducedSystem:
    """Other equations in the same coordinates, which answer in the same full DOFs."""
    full = view.full
    if full.dampers and not small.dampers:
        with collected_warnings():  # responses list the full model's dampers, and these have none
            full = with_dampers(full, ())
    changed = replace(view, full=full, system=small, remake=None, origin=view.origin or view)
    return ReducedSystem(changed)


def held_influence(view: View, influence: Array | None) -> Array | None:
    """The ground's motion in a view's coordinates; None if it is unknown or not in the basis."""
    if influence is None:
        return None
    moved = view.coordinates(influence[:, None])[:, 0]
    is_held = np.abs(view.expand(moved) - influence).max() <= 1e-5 * np.abs(influence).max()
    return moved if is_held else None
