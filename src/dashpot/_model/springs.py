"""A model's springs: those it was built from, or else those that its K plainly is the sum of."""

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import is_symmetric
from dashpot._model.dofs import GROUND, Output
from dashpot._model.elements import Mass, Spring, YieldingSpring, acts_on, link_label
from dashpot._model.materials.moduli import at_rest
from dashpot._model.origin import is_chain, links_of
from dashpot._model.system import System, analysis, dof_table, material_springs, origin_of, stored


@stored
def springs_of(system: System) -> tuple[Spring, ...] | None:
    """The springs, those with a modulus last; or None if they are not known."""
    origin, precision = origin_of(system), analysis(system).rounding.feared
    if origin.springs is not None:
        return origin.springs + material_springs(system)
    if origin.has_levers or any(at_rest(one.modulus) for one in system.materials):
        return None
    # Between DOFs that are known to be in line, a negative spring is no sign of a lever.
    if not (
        analysis(system).has_real_modes if origin.translates else is_chain(system.K, precision)
    ):
        return None
    links = links_of(system.K, system.dofs, precision)
    return tuple(Spring(a, b, k=k) if b == GROUND else Spring(b, a, k=k) for a, b, k in links)


def has_storeys(system: System) -> bool:
    """Whether the extensions of the springs mean something: a full K has one between every two."""
    springs = springs_of(system)
    if springs is None or origin_of(system).springs is not None:
        return springs is not None
    return all(spring.k > 0 or spring.b == GROUND for spring in springs)


def spring_places(system: System) -> dict[str, Output]:
    """Where springs act, by label: pairs with the later DOF first, then weighted sums.

    A yielding spring between two ends counts too, since it may be all that a storey has.
    """
    table, pairs = dof_table(system), set()
    weighted: dict[str, Output] = {}
    yielding = (one for one in system.dampers if isinstance(one, YieldingSpring))
    springs: list[Spring | YieldingSpring] = [one for one in yielding if isinstance(one.a, str)]
    for spring in (*(springs_of(system) or ()), *springs):
        weights = table.weights(acts_on(spring)) if spring.k else {}
        if len(weights) > 2 or (len(weights) == 2 and sum(weights.values()) != 0):
            weighted[link_label(spring)] = acts_on(spring)
        elif ends := list(weights):
            pairs.add((min(ends), max(ends)))
    named = [(system.dofs[j], GROUND if i == j else system.dofs[i]) for i, j in sorted(pairs)]
    return {f"{a}-{b}": (a, b) for a, b in named} | weighted


def lumped_springs(system: System) -> tuple[Spring, ...] | None:
    """The springs of a model whose masses are points too; else None."""
    is_diagonal = (system.M != 0).sum() == np.count_nonzero(system.M.diagonal())
    return springs_of(system) if is_diagonal else None


def elements_of(system: System) -> tuple[list[Mass], list[Spring]]:
    """Masses and two-ended springs that would give a diagonal M and a symmetric K."""
    rows, columns = system.M.nonzero()
    if (rows != columns).any() or not is_symmetric(system.K, system.precision or 0.0):
        raise ModelError(
            "Only a system with a diagonal M and a symmetric K is made of masses and springs."
        )
    masses = [Mass(dof, m=m) for dof, m in zip(system.dofs, system.M.diagonal(), strict=True)]
    return masses, [Spring(a, b, k=k) for a, b, k in links_of(system.K, system.dofs)]
