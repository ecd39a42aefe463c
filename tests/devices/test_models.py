"""Devices in a model: bad input, labels, schedules, linearizing, and the files that hold them."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dashpot as dp
from dashpot._design.linearize import _equivalent
from dashpot._model.devices.scope import SCOPES
from devices.reference import integrated

CASES = Path(__file__).parents[1] / "cases"
QUAKE = dp.Record(values=dp.example_record().values[300:700], dt=0.01, unit="g")
BARE = dp.shear_building(
    masses=[2e5, 1e5], stiffnesses=[1e8, 8e7], damping=dp.Rayleigh(alpha=0.25, beta=2e-3)
)
# The samples of format 2 hold this model, and its case under PULSE. Never write them again.
EVERY_KIND = BARE.replace(
    dampers=[
        dp.Gap("floor1", k=3e8, gap=0.004),
        dp.Damper("floor2", "floor1", c=3e5, exponent=0.4, brace_stiffness=1e8, name="D1"),
        dp.YieldingSpring("floor1", k=2e8, yield_force=3e5, hardening=0.05),
        dp.Damper({"floor2": 0.8, "floor1": -0.8}, c=5e5),
        dp.YieldingSpring("floor2", "floor1", k=1e8, yield_force=1e5, sharpness=2, name="=BRB"),
    ]
)
PULSE = dp.Record(values=np.r_[:64, 64:-1:-1] / 128, dt=1 / 256, unit="g")

IN_SERIES = dp.assemble(
    [dp.Mass("m", m=1), dp.Gap("m", "node", k=1, gap=1), dp.Damper("node", c=1, exponent=2)]
)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: dp.Damper(0, c=1, exponent=0.05),
            "exponent .* is 0.05, and must be from 0.1 to 2",
        ),
        (lambda: dp.Damper(0, c=1, exponent=30, name="D1"), "exponent of the damper D1 is 30"),
        (lambda: dp.Damper(0, c=1, exponent="0.3"), "finite real number"),
        (lambda: dp.Damper(0, c=-1, exponent=0.3), "c .* must be 0 or more"),
        (lambda: dp.Damper(0, c=1, brace_stiffness=0), "For a rigid brace, leave it out"),
        (lambda: dp.Damper(0, c=1, name=" "), "name of a damper is some text"),
        (lambda: dp.Gap(0, k=1, gap=-0.1), "gap .* must be 0 or more"),
        (lambda: dp.Gap(0, k=0, gap=0.1), "k .* must be above 0"),
        (lambda: dp.YieldingSpring(0, k=1, yield_force=-1), "yield_force of the yielding spring"),
        (lambda: dp.YieldingSpring(0, k=np.inf, yield_force=1), "finite"),
        (lambda: dp.YieldingSpring(0, k=1, yield_force=1, hardening=10), "a share of k"),
        (lambda: dp.YieldingSpring(0, k=1, yield_force=1, sharpness=0), "from 0.5 to 100"),
        (lambda: BARE.replace(dampers=[dp.Gap("roof", k=1, gap=0)]), "Gap roof-ground: .* no DOF"),
        (lambda: BARE.replace(dampers=[dp.Damper(0, c=1, name="A")] * 2), "'A' is given to 2"),
        (lambda: dp.time_response(EVERY_KIND, ground=QUAKE, tolerance=1e-12), "from 1e-09 to 0.1"),
        (lambda: dp.peak_responses(BARE, QUAKE, tolerance=0), "from 1e-09 to 0.1"),
        (lambda: dp.study(EVERY_KIND, QUAKE, tolerance=5), "from 1e-09 to 0.1"),
        (lambda: dp.time_response(EVERY_KIND, ground=QUAKE, method="newmark"), "for linear models"),
        (lambda: dp.time_response(EVERY_KIND, [0, 1e9], q0=[1, 1]), "Ask for a shorter history"),
        (lambda: dp.reduce(BARE, count=2).replace(dampers=EVERY_KIND.dampers[1:2]), "linearize"),
        (lambda: dp.linearize(EVERY_KIND, ground=replace(PULSE, values=[0, 0])), "does not move"),
        (lambda: dp.time_response(IN_SERIES, [0, 1]), "Only nonlinear devices hold node"),
        (lambda: dp.damper_schedule(BARE), "not from a System"),
        (lambda: dp.damper_schedule(dp.peak_responses(BARE, QUAKE)), "no dampers"),
        (lambda: dp.pole_paths(BARE, EVERY_KIND.dampers[1]), "must be a linear Damper"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(dp.ModelError, match=message):
        make()


@pytest.mark.parametrize("name", [n for s in SCOPES if s.nonlinear != "yes" for n in s.functions])
def test_linear_analyses_refuse_it_and_point_to_linearize(name, tmp_path):
    more = {"compare": [BARE], "write_matrices": [tmp_path / "a.mat"], "optimize_dampers": [[0]]}
    options = {"budget": 1, "objective": "energy"} if name == "optimize_dampers" else {}
    options |= {"inputs": 0} if name == "sweep_response" else {}
    model = [lambda _: EVERY_KIND, [0, 1]] if name.startswith("sweep") else [EVERY_KIND]
    with pytest.raises(dp.ModelError, match=f"{name} is linear.*floor1-ground.*linearize"):
        getattr(dp, name)(*model, *more.get(name, []), **options)


def test_undamped_modes_leave_out_dampers_of_any_law():
    damped = BARE.replace(dampers=EVERY_KIND.dampers[1:2])
    assert_allclose(dp.real_modes(damped).omega, dp.real_modes(BARE).omega)


def test_labels_are_distinct_and_short():
    places = "floor1-ground", "D1", "floor1-ground #2", "floor2-floor1", "=BRB"
    assert dp.peak_responses(EVERY_KIND, PULSE).damper_labels == places
    dofs = ["7:1", "7:2", "12:1", "12:2"]
    inclined = dp.Damper(dict(zip(dofs, [-0.8660254, -0.5, 0.8660254, 0.5], strict=True)), c=1)
    plain = dp.System(M=np.eye(4), K=np.eye(4), dofs=dofs, dampers=[inclined] * 2)
    peaks = dp.peak_responses(plain, PULSE, influence="x")
    assert dp.damper_schedule(peaks).damper_labels == ("12-7", "12-7 #2")
    assert peaks.damper_labels[1] == "-0.8660254*7:1 -0.5*7:2 +0.8660254*12:1 +0.5*12:2"  # released


def test_the_schedule_of_a_history_of_records_and_of_a_study(tmp_path):
    histories = [dp.time_response(EVERY_KIND, ground=record) for record in (QUAKE, PULSE)]
    schedule = dp.damper_schedule(dp.peak_responses(EVERY_KIND, [QUAKE, PULSE]))
    designs = {
        "linear": BARE.replace(dampers=[dp.Damper(0, c=1e6)]),
        "bare": BARE,
        "real": EVERY_KIND,
    }
    of_study = dp.damper_schedule(dp.study(designs, [QUAKE, PULSE]))
    assert of_study.systems == ("linear", *["real"] * 5)
    for name in ("force", "stroke", "velocity"):
        peaks = np.column_stack([abs(getattr(one, f"damper_{name}")).max(1) for one in histories])
        assert_allclose(getattr(schedule, name), peaks, rtol=1e-3)
        assert_allclose(getattr(of_study, name)[1:], getattr(schedule, name))
        assert_allclose(getattr(dp.damper_schedule(histories[0]), name), peaks[:, :1])
    assert "Bouc-Wen" in str(schedule) and "mean_force" in str(schedule)
    schedule.to_csv(tmp_path / "schedule.csv")
    rows = list(csv.DictReader((tmp_path / "schedule.csv").read_text().splitlines()))
    assert [row["damper"] for row in rows][-1] == "'=BRB"
    assert (rows[1]["law"], rows[1]["exponent"], rows[1]["gap"]) == ("viscous", "0.4", "")
    assert float(rows[1]["mean_stroke"]) == schedule.stroke[1].mean()
    assert float(rows[1]["max_force"]) == schedule.force[1].max()


@pytest.mark.parametrize(
    "device",
    [
        dp.Damper(0, c=3, exponent=0.3),
        dp.YieldingSpring(0, k=100, yield_force=2, hardening=0.1),
        dp.YieldingSpring(0, k=100, yield_force=2, hardening=0.1, sharpness=1),
        dp.YieldingSpring(0, k=30, yield_force=2, sharpness=4),
    ],
)
def test_a_stand_in_has_the_energy_and_the_force_of_a_steady_cycle(device):
    """A huge mass on a spring moves the device in a sine."""
    system, t = dp.System(M=1e8, K=4e8, dampers=[device]), np.linspace(0, 6 * np.pi, 25)
    motion = integrated(system, t, v0=[0.2], rtol=1e-12)
    k, c = _equivalent(device, 0.1, 0.2)
    in_a_cycle = motion["dissipated"][0, -1] - motion["dissipated"][0, -5]
    assert np.pi * c * 0.1 * 0.2 == pytest.approx(in_a_cycle, rel=2e-3)
    assert k * 0.1 == pytest.approx(motion["damper_force"][0, -4], abs=0.01)


@pytest.mark.parametrize("name", ["fluid-dampers", "lead-rubber"])
def test_linearize_holds_at_its_own_amplitudes_and_reports_its_errors(name, tmp_path):
    system, record = dp.load_example(name), dp.example_record()
    with pytest.warns(dp.DashpotWarning, match="linear system is off.*absolute_acceleration"):
        linear = dp.linearize(system, ground=record)
    true, found = (dp.time_response(one, ground=record).peaks for one in (system, linear))
    k, c = _equivalent(system.dampers[0], found.damper_stroke[0], found.damper_velocity[0])
    assert linear.dampers[0].c == pytest.approx(c, rel=3e-3)
    assert (linear.K - system.K)[0, 0] == pytest.approx(k, rel=3e-3)
    assert_allclose(linear.replace(dampers=()).C, system.C, atol=1e-6)
    assert_allclose(linear.peak_errors["drift"].error, found.drift / true.drift - 1, atol=1e-3)
    assert abs(linear.peak_errors["displacement"].error).max() < 0.25
    assert "absolute_acceleration" in str(linear) and "peaks off by" in repr(linear)
    dp.save(linear, tmp_path / "linear.toml")
    assert_allclose(
        dp.complex_modes(dp.load(tmp_path / "linear.toml")).poles, dp.complex_modes(linear).poles
    )


@pytest.mark.filterwarnings("ignore:The equivalent linear system is off")
def test_linearize_keeps_modal_damping_as_it_was_and_takes_every_kind():
    system = EVERY_KIND.replace(damping=dp.ModalDamping(zeta=0.02))
    linear = dp.linearize(system, ground=[QUAKE, PULSE])
    assert_allclose(linear.replace(dampers=()).C, system.replace(dampers=()).C)
    assert linear.peak_errors["damper_force"].labels == ("D1", "floor2-floor1")
    assert linear.dampers[-1].name == "=BRB (viscous part)" and "linearized" in linear.title
    assert dp.linearize(BARE, ground=QUAKE) is BARE


def test_a_model_file_holds_every_kind_under_a_format_that_older_releases_refuse(tmp_path):
    sample = dp.load(CASES / "model_format_2" / "devices.toml")
    assert (sample.dampers, sample.damping) == (EVERY_KIND.dampers, EVERY_KIND.damping)
    assert np.array_equal(sample.K, BARE.K) and np.array_equal(sample.M, BARE.M)
    for dampers, version in ((EVERY_KIND.dampers, 2), (EVERY_KIND.dampers[3:4], 1)):
        dp.save(BARE.replace(dampers=dampers), tmp_path / "model.toml")
        assert (tmp_path / "model.toml").read_text().startswith(f"format = {version}\n")
        assert dp.load(tmp_path / "model.toml").dampers == dampers


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("c = 1\nexponent = 3", r"\[\[damper\]\] 1: exponent .* from 0.1 to 2"),
        ("k = 1\nyield_force = 2", 'Add type = "yielding-spring"'),
        ("c = 1\nk = 2", "write brace_stiffness"),
        ("c = 1\nexponnent = 0.3", "Did you mean 'exponent'"),
        ('type = "friction"', "one of viscous, yielding-spring, gap"),
        ('type = "gap"\nk = 1', "gap is missing"),
        ('type = "gap"\nk = 1\ngap = 1\nc = 1', "unknown key 'c'"),
        ("c = 1\nexponent = 0.5\nforce_only = true", "c alone"),
    ],
)
def test_faults_in_a_model_file_are_named(lines, message, tmp_path):
    head = (
        '[building]\nmasses = [1]\nstiffnesses = [1]\n[[damper]]\nbetween = ["floor1", "ground"]\n'
    )
    (tmp_path / "model.toml").write_text(head + lines)
    with pytest.raises(dp.DashpotError, match=message):
        dp.load(tmp_path / "model.toml")


def test_keys_and_types_ignore_letter_case(tmp_path):
    text = (CASES / "model_format_2" / "devices.toml").read_text()
    (tmp_path / "model.toml").write_text(
        text.replace('type = "yielding-spring"', 'Type = "Yielding spring"')
    )
    assert dp.load(tmp_path / "model.toml").dampers == EVERY_KIND.dampers


def test_a_format_2_folder_opens_and_its_keys_know_each_number(tmp_path):
    folder = shutil.copytree(CASES / "study_format_2", tmp_path / "run")
    kept = dp.study(EVERY_KIND, PULSE, folder=folder)
    assert kept.n_reused == 1
    assert_allclose(kept.damper_stroke, dp.study(EVERY_KIND, PULSE).damper_stroke, rtol=1e-3)
    changes = [{"gap": 0.005}, {"exponent": 0.5}, {"brace_stiffness": None}, {"hardening": 0}]
    changes += [{"sharpness": 3}, {"yield_force": 2e5}]
    designs = []
    for change in changes:
        dampers = list(EVERY_KIND.dampers)
        at = next(i for i, one in enumerate(dampers) if hasattr(one, *change))
        dampers[at] = replace(dampers[at], **change)
        designs.append(BARE.replace(dampers=dampers))
    assert dp.study(designs, PULSE, folder=folder).n_reused == 0
    assert dp.study(EVERY_KIND, PULSE, folder=folder, tolerance=1e-4).n_reused == 0


def test_a_folder_takes_format_2_only_once_it_holds_devices(tmp_path):
    for system, version in ((BARE, 1), (EVERY_KIND, 2), (BARE, 2)):
        found = dp.study(system, PULSE, folder=tmp_path, tolerance=10.0 ** (-2 - version))
        assert json.loads((tmp_path / "study.json").read_text())["format"] == version
    assert found.n_reused == 1
