"""A pencil in coordinates that suit the search: well scaled, with no zero roots."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.linalg

from dashpot._linalg.arrays import EPS, Array, dense, unit_diagonal_scale
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._linalg.dense.undamped import UndampedBasis
from dashpot._linalg.nonlinear.problem import Problem
from dashpot._linalg.pencil import MaterialTerm, Pencil
from dashpot._linalg.tolerances import rounding_level


@dataclass(frozen=True)
class Frame:
    """A root's vector y stands for the motion coordinates · y · (lowest / s)^powers."""

    problem: Problem
    coordinates: Array
    powers: Array  # the zero roots of each coordinate
    rigid: Array  # the coordinates that are rigid-body modes
    n_buckled: int = 0  # modes at rest that are known to be unstable

    def motions(self, s: Array, y: Array) -> Array:
        """The roots' vectors, in the coordinates that the frame was made from."""
        return np.asarray(
            self.coordinates @ (y * (self.problem.lowest / s) ** self.powers[:, None])
        )

    def vectors(self, s: Array, motions: Array) -> Array:
        """The inverse of `motions`."""
        scale = 1 / np.linalg.norm(self.coordinates, axis=0)
        y = scale[:, None] * np.linalg.solve(self.coordinates * scale, motions)
        return np.asarray(y * (s / self.problem.lowest) ** self.powers[:, None])


def whole_frame(pencil: Pencil, basis: UndampedBasis | None) -> Frame:
    """The frame of all a pencil's DOFs: its undamped modes, where those span them."""
    parts = [dense(term.K) for term in pencil.materials]
    if basis is None or basis.loose.size:
        matrices = np.array([dense(pencil.M), dense(pencil.C), dense(pencil.K), *parts])
        return general_frame(pencil, matrices, *_null_motions_first(pencil, matrices), lambda x: x)
    Y = np.hstack([basis.shapes, basis.static])
    mass = np.diag(1.0 * (np.arange(pencil.size) < len(basis.eigenvalues)))
    stiffness = np.diag(np.append(basis.eigenvalues, basis.static_signs))
    viscous = pencil.alpha * mass + pencil.beta * stiffness
    if pencil.plain is not None or len(pencil.dampers):
        viscous += Y.T @ pencil.coupling_forces(Y)
    if pencil.modal is not None:
        viscous += Y.T @ pencil.modal.apply(Y)
    K = dense(pencil.K)
    parts = [stiffness if np.array_equal(part, K) else Y.T @ (part @ Y) for part in parts]
    return modal_frame(pencil, np.array([mass, viscous, stiffness, *parts]), Y, lambda x: x)


def modal_frame(
    pencil: Pencil, matrices: Array, Y: Array, expand: Callable[[Array], Array]
) -> Frame:
    """From matrices in coordinates Y, in which M and K are diagonal and rigid modes exact."""
    m, k = matrices[0].diagonal(), matrices[2].diagonal()
    null, flexible = np.flatnonzero(k == 0), (k != 0) & (m > 0)
    matrices[3:, null] = 0.0
    lowest = np.sqrt(np.abs(k[flexible]).min()) if flexible.any() else 0.0
    n_buckled = int(np.count_nonzero(k[flexible] < 0)) * pencil.is_symmetric
    frame = _frame(pencil, matrices, Y, expand, null, lowest, k.min() >= 0)
    return replace(frame, n_buckled=n_buckled)


def _null_motions_first(pencil: Pencil, matrices: Array) -> tuple[Array, int]:
    """Scaled coordinates, and the number of them that no spring resists."""
    m, _, k = np.abs(np.einsum("jii->ji", matrices[:3]))
    both = (m > 0) & (k > 0)
    rate = np.sqrt(np.median(k[both] / m[both])) if both.any() else 1.0
    sizes = np.abs(matrices[2]) + rate * np.abs(matrices[1]) + rate**2 * np.abs(matrices[0])
    rows, columns = equilibrate(sizes)
    Y = np.diag(np.where(k > 0, unit_diagonal_scale(k), np.sqrt(rows * columns)))
    _, singular, right = np.linalg.svd(Y @ matrices[2] @ Y)
    n_null = np.count_nonzero(singular <= 4 * rounding_level(pencil.precision) * singular[0])
    if n_null:
        # Each null vector takes the place of one DOF, which keeps the others apart.
        motions = right[-n_null:]
        replaced = scipy.linalg.qr(motions, pivoting=True)[2][:n_null]
        Y = np.hstack([Y @ motions.T, np.delete(Y, replaced, axis=1)])
    return Y, int(n_null)


