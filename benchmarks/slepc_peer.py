"""SLEPc's polynomial eigensolver, run by the Python that has slepc4py: FOLDER N_POLES."""

import json
import sys
from pathlib import Path
from time import perf_counter

from petsc4py import PETSc
from scipy import sparse
from slepc4py import SLEPc


def solve(matrices: list, n_poles: int) -> list[complex]:
    operators = [
        PETSc.Mat().createAIJ(A.shape, csr=(A.indptr, A.indices, A.data)) for A in matrices
    ]
    for operator in operators:
        operator.setOption(PETSc.Mat.Option.SYMMETRIC, True)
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


if __name__ == "__main__":
    stored = [sparse.load_npz(Path(sys.argv[1], f"{name}.npz")) for name in "KCM"]
    for A in stored:
        A.indptr, A.indices = A.indptr.astype(PETSc.IntType), A.indices.astype(PETSc.IntType)
    runs = []
    for _ in range(2):
        start = perf_counter()
        poles = solve(stored, int(sys.argv[2]))
        runs.append(perf_counter() - start)
    print(json.dumps({"seconds": min(runs), "poles": [[s.real, s.imag] for s in poles]}))
