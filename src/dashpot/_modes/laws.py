"""The modes of a model whose materials keep their laws, from the nonlinear eigenproblem."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.linalg import LinAlgError
from scipy import sparse

from dashpot._errors import DashpotError, ModelError
from dashpot._linalg.arrays import Array
from dashpot._linalg.certify import Certified
from dashpot._linalg.dense.undamped import undamped_basis
from dashpot._linalg.eigenpairs import Eigenpairs
from dashpot._linalg.memory import require_dense_solve
from dashpot._linalg.nonlinear.frame import Frame, stiffened, whole_frame
from dashpot._linalg.nonlinear.lowest import TIED, LowestRoots
from dashpot._linalg.nonlinear.measure import finished, measured, polished
from dashpot._linalg.nonlinear.proof import proven_zeta
from dashpot._linalg.nonlinear.search import Reach, Roots, with_growing_real_roots
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.rigid import StiffnessRounding
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.threads import one_openblas_thread, threads_for_search
from dashpot._linalg.tolerances import accepted_error
from dashpot._messages import advice, argument, collected_warnings, warn
from dashpot._model.materials.elastic import own_stiffness
from dashpot._model.materials.inner import MOST_NODES, is_rational, n_nodes
from dashpot._model.materials.material import is_strained
from dashpot._model.materials.moduli import LossFactor, at_rest
from dashpot._model.system import System, analysis, materials_of, stored
from dashpot._modes.passivity import is_passive
from dashpot._modes.selection import FEW_NODES, Selection
from dashpot._progress import progress

_DENSE_UP_TO = 100  # DOFs, where only some modes are wanted
_CHECKED_UP_TO = 300  # DOFs, up to which the dense solver takes over from an unproven count
_SEARCHED_UP_TO = 600  # DOFs: every root takes its own factorisations, so the time grows as n⁴

_Flags = tuple[bool, ...]  # one for each material


@dataclass(frozen=True)
class LawSolution:
    """The modes that oscillate, are rigid or grow."""

    solution: Certified
    failures: list[str]
    proven_zeta: Callable[[], float]  # up to which no mode is missing: 1 for all, 0 for none
    is_whole: bool  # whether every mode was sought


def needs_laws(system: System, wanted: Selection) -> bool:
    """Whether inner nodes cannot stand for the materials, or would be too many."""
    if not is_rational(system):
        return True
    if wanted.oscillating and n_nodes(system) and not analysis(system).explicit.is_symmetric:
        # A rotor's relaxations whirl slowly, and inner nodes would pass them off as modes.
        return not wanted.is_all or system.n_dofs <= _SEARCHED_UP_TO
    is_faster = wanted.is_all and system.n_dofs > _CHECKED_UP_TO and not analysis(system).is_large
    return n_nodes(system) > (MOST_NODES if is_faster else FEW_NODES)


def solve_with_laws(system: System, wanted: Selection, method: str) -> LawSolution:
    """By the dense or the sparse solver, as suits the size and the method."""
    if method in ("classical", "low-rank"):
        raise ModelError(
            f"method={method!r} needs constant M, C and K, and this model's materials depend on "
            "frequency. Use method='auto'."
        )
    materials = materials_of(system)
    slack = tuple(not (at_rest(x.modulus) or isinstance(x.modulus, LossFactor)) for x in materials)
    found = _solve(system, wanted, method, slack)
    # A motion that is free at rest still vibrates if it strains a material.
    pairs = found.solution.pairs
    free = pairs.pole_vectors(np.flatnonzero(pairs.poles == 0)).real
    held = tuple(x or is_strained(one, free) for x, one in zip(slack, materials, strict=True))
    return found if held == slack else _solve(system, wanted, method, held)


def _solve(system: System, wanted: Selection, method: str, slack: _Flags) -> LawSolution:
    n = system.n_dofs
    if method != "auto":
        is_sparse = wanted.suits_sparse(system, method)
    else:
        is_few = n > _DENSE_UP_TO and (wanted.count or 0) <= n / 8
        is_sparse = not wanted.is_all and (is_few or n > _SEARCHED_UP_TO)
    if is_sparse:
        found = _solve_lowest(system, wanted, slack)
        if method != "auto" or n > _CHECKED_UP_TO:
            return found
        if not found.failures and found.proven_zeta() == 1:
            return found
    return _solve_dense(system, wanted, slack)


def _held(pencil: Pencil, slack: _Flags) -> Pencil:
    """With some of each material that is slack at rest in K, so that only rigid modes are free."""
    if not any(slack):
        return pencil
    m, rate = pencil.bounds[:, 0], 1.0
    for _ in range(20):
        k = pencil.term_sizes(rate) - rate * (rate * m + pencil.bounds[:, 1])
        both = (m > 0) & (k > 0)
        rate = float(np.sqrt((k[both] / m[both]).min() / len(m))) if both.any() else rate
    return stiffened(pencil, np.abs([x.excess(1j * rate) for x in pencil.materials]) * slack)


def _rounding(system: System, pencil: Pencil) -> StiffnessRounding:
    return StiffnessRounding(pencil.K, pencil.precision, analysis(system).rounding.suspected_digits)


@stored
def _whole_frame(system: System, slack: _Flags) -> Frame:
    solved = analysis(system)
    pencil = _held(solved.whole_pencil, slack)
    if not solved.has_real_modes:
        return whole_frame(pencil, None)
    if pencil is solved.whole_pencil:
        return whole_frame(pencil, solved.basis)
    rounding = _rounding(system, pencil)
    return whole_frame(pencil, undamped_basis(pencil.M, pencil.K, pencil.precision, rounding))


@stored
def _solve_dense(system: System, wanted: Selection, slack: _Flags) -> LawSolution:
    is_constant = all(isinstance(one.modulus, LossFactor) for one in materials_of(system))
    if system.n_dofs > _SEARCHED_UP_TO and not is_constant:
        raise ModelError(
            f"With a modulus that depends on frequency, the dense solver takes {_SEARCHED_UP_TO} "
            f"DOFs, and this model has {system.n_dofs:,}. Ask for the lowest modes with "
            f"{argument('count')}, and leave the method to be chosen."
        )
    require_dense_solve(system.n_dofs, 64)
    with progress("Damped modes", 2) as advance, threads_for_search(system.n_dofs):
        frame = _whole_frame(system, slack)
        advance(1)
        # Only a passive model is sure to have no unstable mode beyond those that are wanted.
        is_whole = wanted.is_all or not (frame.problem.is_passive or system.n_dofs > _DENSE_UP_TO)
        roots = Roots(frame.problem)
        is_sure = roots.search(
            Reach(None, np.inf) if is_whole else Reach(wanted.count, wanted.limit)
        )
        s, y, has_all_growth = with_growing_real_roots(roots)
        pencil, rigid = analysis(system).whole_pencil, frame.coordinates[:, frame.rigid]
        found = _certified(system, pencil, frame, s, frame.motions(s, y), rigid, "nonlinear")
        advance(1)
    n_unlisted = frame.n_buckled - int(np.count_nonzero(s.real > 0))
    _warn_of_unlisted_buckling(n_unlisted)
    is_sure &= has_all_growth and n_unlisted <= 0
    return LawSolution(*found, lambda: float(is_sure), is_whole)


def _warn_of_unlisted_buckling(n_unlisted: int) -> None:
    """A model that buckles only as its materials creep may take years to."""
    if n_unlisted > 0:
        warn(
            f"K is not positive: the model buckles, and {n_unlisted} of its unstable poles are "
            "too fast or too slow to be listed."
            + advice(" real_modes shows the modes that buckle.")
        )


@stored
def _solve_lowest(system: System, wanted: Selection, slack: _Flags) -> LawSolution:
    solved = analysis(system)
    given = solved.pencil
    given = given if sparse.issparse(given.M) else given.stored_as(sparse.csr_array)
    pencil, shifted = _held(given, slack), solved.shifted
    if pencil is not given:
        plain = replace(pencil, materials=(), modal=None)
        shifted = ShiftedPencil(plain, _rounding(system, pencil))
    lowest, reach = LowestRoots(pencil, shifted), Reach(wanted.count, wanted.limit)
    with progress("Damped modes", 1) as advance, one_openblas_thread():
        s, x = lowest.solve(reach, not wanted.oscillating)
        frame, space = lowest.frame, lowest.space
        upper = np.flatnonzero((s.imag > 0) & (np.abs(s) <= wanted.limit))
        n_rigid = 0 if wanted.oscillating else len(frame.rigid)
        upper = upper[: wanted.count and max(wanted.count - n_rigid, 0)]
        kept = np.append(upper, np.flatnonzero(s.imag == 0))
        rigid = space.expanded(frame.coordinates[:, frame.rigid])
        solution, failures = _certified(system, given, frame, s[kept], x[:, kept], rigid, "sparse")
        advance(1)
    space.warn_of_rounding()
    if given.modal is not None and given.is_large and len(upper) + n_rigid > len(given.modal):
        warn(f"In a large model, modal damping acts on the lowest {len(given.modal)} modes only.")
    _warn_of_unlisted_buckling(space.count_buckled() - int(np.count_nonzero(s[kept].real > 0)))
    # A material that is slack at rest leaves no stiffness for the proof to lean on.
    is_provable = pencil is given and frame.problem.is_passive and not failures
    is_counted = wanted.count is not None and len(upper) + n_rigid >= wanted.count
    radius = _gap_after(np.abs(s), len(upper), 0.0 if is_counted else wanted.limit)

    @cache
    def proof() -> float:
        if not is_provable or radius == np.inf or not _is_passive(system):
            return 0.0
        with collected_warnings(), one_openblas_thread(), suppress(LinAlgError, DashpotError):
            return proven_zeta(pencil, shifted, s, x, radius)
        return 0.0

    return LawSolution(solution, failures, proof, False)


def _gap_after(moduli: Array, n_listed: int, limit: float) -> float:
    """A radius clear of the roots, that holds all that could be slower than the listed."""
    if not (top := max(limit, moduli[:n_listed].max(initial=0.0))):
        return float(moduli.min(initial=np.inf) / 2)
    ends = np.append(top, moduli[n_listed:])
    for low, high in pairwise(ends):
        if high > (1 + TIED) * low:
            return float(min(1.1 * low, np.sqrt(low * high)))
    if len(ends) == 1 or limit:
        return float(1.01 * top if len(ends) == 1 else top)
    # The count ends among very many equal modes, and further copies of those do not matter.
    return float((1 - TIED / 10) * top)


def _is_passive(system: System) -> bool:
    """The proof's own factorisation settles K, so only a C that is in doubt needs another."""
    solved = analysis(system)
    pencil = solved.shifted.pencil
    if len(solved.shifted.constraints.rows) or solved.damping.has_negative_term:
        return False
    least = min(pencil.alpha, pencil.beta, *pencil.dampers.coefficients)
    return (pencil.plain is None and least >= 0) or is_passive(system)


