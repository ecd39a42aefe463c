"""Repeated options, numbers past a limit, advice that can be followed, and text that fits."""

import re

import numpy as np
import pytest
import typer.main

import dashpot as dp
from dashpot._cli import COMMANDS, app
from gallery import beam

BUILDING = ("--example", "building")


@pytest.fixture
def records(cli):
    for name, omega in zip("abcdefg", range(5, 12), strict=True):
        t = np.arange(300) * 0.02
        table = np.column_stack([t, np.sin(omega * t), 3 * np.sin(omega * t)])
        np.savetxt(f"{name}.csv", table, delimiter=",", header="time,x (g),y (g)", comments="")


@pytest.mark.parametrize(
    "words",
    [
        ("respond", "--ground", "a.csv", "--ground", "b.csv"),
        ("analyze", "--modes", 2, "--modes", 3),
        ("frf", "--max-hz=3", "--max-hz", 4),
        ("optimize", "--budget", 1e6, "--budget", 2e6),
    ],
)
def test_an_option_given_twice_is_refused(cli_error, records, words):
    assert words[1].split("=")[0] in cli_error(*words, *BUILDING)


def test_a_study_takes_a_scale_and_a_channel_for_each_record(cli_json, cli_error, records):
    grounds = ("study", *BUILDING, "--ground", "a.csv", "--ground", "b.csv")
    plain = np.array(cli_json(*grounds)["base_shear"][0])
    each = ("--scale", 2, "--scale", 5, "--channel", 0, "--channel", 1)
    assert cli_json(*grounds, *each)["base_shear"][0] == pytest.approx(plain * [2, 15])
    assert "--scale" in cli_error(*grounds, *each, "--scale", 7)


@pytest.mark.parametrize(
    "words",
    [
        ("respond", "--duration", 1e6),
        ("respond", "--step", 1e-300),
        ("respond", "--scale", 1e308),
        ("respond", "--q0", "floor1=1e308", "--duration", 1),
        ("analyze", "--max-hz", 1e308),
        ("frf", "--max-hz", 1e308),
        ("frf", "--min-hz", 1e308),
        ("frf", "--points", 10**12),
        ("optimize", "--budget", 1e308),
        ("optimize", "--budget", 1e6, "--restarts", 99999999999),
        ("optimize", "--budget", 1e6, "--objective", "rms", "--psd", 1e308),
        ("study", "--workers", 10**6),
    ],
    ids=lambda words: " ".join(map(str, words)),
)
def test_a_number_past_its_limit_is_refused(cli_error, words):
    assert re.search(r"\d", cli_error(*words, *BUILDING))


@pytest.mark.parametrize("words", [("respond",), ("frf",), ("analyze",)])
def test_a_refusal_names_only_flags_that_its_command_has(cli_error, monkeypatch, words):
    monkeypatch.setattr("dashpot._linalg.memory._ALWAYS_FITS", 0)
    monkeypatch.setattr("dashpot._linalg.memory.memory_limit", lambda: 2e7)
    K = 2 * np.eye(900) - np.eye(900, k=1) - np.eye(900, k=-1)
    np.savez("dense.npz", M=np.eye(900), K=K, C=0.01 * K + 1e-6)
    line = cli_error(*words, "dense.npz", *(("--output", "q1") * (words[0] != "analyze")))
    command = typer.main.get_command(app).get_command(None, words[0])
    assert words[0] in COMMANDS and "memory" in line
    assert set(re.findall(r"--[\w-]+", line)) <= {o for p in command.params for o in p.opts}


def test_supports_are_dropped_by_a_flag(cli, cli_json):
    for name, matrix in zip("MK", beam(4, clamped=True), strict=True):
        np.savetxt(f"{name}.txt", np.pad(matrix, (2, 0)) + np.diag([1, 1] + [0] * 8))
    files = ("analyze", "--mass", "M.txt", "--stiffness", "K.txt")
    assert "--drop-supports" in cli(*files).stderr
    assert cli(*files, "--keep-supports").stderr == ""
    assert cli_json(*files, "--drop-supports")["n_dofs"] == 8


def test_a_report_repeats_the_doubt_about_the_direction(cli, tmp_path):
    M, K = beam(3, clamped=True)
    dp.save(dp.System(M=M, K=K, damping=dp.ModalDamping(zeta=0.02)), "beam.toml")
    assert "--influence" in cli("respond", "beam.toml", "--report", "beam.html").stderr
    assert "may not be a rigid translation" in (tmp_path / "beam.html").read_text("utf-8")


def test_one_mode_of_an_unstable_model_is_not_called_stable(cli):
    dp.save(dp.System(M=np.eye(2), C=np.diag([0.1, -0.1]), K=np.diag([1.0, 9.0])), "rotor.toml")
    text = cli("analyze", "rotor.toml", "--modes", 1).stdout
    assert "is unstable" in text and "none unstable" not in text


@pytest.mark.parametrize("command", ["analyze", "respond", "frf", "study", "equivalent"])
def test_text_fits_a_terminal(cli, records, command):
    more = ("--ground", "*.csv") * (command == "study")
    assert max(map(len, cli(command, *BUILDING, *more).stdout.splitlines())) <= 100


def test_the_peaks_of_many_records_fit_a_terminal():
    quakes = [dp.Record(values=[0, 1, n], dt=0.1, unit="g", title="Long " * 12) for n in range(14)]
    text = str(dp.peak_responses(dp.load_example("building"), quakes))
    assert max(map(len, text.splitlines())) <= 100
