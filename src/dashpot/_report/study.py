"""The report and the plot of `study`: each design's peaks, storeys and damper schedule."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._model.materials.inner import is_rational
from dashpot._model.storeys import heights_of
from dashpot._model.system import System, materials_of
from dashpot._report.blocks import MOST_ROWS, Block, Check, Grid, Report, Section, Verdict
from dashpot._report.sections.devices import loops, schedule_grids
from dashpot._report.sections.materials import materials_blocks, with_series
from dashpot._report.sections.records import records_section
from dashpot._report.sections.storeys import storey_grid
from dashpot._report.sheets import Sheet, storey_panels
from dashpot._report.wording import NO_VALUE, clipped, error, left_out, number, numbers
from dashpot._response.quantities import OF_STOREYS, QUANTITIES
from dashpot._response.time.history import TimeResponse
from dashpot._study.result import Study, floor_peaks, storeys_in
from dashpot._study.schedule import damper_schedule
from dashpot._table import Table
from dashpot.plot._export import Panel
from dashpot.plot._series import motion_unit, sentence
from dashpot.plot._summaries import peaks_by_system
from dashpot.plot._text import counted

_JUDGED = ("drift_ratio", "drift", "displacement", "absolute_acceleration", "base_shear")
_MOST_DETAILED = 6  # designs; each needs one history solved again, for its loops


@dataclass(frozen=True)
class _Measure:
    """Something that one design is judged by, as (row, record)."""

    labels: Sequence[str]
    peaks: Array
    unit: str  # "" for a force

    @property
    def means(self) -> Array:
        """Of each row, over the records that have it."""
        return np.asarray(np.ma.masked_invalid(self.peaks).mean(axis=1).filled(np.nan))

    def size(self, value: float) -> str:
        return f"{number(value, 3)} {self.unit}".strip().replace(" %", "%")


def _measures(study: Study, at: int) -> dict[str, _Measure]:
    """By name. Base shear has one for each direction, and drift ratios stand for the drifts."""
    found = {name: (labels, peaks) for name, labels, peaks in floor_peaks(study, at)}
    if study.storey_labels and not np.isnan(study.drift_ratio).all(axis=(1, 2)).any():
        found.pop("drift", None)
    measures = {}
    for name in (name for name in _JUDGED if name in found):
        labels, peaks = found[name]
        if name == "base_shear":
            for label, row in zip(labels, peaks, strict=True):
                along = f" along {label}" * (label != "base")
                measures[f"base shear{along}"] = _Measure([label], row[None], "")
        elif name == "drift_ratio":
            measures["drift ratio"] = _Measure(labels, 100 * peaks, "%")
        else:
            lengths = [label for label in labels if not motion_unit([label], "")] or list(labels)
            unit = motion_unit(lengths, study.length_unit, QUANTITIES[name].per_time or "")
            is_kept = np.isin(labels, lengths)  # a rotation is no rival to a translation
            measures[name.replace("_", " ")] = _Measure(lengths, peaks[is_kept], unit)
    return measures


def _by_measure(study: Study, count: int | None = None) -> dict[str, list[_Measure]]:
    designs = [_measures(study, at) for at in range(len(study.systems[:count]))]
    return {name: [own[name] for own in designs] for name in designs[0]}


def of_study(study: Study) -> Sheet:
    """The largest peaks of each design under each record, above the storeys if they are known."""
    bars, storeys = _bars(study), _profiles(study, range(len(study.systems)))
    if not storeys:
        return bars
    return Sheet([*bars.rows, storeys], max(bars.height, 3.4), bars.width)


def _bars(study: Study) -> Sheet:
    panels: list[Panel] = []
    for name, measures in _by_measure(study, MOST_ROWS).items():
        peaks = np.array([np.fmax.reduce(one.peaks, axis=0) for one in measures])
        if name.startswith("base shear"):  # of the motions that have this direction
            peaks = peaks[:, ~np.isnan(peaks).all(axis=0) | study.failed.any(axis=0)]
        words: dict[str, Any] = {
            "title": sentence(name),
            "unit": measures[0].unit or "model's force unit",
        }
        panels.append(partial(peaks_by_system, study.systems, peaks, **words, is_named=not panels))
    return Sheet([panels], 1.6 + 0.3 * min(len(study.systems), 20), max(11.0, 2.5 * len(panels)))


def _profiles(study: Study, designs: Sequence[int]) -> list[Panel]:
    peaks = {name: getattr(study, name)[list(designs)] for name in OF_STOREYS}
    names = [study.systems[at] for at in designs]
    return storey_panels(names, study.storey_labels, peaks, study.length_unit)


def study_report(
    study: Study,
    systems: Sequence[System],
    records: Table,
    history: Callable[[int, int], TimeResponse],
) -> Report:
    """`history` gives the response of a system under a record, by their positions."""
    peaks = Section("peaks", "Peaks")
    peaks.add("Peaks", lambda: _peaks(study))
    sections, is_alone = [peaks], len(systems) == 1
    solved = [at for at in range(len(systems)) if not study.failed[at].all()]
    detailed = [at for at in solved if systems[at].dampers or heights_of(systems[at])]
    for at in detailed[:_MOST_DETAILED]:
        whose = f" of {clipped(study.systems[at])}"
        if heights_of(systems[at]):
            sections.append(Section(f"storeys-{at + 1}", "Storeys" + whose * (not is_alone)))
            sections[-1].add("Storeys", partial(_storeys, study, at, systems[at]))
        if systems[at].dampers:
            sections.append(Section(f"dampers-{at + 1}", "Dampers" + whose * (not is_alone)))
            sections[-1].add("Damper schedule", partial(_schedule, study, at, history))
    with_materials = [at for at, system in enumerate(systems) if materials_of(system)]
    for at in with_materials[:_MOST_DETAILED]:
        whose = f" of {clipped(study.systems[at])}"
        sections.append(Section(f"materials-{at + 1}", "Materials" + whose * (not is_alone)))
        sections[-1].add("Materials", partial(materials_blocks, systems[at]))
    notes = [f"Failed: {failure}" for failure in study.failures[:MOST_ROWS]]
    if len(detailed) > _MOST_DETAILED:
        notes.append(
            f"The storeys and schedules of the first {_MOST_DETAILED} designs are shown. --out "
            "and --schedule save all."
        )
    if len(with_materials) > _MOST_DETAILED:
        notes.append(f"The materials of the first {_MOST_DETAILED} designs are shown.")
    size = f"{counted(len(systems), 'design')} under {counted(len(study.records), 'record')}"
    title = clipped(systems[0].title.strip() or study.systems[0], 200) if is_alone else size
    verdict = _verdict(study, size, notes)
    if fitted := [at for at in solved if not is_rational(systems[at])]:
        methods = study.method[fitted][~study.failed[fitted]]
        verdict = with_series(verdict, systems[fitted[0]], *methods)
    return Report("Study", title, verdict, [*sections, records_section(records)])


def _verdict(study: Study, size: str, notes: list[str]) -> Verdict:
    """Of the design whose first measure is least. With a failed case, the best is not known."""
    units = f"Lengths are in {study.length_unit}, and forces in the model's own unit."
    if study.failures:
        failed = counted(len(study.failures), "case")
        return Verdict(f"The peaks of {size}, of which {failed} failed.", notes, is_alarming=True)
    measures = _by_measure(study)
    known = [n for n, all_ in measures.items() if all(np.isfinite(m.means).any() for m in all_)]
    lead = known[0]
    best = int(np.argmin([np.nanmax(one.means) for one in measures[lead]]))
    peak = "mean peak" if len(study.records) > 1 else "peak"
    figures, sentences = {}, {}
    for name in known:
        one = measures[name][best]
        row = int(np.nanargmax(one.means))
        figures[sentence(f"{peak} {name}")] = mean = one.size(one.means[row])
        place = f" at {clipped(one.labels[row])}" * (not name.startswith("base shear"))
        sentences[name] = f"{peak} {name} is {mean}{place}."
    headline = f"The {sentences[lead]}"
    if len(study.systems) > 1:
        name = clipped(study.systems[best])
        headline = f"The {peak} {lead} is least in {name}: {figures[sentence(f'{peak} {lead}')]}."
        units = f"The figures are those of {name}. {units}"
    lines = [f"The study is of {size}. {units}"]
    if len(study.records) > 1:
        one = measures[lead][best]
        row, record = divmod(int(np.nanargmax(one.peaks)), len(study.records))
        lines.append(
            f"The largest {lead} is {one.size(one.peaks[row, record])} at "
            f"{clipped(one.labels[row])}, under {clipped(study.records[record])}."
        )
    return Verdict(headline, [*lines[::-1], *notes], figures)


def _peaks(study: Study) -> Iterator[Block | Check]:
    yield _bars(study).picture("A dot for the peak under each record, on a bar up to the largest.")
    measures, is_failed = _by_measure(study, MOST_ROWS), study.failed[:MOST_ROWS].any(axis=1)
    headings = {n: sentence(n) + f" ({m[0].unit})" * bool(m[0].unit) for n, m in measures.items()}
    kinds: dict[str, Callable[[_Measure], Array]] = {
        "Mean over the records": lambda one: one.means,
        "Largest": lambda one: one.peaks.ravel(),
    }
    for caption, values in list(kinds.items())[len(study.records) == 1 :]:
        columns = {"Design": list(map(clipped, study.systems[:MOST_ROWS]))}
        for name, designs in measures.items():
            largest = [np.fmax.reduce(values(one)) for one in designs]
            columns[headings[name]] = numbers(np.where(is_failed, np.nan, largest))
        note = (
            f"Each is at the place where it is largest. {left_out(len(study.systems), MOST_ROWS)}"
        )
        yield Grid(caption, columns, ["Design"], note.strip())
    if len(study.systems) == 1 < len(study.records):
        columns = {"Record": list(map(clipped, study.records[:MOST_ROWS]))}
        for name, (one,) in measures.items():
            columns[headings[name]] = numbers(np.fmax.reduce(one.peaks, axis=0)[:MOST_ROWS])
        yield Grid(
            "Under each record", columns, ["Record"], left_out(len(study.records), MOST_ROWS)
        )
    elif len(study.systems) > 1 and (profiles := _profiles(study, range(len(study.systems)))):
        yield Sheet([profiles], 4.0).picture("The designs' peaks up the building.")
    worst = study.error_estimate[~study.failed].max(initial=0.0)
    evidence = f"The largest estimated error is {error(worst)} of a peak." * bool(worst)
    methods = "; ".join(sorted(set(study.method[~study.failed]))[:MOST_ROWS]) or NO_VALUE
    yield Check("Peaks", f"Methods: {methods}.", f"Peaks are read at the samples. {evidence}")


def _storeys(study: Study, at: int, system: System) -> Iterator[Block]:
    yield storey_grid(system, storeys_in(study, at, system))
    if panels := _profiles(study, [at]):
        yield Sheet([panels], 4.0).picture("The peaks up the building.")


def _schedule(
    study: Study, at: int, history: Callable[[int, int], TimeResponse]
) -> Iterator[Block]:
    yield from schedule_grids(damper_schedule(study), study.systems[at])
    record = int(np.nanargmax(study.damper_force[at].max(axis=0)))
    yield loops(
        history(at, record), f" under {clipped(study.records[record])}, which loads them most"
    )
