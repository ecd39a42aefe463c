"""The slowest poles of a large sparse system, converged on the full model."""

from dataclasses import dataclass, replace

import numpy as np

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import Array, column_dots, dense, unit_diagonal_scale
from dashpot._linalg.certify import Certified, certify
from dashpot._linalg.dense.classical import scalar_roots
from dashpot._linalg.eigenpairs import Eigenpairs
from dashpot._linalg.pencil import LowRank, Pencil, quadratic
from dashpot._linalg.sparse.lowest_modes import GUARD, Refinement, lowest_modes, starts_from_dampers
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._linalg.tolerances import accepted_error
from dashpot._messages import advice, collected_warnings, warn
from dashpot._model.system import System, analysis, stored
from dashpot._modes.chooser import solve_all
from dashpot._modes.pairing import pair_real_poles
from dashpot._modes.selection import Selection
from dashpot._modes.sparse.projection import Projection, project
from dashpot._progress import progress

_SEARCHES = 4
_CONVERGED = 1e-10  # relative change of the poles in one round


@dataclass(frozen=True)
class _Trial:
    """Ritz pairs: each row's slower pole, lowest first, and then the partners of real ones."""

    poles: Array
    vectors: Array
    partners: Array  # for each row, its partner's position or −1
    n_wanted: int  # rows; the others are guards

    def reach(self, count: int | None, limit: float) -> float:
        """The rate below which the wanted rows claim to hold every pole."""
        if self.n_wanted == count or limit == np.inf:
            return float(np.abs(self.poles[: self.n_wanted]).max(initial=0.0))
        return limit


class _ModalFactors:
    """Holds modal damping still once the poles have converged.

    It acts on the basis's own modes, and the highest of those change with every new vector. The
    poles soon cease to feel that, but their residuals would chase it without end.
    """

    def __init__(self) -> None:
        self.held: LowRank | None = None
        self._poles = np.zeros(0)

    def accepts(self, projection: Projection, trial: _Trial) -> bool:
        """False if the held factors have gone stale, as when a new mode has come in."""
        poles, moved = trial.poles[: trial.n_wanted], np.inf
        if len(poles) == len(self._poles) > 0:
            gaps = np.abs(poles[:, None] - self._poles)
            nearest = np.maximum(gaps.min(axis=0), gaps.min(axis=1))
            moved = float((nearest / np.maximum(np.abs(poles), np.finfo(float).tiny)).max())
        if self.held is None:
            self._poles = poles
            self.held = projection.pencil.modal if moved < _CONVERGED else None
        elif moved > 100 * _CONVERGED:
            self.held, self._poles = None, np.zeros(0)
            return False
        return True


@stored
def solve_lowest(system: System, wanted: Selection) -> tuple[Certified, list[str]]:
    """The rows with the slowest poles, and what is wrong with them if anything is."""
    law, count, limit = analysis(system).damping, wanted.count, wanted.limit
    if law.needs_modes:
        analysis(system).require_real_modes()
    with progress("Damped modes", 3) as advance:
        space = Subspace(analysis(system).shifted)
        pencil, refinement, is_confirmed = space.pencil, Refinement(space), False
        # An overdamped mode may have a slower pole than the modes below it.
        if len(overdamped := np.flatnonzero(np.array(law.zeta) > 1)):
            lowest_modes(space, int(overdamped[-1]) + 1)
        is_active = pencil.dampers.coefficients != 0
        is_classical = pencil.has_real_modes and pencil.plain is None and not is_active.any()
        if is_classical:
            undamped = lowest_modes(space, count, limit**2)
            is_confirmed = undamped.is_confirmed
        elif starts_from_dampers(pencil):
            directions = pencil.dampers.directions[:, np.flatnonzero(is_active)]
            refinement.start(count or 20, dense(directions))
        else:
            refinement.start_damped(count, limit, wanted.oscillating)
        advance(1)
        projection, trial = _converged(system, space, refinement, wanted)
        if wanted.oscillating and pencil.has_real_modes:
            # Modes that only relax may have used up the count, or hide how far the basis reaches.
            top = _oscillation_limit(pencil, trial, wanted)
            if is_classical or len(trial.partners) < trial.n_wanted + GUARD:
                is_confirmed = lowest_modes(space, None, top**2).is_confirmed and is_classical
                projection, trial = _converged(system, space, refinement, wanted)
        n_missing = 0 if wanted.oscillating else _missing_slow_poles(space, trial, count, limit)
        for attempt in range(_SEARCHES):
            if not n_missing or not (
                (attempt == 1 and refinement.seek_buckled()) or refinement.seek_slow(n_missing)
            ):
                break
            projection, trial = _converged(system, space, refinement, wanted)
            n_missing = _missing_slow_poles(space, trial, count, limit)
        if is_confirmed and not wanted.oscillating and trial.n_wanted > len(undamped.eigenvalues):
            # Overdamped modes above the limit have poles below it.
            is_confirmed = lowest_modes(space, trial.n_wanted + 1).is_confirmed
        advance(1)
        solution = _certified(system, projection, trial)
        advance(1)
    failures = []
    crowd = None if wanted.oscillating else _skipped_crowd(system, space, trial.reach(count, limit))
    if crowd is not None:
        problem = f"the highest modes are overdamped, with a crowd of slow poles near {-crowd:.4g}"
        if law.needs_modes:
            warn(f"The table lists the lowest modes only: {problem}.")
        else:
            top = crowd / (2 * np.pi)
            failures.append(f"sparse: {problem}, so ask only for modes below {top:.4g} Hz")
    if n_missing:
        failures.append(f"sparse: {n_missing} more slow real poles exist, so ask for fewer modes")
    if not is_classical:
        space.warn_of_rounding()
    n_unlisted = space.count_buckled() - np.count_nonzero(solution.pairs.poles.real > 0)
    if n_unlisted > 0:
        warn(
            f"K is not positive: the model buckles, and {n_unlisted} of its unstable poles are "
            "faster than those listed." + advice(" real_modes shows the modes that buckle.")
        )
    worst, tolerance = solution.errors.max(initial=0.0), accepted_error(system.precision)
    if not worst <= tolerance:
        failures.append(f"sparse: backward error {worst:.1e} with {space.size} basis vectors")
    return replace(solution, is_complete=is_confirmed and crowd is None and not failures), failures


