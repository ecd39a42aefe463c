"""Analyses of large sparse models: the same calls, checked by dense solves, and no dense step."""

import json
import tracemalloc

import numpy as np
import pytest
import scipy.io
import sympy  # noqa: F401  (importing it while memory is traced takes seconds)
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.linalg import expm_multiply, splu
from typer.testing import CliRunner

import dashpot as dp
from dashpot._cli import app
from dashpot._linalg.sparse import shifted
from dashpot._modes.sparse import damping as lowest_damping

N = 4000
RAYLEIGH = dp.Rayleigh(alpha=0.05, beta=1e-6)


@pytest.fixture(autouse=True)
def no_dense_matrix(request):
    """Fail if memory ever held as much as half of an N × N array."""
    if "large_above_100" in request.fixturenames:
        yield  # these models are too small to trip it, and tracing is slow
        return
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * N * N, f"{peak:,} bytes: a dense matrix was formed"


@pytest.fixture
def large_above_100(monkeypatch):
    """Lets a sparse model be large and yet cheap to solve densely."""
    monkeypatch.setattr("dashpot._model.system._LARGE_ABOVE", 100)


def chain(n, *, is_free=False):
    diagonal = np.r_[1.0 if is_free else 2.0, np.full(n - 2, 2.0), 1.0]
    K = sparse.diags_array([-np.ones(n - 1), diagonal, -np.ones(n - 1)], offsets=[-1, 0, 1])
    return sparse.eye_array(n, format="csr") / n, sparse.csr_array(100.0 * n * K)


def rod(n=N, *, c=2.0, damping=RAYLEIGH, is_free=False):
    M, K = chain(n, is_free=is_free)
    dampers = [dp.Damper(int(0.37 * n), c=c)] if c else []
    return dp.System(M=M, K=K, damping=damping, dampers=dampers)


def as_dense(system):
    return system.replace(M=system.M.toarray(), K=system.K.toarray())


def exact_motion(system, t):
    """A rough start, so that every mode moves."""
    n, inverse = system.n_dofs, sparse.diags_array(1 / system.M.diagonal())
    A = sparse.block_array(
        [[None, sparse.eye_array(n)], [-inverse @ system.K, -inverse @ system.C]], format="csr"
    )
    start = np.random.default_rng(1).standard_normal(2 * n)
    start[:n] /= 20 * n  # as much strain energy as kinetic
    return np.vsplit(expm_multiply(A, start, 0, t[-1], len(t)).T, 2)


def analyze(tmp_path, system, *options, command="analyze"):
    flags = []
    for name, matrix in {"mass": system.M, "stiffness": system.K, "damping": system.C}.items():
        scipy.io.mmwrite(tmp_path / f"{name}.mtx", matrix, symmetry="general", precision=17)
        flags += [f"--{name}", str(tmp_path / f"{name}.mtx")]
    return CliRunner().invoke(app, [command, *flags, *options], catch_exceptions=False)


def test_the_guard_sees_a_dense_matrix():
    rod().M.toarray()
    assert tracemalloc.get_traced_memory()[1] > 4 * N * N
    tracemalloc.reset_peak()


def test_coupling_matches_the_closed_form_and_needs_no_second_factorisation(monkeypatch):
    system = rod()
    dp.complex_modes(system, count=20)
    for module in (shifted, lowest_damping):
        monkeypatch.setattr(module, "factorise", None)
    verdict = dp.classify_damping(system)
    angle = (2 * np.arange(1, 21) - 1) * np.pi / (2 * N + 1)
    at_damper = np.sin(angle * (int(0.37 * N) + 1)) * np.sqrt(4 * N / (2 * N + 1))
    D = 2 * np.outer(at_damper, at_damper) + np.diag(0.05 + 4e-4 * (N * np.sin(angle / 2)) ** 2)
    expected = D**2 / np.outer(D.diagonal(), D.diagonal()) - np.eye(20)
    assert (verdict.is_classical, verdict.reduced_to) == (False, 20)
    assert "Reduced model" in verdict.summary
    assert_allclose(verdict.coupling, expected, atol=1e-6)


