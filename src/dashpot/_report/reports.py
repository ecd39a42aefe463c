"""The reports: each command's own verdict and section, among those that all share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dashpot._design.dampers.result import DamperDesign
from dashpot._design.linearize import LinearizedSystem
from dashpot._design.sizing.limits import Limit
from dashpot._design.sizing.result import DamperSizing, comparison_of
from dashpot._model.ground.motion import Motion
from dashpot._model.system import System, materials_of
from dashpot._modes.complex import ComplexModes
from dashpot._report.blocks import Report, Section, Verdict
from dashpot._report.findings import Findings, Missing, need
from dashpot._report.sections.design import design_section, design_verdict, records_section
from dashpot._report.sections.devices import linearization_section
from dashpot._report.sections.equivalent import equivalent_section, equivalent_verdict
from dashpot._report.sections.materials import with_series
from dashpot._report.sections.mechanics import mechanics_section
from dashpot._report.sections.model import model_section
from dashpot._report.sections.modes import instability, modes_section, modes_verdict
from dashpot._report.sections.response import Run, response_section, response_verdict
from dashpot._report.sections.sizing import layouts_section, schedule_section, sizing_verdict
from dashpot._report.sections.storeys import storey_section
from dashpot._report.wording import clipped
from dashpot._response.time.history import quantities_of
from dashpot._response.time.peaks import PeakResponses
from dashpot.plot._text import counted

_LONGEST_TITLE = 200


def analysis_report(found: Findings, given: System) -> Report:
    """The report of `analyze`. The findings are of the `given` model, or of its linearization."""
    sections = [*_model_as_given(found, given), modes_section(found), equivalent_section(found)]
    return _report("Modal analysis", found, modes_verdict(found), sections)


def response_report(found: Findings, run: Run) -> Report:
    """The report of `respond`."""
    given = quantities_of(run.response).system
    model, *linearized = _model_as_given(found, given)
    sections = [model, response_section(run), *linearized, modes_section(found)]
    verdict = _with_stability(with_series(response_verdict(run), given, run.response.method), found)
    report = _report("Response in time", found, verdict, [*sections, equivalent_section(found)])
    return replace(report, title=title_of(given))


def equivalent_report(found: Findings) -> Report:
    """The report of `equivalent`."""
    sections = [_model(found), modes_section(found), equivalent_section(found, is_subject=True)]
    verdict = _with_stability(equivalent_verdict(need(found.equivalent)), found)
    return _report("Equivalent structure", found, verdict, sections)


def design_report(
    found: Findings,
    design: DamperDesign,
    *,
    bare: System,
    bare_modes: ComplexModes | Missing,
    settings: Mapping[str, str],
    motions: Sequence[Motion],
    peaks: PeakResponses | None,
) -> Report:
    """The report of `optimize` with a budget. The findings include the new dampers."""
    sections = [
        design_section(design, settings, peaks, bare_modes, found.modes),
        *([] if peaks is None else _under_records(motions, peaks, ())),
        replace(model_section(bare, found.symbolic), heading="Model as given"),
        modes_section(found, "Modes with the new dampers"),
        equivalent_section(found),
    ]
    verdict = _with_stability(with_series(design_verdict(design), bare, design.method), found)
    return Report("Damper design", title_of(bare), verdict, sections)


def sizing_report(sizing: DamperSizing, *, bare: System, motions: Sequence[Motion]) -> Report:
    """The report of `optimize` with limits."""
    sections = [
        schedule_section(sizing),
        layouts_section(sizing),
        *_under_records(motions, sizing.peaks, comparison_of(sizing).limits),
        replace(model_section(bare, None), heading="Model as given"),
    ]
    verdict = with_series(sizing_verdict(sizing), bare, sizing.peaks.method)
    return Report("Damper design", title_of(bare), verdict, sections)


def _under_records(
    motions: Sequence[Motion], peaks: PeakResponses, limits: Sequence[Limit]
) -> list[Section]:
    """Titles would crowd the plots, so those have the numbers of the table of records."""
    numbered = replace(peaks, records=tuple(f"no. {at + 1}" for at in range(len(motions))))
    return [records_section(motions, numbered, limits), storey_section(numbered)]


def _model(found: Findings) -> Section:
    return model_section(found.system, found.symbolic)


def _model_as_given(found: Findings, given: System) -> list[Section]:
    if not isinstance(found.system, LinearizedSystem):
        return [_model(found)]
    return [model_section(given, None), linearization_section(found.system)]


def _with_stability(verdict: Verdict, found: Findings) -> Verdict:
    """Whatever was asked, an unstable model is the first thing to know."""
    if not (alarm := instability(found.modes)):
        return verdict
    return Verdict(alarm, [verdict.headline, *verdict.sentences], verdict.figures, is_alarming=True)


def _report(kind: str, found: Findings, verdict: Verdict, sections: list[Section]) -> Report:
    mechanics = [] if materials_of(found.system) else [mechanics_section(found)]
    return Report(kind, title_of(found.system), verdict, [*sections, *mechanics])


def title_of(system: System) -> str:
    """The model's title, or else its size."""
    title = system.title.strip() or f"Model with {counted(system.n_dofs, 'DOF')}"
    return clipped(title, _LONGEST_TITLE)
