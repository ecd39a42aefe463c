"""The series for one history, and its error by Laplace inversion of the laws themselves."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from dashpot._linalg.arrays import Array, dense
from dashpot._messages import collected_warnings
from dashpot._model.devices.scope import has_nonlinear_devices, linear_part
from dashpot._model.excitation import excitation_of
from dashpot._model.materials.inner import StandIn, is_rational
from dashpot._model.materials.moduli import Fractional, LossOnly, Modulus
from dashpot._model.materials.series import Series, with_laws
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, materials_of
from dashpot._reduction.converge import linear_goal
from dashpot._response.fitted.fit import (
    SeriesError,
    check_tables,
    of_every_dof,
    series_for,
    some_rows,
    surveyed_view,
)
from dashpot._response.fitted.survey import Survey, Transfer, standing_still, survey, telling_rows
from dashpot._response.quantities import OF_DAMPERS, Quantities
from dashpot._response.time.devices.laws import laws_of
from dashpot._response.time.devices.solve import solve_with_devices
from dashpot._response.time.loads import Loads
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Probe, Stepper

_PERIOD = 2.5  # of the transform, in lengths of the history
_DECAY = 5.0  # of the window over that period, which leaves 1% to wrap round
_FEWEST, _MOST = 64, 2**16  # even steps of the inversion
_FINEST = 2**20  # and of the loads, unless they have more samples
_USUAL = 2**12  # steps; a run with more is fitted more closely
_MISSED = 0.02  # of a load's peak: even steps that miss more are halved
_REACH = 100  # times the samples' highest frequency, or the first mode's: sudden loads ring
_INPUTS = 8
_RANKING_LINES = 200  # on which the rows to check are chosen
_INDEPENDENT = 1e-7  # of the largest; a smaller combination of the load histories is left out
_ROUGH = 0.03  # the tolerance of the run that nonlinear devices are linearized on
_UNSEEN = 0.1  # of the difference: so much may lie above the frequencies of the transform
_SPARING = 4
_SAFETY = 1.5
_OF_HISTORY = 0.25  # of the largest difference: a peak may change by less only by luck
_FOR_EVER = 1e5  # lengths of the history


class HistoryFit:
    """`series` has the model to step, and `goal` the error to allow in reducing it.

    They depend on the loads and the start alone.
    """

    def __init__(
        self, system: System, quantities: Quantities, loads: Loads, start: Start, tolerance: float
    ) -> None:
        self._system, self._quantities, self._loads = system, quantities, loads
        self._start = start.values if start.values.any() else None
        self._length = float(np.ptp(loads.times)) or 1.0
        self._period = _PERIOD * self._length
        self._sigma = _DECAY / self._period
        self._skipped = OF_DAMPERS * has_nonlinear_devices(system)
        patterns, histories, links = dense(loads.patterns), loads.histories, None
        if self._skipped:
            first = system
            if not is_rational(system):
                first = series_for(system, self._surveyed(patterns, histories), _ROUGH).system
            links, left = _linearized(replace(quantities, system=first), loads, start)
            patterns, histories = np.hstack([patterns, -links[0]]), np.hstack([histories, left])
        self._survey = self._surveyed(patterns, histories, links)
        check_tables(system, self._survey)
        # The weights are of mean squares, in which a brief event counts less the longer the run.
        share = float(np.clip((_USUAL / (self._count * self._parts)) ** 0.5, 0.1, 1.0))
        # Each term costs a state for each coordinate, so a model that needs many gets fewer.
        share = _SPARING if self._transfer.view.is_reduced else share
        self.series = self._fitted(tolerance * share)
        self.goal = linear_goal(tolerance)
        if self.series.note:  # a reduction need not be much closer than the series is
            expected = self.series.error * float(np.linalg.norm(self._survey.weights))
            self.goal = max(tolerance, min(expected / 10, _ROUGH / 3))

    def _surveyed(
        self, patterns: Array, histories: Array, links: tuple[Array, Array, Array] | None = None
    ) -> Survey:
        loads, full = self._loads, self._quantities.system
        self._histories, mix = _few_inputs(patterns, histories)
        grounds = slice(loads.excitation.n_forces, len(loads.excitation))
        forces = np.delete(patterns, grounds, axis=1) @ np.delete(mix, grounds, axis=0)
        influences = loads.excitation.influences[:, histories[:, grounds].any(axis=0)]
        excitation = excitation_of(full, forces[:, forces.any(axis=0)], influences)
        start = None if self._start is None else self._start[self._start.any(axis=1)].T
        view = surveyed_view(linear_part(self._system), excitation, start)
        self._transfer = Transfer(view, patterns @ mix, self._start, links)
        self._mix = mix[: len(loads.excitation)]
        rows = self._rows(of_every_dof(self._quantities))
        rows.pop("base_shear", None)  # its rows depend on the directions of a suite's other records
        count = self._length / loads.steps.min(initial=self._length)
        self._count = int(np.clip(round(count), _FEWEST, _MOST))
        self._parts = self._parts_needed(count)
        lowest, highest = np.pi / self._period, np.pi * self._count * self._parts / self._length
        band = lowest, _REACH * max(highest, self._transfer.first_mode(lowest))
        omega, spectra, self._tails = self._spectra(self._count)
        sums = np.cumsum(np.abs(spectra) ** 2 * 2 * omega[0], axis=0)
        self._sums = np.append(0.0, omega + omega[0]), np.pad(sums, ((1, 0), (0, 0)))
        return survey(self._transfer, rows, self._path, self._power_below, band)

    def _rows(self, quantities: Quantities) -> dict[str, Probe]:
        """Some rows of each quantity, for the independent combinations of the loads."""
        rows = some_rows(quantities, self._loads.excitation, self._skipped)
        return {
            name: probe if probe.direct is None else replace(probe, direct=probe.direct @ self._mix)
            for name, probe in rows.items()
        }

    def _path(self, omega: Array) -> Array:
        return np.asarray(self._sigma + 1j * omega)

    def _parts_needed(self, count: float) -> int:
        """Of each even step, to follow a long record, or a brief pulse among uneven times."""
        times, parts = self._loads.times - self._loads.times[0], 1
        while self._count * parts < min(round(count), max(_FINEST, len(times))):
            t, values = self._even(self._count * parts)
            pairs = zip(values.T, self._histories.T, strict=True)
            if all(
                np.abs(np.interp(times, t, even) - own).max() <= _MISSED * np.abs(own).max()
                for even, own in pairs
            ):
                break
            parts *= 2
        return parts

    def _even(self, count: int) -> tuple[Array, Array]:
        """So many even steps from 0 and the histories at them, and then as many more.

        In those the loads fade, since a loss factor would feel a sudden end coming.
        """
        t, times = np.linspace(0, 2 * self._length, 2 * count + 1), self._loads.times
        sample = _means if t[1] > 2 * self._loads.steps.min(initial=np.inf) else np.interp
        columns = [sample(t, times - times[0], own) for own in self._histories.T]
        values = np.reshape(columns, (len(columns), len(t))).T
        level = values[count - count // 10 : count + 1].mean(axis=0)
        values[count + 1 :] = np.linspace(1, 0, count + 1)[1:, None] * level
        return t, values

    def _spectra(self, count: int) -> tuple[Array, Array, Array]:
        """Odd multiples of π / period, and the transform of each input there.

        Also its power beyond them, as the factors on 1, 1 / ω² and 1 / ω⁴.
        """
        from scipy.fft import next_fast_len

        t, values = self._even(count * self._parts)
        step, size = t[1], 2 * self._parts * next_fast_len(round(_PERIOD * count / 2))
        omega = np.pi / (size * step) * (2 * np.arange(size // 2) + 1)
        s, damped = self._path(omega)[:, None], values * np.exp(-self._sigma * t)[:, None]
        sums = np.fft.fft(damped * np.exp(-1j * omega[0] * t)[:, None], size, axis=0)[: len(s)]
        # Each sample is a triangle, and the first is half of one.
        spectra = sums * step * (np.sinh(s * step / 2) / (s * step / 2)) ** 2
        spectra -= values[0] * (np.expm1(s * step) - s * step) / (s**2 * step)
        kinks = np.diff(np.vstack([damped[:1], damped]), 2, axis=0) / step
        tails = np.array([0 * values[0], values[0] ** 2, (kinks**2).sum(axis=0)])
        if self._start is not None:
            spectra, tails = np.column_stack([spectra, s**0]), np.column_stack([tails, [1, 0, 0]])
        return omega, spectra, tails

    def _power_below(self, omega: Array) -> Array:
        edges, sums = self._sums
        top, beyond = edges[-1], np.maximum(omega, edges[-1])
        own = np.reshape([np.interp(omega, edges, one) for one in sums.T], (-1, len(omega))).T
        tails = np.column_stack([beyond - top, 1 / top - 1 / beyond, (top**-3 - beyond**-3) / 3])
        return np.asarray(own + tails @ self._tails)

    def _fitted(self, tolerance: float) -> Series:
        series = series_for(self._system, self._survey, tolerance)
        if self._start is None or not self._start[0].any() or not series.note:
            return series
        laws = [*map(self._relaxed, self._transfer.laws, _laws(series))]
        return replace(series, system=with_laws(self._system, laws))

    def _relaxed(self, law: Modulus, fit: Modulus) -> Modulus:
        """What is too slow to relax within the history had done so before a displaced start."""
        if not (isinstance(law, Fractional) and isinstance(fit, StandIn) and fit.static > fit.rest):
            return fit
        moduli, times = (fit.static - fit.rest, *fit.moduli), (_FOR_EVER * self._length, *fit.times)
        return replace(fit, static=fit.rest, moduli=moduli, times=times)

    def error(self, stepper: Stepper, *, is_history: bool = False) -> SeriesError:
        """That of the series' motion: in its peaks or, if it `is_history`, at any time."""
        if not self.series.note or not self._survey.weights.any():
            return SeriesError()
        mixed, omega = self._rows(self._quantities), self._survey.omega
        omega = omega[:: 1 + len(omega) // _RANKING_LINES]
        both = partial(self._both, self._path(omega))
        kept = telling_rows(mixed, both, omega, self._power_below)
        probes = some_rows(self._quantities, stepper.loads.excitation, self._skipped)
        probes = {name: probe.rows(kept[name]) for name, probe in probes.items()}
        own = np.vstack(stepper.histories([*probes.values()]))
        change, between, unseen = self._difference([mixed[n].rows(kept[n]) for n in probes])
        peaks, largest = np.abs(own).max(axis=1), np.abs(change).max(axis=1)
        moved = np.abs(np.abs(own + change).max(axis=1) - peaks)
        errors = largest if is_history else np.maximum(moved, _OF_HISTORY * largest)
        peaks = np.maximum(peaks, between / 2)  # a few times may all miss the motion
        still = standing_still([*probes.values()], self._survey.motion / np.sqrt(self._length))
        peaks = np.maximum(peaks, still)
        return SeriesError.of(probes, peaks, _SAFETY * (errors + unseen * peaks), moved)

    def _both(self, s: Array, probes: list[Probe]) -> tuple[Array, Array]:
        """The series' response, and the laws' less that."""
        transfer, fits = self._transfer, _laws(self.series)
        own = transfer.of(probes, s, fits)
        return own, transfer.of(probes, s, transfer.laws, fits=fits) - own

    def _difference(self, probes: list[Probe]) -> tuple[Array, Array, float]:
        """The laws' motion less the series', as (row, time); the rough peaks at any time; and the
        share of the difference that is too fast for the transform."""
        found, transfer, fits = self._survey, self._transfer, _laws(self.series)
        s = self._path(found.omega)
        true, fitted = np.array([[law(s) for law in laws] for laws in (transfer.laws, fits)])
        offsets = np.array([[isinstance(law, LossOnly)] for law in transfer.laws])
        squares = np.abs(found.weights * (true - fitted) / (true + offsets)) ** 2
        above = squares.sum(axis=0)[::-1].cumsum()[::-1]
        needed = 2 * found.omega[above >= _UNSEEN**2 * above[0]][-1] * self._length / np.pi
        count = self._count * int(np.ceil(min(needed, _MOST / 4) / self._count))
        times, shown = self._loads.times - self._loads.times[0], self._loads.shown
        times = times if shown is None else times[shown]
        omega, spectra = (x[: len(x) // self._parts] for x in self._spectra(count)[:2])
        t = np.linspace(0, self._length, count + 1)
        own, change = self._both(s, probes)
        rows = [np.interp(times, t, row) for row in self._inverted(change, omega, spectra, t)]
        peaks = [np.abs(row).max() for row in self._inverted(own, omega, spectra, t)]
        # A loss factor jumps across the real axis, so the path of the inversion goes round that.
        nodes, weights = np.polynomial.legendre.leggauss(16)
        x, weights = (nodes + 1) * 8 / self._period, weights * 8 / self._period
        t, values = self._even(self._count)
        loads = np.column_stack([np.exp(-np.outer(x, t)) @ values * t[1], x**0])
        jumps = self._both(x + 0j, probes)[1].imag
        jumps = np.einsum("xri,xi->rx", jumps, loads[:, : spectra.shape[1]])
        jumps *= weights / np.pi / (1 + np.exp((x - self._sigma) * np.pi / omega[0]))
        unseen = float(np.sqrt(np.interp(omega[-1], found.omega, above)))
        return np.array(rows) + jumps @ np.exp(np.outer(x, times)), np.array(peaks), unseen

    def _inverted(self, values: Array, omega: Array, spectra: Array, t: Array) -> Iterator[Array]:
        """Each row's history at even times, from its (frequency, row, input) in the survey."""
        place = np.interp(omega, self._survey.omega, np.arange(len(values)))
        left = place.astype(int).clip(max=len(values) - 2)
        right, turn = (place - left)[:, None], np.exp(self._path(omega[:1]) * t) * 2 / t[1]
        for row in values.swapaxes(0, 1):
            spectrum = (((1 - right) * row[left] + right * row[left + 1]) * spectra).sum(axis=1)
            yield (np.fft.ifft(spectrum, 2 * len(omega))[: len(t)] * turn).real


def _means(t: Array, times: Array, values: Array) -> Array:
    """Over the step around each even time, so that no impulse falls between them."""
    edges = np.append(t[0], t + t[1] / 2)
    at = np.searchsorted(times, edges, "right") - 1
    areas = np.append(0.0, np.cumsum(np.diff(times) * (values[1:] + values[:-1]) / 2))[at]
    areas += (edges - times[at]) * (values[at] + np.interp(edges, times, values)) / 2
    return np.asarray(np.diff(areas) / np.diff(edges))


def _few_inputs(patterns: Array, histories: Array) -> tuple[Array, Array]:
    """Independent histories, and the share of each pattern in each.

    Of very many, the lesser are mixed at random, which keeps their mean square.
    """
    units = np.linalg.norm(patterns, axis=0)
    units[units == 0] = 1.0
    own, sizes, mix = np.linalg.svd(histories * units, full_matrices=False)
    count = int(np.count_nonzero(sizes > _INDEPENDENT * sizes.max(initial=0.0)))
    own, mix = own[:, :count], (mix.T * sizes / units[:, None])[:, :count]
    if count <= 2 * _INPUTS:
        return own, mix
    lesser = np.linalg.qr(np.random.default_rng(0).standard_normal((count - _INPUTS, _INPUTS)))[0]
    blend = block_diag(np.eye(_INPUTS), lesser * (count / _INPUTS - 1) ** 0.25)
    return own @ blend, mix @ blend


def _laws(series: Series) -> list[Modulus]:
    return [one.modulus for one in materials_of(full_model(series.system))]


def _linearized(
    quantities: Quantities, loads: Loads, start: Start
) -> tuple[tuple[Array, Array, Array], Array]:
    """Each device's direction, k and c in a rough run, and the force that those leave."""
    laws = laws_of(quantities.system)
    with collected_warnings():  # the final run gives them
        ((_, stepper),) = solve_with_devices(
            of_every_dof(quantities), [replace(loads, shown=None)], start, _ROUGH
        )
    forces = quantities.probe("damper_force", stepper.loads.excitation).rows(laws.positions)
    f, *motions = stepper.histories([forces, *(Probe(order, laws.directions) for order in (0, 1))])
    k, c = ((f * x).sum(axis=1).clip(0) / (x * x).sum(axis=1).clip(1e-300) for x in motions)
    return (dense(laws.directions), k, c), f.T - k * motions[0].T - c * motions[1].T
