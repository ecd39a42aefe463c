"""What damping does to the lowest modes of a sparse system, and whether it couples any at all."""

from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._linalg.dense.classical import NormalModes, normal_modes
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.undamped import leading_signs
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.sparse.lowest_modes import Refinement, converged_modes
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._model.system import System, analysis, stored
from dashpot._progress import progress

SPARE_MODES = 4  # damping reorders modes, so a mode's partner may lie just past the count
_CLOSE = 1e-4  # relative gap in ω² within which modes are kept or left out together
_MOST_EXTENSIONS = 6


@dataclass(frozen=True)
class LowestDamping:
    """The lowest undamped modes and their D. A repeated frequency is never cut in two."""

    form: ModalForm
    normal: NormalModes


@stored
def lowest_damping(system: System, count: int) -> LowestDamping:
    """At least `count` modes, if there are as many."""
    solved = analysis(system)
    solved.require_real_modes()
    with progress("Coupling of the modes", 1) as advance:
        stiffness, shapes = _whole_sets_of_modes(Subspace(solved.shifted), count)
        advance(1)
    pencil, m = solved.shifted.pencil, len(stiffness)
    own = pencil.alpha + pencil.beta * stiffness + solved.damping.modal_rates(stiffness)
    rest = shapes.T @ pencil.coupling_forces(shapes) if may_couple(pencil) else None
    no_dampers = np.zeros((m, 0)), np.zeros(0)
    form = ModalForm(pencil, shapes, np.ones(m), stiffness, own, *no_dampers, rest)
    return LowestDamping(form, normal_modes(form))


def _whole_sets_of_modes(space: Subspace, count: int) -> tuple[Array, Array]:
    """Converged ω² and shapes. Their count is not confirmed: that takes another factorisation."""
    refinement, asked = Refinement(space), count + 1
    refinement.start(asked)
    for _ in range(_MOST_EXTENSIONS):
        ritz, found = converged_modes(space, refinement, asked, np.inf)
        while refinement.may_hide_copies(ritz.stiffness[:found], found + 1) and refinement.widen(
            found, space.n_random
        ):
            ritz, found = converged_modes(space, refinement, asked, np.inf)
        values = ritz.stiffness[:found]
        ends = 1 + np.flatnonzero(np.diff(values) > _CLOSE * np.abs(values[1:]))
        kept = int(ends[ends >= count].min(initial=found))
        if kept < asked:
            break
        asked += max(asked - count, 4)
    space.warn_of_rounding()
    shapes = space.expanded(ritz.coordinates[:, :kept])
    return values[:kept], shapes * leading_signs(shapes)


def may_couple(pencil: Pencil) -> bool:
    """Whether C has a part that is not classical by construction."""
    return pencil.plain is not None or bool(pencil.dampers.coefficients.any())


def leaves_the_modes(space: ShiftedPencil, form: ModalForm) -> bool:
    """A proof that some C φ is no blend of the modes' inertia forces M φ."""
    pencil, shapes = space.pencil, form.basis
    if form.rest is None or len(space.constraints.rows):
        return False  # a constraint's reaction may balance the force
    stray = pencil.coupling_forces(shapes) - pencil.M @ (shapes @ form.rest)
    # On a fine mesh C φ is a small difference of large terms, and it is those that carry the error.
    unit = 1 / np.sqrt(space.weights)[:, None]
    dampers = LowRank(abs(pencil.dampers.directions), np.abs(pencil.dampers.coefficients))
    terms = dampers.apply(unit) + (0 if pencil.plain is None else abs(pencil.plain) @ unit)
    size = (terms * unit).max() * np.abs(shapes / unit).max(axis=0)
    return bool((np.abs(stray * unit) > (1e-5 + 1e3 * pencil.precision) * size).any())


def commutes(space: ShiftedPencil) -> bool:
    """Whether B⁻¹C and B⁻¹M commute on random motions, as they do if damping is classical.

    B = K + τM, with τ amid the highest ω², so that every mode counts. M may be singular.
    """
    pencil = space.pencil
    rate = space.typical
    space.make_room()
    solve = factorise(pencil.K + rate * pencil.M, is_symmetric=True).solve
    root = np.sqrt(pencil.bounds[:, 2] + rate * pencil.bounds[:, 0])[:, None]
    root[space.constraints.rows] = 0.0
    x = solve(root * np.random.default_rng(0).standard_normal((pencil.size, 3)))
    viscous = solve(pencil.coupling_forces(x))
    one = rate * solve(pencil.coupling_forces(solve(pencil.M @ x)))
    other = rate * solve(pencil.M @ viscous)
    limit = (1e-10 + 100 * pencil.precision) * np.abs(root * viscous).max()
    return bool(np.abs(root * (one - other)).max() <= limit)
