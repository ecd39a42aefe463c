"""A rotor, M q'' + (C + speed G) q' + K q = f: its G, its stations and its unbalance."""

import re
from collections.abc import Callable, Mapping, Sequence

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
_SLIGHT_SPIN = 1e-6  # of a pole, below which a gyroscopic term may be rounding
_ROW_LABEL = re.compile(r"q(\d+)")

Station = tuple[str, str]


def over_speed(rest: System, G: Matrix) -> Callable[[float], System]:
    """The model at any speed in rad/s."""
    G = sparse.csr_array(G)
    G, C = G if sparse.issparse(rest.M) else G.toarray(), plain_or_zero(rest)
    return lambda speed: rest.replace(
        C=C + speed * G, damping=rest.damping, dampers=rest.dampers, triangular="keep"
    )


def plain_or_zero(system: System) -> Matrix:
    """The system's C without its dampers and its damping model."""
    C = plain_damping(system)
    return 0 * system.M if C is None else C


def spins_backward(slow: System, fast: System, poles: Array, shapes: Array, whirl: Array) -> bool:
    """Whether speed stiffens the backward modes of `fast`, whose `shapes` are (dof, mode).

    Spin stiffens the modes that whirl with it, so "forward" then has the wrong sense.
    """
    whirls = np.isin(whirl, ["forward", "backward"])
    x, sense = shapes[:, whirls], np.where(whirl[whirls] == "forward", 1, -1)
    gyroscopic = plain_or_zero(fast) - plain_or_zero(slow)
    stiffening = -(x.conj() * (gyroscopic @ x)).sum(axis=0).imag * sense
    momentum = np.abs(poles[whirls] * (x.conj() * (fast.M @ x)).sum(axis=0))
    shares = stiffening[momentum > 0] / momentum[momentum > 0]
    return bool(shares.sum() < -max(0.5 * np.abs(shares).sum(), _SLIGHT_SPIN))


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


def stations_along(system: System, x: str, y: str) -> list[Station]:
    """Each node's translations along two axes, by its node:component labels."""
    xs, ys = (
        {dof.rpartition(":")[0]: dof for dof in system.dofs if component_of(dof) == axis}
        for axis in (x, y)
    )
    found = [(dof, ys[node]) for node, dof in xs.items() if node in ys]
    if not found:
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
