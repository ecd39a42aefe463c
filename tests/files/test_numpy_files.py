import io

import numpy as np
import pytest
from scipy import sparse

from dashpot import DashpotWarning, FileFormatError, load, read_matrix

A = np.random.default_rng(0).normal(size=(4, 6)) * (np.arange(24).reshape(4, 6) % 3 > 0)
LAYOUTS = ["csr", "csc", "coo", "bsr", "dia"]


def saved(save, *arrays, **options):
    stream = io.BytesIO()
    save(stream, *arrays, **options)
    return stream.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, reader=read_matrix):
        (tmp_path / "matrix").write_bytes(content)
        return reader(tmp_path / "matrix")

    return read


@pytest.mark.parametrize("dtype", ["f8", ">f8", "f4", "i2", "?", "c16"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_dense_round_trip(read, dtype, order, save):
    array = np.array(9 * A, dtype, order=order)
    np.testing.assert_array_equal(read(saved(save, array)), array)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sparse_round_trip(read, layout):
    matrix = read(saved(sparse.save_npz, sparse.csr_array(A).asformat(layout)))
    np.testing.assert_array_equal(matrix.toarray(), A)


def test_pickles_are_never_loaded(read):
    with pytest.raises(FileFormatError, match="save_npz"):
        read(saved(np.save, sparse.csr_array(A)))
    with pytest.warns(DashpotWarning, match="left out C: pickled"):
        system = read(saved(np.savez, M=np.eye(4), K=A @ A.T, C=sparse.eye_array(4)), load)
    np.testing.assert_array_equal(system.K, A @ A.T)


def test_claims_are_checked(read):
    with pytest.raises(FileFormatError, match="damaged or cut short"):
        read(saved(np.save, A).replace(b"6), }" + b" " * 9, b"6000000000), }"))
    with pytest.raises(FileFormatError, match=r"more data.*\(4, 5\)"):
        read(saved(np.save, A).replace(b"6), }", b"5), }"))
    with pytest.raises(FileFormatError, match="several arrays"):
        read(saved(np.save, A) * 2)
    parts = {"format": "csr", "data": [1.0], "indptr": [0, 1, 1]}
    with pytest.raises(FileFormatError, match="damaged"):
        read(saved(np.savez, shape=[2, 2], indices=[7], **parts))
    with pytest.raises(FileFormatError, match="claims"):
        read(saved(np.savez, shape=[2, 10**12], indices=[1], **parts))


@pytest.mark.parametrize(
    "whole",
    [saved(np.save, A), saved(np.savez_compressed, A), saved(sparse.save_npz, sparse.csr_array(A))],
    ids=["npy", "npz", "sparse"],
)
def test_damage_gives_a_matrix_or_a_format_error(read, whole):
    for length in range(0, len(whole), 7):
        with pytest.raises(FileFormatError):
            read(whole[:length])
    rng = np.random.default_rng(1)
    for _ in range(200):
        content = bytearray(whole)
        content[rng.integers(len(whole))] = rng.integers(256)
        try:
            assert read(content).shape == A.shape
        except FileFormatError as error:
            assert "matrix" in str(error)
