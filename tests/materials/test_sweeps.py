"""Frequency response of models with materials, against closed forms and direct complex solves."""

import json
import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.io import loadmat
from scipy.sparse.linalg import splu
from typer.testing import CliRunner

import dashpot as dp
import dashpot.plot
from benchmarks.layered_plate import CORE, layered_plate
from dashpot._cli import app
from dashpot._model.system import analysis
from dashpot._response.frequency.direct import DirectSolver

SERIES = dp.Prony(static=1, moduli=[0.5, 2], times=[0.3, 0.004])
LAWS = dp.LossFactor(eta=0.2), SERIES, dp.Fractional(static=1, glassy=30, time=1e-3, order=0.6)


def solved(M, K, parts, omega, loads, C=None):
    """(dof, load, line), by one complex LU for each line."""
    found = []
    for w in omega:
        Q = K - w * w * M + (0 * M if C is None else 1j * w * C)
        Q = sparse.csc_array(sum((complex(law(1j * w)) * part for part, law in parts), Q + 0j))
        found.append(
            splu(Q, "MMD_AT_PLUS_A", 1e-4, options={"SymmetricMode": True}).solve(
                loads.astype(complex)
            )
        )
    return np.stack(found, axis=-1)


def chain_matrix(k):
    """Springs in a row, the first of them to the ground."""
    return sparse.diags_array([k + np.append(k[1:], 0), -k[1:], -k[1:]], offsets=[0, 1, -1]).tocsr()


def mount(law):
    return dp.assemble([dp.Mass("m", m=2), dp.Spring("m", k=800, modulus=law)])


@pytest.mark.parametrize("law", LAWS)
def test_a_single_mount_has_its_closed_form(law):
    omega = np.geomspace(0.01, 1e9, 60)
    k = 800 * law(1j * omega)
    forced = dp.frequency_response(mount(law), omega=omega, inputs="m")
    shaken = dp.frequency_response(mount(law), omega=omega, inputs="ground")
    np.testing.assert_allclose(forced.receptance[0, 0], 1 / (k - 2 * omega**2), rtol=1e-12)
    for found in (shaken.transmissibility[0, 0], forced.force_transmissibility[0]):
        np.testing.assert_allclose(found, k / (k - 2 * omega**2), rtol=1e-9)


@pytest.mark.parametrize("law", LAWS)
def test_the_default_grid_finds_the_peak(law):
    omega = np.linspace(15, 60, 100_000)
    peak = np.abs(omega / (800 * law(1j * omega) - 2 * omega**2)).max()
    found = dp.frequency_response(mount(law), inputs="m")
    assert np.abs(found.mobility).max() == pytest.approx(peak, rel=2e-3)


def test_a_series_equals_springs_dampers_and_massless_nodes():
    parts = [dp.Mass("a", m=2), dp.Mass("b", m=1), dp.Spring("a", k=300)]
    parts.append(dp.Damper("b", c=3, brace_stiffness=500, name="braced"))
    built = [*parts, dp.Spring("b", "a", k=100)]
    for node, g, time in zip("xy", SERIES.moduli, SERIES.times, strict=True):
        built += [dp.Spring("b", node, k=100 * g), dp.Damper(node, "a", c=100 * g * time)]
    systems = dp.assemble([*parts, dp.Spring("b", "a", k=100, modulus=SERIES)]), dp.assemble(built)
    options = {"omega": np.geomspace(0.1, 1e4, 50), "inputs": "b", "outputs": ["a", "b"]}
    ours, theirs = (dp.frequency_response(one, **options) for one in systems)
    np.testing.assert_allclose(ours.receptance, theirs.receptance, rtol=1e-9)
    np.testing.assert_allclose(ours.damper_force[0], theirs.damper_force[0], rtol=1e-9)
    np.testing.assert_allclose(ours.force_transmissibility, theirs.force_transmissibility, 1e-7)


