"""The slowest roots of a sparse pencil with materials, on a real basis grown from residuals."""

from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import EPS, Array, column_dots, dense, squared_modulus
from dashpot._linalg.nonlinear.corrections import Corrections
from dashpot._linalg.nonlinear.frame import Frame
from dashpot._linalg.nonlinear.measure import residuals, scaled_errors
from dashpot._linalg.nonlinear.projection import Projection
from dashpot._linalg.nonlinear.search import Reach, Roots, with_growing_real_roots
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.sparse.lowest_modes import GUARD, Refinement
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.tolerances import BACKWARD_ERROR

TIED = 1e-3  # relative gap that is too narrow for the outline of a count
_MAX_ROUNDS = 80
_GOAL = 0.9 * BACKWARD_ERROR
_HEAVY = 0.25  # a damping ratio
_PATIENCE = 3  # rounds with no gain, after which rounding is taken to be the limit
_WIDEST_BLOCK = 32
_STARTING_DAMPERS = 48
_NEARLY = 1e-3  # error of the shapes from which the basis is searched, while it is still small
_FIRST_BLOCK = 12


class LowestRoots:
    """A basis, its projected problem and that problem's roots."""

    def __init__(self, pencil: Pencil, shifted: ShiftedPencil) -> None:
        self._projection = Projection(pencil, shifted)
        self.pencil, self.space = pencil, self._projection.space
        self._refinement = Refinement(self.space)
        self._corrections = Corrections(pencil, self.space)
        self._worst = np.inf  # about the largest error of a shape, by its energy
        self.frame: Frame
        self.roots: Roots

    def _project(self) -> None:
        self.frame = self._projection.frame()
        self.roots = Roots(self.frame.problem)

    def _follow(self, n_kept: int) -> None:
        """Project on the larger basis, and move the slowest roots there."""
        s = self.roots.poles[:n_kept]
        motions = self.frame.motions(s, self.roots.vectors[:, :n_kept])
        self._project()
        motions = np.pad(motions, ((0, self.space.size - len(motions)), (0, 0)))
        self.roots.add(s, self.frame.vectors(s, motions))

    def solve(self, reach: Reach, counts_rigid: bool) -> tuple[Array, Array]:
        """The roots within reach and the next few, and then any real ones that grow."""
        space, dampers = self.space, self.space.pencil.dampers
        active = np.flatnonzero(dampers.coefficients)
        space.grow(3 + 3 * (reach.count or 10) // _FIRST_BLOCK, n_random=_FIRST_BLOCK)
        if 0 < len(active) <= _STARTING_DAMPERS:
            space.grow(1, loads=dense(dampers.directions[:, active]))
        self._project()
        history: list[float] = []
        is_searched, started_at, searched_at = False, 0, 0
        for _ in range(_MAX_ROUNDS):
            count = reach.count and max(reach.count - counts_rigid * len(self.frame.rigid), 1)
            wanted = replace(reach, count=count)
            if started_at != space.size and self._start(wanted):
                is_searched = False
            started_at, (n_wanted, n_watched) = space.size, self._watched(wanted)
            is_wider = self._widen(wanted)
            if is_wider or self._correct(n_wanted, n_watched, history):
                self._follow(n_watched)
                is_searched &= not is_wider
                if is_searched or is_wider or self._worst > _NEARLY:
                    continue
            elif is_searched and (searched_at == space.size or not self._may_hide_roots()):
                break
            # Roots that no start led to may have come into the basis since.
            radius = wanted.radius(self.roots.poles, np.inf)
            guard = np.abs(self.roots.poles[: n_watched - 1]).max(initial=0.0)
            if self._search(max(radius, 1.01 * float(guard))):
                history = history[-1:]  # a new root's error says nothing of a stall
            is_searched, searched_at = True, space.size
        s, y = self._with_real_roots(n_watched)
        return s, self._on_dofs(s, y)

    def _search(self, radius: float) -> bool:
        """Find every root of the projection up to this modulus, and say if any is new."""
        n_known = np.count_nonzero(np.abs(self.roots.poles) <= radius)
        self.roots.search(Reach(None, radius))
        return bool(np.count_nonzero(np.abs(self.roots.poles) <= radius) > n_known)

    def _may_hide_roots(self) -> bool:
        """Whether corrections are apt to bring in roots of their own: copies, or heavy ones."""
        s = self.roots.poles
        is_repeated = np.abs(np.diff(s)) <= TIED * np.abs(s[1:])
        is_heavy = -s.real > _HEAVY * np.abs(s)
        return bool(is_repeated.any() or is_heavy.any() or not self.frame.problem.is_passive)

    def _watched(self, wanted: Reach) -> tuple[int, int]:
        """How many roots are wanted, and how many to follow: copies of the last, and the guards."""
        moduli = np.abs(self.roots.poles)
        n_wanted = int(np.count_nonzero(moduli[: wanted.count] <= wanted.limit))
        n_tied = np.count_nonzero(moduli <= (1 + TIED) * moduli[:n_wanted].max(initial=0.0))
        return n_wanted, min(int(n_tied), n_wanted + _WIDEST_BLOCK) + GUARD

    def _with_real_roots(self, n_watched: int) -> tuple[Array, Array]:
        s, y, _ = with_growing_real_roots(self.roots)
        is_kept = (np.arange(len(s)) < n_watched) | (s.imag == 0)
        return s[is_kept], y[:, is_kept]

    def _start(self, wanted: Reach) -> bool:
        """Seek roots if the wanted ones or their guards are too few, and say if any were found."""
        roots, before = self.roots, len(self.roots.poles)
        solve = roots.solve_quadratic if roots.problem.is_quadratic else roots.climb
        if not before:
            solve(replace(wanted, count=wanted.count and wanted.count + GUARD))
        for _ in range(2):  # the new ones may be copies, and need guards of their own
            if len(roots.poles) < (n_watched := self._watched(wanted)[1]):
                solve(Reach(n_watched + GUARD, np.inf))
        return len(roots.poles) > before

    def _on_dofs(self, s: Array, y: Array) -> Array:
        x = self.space.expanded(self.frame.motions(s, y))
        if len(self.space.constraints.rows):
            self.space.constraints.balance(x, residuals(self.pencil, s, x))
        return x

    def _widen(self, wanted: Reach) -> bool:
        """Damping only raises a root's modulus, so the basis needs the undamped modes up to it."""
        space, poles = self.space, self.roots.poles
        radius = wanted.radius(poles, np.inf)
        if self.pencil.has_real_modes:
            rates = np.sqrt(np.abs(space.ritz().stiffness[: space.ritz().n_modes]))
        else:
            rates = space.rates()
        n_below = int(np.count_nonzero(rates <= radius))
        is_short = 2.5 * n_below + 8 > space.size
        if is_short or self._refinement.may_hide_copies(rates[: n_below + 1], n_below + 2):
            n_random = 4 if is_short else space.n_random
            return self._refinement.widen(min(n_below, space.size), n_random)
        return False

    def _correct(self, n_wanted: int, n_watched: int, history: list[float]) -> bool:
        """Add the deflections under the residuals. False if none needs it, or none helps."""
        space, pencil = self.space, self.pencil
        s, y = self._with_real_roots(n_watched)
        if not len(s):
            return False
        is_guard, x = (np.arange(len(s)) >= n_wanted) & (s.imag > 0), self._on_dofs(s, y)
        missed, sizes = residuals(pencil, s, x), pencil.term_sizes(np.abs(s))
        errors, squares = scaled_errors(sizes, x, missed), squared_modulus(x)
        # On a fine mesh K dwarfs the inertia, and a small backward error alone would say little.
        moving = np.abs(s) ** 2 * (pencil.bounds[:, 0] @ squares) / column_dots(sizes, squares)
        self._worst = float((errors / np.sqrt(moving))[~is_guard].max(initial=0.0))
        # With symmetry, a pole's error is the square of its shape's.
        goals = 5e-7 * np.sqrt(moving) if pencil.is_symmetric else 1e-7 * moving
        goals = np.clip(goals, 20 * EPS, _GOAL) * (slack := np.where(is_guard, 1e5, 1))
        if not len(behind := np.flatnonzero(errors > goals)):
            return False
        history.append(float(np.log(np.maximum(errors / goals, 1)).sum()))
        is_stalled = len(history) > _PATIENCE and history[-1] > min(history[:-_PATIENCE]) - 0.7
        if is_stalled and (errors < (_GOAL + 10 * pencil.precision) * slack).all():
            return False
        behind = behind[:_WIDEST_BLOCK]
        diagonals = np.abs(np.einsum("jii->ji", self.frame.problem.matrices[2:]))
        energies = diagonals[:, (self.frame.powers == 0) & (diagonals[0] > 0)]
        self._corrections.aim(float(np.median(np.abs(s[behind]))), energies)
        shares, before = 0.2 * goals[behind] / errors[behind], space.size
        motions = self._corrections.under(missed[:, behind], s[behind], shares)
        motions /= np.sqrt(space.weights @ squared_modulus(motions))
        parts = np.ascontiguousarray(motions).view(float)
        # The corrections share a few directions, and only those need a place in the basis.
        values, rotation = np.linalg.eigh(parts.T @ (space.weights[:, None] * parts))
        space.include(parts @ rotation[:, values > 1e-6 * values[-1]])
        return space.size > before
