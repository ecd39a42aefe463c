"""The series for a spectrum, and its error under a stationary motion that has that spectrum."""

import numpy as np

from dashpot._linalg.arrays import Array, dense
from dashpot._model.materials.series import Series
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, materials_of
from dashpot._response.fitted.fit import (
    SeriesError,
    check_tables,
    of_every_dof,
    series_for,
    some_rows,
    surveyed_view,
)
from dashpot._response.fitted.survey import Transfer, cell_powers, standing_still, survey
from dashpot._response.quantities import Quantities
from dashpot._response.spectrum.cqc.demand import Demand

_BAND = 2 * np.pi * 0.01, 2 * np.pi * 1e3  # rad/s
_LEAST_ZETA = 1e-3  # added to every mode, so that an undamped one has a mean square
_TOLERANCE = 3e-3  # the method itself is far rougher
_SAFETY = 1.5


def spectrum_fit(
    system: System, quantities: Quantities, demand: Demand
) -> tuple[Series, SeriesError]:
    """The error is the change in the root mean squares."""
    excitation, densities = demand.excitation, [one.density for one in demand.spectra]

    def path(omega: Array) -> Array:
        return omega * (_LEAST_ZETA + 1j)

    def below(omega: Array) -> Array:
        sums = (np.append(0.0, np.cumsum(x.levels * np.diff(x.edges))) for x in densities)
        return np.column_stack(
            [np.interp(omega, x.edges, own) for x, own in zip(densities, sums, strict=True)]
        )

    transfer = Transfer(surveyed_view(system, excitation), dense(excitation.patterns))
    found = survey(transfer, some_rows(of_every_dof(quantities), excitation), path, below, _BAND)
    check_tables(system, found)
    series = series_for(system, found, _TOLERANCE)
    if not series.note:
        return series, SeriesError()
    probes, powers = some_rows(quantities, excitation), cell_powers(found.omega, below)
    fits = [one.modulus for one in materials_of(full_model(series.system))]
    true, fitted = (
        np.sqrt(np.einsum("fri,fi->r", np.abs(values) ** 2, powers))
        for values in (
            transfer.of([*probes.values()], path(found.omega), laws)
            for laws in (transfer.laws, fits)
        )
    )
    change = np.abs(true - fitted)
    sizes = np.maximum(fitted, standing_still([*probes.values()], found.motion))
    return series, SeriesError.of(probes, sizes, _SAFETY * change, change)
