"""The largest absolute values of a response, for one history or for many records."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dashpot._linalg.arrays import Array, read_only
from dashpot._messages import listed
from dashpot._reduction.converge import (
    error_note,
)
from dashpot._response.quantities import OF_STOREYS, Quantities
from dashpot._response.time.steppers.base import Probe
from dashpot._table import Table, Tabular, jsonable


class PeakValues(dict[str, Array]):
    """Peaks by quantity. Any that is not yet `known` is found on its first use."""

    def __init__(
        self, find: Callable[[Sequence[str]], Mapping[str, Array]], known: Mapping[str, Array]
    ) -> None:
        super().__init__(known)
        self._find = find

    def __missing__(self, name: str) -> Array:
        return self.setdefault(name, self._find([name])[name])


@dataclass(frozen=True, eq=False, repr=False)
class Peaks(Tabular):
    """One number for each row of each quantity of a time response: its peak, or the peak's time.

    `base_shear` is a single number, or under a GroundMotion one for each direction. A quantity that
    the model lacks raises the reason.
    """

    _quantities: Quantities
    _values: Mapping[str, Array]
    _name: str
    _column: int | slice  # of each quantity's values

    def _of(self, name: str) -> Array:
        return self._values[name][:, self._column]

    @property
    def outputs(self) -> tuple[str, ...]:
        """The labels of the rows of displacement, velocity and both accelerations."""
        return self._quantities.outputs.labels

    @property
    def damper_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `damper_force`, `damper_stroke` and `damper_velocity`."""
        return self._quantities.labels("damper_force")

    @property
    def drift_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `drift`."""
        return self._quantities.labels("drift")

    @property
    def spring_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `spring_force`."""
        return self._quantities.labels("spring_force")

    @property
    def storey_labels(self) -> tuple[str, ...]:
        """The labels of the rows of `drift_ratio`, `storey_shear` and `overturning`."""
        return self._quantities.labels("drift_ratio")

    @property
    def base_shear_labels(self) -> tuple[str, ...]:
        """The directions of `base_shear`, under a GroundMotion."""
        return self._quantities.labels("base_shear")

    displacement = property(lambda self: self._of("displacement"))
    velocity = property(lambda self: self._of("velocity"))
    acceleration = property(lambda self: self._of("acceleration"))
    absolute_acceleration = property(lambda self: self._of("absolute_acceleration"))
    damper_force = property(lambda self: self._of("damper_force"))
    damper_stroke = property(lambda self: self._of("damper_stroke"))
    damper_velocity = property(lambda self: self._of("damper_velocity"))
    drift = property(lambda self: self._of("drift"))
    spring_force = property(lambda self: self._of("spring_force"))
    base_shear = property(
        lambda self: self._quantities.shaped("base_shear", self._of("base_shear"))
    )
    drift_ratio = property(lambda self: self._of("drift_ratio"))
    storey_shear = property(lambda self: self._of("storey_shear"))
    overturning = property(lambda self: self._of("overturning"))

    def _rows(self, names: Sequence[str]) -> tuple[dict[str, Any], Array]:
        """The columns that name each row of the table, and the values."""
        rows = [(name, label) for name in names for label in self._quantities.labels(name)]
        columns = {"quantity": [row[0] for row in rows], "output": [row[1] for row in rows]}
        return columns, np.concatenate([self._of(name) for name in names])

    def _table(self) -> Table:
        columns, values = self._rows(self._quantities.names)
        return Table("Peaks", {**columns, self._name: values})

    def _shown(self, most: int | None = None) -> Table:
        columns, values = self._rows(names := self._quantities.sure_names)
        table = Table("Peaks", {**columns, self._name: values})
        return without_helpers(table, self._quantities, names).head(most)

    def to_dict(self) -> dict[str, Any]:
        """For each quantity, its labels and values as JSON-ready data."""
        return {
            name: jsonable({"outputs": self._quantities.labels(name), self._name: self._of(name)})
            for name in self._quantities.names
        }