def _oscillation_limit(pencil: Pencil, trial: _Trial, wanted: Selection) -> float:
    """The undamped frequency up to which modes are needed. Past 2/β, none oscillates."""
    if trial.n_wanted == wanted.count:
        return (1 + 1e-6) * trial.reach(wanted.count, wanted.limit)
    return min(wanted.limit, 2 / pencil.beta if pencil.beta > 0 else np.inf)


def _converged(
    system: System, space: Subspace, refinement: Refinement, wanted: Selection
) -> tuple[Projection, _Trial]:
    n_rows, modal = -1, _ModalFactors()
    while True:
        projection = project(system, space, modal.held)
        trial = _trial(space, projection, wanted)
        if not modal.accepts(projection, trial):
            continue
        s, x, rows = trial.poles, trial.vectors, len(trial.partners)
        if not rows and wanted.oscillating:
            return projection, trial
        # A partner far beyond the slow poles is out of the basis's reach, and is not chased.
        chased = np.flatnonzero(np.abs(s) <= 1.5 * np.abs(s[:rows]).max(initial=0.0))
        is_guard = (chased >= max(trial.n_wanted, 1)) & (chased < rows)
        if not len(space.constraints.rows):  # otherwise every vector needs its multipliers
            s, x, chased = s[chased], x.take(chased, axis=1), np.arange(len(chased))
        residuals = projection.pencil.apply(s, x)
        if projection.rigid_noise is not None:
            residuals -= projection.rigid_noise.apply(x) * (1 + space.pencil.beta * s)
        space.constraints.balance(x, residuals, 1 + space.pencil.beta * s)
        if refinement.correct(np.abs(s[chased]), x[:, chased], residuals[:, chased], is_guard):
            continue
        values = np.abs(s[:rows])
        if space.pencil.has_real_modes:
            values = space.ritz().stiffness[: trial.n_wanted + 1]
        is_short = n_rows < rows < trial.n_wanted + GUARD
        may_hide = refinement.may_hide_copies(values, (wanted.count or trial.n_wanted) + 1)
        if not (is_short or may_hide) or not refinement.widen(rows, space.n_random):
            return projection, trial
        n_rows = rows


def _trial(space: Subspace, projection: Projection, wanted: Selection) -> _Trial:
    count, limit = wanted.count, wanted.limit
    with collected_warnings():
        solution, failures = solve_all(projection.system, "auto")
    if solution is None:
        raise AccuracyError(f"The projected problem was not solved ({'; '.join(failures)}).")
    # Barely massive basis vectors make the count of modes unsure, so shapes alone decide partners.
    # A buckled mode's two poles have no energy to compare, and need the count.
    is_all_massive = space.pencil.M.diagonal().all() and solution.n_pairs == space.size
    if not (is_all_massive or (space.pencil.has_real_modes and (space.ritz().stiffness < 0).any())):
        solution = replace(solution, n_pairs=None)
    poles = solution.pairs.poles
    upper = np.flatnonzero(poles.imag > 0)
    real = np.zeros((0, 2), dtype=int)
    if not wanted.oscillating:
        real = pair_real_poles(analysis(projection.system).pencil, solution)
        real = _with_rigid_partners(projection.system, solution.pairs, real)
    is_swapped = (real[:, 1] >= 0) & (np.abs(poles[real[:, 1]]) < np.abs(poles[real[:, 0]]))
    real[is_swapped] = real[is_swapped, ::-1]
    rows = np.vstack([np.column_stack([upper, np.full(len(upper), -1)]), real])
    rows = rows[np.argsort(np.abs(poles[rows[:, 0]]), kind="stable")]
    n_wanted = min(int((np.abs(poles[rows[:, 0]]) <= limit).sum()), count or len(rows))
    rows = rows[: n_wanted + GUARD]
    has_partner = (rows[:, 1] >= 0) & (np.arange(len(rows)) < n_wanted)
    index = np.append(rows[:, 0], rows[has_partner, 1])
    partners = np.where(has_partner, len(rows) - 1 + np.cumsum(has_partner), -1)
    vectors = space.expanded(projection.coordinates @ solution.pairs.pole_vectors(index))
    return _Trial(poles[index], vectors.astype(complex), partners, n_wanted)


