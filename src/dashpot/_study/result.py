"""The peaks of many systems under many records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import compress
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._messages import listed
from dashpot._model.devices.labels import labels_of_devices
from dashpot._model.elements import Device
from dashpot._model.ground.motion import Directions, direction_names
from dashpot._model.materials.inner import is_rational
from dashpot._model.reduced_system import full_model
from dashpot._model.storeys import helper_labels, of_floors, storey_labels
from dashpot._model.system import System, damper_labels
from dashpot._reduction.converge import error_note
from dashpot._response.quantities import OF_DAMPERS, OF_OUTPUTS, OF_STOREYS
from dashpot._study.batch import Outcome
from dashpot._study.folder import ADDED, STORED, Case
from dashpot._table import Table, Tabular, data_frame, jsonable

_FAILURES_SHOWN = 10


@dataclass(frozen=True)
class FailedCase:
    """A system and a record, by name, that gave no peaks, and why."""

    system: str
    record: str
    reason: str

    def __str__(self) -> str:
        return f"{self.system} under {self.record}: {self.reason}"


@dataclass(frozen=True, eq=False, repr=False)
class Study(Tabular):
    """Peaks as (system, output, record). Those of a failed case are NaN, and `failures` says why.

    `base_shear`, `failed`, `method` and `error_estimate` are (system, record). `drift` and the
    dampers' peaks have a row for each spring or damper of any system: where a system lacks it, the
    force is 0 and the others NaN. `n_reused` counts the cases that were read from the folder.

    If any record is a GroundMotion, `base_shear` is (system, direction, record), with NaN along a
    direction in which that motion has no component. The storeys' peaks need heights.
    """

    systems: tuple[str, ...]
    outputs: tuple[str, ...]
    records: tuple[str, ...]
    damper_labels: tuple[str, ...]
    drift_labels: tuple[str, ...]
    storey_labels: tuple[str, ...]
    base_shear_labels: tuple[str, ...]
    length_unit: str
    displacement: Array
    velocity: Array
    acceleration: Array
    absolute_acceleration: Array
    damper_force: Array
    damper_stroke: Array
    damper_velocity: Array
    base_shear: Array
    drift_ratio: Array
    storey_shear: Array
    overturning: Array
    method: Array
    error_estimate: Array
    failed: Array
    failures: tuple[FailedCase, ...]
    n_reused: int
    _drift: Array
    _devices: tuple[tuple[Device, ...], ...]  # of each system
    _helpers: tuple[frozenset[str], ...]  # of each system: the rows not to show unasked
    _fitted: tuple[str, ...]  # the systems whose laws go through a fitted series

    @property
    def drift(self) -> Array:
        """The peak extension of each spring, as (system, spring, record)."""
        if not self.drift_labels and not self.failed.all():
            raise ModelError(
                "A study finds drifts only if outputs is left out and K is a sum of springs. Name "
                "each drift as a pair, outputs=[(upper, lower), ...], and read displacement."
            )
        return self._drift

    def _table(self) -> Table:
        """Each system's largest peaks. With a failed case, the largest is not known."""
        rows: list[tuple[object, ...]] = []
        for at, system in enumerate(self.systems):
            for name, labels, peaks in floor_peaks(self, at):
                is_lacking = np.isnan(peaks).all(axis=0)  # as in a case of an older release
                if self.failed[at].any() or is_lacking.any() > is_lacking.all():
                    rows.append((system, name, np.nan, np.nan, None, None))
                elif not is_lacking.all():
                    row, record = divmod(int(np.nanargmax(peaks)), len(self.records))
                    place = (labels[row], self.records[record]) if peaks.any() else (None, None)
                    mean = float(np.ma.masked_invalid(peaks).mean(axis=1).max())
                    rows.append((system, name, mean, float(peaks[row, record]), *place))
        names = ("system", "quantity", "mean", "peak", "output", "record")
        columns = dict(zip(names, zip(*rows, strict=True), strict=True))
        notes = self._notes()
        if len(self.records) == 1:
            del columns["mean"]
        else:
            notes.insert(0, "mean: over the records, at the output where that is largest.")
        return Table("The largest peak of each system over all records", columns, notes)

    def _notes(self) -> list[str]:
        reused = f", {self.n_reused} read from the folder" * bool(self.n_reused)
        failed = f", {len(self.failures)} failed" * bool(self.failures)
        error = error_note(self.error_estimate[~self.failed].max(initial=0.0))
        notes = [f"Cases: {self.failed.size}{reused}{failed}.{error}"]
        if self._fitted:
            notes.append(f"Through a Prony series fitted for each record: {listed(self._fitted)}.")
        notes += [f"Failed: {failure}" for failure in self.failures[:_FAILURES_SHOWN]]
        if len(self.failures) > _FAILURES_SHOWN:
            notes.append(f"... and {len(self.failures) - _FAILURES_SHOWN} more failures.")
        return notes

    def to_dataframe(self) -> Any:
        """Every peak as a row of system, record, quantity, output, peak and failed."""
        return data_frame(peak_columns(self))

    def to_dict(self) -> dict[str, Any]:
        """Every field as JSON-ready data, with None for NaN."""
        return {**jsonable(study_arrays(self)), "failures": [asdict(f) for f in self.failures]}


