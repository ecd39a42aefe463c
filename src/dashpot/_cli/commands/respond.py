"""`dashpot respond`: the motion in time under ground motion, forces or an initial state."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from dashpot._cli.help_page import option
from dashpot._cli.options.loads import (
    force_table,
    forces_on,
    forces_with_energies,
    resolving_times,
    run_times,
)
from dashpot._cli.options.model import (
    DampingOption,
    ExampleOption,
    MassOption,
    ModelArgument,
    StiffnessOption,
    SupportsOption,
    TriangularOption,
    load_energies,
    load_model,
)
from dashpot._cli.options.presenting import PlotOption, ReportOption, save_report
from dashpot._cli.options.record import (
    ChannelOption,
    DtOption,
    GroundOption,
    ScaleOption,
    UnitOption,
    load_record,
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
    parse_dof_values,
    parse_influence,
)
from dashpot._cli.output import JsonOption, one_line, print_json, print_text
from dashpot._files.results import Results, labelled_columns, write_results
from dashpot._messages import warn
from dashpot._model.devices.labels import kept_names
from dashpot._model.record import Record
from dashpot._model.system import System
from dashpot._response.quantities import OF_OUTPUTS
from dashpot._response.time.history import TimeResponse, quantities_of, time_response
from dashpot._study.schedule import damper_schedule
from dashpot._table import jsonable, shown_table, table_of

_ROWS_OF_A_QUANTITY = 12
_ENERGIES = ("input", "kinetic", "strain", "other")


def _positive_time(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise typer.BadParameter(f"{seconds:g} is not a positive number of seconds.")
    return seconds


def respond(
    context: typer.Context,
    model: ModelArgument = None,
    example: ExampleOption = None,
    mass: MassOption = None,
    stiffness: StiffnessOption = None,
    damping: DampingOption = None,
    drop_supports: SupportsOption = None,
    triangular: TriangularOption = None,
    ground: GroundOption = None,
    unit: UnitOption = None,
    dt: DtOption = None,
    channel: ChannelOption = None,
    scale: ScaleOption = None,
    influence: InfluenceOption = None,
    forces: Annotated[
        list[str] | None,
        option(
            "--force [DOF=]FILE",
            "A table of time and forces, with columns named after their DOFs, or one for DOF. "
            "May be repeated.",
        ),
    ] = None,
    model_forces: Annotated[
        bool,
        typer.Option(
            "--model-forces",
            help="Apply the load of an [energies] file. Give a function such as Q1(t) as "
            "--force Q1=FILE.",
        ),
    ] = False,
    q0: Annotated[
        list[str] | None, option("--q0 DOF=VALUE", "Initial displacement. May be repeated.")
    ] = None,
    v0: Annotated[
        list[str] | None, option("--v0 DOF=VALUE", "Initial velocity. May be repeated.")
    ] = None,
    duration: Annotated[
        float | None,
        option(
            "--duration SECONDS",
            "The length of the run. Default: that of the loads.",
            callback=_positive_time,
        ),
    ] = None,
    step: Annotated[
        float | None,
        option(
            "--step SECONDS",
            "The longest time step. Default: the record's, or duration/1000.",
            callback=_positive_time,
        ),
    ] = None,
    outputs: OutputsOption = None,
    drifts: DriftsOption = False,
    method: Annotated[str, option("--method NAME", "exact, newmark or variational.")] = "exact",
    tolerance: ToleranceOption = 1e-3,
    energy: Annotated[bool, typer.Option("--energy", help="Add the energy balance.")] = False,
    out: OutOption = None,
    schedule: ScheduleOption = None,
    as_json: JsonOption = False,
    report: ReportOption = None,
    plot: PlotOption = None,
) -> None:
    """Find the response to an earthquake, forces or an initial state.

    With no load and no initial state, a synthetic example motion shakes the ground.

    \b
    Examples:
      dashpot respond --example building --report run.html
      dashpot respond --example fluid-dampers --schedule dampers.csv
      dashpot respond tower.toml --ground quake.AT2 --output floor3-floor2 --out run.csv
      dashpot respond tower.toml --force floor3=gust.csv --duration 60
      dashpot respond tower.toml --q0 floor3=0.01 --duration 5 --step 0.01
    """
    energies = None
    if model_forces:
        system, energies = load_energies(model, example, mass, stiffness, damping)
    else:
        system = load_model(model, example, mass, stiffness, damping, drop_supports, triangular)
    is_loaded = bool(forces or model_forces or q0 or v0)
    record = load_record(
        ground, unit=unit, dt=dt, channel=channel, scale=scale, or_example=not is_loaded
    )
    tables = [force_table(system, text, energies) for text in forces or []]
    t = run_times(record, tables, duration, step)
    if energies is not None and step is None:
        t = resolving_times(t, tables, energies)
    sources = [table.path for table in tables] + ([model] if energies and model else [])
    response = time_response(
        system,
        t,
        force=forces_with_energies(t, tables, energies) if energies else forces_on(t, tables),
        ground=record,
        influence=parse_influence(influence),
        q0=parse_dof_values(q0 or [], "--q0"),
        v0=parse_dof_values(v0 or [], "--v0"),
        outputs=named_outputs(system, outputs, drifts) or few_outputs(system),
        method=method,
        tolerance=tolerance,
    )
    if step is None:
        _warn_of_missed_peaks(response)
    summary = _summary(system, record, response, energy) if as_json else {}
    if schedule is not None:
        damper_schedule(response).to_csv(schedule)
    if out is not None:
        write_results(out, _results(response, energy))
    if plot is not None:
        from dashpot._report.sheets import of_response

        of_response(response, with_energy=energy).save(plot, system.title)
    if report is not None:
        from dashpot._report.gather import balance_of, gather, linear_stand_in
        from dashpot._report.reports import response_report
        from dashpot._report.sections.response import Run

        loads = _loads(record, sources, q0, v0)
        run = Run(response, balance_of(system, response, is_asked=energy), loads)
        linear = linear_stand_in(system, record, parse_influence(influence))
        save_report(context, report, response_report(gather(linear, model), run))
    if as_json:
        print_json(summary)
        return
    print_text(
        _heading(system, record, sources),
        _peak_table(response, is_whole=bool(outputs) or drifts),
        str(damper_schedule(response)) if any(kept_names(system.dampers)) else "",
        str(response.energy) if energy else "",
    )


def _warn_of_missed_peaks(response: TimeResponse) -> None:
    """Peaks are read at the samples, which miss up to 12% where a step turns the phase by 1."""
    step = np.diff(response.t).max()
    size, speed = response.peaks.displacement, response.peaks.velocity
    at = int(size.argmax())
    if size[at] and speed[at] * step > size[at]:
        warn(
            f"{response.outputs[at]} moves too fast for steps of {step:.3g} s, so its peaks may "
            f"fall between samples. Try --step {0.2 * size[at] / speed[at]:.1g}."
        )


def _loads(
    record: Record | None,
    forces: list[Path],
    q0: list[str] | None = None,
    v0: list[str] | None = None,
) -> dict[str, str]:
    """What sets the model moving, in words."""
    loads = {}
    if record is not None:
        loads["Ground motion"] = (
            f"{one_line(record.title)}; {len(record.values)} values at {record.dt:g} s, "
            f"peak {np.abs(record.values).max():.4g} {record.unit}"
        )
    listed = {"Forces": forces, "Initial displacement": q0, "Initial velocity": v0}
    return loads | {name: ", ".join(map(str, items)) for name, items in listed.items() if items}


def _heading(system: System, record: Record | None, forces: list[Path]) -> str:
    lines = [one_line(system.title)] if system.title else []
    lines += [f"{name}: {words}." for name, words in _loads(record, forces).items()]
    return "\n".join([*lines, f"Lengths are in {system.length_unit}, and times in s."])


def _peak_table(response: TimeResponse, *, is_whole: bool) -> str:
    """The table of peaks. Of a quantity with many rows, only the largest are kept."""
    table = shown_table(response, None)
    quantities, peaks = np.array(table.columns["quantity"]), table.columns["peak"]
    is_shown = np.ones(len(table), dtype=bool)
    for name in set(quantities):
        rows = np.flatnonzero(quantities == name)
        if not is_whole or name not in OF_OUTPUTS:
            is_shown[rows[np.argsort(-peaks[rows])[_ROWS_OF_A_QUANTITY:]]] = False
    if is_shown.all():
        return str(table)
    columns = {name: np.asarray(values)[is_shown] for name, values in table.columns.items()}
    note = f"{np.sum(~is_shown)} smaller peaks are not shown. To see every one, add --json."
    return str(replace(table, columns=columns, notes=(*table.notes, note)))


def _summary(
    system: System, record: Record | None, response: TimeResponse, energy: bool
) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "title": system.title or None,
        "length_unit": system.length_unit,
        "ground": None,
        "method": response.method,
        "error_estimate": response.error_estimate,
        "n_times": len(response.t),
        "duration": response.t[-1] - response.t[0],
        "peaks": table_of(response).records(),
    }
    if record is not None:
        about = {"title": record.title, "dt": record.dt, "unit": record.unit}
        summary["ground"] = about | {"peak": np.abs(record.values).max()}
    summary["schedule"] = table_of(damper_schedule(response)).records() if system.dampers else []
    if energy:
        balance = response.energy
        about = {"initial": balance.initial, "residual": balance.residual}
        summary["energy"] = about | {"terms": table_of(balance).records()}
    return dict(jsonable(summary))


def _results(response: TimeResponse, energy: bool) -> Results:
    quantities = quantities_of(response)
    columns: dict[str, Any] = {"t": response.t}
    names = [
        "t",
        "method",
        "error_estimate",
        "outputs",
        *quantities.label_fields,
        *quantities.names,
    ]
    arrays = {name: getattr(response, name) for name in names}
    for name in quantities.names:
        if name == "base_shear":
            columns[name] = arrays[name]
        else:
            columns |= labelled_columns(name, quantities.labels(name), arrays[name])
    if energy:
        totals = {f"energy_{name}": getattr(response.energy, name) for name in _ENERGIES}
        dampers = response.energy.dampers
        columns |= totals | labelled_columns("energy_dampers", response.damper_labels, dampers)
        arrays |= totals | {"energy_dampers": dampers}
    return Results(columns, arrays)
