"""The steady response to a load whose frequency follows the parameter, such as an unbalance."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._design.sweep.family import Family
from dashpot._design.sweep.resonances import NOISE, resolve_resonances
from dashpot._errors import AccuracyError, DashpotError, ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._linalg.threads import threads_for_analysis
from dashpot._messages import argument, collected_warnings, listed, recorded_warnings, warn
from dashpot._model.dofs import GROUND, InputsLike, Labels, OutputsLike, within_limit
from dashpot._model.entry import warn_of_model
from dashpot._model.excitation import Excitation
from dashpot._model.materials.tables import require_tables_cover
from dashpot._model.outputs import as_outputs, resolve_outputs
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, dof_table
from dashpot._modes.complex import complex_modes
from dashpot._modes.selection import DEFAULT_COUNT
from dashpot._progress import progress
from dashpot._response.frequency.grid import warn_of_growth, without_tables
from dashpot._response.frequency.phases import Phases, harmonic_inputs, is_idle
from dashpot._response.frequency.result import FrequencyResponse, Parameter
from dashpot._response.frequency.solve import respond_at
from dashpot._response.frequency.sweep import require_sweep_fits

_OTHER_DOFS = 24
_ALL_POLES_UP_TO = 150  # DOFs; finding every pole of a larger model takes longer than the sweep


def sweep_response(
    make: Callable[[float], System],
    values: ArrayLike,
    *,
    inputs: InputsLike | Callable[[float], InputsLike],
    outputs: OutputsLike | None = None,
    order: float = 1,
    name: str = "value",
) -> FrequencyResponse:
    """Follow the steady response along a sweep, under a load at omega = order · value.

    With a rotor's speed as the value, this is the unbalance response. Values are added between the
    given ones until every resonance is resolved. Stability is checked at the last value only.

    Parameters
    ----------
    make : function
        Takes any value from the first to the last, and returns the System there.
    values : array
        At least two values that rise, from 0 or more.
    inputs : str, pair, mapping, a list of them, or a function
        Forces, as for `frequency_response`. A function takes the value and returns them, and the
        result is then the motion under those forces as they are.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report. Default: every DOF.
    order : float, default 1
        The load's frequency in rad/s, for each unit of the value.
    name : str, default "value"
        What messages, tables and plots call the parameter.

    Returns
    -------
    FrequencyResponse
        Its `omega` is `order` times the given and the added values, in rising order.

    Examples
    --------
    >>> import numpy as np
    >>> import dashpot as dp
    >>> rotor = dp.System(M=np.eye(2), C=4 * np.eye(2), K=1e4 * np.eye(2), dofs=["x", "y"])
    >>> def unbalance(speed):
    ...     return {"x": 1e-3 * speed**2, "y": -1e-3j * speed**2}
    >>> response = dp.sweep_response(lambda speed: rotor, [0, 300], inputs=unbalance)
    >>> round(float(abs(response.receptance).max()), 3)
    0.025
    """
    if (order := within_limit(order, argument("order"))) <= 0:
        raise ModelError(
            f"{argument('order')} must be above 0, not {order:g}. For a load that turns backward, "
            "change the sign of its imaginary weights."
        )
    family = Family(make, values, name, "sweep_response")
    if family.values[0] < 0:
        raise ModelError(
            f"{argument('values')} must start at 0 or more, not {family.values[0]:g}, since the "
            "load's frequency is a multiple of the value."
        )
    within_limit(order * family.values[-1], "The load's frequency")
    with threads_for_analysis(family.first.n_dofs):
        lines = _Lines(family, inputs, outputs, order)
        found, undamped = resolve_resonances(family.values, lines.motions)
        lines.warn_of_doubts()
        is_checked = _check_last_model(family)
    if len(undamped):
        warn(
            f"Next to nothing damps the resonance at {family.name} = "
            f"{listed([f'{value:.6g}' for value in undamped])}. The height of a peak there shows "
            "only how near the values came."
        )
    return lines.joined(found, Parameter(family.name, order, callable(inputs), is_checked))


class _Lines:
    """The response at each value that has been solved, by one factorisation."""

    def __init__(self, family: Family, inputs: object, outputs: object, order: float) -> None:
        self._family, self._inputs, self._order = family, inputs, order
        full = full_model(family.first)
        outputs = None if outputs is None else as_outputs(outputs)
        self._outputs = resolve_outputs(full, outputs)
        self._n_outputs = len(self._outputs)
        if outputs is not None:  # a few more DOFs show how large the motion is elsewhere
            others = np.random.default_rng(0).permutation(full.n_dofs)[:_OTHER_DOFS]
            self._outputs = resolve_outputs(full, [*outputs, *others.tolist()])
        self._solved: dict[float, FrequencyResponse] = {}
        self._doubts: dict[float, list[str]] = {}

    def motions(self, values: Array) -> Array:
        """The displacement of each output under each input, as (curve, value)."""
        new = [value for value in values.tolist() if value not in self._solved]
        with progress("Response along the sweep", len(new)) as advance:
            for value in new:
                with self._family.at(value):
                    line = self._solve(value)
                    self._require_alike(line, len(values))
                self._solved[value] = line
                advance(1)
        found = np.dstack([self._solved[value].receptance for value in values.tolist()])
        wanted = found[: self._n_outputs]
        # Outputs that symmetry holds still are only rounding, which no values would resolve.
        is_still = np.abs(wanted).max() < NOISE * np.abs(found).max()
        return (found if is_still else wanted).reshape(-1, len(values))

    def _solve(self, value: float) -> FrequencyResponse:
        system, omega = self._family.system(value), np.array([self._order * value])
        excitation, phases = self._loads(full_model(system), self._forces(value))
        if value and value in self._family.values:
            require_tables_cover(system, omega[0], omega[0])
        with recorded_warnings() as doubts:
            line = respond_at(system, omega, excitation, self._outputs, "direct", phases=phases)
        if doubts:
            self._doubts[value] = doubts
        return line

    def _loads(self, system: System, forces: list[Any]) -> tuple[Excitation, Phases]:
        if not callable(self._inputs):
            return harmonic_inputs(system, forces)
        # An unbalance is no force at rest. A unit one stands in, to check the names of its DOFs.
        stand_ins = [dict.fromkeys(one, 1.0) if is_idle(one) else one for one in forces]
        excitation, phases = harmonic_inputs(system, stand_ins)
        acts = np.array([not is_idle(one) for one in forces])
        if not acts.all():
            is_used = acts if phases.factors is None else phases.factors[acts].any(axis=0)
            excitation = replace(excitation, loads=excitation.loads.scaled(is_used.astype(float)))
        return excitation, replace(phases, labels=_places(system, forces, phases.labels))

    def _forces(self, value: float) -> list[Any]:
        inputs = self._inputs
        if callable(inputs):
            try:
                inputs = inputs(value)
            except DashpotError:
                raise
            except Exception as error:
                raise ModelError(f"inputs failed with {type(error).__name__}: {error}") from error
        forces = as_outputs(inputs)
        if not forces or any(x is None or (isinstance(x, str) and x == GROUND) for x in forces):
            raise ModelError(
                f"{argument('inputs')} must name the DOFs that forces act on, and it gave "
                f"{inputs!r}. For ground motion, use frequency_response."
            )
        return forces

    def _require_alike(self, line: FrequencyResponse, n_values: int) -> None:
        first, start = next(iter(self._solved.values()), line), self._family.values[0]
        n_rows = len(line.outputs) + len(line.damper_labels)
        require_sweep_fits(len(self._family.dofs), len(line.inputs), n_rows, n_values)
        if line.inputs != first.inputs:
            raise ModelError(
                f"the forces are on [{listed(line.inputs)}], and at {self._family.place(start)} "
                f"[{listed(first.inputs)}]. Give the same ones at every value, with a size of 0 "
                "where one does not act."
            )

    def warn_of_doubts(self) -> None:
        """The family drops the warnings of an added value, but here it may be a peak's."""
        if self._doubts and self._doubts.keys().isdisjoint(self._family.values.tolist()):
            value = max(self._doubts, key=lambda at: np.abs(self._solved[at].receptance).max())
            warn(*(f"At {self._family.place(value)}: {doubt}" for doubt in self._doubts[value]))

    def joined(self, values: Array, parameter: Parameter) -> FrequencyResponse:
        """The lines as one result."""
        lines = [self._solved[value] for value in values.tolist()]
        wanted = slice(self._n_outputs)
        damper_labels, damper_force = _damper_forces(lines)
        return replace(
            lines[0],
            omega=read_only(self._order * values),
            receptance=read_only(np.dstack([line.receptance[wanted] for line in lines])),
            outputs=lines[0].outputs[wanted],
            damper_labels=damper_labels,
            damper_force=read_only(damper_force),
            method=lines[-1].method,
            backward_error=max(line.backward_error for line in lines),
            error_estimate=max(line.error_estimate for line in lines),
            _parameter=parameter,
        )


