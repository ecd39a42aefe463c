"""The public names, signatures, flags and JSON keys, held against cases/interface.txt.

A line of that file is a promise to users. To record new lines, run this file with Python. It never
removes one: a line that no longer holds is a break, unless a signature only gained an option.
"""

import inspect
import json
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import typer
from typer.testing import CliRunner

import dashpot as dp
import dashpot.plot
from dashpot._cli import COMMANDS, app
from gallery import OSCILLATOR

RECORD = Path(__file__).parent / "cases" / "interface.txt"
RUNS = [
    "analyze --example building",
    "analyze --example two-masses-rayleigh",
    "analyze {energies} --symbolic",
    "analyze --example lead-rubber --ground {record} --unit g",
    "analyze --example rubber-mounts",
    "equivalent --example rubber-mounts",
    "frf --example rubber-mounts --input machine",
    "respond --example tuned-mass --energy",
    "frf --example tuned-mass",
    "frf --example tuned-mass --input deck",
    "lagrangian --example two-masses-rayleigh",
    "equivalent --example two-masses --compare",
    "equivalent --example two-carts",
    "optimize --example two-masses --budget 1000",
    "optimize --example two-masses --max-drift 0.01",
    "study --example tuned-mass",
    "study --example office",
    "respond --example office --spectrum asce7:sds=1,sd1=0.6,tl=8",
    "spectrum --period 1",
    "random --example tuned-mass --psd 0.01 --unit g",
    "sweep --example rotor --parameter speed --speed-unit Hz --range 0 50 --points 2 --whirl x,y "
    "--unbalance x=1e-4",
]
WRITERS = ("respond", "frf", "study", "random", "spectrum", "sweep")


def signature(function):
    """The parameters and their defaults, without the annotations."""
    shown = []
    for parameter in inspect.signature(function).parameters.values():
        default = "unchanged" if type(parameter.default) is object else parameter.default
        shown.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature([parameter for parameter in shown if parameter.name != "self"]))


def class_lines(name, kind):
    yield name
    yield from (f"{name} is a {base.__name__}" for base in kind.__bases__ if is_promised(base))
    if issubclass(kind, Exception):
        return
    if kind in CONSTRUCTED:
        yield name + signature(kind)
    fields = [field for base in kind.__mro__ for field in vars(base).get("__annotations__", ())]
    for member in {*fields, *dir(kind)}:
        value = getattr(kind, member, None)
        if inspect.isfunction(value) and (member[0] != "_" or member == "__call__"):
            yield f"{name}.{member}{signature(value)}"
        elif member[0] != "_":
            yield f"{name}.{member}"


CONSTRUCTED = (
    *(dp.System, dp.Mass, dp.Spring, dp.Damper, dp.YieldingSpring, dp.Gap, dp.Record),
    *(dp.GroundMotion, dp.DesignSpectrum),
    *(dp.Material, dp.LossFactor, dp.Prony, dp.Fractional),
    *(dp.Rayleigh, dp.Caughey, dp.ModalDamping, dp.KanaiTajimi),
)


def is_promised(base):
    return base.__name__ in dp.__all__ or issubclass(base, BaseException)


def python_lines():
    for prefix, module in (("dp", dp), ("dp.plot", dashpot.plot)):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isclass(value):
                yield from class_lines(f"{prefix}.{name}", value)
            elif callable(value):
                yield f"{prefix}.{name}{signature(value)}"


def flag_lines():
    group = typer.main.get_command(app)
    commands = {name: group.get_command(None, name) for name in COMMANDS}
    for name, command in {"": group, **commands}.items():
        for parameter in command.params:
            for flag in parameter.opts:
                yield " ".join(f"dashpot {name} {flag}".split())


def key_paths(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items() if not path.endswith("[].shares") else ():  # users' names
            yield f"{path}.{key}"
            yield from key_paths(item, f"{path}.{key}")
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for item in value:
            yield from key_paths(item, f"{path}[]")


def command_key_lines():
    with tempfile.TemporaryDirectory() as folder:
        out, energies = Path(folder) / "out.json", Path(folder) / "energies.toml"
        energies.write_text(OSCILLATOR)
        (record := Path(folder) / "record.txt").write_text("0 0\n0.5 0.3\n1 -0.3\n1.5 0\n")
        for run in RUNS:
            name, *_ = words = [
                word.format(energies=energies, record=record) for word in run.split()
            ]
            is_writer = name in WRITERS
            name += "".join(f" {flag}" for flag in ("--symbolic", "--spectrum") if flag in words)
            words += ["--json", *(["--out", str(out)] if is_writer else [])]
            printed = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
            yield from (f"dashpot {name} --json {path}" for path in key_paths(printed))
            if is_writer:
                written = json.loads(out.read_text())
                yield from (f"dashpot {name} --out {path}" for path in key_paths(written))


def result_key_lines():
    system, record = dp.load_example("two-masses"), dp.example_record()
    free = dp.time_response(system, np.linspace(0, 1, 11), q0=[1, 0])
    comparison = dp.compare(system, dp.classical_approximation(system), ground=record)
    results = [
        *(call(system) for call in (dp.real_modes, dp.complex_modes, dp.classify_damping)),
        *(call(system) for call in (dp.decouple, dp.equivalent, dp.pole_sensitivities)),
        *(free, free.peaks, free.energy, dp.invariant(system).drift(free)),
        *(comparison, comparison.drift),
        dp.complex_modes(dp.load_example("rubber-mounts")),
        dp.frequency_response(system, inputs=0, influence="all"),
        dp.sweep_response(lambda _: system, [0, 1], inputs=0),
        dp.random_response(system, psd=1, inputs="ground"),
        dp.peak_responses(system, [record]),
        dp.response_spectrum(record, period=[1.0]),
        dp.optimize_dampers(system, ["m1"], budget=100, objective="energy"),
        dp.tune_absorber(system, "m1", mass=50, objective="rms"),
        dp.pole_paths(system, "m1"),
        (sweep := dp.sweep_modes(lambda _: system, [0, 100], whirl=(0, 1))),
        sweep.crossing_table(),
        (study := dp.study([system], [record])),
        dp.damper_schedule(study),
        (target := dp.DesignSpectrum(period=[0, 0.1, 0.5, 9], psa=[0.4, 1, 1, 0.05], unit="g")),
        dp.scale_records(record, target, period_range=(0.2, 1)),
        dp.spectrum_response(system, record),
        dp.size_dampers(system, ["m1"], records=record, max_drift=1e3, max_acceleration=1e3),
    ]
    tables = {name for name in dp.__all__ if hasattr(getattr(dp, name), "to_dict")}
    assert {type(result).__name__ for result in results} == tables
    for result in results:
        name = f"dp.{type(result).__name__}"
        assert result._repr_html_().startswith("<table")
        document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        yield from (f"{name}.to_dict() {path}" for path in key_paths(document))
        yield from (f"{name}.to_dataframe() {column}" for column in result.to_dataframe())


@cache
def present():
    return {*python_lines(), *flag_lines(), *command_key_lines(), *result_key_lines()}


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


def test_the_interface_is_the_recorded_one():
    assert sorted(recorded() - present()) == [], "These promises are broken."
    assert sorted(present() - recorded()) == [], "These are new: record them, or make them private."


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted(recorded() | present())) + "\n", encoding="utf-8")
