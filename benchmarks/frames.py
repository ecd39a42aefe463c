"""Plane steel frames with lumped masses and massless rotations, of any size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

import dashpot as dp

YOUNG, INERTIA = 2e11, 1e-3


def member(length: float, area: float, is_column: bool) -> np.ndarray:
    """The stiffness for x, y and the rotation at each end."""
    sway = 1 / length
    strains = np.array([[-1, 0, 0, 1, 0, 0], [0, sway, 1, 0, -sway, 0], [0, sway, 0, 0, -sway, 1]])
    if is_column:
        strains = strains @ np.kron(np.eye(2), [[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    section = np.array([[area, 0, 0], [0, 4 * INERTIA, 2 * INERTIA], [0, 2 * INERTIA, 4 * INERTIA]])
    return YOUNG / length * strains.T @ section @ strains


@dataclass(frozen=True)
class Frame:
    """Storeys of 3.5 m and bays of 6 m, with 15 to 25 t at each joint."""

    columns: int
    storeys: int
    floor_factor: float = 1.0  # on the beams' axial stiffness

    @property
    def n_dofs(self) -> int:
        return 3 * self.columns * self.storeys

    @cached_property
    def matrices(self) -> dict[str, sparse.csr_array]:
        size, base = self.n_dofs + 3 * self.columns, 3 * self.columns
        joints = np.arange(self.columns, size // 3)
        beams = joints[joints % self.columns > 0]
        K = sparse.csr_array((size, size))
        for starts, ends, stiffness in (
            (joints - self.columns, joints, member(3.5, 0.03, True)),
            (beams - 1, beams, member(6.0, 0.015 * self.floor_factor, False)),
        ):
            at = 3 * np.repeat([starts, ends], 3, axis=0).T + np.tile([0, 1, 2], 2)
            places = np.repeat(at, 6, axis=1).ravel(), np.tile(at, 6).ravel()
            K += sparse.csr_array((np.tile(stiffness.ravel(), len(at)), places), shape=K.shape)
        masses = np.random.default_rng(0).uniform(1.5e4, 2.5e4, len(joints))
        M = sparse.diags_array(np.kron(masses, [1, 1, 0]), format="csr")
        return {"M": M, "K": (K + K.T)[base:, base:] / 2}

    def places(self, count: int) -> list[tuple]:
        """Seeded columns, each as the sway of its top and that of its foot."""
        joints = np.random.default_rng(0).permutation(self.n_dofs // 3)[:count].tolist()
        return [(3 * j, 3 * (j - self.columns) if j >= self.columns else "ground") for j in joints]

    def system(self, n_dampers: int) -> dp.System:
        dampers = [dp.Damper(*ends, c=5e6) for ends in self.places(n_dampers)]
        damping = dp.Rayleigh(alpha=0.1, beta=3e-3)
        return dp.System(**self.matrices, damping=damping, dampers=dampers)

    @property
    def shaken(self) -> dict:
        """The roof's sway under a horizontal ground motion, as arguments."""
        return {"outputs": [self.n_dofs - 3], "influence": np.tile([1, 0, 0], self.n_dofs // 3)}
