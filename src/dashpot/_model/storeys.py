"""The floors of a model: their heights, and the massless nodes that are none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix
from dashpot._linalg.factorising.lu import factorise_lu
from dashpot._messages import advice, listed, warn
from dashpot._model.dofs import FLOOR_LABEL, Output, component_of
from dashpot._model.elements import YieldingSpring, acts_on, direction_matrix
from dashpot._model.springs import has_storeys, spring_places
from dashpot._model.system import System, analysis, dof_table, origin_of, stored
from dashpot._model.units import METRES_IN

_USUAL_HEIGHTS = (0.1, 60.0)  # m, of the tallest storey: from a model on a desk to a tower's tier
_FREE_PIVOT = 1e-11  # with a unit diagonal; what rounding leaves of a free body's zero
_BACKWARD = 0.05  # of the largest static drift: more than a podium's backstay gives


@dataclass(frozen=True)
class _Stack:
    """The floors that move along one axis, from the ground up."""

    axis: str  # empty, unless the labels are node:component
    floors: list[int]
    heights: Array
    along: Array  # which DOFs move with it


def heights_of(system: System) -> dict[str, float]:
    """The height of the storey below each floor, in the order of the storeys; empty if unknown."""
    return {system.dofs[at]: height for at, height in origin_of(system).storeys}


@stored
def _stacks(system: System) -> list[_Stack]:
    storeys, found = origin_of(system).storeys, []
    axes = np.array([component_of(dof) for dof in system.dofs] if storeys else [])
    for axis, group in groupby(storeys, key=lambda floor: str(axes[floor[0]])):
        floors, heights = zip(*group, strict=True)
        found.append(_Stack(axis, list(floors), np.array(heights), axes == axis))
    return found


def storey_labels(system: System) -> tuple[str, ...]:
    """A name for each storey that has a height, with its axis if the model has several."""
    return tuple(
        f"storey{at + 1} {stack.axis}".strip()
        for stack in _stacks(system)
        for at in range(len(stack.floors))
    )


def _initial_stiffness(system: System) -> Matrix:
    """K at rest with the yielding springs, which may be all that holds a floor."""
    springs = [one for one in system.dampers if isinstance(one, YieldingSpring)]
    links = sparse.csr_array(direction_matrix([*map(acts_on, springs)], dof_table(system)))
    K = sparse.csr_array(analysis(system).explicit.K)
    return K + (links * np.array([one.k for one in springs])) @ links.T


@stored
def _floor_numbers(system: System) -> Array:
    """The floor, from 1, that carries each DOF, such as an absorber's; -1 for a mass on none."""
    numbers, K = np.zeros(system.n_dofs, dtype=int), sparse.csr_array(_initial_stiffness(system))
    for stack in _stacks(system):
        numbers[stack.floors] = 1 + np.arange(len(stack.floors))
        others = np.flatnonzero(stack.along & (numbers == 0))
        if len(others) and has_storeys(system):
            links, to_ground = abs(K)[others], (K @ (1.0 * stack.along))[others]
            count, groups = connected_components(links[:, others], directed=False)
            for group in (np.flatnonzero(groups == number) for number in range(count)):
                (held,) = np.nonzero(links[group][:, stack.floors].sum(axis=0))
                if len(held) == 1 and to_ground[group].sum() <= 1e-9 * links[group].sum():
                    numbers[others[group]] = held[0] + 1
        numbers[stack.along & (numbers == 0) & (system.M.diagonal() != 0)] = -1
    return numbers


def has_storey_forces(system: System) -> bool:
    """Whether every mass is on a floor, so that what is above each storey is known."""
    return bool(_floor_numbers(system).min() >= 0)


