import numpy as np
import pytest
import scipy.io
import scipy.linalg
from scipy import sparse

import dashpot as dp
import dashpot.plot
from gallery import beam

MASS, STIFFNESS, UNBALANCE = 2.0, 2e4, 1e-3
CRITICAL = 100.0


def jeffcott(zeta=0.02, cross=0.0):
    def make(speed):
        K = STIFFNESS * np.eye(2) + cross * speed * np.array([[0, 1], [-1, 0]])
        dampers = [dp.Damper(dof, c=2 * zeta * MASS * CRITICAL) for dof in "xy"]
        return dp.System(M=MASS * np.eye(2), K=K, dampers=dampers, dofs=["x", "y"])

    return make


def unbalance(x="x", y="y", size=UNBALANCE):
    return lambda speed: {x: size * speed**2, y: -1j * size * speed**2}


@pytest.mark.parametrize("zeta", [1e-5, 0.02, 0.4])
def test_jeffcott_rotor_matches_its_closed_form_and_peak(zeta):
    response = dp.sweep_response(jeffcott(zeta), [0, 170, 400], inputs=unbalance(), name="speed")
    r = response.omega / CRITICAL
    x = UNBALANCE / MASS * r**2 / (1 - r**2 + 2j * zeta * r)
    assert response.receptance[:, 0] == pytest.approx(np.array([x, -1j * x]), rel=1e-9, abs=0)
    c = 2 * zeta * MASS * CRITICAL
    assert response.damper_force[0, 0] == pytest.approx(1j * response.omega * c * x)
    assert np.isin([0, 170, 400], response.omega).all() and (np.diff(response.omega) > 0).all()
    assert len(response.omega) < 200
    row = response.to_dict()["peaks"][0]
    peak = UNBALANCE / MASS / (2 * zeta * np.sqrt(1 - zeta**2))
    assert row["receptance"] == pytest.approx(peak, rel=1e-3)
    assert row["receptance_at"] == pytest.approx(CRITICAL / np.sqrt(1 - 2 * zeta**2), rel=zeta / 10)
    assert row["input"] == "x & y"


@pytest.mark.parametrize("seed", range(12))
def test_no_peak_hides_between_the_values(seed):
    """Weakly loaded, lightly damped and close modes, against lines placed by the true poles."""
    rng, n = np.random.default_rng(seed), 5
    omega, zeta = 10 ** rng.uniform(0.5, 3.1, n), 10 ** rng.uniform(-5, -0.5, n)
    omega[1] = omega[0] * (1 + 10 ** rng.uniform(-4, -1))
    shapes, skew = np.linalg.qr(rng.normal(size=(n, n)))[0], rng.normal(size=(n, n))
    M, G = np.eye(n), 0.1 * (seed % 2) * (skew - skew.T)
    K, C = shapes * omega**2 @ shapes.T, shapes * (2 * zeta * omega) @ shapes.T
    force = shapes @ (10 ** rng.uniform(-3, 0, n) * np.exp(6j * rng.random(n)))
    response = dp.sweep_response(
        lambda speed: dp.System(M=M, C=C + speed * G, K=K),
        [0, 1000],
        inputs=lambda speed: dict(enumerate(force * speed**2)),
        outputs=0,
    )
    state = np.block([[0 * M, M], [K, 1j * C]])
    poles = scipy.linalg.eigvals(state, scipy.linalg.block_diag(M, M - 1j * G))
    near = poles.real[:, None] + np.abs(poles.imag[:, None]) * np.linspace(-8, 8, 801)
    speeds = np.unique(np.append(near, np.linspace(0, 1000, 2001)).clip(0, 1000))
    w = speeds[:, None, None]
    exact = abs(np.linalg.solve(K + 1j * w * (C + w * G) - w**2 * M, force[:, None] * w**2))[
        :, 0, 0
    ]
    found = abs(response.receptance[0, 0])
    assert found.max() == pytest.approx(exact.max(), rel=1e-3)
    assert abs(response.accelerance).max() == pytest.approx((speeds**2 * exact).max(), rel=1e-3)
    tops = 1 + np.flatnonzero((exact[1:-1] > exact[2:]) & (exact[1:-1] > exact[:-2]))
    assert np.interp(speeds[tops], response.omega, found) == pytest.approx(exact[tops], rel=0.04)


@pytest.fixture
def ross(data_dir):
    data = scipy.io.loadmat(data_dir / "rotors" / "rotor_example.mat", squeeze_me=True)
    return data | {name: sparse.csr_array(data[name]).toarray() for name in "MCGK"}


def spinning(data):
    M, C, G, K = (data[name] for name in "MCGK")
    return lambda speed: dp.System(M=M, C=C + speed * G, K=K)


