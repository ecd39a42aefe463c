"""Reduce a model to its lowest modes and the static deflections under its loads."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense
from dashpot._messages import argument, collected_warnings
from dashpot._model.devices.scope import require_scope
from dashpot._model.dofs import GROUND, Influence, OutputsLike
from dashpot._model.elements import direction_matrix
from dashpot._model.entry import public_analysis
from dashpot._model.excitation import ground_influence
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.materials.inner import is_rational
from dashpot._model.outputs import as_outputs
from dashpot._model.reduced_system import (
    ReducedSystem,
    law_view,
    own_full_model,
    viscous_view,
)
from dashpot._model.system import System, analysis, dof_table
from dashpot._model.view import ReducedView
from dashpot._modes.complex import complex_modes
from dashpot._modes.real import modes_at_rest
from dashpot._modes.selection import DEFAULT_COUNT, Selection, selected
from dashpot._reduction.reducer import Reducer
from dashpot._reduction.residuals import Residuals

MOST_LOADS = 200
SAFETY = 2.0  # times the change that a finer basis makes
_MOST_LINES = 60
SAMPLED_ROWS = 200
_MATERIAL_GOAL = 1e-3  # of a motion, by energy; a pole's error is its square
_MOST_PER_VECTOR = 5  # vectors that materials may add for each mode or load


@public_analysis
def reduce(
    system: System,
    *,
    count: int | None = None,
    max_omega: float | None = None,
    max_frequency_hz: float | None = None,
    inputs: OutputsLike | None = None,
    influence: Influence | None = None,
) -> ReducedSystem:
    """Reduce a model to its lowest modes and the static deflections under its loads.

    The loads are the dampers, the forces at `inputs`, and ground motion if `inputs` holds "ground"
    or `influence` is given. Materials keep their laws, and add the deflections by which they
    change those modes.

    Parameters
    ----------
    system : System
        The model.
    count : int, optional
        The number of modes to keep. Default: 20, unless a frequency is given.
    max_omega, max_frequency_hz : float, optional
        Keep only the modes up to this frequency, in rad/s or in Hz.
    inputs : str, pair, mapping, or a list of them, optional
        Where forces will act, or "ground".
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.

    Returns
    -------
    ReducedSystem
        A small system that takes and gives the DOF labels of `system`.

    Examples
    --------
    >>> import dashpot as dp
    >>> tower = dp.shear_building(masses=[1] * 100, stiffnesses=[1e4] * 100)
    >>> dp.reduce(tower, count=5, inputs="floor100").n_dofs
    6
    """
    system = own_full_model(system, "reduce")
    wanted = selected(count, max_omega, max_frequency_hz)
    named = [] if inputs is None else as_outputs(inputs)
    forces = [item for item in named if not (isinstance(item, str) and item == GROUND)]
    if len(forces) > MOST_LOADS:
        raise ModelError(
            f"inputs names {len(forces)} loads, and each adds a coordinate. Name at most "
            f"{MOST_LOADS}; a mapping from DOFs to weights is one load."
        )
    motions = np.zeros((system.n_dofs, 0))
    if influence is not None or len(forces) < len(named):
        motions = ground_influence(system, influence)[:, None]
    loads = dense(direction_matrix(forces, dof_table(system)))
    return ReducedSystem(reduce_for(wanted, loads, motions, system))


def reduce_for(wanted: Selection, loads: Array, motions: Array, system: System) -> ReducedView:
    """`reduce`, for columns of forces and of ground motions."""
    require_scope(system, "reduce")  # a reduced system's `replace` comes here with other devices
    if wanted.is_all:
        wanted = Selection(DEFAULT_COUNT, np.inf)
    shapes, highest = _kept_shapes(system, wanted)
    reducer = Reducer(system, shapes, loads, motions)
    if reducer.residuals:
        highest = _enriched(reducer.residuals, reducer.size, shapes.shape[1], wanted)
    reduced = reducer.reduced()
    driving = reducer.loads
    if not driving.size:
        # With no load named, the modes' own inertia shows what the damping couples in.
        driving = system.M @ shapes.sum(axis=1, keepdims=True)
        reducer = reducer if reducer.residuals else Reducer(system, shapes, driving, motions)
    finer = finer_reduction(reducer, reduced)
    return replace(
        reduced,
        highest=highest or np.inf,
        error_estimate=_steady_error(reduced, finer, driving, highest),
        finer=finer,
        remake=partial(reduce_for, wanted, loads, motions),
    )


def _enriched(residuals: Residuals, size: int, n_modes: int, wanted: Selection) -> float:
    """Add what the materials do to the modes at rest, and give the top of the band in rad/s."""

    def top() -> float:
        """The last mode comes down to its own frequency as the basis grows."""
        return min(
            np.inf if wanted.count is None else residuals.frequency(n_modes - 1), wanted.limit
        )

    for _ in range(_MOST_PER_VECTOR):
        residuals.keep_to((0.0, top()))
        residuals.grow(size, _MATERIAL_GOAL)
    highest = top()
    residuals.keep_to((0.0, 1.5 * highest))  # for the finer reduction
    return highest


def finer_reduction(reducer: Reducer, reduced: ReducedView) -> ReducedView:
    """A reduction about thrice as large, to measure this one against."""
    # Materials have made it that much larger already.
    reducer.grow(int((0.5 if reducer.residuals else 2) * reduced.system.n_dofs) + 10)
    return reducer.reduced()


def _kept_shapes(system: System, wanted: Selection) -> tuple[Array, float]:
    """Real vectors that span the wanted modes, and the top of their band in rad/s."""
    limit = wanted.limit if np.isfinite(wanted.limit) else None
    if analysis(system).has_real_modes:
        real = modes_at_rest(system, wanted)
        shapes, omega = real.shapes, np.sqrt(np.abs(real.omega_squared))
    else:
        damped = complex_modes(elastic_at(system, 0.0), count=wanted.count, max_omega=limit)
        shapes, omega = np.hstack([damped.shapes.real, damped.shapes.imag]), damped.omega
    if not len(omega):
        raise ModelError(
            f"No mode lies below {wanted.limit / (2 * np.pi):.6g} Hz. Raise the frequency, or "
            f"give {argument('count')}."
        )
    return shapes, float(omega.max() if limit is None or len(omega) == wanted.count else limit)


def sampled(count: int, most: int = SAMPLED_ROWS) -> Array:
    """Up to `most` positions, spread without a period that could match a node's components."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, most), replace=False))


