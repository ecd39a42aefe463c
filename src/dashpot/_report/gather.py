"""Solve for the parts of a report that the command itself did not need."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from dashpot._design.comparison.compare import Comparison
from dashpot._design.comparison.shortcut import modes_to_show, shortcut_verdict
from dashpot._design.equivalent.build import equivalent
from dashpot._design.equivalent.result import EquivalentStructure
from dashpot._design.linearize import linearize
from dashpot._errors import ModelError
from dashpot._files.loading import load_symbolic
from dashpot._linalg.arrays import Array, dense
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem, default_values
from dashpot._mechanics.invariant import invariant as invariants
from dashpot._mechanics.invariant.drift import InvariantDrift, free_states
from dashpot._mechanics.lagrangian import lagrangian as lagrangians
from dashpot._mechanics.lagrangian.lagrangian import Lagrangian
from dashpot._mechanics.source import Source, algebra_limit, in_numbers
from dashpot._messages import collected_warnings
from dashpot._model.devices.scope import has_nonlinear_devices
from dashpot._model.dofs import Influence
from dashpot._model.ground.motion import Motion
from dashpot._model.system import System, analysis, materials_of
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.decoupling import decouple
from dashpot._modes.selection import mode_count
from dashpot._modes.strain_energy import default_count
from dashpot._modes.verdict import classify_damping
from dashpot._report.findings import Findings, Formulas, Missing, attempt, need
from dashpot._response.time.energy import EnergyBalance
from dashpot._response.time.history import TimeResponse, time_response

_FORMULAS_UP_TO = 6  # DOFs
_OWN_COORDINATES_UP_TO = 2  # DOFs; the terms of L in numbers grow as the cube of the size
_WHOLE_EQUIVALENT_UP_TO = 100  # DOFs; it has a spring between every two
_ENERGY_UP_TO = 100  # DOFs; a large model is reduced to about as many
_REDUCED_TO = 20  # modes
_CYCLES, _SAMPLES, _DECAY = 5, 401, 10.0


def lowest_modes(system: System, count: int | None = None) -> ComplexModes | Missing:
    """All modes, or the lowest of a large model."""
    if materials_of(system):  # every mode of these costs far more than the lowest
        count = default_count(system, count)
    return attempt(lambda: modes_to_show(system, count=mode_count(system, count)))


def balance_of(
    system: System, response: TimeResponse, *, is_asked: bool
) -> EnergyBalance | Missing:
    """The energy balance, unless it was not asked for and would cost far more than the run."""
    is_cheap = analysis(system).is_large or has_nonlinear_devices(system)
    if not (is_asked or is_cheap or system.n_dofs <= _ENERGY_UP_TO):
        return Missing(f"It is slow to find for {system.n_dofs:,} DOFs. To have it, add --energy.")
    return attempt(lambda: response.energy)


def linear_stand_in(system: System, record: Motion | None, influence: Influence | None) -> System:
    """The linearized model, if it is nonlinear and shaken. Else linear parts give their reason."""
    if record is None:
        return system
    with collected_warnings():  # its own section shows how far off it is
        found = attempt(lambda: linearize(system, ground=record, influence=influence))
    return system if isinstance(found, Missing) else found


def gather(
    system: System,
    model: Path | None,
    *,
    count: int | None = None,
    modes: ComplexModes | None = None,
    equivalent: EquivalentStructure | None = None,
    comparison: Comparison | None = None,
    with_formulas: bool = True,
) -> Findings:
    """Everything that a report says of a model, reusing the results that are given."""
    solved = lowest_modes(system, count) if modes is None else modes
    damping = attempt(lambda: classify_damping(system, count=count))
    shortcut = None
    if isinstance(solved, ComplexModes) and getattr(damping, "is_classical", None) is False:
        shortcut = shortcut_verdict(system, solved, count)
    symbolic = symbolic_of(system, model)
    formulas: Formulas | Missing = Missing("No formulas were asked for.")
    if with_formulas and not materials_of(system):
        formulas = attempt(lambda: _formulas(system, symbolic))

    def drift() -> InvariantDrift:
        need(need(formulas).invariant)
        with collected_warnings():  # the check states for itself which modes it could measure
            return invariants.invariant(system).drift(_free_motion(system))

    return Findings(
        system=system,
        symbolic=symbolic,
        modes=solved,
        damping=damping,
        shortcut=shortcut,
        equivalent=equivalent or attempt(lambda: _equivalent(system, count)),
        comparison=comparison,
        formulas=formulas,
        drift=attempt(drift),
        count=default_count(system, count) if modes is None else count,
    )


def symbolic_of(system: System, model: Path | None) -> SymbolicSystem | None:
    """The [energies] of a small model's file, if they describe all of it."""
    if model is None or system.n_dofs > _FORMULAS_UP_TO or not model.is_file():
        return None
    found = attempt(lambda: load_symbolic(model))
    return None if isinstance(found, Missing) else found