@pytest.mark.parametrize("seed", range(24))
def test_random_models_agree_with_a_direct_solve_in_any_units(seed):
    rng = np.random.default_rng(seed)
    n, is_free = (5, 40)[seed % 2], seed % 3 == 0
    units = sparse.diags_array(10 ** rng.uniform(-3, 3, n))

    def springs(share):
        k = rng.uniform(1e3, 1e4, n) * (rng.random(n) < share)
        k[0], k[2] = k[0] * (not is_free), 2e3
        return (units @ chain_matrix(k) @ units).toarray()

    masses = rng.uniform(1, 2, n) * ((np.arange(n) != 3) | (seed % 4 > 0))
    M, K = np.diag(masses * units.diagonal() ** 2), springs(1)
    laws = *LAWS, dp.Prony(static=0, moduli=[3], times=[0.02])
    parts = [(springs(rng.choice([0, 0, 0.8])), laws[at]) for at in rng.choice(4, 2)]
    damping = (None, dp.Rayleigh(alpha=0.1, beta=1e-4), LAWS[0], LAWS[2])[seed // 2 % 4]
    system = dp.System(
        M=M,
        K=K,
        damping=damping,
        dampers=[dp.Damper(1, c=5 * M[1, 1])],
        materials=[dp.Material(K=part, modulus=law) for part, law in parts],
    )
    if callable(damping):
        K, parts = 0 * K, [*parts, (K, damping)]
    omega, loads = np.geomspace(1, 300, 12), np.eye(n)[:, [1, n - 1]]
    exact = solved(M, K, parts, omega, loads, system.C)
    found = dp.frequency_response(system, omega=omega, inputs=[1, n - 1])
    scale = units.diagonal()[:, None, None]
    peaks = np.abs(scale * exact).max(axis=0)
    assert (np.abs(scale * (found.receptance - exact)) < 1e-9 * peaks).all()
    assert found.backward_error < 1e-11


@pytest.mark.parametrize("damping", [LAWS[0], dp.Rayleigh(alpha=0, beta=1e-4)])
def test_a_loss_factor_and_a_few_mounts_need_no_factorisation_a_line(damping):
    K, pad = chain_matrix(np.full(80, 1e4)), chain_matrix(3e3 * (np.arange(80) == 40))
    M, omega = sparse.eye_array(80).tocsr(), np.linspace(0.5, 150, 20)
    system = dp.System(M=M, K=K, damping=damping, materials=[dp.Material(K=pad, modulus=LAWS[2])])
    found = dp.frequency_response(system, omega=omega, inputs=79, outputs=79)
    own = damping if callable(damping) else lambda s: 1 + 1e-4 * s
    exact = solved(M, 0 * K, [(K, own), (pad, LAWS[2])], omega, np.eye(80)[:, -1])
    assert found.method == "modal"
    np.testing.assert_allclose(found.receptance[0, 0], exact[-1], rtol=1e-9)


def test_a_free_body_keeps_its_mass_line_and_sends_no_force_to_the_ground():
    K = chain_matrix(np.array([0, 0.1, 0.7, 0.3]) * 1e9)
    parts = [dp.Material(K=chain_matrix(np.array([0, 1 / 3, 1 / 7, 0]) * 1e9), modulus=LAWS[2])]
    system = dp.System(M=np.eye(4), K=K.toarray(), materials=parts)
    found = dp.frequency_response(system, omega=[1e-5, 1e-3], inputs=0, influence="all")
    np.testing.assert_allclose(found.accelerance, 0.25, rtol=1e-9)
    assert not found.force_transmissibility.any()


@pytest.mark.parametrize(("size", "error"), [(168, 1e-6), (3360, 3e-4)])
def test_the_sandwich_beams(data_dir, size, error):
    data = loadmat(data_dir / "nlevp" / f"sandwich_beam_{size}.mat")
    M, K, core = (sparse.csr_array(data[name]) for name in ("M", "Ke", "Kv"))
    system = dp.System(M=M, K=K, materials=[dp.Material(K=core, modulus=CORE)])
    omega, tip = np.geomspace(50, 2e4, 40), int(M.diagonal().argmax())
    found = dp.frequency_response(system, omega=omega, inputs=tip, outputs=tip).receptance[0, 0]
    exact = solved(M, K, [(core, CORE)], omega, 1.0 * (np.arange(size) == tip))[tip]
    np.testing.assert_allclose(found, exact, rtol=error)


@pytest.mark.parametrize(
    ("law", "is_clamped"),
    [
        (dp.Prony(static=1e5, moduli=[1e6, 1e7], times=[1e-2, 1e-3]), True),
        (dp.Prony(static=0, moduli=[1e6, 1e7], times=[1e-2, 1e-3]), False),
    ],
)
def test_a_layered_plate_whose_core_stiffens_a_hundredfold(law, is_clamped):
    plate = layered_plate(20, 3, is_clamped=is_clamped)
    omega, at = np.linspace(30, 700, 150), plate.dofs.index(plate.corner)
    found = dp.frequency_response(plate.system(law), omega=omega, inputs=at, outputs=at)
    load = 1.0 * (np.arange(len(plate.dofs)) == at)
    exact = solved(plate.M, plate.faces, [(plate.core, law)], omega[::30], load)[at]
    assert "reduced" in found.method and found.error_estimate < 1e-4
    np.testing.assert_allclose(found.receptance[0, 0, ::30], exact, rtol=2e-4)


def test_a_reduced_system_keeps_its_materials():
    plate = layered_plate(3, 2)
    system = plate.system()
    small = dp.reduce(system, count=4, inputs=plate.corner)
    assert small.materials[0].modulus == CORE and small.n_dofs < 40
    ours, theirs = (dp.complex_modes(one, count=4) for one in (small, system))
    np.testing.assert_allclose(ours.omega, theirs.omega, rtol=1e-4)
    np.testing.assert_allclose(ours.zeta, theirs.zeta, rtol=1e-3)
    options = {"omega": theirs.omega, "inputs": plate.corner, "outputs": plate.corner}
    ours, theirs = (dp.frequency_response(x, **options, influence="z") for x in (small, system))
    np.testing.assert_allclose(ours.receptance, theirs.receptance, rtol=1e-3)
    np.testing.assert_allclose(ours.force_transmissibility, theirs.force_transmissibility, 1e-4)


def test_a_large_model_on_a_mount_sends_its_force_through_the_mount():
    n, omega = 2500, np.geomspace(5, 3000, 30)
    K, pad = chain_matrix(1e8 * (np.arange(n) > 0)), chain_matrix(1e3 * (np.arange(n) == 0))
    M = sparse.eye_array(n).tocsr() / n * 10
    materials = [dp.Material(K=pad, modulus=LAWS[0])]
    system = dp.System(M=M, K=K, materials=materials, damping=dp.Rayleigh(alpha=0, beta=1e-5))
    found = dp.frequency_response(system, omega=omega, inputs=n - 1, outputs=0, influence="all")
    motion = solved(M, K, [(pad, LAWS[0])], omega, 1.0 * (np.arange(n) == n - 1), 1e-5 * K)[0]
    assert "reduced" in found.method
    np.testing.assert_allclose(found.force_transmissibility[0], (1e3 + 200j) * motion, rtol=1e-4)


def test_force_transmissibility_of_an_unsymmetric_viscous_model():
    K, C = np.array([[30.0, -10], [-14, 20]]), np.array([[0.5, 0.3], [-0.3, 0.2]])
    omega = np.geomspace(0.1, 1e7, 30)
    system = dp.System(M=np.diag([1, 2]), K=K, C=C)
    found = dp.frequency_response(system, omega=omega, inputs=[0, 1], influence=[1, 1])
    pull = K.sum(axis=0)[:, None] + 1j * omega * C.sum(axis=0)[:, None]
    exact = (pull[:, None] * found.receptance).sum(axis=0)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(found)).force_transmissibility, exact, 1e-8
    )


