"""Solve all the models of a sweep in one basis, which grows where the full model asks for it.

Two checks are made at every value. The residuals of each pole's left and right vectors bound its
error. And the motions outside the basis must be too stiff to have a pole among the wanted ones.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dashpot._design.sweep.direct import keeps_laws
from dashpot._design.sweep.family import Family
from dashpot._design.sweep.projected import RitzPoles, ritz_poles
from dashpot._design.sweep.spectrum import GUARD, Spectrum, shape_metric
from dashpot._linalg.arrays import EPS, Array, Matrix, column_dots, is_symmetric, times
from dashpot._linalg.eigenpairs import NotSolvedError
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.pencil import Pencil, quadratic
from dashpot._linalg.rigid import PRINTED
from dashpot._linalg.sparse.damped_krylov import flexible_rates
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._model.reduced_system import law_view, view_of
from dashpot._model.system import System, analysis

_GOAL = 1e-7  # a pole's relative error. Near the axis it is less, by its zeta over _LIGHT.
_LIGHT = 0.1
_FINEST = 1e-13
_STIFF_ENOUGH = 0.6  # a pole outside the basis would make the probe grow by 1 or more
_PROBE_STEPS = 6
_STALE_AFTER, _MOST_ROUNDS = 4, 40  # rounds of growth at one value
_MOST_VECTORS = 300  # and ten for each mode


@dataclass(frozen=True)
class _Model:
    """The equations at one value, with what sets them apart from the first model's."""

    pencil: Pencil
    added_mass: Matrix
    added_stiffness: Matrix


