"""Damped and undamped modes of models with materials."""

import numpy as np
import pytest
import scipy.linalg
from scipy import io, sparse

import dashpot as dp
from benchmarks.layered_plate import CORE, layered_plate
from dashpot._linalg.nonlinear.lowest import LowestRoots
from dashpot._linalg.nonlinear.proof import proven_zeta
from dashpot._model.system import analysis

SANDWICH = {
    168: [
        130.890539 + 3.975915514j,
        723.3716258 + 82.94044664j,
        1920.743071 + 298.4879918j,
        3580.018058 + 657.7756707j,
        5674.922788 + 1132.728442j,
        8183.208489 + 1701.467777j,
        11096.73284 + 2342.346347j,
        14414.98314 + 3039.046576j,
        18141.05995 + 3779.264247j,
        22280.18969 + 4553.579803j,
    ],
    3360: [
        130.8860732 + 3.976788047j,
        723.1792394 + 82.97668287j,
        1919.679283 + 298.7619313j,
        3576.581864 + 659.0046307j,
        5666.261412 + 1136.641345j,
        8164.232659 + 1711.22302j,
        11059.15419 + 2362.724753j,
        14346.3632 + 3076.534224j,
        18023.87711 + 3842.072475j,
        22090.9158 + 4651.640326j,
    ],
}
RUBBER = dp.Fractional(static=1, glassy=40, time=1e-2, order=0.5)
SERIES = dp.Prony(static=1, moduli=[0.5, 2], times=[1.0, 0.1])
LOSS = dp.LossFactor(eta=0.3)


def upper(modes):
    return modes.poles[modes.poles.imag > 0]


def text(result):
    return " ".join(str(result).split())


def assert_same(found, expected, rtol=1e-8):
    assert len(found) == len(expected)
    left = list(found)
    for s in expected:
        assert abs(left.pop(int(np.argmin(np.abs(np.array(left) - s)))) - s) <= rtol * abs(s)


def exact_poles(M, C, K, materials):
    """In w = √s, laws of order ½ and Prony terms are rational, so the problem is a polynomial."""
    n, K, terms = len(M), K + 0j, []
    for part, law in materials:
        if isinstance(law, dp.LossFactor):
            K = K + (1 + 1j * law.eta) * part
            continue
        K = K + law.static * part
        values, vectors = np.linalg.eigh(part)
        L = (vectors * np.sqrt(np.abs(values)))[:, values > 1e-12 * values.max()]
        if isinstance(law, dp.Prony):
            terms += [(L * g**0.5, time, 2) for g, time in zip(law.moduli, law.times, strict=True)]
        else:
            terms.append((L * (law.glassy - law.static) ** 0.5, law.time**0.5, 1))
    size, at = n + sum(L.shape[1] for L, _, _ in terms), n
    P = np.zeros((5, size, size), complex)
    P[0, :n, :n], P[2, :n, :n], P[4, :n, :n] = K, C, M
    for L, time, power in terms:
        own, identity, at = slice(at, at + L.shape[1]), np.eye(L.shape[1]), at + L.shape[1]
        P[0, :n, own], P[0, own, own] = L, identity
        P[power, own, own], P[power, own, :n] = time * identity, -time * L.T
    A = np.vstack([np.eye(3 * size, 4 * size, size), -np.hstack(P[:4])])
    w = scipy.linalg.eigvals(A, scipy.linalg.block_diag(np.eye(3 * size), P[4]))
    s = w[(w.real > 0) & (w.imag > 0) & (np.abs(w) > 0.02) & (np.abs(w) < 100)] ** 2
    return s[np.argsort(np.abs(s))]


def springs(rng, n, share=1.0, is_free=False):
    K = np.zeros((n, n))
    for i in range(is_free, n):
        ends = np.eye(n)[i] - (np.eye(n)[rng.integers(max(i - 3, 0), i)] if i else 0)
        K += (i == n - 1 or rng.random() < share) * 10 ** rng.uniform(-1, 1) * np.outer(ends, ends)
    return K


