"""What is known of a model from the way it was made, beyond its matrices."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dashpot._linalg.arrays import Array, Matrix, entries_above, is_symmetric
from dashpot._model.dofs import FLOOR_LABEL, GROUND, DofTable
from dashpot._model.elements import Device, Spring, with_labels

_ANGLE = re.compile(
    r"pitch|yaw|twist|theta|θ|(?<![a-z])(roll(?!er)|angle)|^(phi|psi|rot)(?![a-z]{2})", re.I
)
_SOFTENED = 0.01  # share of a DOF's stiffness that rounding or gravity may take from a chain


@dataclass(frozen=True)
class Origin:
    """Each field is None where the matrices alone must tell."""

    springs: tuple[Spring, ...] | None = None  # those that K is the sum of
    translates: bool | None = None  # whether moving every DOF alike is a rigid translation
    has_levers: bool = False  # whether K is not of two-ended springs, whatever it looks like
    digits: int | None = None  # that K's file showed; 0 if K is exact
    is_one_sided: bool = False  # whether a triangular matrix is meant as it stands
    n_inner: int = 0  # how many of the last DOFs are the stretches of braces and of Prony terms
    storeys: tuple[tuple[int, float], ...] = ()  # each floor's DOF, and the height below it

    def relabelled(self, old: Sequence[str], new: Sequence[str]) -> "Origin":
        """The same, for DOFs with new labels."""
        if not self.springs:
            return self
        table = Renamed(old, new)
        return replace(self, springs=tuple(with_labels(spring, table) for spring in self.springs))

    def is_translation(self, M: Matrix, K: Matrix, dofs: Sequence[str], precision: float) -> bool:
        """Whether the coordinates are known to be displacements along one line."""
        if self.translates is not None:
            return self.translates
        if all(FLOOR_LABEL.fullmatch(label) for label in dofs):
            return True
        if not (is_chain(K, precision) if self.springs is None else act_in_line(self.springs)):
            return False
        if (M != 0).sum() > ((M != 0) * (K != 0)).sum() + (K.diagonal() == 0).sum():
            return False  # masses that are coupled without a spring mean relative coordinates
        return len({bool(_ANGLE.search(label)) for label in dofs}) == 1


COMPUTED = Origin(digits=0, is_one_sided=True)  # of matrices that Dashpot worked out itself


class Renamed(DofTable):
    """Looks DOFs up by their old labels, and gives the new ones."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(old, len(old))  # which indexes them at once
        self.labels = tuple(new)


def act_in_line(links: Sequence[Spring | Device]) -> bool:
    """Whether no link is a lever or a gear, which a translation would stretch between its DOFs."""
    weights = (list(link.a.values()) for link in links if isinstance(link.a, Mapping))
    return all(len(row) == 1 or abs(sum(row)) <= 1e-9 * max(map(abs, row)) for row in weights)


def links_of(
    matrix: Matrix, labels: Sequence[str], precision: float = 0.0
) -> list[tuple[str, str, float]]:
    """The (a, b, coefficient) of two-ended elements that add up to a symmetric matrix."""
    rows, columns, values = entries_above(matrix, np.sqrt(1e-14 * np.abs(matrix.diagonal())))
    grounded = _ground_links(matrix, precision)
    # Sorted so that a chain reads from one wall to the other.
    links = [(i, i, grounded[i]) for i in np.flatnonzero(grounded).tolist()]
    links += [(i, j, -value) for i, j, value in zip(rows, columns, values, strict=True) if i < j]
    return [
        (labels[i], GROUND if i == j else labels[j], float(value)) for i, j, value in sorted(links)
    ]


def _ground_links(matrix: Matrix, precision: float) -> Array:
    """The sum of each row, where that is above its rounding."""
    ones = np.ones(matrix.shape[0])
    sums = matrix @ ones
    return np.where(np.abs(sums) > max(1e-14, precision) * (abs(matrix) @ ones), sums, 0.0)


def is_chain(K: Matrix, precision: float) -> bool:
    """Whether K is a sum of positive springs, between DOFs or to the ground."""
    if K.shape[0] == 1:
        return True
    if (K > 0).sum() > (K.diagonal() > 0).sum() or not is_symmetric(K, precision):
        return False
    return bool((_ground_links(K, precision) >= -_SOFTENED * K.diagonal()).all())
