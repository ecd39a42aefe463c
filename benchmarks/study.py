"""A study on two Dask workers beside the same on one, each with one thread."""

import os
from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

import dashpot as dp
from benchmarks.harness import Row, Timing, at_most, check, faster, timed
from dashpot._cli.options.cluster import dask_client


def designs(count: int, storeys: int) -> list[dp.System]:
    """A tower with four dampers, in seeded storeys and sizes."""
    tower = dp.shear_building(
        masses=np.full(storeys, 8e5),
        stiffnesses=np.linspace(3e9, 1e9, storeys),
        damping=dp.Rayleigh(alpha=0.03, beta=1e-3),
    )
    random = np.random.default_rng(0)
    return [
        tower.replace(
            dampers=[
                dp.Damper(int(floor) + 1, int(floor), c=random.uniform(2e7, 2e8))
                for floor in random.choice(storeys - 1, 4, replace=False)
            ]
        )
        for _ in range(count)
    ]


def motions(count: int) -> list[dp.Record]:
    """The example motion's amplitudes at each frequency, with seeded phases."""
    record = dp.example_record()
    spectrum = np.fft.rfft(record.values)
    turns = np.exp(2j * np.pi * np.random.default_rng(1).random((count, len(spectrum))))
    return [dp.Record(values=v, dt=record.dt, unit="g") for v in np.fft.irfft(spectrum * turns)]


def run(*, quick: bool) -> Iterator[Row]:
    n_designs, storeys, n_records, budget = (4, 10, 4, 0.1) if quick else (24, 60, 22, 20.0)
    work = f"study, {n_designs} designs x {n_records} records, n = {storeys}"

    def on(name: str, executor: object) -> Timing:
        # A worker's first task pays for its imports. A study leaves no solution on its systems.
        dp.study(systems[:4], records[:3], executor=executor)
        return timed(name, lambda: dp.study(systems, records, executor=executor), budget=budget)

    systems, records = designs(n_designs, storeys), motions(n_records)
    with threadpool_limits(1):
        here = on("in-process, one thread", None)
    environment = dict(os.environ)
    with dask_client(workers=1) as client:
        one = on("one worker", client)
    with dask_client(workers=2) as client:
        two = on(work, client)
    # Dask writes its workers' thread limits here, and later groups would hand them on.
    os.environ.clear()
    os.environ.update(environment)

    last = dp.time_response(systems[-1], ground=records[-1]).peaks.displacement
    error = np.abs(here.result.displacement[-1, :, -1] / last - 1).max()
    check("The difference from a time response", error, limit=1e-8)
    for timing in (one, two):
        error = np.abs(timing.result.drift / here.result.drift - 1).max()
        check("The difference from the in-process study", error, limit=1e-10)
    yield faster(two, one, by=1.6)
    yield at_most(Timing("the same on one worker", one.seconds, None), here, times=1.25)
