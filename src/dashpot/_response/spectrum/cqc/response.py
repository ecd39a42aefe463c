"""Peak responses estimated from a spectrum, with no history."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._messages import argument, collected_warnings
from dashpot._model.checks.matrices import require_choice
from dashpot._model.dofs import Influence, OutputsLike
from dashpot._model.entry import public_analysis
from dashpot._model.ground.motion import Motion
from dashpot._model.materials.inner import most_coordinates
from dashpot._model.materials.series import Series
from dashpot._model.outputs import resolve_outputs
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System
from dashpot._model.view import View
from dashpot._reduction.converge import Readings, Watch, converge, error_note
from dashpot._reduction.reduce import sampled
from dashpot._response.fitted.fit import SeriesError, needs_survey
from dashpot._response.fitted.spectrum import spectrum_fit
from dashpot._response.quantities import Quantities
from dashpot._response.realization.build import history_cost
from dashpot._response.spectrum.cqc.combination import COMBINATIONS, Estimate
from dashpot._response.spectrum.cqc.coverage import check_coverage, has_ground_peak
from dashpot._response.spectrum.cqc.demand import Demand, resolve_demand
from dashpot._response.spectrum.cqc.modes import (
    classical_force_factors,
    classical_sum,
    complex_sum,
)
from dashpot._response.spectrum.design import DesignSpectrum
from dashpot._response.time.peaks import Peaks, PeakValues, peaks_of, without_helpers
from dashpot._response.time.steppers.reduced import WatchedRows
from dashpot._table import Table, jsonable

_GOAL = 1e-2  # of a reduction; the method itself is ten times rougher
_MOST_VECTORS = 400
_DESIGNED_FOR = ("displacement", "absolute_acceleration", "drift", "damper_force", "base_shear")


@dataclass(frozen=True, eq=False, repr=False)
class SpectrumPeaks(Peaks):
    """Estimates of the mean peaks under a spectrum, one for each row of each quantity.

    `classical` has the same by the classical shortcut. `error_estimate` is the error from reducing
    the model and from any fitted series, as a share of the peaks; not the method's own.
    """

    method: str
    error_estimate: float
    _title: str
    _is_fitted: bool
    _shortcut: Callable[[], Peaks]

    @cached_property
    def classical(self) -> Peaks:
        """By undamped modes, the diagonal of their damping matrix, and the ordinary CQC."""
        try:
            return self._shortcut()
        except ModelError as error:
            raise ModelError(f"The classical shortcut has no result. {error}") from error

    def _table(self) -> Table:
        return self._described(self._quantities.names)

    def _shown(self, most: int | None = None) -> Table:
        names = self._quantities.sure_names
        return without_helpers(self._described(names), self._quantities, names).head(most)

    def _described(self, names: Sequence[str]) -> Table:
        columns, values = self._rows(names)
        columns["estimate"] = values
        notes = [
            f"Method: {self.method}.{error_note(self.error_estimate * self._is_fitted)}",
            "These are estimates of mean peaks, which do not occur together. Histories may differ "
            "by 30%, and by more in accelerations.",
        ]
        try:
            columns["classical"] = self.classical._rows(names)[1]
            notes.append("classical: the shortcut of undamped modes, each with its own damping.")
        except ModelError as reason:
            notes.append(str(reason))
        if np.isnan(values).any():
            notes.append("The relative acceleration needs the spectrum's value at a period of 0.")
        return Table(f"Estimated peaks. {self._title}", columns, notes)

    def to_dict(self) -> dict[str, Any]:
        """For each quantity its labels, its `peak` and the shortcut's, as JSON-ready data."""
        data = super().to_dict()
        try:
            shortcut = {name: jsonable(peaks_of(self.classical, name)) for name in data}
        except ModelError:
            shortcut = {}
        about = {"spectrum": self._title, "is_estimate": True, "method": self.method}
        return {
            **about,
            "error_estimate": jsonable(self.error_estimate),
            **{name: part | {"classical": shortcut.get(name)} for name, part in data.items()},
        }


