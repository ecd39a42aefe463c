"""Prony series as inner nodes, so that constant M, C and K hold them exactly.

Each term is a damper on a brace along every direction in which the material is stiff. As for a
brace, a node's coordinate is the stretch of its spring.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Matrix, bordered, dense
from dashpot._linalg.pencil import LowRank
from dashpot._messages import collected_warnings
from dashpot._model.damping.laws import law_of
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.materials.material import Material, material_labels
from dashpot._model.materials.moduli import Prony
from dashpot._model.system import (
    System,
    materials_of,
    origin_of,
    plain_damping,
    stored,
    system_from,
)


def is_rational(system: System) -> bool:
    """Whether every material is a Prony series, as it is if there is none."""
    return all(isinstance(one.modulus, Prony) for one in materials_of(system))


def with_relaxations(system: System) -> System:
    """The same model with no materials, and one more DOF for each term and direction."""
    return _with_relaxations(system) if materials_of(system) else system


def directions_of(material: Material) -> Matrix:
    """Sparse columns L, as few as may be, with K = L Lᵀ."""
    K = sparse.csr_array(material.K)
    held = np.flatnonzero(K.diagonal() > 0)
    parts = connected_components(K[held][:, held], directed=False)[1]
    columns = [sparse.csr_array((K.shape[0], 0))]
    for part in range(parts.max(initial=-1) + 1):
        rows = held[parts == part]
        root = np.sqrt(K.diagonal()[rows])
        values, vectors = np.linalg.eigh(dense(K[rows][:, rows]) / root[:, None] / root)
        is_stiff = values > 16 * EPS * values[-1]
        own = root[:, None] * vectors[:, is_stiff] * np.sqrt(values[is_stiff])
        columns.append(sparse.eye_array(K.shape[0], format="csc")[:, rows] @ sparse.csr_array(own))
    return sparse.hstack(columns, "csr")


@stored
def _with_relaxations(system: System) -> System:
    materials, strokes, stiffnesses, rates, labels = materials_of(system), [], [], [], []
    for material, name in zip(materials, material_labels(materials), strict=True):
        if not isinstance(law := material.modulus, Prony):
            raise ModelError(f"{name} has no inner nodes: its law is not a Prony series.")
        L = directions_of(material)
        for term, (g, time) in enumerate(zip(law.moduli, law.times, strict=True)):
            if g:
                strokes.append(L)
                stiffnesses += [g] * L.shape[1]
                rates += [g * time] * L.shape[1]
                labels += [f"<{name}, term {term + 1}, {at + 1}>" for at in range(L.shape[1])]
    elastic, k = elastic_at(system, 0.0), np.array(stiffnesses)
    if not len(k):
        return elastic
    directions = sparse.vstack([sparse.hstack(strokes), -sparse.eye_array(len(k))], "csr")
    C, plain = LowRank(directions, np.array(rates)).matrix(), plain_damping(elastic)
    # A node takes no share of the structure's damping.
    corner = -law_of(elastic.damping).beta * k
    C = C + sparse.csr_array(bordered(0 * elastic.K if plain is None else plain, corner))
    origin = origin_of(elastic)
    with collected_warnings():  # they were given when the system was made
        return system_from(
            replace(origin, n_inner=origin.n_inner + len(k)),
            M=bordered(elastic.M, 0 * k),
            K=bordered(elastic.K, k),
            C=C,
            damping=elastic.damping,
            dampers=elastic.dampers,
            dofs=[*system.dofs, *labels],
            length_unit=system.length_unit,
            precision=system.precision,
            title=system.title,
        )
