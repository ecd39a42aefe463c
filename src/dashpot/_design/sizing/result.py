"""The dampers that meet the limits, beside the cheapest uniform layout."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dashpot._design.sizing.limits import Limit
from dashpot._linalg.arrays import Array
from dashpot._model.materials.inner import is_rational
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System
from dashpot._reduction.converge import error_note
from dashpot._response.time.peaks import PeakResponses
from dashpot._table import Table, Tabular, figure


@dataclass(frozen=True)
class Comparison:
    """The limits, and the peaks that a design's own are set beside."""

    limits: tuple[Limit, ...]
    bare: PeakResponses
    uniform: PeakResponses | None  # None if no uniform layout meets the limits
    exponent: float


@dataclass(frozen=True, eq=False, repr=False)
class DamperSizing(Tabular):
    """`c` and the mean `peak_force` are for each location, and `cost` is the sum of those forces.

    `system` is the model with the dampers added, and `peaks` its response to each record. If no
    uniform layout meets the limits, `uniform_c` is NaN and `uniform_cost` is infinite.
    """

    c: Array
    system: System
    peak_force: Array
    cost: float
    uniform_c: Array
    uniform_cost: float
    damper_labels: tuple[str, ...]
    peaks: PeakResponses
    is_converged: bool
    method: str
    _comparison: Comparison

    _FIELDS = ("cost", "uniform_cost", "is_converged", "method")
    _ROWS = "dampers"

    @property
    def drift(self) -> Array:
        """The mean peak of each limited drift: a length, or a ratio if `max_drift_ratio` was."""
        return self._comparison.limits[0].of(self.peaks)

    @property
    def drift_labels(self) -> tuple[str, ...]:
        """The labels of `drift`."""
        return self._comparison.limits[0].labels

    def _table(self) -> Table:
        columns = {
            "location": self.damper_labels,
            "c": self.c,
            "peak_force": self.peak_force,
            "uniform_c": self.uniform_c,
        }
        count, known = len(self.peaks.records), self._comparison
        state = "Converged" if self.is_converged else "NOT converged"
        notes = [
            f"Force = c · velocity^{known.exponent:g}, so c is in "
            f"{unit_of_c(self.system, known.exponent)}.",
            f"Sum of peak forces: {figure(self.cost)}. {beside_uniform(self)}",
            f"{state}. Method: {self.method}.",
        ]
        if not self.c.any():
            notes = ["The model meets the limits as it is, so no dampers are added."]
        notes[2:2] = [
            f"Under {count} record{'s' * (count > 1)}, {limit.summary(self.peaks)}."
            for limit in known.limits
        ]
        if not is_rational(full_model(self.system)):  # the limits leave no room for that error
            notes[-1] += error_note(self.peaks.error_estimate)
        return Table("Dampers to add", columns, notes)

    def _limit_tables(self) -> Iterator[Table]:
        known = self._comparison
        for limit in known.limits:
            uniform = np.nan * limit.most if known.uniform is None else limit.of(known.uniform)
            columns = {
                "output": limit.labels,
                "limit": limit.most,
                "design": limit.of(self.peaks),
                "uniform": uniform,
                "bare": limit.of(known.bare),
            }
            yield Table(f"Mean peak {limit.words}" + f" ({limit.unit})" * bool(limit.unit), columns)

    def _shown(self, most: int | None = None) -> Table:
        table = self._table().head(most)
        return table if self.c.any() else replace(table, columns={})

    def to_dict(self) -> dict[str, Any]:
        """JSON-ready data, with the records, and each limit beside the mean peaks."""
        known = self._comparison
        tables = zip(known.limits, self._limit_tables(), strict=True)
        return super().to_dict() | {
            "exponent": known.exponent,
            "length_unit": self.system.length_unit,
            "records": list(self.peaks.records),
            "limits": {limit.name: table.records() for limit, table in tables},
        }


def comparison_of(sizing: DamperSizing) -> Comparison:
    """The limits, and the peaks of the other two layouts."""
    return sizing._comparison


def limit_tables(sizing: DamperSizing) -> list[Table]:
    """For each limit, its rows under the three layouts."""
    return list(sizing._limit_tables())


def unit_of_c(system: System, exponent: float) -> str:
    """A model does not name its unit of force."""
    per_speed = f"s/{system.length_unit}"
    return "model's force unit · " + (per_speed if exponent == 1 else f"({per_speed})^{exponent:g}")


def beside_uniform(sizing: DamperSizing, written: Callable[[float], str] = figure) -> str:
    """What is saved by not making all dampers alike, as a sentence."""
    if not sizing.c.any():
        return ""
    if not np.isfinite(sizing.uniform_cost):
        return "No uniform layout meets the limits."
    if (saved := 1 - sizing.cost / sizing.uniform_cost) == 0:
        return "The uniform layout is the cheapest that was found."
    return (
        f"That is {figure(100 * saved, 3)}% less than the {written(sizing.uniform_cost)} of the "
        "cheapest uniform layout."
    )
