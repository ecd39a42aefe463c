"""Loss factors and fractional laws in time, against transforms of the laws themselves."""

import warnings
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

import dashpot as dp
from dashpot._model.materials.series import as_series
from dashpot._model.reduced_system import view_of
from dashpot._response.realization.build import realization

GUM = dp.Fractional(static=1, glassy=30, time=1e-3, order=0.55)
VALUES = np.append(0, dp.example_record().values[100:700] * np.hanning(600) ** 0.3)
RECORD = dp.Record(values=VALUES, dt=0.01, unit="m/s2")
T = np.linspace(0, 1, 1001)
SHOCK = np.sin(np.pi * T / 0.011) * (T < 0.011)


def inverted(stiffness, t, forces, *, is_causal=True):
    """Displacements under forces that are linear between the times, and are 0 at the first.

    A causal law is inverted along a line right of the axis. A loss factor needs the axis itself.
    """
    parts, periods = (16, 5) if is_causal else (4, 40)
    step, size = t[1] / parts, parts * periods * (len(t) - 1)
    fine = step * np.arange(parts * (len(t) - 1) + 1)
    sigma = 3 / t[-1] if is_causal else 0.0
    forces = np.array([np.interp(fine, t, row) for row in np.atleast_2d(forces)])
    s = sigma + 2j * np.pi * np.fft.rfftfreq(size, step).clip(1e-12 / step)[:, None, None]
    loads = np.fft.rfft(forces * np.exp(-sigma * fine), size).T[..., None]
    motion = np.linalg.solve(stiffness(s), loads * (np.sinh(s * step / 2) / (s * step / 2)) ** 2)
    return (np.fft.irfft(motion[..., 0].T, size)[:, : len(fine)] * np.exp(sigma * fine))[:, ::parts]


def error_of(found, expected):
    return (np.abs(found - expected).max(axis=-1) / np.abs(expected).max(axis=-1)).max()


def mount(law):
    return dp.assemble([dp.Mass("top", m=10), dp.Spring("top", k=4e4, modulus=law)])


def building(law, n=4):
    return dp.shear_building(masses=[1e3] * n, stiffnesses=[1e6] * n, damping=law)


@pytest.mark.parametrize("force", [SHOCK, np.sin(200 * T), np.minimum(1e3 * T, 1)])
def test_a_fractional_mount(force):
    found = dp.time_response(mount(GUM), T, force=force)
    expected = inverted(lambda s: 10 * s**2 + 4e4 * GUM(s), T, force)
    assert error_of(found.displacement, expected) < found.error_estimate < 3e-3
    carried = inverted(lambda s: 10 * s**2 / (4e4 * GUM(s)) + 1, T, force)
    assert error_of(found.spring_force, carried) < found.error_estimate
    assert "through a Prony series" in found.method
    assert "Estimated error" in str(found)
    closer = dp.time_response(mount(GUM), T, force=force, tolerance=1e-4)
    assert error_of(closer.displacement, expected) < closer.error_estimate < 2e-4


@pytest.mark.parametrize("is_even", [False, True])
def test_a_load_far_faster_than_its_history_is_long(is_even):
    """A brief pulse among uneven times, or a long tone, on a mount at 1 kHz."""
    t = np.append(np.linspace(0, 0.01, 2001), np.linspace(0.02, 100, 200))
    force = np.sin(np.pi * t / 2e-4) * (t < 2e-4)
    if is_even:
        t = 1e-4 * np.arange(6 * 2**16 + 1)
        force = np.sin(2e4 / 6 * np.pi * t)  # every sixth sample is 0
    system = dp.System(M=1, K=2e6, damping=GUM)
    found = dp.time_response(system, t, force=force)
    expected = inverted(lambda s: s**2 + 2e6 * GUM(s), t[:2001], force[:2001])
    assert error_of(found.displacement[:, :2001], expected) < found.error_estimate < 5e-3


def test_a_fractional_mount_is_released_from_rest():
    """That is a step of the static force, the other way."""
    found = dp.time_response(mount(GUM), T, q0=[1])
    step = dp.time_response(mount(GUM), T, force=np.full(len(T), 4e4), tolerance=1e-6)
    assert error_of(found.displacement, 1 - step.displacement) < found.error_estimate < 3e-3
    assert found.spring_force[0, 0] == pytest.approx(4e4)


@pytest.mark.parametrize("eta", [0.02, 0.2])
@pytest.mark.parametrize("force", [SHOCK, np.sin(63 * T) * np.hanning(len(T))])
def test_a_mount_with_a_loss_factor(eta, force):
    found = dp.time_response(mount(dp.LossFactor(eta=eta)), T, force=force)
    expected = inverted(lambda s: 10 * s**2 + 4e4 * (1 + 1j * eta), T, force, is_causal=False)
    error = error_of(found.displacement, expected)
    assert error < found.error_estimate < min(3 * error, 0.6 * eta)


