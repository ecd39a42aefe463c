"""Prove that a passive sparse model has no root in a sector but the known ones.

A winding number on a projection says nothing of the full model, until these two steps tie them.

1. Let U = MΦ for the lowest undamped modes Φ. The inertia of one factorisation shows that
   K + d UUᵀ outweighs |s|²M in the sector. Damping cannot undo that, so B(s) = Q(s) + d UUᵀ is
   regular there, and the roots of Q are those of the small determinant of I/d − UᵀB⁻¹U.
2. A projection misses that small matrix by RᵀB⁻¹R, where R is its residual under the loads U.
   Step 1 bounds B⁻¹. Where the bound is small enough all along the outline, Rouché's theorem gives
   the model as many roots as the projection.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dashpot._linalg.arrays import Array, Matrix, column_dots, padded, times
from dashpot._linalg.factorising.lu import factorise_lu
from dashpot._linalg.nonlinear.measure import forces
from dashpot._linalg.nonlinear.problem import weights_at
from dashpot._linalg.nonlinear.projection import Projection
from dashpot._linalg.nonlinear.search import EDGE, Roots
from dashpot._linalg.nonlinear.winding import Sector, Winding
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.sparse.lowest_modes import Refinement
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.sparse.subspace import Subspace

HEAVIEST = 0.9  # the damping ratio up to which a count is proven, where it cannot be for all
_RIGHT = 1.2  # radians: a passive model has no root to the right of the imaginary axis
_FIRM = 0.4  # the least share of K that damping must leave
_OUTWEIGHS = 1.6
_SAFE = 0.5  # Rouché's theorem needs 1, and the outline is only sampled
_SPACING = 0.1
_MOST_MODES = 400
_ROUNDS = 8


def proven_zeta(pencil: Pencil, shifted: ShiftedPencil, s: Array, x: Array, radius: float) -> float:
    """The damping ratio up to which s holds every root within the radius: 1 for any, 0 for none."""
    for zeta, angle in ((1.0, np.pi - EDGE), (HEAVIEST, np.arccos(-HEAVIEST))):
        # Near the negative axis viscous forces act against K, which must then outweigh them too.
        is_whole = zeta == 1
        rays = radius * np.outer(np.geomspace(1e-6, 1, 200), np.exp(1j * np.linspace(0, angle, 30)))
        firmness = float(_firmness(pencil, rays, is_whole).min())
        if firmness < _FIRM or (is_whole and pencil.modal is not None):
            continue
        gain, own = _OUTWEIGHS / firmness, shifted.pencil
        against = gain * radius * (radius * own.M + own.C if is_whole else radius * own.M)
        if (shapes := _outweighed_modes(shifted, against, gain * radius**2)) is None:
            continue
        lifted = _Lifted(pencil, shapes, radius, gain, is_whole)
        if _are_all(lifted, Projection(pencil, shifted), s, x, angle):
            return zeta
    return 0.0


def _firmness(pencil: Pencil, s: Array, is_outweighed: bool) -> Array:
    """cos φ, for the least turn e^(−iφ) that leaves no damping term with a negative real part."""
    angles = [np.angle(term.excess(s)) for term in pencil.materials]
    angles += [np.angle(s)] * (not is_outweighed)
    return np.asarray(np.cos(np.maximum(np.max(angles, axis=0) - np.pi / 2, 0.0)))


def _outweighed_modes(shifted: ShiftedPencil, against: Matrix, top: float) -> Array | None:
    """Modes Φ such that K + d MΦΦᵀM − against is positive definite, with d = 4 · top."""
    pencil, space = shifted.pencil, Subspace(shifted)
    factor, n_negative = shifted.factor_of(pencil.K - against)
    if factor is None or n_negative is None or n_negative > _MOST_MODES:
        return None
    space.grow(4 + n_negative // 8, n_random=8)
    for _ in range(_ROUNDS):
        ritz = space.ritz()
        shapes = space.expanded(ritz.coordinates[:, : min(n_negative + 2, ritz.n_modes)])
        loads = pencil.M @ shapes
        # Haynsworth: each negative eigenvalue of this matrix takes one from the factor.
        answers = factor.solve(loads)
        small = np.eye(len(loads.T)) / (4 * top) + loads.T @ answers
        if np.count_nonzero(np.linalg.eigvalsh(small + small.T) < 0) == n_negative:
            return shapes
        space.include(answers)
        Refinement(space).widen(n_negative, 4)
    return None


@dataclass(frozen=True)
class _Lifted:
    """B(s), in which K + d UUᵀ is at least `gain` times what acts against it at the radius."""

    pencil: Pencil
    shapes: Array
    radius: float
    gain: float
    is_whole: bool  # whether that includes the viscous forces

    def share(self, s: complex) -> float:
        """The share of K + d UUᵀ that |xᴴB(s)x| keeps."""
        against = (abs(s) / self.radius) ** (1 if self.is_whole else 2) / self.gain
        return float(_firmness(self.pencil, np.array(s), self.is_whole)) - against


class _Ratios:
    """What Rouché's theorem needs to be below 1, for one projection."""

    def __init__(self, lifted: _Lifted, projection: Projection) -> None:
        space, pencil = projection.space, lifted.pencil
        self._lifted, self._matrices = lifted, projection.matrices()
        basis, loads = space.expanded(space.ritz().coordinates), pencil.M @ lifted.shapes
        self._coupling, self._top = basis.T @ loads, lifted.gain * lifted.radius**2
        terms = forces(pencil, basis)
        self._acting = [at for at, term in enumerate(terms) if term.any()]
        # A residual does no work on Φ, so each term can shed its part that does.
        self._forces = np.hstack([terms[at] for at in self._acting])
        self._forces -= loads @ (lifted.shapes.T @ self._forces)
        gram = self._forces.T @ space.shifted.factor.solve(self._forces)
        self._gram = (gram + gram.T) / 2 * (1 + space.shift**2 / self._top)

    def worst(self, points: Array) -> tuple[float, Array]:
        """The largest ratio, and the residual forces that matter most."""
        U, d, worst, amounts = self._coupling, 4 * self._top, 0.0, []
        for s in points:
            weights = weights_at(self._lifted.pencil.materials, s)
            answers = factorise_lu(np.tensordot(weights, self._matrices, 1) + d * U @ U.T)(U)
            residual = np.vstack([weight * answers for weight in weights[self._acting]])
            values, vectors = np.linalg.eigh(residual.conj().T @ times(self._gram, residual))
            root = vectors * np.sqrt(np.abs(values))
            inverse = np.linalg.solve(np.eye(len(U.T)) / d - U.T @ answers, root.conj())
            _, ratios, right = np.linalg.svd(root.conj().T @ inverse / self._lifted.share(s))
            worst = max(worst, ratios[0])
            amounts.append(residual @ (inverse @ right[ratios > _SAFE / 3].conj().T))
        parts = np.hstack(amounts).copy().view(float)
        if not parts.size:
            return worst, self._forces[:, :0]
        energies = np.abs(column_dots(parts, self._gram @ parts)).reshape(-1, 2).sum(axis=1)
        parts /= np.sqrt(energies).repeat(2)
        basis, sizes, _ = np.linalg.svd(parts, full_matrices=False)
        values, vectors = np.linalg.eigh((basis * sizes).T @ self._gram @ (basis * sizes))
        leading = vectors[:, values > 1e-5 * values[-1]]
        return worst, self._forces @ ((basis * sizes) @ leading)


