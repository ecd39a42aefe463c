"""A linear damper on a brace, in every linear analysis: against closed forms and explicit nodes."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dashpot as dp
from dashpot._model.devices.scope import SCOPES
from realistic.models import end, frame

FLOORS = ("floor1", "floor2", "floor3")
PLACES = [("floor1", "ground"), ("floor2", "floor1")]
SIZES, BRACES = [3e6, 2e6], [2e8, 6e7]
QUAKE = dp.Record(values=dp.example_record().values[300:700], dt=0.01, unit="g")
BARE = dp.shear_building(
    masses=[2e5, 2e5, 1e5], stiffnesses=[1.5e8, 1e8, 8e7], damping=dp.Rayleigh(alpha=0.2, beta=2e-3)
)
DAMPINGS = {
    "none": None,
    "rayleigh": BARE.damping,
    "modal": dp.ModalDamping(zeta=0.02),
    "caughey": dp.Caughey(coefficients=[0.2, 1e-3, 1e-7]),
}


def braced(bare=BARE, sizes=SIZES):
    parts = zip(PLACES, sizes, BRACES, strict=True)
    return bare.replace(dampers=[dp.Damper(*ends, c=c, brace_stiffness=k) for ends, c, k in parts])


def with_nodes(bare=BARE, sizes=SIZES):
    """The same by hand: each brace is a spring from the lower floor to a DOF with no mass."""
    K = np.pad(bare.K, (0, 2))
    K[3, 3] = BRACES[0]
    K[np.ix_([0, 4], [0, 4])] += BRACES[1] * np.array([[1, -1], [-1, 1]])
    dampers = [dp.Damper(floor, f"node{i}", c=sizes[i]) for i, floor in enumerate(FLOORS[:2])]
    M, C = (np.pad(matrix, (0, 2)) for matrix in (bare.M, bare.C))
    return dp.System(M=M, C=C, K=K, dampers=dampers, dofs=[*FLOORS, "node0", "node1"])


def close(ours, theirs, rtol=1e-8):
    assert_allclose(ours, theirs, atol=rtol * np.abs(theirs).max())


@pytest.mark.parametrize("brace", [0.3, 30, 1e3, 1e7])
def test_the_poles_are_the_roots_of_the_cubic(brace):
    m, k, c = 2.0, 50.0, 3.0
    modes = dp.complex_modes(
        dp.System(M=m, K=k, dampers=[dp.Damper(0, c=c, brace_stiffness=brace * k)])
    )
    roots = np.roots(np.polyadd(np.polymul([m, 0, k], [c / (brace * k), 1]), [c, 0]))
    assert_allclose(np.sort_complex(modes.poles), np.sort_complex(roots), rtol=1e-9)
    assert (modes.dofs, modes.vectors.shape, modes.n_infinite) == (("q1",), (1, 3), 0)
    assert "3 finite poles" in str(modes)


@pytest.mark.parametrize("damping", DAMPINGS)
def test_modes_and_responses_are_those_of_a_node_of_its_own(damping):
    bare = BARE.replace(damping=DAMPINGS[damping])
    ours, theirs = braced(bare), with_nodes(bare)
    shaken = {"outputs": FLOORS, "influence": "all"}
    assert ours.dofs == FLOORS and np.array_equal(ours.C, bare.C)
    close(dp.complex_modes(ours).poles, dp.complex_modes(theirs).poles)
    close(dp.real_modes(ours).omega, dp.real_modes(bare).omega)
    assert dp.classify_damping(ours).is_classical is False

    found, wanted = (
        dp.time_response(ours, ground=QUAKE),
        dp.time_response(theirs, ground=QUAKE, **shaken),
    )
    assert (found.outputs, found.method, found.error_estimate) == (FLOORS, "exact", 0)
    assert found.drift_labels == ("floor1-ground", "floor2-floor1", "floor3-floor2")
    peaks = dp.peak_responses(ours, [QUAKE] * 3)
    for name in [
        "displacement",
        "absolute_acceleration",
        "damper_force",
        "damper_stroke",
        "damper_velocity",
    ]:
        close(getattr(found, name), getattr(wanted, name))
        close(getattr(peaks, name)[:, 2], getattr(wanted.peaks, name))
    close(found.base_shear, wanted.base_shear)
    close(found.energy.dampers, wanted.energy.dampers)
    assert found.energy.residual < 1e-9
    stepped = dp.time_response(ours, ground=QUAKE, method="newmark")
    wanted = dp.time_response(theirs, ground=QUAKE, method="newmark", **shaken)
    close(stepped.damper_force, wanted.damper_force)

    for method in ("auto", "direct"):
        lines = {"omega": np.geomspace(1, 200, 30), "inputs": "ground", "method": method}
        found, wanted = (
            dp.frequency_response(ours, **lines),
            dp.frequency_response(theirs, **lines, **shaken),
        )
        close(found.transmissibility, wanted.transmissibility)
        close(found.damper_force, wanted.damper_force)
    model = dp.state_space(ours, inputs="ground")
    transfer = model.C @ np.linalg.solve(200j * np.eye(len(model.A)) - model.A, model.B)
    close(transfer, wanted.receptance[:, :, -1])
    found = dp.random_response(ours, psd=1, inputs="ground")
    wanted = dp.random_response(theirs, psd=1, inputs="ground", **shaken)
    for name in ("rms_displacement", "rms_absolute_acceleration", "rms_damper_force"):
        close(getattr(found, name), getattr(wanted, name))


def test_a_start_leaves_the_brace_unstretched():
    t = np.linspace(0, 1, 101)
    found = dp.time_response(braced(), t, q0=[0.01, 0.03, 0.02], v0={"floor2": 0.1})
    wanted = dp.time_response(with_nodes(), t, q0=[0.01, 0.03, 0.02, 0, 0.01], v0={"floor2": 0.1})
    close(found.displacement, wanted.displacement[:3])
    assert_allclose(found.damper_force[:, 0], 0, atol=1e-3)


def test_the_inner_node_is_no_output():
    with pytest.raises(dp.ModelError, match="no DOF at position 3"):
        dp.time_response(braced(), ground=QUAKE, outputs=3)


@pytest.mark.parametrize("objective", ["energy", "rms", "resonance", "damping", "peak"])
def test_the_best_dampers_on_braces(objective):
    asked = {"budget": 5e6, "objective": objective, "restarts": 1}
    if objective in ("rms", "resonance", "peak"):
        asked |= {"outputs": FLOORS, "influence": "all"}
    asked |= {"records": QUAKE} if objective == "peak" else {}
    ours = dp.optimize_dampers(BARE, PLACES, brace_stiffness=BRACES, **asked)
    nodes = [("floor1", "node0"), ("floor2", "node1")]
    theirs = dp.optimize_dampers(with_nodes().replace(dampers=()), nodes, **asked)
    assert ours.value == pytest.approx(theirs.value, rel=1e-5) and ours.check_error < 1e-6
    assert ours.system.dofs == FLOORS
    assert all(one.brace_stiffness in BRACES for one in ours.system.dampers)


def test_new_dampers_beside_braced_ones():
    asked = {"budget": 2e6, "objective": "rms", "outputs": FLOORS, "influence": "all"}
    ours, theirs = (
        dp.optimize_dampers(s, [("floor3", "floor2"), "floor2"], **asked)
        for s in (braced(), with_nodes())
    )
    close(ours.c, theirs.c, rtol=1e-4)


def test_sensitivities_paths_and_absorbers():
    ours, theirs = braced(), with_nodes()
    wanted = dp.pole_sensitivities(theirs).d_poles
    close(dp.pole_sensitivities(ours).d_poles, wanted, rtol=1e-6)
    close(dp.pole_sensitivities(ours, ours.dampers).d_poles, wanted, rtol=1e-6)
    found, wanted = dp.pole_paths(ours, PLACES[0]), dp.pole_paths(theirs, ("floor1", "node0"))
    assert_allclose(found.max_zeta, wanted.max_zeta, rtol=1e-4)
    assert_allclose(found.locked_omega, wanted.locked_omega, rtol=1e-6)
    found, wanted = (dp.tune_absorber(s, "floor3", mass=1e4) for s in (ours, theirs))
    assert (found.k, found.c) == pytest.approx((wanted.k, wanted.c), rel=1e-4)
    assert found.system.dampers[:2] == ours.dampers


def test_the_equivalent_keeps_the_modes_and_says_what_it_leaves_out():
    modes = dp.complex_modes(braced(), oscillating=True)
    for count in (None, 3):
        twin = dp.equivalent(braced(), count=count)
        close(dp.complex_modes(twin.system).poles, modes.poles)
        assert twin.pole_error < 1e-8 and "first-order poles are left out" in str(twin)


def test_the_shortcut_takes_each_modes_own_frequency():
    light = braced(sizes=[3e4, 2e4]).replace(damping=None)
    light = light.replace(
        dampers=[dp.Damper(d.a, d.b, c=d.c, brace_stiffness=20 * d.c) for d in light.dampers]
    )
    for system in (light, dp.reduce(light, count=3, inputs="ground")):
        comparison = dp.compare(system, dp.classical_approximation(system), ground=QUAKE)
        assert_allclose(comparison.other_zeta, comparison.zeta, rtol=0.02)
        assert np.abs(comparison.damper_force.error).max() < 0.15


@pytest.mark.parametrize(("storeys", "count"), [(12, 6), (50, 6), (50, 40)])
def test_frames_of_any_size(storeys, count):
    """Against the stepper of nonlinear devices, which has no inner nodes, and direct solves."""
    model = frame(np.random.default_rng(0), 14, 1, storeys)
    dampers = [dp.Damper(a, end(b), c=5e6, brace_stiffness=2e8) for a, b in model.places[:count]]
    system = model.system(is_sparse=True).replace(dampers=dampers)
    shaken = {"outputs": model.tip, "influence": model.influence}
    found = dp.time_response(system, ground=QUAKE, **shaken)
    idle = dp.Gap(0, k=1.0, gap=1e3)
    stepped = dp.time_response(system.replace(dampers=[*dampers, idle]), ground=QUAKE, **shaken)
    close(found.absolute_acceleration, stepped.absolute_acceleration, rtol=2e-3)
    close(found.damper_force, stepped.damper_force[:-1], rtol=2e-3)
    lines = {"omega": np.linspace(1, 20, 8), "inputs": "ground", **shaken}
    forces = (
        dp.frequency_response(system, **lines, method=m).damper_force for m in ("auto", "direct")
    )
    close(*forces, rtol=2e-4)
    modes = dp.complex_modes(system, count=3, oscillating=True)
    assert modes.shapes.shape == (model.n, 3)
    small = dp.reduce(system, count=30, influence=model.influence)
    close(dp.complex_modes(small, count=3, oscillating=True).poles, modes.poles, rtol=1e-5)
    assert small.basis.shape[0] == model.n


def test_the_best_braced_dampers_of_a_large_frame():
    model = frame(np.random.default_rng(0), 14, 1, 50)
    places = [(a, end(b)) for a, b in model.places[::17]]
    shaken = {"outputs": model.tip, "influence": model.influence}
    design = dp.optimize_dampers(
        model.system(is_sparse=True),
        places,
        budget=1e8,
        objective="rms",
        brace_stiffness=3e8,
        restarts=0,
        **shaken,
    )
    rms = dp.random_response(design.system, psd=1, inputs="ground", **shaken).rms_displacement
    assert design.value == pytest.approx(rms[0], rel=1e-3) and design.value <= design.uniform_value


def test_a_reduced_model_keeps_its_braces_through_replace_and_pickling():
    small = pickle.loads(pickle.dumps(dp.reduce(braced(), count=3, inputs="ground")))
    again = small.replace(dampers=small.dampers[:1])
    close(
        dp.complex_modes(again).poles,
        dp.complex_modes(BARE.replace(dampers=braced().dampers[:1])).poles,
    )


def test_a_reduced_model_takes_every_change_to_its_own_dampers():
    small = dp.reduce(braced(), count=3, inputs="ground")
    first, second = small.dampers
    changes = {"brace_stiffness": 1e7, "name": "D1"}
    again = dp.peak_responses(small.replace(dampers=[replace(first, **changes), second]), QUAKE)
    first, second = braced().dampers
    whole = dp.peak_responses(BARE.replace(dampers=[replace(first, **changes), second]), QUAKE)
    close(again.damper_force, whole.damper_force)
    assert again.damper_labels == ("D1", "floor2-floor1")
    with pytest.raises(dp.ModelError, match="linearize"):
        small.replace(dampers=[replace(small.dampers[0], exponent=0.3)])


@pytest.mark.parametrize("name", ["decouple", "lagrangian", "invariant", "write_matrices"])
def test_what_needs_constant_matrices_refuses_it(name, tmp_path):
    more = [tmp_path / "model.mat"] * (name == "write_matrices")
    with pytest.raises(
        dp.ModelError, match=f"{name} takes constant M, C and K only.*floor1-ground"
    ):
        getattr(dp, name)(braced(), *more)


def test_the_manual_prints_the_table_of_which_analysis_takes_which_model():
    page = (Path(__file__).parents[2] / "docs" / "models" / "devices.md").read_text(
        encoding="utf-8"
    )
    for scope in SCOPES:
        names = ", ".join(f"`{name}`" for name in scope.functions)
        rules = scope.braced, scope.nonlinear, scope.prony, scope.other_laws
        assert f"| {names} | {' | '.join(rules)} |" in page
