import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import eigvalsh_tridiagonal

import dashpot as dp
from dashpot._linalg.factorising import choice, pardiso
from dashpot._linalg.sparse import lowest_modes
from gallery import beam, pole_mismatch


def chain(n, *, is_free=False):
    K = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tolil()
    K[-1, -1], K[0, 0] = 1, 1 if is_free else 2
    return 1e4 * K.tocsr()


def grid(*, is_free=False, massless=False):
    K = sparse.kronsum(chain(12, is_free=True), 1.3 * chain(15, is_free=is_free), format="csr")
    masses = np.random.default_rng(0).uniform(1, 2, 180)
    return sparse.diags_array(masses * (np.arange(180) % 3 > 0 if massless else 1)).tocsr(), K


def beams(*, clamped):
    M, K = beam(60, clamped=clamped)
    return sparse.csr_array(M), sparse.csr_array(K)


def penalised():
    M, K = grid(is_free=True)
    return M, K + sparse.diags_array(1e36 * (np.arange(180) < 5))


def tied():
    M, K = grid()
    ties = sparse.csr_array(([1e4, -1e4, 1e4, -1e4], ([0, 0, 1, 1], [20, 170, 33, 90])), (2, 180))
    return sparse.block_diag([M, np.zeros((2, 2))]), sparse.block_array([[K, ties.T], [ties, None]])


STRUCTURES = {
    "held": grid,
    "free": lambda: grid(is_free=True),
    "massless": lambda: grid(massless=True),
    "free and massless": lambda: grid(is_free=True, massless=True),
    "cantilever": lambda: beams(clamped=True),
    "free beam": lambda: beams(clamped=False),
    "penalty": penalised,
    "multipliers": tied,
}


def damping_of(name, M, K):
    n = M.shape[0]
    rayleigh = dp.Rayleigh(alpha=0.2, beta=1e-6 * (K.max() < 1e30 and bool(K.diagonal().all())))
    dampers = [dp.Damper(30, c=40), dp.Damper(100, 50, c=3e3)]
    rng = np.random.default_rng(1)
    spread = sparse.diags_array(M.diagonal() * rng.uniform(0, 8, n))
    skew = sparse.diags_array(np.sqrt(M.diagonal()[1:] * M.diagonal()[:-1]), offsets=1)
    return {
        "none": {},
        "rayleigh": {"damping": rayleigh},
        "dampers": {"damping": rayleigh, "dampers": dampers},
        "internal": {"dampers": dampers[1:]},
        "modal": {"damping": dp.ModalDamping(zeta=[0.05, 0.02]), "dampers": dampers[:1]},
        "plain": {"C": dp.System(M=M, K=K, damping=rayleigh, dampers=dampers).C},
        "general": {"C": spread},
        "gyroscopic": {"C": spread + 5 * (skew - skew.T)},
    }[name]


@pytest.fixture(params=["scipy", "pardiso"])
def factoriser(request, monkeypatch):
    monkeypatch.setattr(choice, "_TINY", 0)
    if request.param == "scipy":
        monkeypatch.setattr(pardiso, "library", lambda: None)
    else:
        request.getfixturevalue("with_pardiso")


@pytest.mark.parametrize("structure", STRUCTURES)
def test_real_modes_match_the_dense_solver(structure, factoriser):
    M, K = STRUCTURES[structure]()
    system = dp.System(M=M, K=K)
    found = dp.real_modes(system, count=10, method="sparse")
    expected = dp.real_modes(system, method="dense").omega
    np.testing.assert_allclose(found.omega, expected[:10], rtol=1e-8)
    np.testing.assert_allclose(found.shapes.T @ M @ found.shapes, np.eye(10), atol=1e-9)
    assert found.is_count_confirmed or structure == "multipliers"
    below = dp.real_modes(system, max_omega=expected[24:26].mean(), method="sparse")
    np.testing.assert_allclose(below.omega, expected[:25], rtol=1e-8)


