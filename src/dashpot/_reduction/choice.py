"""Whether a model that could be solved whole is worth reducing, and may be without loss."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix
from dashpot._linalg.cost import Sizes, sizes_of
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._model.system import System, analysis, stored

_SMALL = 300  # DOFs
_LEAST_COST = 0.35  # of the whole model; a reduction takes about as long, however small
_SHARE = 0.7  # of the whole model's cost, after which it is solved whole after all
_PER_VECTOR = 4e-4  # the cost of finding it, and of reading the outputs from it
_ROUNDING = 1e-9  # share of the diagonal


class Budget:
    """Allows reduced solves until they have cost a share of what the whole model would."""

    def __init__(self, cost: Callable[[Sizes], float], sizes: Sizes) -> None:
        self._cost, self._sizes, self._spent = cost, sizes, 0.0
        self.whole = cost(sizes)

    def allows(self, size: int) -> bool:
        """Count one more solve, on so many coordinates."""
        self._spent += self._cost(self._sizes.reduced_to(size)) + _PER_VECTOR * size
        return self._spent <= _SHARE * self.whole


def sparse_sizes(system: System) -> Sizes | None:
    """The sizes of a model that the sparse solvers suit; None for any other."""
    if system.n_dofs <= _SMALL or not analysis(system).explicit.is_mostly_zeros:
        return None
    return sizes_of(analysis(system).shifted.pencil)


def is_worth_reducing(system: System, whole_cost: float) -> bool:
    """Whether to try a reduction first, on a model that is not large."""
    return whole_cost > _LEAST_COST and _is_dissipative(system)


@stored
def _is_dissipative(system: System) -> bool:
    """Whether every mode decays. A basis could not tell of one that it left out, and that grew."""
    shifted, law = analysis(system).shifted, analysis(system).damping
    pencil = shifted.pencil
    m, c, k = pencil.bounds.T
    if not pencil.is_symmetric or law.has_negative_term or len(shifted.constraints.rows):
        return False
    if not (min(law.zeta, default=0) > 0 or any(law.higher) or c[m > 0].all()):
        return False
    terms = [(pencil.M, m), (pencil.K, k)]
    if pencil.plain is not None or min(pencil.alpha, pencil.beta, *pencil.dampers.coefficients) < 0:
        terms.append((pencil.C, c))
    return all(_is_semidefinite(shifted, *term) for term in terms)


def _is_semidefinite(shifted: ShiftedPencil, matrix: Matrix, bound: Array) -> bool:
    slack = np.where(bound > 0, _ROUNDING * bound, 1.0)
    return shifted.factor_of(matrix + sparse.diags_array(slack))[1] == 0