def storey_weights(system: System, name: str) -> Array:
    """(dof, storey): the weights of a drift ratio, or a unit slide or tilt of all above a foot."""
    if not _stacks(system):
        how = advice("heights= to shear_building or system.replace", "heights in the model file")
        raise ModelError(f"{name} needs the height of each storey. Give {how}.")
    if name != "drift_ratio" and not has_storey_forces(system):
        raise ModelError(
            f"{name} adds up the forces on the floors above a storey, and this model has mass "
            "that is on no floor, and hangs from none. Only base_shear is known."
        )
    _warn_of_heights(system)
    columns = []
    for stack in _stacks(system):
        count, levels = len(stack.floors), np.append(0.0, np.cumsum(stack.heights))
        if name == "drift_ratio":
            columns.append(np.zeros((system.n_dofs, count)))
            columns[-1][stack.floors] = (np.eye(count) - np.eye(count, k=1)) / stack.heights
        else:
            levers = levels[_floor_numbers(system) * stack.along, None] - levels[:-1]
            columns.append(levers.clip(0) if name == "overturning" else 1.0 * (levers > 0))
    return np.hstack(columns)


@stored
def _warn_of_heights(system: System) -> None:
    """Of the slips that would give plausible ratios: unit, levels, order and a missing floor."""
    for stack in _stacks(system):
        heights, unit = stack.heights, system.length_unit
        if not _USUAL_HEIGHTS[0] <= heights.max() * METRES_IN[unit] <= _USUAL_HEIGHTS[1]:
            warn(f"A storey is {heights.max():g} {unit} high, by the model's length_unit.")
        # The lowest is no guide, since an isolation layer is far lower than a storey.
        if len(heights) > 2 and (np.diff(heights) > 0).all() and heights[-1] > 1.3 * heights[1]:
            warn(
                f"The heights rise steadily from {heights[0]:g} to {heights[-1]:g}, as the floors' "
                "levels would. Each is taken as the height of one storey."
            )
        with suppress(np.linalg.LinAlgError):  # a free body has no order to check
            solve = factorise_lu(_initial_stiffness(system), least_pivot=_FREE_PIVOT)
            drifts = np.diff(solve(system.M @ (1.0 * stack.along))[stack.floors])
            for at in np.flatnonzero(drifts < -_BACKWARD * np.abs(drifts).max(initial=0))[:1]:
                lower, upper = (system.dofs[floor] for floor in stack.floors[at : at + 2])
                warn(
                    f"The heights put {upper} above {lower}, but it sways less under a steady "
                    "load. List the floors from the ground up, or the storey results are wrong."
                )
    if has_storeys(system) and len(loose := np.flatnonzero(_floor_numbers(system) < 0)):
        warn(
            f"The heights leave out the mass at {listed([system.dofs[at] for at in loose])}. "
            "If that is a floor, a drift ratio spans two storeys: give it a height too."
        )


def unseen_directions(system: System, weights: Matrix, influences: Array) -> list[int]:
    """The ground's directions, as columns, that move none of the DOFs of these drifts.

    Drifts along two axes cover the plan, so a third direction is the vertical.
    """
    dofs = np.flatnonzero(abs(weights).sum(axis=1))
    if len({component_of(system.dofs[at]) for at in dofs} - {"rotation"}) > 1:
        return []
    return np.flatnonzero(~influences[dofs].any(axis=0)).tolist()


@stored
def helper_labels(system: System) -> frozenset[str]:
    """The massless nodes of a lumped model, such as a brace's, and the springs that end at one."""
    is_massless = system.M.diagonal() == 0
    if not is_massless.any() or is_massless.all() or not has_storeys(system):
        return frozenset()
    floors = heights_of(system)
    is_massless &= [dof not in floors and not FLOOR_LABEL.fullmatch(dof) for dof in system.dofs]
    springs = (
        label
        for label, place in spring_places(system).items()
        if is_massless[list(dof_table(system).weights(place))].any()
    )
    return frozenset([*(system.dofs[at] for at in np.flatnonzero(is_massless)), *springs])


def floor_outputs(system: System) -> list[Output] | None:
    """The DOFs without the helper nodes, or None if it has none."""
    helpers = helper_labels(system)
    return [dof for dof in system.dofs if dof not in helpers] if helpers else None


def of_floors(labels: Sequence[str], helpers: frozenset[str]) -> Array:
    """Which rows belong to no helper node; all of them, if that would leave none."""
    is_kept = np.array([label not in helpers for label in labels], dtype=bool)
    return is_kept if is_kept.any() else ~is_kept