def _are_all(lifted: _Lifted, projection: Projection, s: Array, x: Array, angle: float) -> bool:
    """Grow the projection until it has as many roots as the model, and count those."""
    space, radius = projection.space, lifted.radius
    space.include(lifted.shapes)
    motions = space.include(np.hstack([x.real, x.imag])).T if len(s) else np.zeros((0, 0))
    for _ in range(_ROUNDS):
        frame, ratios = projection.frame(), _Ratios(lifted, projection)
        if lifted.is_whole and (frame.powers == 1).any():
            return False
        # No root is slower than the lowest undamped mode, but for the creep of a free body.
        inner = 0.3 * min(frame.problem.lowest, radius)
        sector = Sector(complex(np.log(inner), _RIGHT), complex(np.log(radius), angle))
        sides = pairwise(sector.outline)
        z = [np.linspace(a, b, 2 + int(abs(b - a) / _SPACING))[1:] for a, b in sides]
        worst, loads = ratios.worst(np.exp(np.concatenate(z)))
        if worst < _SAFE:
            roots, winding = Roots(frame.problem), Winding(frame.problem)
            real, imaginary = np.hsplit(padded(motions, space.size), 2)
            roots.add(s, frame.vectors(s, real + 1j * imaginary))
            n_given, n_found = (np.count_nonzero(np.abs(p) < radius) for p in (s, roots.poles))
            if n_given != n_found or winding.missing(sector, roots.poles) != 0:
                return False
            # The winding's own points crowd where a root is beside the outline.
            worst, loads = ratios.worst(winding.points)
            if worst < _SAFE:
                return True
        if not space.grow(1, loads=loads):
            break
    return False
