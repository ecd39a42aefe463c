import mpmath
import numpy as np
import pytest
from scipy import sparse

import dashpot as dp
from gallery import HARD_SYSTEMS, beam, hard_system, random_damped, random_definite


def inverse(system, omega):
    M, C, K = (sparse.csr_array(matrix).toarray() for matrix in (system.M, system.C, system.K))
    return np.dstack([np.linalg.inv(K - w * w * M + 1j * w * C) for w in omega])


def precise_inverse(system, omega):
    with mpmath.workdps(80):
        M, C, K = (mpmath.matrix(matrix.tolist()) for matrix in (system.M, system.C, system.K))
        lines = [(K - w * w * M + 1j * w * C) ** -1 for w in map(mpmath.mpf, omega)]
        return np.dstack([np.array(line.tolist(), dtype=complex) for line in lines])


def worst_line(computed, expected):
    gaps = np.abs(computed - expected).max(axis=(0, 1))
    return (gaps / np.abs(expected).max(axis=(0, 1))).max()


def chain(n, **options):
    return dp.shear_building(masses=np.ones(n), stiffnesses=np.full(n, 100.0), **options)


def test_one_oscillator_matches_its_closed_form():
    system = dp.System(M=[[2.0]], K=[[50.0]], dampers=[dp.Damper(0, c=3.0)])
    w = np.array([7.0, 0.0, 5.0, 1e9])
    expected = 1 / (50 - 2 * w**2 + 3j * w)
    forced = dp.frequency_response(system, omega=w)
    assert forced.receptance[0, 0] == pytest.approx(expected, rel=1e-12, abs=0)
    assert forced.mobility[0, 0] == pytest.approx(1j * w * expected)
    assert forced.accelerance[0, 0] == pytest.approx(-(w**2) * expected)
    assert forced.damper_force[0, 0] == pytest.approx(3j * w * expected)
    shaken = dp.frequency_response(system, frequency_hz=w / (2 * np.pi), inputs="ground")
    assert shaken.receptance[0, 0] == pytest.approx(-2 * expected)
    assert shaken.transmissibility[0, 0] == pytest.approx((50 + 3j * w) * expected, 1e-12, 0)


@pytest.mark.parametrize("case", HARD_SYSTEMS, ids=lambda case: case["name"])
@pytest.mark.parametrize("method", ["auto", "direct"])
def test_hard_systems_match_high_precision(case, method):
    system, omega = hard_system(case), [0.0137, 0.737, 3.21, 411.0]
    response = dp.frequency_response(system, omega=omega, method=method)
    # The locked damper magnifies rounding by 1e10, so it needs the extended precision.
    limit = max(1e-9, 2e10 * float(np.finfo(np.longdouble).eps))
    assert worst_line(response.receptance, precise_inverse(system, omega)) < limit


