"""Materials in model files, in matrix files and in a study's keys."""

import re
import shlex
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import mmwrite, savemat
from scipy.sparse.linalg import splu
from typer.testing import CliRunner

import dashpot as dp
from dashpot._cli import app
from dashpot._linalg.arrays import dense
from dashpot._model.materials.material import material_labels
from dashpot._model.system import materials_of
from dashpot._study.keys import design_key

SAMPLE = Path(__file__).parents[1] / "cases" / "model_format_2" / "materials.toml"
LINK = np.array([[1.0, -1.0], [-1.0, 1.0]])
K = 100 * LINK + np.diag([200.0, 0.0])
S = 7j
SERIES = dp.Prony(static=1, moduli=[2, 3], times=[0.1, 0.01])
CORE = dp.Fractional(static=1, glassy=30, time=1e-3, order=0.6)
CORK = '[[material]]\nname = "cork"\ntype = "loss-factor"\neta = 0.2\n'
MOUNT = '[[spring]]\nbetween = ["b", "ground"]\nk = 50\nmaterial = "cork"\n'
MATRICES = 'dofs = ["a", "b"]\n[matrices]\nM = [2, 1]\nK = [[300, -100], [-100, 100]]\n'
STRUCTURES = {
    "matrices": MATRICES,
    "building": 'dofs = ["a", "b"]\n[building]\nmasses = [2, 1]\nstiffnesses = [200, 100]\n',
    "energies": '[energies]\ncoordinates = ["a", "b"]\nT = "a_dot^2 + b_dot^2/2"\n'
    'U = "100*a^2 + 50*(a - b)^2"\n',
    "elements": '[[mass]]\ndof = "a"\nm = 2\n[[mass]]\ndof = "b"\nm = 1\n'
    '[[spring]]\nbetween = ["a", "ground"]\nk = 200\n[[spring]]\nbetween = ["a", "b"]\nk = 100\n',
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(text):
    Path("model.toml").write_text(text)
    return dp.load("model.toml")


def stiffness(system, s=S):
    own = system.damping(s) if callable(system.damping) else 1
    return own * system.K + sum(one.modulus(s) * one.K for one in system.materials)


def dmig(name, **diagonal):
    terms = (f"DMIG,{name},{k[1:]},3,,{k[1:]},3,{value}\n" for k, value in diagonal.items())
    return f"DMIG,{name},0,6,2\n" + "".join(terms)


def test_the_sample_of_format_2():
    system = dp.load(SAMPLE)
    z, zener = (S * 1e-3) ** 0.6, 1 + S / (10 + S)
    expected = (1 + 0.01j) * K + np.diag([6j + 50 * (1 + 0.15j), 2j])
    expected += (20 * (S / (10 + S) + 2 * S / (100 + S)) + 3 * (1 + 40 * z) / (1 + z)) * LINK
    expected += 10 * zener * np.outer([0.5, 2], [0.5, 2])
    tables = [one for one in system.materials if one.name in ("typed", "measured")]
    fitted = sum(one.modulus(S) * one.K for one in tables)
    assert_allclose(fitted, zener * np.diag([7, 1]), rtol=0.01)
    assert_allclose(stiffness(system) - fitted, expected, rtol=1e-13)
    labels = "cork", "series", "fitted", "core", "material 5", "typed", "measured", "K4", "K"
    assert material_labels(materials_of(system)) == labels


@pytest.mark.parametrize("kind", STRUCTURES)
@pytest.mark.parametrize(
    ("text", "added"),
    [
        (MOUNT + CORK, np.diag([0, 50 + 10j])),
        (CORK + "K = [[5, -5], [-5, 5]]", (5 + 1j) * LINK),
        (MOUNT + CORK + "K = [5, 0]", np.diag([5 + 1j, 50 + 10j])),
        (CORK + '[damping]\nmaterial = "cork"', 0.2j * K),
        ('[damping]\nType = "Loss factor"\neta = 0.2', 0.2j * K),
    ],
)
def test_each_use_in_each_structure(kind, text, added):
    assert_allclose(stiffness(loaded(STRUCTURES[kind] + text)), K + added)


def test_equal_laws_keep_their_names():
    text = MATRICES + MOUNT + CORK + (MOUNT + CORK).replace("cork", "felt")
    assert [one.name for one in loaded(text).materials] == ["cork", "felt"]


def test_a_material_is_aligned_by_its_labels():
    matrices = dmig("KGG", n1=4.0, n2=8.0) + dmig("MGG", n1=1.0, n2=1.0, n3=2.0)
    Path("fe.pch").write_text(matrices + dmig("KV", n3=5.0, n2=1.0) + dmig("KW", n3=1.0, n9=1.0))
    text = '[matrices]\nM = "fe.pch:MGG"\nK = "fe.pch:KGG"\n' + CORK
    system = loaded(text + 'K = "fe.pch:KV"')
    assert system.dofs == ("1:3", "2:3", "3:3")
    assert_allclose(stiffness(system).diagonal(), [4, 9 + 0.2j, 5 + 1j])
    with pytest.warns(dp.DashpotWarning, match="'cork' lists DOFs that neither K nor M does: 9:3"):
        loaded(text + 'K = "fe.pch:KW"')
    for kind in ("matrices", "building"):
        typed = STRUCTURES[kind].replace('["a", "b"]', '["3:3", "2:3"]')
        assert_allclose(
            dense(loaded(typed + CORK + 'K = "fe.pch:KV"').materials[0].K), [[5, 0], [0, 1]]
        )


@pytest.mark.parametrize("placeholder", [0.0, 1.0])
def test_a_material_loses_its_supports_and_gains_its_triangle(placeholder):
    def exported(matrix, first):
        return np.triu(sparse.block_diag([[[first]], matrix]).toarray())

    np.savez("fe.npz", M=np.eye(3), K=exported(K, 1.0), Kv=exported(5 * LINK, placeholder))
    options = 'drop_supports = true\ntriangular = "mirror"\n'
    text = f'[matrices]\nM = "fe.npz:M"\nK = "fe.npz:K"\n{options}{CORK}K = "fe.npz:Kv"'
    assert_allclose(stiffness(loaded(text)), K + (5 + 1j) * LINK)


def test_all_the_stiffness_in_materials():
    text = "[matrices]\nM = [2, 1]\nK = 0\n" + CORK + "K = [[300, -100], [-100, 100]]"
    assert_allclose(stiffness(loaded(text)), (1 + 0.2j) * K)


def law(keys):
    return f'{MATRICES}{MOUNT}[[material]]\nname = "cork"\n' + keys.replace("; ", "\n")


TABLE = 'type = "table"; frequency_hz = [1, 10]; storage = [1, 1.2]; '


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        (law('type = "loss-factor"; eta = -0.1'), "'cork': eta .* is negative"),
        (law('type = "loss-factor"; etta = 0.1'), "'cork': unknown key 'etta'. Did you mean 'eta'"),
        (law('type = "proni"'), "'cork': unknown type 'proni'. Did you mean 'prony'"),
        (law("eta = 0.1"), "'cork': type is missing"),
        (law('type = "prony"; static = 1; moduli = [-1]; times = [1]'), "'cork': .*not passive"),
        (law('type = "fractional"; static = 1; glassy = 9; time = 1; order = 1.5'), "order .* 1.5"),
        (law(TABLE + "loss_factor = [0.1, -0.1]"), "'cork': The loss factor at 10 Hz is negative"),
        (law(TABLE + "loss_modulus = [0.1]"), "'cork': .*2, 2 and 1 entries"),
        (law(TABLE + "loss_factor = 0.1; scale = 0"), "'cork': scale .* above 0"),
        (law('type = "table"; file = "a.csv"; storage = [1]'), "'cork': .*leave out storage"),
        (
            law('type = "loss-factor"; eta = 0.1; loss_only = true'),
            r"\[\[spring\]\] 1: .*loss_only",
        ),
        (MATRICES + CORK, "'cork': nothing is made of it"),
        (MATRICES + CORK + "K = [1, 2, 3]", "'cork': K has 3 rows, but the model has 2"),
        (STRUCTURES["building"] + CORK + "K = [1]", "'cork': K has 1 rows, but the model has 2"),
        (MATRICES + CORK + "K = [1, -2]", "cork gives some motion a negative strain energy"),
        (MATRICES + MOUNT + CORK + CORK, r"\[\[material\]\] 2: name is 'cork'"),
        (MATRICES + MOUNT, r"\[\[spring\]\] 1: there is no material 'cork'. Add a"),
        (
            MATRICES + MOUNT.replace("cork", "corc") + CORK,
            "no material 'corc'. Did you mean 'cork'",
        ),
        (MATRICES + MOUNT.replace("material", "materal") + CORK, "Did you mean 'material'"),
        (MATRICES + MOUNT.replace('"b"', '"c"') + CORK, r"\[\[spring\]\] 1: there is no DOF 'c'"),
        (MATRICES + MOUNT.replace("50", "-50") + CORK, r"\[\[spring\]\] 1: k .* not passive"),
        (MATRICES + CORK + '[damping]\nmaterial = "cork"\nbeta = 1', r"\[damping\]: .*'beta'"),
        (MATRICES + CORK + '[damping]\nmaterail = "cork"', "Did you mean 'material'"),
        (MATRICES + "K4 = [1, 2, 3]", "K4 has 3 rows"),
        (MATRICES + "K4 = [-1, -2]", "K4 .* positive diagonal"),
        (MATRICES + "K4 = [[1, 2], [2, 1]]", "K4 gives some motion a negative strain energy"),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_cause(text, clue):
    with pytest.raises(dp.DashpotError, match=f"^model.toml: .*{clue}") as caught:
        loaded(text)
    assert str(caught.value).count("model.toml") == 1


def test_a_doubt_names_the_material():
    with pytest.warns(dp.DashpotWarning, match="^model.toml: .*'cork': eta is a fraction"):
        loaded(law('type = "loss-factor"; eta = 20'))


def test_a_rayleigh_fit_says_what_materials_take_from_it():
    text = MATRICES + MOUNT + CORK + '[damping]\ntype = "rayleigh"\nzeta = 0.02\n'
    with pytest.warns(dp.DashpotWarning, match="Materials hold .* of mode"):
        loaded(text + "modes = [1, 2]")
    assert loaded(text + "frequency_hz = [1, 2]").damping.beta > 0
    assert loaded(text.replace("k = 50", "k = 1") + "modes = [1, 2]").damping.beta > 0


def mounted(n=2):
    parts = [dp.Mass(f"m{i}", m=1 + i) for i in range(n)]
    parts += [dp.Spring(f"m{i + 1}", f"m{i}", k=100 / 3) for i in range(n - 1)]
    parts += [dp.Spring("m0", "node", k=7, modulus=SERIES), dp.Spring("node", k=9, modulus=SERIES)]
    return dp.assemble([*parts, dp.Spring({"m0": 0.3, "m1": 2}, k=1 / 7, modulus=CORE)])


def with_layer(system):
    layer = dp.Material(K=np.diag(np.arange(system.n_dofs) / 7), modulus=CORE)
    return system.replace(materials=[layer, *system.materials])


MODELS = {
    "sample": lambda: dp.load(SAMPLE),
    "example": lambda: dp.load_example("rubber-mounts"),
    "springs": mounted,
    "springs and a matrix": lambda: with_layer(mounted()),
    "side files": lambda: with_layer(mounted(40)),
    "other labels": lambda: mounted().replace(dofs=["x", "y", "z"]),
    "another K": lambda: mounted().replace(K=np.ones((3, 3)) / 3),
    "another C": lambda: mounted().replace(C=np.eye(3), damping=dp.Rayleigh(alpha=1, beta=0.1)),
    "borrowed": lambda: dp.System(M=np.eye(3), K=np.eye(3) * 2, materials=mounted().materials),
    "complex": lambda: dp.System(M=np.eye(2), K=K + 1j * LINK / 3),
    "all of K": lambda: dp.shear_building(masses=[1, 2], stiffnesses=[9, 8], damping=CORE),
    "no terms": lambda: mounted().replace(damping=dp.Prony(static=2, moduli=[], times=[])),
    "no K": lambda: with_layer(dp.System(M=sparse.eye_array(40), K=sparse.csr_array((40, 40)))),
    "one place": lambda: dp.assemble(
        [dp.Mass("a", m=1), *(dp.Spring("a", k=2, modulus=law) for law in (SERIES, CORE))]
    ),
    "reduced": lambda: dp.reduce(with_layer(mounted(12)), count=3, inputs=["m0"]),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_loads_back_to_the_last_bit(name):
    system = MODELS[name]()
    dp.save(system, "saved.toml")
    copy = dp.load("saved.toml")
    assert tomllib.loads(Path("saved.toml").read_text())["format"] == 2
    assert (copy.dofs, copy.damping, copy.dampers) == (system.dofs, system.damping, system.dampers)
    for ours, theirs in zip(copy.materials, system.materials, strict=True):
        assert ours.modulus == theirs.modulus
        assert_array_equal(dense(ours.K), dense(theirs.K))
    for role in "MCK":
        assert_array_equal(dense(getattr(copy, role)), dense(getattr(system, role)))
    if name != "one place":
        assert material_labels(copy.materials) == material_labels(system.materials)


def test_study_keys_tell_materials_apart():
    base = dp.System(M=np.eye(2), K=K)
    fitted = dp.load(SAMPLE).materials[2].modulus
    laws = [dp.LossFactor(eta=0.1), dp.LossFactor(eta=0.2), CORE, replace(CORE, order=0.5), SERIES]
    laws += [replace(SERIES, times=[0.1, 0.02]), fitted, replace(fitted, frequency_hz=[0.5, 6])]
    systems = [base, base.replace(K=K * (1 + 0.1j)), *(base.replace(damping=x) for x in laws)]
    systems += [
        base.replace(materials=[dp.Material(K=part, modulus=x)]) for x in laws for part in (K, LINK)
    ]

    def key(system):
        return design_key(system, np.eye(2), None, has_drift=False, tolerance=1e-3)

    assert len(set(map(key, systems))) == len(systems)
    dp.save(systems[-1], "saved.toml")
    assert key(dp.load("saved.toml")) == key(systems[-1])


@pytest.mark.parametrize("name", ["K.mat", "K.npy", "K.mtx", "K.pch"])
def test_a_complex_stiffness(name):
    given = np.diag([4 + 0.2j, 9 + 0.9j])
    savemat("K.mat", {"K": given})
    np.save("K.npy", given)
    mmwrite("K.mtx", sparse.coo_array(given))
    Path("K.pch").write_text("DMIG,K,0,6,4\nDMIG,K,1,3,,1,3,4.0,0.2\nDMIG,K,2,3,,2,3,9.0,0.9\n")
    assert_allclose(dense(stiffness(dp.read_system(M="identity", K=name))), given)
    system = dp.read_system(M="identity", K=f"{name}:real", loss_factor=0.02)
    assert_allclose(dense(stiffness(system)), (1 + 0.02j) * given.real)


@pytest.fixture
def nastran():
    text = dmig("KAA", n1=4.0, n2=9.0) + dmig("MAA", n1=1.0, n2=1.0) + dmig("K4AA", n2=0.9)
    Path("fe.pch").write_text(text)
    return np.diag([4, 9 + 0.9j])


def test_the_advice_on_an_unused_k4_works(nastran):
    with pytest.warns(dp.DashpotWarning) as caught:
        dp.load("fe.pch")
    message = str(caught[-1].message)
    arguments = dict(re.findall(r"(\w+)='([^']+)'", message))
    assert_allclose(dense(stiffness(dp.read_system(**arguments))), nastran)
    both = dp.read_system(**arguments, loss_factor=0.02)
    assert_allclose(dense(stiffness(both)), nastran + 0.02j * nastran.real)
    with pytest.warns(dp.DashpotWarning, match="K4AA .* left out.* K4='fe.pch:K4AA'"):
        dp.read_system(M="fe.pch:MAA", K="fe.pch:KAA")
    assert not dp.read_system(M="fe.pch:MAA", K=re.findall("'([^']+)'", message)[-1]).materials
    text = '[matrices]\nM = "fe.pch:MAA"\nK = "fe.pch:KAA"\nK4 = "fe.pch:K4AA"'
    assert_allclose(dense(stiffness(loaded(text))), nastran)


def test_the_flags_of_structural_damping(nastran):
    def frf(*words):
        band = "--input", "2:3", "--output", "2:3", "--max-hz", "1", "--points", "1"
        return CliRunner().invoke(app, ["frf", *words, *band, "--out", "frf.npz"])

    def receptance():
        with np.load("frf.npz") as results:
            return results["receptance"].item()

    flags = shlex.split(re.search("give (--mass .*?), or", frf("fe.pch").stderr)[1])
    assert frf(*flags, "--loss-factor", "0.02").stderr == ""
    assert receptance() == pytest.approx(1 / (9 + 0.9j + 0.18j - 4 * np.pi**2))
    frf("fe.pch", "--loss-factor", "0.02")
    assert receptance() == pytest.approx(1 / (9 + 0.18j - 4 * np.pi**2))
    assert "[damping]" in frf("--example", "building", "--loss-factor", "0.02").stderr
    assert "one way only" in frf("fe.pch", "--k4", "fe.pch").stderr


def test_an_empty_k4_is_no_cause_for_a_warning(data_dir):
    path = data_dir / "nastran_op4/inboard.op4"
    files = {"M": f"{path}:MXX", "K": f"{path}:KXX"}
    assert not dp.read_system(**files).materials
    assert not dp.read_system(**files, K4=path).materials
    np.savez("fe.npz", MAA=np.eye(2), KAA=K, K4AA=0 * K)
    with pytest.warns(dp.DashpotWarning, match="took M = MAA, K = KAA and no damping. To choose"):
        dp.load("fe.npz")


def nearest_pole(system, s):
    """By inverse iteration with Newton's step, on the matrices that were read."""

    def Q(s):
        return s**2 * system.M + s * system.C + stiffness(system, s)

    x = np.ones(system.n_dofs, dtype=complex)
    slope, factor = (Q(s * 1.0001) - Q(s * 0.9999)) / (0.0002 * s), splu(sparse.csc_array(Q(s)))
    for _ in range(3):
        x = factor.solve(slope @ x) / np.linalg.norm(x)
    return s - (x @ (Q(s) @ x)) / (x @ (slope @ x))


@pytest.mark.parametrize(
    ("size", "omega"), [(168, 1920.743071 + 298.4879918j), (3360, 22090.9158 + 4651.640326j)]
)
def test_the_sandwich_beams_as_model_files(data_dir, size, omega):
    path = data_dir / f"nlevp/sandwich_beam_{size}.mat"
    system = loaded(
        f"[matrices]\nM = '{path}:M'\nK = '{path}:Ke'\n[[material]]\nK = '{path}:Kv'\n"
        'type = "fractional"\nstatic = 3.504e5\nglassy = 3.062e9\ntime = 8.23e-9\norder = 0.675'
    )
    assert nearest_pole(system, 1j * omega) == pytest.approx(1j * omega, rel=1e-6)


def test_the_concrete_structure_as_a_model_file(data_dir):
    path = data_dir / "nlevp/concrete.mat"
    text = (
        f"[matrices]\nM = '{path}:M_c1'\nK = '{path}:K_c1.real'\nC = '{path}:C_c1.imag'\n"
        '[damping]\ntype = "loss-factor"\neta = 0.04'
    )
    pole = -2.73508507 + 32.49473125j
    assert nearest_pole(loaded(text), pole) == pytest.approx(pole, rel=1e-8)
    with pytest.warns(dp.DashpotWarning, match="taken for rounding.*'FILE:K_c1.real'"):
        assert not loaded(text.replace(".real", "")).materials
