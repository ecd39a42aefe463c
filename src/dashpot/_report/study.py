"""The report of `study`: each design's peaks over the records, and its damper schedule."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dashpot._report import sheets
from dashpot._report.blocks import MOST_ROWS, Block, Check, Facts, Grid, Report, Section, Verdict
from dashpot._report.sections.devices import loops, schedule_grids
from dashpot._report.wording import clipped, error, left_out, numbers
from dashpot._response.time.history import TimeResponse
from dashpot._study.result import Study, devices_and_rows, peaks_by_quantity
from dashpot._study.schedule import damper_schedule
from dashpot.plot._series import quantity_label, sentence
from dashpot.plot._text import counted

_JUDGED = ("displacement", "drift", "absolute_acceleration", "base_shear")
_MOST_SCHEDULES = 6  # each needs one history solved again, for its loops


def study_report(study: Study, history: Callable[[int, int], TimeResponse]) -> Report:
    """`history` gives the response of a system under a record, by their positions."""
    peaks = Section("peaks", "Peaks")
    peaks.add("Peaks", lambda: _peaks(study))
    devices = devices_and_rows(study)[0]
    damped = [at for at, own in enumerate(devices) if own and not study.failed[at].all()]
    sections = [peaks]
    for at in damped[:_MOST_SCHEDULES]:
        sections.append(Section(f"dampers-{at + 1}", f"Dampers of {clipped(study.systems[at])}"))
        sections[-1].add("Damper schedule", partial(_schedule, study, at, history))
    size = f"{counted(len(study.systems), 'design')} under {counted(len(study.records), 'record')}"
    notes = [f"Failed: {failure}" for failure in study.failures[:MOST_ROWS]]
    if len(damped) > _MOST_SCHEDULES:
        notes.append(
            f"The first {_MOST_SCHEDULES} designs' schedules are shown. --schedule saves all."
        )
    failed = f", of which {counted(len(study.failures), 'case')} failed" * bool(study.failures)
    verdict = Verdict(f"The peaks of {size}{failed}.", notes, is_alarming=bool(study.failures))
    return Report("Study", size, verdict, sections)


def _peaks(study: Study) -> Iterator[Block | Check]:
    yield Facts({"Records": "; ".join(map(clipped, study.records))})
    yield sheets.of_study(study).picture("The largest peaks of each design under each record.")
    for caption, over_records in (("Mean over the records", np.mean), ("Largest", np.max)):
        columns = {"Design": list(map(clipped, study.systems[:MOST_ROWS]))}
        for name, labels, values in peaks_by_quantity(study):
            if name in _JUDGED:
                largest = np.fmax.reduce(over_records(values[:MOST_ROWS], axis=2), axis=1)
                columns[sentence(quantity_label(name, labels, study.length_unit))] = numbers(
                    largest
                )
        note = (
            f"Each is at the place where it is largest. {left_out(len(study.systems), MOST_ROWS)}"
        )
        yield Grid(caption, columns, ["Design"], note.strip())
    worst = study.error_estimate[~study.failed].max(initial=0.0)
    evidence = f"The largest estimated error is {error(worst)} of a peak." * bool(worst)
    methods = "; ".join(sorted(set(study.method[~study.failed]))[:MOST_ROWS])
    yield Check("Peaks", f"Methods: {methods}.", f"Peaks are read at the samples. {evidence}")


def _schedule(
    study: Study, at: int, history: Callable[[int, int], TimeResponse]
) -> Iterator[Block]:
    yield from schedule_grids(damper_schedule(study), study.systems[at])
    record = int(np.nanargmax(study.damper_force[at].max(axis=0)))
    yield loops(
        history(at, record), f" under {clipped(study.records[record])}, which loads them most"
    )