def model(M, C, K, materials, **more):
    parts = [dp.Material(K=part, modulus=law) for part, law in materials]
    return dp.System(M=M, C=C, K=K, materials=parts, **more)


def in_time_unit(law, rate):
    if isinstance(law, dp.Prony):
        return dp.Prony(static=law.static, moduli=law.moduli, times=np.divide(law.times, rate))
    if isinstance(law, dp.Fractional):
        return dp.Fractional(static=law.static, glassy=law.glassy, time=law.time / rate, order=0.5)
    return law


def string(n):
    return sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tocsr()


def test_a_single_mount_has_its_closed_form():
    modes = dp.complex_modes(dp.System(M=2, K=800, damping=LOSS))
    s = 20j * np.sqrt(1 + 0.3j)
    assert modes.poles == pytest.approx([s, s.conjugate()], rel=1e-14)
    assert modes.loss_factor == pytest.approx([0.3], rel=1e-13)
    assert modes.zeta == pytest.approx([np.sin(np.arctan(0.3) / 2)])
    assert modes.kind.tolist() == ["underdamped"]
    assert modes.is_count_confirmed
    assert modes.to_dict()["modes"][0]["loss_factor"] == pytest.approx(0.3)
    assert "loss_factor" in text(modes)


def test_a_viscous_model_has_loss_factors_but_no_column_for_them():
    modes = dp.complex_modes(
        dp.System(M=np.eye(3), C=np.diag([0.2, 3.2, 30]), K=np.diag([1, 4, 9]))
    )
    assert modes.loss_factor[0] == pytest.approx(0.2 * 0.99**0.5 / 0.98)
    assert np.isnan(modes.loss_factor[1:]).all()
    assert "loss_factor" not in text(modes) + str(modes.to_dict())


@pytest.mark.parametrize(
    ("n", "method", "rtol"), [(168, "auto", 1e-8), (168, "general", 1e-8), (3360, "auto", 1e-6)]
)
def test_sandwich_beam(data_dir, n, method, rtol):
    beam = io.loadmat(data_dir / "nlevp" / f"sandwich_beam_{n}.mat")
    system = model(beam["M"], None, beam["Ke"], [(beam["Kv"], CORE)])
    modes = dp.complex_modes(system, count=10, method=method)
    assert_same(upper(modes), 1j * np.array(SANDWICH[n]), rtol)
    assert modes.is_count_confirmed
    assert modes.backward_error.max() < 1e-11


def test_concrete_structure(data_dir):
    found = io.loadmat(data_dir / "nlevp" / "concrete.mat")
    M, C, K = found["M_c1"].real, found["C_c1"].imag, found["K_c1"].real
    modes = dp.complex_modes(dp.System(M=M, C=C, K=K, damping=dp.LossFactor(eta=0.04)), count=4)
    real = [-2.73508507, -1.19238674, -0.72928691, -0.73436521]
    imaginary = [32.49473125, 32.77740806, 35.96658679, 36.40228884]
    assert_same(upper(modes), real + 1j * np.array(imaginary))
    assert not modes.is_count_confirmed
    assert "confirmed for damping ratios up to 90%" in text(modes)


def test_a_prony_mount_has_the_poles_of_its_springs_and_dampers():
    mount = dp.complex_modes(dp.System(M=2, K=50, damping=SERIES))
    K = [[175, -25, -100], [-25, 25, 0], [-100, 0, 100]]
    built = dp.complex_modes(dp.System(M=np.diag([2, 0, 0]), C=np.diag([0, 25, 10]), K=K))
    assert_same(mount.poles, built.poles, 1e-12)
    assert mount.kind.tolist() == built.kind.tolist()
    assert mount.n_infinite == 0
    assert "4 finite poles" in text(mount)


