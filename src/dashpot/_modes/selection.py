"""Which modes a caller wants, and whether the sparse solver should find them."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.cost import sizes_of, undamped_cost
from dashpot._messages import argument
from dashpot._model.dofs import within_limit
from dashpot._model.materials.inner import is_rational, n_nodes
from dashpot._model.materials.moduli import LossFactor
from dashpot._model.system import System, analysis, materials_of
from dashpot._modes.passivity import count_infinite_poles, is_passive

DEFAULT_COUNT = 20  # modes of a large model
_DENSE_UP_TO = 600  # DOFs; up to here, every mode costs little more than a few
FEW_NODES = 200  # of Prony series; more would bury the modes among relaxations
_EVERY_ROOT_UP_TO = 200  # DOFs, where a modulus depends on frequency
_ROUNDS = 2  # projected problems that a sparse solve usually takes


@dataclass(frozen=True)
class Selection:
    """At most `count` modes, none above `limit` in rad/s; of those that oscillate, if so asked."""

    count: int | None
    limit: float
    oscillating: bool = False

    @property
    def is_all(self) -> bool:
        """Whether every mode is wanted."""
        return self.count is None and self.limit == np.inf

    def suits_sparse(self, system: System, method: str, *, is_damped: bool = False) -> bool:
        """Whether to use the sparse solver, for this choice of method."""
        if method == "sparse" and self.is_all:
            raise ModelError("method='sparse' finds the lowest modes: give count or a frequency.")
        n, solved = system.n_dofs, analysis(system)
        if method != "auto" or self.is_all or n <= _DENSE_UP_TO or (self.count or 0) > n / 10:
            return method == "sparse"
        if solved.is_large:
            return True
        if not solved.explicit.is_mostly_zeros:
            return False
        count = self.count or _count_below(system, self.limit)
        # A result up to a frequency speaks of the whole model too: its stability and its poles.
        if (
            is_damped
            and self.count is None
            and (count == n or count_infinite_poles(system) is None)
        ):
            return False
        sizes = sizes_of(solved.shifted.pencil)
        if not is_damped:
            return bool(_ROUNDS * undamped_cost(4 * count + 50) < undamped_cost(n))
        per_mode = 9 if sizes.n_dampers is None else min(4 + sizes.n_dampers // 4, 9)
        return _ROUNDS * sizes.reduced_to(per_mode * count + 50).poles_cost < sizes.poles_cost


def _count_below(system: System, limit: float) -> int:
    """The undamped modes up to a frequency, by inertia; all of them where that cannot tell."""
    shifted, count = analysis(system).shifted, None
    if limit * shifted.pencil.beta < 1 and is_passive(system):
        count = shifted.factor_of(shifted.pencil.K - limit**2 * shifted.pencil.M)[1]
    return system.n_dofs if count is None else count


def checked_count(count: object) -> int | None:
    """A number of modes, or None for all."""
    if count is None:
        return None
    if isinstance(count, bool) or not isinstance(count, Integral) or count <= 0:
        raise ModelError(f"The number of modes must be a whole number from 1, not {count!r}.")
    return int(count)


def mode_count(system: System, count: object) -> int | None:
    """How many modes to work with: as asked, or all, or the default for a large system."""
    is_large = analysis(system).is_large or _has_costly_materials(system)
    return checked_count(count) or (DEFAULT_COUNT if is_large else None)


def _has_costly_materials(system: System) -> bool:
    """Whether all its damped modes would take more than a few seconds."""
    laws = [one.modulus for one in materials_of(system)]
    if is_rational(system) and n_nodes(system) <= FEW_NODES:
        return False
    is_constant = all(isinstance(law, LossFactor) for law in laws)
    return system.n_dofs > (_DENSE_UP_TO if is_constant else _EVERY_ROOT_UP_TO)


def reduced_note(count: int) -> str:
    """The sentence by which a result says that it is not of the whole model."""
    return f"Reduced model: the lowest {count} mode{'s' * (count != 1)}."


def selected(count: object, max_omega: object, max_frequency_hz: object) -> Selection:
    """Check the three ways to bound the modes."""
    if max_omega is not None and max_frequency_hz is not None:
        raise ModelError("Give max_omega or max_frequency_hz, not both.")
    limit = np.inf
    if max_omega is not None:
        limit = within_limit(max_omega, "max_omega")
    if max_frequency_hz is not None:
        limit = 2 * np.pi * within_limit(max_frequency_hz, argument("max_frequency_hz"))
    if limit <= 0:
        raise ModelError("The highest frequency must be positive.")
    return Selection(checked_count(count), limit)
