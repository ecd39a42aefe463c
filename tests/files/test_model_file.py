import numpy as np
import pytest
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import savemat

import dashpot as dp
from dashpot import load, load_example, save
from dashpot._files.examples import example_names
from dashpot._files.matrices.plain import matrix_market

BUILDING = "[building]\nmasses = [2, 2, 1]\nstiffnesses = [300, 200, 100]\n"
RAYLEIGH = BUILDING + '[damping]\ntype = "rayleigh"\n'
CART = '[[mass]]\ndof = "cart"\nm = 2\n[[spring]]\nbetween = ["ground", "cart"]\nk = 8\n'
M = np.diag([2.0, 2, 1])
K = np.array([[500.0, -200, 0], [-200, 300, -100], [0, -100, 100]])


@pytest.fixture
def model(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "model.toml").write_bytes(text.encode(encoding))
        return load(tmp_path / "model.toml")

    return read


def dense(matrix):
    return sparse.csr_array(matrix).toarray()


def modal_ratios(system):
    squares, shapes = scipy.linalg.eigh(dense(system.K), dense(system.M))
    return np.diag(shapes.T @ dense(system.C) @ shapes) / (2 * np.sqrt(squares))


def assert_round_trip(system, path):
    save(system, path)
    copy = load(path)
    for name in "MCK":
        np.testing.assert_array_equal(dense(getattr(copy, name)), dense(getattr(system, name)))
    for name in ("dofs", "dampers", "damping", "title", "length_unit", "precision"):
        assert getattr(copy, name) == getattr(system, name)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_building(model, encoding):
    text = f'title = "Tür"\n{BUILDING}[[damper]]\nweights = {{floor1 = 2, floor3 = -1}}\nc = 3\n'
    system = model(text.replace("\n", "\r\n"), encoding)
    assert system.title == "Tür"
    np.testing.assert_array_equal(dense(system.K), K)
    np.testing.assert_array_equal(dense(system.C), 3 * np.outer([2, 0, -1], [2, 0, -1]))


def test_dofs_order_the_elements(model):
    system = model(f'dofs = ["top", "cart"]\n{CART}[[spring]]\nbetween = ["top", "cart"]\nk = 1')
    np.testing.assert_array_equal(dense(system.K), [[1, -1], [-1, 9]])
    np.testing.assert_array_equal(dense(system.M), np.diag([0, 2]))


def test_matrices_inline_and_beside_the_file(model, tmp_path):
    savemat(tmp_path / "fe.mat", {"Kr": K, "K": 2 * K})
    system = model('[matrices]\nM = [2, 2, 1]\nK = "fe.mat:Kr"\n')
    np.testing.assert_array_equal(dense(system.K), K)
    np.testing.assert_array_equal(dense(system.M), M)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ('type = "rayleigh"\nzeta = [0.02, 0.04]\nmodes = [3, 1]', {2: 0.02, 0: 0.04}),
        ('type = "caughey"\nzeta = 0.03\nmodes = [1, 2, 3]', {0: 0.03, 1: 0.03, 2: 0.03}),
        ('type = "modal"\nzeta = [0.01, 0.02, 0.05]', {0: 0.01, 1: 0.02, 2: 0.05}),
    ],
)
def test_damping_reaches_its_targets(model, tmp_path, table, expected):
    system = model(f"{BUILDING}[damping]\n{table}")
    assert modal_ratios(system)[list(expected)] == pytest.approx(list(expected.values()))
    assert_round_trip(system, tmp_path / "copy.toml")


