"""The public MATLAB models, against the answers that are published with them."""

import numpy as np
import pytest
from scipy import sparse

from dashpot import read_matrix


@pytest.fixture
def modes(cli_json, data_dir):
    def analyze(file, **matrices):
        path = data_dir / file
        flags = [
            f"--{flag}={name if name == 'identity' else f'{path}:{name}'}"
            for flag, name in matrices.items()
        ]
        return cli_json("analyze", *(flags or [path]))["modes"]

    return analyze


def poles(modes):
    return np.array([complex(*pole) for mode in modes for pole in mode["poles"]])


def test_shaft(modes):
    found = modes("nlevp/shaft.mat")
    lowest = [mode["omega"] for mode in found[:4]]
    assert lowest == pytest.approx([56.292697, 355.41134, 1000.5259, 1968.5996], rel=1e-7)
    assert len(poles(found)) == 398 and "unstable" not in {mode["kind"] for mode in found}


def test_hospital(modes):
    found = poles(modes("nlevp/hospital_KD.mat", mass="identity", stiffness="K", damping="D"))
    expected = [-0.26180228 + 5.22986202j, -0.26568425 + 5.89231882j]
    assert found[found.imag > 0][:2] == pytest.approx(expected, abs=1e-8)


def test_cd_player(modes):
    found = poles(modes("nlevp/cd_player.mat", mass="identity", stiffness="K", damping="D"))
    assert (len(found), found.imag.any(), sum(found.real > 0)) == (120, False, 57)


def test_wing(modes):
    found = modes("matlab/WingBeamforMAC.mat", mass="Mr", stiffness="Kr")
    lowest = [mode["frequency_hz"] for mode in found[:4]]
    assert lowest == pytest.approx([22.42946, 97.44969, 189.9238, 238.7394], rel=1e-6)


def test_the_identity_is_never_assumed(cli_error, data_dir):
    assert "identity" in cli_error("analyze", data_dir / "nlevp/hospital_KD.mat")


def test_a_complex_damping_matrix_is_refused(cli_error, data_dir):
    path = data_dir / "nlevp/concrete.mat"
    flags = f"--mass={path}:M_c1", f"--stiffness={path}:K_c1", f"--damping={path}:C_c1"
    assert "multiplied by i, name it as 'FILE:C_c1.imag'" in cli_error("analyze", *flags)


@pytest.mark.parametrize(
    ("reference", "size", "nnz", "trace"),
    [
        ("nlevp/hospital_KD.mat:K", 24, 576, 55810.53021),
        ("nlevp/hospital_KD.mat:D", 24, 576, 70.66697688),
        ("nlevp/shaft.mat:M", 400, 199, 0.0267964463),
        ("nlevp/shaft.mat:C", 400, 1, 0.008000000084),
        ("nlevp/shaft.mat:K", 400, 1990, 1.946786622e11),
        ("nlevp/cd_player.mat:K", 60, 120, -1947644.439),
        ("nlevp/cd_player.mat:D", 60, 60, 0),
        ("nlevp/concrete.mat:M_c1", 2472, 1475, 833.894893),
        ("nlevp/concrete.mat:C_c1", 2472, 36, 412231.5j),
        ("nlevp/concrete.mat:K_c1", 2472, 45220, 1.01864162e11 + 22.22134787j),
        ("hb/bcsstm01.mat", 48, 24, 3600),
        ("matlab/WingBeamforMAC.mat:K", 141, 1627, 1.405761176e13),
        ("matlab/WingBeamforMAC.mat:M", 141, 1537, 16273.46746),
        ("matlab/WingBeamforMAC.mat:Kr", 75, 1007, 1.1154384e13),
        ("matlab/WingBeamforMAC.mat:Mr", 75, 1023, 13859.38322),
    ],
)
def test_listed_values(data_dir, reference, size, nnz, trace):
    matrix = sparse.csr_array(read_matrix(data_dir / reference))
    assert (matrix.shape, matrix.count_nonzero()) == ((size, size), nnz)
    assert matrix.trace() == pytest.approx(trace, rel=1e-8)
