"""Histories and peaks, beside `scipy.signal.lsim` and OpenSeesPy.

Dashpot's time covers building the System, its poles and every check, and gives displacement,
velocity and acceleration. The state matrix of `lsim` is built outside its time, and it gives
displacement alone.
"""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
from scipy.signal import lsim

import dashpot as dp
from benchmarks.harness import Row, check, faster, peak_gigabytes, timed, under
from benchmarks.modes import Model

DT = 0.01
FLOOR_MASS, STOREY_STIFFNESS, ALPHA, BETA = 2e5, 4e8, 0.05, 0.002
EQUAL_ACCURACY = 1e-4


def records(count: int, steps: int) -> list[dp.Record]:
    rows = np.random.default_rng(steps).standard_normal((count, steps))
    return [dp.Record(values=row, dt=DT, unit="m/s2") for row in rows]


def outputs(model: Model) -> list[int]:
    return list(range(0, model.n, model.n // 10))


def shaken(model: Model) -> dict:
    return {"outputs": outputs(model), "influence": "all"}


def history(model: Model, record: dp.Record) -> np.ndarray:
    system = model.system(plain=False)
    return dp.time_response(system, ground=record, **shaken(model)).displacement


def long_history(n: int, steps: int) -> None:
    history(Model(n, 4), records(1, steps)[0])


def mismatch(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(np.abs(ours - theirs).max() / np.abs(theirs).max())


def beside_lsim(n: int, steps: int, count: int) -> Iterator[Row]:
    model, suite = Model(n, 4), records(count, steps)
    ground = -np.repeat([[0.0], [1.0]], n, axis=0)
    state_space = model.companion(), ground, np.eye(2 * n)[outputs(model)], np.zeros((10, 1))

    def theirs(record: dp.Record) -> np.ndarray:
        return lsim(state_space, record.values, record.t)[1].T

    ours = timed(f"n = {n}, {steps:,} steps, 10 outputs", lambda: history(model, suite[0]))
    peer = timed("scipy.signal.lsim", lambda: theirs(suite[0]))
    check("The difference from lsim", mismatch(ours.result, peer.result), limit=1e-7)
    yield faster(ours, peer, by=12)

    ours = timed(
        f"peaks for {count} such records",
        lambda: dp.peak_responses(model.system(plain=False), suite, **shaken(model)),
    )
    peer = timed("lsim on each", lambda: [np.abs(theirs(r)).max(axis=1) for r in suite])
    difference = mismatch(ours.result.displacement.T, np.array(peer.result))
    check("The peaks' difference from lsim", difference, limit=1e-7)
    yield faster(ours, peer, by=120)


def long_runs(n: int, steps: int) -> Iterator[Row]:
    memory = peak_gigabytes(long_history, n, steps)
    yield under(f"{steps:,} steps, 10 outputs: memory", memory, limit=1, unit="GB")
    model, (record,) = Model(n, 4), records(1, steps)
    quarter = dp.Record(values=record.values[: steps // 4], dt=DT, unit="m/s2")
    # Budgets in step with the work, so that each time is the best of about as many calls.
    short = timed("a quarter", lambda: history(model, quarter), budget=4)
    full = timed("all", lambda: history(model, record), budget=16)
    difference = mismatch(full.result[:, : steps // 4], short.result)
    check("The difference between a long run and its start", difference, limit=1e-12)
    growth = full.seconds / short.seconds
    yield under(f"its {full.seconds:.2g} s over a quarter of the steps", growth, limit=5, unit="x")


def opensees_roof(ops, storeys: int, record: dp.Record, substeps: int) -> np.ndarray:
    """Newmark's rule with one factorisation, the loop and the recorder both inside OpenSees."""
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(0, 0.0)
    ops.fix(0, 1)
    ops.uniaxialMaterial("Elastic", 1, STOREY_STIFFNESS)
    for floor in range(1, storeys + 1):
        ops.node(floor, 0.0, "-mass", FLOOR_MASS)
        ops.element("zeroLength", floor, floor - 1, floor, "-mat", 1, "-dir", 1, "-doRayleigh", 1)
    ops.rayleigh(ALPHA, 0.0, BETA, 0.0)
    ops.timeSeries("Path", 1, "-dt", record.dt, "-values", *record.values.tolist(), "-useLast")
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("BandSPD")
    ops.algorithm("Linear", "-factorOnce")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")
    with TemporaryDirectory() as folder:
        path = f"{folder}/roof.txt"
        ops.recorder("Node", "-file", path, "-precision", 10, "-node", storeys, "-dof", 1, "disp")
        ops.analyze((len(record.values) - 1) * substeps, record.dt / substeps)
        ops.wipe()
        return np.append(0.0, np.loadtxt(path)[substeps - 1 :: substeps])


def beside_opensees(storeys: int, steps: int) -> Row:
    work = f"{storeys} storeys, {steps:,} steps, to {EQUAL_ACCURACY:g}"
    try:
        import openseespy.opensees as ops
    except (ImportError, RuntimeError):
        return Row(work, "-", "reported", None, "OpenSeesPy did not load")
    # OpenSees starts with no acceleration, so the record starts at zero.
    record = dp.Record(values=np.append(0.0, records(1, steps)[0].values), dt=DT, unit="m/s2")

    def roof() -> np.ndarray:
        system = dp.shear_building(
            masses=[FLOOR_MASS] * storeys,
            stiffnesses=[STOREY_STIFFNESS] * storeys,
            damping=dp.Rayleigh(alpha=ALPHA, beta=BETA),
        )
        return dp.time_response(system, ground=record, outputs=[storeys - 1]).displacement[0]

    ours = timed(work, roof, budget=1)
    for substeps in range(1, 40):
        error = mismatch(opensees_roof(ops, storeys, record, substeps), ours.result)
        if error < EQUAL_ACCURACY:
            break
    check("The difference from OpenSees", error, limit=EQUAL_ACCURACY)
    name = f"OpenSeesPy, {substeps} substeps"
    peer = timed(name, lambda: opensees_roof(ops, storeys, record, substeps), budget=3)
    return faster(ours, peer, by=1)


def run(*, quick: bool) -> Iterator[Row]:
    yield from beside_lsim(*((50, 500, 3) if quick else (500, 20_000, 20)))
    yield from long_runs(*((50, 20_000) if quick else (500, 1_000_000)))
    yield beside_opensees(50, 200 if quick else 4000)
