"""Six modes of a 336-DOF compressor at 21 speeds, beside dense eigenvalues and ROSS.

ROSS runs in the Python named by ROSS_PYTHON, and its time leaves out building the rotor. Dashpot's
includes every System, the values that it adds, the shapes and the search for an instability.
"""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

import dashpot as dp
from benchmarks.harness import Row, Timing, check, faster, timed

DATA = Path(__file__).resolve().parents[2] / "shared/data/rotors/compressor.mat"
WORK, COUNT, AGREEMENT = "336 DOFs, six modes at 21 speeds", 6, 1e-6


class Compressor:
    """Its bearings and seals are tabulated by speed, and are taken as linear in between."""

    def __init__(self) -> None:
        data = scipy.io.loadmat(DATA)
        self.speeds = data["speeds"][0]
        self.M, self.G = sparse.csr_array(data["M"]), sparse.csr_array(data["G"])
        self.K, self.C = ([*map(sparse.csr_array, data[f"{x}_at_speed"][0])] for x in "KC")

    def system(self, speed: float) -> dp.System:
        at, share = divmod(np.interp(speed, self.speeds, range(len(self.speeds))), 1)
        K, C = (
            table[int(at)] * (1 - share) + table[int(at) + 1] * share if share else table[int(at)]
            for table in (self.K, self.C)
        )
        return dp.System(M=self.M, C=C + speed * self.G, K=K)

    def sweep(self, n_speeds: int) -> dp.ModeSweep:
        sweep = dp.sweep_modes(self.system, self.speeds[:n_speeds], count=COUNT)
        sweep.shapes  # noqa: B018  (computed on first use, and part of the work)
        return sweep

    def eigenvalues(self, n_speeds: int) -> list[np.ndarray]:
        """With no vectors, and with M inverted once."""
        inverse = np.linalg.inv(self.M.toarray())
        n, found = len(inverse), []
        for speed, K, C in zip(self.speeds[:n_speeds], self.K, self.C, strict=False):
            state = np.eye(2 * n, k=n)
            state[n:] = -inverse @ sparse.hstack([K, C + speed * self.G])
            found.append(np.linalg.eigvals(state))
        return found


def mismatch(poles: np.ndarray, among: np.ndarray) -> float:
    return float(np.abs(among / poles[:, None] - 1).min(axis=1).max())


def by_ross(speeds: np.ndarray) -> Timing:
    script = Path(__file__).with_name("ross_peer.py")
    command = [os.environ["ROSS_PYTHON"], "-P", script, json.dumps(speeds.tolist())]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    found = json.loads(printed.splitlines()[-1])
    poles = np.array(found["omega"]) * (1j - np.array(found["log_decrement"]) / (2 * np.pi))
    return Timing(f"ROSS {found['version']}", found["seconds"], poles)


def run(*, quick: bool) -> Iterator[Row]:
    if not DATA.exists():
        yield Row(WORK, "", "10x faster", None, f"needs {DATA.name}")
        return
    model = Compressor()
    n_speeds, budget = (3, 0.1) if quick else (len(model.speeds), 8.0)
    ours = timed(WORK, lambda: model.sweep(n_speeds), budget=budget)
    dense = timed("eigvals at each speed", lambda: model.eigenvalues(n_speeds), budget=budget)
    for poles, every in zip(ours.result.poles.T, dense.result, strict=True):
        check("a pole's error", mismatch(poles, every), limit=AGREEMENT)
        swinging = every[(every.imag > 0.15 * np.abs(every)) & (np.abs(every) > 1)]
        lowest = swinging[np.argsort(np.abs(swinging))[:COUNT]]
        check("the error of the lowest modes", mismatch(lowest, poles), limit=AGREEMENT)
    yield faster(ours, dense, by=10)
    if "ROSS_PYTHON" not in os.environ:
        yield Row(WORK, "", "10x faster", None, "ROSS: set ROSS_PYTHON")
        return
    rival = by_ross(model.speeds[:n_speeds])
    for poles, every in zip(rival.result, dense.result, strict=True):
        check(f"the error of {rival.name}", mismatch(poles, every), limit=AGREEMENT)
    yield faster(ours, rival, by=10)