def test_unbalance_response_is_that_of_ross(ross):
    x, speeds = 6 * ross["unbalance_node"], ross["unbalance_speeds"]
    criticals = "speed = 91.7883, 96.2955, 271.252, 300.352, 636.019, 866.827\\."
    with pytest.warns(dp.DashpotWarning, match=f"nothing damps the resonance at {criticals}"):
        response = dp.sweep_response(
            spinning(ross), speeds, inputs=unbalance(x, x + 1), outputs=[x, x + 1], name="speed"
        )
    found = response.receptance[:, 0, np.isin(response.omega, speeds)]
    assert found == pytest.approx(ross["ross_unbalance_xy"], rel=1e-9, abs=0)


def test_free_axial_and_torsional_motion_stays_at_rest_from_speed_0(ross):
    response = dp.sweep_response(spinning(ross), [0, 1e-4, 50], inputs={12: 1, 13: -1j})
    is_lateral = ~np.isin(np.arange(42) % 6, [2, 5])
    force = np.eye(42)[12] - 1j * np.eye(42)[13]
    static = np.linalg.solve(ross["K"][is_lateral][:, is_lateral], force[is_lateral])
    assert response.receptance[is_lateral, 0, 0] == pytest.approx(static, rel=1e-9, abs=1e-18)
    assert not response.receptance[~is_lateral].any()
    with pytest.raises(dp.ModelError, match="At value = 0: At 0 Hz the response is infinite"):
        dp.sweep_response(spinning(ross), [0, 50], inputs={12: 1, 14: 1})


def test_a_free_shaft_turns_about_its_centre_of_mass_in_silence():
    M, K = beam(30, clamped=False)
    shaft = dp.System(M=M, K=K)
    top = 0.01 * dp.real_modes(shaft).omega[2]
    response = dp.sweep_response(lambda _: shaft, [0, top], inputs=lambda w: {30: w**2}, outputs=30)
    along = 1.0 * (np.arange(len(M)) % 2 == 0)
    assert response.receptance[0, 0, 0] == 0
    assert response.receptance[0, 0, 1:] == pytest.approx(-1 / (along @ M @ along), rel=1e-3)


def test_compressor_with_tabulated_bearings_matches_numpy(data_dir):
    data = scipy.io.loadmat(data_dir / "rotors" / "compressor.mat", squeeze_me=True)
    speeds, M, G = data["speeds"], sparse.csr_array(data["M"]), sparse.csr_array(data["G"])

    def matrices(speed):
        at = min(np.searchsorted(speeds, speed, "right"), len(speeds) - 1)
        share = (speed - speeds[at - 1]) / (speeds[at] - speeds[at - 1])
        C, K = (
            sparse.csr_array((1 - share) * data[name][at - 1] + share * data[name][at])
            for name in ("C_at_speed", "K_at_speed")
        )
        return {"M": M, "C": C + speed * G, "K": K}

    response = dp.sweep_response(
        lambda speed: dp.System(**matrices(speed)), speeds, inputs=unbalance(168, 169)
    )
    assert len(response.omega) < 150
    force = UNBALANCE * (np.eye(336)[168] - 1j * np.eye(336)[169])
    for w, found in zip(response.omega[::9], response.receptance[:, 0, ::9].T, strict=True):
        _, C, K = matrices(w).values()
        exact = np.linalg.solve((K + 1j * w * C - w**2 * M).toarray(), w**2 * force)
        assert np.abs(found - exact).max() < 1e-8 * np.abs(exact).max()


def test_order_and_constant_inputs_give_the_frequency_response():
    system = dp.load_example("rubber-mounts")
    inputs = [0, {0: 0.6 + 0.8j}]
    swept = dp.sweep_response(lambda _: system, [300, 3000], inputs=inputs, order=np.pi / 30)
    plain = dp.frequency_response(system, omega=swept.omega, inputs=inputs)
    assert swept.omega[[0, -1]] == pytest.approx([10 * np.pi, 100 * np.pi])
    assert swept.receptance == pytest.approx(plain.receptance, rel=1e-9, abs=0)
    assert swept.inputs == plain.inputs
    top, bottom = dp.plot.bode(swept)
    assert "per unit force" in top.get_ylabel() and bottom.get_xlim() == pytest.approx((300, 3000))


def test_a_reduced_model_answers_on_the_full_dofs():
    full = dp.load_example("building")
    small = dp.reduce(full, count=6, inputs=["floor9", "floor10"])
    force = unbalance("floor9", "floor10")
    response = dp.sweep_response(lambda _: small, [0, 10], inputs=force, outputs="floor10")
    exact = dp.frequency_response(full, omega=response.omega, inputs=force(1), outputs="floor10")
    assert response.receptance == pytest.approx(response.omega**2 * exact.receptance, rel=1e-3)


def test_loads_that_vanish_at_different_values_keep_their_places():
    def inputs(speed):
        return [unbalance()(speed), {"x": speed - 50, "y": 0}, "y"]

    response = dp.sweep_response(jeffcott(), [0, 50, 200], inputs=inputs, outputs="x")
    w = response.omega
    receptance = 1 / (STIFFNESS - MASS * w**2 + 8j * w)
    forces = np.array([UNBALANCE * w**2, w - 50, 0 * w])
    assert response.receptance[0] == pytest.approx(forces * receptance, rel=1e-10, abs=0)
    assert response.inputs == ("x & y #1", "x & y #2", "y")


