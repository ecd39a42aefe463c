"""SLEPc's eigensolvers, run by the Python that has slepc4py: FOLDER N_POLES [SETTINGS].

With settings, in JSON, it runs NLEIGS on a fractional material, which needs the complex build.
"""

import json
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from petsc4py import PETSc
from scipy import sparse
from slepc4py import SLEPc


def symmetric_operators(matrices: list) -> list:
    operators = []
    for A in matrices:
        rows = A.indptr.astype(PETSc.IntType), A.indices.astype(PETSc.IntType), A.data
        operators.append(PETSc.Mat().createAIJ(A.shape, csr=rows))
    for operator in operators:
        operator.setOption(PETSc.Mat.Option.SYMMETRIC, True)
    return operators


def solve(matrices: list, n_poles: int) -> list[complex]:
    operators = symmetric_operators(matrices)
    solver = SLEPc.PEP().create()
    solver.setOperators(operators)
    solver.setType("toar")
    solver.setDimensions(n_poles)
    solver.setTolerances(1e-10)
    solver.setScale(SLEPc.PEP.Scale.SCALAR)
    solver.setTarget(0.0)
    solver.setWhichEigenpairs(SLEPc.PEP.Which.TARGET_MAGNITUDE)
    transform = solver.getST()
    transform.setType("sinvert")
    transform.getKSP().setType("preonly")
    transform.getKSP().getPC().setType("cholesky")
    transform.getKSP().getPC().setFactorSolverType("mumps")
    solver.solve()
    real, imaginary = operators[0].createVecs()
    return [solver.getEigenpair(i, real, imaginary) for i in range(solver.getConverged())]


def rational(numerator: list, denominator: list | None = None):
    function = SLEPc.FN().create()
    function.setType("rational")
    function.setRationalNumerator(numerator)
    if denominator:
        function.setRationalDenominator(denominator)
    return function


def solve_fractional(matrices: list, n_poles: int, settings: dict) -> list[complex]:
    """In λ = (ω / unit)^order. The law is then rational, which suits NLEIGS better than ω or ω²."""
    K, core, M = matrices
    law, unit = settings["law"], settings["unit"]
    scale = sparse.diags_array((K + law["static"] * core).diagonal() ** -0.5)
    scaled = [sparse.csr_array(scale @ A @ scale) for A in (K, law["static"] * core, unit**2 * M)]
    z = (1j * unit * law["time"]) ** law["order"]
    modulus = rational([z * law["glassy"] / law["static"], 1], [z, 1])
    logarithm, power, inertia = (SLEPc.FN().create() for _ in range(3))
    logarithm.setType("log")
    power.setType("exp")
    power.setScale(2 / law["order"], -1)
    inertia.setType("combine")
    inertia.setCombineChildren(SLEPc.FN.CombineType.COMPOSE, logarithm, power)
    options = PETSc.Options()
    for key, value in settings["options"].items():
        options[key] = value
    solver = SLEPc.NEP().create()
    functions = [rational([1]), modulus, inertia]
    solver.setSplitOperator(symmetric_operators(scaled), functions, PETSc.Mat.Structure.DIFFERENT)
    solver.setType("nleigs")
    solver.getRG().setType("interval")
    solver.getRG().setIntervalEndpoints(*settings["region"])
    solver.setTarget(settings["target"])
    solver.setDimensions(n_poles)
    solver.setFromOptions()
    solver.solve()
    found = np.array([solver.getEigenpair(i) for i in range(solver.getConverged())])
    return list(1j * unit * found ** (1 / law["order"]))


if __name__ == "__main__":
    folder, n_poles, *settings = Path(sys.argv[1]), *map(json.loads, sys.argv[2:])
    names = ("K", "core", "M") if settings else "KCM"
    stored = [sparse.load_npz(folder / f"{name}.npz") for name in names]
    runs = []
    for _ in range(2):
        start = perf_counter()
        poles = (solve_fractional if settings else solve)(stored, n_poles, *settings)
        runs.append(perf_counter() - start)
    print(json.dumps({"seconds": min(runs), "poles": [[s.real, s.imag] for s in poles]}))
