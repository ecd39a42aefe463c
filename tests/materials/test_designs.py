"""Dampers and absorbers on models with materials."""

import json

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from typer.testing import CliRunner

import dashpot as dp
from benchmarks.layered_plate import layered_plate
from dashpot._cli import app

MASSES, STIFFNESSES = np.array([2.0, 1.5, 1.0]), np.array([900.0, 700.0, 400.0])
FLOORS = ["floor1", "floor2", "floor3"]
STOREYS = list(zip(["ground", *FLOORS], FLOORS, strict=False))
DRIFTS = np.eye(3) - np.eye(3, k=-1)
K = DRIFTS.T * STIFFNESSES @ DRIFTS
PRONY = dp.Prony(static=0.8, moduli=[0.3, 0.4], times=[0.08, 0.01])
LOSS = dp.LossFactor(eta=0.08)
FRACTIONAL = dp.Fractional(static=0.6, glassy=4.0, time=1e-3, order=0.5)


def frame(law):
    return dp.shear_building(masses=MASSES, stiffnesses=STIFFNESSES).replace(damping=law)


def with_nodes(law=PRONY):
    """The same frame from springs, dampers and massless nodes."""
    parts = [dp.Mass(name, m=m) for name, m in zip(FLOORS, MASSES, strict=True)]
    for (below, above), k in zip(STOREYS, STIFFNESSES, strict=True):
        parts.append(dp.Spring(above, below, k=law.static * k))
        for at, (g, time) in enumerate(zip(law.moduli, law.times, strict=True)):
            node = f"{above} node {at}"
            parts += [dp.Spring(above, node, k=g * k), dp.Damper(node, below, c=g * k * time)]
    return dp.assemble(parts)


def dynamic(law, s, c=(0, 0, 0)):
    s = np.asarray(s)[..., None, None]
    return s**2 * np.diag(MASSES) + s * (DRIFTS.T * c @ DRIFTS) + law(s) * K


def pole_near(law, s, c):
    """By the secant method on the determinant."""
    other = s * (1 + 1e-4)
    while abs(s - other) > 1e-12 * abs(s):
        here, there = np.linalg.det(dynamic(law, np.array([s, other]), c))
        s, other = s - here * (s - other) / (here - there), s
    return s


def oscillating_poles(system):
    modes = dp.complex_modes(system, oscillating=True)
    return modes.poles[modes.pole_index[:, 0]]


def short_record():
    t = np.arange(300) * 0.02
    values = np.random.default_rng(3).standard_normal(len(t)) * np.sin(np.pi * t / t[-1]) ** 2
    return dp.Record(values=values, dt=0.02, unit="m/s2")


@pytest.mark.parametrize("objective", ["energy", "rms", "damping", "peak"])
def test_prony_dampers_are_those_of_the_model_with_nodes(objective):
    options = {"budget": 20, "objective": objective, "restarts": 0}
    if objective in ("rms", "peak"):
        options |= {"outputs": STOREYS, "influence": "all"}
    if objective == "peak":
        options["records"] = short_record()
    found, expected = (
        dp.optimize_dampers(system, STOREYS[:2], **options)
        for system in (frame(PRONY), with_nodes())
    )
    assert found.value == pytest.approx(expected.value, rel=1e-5)
    assert found.bare_value == pytest.approx(expected.bare_value, rel=1e-6)
    assert found.c == pytest.approx(expected.c, abs=0.05)
    assert found.system.damping is PRONY and found.system.dofs == tuple(FLOORS)
    assert "series" not in found.method


@pytest.mark.parametrize("law", [LOSS, FRACTIONAL])
def test_least_rms_agrees_with_a_search_on_direct_solves(law):
    omega = np.linspace(0, 300, 3001)[1:] - 0.05

    def rms(first):
        motion = np.linalg.solve(dynamic(law, 1j * omega, [first, 20 - first, 0]), MASSES[:, None])
        return np.sqrt((np.abs(DRIFTS @ motion) ** 2).sum() * 0.1 / (2 * np.pi))

    design = dp.optimize_dampers(
        frame(law), STOREYS[:2], budget=20, objective="rms", outputs=STOREYS, restarts=0
    )
    assert design.value == pytest.approx(rms(design.c[0]), rel=1e-4)
    assert design.value <= 1.001 * minimize_scalar(rms, bounds=(0, 20)).fun
    assert design.system.damping is law
    assert "Prony series" in design.method and 0 < design.check_error < 0.02


