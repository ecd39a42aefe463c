"""The section on a damper design, and the verdict on it."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from dashpot._design.dampers.result import DamperDesign, meaning_of, notes_of
from dashpot._modes.complex import ComplexModes
from dashpot._report import sheets
from dashpot._report.blocks import MOST_ROWS, Block, Check, Facts, Grid, Section, Verdict
from dashpot._report.findings import Missing, need
from dashpot._report.wording import clipped, error, given, left_out, number, numbers, percent
from dashpot.plot._text import counted

_GOALS = {
    "energy": "the energy decay time",
    "rms": "the RMS response",
    "resonance": "the response at resonance",
    "damping": "the smallest damping ratio",
    "peak": "the peak response",
}
_SECOND_ROUTES = {
    "energy": "an iteration that uses no poles",
    "rms": "a random-response analysis",
    "resonance": "a direct solve",
    "damping": "another eigensolver",
    "peak": "a run of every record",
}
_MODES_COMPARED = 10
_SAME = 5e-4


def design_section(
    design: DamperDesign,
    settings: Mapping[str, str],
    before: ComplexModes | Missing,
    after: ComplexModes | Missing,
) -> Section:
    """The dampers to add, beside no dampers and an even spread."""
    section = Section("design", "Damper design")
    section.add("Summary", lambda: _summary(design, settings))
    section.add("Dampers", lambda: _dampers(design))
    section.add("Layout", lambda: sheets.layout(design).picture("The dampers to add."))
    section.add("Modes before and after", lambda: _modes(need(before), need(after)))
    return section


def _value(design: DamperDesign, value: float) -> str:
    if design.objective == "damping":
        return percent(value)
    return number(value) + " s" * (design.objective == "energy" and math.isfinite(value))


def _summary(design: DamperDesign, settings: Mapping[str, str]) -> Iterator[Block | Check]:
    aim = "Raise" if design.objective == "damping" else "Lower"
    goal = f"{aim} the {meaning_of(design)} (objective: {design.objective})"
    yield Facts({"Goal": goal, "Budget": f"Σ c at most {given(design.budget)}", **settings})
    values = design.bare_value, design.uniform_value, design.value
    columns = {
        "Layout": ["No added dampers", "Budget spread evenly", "This design"],
        "Dampers": [str(np.count_nonzero(c)) for c in (0, design.uniform_c, design.c)],
        "Σ c": numbers([0.0, design.uniform_c.sum(), design.c.sum()]),
        _GOALS[design.objective][4].upper() + _GOALS[design.objective][5:]: [
            _value(design, value) for value in values
        ],
    }
    yield Grid("Three layouts", columns, ["Layout"], " ".join(notes_of(design)))
    state = "The search converged" if design.is_converged else "The search did NOT converge"
    yield Check(
        "Damper design",
        f"A gradient search from an even spread and any random starts. Trials: {design.method}.",
        f"{state}. Its value differs by a share of {error(design.check_error)} from that of "
        f"{_SECOND_ROUTES[design.objective]}. The optimum is local: a better one is not ruled out.",
    )


def _dampers(design: DamperDesign) -> Block:
    used = np.flatnonzero(design.c)
    if not len(used):
        return ""
    rows = np.sort(used[np.argsort(-design.c[used], kind="stable")[:MOST_ROWS]])
    columns = {
        "Location": [clipped(design.damper_labels[row]) for row in rows],
        "Damping c": numbers(design.c[rows]),
        "Share of the budget": list(map(percent, design.c[rows] / design.budget)),
    }
    note = left_out(len(used), MOST_ROWS, "largest")
    if unused := len(design.c) - len(used):
        note += f" No damper goes to the other {counted(unused, 'location')}."
    return Grid("Dampers to add", columns, ["Location"], note)


def _modes(before: ComplexModes, after: ComplexModes) -> Iterator[Block]:
    count = min(len(before.omega), len(after.omega), _MODES_COMPARED)
    columns = {
        "Mode": [str(row + 1) for row in range(count)],
        "Before (Hz)": numbers(before.frequency_hz[:count]),
        "After (Hz)": numbers(after.frequency_hz[:count]),
        "Damping before": list(map(percent, before.zeta[:count].round(12))),
        "Damping after": list(map(percent, after.zeta[:count].round(12))),
    }
    note = (
        "Each list is in order of frequency, so strong dampers can change which shape is in a row."
    )
    yield Grid("The lowest modes, before and after", columns, note=note)


def design_verdict(design: DamperDesign) -> Verdict:
    """What to add, and what it gains."""
    goal, count = _GOALS[design.objective], int(np.count_nonzero(design.c))
    bare, even, best = (
        _value(design, value) for value in (design.bare_value, design.uniform_value, design.value)
    )
    figures = {"No added dampers": bare, "Even spread": even, "This design": best}
    figures["Budget used"] = percent(design.c.sum() / design.budget)
    if not count:
        return Verdict(f"No damper at these locations improves {goal}.", (), figures)
    verb = "raises" if design.objective == "damping" else "lowers"
    start = f"from {bare} " if math.isfinite(design.bare_value) else ""
    headline = f"Adding {counted(count, 'damper')} {verb} {goal} {start}to {best}."
    at = int(design.c.argmax())
    sentences = [
        f"{'The largest' if count > 1 else 'It'} has c = {number(design.c[at])}, at "
        f"{clipped(design.damper_labels[at])}.",
        f"The measure is the {meaning_of(design)}.",
    ]
    if math.isfinite(design.uniform_value) and design.uniform_value > 0:
        change = design.value / design.uniform_value - 1
        side = f"{percent(abs(change))} {'higher' if change > 0 else 'lower'} than"
        sentences[1] += (
            f" It is {'the same as' if abs(change) < _SAME else side} with the budget spread "
            f"evenly over {counted(len(design.c), 'location')}."
        )
    if not design.is_converged:
        sentences.append("The search did not converge: this is only the best design that it found.")
    return Verdict(headline, sentences, figures, is_alarming=not design.is_converged)
