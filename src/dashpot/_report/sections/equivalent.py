"""The section on the equivalent structure, and the verdict on it."""

from collections.abc import Iterator

from dashpot._design.comparison.compare import Comparison, all_peaks
from dashpot._design.equivalent.result import (
    EquivalentStructure,
    added_pole,
    added_pole_note,
    buildability,
    materials_note,
)
from dashpot._report import sheets
from dashpot._report.blocks import MOST_ROWS, Block, Check, Grid, Section, Verdict
from dashpot._report.findings import Findings, Missing, need
from dashpot._report.sections.model import links_grid, schematic
from dashpot._report.wording import clipped, error, given, left_out, numbers, percent
from dashpot._table import table_of
from dashpot.plot._text import counted

_METHODS = {
    "closed-form": "The springs and the Rayleigh coefficients of two masses, in closed form.",
    "least-squares": "A least-squares fit to the model's poles.",
    "matched-shapes": "Real shapes close to the damped ones, each given a pair of the poles.",
}
_PEAK_ROWS = 12
_PURPOSE = (
    "The equivalent keeps the model's masses and aims at its poles, that is its frequencies and "
    "damping ratios, with damping that ordinary modal analysis treats exactly."
)
_CAUTION = "Only the poles are matched: mode shapes and responses may differ from the model's."


def equivalent_section(found: Findings, *, is_subject: bool = False) -> Section:
    """A classically damped structure with the same poles; in full if it is the report's subject."""
    section = Section("equivalent", "Equivalent structure")
    result = found.equivalent
    section.add("The equivalent structure", lambda: _summary(need(result), is_subject))
    if isinstance(result, Missing) or (result.method == "unchanged" and not is_subject):
        return section
    if is_subject:
        section.add("Modes", lambda: _mode_table(result))
        section.add(
            "Poles",
            lambda: sheets.equivalent_poles(result).picture(
                "The poles of the model and of its equivalent structure."
            ),
        )
    if is_subject and result.method != "unchanged" and not result.reduced_to:
        section.add(
            "Schematic",
            lambda: schematic(result.system, "The equivalent structure."),
        )
    section.add("Springs and dampers", lambda: _parts(result, is_subject))
    if (comparison := found.comparison) is not None:
        section.add("Comparison", lambda: _comparison(comparison))
    return section


def _headline(result: EquivalentStructure) -> str:
    if result.method == "unchanged":
        return "The damping is already classical, so the model is its own equivalent."
    kind = (
        "A structure with Rayleigh damping" if result.rayleigh else "A classically damped structure"
    )
    if result.is_exact:
        same = "lowest poles" if result.reduced_to else "masses and the same poles"
        same = same.replace("poles", "oscillating poles") if materials_note(result) else same
        return f"{kind} has the same {same} as the model."
    if (pole := added_pole(result)) is not None:
        growth = ": it is unstable" * (pole > 0)
        return f"{kind} has poles that the model has not{growth}."
    return f"{kind} only comes near the model: a pole is off by {percent(result.pole_error)}."


def _details(result: EquivalentStructure) -> list[str]:
    sentences = []
    if (rayleigh := result.rayleigh) is not None:
        sentences.append(
            f"Its damping is C = αM + βK, with α = {given(rayleigh.alpha)} /s and "
            f"β = {given(rayleigh.beta)} s."
        )
    if result.method == "unchanged":
        return sentences
    if added_pole(result) is not None:
        sentences.append(added_pole_note(result))
    sentences.append(materials_note(result) or _CAUTION)
    if result.reduced_to:
        sentences.append(
            f"It stands for a reduced model with {result.reduced_to} coordinates, so it has no "
            "physical springs, and only its lowest modes are those of the full model."
        )
    elif negative := len(result.negative_elements):
        total = len(result.springs) + len(result.dampers)
        sentences.append(
            f"It cannot be built of passive parts: {negative:,} of its {total:,} springs and "
            f"dampers {'is' if negative == 1 else 'are'} negative."
        )
    else:
        sentences.append(buildability(result))
    return sentences


def _summary(result: EquivalentStructure, is_subject: bool) -> Iterator[Block | Check]:
    yield _PURPOSE if is_subject else " ".join([_headline(result), *_details(result)])
    if result.method != "unchanged":
        yield Check(
            "Equivalent structure",
            f"{_METHODS.get(result.method, result.method)} Form: {result.form}.",
            "Its own poles were set beside the model's. The largest relative difference is "
            f"{error(result.pole_error)}.",
        )
    if is_subject and result.rayleigh is None and result.caughey is not None:
        # A series cancels heavily, so no digit may be dropped.
        terms = ", ".join(map(repr, result.caughey.coefficients))
        yield f"As a Caughey series, its damping has the coefficients {terms}."


def _mode_table(result: EquivalentStructure) -> Grid:
    table = table_of(result)
    values = table.head(MOST_ROWS).columns
    columns = {
        "Mode": list(map(str, values["mode"])),
        "Model (Hz)": numbers(values["original_frequency_hz"]),
        "Equivalent (Hz)": numbers(values["frequency_hz"]),
        "Model damping": list(map(percent, values["original_zeta"])),
        "Equivalent damping": list(map(percent, values["zeta"])),
        "Relative pole error": list(map(error, values["pole_error"])),
    }
    return Grid("The modes of both structures", columns, note=left_out(len(table), MOST_ROWS))


def _parts(result: EquivalentStructure, is_subject: bool) -> Block:
    if result.reduced_to or result.method == "unchanged":
        return ""
    if not is_subject and max(len(result.springs), len(result.dampers)) > _PEAK_ROWS:
        return "The command dashpot equivalent lists its springs and dampers."
    return links_grid("Springs and dampers of the equivalent", result.springs, result.dampers)


def _comparison(comparison: Comparison) -> Iterator[Block]:
    rows = slice(MOST_ROWS)
    columns = {
        "Mode of the model": [str(row + 1) for row in comparison.index[rows]],
        "Mode of the equivalent": [str(row + 1) for row in comparison.other_index[rows]],
        "MAC (1 for equal shapes)": [f"{mac:.3f}" for mac in comparison.mac[rows]],
    }
    yield Grid("How alike the shapes are", columns, note=left_out(len(comparison.mac), MOST_ROWS))
    for peaks in all_peaks(comparison).values():
        worst = sorted((-abs(peaks.error)).argsort(kind="stable")[:_PEAK_ROWS])
        columns = {
            "Output": [clipped(peaks.labels[row]) for row in worst],
            "Model": numbers(peaks.reference[worst]),
            "Equivalent": numbers(peaks.other[worst]),
            "Difference": list(map(percent, peaks.error[worst].round(9))),
        }
        note = left_out(len(peaks.labels), _PEAK_ROWS, "worst")
        yield Grid(table_of(peaks).title, columns, ["Output"], note)


def equivalent_verdict(result: EquivalentStructure) -> Verdict:
    """Whether the structure has the model's poles, and whether it can be built."""
    figures = {"Form": result.form.capitalize(), "Largest pole error": error(result.pole_error)}
    if result.method != "unchanged" and not result.reduced_to:
        parts = counted(len(result.springs), "spring"), counted(len(result.dampers), "damper")
        figures |= {
            "Parts": ", ".join(parts),
            "Can be built": "Yes" if result.is_realizable else "No",
        }
    return Verdict(_headline(result), _details(result), figures, is_alarming=not result.is_exact)