@pytest.mark.parametrize("law", [LOSS, FRACTIONAL])
def test_least_damping_is_that_of_the_law(law):
    starts = oscillating_poles(frame(law))[:2]

    def least(first):
        poles = np.array([pole_near(law, s, [first, 0, 12 - first]) for s in starts])
        return (-poles.real / np.abs(poles)).min()

    design = dp.optimize_dampers(
        frame(law), STOREYS[::2], budget=12, objective="damping", modes=[0, 1], restarts=0
    )
    assert design.value == pytest.approx(least(design.c[0]), rel=1e-6)
    assert design.value >= 0.995 * max(map(least, np.linspace(0, 12, 25)))


@pytest.mark.parametrize("law", [PRONY, LOSS, FRACTIONAL])
def test_resonance_is_at_the_frequency_that_the_storage_modulus_gives(law):
    omega = unit = np.sqrt(np.linalg.eigvals(K / MASSES[:, None]).min())
    for _ in range(60):
        omega = unit * np.sqrt(law(1j * omega).real)
    design = dp.optimize_dampers(frame(law), STOREYS, budget=20, objective="resonance")
    motion = np.linalg.solve(dynamic(law, 1j * omega, design.c), MASSES)
    assert design.value == pytest.approx(np.abs(motion).sum(), rel=1e-7)


@pytest.mark.parametrize("quantity", ["displacement", "acceleration"])
def test_rms_on_a_reduction_is_that_of_the_returned_system(quantity):
    tower = dp.shear_building(masses=[1] * 36, stiffnesses=[1e4] * 36).replace(damping=FRACTIONAL)
    load = {"psd": 1.0, "inputs": "ground", "outputs": "floor36"}
    design = dp.optimize_dampers(
        tower,
        ["floor9", "floor18"],
        budget=9,
        objective="rms",
        quantity=quantity,
        restarts=0,
        **load,
    )
    check = dp.random_response(design.system, **load)
    expected = (
        check.rms_displacement if quantity == "displacement" else check.rms_absolute_acceleration
    )
    assert "reduced" in design.method and design.value == pytest.approx(expected[0], rel=1e-3)


def test_a_high_loss_factor_gives_no_energy_of_its_series_creep():
    system = frame(dp.LossFactor(eta=0.3))
    design = dp.optimize_dampers(system, STOREYS, budget=1e-3, objective="energy", modes=0)
    omega = np.sqrt(np.linalg.eigvals(K / MASSES[:, None]).min())
    assert design.bare_value == pytest.approx(1 / (0.3 * omega), rel=0.15)


def test_creep_does_not_decide_the_energy():
    slow = dp.Prony(static=0.3, moduli=[0.7], times=[1e3])
    design = dp.optimize_dampers(frame(slow), STOREYS[:1], budget=10, objective="energy")
    assert "after an impulse" in str(design)
    # After an impulse the damper takes all the energy, in a time that its own c sets.
    assert design.value < 1.0 and design.bare_value > 100


def test_energy_refuses_a_mode_that_is_rigid_only_at_rest():
    fluid = frame(dp.Prony(static=0, moduli=[1], times=[1]))
    held = dp.assemble(
        [
            dp.Mass("a", m=1),
            dp.Mass("b", m=1),
            dp.Spring("a", "b", k=100),
            dp.Spring("a", k=100, modulus=fluid.damping),
        ]
    )
    with pytest.raises(dp.ModelError, match="static modulus of 0"):
        dp.optimize_dampers(held, ["a", "b"], budget=1, objective="energy")
    for objective in ("damping", "resonance"):
        design = dp.optimize_dampers(held, ["a", "b"], budget=1, objective=objective, restarts=0)
        assert design.c.sum() == pytest.approx(1)


