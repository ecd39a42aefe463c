"""Random response of models with materials, against closed forms and other integrals."""

import numpy as np
import pytest
from scipy import sparse
from scipy.integrate import quad

import dashpot as dp

SERIES = dp.Prony(static=1, moduli=[0.5, 2], times=[0.3, 0.004])
RUBBER = dp.Fractional(static=1, glassy=30, time=1e-3, order=0.6)
QUANTITIES = "displacement", "velocity", "acceleration", "absolute_acceleration"
LOADS = [
    {"psd": 2.0, "inputs": "b"},
    {"psd": 2.0, "inputs": "ground"},
    {"psd": 2.0, "inputs": "joint"},
    {"psd": dp.KanaiTajimi(intensity=1, zeta=0.6, omega=15), "inputs": "ground"},
    {"psd": [0, 3, 1], "frequency_hz": [0, 2, 40], "inputs": ["a", "b"]},
    {"psd": [1, 3, 0.1], "frequency_hz": [0.1, 2, 40], "interpolation": "log", "inputs": "a"},
    {"cross_psd": [[1, 0.5j], [-0.5j, 2]], "inputs": ["a", "b"]},
    {
        "cross_psd": lambda hz: [[1, np.exp(-0.1j * hz)], [np.exp(0.1j * hz), 1]],
        "frequency_hz": [0.5, 30],
        "inputs": ["a", "b"],
    },
]


def mount(law):
    return dp.assemble([dp.Mass("m", m=2), dp.Spring("m", k=800, modulus=law)])


