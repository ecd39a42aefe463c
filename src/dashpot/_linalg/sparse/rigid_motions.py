"""The rigid motions in a basis, where K is not symmetric and so has no modes to show them."""

import numpy as np

from dashpot._linalg.arrays import EPS, Array
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._linalg.tolerances import rounding_level

_SOLVED = 1e3  # roundings: how well a basis that was solved for holds a rigid motion


def rigid_motions_first(space: Subspace) -> tuple[Array, Array]:
    """Orthogonal coordinates, and those of them that the full K resists only by its rounding."""
    K, level = space.pencil.K, 8 * rounding_level(space.pencil.precision / 8)
    _, singular, right = np.linalg.svd(space.K)
    motions = right[singular <= 10 * level].T
    if motions.size:
        shapes, root = space.expanded(motions), np.sqrt(space.weights)[:, None]
        forces = np.linalg.norm(K @ shapes / root, axis=0)
        rounding = level * np.linalg.norm(abs(K) @ np.abs(shapes) / root, axis=0)
        by_mass = np.linalg.eigh(shapes.T @ (space.pencil.bounds[:, :1] * shapes))[1]
        space.shifted.refuse_mechanism(shapes @ by_mass)
        motions = motions[:, forces <= np.maximum(rounding, _SOLVED * EPS)]
    if not motions.size:
        return np.eye(space.size), np.zeros(0, dtype=int)
    return np.linalg.qr(motions, mode="complete")[0], np.arange(motions.shape[1])
