"""Responses on reduced models, against the dense solvers on the same matrices."""

import pickle
import tracemalloc
import warnings
from functools import cache

import numpy as np
import pytest
from scipy import sparse

import dashpot as dp
from dashpot._model import system as system_module
from dashpot._model.system import analysis
from dashpot._response.frequency.result import transfer_names

N = 240
RAYLEIGH = dp.Rayleigh(alpha=0.2, beta=4e-4)
KINDS = ["held", "free", "massless", "modal", "general", "gyroscopic"]
T = np.linspace(0, 1, 201)
PULSE = np.sin(np.pi * np.minimum(T / 0.4, 1)) ** 4
OUTPUTS = ["q3", f"q{N}", ("q101", "q60")]
HISTORIES = ("displacement", "velocity", "acceleration", "absolute_acceleration", "damper_force")


def chain(kind, n=N, *, is_sparse=True):
    """Dense twins are shared, so that each is solved once."""
    return built(kind, n, True) if is_sparse else built_once(kind, n, False)


def built(kind, n, is_sparse):
    rng = np.random.default_rng(1)
    k, m = 1e6 * rng.uniform(0.7, 1.3, n), rng.uniform(0.7, 1.3, n)
    k[0] *= kind != "free"
    m[1::3] *= kind != "massless"
    stretch = sparse.eye_array(n) - sparse.eye_array(n, k=-1)
    matrices = {"M": sparse.diags_array(m), "K": stretch.T @ sparse.diags_array(k) @ stretch}
    if kind == "general":
        matrices["C"] = stretch.T @ sparse.diags_array(rng.uniform(0, 900, n)) @ stretch
    if kind == "gyroscopic":
        matrices["C"] = 3 * (stretch - stretch.T)
    return dp.System(
        **{name: A.tocsr() if is_sparse else A.toarray() for name, A in matrices.items()},
        damping=dp.ModalDamping(zeta=[0.01, 0.05, 0.03]) if kind == "modal" else RAYLEIGH,
        dampers=[dp.Damper("q10", "q90", c=800.0), dp.Damper("q150", "q201", c=50.0)],
    )


built_once = cache(built)


@pytest.fixture
def large(monkeypatch):
    """Sparse chains count as large, while their dense twins stay cheap to solve."""
    monkeypatch.setattr(system_module, "_LARGE_ABOVE", 200)


def assert_within_estimate(ours, exact, names):
    assert "reduced" in ours.method and "reduced" not in exact.method
    for name in names:
        a, b = (np.reshape(getattr(r, name), (len(getattr(r, name)), -1)) for r in (ours, exact))
        error = np.abs(a - b).max(axis=1) / np.abs(b).max(axis=1)
        assert error.max() <= ours.error_estimate + 1e-7, name


def both(analysis, kind, *args, **options):
    return [analysis(chain(kind, is_sparse=s), *args, **options) for s in (True, False)]


