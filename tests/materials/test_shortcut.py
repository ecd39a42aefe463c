"""Modal strain energy, shares of damping, verdicts, comparisons and equivalents of materials."""

import json

import numpy as np
import pytest
import scipy.io
import scipy.linalg
from scipy.optimize import brentq, minimize_scalar
from typer.testing import CliRunner

import dashpot as dp
from benchmarks.layered_plate import CORE, layered_plate
from dashpot._cli import app

RUBBER = dp.Prony(static=1, moduli=[0.3, 0.6], times=[2e-2, 1e-3])
GEL = dp.Fractional(static=1, glassy=40, time=2e-4, order=0.6)
LOSS = dp.LossFactor(eta=0.2)


def chain(k):
    """The K of springs from the ground up."""
    strain = np.eye(len(k)) - np.eye(len(k), k=-1)
    return strain.T @ np.diag(k) @ strain


def random_model(seed, laws=(RUBBER, GEL, LOSS)):
    """Five masses in any units, with three materials, Rayleigh damping and a damper."""
    rng = np.random.default_rng(seed)
    unit = 10 ** rng.uniform(-4, 4)
    parts = [unit * chain(rng.uniform(0, 4e3, 5) * (rng.random(5) < 0.6)) for _ in laws]
    return dp.System(
        M=unit * np.diag(rng.uniform(0.5, 2, 5)),
        K=unit * chain(rng.uniform(1e3, 1e4, 5)),
        materials=[dp.Material(K=K, modulus=law) for K, law in zip(parts, laws, strict=True)],
        damping=dp.Rayleigh(alpha=0.3, beta=1e-4),
        dampers=[dp.Damper("q2", c=3 * unit)],
    )


def strain_energy(system, mode):
    """ω and the loss factor, by a search on the frequency of a full eigensolve."""

    def solved(omega):
        K = system.K + sum(x.modulus(1j * omega).real * x.K for x in system.materials)
        squares, shapes = scipy.linalg.eigh(K, system.M)
        return np.sqrt(squares[mode]), shapes[:, mode]

    omega = brentq(lambda w: solved(w)[0] - w, 1e-3, 1e5, rtol=1e-13)
    loss = omega * system.C + sum(x.modulus(1j * omega).imag * x.K for x in system.materials)
    shape = solved(omega)[1]
    return omega, shape @ loss @ shape / omega**2


def upper_poles(system, count=None):
    poles = dp.complex_modes(system, count=count, oscillating=True).poles
    return poles[poles.imag > 0]


def mount(law):
    return dp.System(M=1, K=(2 * np.pi * 10) ** 2, damping=law)


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 0, result.output
    return result.stdout


def beam(data_dir):
    data = scipy.io.loadmat(data_dir / "nlevp" / "sandwich_beam_3360.mat")
    core = dp.Material(K=data["Kv"], modulus=CORE, name="core")
    return dp.System(M=data["M"], K=data["Ke"], materials=[core])


@pytest.mark.parametrize("seed", range(4))
def test_the_approximation_is_modal_strain_energy(seed):
    system = random_model(seed)
    omega, eta = np.transpose([strain_energy(system, mode) for mode in range(5)])
    modes = dp.complex_modes(dp.classical_approximation(system))
    assert modes.omega == pytest.approx(omega, rel=1e-8)
    assert 2 * modes.zeta == pytest.approx(eta, rel=1e-6)


def test_a_few_modes_of_a_plate_are_those_of_full_eigensolves():
    system = layered_plate(5, 3).system()
    M, K, core = (x.toarray() for x in (system.M, system.K, system.materials[0].K))
    whole = dp.System(M=M, K=K, materials=[dp.Material(K=core, modulus=CORE)])
    modes = dp.complex_modes(dp.classical_approximation(system, count=4), count=4)
    omega, eta = strain_energy(whole, 3)
    assert (modes.omega[3], 2 * modes.zeta[3]) == pytest.approx((omega, eta), rel=1e-4)


def test_the_sandwich_beam_s_shortcut(data_dir, tmp_path):
    dp.save(beam(data_dir), tmp_path / "beam.toml")
    data = json.loads(run("analyze", tmp_path / "beam.toml", "--modes", 10, "--json"))
    rows = data["shortcut"]["modes"]
    static = [row["static_loss_factor_error"] for row in rows]
    assert (min(static), max(static)) == pytest.approx((0.661, 2.035), abs=1e-3)
    assert max(row["loss_factor_error"] for row in rows) == pytest.approx(0.231, abs=1e-3)
    assert [row["shares"] for row in data["shares"]] == [{"core": 1.0}] * 10


