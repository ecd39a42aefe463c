"""Sweeps of small models, against closed forms and plain eigenvalues."""

import json
import warnings

import numpy as np
import pytest
from scipy.optimize import brentq

import dashpot as dp
from gallery import pole_mismatch, random_definite
from sweep.families import TURN, bar, column, maker, true_poles, ziegler

GRIDS = {"ends": [0, 4], "even": np.linspace(0, 6, 25), "uneven": [0, 0.1, 1.46, 1.47, 30]}


@pytest.mark.parametrize("values", GRIDS.values(), ids=GRIDS)
@pytest.mark.parametrize("b", [0, 1e-4, 0.1, 1])
def test_zieglers_column(b, values):
    sweep = dp.sweep_modes(maker(ziegler(b)), values, name="P")
    limit = 41 / 28 + b**2 / 2 if b else 7 / 2 - np.sqrt(2)
    assert sweep.unstable_from == pytest.approx(limit, rel=2e-7)
    assert sweep.instability == "flutter"
    assert sweep.unstable_omega == pytest.approx(np.sqrt(2 / 7) if b else 2**-0.25, rel=1e-6)
    assert f"Unstable from P = {limit:.7g}"[:-1] in sweep.verdict
    assert "every mode" in sweep.verdict
    np.testing.assert_array_equal(sweep.values, values)


def jeffcott(speed, m=2.0, k=5000.0, outer=6.0, inner=4.0):
    return m * np.eye(2), (outer + inner) * np.eye(2), k * np.eye(2) + inner * speed * TURN


def test_the_jeffcott_rotor():
    speeds = np.linspace(0, 200, 9)
    sweep = dp.sweep_modes(maker(jeffcott), speeds, whirl=(0, 1))
    # With z = x + iy: m z'' + (outer + inner) z' + (k − i inner speed) z = 0.
    root = np.sqrt(5000 / 2 - 2.5**2 - 2j * speeds)
    forward, backward = -2.5 + 1j * root, np.conj(-2.5 - 1j * root)
    assert sweep.whirl[sweep.unstable_mode].tolist() == ["none", *["forward"] * 8]
    assert sweep.whirl[1 - sweep.unstable_mode, -1] == "backward"
    np.testing.assert_allclose(sweep.poles[sweep.unstable_mode], forward, rtol=1e-12)
    np.testing.assert_allclose(sweep.poles[1 - sweep.unstable_mode], backward, rtol=1e-12)
    np.testing.assert_allclose(
        sweep.log_decrement[sweep.unstable_mode],
        -2 * np.pi * forward.real / forward.imag,
        atol=1e-9,
    )
    assert sweep.unstable_from == pytest.approx(50 * (1 + 6 / 4), rel=1e-9)
    critical = brentq(lambda speed: np.sqrt(2493.75 - 2j * speed).real - speed, 10, 100)
    np.testing.assert_allclose(sweep.crossings(), [critical], rtol=1e-9)
    assert len(sweep.crossing_table().values) == 2
    np.testing.assert_allclose(np.abs(sweep.shapes[:, :, 1:]), 1)


@pytest.mark.parametrize("order", [1, 2, 0.6])
def test_a_tilting_disc_has_the_critical_speeds_of_its_closed_form(order):
    sweep = dp.sweep_modes(
        maker(lambda speed: (np.eye(2), 0.5 * speed * TURN, 900 * np.eye(2))),
        [0, 500],
        whirl=(0, 1),
    )
    table = sweep.crossing_table(order)
    expected = 30 / np.sqrt([order**2 + 0.5 * order, order**2 - 0.5 * order])
    np.testing.assert_allclose(table.values, expected, rtol=1e-9)
    assert table.whirl.tolist() == ["backward", "forward"]
    assert table.modes.tolist() == [0, 1]
    assert sweep.unstable_from is None
    json.dumps([table.to_dict(), sweep.to_dict()], allow_nan=False)


def pair(coupling, other=None, c=0.0):
    """Two oscillators whose own frequencies cross at 1."""
    other = coupling if other is None else other
    return lambda p: (np.eye(2), c * np.eye(2), [[1 + p, coupling], [other, 3 - p]])


@pytest.mark.parametrize("n_values", [2, 3, 4, 21, 22])
@pytest.mark.parametrize("coupling", [0, 1e-5, 1e-3, 0.1])
def test_modes_cross_unless_they_are_coupled_however_weakly(coupling, n_values):
    p = np.linspace(0, 2, n_values)
    sweep = dp.sweep_modes(maker(pair(coupling)), p)
    lower = 2 - np.hypot(p - 1, coupling) if coupling else 1 + p
    np.testing.assert_allclose(sweep.omega**2, [lower, 4 - lower], rtol=1e-12)


