"""A 1000-line sweep of a plate with a damping layer, beside one sparse solve for each line.

The peer solves only a few lines, and its time is scaled up to all of them. Dashpot's time includes
building the System, the factorisations and the error estimate.
"""

from collections.abc import Iterator
from unittest.mock import patch

import numpy as np
from scipy.signal import find_peaks
from scipy.sparse.linalg import splu

import dashpot as dp
from benchmarks.harness import Row, Timing, check, faster, timed, under
from benchmarks.layered_plate import CORE, Plate, layered_plate
from dashpot._linalg.factorising import pardiso

LINES_HZ = np.linspace(1, 500, 1000)


def sweep(plate: Plate) -> np.ndarray:
    """The receptance at a free corner and at an inner point, with the default install."""
    with patch.object(pardiso, "library", lambda: None):
        response = dp.frequency_response(
            plate.system(),
            frequency_hz=LINES_HZ,
            inputs=plate.corner,
            outputs=[plate.corner, plate.inner],
        )
    return response.receptance[:, 0]


def solve_lines(plate: Plate, frequency_hz: np.ndarray) -> np.ndarray:
    """SuperLU in its symmetric mode, which is its fastest here."""
    points = [plate.dofs.index(dof) for dof in (plate.corner, plate.inner)]
    force, motion = np.zeros(len(plate.dofs), dtype=complex), []
    force[points[0]] = 1
    for omega in 2 * np.pi * frequency_hz:
        matrix = plate.faces + complex(CORE(1j * omega)) * plate.core - omega**2 * plate.M
        factors = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
        motion.append(factors.solve(force)[points])
    return np.transpose(motion)


def run(*, quick: bool) -> Iterator[Row]:
    plate = layered_plate(18, 10) if quick else layered_plate()
    work = f"layered plate, {len(plate.dofs):,} DOFs, {len(LINES_HZ)} lines"
    ours = timed(work, lambda: sweep(plate), budget=0.1 if quick else 8.0)
    size = np.abs(ours.result[0])
    peaks, troughs = find_peaks(size)[0], find_peaks(-size)[0]
    lines = np.unique([0, peaks[0], troughs[len(troughs) // 2], peaks[-1], len(size) - 1])
    subset = timed("", lambda: solve_lines(plate, LINES_HZ[lines]), budget=0.1)
    error = np.abs(ours.result[:, lines] / subset.result - 1).max()
    check("the difference on the sample lines", error, limit=1e-3)
    name = f"splu for each line, from {len(lines)}"
    yield faster(ours, Timing(name, subset.seconds * len(LINES_HZ) / len(lines), None), by=50)
    yield under(f"{work}, error on {len(lines)} lines", 100 * error, limit=0.1, unit="%")
