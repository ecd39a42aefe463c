"""Mid-size models and many dampers: which solver runs, and that it loses nothing."""

from functools import cache

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import lu_factor, lu_solve
from scipy.signal import lsim
from scipy.sparse.linalg import spsolve

import dashpot as dp
from dashpot._design.dampers.integrals import SquareIntegral
from dashpot._linalg.sparse.condensation import Condensation
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._model.system import analysis
from dashpot._reduction import choice
from dashpot._reduction.reducer import Reducer
from dashpot._response.time import energy
from realistic.models import frame
from realistic.reference import Reference

RAYLEIGH = dp.Rayleigh(alpha=0.1, beta=3e-3)
RECORD = dp.Record(values=dp.example_record().values[300:900], dt=0.01, unit="g")
HISTORIES = "displacement", "velocity", "acceleration", "damper_force", "base_shear"


@cache
def plane_frame(columns, storeys, feature="plain"):
    return frame(np.random.default_rng(0), columns, 1, storeys, feature=feature)


def damper_ends(model, n_dampers):
    """Seeded pairs of neighbouring sways."""
    sways = np.flatnonzero(model.influence)
    starts = np.random.default_rng(1).choice(len(sways) - 12, n_dampers, replace=False)
    return [sways[[at, at + 12]].tolist() for at in starts]


def damped(model, n_dampers, damping=RAYLEIGH, **changes):
    dampers = [dp.Damper(*ends, c=3e6) for ends in damper_ends(model, n_dampers)]
    return dp.System(**{"M": model.M, "K": model.K} | changes, damping=damping, dampers=dampers)


def error(found, expected):
    """The largest share of a row's peak, or of 1e-4 of the largest peak."""
    found, expected = (np.reshape(x, (-1, np.shape(x)[-1])) for x in (found, expected))
    peaks = np.abs(expected).max(axis=1)
    return (np.abs(found - expected).max(axis=1) / np.maximum(peaks, 1e-4 * peaks.max())).max()


def rod(n=800, **changes):
    dampers = [dp.Damper(at, at + 40, c=3e3) for at in range(10, n - 40, 19)]
    bare = dp.shear_building(masses=np.linspace(2, 1, n), stiffnesses=np.full(n, 4e6))
    return dp.System(
        **{"M": bare.M, "K": bare.K, "damping": RAYLEIGH, "dampers": dampers} | changes
    )


def as_dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def test_a_reduced_history_matches_lsim():
    system, n = rod(), 800
    found = dp.time_response(system, ground=RECORD, influence="all")
    assert "reduced" in found.method and 0 < found.error_estimate <= 1e-6
    rates = -np.hstack([as_dense(system.K), as_dense(system.C)]) / system.M.diagonal()[:, None]
    A, B = np.vstack([np.eye(n, 2 * n, n), rates]), -np.repeat([[0.0], [1.0]], n, axis=0)
    model = A, B, np.vstack([np.eye(2 * n), rates]), np.zeros((3 * n, 1))
    q, v, a = np.vsplit(lsim(model, 9.80665 * RECORD.values, RECORD.t)[1].T, 3)
    assert error(found.displacement, q) < 1e-6
    assert error(found.velocity, v) < 1e-6
    assert error(found.absolute_acceleration, a) < 1e-6
    assert error(found.drift, np.diff(q, axis=0, prepend=0)) < 1e-6
    assert found.energy.residual < 1e-8


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
def test_stiff_links_cost_a_reduced_history_no_digits():
    """The whole model is no reference here: the links' rounding leaves it 6e-7 off."""
    model = plane_frame(12, 28, "links")
    system, mass, K = damped(model, 2), model.M.diagonal(), model.K.toarray()
    found = dp.time_response(system, ground=RECORD, influence=model.influence)
    loads, factors = np.diag(np.sqrt(mass))[:, mass > 0], lu_factor(K)
    deflections = np.zeros(loads.shape, np.longdouble)
    for _ in range(4):
        deflections += lu_solve(factors, (loads - model.K @ deflections).astype(float))
    compliances, vectors = np.linalg.eigh(loads.T @ deflections.astype(float))
    shapes, rest = loads @ vectors / np.where(mass, mass, 1)[:, None], mass == 0
    shapes[rest] = -np.linalg.solve(K[rest][:, rest], K[rest] @ shapes)
    omega, zero = np.abs(compliances) ** -0.5, np.zeros_like(vectors)
    links = np.array([np.subtract(*shapes[ends]) for ends in damper_ends(model, 2)])
    C = np.diag(RAYLEIGH.alpha + RAYLEIGH.beta * omega**2) + 3e6 * links.T @ links
    A = np.block([[zero, np.diag(omega)], [-np.diag(omega), -C]])
    B = np.append(0 * omega, -shapes.T @ (mass * model.influence))[:, None]
    quake = 9.80665 * RECORD.values
    states = lsim((A, B, np.eye(len(A)), 0 * B), quake, RECORD.t)[1].T
    (scaled, rates), (_, accelerations) = np.vsplit(states, 2), np.vsplit(A @ states, 2)
    assert "reduced" in found.method
    assert error(found.displacement, (shapes / omega) @ scaled) < 1e-7
    assert error(found.velocity, shapes @ rates) < 1e-7
    assert error(np.abs(found.damper_force), 3e6 * np.abs(links @ rates)) < 1e-6
    absolute = shapes @ accelerations
    assert error(found.absolute_acceleration[~rest], absolute[~rest]) < 1e-6
    assert error(found.acceleration, absolute + shapes @ B[len(omega) :] * quake) < 1e-6
    assert error(found.base_shear, -(mass * model.influence) @ absolute) < 1e-6


