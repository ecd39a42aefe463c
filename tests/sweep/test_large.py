"""Sweeps through a shared basis, against the full model's eigenvalues; and ROSS's rotors."""

import pickle

import numpy as np
import pytest
import scipy.io
from scipy import sparse

import dashpot as dp
from benchmarks.campbell import Compressor
from gallery import pole_mismatch
from sweep.families import at, bar, column, maker, panel, rotor, true_poles


def assert_holds_the_lowest(sweep, model, count, shift):
    assert "reduced" in sweep.method
    for value, poles in zip(sweep.values, sweep.poles.T, strict=True):
        true = true_poles(*model(value), shift)
        moving = poles[poles != 0]
        assert np.abs(true / moving[:, None] - 1).min(axis=1).max() < 3e-7
        true = true[(true.imag > 0.15 * np.abs(true)) & (np.abs(true) > 1e-3 * shift)]
        assert pole_mismatch(poles, true[np.argsort(np.abs(true))[:count]]) < 3e-7


ROTORS = {
    "isotropic": {},
    "undamped": {"c": 0.0, "ky": 0.7},
    "massless rotations": {"is_lumped": True, "beta": 1e-5},
    "heavy Rayleigh damping": {"beta": 1e-3},
    "stiff link": {"link": 1e14, "ky": 0.7},
    "free": {"k": 0.0, "c": 0.0},
    "on dampers alone": {"k": 0.0},
    "locked bearings": {"c": 1e5},
}


@pytest.mark.parametrize("options", ROTORS.values(), ids=ROTORS)
def test_a_stable_rotor_runs_in_silence_and_misses_no_mode(options):
    model = rotor(30, **options)
    sweep = dp.sweep_modes(maker(model, precision=1e-16), [0, 700, 1500], count=6)
    assert_holds_the_lowest(sweep, model, 6, 300)
    assert sweep.unstable_from is None
    assert f"the others up to {sweep.checked_omega / 2 / np.pi:.1f} Hz" in sweep.verdict


def test_the_slow_nutation_of_a_free_rotor_does_not_seem_to_grow():
    make = maker(rotor(30, k=0.0, c=0.0), precision=1e-16)
    sweep = dp.sweep_modes(make, [0, *np.geomspace(1e-3, 1500, 20)], count=6)
    assert sweep.unstable_from is None


def test_a_small_orbit_that_turns_the_other_way_makes_the_whirl_mixed():
    make, x = maker(rotor(30, ky=0.7), precision=1e-16), np.arange(0, 62, 2)
    sweep = dp.sweep_modes(make, [500, 1000, 1500], count=6, whirl=np.c_[x, 62 + x].tolist())
    for speed, poles, whirl in zip(sweep.values, sweep.poles.T, sweep.whirl.T, strict=True):
        modes = dp.complex_modes(make(speed))
        shapes = modes.vectors[:, np.abs(modes.poles - poles[:, None]).argmin(axis=1)]
        areas = (shapes[x] * shapes[62 + x].conj()).imag
        is_mixed = (areas > 0).any(axis=0) & (areas < 0).any(axis=0)
        np.testing.assert_array_equal(whirl == "mixed", is_mixed)
    assert (sweep.whirl == "mixed").any()


def test_a_free_beam_under_thrust_flutters_at_beals_load():
    n = 60
    M, K, *_ = bar(n)
    load, h = at(2 * n + 2, {(2 * n, 2 * n + 1): 1.0}).toarray(), 1 / n
    points, weights = np.polynomial.legendre.leggauss(3)
    for x, weight in zip((points + 1) / 2, weights / 2, strict=True):
        slope = [6 * x * (x - 1) / h, (3 * x - 1) * (x - 1), 6 * x * (1 - x) / h, x * (3 * x - 2)]
        for i in range(n):  # the axial force rises from the free end to the thrust
            dofs = slice(2 * i, 2 * i + 4)
            load[dofs, dofs] -= np.outer(slope, slope) * weight * h * h * (i + x)
    sweep = dp.sweep_modes(maker(lambda P: (M, None, K + P * load)), [0, 150], count=4)
    assert (sweep.unstable_from, sweep.instability) == (pytest.approx(109.69, abs=0.01), "flutter")


