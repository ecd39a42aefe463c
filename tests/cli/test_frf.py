import csv
import json

import numpy as np
import pytest

import dashpot as dp

BUILDING = ("frf", "--example", "building")


def test_the_peak_of_an_oscillator(cli_json):
    dp.save(dp.System(M=[[1.0]], K=[[4.0]], C=[[0.004]]), "one.toml")
    (peak,) = cli_json("frf", "one.toml", "--input", "q1")["peaks"]
    assert peak["receptance"] == pytest.approx(125, rel=2e-3)
    assert peak["receptance_hz"] == pytest.approx(1 / np.pi, rel=1e-4)


@pytest.mark.parametrize("name", ["building", "free-beam", "isolated", "tuned-mass", "two-carts"])
def test_every_example_prints_its_peaks(cli, name):
    result = cli("frf", "--example", name, "--input", dp.load_example(name).dofs[0])
    assert result.exit_code == 0
    assert "accelerance_hz" in result.stdout


def test_the_three_files_hold_the_same_response(cli, tmp_path):
    options = ("--output", "floor2-floor1", "--min-hz", 0, "--max-hz", 4, "--points", 5)
    for suffix in ("csv", "json", "npz"):
        assert cli(*BUILDING, *options, "--out", f"frf.{suffix}").exit_code == 0
    expected = dp.frequency_response(
        dp.load_example("building"), frequency_hz=range(5), inputs="ground", outputs=(1, 0)
    ).transmissibility
    with np.load("frf.npz") as arrays:
        assert arrays["transmissibility"] == pytest.approx(expected)
    pairs = json.loads((tmp_path / "frf.json").read_text())["transmissibility"]
    assert np.array(pairs) @ [1, 1j] == pytest.approx(expected)
    rows = csv.DictReader((tmp_path / "frf.csv").read_text().splitlines())
    column = [float(row["transmissibility[floor2-floor1/ground].imag"]) for row in rows]
    assert column == pytest.approx(expected[0, 0].imag)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--points", 5), "--max-hz"),
        (("--min-hz", 3, "--max-hz", 2), "above 3"),
        (("--min-hz", "nan"), "finite"),
        (("--max-hz", 1e300), "too high"),
        (("--input", "flor1"), "Did you mean"),
        (("--input", "floor1", "--influence", "x"), "along x"),
    ],
)
def test_bad_options_get_one_line(cli_error, options, words):
    assert words in cli_error(*BUILDING, *options)


@pytest.mark.parametrize("text", ["x=1,y=-1j", "x = 1+0j, y = -i"])
def test_a_force_that_turns(cli, tmp_path, text):
    M, C, K = np.eye(2), np.array([[0.1, 0.5], [-0.5, 0.1]]), np.diag([4.0, 5.0])
    dp.save(dp.System(M=M, C=C, K=K, dofs=["x", "y"]), "disc.toml")
    options = ("--input", text, "--max-hz", 1, "--points", 1, "--influence", "all")
    result = cli("frf", "disc.toml", *options, "--out", "frf.csv", "--plot", "frf.png")
    assert result.exit_code == 0
    (row,) = csv.DictReader((tmp_path / "frf.csv").read_text().splitlines())
    w = 2 * np.pi
    exact = np.linalg.solve(K + 1j * w * C - w**2 * M, [1, -1j])
    found = (float(row[f"receptance[y/+1*x -1j*y].{part}"]) for part in ("real", "imag"))
    assert complex(*found) == pytest.approx(exact[1])


@pytest.mark.parametrize(
    ("text", "message"),
    [("floor1=1jj", "0.6+0.8j"), ("floor1=nanj", "finite"), ("floor1=1,floor2", "DOF=VALUE")],
)
def test_bad_weights(cli, text, message):
    result = cli(*BUILDING, "--input", text)
    assert result.exit_code != 0 and message in result.stderr


def test_a_label_may_hold_an_equals_sign(cli_json):
    dp.save(dp.System(M=1, C=1, K=1, dofs=["x=0.5"]), "one.toml")
    peaks = cli_json("frf", "one.toml", "--input", "x=0.5", "--input", "x=0.5=2j")["peaks"]
    assert [peak["input"] for peak in peaks] == ["x=0.5", "+2j*x=0.5"]
