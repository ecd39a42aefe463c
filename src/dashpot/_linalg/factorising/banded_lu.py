"""Banded LU of a complex sum of fixed matrices, whose weights change on every line of a sweep."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import zgbsv
from scipy.sparse.csgraph import reverse_cuthill_mckee

from dashpot._linalg.arrays import Array, Matrix, times

_WIDEST = 250  # entries beside the diagonal, beyond which a sparse LU is quicker


@dataclass(frozen=True)
class Banded:
    """The matrices in a new `order`, as the entries at `rows` and `columns`, one matrix each."""

    order: Array
    width: int
    rows: Array
    columns: Array
    values: Array

    @property
    def cost(self) -> float:
        """Of one line, like those of `_linalg.cost`."""
        return 1e-4 + len(self.order) * (3e-7 + 3e-8 * self.width + 6e-10 * self.width**2)

    def solve(self, factors: Array, scale: Array, right: Array) -> Array:
        """Solve Σ factor · matrix, scaled on both sides. It gives NaN if that is singular."""
        width, scale = self.width, scale[self.order]
        entries = (
            times(self.values, factors[:, None])[:, 0] * scale[self.rows] * scale[self.columns]
        )
        band = np.zeros((3 * width + 1, len(scale)), dtype=complex, order="F")
        band[2 * width + self.rows - self.columns, self.columns] = entries
        *_, found, info = zgbsv(width, width, band, right[self.order], overwrite_ab=True)
        solution = np.empty_like(right)
        solution[self.order] = np.nan if info else found
        return solution


def banded(matrices: list[Matrix]) -> Banded | None:
    """None unless their own order, or Cuthill and McKee's, gives a narrow band."""
    parts = [sparse.csr_array(matrix) for matrix in matrices]
    pattern: Matrix = sum(abs(part) + abs(part.T) for part in parts)
    rows, columns = pattern.nonzero()
    n = pattern.shape[0]
    found = []
    for order in np.arange(n), reverse_cuthill_mckee(pattern, symmetric_mode=True):
        place = np.argsort(order)
        found.append((int(np.abs(place[rows] - place[columns]).max(initial=0)), order, place))
    width, order, place = min(found, key=lambda one: one[0])
    if width > min(n / 3, _WIDEST):
        return None
    values = np.column_stack([part[rows, columns] for part in parts])
    return Banded(order, width, place[rows], place[columns], values)