@pytest.mark.parametrize("n_dampers", [0, 2, 60])
def test_a_frame_keeps_the_accuracy_of_the_whole_model(n_dampers, monkeypatch):
    model = plane_frame(12, 28)
    shaken = {"ground": RECORD, "influence": model.influence}
    found = dp.time_response(damped(model, n_dampers), **shaken)
    monkeypatch.setattr(choice, "_LEAST_COST", np.inf)
    whole = dp.time_response(damped(model, n_dampers), **shaken)
    assert "reduced" in found.method and whole.method == "exact"
    for name in HISTORIES:
        assert (
            not getattr(whole, name).size
            or error(*(getattr(x, name) for x in (found, whole))) < 1e-6
        )


@pytest.mark.parametrize("stored", [sparse.csr_array, as_dense])
def test_a_reduced_sweep_and_its_integral_match_direct_solves(stored):
    model = plane_frame(12, 40)
    system = damped(model, 100, M=stored(model.M), K=stored(model.K))
    omega, load = np.linspace(0.5, 40, 300), {"inputs": "ground", "influence": model.influence}
    found = dp.frequency_response(system, omega=omega, **load)
    assert "reduced" in found.method
    M, C, K = (sparse.csc_array(matrix) for matrix in (system.M, system.C, system.K))
    lines = [spsolve(K + 1j * w * C - w * w * M, -M @ model.influence) for w in omega]
    assert error(found.receptance[:, 0], np.transpose(lines)) < 1e-6

    band = {"psd": [1, 1], "frequency_hz": [1.0, 2.0], "outputs": model.tip}
    random = dp.random_response(system, **band, **load)
    nodes, weights = np.polynomial.legendre.leggauss(120)
    lines = [spsolve(K + 1j * w * C - w * w * M, M @ model.influence) for w in np.pi * (3 + nodes)]
    square = np.abs(np.array(lines)[:, model.tip]) ** 2 @ weights / 2
    assert "reduced" in random.method
    assert random.rms_displacement[0] == pytest.approx(np.sqrt(square), rel=1e-6)


def test_a_reduction_that_would_cost_more_gives_way_to_the_whole_model():
    light = rod(damping=dp.Rayleigh(alpha=0.01, beta=0), dampers=[dp.Damper(5, c=1.0)])
    found = dp.time_response(light, [0, 1e-3, 0.5], force={400: [1, 0, 1]}, outputs=[400, 700])
    assert (found.method, found.error_estimate) == ("exact", 0)


@pytest.mark.parametrize(("matrix", "change"), [("C", -2e4), ("K", -1e9), ("C", 0)])
def test_a_model_with_a_mode_that_grows_is_never_reduced(matrix, change):
    """The last mass is light, and so far from the low modes that no basis would hold it."""
    matrices = {"M": as_dense(rod().M).copy(), "K": as_dense(rod().K).copy(), "C": np.eye(800)}
    matrices["M"][-1, -1] = 1e-3
    matrices[matrix][-1, -1] += change
    assert choice.is_worth_reducing(rod(**matrices), np.inf) == (change == 0)


