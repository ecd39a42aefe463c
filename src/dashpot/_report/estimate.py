"""The report and the plot of `respond --spectrum`: each estimate beside the shortcut's."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from dashpot import plot
from dashpot._linalg.arrays import Array
from dashpot._report.blocks import Block, Check, Facts, Grid, Report, Section, Verdict
from dashpot._report.findings import Findings, Missing, attempt
from dashpot._report.sections.devices import schedule_grids
from dashpot._report.sections.materials import with_series
from dashpot._report.sections.model import model_section
from dashpot._report.sections.modes import modes_section
from dashpot._report.sections.response import floor_rows, headline_rows, sized, unit_of
from dashpot._report.sections.storeys import storey_grid
from dashpot._report.sheets import Sheet, has_storey_drifts
from dashpot._report.wording import clipped, error, left_out, numbers, percent
from dashpot._response.quantities import OF_STOREYS
from dashpot._response.spectrum.cqc.response import SpectrumPeaks
from dashpot._response.spectrum.design import DesignSpectrum
from dashpot._response.time.history import quantities_of
from dashpot._response.time.peaks import Peaks, peaks_of
from dashpot._study.schedule import damper_schedule
from dashpot.plot._series import largest, sentence
from dashpot.plot._text import counted

_ROWS = 12
_TABLED = ("displacement", "drift", "absolute_acceleration", "damper_force", "base_shear")
_LONGEST_PERIOD = 4.0  # seconds that are drawn, unless a mode is slower
_CAVEAT = (
    "This is an estimate by the response spectrum method, of mean peaks that do not occur "
    "together. Histories may differ by 30%, and by more in velocities and accelerations."
)


def of_estimate(peaks: SpectrumPeaks) -> Sheet:
    """The profiles of the motion, above those of the storeys if they are known."""
    rows = [row for names in _profiled(peaks) for row in _profiles(peaks, names).rows]
    return Sheet(rows, 3.8, 11.0)


def _profiled(peaks: Peaks) -> list[list[str]]:
    motions = ["displacement", *["drift"] * has_storey_drifts(peaks), "absolute_acceleration"]
    storeys = [name for name in OF_STOREYS if name in quantities_of(peaks).names]
    return [motions, storeys] if storeys else [motions]


def _profiles(peaks: SpectrumPeaks, names: Sequence[str]) -> Sheet:
    def draw(name: str, ax: Any) -> None:
        plot.peak_profile(peaks, ax, quantity=name, label="estimate")
        if not isinstance(shortcut := attempt(lambda: peaks.classical), Missing):
            plot.peak_profile(shortcut, ax, quantity=name, label="shortcut")
        ax.locator_params(axis="x", nbins=3)
        if name != names[-1]:  # one legend serves the row
            ax.get_legend().remove()

    return Sheet([[partial(draw, name) for name in names]], 4.0, 10.0)


def estimate_report(
    found: Findings, peaks: SpectrumPeaks, spectrum: DesignSpectrum, loads: Mapping[str, str]
) -> Report:
    """`loads` has the spectrum and its directions in words."""
    system = found.system
    motion, *of_storeys = _profiled(peaks)
    estimate = Section("estimate", "Estimated peaks")
    estimate.add("Spectrum", lambda: _spectrum(found, peaks, spectrum, loads))
    estimate.add("Peaks", lambda: _tables(peaks))
    estimate.add("Profiles", lambda: _profiles(peaks, motion).picture("The peak of each output."))
    storeys, dampers = Section("storeys", "Storeys"), Section("dampers", "Dampers")
    for names in of_storeys:
        storeys.add("Storeys", partial(_storeys, peaks, names))
    if system.dampers:
        dampers.add("Damper schedule", lambda: schedule_grids(damper_schedule(peaks)))
    rest = [model_section(system, found.symbolic), modes_section(found)]
    title = clipped(system.title.strip() or f"Model with {counted(system.n_dofs, 'DOF')}", 200)
    sections = [estimate, storeys, dampers, *rest]
    verdict = with_series(_verdict(peaks, loads), system, peaks.method)
    return Report("Response spectrum estimate", title, verdict, sections)


def _verdict(peaks: SpectrumPeaks, loads: Mapping[str, str]) -> Verdict:
    shortcut, figures = attempt(lambda: peaks.classical), {}
    sentences: list[str] = []
    for name, quantity, row, place in headline_rows(peaks, "absolute_acceleration"):
        figures[sentence(name)] = size = sized(peaks, quantity, row)
        other = "" if isinstance(shortcut, Missing) else sized(shortcut, quantity, row)
        if sentences:
            sentences.append(f"{name} {size}{place}" + f" ({other})" * bool(other))
        else:
            by_shortcut = f" The classical shortcut gives {other}." * bool(other)
            sentences.append(f"The largest {name} is about {size}{place}.{by_shortcut}")
    stated = " ".join(f"{name}: {words}." for name, words in loads.items())
    lead = "Also" + ", with the shortcut's in brackets" * (not isinstance(shortcut, Missing))
    notes = [_CAVEAT, stated, f"{lead}: {'; '.join(sentences[1:])}."]
    notes += [shortcut.reason] if isinstance(shortcut, Missing) else []
    return Verdict(sentences[0], notes, figures)


def _spectrum(
    found: Findings, peaks: SpectrumPeaks, spectrum: DesignSpectrum, loads: Mapping[str, str]
) -> Iterator[Block | Check]:
    unit = found.system.length_unit
    yield Facts({**loads, "Units": f"Lengths in {unit}, times in s, and the model's own forces"})
    reduction = f" Reducing the model adds {error(peaks.error_estimate)} of a peak."
    yield Check(
        "Estimated peaks",
        f"Method: {peaks.method}.",
        "No history was solved. To check the estimate, run the model under records scaled to this "
        "spectrum." + reduction * bool(peaks.error_estimate),
    )
    omega = np.zeros(0) if isinstance(found.modes, Missing) else found.modes.damped_omega
    longest = max(_LONGEST_PERIOD, 1.5 * (2 * np.pi / omega[omega > 0]).max(initial=0.0))
    first, last = spectrum.period[[0, -1]]
    drawn = spectrum.at(period=np.linspace(first, min(last, max(longest, 2 * first)), 401))
    caption = f"The spectrum at {percent(spectrum.zeta)} damping. Each mode reads it at its own."
    yield Sheet([[partial(plot.spectrum, drawn)]], 3.2, 7.0).picture(caption)


def _tables(peaks: SpectrumPeaks) -> Iterator[Block]:
    for name in _TABLED:
        yield _compared(peaks, name)


def _compared(peaks: SpectrumPeaks, name: str) -> Block:
    labels, kept = floor_rows(peaks, name)
    if not labels:
        return ""
    rows = largest(peaks_of(peaks, name)[kept], _ROWS)
    own: Array = peaks_of(peaks, name)[kept][rows]
    columns = {"Place": [clipped(labels[row]) for row in rows], "Estimate": numbers(own)}
    if not isinstance(shortcut := attempt(lambda: peaks.classical), Missing):
        other = peaks_of(shortcut, name)[kept][rows]
        columns["Classical shortcut"] = numbers(other)
        columns["Shortcut ÷ estimate"] = list(map(percent, other / np.where(own, own, np.nan)))
    unit = unit_of(peaks, name, labels)
    caption = sentence(name.replace("_", " ")) + f" ({unit})" * bool(unit)
    return Grid(caption, columns, ["Place"], left_out(len(labels), _ROWS, "largest"))


def _storeys(peaks: SpectrumPeaks, names: Sequence[str]) -> Iterator[Block]:
    system = quantities_of(peaks).system
    values = {name: peaks_of(peaks, name) for name in names}
    yield storey_grid(system, values)
    yield _profiles(peaks, names).picture("The peaks up the building.")
