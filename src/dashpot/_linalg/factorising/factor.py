"""What every factoriser returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from dashpot._linalg.arrays import Array
from dashpot._linalg.memory import require_memory

Solve: TypeAlias = Callable[[Array], Array]  # for loads as (dof, column)


@dataclass(frozen=True)
class Factor:
    """A factorised matrix."""

    name: str
    solve: Solve
    count_negative: Callable[[], int | None]  # eigenvalues, where the factors show them
    order: Array | None = None  # of elimination, where that is worth reusing for a similar matrix


def require_factor_fits(n_bytes: float, n_dofs: int) -> None:
    """Refuse a factorisation that cannot fit in memory."""
    require_memory(
        n_bytes,
        f"Factorising the matrix of {n_dofs:,} DOFs",
        "Use a coarser mesh or a larger machine. The pardiso extra needs the least.",
    )
