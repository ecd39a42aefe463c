"""Choose the sizes and places of viscous dampers."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._design.dampers.candidates import Candidates, resolve_candidates, resolve_modes
from dashpot._design.dampers.objectives.base import Objective
from dashpot._design.dampers.request import Request, resolve_limits, whole_number
from dashpot._design.dampers.result import DamperDesign
from dashpot._design.dampers.search import Limits, Search
from dashpot._design.materials import TooManyStatesError, as_viscous, has_many_nodes, weighed_modes
from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array, dense, read_only
from dashpot._linalg.threads import threads_for_search
from dashpot._linalg.tolerances import DESIGN_GOAL, EXACT_GOAL, UNDAMPED, UNUSABLE
from dashpot._messages import advice, argument, collected_warnings, listed, warn, warns_once
from dashpot._model.devices.scope import require_scope
from dashpot._model.dofs import Influence, OutputsLike, within_limit
from dashpot._model.elements import direction_matrix
from dashpot._model.excitation import resolve_inputs
from dashpot._model.ground.motion import Motion, as_motions
from dashpot._model.materials.inner import is_rational
from dashpot._model.materials.series import Series
from dashpot._model.materials.tables import has_tables
from dashpot._model.outputs import as_outputs
from dashpot._model.reduced_system import full_model
from dashpot._model.system import (
    System,
    analysis,
    dof_table,
    materials_of,
    plain_damping,
    require_system,
    viscous_dampers,
)
from dashpot._model.view import ReducedView
from dashpot._modes.complex import complex_modes
from dashpot._modes.real import lowest_of_either
from dashpot._modes.selection import selected
from dashpot._reduction.choice import is_worth_reducing, sparse_sizes
from dashpot._reduction.reduce import MOST_LOADS, reduce_for
from dashpot._response.random.psd import KanaiTajimi
from dashpot._response.time.loads import suite_loads

_LOWEST_MODES = 10  # of a large model, where none are chosen
_MOST_RESTARTS = 1000
_SPARE_MODES = (10, 40, 100)
_FEW_TRIALS = 2  # what a search costs beyond one on a reduction, at the least
_ROUGH_SERIES = 0.2
_BY_LAWS = ("resonance", "damping")  # the objectives that need no inner nodes
_SPARE_WITH_MATERIALS = (2, 10, 30)  # each coordinate brings an inner state for every term


@warns_once()
def optimize_dampers(
    system: System,
    locations: OutputsLike,
    *,
    budget: float,
    objective: str,
    outputs: OutputsLike | None = None,
    max_c: ArrayLike | None = None,
    max_count: int | None = None,
    modes: Iterable[int] | int | None = None,
    inputs: OutputsLike | None = None,
    influence: Influence | None = None,
    psd: ArrayLike | KanaiTajimi | None = None,
    frequency_hz: ArrayLike | None = None,
    interpolation: str | None = None,
    records: Motion | Iterable[Motion] | None = None,
    restarts: int = 3,
    seed: int = 0,
    brace_stiffness: ArrayLike | None = None,
    quantity: str = "displacement",
) -> DamperDesign:
    """Size and place viscous dampers within a budget.

    The search runs from a uniform layout and from random ones. A loss factor or a fractional law
    goes through a Prony series that is fitted at the modes that count, except for "resonance"
    and "damping", which use the law itself.

    Parameters
    ----------
    system : System
        The model.
    locations : list
        Where a damper may go: pairs of DOFs, single DOFs (to the ground) or mappings of weights.
    budget : float
        The most that the new coefficients may add up to.
    objective : str
        "energy" and "damping" are about modes. "rms", "resonance" and "peak" are about outputs
        under a load.
    outputs : str, pair, mapping, or a list of them, optional
        For "rms", "resonance" and "peak": the motions to keep small. Default: every DOF, or for
        acceleration every DOF with mass.
    max_c : float or array, optional
        The largest coefficient, for all locations or for each.
    max_count : int, optional
        The most dampers to add.
    modes : int or list of int, optional
        For "energy" and "damping": the modes that count, from 0.
    inputs : str, pair, mapping, or a list of them, optional
        For "rms" and "resonance": where forces act. Default: "ground".
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
    psd, frequency_hz, interpolation : optional
        For "rms": the load's density, as in `random_response`. Default: white noise of 1.
    records : Record, GroundMotion, or a list of them, optional
        For "peak": the ground motions.
    restarts : int, default 3
        The number of random starts, up to 1,000.
    seed : int, default 0
        Chooses those starts.
    brace_stiffness : float or array, optional
        The brace in series with each new damper, for all locations or for each. Default: rigid.
    quantity : str, default "displacement"
        For "rms", "resonance" and "peak": the outputs' "displacement", or their "acceleration",
        which includes the ground's own.

    Returns
    -------
    DamperDesign
        The coefficients and the damped system, beside no dampers and a uniform layout.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> storeys = [("ground", "floor1"), ("floor1", "floor2")]
    >>> design = dp.optimize_dampers(frame, storeys, budget=10, objective="energy")
    >>> design.c.round(1).tolist()
    [7.2, 2.8]
    """
    require_scope(require_system(system), "optimize_dampers")
    system = full_model(system)
    # Outputs and inputs are read more than once, which an iterator would not survive.
    outputs, inputs = (list(x) if isinstance(x, Iterator) else x for x in (outputs, inputs))
    spectrum = psd, frequency_hz, interpolation
    motions = None if records is None else as_motions(records)
    request = Request(
        objective, outputs, resolve_modes(modes), inputs, influence, *spectrum, motions, quantity
    )
    candidates = resolve_candidates(system, locations, brace_stiffness)
    limits = resolve_limits(budget, max_c, max_count, len(candidates))
    starts = whole_number(restarts, "restarts", 0), whole_number(seed, "seed", 0)
    within_limit(restarts, argument("restarts"), _MOST_RESTARTS)
    design = None
    if _must_reduce(system) and objective != "resonance":
        design = _through_reduction(candidates, request, limits, starts)
    elif _gains_by_reduction(system, request):
        # The whole model gives the better reason for any refusal.
        with suppress(ModelError, AccuracyError), collected_warnings():
            found = _through_reduction(candidates, request, limits, starts)
            design = found if found.check_error <= EXACT_GOAL else None
    if design is None:
        design = _designed(candidates, request, limits, starts)
    _report(design)
    return design


def _must_reduce(system: System) -> bool:
    return analysis(system).is_large or has_many_nodes(system)


def _gains_by_reduction(system: System, request: Request) -> bool:
    """Whether to search on a reduction of a model that could be searched whole."""
    if request.objective == "resonance" or (request.is_modal and request.modes is None):
        return False
    sizes = None if materials_of(system) else sparse_sizes(system)
    return sizes is not None and is_worth_reducing(system, _FEW_TRIALS * sizes.poles_cost)


def _reductions(
    system: System, needed: int, places: list[Any], motions: Array
) -> Iterator[ReducedView]:
    """Ever larger reductions, each with a finer one to check it.

    A model that is not large must keep its accuracy, so its search starts on the finer ones.
    """
    loads = dense(direction_matrix(places, dof_table(system)))
    spares = _SPARE_WITH_MATERIALS if has_many_nodes(system) else _SPARE_MODES
    counts = (selected(needed + spare, None, None) for spare in spares)
    views = (reduce_for(count, loads, motions, system) for count in counts)
    if _must_reduce(system):
        return views
    finer = (view.finer or view for view in views)
    return (replace(one, finer=other) for one, other in pairwise(finer))


def _through_reduction(
    candidates: Candidates, request: Request, limits: Limits, starts: tuple[int, int]
) -> DamperDesign:
    """Take more modes until the reduced model's value is that of the full one."""
    system, loads = candidates.system, candidates.places
    along = np.zeros((system.n_dofs, 0))
    if request.records:
        along = suite_loads(system, request.records, request.influence)[0].excitation.influences
    elif not request.is_modal:
        along = resolve_inputs(system, request.loads, request.influence).influences
        if not along.size:
            loads += as_outputs(request.loads)
    if len(loads) > MOST_LOADS:
        raise ModelError(
            f"A large model is reduced, and takes at most {MOST_LOADS} locations and inputs "
            f"together, not {len(loads)}."
        )
    notes: tuple[str, ...] = ()
    if request.is_modal and request.modes is None:
        lowest = np.flatnonzero(lowest_of_either(system, _LOWEST_MODES).omega != 0)
        request = replace(request, modes=lowest if len(lowest) else np.arange(1))
        notes = (f"The model is large, so only its lowest {_LOWEST_MODES} modes count.",)
        warn(f"{notes[0]} Choose others with {advice('modes', '--modes N or --mode N')}.")
    needed = _LOWEST_MODES if request.modes is None else int(request.modes[-1]) + 1
    goal = DESIGN_GOAL if _must_reduce(system) else EXACT_GOAL
    earlier, best, error = None, None, np.inf
    for view in _reductions(candidates.view.full, needed, loads, along):
        try:
            design = _designed(replace(candidates, view=view), request, limits, starts, earlier)
        except TooManyStatesError:
            if best is None:
                raise
            break
        # No basis cures what is left of a series' error.
        has_stalled = design._series_error > 0 and design.check_error > error / 2
        best, error = view, design.check_error
        if error <= max(goal, design._series_error) or has_stalled:
            break
        # The other objectives take their baselines from the full model, so those stand.
        earlier = None if request.objective == "energy" else design
    assert best is not None
    analysis(best.full).warn_of_rounding()
    method = f"{design.method}, reduced to {best.system.n_dofs} coordinates"
    return replace(design, method=method, _notes=(*design._notes, *notes))


