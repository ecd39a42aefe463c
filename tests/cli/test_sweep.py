"""`dashpot sweep`, against closed forms and NumPy."""

import csv
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from scipy import sparse
from scipy.optimize import brentq

import dashpot as dp

TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])
# Two disks that only tilt: ω² ∓ polar · speed · ω = k.
POLAR, STIFF = np.array([0.5, 0.2]), np.array([1e4, 9e4])
DISKS = {"M": np.eye(4), "K": np.kron(np.diag(STIFF), np.eye(2))}
G = np.kron(np.diag(POLAR), TURN)
CRITICAL = np.sqrt(STIFF[:, None] / (1 + np.outer(POLAR, [1, -1]))).ravel()
WHIRLS = ["backward", "forward"] * 2
RANGE = "--range", 0, 400, "--points", 3
ZIEGLER = """
[energies]
coordinates = ["a", "b"]
T = "a_dot^2/2 + (a_dot^2 + b_dot^2 + 2*a_dot*b_dot*cos(a - b))/2 + a_dot^2/2"
U = "a^2/2 + (b - a)^2/2"
Q = { a = "P*sin(a - b)" }
parameters = { P = 0, unused = 1 }
"""


def column(found, key):
    return [row[key] for row in found["crossings"]]


def write_labelled(path, matrix, labels):
    rows = [["", *labels], *([label, *row] for label, row in zip(labels, matrix, strict=True))]
    Path(path).write_text("\n".join(",".join(map(str, row)) for row in rows))


@pytest.fixture
def disks(cli):
    np.savez("disks.npz", **DISKS, G=G)
    np.savez("rest.npz", **DISKS)
    return "sweep", "disks.npz"


@pytest.mark.parametrize(("unit", "factor"), [("rad/s", 1), ("RPM", np.pi / 30), ("hz", 2 * np.pi)])
def test_critical_speeds_in_each_unit(cli, cli_json, disks, unit, factor):
    words = *disks, "--range", 0, 400 / factor, "--points", 2, "--speed-unit", unit
    found = cli_json(*words, "--whirl", "q1,q2,2")
    assert column(found, "value") == pytest.approx(CRITICAL / factor, rel=1e-6)
    assert column(found, "whirl") == WHIRLS and column(found, "order") == [1] * 4
    second = cli_json(*words, "--order", 2)
    expected = np.sqrt(STIFF[:, None] / (4 + np.outer(POLAR, [2, -2]))).ravel()
    assert column(second, "value") == pytest.approx(expected / factor, rel=1e-6)
    assert cli(*words).stderr == ""


def test_other_commands_point_to_sweep(cli, disks):
    assert "'dashpot sweep'" in cli("analyze", "disks.npz").stderr
    with pytest.warns(dp.DashpotWarning, match="sweep_modes"):
        dp.load("disks.npz")


def test_g_beside_any_model(cli_json, disks):
    np.savetxt("G.txt", G)
    np.savetxt("half.txt", np.tril(G))
    scipy.io.mmwrite("G.mtx", sparse.coo_array(G), symmetry="skew-symmetric")
    scipy.io.savemat("named.mat", {"Mr": DISKS["M"], "Kr": DISKS["K"], "Gr": G, "g": 9.81})
    dp.save(dp.System(**DISKS), "rest.toml")
    for model in (
        "named.mat",
        "rest.toml --gyroscopic G.txt",
        "rest.npz --gyroscopic half.txt --triangular mirror",
        "--mass identity --stiffness disks.npz --gyroscopic G.mtx",
        "--mass disks.npz --stiffness disks.npz --gyroscopic disks.npz",
    ):
        found = cli_json("sweep", *model.split(), *RANGE, "--whirl", "q1,q2", "--whirl", "q3,q4")
        assert column(found, "value") == pytest.approx(CRITICAL, rel=1e-6), model
        assert column(found, "whirl") == WHIRLS


def test_a_list_of_entries_that_ends_before_the_last_row(cli_json, cli_error):
    np.savez("rest.npz", M=np.eye(3), K=np.diag([1e4, 1e4, 1e6]))  # the last DOF is the twist
    words = "sweep", "rest.npz", "--gyroscopic", "G.txt", *RANGE
    Path("G.txt").write_text(entries := "1 2 0.5\n2 1 -0.5\n")
    assert "row 3, column 3" in cli_error(*words)
    Path("G.txt").write_text(entries + "3 3 0.0\n")
    assert column(cli_json(*words), "value") == pytest.approx(CRITICAL[:2], rel=1e-6)


