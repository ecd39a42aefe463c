"""A model with its materials taken at one frequency, as constant M, C and K."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import Matrix
from dashpot._messages import collected_warnings
from dashpot._model.damping.laws import Classical, Rayleigh, law_of
from dashpot._model.elements import Spring
from dashpot._model.materials.material import Material, stiffness_at
from dashpot._model.system import (
    System,
    analysis,
    materials_of,
    origin_of,
    plain_damping,
    system_from,
)


def elastic_at(system: System, omega: float) -> System:
    """Each material at its storage modulus, with no loss. The viscous damping stays."""
    if not (materials := materials_of(system)):
        return system
    moduli = [float(one.modulus(1j * omega).real) for one in materials]
    return with_stiffness(system, stiffness_at(own_stiffness(system), materials, moduli), ())


def own_stiffness(system: System) -> Matrix:
    """The stiffness that is in none of `materials_of(system)`."""
    return 0 * system.K if len(materials_of(system)) > len(system.materials) else system.K


def with_stiffness(system: System, K: Matrix, materials: Sequence[Material]) -> System:
    """The model with this K and these materials in place of all its own, and the same C."""
    damping = system.damping if isinstance(system.damping, Classical) else None
    C, law = plain_damping(system), law_of(damping)
    if law.beta and not law.needs_modes:
        # β acts on the old K, so it moves into the plain matrix.
        C = law.beta * system.K + (0 if C is None else C)
        terms = analysis(system).explicit.dampers[len(system.dampers) :]
        springs = np.flatnonzero([isinstance(one, Spring) for one in law.exclude])
        C = C + terms[springs].matrix() if len(springs) else C
        masses = [one for one in law.exclude if not isinstance(one, Spring)]
        damping = Rayleigh(alpha=law.alpha, beta=0.0, exclude=masses)
    digits = analysis(system).rounding.suspected_digits
    with collected_warnings():  # they were given when the system was made
        return system_from(
            replace(origin_of(system), springs=None, digits=digits),
            M=system.M,
            K=K,
            C=C,
            damping=damping,
            dampers=system.dampers,
            materials=materials,
            dofs=system.dofs,
            length_unit=system.length_unit,
            precision=system.precision,
            title=system.title,
        )