@pytest.mark.parametrize("kind", KINDS)
def test_time_response_is_within_its_estimate(large, kind):
    loads = {"force": {"q200": PULSE}, "ground": 1e-2 * PULSE * np.cos(9 * T)}
    ours, exact = both(dp.time_response, kind, T, **loads, outputs=OUTPUTS)
    assert ours.error_estimate <= 1e-4
    assert_within_estimate(ours, exact, HISTORIES)
    assert ours.damper_labels == exact.damper_labels
    assert ours.base_shear == pytest.approx(exact.base_shear, abs=1e-4)
    assert ours.energy.dampers == pytest.approx(exact.energy.dampers, rel=1e-3, abs=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("inputs", [["q200", "q2"], "ground"])
def test_frequency_response_is_within_its_estimate(large, kind, inputs):
    outputs = OUTPUTS[:2] if kind == "free" else OUTPUTS
    omega = np.linspace(1, 150, 40)
    ours, exact = both(dp.frequency_response, kind, omega=omega, inputs=inputs, outputs=outputs)
    assert ours.error_estimate <= 1e-4
    assert_within_estimate(ours, exact, transfer_names(exact))


@pytest.mark.parametrize("kind", ["held", "free", "massless"])
def test_random_response_is_within_its_estimate(large, kind):
    options = {"psd": [1.0, 2.0], "frequency_hz": [0.5, 15], "inputs": "q200", "outputs": OUTPUTS}
    ours, exact = both(dp.random_response, kind, **options, output_frequency_hz=[0.5, 15])
    assert ours.error_estimate <= 1e-4
    assert_within_estimate(ours, exact, [f"rms_{name}" for name in HISTORIES])
    assert ours.psd_velocity == pytest.approx(exact.psd_velocity, rel=1e-3)


@pytest.mark.parametrize("inputs", ["q200", "ground"])
def test_white_noise_is_infinite_only_where_the_full_model_is(large, inputs):
    with warnings.catch_warnings(action="ignore", category=dp.DashpotWarning):
        ours, exact = both(dp.random_response, "held", psd=1, inputs=inputs, outputs=["q200", "q9"])
    for name in HISTORIES:
        expected = getattr(exact, f"rms_{name}")
        assert getattr(ours, f"rms_{name}") == pytest.approx(expected, ours.error_estimate + 1e-7)


@pytest.mark.parametrize("kind", ["held", "free", "massless"])
def test_initial_state_is_mapped_through_the_basis(large, kind):
    shapes = dp.real_modes(chain(kind, is_sparse=False)).shapes
    v0 = shapes[:, :3].sum(axis=1)
    has_mass = chain(kind).M.diagonal() > 0
    start = {"q0": shapes[:, 4], "v0": {int(at): v0[at] for at in np.flatnonzero(has_mass)}}
    with warnings.catch_warnings(action="ignore", category=dp.DashpotWarning):
        ours, exact = both(dp.time_response, kind, T, **start, outputs=OUTPUTS)
    assert_within_estimate(ours, exact, HISTORIES)
    assert ours.displacement == pytest.approx(exact.displacement, abs=1e-5)


def test_peaks_and_a_spread_load(large):
    records = [dp.Record(values=PULSE * np.cos(w * T), dt=T[1], unit="g") for w in (3, 9, 20)]
    ours, exact = both(dp.peak_responses, "held", records, outputs=OUTPUTS)
    assert_within_estimate(ours, exact, (*HISTORIES, "drift"))
    ours, exact = both(dp.time_response, "held", T, force=np.outer(np.arange(N), PULSE))
    assert_within_estimate(ours, exact, HISTORIES)


def test_a_response_that_does_not_converge_says_so(large, monkeypatch):
    monkeypatch.setattr("dashpot._reduction.converge._LARGEST", 60)
    system = chain("held").replace(damping=None)
    with pytest.warns(dp.DashpotWarning, match="not converged.*acceleration"):
        response = dp.time_response(system, T, force={N - 1: np.ones(len(T))}, outputs=N - 1)
    assert response.error_estimate > 1e-4


@pytest.mark.parametrize("kind", ["held", "massless", "modal"])
def test_direct_and_newmark_stay_on_the_full_model(large, monkeypatch, kind):
    system = chain(kind)
    pencil = analysis(system).pencil
    twin = dp.System(M=system.M.toarray(), K=system.K.toarray(), C=pencil.products(np.eye(N))[1])
    monkeypatch.setattr(
        dp.System, "C", property(lambda s: analysis(s).pencil.C if s is twin else 1 / 0)
    )
    omega = [2.0, dp.real_modes(twin).omega[1], 70.0]
    options = {"omega": omega, "inputs": "q200", "outputs": OUTPUTS, "method": "direct"}
    ours, exact = (dp.frequency_response(s, **options) for s in (system, twin))
    assert ours.method == "direct"
    assert ours.receptance == pytest.approx(exact.receptance, rel=1e-7, abs=0)
    options = {"force": {"q201": PULSE}, "outputs": OUTPUTS, "method": "newmark"}
    with warnings.catch_warnings(action="ignore", category=dp.DashpotWarning):
        ours, exact = (dp.time_response(s, T, **options) for s in (system, twin))
    assert ours.method == "newmark"
    assert ours.acceleration == pytest.approx(exact.acceleration, abs=1e-8)


def test_direct_lines_past_the_damped_modes_warn(large):
    with pytest.warns(dp.DashpotWarning, match="lowest 100 modes"):
        dp.frequency_response(chain("modal"), omega=1500, inputs=9, outputs=9, method="direct")


def test_newmark_warns_only_where_the_undamped_modes_show(large, monkeypatch):
    monkeypatch.setattr("dashpot._model.analysis._MODES_DAMPED", 20)
    system, options = chain("modal"), {"outputs": "q200", "method": "newmark"}
    dp.time_response(system, T, ground=PULSE, **options)
    with pytest.warns(dp.DashpotWarning, match="lowest 20 modes.*acceleration"):
        dp.time_response(system, T / 10, force={"q200": np.ones(len(T))}, **options)


@pytest.mark.parametrize("kind", ["damper", "matrix", "unsymmetric"])
def test_a_basis_that_holds_every_mass_gives_a_damper_no_false_pole(large, kind):
    held, mass = chain("held"), np.where(np.arange(N) % 10 == 9, 10.0, 0.0)
    system = dp.System(
        M=sparse.diags_array(mass).tocsr(), K=held.K, dampers=[dp.Damper("q10", "q90", c=800.0)]
    )
    if kind == "unsymmetric":
        system = system.replace(K=held.K + sparse.coo_array(([50.0], ([19], [99])), shape=(N, N)))
    if kind == "matrix":
        system = system.replace(C=system.C + 0.2 * system.M, dampers=())
    twin = system.replace(M=system.M.toarray(), K=system.K.toarray())
    loads = {"force": {"q200": PULSE}, "ground": PULSE, "outputs": OUTPUTS}
    ours, exact = (dp.time_response(s, T, **loads) for s in (system, twin))
    assert_within_estimate(ours, exact, HISTORIES[:4])


@pytest.mark.parametrize("kind", KINDS)
def test_reduce_answers_in_the_original_labels(kind):
    system = chain(kind, is_sparse=False)
    reduced = pickle.loads(pickle.dumps(dp.reduce(system, count=12, inputs=["q200", "ground"])))
    assert reduced.basis.shape == (N, reduced.n_dofs) and reduced.n_dofs <= 17
    assert reduced.full_dofs == system.dofs and reduced.error_estimate < 0.05
    options = {"omega": np.linspace(1, 60, 30), "inputs": "q200", "outputs": OUTPUTS}
    ours, exact = (dp.frequency_response(s, **options) for s in (reduced, system))
    assert (ours.outputs, ours.damper_labels) == (exact.outputs, exact.damper_labels)
    assert_within_estimate(ours, exact, ["receptance", "damper_force"])
    ours, exact = (dp.real_modes(s, count=5) for s in (reduced, system))
    assert ours.dofs == exact.dofs
    assert ours.effective_mass() == pytest.approx(exact.effective_mass(), abs=1e-6)
    ours, exact = (dp.complex_modes(s, count=4) for s in (reduced, system))
    assert np.abs(ours.shapes) == pytest.approx(np.abs(exact.shapes), abs=1e-3)


def test_an_unnamed_load_warns_and_a_new_damper_is_corrected_for():
    system = chain("held", is_sparse=False)
    reduced = dp.reduce(system, count=6, inputs="q200")
    options = {"omega": [1.0, 10.0], "inputs": "q30", "outputs": "q30"}
    with pytest.warns(dp.DashpotWarning, match="not named"):
        ours = dp.frequency_response(reduced, **options)
    assert_within_estimate(ours, dp.frequency_response(system, **options), ["receptance"])
    added = dp.Damper("q120", c=3e3)
    ours, exact = (s.replace(dampers=[*s.dampers, added]) for s in (reduced, system))
    # The sixth pole is the damper against its own mass, at 4700 /s: far above the kept modes.
    with pytest.warns(dp.DashpotWarning, match="belongs to the reduction.* mode 3 may"):
        poles = [dp.complex_modes(s, count=3).poles[:5] for s in (ours, exact)]
    assert poles[0] == pytest.approx(poles[1], rel=1e-3)
    with pytest.warns(dp.DashpotWarning, match="belongs to the reduction"):
        dp.real_modes(reduced)


@pytest.mark.parametrize("kind", ["held", "modal"])
def test_no_dense_square_array_is_formed(kind, monkeypatch):
    n = 4000
    monkeypatch.setattr("dashpot._model.analysis._MODES_DAMPED", 10)
    system, t = chain(kind, n), 40 * T
    tracemalloc.start()
    try:
        with warnings.catch_warnings(action="ignore", category=dp.DashpotWarning):
            dp.time_response(system, t, ground=PULSE, outputs=n - 1).peaks.to_dict()
            dp.time_response(system, t[:9], ground=PULSE[:9], outputs=n - 1, method="newmark")
            grid = dp.frequency_response(system, inputs=n - 1, outputs=n - 1)
            dp.frequency_response(system, omega=1, inputs=0, outputs=0, method="direct")
            dp.random_response(system, psd=[1, 1], frequency_hz=[0.01, 0.5], inputs=9, outputs=9)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "reduced" in grid.method
    assert peak < 0.6 * 8 * n * n
    with pytest.raises(dp.ModelError, match="Name the inputs"):
        dp.frequency_response(system, omega=1.0)
