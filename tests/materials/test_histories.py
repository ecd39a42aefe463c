"""Histories of Prony materials, against the same models of springs, dampers and massless nodes."""

import numpy as np
import pytest
from scipy import signal

import dashpot as dp

RUBBER = dp.Prony(static=0.8, moduli=[0.3, 0.5, 1.2], times=[1.0, 0.05, 0.002])
FLUID = dp.Prony(static=0, moduli=[0.4, 0.9], times=[0.3, 0.01])
RECORD = dp.Record(values=dp.example_record().values[:500], dt=0.01, unit="g")
T = np.linspace(0, 2, 201)


def by_hand(springs):
    """The springs at rest, and a brace and a damper through a node for each term."""
    parts = []
    for at, one in enumerate(springs):
        law = one.modulus
        parts.append(dp.Spring(one.a, one.b, k=one.k * law.static))
        for term, (g, time) in enumerate(zip(law.moduli, law.times, strict=True)):
            node = f"node{at}.{term}"
            parts += [
                dp.Spring(one.a, node, k=g * one.k),
                dp.Damper(node, one.b, c=g * one.k * time),
            ]
    return parts


def forces_of(hand, springs, first):
    """Each spring's whole force, from the rows that `by_hand` gave it."""
    ends = first + np.cumsum([0] + [1 + len(one.modulus.times) for one in springs])
    return np.add.reduceat(hand.spring_force, ends[:-1])


def assert_close(found, expected, tolerance=1e-8):
    assert np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


def machine(law=RUBBER):
    """On four identical mounts, whose relaxations repeat, and on a floor with a pad."""
    frame = [dp.Mass("top", m=50), dp.Mass("floor", m=400), dp.Spring("floor", k=9e5)]
    mounts = [dp.Spring("top", "floor", k=2e4, modulus=law)] * 4
    return frame, [*mounts, dp.Spring("floor", k=2e5, modulus=FLUID)]


@pytest.mark.parametrize("method", ["exact", "newmark"])
@pytest.mark.parametrize("load", [{"ground": RECORD}, {"t": T, "force": {"top": 1 + T}}])
def test_mounts_equal_springs_dampers_and_nodes(method, load):
    frame, mounts = machine()
    found = dp.time_response(dp.assemble(frame + mounts), method=method, **load)
    hand = dp.assemble(frame + by_hand(mounts))
    hand = dp.time_response(hand, method=method, outputs=["top", "floor"], **load)
    assert (found.outputs, found.method, found.error_estimate) == (("top", "floor"), method, 0)
    for name in ("displacement", "velocity", "absolute_acceleration", "base_shear"):
        assert_close(getattr(found, name), getattr(hand, name))
    assert_close(found.spring_force[1:], forces_of(hand, mounts, 1))
    assert_close(found.energy.strain, hand.energy.strain)
    assert_close(found.energy.dissipated, hand.energy.dissipated)


def test_a_displaced_start_is_relaxed():
    frame, mounts = machine()
    found = dp.time_response(dp.assemble(frame + mounts), T, q0={"top": 0.01}, v0={"floor": 0.2})
    hand = dp.assemble(frame + by_hand(mounts))
    q0 = {
        dof: 0.01 for dof in hand.dofs if dof == "top" or dof[:5] in {f"node{i}" for i in range(4)}
    }
    hand = dp.time_response(hand, T, q0=q0, v0={"floor": 0.2}, outputs=["top", "floor"])
    assert_close(found.acceleration, hand.acceleration)
    assert found.spring_force[1, 0] == pytest.approx(0.8 * 2e4 * 0.01)


def test_a_massless_dof_settles_before_the_start():
    parts = [dp.Mass("a", m=2), dp.Spring("a", "joint", k=300), dp.Spring("joint", k=100)]
    found = dp.time_response(dp.assemble(parts, damping=RUBBER), T, q0={"a": 1}, force={"a": T})
    alone = dp.time_response(dp.System(M=2, K=75, damping=RUBBER), T, q0=[1], force=T)
    assert_close(found.acceleration, np.outer([1, 0.75], alone.acceleration))
    assert_close(found.spring_force, np.outer([1, 1], T - 2 * alone.acceleration))


@pytest.mark.parametrize("static", [0.0, 1.0])
def test_times_over_twelve_decades(static):
    """Against a Fourier series of the law itself."""
    law = dp.Prony(static=static, moduli=np.logspace(2, -0.5, 13), times=np.logspace(-8, 4, 13))
    system = dp.shear_building(masses=[1e3] * 6, stiffnesses=[1e6] * 6, damping=law)
    t = np.linspace(0, 2, 2001)
    pulse = np.exp(-(((t - 0.3) / 0.04) ** 2))
    found = dp.time_response(system, t, force={"floor6": pulse})
    damped = np.fft.rfft(pulse * np.exp(-5 * t), 4000)
    s = 5 + 2j * np.pi * np.fft.rfftfreq(4000, 1e-3)[:, None, None]
    gains = np.linalg.inv(s**2 * system.M + law(s) * system.K) * (np.sinh(s / 2e3) / (s / 2e3)) ** 2
    expected = np.fft.irfft(gains[:, :, 5].T * damped)[:, :2001] * np.exp(5 * t)
    assert_close(found.displacement, expected, 1e-7)
    assert found.energy.residual < 1e-7