def _certified(
    system: System, pencil: Pencil, frame: Frame, s: Array, x: Array, rigid: Array, method: str
) -> tuple[Certified, list[str]]:
    """With the zero poles: two for a rigid mode that no damper feels, and otherwise one."""
    counts = frame.powers[frame.rigid]
    firsts = len(s) + counts.cumsum() - counts
    rows = [(at, -1) for at in np.flatnonzero(s.imag == 0).tolist()]
    rows += [(at, at + 1 if two else -1) for at, two in zip(firsts, counts == 2, strict=True)]
    s, x = np.append(s, np.zeros(counts.sum())), np.hstack([x, rigid.repeat(counts, axis=1)])
    moduli = [at_rest(one.modulus) for one in materials_of(system)]
    own, tolerance = own_stiffness(system), accepted_error(system.precision)
    s, x = finished(pencil, s, x, own, moduli)
    errors = measured(pencil, s, x, frame.problem.lowest)
    if (errors > tolerance).any():
        polished(pencil, s, x, errors, tolerance)
        s, x = finished(pencil, s, x, own, moduli)
        errors = measured(pencil, s, x, frame.problem.lowest)
    worst = errors.max(initial=0.0)
    failures = [f"{method}: backward error {worst:.1e}, above {tolerance:.0e}"]
    solution = Certified(Eigenpairs(s, x), errors, method, None, rows)
    return solution, failures * (not worst <= tolerance)