def test_free_motion_stays_exact_for_its_invariant():
    system = rod(n=1000, dampers=[])
    response = dp.time_response(system, np.linspace(0, 0.01, 50), q0=np.linspace(0, 1, 1000))
    assert response.method == "exact"


def test_the_basis_does_not_grow_with_the_dampers():
    model = plane_frame(12, 58)
    sizes = []
    for n_dampers in (1, 40, 200):
        found = dp.peak_responses(
            damped(model, n_dampers), RECORD, influence=model.influence, outputs=model.tip
        )
        sizes.append(int(found.method.split()[-2]))
    assert max(sizes) < 1.5 * sizes[0]


@pytest.mark.parametrize("kind", ["held", "free", "gyroscopic", "modal"])
def test_the_lowest_poles_of_a_model_with_many_dampers(kind, monkeypatch):
    n, rng = 400, np.random.default_rng(0)
    K, C = as_dense(rod(n).K).copy(), None
    if kind == "free":
        K -= np.diag(K.sum(axis=1))
    if kind == "gyroscopic":
        C = 30 * (np.eye(n, k=2) - np.eye(n, k=-2))
    dampers = [dp.Damper(int(at), c=rng.uniform(1, 40)) for at in rng.choice(n, 120, replace=False)]
    damping = dp.ModalDamping(zeta=0.02) if kind == "modal" else dp.Rayleigh(alpha=0.1, beta=1e-5)
    system = rod(n, K=K, C=C, damping=damping, dampers=dampers)
    sizes, store = [], Subspace._store
    monkeypatch.setattr(Subspace, "_store", lambda *a: (store(*a), sizes.append(a[0].size)))
    found = dp.complex_modes(system, count=6, method="sparse")

    rates = -np.hstack([K, as_dense(system.C)]) / system.M.diagonal()[:, None]
    every = np.linalg.eigvals(np.vstack([np.eye(n, 2 * n, n), rates]))
    expected = every[np.argsort(np.abs(every))][: len(found.poles)]
    assert len(found.omega) == 6
    assert np.abs(found.poles[:, None] - expected).min(axis=0).max() < 1e-7 * np.abs(expected).max()
    assert kind == "modal" or max(sizes) < 180


def test_modes_up_to_a_frequency_need_not_all_be_solved_for():
    system = damped(plane_frame(12, 28), 2)
    found, whole = dp.complex_modes(system, max_frequency_hz=2), dp.complex_modes(system)
    assert found.method == "sparse"
    assert found.omega == pytest.approx(whole.omega[whole.frequency_hz <= 2], rel=1e-9)
    assert found.n_infinite == whole.n_infinite and found.is_count_confirmed
    assert dp.real_modes(system, max_frequency_hz=2).method == "sparse"
    assert dp.complex_modes(system, max_frequency_hz=50).method != "sparse"


