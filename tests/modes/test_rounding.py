"""What a printed K leaves in doubt reaches every result, and an exact K is left in peace."""

import warnings
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import dashpot as dp
from gallery import beam, pole_mismatch
from realistic.models import frame
from sweep.families import rotor, true_poles


def mast(n_elements=1100, length=11.0, EI=2.5914e7):
    h = length / n_elements
    k = beam(1, clamped=False, length=h, EI=EI)[1]
    at = 2 * np.arange(n_elements)[:, None] + np.arange(4)
    places = np.repeat(at, 4, 1).ravel(), np.tile(at, 4).ravel()
    K = sparse.csr_array((np.tile(k.ravel(), n_elements), places))[2:, 2:]
    M = sparse.diags_array(np.tile([78.5 * h, 0.0], n_elements)).tocsr()
    return dp.System(M=M, K=K, damping=dp.Rayleigh(alpha=0.7, beta=0), precision=5e-12)


TIP, T = 2198, np.linspace(0, 60, 301)
STATIC = {
    "sweep": lambda system: dp.frequency_response(
        system, omega=np.linspace(0.1, 50, 200), inputs=TIP, outputs=TIP
    ).receptance[0, 0, 0],
    "history": lambda system: dp.time_response(
        system, T, force={TIP: np.minimum(T / 10, 1)}, outputs=TIP
    ).displacement[0, -1],
    "reduced": lambda system: dp.frequency_response(
        dp.reduce(system, count=5, inputs=TIP), omega=0.1, inputs=TIP, outputs=TIP
    ).receptance[0, 0, 0],
}


@pytest.mark.parametrize("name", STATIC)
def test_a_clamped_mast_is_held_and_its_doubt_is_told(name):
    with pytest.warns(dp.DashpotWarning, match="Rounding K to 5e-12"):
        found = STATIC[name](mast())
    assert abs(found) == pytest.approx(11**3 / (3 * 2.5914e7), rel=1e-3)


def test_a_fixed_frame_with_stiff_links_has_no_rigid_modes():
    model = frame(np.random.default_rng(3), 10, 1, 21, feature="links")
    exact = dp.real_modes(model.system(is_sparse=True), count=2).omega
    rounded = model.system(is_sparse=True).replace(precision=5e-9)
    with pytest.warns(dp.DashpotWarning, match="can move the frequency"):
        assert dp.real_modes(rounded, count=2).omega == pytest.approx(exact, rel=1e-5)


def test_a_penalty_link_printed_with_six_digits_warns(tmp_path):
    (tmp_path / "K.txt").write_text("1.00003e+11 -1e+11\n-1e+11 1.00003e+11\n")
    (tmp_path / "M.txt").write_text("20000 0\n0 20000\n")
    system = dp.read_system(M=tmp_path / "M.txt", K=tmp_path / "K.txt")
    for analysis in (dp.real_modes, dp.complex_modes, lambda s: dp.frequency_response(s, omega=3)):
        with pytest.warns(dp.DashpotWarning, match="6 digits.*1.95 Hz by up to 17%"):
            analysis(system)


@pytest.mark.parametrize(
    ("n_elements", "length", "inertia"),
    list(product([10, 20, 50, 100], [2.0, 4.0, 5.0, 10.0], [8.356e-5, 1.943e-5, 2.313e-4])),
)
def test_an_exact_beam_is_not_called_rounded(n_elements, length, inertia):
    EI = 2.1e11 * inertia
    M, K = beam(n_elements, clamped=True, length=length, EI=EI, mass_per_length=42.2)
    expected = 1.8751040687**2 * np.sqrt(EI / 42.2) / length**2
    assert dp.real_modes(dp.System(M=M, K=K)).omega[0] == pytest.approx(expected, rel=2e-6)


def test_a_long_rounded_chain_responds_without_a_warning():
    rng = np.random.default_rng(0)
    exact = dp.shear_building(
        masses=np.ones(2100),
        stiffnesses=1e8 * rng.uniform(0.7, 1.3, 2100),
        damping=dp.Rayleigh(alpha=0.2, beta=1e-4),
    )
    K = exact.K.copy()
    K.data = np.array([float(f"{value:.8e}") for value in K.data])
    rounded = exact.replace(K=K, precision=5e-9)
    omega = np.linspace(1, 40, 200)
    ours = dp.frequency_response(rounded, omega=omega, inputs=2099, outputs=2099).receptance[0, 0]
    for w, found in zip(omega[::20], ours[::20], strict=True):
        dynamic = (1 + 1e-4j * w) * K + (0.2j * w - w**2) * exact.M
        assert found == pytest.approx(spsolve(dynamic, np.eye(1, 2100, 2099)[0])[-1], rel=1e-4)


def test_a_sweep_blames_links_that_are_too_stiff():
    model = frame(np.random.default_rng(0), 2, 1, 10)
    floors = [(a - 3, a, 1e21) for a, _ in model.places]
    system = model.system(is_sparse=True).replace(K=model.K + model.links(floors))
    refusal = pytest.raises(dp.AccuracyError, match="Soften very stiff links")
    with pytest.warns(dp.DashpotWarning, match="Rounding K"), refusal:
        dp.frequency_response(system, frequency_hz=np.linspace(0.05, 5, 100), inputs=57, outputs=57)


def test_a_beam_printed_with_five_digits_warns(tmp_path):
    M, K = beam(30, clamped=True, length=31.7, EI=2.1e11 * 3.137e-3, mass_per_length=217.3)
    np.savetxt(tmp_path / "M.csv", M, delimiter=",")
    np.savetxt(tmp_path / "K.csv", K, fmt="%.4e", delimiter=",")
    with pytest.warns(dp.DashpotWarning, match="5 digits"):
        dp.real_modes(dp.read_system(M=tmp_path / "M.csv", K=tmp_path / "K.csv"), count=2)


@pytest.mark.parametrize("n_elements", [4, 8])
@pytest.mark.parametrize("speed", [40, 250])
def test_a_printed_rotor_that_is_free_along_its_axis_is_no_mechanism(speed, n_elements):
    lateral = rotor(n_elements, ky=0.6, seal=300.0)(speed)
    strokes = np.diff(np.eye(n_elements + 1), axis=0)
    axial = [np.diag(1 + np.arange(n_elements + 1) % 3 * 10 / 7), 0 * strokes.T @ strokes]
    axial.append(strokes.T @ np.diag(3e9 / (3 + np.arange(n_elements))) @ strokes)
    printed = np.vectorize(lambda x: float(f"{x:.5e}"))
    M, C, K = (printed(sparse.block_diag(x).toarray()) for x in zip(lateral, axial, strict=True))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Rounding K to 5e-06")
        poles = dp.complex_modes(dp.System(M=M, C=C, K=K, precision=5e-6)).poles
    assert np.count_nonzero(poles == 0) == 2
    true = true_poles(M, C, K, 300)
    assert pole_mismatch(poles, true[(np.abs(true) > 50) & (np.abs(true) < 5e3)]) < 1e-8