@pytest.mark.parametrize("load", LOADS)
@pytest.mark.parametrize(("static", "support"), [(1, 300), (0, 300), (1, 0)])
def test_a_series_equals_springs_dampers_and_massless_nodes(load, static, support):
    law = dp.Prony(static=static, moduli=SERIES.moduli, times=SERIES.times)
    parts = [dp.Mass("a", m=2), dp.Mass("b", m=1), dp.Spring("a", k=support)]
    parts += [dp.Spring("joint", "a", k=900), dp.Damper("b", "a", c=0.2, brace_stiffness=50)]
    built = [*parts, dp.Spring("b", "joint", k=100 * static)]
    for node, g, time in zip("xy", law.moduli, law.times, strict=True):
        built += [dp.Spring("b", node, k=100 * g), dp.Damper(node, "joint", c=100 * g * time)]
    systems = dp.assemble([*parts, dp.Spring("b", "joint", k=100, modulus=law)]), dp.assemble(built)
    ours, theirs = (dp.random_response(x, outputs=["a", "b", "joint"], **load) for x in systems)
    for name in QUANTITIES:
        found, exact = (getattr(one, f"rms_{name}") for one in (ours, theirs))
        np.testing.assert_allclose(found, exact, rtol=1e-6, atol=1e-9, err_msg=name)
    assert ours.rms_damper_force[0] == pytest.approx(theirs.rms_damper_force[0], rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("eta", [1e-6, 0.01, 0.8])
def test_a_loss_factor_under_white_noise_has_its_closed_form(eta):
    root = np.sqrt(400 * (1 + 1j * eta))
    exact = root.real / abs(root) ** 2 / (4 * 400 * eta) / 2**2
    found = dp.random_response(mount(dp.LossFactor(eta=eta)), psd=1, inputs="m")
    assert found.rms_displacement[0] ** 2 == pytest.approx(exact, rel=1e-7)
    assert found.rms_acceleration[0] == np.inf and found.check_error < 2e-5


@pytest.mark.parametrize("law", [RUBBER, dp.Fractional(static=0, glassy=9, time=1e-2, order=0.3)])
def test_a_fractional_law_agrees_with_another_integral(law):
    def density(log):
        w = np.exp(log)
        return w / abs(800 * law(1j * w) - 2 * w * w) ** 2 / (2 * np.pi)

    exact = quad(density, -120, 30, points=[0, 3, 4, 6], epsabs=0, epsrel=1e-11, limit=500)[0]
    found = dp.random_response(mount(law), psd=1, inputs="m")
    assert abs(found.rms_displacement[0] ** 2 / exact - 1) <= found.check_error < 2e-5
    expected = 1 / np.abs(800 * law(1j * found.omega) - 2 * found.omega**2) ** 2
    np.testing.assert_allclose(found.psd_displacement[0], expected, rtol=1e-9)


def test_a_mode_that_strains_no_material_is_infinite_only_if_it_is_driven():
    parts = [dp.Mass(name, m=1) for name in "ab"] + [dp.Spring(name, k=100) for name in "ab"]
    system = dp.assemble([*parts, dp.Spring("a", "b", k=50, modulus=RUBBER)])
    outputs = ["a", ("a", "b"), {"a": 1, "b": 1}]
    one = dp.random_response(system, psd=1, inputs="a", outputs=outputs).rms_displacement
    pair = dp.random_response(system, psd=1, inputs=("a", "b"), outputs=outputs).rms_displacement
    assert one[0] == one[2] == np.inf
    np.testing.assert_allclose(pair, [one[1], 2 * one[1], 0], rtol=1e-7, atol=1e-12)


def test_an_unstable_model_is_refused():
    system = dp.System(M=1, C=-0.5, K=100, damping=dp.LossFactor(eta=0.01))
    with pytest.raises(dp.ModelError, match="unstable"):
        dp.random_response(system, psd=1, inputs="q1")


def test_a_table_must_cover_the_band_that_matters():
    hz = np.geomspace(1, 100, 10)
    g = RUBBER(2j * np.pi * hz)
    system = mount(dp.fit_prony(frequency_hz=hz, storage=g.real, loss_factor=g.imag / g.real))
    for load in ({"psd": 1}, {"psd": [1, 1], "frequency_hz": [0, 80]}):
        found, exact = (dp.random_response(x, inputs="m", **load) for x in (system, mount(RUBBER)))
        assert found.rms_velocity == pytest.approx(exact.rms_velocity, rel=0.01)
    with pytest.raises(dp.ModelError, match="too narrow"):
        dp.random_response(system, psd=[1, 1], frequency_hz=[20, 2000], inputs="m")
    with pytest.raises(dp.ModelError, match="too narrow"):
        dp.random_response(system, psd=1, output_frequency_hz=[20, 2000], inputs="m")
    slow = dp.KanaiTajimi(intensity=1, zeta=0.6, omega=1)
    with pytest.warns(dp.DashpotWarning, match="starts at 0.159"):
        found = dp.random_response(system, psd=slow, inputs="ground")
    assert found.frequency_hz[0] > 0.5  # and the load's pole is not taken for a mode


@pytest.mark.parametrize(
    "load", [LOADS[3], {"psd": [1, 1], "frequency_hz": [0, 20], "inputs": "ground"}]
)
def test_a_large_rod_is_the_sum_of_its_modes(load):
    n, law = 2400, dp.LossFactor(eta=0.1)
    k = np.full(n, 1e3 * n)
    K = sparse.diags_array([k + np.append(k[1:], 0), -k[1:], -k[1:]], offsets=[0, 1, -1])
    system = dp.System(M=sparse.eye_array(n) / n, K=K, damping=law)
    found = dp.random_response(system, outputs=n - 1, influence="all", **load)
    angles = (2 * np.arange(n) + 1) * np.pi / (2 * n + 1)
    shares = 2 / (2 * n + 1) / np.tan(angles / 2) * np.sin(n * angles)
    squares = 4e3 * n**2 * np.sin(angles / 2) ** 2 * (1 + 0.1j)

    def density(hz):
        r = (2 * np.pi * hz / 15) ** 2
        soil = 1 if "frequency_hz" in load else (1 + 1.44 * r) / ((1 - r) ** 2 + 1.44 * r)
        return soil * abs((shares / (squares - (2 * np.pi * hz) ** 2)).sum()) ** 2

    top = load.get("frequency_hz", [3000])[-1]
    exact = quad(density, 0, top, points=[8, 16], epsabs=0, epsrel=1e-8, limit=500)[0]
    assert "reduced" in found.method
    assert found.rms_displacement[0] ** 2 == pytest.approx(exact, rel=1e-4)
