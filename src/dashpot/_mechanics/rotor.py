"""A rotor, M q'' + (C + speed G) q' + K q = f: its G, its stations and its unbalance."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix
from dashpot._messages import argument, listed, warn
from dashpot._model.checks.matrices import real_square_matrix, triangle_sides
from dashpot._model.dofs import component_of
from dashpot._model.system import System, dof_table, plain_damping

SPEED_UNITS = {"rad/s": 1.0, "rpm": np.pi / 30, "Hz": 2 * np.pi}  # each in rad/s
_SKEW = 1e-5  # of G's largest entry: its two halves may differ in the last printed digit
_SLIGHT_SPIN = 1e-6  # of the largest gyroscopic term among the modes
_ROW_LABEL = re.compile(r"q(\d+)")

Station = tuple[str, str]


@dataclass(frozen=True)
class Rotor:
    """The model at rest, and G on its DOFs."""

    system: System
    G: Matrix

    def at(self, speed: float) -> System:
        """The model at a speed in rad/s."""
        rest, plain = self.system, plain_damping(self.system)
        C = speed * self.G if plain is None else plain + speed * self.G
        return rest.replace(C=C, damping=rest.damping, dampers=rest.dampers, triangular="keep")

    def warn_of_reversed_spin(self, shapes: Array, whirl: Array) -> None:
        """Spin stiffens the modes that whirl with it. `shapes` is (dof, mode)."""
        sense = (whirl == "forward") * 1.0 - (whirl == "backward")
        x = shapes[:, sense != 0]
        inertia = np.abs((x.conj() * (self.system.M @ x)).sum(axis=0))
        stiffening = -(x.conj() * (self.G @ x)).sum(axis=0).imag * sense[sense != 0]
        rates = stiffening[inertia > 0] / inertia[inertia > 0]
        if rates.sum() < -max(0.5 * np.abs(rates).sum(), _SLIGHT_SPIN):
            warn(
                "G softens the forward modes and stiffens the backward ones, so it is of a rotor "
                f"that spins from the second DOF of {argument('whirl')} towards the first. Swap "
                f"the two or, if your program writes C - speed G, add {argument('negate_g')}."
            )


def checked_gyroscopic(given: Matrix, triangular: str | None) -> Matrix:
    """G, with a lone triangle completed or kept as `triangular` says."""
    G = real_square_matrix(given, "G")
    if triangular != "keep" and triangle_sides(G) and not G.diagonal().any():
        if triangular != "mirror":
            raise ModelError(
                "G has entries on one side of its diagonal only. If that is half of a "
                f"skew-symmetric matrix, give {argument('triangular', 'mirror')}, which fills in "
                "the other half with the opposite sign."
            )
        G = G - G.T
    size, symmetric = abs(G).max(), abs(G + G.T).max() / 2
    if size and abs(G - G.T).max() <= _SKEW * size:
        raise ModelError(
            "G is symmetric, and a gyroscopic matrix is skew-symmetric. If the file holds one "
            "triangle, it was read as half of a symmetric matrix: export both."
        )
    if symmetric > _SKEW * size:
        warn(
            f"G is not skew-symmetric: (G + G')/2 reaches {symmetric / size:.2g} of its largest "
            "entry. That part was kept, and acts as damping that grows with the speed."
        )
    return G


def rotor_of(system: System, G: Matrix) -> Rotor:
    """With G stored as the system's matrices are."""
    G = sparse.csr_array(G)
    return Rotor(system, G if sparse.issparse(system.M) else G.toarray())


def stations_along(system: System, x: str, y: str) -> list[Station]:
    """Each node's translations along two axes, by its node:component labels."""
    xs, ys = (
        {dof.rpartition(":")[0]: dof for dof in system.dofs if component_of(dof) == axis}
        for axis in (x, y)
    )
    if not (found := [(dof, ys[node]) for node, dof in xs.items() if node in ys]):
        raise ModelError(
            f"No node moves along both {x} and {y}: that takes labels such as '12:1', and these "
            f"are {listed(system.dofs)}. Give {argument('whirl')} two DOFs, and the number of "
            "rows of a node if they repeat, as in q1,q2,6."
        )
    return found


def stations_every(system: System, station: Station, stride: int) -> list[Station]:
    """This station, and those a multiple of `stride` rows away."""
    # The labels q1, q2, … keep the file's row numbers when supports are dropped.
    matches = [found for dof in system.dofs if (found := _ROW_LABEL.fullmatch(dof))]
    rows = [int(x[1]) for x in matches] if len(matches) == system.n_dofs else range(system.n_dofs)
    labels = dict(zip(rows, system.dofs, strict=True))
    x, y = (rows[dof_table(system).index(dof)] for dof in station)
    if abs(y - x) >= stride:
        raise ModelError(
            f"{' and '.join(station)} cannot be of one node if a node has {stride} rows. In "
            f"{argument('whirl')}, the number is that of the DOFs of each node."
        )
    starts = (row for row in rows if (row - x) % stride == 0 and row + y - x in labels)
    return [(labels[row], labels[row + y - x]) for row in starts]


def unbalance_forces(
    amounts: Mapping[str, complex], stations: Sequence[Station]
) -> Callable[[float], dict[str, complex]]:
    """The forces at a speed in rad/s, of mass × eccentricity at the x DOF of some stations."""
    partner, weights = dict(stations), dict[str, complex]()
    for dof, amount in amounts.items():
        if dof not in partner:
            raise ModelError(
                f"{argument('unbalance')} names a station by its first DOF in {argument('whirl')}, "
                f"and {dof!r} is not one of those: {listed(list(partner))}."
            )
        weights |= {dof: amount, partner[dof]: -1j * amount}
    return lambda speed: {dof: weight * speed**2 for dof, weight in weights.items()}
