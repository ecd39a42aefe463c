"""Pair the modes of two systems by shape."""

from dataclasses import dataclass

import numpy as np

from dashpot._design.mac import mac
from dashpot._linalg.arrays import Array, Matrix, chains, column_dots, times
from dashpot._linalg.tolerances import SAME_POLE
from dashpot._modes.complex import ComplexModes


@dataclass(frozen=True)
class ModeRows:
    """Modes to be paired. `index` holds their rows in the mode table."""

    index: Array
    omega: Array
    zeta: Array
    shapes: Array


def rows_with_mass(modes: ComplexModes) -> ModeRows:
    """All but the first-order motions, which have no inertia to weigh a shape by."""
    index = np.flatnonzero(modes.pole_index[:, 1] >= 0)
    shapes = modes.shapes if len(index) == len(modes.omega) else modes.shapes[:, index]
    return ModeRows(index, modes.omega[index], modes.zeta[index], shapes)


def pair_by_shape(M: Matrix, ours: ModeRows, theirs: ModeRows) -> tuple[Array, Array, Array]:
    """Positions of the pairs in each, in our order, and the MAC of all with all."""
    likeness = mac(M, theirs.shapes, ours.shapes).T
    runs = _repeated(ours)
    # Their shapes have unit mass in their own M, which need not be ours.
    unit = _with_unit_mass(M, theirs.shapes) if runs else theirs.shapes
    # Any blend of a repeated pole's shapes is a mode too, so it is their span that counts.
    for run in runs:
        likeness[run] = _share_in_span(M, ours.shapes[:, run], unit)
    for run in _repeated(theirs):
        likeness[:, run] = _share_in_span(M, theirs.shapes[:, run], ours.shapes)[:, None]
    total = ours.omega[:, None] + theirs.omega
    apart = np.abs(ours.omega[:, None] - theirs.omega) / np.where(total > 0, total, 1.0)
    score = likeness - 1e-6 * apart  # frequency settles ties
    partner = np.full(len(ours.omega), -1)
    rows, columns = np.arange(len(ours.omega)), np.arange(len(theirs.omega))
    while score.size:
        favourite = score.argmax(axis=1)
        is_mutual = score.argmax(axis=0)[favourite] == np.arange(len(rows))
        partner[rows[is_mutual]] = columns[favourite[is_mutual]]
        free = np.delete(np.arange(len(columns)), favourite[is_mutual])
        rows, columns, score = rows[~is_mutual], columns[free], score[np.ix_(~is_mutual, free)]
    paired = np.flatnonzero(partner >= 0)
    return paired, partner[paired], likeness


def phase_scatter_deg(M: Matrix, shapes: Array) -> Array:
    """½ arccos(|xᵀMx| / xᴴMx): 0° where all masses move in step, 45° for a travelling wave."""
    inertia = times(M, shapes)
    rotation = np.exp(-0.5j * np.angle(column_dots(shapes, inertia)))
    shapes, inertia = shapes * rotation, inertia * rotation
    # The arc cosine itself would lose half the digits near zero.
    along, across = column_dots(shapes.real, inertia.real), column_dots(shapes.imag, inertia.imag)
    return np.asarray(np.degrees(np.arctan2(np.sqrt(np.abs(across)), np.sqrt(np.abs(along)))))


def _repeated(rows: ModeRows) -> list[slice]:
    is_same = np.abs(np.diff(rows.omega)) <= SAME_POLE * rows.omega[1:]
    is_same &= np.isclose(rows.zeta[1:], rows.zeta[:-1], SAME_POLE, SAME_POLE, equal_nan=True)
    return chains(is_same)


def _with_unit_mass(M: Matrix, shapes: Array) -> Array:
    mass = np.abs(column_dots(shapes.conj(), times(M, shapes)))
    return np.asarray(shapes / np.sqrt(np.where(mass > 0, mass, np.inf)))


def _share_in_span(M: Matrix, span: Array, shapes: Array) -> Array:
    """The largest MAC of each shape of unit mass with any blend of the columns of `span`."""
    inertia = times(M, span).conj().T
    overlap = inertia @ shapes
    nearest = np.linalg.lstsq(inertia @ span, overlap, rcond=1e-10)[0]
    return np.asarray(np.minimum(np.abs(column_dots(overlap.conj(), nearest)), 1.0))
