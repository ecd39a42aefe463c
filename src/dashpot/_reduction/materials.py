"""A model's materials on a basis."""

from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import EPS, Array, column_dots, dense
from dashpot._linalg.pencil import LowRank
from dashpot._model.dofs import GROUND
from dashpot._model.materials.elastic import own_stiffness, with_stiffness
from dashpot._model.materials.material import (
    Material,
    SpringMaterial,
    material_labels,
    spring_terms,
)
from dashpot._model.materials.moduli import at_rest
from dashpot._model.system import System, analysis, dof_table, materials_of

_SOLVED = 1e-13  # share of its terms: the energy that a computed rigid motion is left with


def straining_part(system: System, material: Material, shapes: Array, rigid: Array) -> Array:
    """The shapes, less those motions of the `rigid` ones that strain a material only by rounding.

    A motion that nothing holds at rest may still strain one whose static modulus is 0.
    """
    if not len(rigid):
        return shapes
    values, mixes = np.linalg.eigh(shapes[:, rigid].T @ (material.K @ shapes[:, rigid]))
    motions = shapes[:, rigid] @ mixes
    terms = column_dots(np.abs(motions), abs(material.K) @ np.abs(motions))
    noise = (analysis(system).rounding.level + _SOLVED) * terms + 8 * EPS * values[-1]
    shapes = shapes.copy()
    shapes[:, rigid] = (motions * (values > noise)) @ mixes.T
    return shapes


def with_materials(small: System, system: System, basis: Array) -> System:
    """Split the K of a projection, which is the whole stiffness at rest, into its materials."""
    if not (materials := materials_of(system)):
        return small
    rigid, K, projected = np.flatnonzero(~small.K.any(axis=0)), dense(small.K), []
    for one, name in zip(materials, material_labels(materials), strict=True):
        shapes = straining_part(system, one, basis, rigid)
        projected.append(_projected(system, one, name, shapes))
        K = K - at_rest(one.modulus) * projected[-1].K
    return with_stiffness(small, K * bool(abs(own_stiffness(system)).max()), projected)


def _projected(system: System, material: Material, name: str, shapes: Array) -> Material:
    """A few springs stay springs, since each then takes one inner node for a Prony term."""
    if isinstance(material, SpringMaterial) and len(material.springs) < shapes.shape[1]:
        terms = spring_terms(material.springs, dof_table(system))
        strains = np.asarray(terms.directions.T @ shapes)
        springs = tuple(
            replace(spring, a=dict(enumerate(weights.tolist())), b=GROUND)
            for spring, weights in zip(material.springs, strains, strict=True)
            if weights.any()
        )
        K = LowRank(strains.T, terms.coefficients).matrix()
        return SpringMaterial(K=K, modulus=material.modulus, name=name, springs=springs)
    K = shapes.T @ (material.K @ shapes)
    return Material(K=(K + K.T) / 2, modulus=material.modulus, name=name)


def mixed_rows(system: System) -> Array:
    """Where parts with different moduli meet, so that their balance changes with frequency."""
    parts = own_stiffness(system), *(one.K for one in materials_of(system))
    return np.asarray(np.sum([part.diagonal() != 0 for part in parts], axis=0) > 1)