@pytest.mark.parametrize(
    "damping",
    ["none", "rayleigh", "dampers", "internal", "modal", "plain", "general", "gyroscopic"],
)
@pytest.mark.parametrize("structure", STRUCTURES)
def test_poles_match_the_dense_solver(structure, damping):
    M, K = STRUCTURES[structure]()
    system = dp.System(M=M, K=K, **damping_of(damping, M, K))
    found = dp.complex_modes(system, count=8, method="sparse")
    expected = dp.complex_modes(system, count=8)
    assert len(found.omega) == 8
    slower = expected.poles[expected.pole_index[:, 0]]
    # Modal damping reaches the higher modes only as the basis holds them.
    assert pole_mismatch(found.poles, slower) < (1e-4 if damping == "modal" else 1e-7)
    assert found.poles.real.max() <= 0
    assert found.backward_error.max() < 1e-11


def test_an_unsymmetric_stiffness(factoriser):
    M, K = grid()
    skew = sparse.eye_array(180, k=1) * 60
    system = dp.System(M=M, K=K + skew - skew.T, dampers=[dp.Damper(7, c=50)])
    found = dp.complex_modes(system, max_frequency_hz=12, method="sparse")
    expected = dp.complex_modes(system, max_frequency_hz=12)
    assert len(found.omega) == len(expected.omega) > 4
    assert pole_mismatch(found.poles, expected.poles) < 1e-8
    assert (found.n_infinite, found.is_count_confirmed) == (None, False)


@pytest.mark.parametrize("count", [9, 12])
def test_nine_chains_give_nine_copies(count, factoriser):
    K = sparse.block_diag([chain(300)] * 9, format="csr")
    system = dp.System(M=sparse.eye_array(2700), K=K)
    expected = np.repeat(200 * np.sin(np.array([1, 3]) * np.pi / 1202), 9)[:count]
    modes = dp.real_modes(system, count=count)
    assert (modes.method, modes.is_count_confirmed) == ("sparse", True)
    np.testing.assert_allclose(modes.omega, expected, rtol=1e-9)
    damped = dp.complex_modes(system.replace(dampers=[dp.Damper(299, c=1e-3)]), count=count)
    np.testing.assert_allclose(damped.omega, expected, rtol=1e-6)


def test_inertia_alone_finds_missed_copies(monkeypatch):
    monkeypatch.setattr(lowest_modes.Refinement, "may_hide_copies", lambda *_: False)
    system = dp.System(M=sparse.eye_array(2700), K=sparse.block_diag([chain(300)] * 9))
    assert np.ptp(dp.real_modes(system, count=9).omega) < 1e-9


def test_few_masses_give_few_modes():
    masses = np.zeros(3000)
    masses[[999, 2999]] = 1
    modes = dp.real_modes(dp.System(M=sparse.diags_array(masses), K=chain(3000)), count=5)
    np.testing.assert_allclose(modes.omega_squared, np.linalg.eigvalsh([[15, -5], [-5, 5]]))


@pytest.mark.parametrize("solve", [dp.real_modes, dp.complex_modes])
@pytest.mark.parametrize("stiffness", [1.0, 0.7])
def test_a_massless_mechanism_is_named(solve, stiffness, factoriser):
    loose = np.array(
        [[1, -1, 0], [-1, 1 + stiffness / 3, -stiffness / 3], [0, -stiffness / 3, stiffness / 3]]
    )
    M, K = (
        sparse.diags_array(1.0 * (np.arange(2503) < 2500)),
        sparse.block_diag([chain(2500), loose]),
    )
    with pytest.raises(dp.ModelError, match="mechanism with no mass: q2501, q2502, q2503 can"):
        solve(dp.System(M=M, K=K), count=3)


def test_no_convergence_raises_with_what_there_is(monkeypatch):
    monkeypatch.setattr(lowest_modes.Refinement, "correct", lambda *_: False)
    monkeypatch.setattr(lowest_modes.Refinement, "start_damped", lambda self, *_: self.start(2))
    M, K = grid()
    system = dp.System(M=M, K=K, **damping_of("general", M, K))
    with pytest.raises(dp.AccuracyError, match="backward error") as caught:
        dp.complex_modes(system, count=8, method="sparse")
    assert len(caught.value.result.omega) == 8