@dataclass(frozen=True, eq=False, repr=False)
class PeakResponses(Peaks):
    """The peaks under each record, as (output, record). `mean` and `largest` sum them up.

    `base_shear` is (record,), or (direction, record) if any record is a GroundMotion.
    """

    records: tuple[str, ...]
    method: str
    error_estimate: float = 0.0  # from a reduction, devices or a fitted series; of the peaks

    def _over_records(self, combine: Callable[..., Array]) -> Peaks:
        def find(names: Sequence[str]) -> dict[str, Array]:
            return {name: combine(self._of(name), axis=1, keepdims=True) for name in names}

        return Peaks(self._quantities, PeakValues(find, {}), "peak", 0)

    @property
    def mean(self) -> Peaks:
        """The mean of each peak over the records."""
        return self._over_records(np.mean)

    @property
    def largest(self) -> Peaks:
        """The largest of each peak over the records."""
        return self._over_records(np.max)

    def _table(self) -> Table:
        columns, values = self._rows(self._quantities.names)
        by_record = {f"{i + 1}: {name}": values[:, i] for i, name in enumerate(self.records)}
        notes = [f"Method: {self.method}.{error_note(self.error_estimate)}"]
        return Table(
            "Peaks under each record", {**columns, **by_record}, notes * (self.method != "exact")
        )

    def _shown(self, most: int | None = None) -> Table:
        """Titles are long, so the columns have numbers, which the notes explain."""
        table = without_helpers(self._table(), self._quantities, self._quantities.names).head(most)
        columns = {name.partition(":")[0]: values for name, values in table.columns.items()}
        legend = [name for name in table.columns if name not in columns]
        if len(legend) > 1:
            peaks = np.array([table.columns[name] for name in legend])
            summary = {"mean": peaks.mean(axis=0), "largest": peaks.max(axis=0)}
            columns = {name: columns[name] for name in ("quantity", "output")} | summary | columns
        return replace(table, columns=columns, notes=[*legend, *table.notes])

    def to_dict(self) -> dict[str, Any]:
        """The records' names, and for each quantity its labels and (output, record) peaks."""
        about = {"method": self.method, "error_estimate": jsonable(self.error_estimate)}
        return {**about, "records": list(self.records), **super().to_dict()}


def peaks_of(peaks: Peaks, name: str) -> Array:
    """A quantity's values, with a row axis even for base shear."""
    return peaks._of(name)


def storey_peaks(peaks: Peaks) -> dict[str, Array]:
    """Those quantities of the storeys that the model has."""
    return {name: peaks._of(name) for name in OF_STOREYS if name in peaks._quantities.names}


def without_helpers(table: Table, quantities: Quantities, names: Sequence[str]) -> Table:
    """A table of these quantities' rows, less those of massless helper nodes."""
    is_kept = np.concatenate([quantities.of_floors(name) for name in names])
    if is_kept.all():
        return table
    columns = {name: np.asarray(values)[is_kept] for name, values in table.columns.items()}
    hidden = listed(list(dict.fromkeys(np.asarray(table.columns["output"])[~is_kept].tolist())))
    note = f"Not shown, as they belong to nodes with no mass: {hidden}."
    return replace(table, columns=columns, notes=(*table.notes, note))


def are_times(peaks: Peaks) -> bool:
    """Whether these are the times of peaks, and not their sizes."""
    return peaks._name == "time"


def running_peaks(chunks: Iterable[Array]) -> tuple[Array, Array]:
    """The largest absolute value of each column of (time, output) chunks, and its first row."""
    peaks, rows, first = np.array(-1.0), np.array(0), 0
    for chunk in filter(len, chunks):
        size = np.abs(chunk)
        largest = size.max(axis=0)
        rows = np.where(largest > peaks, first + size.argmax(axis=0), rows)
        peaks, first = np.maximum(peaks, largest), first + len(chunk)
    return peaks, rows


def by_quantity(names: Sequence[str], probes: Sequence[Probe], rows: Array) -> dict[str, Array]:
    """Split rows that stand in the order of the probes."""
    parts = np.split(read_only(rows), np.cumsum([*map(len, probes)])[:-1])
    return dict(zip(names, parts, strict=True))
