"""A sparse system's subspace, and the small system that lives in it."""

from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import Array, dense, unit_diagonal_scale
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.sparse.rigid_motions import rigid_motions_first
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._linalg.tolerances import rounding_level
from dashpot._messages import collected_warnings
from dashpot._model.damping.laws import Caughey, Damping, DampingLaw, Rayleigh, computed_ratios
from dashpot._model.elements import Damper
from dashpot._model.origin import COMPUTED
from dashpot._model.system import System, analysis, system_from

FEW_DAMPERS = 32


@dataclass(frozen=True)
class _UnsymmetricNoise:
    """The matrix forces · sensorsᵀ."""

    forces: Array
    sensors: Array

    def apply(self, vectors: Array) -> Array:
        return np.asarray(self.forces @ (self.sensors.T @ vectors))


@dataclass(frozen=True)
class Projection:
    """A small system in coordinates y, with q = V · coordinates · y."""

    system: System
    coordinates: Array
    pencil: Pencil  # the full model's, with its modal damping as factors on this basis
    rigid_noise: LowRank | _UnsymmetricNoise | None  # what rounding in K gave the rigid modes


def project(
    system: System, space: Subspace, modal: LowRank | None = None, first_damper: int = 0
) -> Projection:
    """The Galerkin projection; in undamped modal coordinates where M and K are symmetric.

    Modal damping acts on the subspace's own modes, unless `modal` gives its factors. The dampers
    before `first_damper` are left out.
    """
    pencil = space.pencil
    rigid_noise: LowRank | _UnsymmetricNoise | None = None
    if pencil.has_real_modes:
        ritz = space.ritz()
        Y, M, K = ritz.coordinates, np.diag(ritz.mass), np.diag(ritz.stiffness)
        rigid = np.flatnonzero(ritz.stiffness == 0)
    else:
        Y, rigid = rigid_motions_first(space)
        M, K = Y.T @ space.M @ Y, Y.T @ space.K @ Y
        K[:, rigid] = 0.0
    terms = pencil.dampers[first_damper:]
    coupling = Y.T @ space.projected(terms.directions)
    plain = None if space.plain is None else Y.T @ space.plain @ Y
    if plain is not None and pencil.is_symmetric:
        plain = (plain + plain.T) / 2
    if len(rigid):
        shapes = space.expanded(Y[:, rigid])
        if pencil.has_real_modes:
            rigid_noise = LowRank(pencil.M @ shapes, ritz.unsnapped[rigid] * ritz.mass[rigid])
        else:
            rigid_noise = _UnsymmetricNoise(pencil.K @ shapes, space.weights[:, None] * shapes)
        clear_rigid_damping(pencil, terms, shapes, rigid, coupling, plain)
    dampers = []
    if len(terms) > FEW_DAMPERS:
        plain = LowRank(coupling, terms.coefficients).matrix() + (0 if plain is None else plain)
    else:
        for weights, c in zip(coupling.T, terms.coefficients, strict=True):
            dampers += [Damper(dict(enumerate(weights.tolist())), c=c)] if weights.any() else []
    law = analysis(system).damping
    if modal is not None:
        held = LowRank(Y.T @ space.projected(modal.directions), modal.coefficients).matrix()
        plain = held + (0 if plain is None else plain)
        pencil, law = pencil.with_modal(modal), DampingLaw()
    elif law.needs_modes:
        m = ritz.n_modes
        rates = law.modal_rates(ritz.stiffness[:m])
        pencil = pencil.with_modal(LowRank(pencil.M @ space.expanded(Y[:, :m]), rates))
    damping, plain = _classical_part(law, space.pencil, M, K, plain)
    with collected_warnings():  # the high modes of a projection are not the model's
        small = system_from(
            COMPUTED,
            M=M,
            K=K,
            C=plain,
            damping=damping,
            dampers=dampers,
            length_unit=system.length_unit,
        )
    return Projection(small, Y, pencil, rigid_noise)


def _classical_part(
    law: DampingLaw, pencil: Pencil, M: Array, K: Array, plain: Array | None
) -> tuple[Damping, Array | None]:
    """The damping model, with any Rayleigh terms that were recognised in a plain C."""
    if law.higher:
        return Caughey(coefficients=(pencil.alpha, pencil.beta, *law.higher)), plain
    if not law.zeta:
        return Rayleigh(alpha=pencil.alpha, beta=pencil.beta), plain
    if pencil.alpha or pencil.beta:
        plain = pencil.alpha * M + pencil.beta * K + (0 if plain is None else plain)
    return computed_ratios(law.zeta[: len(M)]), plain


def clear_rigid_damping(
    pencil: Pencil,
    terms: LowRank,
    shapes: Array,
    rigid: Array,
    coupling: Array,
    plain: Array | None,
) -> None:
    """Zero the damping that rigid motions get from rounding, which only the full model can tell."""
    level = 8 * rounding_level(pencil.precision)
    reaches = dense(abs(terms.directions).T @ np.abs(shapes)).T
    reach = reaches.max(axis=0, initial=0.0)
    is_internal = (coupling[rigid] ** 2 <= level * reach**2).all(axis=0)
    if not is_internal.all():
        # Dampers that resist a body's turning may still leave its translation free.
        block = np.ix_(rigid, ~is_internal)
        shares = reaches[:, ~is_internal] / reach[~is_internal]
        sizes = np.maximum(shares.max(axis=1, keepdims=True), level) * reach[~is_internal]
        left, singular, right = np.linalg.svd(coupling[block] / sizes, full_matrices=False)
        is_noise = singular <= 100 * level
        coupling[block] -= sizes * ((left * (singular * is_noise)) @ right)
    coupling[np.ix_(rigid, is_internal)] = 0.0
    if plain is not None:
        scale = unit_diagonal_scale(pencil.coupling_bound @ shapes**2)
        block = np.ix_(rigid, rigid)
        left, singular, right = np.linalg.svd(plain[block] * scale[:, None] * scale)
        plain[block] = (left * (singular * (singular > level))) @ right / scale[:, None] / scale