@pytest.mark.parametrize("c", [0, 1e-5])
@pytest.mark.parametrize("coupling", [1e-4, 1e-2])
def test_a_narrow_window_of_flutter_is_found_from_the_two_ends(coupling, c):
    sweep = dp.sweep_modes(maker(pair(coupling, -coupling, c)), [0, 2.3])
    assert sweep.unstable_from == pytest.approx(1 - np.sqrt(coupling**2 - 2 * c**2), rel=2e-7)
    assert (sweep.poles.real <= 0).all()


def test_a_mode_that_rushes_past_from_far_above_still_veers():
    def model(p):
        return np.eye(2), None, [[1, 1e-3], [1e-3, 0.3 + 1e4 * p**2]]

    assert dp.sweep_modes(maker(model), [-1, 0], count=1).omega[:, -1] ** 2 == pytest.approx(
        [0.3], rel=1e-5
    )


@pytest.mark.parametrize("n_values", [2, 41])
def test_a_diverged_mode_veers_from_one_that_shoots_past_it(n_values):
    def model(p):
        return np.eye(2), np.diag([0.1, 10]), [[1 - 4 * p, 0.02], [0.02, 300 * (0.31 - p)]]

    sweep = dp.sweep_modes(maker(model), np.linspace(0, 1, n_values), count=1)
    # Coupled real poles never cross, so the first to grow stays the fastest.
    assert sweep.poles[0, -1] == pytest.approx(true_poles(*model(1), 1.234).real.max())


def test_a_hump_mode_is_found_between_two_stable_values():
    def hump(p):
        return 1, (p - 0.537) ** 2 - 1e-6, 4

    sweep = dp.sweep_modes(maker(hump), [0, 1])
    assert sweep.unstable_from == pytest.approx(0.536, rel=1e-9)
    stable = dp.sweep_modes(maker(lambda p: (1, (p - 0.537) ** 2 + 1e-6, 4)), [0, 1])
    assert stable.unstable_from is None


def test_a_line_that_only_grazes_a_mode_crosses_it_twice():
    sweep = dp.sweep_modes(maker(lambda p: (1, 0, (p + (p - 2.07) ** 2 - 1e-4) ** 2)), [0, 5])
    np.testing.assert_allclose(sweep.crossings(), [2.06, 2.08], rtol=1e-8)


@pytest.mark.parametrize("values", [[0, 7], [0, 3, 7]])
@pytest.mark.parametrize("c", [0, 0.1, 10])
def test_divergence(c, values):
    sweep = dp.sweep_modes(
        maker(lambda p: (np.eye(2), np.diag([c, 0]), np.diag([3 - p, 50]))), values
    )
    assert sweep.unstable_from == pytest.approx(3, rel=2e-7)
    assert (sweep.instability, sweep.unstable_omega) == ("divergence", 0)
    if c < 10:  # otherwise it never oscillates, and has no row
        assert sweep.unstable_mode == 0
        assert sweep.poles[0, -1] == pytest.approx(np.roots([1, c, -4]).max())
        assert sweep.log_decrement[0, -1] == -np.inf


@pytest.mark.parametrize(
    "law", [dp.LossFactor(eta=0.05), dp.Fractional(static=1, glassy=3, time=0.01, order=0.6)]
)
def test_a_mode_with_a_law_keeps_its_row_as_it_diverges(law):
    M, _, K = column(3, follows=False)(0)
    make = maker(lambda k: (M, None, K - np.diag([0, 0, 0, 0, k, 0])), damping=law)
    sweep = dp.sweep_modes(make, [0, 3.6], count=1)
    assert sweep.unstable_from == pytest.approx(3, rel=2e-7)  # the stiffness of a cantilever's tip
    assert (sweep.instability, sweep.unstable_mode) == ("divergence", 0)
    assert sweep.poles[0, -1].real > 0


def test_an_undamped_threshold_takes_few_solves():
    made = []
    sweep = dp.sweep_modes(maker(lambda P: made.append(P) or ziegler(0)(P)), [0, 3])
    assert sweep.unstable_from == pytest.approx(7 / 2 - np.sqrt(2), rel=2e-7)
    assert len(made) < 32


def test_a_rigid_mode_that_grows_at_once_is_unstable_from_the_first_value():
    def model(p):
        return np.eye(2), None, np.array([[1, -1], [-1, 1]]) - 1e-6 * p**2 / (1 + p) * np.eye(2)

    assert 0 <= dp.sweep_modes(maker(model), [0, 1]).unstable_from < 1e-6