def _designed(
    candidates: Candidates,
    request: Request,
    limits: Limits,
    starts: tuple[int, int],
    earlier: DamperDesign | None = None,
) -> DamperDesign:
    uniform, series = limits.uniform, Series(candidates.small)
    weigh = partial(request.importance, candidates)
    if request.objective == "damping" and has_tables(candidates.small):
        weighed_modes(candidates.view, weigh)
    if request.objective not in _BY_LAWS:
        is_slow = request.objective == "rms" and request.quantity == "displacement"
        found = as_viscous(candidates.view, weigh, _fewer_states(request), is_slow=is_slow)
        candidates, series = replace(candidates, view=found.view), found.series
    if analysis(candidates.small).has_real_modes and not analysis(candidates.small).is_large:
        _ = analysis(candidates.small).basis  # solved once here, and handed on to every trial
    objective = request.on(candidates, uniform)
    with collected_warnings():
        uniform_value = earlier.uniform_value if earlier else objective.baseline(uniform)
    if objective.is_hopeless(uniform_value):
        raise _undamped_error(objective, uniform, "No location damps", "Add a location that does")
    if uniform_value == 0:
        raise ModelError("The load does not move the outputs at all, so every design is as good.")
    with threads_for_search(candidates.small.n_dofs):
        c, is_converged = Search(objective, limits).run(*starts)
        caution = objective.caution(c)
    with collected_warnings():
        value = objective.checked(c)
        bare_value = earlier.bare_value if earlier else objective.baseline(0 * c)
    if objective.is_hopeless(value) and limits.count < len(c):
        fault = f"The best design with {argument('max_count', limits.count)} does not damp"
        raise _undamped_error(objective, c, fault, "Allow more dampers")
    gap = abs(objective.value(c) - value) / (abs(value) or abs(uniform_value))
    if request.objective in ("energy", "peak"):  # their checks go through a series too
        gap = max(gap, series.error)
    notes = ["The model's own dampers stay in all three."] * bool(candidates.system.dampers)
    if limits.count < len(c):
        notes.append(
            f"The uniform layout uses all {len(c)} locations, whatever {argument('max_count')} is."
        )
    return DamperDesign(
        c=read_only(c),
        value=value,
        system=candidates.fitted(c),
        damper_labels=candidates.labels,
        objective=request.objective,
        quantity=None if request.is_modal else request.quantity,
        budget=limits.budget,
        bare_value=bare_value,
        uniform_c=read_only(uniform),
        uniform_value=uniform_value,
        is_converged=is_converged,
        method=series.method(objective.method),
        check_error=gap if np.isfinite(gap) else np.inf,
        _meaning=objective.meaning,
        _notes=tuple(notes),
        _caution=caution,
        _series_error=series.error,
    )