@public_analysis
def spectrum_response(
    system: System,
    spectrum: DesignSpectrum | Motion | Iterable[Motion],
    *,
    outputs: OutputsLike | None = None,
    influence: Influence | Sequence[Influence | tuple[Influence, float]] | None = None,
    combination: str = "srss",
) -> SpectrumPeaks:
    """Estimate the peaks under a response spectrum, by combining the true, complex modes (CQC).

    Parameters
    ----------
    system : System
        The model.
    spectrum : DesignSpectrum, or list of Record or GroundMotion
        Records give their mean spectrum, at each mode's own damping and in each direction.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    influence : str, array or mapping, or a list of them, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
        A list gives several directions, each with an optional factor: ["x", "y", ("z", 0.67)].
    combination : str, default "srss"
        How directions combine: "srss", or "100/30" for the worst of each in full with 30% of the
        others.

    Returns
    -------
    SpectrumPeaks
        The fields of `peak_responses` without the record axis, and the shortcut's as `classical`.

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, K=39.478, damping=dp.ModalDamping(zeta=0.05))
    >>> code = dp.asce7_spectrum(sds=1, sd1=0.6, tl=8)
    >>> dp.spectrum_response(oscillator, code).displacement.round(3).tolist()
    [0.149]
    """
    require_choice(combination, argument("combination"), COMBINATIONS)
    full = full_model(system)
    demand = resolve_demand(full, spectrum, influence)
    excitation = demand.excitation
    quantities = Quantities.under(full, resolve_outputs(full, outputs), excitation)
    series, misfit = Series(system), SeriesError()
    if needs_survey(full):
        series, misfit = spectrum_fit(system, quantities, demand)
    estimates: list[Estimate] = []

    def estimate_on(view: View) -> Estimate:
        if not estimates or estimates[0].view is not view:
            modes = complex_sum(view, excitation)
            estimates[:] = [Estimate.of(view, modes, demand.spectra, combination)]
        return estimates[0]

    def read(view: View, watch: Watch) -> Readings:
        rows = WatchedRows(quantities, excitation, watch)
        return rows.readings(np.concatenate([*map(estimate_on(view).peaks, rows.probes)])[:, None])

    found = converge(
        series.system,
        excitation,
        quantities.outputs,
        read,
        cost=history_cost,
        goal=_GOAL,
        most=min(_MOST_VECTORS, most_coordinates(full_model(series.system))),
    )
    method = "complex-mode CQC"
    if len(excitation) > 1:
        method += f", with {' and '.join(excitation.directions)} combined by {combination.upper()}"
    result = SpectrumPeaks(
        quantities,
        _values(estimate_on(found.view), quantities, demand, "A"),
        "peak",
        0,
        method=series.method(found.method(method)),
        error_estimate=found.error + misfit.error,
        _title=demand.title,
        _is_fitted=bool(series.note),
        _shortcut=partial(_shortcut, found.view, quantities, demand, combination),
    )
    misfit.report(full)
    found.report(result, "Check it against histories.")
    return result


def _shortcut(view: View, quantities: Quantities, demand: Demand, combination: str) -> Peaks:
    with collected_warnings():  # it is only there to compare with
        modes = classical_sum(view, demand.excitation)
        estimate = Estimate.of(view, modes, demand.spectra, combination)
        values = _values(estimate, quantities, demand, "An undamped")
    factors = classical_force_factors(view.full, modes.omega.min())
    values["damper_force"] = read_only(values["damper_force"] * factors[:, None])
    return Peaks(quantities, values, "peak", 0)


def _values(estimate: Estimate, quantities: Quantities, demand: Demand, whose: str) -> PeakValues:
    """Each quantity is found on its first use, because a large model has many rows."""
    judged = {}
    for name in (name for name in _DESIGNED_FOR if name in quantities.names):
        probe = quantities.probe(name, demand.excitation)
        judged[name] = probe.rows(sampled(len(probe)))
    check_coverage(estimate, judged, whose)
    return PeakValues(partial(_by_name, estimate, quantities, demand), {})


def _by_name(
    estimate: Estimate, quantities: Quantities, demand: Demand, names: Sequence[str]
) -> dict[str, Array]:
    found = {name: estimate.peaks(quantities.probe(name, demand.excitation)) for name in names}
    if "acceleration" in found and not has_ground_peak(demand.spectra[0]):
        found["acceleration"] *= np.nan
    return {name: read_only(values[:, None]) for name, values in found.items()}
