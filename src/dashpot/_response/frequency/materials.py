"""What materials add to the equations in the undamped modes at rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import EPS, Array, Matrix, dense
from dashpot._linalg.dense.modal_form import ModalForm, modal_form
from dashpot._model.damping.laws import law_of
from dashpot._model.materials.elastic import own_stiffness
from dashpot._model.materials.inner import directions_of
from dashpot._model.materials.material import Material
from dashpot._model.materials.moduli import at_rest, excess
from dashpot._model.system import System, analysis, materials_of, plain_damping, stored
from dashpot._reduction.materials import straining_part
from dashpot._response.frequency.modal import MaterialTerms, are_few


@dataclass(frozen=True)
class _Part:
    """Adds (rest + excess(s)) · K to the stiffness."""

    K: Matrix
    rest: float
    excess: Callable[[Array], Array]
    material: Material | None = None

    @property
    def n_rows(self) -> int:
        return int(np.count_nonzero(self.K.diagonal()))


def _rayleigh_beta(system: System) -> float:
    """The β that the pencil holds in its plain C, since it acts on one part of K alone."""
    law = law_of(system.damping)
    return 0.0 if law.needs_modes else law.beta


def _parts(system: System) -> tuple[list[_Part], list[_Part]]:
    """Those on many DOFs, and those on a few."""
    beta = _rayleigh_beta(system)
    parts = [_Part(own_stiffness(system), 1.0, lambda s: beta * s)]
    parts += [
        _Part(one.K, at_rest(one.modulus), partial(excess, one.modulus), one)
        for one in materials_of(system)
    ]
    parts = sorted((part for part in parts if abs(part.K).max()), key=lambda part: -part.n_rows)
    count = 1 + sum(not are_few(part.n_rows // 2, system.n_dofs) for part in parts[1:])
    return parts[:count], parts[count:]


def _shares(wide: list[_Part]) -> Array | None:
    """Each part over their sum at rest, if all are multiples of one matrix."""
    if not wide:
        return None
    sizes = np.array([abs(part.K).max() for part in wide])
    first = sparse.csr_array(wide[0].K) / sizes[0]
    for part, size in zip(wide[1:], sizes[1:], strict=True):
        if (abs(sparse.csr_array(part.K) / size - first) - 16 * EPS * abs(first)).max() > 0:
            return None
    total = sizes @ [part.rest for part in wide]
    return sizes / total if total else None


def has_few_terms(system: System) -> bool:
    """Whether the materials only scale the modes, but for a few mounts."""
    return analysis(system).has_real_modes and _shares(_parts(system)[0]) is not None


@stored
def material_form(system: System) -> tuple[ModalForm, MaterialTerms] | None:
    """The modal form of the model at rest and its materials' terms, where there is such a form."""
    solved = analysis(system)
    if not solved.has_real_modes or solved.basis.loose.size:
        return None
    pencil, (wide, narrow) = replace(solved.whole_pencil, materials=()), _parts(system)
    shares = _shares(wide)
    if shares is not None and _rayleigh_beta(system):
        pencil = replace(pencil, plain=plain_damping(system))
    if (form := modal_form(pencil, solved.basis)) is None:
        return None
    rigid = np.flatnonzero(form.stiffness == 0)

    def shapes(part: _Part) -> Array:
        if part.material is None:
            return np.asarray(form.basis * (form.stiffness != 0))
        return straining_part(system, part.material, form.basis, rigid)

    if shares is None:
        parts = [part for part in (*wide, *narrow) if part.material]
        full = tuple((part.excess, (V := shapes(part)).T @ (part.K @ V)) for part in parts)
        return form, MaterialTerms(
            lambda s: (0 * s, np.zeros((0, len(s)))), form.coupling[:, :0], full
        )
    columns = [dense(directions_of(part.K).T @ shapes(part)).T for part in narrow]
    counts = np.array([one.shape[1] for one in columns], dtype=int)

    def factors(s: Array) -> tuple[Array, Array]:
        """All of K at rest follows the wide parts, and each narrow one makes up its difference."""
        common = shares @ np.array([part.excess(s) for part in wide])
        own = np.reshape(
            [part.excess(s) - common * part.rest for part in narrow], (len(narrow), len(s))
        )
        return common, np.repeat(own, counts, axis=0)

    return form, MaterialTerms(factors, np.hstack([form.coupling[:, :0], *columns]), ())