@pytest.mark.parametrize("seed", range(24))
def test_random_models_in_any_units(seed):
    rng = np.random.default_rng(seed)
    n, is_free, copies = int(rng.integers(4, 8)), seed % 4 == 0, 1 + (seed % 5 == 0)
    mass = 10 ** rng.uniform(-1, 1, n)
    mass[2] *= seed % 3 > 0
    spin = (seed % 7 == 0) * 0.3 * np.triu(np.sqrt(np.outer(mass, mass)), 1)
    M, K = np.diag(mass), springs(rng, n, is_free=is_free)
    C = 10 ** rng.uniform(-2, 0.5) * springs(rng, n, 0.3, seed % 8 == 0) + spin - spin.T
    fractional = dp.Fractional(
        static=seed % 6 and 1, glassy=10 ** rng.uniform(0.3, 2), time=rng.uniform(0, 0.1), order=0.5
    )
    laws = [[fractional], [dp.LossFactor(eta=rng.uniform(0, 1.5))], [LOSS, fractional, SERIES]]
    materials = [(springs(rng, n, 0.5, is_free), law) for law in laws[rng.integers(3)]]
    expected = exact_poles(M, C, K, materials).repeat(copies)

    rate, force = 10 ** rng.uniform(-4, 4, 2)
    units = 10 ** rng.uniform(-3, 3, n * copies)
    M, C, K, *parts = (
        force * np.outer(units, units) * np.kron(np.eye(copies), A)
        for A in (M / rate**2, C / rate, K, *(part for part, _ in materials))
    )
    scaled = [(A, in_time_unit(law, rate)) for A, (_, law) in zip(parts, materials, strict=True)]
    system = model(M, C, K, scaled)
    modes = dp.complex_modes(system)
    found = upper(modes) / rate
    assert_same(*(s[s.imag > 0.03 * np.abs(s)] for s in (found, expected)), rtol=1e-7)
    assert modes.is_count_confirmed
    assert "unstable" not in modes.kind
    assert np.count_nonzero(modes.kind == "rigid") == is_free * copies
    lowest = dp.complex_modes(system, count=2, oscillating=True, method="sparse")
    assert_same(upper(lowest), upper(modes)[:2])


@pytest.mark.parametrize("zeta", [0.9, 0.99, 0.9995])
def test_a_nearly_overdamped_mode_is_found(zeta):
    parts = np.eye(2), np.diag([2 * zeta, 0]), np.diag([1.0, 4.0])
    materials = [(1e-5 * np.array([[1, -1], [-1, 1]]), RUBBER)]
    assert_same(upper(dp.complex_modes(model(*parts, materials))), exact_poles(*parts, materials))


@pytest.mark.parametrize("law", [LOSS, RUBBER])
@pytest.mark.parametrize("method", ["auto", "sparse"])
def test_a_mode_that_strains_no_material_is_not_unstable(law, method):
    ends = np.eye(9)[3] - np.eye(9)[5]
    system = model(np.eye(9), None, string(9).toarray(), [(np.outer(ends, ends), law)])
    modes = dp.complex_modes(system, count=9, method=method)
    assert np.count_nonzero(modes.zeta == 0) == 5
    assert modes.kind.tolist() == ["underdamped"] * 9


@pytest.mark.parametrize("law", [LOSS, RUBBER])
@pytest.mark.parametrize("method", ["auto", "sparse"])
@pytest.mark.parametrize(
    ("C", "K"),
    [
        (-2 * np.eye(2), np.diag([1.0, 4.0])),
        (np.zeros((2, 2)), np.array([[2.0, 3.0], [-3.0, 2.0]])),
        (np.array([[0.0, 6.0], [-6.0, 0.0]]), -2 * np.eye(2)),
    ],
    ids=["negative damping", "flutter", "a top that damping topples"],
)
def test_true_growth_shows(law, method, C, K):
    materials = [(0.2 * np.eye(2), law)]
    modes = dp.complex_modes(model(np.eye(2), C, K, materials), count=2, method=method)
    assert_same(upper(modes), exact_poles(np.eye(2), C, K, materials))
    assert "The model is unstable" in text(modes)