@pytest.mark.parametrize("seed", range(3))
def test_shares_split_the_rate_of_decay(seed):
    system = random_model(seed)
    shares, modes = dp.classify_damping(system).shares, dp.complex_modes(system, oscillating=True)
    assert list(shares) == ["material 1", "material 2", "material 3", "viscous"]
    for row, (s, x) in enumerate(zip(upper_poles(system), modes.shapes.T, strict=True)):
        rates = [(one.modulus(s) * (x.conj() @ one.K @ x)).imag for one in system.materials]
        rates.append(s.imag * (x.conj() @ system.C @ x).real)
        whole = -2 * s.real * s.imag * (x.conj() @ system.M @ x).real
        assert [own[row] for own in shares.values()] == pytest.approx(rates / whole, abs=1e-7)


def test_a_braced_damper_has_the_share_of_the_same_prony_term():
    maxwell = dp.Material(K=[[500]], modulus=dp.Prony(static=0, moduli=[1], times=[0.02]))
    damper = dp.Damper("q1", c=10, brace_stiffness=500)
    system = dp.System(M=1, K=4e3, materials=[maxwell], dampers=[damper])
    assert np.ravel(list(dp.classify_damping(system).shares.values())) == pytest.approx([0.5] * 2)


@pytest.mark.parametrize("law", [RUBBER, GEL, LOSS])
def test_one_modulus_keeps_real_shapes_and_is_not_classical(law):
    verdict = dp.classify_damping(dp.System(M=np.eye(3), K=chain([3e3, 2e3, 1e3]), damping=law))
    assert verdict.is_classical is False and verdict.max_coupling == 0
    assert "not viscous" in verdict.summary and "real, undamped shapes" in verdict.summary


def test_a_material_with_no_loss_is_a_spring():
    assert dp.classify_damping(mount(dp.LossFactor(eta=0))).is_classical


def test_modal_damping_overstates_a_mount_s_transmissibility():
    system = mount(LOSS)
    found = dp.compare(system, dp.classical_approximation(system), frequency_hz=200)
    true, viscous = (abs(g / (g - 20**2)) for g in (1 + 0.2j, 1 + 0.2j * 20))
    assert found.transmissibility.reference == pytest.approx([true])
    assert found.transmissibility.other == pytest.approx([viscous])
    assert 20 * np.log10(1 + found.transmissibility.error) == pytest.approx([12.1], abs=0.05)
    assert "at 200 Hz" in str(found)


def test_compared_peaks_use_the_law():
    found = dp.compare(mount(LOSS), dp.classical_approximation(mount(LOSS)))
    assert found.transmissibility.reference == pytest.approx([abs(1 + 0.2j) / 0.2], rel=1e-5)
    assert found.receptance.reference == pytest.approx([5 / (20 * np.pi) ** 2], rel=1e-5)


def test_compared_peaks_of_a_plate_are_those_of_direct_solves():
    plate = layered_plate(4, 2)
    system = plate.system()
    found = dp.compare(system, dp.equivalent(system, count=2).system, outputs=[plate.corner])
    M, K, core = (x.toarray() for x in (plate.M, plate.faces, plate.core))
    force = np.eye(len(M))[plate.dofs.index(plate.corner)]

    def fall(w):
        return -abs(force @ np.linalg.solve(K + CORE(1j * w) * core - w**2 * M, force))

    peak = -minimize_scalar(fall, bounds=found.omega[0] * np.array([0.9, 1.1])).fun
    assert found.receptance.reference == pytest.approx([peak], rel=1e-3)


def free_body():
    K = chain([0, 4e3, 0, 2e3])
    pad = dp.Material(K=chain([0, 0, 3e3, 1e3]), modulus=GEL)
    return dp.System(M=np.diag([1, 0, 2, 1.5]), K=K, materials=[pad])


def creeping():
    fluid = dp.Material(K=chain([5e3, 0]), modulus=dp.Prony(static=0, moduli=[1], times=[1e-3]))
    return dp.System(M=np.eye(2), K=chain([0, 4e3]), materials=[fluid])


def braced():
    return random_model(1).replace(dampers=[dp.Damper("q1", c=20, brace_stiffness=900)])


@pytest.mark.parametrize("make", [lambda: random_model(0), free_body, creeping, braced])
def test_the_equivalent_has_the_oscillating_poles_and_no_others(make, tmp_path):
    system = make()
    twin = dp.equivalent(system)
    dp.save(twin.system, tmp_path / "twin.toml")
    saved = dp.load(tmp_path / "twin.toml")
    assert upper_poles(saved) == pytest.approx(upper_poles(system), rel=1e-8)
    assert twin.is_exact and dp.classify_damping(saved).is_classical
    assert "isolation" in str(twin) and "isolation" in twin.to_dict()["note"]
    assert not dp.classical_approximation(system).materials


@pytest.mark.parametrize("form", ["rayleigh", "layout"])
def test_other_forms_of_two_masses_are_exact(form):
    system = dp.load_example("rubber-mounts")
    twin = dp.equivalent(system, form=form)
    assert upper_poles(twin.system) == pytest.approx(upper_poles(system), rel=1e-7)


