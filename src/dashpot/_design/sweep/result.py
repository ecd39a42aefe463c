"""The modes along a sweep, and the values at which they meet a multiple of the parameter."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dashpot._design.sweep.curves import Curve, Followed, log_decrement
from dashpot._design.sweep.solvers.spectrum import REPEATED
from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._linalg.eigenpairs import NotSolvedError
from dashpot._linalg.threads import threads_for_search
from dashpot._messages import argument, warn
from dashpot._model.analysis import Store
from dashpot._model.dofs import finite_number
from dashpot._table import Table, Tabular, figure


class _Poles:
    """What follows from `poles` and `omega`."""

    poles: Array
    omega: Array
    zeta: Array
    whirl: Array | None

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @property
    def damped_omega(self) -> Array:
        """The rate at which a mode oscillates: the imaginary part of its pole."""
        return self.poles.imag

    @property
    def log_decrement(self) -> Array:
        """The logarithm of the ratio of one peak to the next: negative if the mode grows."""
        return log_decrement(self.poles)

    def _columns(self) -> dict[str, Any]:
        names = ["frequency_hz", "damped_omega", "zeta", "log_decrement"]
        names += [] if self.whirl is None else ["whirl"]
        return {name: getattr(self, name).ravel() for name in names}


@dataclass(frozen=True, eq=False, repr=False)
class Crossings(_Poles, Tabular):
    """Each place where a mode's `damped_omega` is `order` times the parameter, by rising value.

    `modes` holds the rows of the sweep, from 0. The other fields are as in `ModeSweep`.
    """

    values: Array
    modes: Array
    poles: Array
    omega: Array
    zeta: Array
    whirl: Array | None
    order: float
    name: str

    _FIELDS = ("name", "order")
    _ROWS = "crossings"

    def _table(self) -> Table:
        columns = {"value": self.values, "mode": self.modes + 1} | self._columns()
        title = f"Where damped_omega = {self.order:g} × {self.name}"
        return Table(title, columns, [] if len(self.values) else ["Nowhere in this range."], 6)


@dataclass(frozen=True, eq=False, repr=False)
class ModeSweep(_Poles, Tabular, Store):
    """Each mode's upper pole, as (mode, value). Where it does not oscillate, its slower real one.

    `unstable_from` is the first value at which a pole grows, or None. `instability` is then
    "flutter" or "divergence", `unstable_omega` the damped frequency there, and `unstable_mode` its
    row, if it has one. Modes without a row were checked for growth up to `checked_omega`.
    `error_estimate` is the poles' largest relative error from reducing the model; else 0.
    """

    values: Array
    poles: Array
    omega: Array
    zeta: Array
    whirl: Array | None
    unstable_from: float | None
    instability: str | None
    unstable_omega: float | None
    unstable_mode: int | None
    checked_omega: float
    name: str
    dofs: tuple[str, ...]
    method: str
    error_estimate: float
    _followed: Followed
    _n_solved: int
    _is_every_mode: bool

    _FIELDS = (
        *("name", "values", "poles", "verdict", "unstable_from", "instability", "unstable_omega"),
        *("checked_omega", "method", "error_estimate"),
    )
    _ROWS = "modes"

    @cached_property
    def shapes(self) -> Array:
        """(dof, mode, value), each with largest entry 1."""
        shapes = self._followed.shapes(self._followed.at(self.values))
        return read_only(shapes.reshape(len(self.dofs), *self.poles.shape))

    @property
    def verdict(self) -> str:
        """Where the model turns unstable, and which modes that covers."""
        return f"{self._stability()} {self._coverage()}"

    def _stability(self) -> str:
        first, last = (f"{value:.7g}" for value in self.values[[0, -1]])
        if self.unstable_from is None:
            return f"No mode grows for {self.name} from {first} to {last}."
        mode = "a mode that is not listed"
        if self.unstable_mode is not None:
            mode = f"mode {self.unstable_mode + 1}"
        rate = f" at {_hz(self.unstable_omega)}" if self.unstable_omega else ""
        how = f"by {self.instability} of {mode}{rate}"
        if self.unstable_from == self.values[0]:
            return f"Already unstable at the first value, {self.name} = {first}, {how}."
        return f"Unstable from {self.name} = {self.unstable_from:.7g}, {how}."

    def _coverage(self) -> str:
        if self._is_every_mode:
            return "This covers every mode."
        listed = f"This covers the {len(self.poles)} listed mode{'s' * (len(self.poles) != 1)}"
        solved = f"at the {self._n_solved} values that were solved"
        if self.checked_omega == np.inf:
            return f"{listed} throughout, and all the others {solved}."
        return (
            f"{listed} throughout, and the others up to {_hz(self.checked_omega)} {solved}. "
            f"To check faster modes, raise {argument('count')}."
        )

    def crossings(self, order: float = 1) -> Array:
        """The values at which a mode's damped_omega = order · value: a rotor's critical speeds.

        They are refined on the full model, so this calls `make` again. A value that two modes
        share is given once.
        """
        values = self.crossing_table(order).values
        return read_only(values[np.diff(values, prepend=-np.inf) > REPEATED * np.abs(values)])

    def crossing_table(self, order: float = 1) -> Crossings:
        """The same places, each with its mode, damping and whirl."""
        multiple = finite_number(order, argument("order"))
        if not multiple:
            raise ModelError(
                f"{argument('order')} is a multiple of the parameter, and cannot be 0."
            )
        return self._recall(multiple, lambda: self._crossings(multiple))

    def _crossings(self, order: float) -> Crossings:
        followed = self._followed
        try:
            with threads_for_search(len(self.dofs)):
                found = followed.crossings(order)
        except (NotSolvedError, np.linalg.LinAlgError) as reason:
            raise AccuracyError(f"A crossing could not be refined: {reason}.") from None
        if not self._is_every_mode and (value := followed.first_unlisted(order)) is not None:
            warn(
                f"By {self.name} = {value:.6g}, the line to be crossed is at {_hz(order * value)}. "
                "It has reached modes that were not followed, so crossings of higher ones may be "
                f"missing. Raise {argument('count')}."
            )
        curve = followed.curve([point for _, point in found])
        rows = read_only(np.array([row for row, _ in found], dtype=int))
        numbers = curve.poles, curve.omega, curve.zeta, curve.whirl
        return Crossings(curve.values, rows, *numbers, order=order, name=self.name)

    def _table(self) -> Table:
        n_modes, n_values = self.poles.shape
        columns = {
            "mode": np.arange(1, n_modes + 1).repeat(n_values),
            "value": np.tile(self.values, n_modes),
        }
        return Table(f"Modes over {self.name}", columns | self._columns(), self._notes())

    def _shown(self, most: int | None = None) -> Table:
        """One row for each mode, with its least damping while it oscillates."""
        curves, damped_hz = curves_of(self), self.damped_omega / (2 * np.pi)
        decrements = [log_decrement(curve.poles) for curve in curves]
        least = [np.where(np.isfinite(one), one, np.inf).argmin() for one in decrements]
        columns: dict[str, Any] = {
            "mode": np.arange(1, len(curves) + 1),
            "first_damped_hz": damped_hz[:, 0],
            "last_damped_hz": damped_hz[:, -1],
            "least_zeta": [one.zeta[at] for one, at in zip(curves, least, strict=True)],
            "least_log_decrement": [one[at] for one, at in zip(decrements, least, strict=True)],
            "least_at": [one.values[at] for one, at in zip(curves, least, strict=True)],
        }
        if self.whirl is not None:
            columns["last_whirl"] = self.whirl[:, -1]
        title = f"Modes as {self.name} goes from {self.values[0]:.7g} to {self.values[-1]:.7g}"
        notes = self._notes()
        if not all(np.isfinite(one).all() for one in decrements):
            notes.insert(0, "The least damping is of the values at which a mode oscillates.")
        return Table(title, columns, notes).head(most)

    def _notes(self) -> list[str]:
        error = f"; error estimate {self.error_estimate:.1e}" if self.error_estimate else ""
        return [self.verdict, f"Method: {self.method}{error}."]


def curves_of(sweep: ModeSweep) -> list[Curve]:
    """Each mode at every value to which it was followed, the added ones included."""
    return sweep._followed.curves


def _hz(omega: float) -> str:
    return f"{figure(omega / (2 * np.pi))} Hz"
