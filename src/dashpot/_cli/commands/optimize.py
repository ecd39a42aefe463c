"""`dashpot optimize`: size and place dampers within a budget."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dashpot._cli.failures import fail
from dashpot._cli.help_page import option
from dashpot._cli.options.model import (
    DampingOption,
    ExampleOption,
    MassOption,
    ModelArgument,
    StiffnessOption,
    SupportsOption,
    TriangularOption,
    load_model,
)
from dashpot._cli.options.presenting import PlotOption, ReportOption, save_report
from dashpot._cli.options.record import (
    ChannelsOption,
    DtsOption,
    GroundsOption,
    ScalesOption,
    UnitsOption,
    load_records,
)
from dashpot._cli.options.response import (
    DriftsOption,
    InfluenceOption,
    OutputsOption,
    few_outputs,
    named_outputs,
    parse_influence,
    parse_outputs,
    spring_ends,
)
from dashpot._cli.output import JsonOption, one_line, print_json, print_text
from dashpot._design.dampers.optimize import optimize_dampers
from dashpot._design.dampers.request import OBJECTIVES
from dashpot._files.model_file.writer import save
from dashpot._model.system import System, analysis
from dashpot._modes.real import lowest_of_either

_RIGID_AT_MOST = 12


def optimize(
    context: typer.Context,
    budget: Annotated[
        float, option("--budget C", "The most that the new coefficients may add up to.")
    ],
    model: ModelArgument = None,
    example: ExampleOption = None,
    mass: MassOption = None,
    stiffness: StiffnessOption = None,
    damping: DampingOption = None,
    drop_supports: SupportsOption = None,
    triangular: TriangularOption = None,
    objective: Annotated[
        str, option("--objective NAME", "energy, rms, resonance, damping, or peak under --ground.")
    ] = "energy",
    locations: Annotated[
        list[str] | None,
        option(
            "--location A-B",
            "Where a damper may go; one DOF means to the ground. May be repeated. "
            "Default: beside every spring.",
        ),
    ] = None,
    max_c: Annotated[float | None, option("--max-c C", "The largest single damper.")] = None,
    max_count: Annotated[
        int | None, option("--max-count N", "The most dampers to add.", min=1)
    ] = None,
    brace_stiffness: Annotated[
        float | None, option("--brace-stiffness K", "The brace of each new damper. Default: rigid.")
    ] = None,
    modes: Annotated[
        int | None,
        option("--modes N", "For energy and damping: count only the lowest N modes.", min=1),
    ] = None,
    chosen: Annotated[
        list[int] | None, option("--mode N", "Or count mode N, from 1. May be repeated.", min=1)
    ] = None,
    outputs: OutputsOption = None,
    drifts: DriftsOption = False,
    inputs: Annotated[
        list[str] | None,
        option(
            "--input DOF",
            "For rms and resonance: a force on a DOF, or A-B. May be repeated. Default: ground.",
        ),
    ] = None,
    influence: InfluenceOption = None,
    psd: Annotated[
        float | None, option("--psd LEVEL", "For rms: white noise per Hz. Default: 1.")
    ] = None,
    grounds: GroundsOption = None,
    unit: UnitsOption = None,
    dt: DtsOption = None,
    channel: ChannelsOption = None,
    scale: ScalesOption = None,
    restarts: Annotated[int, option("--restarts N", "The number of random starts.", min=0)] = 3,
    seed: Annotated[int, option("--seed N", "Chooses the random starts.", min=0)] = 0,
    out: Annotated[
        Path | None, option("--out FILE.toml", "Save the model with its new dampers.")
    ] = None,
    as_json: JsonOption = False,
    report: ReportOption = None,
    plot: PlotOption = None,
) -> None:
    """Size and place dampers within a budget.

    \b
    Examples:
      dashpot optimize --example building --budget 2e7 --report design.html
      dashpot optimize tower.toml --budget 9e6 --objective resonance --drifts --out damped.toml
      dashpot optimize tower.toml --budget 9e6 --objective peak --ground a.AT2 --ground b.AT2
    """
    if out is not None and (out.suffix.lower() != ".toml" or not out.parent.is_dir()):
        fail(f"--out saves a model file, so it takes a .toml name in a folder that exists: {out}.")
    system = load_model(model, example, mass, stiffness, damping, drop_supports, triangular)
    about: dict[str, Any] = {"unit": unit, "dt": dt, "channel": channel, "scale": scale}
    records = [r for _, r in load_records(grounds, or_example=objective == "peak", **about)]
    wanted = named_outputs(system, outputs, drifts)
    if "outputs" in OBJECTIVES.get(objective, ()):
        wanted = wanted or few_outputs(system)
    design = optimize_dampers(
        system,
        parse_outputs(system, locations) or spring_ends(system, "Name them with --location A-B."),
        budget=budget,
        objective=objective,
        outputs=wanted,
        max_c=max_c,
        max_count=max_count,
        modes=_positions(system, modes, chosen),
        inputs=parse_outputs(system, inputs),
        influence=parse_influence(influence),
        psd=psd,
        records=records or None,
        restarts=restarts,
        seed=seed,
        brace_stiffness=brace_stiffness,
    )
    if out is not None:
        save(design.system, out)
    if plot is not None:
        from dashpot._report.gather import lowest_modes
        from dashpot._report.sheets import of_design

        both = lowest_modes(system), lowest_modes(design.system)
        of_design(design, *both).save(plot, system.title)
    if report is not None:
        from dashpot._report.gather import gather, lowest_modes
        from dashpot._report.reports import design_report

        settings = {
            "Largest damper": max_c and f"{max_c:g}",
            "Most dampers": max_count,
            "Brace stiffness": brace_stiffness and f"{brace_stiffness:g}",
            "Modes that count": f"The lowest {modes}" if modes else _joined(chosen),
            "Outputs": _joined([*(outputs or []), *["every drift"] * drifts]),
            "Forces at": _joined(inputs),
            "Ground motion": _joined([record.title for record in records]),
        }
        page = design_report(
            gather(design.system, model, is_as_in_file=False),
            design,
            bare=system,
            bare_modes=lowest_modes(system),
            settings={name: str(value) for name, value in settings.items() if value},
        )
        save_report(context, report, page)
    if as_json:
        print_json(design.to_dict())
        return
    shaking = "\n".join(f"Ground motion: {one_line(record.title)}." for record in records)
    print_text(one_line(system.title), shaking, str(design))


def _joined(items: list[Any] | None) -> str:
    return ", ".join(map(str, items or []))


def _positions(system: System, count: int | None, numbers: list[int] | None) -> list[int] | None:
    """Positions from 0. The lowest `count` modes are those after any rigid-body ones."""
    if count is None:
        return [number - 1 for number in numbers] if numbers else None
    if numbers:
        fail("Give --modes N for the lowest modes or --mode N for chosen ones, not both.")
    lowest = lowest_of_either(system, _RIGID_AT_MOST if analysis(system).is_large else None)
    n_rigid = list(lowest.omega).count(0)
    return list(range(n_rigid, n_rigid + min(count, system.n_dofs + 1)))
