"""A large model's constant M, C and K at one value, as a shared basis needs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashpot._design.sweep.solvers.direct import keeps_laws
from dashpot._linalg.arrays import Array, Matrix, is_symmetric, times
from dashpot._linalg.eigenpairs import NotSolvedError
from dashpot._linalg.pencil import Pencil, quadratic
from dashpot._model.reduced_system import law_view, view_of
from dashpot._model.system import System, analysis

_UNSYMMETRIC = 1e-2  # of coordinates with unit energy


@dataclass(frozen=True)
class Equations:
    """The pencil, with the stiffness that it adds to the first of the sweep.

    `beta` is the typical ratio of C to K on the diagonal: Rayleigh's β, however C was given.
    """

    pencil: Pencil
    added_stiffness: Matrix
    beta: float

    @cached_property
    def stiffness_sizes(self) -> Matrix:
        """|K|, on which its rounding acts."""
        return abs(self.pencil.K)

    @cached_property
    def _has_symmetric_stiffness(self) -> bool:
        return not self.added_stiffness.size or is_symmetric(self.pencil.K, self.pencil.precision)

    def projected(self, basis: Array, first_K: Array) -> tuple[Array, Array, Array]:
        """Only K's change is projected, so a stiff link's rounding is the same at every value."""
        pencil = self.pencil
        M, K = basis.T @ (pencil.M @ basis), first_K + basis.T @ (self.added_stiffness @ basis)
        # Rounding must not make an undamped mode grow. A large asymmetry needs no closer look.
        if np.abs(K - K.T).max() < _UNSYMMETRIC and self._has_symmetric_stiffness:
            K = (K + K.T) / 2
        return M, pencil.alpha * M + pencil.beta * K + basis.T @ pencil.coupling_forces(basis), K

    def transposed_forces(self, s: Array, vectors: Array) -> Array:
        """Q(s)ᵀ times the columns."""
        pencil = self.pencil
        inertia, elastic = times(pencil.M.T, vectors), times(pencil.K.T, vectors)
        viscous = pencil.alpha * inertia + pencil.beta * elastic + pencil.dampers.apply(vectors)
        if pencil.plain is not None:
            viscous += times(pencil.plain.T, vectors)
        return np.asarray(quadratic(s, inertia, viscous, elastic))


def equations_of(system: System, first: Pencil) -> Equations:
    """Raises NotSolvedError unless the system has constant matrices like the first."""
    pencil = analysis(with_constant_matrices(system)).explicit
    if pencil.size != first.size:
        raise NotSolvedError("its braces or materials change")
    beta = pencil.beta
    if pencil.plain is not None:
        beta += typical_ratio(pencil.plain.diagonal(), pencil.K.diagonal())
    return Equations(pencil, pencil.K - first.K, beta)


def with_constant_matrices(system: System) -> System:
    """The system with inner nodes for any braces and Prony series, if that is all it needs."""
    if law_view(system).is_reduced or keeps_laws(system) or analysis(system).damping.needs_modes:
        raise NotSolvedError("it is not given by constant matrices")
    return view_of(system).system


def typical_ratio(above: Array, below: Array) -> float:
    """The median, which a few bearings or dampers do not move."""
    return float(np.median(above[below > 0] / below[below > 0])) if (below > 0).any() else 0.0
