"""A classically damped structure with the masses and the poles of a given one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from dashpot._design.equivalent import modal
from dashpot._design.equivalent import rayleigh as series
from dashpot._design.equivalent.layout import layout_twin, require_layout
from dashpot._design.equivalent.poles import EXACT, Oscillators, massless_beta, oscillators_of
from dashpot._design.equivalent.result import EquivalentStructure, added_pole_note
from dashpot._design.equivalent.stand_in import stand_in
from dashpot._design.large import has_materials, on_basis_of, reduce_keeping_poles, sound_count
from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._messages import argument, warn
from dashpot._model.checks.matrices import require_choice
from dashpot._model.damping.laws import Rayleigh
from dashpot._model.entry import public_analysis
from dashpot._model.reduced_system import ReducedSystem, full_model, law_view, view_of
from dashpot._model.system import System, analysis, origin_of
from dashpot._model.view import ReducedView
from dashpot._modes.complex import ComplexModes, complex_modes, unlisted_growth
from dashpot._modes.selection import mode_count
from dashpot._modes.verdict import classify_damping

_HARMLESS = 1e-5  # share of a pole that rounding may cost without a warning
FORMS = ("auto", "rayleigh", "modal", "layout")
_SOLVE_AGAIN_UP_TO = 200  # DOFs; larger twins are measured by their residuals where those suffice


@public_analysis
def equivalent(
    system: System,
    *,
    form: str = "auto",
    modes: Iterable[int] | None = None,
    middle_spring: float | None = None,
    branch: str | None = None,
    count: int | None = None,
) -> EquivalentStructure:
    """Find a classically damped structure with the same M and the same poles.

    Of a model with materials it keeps the poles that oscillate, and "auto" is "modal". Modes are
    then counted as in `complex_modes(system, oscillating=True)`.

    Parameters
    ----------
    system : System
        The model.
    form : str, default "auto"
        "rayleigh" keeps each ω and fits C = α M + β K, which is exact for two masses. "modal" keeps
        every pole. "layout" changes only the values of the springs, and adds modal damping. "auto"
        leaves a classical system alone, and takes "rayleigh" if exact, else "modal".
    modes : list of int, optional
        For "rayleigh": the rows of `complex_modes` to fit, from 0. Default: all.
    middle_spring : float, optional
        For "rayleigh" with two masses: picks the solution with this spring between them.
    branch : str, optional
        With `middle_spring`: the mass, "first" or "second", with the greater K_ii / m_i.
    count : int, optional
        First reduce to a model with so many of the lowest poles, as a large one always is. The
        result can be shaken. To load it with forces, pass `reduce(system, inputs=...)` instead.

    Returns
    -------
    EquivalentStructure
        The new system, its springs and dampers, and the error of each pole.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> frame = frame.replace(dampers=[dp.Damper("floor1", c=5)])
    >>> twin = dp.equivalent(frame)
    >>> twin.form, bool(twin.pole_error < 1e-9)
    ('rayleigh', True)
    """
    require_choice(form, "form", FORMS)
    if branch is not None:
        require_choice(branch, "branch", series.BRANCHES)
    count = mode_count(system, count)
    is_reduced = count is not None or law_view(system).is_reduced
    if is_reduced and (form == "layout" or middle_spring is not None):
        raise ModelError(
            "A reduced model has no layout of springs to keep or choose, and a large one is "
            "always reduced. Use the modal or the rayleigh form."
        )
    _check_options(system, form, modes, middle_spring, branch)
    if has_materials(system):
        count = count or sound_count(system, oscillating=True)
        return _of_materials(system, form, modes, middle_spring, branch, count)
    if is_reduced:
        return _of_reduced(system, form, modes, count)
    original = complex_modes(system)
    target = oscillators_of(original)
    if origin_of(view_of(system).system).n_inner:  # no classical structure relaxes as a brace does
        target = replace(target, first_order=np.zeros(0))
    chosen = series.chosen_modes(modes, target)
    # The classical solver is tried first wherever it applies.
    may_be_classical = original.method == "classical" or system.n_dofs <= _SOLVE_AGAIN_UP_TO
    verdict = (
        classify_damping(system)
        if may_be_classical or analysis(system).modal_form is None
        else None
    )
    is_classical = verdict is not None and bool(verdict.is_classical)
    rayleigh = None if verdict is None else verdict.rayleigh
    if is_classical and middle_spring is None and (form != "rayleigh" or rayleigh is not None):
        form = form if form != "auto" else "modal" if rayleigh is None else "rayleigh"
        errors = read_only(np.zeros(len(original.poles)))
        return EquivalentStructure(
            system, form, "unchanged", errors, rayleigh, original, original.poles
        )

    frame = system
    if not analysis(system).has_real_modes:
        frame = system.replace(K=(system.K + system.K.T) / 2, C=None, damping=None, dampers=())
    beta = massless_beta(frame, target)
    if form == "layout":
        twin = layout_twin(system, target, beta)
        return _warned(_measured(twin, "layout", "least-squares", original, target))
    if form != "modal":
        fit = series.fitted_rayleigh(target, chosen)
        # β K would give massless DOFs poles that the original has not.
        is_exact = len(target.rows) == system.n_dofs and series.gives_poles(
            np.array([fit.alpha, fit.beta]), target
        )
        if form == "rayleigh" or is_exact:
            if series.is_two_masses(system):
                K = series.two_mass_stiffness(system, target, middle_spring, branch)
                bare = system.replace(K=K, damping=None, precision=None)
                method = "closed-form"
            elif is_classical:
                bare, method = system, "least-squares"
            else:
                shapes = modal.matched_shapes(frame, original, target)
                bare, method = modal.undamped_twin(frame, shapes, target), "least-squares"
            twin = series.fitted_twin(bare, fit, target)
            return _measured(twin, "rayleigh", method, original, target)
    shapes = modal.matched_shapes(frame, original, target)
    bare = modal.undamped_twin(frame, shapes, target)
    twin = modal.with_rates(bare, shapes.inertia, target.stiffness, target.rate, beta)
    poles = modal.poles_from_shapes(twin, shapes) if system.n_dofs > _SOLVE_AGAIN_UP_TO else None
    return _warned(_measured(twin, "modal", "matched-shapes", original, target, poles))


def _of_materials(
    system: System,
    form: str,
    modes: Iterable[int] | None,
    middle_spring: float | None,
    branch: str | None,
    count: int | None,
) -> EquivalentStructure:
    original = complex_modes(full_model(system), count=count, oscillating=True)
    if len(unlisted_growth(original)):
        warn("The model is unstable in a mode that the equivalent structure does not match.")
    given = original.shapes, original.omega, original.zeta
    is_all = count is None or len(original.omega) < count
    found = stand_in(system, *given, is_all=is_all, is_reduced=count is not None)
    own, method = oscillators_of(original), "least-squares"
    if form == "layout":
        twin = layout_twin(found.frame, found.target, 0.0)
    elif form == "rayleigh":
        bare, fit = found.bare, series.fitted_rayleigh(own, series.chosen_modes(modes, own))
        if count is None and series.is_two_masses(system):
            K = series.two_mass_stiffness(found.frame, found.target, middle_spring, branch)
            bare, method = bare.replace(K=K), "closed-form"
        twin = series.fitted_twin(bare, fit, own)
    else:
        twin, form, method = found.damped, "modal", "matched-shapes"
    solved = complex_modes(twin)
    poles = oscillators_of(solved)
    if len(poles.rows) != len(found.target.rows):
        raise _miscounted(twin, poles, found.target)
    is_given = found.target.rows >= 0
    partners, errors = np.zeros(len(original.poles), dtype=complex), np.zeros(len(original.poles))
    index, paired = original.pole_index[found.target.rows[is_given]], found.target.partners(poles)
    partners[index], errors[index] = paired[is_given], found.target.errors(paired)[is_given]
    rayleigh = twin.damping if isinstance(twin.damping, Rayleigh) else None
    result = EquivalentStructure(
        found.on_dofs(twin),
        form,
        method,
        read_only(errors),
        rayleigh,
        original,
        partners,
        reduced_to=count and twin.n_dofs,
        _added_pole=float(poles.first_order[0]) if len(poles.first_order) else None,
        _of_materials=True,
    )
    warn(added_pole_note(result))
    return result if form == "rayleigh" else _warned(result)


def _miscounted(twin: System, found: Oscillators, target: Oscillators) -> AccuracyError:
    return AccuracyError(
        f"The equivalent structure has {len(found.rows)} modes, not {len(target.rows)}. "
        "Look for masses so small that rounding hides them, and set them to zero.",
        twin,
    )


def _of_reduced(
    system: System, form: str, modes: Iterable[int] | None, count: int | None
) -> EquivalentStructure:
    view = view_of(system)
    if count or not isinstance(view, ReducedView):
        view = reduce_keeping_poles(system, count)
        system = ReducedSystem(view)
    if form == "rayleigh" and modes is None and count:
        # The static deflections' own poles are not the model's, and must not steer the fit.
        index = complex_modes(view.system).pole_index
        modes = np.flatnonzero(index[:, 1] >= 0)[:count].tolist()
    found = equivalent(view.system, form=form, modes=modes)
    twin = system if found.system is view.system else on_basis_of(view, found.system)
    return replace(found, system=twin, reduced_to=system.n_dofs)


def _check_options(
    system: System, form: str, modes: object, middle_spring: object, branch: object
) -> None:
    if form != "rayleigh" and any(given is not None for given in (modes, middle_spring, branch)):
        raise ModelError(
            f"The modes to fit, the middle spring and the branch belong to the rayleigh form, "
            f"not to {form}. Add {argument('form', 'rayleigh')}."
        )
    if branch is not None and middle_spring is None:
        raise ModelError(f"Give {argument('middle_spring')} too: by default the branches coincide.")
    if middle_spring is not None and not series.is_two_masses(system):
        raise ModelError(
            "A middle spring can be chosen only for two lumped masses, that is 2 DOFs and a "
            f"positive diagonal M. This system has {system.n_dofs} DOFs."
        )
    if not analysis(system).explicit.has_symmetric_mass:
        raise ModelError(
            "M is not symmetric, so no classical structure has these masses. If the asymmetry "
            "is only rounding, state the precision; otherwise use decouple."
        )
    if form == "layout":
        require_layout(system)


def _measured(
    twin: System,
    form: str,
    method: str,
    original: ComplexModes,
    target: Oscillators,
    poles: Array | None = None,
) -> EquivalentStructure:
    """Set the twin's own poles beside the original's."""
    alone, is_unstable = np.zeros(0), False
    if poles is None:
        modes = complex_modes(twin)
        found, is_unstable = oscillators_of(modes), "unstable" in modes.kind
        if len(found.rows) != len(target.rows):
            raise _miscounted(twin, found, target)
        poles, alone = target.partners(found), found.first_order
    partners = np.full(len(original.poles), np.nan, dtype=complex)
    errors = np.full(len(original.poles), np.inf)
    index = original.pole_index[target.rows]
    partners[index], errors[index] = poles, target.errors(poles)
    index = original.pole_index[original.pole_index[:, 1] < 0, 0]
    if len(index) > len(target.first_order):
        errors[index] = np.nan  # they were left out on purpose
    elif len(alone) == len(target.first_order):
        partners[index], errors[index] = alone, np.abs(alone / target.first_order - 1)
    rayleigh = twin.damping if isinstance(twin.damping, Rayleigh) else None
    result = EquivalentStructure(
        twin, form, method, read_only(errors), rayleigh, original, partners
    )
    if len(alone) not in (0, len(target.first_order)):
        result = replace(result, _added_pole=float(alone[0]))
        warn(added_pole_note(result))
    elif is_unstable and "unstable" not in original.kind:
        is_told = form == "rayleigh" and not (alone > 0).any()  # by the fit, which names the modes
        if not is_told:
            warn("This structure is unstable, unlike the original. The modal form is not.")
    return result


def _warned(result: EquivalentStructure) -> EquivalentStructure:
    """Say so if a form that aims at every pole has missed one."""
    if result.pole_error <= (EXACT if result.form == "layout" else _HARMLESS):
        return result
    miss = f"a pole is off by {result.pole_error:.2g} of its size"
    if result.form == "layout":
        warn(
            f"No exact values were found for these springs. In the closest, {miss}. "
            "The modal form keeps every pole, with more springs."
        )
    else:
        warn(
            f"In the equivalent structure {miss}: rounding of its stiffest springs hides the "
            "softest modes. Soften penalty springs, or condense the model."
        )
    return result