def test_a_labelled_g_is_aligned_and_nodes_are_found_by_axis(cli, cli_json):
    labels, order = np.array(["7:1", "7:2", "9:1", "9:2"]), [3, 0, 2, 1]
    write_labelled("K.csv", DISKS["K"], labels)
    write_labelled("G.csv", G[np.ix_(order, order)], labels[order])
    words = "sweep", "--mass", "identity", "--stiffness", "K.csv", "--gyroscopic", "G.csv", *RANGE
    found = cli_json(*words, "--whirl", "x,y")
    assert column(found, "value") == pytest.approx(CRITICAL, rel=1e-6)
    assert column(found, "whirl") == WHIRLS
    write_labelled("G.csv", G, [*labels[:3], "8:2"])
    assert "taken as held: 8:2" in cli(*words).stderr


def test_dropped_supports_leave_g_and_the_stride_in_place(cli_json):
    kept, whole = np.ix_([1, 2, 4, 5], [1, 2, 4, 5]), np.zeros((3, 6, 6))
    for full, part in zip(whole, (*DISKS.values(), G), strict=True):
        full[kept] = part
    np.savez("held.npz", **dict(zip("MKG", whole, strict=True)))
    found = cli_json("sweep", "held.npz", "--drop-supports", *RANGE, "--whirl", "q5,q6,3")
    assert column(found, "value") == pytest.approx(CRITICAL, rel=1e-6)
    assert column(found, "whirl") == WHIRLS


def test_doubts_about_g_and_the_advice_that_ends_them(cli, cli_json, disks):
    np.savez("disks.npz", **DISKS, G=-G)
    assert "--negate-g" in cli(*disks, *RANGE, "--whirl", "q1,q2,2").stderr
    for mended in (["--whirl", "q2,q1,2"], ["--whirl", "q1,q2,2", "--negate-g"]):
        assert cli(*disks, *RANGE, *mended).stderr == ""
        assert column(cli_json(*disks, *RANGE, *mended), "whirl") == WHIRLS
    np.savez("disks.npz", **DISKS, G=G + 0.01 * np.eye(4))
    assert "not skew-symmetric" in cli(*disks, *RANGE).stderr


def test_the_sense_of_whirl_is_checked_in_energies_too(cli):
    words = "sweep --example rotor --parameter speed --speed-unit rpm --range 0 5000 --points 2"
    assert cli(*words.split(), "--whirl", "x,y").stderr == ""
    doubt = " ".join(cli(*words.split(), "--whirl", "y,x").stderr.split())
    assert "Swap the two." in doubt and "--negate-g" not in doubt


def test_unbalance_of_a_jeffcott_rotor(cli_json):
    np.savez("j.npz", M=2 * np.eye(2), C=20 * np.eye(2), K=2e4 * np.eye(2), G=np.zeros((2, 2)))
    words = "sweep j.npz --speed-unit rpm --range 0 3000 --points 4 --whirl q1,q2"
    words += " --unbalance q1=3e-3 --unbalance q1=4e-3@90 --unbalance-out u.npz --out modes.csv"
    found, saved = cli_json(*words.split()), np.load("u.npz")
    w = saved["values"] * np.pi / 30
    x = (3e-3 + 4e-3j) * w**2 / (2e4 - 2 * w**2 + 20j * w)
    motion = saved["amplitude"] * np.exp(1j * np.radians(saved["phase_deg"]))
    np.testing.assert_allclose(motion, [x, -1j * x], atol=1e-12)
    peak = 2.5e-3 / (2 * 0.05 * np.sqrt(1 - 0.05**2))
    assert [row["amplitude"] for row in found["unbalance"]] == pytest.approx([peak] * 2, rel=2e-3)
    rows = list(csv.DictReader(Path("modes.csv").read_text().splitlines()))
    assert [float(row["zeta"]) for row in rows] == pytest.approx([0.05] * 8)


def test_the_published_rotor(cli_json, data_dir):
    path = data_dir / "rotors" / "rotor_example.mat"
    found = cli_json("sweep", path, "--range", 0, 800, "--points", 2, "--modes", 8)
    expected = [91.7883087, 96.2955292, 271.2518867, 300.3515133, 636.018655, 774.3496782]
    assert column(found, "value") == pytest.approx(expected, rel=1e-6)


def test_matrices_tabulated_by_speed_are_sent_to_python(cli_error, data_dir):
    assert "sweep_modes" in cli_error("sweep", data_dir / "rotors" / "compressor.mat", *RANGE)


