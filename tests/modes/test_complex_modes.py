import json

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import dashpot as dp
from dashpot._linalg.backward_error import ResidualSketch, backward_errors
from dashpot._model.system import analysis
from dashpot._modes import chooser
from gallery import beam, companion_poles, exact_poles, pole_mismatch, random_damped

seeds = st.integers(0, 2**32 - 1)


def plain_residual(system, modes):
    s, x = modes.poles, modes.vectors
    residual = system.M @ x * s**2 + system.C @ x * s + system.K @ x
    size = np.polyval([np.linalg.norm(a, 2) for a in (system.M, system.C, system.K)], np.abs(s))
    return (np.linalg.norm(residual, axis=0) / size / np.linalg.norm(x, axis=0)).max()


@settings(max_examples=40)
@given(seeds, st.integers(2, 30), st.integers(0, 5), st.sampled_from([1e-6, 0.1, 1, 30]))
def test_solvers_agree_with_the_companion_matrix(seed, n, n_dampers, strength):
    system = random_damped(seed, n, n_dampers, strength)
    expected = companion_poles(system)
    for method in ("auto", "low-rank", "general", "qz"):
        modes = dp.complex_modes(system, method=method)
        assert method in ("auto", modes.method)
        assert pole_mismatch(modes.poles, expected) < 1e-9
        assert plain_residual(system, modes) < 1e-12
        assert len(modes.omega) == n


@settings(max_examples=30)
@given(seeds, st.integers(2, 50), st.sampled_from([0.1, 10]))
def test_units_and_order_change_nothing(seed, n, strength):
    system = random_damped(seed, n, 2, strength)
    rng = np.random.default_rng(seed)
    change = np.diag(10 ** rng.uniform(-6, 6, n))[:, rng.permutation(n)]
    rate = 10 ** rng.uniform(-6, 6)
    M, C, K = (change.T @ a @ change for a in (system.M, system.C, system.K))
    before = dp.complex_modes(system)
    after = dp.complex_modes(dp.System(M=M / rate**2, C=C / rate, K=K))
    np.testing.assert_allclose(after.omega, rate * before.omega, rtol=1e-9)
    np.testing.assert_allclose(after.zeta, before.zeta, rtol=1e-8)
    assert list(after.kind) == list(before.kind)


