"""Histories with devices: grow any reduced model, halve the substeps, and judge the result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import dense
from dashpot._linalg.tolerances import UNUSABLE
from dashpot._messages import advice, argument, listed, warn
from dashpot._model.devices.scope import linear_part
from dashpot._model.excitation import Excitation
from dashpot._model.materials.inner import most_coordinates, n_coordinates
from dashpot._model.outputs import Outputs
from dashpot._model.system import System
from dashpot._model.view import View
from dashpot._reduction.converge import (
    Converged,
    Readings,
    Watch,
    converge,
    must_reduce,
    require_few,
)
from dashpot._response.quantities import Quantities
from dashpot._response.realization.build import history_cost
from dashpot._response.time.devices.halving import HISTORY, HISTORY_SLACK, Halving, device_stepper
from dashpot._response.time.devices.laws import laws_of
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Stepper
from dashpot._response.time.steppers.reduced import WatchedRows


@dataclass(frozen=True)
class Solved:
    """How one history was found, and each quantity's estimated error as a share of its peaks."""

    errors: dict[str, float]
    tolerance: float
    n_substeps: int  # the most in any step
    n_coordinates: int | None  # if the structure was reduced
    is_basis_short: bool  # whether that missed its share of the tolerance

    @property
    def error(self) -> float:
        """The largest error in a peak."""
        return max(error for name, error in self.errors.items() if name != HISTORY)

    def report(self, result: object) -> None:
        """Raise if the peaks missed the tolerance. Warn if only they can be trusted."""
        if not self.error <= self.tolerance:
            limit = f"in {self.n_substeps:,} substeps"
            remedy = "Soften the stiffest devices, or give their DOFs some mass"
            if self.is_basis_short:
                limit = f"on {self.n_coordinates:,} coordinates, as the loads reach very many modes"
                remedy = "Analyse a smaller part of the structure, or check its damping"
            if self.error < UNUSABLE:
                remedy = f"Allow more, as {argument('tolerance', float(f'{2 * self.error:.0e}'))}"
            missed = [f"{n} {e:.1e}" for n, e in self.errors.items() if not e <= self.tolerance]
            raise AccuracyError(
                f"The tolerance of {self.tolerance:g} was not met {limit}. Estimated errors, as "
                f"shares of the peaks: {', '.join(missed)}. {remedy}.",
                result,
            )
        if (drift := self.errors.get(HISTORY, 0.0)) > HISTORY_SLACK * self.tolerance:
            warn(
                f"The peaks meet the tolerance, but {HISTORY} is uncertain by {drift:.1e} of its "
                "peak: small differences grow, as they do after many impacts."
            )


def device_method(solved: Sequence[Solved]) -> str:
    """How these histories were found."""
    most, size = max(one.n_substeps for one in solved), solved[0].n_coordinates
    return f"radau in {most} substeps" + f", reduced to {size} coordinates" * bool(size)


def converged_view(
    quantities: Quantities,
    records: Sequence[Loads],
    start: Start,
    tolerance: float,
    *,
    is_history: bool = False,
) -> tuple[Converged, list[Halving]]:
    """The structure to step, and the search for the substeps of each of the loads."""
    system = quantities.system
    structure, excitation = linear_part(system), _with_devices(system, records[0].excitation)
    if must_reduce(structure):
        require_few(
            len(excitation), "Each nonlinear device is one." + advice(" Join those side by side.")
        )
    idle = ((0, 0), (len(laws_of(system)), 0))
    loaded = [
        replace(x, excitation=excitation, histories=np.pad(x.histories, idle)) for x in records
    ]
    searches = [Halving(quantities, loads, start, tolerance, is_history) for loads in loaded]

    def read(view: View, watch: Watch) -> Readings:
        rows = WatchedRows(quantities, excitation, watch)
        found = [search.coarse_readings(view, rows) for search in searches]
        return {
            name: (
                np.array([one[name][0] for one in found]),
                np.array([one[name][1] for one in found]),
            )
            for name in found[0]
            if name != HISTORY
        }

    reduced = converge(
        structure,
        excitation,
        quantities.outputs,
        read,
        start=start.motions,
        most=most_coordinates(structure),
        cost=history_cost,
        goal=tolerance / 2,
    )
    return reduced, searches


def solve_with_devices(
    quantities: Quantities,
    records: Sequence[Loads],
    start: Start,
    tolerance: float,
    *,
    is_history: bool = False,
) -> Iterator[tuple[Solved, Stepper]]:
    """One for each of the loads, which share their patterns, and so one reduced model."""
    reduced, searches = converged_view(quantities, records, start, tolerance, is_history=is_history)
    excitation = searches[0].loads.excitation
    warn(*reduced.view.warnings)
    rows = WatchedRows(quantities, excitation, Watch(quantities.outputs, excitation))
    for search in searches:
        goal = tolerance - min(reduced.error, tolerance / 2)
        stepper, errors = search.refined(reduced.view, rows, goal)
        errors = {name: error + reduced.errors.get(name, 0.0) for name, error in errors.items()}
        size = n_coordinates(reduced.view.system) if reduced.view.is_reduced else None
        if impacts := device_stepper(stepper).missed_impacts:
            forces = listed([f"{force:.4g} in {label}" for label, force in impacts.items()])
            warn(
                f"An impact peaks between the samples, with a force of {forces}. The peaks given "
                "are at the samples, so forces and accelerations are too low. Find the history at "
                f"closer times{advice(', with t', ', with dashpot respond --step')}."
            )
        n_substeps = int(device_stepper(stepper).counts.max(initial=1))
        yield Solved(errors, tolerance, n_substeps, size, reduced.error > tolerance / 2), stepper


def _with_devices(system: System, excitation: Excitation) -> Excitation:
    """The same inputs, after a force against each device."""
    laws = laws_of(system)
    if sparse.issparse(laws.directions):
        patterns = sparse.hstack([-laws.directions, sparse.csr_array(excitation.patterns)], "csr")
    else:
        patterns = np.hstack([-laws.directions, dense(excitation.patterns)])
    loads = Outputs((*laws.labels, *excitation.loads.labels), patterns)
    return Excitation(loads, excitation.influences)
