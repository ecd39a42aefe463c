import struct

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from dashpot import DashpotWarning, FileFormatError, ModelError, load, read_matrix, read_system

M = np.diag([2.0, 1.0])
K = np.array([[30.0, -10.0], [-10.0, 10.0]])
C = np.diag([0.5, 0.25])


@pytest.fixture
def saved(tmp_path):
    def write(**variables):
        savemat(tmp_path / "model.mat", variables, do_compression=True)
        return tmp_path / "model.mat"

    return write


def assert_model(system, damping=C):
    for found, expected in ((system.M, M), (system.C, damping), (system.K, K)):
        np.testing.assert_array_equal(sparse.csr_array(found).toarray(), expected)


def test_plain_names_need_no_warning(saved):
    assert_model(load(saved(M=M, C=C, K=sparse.csc_array(K), m=1.0, k=3.0, note="text")))
    assert_model(load(saved(model={"M": M, "C": C, "K": K.astype(np.int16)})))


@pytest.mark.parametrize(
    "names", ["M D K", "M B K", "M E K", "Mr Cr Kr", "MM CC KK", "mass damping stiffness"]
)
def test_other_names_are_reported(saved, names):
    m, c, k = names.split()
    with pytest.warns(DashpotWarning, match=f"M = {m}, C = {c}, K = {k}"):
        assert_model(load(saved(**{"C": np.ones((1, 2)), m: M, c: C, k: K})))


def test_possible_damping_is_not_dropped_silently(saved):
    with pytest.warns(DashpotWarning, match="no damping. Left out Cvisc"):
        assert_model(load(saved(M=M, K=K, Cvisc=C)), damping=0 * C)


@pytest.mark.parametrize("names", ["M K C D", "M1 K1 M2 K2", "M D C", "K D"])
def test_ambiguity_lists_the_candidates(saved, names):
    with pytest.raises(FileFormatError, match=rf"{names.split()[-1]} \(2x2\).*model.mat:NAME"):
        load(saved(**dict.fromkeys(names.split(), K)))


def test_matrices_can_be_named(saved):
    path = saved(M=M, D=C, C=K, parts=np.array([K, "text"], dtype=object))
    assert_model(read_system(M=path, C=f"{path}:D", K=f"{path}:C"))
    np.testing.assert_array_equal(read_matrix(path, name="parts{1}"), K)
    with pytest.raises(FileFormatError, match="no matrix is named 'X'"):
        read_matrix(path, name="X")


def test_single_precision_is_noted_unless_round(saved):
    assert load(saved(M=M, K=(K / 7).astype(np.float32))).precision == 2.0**-24
    assert load(saved(M=M, K=K.astype(np.float32))).precision is None


@pytest.mark.filterwarnings("error")
def test_objects_are_skipped_in_silence(saved):
    def element(kind, data):
        return struct.pack("=II", kind, len(data)) + data + bytes(-len(data) % 8)

    path = saved(M=M, C=C, K=K)
    flags = element(6, struct.pack("=II", 17, 0))
    names = b"".join(element(1, name) for name in (b"title", b"MCOS", b"string"))
    path.write_bytes(path.read_bytes() + 2 * element(14, flags + names + element(14, b"")))
    assert_model(load(path))


def test_version_4(tmp_path):
    path = tmp_path / "old.mat"
    savemat(path, {"M": M, "C": C, "K": sparse.csc_array(K)}, format="4")
    assert_model(load(path))
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(FileFormatError, match="cut short"):
        load(path)


@pytest.mark.parametrize("compress", [False, True])
def test_damage_gives_a_matrix_or_a_format_error(tmp_path, compress):
    path = tmp_path / "model.mat"
    variables = {"s": {"M": M, "name": "beam"}, "K": sparse.csc_array(K)}
    savemat(path, variables, do_compression=compress)
    whole = path.read_bytes()
    for length in range(0, len(whole) - 8, 7):
        path.write_bytes(whole[:length])
        with pytest.raises(FileFormatError):
            read_matrix(path, name="K")
    rng = np.random.default_rng(0)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[rng.integers(116, len(whole))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert read_matrix(path, name="K").ndim == 2
        except FileFormatError as error:
            assert "model.mat" in str(error)


@pytest.mark.parametrize(
    ("file", "name", "trace"),
    [
        ("nlevp/hospital_KD.mat", "D", 70.66697688),
        ("nlevp/cd_player.mat", "K", -1947644.439),
        ("nlevp/concrete.mat", "C_c1", 412231.5j),
        ("hb/bcsstm01.mat", None, 3600),
        ("matlab/WingBeamforMAC.mat", "Mr", 13859.38322),
    ],
)
def test_public_matrices(data_dir, file, name, trace):
    assert read_matrix(data_dir / file, name=name).trace() == pytest.approx(trace, rel=1e-7)


def test_public_models(data_dir):
    shaft = load(data_dir / "nlevp/shaft.mat")
    assert shaft.K.trace() == pytest.approx(1.946786622e11, rel=1e-9)
    assert shaft.C.trace() == pytest.approx(0.008000000084, rel=1e-9)
    with pytest.warns(DashpotWarning, match=r"Left out Mr \(75x75\), Kr"):
        load(data_dir / "matlab/WingBeamforMAC.mat")
    with pytest.warns(DashpotWarning, match="K_c1"), pytest.raises(ModelError, match="complex"):
        load(data_dir / "nlevp/concrete.mat")
