"""Grow a reduced model until a response settles, and say how far it did."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array, Matrix, dense
from dashpot._messages import warn
from dashpot._model.damping import ModalDamping
from dashpot._model.dofs import listed
from dashpot._model.outputs import Outputs
from dashpot._model.reduced_system import ReducedSystem
from dashpot._model.system import System
from dashpot._modes.sparse.projection import quietly
from dashpot._reduction.reduce import MOST_LOADS, SAFETY, enriched, sampled
from dashpot._reduction.reducer import Reducer

# By quantity, the main one first: values as (..., row, sample), and the least peak of each row.
Readings: TypeAlias = Mapping[str, tuple[Array, Array | float]]

GOAL = 1e-4  # of each output's peak
_USELESS = 0.05
_FIRST_GROWTH = 24
_LARGEST = 600  # coordinates
_PATIENT_UP_TO = 150
_CHEAP_BASIS = 10**6  # entries
_WITNESSES = 16
_STILL = 1e-4  # an output this far below the motion elsewhere is judged against that motion


def is_reduced(system: System) -> bool:
    """Whether responses are found on a reduced model."""
    return system._is_large or isinstance(system, ReducedSystem)


class Watch:
    """The outputs to compare, or a sample of very many, and then DOFs that show the scale."""

    def __init__(self, weights: Matrix, loads: Matrix) -> None:
        n, count = weights.shape
        loaded = abs(loads).argmax(axis=0) if loads.shape[1] else np.zeros(0, dtype=int)
        self.rows = sampled(count)
        if count == n:
            self.rows = np.union1d(self.rows, loaded)
        witnesses = np.union1d(sampled(n, _WITNESSES), loaded)
        parts = sparse.csc_array(weights)[:, self.rows], sparse.eye_array(n).tocsc()[:, witnesses]
        both = sparse.hstack(parts, "csr")
        self.outputs = Outputs(("",) * both.shape[1], both)
        self._sizes = np.asarray(abs(parts[0]).sum(axis=0))

    def reading(self, values: Array) -> tuple[Array, Array]:
        """Split (..., row, sample) values of `outputs` into the watched rows and their floors."""
        return values[..., : len(self.rows), :], self.still(values) * self._sizes

    def still(self, values: Array) -> Array:
        """The motion, as (..., 1), below which a DOF counts as still."""
        elsewhere = np.abs(values[..., len(self.rows) :, :])
        scale = np.where(np.isfinite(elsewhere), elsewhere, 0.0).max(axis=(-2, -1))
        return np.asarray(_STILL * scale[..., None])


@dataclass(frozen=True)
class Settled:
    """A reduced model, and the estimated error of each quantity on it."""

    model: ReducedSystem
    errors: dict[str, float]
    is_given: bool = False  # the user made the model
    is_named: bool = True  # and named these loads then

    @property
    def error(self) -> float:
        """The largest error."""
        return max(self.errors.values())

    @property
    def has_failed(self) -> bool:
        """Whether not even the main quantity can be used."""
        return not self.is_given and next(iter(self.errors.values())) > _USELESS

    def method(self, solver: str) -> str:
        """The solver's name, and that it ran on a reduced model."""
        return f"{solver}, reduced to {self.model.n_dofs} coordinates"

    def report(self, result: object, check: str) -> None:
        """Warn or raise if the goal was missed. `check` names another way to the answer."""
        limit = _USELESS if self.is_given and self.is_named else GOAL
        missed = [f"{name} {error:.1e}" for name, error in self.errors.items() if error > limit]
        if not missed:
            return
        sizes = f"Estimated errors, as shares of the peaks: {', '.join(missed)}."
        if len(missed) < len(self.errors):
            sizes += f" The other quantities are within {limit:g}."
        if not self.is_named:
            warn(
                f"This load or initial state was not named when the model was reduced. {sizes} "
                "Give reduce the inputs or the influence, or pass the full system."
            )
        elif self.is_given:
            warn(f"The reduced model has too few modes for this. {sizes} Reduce with more.")
        else:
            message = (
                f"The response has not settled on {self.model.n_dofs} coordinates, because the "
                f"load reaches very many modes. {sizes} {check}"
            )
            if self.has_failed:
                raise AccuracyError(message, result)
            warn(message)


def error_note(error: float) -> str:
    """A sentence on the reduction's error for a table, if there was one."""
    return f" Estimated error of the reduction: {error:.1e} of the peaks." if error else ""


