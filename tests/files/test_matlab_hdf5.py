import subprocess

import numpy as np
import pytest
from scipy import sparse

from dashpot import FileFormatError, load, read_matrix
from dashpot._files.matrices.binary import matlab_hdf5
from dashpot._files.matrices.formats import read_matrices
from dashpot._files.text import opened

h5py = pytest.importorskip("h5py")
A = np.random.default_rng(0).normal(size=(3, 4))


def put(group, name, value, kind="double"):
    if sparse.issparse(value):
        node, value = group.create_group(name), value.tocsc()
        node.update(data=value.data, ir=value.indices.astype("u8"), jc=value.indptr.astype("u8"))
        node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
    elif isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, item in value.items():
            put(node, field, item)
    else:
        if value.dtype.kind == "c":
            value = np.rec.fromarrays([value.real, value.imag], names="real,imag")
        node = group.create_dataset(name, data=value.T, compression="gzip")
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


@pytest.fixture
def saved(tmp_path):
    def save(fill):
        path = tmp_path / "model.mat"
        with h5py.File(path, "w", userblock_size=512) as file:
            fill(file)
        with path.open("r+b") as stream:
            stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
        return path

    return save


def dense(path):
    with opened(path) as file:
        return {m.name: sparse.csr_array(m.array).toarray() for m in read_matrices(file)}


def test_every_kind_of_variable_reads_back(saved):
    def fill(file):
        put(file, "s", {"A": A, "inner": {"S": sparse.csr_array(A)}})
        put(file, "Z", A * (1 + 2j))
        put(file, "L", (A > 0).astype("u1"), "logical")
        put(file, "F", A.astype(">f4"), "single")
        put(file, "text", np.array([[104, 105]], "u2"), "char")
        items = [[put(file, f"#refs#/{n}", n * A).ref] for n in (1, 2)]
        file.create_dataset("c", data=items, dtype=h5py.ref_dtype).attrs["MATLAB_class"] = "cell"
        put(file, "many", {}).create_dataset("K", data=items, dtype=h5py.ref_dtype)

    expected = {"s.A": A, "s.inner.S": A, "Z": A * (1 + 2j), "L": A > 0, "F": A.astype("f4")}
    expected |= {"c{1}": A, "c{2}": 2 * A, "many(1).K": A, "many(2).K": 2 * A}
    np.testing.assert_equal(dense(saved(fill)), expected)


def test_a_model_in_a_struct(saved):
    system = load(saved(lambda file: put(file, "model", {"M": np.eye(3), "K": A @ A.T})))
    np.testing.assert_array_equal(system.K, A @ A.T)


def test_public_files(data_dir):
    expected = {"a1x2": [[1, 2]], "a2x1": [[1], [2]], "a2x2": [[1, 3], [4, 2]]}
    found = dense(data_dir / "matlab/v73_array.mat")
    assert {name: array.tolist() for name, array in found.items()} == expected
    random = np.array([[0, 6, 0], [8, 0, 1], [0, 0, 9]])
    expected = {"eye": np.eye(20), "random": random, "complex": random * (1 + 1j)}
    expected |= {"logical": np.eye(5), "zeros": np.zeros((20, 20))}
    found = dense(data_dir / "matlab/v73_sparse.mat")
    np.testing.assert_equal(found, {f"sparse_{name}": array for name, array in expected.items()})


def linked(file):
    file["K"] = h5py.ExternalLink("other.mat", "/K")


def kept_outside(file):
    node = file.create_dataset("K", (2, 2), "f8", external=[("other.bin", 0, 32)])
    node.attrs["MATLAB_class"] = "double"


def oversized(file):
    file.create_dataset("K", (10**6, 10**6), "f8", chunks=(9, 9)).attrs["MATLAB_class"] = "double"


def misindexed(file):
    put(file, "K", sparse.csr_array(A))["ir"][0] = 99


@pytest.mark.parametrize(
    ("fill", "message"),
    [(linked, "link"), (kept_outside, "another file"), (oversized, "claims"), (misindexed, "< 3")],
)
def test_faults_are_named(saved, fill, message):
    with pytest.raises(FileFormatError, match=message):
        read_matrix(saved(fill))


def test_damage_gives_a_matrix_or_a_format_error(saved):
    path = saved(lambda file: put(file, "K", sparse.csr_array(A)))
    whole, rng = path.read_bytes(), np.random.default_rng(1)
    for length in (200, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(FileFormatError, match="cut short"):
            read_matrix(path)
    for _ in range(4):
        content = np.frombuffer(whole, "u1").copy()
        content[rng.choice(np.flatnonzero(content)[130:], 2)] = rng.integers(256, size=2)
        path.write_bytes(content)
        try:
            assert read_matrix(path).ndim == 2
        except FileFormatError as error:
            assert path.name in str(error)


def test_failures_of_the_library_are_explained(saved, monkeypatch, tmp_path):
    path = saved(lambda file: put(file, "K", A))
    monkeypatch.setattr(matlab_hdf5, "_WORKER", tmp_path / "worker.py")
    (tmp_path / "worker.py").write_text("import os; os._exit(139)")
    with pytest.raises(FileFormatError, match="exit code 139"):
        read_matrix(path)

    def hang(*arguments, timeout, **options):
        raise subprocess.TimeoutExpired("worker", timeout)

    monkeypatch.setattr(subprocess, "run", hang)
    with pytest.raises(FileFormatError, match="after 30 s"):
        read_matrix(path)
    monkeypatch.setattr(matlab_hdf5, "find_spec", lambda name: None)
    with pytest.raises(FileFormatError, match="pip install h5py"):
        read_matrix(path)
