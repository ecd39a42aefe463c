"""Solve all the models of a sweep in one basis, which grows where the full model asks for it.

Two checks are made at every value. The residuals of each pole's left and right vectors bound its
error. And the motions outside the basis must be too stiff to have a pole among the wanted ones.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from dashpot._design.sweep.family import Family
from dashpot._design.sweep.solvers.equations import (
    Equations,
    equations_of,
    typical_ratio,
    with_constant_matrices,
)
from dashpot._design.sweep.solvers.projected import RitzPoles, own_rounding, ritz_poles
from dashpot._design.sweep.solvers.spectrum import GUARD, Spectrum, shape_metric
from dashpot._linalg.arrays import EPS, Array, column_dots, times
from dashpot._linalg.eigenpairs import NotSolvedError
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Factor
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.rigid import PRINTED
from dashpot._linalg.sparse.damped_krylov import flexible_rates
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._linalg.threads import one_openblas_thread
from dashpot._model.system import System, analysis

_GOAL, _FINEST = 1e-7, 1e-13  # a pole's relative error
_LIGHT = 0.1  # zeta, below which the goal falls with it, so that the damping keeps its digits
_CROWD = 0.1  # |1 + βs|, within which the relaxations of all the high modes lie
_STIFF_ENOUGH = 0.6  # a pole outside the basis would make the probe grow by 1 or more
_PROBE_STEPS = 6
_STALE_AFTER, _MOST_ROUNDS = 4, 40  # rounds of growth at one value
_MOST_VECTORS = 300  # and ten for each mode
_TINY = 1e-300


class SharedBasis:
    """Raises NotSolvedError for a model that it cannot vouch for."""

    def __init__(self, family: Family, count: int) -> None:
        self._family, self._count = family, count
        with family.at(family.values[0]):
            first = with_constant_matrices(family.first)
            self._space, self._shift = _lowest_modes(first, count)
            self._space.warn_of_rounding()
        self._mass, self._rng = shape_metric(first), np.random.default_rng(0)
        self._root_masses = np.sqrt(self._mass.diagonal())[:, None]
        self._factorise(self._space.pencil, family.values[0])

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_factor"}

    @cached_property
    def _factor(self) -> Factor:
        """It cannot be pickled, so a copy makes its own."""
        return factorise(self._stiffness, is_symmetric=True)

    @property
    def method(self) -> str:
        """How the poles were found."""
        return f"reduced to {self._space.size} coordinates, checked on the full model"

    def expand(self, vectors: Array) -> Array:
        """The columns on the user's DOFs."""
        return self._space.expanded(vectors)[: len(self._family.dofs)]

    def solve(self, value: float, reach: float) -> Spectrum:
        """At least the lowest modes, and every pole up to `reach`."""
        with self._family.at(value):
            equations = equations_of(self._family.system(value), self._space.pencil)
        with one_openblas_thread():
            return self._converged(equations, value, reach)

    def _converged(self, equations: Equations, value: float, reach: float) -> Spectrum:
        limit = min(equations.pencil.size // 2, _MOST_VECTORS + 10 * self._count)
        for n_rounds in range(_MOST_ROUNDS):
            if n_rounds == _STALE_AFTER and value != self._factored_at:
                self._factorise(equations.pencil, value)
            spectrum, missing = self._checked(equations, reach)
            holds_buckled = (self._signs < 0).sum() >= self._n_buckled  # or energy is no measure
            if spectrum and holds_buckled and not missing.size:
                return spectrum
            size = self._space.size
            self._space.include(missing)
            if not size < self._space.size <= limit:
                break
            self._rebase()
        raise NotSolvedError(f"its basis did not converge at {self._family.place(value)}")

    def _factorise(self, pencil: Pencil, value: float) -> None:
        """The symmetric part of K + σ²M, whose energy measures every error."""
        matrix = sparse.csr_array(pencil.K + self._shift**2 * pencil.M)
        self._stiffness, self._factored_at = (matrix + matrix.T) / 2, value
        self._diagonal = pencil.K.diagonal()
        self._factor = factorise(self._stiffness, is_symmetric=True)
        self._n_buckled = self._factor.count_negative() or 0
        self._rebase()

    def _rebase(self) -> None:
        """Coordinates of unit energy, in which the small problem is well scaled."""
        space = self._space
        vectors = space.expanded(np.eye(space.size))
        energy, self.metric = (vectors.T @ (x @ vectors) for x in (self._stiffness, self._mass))
        scale = 1 / np.sqrt(np.abs(energy.diagonal()))
        values, rotation = np.linalg.eigh(energy * scale[:, None] * scale)
        self._turn = scale[:, None] * rotation / np.sqrt(np.abs(values))
        self._basis, self._signs = vectors @ self._turn, np.sign(values)
        self._K = self._turn.T @ space.K @ self._turn

    def _checked(self, equations: Equations, reach: float) -> tuple[Spectrum | None, Array]:
        """The poles, unless they are too rough, and the motions that the basis still lacks."""
        ritz = ritz_poles(*equations.projected(self._basis, self._K), self._shift)
        is_slow = np.abs(ritz.poles) < 1e-2 * self._shift
        ritz = ritz.with_zeros(is_slow, self._rounding(equations, ritz, is_slow))
        scale = abs(typical_ratio(equations.pencil.K.diagonal(), self._diagonal)) or 1.0
        top = 1.02 * ritz.top(self._count)
        if top == np.inf:  # too few modes oscillate so far, and past 2/β no more will
            top = 2 / max(equations.beta, 1e-3 / self._shift)
            if (soft := self._soft_motions(equations, top, scale)).size:
                return None, soft
        reach = max(reach, top)
        ritz = ritz.within(reach)
        error, corrections = self._error(equations, ritz, reach, scale)
        if corrections.size:
            return None, corrections
        return ritz.spectrum(self._turn, reach, error), self._soft_motions(equations, reach, scale)

    def _error(
        self, equations: Equations, ritz: RitzPoles, reach: float, scale: float
    ) -> tuple[float, Array]:
        """The wanted poles' largest relative error, and motions to correct any that is too large.

        A pole is off by the product of its two residuals, each in the measure of K⁻¹.
        """
        s, moduli = ritz.poles, np.abs(ritz.poles)
        right, left = times(self._basis, ritz.right), times(self._basis, ritz.left)
        residuals = np.hstack(
            [equations.pencil.apply(s, right), equations.transposed_forces(s, left)]
        )
        corrections = self._deflections(residuals)
        sizes = np.sqrt(np.abs(column_dots(corrections.conj(), residuals))) + _TINY
        softening = np.abs(1 + equations.beta * s)
        errors = np.prod(np.split(sizes, 2), axis=0) / (scale * np.maximum(softening, _CROWD))

        is_checked = (s != 0) & (softening > _CROWD)
        is_wanted = is_checked & ((moduli <= reach) | ritz.is_growing)
        # A guard need only be exact enough to show that it lies beyond the reach.
        allowed = np.where(is_wanted, _goals(s), 0.2 * np.abs(moduli - reach)) + _TINY
        is_rough = is_checked & (errors > allowed)
        # No pole need be far more exact than its matrices.
        is_rough[is_rough] = errors[is_rough] > 1e-4 * self._rounding(equations, ritz, is_rough)
        error = float((errors[is_wanted] / moduli[is_wanted]).max(initial=0.0))
        is_used = np.tile(is_rough, 2)
        weights = (np.tile(np.sqrt(errors / allowed), 2) / sizes)[is_used]
        return error, _leading(corrections[:, is_used] * weights, residuals[:, is_used] * weights)

    def _rounding(self, equations: Equations, ritz: RitzPoles, which: Array) -> Array:
        """How far the rounding of K, or of the small problem, may move these poles."""
        if not which.any():
            return np.zeros(0)
        right, left = ritz.right[:, which], ritz.left[:, which]
        x, y = np.abs(times(self._basis, right)), np.abs(times(self._basis, left))
        return EPS * column_dots(y, equations.stiffness_sizes @ x) + own_rounding(right, left)

    def _deflections(self, loads: Array) -> Array:
        """Under complex loads, of the factorised model with every motion of the basis held."""
        parts = np.ascontiguousarray(loads).view(float)
        held = self._basis @ (self._signs[:, None] * (self._basis.T @ parts))
        return np.ascontiguousarray(self._factor.solve(parts) - held).view(complex)

    def _soft_motions(self, equations: Equations, reach: float, scale: float) -> Array:
        """Motions outside the basis for which Q(i · reach) is far from the factorised stiffness.

        That stiffness is taken `scale` times, and with its Rayleigh damping. If there are no such
        motions, no mode within `reach` lies outside the basis. A power iteration looks for them.
        """
        pencil, s = equations.pencil, 1j * reach
        noise = self._rng.standard_normal((pencil.size, 2)) + 0j
        # One start favours the slow motions, and the other those that a change has softened.
        slow = self._deflections(self._root_masses * noise[:, :1])
        x = np.hstack([slow, noise[:, 1:] / np.sqrt(self._space.weights)[:, None]])
        for _ in range(_PROBE_STEPS):
            loads = times(self._stiffness, x)
            sizes = np.sqrt(np.abs(column_dots(x.conj(), loads))) + _TINY
            loads = ((1 + equations.beta * s) * loads - pencil.apply(s, x) / scale) / sizes
            x = self._deflections(loads)
        is_soft = np.abs(column_dots(x.conj(), loads)) > _STIFF_ENOUGH**2
        return _leading(x[:, is_soft], loads[:, is_soft], 0.0)


def _lowest_modes(system: System, count: int) -> tuple[Subspace, float]:
    """The lowest undamped modes of the symmetric part, roughly, and a typical frequency."""
    solved = analysis(system)
    given = solved.explicit
    M, K = (sparse.csr_array(matrix + matrix.T) / 2 for matrix in (given.M, given.K))
    bare = replace(given, M=M, K=K, alpha=0.0, beta=0.0, dampers=given.dampers[:0], plain=None)
    krylov = Subspace(ShiftedPencil(bare, solved.rounding))
    if len(krylov.constraints.rows):
        raise NotSolvedError("it has Lagrange multipliers")
    krylov.grow(3 + count // 3, n_random=8)
    ritz, rates = krylov.ritz(), flexible_rates(krylov)[:count]
    if len(ritz.soft.near) and solved.rounding.feared > PRINTED:
        raise NotSolvedError("rounding in print decides which modes are rigid")
    is_low = (ritz.mass > 0) & (ritz.stiffness < (GUARD * rates[-1]) ** 2)
    if not is_low.any():
        raise NotSolvedError("it has no mode at the first value")
    space = Subspace(ShiftedPencil(bare, solved.rounding))  # which lets the first factor go
    space.include(krylov.expanded(ritz.coordinates[:, is_low]))
    return space, float(np.sqrt(rates[0] * rates[-1]))


def _goals(poles: Array) -> Array:
    """The error that each pole may have. One that is exactly undamped stays so in any basis."""
    moduli, decays = np.abs(poles), np.abs(poles.real)
    light = np.clip(_GOAL * decays / _LIGHT, _FINEST * moduli, _GOAL * moduli)
    return np.where(decays == 0, _GOAL * moduli, light)


def _leading(motions: Array, loads: Array, least: float = 0.5) -> Array:
    """The few real motions that hold most of the energy of these, which the loads cause."""
    motions, loads = (np.ascontiguousarray(part).view(float) for part in (motions, loads))
    if not motions.size:
        return motions
    energies, mixes = np.linalg.eigh(motions.T @ loads)
    energies = np.abs(energies)
    floor = min(max(least, 1e-4 * energies.max()), energies.max() / 2)
    return np.asarray(motions @ mixes[:, energies > floor])