def general_frame(
    pencil: Pencil, matrices: Array, Y: Array, n_null: int, expand: Callable[[Array], Array]
) -> Frame:
    """From any matrices: unsymmetric, or with constraints, or with nodes on dampers alone."""
    matrices, lowest = Y.T @ matrices @ Y, 0.0
    if matrices[0, n_null:, n_null:].any():
        M, _, K = matrices[:3, n_null:, n_null:]
        largest = np.abs(np.linalg.eigvals(np.linalg.lstsq(K, M, rcond=None)[0])).max()
        lowest = largest**-0.5 if largest else 0.0
    return _frame(pencil, matrices, Y, expand, np.arange(n_null), lowest, False)


def _frame(
    pencil: Pencil,
    matrices: Array,
    Y: Array,
    expand: Callable[[Array], Array],
    null: Array,
    lowest: float,
    has_positive_stiffness: bool,
) -> Frame:
    """A column that no spring holds is divided by s, and once more if no damper does."""
    Y, powers, rigid = Y.copy(), np.zeros(len(Y.T), dtype=int), null[:0]
    M, C = matrices[:2]
    matrices[2:, :, null] = 0.0

    def turn(group: Array, rotation: Array) -> None:
        Y[:, group] = Y[:, group] @ rotation
        matrices[:, :, group] = matrices[:, :, group] @ rotation
        matrices[:, group] = rotation.T @ matrices[:, group]

    if len(null):
        masses, rotation = np.linalg.eigh(M[np.ix_(null, null)])
        has_mass = masses > 1e3 * EPS * np.abs(M.diagonal()).max()
        turn(null, rotation * unit_diagonal_scale(masses * has_mass))
        M[:, null[~has_mass]] = 0.0
        if len(rigid := null[has_mass]):
            turn(rigid, np.linalg.svd(C[np.ix_(rigid, rigid)])[2].T)
        shapes = expand(Y[:, null])
        sizes = pencil.bounds[:, 1] @ shapes**2
        sizes[has_mass] = sizes[has_mass].max(initial=0.0)
        noise = 100 * rounding_level(pencil.precision) * sizes
        reach = np.sqrt(noise * np.maximum(np.abs(C.diagonal())[:, None], noise))
        is_free = (np.abs(C[:, null]) <= reach).all(axis=0)
        if (is_free & ~has_mass).any():
            raise pencil.mechanism_error(shapes[:, (is_free & ~has_mass).argmax()])
        C[:, null[is_free]] = 0.0
        powers[null] = 1 + is_free
        if pencil.is_symmetric:
            C[null[is_free]] = 0.0
    is_dissipative = has_positive_stiffness and _is_semidefinite(C)
    lowest = float(lowest or np.abs(C[np.ix_(rigid, rigid)]).max(initial=0.0) or 1.0)
    for power in (1, 2):
        divided = np.flatnonzero(powers >= power)
        matrices[1:3, :, divided] = lowest * matrices[:2, :, divided]
        matrices[0, :, divided] = 0.0
    problem = Problem(matrices, pencil.materials, lowest, pencil.is_symmetric, is_dissipative)
    return Frame(problem, Y, powers, rigid)


def _is_semidefinite(C: Array) -> bool:
    if not C.any():
        return True
    sizes = np.abs(C.diagonal())
    least = 1e-6 * sizes.max() + 1e-3 * np.abs(C - C.T).max()  # gyroscopic terms leave rounding
    scale = unit_diagonal_scale(np.maximum(sizes, least))
    return bool(np.linalg.eigvalsh((C + C.T) / 2 * scale[:, None] * scale)[0] > -1e-9)


def _less(term: MaterialTerm, modulus: float, s: Array | complex) -> Array:
    return term.excess(s) - modulus


def stiffened(pencil: Pencil, moduli: Array) -> Pencil:
    """The same Q(s), with these real moduli moved from the materials' terms into K."""
    if not moduli.any():
        return pencil
    pairs = list(zip(pencil.materials, moduli, strict=True))
    terms = (replace(one, excess=partial(_less, one, g)) for one, g in pairs)
    plain = pencil.plain
    if pencil.beta:
        plain = pencil.beta * pencil.K + (0 if plain is None else plain)
    K = sum((g * one.K for one, g in pairs), pencil.K)
    return replace(pencil, K=K, materials=tuple(terms), beta=0.0, plain=plain)
