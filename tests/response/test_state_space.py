"""State-space models, judged by SciPy's and python-control's own responses."""

import sys

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import dashpot as dp
from gallery import random_damped

FIELDS = {"displacement": "receptance", "velocity": "mobility", "acceleration": "accelerance"}
OMEGA = np.geomspace(0.07, 30, 9)
CHAIN = np.array([[2.0, -1, 0], [-1, 3, -2], [0, -2, 2]])
FREE = CHAIN - np.diag([1.0, 0, 0])
BRACED = np.diag([1.0, 0, 2])
SYSTEMS = {
    "random": random_damped(3, 5),
    "free": dp.System(M=np.eye(3), K=FREE, dampers=[dp.Damper(0, 1, c=0.3)]),
    "gyroscopic": dp.System(M=np.eye(2), K=np.diag([1.0, 4]), C=[[0.1, 1], [-1, 0]]),
    "massless": dp.System(M=BRACED, K=CHAIN, dampers=[dp.Damper(0, c=0.3)]),
    "maxwell": dp.System(M=BRACED, K=CHAIN, dampers=[dp.Damper(0, 1, c=0.3)]),
    "massless, free": dp.System(M=BRACED, K=FREE, dampers=[dp.Damper(0, 2, c=0.3)]),
    "massless, critical": dp.System(M=np.diag([1.0, 0]), K=[[2, -1], [-1, 1]], C=np.diag([2.0, 0])),
    "massless, other units": dp.System(
        M=1e6 * BRACED, K=1e6 * CHAIN, dampers=[dp.Damper(0, c=3e5)]
    ),
}


def assert_close(found, expected, share=1e-9):
    assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.mark.parametrize("quantity", FIELDS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_python_control_gives_the_direct_frequency_response(name, quantity):
    system = SYSTEMS[name]
    model = dp.state_space(system, inputs=0, quantity=quantity).to_control()
    M, C, K = system.M, system.C, system.K
    direct = np.array([np.linalg.inv(K + 1j * w * C - w * w * M)[:, 0] for w in OMEGA]).T
    expected = direct * (1j * OMEGA) ** list(FIELDS).index(quantity)
    assert_close(model(1j * OMEGA, squeeze=False)[:, 0], expected)
    assert model.nstates == len(dp.complex_modes(system).poles)
    assert model.output_labels == list(system.dofs)


@pytest.mark.parametrize("quantity", [*FIELDS, "absolute_acceleration"])
@pytest.mark.parametrize("system", [dp.load_example("building"), SYSTEMS["maxwell"]])
def test_their_simulations_give_our_earthquake_response(system, quantity):
    t = 0.02 * np.arange(200)
    ground, outputs = np.sin(5 * t) * t, [0, (2, 0)]
    expected = getattr(dp.time_response(system, t, ground=ground, outputs=outputs), quantity)
    model = dp.state_space(system, inputs="ground", outputs=outputs, quantity=quantity)
    assert isinstance(model.to_scipy(), signal.StateSpace)
    assert_close(signal.lsim(model.to_scipy(), ground, t)[1].T, expected)
    assert_close(control.forced_response(model.to_control(), t, ground).outputs, expected)


def test_the_states_are_displacements_and_velocities():
    model = dp.state_space(dp.System(M=[[2.0]], C=[[0.4]], K=[[8.0]], dofs=["x"]))
    assert model.states == ("x", "x_dot")
    assert_allclose(np.hstack([model.A, model.B]), [[0, 1, 0], [-4, -0.2, 0.5]])


def test_a_loaded_massless_dof_has_a_static_term_and_no_velocity():
    system = SYSTEMS["massless"]
    assert_allclose(dp.state_space(system).D, np.diag([0, 1 / 3, 0]), atol=1e-15)
    with pytest.raises(dp.ModelError, match=r"velocity of q2 follows the rate.* at q2"):
        dp.state_space(system, quantity="velocity")


def test_a_large_model_converts_once_it_is_reduced():
    rod = dp.shear_building(
        masses=np.ones(2100),
        stiffnesses=np.full(2100, 1e8),
        damping=dp.Rayleigh(alpha=0.5, beta=1e-4),
    )
    with pytest.raises(dp.ModelError, match="reduce"):
        dp.state_space(rod)
    small, ends = dp.reduce(rod, count=8, inputs="ground"), {"outputs": "floor2100"}
    model = dp.state_space(small, inputs="ground", quantity="absolute_acceleration", **ends)
    direct = dp.frequency_response(rod, omega=OMEGA, inputs="ground", method="direct", **ends)
    assert_close(model.to_control()(1j * OMEGA, squeeze=False), direct.transmissibility, 1e-3)
    with pytest.warns(dp.DashpotWarning, match="not named in reduce"):
        dp.state_space(small, inputs="floor7", **ends)


def test_labels_that_python_control_forbids_are_adapted():
    system = dp.System(M=np.eye(2), K=np.diag([1.0, 2]), dofs=["a.1", "b"])
    model = dp.state_space(system, outputs=["b", "b"]).to_control()
    assert (model.input_labels, model.noutputs) == (["a_1", "b"], 2)


def test_mistakes_are_named(monkeypatch):
    with pytest.raises(dp.ModelError, match="quantity is one of"):
        dp.state_space(SYSTEMS["free"], quantity="drift")
    monkeypatch.setitem(sys.modules, "control", None)
    with pytest.raises(dp.DashpotError, match=r"pip install control"):
        dp.state_space(SYSTEMS["free"]).to_control()


@pytest.mark.parametrize("seed", range(12))
def test_random_models_with_massless_dofs(seed):
    rng, n = np.random.default_rng(seed), 12
    masses = rng.uniform(1, 5, n) * (np.arange(n) % 3 != 1)
    system = dp.shear_building(masses=np.ones(n), stiffnesses=10 ** rng.uniform(0, 3, n)).replace(
        M=np.diag(masses),
        damping=dp.Rayleigh(alpha=0.1, beta=0.01 * (seed % 2)),
        dampers=[dp.Damper(int(i), int(i) + 1, c=10 ** rng.uniform(-1, 2)) for i in (seed % 4, 8)],
    )
    model = dp.state_space(system, inputs=[0, 5], quantity="acceleration").to_control()
    expected = dp.frequency_response(system, omega=OMEGA, inputs=[0, 5], method="direct")
    assert_close(model(1j * OMEGA), expected.accelerance, 1e-8)


@pytest.mark.parametrize("mass", [0.0, 1e-9])
def test_the_ground_leaves_a_free_body_behind(mass):
    # Its strained modes get gains of rounding size, which are no path from the input's rate.
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0] if mass else np.eye(3)
    M, C, K = (turn.T @ x @ turn for x in (np.diag([1.3, mass, 2.1]), 0.3 * FREE, 97 * FREE))
    rigid = turn.T @ np.ones(3)
    model = dp.state_space(
        dp.System(M=M, C=C, K=K), inputs="ground", influence=rigid, quantity="acceleration"
    )
    assert_close(model.to_control()(2j, squeeze=False)[:, 0], -rigid, 1e-5)


def test_the_acceleration_of_a_tiny_mass_is_warned_of():
    system = dp.System(M=np.diag([1, 1e-12, 2]), K=CHAIN, C=0.1 * CHAIN)
    with pytest.warns(dp.DashpotWarning, match="acceleration of q2 is a small difference"):
        dp.state_space(system, inputs=0, quantity="acceleration")
    assert dp.state_space(system, inputs=0, outputs=[0, 2], quantity="acceleration").D[0, 0] == 1