def test_a_large_model_s_equivalent_is_reduced(data_dir):
    twin = dp.equivalent(beam(data_dir), count=3)
    omega = [130.8860732 + 3.976788047j, 723.1792394 + 82.97668287j, 1919.679283 + 298.7619313j]
    assert upper_poles(twin.system, 3) == pytest.approx(1j * np.array(omega), rel=1e-6)
    assert twin.reduced_to and dp.decouple(twin.system).system.n_dofs == twin.reduced_to
    with pytest.raises(dp.ModelError, match="Give the system that it was made from"):
        dp.equivalent(twin.system, count=2)


@pytest.mark.parametrize("function", ["decouple", "lagrangian", "invariant"])
def test_a_refusal_s_advice_works(function):
    system = dp.load_example("rubber-mounts")
    with pytest.raises(dp.ModelError, match=r"material: rubber\. equivalent\(system\)\.system"):
        getattr(dp, function)(system)
    assert getattr(dp, function)(dp.equivalent(system).system) is not None


def test_analyze_prints_and_reports_the_materials(tmp_path):
    rubber = dp.load_example("rubber-mounts").materials[0]
    pad = dp.Material(K=rubber.K, modulus=rubber.modulus, name="<b>$pad")
    system = dp.System(M=np.diag([300, 1200]), K=np.diag([0, 7.5e7]), materials=[pad])
    dp.save(system, tmp_path / "model.toml")
    text = run("analyze", tmp_path / "model.toml", "--report", tmp_path / "page.html")
    assert "Modal strain energy beside" in text and "100.0%" in text
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Share of &lt;b&gt;$pad" in page and "<b>$pad" not in page
    assert "Matrix K, without the materials" in page and "Misfit" in page
    assert "failed unexpectedly" not in page


def test_a_study_s_report_repeats_the_fitted_series(tmp_path):
    dp.save(dp.System(M=1, K=100, damping=LOSS), tmp_path / "model.toml")
    run("study", tmp_path / "model.toml", "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "A constant loss factor of 0.2" in page
    assert "stood in for it. Method: exact, through a Prony series" in page


def test_relaxations_do_not_use_up_the_count_of_analyze(tmp_path):
    free = chain([0, 4e5, 9e5, 5e5])
    slow = dp.Prony(static=1, moduli=[0.3, 0.2], times=[1, 0.1])
    system = dp.System(M=30 * np.eye(4), K=free, damping=slow)
    dp.save(system, tmp_path / "model.toml")
    found = json.loads(run("analyze", tmp_path / "model.toml", "--modes", "3", "--json"))
    kinds = [mode["kind"] for mode in found["modes"] if mode["kind"] != "first-order"]
    assert kinds == ["rigid", "underdamped", "underdamped"]
    assert "oscillating=True" in str(dp.complex_modes(dp.System(M=1, K=1e4, damping=slow), count=2))


@pytest.mark.parametrize("law", [LOSS, RUBBER, GEL])
@pytest.mark.parametrize(("c", "k"), [(0, -2000), (-300, 0)])
def test_a_stable_equivalent_of_an_unstable_model_warns(law, c, k):
    pads = [dp.Material(K=1000 * np.eye(2), modulus=law)]
    system = dp.System(M=np.eye(2), C=np.diag([c, 0]), K=np.diag([k, 1e4]), materials=pads)
    with pytest.warns(dp.DashpotWarning, match="unstable in a mode"):
        dp.equivalent(system)


@pytest.mark.parametrize("spin", [30, 1500])
def test_a_rotor_s_whirling_relaxations_are_not_modes(spin, tmp_path):
    table = {"frequency_hz": [2, 10, 100], "storage": [1, 1.12, 1.3], "loss_factor": 0.1}
    ring = dp.Material(K=1e5 * np.eye(2), modulus=dp.fit_prony(**table), name="ring")
    C = [[0, spin], [-spin, 0]]
    rotor = dp.System(M=10 * np.eye(2), C=C, K=np.zeros((2, 2)), materials=[ring])
    every = dp.complex_modes(rotor)
    whirls = every.omega[every.zeta < 0.5]
    assert dp.complex_modes(rotor, count=2, oscillating=True).omega == pytest.approx(whirls)
    assert dp.equivalent(rotor).pole_error < 1e-12
    assert dp.classify_damping(rotor).shares == {"ring": pytest.approx([1, 1])}
    dp.save(rotor, tmp_path / "model.toml")
    found = json.loads(run("analyze", tmp_path / "model.toml", "--json"))
    assert [mode["omega"] for mode in found["modes"]] == pytest.approx(whirls)


def test_analyze_warns_of_a_mode_beyond_a_table_by_its_listed_number(tmp_path):
    law = dp.fit_prony(frequency_hz=[2, 10, 100], storage=[1, 1.12, 1.3], loss_factor=0.1)
    dp.save(dp.System(M=np.eye(2), K=np.diag([1e4, 1e8]), damping=law), tmp_path / "model.toml")
    text = " ".join(
        CliRunner().invoke(app, ["analyze", str(tmp_path / "model.toml")]).output.split()
    )
    assert text.count("extrapolated for") == text.count("extrapolated for mode 2,") == 1
