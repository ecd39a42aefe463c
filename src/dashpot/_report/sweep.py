"""The report and the plot of `sweep`: stability, critical speeds and the unbalance response."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from dashpot import plot
from dashpot._design.sweep.result import Crossings, ModeSweep
from dashpot._model.system import System
from dashpot._report.blocks import MOST_ROWS, Block, Check, Facts, Grid, Report, Section, Verdict
from dashpot._report.gather import symbolic_of
from dashpot._report.reports import title_of
from dashpot._report.sections.model import model_section
from dashpot._report.sheets import Sheet, of_frequency_response
from dashpot._report.wording import clipped, error, given, left_out, number, numbers, percent
from dashpot._response.frequency.result import FrequencyResponse, swept_peaks
from dashpot._table import shown_table
from dashpot.plot._export import Panel
from dashpot.plot._modes.sweep import growing_modes
from dashpot.plot._series import motion_unit, sentence
from dashpot.plot._text import counted

_DIGITS = 6  # of the parameter


@dataclass(frozen=True)
class SweepRun:
    """What `dashpot sweep` found."""

    system: System  # at rest if it `has_g`, and otherwise at the file's values
    modes: ModeSweep
    crossings: Mapping[float, Crossings]  # by order
    response: FrequencyResponse | None
    unbalance: Mapping[str, complex]  # by the first DOF of its station
    is_speed: bool
    has_g: bool

    @property
    def name(self) -> str:
        return clipped(self.modes.name)


def _panels(run: SweepRun) -> tuple[Panel, Panel, Panel]:
    orders = {f"{order:g}×": found.order for order, found in run.crossings.items()}
    return (
        partial(plot.campbell, run.modes, orders=orders),
        partial(plot.stability, run.modes, quantity="log_decrement" if run.is_speed else "zeta"),
        partial(plot.pole_paths, run.modes),
    )


def of_sweep(run: SweepRun) -> Sheet:
    """The frequencies, the damping and the root locus, above any unbalance response."""
    below = [] if run.response is None else of_frequency_response(run.response).rows
    return Sheet([*([panel] for panel in _panels(run)), *below], 3.7)


def sweep_report(run: SweepRun, model: Path | None) -> Report:
    """The verdict on stability, then the frequencies, the damping and any response."""
    campbell, damping, locus = (Sheet([[panel]], 4.0) for panel in _panels(run))
    heading = "Critical speeds" if run.is_speed else "Frequencies"
    frequencies, stability = Section("frequencies", heading), Section("stability", "Stability")
    caption = "The damped frequency of each mode, which keeps its number through crossings."
    frequencies.add("Frequencies", lambda: campbell.picture(caption))
    for order in run.crossings:
        frequencies.add("Crossings", partial(_crossings, run, order))
    stability.add("Damping", lambda: damping.picture("Below zero, a mode grows."))
    stability.add("Modes", lambda: _modes(run))
    stability.add("Root locus", lambda: locus.picture("A pole to the right of the axis grows."))
    sections = [frequencies, stability]
    if (response := run.response) is not None:
        sections.append(Section("unbalance", "Unbalance response"))
        sections[-1].add("Unbalance response", lambda: _unbalance(run, response))
    return Report("Sweep", title_of(run.system), _verdict(run), [*sections, _model(run, model)])


def _verdict(run: SweepRun) -> Verdict:
    modes, figures = run.modes, {}
    headline, sentences = "No instability was found in this range.", [modes.verdict]
    if modes.unstable_from is not None:
        headline = "An instability was found in this range."
        figures[f"Unstable from {run.name}"] = number(modes.unstable_from, _DIGITS)
        if modes.unstable_omega:
            figures["Frequency that grows"] = f"{number(modes.unstable_omega / (2 * np.pi))} Hz"
    for order, found in run.crossings.items():
        noun = "critical speed" if run.is_speed else "crossing"
        sentences.append(f"The range holds {counted(len(found.values), noun)} of order {order:g}.")
        if len(found.values):
            figures[f"First {noun}, order {order:g}"] = number(found.values[0], _DIGITS)
    return Verdict(headline, sentences, figures, modes.unstable_from is not None)


def _crossings(run: SweepRun, order: float) -> Block:
    found = run.crossings[order]
    if not len(found.values):
        return f"No mode that was followed meets the line of order {order:g} in this range."
    rows = slice(MOST_ROWS)
    columns = {
        run.name: numbers(found.values[rows], _DIGITS),
        "Mode": [str(row + 1) for row in found.modes[rows]],
        "Damped frequency (Hz)": numbers(found.damped_omega[rows] / (2 * np.pi)),
        "Damping ratio": list(map(percent, found.zeta[rows])),
        "Log decrement": numbers(found.log_decrement[rows]),
    }
    if found.whirl is not None:
        columns["Whirl"] = found.whirl[rows].tolist()
    note = left_out(len(found.values), MOST_ROWS)
    return Grid(f"Where a mode meets the line of order {order:g}", columns, ["Whirl"], note)


def _modes(run: SweepRun) -> Iterator[Block | Check]:
    modes, table = run.modes, shown_table(run.modes, MOST_ROWS).columns
    first, last = map(given, modes.values[[0, -1]])
    columns = {
        "Mode": list(map(str, table["mode"])),
        f"Hz at {first}": numbers(table["first_damped_hz"]),
        f"Hz at {last}": numbers(table["last_damped_hz"]),
        "Least damping ratio": list(map(percent, table["least_zeta"])),
        "Least log decrement": numbers(table["least_log_decrement"]),
        f"At {run.name}": numbers(table["least_at"]),
    }
    if modes.whirl is not None:
        columns[f"Whirl at {last}"] = list(table["last_whirl"])
    grows = np.isin(table["mode"], np.add(growing_modes(modes), 1)).tolist()
    note = left_out(len(modes.poles), MOST_ROWS)
    if any(grows):
        note += " A shaded mode grows."
    caption = "Each mode's damped frequency at both ends, and its least damping while it oscillates"
    yield Grid(caption, columns, [f"Whirl at {last}"], note, grows)
    checked = "The stability limit and the crossings are refined between the listed values."
    if modes.error_estimate:
        share = error(modes.error_estimate)
        checked += f" The poles have an estimated error of {share} of their size."
    yield Check("Modes", f"{sentence(modes.method)}.", checked)


def _unbalance(run: SweepRun, response: FrequencyResponse) -> Iterator[Block | Check]:
    amounts = np.array(list(run.unbalance.values()))
    columns = {
        "Station": list(map(clipped, run.unbalance)),
        "Mass × eccentricity": list(map(given, np.abs(amounts))),
        "Angle (°)": list(map(given, np.angle(amounts, deg=True).round(9))),
    }
    yield Grid("The unbalance, in the model's units", columns, ["Station"])
    caption = "The steady motion, from zero to peak."
    if run.modes.unstable_from is not None:
        caption += " Where the rotor is unstable, it never settles to this."
    yield of_frequency_response(response).picture(caption)
    peaks = swept_peaks(response).head(MOST_ROWS).columns
    columns = {
        "Output": list(map(clipped, peaks["output"])),
        "Amplitude": [
            f"{number(peak)} {motion_unit([output], response.length_unit)}"
            for output, peak in zip(peaks["output"], peaks["amplitude"], strict=True)
        ],
        f"At {run.name}": numbers(peaks["value"]),
    }
    yield Grid("Peaks", columns, ["Output"], left_out(len(response.outputs), MOST_ROWS))
    yield Check(
        "Unbalance response",
        f"{sentence(response.method)}, at {len(response.omega):,} speeds that resolve each peak.",
        f"The backward error is {error(response.backward_error)}.",
    )


def _model(run: SweepRun, model: Path | None) -> Section:
    section = model_section(run.system, symbolic_of(run.system, model))
    first, last = map(given, run.modes.values[[0, -1]])
    if run.has_g:
        heading, words = "Model at rest", "The speed in rad/s times G is added to C"
    else:
        heading, words = "Model at the file's values", "The other parameters keep their values"
    facts = Facts({"Sweep": f"{run.name} from {first} to {last}. {words}."})
    return replace(section, heading=heading, blocks=[facts, *section.blocks])
