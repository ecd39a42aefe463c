"""Prony series as inner nodes, so that constant M, C and K hold them exactly.

Each term is a damper on a brace along every direction in which the material is stiff. As for a
brace, a node's coordinate is the stretch of its spring.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array, Matrix, bordered, dense
from dashpot._linalg.factorising.lu import factorise_lu
from dashpot._linalg.pencil import LowRank
from dashpot._messages import advice, collected_warnings
from dashpot._model.damping.laws import Classical, Rayleigh, law_of
from dashpot._model.materials.elastic import own_stiffness
from dashpot._model.materials.material import (
    Material,
    SpringMaterial,
    is_strained,
    material_labels,
    stiffness_at,
)
from dashpot._model.materials.moduli import Prony, at_rest
from dashpot._model.system import (
    System,
    analysis,
    materials_of,
    origin_of,
    stored,
    system_from,
)

MOST_NODES = 3000  # their poles then take about a minute
_FEW_DIRECTIONS = 60
_FLUID = 1e-13  # a pivot, with a unit diagonal


@dataclass(frozen=True, kw_only=True, repr=False)
class StandIn(Prony):
    """A series that was fitted to another law. Its static part may be negative.

    It keeps that law's modulus at `rest`, which decides the modal damping and a start's force.
    """

    rest: float

    def __post_init__(self) -> None:
        """It was checked as the series that it is made from."""

    @property
    def _at_rest(self) -> float:
        return self.rest

    def _excess(self, s: Array) -> Array:
        return super()._excess(s) + (self.static - self.rest)


@dataclass(frozen=True)
class Nodes:
    """One material's inner nodes: from `first` on, one for each term and then each direction."""

    first: int
    directions: Matrix  # L, with K = L Lᵀ
    static: float
    moduli: Array
    times: Array
    held: Array  # each term's share of the stretch in a displaced start

    @property
    def rows(self) -> slice:
        """Where they stand among the DOFs."""
        return slice(self.first, self.first + len(self.moduli) * self.directions.shape[1])


class RelaxedSystem(System):
    """The constant M, C and K of `source`, with the `nodes` of each of its materials.

    `elastic` is the model without them; None if they alone hold one of its DOFs.
    """

    source: System
    elastic: System | None
    nodes: tuple[Nodes, ...]

    def __init__(
        self, system: System, source: System, elastic: System | None, nodes: tuple[Nodes, ...]
    ) -> None:
        vars(self).update(system.__getstate__(), source=source, elastic=elastic, nodes=nodes)

    @property
    def terms(self) -> tuple[Matrix, Array, Array]:
        """Each node's direction, as a column, its modulus and its time."""
        return _terms(self.nodes)

    def forces(self, material: int, strains: Matrix) -> Array:
        """Weights that read modulus(s) times these strains of one material."""
        own, weights = self.nodes[material], dense(strains)
        along = np.linalg.lstsq(*_row_scaled(own.directions, weights), rcond=None)[0]
        weights = own.static * weights
        weights[own.rows] = np.kron(own.moduli[:, None], along)
        return weights

    def relaxed(self, q: Array) -> Array:
        """A displacement that has been held for long, with the nodes as they then are."""
        own = settled(self.source, q[: self.source.n_dofs])
        return np.concatenate([own, *(np.kron(x.held, x.directions.T @ own) for x in self.nodes)])


def settled(system: System, q: Array) -> Array:
    """The displacement, with the DOFs that have no mass or damper in equilibrium at rest."""
    pencil, q = analysis(system).explicit, q.copy()
    if len(free := np.flatnonzero(~pencil.bounds[:, :2].any(axis=1))):
        rows = sparse.csr_array(pencil.K)[free]
        with suppress(np.linalg.LinAlgError):  # a fluid stays wherever it is put
            q[free] -= factorise_lu(rows[:, free], least_pivot=_FLUID)(rows @ q)
    return q


