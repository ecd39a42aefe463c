import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_allclose

SPRINGS = [[2.0, -1.0], [-1.0, 2.0]]
SHAFT_OMEGA = [56.292697, 355.41134, 1000.5259, 1968.5996]
BUILDING = "format = 1\n[building]\nmasses = [1.0, 1.0]\nstiffnesses = [100.0, 100.0]\n"


def matrix_flags(**matrices):
    """Write each matrix as a Matrix Market file, and return the flags that name them."""
    flags = []
    for flag, matrix in matrices.items():
        stored = matrix if scipy.sparse.issparse(matrix) else np.array(matrix)
        scipy.io.mmwrite(f"{flag}.mtx", stored, symmetry="general")
        flags += [f"--{flag}", f"{flag}.mtx"]
    return flags


def model_file(text):
    Path("model.toml").write_text(text, encoding="utf-8")
    return "model.toml"


def column(document, key):
    return [mode[key] for mode in document["modes"]]


def table_rows(text):
    return [line.split() for line in text.splitlines() if re.match(r" *\d+  ", line)]


def test_one_oscillator_matches_the_closed_form(cli_json):
    flags = matrix_flags(mass=[[2.0]], stiffness=[[50.0]], damping=[[2.0]])
    document = cli_json("analyze", *flags)
    (mode,) = document["modes"]
    assert (document["n_dofs"], document["is_classical"]) == (1, True)
    assert (mode["mode"], mode["kind"]) == (1, "underdamped")
    assert_allclose([mode["omega"], mode["frequency_hz"], mode["zeta"]], [5, 2.5 / np.pi, 0.1])


def test_damping_left_out_is_zero(cli_json):
    document = cli_json("analyze", *matrix_flags(mass=np.eye(2), stiffness=SPRINGS))
    assert_allclose(column(document, "omega"), [1, np.sqrt(3)])
    assert_allclose(column(document, "zeta"), 0, atol=1e-14)


def test_a_rigid_mode_has_a_null_damping_ratio(cli_json):
    flags = matrix_flags(mass=np.eye(2), stiffness=[[1.0, -1.0], [-1.0, 1.0]])
    rigid, _ = cli_json("analyze", *flags)["modes"]
    assert (rigid["kind"], rigid["zeta"]) == ("rigid", None)


def test_text_and_json_agree_on_the_building(cli, cli_json):
    document = cli_json("analyze", "--example", "building")
    result = cli("analyze", "--example", "building")
    assert (result.exit_code, result.stderr) == (0, "")
    assert (document["n_dofs"], document["is_classical"]) == (10, False)
    assert result.stdout.startswith(document["title"])
    assert "classical" in result.stdout
    printed = [float(row[1]) for row in table_rows(result.stdout)]
    assert_allclose(printed, column(document, "frequency_hz"), rtol=5e-4)


def test_modes_keeps_the_lowest(cli_json):
    everything = cli_json("analyze", "--example", "building")
    lowest = cli_json("analyze", "--example", "building", "--modes", 3)
    assert_allclose(column(lowest, "omega"), column(everything, "omega")[:3])


def test_shaft_matches_the_reference(cli, cli_json, data_dir):
    shaft = data_dir / "nlevp" / "shaft.mat"
    document = cli_json("analyze", shaft)
    assert_allclose(column(document, "omega")[:4], SHAFT_OMEGA, rtol=1e-7)
    assert sum(map(len, column(document, "poles"))) == 398
    assert document["n_infinite"] == 402
    assert "unstable" not in column(document, "kind")

    text = cli("analyze", shaft).stdout
    assert "398 finite poles" in text
    assert_allclose([float(row[3]) for row in table_rows(text)[:4]], SHAFT_OMEGA, rtol=5e-4)


def test_a_long_table_is_cut_and_accounts_for_the_rest(cli, cli_json):
    damping = np.diag([0.1] * 59 + [-0.1])
    flags = matrix_flags(mass=np.eye(60), stiffness=np.diag(np.arange(1.0, 61)), damping=damping)
    text = cli("analyze", *flags).stdout
    assert len(table_rows(text)) == 50
    assert "unstable, in mode 60" in text and table_rows(text)[-1][0] == "60"
    assert "--modes 60" in text
    assert len(table_rows(cli("analyze", *flags, "--modes", 60).stdout)) == 60
    assert len(cli_json("analyze", *flags)["modes"]) == 60


def test_a_title_stays_text(cli, cli_json):
    model = model_file('title = "[red]Süd[/b] \\u001b[2J\\u202e\\nwing"\n' + BUILDING)
    heading = cli("analyze", model).stdout.splitlines()[0]
    assert heading == "[red]Süd[/b] \\x1b[2J\\u202e wing (2 DOFs)"
    assert cli_json("analyze", model)["title"] == "[red]Süd[/b] \x1b[2J\u202e\nwing"