def _steady_error(reduced: ReducedView, finer: ReducedView, loads: Array, highest: float) -> float:
    """Compare the two at the resonances and between them, at the loads and at spread DOFs."""
    with collected_warnings():
        # Materials are taken at the top of the band, where a reduction is at its worst.
        poles = complex_modes(elastic_at(finer.system, highest)).poles
    highest = highest or float(np.abs(poles[poles != 0]).min(initial=1.0))
    peaks = poles[(poles.imag > 0) & (poles.imag <= highest)][-_MOST_LINES:]
    lines = 1j * np.append(peaks.imag, np.linspace(0, highest, 13)[1:])
    # An undamped peak has no height to compare, so the lines keep a little to its right.
    is_undamped = (np.abs(lines[:, None] - poles) < 1e-6 * np.abs(poles)).any(axis=1)
    lines += 1e-3 * np.abs(lines) * is_undamped
    rows = np.union1d(sampled(len(loads)), np.abs(loads).argmax(axis=0))
    motions = []
    for model in (reduced, finer):
        pencil, forces = analysis(model.system).pencil, model.project(loads)
        solved = [np.linalg.solve(pencil.at(s), forces) for s in lines]
        motions.append(model.basis[rows] @ np.array(solved))
    change, peak = (np.abs(x).max(axis=(0, 1)) for x in (motions[0] - motions[1], motions[1]))
    return SAFETY * float((change / np.where(peak > 0, peak, 1.0)).max())


def reduced_view(
    system: System, *, keeps_laws: bool = False, **options: Any
) -> tuple[ReducedView, ReducedView]:
    """What `reduce` makes, and the finer reduction to check a result against.

    If all its materials are Prony series, they become inner nodes unless it `keeps_laws`.
    """
    view = law_view(reduce(system, **options))
    assert isinstance(view, ReducedView) and view.finer is not None
    if keeps_laws or not is_rational(system):
        return view, view.finer
    return cast(ReducedView, viscous_view(view)), cast(ReducedView, viscous_view(view.finer))