def _fewer_states(request: Request) -> str:
    fewer = f"lower modes, with {advice('modes', '--modes N')}" if request.is_modal else "inputs"
    return (
        f"Name fewer locations or {fewer}, or give a Prony series of fewer terms. The objectives "
        '"resonance" and "damping" need no states.'
    )


def _undamped_error(objective: Objective, c: Array, fault: str, remedy: str) -> ModelError:
    with collected_warnings():
        table = complex_modes(objective.candidates.fitted_small(c))
    if (table.kind == "unstable").any():
        number = np.argmax(table.kind == "unstable") + 1
        return ModelError(
            f"Mode {number} is unstable even with the budget spread "
            'over the locations. Look for a stable design with the objective "damping".'
        )
    counts = table.pole_index[:, 1] >= 0  # as in `modes`, first-order rows have no number
    rows = np.flatnonzero(np.abs(table.zeta[counts]) < UNDAMPED)
    if objective.modes is not None and np.isin(rows, objective.modes).any():
        rows = np.intersect1d(rows, objective.modes)
    names = [f"{row + 1} ({table.frequency_hz[counts][row]:.6g} Hz)" for row in rows]
    which = f"mode{'s' * (len(names) > 1)} {listed(names)}" if names else "the slowest motion"
    outcome = "stays at zero" if not objective.is_smooth else "is infinite"
    return ModelError(
        f"{fault} {which}, so the objective {outcome}. {remedy}, give the model some damping of "
        "its own, or leave that mode out. A budget so large that the dampers lock does this too."
    )