@pytest.mark.parametrize(
    ("mass", "stiffness", "clues"),
    [
        (np.eye(2), [[2, -1], [-1, np.nan]], ["nan", "K|stiffness", "q2|row 2|line"]),
        (np.eye(2), np.array(SPRINGS) * (1 - 0.04j), ["imaginary", "K|stiffness", "conjugate"]),
        (np.eye(3), SPRINGS, ["K|stiffness", "M|mass", "2", "3"]),
        (np.diag([1.0, -1.0]), SPRINGS, ["negative", "mass", "q2"]),
        (np.diag([1.0, 0.0]), np.diag([1.0, 0.0]), ["nothing|no mass", "q2"]),
        (np.eye(2), np.triu(SPRINGS), ["triang", "K|stiffness"]),
        (np.eye(2), np.tril(SPRINGS), ["triang", "K|stiffness"]),
    ],
    ids=["nan", "complex", "sizes", "negative mass", "loose dof", "upper", "lower"],
)
def test_bad_matrices_name_the_cause_and_the_place(cli_error, mass, stiffness, clues):
    message = cli_error("analyze", *matrix_flags(mass=mass, stiffness=stiffness))
    assert [clue for clue in clues if not re.search(clue, message, re.IGNORECASE)] == []


@pytest.mark.parametrize(
    ("text", "clues"),
    [
        (BUILDING + '[[damper]]\nbetween = ["ground", "flor1"]\nc = 1.0', ["flor1", "floor1"]),
        (BUILDING.replace("masses", "mases"), ["mases", "masses", "model.toml"]),
        (BUILDING + "[damping\n", ["model.toml", "line 5"]),
        ("", ["model.toml"]),
    ],
    ids=["unknown label", "unknown key", "syntax", "empty"],
)
def test_bad_model_files_name_the_cause_and_the_place(cli_error, text, clues):
    message = cli_error("analyze", model_file(text))
    assert [clue for clue in clues if clue not in message] == []


@pytest.mark.parametrize(
    ("arguments", "clue"),
    [
        ([], "--example building"),
        (["absent.toml"], "absent.toml"),
        (["--mass", "absent.mtx", "--stiffness", "absent.mtx"], "absent.mtx"),
        (["--example", "bilding"], "building"),
        (["--mass", "M.mtx"], "needs --stiffness FILE"),
        (["--damping", "C.mtx"], "--mass FILE and --stiffness FILE"),
        (["a.toml", "--example", "building"], "one way only"),
        (["--example", "building", "--damping", "C.mtx"], "one way only"),
    ],
)
def test_a_model_named_wrongly(cli_error, arguments, clue):
    assert clue in cli_error("analyze", *arguments)


def test_a_folder_is_not_a_model(cli_error):
    Path("results").mkdir()
    assert "results" in cli_error("analyze", "results")


@pytest.mark.parametrize("count", ["0", "-1", "many"])
def test_modes_must_be_a_positive_number(cli, count):
    result = cli("analyze", "--example", "building", "--modes", count)
    assert result.exit_code == 2
    assert "--modes" in result.stderr


def test_a_solve_too_large_for_memory_is_refused(cli_error):
    n = 300_000
    diagonal = scipy.sparse.eye_array(n)
    flags = matrix_flags(mass=diagonal, stiffness=diagonal)
    message = cli_error("analyze", *flags, "--modes", str(n))
    assert "--modes" in message
    assert re.search("300,?000", message)


def test_the_verdict_gives_the_shortcuts_error(cli, cli_json):
    springs = [[1.01, -0.01], [-0.01, 1.01]]
    flags = matrix_flags(mass=np.eye(2), stiffness=springs, damping=np.diag([0.2, 0]))
    shortcut = cli_json("analyze", *flags)["shortcut"]
    assert_allclose(sorted(column(shortcut, "zeta")), [0.000247, 0.09926], atol=5e-6)
    assert_allclose(sorted(column(shortcut, "shortcut_zeta")), [0.0495, 0.05], atol=1e-5)
    verdict = cli("analyze", *flags).stdout.split("\n\n")[1]
    assert all(clue in verdict for clue in ("not classical", "off in modes 1-2", "true 0.0247%"))


def test_the_verdict_keeps_to_the_modes_asked_for(cli_json):
    shortcut = cli_json("analyze", "--example", "building", "--modes", 2)["shortcut"]
    assert column(shortcut, "is_off") == [False, False]
    assert "close in modes 1-2" in shortcut["summary"]
    assert cli_json("analyze", "--example", "free-beam")["shortcut"] is None


@pytest.mark.parametrize(
    ("mass", "stiffness", "clue"),
    [
        (np.diag([1.0, 0.0]), SPRINGS, "Not compared: 1 of the 2"),
        (np.eye(2), [[1.0, -1.0], [-1.0, 1.0]], "off in"),
        (np.eye(2), [[1.0, -2.0], [-2.0, 1.0]], "off in"),
        (np.diag([1.0, 0.0, 1.0]), np.diag([1.0, 0.0, 2.0]), "cannot be judged"),
    ],
    ids=["massless", "free", "unstable", "held by dampers"],
)
def test_awkward_models_still_get_a_verdict(cli, cli_json, mass, stiffness, clue):
    damping = np.diag(np.arange(len(mass)) + 0.1) + 0.5
    flags = matrix_flags(mass=mass, stiffness=stiffness, damping=damping)
    assert clue in cli_json("analyze", *flags)["shortcut"]["summary"]
    assert clue in cli("analyze", *flags).stdout
