"""The two objectives that integrate a square: "energy" and "rms"."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from dashpot._design.dampers.candidates import Candidates, chosen_modes
from dashpot._design.dampers.integrals import SquareIntegral, spectral_integral, state_integral
from dashpot._design.dampers.objectives.base import READINGS, Objective, one_term
from dashpot._design.dampers.state import StateModel, loaded_model, state_model
from dashpot._design.materials import storage_modes, transfer
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense
from dashpot._messages import argument, collected_warnings
from dashpot._model.excitation import resolve_inputs
from dashpot._model.materials.inner import RelaxedSystem, StandIn
from dashpot._model.materials.series import with_laws
from dashpot._model.outputs import resolve_outputs
from dashpot._model.reduced_system import viscous_view
from dashpot._model.system import analysis, materials_of
from dashpot._model.view import ReducedView
from dashpot._modes.complex import complex_modes
from dashpot._response.random.psd import Density, White
from dashpot._response.random.quadrature import quadrature
from dashpot._response.random.response import random_response

_NO_SHARE = 1e-9  # of the terms of a sum that should cancel
_SLOW = 3.0  # a relaxation time, in radians of the lowest mode


class _Quadratic(Objective):
    _model: StateModel

    def baseline(self, c: Array) -> float:
        """The search's own value will do, unless it holds a floor or comes from a reduction."""
        is_exact = not self.candidates.view.is_reduced and self._model.is_exact
        return self.value(c) if is_exact else self.checked(c)