def test_free_decay_has_the_loss_factors_pole():
    found = dp.time_response(mount(dp.LossFactor(eta=0.05)), T, q0=[1])
    pole = 1j * np.sqrt(4e3 * (1 + 0.05j))
    assert error_of(found.displacement[0], np.exp(pole * T).real) < 0.04
    assert found.acceleration[0, 0] == pytest.approx(-4e3)


def test_a_decay_is_right_at_samples_that_are_many_periods_apart():
    t = np.linspace(0, 1e4, 101)
    found = dp.time_response(mount(dp.LossFactor(eta=1e-5)), t, q0=[1])
    expected = np.exp(1j * np.sqrt(4e3 * (1 + 1e-5j)) * t).real
    assert error_of(found.displacement[0], expected) < 1e-3


def test_the_fast_modes_of_a_plucked_chain_do_not_detune_the_first():
    n, law, t = 30, dp.LossFactor(eta=0.01), np.linspace(0, 2, 2001)
    B = np.diff(np.eye(n + 2, n, k=-2), 2, axis=0)  # the curvatures of a cantilever
    beam = dp.System(M=np.eye(n), K=200 * n**4 * B.T @ B, damping=law)
    squares, shapes = np.linalg.eigh(beam.K)
    q0 = shapes @ (shapes[-1] / squares)
    found = dp.time_response(beam, t, q0=q0, outputs=n - 1)
    poles = 1j * np.sqrt(squares * (1 + 0.01j))
    expected = (shapes[-1] ** 2 / squares @ np.exp(np.outer(poles, t))).real
    assert error_of(found.displacement[0], expected) < 0.08
    assert "% in displacement" in " ".join(str(found).split())


def test_a_load_that_lasts_draws_a_warning():
    with pytest.warns(dp.DashpotWarning, match="differs by about .* load that lasts"):
        found = dp.time_response(mount(dp.LossFactor(eta=0.2)), T, force=np.ones(len(T)))
    assert found.error_estimate > 0.1


def test_a_complex_stiffness_is_a_loss_factor():
    whole = building(dp.LossFactor(eta=0.06))
    split = dp.System(M=whole.M, K=whole.K * (1 + 0.06j), dofs=whole.dofs)
    one, other = (dp.time_response(system, ground=RECORD) for system in (whole, split))
    assert error_of(one.displacement, other.displacement) < 0.1 * one.error_estimate


def test_modal_damping_stays_that_of_the_modes_at_rest():
    pad = dp.Spring("top", k=4e4, modulus=dp.LossFactor(eta=0.2))
    modal = dp.assemble([dp.Mass("top", m=10), pad], damping=dp.ModalDamping(zeta=0.05))
    viscous = modal.replace(damping=None, C=[[0.1 * np.sqrt(4e5)]])
    one, other = (dp.time_response(system, T, force=SHOCK) for system in (modal, viscous))
    assert error_of(one.displacement, other.displacement) < 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_random_models_in_any_units(seed):
    rng = np.random.default_rng(seed)
    mass, rate = 10.0 ** rng.uniform(-6, 6), 10.0 ** rng.uniform(-2, 4)
    M, shapes = mass * np.diag(rng.uniform(0.5, 2, 3)), rng.standard_normal((3, 3, 3))
    K, first, second = mass * rate**2 * (shapes @ shapes.swapaxes(1, 2) + 0.3 * np.eye(3)) / 6
    gum = dp.Fractional(static=0.3, glassy=9, time=0.05 / rate, order=rng.uniform(0.3, 0.9))
    other = dp.LossFactor(eta=0.1) if seed % 2 else dp.Prony(static=1, moduli=[1], times=[1 / rate])
    materials = [dp.Material(K=first, modulus=gum), dp.Material(K=second, modulus=other)]
    t = np.linspace(0, 60, 200) / rate
    forces = rng.standard_normal((3, 200)) * np.hanning(200)
    found = dp.time_response(dp.System(M=M, K=K, materials=materials), t, force=forces)
    expected = inverted(
        lambda s: s**2 * M + K + gum(s) * first + other(s) * second,
        t,
        forces,
        is_causal=not seed % 2,
    )
    limit = 0.1 if seed % 2 else 4e-3
    assert error_of(found.displacement, expected) < found.error_estimate < limit