def _terms(nodes: Sequence[Nodes]) -> tuple[Matrix, Array, Array]:
    strokes = [own.directions for own in nodes for _ in own.times]
    moduli, times = np.hstack(
        [np.repeat([own.moduli, own.times], own.directions.shape[1], axis=1) for own in nodes]
    )
    return sparse.hstack([nodes[0].directions[:, :0], *strokes], "csr"), moduli, times


def _row_scaled(L: Matrix, weights: Array) -> tuple[Array, Array]:
    sizes = np.sqrt((L * L).sum(axis=1))
    rows = np.flatnonzero(sizes)
    return dense(L[rows]) / sizes[rows, None], weights[rows] / sizes[rows, None]


def is_rational(system: System) -> bool:
    """Whether every material is a Prony series, as it is if there is none."""
    return all(isinstance(one.modulus, Prony) for one in materials_of(system))


def n_nodes(system: System) -> int:
    """The most inner nodes that the Prony series can take."""
    return sum(
        _most_directions(one) * int(np.count_nonzero(one.modulus.moduli))
        for one in materials_of(system)
        if isinstance(one.modulus, Prony)
    )


def n_states(system: System) -> int:
    """The most poles that a model of Prony series can have."""
    return 2 * system.n_dofs + n_nodes(system)


def n_coordinates(system: System) -> int:
    """Its DOFs without the inner nodes of materials."""
    return (system.source if isinstance(system, RelaxedSystem) else system).n_dofs


def most_coordinates(system: System) -> float:
    """The largest reduction whose inner nodes can be solved for in seconds."""
    count = sum(
        len(one.modulus.times)
        for one in materials_of(system)
        if isinstance(one.modulus, Prony) and _most_directions(one) > _FEW_DIRECTIONS
    )
    return MOST_NODES / 3 / count if count else np.inf


def _most_directions(material: Material) -> int:
    count = int(np.count_nonzero(material.K.diagonal()))
    return min(count, len(material.springs)) if isinstance(material, SpringMaterial) else count


def with_relaxations(system: System) -> System:
    """The same model with no materials, and one more DOF for each term and direction."""
    return _with_relaxations(system) if materials_of(system) else system


def directions_of(K: Matrix) -> Matrix:
    """Sparse columns L, as few as may be, with K = L Lᵀ."""
    K = sparse.csr_array(K)
    diagonal, identity = K.diagonal(), sparse.eye_array(K.shape[0], format="csc")
    held = np.flatnonzero(diagonal > 0)
    parts = connected_components(K[held][:, held], directed=False)[1]
    columns = [sparse.csr_array((K.shape[0], 0))]
    for part in range(parts.max(initial=-1) + 1):
        rows = held[parts == part]
        root = np.sqrt(diagonal[rows])
        values, vectors = np.linalg.eigh(dense(K[rows][:, rows]) / root[:, None] / root)
        # A negative value is rounding, and shows how large that is.
        is_stiff = values > max(4 * EPS * values[-1], -values[0])
        own = root[:, None] * vectors[:, is_stiff] * np.sqrt(values[is_stiff])
        columns.append(identity[:, rows] @ sparse.csr_array(own))
    return sparse.hstack(columns, "csr")


def _free_of_rigid_motions(system: System, material: Material) -> Matrix:
    """Its directions, which a free body's motions must not strain, however K was rounded."""
    solved, L = analysis(system), directions_of(material.K)
    is_exact = isinstance(material, SpringMaterial) or not at_rest(material.modulus)
    if is_exact or solved.is_large or not solved.has_real_modes:
        return L
    rigid = solved.basis.shapes[:, solved.basis.eigenvalues == 0]
    if not rigid.size or is_strained(material, rigid):
        return L
    strains = dense(L) - (system.M @ rigid) @ (L.T @ rigid).T
    # A direction that was only the rounding of such a motion has nothing left.
    before, after = (np.abs(part).max(axis=0, initial=0.0) for part in (dense(L), strains))
    return sparse.csr_array(strains[:, after > 1e-7 * before])