@pytest.mark.parametrize(
    ("tables", "b"),
    [
        ("", 0),
        ('R = "(a_dot^2 + (b_dot - a_dot)^2)/4"', 0.5),
        ('R = "a_dot^2/4"\n[[damper]]\nbetween = ["a", "b"]\nc = 0.5', 0.5),
        ('R = "a_dot^2/4"\n[matrices]\nC = [[0.5, -0.5], [-0.5, 0.5]]', 0.5),
        ('R = "a_dot^2/2 - a_dot*b_dot/2"\n[matrices]\nC = [0, 0.5]', 0.5),
    ],
)
def test_zieglers_column_with_its_damping_in_any_table(cli_json, tables, b):
    Path("z.toml").write_text(ZIEGLER + tables)
    found = cli_json("sweep", "z.toml", "--parameter", "P", "--range", 0, 3, "--points", 2)
    expected = 41 / 28 + b**2 / 2 if b else 3.5 - np.sqrt(2)
    assert found["unstable_from"] == pytest.approx(expected, rel=1e-6)
    assert (found["instability"], found["crossings"]) == ("flutter", [])


def test_the_damping_table_holds_along_a_parameter(cli_json):
    Path("m.toml").write_text(
        '[energies]\ncoordinates = ["x"]\nT = "x_dot^2/2"\nU = "k*x^2/2"\nparameters = { k = 1 }\n'
        '[damping]\ntype = "rayleigh"\nbeta = 0.02'
    )
    found = cli_json("sweep", "m.toml", "--parameter", "k", "--range", 1, 9, "--points", 2)
    assert [row["zeta"] for row in found["modes"]] == pytest.approx([0.01, 0.03])


@pytest.mark.parametrize("equilibrium", ["", 'equilibrium = { x = "asin(torque)" }'])
def test_an_equilibrium_that_moves(cli_json, equilibrium):
    Path("p.toml").write_text(
        '[energies]\ncoordinates = ["x"]\nT = "x_dot^2/2"\nU = "-cos(x) - torque*x"\n'
        f"parameters = {{ torque = 0 }}\n{equilibrium}"
    )
    found = cli_json("sweep", "p.toml", "--parameter", "torque", "--range", -0.5, 0.99)
    expected = (1 - np.array(found["values"]) ** 2) ** 0.25
    assert [row["damped_omega"] for row in found["modes"]] == pytest.approx(expected, rel=1e-9)


def test_an_equilibrium_is_followed_up_to_a_snap_and_no_further(cli_json, cli_error):
    Path("arch.toml").write_text(
        '[energies]\ncoordinates = ["x"]\nT = "x_dot^2/2"\nU = "x^4/4 - x^2/2 - F*x"\n'
        "equilibrium = { x = -1 }\nparameters = { F = 0 }"
    )
    words = "sweep", "arch.toml", "--parameter", "F", "--points", 2, "--range", 0
    x = brentq(lambda x: x**3 - x - 0.38, -1, -(3**-0.5))
    assert cli_json(*words, 0.38)["modes"][-1]["damped_omega"] == pytest.approx(
        (3 * x**2 - 1) ** 0.5
    )
    for end in (0.5, 4, 50):
        assert f"past F = {2 / 27**0.5:.5f}" in cli_error(*words, end)


def test_a_governor_is_followed_down_to_its_fork_and_no_further(cli_json, cli_error):
    Path("g.toml").write_text(
        '[energies]\ncoordinates = ["x"]\nT = "x_dot^2/2 + W^2*sin(x)^2/2"\nU = "-9*cos(x)"\n'
        f"equilibrium = {{ x = {np.arccos(9 / 25)} }}\nparameters = {{ W = 5 }}"
    )
    words = "sweep", "g.toml", "--parameter", "W", "--points", 3, "--range"
    expected = [np.sqrt(W**2 - 81 / W**2) for W in (4, 7, 10)]
    found = cli_json(*words, 4, 10)
    assert [row["damped_omega"] for row in found["modes"]] == pytest.approx(expected)
    assert "past W = 3:" in cli_error(*words, 0, 10)


