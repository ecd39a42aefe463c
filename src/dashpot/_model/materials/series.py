"""Prony series in place of the laws that have no finite number of states."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, unit_diagonal_scale
from dashpot._linalg.factorising.lu import factorise_lu
from dashpot._messages import collected_warnings
from dashpot._model.materials.fit import passive_series
from dashpot._model.materials.inner import StandIn
from dashpot._model.materials.moduli import LossOnly, Modulus, Prony, at_rest
from dashpot._model.reduced_system import ReducedSystem, full_model, law_view
from dashpot._model.system import System, analysis, materials_of, stored
from dashpot._model.view import ReducedView

_LOSS_WEIGHT = 1.5  # an error in damping changes every peak, where one in frequency may not
_SLIGHT = 0.02  # of the largest weight: a frequency with less is not named as part of the band
_FOR_HISTORIES = partial(passive_series, least_loss=1 / _LOSS_WEIGHT)
_ITERATIONS = 40


@dataclass(frozen=True)
class Series:
    """A model in which every law is a Prony series, and how well those stand for the laws."""

    system: System
    error: float = 0.0
    note: str = ""  # a phrase for a result's method; empty if nothing was fitted

    def method(self, solver: str) -> str:
        """The solver's name, and what was fitted."""
        return f"{solver}, {self.note}" if self.note else solver


def as_series(
    system: System,
    omega: Array,
    weights: Array | None = None,
    goal: float = 1e-4,
    fitter: Callable[[Array, Array, Array, float], Prony] = _FOR_HISTORIES,
) -> Series:
    """Fit each law at these rad/s. `error` is the moduli's weighted root mean square error.

    `weights` is (frequency,) or (material, frequency). The model keeps its modes at rest.
    """
    laws = [one.modulus for one in materials_of(full_model(system))]
    if all(isinstance(law, Prony) for law in laws):
        return Series(system)
    omega = np.asarray(omega, dtype=float)
    rows = np.broadcast_to(1.0 if weights is None else weights, (len(laws), len(omega)))
    rows = np.array(rows * (omega > 0), dtype=float)
    rows[[isinstance(law, Prony) for law in laws]] = 0.0
    fits, errors = [], [0.0]
    for law, row in zip(laws, rows, strict=True):
        if isinstance(law, Prony):
            fits.append(law)
            continue
        own = row if row.any() else 1.0 * (omega > 0)
        at, own = omega[own > 0], own[own > 0]
        # The real part of a complex K stays in K, so its loss is fitted with a share of that.
        offset = _real_share(full_model(system)) if isinstance(law, LossOnly) else 0.0
        values = law(1j * at) + offset
        allowed = goal * max(1.0, rows.max() / own.max())
        fit = fitter(at, values, own, allowed)
        misfit = np.abs(fit(1j * at) / values - 1)
        errors.append(float(np.linalg.norm(own * misfit) / np.linalg.norm(own)))
        static = fit.static - offset
        fits.append(StandIn(static=static, moduli=fit.moduli, times=fit.times, rest=at_rest(law)))
    band = omega[(rows >= _SLIGHT * rows.max()).any(axis=0) & (omega > 0)] / (2 * np.pi)
    ends = " to ".join(dict.fromkeys(f"{float(f'{hz:.2g}'):g}" for hz in (band.min(), band.max())))
    count = max(len(fit.times) for fit in fits if isinstance(fit, StandIn))
    note = f"through a Prony series of {count} term{'s' * (count != 1)} fitted at {ends} Hz"
    return Series(with_laws(system, fits), max(errors), note * bool(count))


@stored
def _real_share(system: System) -> float:
    """The most of a complex K's material that the real part holds. A series may relax no more."""
    (loss,) = (one.K for one in system.materials if isinstance(one.modulus, LossOnly))
    K = sparse.csr_array(system.K + system.K.T) / 2
    diagonal = analysis(system).explicit.bounds[:, 2] + np.abs(loss.diagonal())
    K = K + sparse.diags_array(np.where(diagonal > 0, 1e-12 * diagonal, 1.0))
    solve, ratios = factorise_lu(K, unit_diagonal_scale(diagonal)), []
    forces = loss @ np.random.default_rng(0).standard_normal((system.n_dofs, 1))
    for _ in range(_ITERATIONS):
        motion = solve(forces / np.abs(forces).max())
        forces = loss @ motion
        ratios.append(abs(np.vdot(motion, forces) / np.vdot(motion, K @ motion)))
    # At worst the largest ratio is neared as one over the number of steps.
    return float(1 / (ratios[-1] + _ITERATIONS * abs(ratios[-1] - ratios[-2])))


def with_laws(system: System, laws: Sequence[Modulus]) -> System:
    """The model with these laws for `materials_of` it. Each must be the old one at rest."""
    if isinstance(system, ReducedSystem):
        view = law_view(system)
        assert isinstance(view, ReducedView)
        return ReducedSystem(_view_with(view, with_laws(view.full, laws), laws))
    pairs = zip(system.materials, laws, strict=False)
    materials = [replace(one, modulus=law) for one, law in pairs]
    damping = laws[-1] if isinstance(system.damping, Modulus) else system.damping
    with collected_warnings():  # they were given when the system was made
        return system.replace(materials=materials, damping=damping)


def _view_with(view: ReducedView, full: System, laws: Sequence[Modulus]) -> ReducedView:
    finer, origin = (one and _view_with(one, full, laws) for one in (view.finer, view.origin))
    return replace(view, full=full, system=with_laws(view.system, laws), finer=finer, origin=origin)