class Energy(_Quadratic):
    """∫ E dt, averaged over the initial states of unit energy in the chosen undamped modes."""

    meaning = "time integral of the energy, per unit initial energy"
    method = "lyapunov"

    def __init__(
        self, candidates: Candidates, reference: Array | None, modes: Array | None
    ) -> None:
        system = candidates.small
        if not analysis(system).has_real_modes:
            raise ModelError(
                'M or K is not symmetric, so the model has no energy. Use the objective "damping", '
                '"rms" or "peak".'
            )
        none = np.zeros((system.n_dofs, 0))
        self.candidates, self._model = candidates, state_model(candidates, none, none)
        size, n_rigid = len(self._model.free), self._model.n_rigid
        n_modes = (size + n_rigid) // 2
        self.modes = chosen_modes(modes, n_rigid, n_modes)
        self._starts = np.append(self.modes - n_rigid - size, self.modes - n_modes)
        self.integral = SquareIntegral(self._model, self._starts)
        if reference is not None and isinstance(system, RelaxedSystem):
            _require_held(system, n_rigid)
            if self._creeps(system, reference):
                self._start_from_impulses()

    def _creeps(self, system: RelaxedSystem, c: Array) -> bool:
        """Whether a displaced start spends its time on slow relaxation, which no damper helps."""
        if any(isinstance(one.modulus, StandIn) for one in materials_of(system.source)):
            return True  # or would depend on a static modulus that is not the law's
        slowest = max(own.times.max(initial=0.0) for own in system.nodes)
        omega = storage_modes(system.source)[0]
        if slowest * omega[omega > 0].min() < _SLOW:
            return False
        displaced, struck = (
            SquareIntegral(self._model, starts).without_poles(c)
            for starts in np.split(self._starts, 2)
        )
        return displaced > 2 * struck

    def _start_from_impulses(self) -> None:
        self._starts = self._starts[len(self._starts) // 2 :]
        self.integral = SquareIntegral(self._model, self._starts)
        self.meaning = "time integral of the energy after an impulse, per unit initial energy"

    def terms(self, c: Array) -> tuple[Array, Array]:
        value, gradient = self.integral(c)
        return one_term(value / len(self._starts), gradient / len(self._starts))

    @cached_property
    def _finer(self) -> "Energy":
        """No analysis of a large model gives this integral, so a larger basis checks it."""
        view = self.candidates.view
        if not isinstance(view, ReducedView) or view.finer is None:
            return self
        model, small = view.finer.system, self.candidates.small
        if isinstance(small, RelaxedSystem):  # the same series, so that only the basis differs
            model = with_laws(model, [one.modulus for one in materials_of(small.source)])
        finer = viscous_view(replace(view.finer, system=model))
        energy = Energy(replace(self.candidates, view=finer), None, self.modes)
        if len(self._starts) < len(energy._starts):
            energy._start_from_impulses()
        return energy

    def checked(self, c: Array) -> float:
        finer = self._finer
        if finer._model.is_exact and finer.integral.follower.suits(c):
            # The search went by the poles, so this is another route, and faster than doubling.
            return finer.integral.without_poles(c) / len(finer._starts)
        matrix, starts = finer._model.at(c, floored=False).matrix, finer._starts
        if not matrix.diagonal().any():
            return np.inf
        return state_integral(matrix, starts) / len(starts)


def _require_held(system: RelaxedSystem, n_rigid: int) -> None:
    """A mode that only a material with no static modulus holds would be left out as rigid."""
    if n_rigid and n_rigid > np.count_nonzero(storage_modes(system.source)[0] == 0):
        raise ModelError(
            'The objective "energy" starts from the modes at rest, and a material with a static '
            'modulus of 0 makes some of those rigid. Use the objective "damping" or "resonance".'
        )


class Rms(_Quadratic):
    """The root of the sum of the outputs' mean squares. `request` is for random_response."""

    def __init__(
        self,
        candidates: Candidates,
        reference: Array,
        density: Density,
        quantity: str,
        request: dict[str, Any],
    ) -> None:
        system = candidates.system
        self._reading, words = READINGS[quantity]
        self.meaning = f"root of the summed mean squares of the {words}s"
        excitation = resolve_inputs(system, request["inputs"], request["influence"])
        wanted = resolve_outputs(system, request["outputs"])
        model = loaded_model(candidates, excitation, wanted, quantity)
        self.candidates, self._request, self._model = candidates, request, model
        self._density, self._columns = density, (excitation.loads.weights, wanted.weights)
        self.integral: Any = partial(spectral_integral, model, density)
        self.method, self._level = "quadrature", 1.0
        if isinstance(density, White):
            self.integral = SquareIntegral(model)
            self.method, self._level = "lyapunov", density.intensity / 2
            self._require_finite(reference)

    def _require_finite(self, c: Array) -> None:
        """White noise has an infinite mean square, so none may pass straight to an output."""
        trial = self._model.at(c)
        if trial.direct is None:
            return
        sizes = np.outer(*(np.linalg.norm(x, axis=1) for x in (self._model.outputs, trial.loads.T)))
        if not (is_direct := (np.abs(trial.direct) > _NO_SHARE * sizes).any(axis=1)).any():
            return
        with collected_warnings():  # a reduction alone may have let it through
            response = random_response(self.candidates.fitted(c), **self._request)
        if (is_direct := is_direct & np.isinf(response.rms_absolute_acceleration)).any():
            raise ModelError(
                f"White noise passes straight into the acceleration of "
                f"{response.outputs[is_direct.argmax()]}, as a force does on its own mass, so the "
                f"RMS is infinite with any dampers. Give a {argument('psd')} that ends where the "
                "real load does, or name other outputs."
            )

    def terms(self, c: Array) -> tuple[Array, Array]:
        square, gradient = self.integral(c)
        root = np.sqrt(self._level * max(square, 0.0))
        return one_term(root, self._level * gradient / (2 * root or 1.0))

    def checked(self, c: Array) -> float:
        if np.isinf(self.value(c)):
            return np.inf
        view = self.candidates.view
        if isinstance(view, ReducedView) and view.finer and materials_of(view.full):
            return self._by_laws(replace(self.candidates, view=view.finer), c)
        response = random_response(self.candidates.fitted(c), **self._request)
        return float(np.linalg.norm(getattr(response, f"rms_{self._reading}")))

    def _by_laws(self, finer: Candidates, c: Array) -> float:
        """On a larger basis. A whole random response would need every mode that the load shakes."""
        pencil, model = analysis(finer.fitted_small(c)).pencil.stored_as(dense), self._model
        with collected_warnings():
            poles = complex_modes(finer.fitted_small(c)).poles
        real = np.linalg.eigvals(model.at(c).matrix)
        omega, weights = quadrature(self._density, np.append(poles, real[real.imag == 0]))
        loads, outputs = (finer.on_small(x) for x in self._columns)
        values = transfer(pencil, 1j * omega, outputs, loads)
        if (carried := model.carried) is not None:
            if isinstance(self._density, White):  # what passes straight through is missing mass
                carried = -outputs.T @ np.linalg.lstsq(pencil.M, loads, rcond=None)[0]
            values = carried - omega[:, None, None] ** 2 * values
        return float(np.sqrt(weights @ (np.abs(values) ** 2).sum(axis=(1, 2))))
