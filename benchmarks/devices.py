"""Nonlinear dampers and isolators, beside OpenSeesPy at equal accuracy.

Both must give each peak drift, absolute acceleration and device force to 1e-3 of its converged
value, at the record's samples. Both times cover building the model and reading those peaks.
Dashpot's also covers its modes and its error estimate, but not the compiling of its kernel.

The targets are against the fastest set-up of OpenSees that was found for each model under El
Centro, over its solvers, algorithms, convergence tests, integrators and substeps. Its usual set-up,
Newton's method with the average-acceleration rule, is timed too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from pathlib import Path

import numpy as np
from scipy import sparse

import dashpot as dp
from benchmarks import opensees_peer
from benchmarks.frames import Frame
from benchmarks.harness import Row, check, faster, peak_gigabytes, timed, under
from benchmarks.opensees_peer import BAY, STOREY, Device, SetUp

EL_CENTRO = Path(__file__).resolve().parents[2] / "shared/data/ground_motion/elcentro_chopra.csv"
GRAVITY = 9.80665
EQUAL_ACCURACY, CONVERGED = 1e-3, 1e-5

# The substeps are for El Centro's step. A ViscousDamper has no tangent, so iterating gains little.
TUNED_DT = 0.02
BRACED = SetUp(substeps=10, newmark_beta=0.0)
ISOLATED = SetUp(substeps=4, newmark_beta=1 / 12)
# Massless rotations make any smaller beta unstable.
FRAMED = SetUp(substeps=13, newmark_beta=1 / 4)
# With no brace the tangent is infinite at rest, and Newton's method fails without a line search.
UNBRACED = SetUp(substeps=5, newmark_beta=1 / 6, algorithm=("NewtonLineSearch",), increment=0.05)


def usual(substeps: int, algorithm: str = "Newton") -> SetUp:
    return SetUp(substeps, 1 / 4, (algorithm,), increment=1e-7, unknowns="D")


@dataclass(frozen=True)
class Storeys:
    """A shear building, with a device in each of its lowest storeys."""

    name: str
    masses: list[float]
    stiffnesses: list[float]
    damping: dp.Rayleigh
    devices: list[Device]

    def response(self, record: dp.Record, **options):
        system = dp.shear_building(
            masses=self.masses,
            stiffnesses=self.stiffnesses,
            damping=self.damping,
            dampers=self.devices,
        )
        return dp.time_response(system, ground=record, **options)

    def peaks(self, record: dp.Record, **options) -> np.ndarray:
        peaks = self.response(record, **options).peaks
        return np.concatenate([peaks.drift, peaks.absolute_acceleration, peaks.damper_force])

    def build(self, ops) -> list[int]:
        return opensees_peer.build_storeys(
            ops, self.masses, self.stiffnesses, self.damping, self.devices
        )


@dataclass(frozen=True)
class DampedFrame:
    """Braced dampers on diagonals of the middle bay, in evenly spaced storeys from the lowest."""

    frame: Frame
    n_dampers: int
    damping = dp.Rayleigh(alpha=0.1, beta=3e-3)

    @property
    def name(self) -> str:
        return f"{self.frame.n_dofs:,}-DOF frame, {self.n_dampers} dampers"

    @property
    def diagonals(self) -> list[tuple[int, int]]:
        """The joints at the foot and the top of each, counted along each floor from the base."""
        columns, spacing = self.frame.columns, self.frame.storeys // self.n_dampers
        feet = [i * spacing * columns + columns // 2 - 1 for i in range(self.n_dampers)]
        return [(foot, foot + columns + 1) for foot in feet]

    @property
    def devices(self) -> list[Device]:
        """On 8 columns and 30 storeys, ten of these cut the peak drifts by 5% to 38%."""
        axis, columns = np.array([BAY, STOREY]) / np.hypot(BAY, STOREY), self.frame.columns
        weights = [
            {
                3 * (joint - columns) + component: sign * float(cosine)
                for joint, sign in zip(ends, (-1, 1), strict=True)
                for component, cosine in enumerate(axis)
                if joint >= columns
            }
            for ends in self.diagonals
        ]
        return [dp.Damper(along, c=2e6, exponent=0.3, brace_stiffness=3e8) for along in weights]

    def peaks(self, record: dp.Record, **options) -> np.ndarray:
        """On the first column."""
        system = dp.System(**self.frame.matrices, damping=self.damping, dampers=self.devices)
        stride = 3 * self.frame.columns
        sways = list(range(0, self.frame.n_dofs, stride))
        drifts = [(sway, sway - stride if sway else "ground") for sway in sways]
        shaken = {**self.frame.shaken, "outputs": drifts + sways}
        peaks = dp.time_response(system, ground=record, **shaken, **options).peaks
        drift = peaks.displacement[: len(drifts)]
        acceleration = peaks.absolute_acceleration[len(drifts) :]
        return np.concatenate([drift, acceleration, peaks.damper_force])

    def build(self, ops) -> list[int]:
        return opensees_peer.build_frame(
            ops, self.frame, self.damping, self.devices, self.diagonals
        )


def twenty_storeys(*, braced: bool) -> Storeys:
    stiffnesses = np.linspace(1e9, 4e8, 20).tolist()
    dampers = [
        dp.Damper(
            i,
            i - 1 if i else "ground",
            c=4e-3 * k,
            exponent=0.3,
            brace_stiffness=k if braced else None,
        )
        for i, k in enumerate(stiffnesses)
    ]
    name = f"20 storeys, {'braced' if braced else 'unbraced'} dampers"
    return Storeys(name, [5e5] * 20, stiffnesses, dp.Rayleigh(alpha=0.09, beta=3.5e-3), dampers)


def isolated_building() -> Storeys:
    masses, stiffnesses = [1.5e5] + [1e5] * 5, [0.0] + [1.5e8] * 5
    isolator = dp.YieldingSpring(0, k=4e7, yield_force=4e5, hardening=0.1)
    damping = dp.Rayleigh(alpha=0.0, beta=2e-3)
    return Storeys("6 storeys, bilinear isolator", masses, stiffnesses, damping, [isolator])


def ground_motion(*, quick: bool, scale: float = 1.0) -> dp.Record:
    """El Centro lies beside the checkout, and is not distributed with it."""
    has_data = EL_CENTRO.is_file()
    record = dp.read_record(EL_CENTRO) if has_data else dp.example_record()
    title = ("El Centro" if has_data else "example record") + f" × {scale:g}" * (scale != 1)
    values = record.values[: round(3 / record.dt)] if quick else record.values
    return dp.Record(values=scale * GRAVITY * values, dt=record.dt, unit="m/s2", title=title)


def worst(peaks: np.ndarray, converged: np.ndarray) -> float:
    return float(np.abs(peaks / converged - 1).max())


def beside_opensees(
    model: Storeys | DampedFrame,
    record: dp.Record,
    set_ups: dict[str, SetUp],
    by: float,
    budget: float,
) -> Iterator[Row]:
    work = f"{model.name}, {record.title}"
    converged = model.peaks(record, tolerance=CONVERGED)  # also compiles the kernel
    ours = timed(work, lambda: model.peaks(record), budget=budget / 2)
    check(f"Dashpot's error on {work}", worst(ours.result, converged), limit=EQUAL_ACCURACY)
    try:
        import openseespy.opensees as ops
    except (ImportError, RuntimeError):
        yield Row(work, "-", f"{by:g}x faster", None, "OpenSeesPy did not load")
        return

    def theirs(set_up: SetUp) -> np.ndarray:
        return opensees_peer.peaks(ops, model.build(ops), len(model.devices), record, set_up)

    for kind, given in set_ups.items():
        # A set-up only just suffices: another record, or other rounding, can need a finer one.
        for factor in (1, 1.2, 1.5, 2, 3, 5):
            substeps = ceil(factor * given.substeps * round(record.dt / TUNED_DT, 6))
            set_up = replace(given, substeps=substeps, increment=given.increment / factor**3)
            name = f"OpenSeesPy {kind}, {substeps} substeps"
            peer = timed(name, lambda set_up=set_up: theirs(set_up), budget=budget)
            if (error := worst(peer.result, converged)) < EQUAL_ACCURACY:
                break
        check(f"OpenSees's error on {work}", error, limit=EQUAL_ACCURACY)
        yield faster(ours, peer, by=by if kind == "tuned" else 1)


def repeated_drift(record: dp.Record, repeats: int) -> np.ndarray:
    longer = dp.Record(values=np.tile(record.values, repeats), dt=record.dt, unit=record.unit)
    return twenty_storeys(braced=True).response(longer).drift


def time_growth(record: dp.Record, repeats: int, *, budget: float) -> Row:
    # Budgets in step with the work, so that each time is the best of about as many calls.
    short = timed("a quarter", lambda: repeated_drift(record, repeats // 4), budget=budget / 4)
    full = timed("all", lambda: repeated_drift(record, repeats), budget=budget)
    start = full.result[:, : short.result.shape[1]]
    difference = np.abs(start - short.result).max() / np.abs(start).max()
    check("The difference between a long run and its start", difference, limit=2 * EQUAL_ACCURACY)
    work = f"20 storeys, {record.title} {repeats} times: {full.seconds:.2g} s"
    return under(f"{work} over a quarter of it", full.seconds / short.seconds, limit=5, unit="x")


def memory_growth(record: dp.Record, repeats: int) -> Row:
    # What a process needs for a few samples would hide the growth, so it is taken off.
    few = dp.Record(values=record.values[:10], dt=record.dt, unit=record.unit)
    least = peak_gigabytes(repeated_drift, few, 1)
    quarter, whole = (
        peak_gigabytes(repeated_drift, record, count) - least for count in (repeats // 4, repeats)
    )
    growth = whole / quarter if quarter > 0 else np.nan
    return under(f"its {whole:.2g} GB over a quarter of it", growth, limit=5, unit="x")


def wall_peaks(height: int, width: int, record: dp.Record, tolerance: float) -> np.ndarray:
    """A fine mesh of a shear wall with a period of 1 s, and 20 braced dampers up one side."""

    def chain(size: int, first: float) -> sparse.sparray:
        own = np.r_[first, np.full(size - 2, 2.0), 1.0]
        return sparse.diags_array([own, -np.ones(size - 1), -np.ones(size - 1)], offsets=[0, 1, -1])

    n, mass = height * width, 1e7 / (height * width)
    K = mass * (4 * height) ** 2 * sparse.kronsum(chain(width, 1.0), chain(height, 2.0))
    floors = ["ground", *range(n // 20 - 7, n, n // 20)]
    law = {"c": 4e6, "exponent": 0.3, "brace_stiffness": 1e9}
    system = dp.System(
        M=mass * sparse.eye_array(n),
        K=K,
        damping=dp.fit_rayleigh(zeta=0.02, frequency_hz=[1, 5]),
        dampers=[dp.Damper(upper, lower, **law) for lower, upper in pairwise(floors)],
    )
    peaks = dp.time_response(
        system, ground=record, outputs=[n // 2, n - 1], tolerance=tolerance
    ).peaks
    return np.concatenate([peaks.displacement, peaks.absolute_acceleration, peaks.damper_force])


def large_wall(height: int, width: int, record: dp.Record) -> Row:
    ours = timed("", lambda: wall_peaks(height, width, record, EQUAL_ACCURACY), budget=0)
    tighter = wall_peaks(height, width, record, EQUAL_ACCURACY / 10)
    check("The difference from a tighter run", worst(ours.result, tighter), limit=EQUAL_ACCURACY)
    memory = peak_gigabytes(wall_peaks, height, width, record, EQUAL_ACCURACY)
    work = f"{height * width:,}-DOF wall, 20 dampers, in {ours.seconds:.3g} s: memory"
    return under(work, memory, limit=2, unit="GB")


def run(*, quick: bool) -> Iterator[Row]:
    record, stronger = ground_motion(quick=quick), ground_motion(quick=quick, scale=1.5)
    frame = DampedFrame(Frame(3, 6), 2) if quick else DampedFrame(Frame(8, 30), 10)
    for model, motion, tuned, plain, by, budget in (
        (twenty_storeys(braced=True), record, BRACED, usual(18), 20, 6),
        (isolated_building(), stronger, ISOLATED, usual(10), 10, 4),
        (frame, record, FRAMED, usual(13), 50, 20),
        (twenty_storeys(braced=False), record, UNBRACED, usual(8, "NewtonLineSearch"), 5, 6),
    ):
        set_ups = {"tuned": tuned} | ({} if quick else {"usual": plain})
        yield from beside_opensees(model, motion, set_ups, by, 0 if quick else budget)
    yield time_growth(record, 8 if quick else 32, budget=0 if quick else 16)
    if not quick:  # it starts three processes, and checks no result
        yield memory_growth(record, 32)
    yield large_wall(*((20, 10) if quick else (500, 100)), record)