def test_modes_up_to_a_frequency_still_count_the_infinite_poles():
    model = plane_frame(12, 24)
    turns = np.flatnonzero(model.is_rotation)[:3].tolist()
    dampers = [dp.Damper(a, b, c=1e4) for a, b in (turns[:2], turns[1:], turns[::2])]  # a loop
    system = dp.System(M=model.M, K=model.K, damping=dp.ModalDamping(zeta=0.02), dampers=dampers)
    found = dp.complex_modes(system, max_frequency_hz=1)
    assert (found.method, found.n_infinite) == ("sparse", 2 * model.n // 3 - 2)


def test_modes_up_to_a_frequency_still_tell_of_a_faster_one_that_grows():
    system = rod(dampers=[dp.Damper(100, c=-6e3)], damping=dp.Rayleigh(alpha=0.5, beta=1e-5))
    assert "unstable, in a mode that is not listed" in str(dp.complex_modes(system, max_omega=9))


def test_later_records_reuse_the_reductions_and_get_the_same_result(monkeypatch):
    first = dp.Record(values=RECORD.values[::-1], dt=0.02, unit="g")
    shaken = {"influence": "all", "outputs": 799}
    alone, system = dp.time_response(rod(), ground=RECORD, **shaken), rod()
    dp.time_response(system, ground=first, **shaken)
    later = dp.time_response(system, ground=RECORD, **shaken)
    assert "reduced" in later.method and np.array_equal(later.acceleration, alone.acceleration)
    monkeypatch.setattr(Subspace, "include", None)  # no basis may grow now
    assert dp.time_response(system, ground=RECORD, **shaken).method == later.method


def test_a_named_output_is_right_far_below_its_peak():
    system, omega = rod(n=1400), np.geomspace(1, 150, 400)
    found = dp.frequency_response(system, omega=omega, inputs=1399, outputs=0).receptance[0, 0]
    M, C, K = (sparse.csc_array(matrix) for matrix in (system.M, system.C, system.K))
    lines = [spsolve(K + 1j * w * C - w * w * M, np.eye(1, 1400, 1399)[0])[0] for w in omega[::20]]
    assert abs(lines[-1]) < 1e-10 * np.abs(lines).max()
    assert found[::20] == pytest.approx(lines, rel=1e-3, abs=0)


def test_an_overdamped_mode_keeps_its_fast_pole():
    system = rod(dampers=[dp.Damper(799, c=1e6)], damping=dp.Rayleigh(alpha=0.1, beta=0))
    found = dp.complex_modes(system, max_omega=20)
    assert "overdamped" in found.kind and "first-order" not in found.kind


def test_a_design_on_a_reduction_is_that_of_the_whole_model(monkeypatch):
    system = rod(dampers=[], damping=dp.Rayleigh(alpha=0.1, beta=1e-4))
    request = {"budget": 3e3, "objective": "energy", "modes": range(3), "restarts": 0}
    found = dp.optimize_dampers(system, [300, 799], **request)
    monkeypatch.setattr(choice, "_LEAST_COST", np.inf)
    monkeypatch.setattr("dashpot._design.dampers.optimize.Search.run", lambda *_: (found.c, True))
    whole = dp.optimize_dampers(system, [300, 799], **request)
    assert "reduced" in found.method and "reduced" not in whole.method
    for name in ("value", "uniform_value", "bare_value"):
        assert getattr(found, name) == pytest.approx(getattr(whole, name), rel=1e-6)


def test_an_optimum_where_poles_nearly_meet_needs_no_schur_form(monkeypatch):
    gradients, by_schur = [], SquareIntegral._by_schur

    def counted(self, c, has_gradient=True):
        gradients.append(has_gradient)
        return by_schur(self, c, has_gradient=has_gradient)

    monkeypatch.setattr(SquareIntegral, "_by_schur", counted)
    system = dp.shear_building(
        masses=np.ones(120), stiffnesses=np.ones(120), damping=dp.ModalDamping(zeta=0.001)
    )
    design = dp.optimize_dampers(system, [119], budget=5, objective="energy", modes=range(4))
    assert design.c[0] == pytest.approx(1, rel=0.05)  # the rod's impedance, which absorbs all
    assert design.check_error < 1e-9 and not any(gradients)


def test_the_energy_balance_stops_refining_at_rounding(monkeypatch):
    calls, flows = [], energy._exact_flows
    monkeypatch.setattr(energy, "_exact_flows", lambda *a: calls.append(len(a[1])) or flows(*a))
    monkeypatch.setattr(energy, "_CLOSED", 0.0)
    model = plane_frame(3, 5, "links")
    system = damped(model, 1, dp.ModalDamping(zeta=0.02))
    balance = dp.time_response(system, ground=RECORD, influence=model.influence).energy
    assert balance.residual < 1e-8 and len(calls) <= 3


def test_a_large_history_may_be_solved_whole_but_a_random_response_is_not(monkeypatch):
    monkeypatch.setattr("dashpot._model.system._LARGE_ABOVE", 300)
    monkeypatch.setattr(choice, "_SHARE", 0.0)
    matrices = {name: sparse.csr_array(getattr(rod(320), name)) for name in "MK"}
    large = rod(320, **matrices, damping=dp.ModalDamping(zeta=0.02))
    small = large.replace(**{name: matrix.toarray() for name, matrix in matrices.items()})
    shaken = {"influence": "all", "outputs": 319}
    found, expected = (dp.time_response(one, ground=RECORD, **shaken) for one in (large, small))
    assert found.method == "exact" and error(found.acceleration, expected.acceleration) < 1e-9
    band = {"psd": [1, 1], "frequency_hz": [0.1, 2], "inputs": "ground"}
    found, expected = (dp.random_response(one, **band, **shaken) for one in (large, small))
    assert "reduced" in found.method
    assert found.rms_displacement == pytest.approx(expected.rms_displacement, rel=1e-4)


@pytest.mark.parametrize("n", [1200, 2400])
def test_a_massless_bearing_moves_with_the_ground_in_a_reduced_random_response(n):
    mass = np.append(0, np.linspace(2, 1, n - 1))
    system = rod(n, M=sparse.diags_array(mass).tocsr())
    load = {"inputs": "ground", "influence": "all", "outputs": [0, 5]}
    found = dp.random_response(system, psd=[1, 1], frequency_hz=[1, 2], **load)
    assert "reduced" in found.method
    M, C, K = (sparse.csc_array(matrix) for matrix in (system.M, system.C, system.K))
    nodes, weights = np.polynomial.legendre.leggauss(200)
    lines = [1 + w * w * spsolve(K + 1j * w * C - w * w * M, mass) for w in np.pi * (3 + nodes)]
    expected = np.sqrt(weights @ np.abs(np.array(lines)[:, [0, 5]]) ** 2 / 2)
    assert found.rms_absolute_acceleration == pytest.approx(expected, rel=1e-6)


def test_a_rotation_has_one_acceleration_under_white_noise_from_the_ground():
    model = plane_frame(12, 28)
    load = {"inputs": "ground", "influence": model.influence}
    found = dp.random_response(damped(model, 20), psd=1, **load)
    relative, absolute = found.rms_acceleration, found.rms_absolute_acceleration
    assert "reduced" in found.method and np.isinf(absolute[2])
    assert absolute[model.is_rotation] == pytest.approx(relative[model.is_rotation])
    assert np.isfinite(absolute[~model.is_rotation]).all()


@pytest.mark.filterwarnings("error")
def test_a_free_rod_under_a_force_is_reduced_in_silence():
    n, t = 1200, np.arange(400) * 0.01
    stretch = sparse.eye_array(n - 1, n) - sparse.eye_array(n - 1, n, k=1)
    system = rod(n, K=(4e7 * stretch.T @ stretch).tocsr(), damping=dp.Rayleigh(alpha=0, beta=1e-3))
    found = dp.time_response(
        system, t, force={0: t}, outputs=[dict(enumerate(system.M.diagonal()))]
    )
    assert found.displacement[0] == pytest.approx(t**3 / 6, abs=1e-6)


def test_a_reduced_history_from_a_deflected_start_matches_the_whole_one(monkeypatch):
    model = plane_frame(12, 28)
    start = spsolve(sparse.csc_array(model.K), model.M @ model.influence)
    given = {"ground": RECORD, "influence": model.influence, "q0": start, "v0": -3 * start}
    found = dp.time_response(damped(model, 0), outputs=model.tip, **given)
    monkeypatch.setattr(choice, "_LEAST_COST", np.inf)
    whole = dp.time_response(damped(model, 0), outputs=model.tip, **given)
    assert "reduced" in found.method and whole.method == "exact"
    for name in set(HISTORIES) - {"damper_force"}:
        assert error(getattr(found, name), getattr(whole, name)) < 1e-6


def test_a_long_basis_holds_no_motion_of_next_to_no_mass():
    """Rounding in the rotations, or a brace's node, would give a pole too fast to solve for."""
    model = frame(np.random.default_rng(0), 10, 1, 20, "dampers", "braces")
    system, none = model.system(is_sparse=True), np.zeros((model.n, 0))
    condensation = Condensation(analysis(system).shifted, none, none)
    motions = condensation.enforced(model.influence[:, None])
    reducer = Reducer(system, none, none, motions, 0, condensation)
    reducer.grow(300)
    small = reducer.reduced().system
    has_mass = small.M.diagonal() > 0
    assert small.n_dofs > 300 and np.count_nonzero(~has_mass) == len(model.braces)
    assert np.sqrt(small.K.diagonal()[has_mass].max()) <= 1.001 * Reference(model).omega[-1]