def held_shares(law: Prony) -> Array:
    """Each term's share of the stretch in a displaced start.

    A true series has relaxed. A stand-in's slowest terms make up its law's modulus at rest.
    """
    moduli, times = np.array(law.moduli), np.array(law.times)
    lacking = at_rest(law) - law.static - (times[:, None] < times) @ moduli
    return np.asarray(lacking.clip(0, moduli) / np.where(moduli, moduli, 1.0))


def _nodes_of(system: System) -> list[Nodes]:
    materials, first, found = materials_of(system), system.n_dofs, []
    for material, name in zip(materials, material_labels(materials), strict=True):
        if not isinstance(law := material.modulus, Prony):
            raise ModelError(f"{name} has no inner nodes: its law is not a Prony series.")
        is_used = np.array(law.moduli) > 0
        moduli, times, held = np.array([law.moduli, law.times, held_shares(law)])[:, is_used]
        L = sparse.csr_array((system.n_dofs, 0))
        L = _free_of_rigid_motions(system, material) if len(times) else L
        found.append(Nodes(first, L, law.static, moduli, times, held))
        first = found[-1].rows.stop
    return found


def _structure(system: System) -> tuple[Matrix, Matrix | None, Classical | None]:
    """K at the static moduli, the plain C and the damping model, which acts as it did."""
    materials, solved = materials_of(system), analysis(system)
    K = stiffness_at(
        own_stiffness(system), materials, (float(x.modulus(0).real) for x in materials)
    )
    pencil, law = solved.explicit, solved.damping
    if law.needs_modes and solved.is_large:
        if any(isinstance(one.modulus, StandIn) for one in materials):
            raise ModelError(_too_large("Modal damping beside this material needs every mode."))
        assert isinstance(system.damping, Classical)
        return K, pencil.plain, system.damping
    # All but α goes into the matrix, since the nodes and a stand-in's K must have no say in it.
    rest = replace(solved.pencil, dampers=solved.pencil.dampers[len(system.dampers) :])
    if len(rest.dampers):
        return K, rest.C, None
    is_plain = law.needs_modes or pencil.plain is not None
    alone = Rayleigh(alpha=law.alpha, beta=0.0) if law.alpha else None
    return K, replace(rest, alpha=0.0).C if is_plain else None, alone


def _too_large(reason: str) -> str:
    return f"{reason} " + advice(
        "Use the exact method, which reduces the model; or make it smaller first, with "
        "reduce(system, count=..., inputs=...).",
        "Leave out --method, so that the model is reduced.",
    )


@stored
def _with_relaxations(system: System) -> System:
    if (count := n_nodes(system)) > MOST_NODES:
        reason = f"The materials take {count:,} inner states, and the limit is {MOST_NODES:,}."
        raise ModelError(_too_large(reason))
    nodes, (K, plain, damping) = tuple(_nodes_of(system)), _structure(system)
    strokes, k, times = _terms(nodes)
    digits = analysis(system).rounding.suspected_digits
    origin = replace(origin_of(system), springs=None, digits=digits)
    made = partial(
        system_from,
        damping=damping,
        dampers=system.dampers,
        length_unit=system.length_unit,
        precision=system.precision,
        title=system.title,
    )
    directions = sparse.vstack([strokes, -sparse.diags_array(np.ones(len(k)))], "csr")
    # A node takes no share of the structure's damping.
    C = sparse.csr_array(bordered(0 * K if plain is None else plain, -law_of(damping).beta * k))
    with collected_warnings():  # they were given when the system was made
        whole = made(
            replace(origin, n_inner=origin.n_inner + len(k)),
            M=bordered(system.M, 0 * k),
            K=bordered(K, k),
            C=C + LowRank(directions, k * times).matrix(),
            dofs=[*system.dofs, *(f"<material state {at + 1}>" for at in range(len(k)))],
        )
        try:
            elastic = made(origin, M=system.M, K=K, C=plain, dofs=system.dofs)
        except ModelError:
            elastic = None
    return RelaxedSystem(whole, system, elastic, nodes)
