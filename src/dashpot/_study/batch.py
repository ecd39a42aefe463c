"""The unit of a study's work: one system under several records, which share its eigensolution."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dashpot._errors import AccuracyError, DashpotError
from dashpot._linalg.arrays import Array
from dashpot._linalg.threads import threads_for_worker
from dashpot._messages import collected_warnings, using_flags
from dashpot._model.devices.scope import has_nonlinear_devices, linear_part
from dashpot._model.ground.motion import Motion, directions_of, has_single
from dashpot._model.reduced_system import full_model, view_of
from dashpot._model.springs import has_storeys, spring_places
from dashpot._model.system import System, materials_of
from dashpot._reduction.converge import may_reduce
from dashpot._response.fitted.fit import needs_survey
from dashpot._response.quantities import OF_DAMPERS, OF_OUTPUTS
from dashpot._response.realization.build import realization
from dashpot._response.time.peaks import peaks_of, storey_peaks
from dashpot._response.time.suite import peak_responses
from dashpot._study.folder import Case

Outcome = Case | str  # the peaks, or why there are none


@dataclass(frozen=True, eq=False)
class Batch:
    """All that a worker needs. Workers read and write no files."""

    system: System
    records: tuple[Motion, ...]
    outputs: Any
    influence: Array | None
    has_drift: bool
    tolerance: float
    flags: Mapping[str, str] | None  # of the command, so that a worker words its messages alike


def solve_here(batch: Batch) -> list[Outcome]:
    """One outcome for each record. The system keeps its eigensolution for the next batch."""
    try:
        if not (may_reduce(batch.system) or materials_of(batch.system)):
            with collected_warnings():  # each case repeats them
                # If this fails, no record need try it again.
                realization(view_of(linear_part(batch.system)).system)
        return _under(batch, batch.records)
    except Exception as error:
        return [reason_of(error)] * len(batch.records)


def solve_on_worker(batch: Batch) -> list[Outcome]:
    """The same on a copy, so that the eigensolution is freed with the task."""
    with threads_for_worker(), using_flags(batch.flags):
        return solve_here(replace(batch, system=copy(batch.system)))


def drift_labels_of(system: System) -> tuple[str, ...]:
    """The rows of a case's drifts."""
    full = full_model(system)
    return tuple(spring_places(full)) if has_storeys(full) else ()


def reason_of(error: BaseException) -> str:
    """An error as the text of a failure."""
    if isinstance(error, DashpotError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _under(batch: Batch, records: tuple[Motion, ...]) -> list[Outcome]:
    """The records together, or one by one if that fails, so that only the culprits are lost."""
    # Each record of a nonlinear model has its own substeps and error, and shares little work.
    # The same holds of a fitted series.
    is_shared = may_reduce(batch.system) or not has_nonlinear_devices(batch.system)
    if len(records) == 1 or (is_shared and not needs_survey(batch.system)):
        try:
            return [*_cases(batch, records)]
        except Exception as error:
            if len(records) == 1:
                return [reason_of(error)]
    return [outcome for record in records for outcome in _under(batch, (record,))]


def _cases(batch: Batch, records: tuple[Motion, ...]) -> list[Case]:
    influence = batch.influence if has_single(records) else None
    with np.errstate(all="ignore"), collected_warnings() as warnings:  # overflow is reported below
        found = peak_responses(
            batch.system,
            records,
            outputs=batch.outputs,
            influence=influence,
            tolerance=batch.tolerance,
        )
        storeys = drift_labels_of(batch.system) if batch.has_drift else ()
        peaks = {name: peaks_of(found, name) for name in (*OF_OUTPUTS, *OF_DAMPERS, "base_shear")}
        peaks |= storey_peaks(found)
        peaks["drift"] = found.drift if storeys else np.zeros((0, len(records)))
    if not all(np.isfinite(values).all() for values in peaks.values()):
        raise AccuracyError("The response overflows: the system is unstable, or the record huge.")
    said = tuple(warnings)
    columns = [{name: rows[:, i] for name, rows in peaks.items()} for i in range(len(records))]
    # A case must not depend on the others, so it keeps the shears along its own components only.
    for one, own in zip(columns, directions_of(records, influence).columns, strict=True):
        one["base_shear"] = one["base_shear"][list(own)]
    return [Case(one, storeys, found.method, found.error_estimate, said) for one in columns]