def test_classical_by_construction_needs_no_modes(monkeypatch):
    monkeypatch.setattr(shifted, "factorise", None)
    M, K = chain(N)
    verdict = dp.classify_damping(dp.System(M=M, K=K, C=0.3 * M + 1e-5 * K))
    assert_allclose([verdict.rayleigh.alpha, verdict.rayleigh.beta], [0.3, 1e-5], rtol=1e-5)
    verdict = dp.classify_damping(rod(c=0, damping=dp.ModalDamping(zeta=0.02)))
    assert (verdict.is_classical, verdict.rayleigh, verdict.reduced_to) == (True, None, None)


def test_a_caughey_matrix_on_a_fine_mesh_is_classical():
    M, K = chain(N)
    verdict = dp.classify_damping(dp.System(M=M, K=K, C=1e-5 * K + 1e-15 * N * (K @ K)), count=4)
    assert (verdict.is_classical, verdict.rayleigh) == (True, None)


def test_repeated_frequencies_are_turned_to_suit_the_damping():
    M, K = chain(N // 3)
    C = sparse.block_diag([rate * M for rate in (0.1, 0.2, 0.4)])
    system = dp.System(M=sparse.block_diag([M] * 3), K=sparse.block_diag([K] * 3), C=C)
    assert dp.classify_damping(system, count=4).is_classical
    assert_allclose(dp.decouple(system, count=4).system.C.diagonal(), [0.1, 0.2, 0.4, 0.1])


def test_coupling_of_the_highest_modes_alone_is_found():
    M, K = chain(N - 2)
    stiff = 1e8 * sparse.csr_array([[2.0, -1.0], [-1.0, 2.0]])
    M, K = sparse.block_diag([M, sparse.eye_array(2)]), sparse.block_diag([K, stiff])
    system = dp.System(M=M, K=K, damping=RAYLEIGH, dampers=[dp.Damper(N - 1, c=50.0)])
    assert dp.classify_damping(system, count=3).is_classical is False
    balanced = system.replace(dampers=[dp.Damper(N - 1, N - 2, c=50.0)])
    assert dp.classify_damping(balanced, count=3).is_classical


def test_analyze_gives_the_lowest_twenty_modes(tmp_path):
    document = json.loads(analyze(tmp_path, rod(), "--json").stdout)
    assert (len(document["modes"]), len(document["shortcut"]["modes"])) == (20, 20)
    about = [document[key] for key in ("n_infinite", "is_count_confirmed", "reduced_to")]
    assert about == [None, False, 20]


@pytest.mark.parametrize(("c", "words"), [(0, "count confirmed"), (2, "count not confirmed")])
def test_analyze_says_whether_the_count_was_confirmed(tmp_path, c, words):
    assert words in analyze(tmp_path, rod(2100, c=c), "--modes", "2").stdout


@pytest.mark.usefixtures("large_above_100")
def test_analyze_up_to_a_frequency(tmp_path):
    system = rod(150)
    document = json.loads(analyze(tmp_path, system, "--max-hz", "20", "--json").stdout)
    shortcut = dp.complex_modes(dp.classical_approximation(as_dense(system)), count=4)
    found = [mode["shortcut_zeta"] for mode in document["shortcut"]["modes"]]
    assert_allclose(found, shortcut.zeta, rtol=1e-6)
    assert "--max-hz F" in analyze(tmp_path, system).stdout
    for value, words in (("0.1", "the lowest is at 2.4"), ("-1", "positive"), ("nan", "positive")):
        result = analyze(tmp_path, system, "--max-hz", value)
        assert result.exit_code == 2
        assert words in result.stderr


@pytest.mark.usefixtures("large_above_100")
@pytest.mark.parametrize("kind", ["classical", "damper", "free", "undamped rigid", "gyroscopic"])
def test_the_lowest_modes_invariant_is_conserved_by_any_motion(kind):
    system = rod(120, c=0 if kind == "classical" else 0.5, is_free=kind == "free")
    if kind == "undamped rigid":
        system = rod(120, damping=None, is_free=True).replace(dampers=[dp.Damper(3, 70, c=0.5)])
    if kind == "gyroscopic":
        system = system.replace(
            C=sparse.diags_array([-0.1, 0.1], offsets=[-1, 1], shape=(120, 120))
        )
    t = np.linspace(0, 0.2, 5)
    q, v = exact_motion(system, t)
    E = dp.invariant(system, count=5)
    drift = E.drift(q=q, v=v, t=t)
    assert (E.reduced_to, drift.reduced_to) == (5, 5)
    assert drift.drift.max() < 1e-6
    if kind != "gyroscopic":  # there the scale of each y is arbitrary
        expected = dp.invariant(as_dense(system), count=5).per_mode(q, v, t)
        assert_allclose(E.per_mode(q, v, t), expected, rtol=1e-6)


def test_decoupling_solves_the_full_equations():
    system = rod()
    parts = dp.decouple(system, count=4)
    q, v = np.vsplit(parts.transform, 2)
    rates = np.block([[np.zeros((4, 4)), np.eye(4)], [-parts.system.K, -parts.system.C]])
    deflections = splu(system.K.tocsc()).solve(system.M @ v @ rates + system.C @ v)
    assert_allclose(-deflections, q, atol=1e-6)
    assert_allclose(parts.inverse_transform @ parts.transform, np.eye(8), atol=1e-9)
    assert "Reduced model" in str(parts)
    with pytest.raises(dp.ModelError, match="dense matrix"):
        _ = parts.static_flexibility


@pytest.mark.parametrize("is_reduced", [False, True])
def test_drift_of_a_large_response(is_reduced):
    system = rod()
    model = dp.reduce(system, count=6) if is_reduced else system
    # A damped shape has a kink at the damper. Let go from rest, it would shake every mode.
    modes = dp.complex_modes(model, count=3)
    q0, v0 = modes.vectors.sum(axis=1).real, (modes.vectors @ modes.poles).real
    response = dp.time_response(model, np.linspace(0, 0.1, 6), q0=q0, v0=v0, outputs=[N - 1])
    assert dp.invariant(model, count=3).drift(response).drift.max() < 1e-4
    with pytest.raises(dp.ModelError, match="another system"):
        dp.invariant(rod(c=0), count=1).drift(response)


def test_lagrangians(tmp_path):
    system = rod(c=0)
    mode = dp.real_modes(system, count=2)
    q, d = mode.shapes[:, 1], 0.05 + 1e-6 * mode.omega_squared[1]
    for model in (system, dp.reduce(system, count=3)):
        L = dp.lagrangian(model, form="caldirola-kanai", count=3)
        assert_allclose(L(q, 2 * q, 0.5), np.exp(d / 2) * (4 - mode.omega_squared[1]) / 2)
        assert (L.reduced_to, L.dofs) == (3, system.dofs)
        assert "Reduced model" in repr(L)
    with pytest.raises(dp.NoLagrangianError, match="decoupled"):
        dp.lagrangian(rod(), count=2)
    options = ("--form", "decoupled", "--modes", "2", "--json")
    document = json.loads(analyze(tmp_path, rod(), *options, command="lagrangian").stdout)
    assert (document["coordinates"], document["reduced_to"]) == (["y1", "y2"], 2)


@pytest.mark.parametrize("n", [N, 110])
def test_bateman_is_of_the_whole_model(n, request):
    if n < N:
        request.getfixturevalue("large_above_100")
    L = dp.lagrangian(
        rod(n, damping=RAYLEIGH if n == N else dp.ModalDamping(zeta=0.1)), form="bateman"
    )
    q, v = np.random.default_rng(0).standard_normal((2, 2 * n))
    p = L.momentum(q, v, 0)
    assert_allclose(L.hamiltonian(q, p, 0), p @ v - L(q, v, 0), rtol=1e-9)
    assert L.reduced_to is None


def test_design_calls_stay_sparse():
    system = rod()
    shortcut = dp.classical_approximation(system, count=4)
    assert sparse.issparse(shortcut.K)
    assert "lowest 4 modes" in shortcut.title
    comparison = dp.compare(system, shortcut, outputs=[N - 1], count=4)
    assert (comparison.reduced_to, len(comparison.mac)) == (4, 4)
    assert abs(comparison.receptance.error[0]) < 0.05
    assert "Reduced model" in str(comparison)
    twin = dp.equivalent(system, count=4)
    true = dp.complex_modes(system, count=4).poles
    assert_allclose(dp.complex_modes(twin.system, count=4).poles, true, rtol=1e-5)
    assert dp.classify_damping(twin.system).is_classical
    assert "reduced model" in str(twin)
    assert dp.compare(system, twin.system, count=4).mac.min() > 0.9


@pytest.mark.usefixtures("large_above_100")
def test_the_shortcut_and_its_errors_match_the_dense_ones():
    system, outputs = rod(150), [149, 60]
    dense = as_dense(system)
    expected = dp.compare(dense, dp.classical_approximation(dense), outputs=outputs)
    for model in (system, dp.reduce(system, count=8, inputs=outputs)):
        found = dp.compare(model, dp.classical_approximation(model), outputs=outputs, count=5)
        assert_allclose(found.other_zeta, expected.other_zeta[:5], rtol=1e-6)
        assert_allclose(found.mac, expected.mac[:5], rtol=1e-4)
        assert_allclose(found.receptance.other, expected.receptance.other, rtol=1e-3)
        assert_allclose(found.receptance.reference, expected.receptance.reference, rtol=1e-3)


@pytest.mark.usefixtures("large_above_100")
@pytest.mark.parametrize("options", [{"c": 12.0}, {"is_free": True}])
def test_an_equivalent_has_the_true_poles_whatever_the_dampers_do_to_the_shapes(options):
    system = rod(150, **options)
    twin = dp.equivalent(system, count=4).system
    true = dp.complex_modes(as_dense(system), count=4).poles
    assert_allclose(dp.complex_modes(twin, count=4).poles, true, rtol=1e-8)


@pytest.mark.usefixtures("large_above_100")
@pytest.mark.parametrize("is_reduced", [False, True])
def test_an_equivalent_can_be_shaken(is_reduced):
    system = rod(150, c=4.0)
    model = dp.reduce(system, inputs="ground") if is_reduced else system
    twins = dp.equivalent(model).system, dp.equivalent(as_dense(system)).system
    t = np.linspace(0, 1, 101)
    ours, exact = (
        dp.time_response(s, t, ground=np.sin(np.pi * t) ** 4, outputs=149) for s in twins
    )
    assert_allclose(ours.displacement, exact.displacement, atol=1e-3 * exact.peaks.displacement[0])
    assert ours.error_estimate < 0.01
    assert ours.damper_labels == exact.damper_labels == ()
    ours, exact = (dp.frequency_response(s, omega=15, inputs="ground", outputs=149) for s in twins)
    assert_allclose(ours.transmissibility, exact.transmissibility, rtol=0.01)


@pytest.mark.usefixtures("large_above_100")
def test_the_equivalent_of_a_free_body_moves_as_one():
    M, K = (sparse.block_diag([part] * 2).toarray() for part in chain(4, is_free=True))
    system = dp.System(M=M, K=K, damping=RAYLEIGH, dampers=[dp.Damper(0, 6, c=0.5)])
    t = np.linspace(0, 1, 11)
    ours, exact = (dp.time_response(s, t, ground=t) for s in (dp.equivalent(system).system, system))
    assert_allclose(ours.displacement, exact.displacement, atol=1e-9)


@pytest.mark.usefixtures("large_above_100")
def test_static_deflections_are_not_compared_as_modes():
    system = rod(150)
    comparison = dp.compare(system, dp.reduce(system, count=4, inputs=[60]), outputs=[60])
    assert comparison.reduced_to == 4
    assert_allclose(comparison.other_omega, comparison.omega, rtol=1e-3)
    assert f"up to {1.05 * comparison.frequency_hz[-1]:.3g}" in str(comparison.receptance)