def test_values_may_span_many_decades():
    M, K, *_ = bar(6)
    mounts = np.diag(np.isin(range(14), [0, 12]) * 1.0)
    k = np.geomspace(1e-2, 1e12, 15)
    sweep = dp.sweep_modes(maker(lambda k: (M, None, K + k * mounts)), k, count=2)
    np.testing.assert_allclose(sweep.omega[:, 0] ** 2, [0.02, 0.06], rtol=1e-3)  # rigid on mounts
    np.testing.assert_allclose(sweep.omega[:, -1], [np.pi**2, 4 * np.pi**2], rtol=1e-3)


def test_an_overdamped_mode_that_buckles_and_recovers():
    def dip(p):
        return np.eye(2), np.diag([10, 0.1]), np.diag([(p - 0.537) ** 2 - 1e-4, 50])

    assert dp.sweep_modes(maker(dip), [0, 1]).unstable_from == pytest.approx(0.527, rel=2e-7)


def test_a_model_that_is_unstable_from_the_start():
    sweep = dp.sweep_modes(maker(ziegler(0.1)), [2, 3], name="P")
    assert sweep.unstable_from == 2
    assert "Already unstable" in str(sweep)


def test_rigid_and_overdamped_rows_do_not_use_up_the_count():
    def model(p):
        return np.eye(4), np.diag([0, 90, 0.1, 0.1]), np.diag([0, 1, 9 + p, 100])

    sweep = dp.sweep_modes(maker(model), [0, 7], count=1)
    np.testing.assert_allclose(sweep.omega, [[3, 4]])
    assert "all the others" in sweep.verdict
    with pytest.warns(dp.DashpotWarning, match="crossings of higher ones may be missing"):
        sweep.crossings(order=2)


def test_a_mode_that_comes_down_among_the_lowest_gets_a_row():
    sweep = dp.sweep_modes(
        maker(lambda p: (np.eye(3), None, np.diag([1, 4, 100 - p]))), [0, 98], count=2
    )
    np.testing.assert_allclose(sweep.omega**2, [[1, 1], [4, 4], [100, 2]])


def test_a_mode_is_followed_past_critical_damping_as_complex_modes_gives_it():
    c = np.linspace(0, 8, 9)
    sweep = dp.sweep_modes(maker(lambda c: (1, c, 4)), c)
    np.testing.assert_allclose(sweep.zeta[0], c / 4, atol=1e-7)
    np.testing.assert_allclose(sweep.poles[0], -c / 2 + np.sqrt(c**2 / 4 - 4 + 0j), atol=1e-7)


def test_a_model_with_nothing_that_oscillates():
    sweep = dp.sweep_modes(maker(lambda p: (1, 10, 1 + p)), [0, 1], whirl=None)
    assert sweep.poles.shape == (0, 2)
    assert "No mode grows" in str(sweep)
    assert not len(sweep.crossings())


