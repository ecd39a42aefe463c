"""Fit the series to a survey, keep the response within the tables, and report the error."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import advice, collected_warnings, listed, warn
from dashpot._model.excitation import Excitation
from dashpot._model.materials.inner import is_rational
from dashpot._model.materials.moduli import LossFactor
from dashpot._model.materials.series import Series, as_series
from dashpot._model.materials.tables import has_tables, require_tables_cover
from dashpot._model.outputs import resolve_outputs
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, analysis, materials_of
from dashpot._model.view import View
from dashpot._reduction.reduce import sampled
from dashpot._reduction.reducer import Reducer
from dashpot._response.fitted.survey import Survey
from dashpot._response.quantities import MOTIONS, Quantities
from dashpot._response.time.steppers.base import Probe

_ROWS, _ROWS_ON_MATERIAL = 150, 20  # of each quantity
_WHOLE_UP_TO = 60  # DOFs; a larger model is surveyed on about as many coordinates
_BINS_PER_DECADE = 24
_FELT = 0.2  # a weight at which a modulus that is a quarter off would change the response by 5%
# Of its quantity's largest peak: a smaller one is judged against this, in the error and a warning.
_STILL, _SMALL = 0.01, 0.25
_WARN_ABOVE = 0.1  # of a peak; the scatter of a measured loss factor changes it as much
_IDLE = 0.01  # of the tolerance: a weight so small cannot count, however poor the fit is there


def needs_survey(system: System) -> bool:
    """Whether a material has a law that must be fitted, or a table that may be too narrow."""
    full = full_model(system)
    return not is_rational(full) or has_tables(full)


def surveyed_view(system: System, excitation: Excitation, start: Array | None = None) -> View:
    """Equations with the laws themselves, which are small enough to solve at many frequencies."""
    view = law_view(system)
    if view.is_reduced or system.n_dofs <= _WHOLE_UP_TO:
        return view
    start = np.zeros((system.n_dofs, 0)) if start is None else start
    motions = np.hstack([start, excitation.influences])
    try:
        with collected_warnings():  # the response itself gives them
            reducer = Reducer(system, start[:, :0], excitation.forces, motions, start.shape[1])
            reducer.grow(_WHOLE_UP_TO)
            return reducer.reduced()
    except (ModelError, AccuracyError, np.linalg.LinAlgError):
        if analysis(system).is_large:
            raise
        return view


def some_rows(
    quantities: Quantities, excitation: Excitation, skipped: tuple[str, ...] = ()
) -> dict[str, Probe]:
    """The rows of each quantity or, of very many, a sample that has some on every material."""
    probes = {n: quantities.probe(n, excitation) for n in quantities.sure_names if n not in skipped}
    places = [one.K.diagonal() != 0 for one in materials_of(quantities.system)]

    def thinned(probe: Probe) -> Probe:
        sizes = sum(map(abs, (strains for _, strains in probe.through)), abs(probe.weights))
        touching = (np.flatnonzero(sizes.T @ place) for place in places)
        own = [rows[sampled(len(rows), _ROWS_ON_MATERIAL)] for rows in touching]
        return probe.rows(np.unique(np.concatenate([sampled(len(probe), _ROWS), *own])))

    return {name: thinned(probe) for name, probe in probes.items() if len(probe)}


def of_every_dof(quantities: Quantities) -> Quantities:
    """A series is fitted for these, so that no result depends on which outputs are asked for."""
    return replace(quantities, outputs=resolve_outputs(quantities.system, None))


def check_tables(system: System, found: Survey) -> None:
    """Refuse a table that is too narrow for the band that the response depends on."""
    for at in range(len(found.weights)):
        if band := found.band(at, _FELT):
            require_tables_cover(system, *band, only=at)


def series_for(system: System, found: Survey, tolerance: float) -> Series:
    """With as few terms as leave the response within the tolerance, if any can."""
    steps = np.floor(_BINS_PER_DECADE * np.log10(found.omega / found.omega[0]))
    bins = np.unique(steps, return_inverse=True)[1]
    squares = found.priorities**2 + np.finfo(float).tiny
    total = squares.sum(axis=0)
    omega = np.bincount(bins, total * found.omega) / np.bincount(bins, total)
    weights = np.sqrt([np.bincount(bins, row) for row in squares])
    # Even a material that hardly counts keeps the frequencies at which it counts most.
    least = np.minimum(_IDLE * tolerance, weights.max(axis=1, keepdims=True) / 2)
    goal = min(tolerance / (12 * weights.max()), 0.1)
    return as_series(system, omega, weights * (weights >= least), goal)


@dataclass(frozen=True)
class SeriesError:
    """How far the series changes a response from that of the laws, as shares of the peaks."""

    error: float = 0.0
    change: float = 0.0  # in a peak that is not small
    quantity: str = ""  # whose peak that is
    parts: tuple[tuple[str, float], ...] = ()  # the error in each quantity

    @classmethod
    def of(
        cls, probes: Mapping[str, Probe], peaks: Array, errors: Array, changes: Array
    ) -> "SeriesError":
        """From each row's peak, its error, and the change of the peak itself."""
        names = np.repeat(list(probes), [*map(len, probes.values())])
        largest = np.array([peaks[names == name].max() for name in names])
        largest[largest == 0] = np.inf
        shares = errors / np.maximum(peaks, _STILL * largest)
        parts = tuple((name, float(shares[names == name].max())) for name in probes)
        felt = changes / np.maximum(peaks, _SMALL * largest)
        return cls(float(shares.max()), float(felt.max()), str(names[felt.argmax()]), parts)

    @property
    def notes(self) -> tuple[str, ...]:
        """For the table of a history, in which one large figure would say too little."""
        if self.error <= _WARN_ABOVE:
            return ()
        parts = listed([f"{x:.0%} in {name}" for name, x in self.parts if name in MOTIONS])
        return (
            f"That is at the worst time, and includes any drift of phase: {parts}. The peaks "
            f"themselves differ by up to about {self.change:.0%}.",
        )

    def report(self, system: System) -> None:
        """Warn if an engineer would mind."""
        if self.change <= _WARN_ABOVE:
            return
        reason = "The load reaches more frequencies than one series can follow."
        if any(isinstance(one.modulus, LossFactor) for one in materials_of(full_model(system))):
            reason = (
                "No real material has one modulus and one loss factor over a wide band, or under "
                "a load that lasts."
            )
        way = advice("as fit_prony takes it", "as a table in the model file")
        warn(
            f"A peak {self.quantity.replace('_', ' ')} differs by about "
            f"{round(self.change, 1):.0%} between the material's law and the "
            f"Prony series that stands for it. {reason} Give its modulus against frequency, {way}."
        )