def awkward_system(seed):
    """A tree of springs that may float, lack masses, stand on a penalty, spin or flutter."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 5))
    masses = 2.0 ** rng.integers(0, 8, n) * (rng.random(n) > 0.25)
    masses[0] = 1
    elements = [dp.Mass(i, m=m) for i, m in enumerate(masses)]
    elements += [dp.Spring(i, int(rng.integers(i)), k=2.0 ** rng.integers(8)) for i in range(1, n)]
    elements += [dp.Spring(0, k=rng.choice([0, 1, 2.0**60]))]
    for c in 2.0 ** rng.choice([-20, -3, 0, 3, 14], rng.integers(4)):
        elements.append(dp.Damper(*map(int, rng.choice(n, 2, replace=False)), c=c))
    system = dp.assemble(elements, damping=dp.Rayleigh(alpha=rng.choice([0, 0.125]), beta=0))
    skew = np.triu(np.outer(masses > 0, masses > 0), 1) / 8
    skew -= skew.T
    return system.replace(C=skew * (rng.random() < 0.2), K=system.K + skew * (rng.random() < 0.2))


@pytest.mark.parametrize("seed", range(40))
def test_awkward_systems_match_high_precision(seed):
    system = awkward_system(seed)
    expected, modes = exact_poles(system), dp.complex_modes(system)
    assert len(modes.poles) == len(expected)
    assert pole_mismatch(modes.poles, expected) < 1e-8
    assert ("unstable" in modes.kind) == (expected.real > 1e-30 * np.abs(expected)).any()


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_plain_matrix_with_a_few_dampers_takes_the_fast_path(store):
    built = random_damped(1, 120, 4)
    modes = dp.complex_modes(dp.System(M=store(built.M), C=store(built.C), K=store(built.K)))
    assert modes.method == "low-rank"
    assert pole_mismatch(modes.poles, companion_poles(built)) < 1e-10


@pytest.mark.parametrize("clamped", [True, False])
@pytest.mark.parametrize("beta", [0, 1e-5])
def test_a_fine_beam_stays_on_the_fast_path(clamped, beta):
    M, K = beam(60, clamped=clamped)
    dampers = [dp.Damper(len(M) - 2, c=300), dp.Damper(20, 40, c=5e3)]
    system = dp.System(M=M, K=K, damping=dp.Rayleigh(alpha=0, beta=beta), dampers=dampers)
    modes = dp.complex_modes(dp.System(M=M, K=K, C=system.C))
    assert modes.method == "low-rank"
    assert modes.poles.real.max() <= 0
    assert pole_mismatch(modes.poles, dp.complex_modes(system, method="general").poles) < 1e-7


@pytest.mark.parametrize("seed", range(15))
def test_a_symmetric_structure_has_double_poles_with_two_shapes(seed):
    one = random_damped(seed, 30, 2)
    M, C, K = (scipy.linalg.block_diag(a, a) for a in (one.M, one.C, one.K))
    modes = dp.complex_modes(dp.System(M=M, C=C, K=K))
    assert modes.method == "low-rank"
    assert pole_mismatch(modes.poles, np.tile(companion_poles(one), 2)) < 1e-10
    assert np.linalg.cond(np.vstack([modes.vectors, modes.vectors * modes.poles])) < 1e4


def test_every_kind_of_row():
    system = dp.System(
        M=np.diag([1, 1, 1, 1, 1, 0]),
        C=np.diag([3, 0.2, 4, 10, 0, 1]),
        K=np.diag([0, 1, 4, 9, -16, 5]),
    )
    for method in ("auto", "general", "qz"):
        modes = dp.complex_modes(system, method=method)
        kinds = ["rigid", "underdamped", "critical", "overdamped", "unstable", "first-order"]
        assert list(modes.kind) == kinds
        np.testing.assert_allclose(modes.omega, range(6), atol=1e-7)
        np.testing.assert_allclose(modes.zeta, [np.nan, 0.1, 1, 5 / 3, np.nan, np.nan])
        assert modes.n_infinite == 1
    assert json.loads(json.dumps(modes.to_dict(), allow_nan=False))["modes"][0]["zeta"] is None


def test_count_keeps_the_slowest_poles():
    system = dp.System(M=np.eye(3), C=np.diag([0, 0, 1000]), K=np.diag([1, 4, 100]))
    modes = dp.complex_modes(system, count=2)
    np.testing.assert_allclose(modes.omega, [1, 10])
    assert modes.vectors.shape == (3, 4)


def test_lagrange_multipliers_tie_two_masses():
    K = [[4, 0, 1], [0, 5, -1], [1, -1, 0]]
    system = dp.System(M=np.diag([1, 2, 0]), C=np.diag([0.6, 0, 0]), K=K)
    assert pole_mismatch(dp.complex_modes(system).poles, np.roots([3, 0.6, 9])) < 1e-12
    np.testing.assert_allclose(dp.real_modes(system).omega, [np.sqrt(3)])


def test_a_node_between_two_dampers():
    elements = [dp.Mass("a", m=1), dp.Spring("a", k=4), dp.Damper("a", "b", c=2)]
    system = dp.assemble([*elements, dp.Damper("b", c=2)])
    assert pole_mismatch(dp.complex_modes(system).poles, [0, *np.roots([1, 1, 4])]) < 1e-12


def test_a_massless_mechanism_is_named():
    system = dp.assemble([dp.Mass("a", m=1), dp.Spring("a", k=1), dp.Spring("b", "c", k=1)])
    for solve in (dp.real_modes, dp.complex_modes):
        with pytest.raises(dp.ModelError, match="mechanism with no mass: b, c"):
            solve(system)


def test_a_failed_check_is_recomputed_or_raised(monkeypatch):
    solve = chooser.solve_state_matrix

    def spoiled(form):
        pairs = solve(form)
        pairs.poles[0] *= 1.01
        return pairs

    monkeypatch.setattr(chooser, "solve_state_matrix", spoiled)
    system = random_damped(0, 5)
    modes = dp.complex_modes(system)
    assert modes.method == "low-rank"
    assert pole_mismatch(modes.poles, companion_poles(system)) < 1e-12
    monkeypatch.setattr(chooser, "BACKWARD_ERROR", 1e-30)
    monkeypatch.setattr("dashpot._linalg.tolerances.BACKWARD_ERROR", 1e-30)
    with pytest.raises(dp.AccuracyError, match="backward error") as caught:
        dp.complex_modes(random_damped(0, 5))
    assert len(caught.value.result.poles) == 10


def test_a_dense_solve_too_large_is_refused():
    big = dp.shear_building(masses=np.ones(300_000), stiffnesses=np.ones(300_000))
    with pytest.raises(dp.ModelError, match=r"300,000 DOFs.*GB.*count=N"):
        dp.complex_modes(big)


def nlevp_modes(path):
    stored = scipy.io.loadmat(path)
    return dp.complex_modes(dp.System(M=np.eye(stored["K"].shape[0]), C=stored["D"], K=stored["K"]))


def test_hospital(data_dir):
    poles = nlevp_modes(data_dir / "nlevp/hospital_KD.mat").poles
    expected = [-0.26180228 + 5.22986202j, -0.26568425 + 5.89231882j]
    np.testing.assert_allclose(poles[[0, 2]], expected, atol=1e-8)


def test_cd_player(data_dir):
    poles = nlevp_modes(data_dir / "nlevp/cd_player.mat").poles
    assert (len(poles), np.count_nonzero(poles.imag), (poles.real > 0).sum()) == (120, 0, 57)


def test_estimated_errors_follow_the_measured_ones():
    system = random_damped(5, 520, 3)
    modes = dp.complex_modes(system)
    assert modes.method == "low-rank"
    x = modes.vectors
    np.testing.assert_allclose(np.sum(x.conj() * (system.M @ x), axis=0), 1)
    assert backward_errors(analysis(system).pencil, modes.poles, x).max() < 1e-12
    spoiled = modes.poles * (1 + 1e-8)
    estimates = ResidualSketch(analysis(system).pencil).errors(spoiled, np.abs(spoiled), x)
    ratios = estimates / backward_errors(analysis(system).pencil, spoiled, x)
    assert ratios.min() > 0.5
    assert ratios.max() < 3


def test_a_small_model_full_of_dampers_takes_one_dense_solve():
    dampers = [dp.Damper(i, i - 1 if i else "ground", c=1e8 * (1 + i % 3)) for i in range(18)]
    system = dp.shear_building(masses=[4e5] * 18, stiffnesses=[1e9] * 18, dampers=dampers)
    modes, iterated = dp.complex_modes(system), dp.complex_modes(system, method="low-rank")
    assert modes.method == "general"
    assert pole_mismatch(modes.poles, iterated.poles) < 1e-10


@pytest.mark.parametrize("c", [1e4, 1e5])
def test_a_double_creep_pole_is_not_taken_for_a_critical_mode(c):
    dampers = [dp.Damper(floor, c=c) for floor in (0, 3, 6)]
    one = dp.shear_building(masses=[1.0] * 7, stiffnesses=[1.0] * 7, dampers=dampers)
    expected = dp.complex_modes(one)
    for seed in range(20):
        turn = np.linalg.qr(np.random.default_rng(seed).normal(size=(14, 14)))[0]
        M, C, K = (turn.T @ np.kron(np.eye(2), matrix) @ turn for matrix in (one.M, one.C, one.K))
        modes = dp.complex_modes(dp.System(M=M, C=C, K=K, precision=1e-9), method="general")
        assert sorted(modes.kind) == sorted([*expected.kind] * 2)
        assert modes.zeta[modes.kind == "overdamped"].min() > 1e3