def test_peaks_are_within_their_error():
    system = building(dp.LossFactor(eta=0.1))
    peaks = dp.peak_responses(system, RECORD)
    expected = inverted(
        lambda s: s**2 * system.M + (1 + 0.1j) * system.K,
        RECORD.t,
        -1e3 * np.outer(np.ones(4), VALUES),
        is_causal=False,
    )
    change = peaks.displacement[:, 0] / np.abs(expected).max(axis=1) - 1
    assert np.abs(change).max() < peaks.error_estimate < 0.08
    history = dp.time_response(system, ground=RECORD, outputs="floor4")
    assert history.peaks.displacement[0] == pytest.approx(peaks.displacement[3, 0], rel=1e-9)


def test_a_case_depends_on_its_own_record_alone():
    system = building(dp.LossFactor(eta=0.1))
    records = [dp.Record(values=VALUES[::2], dt=0.01, unit="m/s2"), RECORD]
    study, suite = dp.study(system, records), dp.peak_responses(system, records)
    alone = dp.peak_responses(system, RECORD)
    assert (study.displacement[0] == suite.displacement).all()
    assert (study.displacement[0, :, 1:] == alone.displacement).all()
    assert (study.method[0, 1], study.error_estimate[0, 1]) == (alone.method, alone.error_estimate)
    assert all("Prony series" in str(result) for result in (study, suite, alone))


def test_beside_nonlinear_devices():
    """The law of order 1 is one Prony term, and a close series stands for the other."""
    devices = [dp.YieldingSpring("floor1", k=2e6, yield_force=300)]
    omega = np.geomspace(1e-2, 1e4, 60)
    table = {"storage": GUM(1j * omega).real, "loss_factor": np.tan(np.angle(GUM(1j * omega)))}
    close = dp.fit_prony(frequency_hz=omega / (2 * np.pi), **table)
    found, expected = (
        dp.peak_responses(building(law, 2).replace(dampers=devices), RECORD) for law in (GUM, close)
    )
    assert np.abs(found.drift / expected.drift - 1).max() < found.error_estimate < 4e-3
    assert found.method.startswith("radau") and "Prony series" in found.method


def table(low, high):
    hz = np.geomspace(low, high, 9)
    return dp.fit_prony(frequency_hz=hz, storage=(hz / 10) ** 0.06, loss_factor=0.095)


def test_a_table_must_cover_only_the_band_that_counts():
    assert dp.time_response(mount(table(3, 30)), T, force=SHOCK).method == "exact"
    with pytest.raises(dp.ModelError, match="too narrow"):
        dp.time_response(mount(table(0.1, 2)), T, force=SHOCK)


def test_each_table_has_a_band_of_its_own():
    parts = [dp.Mass("a", m=100), dp.Spring("a", k=1e5, modulus=table(1, 30))]
    parts += [dp.Mass("b", m=1), dp.Spring("b", "a", k=4e6, modulus=table(50, 2000))]
    assert dp.time_response(dp.assemble(parts), T / 5, force={"b": SHOCK}).method == "exact"


@pytest.mark.parametrize("n", [30, 400])
def test_one_machine_among_many_floors_is_not_overlooked(n):
    def building_with(law):
        floors = [f"floor{at}" for at in range(n)]
        parts = [dp.Mass(name, m=6e6 / n) for name in floors]
        parts += [dp.Spring(a, b, k=3e7 * n) for a, b in pairwise(["ground", *floors])]
        parts.insert(2, dp.Mass("pump", m=100))
        parts.insert(n + 3, dp.Spring("pump", floors[-1], k=3e5, modulus=law))
        return dp.assemble(parts, damping=dp.Rayleigh(alpha=0.2, beta=0.002))

    run = partial(dp.time_response, t=3 * T[::2], force={f"floor{n - 1}": SHOCK[:501]})
    every, one = (run(building_with(GUM), outputs=rows) for rows in (None, "pump"))
    assert one.error_estimate < 3 * every.error_estimate < 0.01
    with pytest.raises(dp.ModelError, match="too narrow"):
        run(building_with(table(0.1, 1)))


