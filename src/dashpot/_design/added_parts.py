"""A structure's own damping and materials, kept as they are when masses or springs are added."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Matrix
from dashpot._linalg.pencil import LowRank
from dashpot._model.damping.laws import Damping, Rayleigh, law_of
from dashpot._model.elements import Mass, Spring
from dashpot._model.materials.material import Material, SpringMaterial
from dashpot._model.materials.moduli import Modulus
from dashpot._model.origin import Origin
from dashpot._model.system import System, analysis, materials_of, origin_of, plain_damping


def damping_without(
    host: System, added: Sequence[Mass | Spring], purpose: str
) -> tuple[Damping | None, Matrix | None]:
    """The damping model and the plain C that give these parts no share. `purpose` opens advice."""
    law = law_of(host.damping)
    if host.damping is None or not added:
        return host.damping, plain_damping(host)
    if isinstance(host.damping, Modulus):  # `stiffness_without` makes a material of it
        return None, plain_damping(host)
    if not law.needs_modes:
        rayleigh = Rayleigh(alpha=law.alpha, beta=law.beta, exclude=[*law.exclude, *added])
        return rayleigh, plain_damping(host)
    if analysis(host).is_large:
        raise ModelError(
            f"{type(host.damping).__name__} would change with the added parts, and as a matrix of "
            f"{host.n_dofs:,} DOFs it is too large to hold fixed. {purpose}, give the structure "
            "Rayleigh damping (fit_rayleigh)."
        )
    none = LowRank(np.zeros((host.n_dofs, 0)), np.zeros(0))
    return None, replace(analysis(host).pencil, dampers=none).C


def stiffness_without(
    host: System, added: Sequence[Spring]
) -> tuple[Matrix, tuple[Material, ...], Origin]:
    """The K to add these springs to, the materials beside it, and the origin of that sum."""
    K, materials, origin = host.K, host.materials, origin_of(host)
    springs = origin.springs
    if added and isinstance(law := host.damping, Modulus):  # it would multiply them too
        whole = materials_of(host)[-1]
        if springs:
            own = tuple(replace(one, modulus=law) for one in springs)
            whole, springs = SpringMaterial(K=K, modulus=law, springs=own), ()
        K, materials = 0 * K, (*materials, whole)
    return K, materials, replace(origin, springs=None if springs is None else (*springs, *added))
