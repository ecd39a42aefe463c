"""`dashpot study`: the peaks of many models under many records."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dashpot._cli.failures import ACCURACY_NOT_REACHED, fail
from dashpot._cli.help_page import option
from dashpot._cli.options.cluster import dask_client
from dashpot._cli.options.model import (
    DampingOption,
    MassOption,
    StiffnessOption,
    SupportsOption,
    TriangularOption,
    complete_example,
    load_bundled,
    load_file,
    load_model,
)
from dashpot._cli.options.presenting import PlotOption, ReportOption, save_report
from dashpot._cli.options.record import (
    ChannelsOption,
    DtsOption,
    GroundsOption,
    ScalesOption,
    UnitsOption,
    expanded,
    load_records,
)
from dashpot._cli.options.response import (
    DriftsOption,
    InfluenceOption,
    OutOption,
    OutputsOption,
    ScheduleOption,
    ToleranceOption,
    few_outputs,
    named_outputs,
    parse_influence,
)
from dashpot._cli.output import JsonOption, print_json, print_text
from dashpot._errors import ModelError
from dashpot._files.results import Results, write_results
from dashpot._model.devices.labels import kept_names
from dashpot._model.dofs import Output
from dashpot._model.system import System, dof_table
from dashpot._response.time.history import TimeResponse, time_response
from dashpot._study.inputs import distinct
from dashpot._study.result import Study, peak_columns, study_arrays
from dashpot._study.run import study as run_study
from dashpot._study.schedule import damper_schedule

_MOST_WORKERS = 256


def study(
    context: typer.Context,
    models: Annotated[
        list[Path] | None,
        typer.Argument(metavar="MODEL", help="Model files, one for each design."),
    ] = None,
    examples: Annotated[
        list[str] | None,
        option(
            "--example NAME", "A bundled model. May be repeated.", autocompletion=complete_example
        ),
    ] = None,
    mass: MassOption = None,
    stiffness: StiffnessOption = None,
    damping: DampingOption = None,
    drop_supports: SupportsOption = None,
    triangular: TriangularOption = None,
    grounds: GroundsOption = None,
    unit: UnitsOption = None,
    dt: DtsOption = None,
    channel: ChannelsOption = None,
    scale: ScalesOption = None,
    influence: InfluenceOption = None,
    outputs: OutputsOption = None,
    drifts: DriftsOption = False,
    folder: Annotated[
        Path | None, option("--folder FOLDER", "Keep finished cases here, and resume from them.")
    ] = None,
    workers: Annotated[
        int | None,
        option(
            "--workers N", "Start a local Dask cluster of N processes.", min=1, max=_MOST_WORKERS
        ),
    ] = None,
    scheduler: Annotated[
        str | None, option("--scheduler ADDRESS", "Join a running Dask cluster.")
    ] = None,
    tolerance: ToleranceOption = 1e-3,
    out: OutOption = None,
    schedule: ScheduleOption = None,
    as_json: JsonOption = False,
    report: ReportOption = None,
    plot: PlotOption = None,
) -> None:
    """Find the peak responses of many models under many records.

    With no record, a synthetic example motion shakes the ground. If a case fails, the others are
    still solved and printed, and the exit code is 3.

    \b
    Examples:
      dashpot study --example building
      dashpot study bare.toml damped.toml --ground a.AT2 --ground b.AT2 --out peaks.csv
      dashpot study damped.toml --ground records --schedule dampers.csv --report suite.html
      dashpot study designs/*.toml --ground 'records/*.AT2' --folder run --workers 4
    """
    if workers is not None and scheduler is not None:
        fail("--workers starts a cluster and --scheduler joins one. Give only one of them.")
    loaded = [
        (str(path), _load(path, drop_supports, triangular)) for path in expanded(models or [])
    ]
    loaded += [(name, load_bundled(name)) for name in examples or []]
    if mass or stiffness or damping or not loaded:
        system = load_model(None, None, mass, stiffness, damping, drop_supports, triangular)
        loaded.append((str(stiffness), system))
    names = distinct([name for name, _ in loaded])
    systems = {name: system for name, (_, system) in zip(names, loaded, strict=True)}

    motions = load_records(grounds, or_example=True, unit=unit, dt=dt, channel=channel, scale=scale)
    for path, record in motions:
        if record.unit is None:
            fail(f"{path} does not state its unit, which is never guessed. Add one, as --unit g.")
    titles = distinct([record.title if path is None else str(path) for path, record in motions])
    records = {title: record for title, (_, record) in zip(titles, motions, strict=True)}
    direction = parse_influence(influence)
    wanted = _checked_outputs(systems, outputs, drifts, direction)
    if schedule is not None and not any(system.dampers for system in systems.values()):
        fail("--schedule lists dampers, and no model has any.")
    asked: dict[str, Any] = {"outputs": wanted, "influence": direction, "tolerance": tolerance}
    with dask_client(workers=workers, scheduler=scheduler) as client:
        result = run_study(systems, records, **asked, executor=client, folder=folder)
    if out is not None:
        write_results(out, _results(result))
    if plot is not None:
        from dashpot._report.sheets import of_study

        of_study(result).save(plot, "The largest peaks under each record")
    if schedule is not None:
        damper_schedule(result).to_csv(schedule)
    if report is not None:
        from dashpot._report.study import study_report

        def history(system: int, record: int) -> TimeResponse:
            return time_response(loaded[system][1], ground=motions[record][1], **asked)

        save_report(context, report, study_report(result, history))
    if as_json:
        print_json(result.to_dict())
    else:
        has_devices = any(any(kept_names(system.dampers)) for system in systems.values())
        dampers = str(damper_schedule(result)) if has_devices else ""
        print_text(f"Lengths are in {result.length_unit}, and times in s.", str(result), dampers)
    if result.failures:
        raise typer.Exit(ACCURACY_NOT_REACHED)


def _load(path: Path, drop_supports: bool | None, triangular: str | None) -> System:
    if path.suffix.lower() == ".at2":
        # The shell made many words of `--ground *.AT2`, and all but the first count as models.
        fail(
            f"{path} is a record, not a model. Put a pattern in quotes: --ground '*{path.suffix}'."
        )
    return load_file(path, drop_supports=drop_supports, triangular=triangular)


def _checked_outputs(
    systems: dict[str, System], texts: list[str] | None, drifts: bool, influence: object
) -> list[Output] | None:
    """The outputs, once every model is known to have them and the direction of the ground."""
    first = next(iter(systems.values()))
    outputs = named_outputs(first, texts, drifts)
    for name, system in systems.items():
        try:
            dof_table(system).influence(influence)
            for output in outputs or []:
                dof_table(system).weights(output)
        except ModelError as error:
            fail(f"{name}: {error}")
    return outputs or few_outputs(first)


def _results(result: Study) -> Results:
    reasons = [str(failure) for failure in result.failures]
    return Results(peak_columns(result), study_arrays(result) | {"failures": reasons})
