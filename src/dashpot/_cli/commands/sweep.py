"""`dashpot sweep`: the modes over a rotor's speed, or over a parameter of the energies."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from dashpot._cli.failures import fail
from dashpot._cli.help_page import option
from dashpot._cli.options.model import (
    DampingOption,
    DecimalOption,
    ExampleOption,
    K4Option,
    LossFactorOption,
    MassOption,
    ModelArgument,
    StiffnessOption,
    SupportsOption,
    TriangularOption,
    load_model,
)
from dashpot._cli.options.presenting import PlotOption, ReportOption, save_report, writable
from dashpot._cli.options.response import OutOption, parse_outputs
from dashpot._cli.options.rotor import (
    check_whirl_sense,
    parse_speed_unit,
    parse_stations,
    parse_unbalance,
)
from dashpot._cli.output import ROWS_SHOWN, JsonOption, print_json, print_text
from dashpot._design.sweep.modes import sweep_modes
from dashpot._design.sweep.response import sweep_response
from dashpot._design.sweep.result import Crossings, ModeSweep
from dashpot._files.examples import example_energies
from dashpot._files.loading import load_with_energies
from dashpot._files.results import RESULT_SUFFIXES, Results, labelled_columns, write_results
from dashpot._files.sweeps import over_parameter, read_gyroscopic
from dashpot._linalg.arrays import Array
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem, is_in_matrices
from dashpot._mechanics.rotor import SPEED_UNITS, over_speed, unbalance_forces
from dashpot._messages import collected_warnings, listed, warn
from dashpot._model.dofs import within_limit
from dashpot._model.system import System
from dashpot._response.frequency.result import FrequencyResponse, swept_peaks
from dashpot._table import Table, shown_table, table_of

_MOST_POINTS = 10_000


def sweep(
    context: typer.Context,
    span: Annotated[
        tuple[float, float], option("--range FROM TO", "The first and the last value.")
    ],
    model: ModelArgument = None,
    example: ExampleOption = None,
    mass: MassOption = None,
    stiffness: StiffnessOption = None,
    damping: DampingOption = None,
    gyroscopic: Annotated[
        Path | None,
        option(
            "--gyroscopic FILE",
            "The G of M q'' + (C + speed G) q' + K q, for a speed in rad/s. "
            "Default: the G beside M and K in MODEL.",
        ),
    ] = None,
    negate_g: Annotated[
        bool, typer.Option("--negate-g", help="For a G that was written for C - speed G.")
    ] = False,
    drop_supports: SupportsOption = None,
    triangular: TriangularOption = None,
    k4: K4Option = None,
    loss_factor: LossFactorOption = None,
    parameter: Annotated[
        str | None, option("--parameter NAME", "Vary this parameter of [energies], and use no G.")
    ] = None,
    speed_unit: Annotated[
        str | None,
        option(
            "--speed-unit UNIT",
            "Of --range and the results: rad/s (the default), rpm or Hz. It also marks a "
            "--parameter as a speed, which the file has in rad/s.",
        ),
    ] = None,
    points: Annotated[
        int, option("--points N", "Evenly spaced values to list.", min=2, max=_MOST_POINTS)
    ] = 51,
    count: Annotated[
        int | None,
        option("--modes N", "The lowest N modes. Default: all, or 10 above 60 DOFs.", min=1),
    ] = None,
    whirl: Annotated[
        list[str] | None,
        option(
            "--whirl X,Y",
            "The lateral DOFs of a station, with the spin from X towards Y. May be repeated. For "
            "all nodes: x,y with node:component labels, or q1,q2,6 with 6 rows to a node.",
        ),
    ] = None,
    orders: Annotated[
        list[float] | None,
        option(
            "--order N",
            "Find where a mode vibrates at N times the speed. May be repeated. "
            "Default: 1 for a speed, and none for another parameter.",
        ),
    ] = None,
    unbalance: Annotated[
        list[str] | None,
        option(
            "--unbalance X=AMOUNT",
            "Mass times eccentricity at a station of --whirl, with any angle as AMOUNT@DEGREES. "
            "May be repeated.",
        ),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        option(
            "--output DOF",
            "A DOF, or A-B, of the unbalance response. May be repeated. "
            "Default: those of the unbalanced stations.",
        ),
    ] = None,
    out: OutOption = None,
    unbalance_out: Annotated[
        Path | None,
        option(
            "--unbalance-out FILE",
            "The same for the unbalance response.",
            callback=writable(*RESULT_SUFFIXES),
        ),
    ] = None,
    decimal: DecimalOption = None,
    as_json: JsonOption = False,
    plot: PlotOption = None,
    report: ReportOption = None,
) -> None:
    """Follow the modes over a speed or a parameter, and find the stability limit.

    \b
    Examples:
      dashpot sweep --example wing --parameter V --range 0 80 --plot flutter.png
      dashpot sweep --example rotor --parameter speed --speed-unit rpm --range 0 9000 --whirl x,y
      dashpot sweep shaft.mat --range 0 500 --whirl q1,q2,4 --unbalance q1=1e-4 --report shaft.html
    """
    values = _values(span, points)
    if parameter is not None and (gyroscopic or negate_g):
        fail("--parameter varies [energies], and G goes with a speed. Give only one of them.")
    if not unbalance and (outputs or unbalance_out):
        fail(f"{'--output' if outputs else '--unbalance-out'} needs a load: add --unbalance.")
    if unbalance and not whirl:
        fail("--unbalance turns with the rotor, so it needs the two DOFs of its station: --whirl.")
    is_speed = parameter is None or speed_unit is not None
    if unbalance and not is_speed:
        fail(f"--unbalance needs a speed. If {parameter} is one, say so with --speed-unit rad/s.")
    unit = parse_speed_unit(speed_unit or "rad/s")
    factor, name = SPEED_UNITS[unit], parameter or "speed"
    if is_speed:
        name, orders = f"{name} ({unit})", orders or [1.0]

    system = load_model(
        model, example, mass, stiffness, damping, drop_supports, triangular, k4, loss_factor
    )
    if parameter is None:
        options: dict[str, Any] = {"drop_supports": drop_supports, "triangular": triangular}
        G = read_gyroscopic(system, model=model, K=stiffness, G=gyroscopic, **options)
        if G is None:
            fail(_nothing_to_vary(_energies(model, example)))
        at = over_speed(system, -G if negate_g else G)
    else:
        at = _over_parameter(system, _energies(model, example), parameter, bool(unbalance))
    stations = parse_stations(system, whirl or [])
    amounts, wanted = parse_unbalance(unbalance or []), parse_outputs(system, outputs)
    forces = unbalance_forces(amounts, stations)

    def make(value: float) -> System:
        return at(factor * value)

    modes = sweep_modes(make, values, count=count, whirl=stations or None, name=name)
    if is_speed:
        check_whirl_sense(make, modes, has_g=parameter is None)
    crossings = {order: modes.crossing_table(order * factor) for order in orders or []}
    response = None
    if unbalance:
        response = sweep_response(
            make,
            values,
            inputs=lambda value: forces(factor * value),
            outputs=wanted or list(forces(1.0)),
            order=factor,
            name=name,
        )

    if out is not None:
        write_results(out, _mode_results(modes))
    if unbalance_out is not None and response is not None:
        write_results(unbalance_out, _response_results(response, factor))
    if plot is not None or report is not None:
        from dashpot._report.sweep import SweepRun, of_sweep, sweep_report

        run = SweepRun(system, modes, crossings, response, amounts, is_speed, parameter is None)
        if plot is not None:
            of_sweep(run).save(plot, system.title)
        if report is not None:
            save_report(context, report, sweep_report(run, model))
    if as_json:
        print_json({"title": system.title or None} | _document(modes, crossings, response))
    else:
        print_text(*map(str, _tables(modes, crossings, response, is_speed)))


def _values(span: tuple[float, float], points: int) -> Array:
    first, last = (within_limit(end, "--range") for end in span)
    if last <= first:
        fail(f"--range must rise, but it goes from {first:g} to {last:g}.")
    return np.linspace(first, last, points)


def _energies(model: Path | None, example: str | None) -> SymbolicSystem | None:
    with collected_warnings():  # they were given when the model was loaded
        if example is not None:
            return example_energies(example)
        found = None if model is None else load_with_energies(model)
    return None if found is None else found[1]


def _over_parameter(
    system: System, energies: SymbolicSystem | None, parameter: str, is_loaded: bool
) -> Callable[[float], System]:
    if energies is None:
        fail("--parameter needs a model file with [energies]. For a rotor's speed, leave it out.")
    at = over_parameter(system, energies, parameter)
    # An unbalance grows with the speed even where the model does not change.
    if not (is_loaded or is_in_matrices(energies, parameter)):
        warn(f"{parameter} is not in M, C or K, so the modes do not change with it.")
    return at


def _nothing_to_vary(energies: SymbolicSystem | None) -> str:
    if energies is not None and energies.parameters:
        return f"Say what to vary with --parameter: {listed(list(energies.parameters), 20)}."
    return (
        "This model has nothing to vary. For a rotor, give its G with --gyroscopic FILE. For "
        "another parameter, write the model as [energies]; 'dashpot example wing' shows how."
    )


def _tables(
    modes: ModeSweep,
    crossings: Mapping[float, Crossings],
    response: FrequencyResponse | None,
    is_speed: bool,
) -> list[Table]:
    tables = [shown_table(modes, ROWS_SHOWN)]
    for order, found in crossings.items():
        table = table_of(found).head(ROWS_SHOWN)
        title = f"Critical speeds of order {order:g}, as {modes.name}"
        tables.append(replace(table, title=title) if is_speed else table)
    if response is not None:
        tables.append(swept_peaks(response).head(ROWS_SHOWN))
    return tables


def _document(
    modes: ModeSweep, crossings: Mapping[float, Crossings], response: FrequencyResponse | None
) -> dict[str, Any]:
    rows = [
        {"order": order} | row
        for order, found in crossings.items()
        for row in table_of(found).records()
    ]
    peaks = None if response is None else swept_peaks(response).records()
    return modes.to_dict() | {"crossings": rows, "unbalance": peaks}


def _mode_results(modes: ModeSweep) -> Results:
    names = ["name", "values", "poles", "frequency_hz", "damped_omega", "zeta"]
    names += ["log_decrement", "whirl", "unstable_from", "method", "error_estimate"]
    return Results(table_of(modes).columns, {name: getattr(modes, name) for name in names})


def _response_results(response: FrequencyResponse, factor: float) -> Results:
    values, motion = response.omega / factor, response.receptance[:, 0]
    arrays = {"amplitude": np.abs(motion), "phase_deg": np.angle(motion, deg=True)}
    columns: dict[str, Any] = {"value": values}
    for name, rows in arrays.items():
        columns |= labelled_columns(name, response.outputs, rows)
    return Results(columns, {"values": values, "outputs": response.outputs} | arrays)