@pytest.mark.parametrize("method", ["auto", "sparse"])
def test_buckling_shows_whichever_way_the_loss_factor_turns_its_root(method):
    K = np.diag([-5.0, 9.0])
    for system in (
        model(np.eye(2), None, K, [(np.eye(2), LOSS)]),
        dp.System(M=np.eye(2), K=K + np.eye(2), damping=LOSS),
    ):
        modes = dp.complex_modes(system, count=3, method=method)
        assert modes.poles[modes.poles.real > 0] == pytest.approx([2.0])
    modes = dp.complex_modes(model(np.eye(2), None, K, [(np.eye(2), RUBBER)]), method="general")
    (s,) = modes.poles[modes.poles.real > 0]
    assert s**2 + RUBBER(s) == pytest.approx(5)


def test_an_overdamped_mode_is_not_listed_as_a_fast_one():
    modes = dp.complex_modes(dp.System(M=np.eye(2), C=np.diag([30, 0]), K=np.eye(2), damping=LOSS))
    assert modes.loss_factor == pytest.approx([0.3])
    assert "only creep back are not listed" in text(modes)


def test_a_rotor_on_a_rubber_ring_is_free_to_slide_and_turn(data_dir):
    rotor = io.loadmat(data_dir / "rotors" / "compressor.mat")
    K, C = (rotor[name].ravel()[10] for name in ("K_at_speed", "C_at_speed"))
    ring = np.diag(1e7 * np.isin(np.arange(336), [60, 61]))
    system = model(rotor["M"], C + 1000 * rotor["G"], K, [(ring, RUBBER)])
    modes = dp.complex_modes(system, count=6)
    assert modes.kind.tolist() == ["rigid"] * 2 + ["underdamped"] * 4
    assert "not confirmed" in text(modes)


def test_a_loss_factor_on_a_long_chain_turns_every_mode_alike():
    n = 700
    system = dp.System(M=sparse.eye_array(n), K=1e6 * string(n), damping=LOSS)
    exact = 2e3j * np.sin(np.arange(1, n + 1) * np.pi / (2 * n + 2)) * np.sqrt(1 + 0.3j)
    assert upper(dp.complex_modes(system)) == pytest.approx(exact, rel=1e-9)
    modes = dp.complex_modes(system, max_frequency_hz=10)
    assert_same(upper(modes), exact[np.abs(exact) <= 20 * np.pi])
    assert modes.is_count_confirmed


def test_identical_mounts_give_every_copy():
    K = sparse.block_diag([string(9)] * 10, "csr")
    system = dp.System(M=sparse.eye_array(90), K=K, damping=RUBBER)
    one = exact_poles(
        np.eye(1), 0, np.zeros((1, 1)), [(np.eye(1) * 4 * np.sin(np.pi / 20) ** 2, RUBBER)]
    )
    modes = dp.complex_modes(system, count=11, method="sparse")
    assert_same(upper(modes)[:10], one.repeat(10))
    assert np.linalg.matrix_rank(modes.shapes, 1e-3) == 11
    assert modes.is_count_confirmed


def test_a_free_plate_has_six_rigid_modes_and_no_unstable_one():
    system = layered_plate(3, 2, is_clamped=False).system()
    modes = dp.complex_modes(system, count=10, method="sparse")
    assert modes.kind.tolist() == ["rigid"] * 6 + ["underdamped"] * 4
    assert modes.is_count_confirmed
    whole = dp.complex_modes(system, max_omega=1.001 * modes.omega[-1], method="general")
    assert_same(upper(modes), upper(whole), 1e-7)
    assert whole.kind.tolist() == modes.kind.tolist()


@pytest.mark.parametrize("static", [3e5, 0])
def test_a_prony_layer_gives_ten_modes_that_oscillate(static):
    plate = layered_plate(8, 5)
    law = dp.Prony(static=static, moduli=[2e5, 1e6, 5e6], times=[1e-1, 3e-3, 1e-4])
    modes = dp.complex_modes(plate.system(law), count=10)
    assert modes.kind.tolist() == ["underdamped"] * 10
    assert "only creep back are not listed" in text(modes)
    for s, x in zip(upper(modes), modes.shapes.T, strict=True):
        inertia = s * s * (plate.M @ x)
        left = inertia + plate.faces @ x + law(s) * (plate.core @ x)
        assert abs(x @ left) < 1e-6 * abs(x @ inertia)