def _equivalent(system: System, count: int | None) -> EquivalentStructure:
    is_whole = system.n_dofs <= _WHOLE_EQUIVALENT_UP_TO
    most = min(count or _REDUCED_TO, _REDUCED_TO) if materials_of(system) else _REDUCED_TO
    return equivalent(system, count=None if is_whole else most)


def _formulas(system: System, symbolic: SymbolicSystem | None) -> Formulas:
    """The most readable Lagrangian that the model has: in its own coordinates, if that is short."""
    if system.n_dofs > _FORMULAS_UP_TO:
        raise ModelError(
            f"Formulas are written out for at most {_FORMULAS_UP_TO} DOFs, and this model has "
            f"{system.n_dofs:,}. In Python, dashpot.lagrangian and dashpot.invariant evaluate them."
        )
    sources: list[Source] = [] if symbolic is None else [symbolic]
    sources += [system] * (system.n_dofs <= _OWN_COORDINATES_UP_TO)
    choices: list[Callable[[], Formulas]] = [
        *(partial(_in_own_coordinates, source, "physical") for source in sources),
        lambda: _in_modal_coordinates(system),
    ]
    for choice in choices:
        if not isinstance(found := attempt(choice), Missing):
            return found
    return _in_own_coordinates(system, "bateman")


def _in_own_coordinates(source: Source, form: str) -> Formulas:
    from dashpot._mechanics.symbolic.unevaluated import MatrixProduct

    found = lagrangians.lagrangian(source, form=form)
    if found.to_sympy().has(MatrixProduct):
        raise ModelError("The formula is not written out.")
    invariant = attempt(lambda: invariants.invariant(source).to_sympy())
    residual = attempt(lambda: _residual(found, source))
    return Formulas(found, found.to_sympy(), residual, invariant, None)


def _in_modal_coordinates(system: System) -> Formulas:
    found, decoupling = lagrangians.lagrangian(system, form="decoupled"), decouple(system)
    invariant = attempt(lambda: invariants.invariant(decoupling.system).to_sympy())
    residual = attempt(lambda: _residual(found, decoupling.system))
    return Formulas(found, found.to_sympy(), residual, invariant, decoupling)


def _residual(found: Lagrangian, source: Source) -> float:
    """What is left of the Euler–Lagrange equations, as a share of their terms without q''."""
    if found.form == "bateman":
        raise ModelError("Its mirror coordinates multiply the equations of motion themselves.")
    system, t, coordinates = in_numbers(source), found.time, found.coordinates
    M, C, K = map(dense, (system.M, system.C, system.K))
    rate = np.abs(complex_modes(system).poles).max() or 1.0
    q, v = np.random.default_rng(0).standard_normal((2, system.n_dofs)) * [[1.0], [rate]]
    a = np.linalg.solve(M, -C @ v - K @ q)
    state = {t: 1 / rate} | dict(zip(coordinates, q, strict=True))
    state |= {x.diff(t): value for x, value in zip(coordinates, v, strict=True)}
    if isinstance(source, SymbolicSystem):
        state |= {source.parameters[name]: value for name, value in default_values(source).items()}
    with algebra_limit(source):
        L = found.to_sympy()
        equations = [L.diff(x.diff(t)).diff(t) - L.diff(x) for x in coordinates]

        def size(accelerations: Array) -> float:
            pairs = zip(coordinates, accelerations, strict=True)
            values = state | {x.diff(t, 2): value for x, value in pairs}
            return max(abs(complex(equation.xreplace(values))) for equation in equations)

        return size(a) / (size(0 * a) or 1.0)


def conserved_in_free_motion(
    system: System, count: int | None
) -> tuple[EnergyBalance, Array, InvariantDrift]:
    """The energy of a free motion, each mode's invariant along it, and the drift of those."""
    invariant = invariants.invariant(system, count=count)
    response = _free_motion(system, count)
    states = free_states(system, response)
    with collected_warnings():  # the picture shows where a mode sinks into rounding
        per_mode = invariant.per_mode(states.q, states.v, states.t)
    return response.energy, per_mode, invariant.drift(response)


def _free_motion(system: System, count: int | None = None) -> TimeResponse:
    """A few cycles of the slowest mode, from a state in which every oscillator has like energy."""
    decoupling = decouple(system, count=count)
    damping, stiffness = decoupling.system.C.diagonal(), decoupling.system.K.diagonal()
    rates = np.maximum(np.sqrt(np.abs(stiffness)), np.abs(damping))
    slowest = rates[rates > 0].min() if rates.any() else 1.0
    duration = _CYCLES * 2 * np.pi / slowest
    if (least := np.abs(damping[rates > 0]).min(initial=np.inf)) and np.isfinite(least):
        duration = min(duration, _DECAY / least)
    start = np.append(slowest / np.maximum(rates, slowest), np.where(stiffness > 0, 0.0, slowest))
    q0, v0 = np.split(decoupling.transform @ start, 2)
    t, moving = np.linspace(0, duration, _SAMPLES), int(np.abs(q0).argmax())
    return time_response(system, t, q0=q0, v0=v0, outputs=[moving])
