"""The lowest 40 poles of a solid FE model, beside ARPACK and SLEPc.

SLEPc runs in the Python named by SLEPC_PYTHON, which must have slepc4py and SciPy. Every time
includes the factorisation; Dashpot's also includes building the System and checking the result.
"""

import json
import os
import pickle
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigs, splu

import dashpot as dp
from benchmarks.harness import Row, Timing, check, faster, peak_gigabytes, timed, under
from benchmarks.large_models import Model, block, plate
from dashpot._linalg.factorising import pardiso

N_POLES = 40


def solve(model: Model, with_extra: bool, count: int = N_POLES // 2, C=None) -> dp.ComplexModes:
    with nullcontext() if with_extra else patch.object(pardiso, "library", lambda: None):
        system = model.system() if C is None else dp.System(M=model.M, K=model.K, C=C)
        modes = dp.complex_modes(system, count=count)
    check("the backward error", modes.backward_error.max(), limit=1e-10)
    modes.vectors  # noqa: B018  (computed on first use, and part of the work)
    return modes


def solve_stored(path: Path, with_extra: bool) -> None:
    solve(pickle.loads(path.read_bytes()), with_extra)


def arpack(model: Model) -> np.ndarray:
    """Shift and invert at zero on the linearisation, scaled so that its blocks are alike."""
    n, rate = model.M.shape[0], 1e3
    unit = model.K.diagonal().mean() * sparse.eye_array(n)
    A = sparse.block_array([[None, unit], [-model.K, -rate * model.C]], format="csc")
    B = sparse.block_diag([unit, rate**2 * model.M], format="csr")
    factors = splu(A)
    operator = LinearOperator(A.shape, lambda x: factors.solve(B @ x), dtype=float)
    start = np.random.default_rng(0).standard_normal(2 * n)
    return rate / eigs(operator, k=N_POLES, v0=start, tol=1e-10)[0]


def slepc(model: Model, folder: Path) -> Timing:
    for name in "KCM":
        sparse.save_npz(folder / f"{name}.npz", getattr(model, name).tocsr(), compressed=False)
    script = Path(__file__).with_name("slepc_peer.py")
    command = [os.environ["SLEPC_PYTHON"], "-P", script, folder, str(N_POLES)]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return Timing("SLEPc PEP with MUMPS", found["seconds"], np.array(found["poles"]) @ [1, 1j])


def check_poles(ours: Timing, peer: Timing) -> None:
    poles = ours.result.poles[:N_POLES]
    gaps = np.abs(poles[:, None] - peer.result).min(axis=1) / np.abs(poles)
    check(f"the poles' difference from {peer.name}", gaps.max(), limit=1e-6)


def beside_slepc(model: Model, folder: Path, budget: float) -> Iterator[Row]:
    size = f"{model.M.shape[0]:,} DOFs, PARDISO"
    if "SLEPC_PYTHON" not in os.environ or pardiso.library() is None:
        yield Row(size, "", "1.5x faster", None, "SLEPc: set SLEPC_PYTHON")
        return
    rival = slepc(model, folder)
    ours = timed(f"{size}, 8 dampers", lambda: solve(model, True), budget=budget)
    check_poles(ours, rival)
    yield faster(ours, rival, by=1.5)

    many = model.with_dampers(100)
    rival = slepc(many, folder)
    # So many dampers make real poles, and each of those takes a row of its own.
    lowest = rival.result[np.argsort(np.abs(rival.result))[:N_POLES]]
    count = len({complex(s.real, abs(s.imag)) for s in lowest})
    for name, C in (("100 dampers", None), ("the same as a plain C", many.C)):
        ours = timed(f"{size}, {name}", partial(solve, many, True, count, C), budget=2 * budget)
        check("the number of missing poles", N_POLES - len(ours.result.poles), limit=1)
        check_poles(ours, rival)
        yield faster(ours, rival, by=1)


def memory_rows(model: Model, folder: Path, limit: float, installs: dict) -> Iterator[Row]:
    path = folder / "model.pickle"
    path.write_bytes(pickle.dumps(model))
    for install, with_extra in installs.items():
        start = perf_counter()
        peak = peak_gigabytes(solve_stored, path, with_extra)
        work = f"{model.M.shape[0]:,} DOFs, {install}, {perf_counter() - start:.0f} s"
        yield under(work, peak, limit=limit, unit="GB")


def run(*, quick: bool) -> Iterator[Row]:
    model, has_extra = block(quick=quick), pardiso.library() is not None
    size, budget = f"{model.M.shape[0]:,} DOFs", 0.1 if quick else 8.0
    ours = timed(f"{size}, default install", lambda: solve(model, False), budget=budget)
    peer = timed("scipy.sparse.linalg.eigs", lambda: arpack(model), budget=budget)
    check_poles(ours, peer)
    yield faster(ours, peer, by=4)
    yield under(f"{size}, backward error", ours.result.backward_error.max(), limit=1e-10)
    with tempfile.TemporaryDirectory() as name:
        yield from beside_slepc(model, Path(name), budget)
        installs = {"default install": False} | ({"with PARDISO": True} if has_extra else {})
        yield from memory_rows(model, Path(name), 2, installs)
        yield from memory_rows(plate(quick=quick), Path(name), 8, installs)