def test_the_proof_refuses_a_list_with_a_mode_left_out():
    system = layered_plate(5, 3).system()
    modes = dp.complex_modes(system, count=6, method="sparse")
    solved, radius = analysis(system), modes.omega[4:].mean()
    for kept, zeta in (([0, 1, 2, 3, 4, 5], 1), ([0, 1, 3, 4, 5], 0)):
        s, x = upper(modes)[kept], modes.shapes[:, kept]
        pencil = solved.pencil.stored_as(sparse.csr_array)
        assert proven_zeta(pencil, solved.shifted, s, x, radius) == zeta


@pytest.mark.parametrize(
    "damping", [dp.Rayleigh(alpha=0.02, beta=0.01), dp.ModalDamping(zeta=0.03)]
)
@pytest.mark.parametrize("method", ["auto", "sparse"])
def test_materials_beside_classical_damping_and_a_braced_damper(damping, method):
    rng = np.random.default_rng(1)
    M, K, part = np.diag(rng.uniform(1, 2, 6)), springs(rng, 6), springs(rng, 6, 0.5)
    damper = dp.Damper("q6", c=0.5, brace_stiffness=2.0)
    system = model(M, None, K, [(part, RUBBER)], damping=damping, dampers=[damper])
    squares, shapes = scipy.linalg.eigh(K + part, M)
    C = M @ shapes * 0.06 * np.sqrt(squares) @ shapes.T @ M
    C = C if isinstance(damping, dp.ModalDamping) else 0.02 * M + 0.01 * K
    brace = np.diag(np.eye(6)[5]), dp.Prony(static=0, moduli=[2], times=[0.25])
    expected = exact_poles(M, C, K, [(part, RUBBER), brace])
    modes = dp.complex_modes(system, count=4, method=method)
    assert_same(upper(modes), expected[:4])
    assert modes.shapes.shape == (6, 4)


@pytest.mark.parametrize("method", ["auto", "sparse"])
def test_a_lagrange_multiplier_ties_two_masses(method):
    K = np.array([[3.0, 0, 1], [0, 5, -1], [1, -1, 0]])
    system = model(np.diag([1.0, 2, 0]), None, K, [(np.diag([1.0, 0, 0]), RUBBER)])
    expected = exact_poles(3 * np.eye(1), 0, 8 * np.eye(1), [(np.eye(1), RUBBER)])
    assert_same(upper(dp.complex_modes(system, count=2, method=method)), expected)


def test_a_reduced_model_keeps_its_law():
    plate = layered_plate(4, 3)
    system = plate.system()
    reduced = dp.reduce(system, count=12, inputs=[plate.corner])
    modes = dp.complex_modes(reduced, count=3)
    assert_same(upper(modes), upper(dp.complex_modes(system, count=3)), 1e-3)
    assert len(modes.shapes) == system.n_dofs


def test_what_cannot_be_solved_is_refused_with_a_way_round():
    with pytest.raises(dp.ModelError, match="method='auto'"):
        dp.complex_modes(dp.System(M=1, K=1, damping=RUBBER), method="classical")
    system = dp.System(M=sparse.eye_array(900), K=string(900), damping=RUBBER)
    with pytest.raises(dp.ModelError, match="lowest modes with count"):
        dp.complex_modes(system)


def test_modes_beyond_a_table_are_named():
    hz = np.geomspace(1, 30, 8)
    values = RUBBER(2j * np.pi * hz)
    law = dp.fit_prony(frequency_hz=hz, storage=values.real, loss_factor=values.imag / values.real)
    with pytest.warns(dp.DashpotWarning, match="extrapolated"):
        dp.complex_modes(dp.System(M=np.eye(2), K=np.diag([100, 1e6]), damping=law))
    dp.complex_modes(model(np.eye(2), None, np.diag([0, 1e6]), [(np.diag([100, 0]), law)]))


