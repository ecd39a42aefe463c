"""The damper schedule and its loops, and what stands for the devices in a linearized model."""

from collections.abc import Iterator, Sequence

import numpy as np

from dashpot._design.linearize import LinearizedSystem, linearization_tables
from dashpot._model.devices.labels import LAW_KEYS, distinct_labels, law_name
from dashpot._model.elements import Device
from dashpot._report import sheets
from dashpot._report.blocks import Block, Grid, Section
from dashpot._report.wording import NO_VALUE, clipped, given, left_out, numbers
from dashpot._response.time.history import TimeResponse
from dashpot._study.schedule import DamperSchedule
from dashpot._table import Table

_MOST_DEVICES = 200  # a schedule is ordered from, so it is cut far later than other tables


def laws_grid(devices: Sequence[Device]) -> Grid:
    """Each device's law, in the numbers that any of them has."""
    shown = devices[:_MOST_DEVICES]
    columns = {
        "Device": list(map(clipped, distinct_labels(shown))),
        "Law": list(map(law_name, shown)),
    }
    for key in LAW_KEYS:
        values = [getattr(one, key, None) for one in shown]
        if any(value is not None for value in values):
            heading = key if len(key) == 1 else key.replace("_", " ").capitalize()
            columns[heading] = [NO_VALUE if value is None else given(value) for value in values]
    return Grid("Devices", columns, ["Device", "Law"], left_out(len(devices), len(shown)))


def schedule_grids(schedule: DamperSchedule, system: str | None = None) -> Iterator[Grid]:
    """The laws and the peaks: of one system, if the schedule is of a study."""
    rows = np.flatnonzero(
        [name == system for name in schedule.systems or [None] * len(schedule.force)]
    )
    yield (laws := laws_grid([schedule.dampers[at] for at in rows]))
    columns, unit = {"Device": laws.columns["Device"]}, schedule.length_unit
    for name, suffix in (("force", ""), ("stroke", f" ({unit})"), ("velocity", f" ({unit}/s)")):
        peaks = getattr(schedule, name)[rows[:_MOST_DEVICES]]
        if len(schedule.records) > 1:
            columns[f"Mean {name}{suffix}"] = numbers(peaks.mean(axis=1))
        columns[f"Largest {name}{suffix}"] = numbers(peaks.max(axis=1))
    note = "A stroke is each way from rest. A damper's stroke and velocity leave out its brace."
    yield Grid("Damper schedule", columns, ["Device"], f"{note} {laws.note}".strip())


def loops(response: TimeResponse, under: str = "") -> Block:
    """Force against stroke, for the devices that carry most."""
    caption = f"Force against stroke{under}. The area of the loops is the energy dissipated."
    if (count := len(response.damper_labels)) > sheets.MOST_LOOPS:
        caption += f" These are the {sheets.MOST_LOOPS} of {count:,} with the largest forces."
    return sheets.loops(response).picture(caption)


def linearization_section(system: LinearizedSystem) -> Section:
    """What the sections after it are of."""
    section = Section("linearized", "Equivalent linear system")
    section.blocks.append(
        "The model is nonlinear. The modes and all that follows are those of the linear system "
        "whose devices have the same peak force and energy in a cycle, under this ground motion."
    )
    section.blocks += map(_grid, linearization_tables(system))
    return section


def _grid(table: Table) -> Grid:
    columns, words = {}, []
    for name, values in table.head(_MOST_DEVICES).columns.items():
        heading = name if len(name) == 1 else name.replace("_percent", " (%)").capitalize()
        is_text = isinstance(values[0], str)
        columns[heading] = [clipped(str(x)) for x in values] if is_text else numbers(values)
        words += [heading] * is_text
    return Grid(table.title, columns, words, left_out(len(table), _MOST_DEVICES))