def test_force_transmissibility_needs_a_force_and_a_direction():
    beam = dp.System(M=np.eye(2), K=[[12, 6], [6, 4]], damping=LAWS[0])
    response = dp.frequency_response(beam, omega=1, inputs=0)
    assert "force_transmissibility" not in str(response)
    with pytest.raises(dp.ModelError, match="influence"):
        _ = response.force_transmissibility
    with pytest.raises(dp.ModelError, match="ground motion"):
        _ = dp.frequency_response(mount(SERIES), omega=1, inputs="ground").force_transmissibility


def test_a_table_shows_force_transmissibility_unasked_only_for_a_mount_with_materials():
    viscous = dp.System(M=1, C=0.1, K=1)
    free = dp.System(M=np.eye(2), K=[[1, -1], [-1, 1]], damping=LAWS[0])
    for system, influence, is_shown in (
        (viscous, None, False),
        (viscous, "all", True),
        (free, None, False),
        (mount(SERIES), None, True),
    ):
        found = dp.frequency_response(system, omega=2, inputs=0, influence=influence)
        assert ("force_transmissibility" in found.to_dict()) == is_shown
        assert ("force_transmissibility" in vars(found)) == is_shown  # whether it was solved for


def test_a_free_body_rounded_in_print_sends_no_force_to_the_ground():
    K = chain_matrix(np.array([0, 1 / 3, 1 / 7, 1 / 11]) * 1e9).toarray().round(-2)
    system = dp.System(M=np.eye(4), K=K, damping=LAWS[0], precision=1e-6)
    found = dp.frequency_response(system, omega=[1, 1e4], inputs=0, influence="all")
    assert K.sum(axis=1).any() and not found.force_transmissibility.any()