def test_an_actual_load_is_not_shown_as_a_unit_one():
    response = dp.sweep_response(jeffcott(), [0, 200], inputs=unbalance(), name="speed")
    top, bottom = dp.plot.bode(response)
    assert (top.get_ylabel(), bottom.get_xlabel()) == ("Magnitude (m)", "speed")
    assert "under the load" in str(response) and "only at speed = 200" in str(response)
    with pytest.raises(dp.ModelError, match="Use frequency_response"):
        _ = response.force_transmissibility


def test_a_damper_that_some_models_lack_acts_but_is_not_listed():
    energies = dp.from_energies(
        T="(x_dot^2 + y_dot^2)/2",
        U="50*(x^2 + y^2)",
        R="speed*x_dot^2/20 + y_dot^2",
        coordinates=["x", "y"],
        parameters=["speed"],
    )
    response = dp.sweep_response(lambda w: energies.system(speed=w), [0, 20], inputs=unbalance())
    w = response.omega
    x, y = UNBALANCE * w**2 * [[1], [-1j]] / (100 - w**2 + 1j * w * [w / 10, 2 + 0 * w])
    assert response.receptance[:, 0] == pytest.approx(np.array([x, y]))
    assert response.damper_labels == ("y-ground",)
    assert response.damper_force[0, 0] == pytest.approx(2j * w * y)


@pytest.mark.parametrize(
    "link",
    [
        {"C": [[1, -1], [-1, 1]]},
        {"dampers": [dp.Damper(0, 1, c=1)]},
        {"M": [[2, 1], [1, 2]]},
    ],
)
def test_a_free_part_that_is_dragged_along_is_not_left_at_rest(link):
    apart = {"M": np.eye(2), "K": np.diag([4, 0])}
    static = {"omega": [0], "inputs": 0, "method": "direct"}
    response = dp.frequency_response(dp.System(**apart), **static)
    assert response.receptance.ravel() == pytest.approx([0.25, 0])
    with pytest.raises(dp.ModelError, match="At 0 Hz"):
        dp.frequency_response(dp.System(**apart | link), **static)


def test_a_rotor_past_its_threshold_warns():
    dp.sweep_response(jeffcott(cross=4), [0, 190], inputs=unbalance())  # the threshold is 200
    with pytest.warns(dp.DashpotWarning, match="At value = 210: The system is unstable"):
        dp.sweep_response(jeffcott(cross=4), [0, 210], inputs=unbalance())


def test_an_undamped_resonance_is_named_and_a_step_in_the_model_is_not():
    with pytest.warns(dp.DashpotWarning, match="nothing damps the resonance at value = 100\\."):
        dp.sweep_response(jeffcott(0), [0, 200], inputs=unbalance())
    with pytest.raises(dp.ModelError, match=r"At value = 100: .* undamped pole"):
        dp.sweep_response(jeffcott(0), [0, 100, 200], inputs=unbalance())
    dp.sweep_response(
        lambda speed: dp.System(M=1, C=4, K=1e4 + 200 * (speed // 15)), [0, 300], inputs=0
    )


def test_an_output_that_symmetry_holds_still_is_not_chased():
    K = 2 * np.eye(5) - np.eye(5, k=1) - np.eye(5, k=-1)
    system = dp.System(M=np.eye(5), C=0.01 * K, K=K)
    response = dp.sweep_response(lambda _: system, [0, 3], inputs=(0, 4), outputs=2)
    assert response.outputs == ("q3",) and len(response.omega) < 200
    assert np.abs(response.receptance).max() < 1e-10


def test_a_response_that_cannot_be_resolved_says_so(monkeypatch):
    monkeypatch.setattr("dashpot._design.sweep.resonances._MOST_ADDED", 40)
    with pytest.warns(dp.DashpotWarning, match="not yet resolved"):
        dp.sweep_response(jeffcott(1e-4), [0, 200], inputs=unbalance())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": [-1, 1]}, "0 or more"),
        ({"values": [2, 1]}, "must rise"),
        ({"order": 0}, "above 0"),
        ({"order": 1j}, "real number"),
        ({"inputs": "ground"}, "use frequency_response"),
        ({"inputs": lambda speed: None}, "gave None"),
        ({"inputs": lambda speed: {"x": 1 / speed}}, "At value = 0: inputs failed with Zero"),
        ({"inputs": unbalance("x", "z")}, "At value = 0: There is no DOF 'z'"),
        ({"inputs": lambda speed: "x" if speed else "y"}, r"50: the forces are on \[x\]"),
        ({"outputs": {"x": 1j}}, "must be a real number"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(dp.ModelError, match=message):
        dp.sweep_response(**{"make": jeffcott(), "values": [0, 50], "inputs": "x"} | options)
