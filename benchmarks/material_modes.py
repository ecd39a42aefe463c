"""The lowest ten modes of a plate with a fractional damping layer, beside SLEPc's NLEIGS.

NLEIGS runs in the Python named by SLEPC_COMPLEX_PYTHON, which must have SciPy and the complex build
of slepc4py. It is given a region that just holds the ten poles, which Dashpot is not. Every time
includes the factorisation; Dashpot's also includes building the System and checking the result.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy import sparse

import dashpot as dp
from benchmarks.harness import Row, Timing, at_most, check, timed, under
from benchmarks.layered_plate import CORE, Plate, layered_plate
from dashpot._linalg.factorising import pardiso

COUNT = 10
AGREEMENT = 1e-6
# The fastest settings found that reach it. With tolerances ten times looser, NLEIGS misses it.
NLEIGS = {
    "nep_tol": 1e-8,
    "nep_ncv": 40,
    "nep_nleigs_interpolation_tol": 1e-12,
    "nep_nleigs_interpolation_degree": 60,
    "nep_nleigs_ksp_type": "preonly",
    "nep_nleigs_pc_type": "cholesky",
    "nep_nleigs_pc_factor_mat_solver_type": "mumps",
}


def solve(plate: Plate) -> dp.ComplexModes:
    modes = dp.complex_modes(plate.system(), count=COUNT)
    modes.vectors  # noqa: B018  (computed on first use, and part of the work)
    return modes


def nleigs(plate: Plate, poles: np.ndarray) -> Timing:
    unit = 0.6 * np.abs(poles).max()
    inside = (-1j * poles / unit) ** CORE.order
    region = 0.9 * inside.real.min(), 1.03 * inside.real.max(), 0.0, 1.35 * inside.imag.max()
    settings = {"law": asdict(CORE), "unit": unit, "region": region, "options": NLEIGS}
    settings["target"] = 0.53 * inside.real.max()
    script = Path(__file__).with_name("slepc_peer.py")
    with tempfile.TemporaryDirectory() as folder:
        for name, matrix in (("K", plate.faces), ("core", plate.core), ("M", plate.M)):
            sparse.save_npz(Path(folder, f"{name}.npz"), matrix, compressed=False)
        python = os.environ["SLEPC_COMPLEX_PYTHON"]
        command = [python, "-P", script, folder, str(COUNT), json.dumps(settings)]
        found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return Timing("SLEPc NLEIGS with MUMPS", found["seconds"], np.array(found["poles"]) @ [1, 1j])


def run(*, quick: bool) -> Iterator[Row]:
    plate = layered_plate(9, 6) if quick else layered_plate()
    size = f"{plate.M.shape[0]:,} DOFs, {'PARDISO' if pardiso.library() else 'default install'}"
    ours = timed(f"{size}, ten modes", lambda: solve(plate), budget=0.1 if quick else 8.0)
    modes, start = ours.result, perf_counter()
    check("the doubt about the count", float(not modes.is_count_confirmed), limit=1)
    proof = (perf_counter() - start) / ours.seconds
    yield under(f"{size}, backward error", modes.backward_error.max(), limit=1e-11)
    yield under(f"{size}, proof of the count", proof, limit=1, unit="solves")
    if "SLEPC_COMPLEX_PYTHON" not in os.environ:
        yield Row(ours.name, "", "at most 1x", None, "NLEIGS: set SLEPC_COMPLEX_PYTHON")
        return
    poles = modes.poles[modes.pole_index[:, 0]]
    rival = nleigs(plate, poles)
    gaps = np.abs(poles[:, None] - rival.result).min(axis=1, initial=np.inf) / np.abs(poles)
    check(f"the poles' difference from {rival.name}", gaps.max(), limit=AGREEMENT)
    yield at_most(ours, rival, times=1)
