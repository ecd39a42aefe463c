"""Whether a model that could be solved whole is worth reducing, and may be without loss."""

from collections.abc import Callable
from dataclasses import replace

from dashpot._linalg.cost import Sizes, sizes_of
from dashpot._model.materials.inner import n_nodes
from dashpot._model.system import System, analysis, materials_of
from dashpot._modes.passivity import is_passive

_SMALL = 300  # DOFs
_LEAST_COST = 0.35  # of the whole model; a reduction takes about as long, however small
_SHARE = 0.7  # of the whole model's cost, after which it is solved whole after all
_PER_VECTOR = 4e-4  # the cost of finding it, and of reading the outputs from it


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
    if system.n_dofs <= _SMALL:
        return None
    # With materials the whole model costs so much more that even a full one is worth reducing.
    if not (materials_of(system) or analysis(system).explicit.is_mostly_zeros):
        return None
    sizes = sizes_of(analysis(system).shifted.pencil)
    if not materials_of(system):
        return sizes
    return replace(sizes, n_states=sizes.n_states + n_nodes(system), n_dampers=None)


def is_worth_reducing(system: System, whole_cost: float) -> bool:
    """Whether to try a reduction first, on a model that is not large.

    Every mode must decay: a basis could not tell of one that it left out, and that grew or lasted.
    """
    law, (m, c, _) = analysis(system).damping, analysis(system).shifted.pencil.bounds.T
    is_damped = min(law.zeta, default=0) > 0 or any(law.higher) or bool(c[m > 0].all())
    is_damped |= any(one.modulus(1j).imag > 0 for one in materials_of(system))
    return whole_cost > _LEAST_COST and is_damped and is_passive(system)


def budget_of(system: System, cost: Callable[[Sizes], float] | None) -> Budget | None:
    """None where there is no choice to make."""
    if cost is None or (sizes := sparse_sizes(system)) is None:
        return None
    return Budget(cost, sizes)
