"""PARDISO from Intel's MKL, used when the `pardiso` extra is installed."""

import ctypes
import threading
import weakref
from contextlib import suppress
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix
from dashpot._linalg.factorising.factor import Factor, require_factor_fits

_SYMMETRIC, _UNSYMMETRIC = -2, 11
_ANALYSE, _FACTORISE, _SOLVE, _RELEASE = 11, 22, 33, -1
_OUT_OF_MEMORY, _SINGULAR = -2, (-4, -7)
# Positions in iparm, from 0.
_OWN_SETTINGS, _ORDERING, _PERTURBATION, _SCALING, _MATCHING, _N_PERTURBED = 0, 1, 9, 10, 12, 13
_PEAK_KB, _PERMANENT_KB, _FACTOR_KB, _PIVOTING, _N_NEGATIVE, _FROM_ZERO = 14, 15, 16, 20, 22, 34
_PERMUTATION, _GIVEN, _RETURNED = 4, 1, 2


class PardisoError(Exception):
    """PARDISO did not work, through no fault of the matrix."""


@cache
def library() -> Any:
    """MKL's runtime library, or None if it is not installed."""
    with suppress(metadata.PackageNotFoundError, OSError):
        for file in metadata.files("mkl") or ():
            if "mkl_rt" in file.name and (".so" in file.name or file.name.endswith(".dll")):
                return ctypes.CDLL(str(file.locate()))
    return None


class _Handle:
    """PARDISO's own memory, and the arrays that it keeps pointers to."""

    def __init__(self, matrix: Matrix, is_symmetric: bool, order: Array | None) -> None:
        self.size = matrix.shape[0]
        # Every diagonal entry must be stored, zero or not.
        stored = sparse.triu(matrix, format="csr") if is_symmetric else matrix
        stored = sparse.csr_array(stored + np.finfo(float).tiny * sparse.eye_array(self.size))
        stored.sort_indices()
        self.arrays = stored.data, stored.indptr.astype(np.int32), stored.indices.astype(np.int32)
        self.kind = _SYMMETRIC if is_symmetric else _UNSYMMETRIC
        self.memory = np.zeros(64, dtype=np.int64)
        self.settings = np.zeros(64, dtype=np.int32)
        self.settings[[_OWN_SETTINGS, _PIVOTING, _FROM_ZERO]] = 1
        self.settings[[_ORDERING, _PERTURBATION]] = 3, 16  # parallel METIS; only below 1e-16
        self.settings[[_SCALING, _MATCHING]] = not (is_symmetric and matrix.diagonal().all())
        self.order = np.zeros(self.size, dtype=np.int32) if order is None else order.copy()
        if not self.settings[_MATCHING]:  # PARDISO matches in an order of its own
            self.settings[_PERMUTATION] = _RETURNED if order is None else _GIVEN

    def call(self, phase: int, loads: Array | None = None) -> Array:
        loads = np.zeros((1, 1)) if loads is None else np.asfortranarray(loads, dtype=float)
        solution, error = np.empty_like(loads), np.zeros(1, dtype=np.int32)
        numbers = [1, 1, self.kind, phase, self.size, loads.shape[1], 0]
        *head, n_loads, quiet = np.array(numbers, dtype=np.int32)[:, None]
        arguments = [self.memory, *head, *self.arrays, self.order, n_loads, self.settings, quiet]
        try:
            library().pardiso(
                *(ctypes.c_void_p(a.ctypes.data) for a in [*arguments, loads, solution, error])
            )
        except (OSError, AttributeError) as cause:  # a part of MKL is missing
            raise PardisoError(str(cause)) from cause
        if error[0] == _OUT_OF_MEMORY:
            raise MemoryError("PARDISO ran out of memory.")
        if error[0]:
            kind = np.linalg.LinAlgError if error[0] in _SINGULAR else PardisoError
            raise kind(f"PARDISO stopped with error {error[0]}")
        return solution


def factorise_pardiso(matrix: Matrix, *, is_symmetric: bool, order: Array | None = None) -> Factor:
    """LDLᵀ or LU, in a nested-dissection order."""
    handle = _Handle(matrix, is_symmetric, order)
    lock = threading.Lock()  # a solve writes to the handle, and threads may share the factor

    def solve(loads: Array) -> Array:
        with lock:
            return handle.call(_SOLVE, loads)

    handle.call(_ANALYSE)
    weakref.finalize(solve, handle.call, _RELEASE)
    kilobytes = handle.settings.astype(float)
    peak = max(kilobytes[_PEAK_KB], kilobytes[_PERMANENT_KB] + kilobytes[_FACTOR_KB])
    require_factor_fits(1024 * peak, handle.size)
    handle.call(_FACTORISE)
    is_exact = is_symmetric and not handle.settings[_N_PERTURBED]
    n_negative = int(handle.settings[_N_NEGATIVE]) if is_exact else None
    found = handle.order if handle.settings[_PERMUTATION] else None
    return Factor("PARDISO", solve, lambda: n_negative, found)