@pytest.mark.parametrize("c", [0.01, 3.0, 1e6])
def test_a_sweep_through_the_undamped_frequencies_with_one_damper(c):
    system = chain(40, dampers=[dp.Damper(39, c=c)])
    omega = dp.real_modes(system).omega
    response = dp.frequency_response(system, omega=omega)
    # A force on the nearly locked damper moves next to nothing, which modes cannot resolve.
    assert response.method == ("modal" if c < 1e6 else "modal + direct")
    assert worst_line(response.receptance, inverse(system, omega)) < (1e-6 if c < 1 else 1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_random_systems_in_any_units(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(30, 130))
    base = random_damped(seed, n, n_dampers=[0, 1, 4, 25][seed % 4], strength=10.0 ** (seed - 4))
    omega = rng.uniform(0, 4, 40)
    expected = inverse(base, omega)[:, :2]
    assert (
        worst_line(dp.frequency_response(base, omega=omega, inputs=[0, 1]).receptance, expected)
        < 1e-10
    )
    unit, second = 10.0 ** rng.uniform(-6, 6, n), 10.0 ** rng.uniform(-4, 4)
    M, C, K = (matrix * unit * unit[:, None] for matrix in (base.M, base.C, base.K))
    scaled = dp.System(M=M / second**2, C=C / second, K=K)
    response = dp.frequency_response(scaled, omega=omega * second, inputs=[0, 1])
    restored = response.receptance * unit[:, None, None] * unit[:2, None]
    assert worst_line(restored, expected) < 1e-10
    assert response.backward_error < 1e-11


@pytest.mark.parametrize("kind", ["full", "gyroscopic", "circulatory", "massless", "modal"])
def test_damping_and_matrices_of_every_kind(kind):
    rng, n = np.random.default_rng(1), 45
    M, C, K = (random_definite(rng, n) for _ in range(3))
    skew = np.triu(C) - np.triu(C).T
    options = {
        "full": {"C": 0.1 * C},
        "gyroscopic": {"C": skew + 0.01 * C},
        "circulatory": {"C": C, "K": K + 0.1 * skew},
        "massless": {"M": np.diag(np.arange(n) % 3 * 1.0), "dampers": [dp.Damper(0, 1, c=2.0)]},
        "modal": {"damping": dp.ModalDamping(zeta=0.02), "dampers": [dp.Damper(3, c=-0.001)]},
    }[kind]
    system, omega = dp.System(**({"M": M, "K": K} | options)), np.linspace(0, 5, 150)
    response = dp.frequency_response(system, omega=omega, inputs=[0, 1], outputs=[0, (2, 3)])
    assert response.method.startswith("modal" if kind in ("massless", "modal") else "poles")
    full = inverse(system, omega)[:, :2]
    assert worst_line(response.receptance, np.stack([full[0], full[2] - full[3]])) < 1e-9


@pytest.mark.parametrize("full_damping", [False, True])
def test_a_free_beam_follows_its_mass_line_far_below_the_first_mode(full_damping):
    M, K = beam(30, clamped=False)
    C = 1e-5 * K + full_damping * 1e-9 * K @ np.diag(np.linspace(1, 2, len(K))) @ K / K.max()
    system = dp.System(M=M, K=K, C=C if full_damping else None)
    response = dp.frequency_response(
        system, omega=np.geomspace(1e-6, 1e-2, 130), inputs=0, outputs=0
    )
    assert response.accelerance[0, 0] == pytest.approx(4 / 16.0, rel=1e-6)  # 4/m at a rod's end


def test_a_faint_output_keeps_its_own_digits():
    system = chain(30, damping=dp.Rayleigh(alpha=0.1, beta=0.0))
    omega = np.linspace(15, 60, 10)
    response = dp.frequency_response(system, omega=omega, inputs=29, outputs=0)
    expected = inverse(system, omega)[0, 29]
    assert abs(expected[-1]) < 1e-40
    assert response.receptance[0, 0] == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_large_sparse_model_is_solved_without_its_modes():
    n = 30_000
    K = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    system = dp.System(M=sparse.eye_array(n), K=K, damping=dp.Rayleigh(alpha=0.1, beta=0.0))
    response = dp.frequency_response(system, omega=[1.0], inputs=0, outputs=0)
    # The end of a long chain: x = 1 / (d − x), the root that decays along it.
    roots = np.roots([1, -(1 + 0.1j), 1])
    assert response.receptance[0, 0, 0] == pytest.approx(roots[np.abs(roots).argmin()])
    with pytest.raises(dp.ModelError, match="Name the inputs and outputs"):
        dp.frequency_response(system, omega=np.arange(1.0, 1000))


@pytest.mark.parametrize("n", [1, 3, 40, 150])
@pytest.mark.parametrize("method", ["auto", "direct"])
def test_an_undamped_pole_is_refused(n, method):
    system = chain(n)
    for omega in dp.real_modes(system).omega[:: 1 + n // 7]:
        with pytest.raises(dp.ModelError, match="undamped pole"):
            dp.frequency_response(system, omega=[0.01, omega], inputs=0, method=method)
        dp.frequency_response(system, omega=omega * (1 + 1e-7), inputs=0, method=method)


def test_a_mode_that_the_damper_misses_is_an_undamped_pole():
    system = chain(31, dampers=[dp.Damper(2, c=5.0)])  # mode 11 has a node at floor 3
    with pytest.raises(dp.ModelError, match="undamped pole"):
        dp.frequency_response(system, omega=dp.real_modes(system).omega, inputs=0)


@pytest.mark.parametrize("method", ["auto", "direct"])
def test_zero_frequency_on_a_free_body_is_refused(method):
    M, K = beam(5, clamped=False)
    with pytest.raises(dp.ModelError, match="At 0 Hz"):
        dp.frequency_response(dp.System(M=M, K=K, C=M), omega=[1.0, 0.0], method=method)


@pytest.mark.parametrize("zeta", [1e-6, 1e-3, 0.05])
def test_the_automatic_grid_finds_the_top_of_every_resonance(zeta):
    omega = np.array([1.0, 1.001, 17.0, 4000.0])
    system = dp.System(M=np.eye(4), K=np.diag(omega**2), C=np.diag(2 * zeta * omega))
    response = dp.frequency_response(system)
    peaks = np.abs(response.receptance).max(axis=2).diagonal()
    assert peaks == pytest.approx(1 / (2 * zeta * np.sqrt(1 - zeta**2) * omega**2), rel=2e-3)
    assert len(response.omega) < 2500


def test_the_automatic_grid_warns_of_peaks_that_mean_nothing():
    with pytest.warns(dp.DashpotWarning, match="Nothing damps"):
        assert np.isfinite(dp.frequency_response(chain(3)).receptance).all()
    with pytest.warns(dp.DashpotWarning, match="unstable"):
        dp.frequency_response(dp.System(M=[[1.0]], K=[[1.0]], C=[[-0.1]]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"omega": [1.0, np.nan]}, "nan"),
        ({"omega": -1.0}, "positive"),
        ({"omega": []}, "empty"),
        ({"omega": 1e200}, "too high"),
        ({"omega": 1.0, "frequency_hz": 1.0}, "exactly one"),
        ({"omega": 1.0, "inputs": ["ground", 0]}, "either"),
        ({"omega": 1.0, "influence": [1, 1]}, "ground"),
        ({"omega": 1.0, "outputs": []}, "empty"),
        ({"omega": 1.0, "outputs": "flor1"}, "Did you mean"),
        ({"omega": 1.0, "method": "fast"}, "auto, direct"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(dp.ModelError, match=words):
        dp.frequency_response(chain(2), **options)
