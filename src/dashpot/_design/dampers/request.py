"""Check what a user asks of `optimize_dampers`, and make the objective for it."""

from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any

import numpy as np

from dashpot._design.dampers.candidates import Candidates
from dashpot._design.dampers.objectives.base import READINGS, Objective
from dashpot._design.dampers.objectives.damping import LeastDamping
from dashpot._design.dampers.objectives.peak import Peak
from dashpot._design.dampers.objectives.quadratic import Energy, Rms
from dashpot._design.dampers.objectives.resonance import Resonance
from dashpot._design.dampers.search import Limits
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import advice, argument
from dashpot._model.checks.matrices import require_choice
from dashpot._model.damping.laws import angular_frequencies
from dashpot._model.dofs import GROUND, finite_vector, within_limit
from dashpot._model.excitation import resolve_inputs
from dashpot._model.ground.motion import Motion
from dashpot._model.outputs import resolve_outputs
from dashpot._model.system import System
from dashpot._response.random.psd import Density, resolve_density
from dashpot._response.time.loads import suite_loads

# The arguments that each objective takes.
OBJECTIVES = {
    "energy": ("modes",),
    "rms": ("outputs", "inputs", "influence", "psd", "frequency_hz", "interpolation", "quantity"),
    "resonance": ("outputs", "inputs", "influence", "quantity"),
    "damping": ("modes",),
    "peak": ("outputs", "influence", "records", "quantity"),
}
_TWO_FLAGS = {"outputs": "--output or --drifts", "modes": "--modes or --mode"}


@dataclass(frozen=True)
class Request:
    """An objective's name and its arguments; None where one was left out."""

    objective: str
    outputs: Any
    modes: Array | None
    inputs: Any
    influence: Any
    psd: Any
    frequency_hz: Any
    interpolation: str | None
    records: list[Motion] | None
    quantity: str = "displacement"

    def __post_init__(self) -> None:
        require_choice(self.objective, "objective", OBJECTIVES)
        require_choice(self.quantity, "quantity", READINGS)
        for field in fields(self)[1:]:
            name, value = field.name, getattr(self, field.name)
            is_given = value != field.default if name == "quantity" else value is not None
            if is_given and name not in OBJECTIVES[self.objective]:
                users = " or ".join(f'"{key}"' for key in OBJECTIVES if name in OBJECTIVES[key])
                given = advice(name, _TWO_FLAGS.get(name, argument(name)))
                raise ModelError(
                    f"{argument('objective', self.objective)} makes no use of {given}. Leave that "
                    f"out, or choose {users}."
                )
        if self.objective == "peak" and not self.records:
            raise ModelError('The objective "peak" needs records: one Record, or a list of them.')

    @property
    def is_modal(self) -> bool:
        """Whether the objective is about modes, and has no load."""
        return "modes" in OBJECTIVES[self.objective]

    @property
    def loads(self) -> Any:
        """The inputs: ground motion unless others were named."""
        return GROUND if self.inputs is None else self.inputs

    def on(self, candidates: Candidates, reference: Array) -> Objective:
        """The objective for these locations. `reference` is a layout that uses all of them."""
        if self.objective == "energy":
            return Energy(candidates, reference, self.modes)
        if self.objective == "damping":
            return LeastDamping(candidates, reference, self.modes)
        request = {"outputs": self._outputs_of(candidates.system), "influence": self.influence}
        if self.records:
            return Peak(candidates, self.records, self.quantity, request)
        request["inputs"] = self.loads
        if self.objective == "resonance":
            return Resonance(candidates, reference, self.quantity, request)
        return Rms(candidates, reference, self._density(), self.quantity, request | self._spectrum)

    def importance(self, candidates: Candidates, omega: Array, shapes: Array) -> Array:
        """Roughly each mode's share of the objective, if all were damped alike."""
        if self.is_modal:
            counts = self.modes is None or np.isin(np.arange(len(omega)), self.modes)
            return np.asarray(counts * omega ** -float(self.objective == "energy"))
        system = candidates.system
        if self.records:
            loads = suite_loads(system, self.records, self.influence)[0].excitation.loads
        else:
            loads = resolve_inputs(system, self.loads, self.influence).loads
        wanted = resolve_outputs(system, self._outputs_of(system))
        driven, read = (
            np.linalg.norm(candidates.on_small(x.weights).T @ shapes, axis=0)
            for x in (loads, wanted)
        )
        power = 1.0 if self.records else self._density()._at(omega)
        # A record has little power at high frequencies, where white noise has as much as any.
        order = 3 if self.quantity == "displacement" else 1 if self.records else -1
        shares = (driven * read) ** 2 * power / omega**order
        return np.asarray(np.sqrt(shares) if self.records else shares)

    def _density(self) -> Density:
        lines = self.frequency_hz
        omega = None if lines is None else angular_frequencies(frequency_hz=lines)
        return resolve_density(self._spectrum["psd"], omega, self._spectrum["interpolation"])

    @property
    def _spectrum(self) -> dict[str, Any]:
        return {
            "psd": 1.0 if self.psd is None else self.psd,
            "frequency_hz": self.frequency_hz,
            "interpolation": "linear" if self.interpolation is None else self.interpolation,
        }

    def _outputs_of(self, system: System) -> Any:
        """By default only masses count in an acceleration: no brace's node or massless rotation."""
        has_mass = system.M.diagonal() != 0
        if self.outputs is None and self.quantity == "acceleration" and not has_mass.all():
            return [dof for dof, is_kept in zip(system.dofs, has_mass, strict=True) if is_kept]
        return self.outputs


def whole_number(value: Any, name: str, least: int) -> int:
    """`value` as an int, or a ModelError that names it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number of {least} or more, not {value!r}.")
    return int(value)


def resolve_limits(budget: object, max_c: Any, max_count: object, n_locations: int) -> Limits:
    """`max_c` is one number, or one for each location."""
    total = within_limit(budget, name := argument("budget"))
    if total <= 0:
        raise ModelError(
            f"{name} is the most for all dampers, so it must be above 0, not {total:g}."
        )
    caps = np.full(n_locations, total)
    if max_c is not None:
        given = finite_vector(max_c, name := argument("max_c"))
        if np.ndim(max_c) and len(given) != n_locations:
            raise ModelError(f"{name} has {len(given)} values for {n_locations} locations.")
        if given.min() <= 0:
            raise ModelError(f"{name} must be above 0, not {given.min():g}.")
        caps = np.minimum(caps, given)
    count = n_locations if max_count is None else whole_number(max_count, "max_count", 1)
    return Limits(total, caps, count)
