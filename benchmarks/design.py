"""Damper optimisation, beside SciPy's Lyapunov solver."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import scipy.linalg
from scipy.optimize import minimize

import dashpot as dp
from benchmarks.harness import Row, check, faster, timed
from benchmarks.modes import ALPHA, BETA, Model
from dashpot._design.dampers.candidates import resolve_candidates
from dashpot._design.dampers.objectives.quadratic import Energy


def run(*, quick: bool) -> Iterator[Row]:
    yield _energy_trial(*((150, 0.3) if quick else (500, 4.0)))
    yield _building(*((12, 0.3) if quick else (40, 6.0)))


def _energy_trial(n: int, budget: float) -> Row:
    """Both sides start from the undamped modes. Each of our trials is 10% from the last."""
    model = Model(n, n_dampers=4)
    system = dp.System(M=model.M, K=model.K, damping=dp.Rayleigh(alpha=ALPHA, beta=BETA))
    energy = Energy(resolve_candidates(system, [tuple(ends) for ends in model.ends]), None)
    c = np.array(model.constants)
    trials = cycle([c, 1.1 * c])
    ours = timed(
        f"energy and its gradient, n = {n}, 4 dampers",
        lambda: energy.terms(next(trials)),
        budget=budget,
    )
    modes = dp.real_modes(system)
    omega = np.diag(modes.omega)
    A = np.block([[0 * omega, omega], [-omega, -modes.shapes.T @ model.C @ modes.shapes]])
    peer = timed(
        "solve_continuous_lyapunov, value only",
        lambda: scipy.linalg.solve_continuous_lyapunov(A.T, -np.eye(2 * n)),
        budget=budget,
    )
    value, gradient = energy.terms(c)
    check("The energy's error", abs(value[0] / peer.result.diagonal().mean() - 1), limit=1e-9)
    change = (energy.value(1.0001 * c) - energy.value(0.9999 * c)) / 2e-4
    check("The gradient's error", abs(gradient[0] @ c / change - 1), limit=1e-5)
    return faster(ours, peer, by=10)


def _building(n: int, budget: float) -> Row:
    """Drifts under white ground noise. We make four starts and a check; the peer, one start."""
    m, k, total = 4e5, np.linspace(1.6e9, 0.6e9, n), 2e7 * n
    floors = ["ground", *(f"floor{i + 1}" for i in range(n))]
    storeys = list(zip(floors[1:], floors[:-1], strict=True))

    def frame() -> dp.System:
        damping = dp.Rayleigh(alpha=0.05, beta=0.002)
        return dp.shear_building(masses=[m] * n, stiffnesses=k, damping=damping)

    ours = timed(
        f"rms optimum, {n} storeys, {n} locations",
        lambda: dp.optimize_dampers(
            frame(), storeys, budget=total, objective="rms", outputs=storeys
        ),
        budget=budget,
    )
    K, C, drifts = frame().K, frame().C, np.eye(n) - np.eye(n, k=-1)
    load = np.append(np.zeros(n), np.ones(n))

    def mean_square(shares: np.ndarray) -> float:
        damping = C + drifts.T @ (total / n * shares[:, None] * drifts)
        A = np.block([[np.zeros((n, n)), np.eye(n)], [-K / m, -damping / m]])
        P = scipy.linalg.solve_continuous_lyapunov(A, -np.outer(load, load))
        return float(np.trace(drifts @ P[:n, :n] @ drifts.T)) / 2

    # The peer gets the same scaling as ours, without which it stops at its start.
    peer = timed(
        "SLSQP, finite differences",
        lambda: minimize(
            lambda shares: n * np.log(mean_square(shares)) / 2,
            np.ones(n),
            method="SLSQP",
            bounds=[(0, n)] * n,
            constraints={"type": "ineq", "fun": lambda shares: n - shares.sum()},
        ),
        budget=budget,
    )
    design, theirs = ours.result, np.sqrt(mean_square(peer.result.x))
    true = np.sqrt(mean_square(design.c * n / total))
    check("The error of our value", abs(design.value / true - 1), limit=1e-8)
    check("Our excess over the peer's optimum", design.value / theirs - 1, limit=1e-6)
    check("The peer's excess over our optimum", theirs / design.value - 1, limit=1e-3)
    return faster(ours, peer, by=10)
