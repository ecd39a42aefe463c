"""Viscous models that tell which mean squares of a model with materials are finite."""

import numpy as np

from dashpot._linalg.arrays import Matrix
from dashpot._messages import collected_warnings
from dashpot._model.materials.elastic import elastic_at, own_stiffness, with_stiffness
from dashpot._model.materials.material import stiffness_at
from dashpot._model.materials.moduli import Fractional, Modulus, Prony, at_rest
from dashpot._model.system import System, analysis, materials_of, plain_damping, stored


def _flows(law: Modulus) -> bool:
    """Whether its compliance grows so fast towards 0 Hz that the square has no integral."""
    is_steep = isinstance(law, Prony) or (isinstance(law, Fractional) and law.order >= 0.5)
    return is_steep and not at_rest(law)


def _rates(system: System) -> tuple[float, float]:
    """Roughly the lowest and the highest natural frequency, in rad/s."""
    pencil = analysis(system).explicit
    m, omega = pencil.bounds[:, 0], np.ones(2)
    for _ in range(6):
        stiffness = pencil.term_sizes(omega) - pencil.bounds[:, :2] @ [omega**2, omega]
        squares = stiffness[m > 0] / m[m > 0, None]
        if len(squares := squares[(squares > 1e-12 * omega**2).all(axis=1)]):
            omega = np.sqrt([squares[:, 0].min(), squares[:, 1].max()])
    return float(omega[0]), float(omega[1])


@stored
def with_dashpots(system: System) -> System:
    """Each material as a spring and a dashpot, which match it at a typical frequency.

    A motion that strains no material is a mode of both models or of neither. So they have the same
    undamped and rigid-body modes, and the same drift under a slow load.
    """
    if not (materials := materials_of(system)):
        return system
    omega = float(np.sqrt(np.prod(_rates(system))))
    values = [complex(one.modulus(1j * omega)) for one in materials]
    pairs = list(zip(materials, values, strict=True))
    moduli = [0.0 if _flows(one.modulus) else g.real or g.imag for one, g in pairs]
    elastic = with_stiffness(system, stiffness_at(own_stiffness(system), materials, moduli), ())
    plain = plain_damping(elastic)
    start: Matrix = 0 * elastic.K if plain is None else plain
    C = stiffness_at(start, materials, [g.imag / omega for g in values])
    with collected_warnings():
        return elastic.replace(C=C, damping=elastic.damping, dampers=elastic.dampers)


@stored
def with_springs(system: System) -> System:
    """Each material as a spring alone, which it becomes far above the modes."""
    return elastic_at(system, _rates(system)[1])
