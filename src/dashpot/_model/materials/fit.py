"""Fit a passive Prony series to values of a complex modulus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._linalg.threads import one_openblas_thread
from dashpot._messages import warn
from dashpot._model.dofs import finite_vector
from dashpot._model.materials.moduli import NOT_PASSIVE, Prony, warn_of_high_loss
from dashpot._table import Table, figure

_MOST_ROWS, _MOST_TERMS = 10_000, 40
_MOST_DECADES = 30
_POOR = 0.1  # a misfit beyond the scatter of a measured table
_BEYOND = 10, 30  # how far the slowest and the fastest term may lie outside the band
_LEAST_STATIC = 1e-3  # of the lowest storage modulus: a solid must not come out as a fluid
_SLIGHT = 0.02  # of the highest loss factor: below it, an error counts against this much
_WIDE_GAP = 0.4  # decades between two rows, across which a series could swing
_BETWEEN = 0.3  # the weight of a value that was interpolated


@dataclass(frozen=True, kw_only=True, repr=False)
class FittedProny(Prony):
    """A `Prony` series with the table that `fit_prony` made it from.

    `misfit` is the largest relative error of the storage modulus or the loss factor at a row.
    Analyses refuse a band that the table does not cover.
    """

    frequency_hz: Sequence[float]
    storage: Sequence[float]
    loss_factor: Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = _checked_table(self.frequency_hz, self.storage, self.loss_factor)
        for name, column in zip(("frequency_hz", "storage", "loss_factor"), columns, strict=True):
            object.__setattr__(self, name, tuple(column.tolist()))

    @cached_property
    def _misfits(self) -> tuple[Array, Array]:
        fitted, eta = self(2j * np.pi * np.array(self.frequency_hz)), np.array(self.loss_factor)
        in_loss = np.abs(fitted.imag / fitted.real - eta) / _loss_scale(eta)
        return np.abs(fitted.real / self.storage - 1), in_loss * np.sign(self.frequency_hz)

    @property
    def misfit(self) -> float:
        """The largest relative error of the storage modulus or the loss factor."""
        return float(np.max(self._misfits))

    def __repr__(self) -> str:
        count, hz = len(self.times), self.frequency_hz
        return (
            f"<Prony series of {count} term{'s' * (count != 1)}, fitted from {hz[0]:g} to "
            f"{hz[-1]:g} Hz with a misfit of {self.misfit:.2%}>"
        )

    def __str__(self) -> str:
        hz, (storage, loss) = self.frequency_hz, np.max(self._misfits, axis=1)
        columns = {"time": np.array(self.times), "modulus": np.array(self.moduli)}
        note = (
            f"Static modulus {figure(self.static)}. From {hz[0]:g} to {hz[-1]:g} Hz, the misfit is "
            f"up to {storage:.2%} in storage and {loss:.2%} in loss factor."
        )
        return str(Table("Prony series", columns, (note,)))


def fit_prony(
    *, frequency_hz: ArrayLike, storage: ArrayLike, loss_factor: ArrayLike
) -> FittedProny:
    """Fit a passive Prony series to a table of modulus and loss factor against frequency.

    It takes as few terms as the table's own scatter allows, and warns of a misfit above 10%.

    Parameters
    ----------
    frequency_hz : array
        The table's frequencies, all at one temperature.
    storage : array
        The storage modulus, or the dynamic stiffness, at each.
    loss_factor : float or array
        The loss factor tan δ at each, or one for all, as a fraction.

    Returns
    -------
    FittedProny
        A `Prony` series with its `misfit`.

    Examples
    --------
    >>> import dashpot as dp
    >>> rubber = dp.fit_prony(
    ...     frequency_hz=[1, 3, 10, 30, 100],
    ...     storage=[1.0, 1.07, 1.17, 1.28, 1.43],
    ...     loss_factor=[0.1, 0.11, 0.12, 0.135, 0.15],
    ... )
    >>> rubber.misfit < 0.02
    True
    """
    hz, stored, eta = _checked_table(frequency_hz, storage, loss_factor)
    warn_of_high_loss(float(np.median(eta)), "loss_factor")
    series = passive_series(*_with_gaps_filled(2 * np.pi * hz, stored, eta))
    fit = FittedProny(
        static=series.static,
        moduli=series.moduli,
        times=series.times,
        frequency_hz=hz.tolist(),
        storage=stored.tolist(),
        loss_factor=eta.tolist(),
    )
    if fit.misfit > _POOR:
        column, row = np.unravel_index(np.argmax(fit._misfits), (2, len(hz)))
        warn(
            f"The Prony series misses the table's {('storage modulus', 'loss factor')[column]} by "
            f"{fit.misfit:.0%} at {hz[row]:g} Hz, and by {np.median(fit._misfits[column]):.0%} at "
            "a typical row. Unless that is scatter, check the table: a passive law's storage "
            "modulus rises by about 1.5 times the loss factor in each decade. For a constant "
            "modulus, use a LossFactor."
        )
    return fit


def _checked_table(
    frequency_hz: ArrayLike, storage: ArrayLike, loss_factor: ArrayLike
) -> tuple[Array, Array, Array]:
    """The three columns, by rising frequency."""
    hz, stored = finite_vector(frequency_hz, "frequency_hz"), finite_vector(storage, "storage")
    eta = finite_vector(loss_factor, "loss_factor").repeat(1 if np.ndim(loss_factor) else len(hz))
    if not len(hz) == len(stored) == len(eta):
        raise ModelError(
            f"The table has {len(hz)} frequencies, {len(stored)} storage moduli and {len(eta)} "
            "loss factors. Each row needs one of each."
        )
    if len(hz) > _MOST_ROWS:
        raise ModelError(f"The table has {len(hz):,} rows, and the limit is {_MOST_ROWS:,}.")
    for at in np.flatnonzero(hz < 0)[:1]:
        raise ModelError(f"The table has the negative frequency {hz[at]:g} Hz.")
    for at in np.flatnonzero(stored <= 0)[:1]:
        raise ModelError(f"The storage modulus at {hz[at]:g} Hz is {stored[at]:g}, not above 0.")
    for at in np.flatnonzero(eta < 0)[:1]:
        raise ModelError(
            f"The loss factor at {hz[at]:g} Hz is negative: {eta[at]:g}. {NOT_PASSIVE}"
        )
    if len(distinct := np.unique(hz[hz > 0])) < 2:
        raise ModelError(
            "The table is too narrow: a fit needs at least two frequencies above 0. For one "
            "modulus and one loss factor, use a LossFactor."
        )
    if np.ptp(np.log10(distinct)) > _MOST_DECADES:
        raise ModelError(
            f"The table spans more than {_MOST_DECADES} decades. Keep the rows around your band."
        )
    order = np.argsort(hz, kind="stable")
    return hz[order], stored[order], eta[order]


def _with_gaps_filled(omega: Array, storage: Array, eta: Array) -> tuple[Array, Array, Array]:
    """Frequencies, moduli and weights, with smooth curves between rows that are far apart."""
    from scipy.interpolate import PchipInterpolator

    eta = eta * (omega > 0)  # a causal law loses nothing at rest
    distinct, first = np.unique(omega, return_index=True)
    decades, first = np.log10(distinct[distinct > 0]), first[distinct > 0]
    counts = np.ceil(np.diff(decades) / _WIDE_GAP).astype(int)
    gaps = zip(decades[:-1], decades[1:], 2 * counts * (counts > 1), strict=True)
    between = np.concatenate([np.linspace(*gap)[1:-1] for gap in gaps])
    curves = PchipInterpolator(decades, np.column_stack([np.log(storage), np.sqrt(eta)])[first])
    logs, roots = curves(between).T
    values = np.append(storage * (1 + 1j * eta), np.exp(logs) * (1 + 1j * roots**2))
    weights = np.append(np.ones(len(omega)), np.full(len(between), _BETWEEN))
    return np.append(omega, 10**between), values, weights


def _loss_scale(eta: Array) -> Array:
    return np.asarray(np.maximum(eta, _SLIGHT * eta.max() or 1.0))


class _Problem:
    """The moduli for given times, by non-negative least squares. Times are their logarithms."""

    def __init__(self, omega: Array, values: Array, weights: Array, least_loss: float) -> None:
        self._omega, self.least = omega, _LEAST_STATIC * values.real.min()
        losses = np.maximum(_loss_scale(values.imag / values.real), least_loss)
        sizes = np.append(values.real, values.real * losses)
        self._unit = float(np.exp(np.log(values.real).mean()))
        self._rows = np.tile(weights / weights.max(), 2) / sizes
        self._target = self._rows * np.append(values.real - self.least, values.imag)
        band = omega[omega > 0]
        self.bounds = -np.log(_BEYOND[1] * band.max()), np.log(_BEYOND[0] / band.min())

    def _weighted(self, columns: Array) -> Array:
        return np.asarray(
            self._unit * self._rows[:, None] * np.vstack([columns.real, columns.imag])
        )

    def terms(self, times: Array) -> Array:
        """Columns for the static modulus and for each term."""
        z = 1j * self._omega[:, None] * np.exp(times)
        return self._weighted(np.column_stack([np.ones(len(z)), z / (1 + z)]))

    def moduli(self, times: Array) -> tuple[Array, Array]:
        """The best static modulus, less the least, and terms; and the errors that they leave."""
        from scipy.optimize import nnls

        columns = self.terms(times)
        sizes = np.linalg.norm(columns, axis=0)
        found = nnls(columns / sizes, self._target, maxiter=100 * len(sizes))[0] / sizes
        return self._unit * found, columns @ found - self._target

    def refined(self, times: Array) -> Array:
        """Better times, by variable projection."""
        from scipy.optimize import least_squares

        def slopes(times: Array) -> Array:
            moduli, z = self.moduli(times)[0], 1j * self._omega[:, None] * np.exp(times)
            changes = self._weighted(z / (1 + z) ** 2) * (moduli[1:] / self._unit)
            used = np.linalg.qr(self.terms(times)[:, moduli > 0])[0]
            return np.asarray(changes - used @ (used.T @ changes))

        times = least_squares(
            lambda times: self.moduli(times)[1], times, slopes, self.bounds, ftol=1e-3, max_nfev=30
        ).x
        return np.asarray(times[self.moduli(times)[0][1:] > 0])


def passive_series(
    omega: Array,
    values: Array,
    weights: Array | None = None,
    goal: float = 1e-4,
    least_loss: float = 0.0,
) -> Prony:
    """Terms are added until the weighted relative errors are within the goal, or cease to fall.

    An error in the loss counts against the loss factor itself, or against `least_loss` if larger.
    """
    weights = np.ones(len(omega)) if weights is None else weights
    problem = _Problem(omega, values, weights, least_loss)
    low, high = problem.bounds
    grid, times = np.linspace(low, high, int(3 * (high - low)) + 2)[1:-1], np.zeros(0)
    with one_openblas_thread():
        candidates = problem.terms(grid)[:, 1:]
        best = np.linalg.norm(problem.moduli(grid)[1])
        moduli, errors = problem.moduli(times)
        for _ in range(_MOST_TERMS):
            if np.abs(errors).max() <= goal:
                break
            # The next term is the one whose new part lies most along the errors.
            used = np.linalg.qr(problem.terms(times)[:, moduli > 0])[0]
            new = candidates - used @ (used.T @ candidates)
            gains = -(errors @ new) / (np.linalg.norm(new, axis=0) + np.finfo(float).tiny)
            trial = problem.refined(np.append(times, grid[gains.argmax()]))
            found = problem.moduli(trial)
            before, after = np.linalg.norm(errors), np.linalg.norm(found[1])
            if after > 0.999 * before or (after > 0.9 * before and before <= 1.15 * best):
                break
            times, (moduli, errors) = trial, found
    order = np.argsort(-times)
    return Prony(
        static=problem.least + moduli[0],
        moduli=moduli[1:][order].tolist(),
        times=np.exp(times[order]).tolist(),
    )
