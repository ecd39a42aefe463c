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
