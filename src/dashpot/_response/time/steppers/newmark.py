"""Newmark's average acceleration (γ = ½, β = ¼) on the matrices, dense or sparse."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix, unit_diagonal_scale
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Solve
from dashpot._linalg.factorising.lu import factorise_lu
from dashpot._linalg.pencil import LowRank
from dashpot._messages import argument
from dashpot._model.system import System, analysis
from dashpot._response.time.loads import Loads
from dashpot._response.time.recurrence import trapezoid_rule
from dashpot._response.time.start import Start
from dashpot._response.time.steppers.base import Probe, Stepper
from dashpot._response.time.steppers.exact import RealizedStepper

_LEAST_PIVOT = 1e-11


def newmark_stepper(system: System, loads: Loads, start: Start) -> Stepper:
    """Step the matrices; or, where massless motions are not single DOFs, the realization."""
    try:
        return NewmarkStepper(system, loads, start)
    except np.linalg.LinAlgError:
        if analysis(system).is_large:
            raise ModelError(
                "Newmark's rule on a large model needs every motion without mass to be a single "
                f"DOF, and no Lagrange multipliers. Use {argument('method', 'exact')}."
            ) from None
        return RealizedStepper(system, loads, start, trapezoid_rule)


class NewmarkStepper(Stepper):
    """(4M/h² + 2C/h + K) Δq = f₀ + f₁ − 2K q₀ + 4M v₀/h, and v₁ = 2Δq/h − v₀.

    Velocities and accelerations come from the equation of motion, differentiated where a DOF has
    no mass. Newmark's own update would make them ring there for ever.
    """

    def __init__(self, system: System, loads: Loads, start: Start, rate: float = 0.0) -> None:
        """`rate` damps the modes that a large model's modal damping does not reach."""
        super().__init__(system, loads, start)
        pencil = analysis(system).pencil
        if rate and pencil.modal is not None:
            modal = LowRank(pencil.modal.directions, pencil.modal.coefficients - rate)
            pencil = replace(pencil, alpha=pencil.alpha + rate, modal=modal)
        # A large model's modal damping stays as factors, out of C.
        self._pencil, self._modal = pencil, pencil.modal if pencil.is_large else None
        C = pencil.C if self._modal is None else pencil.without_modal.C
        self._M, self._C, self._K = M, C, K = system.M, C, system.K
        has_mass, has_damping = (np.asarray(abs(A).sum(axis=1))[:, None] > 0 for A in (M, C))
        self._is_damped, self._is_static = ~has_mass & has_damping, ~has_mass & ~has_damping
        self._has_mass = has_mass
        # Each row's highest term: this matrix is regular unless a constraint is hidden.
        leading = M + _rows(C, self._is_damped) + _rows(K, self._is_static)
        if pencil.is_large:
            is_symmetric = pencil.has_symmetric_mass and bool(has_mass.all())
            self._solve = _regular(leading, is_symmetric)
        else:
            self._solve = factorise_lu(leading, least_pivot=_LEAST_PIVOT)
        q, v = start.values[:, :, None]
        if not has_mass.all():
            q = self._solve(self._by_row(M @ q, C @ q, loads.patterns @ loads.histories[:1].T))
        self._first = self._motion(0, q, M @ v)
        reached = np.hstack(self._first).T
        start.require_reached(system, reached, is_constrained=not has_mass.all())

    def _by_row(self, massive: Array, damped: Array, static: Array | float) -> Array:
        return np.where(self._has_mass, massive, np.where(self._is_damped, damped, static))

    def _motion(self, first: int, q: Array, momentum: Array) -> tuple[Array, Array, Array]:
        """q, v and a at the samples from `first` on, as columns."""
        loads, stop = self.loads, first + q.shape[1]
        unbalanced = loads.patterns @ loads.histories[first:stop].T - self._K @ q
        rate = loads.patterns @ loads.slopes(first, stop).T
        v = self._solve(self._by_row(momentum, unbalanced, rate))
        viscous = self._C @ v + (0.0 if self._modal is None else self._modal.apply(v))
        return q, v, self._solve(self._by_row(unbalanced - viscous, rate - self._K @ v, 0.0))

    def _step_solver(self, h: float) -> Solve:
        try:
            solve = self._pencil.factor(2 / h)
        except np.linalg.LinAlgError:
            raise ModelError(
                f"Newmark's step of {h:.6g} has no solution, because the system has an unstable "
                f"pole at 2 / step. Take shorter steps, or use {argument('method', 'exact')}."
            ) from None
        return (lambda loads: solve(loads[:, None])[:, 0]) if self._pencil.is_large else solve

    def chunks(self, probes: Sequence[Probe]) -> Iterator[Array]:
        def outputs(motion: tuple[Array, Array, Array]) -> Array:
            return np.vstack([probe.weights.T @ motion[probe.order] for probe in probes]).T

        yield outputs(self._first)
        loads, M, K = self.loads, self._M, self._K
        solver = lru_cache(maxsize=4)(self._step_solver)
        q, momentum = self._first[0][:, 0], M @ self._first[1][:, 0]
        for first, stop in self.spans(len(q)):
            ends = loads.histories[first:stop] + loads.histories[first + 1 : stop + 1]
            forces = (loads.patterns @ ends.T).T
            kept = np.empty((2, stop - first, len(q)))
            for k, h in enumerate(loads.steps[first:stop].tolist()):
                change = solver(h)(forces[k] - 2 * (K @ q) + 4 / h * momentum)
                kept[0, k] = q = q + change
                kept[1, k] = momentum = 2 / h * (M @ change) - momentum
            yield outputs(self._motion(first + 1, kept[0].T, kept[1].T))


def _rows(matrix: Matrix, is_kept: Array) -> Matrix:
    return sparse.diags_array(is_kept[:, 0].astype(float)) @ matrix


def _regular(matrix: Matrix, is_symmetric: bool) -> Solve:
    """Factorise a large matrix. Raises LinAlgError if a random load shows it nearly singular."""
    solve = factorise(matrix, is_symmetric=is_symmetric).solve
    scale = unit_diagonal_scale(matrix.diagonal())[:, None]
    load = np.random.default_rng(0).standard_normal(scale.shape)
    if not np.abs(solve(load / scale) / scale).max() < 1 / _LEAST_PIVOT:
        raise np.linalg.LinAlgError("the matrix is singular")
    return solve
