"""Ordinary models on which a poor choice of method costs 50 to 500 times what it need."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy.linalg import block_diag

import dashpot as dp
from benchmarks.frames import Frame
from benchmarks.harness import Row, at_most, check, timed
from dashpot._reduction import choice

RECORD = dp.example_record()


def run(*, quick: bool) -> Iterator[Row]:
    budget = 0.1 if quick else 3.0
    yield from mid_size_frames([(12, 20)] if quick else [(12, 20), (15, 27), (20, 33)], budget)
    yield stiff_links(budget)
    yield crowded_poles(10 if quick else 40, budget)
    yield critical_optimum(100 if quick else 400, budget)


def mid_size_frames(shapes: list[tuple[int, int]], budget: float) -> Iterator[Row]:
    """These must keep 1e-6 of the peak. The larger frame beside them need keep only 1e-4."""

    def peaks(frame: Frame) -> dp.PeakResponses:
        return dp.peak_responses(frame.system(1), RECORD, **frame.shaken)

    def modes(frame: Frame) -> dp.ComplexModes:
        return dp.complex_modes(frame.system(1), max_frequency_hz=3)

    larger = Frame(20, 34)
    for name, work in (("peaks", peaks), ("modes to 3 Hz", modes)):
        peer = timed(f"the same of {larger.n_dofs:,} DOFs", partial(work, larger), budget=budget)
        for frame in (Frame(*shape) for shape in shapes):
            ours = timed(f"{name}, {frame.n_dofs:,} DOFs", partial(work, frame), budget=budget)
            if work is peaks:
                check("The error of a peak", peak_error(frame, ours.result), limit=1e-6)
            yield at_most(ours, peer, times=2)


def peak_error(frame: Frame, peaks: dp.PeakResponses) -> float:
    """Against the whole model, with no reduction."""
    with patch.object(choice, "_LEAST_COST", np.inf):
        exact = dp.peak_responses(frame.system(1), RECORD, **frame.shaken)
    names = "displacement", "velocity", "absolute_acceleration", "damper_force", "base_shear"
    return max(np.abs(getattr(peaks, name) / getattr(exact, name) - 1).max() for name in names)


def stiff_links(budget: float) -> Row:
    record = dp.Record(values=RECORD.values[:400], dt=RECORD.dt, unit=RECORD.unit)

    def residual(frame: Frame) -> float:
        system = frame.system(1).replace(damping=dp.ModalDamping(zeta=0.02))
        return dp.time_response(system, ground=record, **frame.shaken).energy.residual

    plain = Frame(3, 4)
    stiff = replace(plain, floor_factor=1e5)
    ours = timed(
        "energy balance, floors 1e5 times stiffer", partial(residual, stiff), budget=budget
    )
    check("The energy's residual", ours.result, limit=1e-9)
    return at_most(
        ours, timed("ordinary floors", partial(residual, plain), budget=budget), times=10
    )


def crowded_poles(n_elements: int, budget: float) -> Row:
    """A spinning shaft with internal damping, whose fast modes crowd at one pole."""
    h, size = 1.5 / n_elements, 2 * n_elements + 2
    units = np.outer([1, h, 1, h], [1, h, 1, h])
    bending = [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
    inertia = [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
    M, K, G, bearings = np.zeros((4, size, size))
    for at in (slice(first, first + 4) for first in range(0, size - 2, 2)):
        K[at, at] += 6.44e4 / h**3 * units * bending
        M[at, at] += 15.4 * h / 420 * units * inertia
    discs = 2 * (n_elements // 3) * np.array([1, 2])
    M[discs, discs] += 30
    M[discs + 1, discs + 1] += 0.2
    G[discs + 1, discs + 1], bearings[[0, -2], [0, -2]] = 0.4, 1
    spin, beta, both, turn = 100.0, 1e-5, np.eye(2), np.array([[0, 1], [-1, 0]])
    matrices = {
        "M": np.kron(both, M),
        "C": np.kron(both, 2e3 * bearings + beta * K) + spin * np.kron(turn, G),
        "K": np.kron(both, K + 2e7 * bearings) + beta * spin * np.kron(turn, K),
    }

    def sweep(method: str) -> np.ndarray:
        lines, disc = np.linspace(1, 3e3, 200), int(discs[0])
        return dp.frequency_response(
            dp.System(**matrices), omega=lines, inputs=disc, outputs=disc, method=method
        ).receptance

    ours = timed(f"sweep of a {2 * size}-DOF rotor", partial(sweep, "auto"), budget=budget)
    peer = timed("method='direct'", partial(sweep, "direct"), budget=budget)
    check(
        "The difference on the worst line", np.abs(ours.result / peer.result - 1).max(), limit=1e-6
    )
    return at_most(ours, peer, times=5)


def critical_optimum(n: int, budget: float) -> Row:
    """Two rows of masses that meet in one more. At the best dampers, several poles nearly meet."""
    rank = np.arange(1, n + 1) * 400 / n
    masses = np.r_[np.where(rank <= 200, 1000 - 4 * rank, 3 * rank - 400), 500 + rank, 1200.0]
    row = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
    K = block_diag(100 * row, 150 * row, 450)
    K[-1, [n - 1, -2]] = K[[n - 1, -2], -1] = -100, -150
    a, b, c, d = (round(at * n / 400) for at in (49, 549, 519, 119))

    def model() -> dp.System:
        return dp.System(M=np.diag(masses), K=K, damping=dp.ModalDamping(zeta=0.01))

    ours = timed(
        f"three dampers for {len(K)} masses",
        lambda: dp.optimize_dampers(
            model(), [a, (b, c), d], budget=5000, objective="energy", modes=range(27), restarts=0
        ),
        budget=budget,
    )
    check("The design's difference from its check", ours.result.check_error, limit=1e-9)
    rates = -np.hstack([K, model().C]) / masses[:, None]
    state = np.vstack([np.eye(len(K), 2 * len(K), len(K)), rates])
    peer = timed("eig of the state matrix", lambda: np.linalg.eig(state), budget=budget)
    return at_most(ours, peer, times=5)