def test_lagrange_multipliers_cost_only_the_lowest_modes():
    M, K, geometric, _ = bar(80)
    load, clamp = at(162, {(160, 161): 1.0}) - geometric, sparse.eye_array(2, 162)
    M = sparse.block_diag([M, np.zeros((2, 2))])
    make = maker(lambda P: (M, None, sparse.block_array([[K + P * load, clamp.T], [clamp, None]])))
    sweep = dp.sweep_modes(make, [0, 22], count=2)
    assert sweep.unstable_from == pytest.approx(20.0509536, rel=3e-7)
    assert sweep.method == "the lowest modes at each value"


def test_a_large_model_may_start_without_mass():
    M, C, K = column(51, follows=False, external=0.1)(0)
    sweep = dp.sweep_modes(maker(lambda p: (p * M, C, K)), [0, 1], count=1)
    assert sweep.omega[0, -1] == pytest.approx(1.8751040687**2)


def turning(speed):
    return maker(rotor(30, ky=0.7))(speed)


def test_a_pickled_sweep_still_finds_its_crossings():
    sweep = dp.sweep_modes(turning, [0, 300], count=4)
    copy = pickle.loads(pickle.dumps(sweep))
    copy.crossings(order=2)  # which adds to its basis and its values
    assert len(sweep.crossings()) == 2
    np.testing.assert_allclose(copy.crossings(), sweep.crossings(), rtol=1e-7)


def test_thresholds_and_crossings_are_those_of_the_full_model():
    model = rotor(30, ky=0.7, seal=300.0, beta=1e-6)
    make = maker(model, precision=1e-16)
    sweep = dp.sweep_modes(make, [0, 600], count=6, whirl=[(i, 62 + i) for i in range(0, 62, 2)])
    before, after = (
        true_poles(*model(sweep.unstable_from * (1 + side)), 300) for side in (-1e-6, 1e-6)
    )
    assert before[np.abs(before) < 1e4].real.max() < 0 < after[np.abs(after) < 1e4].real.max()
    assert sweep.whirl[sweep.unstable_mode, -1] == "forward"
    assert len(sweep.crossings()) == 4
    for speed in sweep.crossings():
        assert np.abs(true_poles(*model(speed), 300).imag / speed - 1).min() < 3e-7


@pytest.mark.parametrize(
    ("model", "top", "limit", "kind"),
    [
        (column(100, follows=True), 30, 20.0509536, "flutter"),
        (column(100, follows=False), 30, np.pi**2 / 4, "divergence"),
        (column(100, follows=False, external=0.3), 30, np.pi**2 / 4, "divergence"),
        (panel(100), 500, 343.35643, "flutter"),
    ],
    ids=["Beck", "Euler", "damped Euler", "panel"],
)
def test_classical_stability_limits(model, top, limit, kind):
    sweep = dp.sweep_modes(maker(model), [0, top], count=4)
    assert (sweep.unstable_from, sweep.instability) == (pytest.approx(limit, rel=3e-7), kind)
    assert_holds_the_lowest(sweep, model, 4, 10)


def test_fewer_modes_than_the_count_may_oscillate():
    model = column(60, follows=True, internal=0.02)
    sweep = dp.sweep_modes(maker(model, precision=1e-16), [0, 15])
    assert len(sweep.poles) == 3
    assert_holds_the_lowest(sweep, model, 10, 10)


def beside_a_beam(stiffness):
    """A light oscillator that no mode of the beam moves."""
    beam = column(60, follows=False, external=0.3)(0)
    return lambda p: [
        sparse.block_diag([whole, [[own]]], "csr")
        for whole, own in zip(beam, (1e-3, 1e-3, stiffness(p)), strict=True)
    ]


def test_a_mode_from_outside_the_basis_is_not_missed():
    model = beside_a_beam(lambda p: 1e4 * (p - 1) ** 2 + 0.1)
    sweep = dp.sweep_modes(maker(model, precision=1e-16), [0, 1, 2], count=3)
    assert_holds_the_lowest(sweep, model, 3, 10)
    assert sweep.omega[3, 1] == pytest.approx(10)


def test_a_part_that_buckles_outside_the_basis_is_not_missed():
    model = beside_a_beam(lambda p: 1e4 * (1.03 - p))
    sweep = dp.sweep_modes(maker(model, precision=1e-16), [0, 2], count=3)
    assert sweep.unstable_from == pytest.approx(1.03, rel=2e-7)


@pytest.mark.parametrize("changed", ["M", "C", "K"])
def test_any_matrix_may_change_by_decades(changed):
    M, C, K = column(60, follows=False, external=0.3)(0)
    tip = at(120, {(118, 118): 1e-2})

    def model(p):
        return (
            M + (changed == "M") * p * tip,
            C + (changed == "C") * p * tip,
            K * p ** (changed == "K"),
        )

    sweep = dp.sweep_modes(maker(model, precision=1e-16), [1, 100, 1e4], count=4)
    assert_holds_the_lowest(sweep, model, 4, 30)