def test_a_complex_stiffness_gives_the_spring_forces_of_its_loss_factor():
    K, t = chain_matrix(np.array([100.0, 60])).toarray(), np.linspace(0, 10, 1000)
    given = {"K": K * (1 + 0.2j)}, {"K": K, "damping": LAWS[0]}
    ours, theirs = (
        dp.time_response(dp.System(M=np.eye(2), **one), t=t, force={1: np.sin(6 * t)}).spring_force
        for one in given
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-6 * abs(theirs).max())


@pytest.mark.parametrize(
    "stand_in", [dp.classical_approximation, lambda x: dp.equivalent(x).system]
)
def test_the_shortcut_or_equivalent_of_a_reduced_model_is_not_reduced_again(stand_in):
    K, pad = chain_matrix(np.full(30, 1e4)), chain_matrix(3e3 * (np.arange(30) == 4))
    system = dp.System(M=np.eye(30), K=K, materials=[dp.Material(K=pad, modulus=LAWS[0])])
    with pytest.raises(dp.ModelError, match="none of its own"):
        dp.reduce(stand_in(dp.reduce(system, count=3)), count=2)


@pytest.mark.parametrize("is_free", [False, True])
def test_a_reduced_shortcut_is_judged_by_its_own_modes(is_free):
    at = np.arange(60)
    K, pad = chain_matrix(1e4 * (at >= is_free)), chain_matrix(3e3 * (at % 20 == 4))
    materials = [dp.Material(K=pad, modulus=LAWS[2])]
    system = dp.System(M=np.diag(1.0 * (at % 3 != 2)), K=K, materials=materials)
    small = dp.classical_approximation(dp.reduce(system, count=6, inputs=58))
    options = {"inputs": 58, "outputs": 58}
    ours, theirs = (
        dp.frequency_response(one, omega=np.linspace(1, 15, 600), **options)
        for one in (small, dp.classical_approximation(system))
    )
    error = abs(ours.accelerance - theirs.accelerance).max() / abs(theirs.accelerance).max()
    assert error < 2e-3 and 0 < ours.error_estimate < 2e-3
    with pytest.warns(dp.DashpotWarning, match="too few modes"):
        dp.random_response(small, psd=[1, 1], frequency_hz=[1, 25], **options)


