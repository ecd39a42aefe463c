"""Finite-element models for the sparse benchmarks."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

import dashpot as dp

ALPHA, BETA, DAMPER = 0.5, 2e-6, 2e5


@dataclass(frozen=True)
class Model:
    M: sparse.csr_array
    K: sparse.csr_array
    damped: list[int]
    tip: int
    places: np.ndarray  # where dampers could go

    def with_dampers(self, count: int) -> "Model":
        damped = np.random.default_rng(0).choice(self.places, count, replace=False)
        return replace(self, damped=damped.tolist())

    def system(self) -> dp.System:
        dampers = [dp.Damper(dof, c=DAMPER) for dof in self.damped]
        damping = dp.Rayleigh(alpha=ALPHA, beta=BETA)
        return dp.System(M=self.M, K=self.K, damping=damping, dampers=dampers)

    @property
    def C(self) -> sparse.csr_array:
        dampers = DAMPER * np.bincount(self.damped, minlength=self.M.shape[0])
        return ALPHA * self.M + BETA * self.K + sparse.diags_array(dampers)


def steel(mesh, element) -> Model:
    """Clamped at x = 0, with eight grounded dampers spread over the body, across its length."""
    import skfem
    from skfem.helpers import dot
    from skfem.models.elasticity import lame_parameters, linear_elasticity

    basis = skfem.Basis(mesh, skfem.ElementVector(element), intorder=2)
    K = linear_elasticity(*lame_parameters(210e9, 0.3)).assemble(basis)
    M = skfem.BilinearForm(lambda u, v, _: 7850 * dot(u, v)).assemble(basis)
    free = basis.complement_dofs(basis.get_dofs(lambda x: x[0] == 0))
    across = np.searchsorted(free, np.intersect1d(basis.nodal_dofs[-1], free))
    M, K = (sparse.csr_array(matrix[free][:, free]) for matrix in (M, K))
    M.eliminate_zeros()
    return Model(M, K, [], int(across[-1]), across).with_dampers(8)


def block(*, quick: bool) -> Model:
    """2 × 0.7 × 0.15 m in 80 × 28 × 6 hexahedra: 48,720 DOFs."""
    import skfem

    counts = (30, 10, 2) if quick else (80, 28, 6)
    axes = (np.linspace(0, size, n + 1) for size, n in zip((2, 0.7, 0.15), counts, strict=True))
    return steel(skfem.MeshHex.init_tensor(*axes), skfem.ElementHex1())


def plate(*, quick: bool) -> Model:
    """8 × 2 m, moving in its plane, in 1000 × 250 quadrilaterals: 502,000 DOFs."""
    import skfem

    counts = (100, 25) if quick else (1000, 250)
    axes = (np.linspace(0, size, n + 1) for size, n in zip((8, 2), counts, strict=True))
    return steel(skfem.MeshQuad.init_tensor(*axes), skfem.ElementQuad1())