class SharedBasis:
    """Raises NotSolvedError for a model that it cannot vouch for."""

    def __init__(self, family: Family, count: int) -> None:
        self._family, self._count = family, count
        with family.at(family.values[0]):
            first = _constant(family.first)
            self._space = self._started(first)
            self._space.warn_of_rounding()
        self._mass, self._rng = shape_metric(first), np.random.default_rng(0)
        self._factorise(self._space.pencil, family.values[0])

    @property
    def method(self) -> str:
        """How the poles were found."""
        return f"reduced to {self._space.size} coordinates, checked on the full model"

    def expand(self, vectors: Array) -> Array:
        """The columns on the user's DOFs."""
        return self._space.expanded(vectors)[: len(self._family.dofs)]

    def _started(self, system: System) -> Subspace:
        """The lowest undamped modes of the symmetric part, roughly. It sets the shift too."""
        solved = analysis(system)
        given = solved.explicit
        M, K = (sparse.csr_array(matrix + matrix.T) / 2 for matrix in (given.M, given.K))
        bare = replace(given, M=M, K=K, alpha=0.0, beta=0.0, dampers=given.dampers[:0], plain=None)
        shifted = ShiftedPencil(bare, solved.rounding)
        if len(shifted.constraints.rows):
            raise NotSolvedError("it has Lagrange multipliers")
        krylov, space = Subspace(shifted), Subspace(shifted)
        krylov.grow(3 + self._count // 3, n_random=8)
        ritz = krylov.ritz()
        if len(ritz.soft.near) and solved.rounding.feared > PRINTED:
            raise NotSolvedError("rounding in print decides which modes are rigid")
        rates = flexible_rates(krylov)[: self._count]
        self._shift = float(np.sqrt(rates[0] * rates[-1]))
        is_low = (ritz.mass > 0) & (ritz.stiffness < (GUARD * rates[-1]) ** 2)
        space.include(krylov.expanded(ritz.coordinates[:, is_low]))
        vars(shifted).pop("factor")
        return space

    def _factorise(self, pencil: Pencil, value: float) -> None:
        """The symmetric part of K + σ²M, whose energy measures every error."""
        matrix = sparse.csr_array(pencil.K + self._shift**2 * pencil.M)
        self._stiffness, self._factored_at = (matrix + matrix.T) / 2, value
        self._factor = factorise(self._stiffness, is_symmetric=True)
        self._n_buckled = self._factor.count_negative() or 0
        self._rebase()

    def _rebase(self) -> None:
        """Coordinates of unit energy, in which the small problem is well scaled."""
        space = self._space
        energy = space.projected(self._stiffness @ space.expanded(np.eye(space.size)))
        scale = 1 / np.sqrt(np.abs(energy.diagonal()))
        values, rotation = np.linalg.eigh(energy * scale[:, None] * scale)
        self._turn = scale[:, None] * rotation / np.sqrt(np.abs(values))
        self._basis, self._signs = space.expanded(self._turn), np.sign(values)
        self._M, self._K = (self._turn.T @ small @ self._turn for small in (space.M, space.K))
        self.metric = space.projected(self._mass @ space.expanded(np.eye(space.size)))

    def solve(self, value: float, reach: float) -> Spectrum:
        """At least the lowest modes, and every pole up to `reach`."""
        with self._family.at(value):
            model = self._model(self._family.system(value))
        limit = min(model.pencil.size // 2, _MOST_VECTORS + 10 * self._count)
        for round_ in range(_MOST_ROUNDS):
            if round_ == _STALE_AFTER and value != self._factored_at:
                self._factorise(model.pencil, value)
            ritz = ritz_poles(*self._projected(model), self._shift)
            spectrum, missing = self._checked(model.pencil, ritz, reach)
            if not missing.size and (self._signs < 0).sum() >= self._n_buckled:
                return spectrum
            size = self._space.size
            self._space.include(missing)
            if not size < self._space.size <= limit:
                break
            self._rebase()
        raise NotSolvedError(f"its basis did not converge at {self._family.place(value)}")

    def _model(self, system: System) -> _Model:
        pencil, first = analysis(_constant(system)).explicit, self._space.pencil
        if pencil.size != first.size:
            raise NotSolvedError("its braces or materials change")
        return _Model(pencil, pencil.M - first.M, pencil.K - first.K)

    def _projected(self, model: _Model) -> tuple[Array, Array, Array]:
        """Only the change is projected, so a stiff link's rounding is the same at every value."""
        pencil, basis = model.pencil, self._basis
        M, K = (
            first + basis.T @ (added @ basis)
            for first, added in ((self._M, model.added_mass), (self._K, model.added_stiffness))
        )
        if is_symmetric(pencil.K, pencil.precision):  # or rounding would make a mode grow
            K = (K + K.T) / 2
        return M, pencil.alpha * M + pencil.beta * K + basis.T @ pencil.coupling_forces(basis), K

    def _checked(self, pencil: Pencil, ritz: RitzPoles, reach: float) -> tuple[Spectrum, Array]:
        """The poles, and the motions that the basis still lacks."""
        is_slow = np.abs(ritz.poles) < 1e-2 * self._shift
        ritz = ritz.with_zeros(is_slow, self._rounding(pencil, ritz, is_slow))
        reach = max(reach, 1.02 * ritz.top(self._count))
        ritz = ritz.within(reach)
        s, moduli = ritz.poles, np.abs(ritz.poles)
        right, left = times(self._basis, ritz.right), times(self._basis, ritz.left)
        residuals = np.hstack([pencil.apply(s, right), _transposed_forces(pencil, s, left)])
        corrections = self._deflections(residuals)
        sizes = np.sqrt(np.abs(column_dots(corrections.conj(), residuals)))
        errors = np.prod(np.split(sizes, 2), axis=0)

        is_wanted = (moduli <= reach) | ritz.is_growing
        margin = np.where(s.real == 0, 1.0, np.abs(s.real) / np.maximum(_LIGHT * moduli, 1e-300))
        allowed = moduli * np.maximum(_GOAL * np.minimum(margin, 1.0), _FINEST)
        allowed = np.where(is_wanted, allowed, 0.2 * (moduli - reach))
        is_rough = (errors > allowed) & (s != 0)
        if is_rough.any():  # no pole need be far more exact than its matrices
            is_rough[is_rough] = errors[is_rough] > 1e-4 * self._rounding(pencil, ritz, is_rough)
        if is_rough.any():
            excess = np.sqrt(np.where(is_rough, errors / np.maximum(allowed, 1e-300), 0.0))
            weights = np.tile(excess, 2) / np.maximum(sizes, 1e-300)
            missing = _leading(corrections * weights, residuals * weights)
        else:
            missing = self._soft_motions(pencil, reach)
        is_counted = is_wanted & (s != 0)
        error = float((errors[is_counted] / moduli[is_counted]).max(initial=0.0))
        return ritz.spectrum(self._turn, reach, error), missing

    def _rounding(self, pencil: Pencil, ritz: RitzPoles, which: Array) -> Array:
        """How far the rounding of K, or of the small problem, may move these poles."""
        if not which.any():
            return np.zeros(0)
        right, left = ritz.right[:, which], ritz.left[:, which]
        small = np.linalg.norm(right, axis=0) * np.linalg.norm(left, axis=0)
        x, y = np.abs(times(self._basis, right)), np.abs(times(self._basis, left))
        return np.asarray(EPS * (column_dots(y, abs(pencil.K) @ x) + 100 * small))

    def _deflections(self, loads: Array) -> Array:
        """Under complex loads, of the model with every motion of the basis held."""
        parts = np.ascontiguousarray(loads).view(float)
        held = self._basis @ (self._signs[:, None] * (self._basis.T @ parts))
        return np.ascontiguousarray(self._factor.solve(parts) - held).view(complex)

    def _soft_motions(self, pencil: Pencil, reach: float) -> Array:
        """Motions outside the basis for which Q(i · reach) is far from the factorised stiffness.

        If there are none, that part of the model has no pole within `reach`, by Rouché's theorem.
        """
        weights, masses = self._space.weights, self._mass.diagonal()
        noise = self._rng.standard_normal((pencil.size, 2)) + 0j
        # One start favours the slow motions, and the other those that a change has softened.
        slow = self._deflections(np.sqrt(masses)[:, None] * noise[:, :1])
        x = np.hstack([slow, noise[:, 1:] / np.sqrt(weights)[:, None]])
        for _ in range(_PROBE_STEPS):
            loads = times(self._stiffness, x)
            sizes = np.sqrt(np.abs(column_dots(x.conj(), loads))) + 1e-300
            loads = (loads - pencil.apply(1j * reach, x)) / sizes
            x = self._deflections(loads)
        is_soft = np.abs(column_dots(x.conj(), loads)) > _STIFF_ENOUGH**2
        return _leading(x[:, is_soft], loads[:, is_soft], 0.0)


def _constant(system: System) -> System:
    """The system as constant M, C and K with no modes in its damping."""
    if law_view(system).is_reduced or keeps_laws(system) or analysis(system).damping.needs_modes:
        raise NotSolvedError("it is not given by constant, sparse matrices")
    return view_of(system).system


def _transposed_forces(pencil: Pencil, s: Array, vectors: Array) -> Array:
    """Q(s)ᵀ times the columns."""
    inertia, elastic = times(pencil.M.T, vectors), times(pencil.K.T, vectors)
    viscous = pencil.alpha * inertia + pencil.beta * elastic + pencil.dampers.apply(vectors)
    if pencil.plain is not None:
        viscous += times(pencil.plain.T, vectors)
    return np.asarray(quadratic(s, inertia, viscous, elastic))


def _leading(motions: Array, loads: Array, least: float = 0.5) -> Array:
    """The few real motions that hold most of the energy of these, which the loads cause."""
    motions, loads = (np.ascontiguousarray(part).view(float) for part in (motions, loads))
    if not motions.size:
        return motions
    energies, mixes = np.linalg.eigh(motions.T @ loads)
    energies = np.abs(energies)
    floor = min(max(least, 1e-4 * energies.max()), energies.max() / 2)
    return np.asarray(motions @ mixes[:, energies > floor])