@pytest.mark.parametrize("seed", range(12))
def test_halving_the_step_changes_no_branch(seed):
    rng, n = np.random.default_rng(seed), 4
    M, C, K = (x * random_definite(rng, n) for x in (1, (0, 0.02, 1.5)[seed % 3], 4))
    G, load = rng.standard_normal((2, n, n))
    weak = np.eye(n) + (1 - np.eye(n)) * (1, 1e-2)[seed // 6]

    def model(p):
        return M * weak, (C + seed % 2 * p * (G - G.T)) * weak, (K + 2 * p * load) * weak

    coarse, fine = (dp.sweep_modes(maker(model), np.linspace(0, 2, k)) for k in (11, 21))
    np.testing.assert_allclose(fine.poles[:, ::2], coarse.poles, atol=1e-9)
    assert (fine.unstable_from or 3) == pytest.approx(coarse.unstable_from or 3, rel=1e-6)
    for value, poles in zip(coarse.values, coarse.poles.T, strict=True):
        true = true_poles(*model(value), 1.234)
        assert pole_mismatch(poles, true[true.imag > 0.15 * np.abs(true)]) < 1e-9
    every = np.array([true_poles(*model(p), 1.234) for p in np.linspace(0, 2, 201)])
    first = np.argmax(np.append((every.real / np.abs(every)).max(axis=1), 1) > 1e-9) / 100
    assert (coarse.unstable_from or 2.01) == pytest.approx(first - 0.005, abs=0.00501)


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_units_change_no_verdict(unit):
    def model(P):
        M, C, K = map(np.asarray, ziegler(0.1)(P / unit))
        return M * unit, C * unit**1.5, K * unit**2

    sweep = dp.sweep_modes(maker(model), [0, 4 * unit])
    assert sweep.unstable_from == pytest.approx((41 / 28 + 0.005) * unit, rel=1e-9)


def test_massless_rotations():
    model = column(6, follows=True, external=0.1, is_lumped=True)
    sweep = dp.sweep_modes(maker(model), [0, 30])
    assert len(sweep.poles) == 6
    limit = brentq(lambda P: true_poles(*model(P), 10).real.max(), 10, 25)
    assert sweep.unstable_from == pytest.approx(limit, rel=1e-8)


LAWS = [
    dp.LossFactor(eta=0.05),
    dp.Prony(static=1, moduli=[0.2], times=[0.5]),
    dp.Fractional(static=1, glassy=3, time=0.01, order=0.6),
    dp.ModalDamping(zeta=0.02),
]


@pytest.mark.parametrize("law", LAWS, ids=lambda law: type(law).__name__)
def test_every_kind_of_linear_damping(law):
    def make(speed):
        braced = dp.Damper(0, c=0.1, brace_stiffness=2)
        return dp.System(
            M=np.eye(2), C=speed * TURN, K=np.diag([4, 5]), damping=law, dampers=[braced]
        )

    sweep = dp.sweep_modes(make, [0, 1, 3])
    for value, poles in zip(sweep.values, sweep.poles.T, strict=True):
        modes = dp.complex_modes(make(value), oscillating=True)
        np.testing.assert_allclose(poles, modes.poles[modes.pole_index[:, 0]], rtol=1e-8)
    (critical,) = sweep.crossings()
    assert dp.complex_modes(make(critical), oscillating=True).damped_omega[0] == pytest.approx(
        critical
    )


def test_a_step_in_the_model_is_located():
    sweep = dp.sweep_modes(maker(lambda p: (1, 0.1 if p < 0.3 else -0.1, 4)), [0, 1])
    assert sweep.unstable_from == pytest.approx(0.3, rel=1e-6)


def test_a_model_that_changes_at_random_is_warned_of():
    rng = np.random.default_rng(0)

    def make(p):
        return dp.System(M=np.eye(4), K=np.eye(4) + (p > 0.9) * 0.1 * random_definite(rng, 4))

    with pytest.warns(dp.DashpotWarning, match="too erratically"):
        dp.sweep_modes(make, [0, 1])


def test_a_warning_of_the_model_is_given_once_with_its_value():
    def make(p):
        return dp.System(M=np.eye(2), K=np.diag([1, 400]), damping=dp.Rayleigh(alpha=1, beta=-p))

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        sweep = dp.sweep_modes(make, [0, 0.001, 0.01, 0.02], name="slope")
    assert [str(one.message)[:16] for one in caught] == ["At slope = 0.01:"]
    assert sweep.unstable_from == pytest.approx(1 / 400)


def oscillator(p):
    return dp.System(M=1, K=1 + p)


@pytest.mark.parametrize(
    ("make", "values", "options", "message"),
    [
        (oscillator, [0, 2, 1], {}, "must rise, but value 3 is 1, after 2"),
        (oscillator, [1, 1], {}, "must rise"),
        (oscillator, [1], {}, "at least two"),
        (oscillator, [0, np.nan], {}, "finite"),
        (oscillator, [0, 1], {"count": 0}, "whole number"),
        (oscillator, [0, 1], {"whirl": "q1"}, "pair"),
        (oscillator, [0, 1], {"whirl": (0, 0)}, "both x and y"),
        (maker(lambda p: (np.eye(2), p * np.triu(TURN), np.eye(2))), [0, 1], {}, "one triangle"),
        (oscillator(0), [0, 1], {}, "must be a function"),
        (lambda p: p, [0, 1], {}, "At value = 0: Expected a System"),
        (lambda p: oscillator(1 / (p - 1) ** 2), [0, 1], {}, "At value = 1: make failed with Zero"),
        ({0: oscillator(0), 1: oscillator(1)}.__getitem__, [0, 1], {}, "KeyError.*Interpolate"),
        (lambda p: dp.System(M=1 - p, K=1), [0, 1.3], {"name": "p"}, "At p = 1.*negative mass"),
        (
            lambda p: dp.shear_building(masses=[1] * (1 + int(p)), stiffnesses=[1] * (1 + int(p))),
            [0, 1],
            {},
            "At value = 1: the model has 2 DOFs, and it had 1 at value = 0",
        ),
        (lambda p: dp.System(M=1, K=1, dofs=["ab"[int(p)]]), [0, 1], {}, "DOF b where it had a"),
        (
            lambda p: dp.System(M=1, K=1, dampers=[dp.Damper(0, c=1, exponent=0.5)]),
            [0, 1],
            {},
            "linearize",
        ),
    ],
)
def test_bad_input(make, values, options, message):
    with pytest.raises(dp.ModelError, match=message):
        dp.sweep_modes(make, values, **options)
