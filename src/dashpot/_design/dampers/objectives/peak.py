"""The objective "peak": the largest output at any sample of any record."""

from collections.abc import Callable, Sequence
from functools import partial
from math import isqrt
from typing import Any

import numpy as np
import scipy.linalg

from dashpot._design.dampers.candidates import Candidates
from dashpot._design.dampers.objectives.base import READINGS, Objective
from dashpot._design.dampers.state import loaded_model
from dashpot._linalg.arrays import Array, column_dots
from dashpot._model.ground.motion import Motion, components
from dashpot._model.outputs import resolve_outputs
from dashpot._response.time.loads import Loads, suite_loads
from dashpot._response.time.suite import peak_responses

_MOST_TERMS = 600
_MOST_WINDOWS = 24
_NEAR_THE_TOP = 0.7
_MOST_SPLITS = 8  # of the finest step of a motion whose records differ in step


class Peak(Objective):
    """Exact steps by the matrix exponential, and their adjoint; neither needs the poles.

    The largest value has a kink wherever another sample takes over. So each record and output is
    cut into windows, and each window into even and odd samples, with one term for each.
    """

    method = "exact steps"
    is_smooth = False

    def __init__(
        self,
        candidates: Candidates,
        records: Sequence[Motion],
        quantity: str,
        request: dict[str, Any],
    ) -> None:
        system = candidates.system
        self._reading, words = READINGS[quantity]
        self.meaning = f"largest {words} under any record"
        suite = suite_loads(system, records, request["influence"])
        wanted = resolve_outputs(system, request["outputs"])
        self.candidates, self._records, self._request = candidates, records, request
        self._model = loaded_model(
            candidates, suite[0].excitation, wanted, quantity, may_drift=True
        )
        self._motions = list(map(_evenly, records, suite))
        self._n_windows = min(
            max(_MOST_TERMS // (2 * len(wanted) * len(records)), 1), _MOST_WINDOWS
        )

    def terms(self, c: Array) -> tuple[Array, Array]:
        return self.terms_among(c, np.ones(len(c), dtype=bool))

    def top(self, c: Array) -> float:
        return float(self.terms_among(c, np.zeros(len(c), dtype=bool))[0].max())

    def terms_among(self, c: Array, allowed: Array) -> tuple[Array, Array]:
        model = self._model.at(c, floored=False)
        matrix, n, size = model.matrix, len(model.matrix), np.abs(model.loads).max() or 1.0
        m = model.loads.shape[1]
        # More states hold each direction's load, and its change over the step.
        generators = {dt: np.zeros((n + 2 * m, n + 2 * m)) for dt, _, _ in self._motions}
        for dt, generator in generators.items():
            generator[:n, :n], generator[n : n + m, n + m :] = matrix * dt, np.eye(m)
            generator[:n, n : n + m] = model.loads / size
        with np.errstate(all="ignore"):
            steps = {dt: scipy.linalg.expm(generator)[:n] for dt, generator in generators.items()}
            runs, found = [], []
            for dt, values, skipped in self._motions:
                runs.append(_run(steps[dt], values * (size * dt)))
                histories = runs[-1][:, :n] @ model.outputs.T
                if model.direct is not None:
                    histories += values @ model.direct.T
                histories[skipped] = 0.0
                found.append(_window_peaks(histories, self._n_windows))
        signed, times = (np.array(part) for part in zip(*found, strict=True))
        peaks, slopes = np.abs(signed).ravel(), np.zeros((signed.size, len(c)))
        if not np.isfinite(peaks).all():
            return np.full(len(peaks), np.inf), slopes
        if not allowed.any():
            return peaks, slopes
        adjoints: dict[tuple[float, int], Array] = {}
        top = np.argsort(-peaks)[: 16 + 2 * allowed.sum()]  # lower terms cannot decide a step
        top = top[peaks[top] > _NEAR_THE_TOP * peaks.max()]
        ends = model.pushes[:, allowed], model.strokes[:, allowed]
        chains = {dt: _chain(*ends, g, len(top) // len(steps)) for dt, g in generators.items()}
        for term in top:
            at = np.unravel_index(term, signed.shape)
            dt, output, time = self._motions[at[0]][0], int(at[-1]), times[at]
            if (dt, output) not in adjoints:
                pulse = np.zeros((times.flat[top].max() + 1, n))
                pulse[0] = model.outputs[output]
                adjoints[dt, output] = _accumulated(steps[dt][:, :n].T, pulse)
            by_step = np.zeros_like(generators[dt])
            by_step[:n] = adjoints[dt, output][:time][::-1].copy().T @ runs[at[0]][:time]
            slope = dt * chains[dt](by_step)
            if model.felt is not None:
                slope += model.felt[output, allowed] * (runs[at[0]][time, :n] @ ends[1])
            slopes[term, allowed] = -np.sign(signed[at]) * slope
        return peaks, slopes

    def checked(self, c: Array) -> float:
        peaks = peak_responses(self.candidates.fitted(c), self._records, **self._request)
        return float(getattr(peaks, self._reading).max())


def _evenly(motion: Motion, loads: Loads) -> tuple[float, Array, Array]:
    """A step, the histories at that step, and those samples that the motion itself lacks.

    Where no split of the finest step meets every record's samples, the nearest ones stand for them.
    """
    finest = min(record.dt for record in components(motion))
    if loads.step is not None:
        return loads.step, loads.histories, np.zeros(0, dtype=int)
    for splits in range(1, _MOST_SPLITS + 1):
        places = loads.times / (dt := finest / splits)
        if np.abs(places - places.round()).max() < 1e-4:
            break
    samples = np.arange(round(places[-1]) + 1)
    values = np.column_stack([np.interp(samples, places, one) for one in loads.histories.T])
    return dt, values, np.setdiff1d(samples, places.round())


def _chain(
    pushes: Array, strokes: Array, generator: Array, n_uses: int
) -> Callable[[Array], Array]:
    """From a derivative in exp(generator) to those along each damper's term of the matrix."""
    pushes, strokes = (np.pad(x, ((0, len(generator) - len(x)), (0, 0))) for x in (pushes, strokes))
    derivative = partial(scipy.linalg.expm_frechet, compute_expm=False)
    if n_uses <= pushes.shape[1]:
        return lambda by_step: column_dots(pushes, derivative(generator.T, by_step) @ strokes)
    pairs = zip(pushes.T, strokes.T, strict=True)
    changes = np.array([derivative(generator, np.outer(*pair)).ravel() for pair in pairs])
    return lambda by_step: changes @ by_step.ravel()


def _run(step: Array, load: Array) -> Array:
    """Rows of the state, the load and its coming change, at each sample from rest."""
    n, drive = len(step), np.hstack([load, np.diff(load, axis=0, append=load[-1:])])
    kicks = np.vstack([np.zeros(n), drive[:-1] @ step[:, n:].T])
    return np.hstack([_accumulated(step[:, :n], kicks), drive])


def _accumulated(step: Array, kicks: Array) -> Array:
    """x[k] = step · x[k − 1] + kicks[k], in blocks so that the loops are √(samples) long."""
    length, n = kicks.shape
    width = isqrt(length) + 1
    x = np.pad(kicks, ((0, width**2 - length), (0, 0))).reshape(width, width, n)
    x, forward = np.ascontiguousarray(x.swapaxes(0, 1)), np.ascontiguousarray(step.T)
    for k in range(1, width):
        x[k] += x[k - 1] @ forward
    leap = np.linalg.matrix_power(forward, width)
    for block in range(1, width):
        x[-1, block] += x[-1, block - 1] @ leap
    carried = x[-1, :-1]
    for k in range(width - 1):
        carried = carried @ forward
        x[k, 1:] += carried
    return x.swapaxes(0, 1).reshape(-1, n)[:length]


def _window_peaks(histories: Array, n_windows: int) -> tuple[Array, Array]:
    """The signed peaks and their samples, as (window, even or odd, output)."""
    width = -(-len(histories) // (2 * n_windows))
    padded = np.pad(histories, ((0, 2 * n_windows * width - len(histories)), (0, 0)))
    padded = padded.reshape(n_windows, width, 2, -1)
    at = np.abs(padded).argmax(axis=1)
    times = 2 * (at + width * np.arange(n_windows)[:, None, None]) + np.arange(2)[:, None]
    return np.take_along_axis(padded, at[:, None], axis=1)[:, 0], times