def _report(design: DamperDesign) -> None:
    """Say whatever stands between this design and its use."""
    if not is_rational(design.system) and design.objective not in _BY_LAWS:
        # The other values come from the check, and a design is flat around its optimum.
        if design.check_error > (UNUSABLE if design.objective == "energy" else _ROUGH_SERIES):
            warn(
                f"The search's model is off by {design.check_error:.0%} ({design.method}), so "
                "better designs may exist. No series follows this law over so wide a band. The "
                'objectives "damping" and "resonance" use the law itself.'
            )
    elif design.check_error > DESIGN_GOAL:
        message = (
            f"The search's value differs by {design.check_error:.1e} from the check on the design "
            f"({design.method}), so better designs may exist. The value given is the check's."
        )
        if design.check_error > UNUSABLE:
            raise AccuracyError(message, design)
        warn(message)
    if not design.c.any():
        warn("No damper at these locations improves the objective, so none is added.")
    if design._caution:
        warn(design._caution)
    if not design.is_converged:
        warn(
            "The search did not converge: this is the best design found, but small changes may "
            "improve it. Try more restarts or another seed."
        )
    if design.objective not in ("energy", "rms"):  # those are finite only when it is stable
        _warn_if_unstable(design.system)


def _warn_if_unstable(system: System) -> None:
    has_sources = plain_damping(system) is not None or any(
        damper.c < 0 for damper in viscous_dampers(system)
    )
    if analysis(system).has_real_modes and not has_sources:
        return
    try:
        with collected_warnings():
            kinds = complex_modes(
                system, count=_LOWEST_MODES if _must_reduce(system) else None
            ).kind
    except AccuracyError as error:
        warn(f"Whether this design is stable could not be checked. {error}")
        return
    if (kinds == "unstable").any():
        warn(f"Mode {np.argmax(kinds == 'unstable') + 1} is unstable in this design.")