@pytest.mark.parametrize("crook", [0, 1e-2, 1e-5])
def test_a_column_that_shortens_buckles_if_straight_and_bends_if_crooked(cli_json, crook):
    Path("c.toml").write_text(
        '[energies]\ncoordinates = ["u", "a"]\nT = "(u_dot^2 + a_dot^2)/2"\n'
        f'U = "50*u^2 - P*u + a^2/2 + P*cos(a) - {crook}*P*a"\nparameters = {{ P = 0 }}'
    )
    found = cli_json("sweep", "c.toml", "--parameter", "P", "--range", 0, 1.7, "--points", 2)
    if crook:
        a = brentq(lambda a: a - 1.7 * (np.sin(a) + crook), 1, 3)
        assert found["modes"][1]["damped_omega"] == pytest.approx((1 - 1.7 * np.cos(a)) ** 0.5)
    assert found["unstable_from"] == (None if crook else pytest.approx(1))


def test_a_wing_under_a_steady_lift_is_followed_through_divergence(cli, cli_json):
    text = cli("example", "wing").stdout.replace("V = 20.0", "V = 0.0")
    Path("w.toml").write_text(text.replace("V*pitch", "V*(pitch + 0.02)"))
    found = cli_json("sweep", "w.toml", "--parameter", "V", "--range", 0, 80, "--points", 2)
    assert found["unstable_from"] == pytest.approx(33.66289)


def test_a_parameter_that_changes_nothing(cli):
    Path("z.toml").write_text(ZIEGLER)
    assert "not in M, C or K" in cli("sweep", "z.toml", "--parameter", "unused", *RANGE).stderr


@pytest.mark.parametrize(
    ("words", "clue"),
    [
        ("rest.npz", "--gyroscopic"),
        ("--example wing", "--parameter: V, "),
        ("--example wing --parameter Vv", "not a parameter"),
        ("--example wing --parameter m --range -2 1", "At m = -2"),
        ("--example rotor --parameter EI --whirl x,y --unbalance x=1", "--speed-unit"),
        ("disks.npz --parameter k", "[energies]"),
        ("disks.npz --range 5 1", "--range must rise"),
        ("disks.npz --range 0 nan", "--range"),
        ("disks.npz --range 0 1 --range 0 2", "both given"),
        ("disks.npz --speed-unit kph", "rad/s, rpm, Hz"),
        ("disks.npz --order 0", "--order"),
        ("disks.npz --whirl q1", "--whirl takes"),
        ("disks.npz --whirl x,y", "q1,q2,6"),
        ("disks.npz --whirl q1,q2,0", "one node"),
        ("disks.npz --whirl q1,q1", "both x and y"),
        ("disks.npz --unbalance q1=1", "--whirl"),
        ("disks.npz --whirl q1,q2 --unbalance q2=1", "first DOF"),
        ("disks.npz --whirl q1,q2 --unbalance q1=1@", "finite number"),
        ("disks.npz --output q1", "--unbalance"),
        ("rest.npz --gyroscopic odd.npz:half", "--triangular mirror"),
        ("rest.npz --gyroscopic odd.npz:mirrored", "export both"),
        ("rest.npz --gyroscopic odd.npz:small", "2 rows"),
    ],
)
def test_mistakes(cli_error, disks, words, clue):
    np.savez("odd.npz", half=np.triu(G), mirrored=abs(G), small=TURN)
    assert clue in cli_error("sweep", *words.split(), *(() if "--range" in words else RANGE))


def test_the_report_marks_divergence_and_shows_no_equations_that_lack_a_part(cli):
    text = cli("example", "wing").stdout.replace("d = 0.05", "d = -0.15")
    Path("w.toml").write_text(text + '[[damper]]\nbetween = ["h", "ground"]\nc = 5')
    cli("sweep", "w.toml", "--parameter", "V", "--range", 0, 80, "--report", "w.html")
    page = Path("w.html").read_text(encoding="utf-8")
    assert "divergence of mode 1" in page and "A shaded mode grows" in page
    assert "<math" not in page


def test_the_report_and_the_plot(cli):
    Path("r.toml").write_text(cli("example", "rotor").stdout.replace("A disk on", "<b>$x$ on"))
    words = "sweep r.toml --parameter speed --speed-unit rpm --range 0 9000 --points 5 --whirl x,y"
    words = [*words.split(), "--unbalance", "x=1e-4"]
    run = cli(*words, "--report", "r.html", "--plot", "r.svg")
    assert (run.stdout, run.stderr) == ((plain := cli(*words)).stdout, plain.stderr)
    page, picture = (Path(name).read_text(encoding="utf-8") for name in ("r.html", "r.svg"))
    assert page.count("<img") == 4 and page.count('class="gap"') == 1  # the schematic
    assert "<b>" not in page and "2,220.95" in page and "<mi>EI</mi>" in page
    assert all(name in picture for name in ("Campbell diagram", "Root locus", "speed (rpm)", "1×"))
