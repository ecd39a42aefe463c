"""An aluminium plate with a constrained damping layer, in solid elements."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse

import dashpot as dp

SIDES = 0.6, 0.4  # m
# From below: thickness, Young's modulus, Poisson's ratio, density. The core's shear modulus is 1.
LAYERS = (3e-3, 70e9, 0.33, 2700.0), (5e-4, 2.98, 0.49, 1100.0), (1e-3, 70e9, 0.33, 2700.0)
CORE = dp.Fractional(static=3.504e5, glassy=3.062e9, time=8.23e-9, order=0.675)
_CORNERS = np.array(list(product((-1, 1), repeat=3)))


@dataclass(frozen=True)
class Plate:
    M: sparse.csr_array
    faces: sparse.csr_array
    core: sparse.csr_array
    dofs: list[str]
    corner: str  # a free one, across the plate
    inner: str

    def system(self, modulus=CORE) -> dp.System:
        core = dp.Material(K=self.core, modulus=modulus, name="core")
        return dp.System(M=self.M, K=self.faces, materials=[core], dofs=self.dofs)


def brick(sizes: np.ndarray, young: float, poisson: float) -> np.ndarray:
    """A rectangular hexahedron with Wilson's incompatible modes, so that thin layers can bend."""
    shear = young / (2 + 2 * poisson)
    lame = 2 * shear * poisson / (1 - 2 * poisson)
    K = np.zeros((11, 3, 11, 3))
    for point in _CORNERS / np.sqrt(3):
        linear = 1 + _CORNERS * point
        g = np.vstack([_CORNERS * linear.prod(axis=1)[:, None] / linear / 8, np.diag(-2 * point)])
        g = 2 * g / sizes
        both = np.einsum("ai,bj->aibj", g, g)
        K += lame * both + shear * both.transpose(0, 3, 2, 1)
        K += shear * np.einsum("ab,ij->aibj", g @ g.T, np.eye(3))
    K = K.reshape(33, 33) * sizes.prod() / 8
    K = K[:24, :24] - K[:24, 24:] @ np.linalg.solve(K[24:, 24:], K[24:, :24])
    return (K + K.T) / 2


def layered_plate(nx: int = 50, ny: int = 33, *, is_clamped: bool = True) -> Plate:
    """Clamped along x = 0, or free. By default it has 20,400 DOFs."""
    nodes = np.arange((nx + 1) * (ny + 1) * 4).reshape(nx + 1, ny + 1, 4)
    n, parts, mass = 3 * nodes.size, [], np.zeros(3 * nodes.size)
    for layer, (thickness, young, poisson, density) in enumerate(LAYERS):
        sizes = np.array([SIDES[0] / nx, SIDES[1] / ny, thickness])
        ends = [nodes[i : i + nx, j : j + ny, layer + k].ravel() for i, j, k in (_CORNERS + 1) // 2]
        dofs = (3 * np.transpose(ends)[:, :, None] + np.arange(3)).reshape(-1, 24)
        values = np.tile(brick(sizes, young, poisson).ravel(), len(dofs))
        places = dofs.repeat(24, axis=1).ravel(), np.tile(dofs, 24).ravel()
        parts.append(sparse.csr_array((values, places), shape=(n, n)))
        np.add.at(mass, dofs, density * sizes.prod() / 8)
    first = 3 * nodes[0].size * is_clamped
    whole = sparse.diags_array(mass, format="csr"), parts[0] + parts[2], parts[1]
    labels = [f"{node + 1}:{axis}" for node in range(nodes.size) for axis in (1, 2, 3)]
    points = (f"{nodes[i, j, 0] + 1}:3" for i, j in ((nx, ny), (2 * nx // 3, ny // 4)))
    return Plate(*(matrix[first:, first:] for matrix in whole), labels[first:], *points)
