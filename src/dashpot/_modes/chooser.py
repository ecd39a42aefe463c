"""Choose the dense solver, check its answer, and fall back on a safer one."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import dense
from dashpot._linalg.certify import Certified, certify, certify_modal
from dashpot._linalg.dense.classical import (
    NormalModes,
    is_plainly_coupled,
    normal_modes,
    solve_classical,
)
from dashpot._linalg.dense.linearised import Linearised
from dashpot._linalg.dense.low_rank import is_low_rank_cheaper, solve_low_rank
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.polish import polished
from dashpot._linalg.dense.staircase import SingularPencilError, null_vectors
from dashpot._linalg.dense.state_matrix import solve_state_matrix
from dashpot._linalg.dense.undamped import split_mass
from dashpot._linalg.eigenpairs import Eigenpairs, NotSolvedError
from dashpot._linalg.tolerances import BACKWARD_ERROR, accepted_error
from dashpot._model.system import System, analysis, stored

METHODS = ("auto", "classical", "low-rank", "general", "qz", "sparse")
SMALL = 40  # DOFs; up to here one LAPACK call beats an iteration driven from Python
_WELL_SCALED = 1e4  # ratio of the fastest rate to the slowest
_COSTLY_DAMPERS = 16  # with more, the iteration takes 10 to 100 times as long as LAPACK

_Attempt = Callable[[], tuple[Certified, float]]


@stored
def normal_modes_of(system: System) -> NormalModes:
    """The normal modes of a system that has a modal form, with the verdict on its damping."""
    form = analysis(system).modal_form
    assert form is not None
    return normal_modes(form)


@stored
def solve_all(system: System, method: str) -> tuple[Certified | None, list[str]]:
    """The first solution that passes, with no failures; else the best, and why each failed."""
    best: Certified | None = None
    failures = []
    for name, attempt in _attempts(system, method):
        try:
            solution, tolerance = attempt()
        except (NotSolvedError, np.linalg.LinAlgError) as reason:
            failures.append(f"{name}: {reason}")
            continue
        solution = polished(analysis(system).whole_pencil, solution, tolerance)
        worst = solution.errors.max(initial=0.0)
        if worst <= tolerance:
            return solution, []
        failures.append(f"{name}: backward error {worst:.1e}, above {tolerance:.0e}")
        if best is None or worst < best.errors.max():
            best = solution
    return best, failures


def _attempts(system: System, method: str) -> Iterator[tuple[str, _Attempt]]:
    """The solvers that apply, fastest first."""
    form = analysis(system).modal_form if method != "qz" else None
    if form is None and method in ("classical", "low-rank"):
        raise ModelError(
            f"method={method!r} needs symmetric M and K, with a mass or a spring on every motion. "
            "Use method='auto'."
        )
    if form is not None:
        for name in _modal_order(system, form, method):
            yield name, partial(_solve_modal, system, form, name)
    linearised = cache(partial(linearise, system))
    if form is None and method != "qz":
        yield "general", lambda: _solve_linearised(system, linearised(), "general")
    yield "qz", lambda: _solve_linearised(system, linearised(), "qz")


def _modal_order(system: System, form: ModalForm, method: str) -> list[str]:
    if method == "classical" and not normal_modes_of(system).is_classical:
        raise ModelError(
            "method='classical' would ignore the coupling between this system's modes. "
            "Use method='auto'."
        )
    if method == "low-rank" and form.factored() is None:
        raise ModelError(
            "method='low-rank' needs classical damping plus dampers on a few DOFs, and C is not "
            "of that kind. Use method='auto'."
        )
    n = len(form.mass)
    has_few_dampers = form.rest is None and is_low_rank_cheaper(form, len(form.signs))
    if method == "auto":
        is_low_rank_first = has_few_dampers if n > SMALL else _is_badly_scaled(form)
    else:
        is_low_rank_first = method != "general"
    order = ["low-rank", "general"] if is_low_rank_first else ["general", "low-rank"]
    has_too_many = form.rest is not None or (len(form.signs) ** 2 > 16 * n and not has_few_dampers)
    if method == "auto" and n > SMALL and has_too_many:
        order.remove("low-rank")  # with this many dampers even QZ is faster
    if (
        method in ("auto", "classical")
        and not is_plainly_coupled(form)
        and normal_modes_of(system).is_classical
    ):
        order.insert(0, "classical")
    return order


def _is_badly_scaled(form: ModalForm) -> bool:
    """Whether a small model is worth the iteration, which costs more with every damper."""
    return _spread(form) > _WELL_SCALED ** (2 if len(form.signs) > _COSTLY_DAMPERS else 1)


def _spread(form: ModalForm) -> float:
    """The state matrix resolves slow poles only to the rounding of its fastest rate."""
    if form.n_modes < len(form.mass):
        return np.inf  # dampers on massless DOFs add rates that the modes do not show
    rates = np.sqrt(np.abs(form.stiffness))
    lowest, damping = rates[rates > 0].min(initial=np.inf), np.abs(form.D).max()
    return float((rates.max() + damping) / lowest * max(1.0, damping / lowest))


def _solve_modal(system: System, form: ModalForm, method: str) -> tuple[Certified, float]:
    pairs: Eigenpairs
    if method == "classical":
        pairs = solve_classical(form, normal_modes_of(system))
    else:
        solve = solve_low_rank if method == "low-rank" else solve_state_matrix
        pairs = solve(form)
    # Rigid modes, symmetry, massless motions and the form of C are all judged at that precision.
    return certify_modal(form, pairs, method), accepted_error(system.precision)


def _solve_linearised(system: System, problem: Linearised, method: str) -> tuple[Certified, float]:
    pairs = problem.solve_qz() if method == "qz" else problem.solve_standard()
    n_modes = problem.mass_rank
    if n_modes < system.n_dofs and analysis(system).has_real_modes:
        n_modes = len(analysis(system).basis.eigenvalues)  # less one for each Lagrange multiplier
    solution = certify(analysis(system).whole_pencil, pairs, method, n_modes)
    return solution, accepted_error(system.precision) if problem.has_zero_poles else BACKWARD_ERROR


def linearise(system: System) -> Linearised:
    """The problem for the general solvers; a ModelError if it has no solution."""
    pencil = analysis(system).whole_pencil
    try:
        problem = Linearised(pencil)
    except SingularPencilError:
        raise _mechanism_error(system) from None
    if pencil.has_symmetric_mass:
        split_mass(dense(pencil.M), pencil.precision)  # refuses negative mass
    return problem


def _mechanism_error(system: System) -> ModelError:
    """Name the DOFs of a motion that nothing resists."""
    terms = [dense(matrix) for matrix in (system.M, system.C, system.K)]
    blend = sum(term / np.abs(term).max() for term in terms if term.any())
    return analysis(system).explicit.mechanism_error(null_vectors(np.asarray(blend), 1)[:, 0])