def test_real_modes_are_those_at_rest():
    modes = dp.real_modes(model(2, None, 500, [([[300]], LOSS)]))
    assert modes.omega == pytest.approx([20])
    assert "at rest" in text(modes)
    with pytest.warns(dp.DashpotWarning, match="modulus of K is higher.* mode 1.* 76%"):
        assert dp.real_modes(dp.System(M=2, K=800, damping=SERIES)).omega == pytest.approx([20])
    with pytest.warns(dp.DashpotWarning, match="twice or more"):
        dp.real_modes(dp.System(M=1, K=1, damping=dp.Prony(static=0, moduli=[1], times=[1])))
    assert dp.real_modes(dp.System(M=1, K=1e-4, damping=SERIES)).omega == pytest.approx([0.01])


@pytest.mark.parametrize(
    ("c", "k", "n_real"), [(0, -1010, 1), (0, -1100, 1), (-300, 0, 2), (-300, -1010, 3)]
)
@pytest.mark.parametrize("time", [1e-3, 0.1])
def test_growth_without_oscillation_is_found_at_any_rate(c, k, n_real, time):
    law = dp.Fractional(static=1, glassy=20, time=time, order=0.6)
    modes = dp.complex_modes(model(1, c, k, [(1000, law)]))
    rates = np.geomspace(1e-5, 1e4, 10**5)
    crossings = np.diff(rates * (rates + c) + k + 1000 * law(rates).real > 0)
    assert crossings.sum() == n_real
    assert modes.poles[modes.poles.imag == 0] == pytest.approx(rates[1:][crossings], rel=1e-3)
    assert modes.is_count_confirmed


def test_a_model_that_buckles_over_years_is_not_called_stable():
    law = dp.Fractional(static=1, glassy=100, time=1e-3, order=0.25)
    with pytest.warns(dp.DashpotWarning, match="the model buckles"):
        modes = dp.complex_modes(model(1, 0, -1010, [(1000, law)]))
    assert not modes.is_count_confirmed
    assert "No mode of the model is unstable" not in text(modes)


@pytest.mark.parametrize("law", [LOSS, RUBBER, SERIES])
@pytest.mark.parametrize("method", ["auto", "sparse"])
def test_a_mount_that_a_negative_spring_cancels_at_rest_still_vibrates(law, method):
    K, mount = 50 * springs(np.random.default_rng(0), 12, is_free=True), np.diag(np.eye(12)[0])
    given = np.eye(12), 0 * K, K - 9 * mount, [(9 * mount, law)]
    modes = dp.complex_modes(model(*given), count=3, method=method, oscillating=True)
    assert_same(upper(modes), exact_poles(*given)[:3], 1e-7)


def test_corrections_stop_where_the_rounding_of_a_free_export_forbids_more(monkeypatch):
    def printed(K):
        return sparse.csr_array(np.char.mod("%.6e", K).astype(float))

    n, rounds, correct = 400, [], LowestRoots._correct
    monkeypatch.setattr(LowestRoots, "_correct", lambda *given: rounds.append(1) or correct(*given))
    D, k = np.diff(np.eye(n), axis=0), np.random.default_rng(2).uniform(1, 2, n - 1) * 1e4 * n
    K, layer = (D.T * k) @ D, (D.T * (0.3 * k * (np.arange(n - 1) < n // 2))) @ D
    material = dp.Material(K=printed(layer), modulus=dp.LossFactor(eta=0.3))
    system = dp.System(M=sparse.eye_array(n), K=printed(K), materials=[material], precision=5e-7)
    modes = dp.complex_modes(system, count=4, oscillating=True)
    exact = np.sort(np.abs(np.linalg.eigvals(K + (1 + 0.3j) * layer)) ** 0.5)[1:5]
    assert modes.omega == pytest.approx(exact, rel=1e-3)
    assert modes.is_count_confirmed
    assert 0 < len(rounds) < 15
