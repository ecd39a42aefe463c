"""The objective "resonance": the outputs' amplitudes at the first undamped frequency."""

from functools import cache
from typing import Any

import numpy as np

from dashpot._design.dampers.candidates import Candidates
from dashpot._design.dampers.objectives.base import Objective, one_term
from dashpot._design.locations import location_directions
from dashpot._design.materials import GLASSY
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense
from dashpot._messages import collected_warnings
from dashpot._model.excitation import excitation_of, resolve_inputs
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.outputs import Outputs, resolve_outputs
from dashpot._model.system import System, analysis, materials_of
from dashpot._modes.real import real_modes
from dashpot._response.frequency.solve import respond_at
from dashpot._response.frequency.sweep import OnPoleError

_RIGID_MODES = 6
_SETTLED, _MOST_STEPS = 1e-9, 30


class Resonance(Objective):
    """One solve of the model with `reference` dampers; each trial is then an r × r update."""

    method = "low-rank update"

    def __init__(
        self, candidates: Candidates, reference: Array, quantity: str, request: dict[str, Any]
    ) -> None:
        system = candidates.system
        self.candidates, self._reference = candidates, reference
        position, self._omega = _first_frequency(system)
        self.modes = np.array([position])
        excitation = resolve_inputs(system, request["inputs"], request["influence"])
        self._loads, self._wanted = excitation.loads, resolve_outputs(system, request["outputs"])
        self._carried, what = np.zeros((1, 1)), "outputs' amplitudes"
        if quantity == "acceleration":
            self._carried, what = excitation.carried(self._wanted), "absolute accelerations"
            self._wanted = self._wanted.scaled(np.full(len(self._wanted), -(self._omega**2)))
        self.meaning = f"sum of the {what} at the first undamped frequency"
        strokes = dense(location_directions(system, candidates.dampers))
        loads = np.hstack([strokes, dense(self._loads.weights)])
        everywhere = resolve_outputs(system, None)
        try:
            motion = self._solved(reference, Outputs(("",) * loads.shape[1], loads), everywhere)
        except OnPoleError:
            raise ModelError(
                f"No location damps mode {position + 1} ({self._omega / (2 * np.pi):.6g} Hz), so "
                "the resonance is infinite. Add a location whose ends move apart in that mode."
            ) from None
        self._strokes, self._outputs = strokes.T @ motion, self._wanted.of(motion).copy()
        self._outputs[:, len(reference) :] += self._carried

    def _solved(self, c: Array, loads: Outputs, wanted: Outputs) -> Array:
        system, line = self.candidates.fitted(c), np.array([self._omega])
        return respond_at(
            system, line, excitation_of(system, loads.weights), wanted, "direct"
        ).receptance[:, :, 0]

    def terms(self, c: Array) -> tuple[Array, Array]:
        s, r = 1j * self._omega, len(c)
        braces = np.array([one.brace_stiffness or np.inf for one in self.candidates.dampers])
        share, before = (1 / (1 + s * (sizes / braces)) for sizes in (c, self._reference))
        change = s * (c * share - self._reference * before)  # in each one's dynamic stiffness
        try:
            strokes = np.linalg.solve(np.eye(r) + self._strokes[:, :r] * change, self._strokes)
        except np.linalg.LinAlgError:
            return one_term(np.inf, np.zeros(r))
        outputs = self._outputs - (self._outputs[:, :r] * change) @ strokes
        sizes = np.abs(outputs[:, r:])
        phases = outputs[:, r:].conj() / np.where(sizes > 0, sizes, 1.0)
        slopes = -s * share**2 * ((outputs[:, :r].T @ phases) * strokes[:, r:]).sum(axis=1)
        return one_term(sizes.sum(), slopes.real)

    def checked(self, c: Array) -> float:
        try:
            return float(np.abs(self._solved(c, self._loads, self._wanted) + self._carried).sum())
        except OnPoleError:
            return np.inf


def _first_frequency(system: System) -> tuple[int, float]:
    """The position and the frequency of the lowest mode that vibrates."""
    if not analysis(system).has_real_modes:
        raise ModelError(
            "M or K is not symmetric, so the model has no undamped frequency to resonate at. Use "
            'the objective "damping", "rms" or "peak".'
        )
    count = _RIGID_MODES + 1 if analysis(system).is_large else None
    squares = real_modes(elastic_at(system, GLASSY), count=count).omega_squared
    if squares[0] < 0:
        raise ModelError("K is not positive: the model buckles, and no damper can hold it.")
    if not squares.any():
        raise ModelError(f"The lowest {len(squares)} modes are rigid, so none of them resonates.")
    position = int(np.flatnonzero(squares)[0])
    omega = float(np.sqrt(squares[position]))
    return position, _at_own_moduli(system, position, omega) if materials_of(system) else omega


def _at_own_moduli(system: System, position: int, highest: float) -> float:
    """The frequency that a mode has with the storage moduli of that same frequency."""
    from scipy.optimize import brentq

    @cache
    def gap(log: float) -> float:
        with collected_warnings():
            modes = real_modes(elastic_at(system, np.exp(log)), count=position + 1)
        return float(np.log(max(modes.omega[position], 1e-30 * highest)) - log)

    high = np.log(highest)
    for _ in range(_MOST_STEPS):
        if abs(gap(high)) <= _SETTLED:
            return float(np.exp(high))
        if gap(low := high + 2 * gap(high)) >= 0:
            return float(np.exp(brentq(gap, low, high, xtol=_SETTLED)))
        if (high := low) < np.log(1e-9 * highest):
            break
    raise ModelError(
        f"Mode {position + 1} does not resonate, as its material flows like a fluid at every "
        'frequency that it could have. Use the objective "damping".'
    )