def _with_rigid_partners(small: System, pairs: Eigenpairs, real: Array) -> Array:
    """Give each lone zero pole with mass the lone fast pole that moves most like a rigid body.

    The shapes of several rigid modes are any mixture, so they need not resemble their partners'.
    """
    lone = np.flatnonzero(real[:, 1] < 0)
    s = pairs.poles[real[lone, 0]].real
    if s.all():
        return real
    x = pairs.pole_vectors(real[lone, 0]).real
    inertia, viscous, _ = analysis(small).pencil.products(x)
    m, c = column_dots(x, inertia), column_dots(x, viscous)
    zeros, fast = np.flatnonzero((s == 0) & (m > 0)), np.flatnonzero((s != 0) & (2 * s * m + c < 0))
    rigid = pairs.pole_vectors(np.flatnonzero(pairs.poles == 0)).real
    overlap = rigid.T @ inertia[:, fast]
    share = column_dots(overlap, np.linalg.pinv(rigid.T @ small.M @ rigid) @ overlap) / m[fast]
    fast = fast[np.argsort(-share, kind="stable")][: len(zeros)]
    real[lone[zeros[: len(fast)]], 1] = real[lone[fast], 0]
    return np.delete(real, lone[fast], axis=0)


def _certified(system: System, projection: Projection, trial: _Trial) -> Certified:
    """Measure the wanted rows on the model as it was given, and drop unconverged partners."""
    k, pencil = trial.n_wanted, analysis(system).explicit
    if projection.pencil.modal is not None:
        pencil = pencil.with_modal(projection.pencil.modal)
    paired = np.flatnonzero(trial.partners >= 0)
    index = np.append(np.arange(k), trial.partners[paired])
    pairs = Eigenpairs(trial.poles[index], trial.vectors.take(index, axis=1))
    moduli = np.where(
        pairs.poles == 0, np.abs(trial.poles).max(initial=0.0) or 1.0, np.abs(pairs.poles)
    )
    solution = certify(pencil, pairs, "sparse", None, moduli)
    is_kept = (np.arange(len(index)) < k) | (solution.errors <= accepted_error(system.precision))
    partners = np.full(k, -1)
    partners[paired[is_kept[k:]]] = np.arange(k, is_kept.sum())
    rows = [(row, int(partners[row])) for row in np.flatnonzero(pairs.poles[:k].imag == 0).tolist()]
    kept = Eigenpairs(solution.pairs.poles[is_kept], solution.pairs.vectors[:, is_kept])
    return replace(solution, pairs=kept, errors=solution.errors[is_kept], real_rows=rows)


def _missing_slow_poles(space: Subspace, trial: _Trial, count: int | None, limit: float) -> int:
    """How many negative motions of Q(−r) = r²M − rC + K the basis lacks, at the last rate r.

    Each is a real pole slower than r. A stiff, heavily damped part has such poles, and neither
    low modes nor their residuals need touch it. A few dampers are in the basis from the start.
    """
    pencil = space.pencil
    if not pencil.has_real_modes or starts_from_dampers(pencil):
        return 0
    rate = (1 - 1e-4) * trial.reach(count, limit)
    if not space.shift < rate < np.inf or rate * pencil.beta >= 1:
        return 0
    matrix = pencil.at(-rate)
    matrix = matrix if pencil.is_symmetric else (matrix + matrix.T) / 2
    n_negative = space.shifted.factor_of(matrix)[1]
    if not n_negative:
        return 0
    damping = LowRank(space.projected(pencil.dampers.directions), pencil.dampers.coefficients)
    small = pencil.alpha * space.M + pencil.beta * space.K + damping.matrix()
    small = quadratic(-rate, space.M, small + (0 if space.plain is None else space.plain), space.K)
    basis = space.ritz().coordinates
    small = basis.T @ (small + small.T) @ basis
    scale = unit_diagonal_scale(small.diagonal())
    return max(n_negative - int((np.linalg.eigvalsh(small * scale[:, None] * scale) < 0).sum()), 0)


def _skipped_crowd(system: System, space: Subspace, reach: float) -> float | None:
    """The rate of overdamped high modes' slow poles, which no low basis holds, if within reach."""
    m, _, k = space.pencil.bounds.T
    if not m.any():
        return None
    highest = np.array([(k[m > 0] / m[m > 0]).max()])
    rate = space.pencil.alpha + space.pencil.beta * highest
    rate += analysis(system).damping.modal_rates(np.repeat(highest, len(m)))[-1]
    slow = abs(scalar_roots(np.ones(1), rate, highest)[0][0])
    slow = min(slow, 1 / space.pencil.beta) if space.pencil.beta > 0 else slow
    return None if rate[0] ** 2 < 4 * highest[0] or slow >= (1 - 1e-9) * reach else float(slow)
