"""Nonlinear devices and braces from the command line."""

import csv
from pathlib import Path

import numpy as np
import pytest

import dashpot as dp


@pytest.fixture
def quake(cli):
    record = dp.example_record()
    np.savetxt("quake.txt", np.column_stack([record.t, record.values])[:1000])
    return "--ground", "quake.txt", "--unit", "g"


def rows_of(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_respond_prints_saves_and_reports_the_schedule(cli, cli_json, quake):
    run = "respond", "--example", "lead-rubber", *quake
    result = cli(*run, "--schedule", "s.csv", "--report", "r.html", "--out", "h.csv")
    assert (result.exit_code, result.stderr) == (0, "") and "Damper schedule" in result.stdout
    force = max(abs(float(row["damper_force[bearings]"])) for row in rows_of("h.csv"))
    assert float(rows_of("s.csv")[0]["max_force"]) == force
    page = Path("r.html").read_text(encoding="utf-8")
    for words in (
        "Damper schedule",
        "Force against stroke",
        "Equivalent linear system",
        "moat wall",
    ):
        assert words in page
    tight = cli_json(*run, "--tolerance", "1e-5")
    assert tight["error_estimate"] <= 1e-5
    assert tight["schedule"][0]["max_force"] == pytest.approx(force, rel=1e-3)


def test_a_report_without_ground_motion_says_why_it_has_no_modes(cli):
    run = "respond --example fluid-dampers --q0 floor10=0.01 --duration 1 --report r.html"
    assert cli(*run.split()).exit_code == 0
    assert "these devices are not" in Path("r.html").read_text(encoding="utf-8")


def test_study_gives_the_mean_and_the_largest_over_the_records(cli, quake):
    models = "--example", "building", "--example", "fluid-dampers"
    result = cli(
        "study",
        *models,
        *quake,
        *quake,
        "--scale",
        1,
        "--scale",
        2,
        "--schedule",
        "s.csv",
        "--report",
        "s.html",
    )
    assert (result.exit_code, result.stderr) == (0, "") and "mean_force" in result.stdout
    linear, *_, fluid = (float(r["max_force"]) / float(r["mean_force"]) for r in rows_of("s.csv"))
    assert linear == pytest.approx(4 / 3) and 1.05 < fluid < 1.2
    assert Path("s.html").read_text(encoding="utf-8").count("Mean stroke (m)") == 2


def test_analyze_linearizes_under_a_record(cli, cli_json, cli_error, quake):
    model = "--example", "lead-rubber"
    for command in ("analyze", "frf", "equivalent", "lagrangian"):
        assert "'dashpot analyze --ground FILE'" in cli_error(command, *model)
    assert "needs --ground" in cli_error("analyze", *model, "--out", "linear.toml")
    found = cli_json("analyze", *model, *quake, "--out", "linear.toml", "--report", "a.html")
    k = found["linearized"]["devices"][0]["k"]
    assert found["modes"][0]["omega"] == pytest.approx(np.sqrt(k / 1.25e6), rel=0.02)
    assert cli_json("analyze", "linear.toml")["modes"][0]["zeta"] == pytest.approx(
        found["modes"][0]["zeta"]
    )
    assert "is linear" in cli("analyze", "linear.toml", *quake).stderr


def test_optimize_puts_its_dampers_on_braces(cli):
    run = "optimize --example two-masses --budget 1000 --brace-stiffness 2e4 --out d.toml"
    result = cli(*run.split(), "--report", "d.html")
    assert (result.exit_code, result.stderr) == (0, "")
    assert dp.load("d.toml").dampers[-1].brace_stiffness == 2e4
    for command in ("analyze", "frf", "respond", "equivalent"):
        assert cli(command, "d.toml", "--plot", "figure.png").exit_code == 0