@pytest.mark.parametrize(
    "structure",
    [BUILDING, f'dofs = ["floor1", "b", "floor3"]\n[matrices]\nM = [2, 2, 1]\nK = {K.tolist()}\n'],
)
def test_exclusions(model, structure):
    system = model(
        f'{structure}[damping]\ntype = "rayleigh"\nalpha = 0.5\nbeta = 0.25\n'
        'exclude = [{between = ["floor1", "ground"]}, {dof = "floor3"}]'
    )
    expected = 0.5 * np.diag([2, 2, 0]) + 0.25 * (K - np.diag([300, 0, 0]))
    np.testing.assert_allclose(dense(system.C), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 3\n[future]", "format 3.*Upgrade"),
        (BUILDING.replace("masses", "mases"), r"\[building\].*Did you mean 'masses'"),
        (BUILDING + 'title = "late"', "top of the file"),
        (BUILDING + CART, "found building and mass"),
        (BUILDING.replace("300", '"300"'), "entry 1 of stiffnesses"),
        (BUILDING.replace("300", "nan"), "finite"),
        (BUILDING.replace("300", ".5"), "line 3.*digit on each side"),
        (BUILDING + '[[damper]]\nbetween = ["ground", "flor1"]\nc = 1', "Did you mean 'floor1'"),
        (BUILDING + "[damper]\nc = 1", "double brackets"),
        (CART.replace('"ground"', '"Ground"'), "Did you mean 'ground'"),
        (CART.replace("m = 2", "m = -2"), r"\[\[mass\]\] 1"),
        (RAYLEIGH + "alpha = 1\nzeta = 0.02", "either"),
        (RAYLEIGH + "zeta = 0.02\nmodes = [0, 1]", "count from 1"),
        (RAYLEIGH + 'beta = 1\nexclude = [{between = ["ground", "floor2"]}]', "no spring"),
        ("[matrices]\nM = [1, 1]\nK = [[2], [-1, 2]]", "row 1 has 1"),
        ('[matrices]\nM = [1, 1]\nK = "absent.mtx"', "no such file"),
    ],
)
def test_faults_are_named(model, text, message):
    with pytest.raises((dp.FileFormatError, dp.ModelError), match=message):
        model(text)


@pytest.mark.parametrize("name", example_names())
def test_examples_round_trip(name, tmp_path):
    assert_round_trip(load_example(name), tmp_path / "copy.toml")


def test_examples_do_what_their_comments_say():
    def omega(name):
        system = load_example(name)
        return np.sqrt(np.abs(scipy.linalg.eigvalsh(dense(system.K), dense(system.M))))

    assert omega("two-carts") == pytest.approx([10, 20])
    assert omega("free-beam")[:3] / (2 * np.pi) == pytest.approx([0, 0, 35.19], abs=0.05)
    assert 2 * np.pi / omega("isolated")[0] == pytest.approx(2.5, abs=0.05)
    frame = load_example("building").replace(dampers=())
    assert modal_ratios(frame)[[0, 2]] == pytest.approx(0.02)


@settings(max_examples=30)
@given(
    size=st.sampled_from([1, 3, 40]),
    seed=st.integers(0, 99),
    title=st.text(max_size=8),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
    is_chain=st.booleans(),
)
def test_any_system_round_trips(tmp_path_factory, size, seed, title, form, is_chain):
    rng = np.random.default_rng(seed)
    chain = dp.shear_building(masses=rng.uniform(1, 2, size), stiffnesses=rng.uniform(1, 2, size))
    noise = rng.normal(size=(size, size))
    system = dp.System(
        M=form(dense(chain.M)),
        K=form(dense(chain.K) if is_chain else np.round(noise @ noise.T + np.eye(size), 6)),
        C=None if is_chain else form(noise),
        dofs=[f'n "{index}".x' for index in range(size)],
        damping=dp.Rayleigh(alpha=rng.random(), beta=rng.random()),
        dampers=[dp.Damper(0, c=rng.random()), dp.Damper({size - 1: 0.3}, c=1)],
        precision=1e-7 if seed % 2 else None,
        length_unit="mm",
        title=title,
    )
    assert_round_trip(system, tmp_path_factory.mktemp("saved") / "model.toml")


def test_a_damper_can_be_added_to_a_saved_file(model, tmp_path):
    save(model(CART), tmp_path / "saved.toml")
    added = '[[damper]]\nbetween = ["ground", "cart"]\nc = 3\n'
    assert dense(model((tmp_path / "saved.toml").read_text() + added).C).tolist() == [[3]]


def test_a_long_list_of_labels_is_not_taken_for_a_table(tmp_path):
    unit = sparse.eye_array(30_000, format="csr")
    system = dp.System(M=unit, K=unit, dofs=[f"node {row}" for row in range(30_000)])
    save(system, tmp_path / "model.txt")
    assert load(tmp_path / "model.txt").dofs == system.dofs


def test_a_failed_save_changes_nothing(tmp_path, monkeypatch):
    save(dp.System(M=np.eye(300), K=np.eye(300)), tmp_path / "model.toml")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def fill_the_disk(array, stream):
        stream.write(b"part")
        if array[0, 0] == 3:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(matrix_market, "write", fill_the_disk)
    with pytest.raises(dp.FileFormatError, match="No space"):
        save(dp.System(M=2 * np.eye(300), K=3 * np.eye(300)), tmp_path / "model.toml")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
