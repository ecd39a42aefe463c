"""A linear damper on a brace, as a dashpot and a massless node that the user never sees.

The node's coordinate is the stretch of the brace. So K only gains a diagonal entry: the undamped
modes stay as they were, and a stiff brace costs no digits.
"""

from dataclasses import replace

import numpy as np

from dashpot._linalg.arrays import Array, bordered
from dashpot._messages import collected_warnings
from dashpot._model.damping.laws import Classical, Rayleigh, law_of
from dashpot._model.devices.labels import kept_names
from dashpot._model.dofs import GROUND
from dashpot._model.elements import Damper, Spring, acts_on, is_braced, is_nonlinear
from dashpot._model.materials.elastic import own_stiffness
from dashpot._model.materials.material import Material, material_labels
from dashpot._model.origin import Origin
from dashpot._model.system import (
    System,
    analysis,
    dof_table,
    materials_of,
    origin_of,
    plain_damping,
    stored,
    system_from,
    viscous_dampers,
)


def braced_dampers(system: System) -> list[Damper]:
    """The dampers that have an inner node. In a nonlinear model the stepper takes them instead."""
    if any(map(is_nonlinear, system.dampers)):
        return []
    return [one for one in system.dampers if is_braced(one)]


def with_inner_nodes(system: System) -> System:
    """The same model with no braces, and one more DOF for each. Its materials stay."""
    return _with_inner_nodes(system) if braced_dampers(system) else system


@stored
def _with_inner_nodes(system: System) -> System:
    dampers, braces, table = [], [], dof_table(system)
    given = viscous_dampers(system)
    for damper, name in zip(given, kept_names(given), strict=True):
        if damper.brace_stiffness is not None:
            node = f"<brace of {name}>"
            braces.append(Spring(node, k=damper.brace_stiffness))
            weights = {**table.weights(acts_on(damper)), system.n_dofs + len(braces) - 1: -1.0}
            damper = replace(damper, a=weights, b=GROUND, brace_stiffness=None)
        dampers.append(replace(damper, name=name))
    stiffnesses = np.array([brace.k for brace in braces])
    materials = [
        Material(K=bordered(one.K, 0 * stiffnesses), modulus=one.modulus, name=name)
        for one, name in zip(
            materials_of(system), material_labels(materials_of(system)), strict=True
        )
    ]
    damping, law, plain = system.damping, law_of(system.damping), plain_damping(system)
    # A brace takes no share of the structure's damping.
    damping = damping if isinstance(damping, Classical) else None
    if law.beta and not law.higher:
        damping = Rayleigh(alpha=law.alpha, beta=law.beta, exclude=[*law.exclude, *braces])
    elif law.beta and plain is None:
        plain = 0 * system.K
    origin = Origin(
        digits=analysis(system).rounding.suspected_digits,
        is_one_sided=origin_of(system).is_one_sided,
        n_inner=len(braces),
    )
    with collected_warnings():  # they were given when the system was made
        return system_from(
            origin,
            M=bordered(system.M, 0 * stiffnesses),
            K=bordered(own_stiffness(system), stiffnesses),
            C=None
            if plain is None
            else bordered(plain, -law.beta * bool(law.higher) * stiffnesses),
            damping=damping,
            dampers=dampers,
            materials=materials,
            dofs=[*system.dofs, *(brace.a for brace in braces)],
            length_unit=system.length_unit,
            precision=system.precision,
            title=system.title,
        )


def series_damping(damper: Damper, s: Array | complex) -> Array:
    """A linear damper's force over the velocity of its ends, at the complex frequency s."""
    return np.asarray(damper.c / (1 + s * (damper.c / (damper.brace_stiffness or np.inf))))
