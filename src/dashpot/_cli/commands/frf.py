"""`dashpot frf`: the steady response to a harmonic force or ground motion."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np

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
from dashpot._cli.options.presenting import PlotOption
from dashpot._cli.options.response import (
    DriftsOption,
    InfluenceOption,
    OutOption,
    OutputsOption,
    few_outputs,
    named_outputs,
    parse_influence,
    parse_inputs,
)
from dashpot._cli.output import ROWS_SHOWN, JsonOption, print_json, print_text
from dashpot._files.results import Results, labelled_columns, write_results
from dashpot._linalg.arrays import Array
from dashpot._model.dofs import GROUND, within_limit
from dashpot._model.storeys import floor_outputs
from dashpot._model.system import System
from dashpot._response.frequency.grid import resolving_grid, warn_of_false_peaks
from dashpot._response.frequency.response import frequency_response
from dashpot._response.frequency.result import (
    FrequencyResponse,
    shows_force_transmissibility,
    transfer_names,
)
from dashpot._table import table_of

_MOST_POINTS = 10**7


def frf(
    model: ModelArgument = None,
    example: ExampleOption = None,
    mass: MassOption = None,
    stiffness: StiffnessOption = None,
    damping: DampingOption = None,
    drop_supports: SupportsOption = None,
    triangular: TriangularOption = None,
    k4: K4Option = None,
    loss_factor: LossFactorOption = None,
    inputs: Annotated[
        list[str] | None,
        option(
            "--input DOF",
            "A unit force on a DOF, A-B for an opposed pair, or DOF=WEIGHT,... "
            "A weight may be complex: x=1,y=-1j is a force that turns. May be repeated. "
            "--influence is then the direction of the force on the ground. "
            "Default: ground, a unit ground acceleration.",
        ),
    ] = None,
    outputs: OutputsOption = None,
    drifts: DriftsOption = False,
    influence: InfluenceOption = None,
    low: Annotated[float | None, option("--min-hz HZ", "The lowest frequency.")] = None,
    high: Annotated[float | None, option("--max-hz HZ", "The highest frequency.")] = None,
    points: Annotated[
        int | None,
        option(
            "--points N",
            "N evenly spaced frequencies, in place of a grid that resolves every resonance.",
            min=1,
            max=_MOST_POINTS,
        ),
    ] = None,
    out: OutOption = None,
    decimal: DecimalOption = None,
    as_json: JsonOption = False,
    plot: PlotOption = None,
) -> None:
    """Find the response to a harmonic force or ground motion.

    \b
    Examples:
      dashpot frf --example building --plot bode.png
      dashpot frf tower.toml --input floor3 --output floor3-floor2 --out frf.csv
      dashpot frf tower.toml --min-hz 0.5 --max-hz 10 --points 2000
      dashpot frf --example rubber-mounts --input machine --plot isolation.png
    """
    system = load_model(
        model, example, mass, stiffness, damping, drop_supports, triangular, k4, loss_factor
    )
    forces = parse_inputs(system, inputs or [GROUND])
    wanted = named_outputs(system, outputs, drifts) or few_outputs(system)
    if not (wanted or inputs or out or as_json):  # which keep every row
        wanted = floor_outputs(system)
    response = frequency_response(
        system,
        omega=_grid(system, low, high, points),
        inputs=forces,
        outputs=wanted,
        influence=parse_influence(influence),
    )
    if out is not None:
        write_results(out, _results(response))
    if plot is not None:
        _save_plot(plot, response, system.title)
    if as_json:
        print_json(response.to_dict())
        return
    table = table_of(response)
    cut = "To see every row, add --json." if len(table) > ROWS_SHOWN else ""
    print_text(str(table.head(ROWS_SHOWN)), cut)


def _save_plot(path: Path, response: FrequencyResponse, title: str) -> None:
    from dashpot._report.sheets import Sheet, of_frequency_response
    from dashpot.plot import bode

    sheet = of_frequency_response(response)
    if shows_force_transmissibility(response):
        sheet = Sheet(
            [*sheet.rows, [partial(bode, response, quantity="force_transmissibility")]], 4.6
        )
    sheet.save(path, title)


def _grid(system: System, low: float | None, high: float | None, points: int | None) -> Array:
    for flag, value in (("--min-hz", low), ("--max-hz", high)):
        if value is not None and not (math.isfinite(value) and value >= 0):
            fail(f"{flag} must be a finite frequency of 0 or more, not {value:g}.")
        within_limit(value or 0.0, flag)
    if high is not None and (high < (low or 0.0) or (high == (low or 0.0) and points != 1)):
        fail(f"--max-hz must be above {low or 0.0:g}, where the range starts, not {high:g}.")
    if points is None:
        # The grid is logarithmic, so a range from 0 starts a decade below the slowest pole.
        start, stop = (2 * np.pi * hz if hz else None for hz in (low, high))
        omega = resolving_grid(system, start, stop)
        warn_of_false_peaks(system, omega)
        return omega
    if high is None:
        fail("--points needs the end of its range: add --max-hz.")
    return 2 * np.pi * np.linspace(high / points if low is None else low, high, points)


def _results(response: FrequencyResponse) -> Results:
    columns: dict[str, Any] = {"frequency_hz": response.frequency_hz}
    names = ["frequency_hz", "omega", "inputs", "outputs", "damper_labels"]
    names += ["method", "backward_error", "error_estimate"]
    arrays = {name: getattr(response, name) for name in names}
    for name in (*transfer_names(response), "damper_force"):
        arrays[name] = getattr(response, name)
        rows = response.damper_labels if name == "damper_force" else response.outputs
        labels = [f"{row}/{column}" for row in rows for column in response.inputs]
        columns |= labelled_columns(name, labels, arrays[name].reshape(-1, len(response.omega)))
    if shows_force_transmissibility(response):
        name = "force_transmissibility"
        arrays[name] = response.force_transmissibility
        columns |= labelled_columns(name, response.inputs, arrays[name])
    return Results(columns, arrays)
