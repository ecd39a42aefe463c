"""Which analysis takes which model. The manual prints this table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dashpot._errors import ModelError
from dashpot._messages import advice, collected_warnings, listed
from dashpot._model.devices.labels import distinct_labels
from dashpot._model.elements import Damper, Device, is_braced, is_dashpot, is_nonlinear
from dashpot._model.materials.material import Material, material_labels
from dashpot._model.materials.moduli import Prony
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, analysis, materials_of, stored, with_dampers

YES, NO = "yes", "no"
_LINEARIZE, _DAMPERS_ONLY = "no: `linearize`", "dampers only, which it leaves out"
_BY_MODES = "yes, of the modes alone"
_SERIES, _AT_REST = "through a fitted series", "yes, at the static modulus"


@dataclass(frozen=True)
class Scope:
    """What a group of functions does with each part of a model that M, C and K do not hold."""

    functions: tuple[str, ...]
    braced: str  # linear dampers on braces
    nonlinear: str
    prony: str
    other_laws: str  # LossFactor and Fractional


SCOPES = (
    Scope(("time_response", "peak_responses", "study", "size_dampers"), YES, YES, YES, _SERIES),
    Scope(("real_modes",), YES, _DAMPERS_ONLY, _AT_REST, _AT_REST),
    Scope(("complex_modes", "classify_damping", "compare", "reduce"), YES, _LINEARIZE, YES, YES),
    Scope(("frequency_response", "random_response"), YES, _LINEARIZE, YES, YES),
    Scope(("sweep_modes", "sweep_response"), YES, _LINEARIZE, YES, YES),
    Scope(("spectrum_response",), YES, _LINEARIZE, YES, _SERIES),
    Scope(("state_space",), YES, _LINEARIZE, YES, NO),
    Scope(("tune_absorber", "pole_sensitivities"), YES, _LINEARIZE, YES, YES),
    Scope(("optimize_dampers", "pole_paths"), YES, _LINEARIZE, YES, _SERIES),
    Scope(("equivalent", "classical_approximation"), _BY_MODES, _LINEARIZE, _BY_MODES, _BY_MODES),
    Scope(("decouple", "lagrangian", "invariant", "write_matrices"), NO, NO, NO, NO),
)
_BY_FUNCTION = {name: scope for scope in SCOPES for name in scope.functions}


def has_nonlinear_devices(system: System) -> bool:
    """Whether the model is nonlinear."""
    return any(map(is_nonlinear, system.dampers))


def linear_part(system: System) -> System:
    """A linear model as it is; of a nonlinear one, the structure and the dashpots that C holds."""
    return _linear_part(system) if has_nonlinear_devices(system) else system


@stored
def _linear_part(system: System) -> System:
    if (is_loose := ~analysis(system).explicit.bounds.any(axis=1)).any():
        loose = listed([system.dofs[at] for at in np.flatnonzero(is_loose).tolist()])
        raise ModelError(
            f"Only nonlinear devices hold {loose}. Give each such DOF its mass, or a spring. For a "
            "spring in series with a damper, use brace_stiffness."
        )
    with collected_warnings():  # they were given when the system was made
        return with_dampers(system, filter(is_dashpot, system.dampers))


def require_scope(system: System, function: str) -> None:
    """Refuse a model of which this function would leave out a part, and name the way round."""
    scope, model = _BY_FUNCTION[function], full_model(system)
    subject = advice(function, "This analysis")
    _require_devices(model.dampers, scope, subject)
    _require_materials(materials_of(model), scope, subject)


def _require_materials(materials: Sequence[Material], scope: Scope, subject: str) -> None:
    rules = [scope.prony if isinstance(x.modulus, Prony) else scope.other_laws for x in materials]
    labels = material_labels(materials)
    if not (names := listed([x for x, rule in zip(labels, rules, strict=True) if rule == NO])):
        return
    if scope.prony != NO:
        raise ModelError(
            f"{subject} needs a finite number of states, and a loss factor or a fractional law has "
            f"none: {names}. Give the material a Prony series; fit_prony makes one for a band."
        )
    way = advice("equivalent(system).system", "'dashpot equivalent --out FILE'")
    raise ModelError(
        f"{subject} takes constant M, C and K only, and those do not hold a material: {names}. "
        f"{way} gives a viscous model with the same oscillating poles."
    )


def _require_devices(devices: Sequence[Device], scope: Scope, subject: str) -> None:
    nonlinear = [is_nonlinear(one) and scope.nonlinear != YES for one in devices]
    if scope.nonlinear == _DAMPERS_ONLY:
        nonlinear = [not isinstance(one, Damper) for one in devices]
    braced = [is_braced(one) and scope.braced == NO for one in devices]
    if not any(refused := nonlinear if any(nonlinear) else braced):
        return
    names = listed(
        [label for label, no in zip(distinct_labels(devices), refused, strict=True) if no]
    )
    if any(nonlinear):
        way = advice(
            "Use time_response or peak_responses. Or linearize(system, ground=record) gives the "
            "equivalent linear system under a motion.",
            "Use 'dashpot respond --ground FILE' or 'dashpot study'. Or 'dashpot analyze "
            "--ground FILE' linearizes the model under a record, and saves that with --out.",
        )
        raise ModelError(f"{subject} is linear, and these devices are not: {names}. {way}")
    raise ModelError(
        f"{subject} takes constant M, C and K only, and those do not hold a damper on a brace: "
        f"{names}. Leave out brace_stiffness, or model the brace as a spring to a DOF of its own "
        "with a small mass."
    )