def _damper_forces(lines: list[FrequencyResponse]) -> tuple[tuple[str, ...], Array]:
    """Of the dampers that every model has. Energies give none where its coefficient is 0."""
    rows = [{label: row for row, label in enumerate(line.damper_labels)} for line in lines]
    labels = Labels(label for label in rows[0] if all(label in row_of for row_of in rows))
    forces = [
        line.damper_force[[row_of[label] for label in labels]]
        for line, row_of in zip(lines, rows, strict=True)
    ]
    return labels, np.dstack(forces)


def _places(system: System, forces: list[Any], labels: tuple[str, ...]) -> tuple[str, ...]:
    """Labels without the weights, which change along the sweep. Repeats are numbered."""
    table = dof_table(system)
    places = [
        " & ".join(map(table.label, one)) if isinstance(one, Mapping) else label
        for one, label in zip(forces, labels, strict=True)
    ]
    return Labels(
        place if places.count(place) == 1 else f"{place} #{places[: at + 1].count(place)}"
        for at, place in enumerate(places)
    )


def _check_last_model(family: Family) -> bool:
    """The checks that need modes, made once. It tells whether the stability could be judged."""
    with family.at(last := float(family.values[-1])):
        system = family.system(last)
        warn_of_model(system)
        with suppress(AccuracyError, ModelError):  # the response itself needs no poles
            with collected_warnings():
                count = DEFAULT_COUNT if system.n_dofs > _ALL_POLES_UP_TO else None
                poles = complex_modes(without_tables(law_view(system).system), count=count).poles
            warn_of_growth(poles)
            return True
    return False