def gathered(
    systems: Mapping[str, System],
    records: Sequence[str],
    directions: Directions,
    outputs: tuple[str, ...],
    outcomes: Mapping[tuple[int, int], Outcome],
    n_reused: int,
    *,
    is_default: bool,
) -> Study:
    """Put the outcome of each (system, record) in its place. `is_default`: of the outputs."""
    names, shape = tuple(systems), (len(systems), len(records))
    ordered = [(at, outcomes[at]) for at in np.ndindex(shape)]
    cases = [(at, case) for at, case in ordered if isinstance(case, Case)]
    dampers = [damper_labels(system) for system in systems.values()]
    all_dampers, damper_rows = _merged(dampers)
    drift_labels, drift_rows = _merged([case.drift_labels for _, case in cases])
    fulls = [full_model(system) for system in systems.values()]
    storeys, storey_rows = _merged([*map(storey_labels, fulls)])
    sizes = {"drift": len(drift_labels), "base_shear": len(directions.influences)}
    sizes |= dict.fromkeys(OF_DAMPERS, len(all_dampers)) | dict.fromkeys(OF_STOREYS, len(storeys))
    peaks = {
        name: np.full((shape[0], sizes.get(name, len(outputs)), shape[1]), np.nan)
        for name in (*STORED, *ADDED, *OF_STOREYS)
    }
    errors, methods = np.full(shape, np.nan), np.full(shape, "failed", dtype=object)
    for (system, record), case in cases:
        rows = dict.fromkeys(OF_DAMPERS, damper_rows[dampers[system]])
        rows |= dict.fromkeys(OF_STOREYS, storey_rows[storey_labels(fulls[system])])
        rows["drift"] = drift_rows[case.drift_labels]
        rows["base_shear"] = list(directions.columns[record])
        peaks["damper_force"][system, :, record] = 0.0
        for name, values in case.peaks.items():
            peaks[name][system, rows.get(name, slice(None)), record] = values
        errors[system, record], methods[system, record] = case.error_estimate, case.method
    peaks["_drift"] = peaks.pop("drift")
    if directions.is_plain:
        peaks["base_shear"] = peaks["base_shear"][:, 0]
    return Study(
        systems=names,
        outputs=outputs,
        records=tuple(records),
        damper_labels=all_dampers,
        drift_labels=drift_labels,
        storey_labels=storeys,
        base_shear_labels=("base",)
        if directions.is_plain
        else direction_names(directions.influences),
        length_unit=systems[names[0]].length_unit,
        method=read_only(methods.astype(str)),
        error_estimate=read_only(errors),
        failed=read_only(methods == "failed"),
        failures=tuple(
            FailedCase(names[system], records[record], reason)
            for (system, record), reason in ordered
            if isinstance(reason, str)
        ),
        n_reused=n_reused,
        _devices=tuple(full.dampers for full in fulls),
        _helpers=tuple(helper_labels(full) if is_default else frozenset() for full in fulls),
        _fitted=tuple(n for n, full in zip(names, fulls, strict=True) if not is_rational(full)),
        **{name: read_only(values) for name, values in peaks.items()},
    )


