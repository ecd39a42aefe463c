"""All poles and vectors, beside LAPACK.

Dashpot's time covers building the System, solving, and its own check of every pole. The peers'
companion matrix and pencil are built outside their time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.spatial import KDTree

import dashpot as dp
from benchmarks.harness import Row, Timing, at_most, check, faster, peak_gigabytes, timed, under

ALPHA, BETA = 0.05, 0.002


def random_definite(rng: np.random.Generator, n: int) -> np.ndarray:
    """A full symmetric matrix with eigenvalues between 0.1 and about 4."""
    factor = rng.standard_normal((n, n))
    return factor @ factor.T / n + 0.1 * np.eye(n)


@dataclass
class Model:
    """Full random M and K, with Rayleigh damping plus dampers, or with a full random C."""

    n: int
    n_dampers: int = 0
    full_damping: bool = False

    def __post_init__(self) -> None:
        rng = np.random.default_rng(self.n)
        self.M = random_definite(rng, self.n)
        self.K = 100 * random_definite(rng, self.n)
        self.ends = rng.choice(self.n, (self.n_dampers, 2), replace=False).tolist()
        self.constants = rng.uniform(1, 10, self.n_dampers).tolist()

    @cached_property
    def C(self) -> np.ndarray:
        if self.full_damping:
            return random_definite(np.random.default_rng(0), self.n)
        C = ALPHA * self.M + BETA * self.K
        for ends, c in zip(self.ends, self.constants, strict=True):
            C[np.ix_(ends, ends)] += [[c, -c], [-c, c]]
        return C

    def system(self, *, plain: bool) -> dp.System:
        if plain:
            return dp.System(M=self.M, K=self.K, C=self.C)
        dampers = [
            dp.Damper(a, b, c=c) for (a, b), c in zip(self.ends, self.constants, strict=True)
        ]
        damping = dp.Rayleigh(alpha=ALPHA, beta=BETA)
        return dp.System(M=self.M, K=self.K, damping=damping, dampers=dampers)

    def companion(self) -> np.ndarray:
        lower = -np.linalg.solve(self.M, np.hstack([self.K, self.C]))
        return np.vstack([np.eye(self.n, 2 * self.n, self.n), lower])

    def pencil(self) -> tuple[np.ndarray, np.ndarray]:
        A = np.vstack([np.eye(self.n, 2 * self.n, self.n), -np.hstack([self.K, self.C])])
        return A, scipy.linalg.block_diag(np.eye(self.n), self.M)

    def backward_error(self, poles: np.ndarray, vectors: np.ndarray) -> float:
        """The largest |(s² M + s C + K) x| / ((|s|² |M| + |s| |C| + |K|) |x|), in 2-norms."""
        residual, scale = 0.0, 0.0
        for matrix in (self.M, self.C, self.K):
            residual = residual * poles + matrix @ vectors.real + 1j * (matrix @ vectors.imag)
            scale = scale * abs(poles) + abs(np.linalg.eigvalsh(matrix)).max()
        return np.max(np.linalg.norm(residual, axis=0) / (scale * np.linalg.norm(vectors, axis=0)))


def solve(model: Model, *, plain: bool = False) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    modes = dp.complex_modes(model.system(plain=plain))
    # Fields may be computed on first use, so reading them is part of the work.
    return modes.poles, modes.vectors, modes.backward_error


def build_and_solve(n: int, n_dampers: int) -> None:
    solve(Model(n, n_dampers))


def check_poles(ours: Timing, expected: np.ndarray) -> None:
    """Each pole must have a near neighbour in the other set, both ways round."""
    poles = ours.result[0]
    check(f"{ours.name}: the number of missing poles", abs(len(poles) - len(expected)), limit=1)
    for these, those in ((poles, expected), (expected, poles)):
        tree = KDTree(np.column_stack([those.real, those.imag]))
        distance, _ = tree.query(np.column_stack([these.real, these.imag]))
        check(f"{ours.name}: the relative pole error", np.max(distance / abs(these)), limit=1e-8)


@dataclass(frozen=True)
class Stopwatch:
    budget: float

    def dashpot(self, model: Model, damping: str, *, plain: bool = False) -> Timing:
        name = f"n = {model.n}, {damping}"
        model.C  # noqa: B018  (built before the clock starts)
        ours = timed(name, lambda: solve(model, plain=plain), budget=self.budget)
        check(f"{name}: the backward error", model.backward_error(*ours.result[:2]), limit=1e-10)
        return ours

    def eig(self, model: Model) -> Timing:
        A = model.companion()
        return timed("numpy.linalg.eig", lambda: np.linalg.eig(A)[0], budget=self.budget)

    def qz(self, model: Model) -> Timing:
        A, B = model.pencil()
        return timed("scipy.linalg.eig (QZ)", lambda: scipy.linalg.eig(A, B)[0], budget=self.budget)

    def eigh(self, model: Model) -> Timing:
        K, M = model.K, model.M
        return timed("scipy.linalg.eigh", lambda: scipy.linalg.eigh(K, M)[0], budget=self.budget)


def few_dampers(watch: Stopwatch, n: int) -> Iterator[Row]:
    model = Model(n, n_dampers=4)
    eig, eigh = watch.eig(model), watch.eigh(model)
    for damping, plain in (("Rayleigh + 4 dampers", False), ("the same as a plain C", True)):
        ours = watch.dashpot(model, damping, plain=plain)
        check_poles(ours, eig.result)
        yield faster(ours, eig, by=10)
        yield at_most(ours, eigh, times=3.5 if plain else 2)
        error = max(model.backward_error(*ours.result[:2]), ours.result[2].max())
        yield under(f"n = {n}, its backward error", error, limit=1e-12)
    memory = peak_gigabytes(build_and_solve, n, 4)
    yield under(f"n = {n}, 4 dampers, peak memory", memory, limit=1.5, unit="GB")


def against_qz(watch: Stopwatch, n: int) -> Row:
    model = Model(n, n_dampers=4)
    ours, qz = watch.dashpot(model, "Rayleigh + 4 dampers"), watch.qz(model)
    check_poles(ours, qz.result)
    return faster(ours, qz, by=50)


def classical(watch: Stopwatch, n: int) -> Row:
    model = Model(n)
    ours, eigh = watch.dashpot(model, "classical"), watch.eigh(model)
    decay = (ALPHA + BETA * eigh.result) / 2
    root = np.emath.sqrt(decay**2 - eigh.result)
    check_poles(ours, np.concatenate([-decay + root, -decay - root]))
    return at_most(ours, eigh, times=2)


def against_eig(watch: Stopwatch, model: Model, damping: str, *, times: float) -> Row:
    ours, eig = watch.dashpot(model, damping, plain=model.full_damping), watch.eig(model)
    check_poles(ours, eig.result)
    return at_most(ours, eig, times=times)


def many_dampers(watch: Stopwatch, model: Model, *, by: float) -> Row:
    ours, eig = watch.dashpot(model, f"Rayleigh + {model.n_dampers} dampers"), watch.eig(model)
    check_poles(ours, eig.result)
    return faster(ours, eig, by=by)


def run(*, quick: bool) -> Iterator[Row]:
    watch = Stopwatch(budget=0.5 if quick else 10.0)
    large, medium = (200, 100) if quick else (2000, 1000)
    yield from few_dampers(watch, large)
    yield against_qz(watch, medium)
    yield classical(watch, large)
    yield many_dampers(watch, Model(medium, n_dampers=30), by=3)
    yield many_dampers(watch, Model(medium, n_dampers=50), by=1.5)
    yield against_eig(watch, Model(medium, full_damping=True), "full random C", times=1.3)
    yield against_eig(watch, Model(10), "classical", times=25)
    yield against_eig(watch, Model(10, n_dampers=4), "Rayleigh + 4 dampers", times=25)
    yield against_eig(watch, Model(10, full_damping=True), "full random C", times=25)
