"""Histories with nonlinear devices, against SciPy's integrators and closed forms."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dashpot as dp
from dashpot._linalg.kernels import devices as kernel
from dashpot._response.time.devices import halving, solve
from devices.cases import KINDS, QUANTITIES, outcome, random_case, true_errors
from devices.reference import integrated
from realistic.models import end, frame

CASES = json.loads((Path(__file__).parents[1] / "cases" / "nonlinear_devices.json").read_text())
QUAKE = dp.Record(values=dp.example_record().values[300:700], dt=0.01, unit="g")
BARE = dp.shear_building(
    masses=[2e5, 2e5, 1e5], stiffnesses=[1.5e8, 1e8, 8e7], damping=dp.Rayleigh(alpha=0.2, beta=2e-3)
)
MIXED = [
    dp.Damper("floor3", "floor2", c=3e5, exponent=0.4, brace_stiffness=1e8),
    dp.Damper("floor2", "floor1", c=5e5),
    dp.YieldingSpring("floor1", k=2e8, yield_force=3e5, hardening=0.05),
    dp.Gap({"floor2": 0.8, "floor1": -0.8}, k=3e8, gap=0.003),
]


def published(case):
    devices = []
    for one in case["devices"]:
        ends = one["storey"] - 1, one["storey"] - 2 if one["storey"] > 1 else "ground"
        numbers = {key: value for key, value in one.items() if key not in ("law", "storey")}
        if one["law"] == "viscous":
            devices.append(dp.Damper(*ends, brace_stiffness=numbers.pop("k", None), **numbers))
        else:
            devices.append((dp.Gap if one["law"] == "gap" else dp.YieldingSpring)(*ends, **numbers))
    damping = dp.Rayleigh(alpha=case["alpha"], beta=case["beta"])
    return dp.shear_building(
        masses=case["masses"], stiffnesses=case["stiffnesses"], damping=damping, dampers=devices
    )


@pytest.mark.parametrize(("options", "rtol"), [({}, 2e-3), ({"tolerance": 3e-5}, 1e-4)])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_peaks_of_the_reference_cases(case, options, rtol, data_dir):
    record = dp.read_record(data_dir / "ground_motion" / case["record"], unit="g")
    record = replace(record, values=case["scale"] * record.values)
    peaks = dp.peak_responses(published(case), record, **options)
    assert_allclose(peaks.drift[:, 0], case["peak_drift"], rtol=rtol)
    assert_allclose(
        peaks.absolute_acceleration[:, 0], case["peak_absolute_acceleration"], rtol=rtol
    )
    assert_allclose(peaks.damper_force[:, 0], case["peak_device_force"], rtol=rtol)
    assert 0 < peaks.error_estimate <= options.get("tolerance", 1e-3)


@pytest.mark.parametrize("seed", [1, 4])
@pytest.mark.parametrize("kind", KINDS)
def test_random_cases_are_within_their_estimates(kind, seed):
    response, errors = outcome(kind, seed, n_samples=40)
    assert max(errors.values()) <= max(3 * response.error_estimate, 1e-3), errors
    assert response.energy.residual < 2e-3


@pytest.mark.parametrize(("kind", "seed"), [("friction", 29), ("braced", 27), ("units", 70)])
def test_ringing_too_fast_for_the_first_substeps_is_not_missed(kind, seed):
    system, t, ground = random_case(kind, seed, n_samples=150)
    response, tight = (
        dp.time_response(system, t, ground=ground, tolerance=x) for x in (1e-3, 2e-5)
    )
    errors = true_errors(response, {name: getattr(tight, name) for name in QUANTITIES})
    assert max(errors.values()) <= max(3 * response.error_estimate, 1e-3)


def assert_same_motion(response, expected, rtol=1e-3):
    for name in QUANTITIES:
        sizes = np.abs(expected[name]).max(axis=1, keepdims=True)
        assert_allclose(
            getattr(response, name) / sizes, expected[name] / sizes, atol=rtol, err_msg=name
        )


@pytest.mark.parametrize(
    "linear",
    [
        {},
        {"damping": None},
        {"damping": dp.ModalDamping(zeta=0.03)},
        {"damping": dp.Caughey(coefficients=[0.2, 1e-3, 1e-7])},
        {"damping": None, "C": 1e5 * np.array([[3, 2, 0], [-2, 1, 0], [0, 0, 1]])},
        {"K": BARE.K + 1e7 * np.eye(3, k=1), "triangular": "keep"},
    ],
)
def test_forces_ground_and_a_start_together_at_uneven_times(linear):
    system = BARE.replace(dampers=MIXED, **linear)
    t = np.cumsum(np.random.default_rng(0).uniform(0.005, 0.03, 50))
    loads = {"ground": 3 * np.cos(9 * t), "force": np.outer([0, 1e5, -2e5], np.cos(20 * t))}
    loads["v0"] = np.array([0.05, 0.1, -0.1])
    response = dp.time_response(system, t, **loads, influence="all", tolerance=1e-5)
    expected = integrated(system, t, **loads)
    assert_same_motion(response, expected)
    energy, scale = response.energy, response.energy.input.max()
    assert_allclose(energy.dampers, expected["dissipated"], atol=1e-4 * scale)
    if "K" not in linear:
        assert_allclose(energy.other, expected["other"], atol=1e-4 * scale)
    assert energy.residual < 1e-5
    on_ground = -np.diag(system.M) @ expected["absolute_acceleration"] + loads["force"].sum(axis=0)
    assert_allclose(response.base_shear, on_ground, atol=1e-3 * np.abs(on_ground).max())


def test_a_structure_on_isolators_alone():
    bearing = dp.YieldingSpring(0, k=4e7, yield_force=3e5, sharpness=2)
    system = BARE.replace(K=BARE.K - np.diag([1.5e8, 0, 0]), damping=None, dampers=[bearing])
    t, ground = QUAKE.t[:150], 9.81 * QUAKE.values[150:300]
    response = dp.time_response(system, t, ground=ground, tolerance=1e-5)
    assert_same_motion(response, integrated(system, t, ground=ground))
    assert response.drift_labels[0] == "floor1-ground"


def test_coulomb_friction_takes_the_same_off_each_swing():
    friction = dp.YieldingSpring(0, k=1e7, yield_force=0.1)
    response = dp.time_response(
        dp.System(M=1, K=1, dampers=[friction]), np.pi * np.arange(4), q0=[1]
    )
    assert_allclose(response.displacement[0], [1, -0.8, 0.6, -0.4], atol=2e-3)
    assert response.damper_force[0, 0] == pytest.approx(0.1)


def test_a_mass_bounces_off_a_stop_that_no_sample_sees():
    system = dp.System(M=1, K=0, dampers=[dp.Gap(0, k=1e6, gap=1)])
    with pytest.warns(
        dp.DashpotWarning, match=r"between the samples, with a force of (1000|999\.\d)"
    ):
        response = dp.time_response(system, [0, 0.7, 1.5, 2], v0=[1])
    assert_allclose(response.velocity[0], [1, 1, -1, -1], rtol=1e-3)
    assert response.displacement[0, -1] == pytest.approx(np.pi / 1e3, abs=1e-3)


def test_quadratic_drag_and_one_sample_for_many_cycles():
    drag = dp.System(M=2, K=0, dampers=[dp.Damper(0, c=3, exponent=2)])
    response = dp.time_response(drag, t := np.linspace(0, 4, 9), v0=[5], tolerance=1e-6)
    assert_allclose(response.velocity[0], 5 / (1 + 7.5 * t), rtol=1e-5)
    assert_allclose(response.damper_force, 3 * response.damper_velocity**2)
    fast = dp.System(M=1, K=(40 * np.pi) ** 2, dampers=[dp.Damper(0, c=0.5, exponent=0.8)])
    expected = integrated(fast, np.array([0.0, 1.0]), q0=[1.0])["displacement"]
    assert_allclose(dp.time_response(fast, [0, 1], q0=[1]).displacement, expected, atol=1e-2)


def test_springs_start_as_if_pushed_there_and_braces_unstretched():
    rounded = dp.YieldingSpring("floor3", "floor2", k=1e8, yield_force=1e5, sharpness=1)
    response = dp.time_response(
        BARE.replace(dampers=[*MIXED, rounded]), [0], q0=[0.01, 0.02, 0.021]
    )
    expected = [0, 0, 3e5 + 1e7 * (0.01 - 0.0015), 3e8 * 0.005, 1e5 * (1 - np.exp(-1))]
    assert_allclose(response.damper_force[:, 0], expected, rtol=1e-5, atol=1e-6)


def test_a_sudden_force_on_a_node_with_no_mass():
    parts = [dp.Mass("m", m=1), dp.Spring("m", k=40), dp.Spring("m", "node", k=300)]
    t = np.linspace(0, 1, 21)
    linear, nearly = (
        dp.time_response(
            dp.assemble([*parts, dp.Damper("node", c=4, exponent=exponent, brace_stiffness=100)]),
            t,
            force={"node": 1 + t},
            tolerance=1e-5,
        )
        for exponent in (1, 1 + 1e-9)
    )
    assert_same_motion(nearly, {name: getattr(linear, name) for name in QUANTITIES})


def test_rest_stays_rest_and_an_idle_device_changes_nothing():
    system = BARE.replace(dampers=MIXED)
    assert not dp.time_response(system, [0, 1]).displacement.any()
    idle = BARE.replace(
        dampers=[dp.Damper("floor1", c=0, exponent=0.3), dp.Gap("floor2", k=1e9, gap=9)]
    )
    response, bare = (dp.time_response(one, ground=QUAKE) for one in (idle, BARE))
    assert_allclose(response.acceleration, bare.acceleration, atol=1e-9)
    assert_allclose(response.damper_velocity, bare.velocity[:2], atol=1e-4)


def test_bare_dampers_side_by_side_share_the_force():
    def shaken(*sizes):
        dampers = [dp.Damper("floor1", c=c, exponent=0.2) for c in sizes]
        return dp.time_response(BARE.replace(dampers=dampers), ground=QUAKE)

    two, one = shaken(2e5, 4e5), shaken(6e5)
    assert_allclose(two.peaks.damper_force, one.peaks.damper_force * [1 / 3, 2 / 3], rtol=2e-3)
    assert two.damper_labels == ("floor1-ground", "floor1-ground #2")


@pytest.mark.parametrize("brace", [2e8, None])
def test_dampers_that_stay_stuck_converge(brace):
    """They then act as their braces alone, or hold their storeys still."""
    ends = [("floor1", "ground"), ("floor2", "floor1")]
    dampers = [dp.Damper(*pair, c=1e6, exponent=0.15, brace_stiffness=brace) for pair in ends]
    faint = replace(QUAKE, values=0.003 * QUAKE.values)
    peaks = dp.time_response(BARE.replace(dampers=dampers), ground=faint).peaks
    assert (peaks.damper_stroke < 1e-6 * peaks.displacement.max()).all()
    if brace:
        assert_allclose(peaks.damper_force, brace * peaks.drift[:2], rtol=1e-3)
    else:
        assert_allclose(
            peaks.absolute_acceleration[:2], 9.80665 * abs(faint.values).max(), rtol=1e-3
        )


def test_a_damper_that_sticks_after_sliding_holds_still_even_in_long_substeps():
    system = BARE.replace(dampers=[dp.Damper("floor1", c=1e6, exponent=0.15)])
    rough, fine = (dp.time_response(system, ground=QUAKE, tolerance=one) for one in (0.1, 1e-4))
    is_stuck = abs(fine.velocity[0]) < 1e-5 * fine.peaks.velocity[0]
    assert is_stuck.sum() > 30
    miss = abs(rough.acceleration[0] - fine.acceleration[0])[is_stuck]
    assert np.median(miss) < 1e-3 * fine.peaks.acceleration[0]


def test_a_sharp_bouc_wen_curve_stops_once_it_is_flat():
    z, slope, _ = kernel.bouc_wen(0.0, 1e12, 100.0)  # step by step, that would never end
    assert z == pytest.approx(1, abs=1e-12) and slope < 1e-11


def test_one_solve_serves_every_field(monkeypatch):
    system = BARE.replace(dampers=MIXED)
    response, peaks = dp.time_response(system, ground=QUAKE), dp.peak_responses(system, [QUAKE] * 2)
    monkeypatch.setattr(kernel, "step_devices", None)
    assert response.to_dict()["damper_stroke"] and response.energy.dissipated[-1] > 0
    for name in (*QUANTITIES, "drift", "spring_force", "base_shear"):
        assert_allclose(getattr(peaks, name)[..., 1], getattr(response.peaks, name), rtol=1e-3)


def test_the_estimate_of_a_large_model_covers_its_reduction(monkeypatch):
    model = frame(np.random.default_rng(1), 14, 1, 48)
    dampers = [
        dp.Damper(a, end(b), c=1e6, exponent=0.3, brace_stiffness=3e8) for a, b in model.places[::8]
    ]
    dampers.append(dp.Damper(*model.places[3], c=5e6))
    shaken = {"outputs": [model.tip, model.places[1][0]], "influence": model.influence}
    system = model.system(is_sparse=True).replace(dampers=dampers)
    shaken["ground"] = replace(QUAKE, values=QUAKE.values[150:300])
    response = dp.time_response(system, **shaken)
    assert "reduced" in response.method and response.energy.residual < 1e-3
    monkeypatch.setattr(solve, "history_cost", None)
    whole = model.system(is_sparse=False).replace(dampers=dampers)
    whole = dp.time_response(whole, tolerance=2e-5, **shaken)
    assert "reduced" not in whole.method
    errors = true_errors(response, {name: getattr(whole, name) for name in QUANTITIES})
    assert max(errors.values()) <= response.error_estimate <= 1e-3


def test_a_tolerance_that_is_not_met_raises_with_the_best_attempt(monkeypatch):
    monkeypatch.setattr(halving, "_FINEST", 4)
    monkeypatch.setattr(halving, "_CHEAP", 1)
    system = BARE.replace(dampers=MIXED)
    with pytest.raises(
        dp.AccuracyError, match=r"tolerance of 1e-08 was not met.*Allow more"
    ) as caught:
        dp.time_response(system, ground=QUAKE, tolerance=1e-8)
    assert caught.value.result.error_estimate > 1e-8
    with pytest.warns(dp.DashpotWarning, match="1 of 1 cases failed.*was not met"):
        assert dp.study(system, QUAKE, tolerance=1e-8).failed.all()


def test_a_step_that_fails_names_the_time_and_the_device():
    unstable = dp.System(M=1, K=-1e4, dampers=[dp.Damper(0, c=1, exponent=0.5, name="strut")])
    with pytest.raises(dp.AccuracyError, match=r"strut.* at t = [3-7]\.\d+: .* is unstable"):
        dp.time_response(unstable, np.linspace(0, 10, 101), q0=[1])


def test_a_step_that_fails_is_halved_and_only_then_given_up(monkeypatch):
    step, least = kernel.step_devices, [4]

    def failing(rules, laws, goal, which, counts, *rest):
        return (7, 0, 1) if counts[0] < least[0] else step(rules, laws, goal, which, counts, *rest)

    monkeypatch.setattr(kernel, "step_devices", failing)
    system = BARE.replace(dampers=MIXED)
    assert dp.time_response(system, ground=QUAKE).error_estimate <= 1e-3
    least[0] = np.inf
    with pytest.raises(dp.AccuracyError, match=r"floor2-floor1 #2 was not found at t = 0\.07"):
        dp.time_response(system, ground=QUAKE)


def test_the_vectorised_power_is_the_librarys():
    values = np.append(np.geomspace(1e-30, 1e30, 200), 0.0)
    powers = np.random.default_rng(0).uniform(0.1, 10, len(values))
    expected = values**powers
    kernel._raise(values, powers)
    assert_allclose(values, expected, rtol=1e-12)