def require_few(n_loads: int, advice: str) -> None:
    """Refuse more loads than a basis can hold."""
    if n_loads > MOST_LOADS:
        raise ModelError(
            f"There are {n_loads:,} independent loads, and a reduced model takes at most "
            f"{MOST_LOADS}. {advice}"
        )


def settle(
    system: System,
    loads: Array,
    motions: Array,
    seen: Outputs,
    read: Callable[[ReducedSystem], Readings],
    most: float = np.inf,
) -> Settled:
    """Compare nested bases that hold the deflections under `loads`, and `motions` themselves.

    The basis grows by about `most` vectors at most.
    """
    if isinstance(system, ReducedSystem):
        # An equivalent differs from the full model by design: only its reduction is an error.
        origin = system._origin or system
        _check_multipliers(origin._full, seen)
        found = _judged(origin, loads, motions, read)
        if not system.dampers:
            found.errors.pop("damper_force", None)
        return replace(found, model=system)
    full = system
    _check_multipliers(full, seen)
    shapes = np.zeros((full.n_dofs, 0))
    if isinstance(full.damping, ModalDamping) and (n_ratios := np.size(full.damping.zeta)) > 1:
        shapes = full._lowest_modes(n_ratios).shapes  # so that each ratio meets its own mode
    reducer = Reducer(full, shapes, loads, np.hstack([motions, _first_motions(full, loads)]))
    largest = reducer.size + min(most, _LARGEST)
    # Accelerations may gain nothing until the basis reaches the rate of the samples.
    patience = max(_PATIENT_UP_TO, _CHEAP_BASIS // full.n_dofs)
    reducer.grow(_FIRST_GROWTH)
    with quietly():
        model, worst = reducer.reduced(), np.inf
        readings = read(model)
        while True:
            reducer.grow(max(reducer.size // 2, _FIRST_GROWTH), model)
            model, coarser = reducer.reduced(), readings
            readings = read(model)
            found = Settled(model, changes(coarser, readings))
            is_stalled = model.n_dofs > patience and not found.error < worst / 2
            is_stalled &= next(iter(found.errors.values())) <= GOAL
            if found.error <= GOAL or is_stalled or 1.25 * model.n_dofs > largest:
                return found
            worst = found.error


def _first_motions(system: System, loads: Array) -> Array:
    """M⁻¹ f for lumped masses: with it in the basis, a sudden force moves only its own DOF."""
    mass = system.M.diagonal()
    if system.M.count_nonzero() > np.count_nonzero(mass):
        return loads[:, :0]
    return np.asarray(loads / np.where(mass == 0, np.inf, mass)[:, None])


def _judged(
    model: ReducedSystem, loads: Array, motions: Array, read: Callable[[ReducedSystem], Readings]
) -> Settled:
    """Measure the user's reduction against a richer one."""
    left = motions - model.basis @ model._coordinates(motions)
    is_spanned = np.linalg.norm(left, axis=0) <= 1e-6 * np.linalg.norm(motions, axis=0)
    is_named = bool(model._holds(loads).all() and is_spanned.all())
    if is_named and "richer" in model._results:
        richer = model._results["richer"]
    else:
        driving = np.hstack([loads, model._named])
        richer = enriched(Reducer(model._full, model.basis, driving, motions), model)
    with quietly():
        return Settled(model, changes(read(model), read(richer)), True, is_named)


def changes(coarse: Readings, fine: Readings) -> dict[str, float]:
    """For each quantity, the estimated error of the coarse readings as a share of the peaks."""
    errors = {}
    for name, (values, floor) in fine.items():
        other = coarse[name][0]
        with np.errstate(all="ignore"):
            change = np.where(values == other, 0.0, np.abs(values - other)).max(axis=-1)
            shares = np.where(change == 0, 0.0, change / np.maximum(np.abs(values).max(-1), floor))
        errors[name] = SAFETY * float(np.where(np.isnan(shares), np.inf, shares).max(initial=0.0))
    return errors


def _check_multipliers(system: System, seen: Outputs) -> None:
    rows = system._subspace.constraints.rows
    if not len(rows) or not (seen.is_all or dense(seen.weights[rows]).any()):
        return
    labels = listed([system.dofs[row] for row in rows])
    if not seen.is_all:
        raise ModelError(
            f"An output reads a Lagrange multiplier ({labels}), and a reduced model leaves those "
            "out. Name other outputs, or use frequency_response(method='direct')."
        )
    warn(f"A reduced model leaves out the Lagrange multipliers, so {labels} show as zero.")