def test_a_table_must_cover_the_lines_but_not_the_modes():
    hz = np.geomspace(20, 500, 8)
    g = LAWS[2](2j * np.pi * hz)
    system = mount(dp.fit_prony(frequency_hz=hz, storage=g.real, loss_factor=g.imag / g.real))
    assert dp.frequency_response(system, frequency_hz=[0, 30, 400]).backward_error < 1e-14
    with pytest.raises(dp.ModelError, match="too narrow"):
        dp.frequency_response(system, frequency_hz=[30, 4000])


def test_the_command_gives_force_transmissibility(tmp_path):
    out = tmp_path / "frf.csv"
    words = "frf --example rubber-mounts --input machine --json --out"
    result = CliRunner().invoke(app, [*words.split(), str(out)])
    response = dp.frequency_response(dp.load_example("rubber-mounts"), inputs="machine")
    peak = np.abs(response.force_transmissibility).max()
    assert json.loads(result.stdout)["force_transmissibility"][0]["peak"] == pytest.approx(peak)
    assert "force_transmissibility" in out.read_text().splitlines()[0]
    top = dp.plot.bode(response, quantity="force_transmissibility")[0]
    assert top.lines[0].get_ydata().max() == pytest.approx(peak)


def test_force_transmissibility_of_a_large_viscous_model_far_above_resonance():
    n, omega = 2500, np.geomspace(1, 4000, 40)
    k = np.where(np.arange(n) % 1250, 1e10, 1e3)  # two stiff bodies, each on a soft spring
    M, K = sparse.eye_array(n).tocsr() / 100, chain_matrix(k)
    system = dp.System(M=M, K=K, dampers=[dp.Damper(0, c=2)])
    found = dp.frequency_response(system, omega=omega, inputs=n - 1, outputs=0)
    motion = solved(M, K, [], omega, 1.0 * (np.arange(n) == n - 1), system.C)[0]
    assert abs(found.force_transmissibility[0, -1]) < 1e-8
    np.testing.assert_allclose(found.force_transmissibility[0], (1e3 + 2j * omega) * motion, 1e-3)


@pytest.mark.parametrize("is_free", [False, True])
def test_a_narrow_band_is_found_in_any_order_of_the_dofs(is_free):
    rng, n = np.random.default_rng(0), 120
    order, omega = rng.permutation(n), np.geomspace(1, 300, 9)
    springs = rng.uniform(1e3, 1e4, (2, n)) * (np.arange(n) >= is_free)
    K, core = (chain_matrix(k)[order][:, order] for k in springs)
    M = sparse.diags_array(rng.uniform(1, 2, n) * (np.arange(n) % 7 > 0)).tocsr()
    system = dp.System(M=M, K=K, materials=[dp.Material(K=core, modulus=LAWS[2])])
    assert DirectSolver(analysis(system).pencil).band.width == 1
    found = dp.frequency_response(system, omega=[1e-5, *omega], inputs=5)
    exact = solved(M, K, [(core, LAWS[2])], omega, np.eye(n)[:, 5])
    assert (abs(found.receptance[:, 0, 1:] - exact) < 1e-10 * abs(exact).max(axis=0)).all()
    if is_free:
        assert found.method == "modal + direct"
        np.testing.assert_allclose(found.accelerance[:, 0, 0], 1 / M.sum(), rtol=1e-9)
        with pytest.raises(dp.ModelError, match="At 0 Hz"):
            dp.frequency_response(system, omega=0, inputs=5, method="direct")