def test_a_study_reuses_no_case_of_another_material_or_tolerance(tmp_path):
    def reused(law, tolerance=1e-3, stiffness=4e4):
        pad = dp.Material(K=[[stiffness]], modulus=law)
        system = dp.System(M=10, K=1e3, materials=[pad])
        return dp.study(system, RECORD, folder=tmp_path, tolerance=tolerance).n_reused

    loss, wide = dp.LossFactor(eta=0.1), table(0.1, 100)
    exact = dp.Prony(static=wide.static, moduli=wide.moduli, times=wide.times)
    laws = [loss, GUM, exact, wide, replace(loss, eta=0.11)]
    laws += [replace(GUM, **{key: 0.9 * getattr(GUM, key)}) for key in vars(GUM)]
    laws += [replace(exact, **{key: 0.9 * np.array(getattr(exact, key))}) for key in vars(exact)]
    assert not any(map(reused, laws))
    assert all(map(reused, laws[:4]))
    assert not reused(loss, stiffness=5e4)
    assert [reused(law, tolerance=1e-2) for law in laws[:4]] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "law", [GUM, dp.LossFactor(eta=0.8), dp.Prony(static=0.5, moduli=[1, 4], times=[0.3, 0.02])]
)
def test_a_spectrum_agrees_with_histories(law):
    """A frame with a viscoelastic damper in each of its lower storeys."""
    floors = [f"floor{at}" for at in range(1, 6)]
    storeys = list(zip(floors, ["ground", *floors], strict=False))
    parts = [dp.Mass(floor, m=2e5) for floor in floors]
    parts += [dp.Spring(*ends, k=1.5e8) for ends in storeys]
    parts += [dp.Spring(*ends, k=4e7, modulus=law) for ends in storeys[:3]]
    system, record = dp.assemble(parts, damping=dp.ModalDamping(zeta=0.02)), dp.example_record()
    turns = np.exp(2j * np.pi * np.random.default_rng(0).random((5, len(record.t) // 2 + 1)))
    motions = np.fft.irfft(np.fft.rfft(record.values) * turns)
    suite = [dp.Record(values=values, dt=record.dt, unit="g") for values in motions]
    found, true = dp.spectrum_response(system, suite), dp.peak_responses(system, suite).mean
    for name in ("displacement", "drift", "spring_force", "base_shear"):
        assert getattr(found, name) == pytest.approx(getattr(true, name), rel=0.2)
        assert getattr(found.classical, name) == pytest.approx(getattr(true, name), rel=0.35)
    is_fitted = not isinstance(law, dp.Prony)
    assert ("Prony series" in str(found)) == is_fitted == (found.error_estimate > 0)
    assert dp.spectrum_response(system, dp.asce7_spectrum(sds=1, sd1=0.6, tl=8)).drift.all()


def test_nothing_moves_without_a_load():
    assert not dp.time_response(mount(GUM), T).displacement.any()
    assert dp.time_response(mount(GUM), [0.0], q0=[1]).displacement[0, 0] == pytest.approx(1)


def test_a_force_of_its_own_on_every_floor():
    system = building(dp.LossFactor(eta=0.1), 24)
    t = np.linspace(0, 4, 100)
    forces = np.random.default_rng(0).standard_normal((24, 100)) * np.hanning(100)
    with warnings.catch_warnings(action="ignore", category=dp.DashpotWarning):
        found = dp.time_response(system, t, force=forces)
    expected = inverted(
        lambda s: s**2 * system.M + (1 + 0.1j) * system.K, t, forces, is_causal=False
    )
    assert error_of(found.displacement, expected) < found.error_estimate


def test_a_free_body_draws_no_false_alarm():
    """Its base shear is only rounding."""
    parts = [dp.Mass("a", m=1), dp.Mass("b", m=2), dp.Spring("a", "b", k=4e3, modulus=GUM)]
    found = dp.time_response(dp.assemble(parts), T, force={"a": np.ones(len(T))})
    assert error_of([1, 2] @ found.displacement, T**2 / 2) < 1e-9
    assert found.error_estimate < 3e-3


def test_a_mechanism_is_named():
    parts = [dp.Mass("a", m=1), dp.Spring("a", k=9), dp.Spring("b", "c", k=4, modulus=GUM)]
    with pytest.raises(dp.ModelError, match="mechanism with no mass: b, c"):
        dp.time_response(dp.assemble(parts), T, force={"a": SHOCK})


@pytest.mark.parametrize("storey", [0, 2])
def test_a_complex_stiffness_of_one_storey_stays_stable(storey):
    """The diagonal shows half its loss factor, and a series may relax no more than the storey."""
    frame, drift = building(None), np.eye(4)[storey] - np.eye(4, k=-1)[storey]
    K = frame.K + 0.3e6j * np.outer(drift, drift)
    t = np.linspace(0, 3, 301)
    forces = np.outer([0, 0, 0, 1], np.sin(11 * t) * np.hanning(len(t)))
    system = dp.System(M=frame.M, K=K, C=0.5 * frame.M, dofs=frame.dofs)
    found = dp.time_response(system, t, force=forces)
    expected = inverted(lambda s: (s**2 + s / 2) * frame.M + K, t, forces, is_causal=False)
    assert error_of(found.displacement, expected) < found.error_estimate < 0.1
    series = as_series(system, np.array([11.0, 31.0, 48.0])).system
    assert realization(view_of(series).system).all_poles.real.max() < 0