@pytest.mark.parametrize("objective", ["peak", "rms"])
def test_prony_absorber_is_that_of_the_model_with_nodes(objective):
    found, expected = (
        dp.tune_absorber(system, "floor3", mass=0.15, objective=objective)
        for system in (frame(PRONY), with_nodes())
    )
    for name in ("k", "c", "value", "bare_value", "stroke"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-5)
    assert oscillating_poles(found.system) == pytest.approx(
        oscillating_poles(expected.system), rel=1e-5
    )


@pytest.mark.parametrize("law", [LOSS, FRACTIONAL])
@pytest.mark.parametrize("quantity", ["displacement", "acceleration"])
def test_absorber_is_tuned_on_the_law_itself(law, quantity):
    s = 1j * np.linspace(4, 14, 4001)
    h = np.linalg.inv(dynamic(law, s))[:, 2, 2]

    def peak(x):
        link, inertia = np.exp(x[0]) + s * np.exp(x[1]), 0.15 * s**2
        motion = 1 / (1 / h + link * inertia / (link + inertia))
        return np.abs(motion * (s**2 if quantity == "acceleration" else 1)).max()

    band = 4 / (2 * np.pi), 14 / (2 * np.pi)
    found = dp.tune_absorber(frame(law), "floor3", mass=0.15, band_hz=band, quantity=quantity)
    assert found.value == pytest.approx(peak(np.log([found.k, found.c])), rel=1e-6)
    assert found.bare_value == pytest.approx(peak([-60, -60]), rel=1e-4)
    assert found.value <= minimize(peak, np.log([12, 0.4]), method="Nelder-Mead").fun * (1 + 1e-5)
    assert [one.modulus for one in found.system.materials] == [law]
    check = dp.frequency_response(found.system, omega=s.imag, inputs="floor3", outputs="floor3")
    curve = check.accelerance if quantity == "acceleration" else check.receptance
    assert np.abs(curve).max() == pytest.approx(found.value, rel=1e-6)


def test_relaxations_use_up_no_counts():
    slow = frame(dp.Prony(static=0.8, moduli=[0.2, 0.2], times=[3.0, 0.05]))
    hz = np.abs(oscillating_poles(slow)) / (2 * np.pi)
    low, high = dp.tune_absorber(slow, "floor1", mass=0.1, mode=1).band_hz
    assert hz[0] < low < hz[1] < high < hz[2]
    paths = dp.pole_paths(slow, STOREYS[0], c=[0], count=2)
    assert paths.frequency_hz[:, 0] == pytest.approx(hz[:2])
    rates = dp.pole_sensitivities(slow, STOREYS, count=2)
    assert rates.modes.frequency_hz == pytest.approx(hz[:2])


