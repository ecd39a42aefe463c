"""What each way of solving is expected to take, so that the cheapest can be chosen.

Costs are seconds on the machine of docs/benchmarks.md. Only their ratios matter, and they depend on
sizes alone, so that a model is solved the same way everywhere.
"""

from dataclasses import dataclass

import numpy as np

from dashpot._linalg.pencil import Pencil


def factor_cost(n_dofs: int, is_sparse: bool) -> float:
    """One complex LU factorisation; a sparse one is taken to be of a frame or a shaft."""
    return 5e-4 + 3e-6 * n_dofs if is_sparse else 5e-11 * n_dofs**3 + 3e-8 * n_dofs**2


def undamped_cost(n_dofs: int) -> float:
    """Every undamped mode, by the dense solver."""
    return 1e-10 * n_dofs**3 + 1e-7 * n_dofs**2


def low_rank_cost(n_modes: int, n_dampers: int) -> float:
    """Every pole, by iteration on the dampers' equations."""
    return 0.01 + n_modes * n_dampers**3 * 5e-9 + n_modes**2 * (1e-7 + 5e-10 * n_dampers**2)


def state_matrix_cost(n_states: int) -> float:
    """Every pole, from the first-order form."""
    return 3e-10 * n_states**3 + 4e-7 * n_states**2


@dataclass(frozen=True)
class Sizes:
    """What the cost of a dense solve depends on."""

    n_dofs: int
    n_modes: int
    n_states: int
    n_dampers: int | None  # None if C is more than classical damping plus dampers

    def reduced_to(self, size: int) -> "Sizes":
        """The same model on so many coordinates."""
        return Sizes(size, size, 2 * size, self.n_dampers)

    @property
    def poles_cost(self) -> float:
        """Every pole and its vector, checked."""
        cost = state_matrix_cost(self.n_states)
        if self.n_dampers is not None:
            cost = min(cost, low_rank_cost(self.n_modes, self.n_dampers) * (self.n_dampers > 0))
        return cost + 2 * undamped_cost(self.n_dofs)


def sizes_of(pencil: Pencil) -> Sizes:
    """The sizes of a pencil whose dampers have been recognised."""
    m, c, _ = pencil.bounds.T
    n_modes, is_general = int(np.count_nonzero(m)), pencil.plain is not None
    n_dampers = None if is_general or not pencil.has_real_modes else len(pencil.dampers)
    return Sizes(pencil.size, n_modes, 2 * n_modes + int(np.count_nonzero(c[m == 0])), n_dampers)