def test_a_free_body_keeps_its_momentum():
    rng = np.random.default_rng(3)
    links = rng.uniform(1e3, 3e3, 3)
    strain = np.eye(3, 4) - np.eye(3, 4, 1)
    K = np.array([[float(f"{x:.6e}") for x in row] for row in strain.T * links @ strain])
    system = dp.System(M=np.eye(4), K=K, damping=RUBBER, precision=5e-7)
    t = np.linspace(0, 500, 11)
    found = dp.time_response(system, t, v0=[4, 0, 0, 0])
    assert_close(found.displacement.mean(axis=0), t)


@pytest.mark.parametrize(
    "damping",
    [
        dp.ModalDamping(zeta=[0.02, 0.05]),
        dp.Caughey(coefficients=[0.2, 1e-3, 1e-8]),
        dp.Rayleigh(alpha=0.3, beta=2e-3),
        dp.Rayleigh(
            alpha=0.3, beta=2e-3, exclude=[dp.Mass("top", m=50), dp.Spring("floor", k=4e5)]
        ),
    ],
    ids=["modal", "caughey", "rayleigh", "exclusions"],
)
def test_beside_classical_damping_and_a_brace(damping):
    frame, mounts = machine()
    brace = dp.Damper("top", c=900, brace_stiffness=5e4)
    system = dp.assemble([*frame, *mounts, brace], damping=damping)
    hand = dp.assemble([*frame, *by_hand(mounts), brace])
    hand = hand.replace(C=np.pad(system.C, (0, hand.n_dofs - 2)), dampers=hand.dampers)
    found, hand = (dp.time_response(one, ground=RECORD) for one in (system, hand))
    assert_close(found.acceleration, hand.acceleration[:2])
    assert_close(found.damper_force[0], hand.damper_force[-1])
    assert found.energy.residual < 1e-9


def test_beside_nonlinear_devices():
    frame, mounts = machine()
    devices = [dp.YieldingSpring("top", "floor", k=4e4, yield_force=20)]
    found, hand = (
        dp.time_response(dp.assemble(frame + own + devices), ground=RECORD, tolerance=1e-4)
        for own in (mounts, by_hand(mounts))
    )
    assert_close(found.displacement, hand.displacement[:2], 3e-4)
    assert_close(found.spring_force[1:], forces_of(hand, mounts, 1), 3e-4)
    assert_close(found.energy.dissipated, hand.energy.dissipated, 1e-3)


def test_a_storey_shear_is_the_whole_force_of_its_spring():
    building = dp.shear_building(masses=[3e3] * 4, stiffnesses=[4e6] * 4, damping=RUBBER, heights=3)
    found = dp.time_response(building, ground=RECORD)
    assert_close(found.spring_force, found.storey_shear)
    peaks = dp.peak_responses(building, [RECORD, RECORD.scaled(2), RECORD.scaled(3)])
    assert_close(peaks.spring_force, np.outer(found.peaks.storey_shear, [1, 2, 3]))


@pytest.mark.parametrize("seed", range(8))
def test_random_models_in_any_units(seed):
    rng = np.random.default_rng(seed)
    mass, rate = 10.0 ** rng.uniform(-6, 6), 10.0 ** rng.uniform(-2, 4)
    dofs = [f"m{at}" for at in range(4)]
    frame = [dp.Mass(dof, m=mass * rng.uniform(0.5, 2) * (dof != "m1" or seed % 2)) for dof in dofs]
    k = mass * rate**2
    frame += [
        dp.Spring(a, b, k=k)
        for a, b in zip(dofs, [*dofs[1:], "ground"][: 3 + (seed < 6)], strict=False)
    ]
    springs = [
        dp.Spring(
            *map(str, rng.choice(dofs, 2, replace=False)),
            k=k * rng.uniform(0.2, 3),
            modulus=dp.Prony(
                static=rng.choice([0, 0.5]),
                moduli=rng.uniform(0.1, 2, 3),
                times=10 ** rng.uniform(-2, 2, 3) / rate,
            ),
        )
        for _ in range(3)
    ]
    t = np.sort(rng.uniform(0, 30, 80)) / rate
    load = {"force": {"m1": rng.standard_normal(80)}, "outputs": dofs}
    found = dp.time_response(dp.assemble(frame + springs), t, **load)
    hand = dp.time_response(dp.assemble(frame + by_hand(springs)), t, **load)
    for name in ("displacement", "velocity", "acceleration"):
        assert_close(getattr(found, name), getattr(hand, name), 1e-7)
    first = len(frame) - 4
    assert_close(found.spring_force[first:], forces_of(hand, springs, first), 1e-7)


def test_state_space_has_the_law():
    frame, mounts = machine()
    system = dp.assemble(frame + mounts)
    model = dp.state_space(system, inputs="top")
    assert (model.outputs, len(model.states)) == (("top", "floor"), 4 + 3 + 2)
    found = signal.lsim(model.to_scipy(), T, T)[1]
    assert_close(found.T, dp.time_response(system, T, force={"top": T}).displacement)
    with pytest.raises(dp.ModelError, match="finite number of states"):
        dp.state_space(dp.System(M=1, K=1, damping=dp.LossFactor(eta=0.1)))


def test_the_variational_method_is_refused():
    with pytest.raises(dp.ModelError, match="a material is not one"):
        dp.time_response(dp.System(M=1, K=1, damping=RUBBER), T, q0=[1], method="variational")
