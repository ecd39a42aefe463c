"""The slowest roots of a sparse pencil with materials, on a real basis grown from residuals."""

from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import EPS, Array, column_dots, dense, squared_modulus
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Factor
from dashpot._linalg.nonlinear.frame import Frame, general_frame, modal_frame
from dashpot._linalg.nonlinear.measure import residuals, scaled_errors
from dashpot._linalg.nonlinear.search import Reach, Roots, with_growing_real_roots
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.sparse.lowest_modes import GUARD, Refinement
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.sparse.subspace import Subspace

_MAX_ROUNDS = 80
_PATIENCE = 3  # rounds with no gain, after which rounding is taken to be the limit
_WIDEST_BLOCK = 32
_STARTING_DAMPERS = 48
_STIFFER = 4.0  # than in the factor: a material for which another factor pays


class LowestRoots:
    """A basis, its projected problem and that problem's roots."""

    def __init__(self, pencil: Pencil, shifted: ShiftedPencil) -> None:
        self.pencil, self.space = pencil, Subspace(shifted)
        self._refinement = Refinement(self.space)
        self._parts = np.zeros((len(pencil.materials), 0, 0))
        self._factor: Factor | None = None
        self._factored = np.zeros(len(pencil.materials))  # the materials' excess in that factor
        self.frame: Frame
        self.roots: Roots

    def projections(self) -> Array:
        """M, C, K and each material's K on the basis."""
        space, own, old = self.space, self.space.pencil, self._parts.shape[1]
        if added := space.size - old:
            new = space.expanded(np.eye(space.size, added, -old))
            self._parts = np.pad(self._parts, ((0, 0), (0, added), (0, added)))
            for part, term in zip(self._parts, self.pencil.materials, strict=True):
                part[:, old:] = space.projected(term.K @ new)
                part[old:, :old] = part[:old, old:].T
        C = own.alpha * space.M + own.beta * space.K + (0 if own.plain is None else space.plain)
        for terms in (own.dampers, self.pencil.modal):
            if terms is not None and len(terms):
                C += LowRank(space.projected(terms.directions), terms.coefficients).matrix()
        return np.array([space.M, C, space.K, *self._parts])

    def _project(self) -> None:
        space, matrices = self.space, self.projections()
        if self.pencil.has_real_modes:
            Y = space.ritz().coordinates
            matrices = Y.T @ matrices @ Y
            matrices[0], matrices[2] = np.diag(space.ritz().mass), np.diag(space.ritz().stiffness)
            self.frame = modal_frame(self.pencil, matrices, Y, space.expanded)
        else:
            self.frame = general_frame(self.pencil, matrices, space.expanded)
        self.roots = Roots(self.frame.problem)

    def _follow(self, n_kept: int) -> None:
        """Project on the larger basis, and move the slowest roots there."""
        s = self.roots.poles[:n_kept]
        motions = self.frame.motions(s, self.roots.vectors[:, :n_kept])
        self._project()
        motions = np.pad(motions, ((0, self.space.size - len(motions)), (0, 0)))
        self.roots.add(s, self.frame.vectors(s, motions))

    def solve(self, reach: Reach, n_rigid_rows: int = 1) -> tuple[Array, Array]:
        """The roots within reach and their motions. A rigid mode takes so many of the count."""
        space, dampers = self.space, self.space.pencil.dampers
        active = np.flatnonzero(dampers.coefficients)
        self._refinement.start(reach.count or 10)
        if 0 < len(active) <= _STARTING_DAMPERS:
            space.grow(1, loads=dense(dampers.directions[:, active]))
        self._project()
        history: list[float] = []
        is_searched = False
        for _ in range(_MAX_ROUNDS):
            left = reach.count and max(reach.count - n_rigid_rows * len(self.frame.rigid), 1)
            wanted = replace(reach, count=left)
            if not len(self.roots.poles) and not is_searched:
                self._start(wanted)
            n_wanted = np.count_nonzero(np.abs(self.roots.poles[:left]) <= reach.limit)
            n_watched, before = int(n_wanted) + GUARD, space.size
            if self._widen(wanted) or self._correct(int(n_wanted), history):
                self._follow(n_watched)
                is_searched = False
                if len(self.roots.poles) < n_watched and space.size < 1.5 * before + 40:
                    self._start(wanted)
            elif is_searched:
                break
            else:
                # Roots that no start led to may have come into the basis since.
                self.roots.search(wanted)
                is_searched, history = True, history[-1:]
        s, y = with_growing_real_roots(self.roots)
        return s, self._on_dofs(s, y)

    def _start(self, wanted: Reach) -> None:
        """The wanted roots and their guards, with no proof that they are all."""
        wider = replace(
            wanted, count=wanted.count and wanted.count + GUARD, limit=1.2 * wanted.limit
        )
        is_quadratic = self.frame.problem.is_quadratic
        (self.roots.solve_quadratic if is_quadratic else self.roots.climb)(wider)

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

    def _correct(self, n_wanted: int, history: list[float]) -> bool:
        """Add the deflections under the residuals. False if none needs it, or none helps."""
        space, pencil = self.space, self.pencil
        s, y = with_growing_real_roots(self.roots)
        is_guard = (np.arange(len(s)) >= n_wanted) & (s.imag > 0)
        top = np.abs(self.roots.poles[: n_wanted + GUARD]).max(initial=0.0) or np.inf
        watched = np.flatnonzero((np.abs(s) <= top) & (is_guard.cumsum() <= GUARD) | (s.imag == 0))
        if not len(watched):
            return False
        s, is_guard, x = s[watched], is_guard[watched], self._on_dofs(s[watched], y[:, watched])
        missed, sizes = residuals(pencil, s, x), pencil.term_sizes(np.abs(s))
        errors, squares = scaled_errors(sizes, x, missed), squared_modulus(x)
        # On a fine mesh K dwarfs the inertia, and a small backward error alone would say little.
        moving = np.abs(s) ** 2 * (pencil.bounds[:, 0] @ squares) / column_dots(sizes, squares)
        goals = np.clip(1e-6 * moving, 20 * EPS, 2e-12) * np.where(is_guard, 1e5, 1)
        if not len(behind := np.flatnonzero(errors > goals)):
            return False
        history.append(float(np.log(np.maximum(errors / goals, 1)).sum()))
        is_stalled = len(history) > _PATIENCE and history[-1] > min(history[:-_PATIENCE]) - 0.7
        if is_stalled and errors[~is_guard].max(initial=0.0) < 2e-12 + 10 * pencil.precision:
            return False
        behind = behind[:_WIDEST_BLOCK]
        self._aim(np.abs(s[behind]))
        root = np.sqrt(space.weights)[:, None]
        scaled = missed[:, behind] / root
        scaled /= np.sqrt(squared_modulus(scaled).sum(axis=0))
        scaled = np.ascontiguousarray(scaled).view(float)
        values, rotation = np.linalg.eigh(scaled.T @ scaled)
        leading = np.flatnonzero(values > 1e-3 * values[-1])[-_WIDEST_BLOCK:]
        return space.grow(1, loads=root * (scaled @ rotation[:, leading]), factor=self._factor) > 0

    def _aim(self, rates: Array) -> None:
        """Factorise again if a material is far stiffer at these rates than in the factor."""
        space, laws, ritz = self.space, self.pencil.materials, self.frame.problem.matrices
        moduli = np.array([np.abs(law.excess(1j * np.median(rates))) for law in laws])
        is_flexible = self.frame.powers == 0
        k, *parts = np.abs(np.einsum("jii->ji", ritz[2:]))[:, is_flexible]
        ratios = (k + moduli @ parts) / np.maximum(k + self._factored @ parts, np.finfo(float).tiny)
        if (self._factor is not None and ratios.max() < _STIFFER**2) or ratios.max() < _STIFFER:
            return
        K = sum((g * law.K for g, law in zip(moduli, laws, strict=True)), space.pencil.K)
        space.shifted.make_room()
        matrix, is_symmetric = K + space.shift**2 * space.pencil.M, self.pencil.has_real_modes
        try:
            self._factor = factorise(matrix, is_symmetric=is_symmetric)
        except np.linalg.LinAlgError:
            return
        self._factored = moduli