def test_slow_poles_of_high_modes_are_not_skipped_silently():
    damping = dp.Rayleigh(alpha=0, beta=2)
    system = dp.System(M=sparse.eye_array(2500), K=chain(2500), damping=damping)
    assert len(dp.complex_modes(system, count=3).omega) == 3
    with pytest.raises(dp.AccuracyError, match=r"slow poles near -0\.5"):
        dp.complex_modes(system, count=8)


def chain_omega(n, count):
    return 200 * np.sin((2 * np.arange(count) + 1) * np.pi / (4 * n + 2))


def test_modes_that_crowd_on_an_elastic_foundation(factoriser):
    system = dp.System(M=sparse.eye_array(3000), K=chain(3000) + 1e3 * sparse.eye_array(3000))
    expected = np.sqrt(chain_omega(3000, 3) ** 2 + 1e3)
    modes = dp.real_modes(system, count=3)
    assert modes.is_count_confirmed
    np.testing.assert_allclose(modes.omega, expected, rtol=1e-12)
    damped = dp.complex_modes(system.replace(dampers=[dp.Damper(3, c=1e-6)]), count=3)
    np.testing.assert_allclose(damped.omega, expected, rtol=1e-12)


def test_slow_poles_of_a_stiff_viscous_part_are_found():
    pad = 1e3 * chain(5) + 1e7 * sparse.eye_array(5)
    system = dp.System(
        M=sparse.diags_array(np.repeat([1, 1e-3], [400, 5])),
        K=sparse.block_diag([chain(400), pad]),
        C=sparse.block_diag([1e-4 * chain(400), 1e7 * sparse.eye_array(5)]),
    )
    found = dp.complex_modes(system, max_omega=5.5, method="sparse")
    creep = -np.linalg.eigvalsh(pad.toarray()) / 1e7
    assert len(found.omega) == 5 + np.count_nonzero(chain_omega(400, 20) < 5.5)
    assert pole_mismatch(found.poles, creep) < 1e-8


def test_a_mode_that_buckles_far_below_zero(factoriser):
    K = chain(2500).tolil()
    K[50, 50] = -1e6
    system = dp.System(M=sparse.eye_array(2500), K=K.tocsr())
    with pytest.warns(dp.DashpotWarning, match="1 of the modes buckle"):
        modes = dp.real_modes(system, count=3)
    expected = eigvalsh_tridiagonal(K.diagonal(), K.diagonal(1), "i", (0, 2))
    np.testing.assert_allclose(modes.omega_squared, expected, rtol=1e-6)
    with pytest.warns(dp.DashpotWarning, match="1 of its unstable poles"):
        dp.complex_modes(system.replace(dampers=[dp.Damper(2000, c=1)]), count=3)


def test_a_buckled_mode_is_one_row():
    M, K = grid()
    system = dp.System(M=M, K=K - 150 * M, dampers=[dp.Damper(3, c=5)])
    found = dp.complex_modes(system, count=3, method="sparse")
    np.testing.assert_allclose(found.omega, dp.complex_modes(system, count=3).omega)


@pytest.mark.parametrize("solve", [dp.real_modes, dp.complex_modes])
def test_unstated_rounding_of_a_free_body_is_pointed_out(solve):
    springs = np.random.default_rng(0).uniform(1e4, 9e4, 99)
    stretch = sparse.diags_array([-1.0, 1.0], offsets=[0, 1], shape=(99, 100))
    K = sparse.csr_array(stretch.T @ sparse.diags_array(springs) @ stretch)
    K.data = np.array([float(f"{entry:.6e}") for entry in K.data])
    system = dp.System(M=sparse.eye_array(100), K=K, dampers=[dp.Damper(3, 9, c=5)])
    with pytest.warns(dp.DashpotWarning) as caught:
        solve(system, count=3, method="sparse")
    assert any("rounded to 7 digits" in str(warning.message) for warning in caught)
    assert solve(system.replace(precision=5e-7), count=3, method="sparse").omega[0] == 0
