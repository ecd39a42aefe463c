"""Each analysis on frames of 12 to 20,100 DOFs, with 1 to 200 dampers.

A point is flagged if it takes over twice as long as one with at least as many DOFs and dampers.
Every time includes building the System.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

import dashpot as dp
from benchmarks.frames import Frame
from benchmarks.harness import Row, timed

FRAMES = [(2, 2), (4, 10), (8, 20), (12, 20), (15, 27), (20, 33), (20, 34), (40, 50), (67, 100)]
DAMPERS = (1, 20, 200)
NOISE = 0.1  # s, which a point may take beyond twice the larger one's time
RECORD = dp.example_record()
LINES_HZ = np.linspace(0.05, 10, 500)

Analysis = Callable[[Frame, dp.System], object]
ANALYSES: dict[str, Analysis] = {
    "real_modes": lambda _, system: dp.real_modes(system, count=8),
    "complex_modes": lambda _, system: dp.complex_modes(system, count=8),
    "classify_damping": lambda _, system: dp.classify_damping(system, count=8),
    "reduce": lambda frame, system: dp.reduce(system, count=8, inputs=frame.shaken["outputs"]),
    "time_response": lambda frame, system: dp.time_response(system, ground=RECORD, **frame.shaken),
    "peak_responses": lambda frame, system: dp.peak_responses(system, RECORD, **frame.shaken),
    "frequency_response": lambda frame, system: dp.frequency_response(
        system, frequency_hz=LINES_HZ, inputs="ground", **frame.shaken
    ),
    "random_response": lambda frame, system: dp.random_response(
        system, psd=[1, 1], frequency_hz=[0.1, 10], inputs="ground", **frame.shaken
    ),
}


def solve(analysis: Analysis, frame: Frame, n_dampers: int) -> object:
    return analysis(frame, frame.system(n_dampers))


def rows_of(name: str, seconds: dict[tuple[int, int], float]) -> Iterator[Row]:
    """The largest model's time, the worst point, and any other that is flagged."""
    largest = max(seconds)
    yield Row(f"{name}, {described(largest)}", f"{seconds[largest]:.3g} s", "reported", True)
    races = []
    for point in seconds.keys() - {largest}:
        larger = [p for p in seconds if p != point and p[0] >= point[0] and p[1] >= point[1]]
        rival = min(larger, key=seconds.get)
        races.append(((seconds[point] - NOISE) / seconds[rival], point, rival))
    for place, (excess, point, rival) in enumerate(sorted(races, reverse=True)):
        if not place or excess > 2:
            ours, theirs = seconds[point], seconds[rival]
            yield Row(
                f"{name}, {described(point)}",
                f"{ours:.3g} s",
                "at most 2x",
                excess <= 2,
                described(rival),
                f"{theirs:.3g} s",
                f"{ours / theirs:.3g}x the time",
            )


def described(point: tuple[int, int]) -> str:
    return f"n = {point[0]:,}, r = {point[1]}"


def run(*, quick: bool) -> Iterator[Row]:
    frames = [Frame(*shape) for shape in FRAMES[: 3 if quick else None]]
    for name, analysis in ANALYSES.items():
        seconds = {}
        for frame, n_dampers in product(frames, DAMPERS[: 2 if quick else None]):
            if 3 * n_dampers <= frame.n_dofs:
                frame.matrices  # noqa: B018  (built before the clock starts)
                work = partial(solve, analysis, frame, n_dampers)
                seconds[frame.n_dofs, n_dampers] = timed(
                    "", work, budget=0.01 if quick else 1
                ).seconds
        yield from rows_of(name, seconds)