def devices_and_rows(study: Study) -> tuple[Sequence[Sequence[Device]], list[list[int]]]:
    """Each system's devices, and their rows in the dampers' peaks."""
    labels = [labels_of_devices(devices) for devices in study._devices]
    rows = _merged(labels)[1]
    return study._devices, [rows[own] for own in labels]


def _merged(
    lists: Sequence[tuple[str, ...]],
) -> tuple[tuple[str, ...], dict[tuple[str, ...], list[int]]]:
    """The labels of all lists, and each list's rows there. A repeated label keeps its own row."""
    places: dict[tuple[str, int], int] = {}
    rows: dict[tuple[str, ...], list[int]] = {}
    for labels in dict.fromkeys(lists):
        seen: Counter[str] = Counter()
        rows[labels] = []
        for label in labels:
            rows[labels].append(places.setdefault((label, seen[label]), len(places)))
            seen[label] += 1
    return tuple(label for label, _ in places), rows


def peaks_by_quantity(study: Study) -> list[tuple[str, tuple[str, ...], Array]]:
    """The name, row labels and (system, row, record) peaks of each quantity that has rows."""
    shears = study.base_shear.reshape(len(study.systems), -1, len(study.records))
    found = [(name, study.outputs, getattr(study, name)) for name in OF_OUTPUTS]
    found += [
        ("drift", study.drift_labels, study._drift),
        ("damper_force", study.damper_labels, study.damper_force),
        ("base_shear", study.base_shear_labels, shears),
        *((name, study.damper_labels, getattr(study, name)) for name in ADDED),
        *((name, study.storey_labels, getattr(study, name)) for name in OF_STOREYS),
    ]
    return [quantity for quantity in found if quantity[1]]


def floor_peaks(study: Study, at: int) -> list[tuple[str, tuple[str, ...], Array]]:
    """The same of one system, as (row, record), without the rows of massless helper nodes."""
    found = []
    for name, labels, peaks in peaks_by_quantity(study):
        is_kept = of_floors(labels, frozenset() if name in OF_DAMPERS else study._helpers[at])
        found.append((name, tuple(compress(labels, is_kept)), peaks[at, is_kept]))
    return found


def storeys_in(study: Study, at: int, system: System) -> dict[str, Array]:
    """One system's (storey, record) peaks, of the storeys and quantities that it has."""
    rows = [study.storey_labels.index(label) for label in storey_labels(system)]
    found = {name: getattr(study, name)[at, rows] for name in OF_STOREYS}
    return {name: peaks for name, peaks in found.items() if not np.isnan(peaks).all()}


def peak_columns(study: Study) -> dict[str, Array]:
    """One row for each peak."""
    quantities = peaks_by_quantity(study)
    peaks = np.concatenate([values for _, _, values in quantities], axis=1).swapaxes(1, 2)
    system, record, row = np.indices(peaks.shape).reshape(3, -1)
    return {
        "system": np.array(study.systems)[system],
        "record": np.array(study.records)[record],
        "quantity": np.array([name for name, labels, _ in quantities for _ in labels])[row],
        "output": np.array([label for _, labels, _ in quantities for label in labels])[row],
        "peak": peaks.ravel(),
        "failed": study.failed[system, record],
    }


def study_arrays(study: Study) -> dict[str, Any]:
    """Every field that holds labels or peaks, by name."""
    apart = ["failures", "_devices", "_helpers", "_fitted"]
    apart += [] if study.storey_labels else ["storey_labels", *OF_STOREYS]
    names = (field.name for field in fields(study) if field.name not in apart)
    return {name.lstrip("_"): getattr(study, name) for name in names}
