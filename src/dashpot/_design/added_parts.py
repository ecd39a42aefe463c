"""A structure's own damping, kept as it is when masses or springs are added to it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Matrix
from dashpot._linalg.pencil import LowRank
from dashpot._model.damping.laws import Damping, Rayleigh, law_of
from dashpot._model.elements import Mass, Spring
from dashpot._model.system import System, analysis, plain_damping


def damping_without(
    host: System, added: Sequence[Mass | Spring], purpose: str
) -> tuple[Damping | None, Matrix | None]:
    """The damping model and the plain C that give these parts no share. `purpose` opens advice."""
    law = law_of(host.damping)
    if host.damping is None or not added:
        return host.damping, plain_damping(host)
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