@pytest.mark.parametrize("law", [PRONY, LOSS, FRACTIONAL])
def test_paths_are_the_poles_of_the_law(law):
    paths = dp.pole_paths(frame(law), STOREYS[1], c=[0, 3, 10], count=2)
    for row in paths.poles[:, 0]:
        expected = [pole_near(law, s, [0, c, 0]) for s, c in zip(row, paths.c, strict=True)]
        assert row == pytest.approx(expected, rel=1e-8)
    best = pole_near(law, paths.poles[0, 0, -1], [0, paths.best_c[0], 0])
    assert paths.max_zeta[0] == pytest.approx(-best.real / abs(best), rel=1e-4)
    locked = pole_near(law, best, [0, 1e8, 0])
    assert paths.locked_omega[0] == pytest.approx(abs(locked), rel=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_sensitivities_agree_with_differences_in_any_units(seed):
    rng = np.random.default_rng(seed)
    law, unit, c = (
        [PRONY, LOSS, FRACTIONAL][seed % 3],
        10 ** rng.uniform(-6, 6),
        rng.uniform(1, 5, 3),
    )
    dampers = [dp.Damper(*ends, c=unit * size) for ends, size in zip(STOREYS, c, strict=True)]
    system = dp.System(
        M=unit * np.diag(MASSES), K=unit * K, damping=law, dampers=dampers, dofs=FLOORS
    )
    found = dp.pole_sensitivities(system)
    for at in np.flatnonzero(found.modes.poles.imag > 0):
        s = found.modes.poles[at]
        rates = [
            (pole_near(law, s, c + h) - pole_near(law, s, c - h)) / 2e-3 for h in np.eye(3) / 1e3
        ]
        assert unit * found.d_poles[at] == pytest.approx(rates, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize("law", [PRONY, LOSS])
def test_sized_dampers_meet_their_limit_on_the_returned_system(law):
    record = short_record()
    limit = 0.7 * dp.peak_responses(frame(law), record).drift.max()
    sizing = dp.size_dampers(frame(law), STOREYS[:2], records=record, max_drift=limit)
    assert sizing.system.damping is law
    assert 0.99 * limit < dp.peak_responses(sizing.system, record).drift.max() <= limit
    assert ("Prony series" in sizing.method) == (law is LOSS)
    assert ("Estimated error" in " ".join(str(sizing).split())) == (law is LOSS)


def test_a_series_error_does_not_disqualify_the_cheapest_sizes():
    floors = ["f0", "f1", "f2", "f3"]
    storeys = list(zip(floors, ["ground", *floors], strict=False))
    parts = [dp.Mass(floor, m=2e5) for floor in floors]
    parts += [dp.Spring(*ends, k=1.5e8) for ends in storeys]
    parts += [dp.Spring(*ends, k=6e7, modulus=dp.LossFactor(eta=0.1)) for ends in storeys[:2]]
    system, values = dp.assemble(parts), np.append(0, dp.example_record().values[100:1100])
    record = dp.Record(values=values, dt=0.01, unit="g")
    limit = 0.7 * dp.peak_responses(system, record).drift.max()
    sizing = dp.size_dampers(system, storeys, records=record, max_drift=limit)
    assert sizing.is_converged
    assert sizing.cost < 0.95 * sizing.uniform_cost


@pytest.mark.filterwarnings("ignore:The equivalent linear system is off")
def test_linearize_keeps_the_law_off_the_new_spring():
    device = dp.YieldingSpring("floor1", k=300, yield_force=0.5)
    found, expected = (
        dp.linearize(
            model.replace(dampers=[*model.dampers, device]), ground=short_record(), influence="all"
        )
        for model in (frame(PRONY), with_nodes())
    )
    assert [one.modulus for one in found.materials] == [PRONY]
    assert oscillating_poles(found) == pytest.approx(oscillating_poles(expected), rel=1e-3)


def test_absorber_on_a_layered_plate():
    plate = layered_plate(4, 3).system(dp.LossFactor(eta=0.3))
    corner = np.abs(dp.real_modes(plate, count=1).shapes[:, 0]).argmax()
    found = dp.tune_absorber(plate, int(corner), mass=0.02, mode=0)
    assert "reduced" in found.method and found.value < found.bare_value / 2
    hz = found.frequency_hz * np.linspace(0.7, 1.4, 141)
    check = dp.frequency_response(
        found.system, frequency_hz=hz, inputs=found.dof, outputs=found.dof, method="direct"
    )
    assert np.abs(check.receptance).max() == pytest.approx(found.value, rel=1e-3)


def test_a_search_with_too_many_states_is_refused_at_once():
    law = dp.Prony(static=1, moduli=[0.01] * 30, times=np.geomspace(1e-4, 1, 30))
    tower = dp.shear_building(masses=[1] * 60, stiffnesses=[1e4] * 60).replace(damping=law)
    options = {"locations": list(tower.dofs[:30]), "budget": 100}
    with pytest.raises(dp.ModelError, match=r"inner states.*resonance"):
        dp.optimize_dampers(tower, objective="rms", **options)
    design = dp.optimize_dampers(tower, objective="resonance", restarts=0, **options)
    assert design.value < design.bare_value


def test_the_command_saves_the_law_and_names_the_series(tmp_path):
    dp.save(frame(None), model := tmp_path / "frame.toml")
    words = f"optimize {model} --loss-factor 0.08 --budget 20 --json --out {tmp_path / 'new.toml'}"
    result = CliRunner().invoke(app, words.split())
    assert "Prony series" in json.loads(result.stdout)["method"]
    assert dp.load(tmp_path / "new.toml").damping == LOSS