@pytest.mark.parametrize("kind", ["brace", "modal", "loss factor", "reduced", "dense"])
def test_other_models_agree_with_complex_modes(kind):
    chain = dp.shear_building(masses=[1.0] * 110, stiffnesses=[1e4] * 110)

    def make(c):
        system = dp.System(
            M=chain.M if kind == "dense" else sparse.csr_array(chain.M),
            K=chain.K,
            damping={
                "modal": dp.ModalDamping(zeta=0.02),
                "loss factor": dp.LossFactor(eta=0.05),
            }.get(kind),
            dampers=[dp.Damper(20, c=c, brace_stiffness=500 if kind == "brace" else None)],
        )
        return dp.reduce(system, count=12) if kind == "reduced" else system

    sweep = dp.sweep_modes(make, [0, 40], count=3)
    modes = dp.complex_modes(make(40), count=3, oscillating=True)
    np.testing.assert_allclose(sweep.poles[:, -1], modes.poles[modes.pole_index[:, 0]], rtol=1e-7)
    shapes = modes.shapes / modes.shapes[np.abs(sweep.shapes[:, :, -1]).argmax(axis=0), range(3)]
    np.testing.assert_allclose(sweep.shapes[:, :, -1], shapes, atol=1e-3)
    assert ("reduced" in sweep.method) == (kind in ("brace", "dense"))


def stations(n_dofs):
    return [(x, x + 1) for x in range(0, n_dofs, 6)]


ROSS_WHIRL = {0.0: "forward", 0.5: "mixed", 1.0: "backward"}


def test_the_small_rotor_of_ross(data_dir):
    data = scipy.io.loadmat(data_dir / "rotors/rotor_example.mat")
    make = maker(lambda speed: (data["M"], data["C"] + speed * data["G"], data["K"]))
    sweep = dp.sweep_modes(make, data["speeds"][0], count=6, whirl=stations(42))
    critical = [91.7883087, 96.2955292, 271.2518867, 300.3515133, 636.018655, 774.3496782]
    np.testing.assert_allclose(sweep.crossings()[:6], critical, rtol=1e-8)
    # The sixth is torsion's, which the sixth lateral mode passes before it meets the line itself.
    assert sweep.crossing_table().whirl[5:].tolist() == ["none", "forward"]
    np.testing.assert_allclose(sweep.damped_omega[:6], data["ross_wd"].T, rtol=1e-8)
    assert not sweep.log_decrement.any()
    assert sweep.unstable_from is None
    # At rest the orbits are lines, and modes 3 and 4 hold the middle node still. ROSS gives
    # such orbits a direction from their rounding.
    theirs = np.vectorize(ROSS_WHIRL.get)(data["ross_whirl"].T[:, 1:])
    assert (sweep.whirl[:, 0] == "none").all()
    is_noise = theirs == "mixed"
    is_noise[[0, 1, 4, 5]] = False
    np.testing.assert_array_equal(sweep.whirl[:6, 1:][~is_noise], theirs[~is_noise])
    assert np.abs(sweep.shapes[18:20, 2:4]).max() < 1e-8


def test_the_compressor_of_ross(data_dir):
    data, model = scipy.io.loadmat(data_dir / "rotors/compressor.mat"), Compressor()
    sweep = dp.sweep_modes(model.system, model.speeds, count=6, whirl=stations(336))
    last = [
        -62.2588826 + 972.2165282j,
        -281.6628357 + 945.1551131j,
        -461.5132955 + 1630.3762461j,
        -560.6790534 + 1675.5794333j,
    ]
    assert pole_mismatch(sweep.poles[:, -1], last) < 1e-7
    theirs = data["ross_wd"] * (1j - data["ross_log_dec"] / (2 * np.pi))
    for ours, poles in zip(sweep.poles.T, theirs, strict=True):
        assert pole_mismatch(ours, poles) < 1e-6
    whirl = np.vectorize(ROSS_WHIRL.get)(data["ross_whirl"].T[:2])
    np.testing.assert_array_equal(sweep.whirl[:2], whirl)
    assert sweep.unstable_from is None
    finer = dp.sweep_modes(model.system, np.linspace(400, 1200, 41), count=6)
    np.testing.assert_allclose(finer.poles[:, ::2], sweep.poles, rtol=3e-7)
