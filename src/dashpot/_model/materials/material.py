"""A part of the stiffness with a modulus of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array, Matrix, column_dots, dense, is_symmetric, read_only
from dashpot._linalg.pencil import LowRank, MaterialTerm
from dashpot._messages import listed
from dashpot._model.checks import matrices as checks
from dashpot._model.dofs import DofTable
from dashpot._model.elements import Spring, acts_on, direction_matrix, link_label
from dashpot._model.materials.moduli import (
    LossOnly,
    Modulus,
    at_rest,
    excess,
    require_modulus,
    slope,
)

_PRINTED = 1e-4  # of the diagonal: more than rounding in print takes from a semidefinite matrix
_RESIDUE = 1e-10
_SOLVED_UP_TO = 600  # DOFs of a material, whose eigenvalues then cost next to nothing


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Material:
    """A part of a structure that adds modulus(s) · K to its stiffness. It goes in `materials`.

    Parameters
    ----------
    K : array or sparse matrix
        The part's stiffness at a modulus of 1, on all the DOFs. Leave it out of the system's K.
    modulus : LossFactor, Prony or Fractional
        Its law.
    name : str, optional
        Its label in results. Default: "material 1", "material 2", …

    Examples
    --------
    >>> import dashpot as dp
    >>> pad = dp.Material(K=[[300]], modulus=dp.LossFactor(eta=0.2), name="pad")
    >>> dp.System(M=1, K=100, materials=[pad])
    <System: 1 DOF, 0 dampers, 1 material>
    """

    K: Matrix
    modulus: Modulus
    name: str | None = None

    def __post_init__(self) -> None:
        if self.name is not None and not (isinstance(self.name, str) and self.name.strip()):
            raise ModelError(f"The name of a material is some text, not {self.name!r}.")
        owner = f"the material {self.name!r}" if self.name else "a material"
        require_modulus(self.modulus, owner)
        K = checks.real_square_matrix(self.K, f"K of {owner}")
        object.__setattr__(self, "K", read_only(K))

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<Material{name}: {self.modulus!r}>"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SpringMaterial(Material):
    """The springs that share a modulus. K is their sum."""

    springs: tuple[Spring, ...]


def spring_materials(springs: Sequence[Spring], table: DofTable) -> list[Material]:
    """One material for each modulus that any of these springs has."""
    groups: dict[Modulus, list[Spring]] = {}
    for spring in springs:
        if spring.modulus is not None:
            groups.setdefault(spring.modulus, []).append(spring)
    return [
        SpringMaterial(K=spring_terms(group, table).matrix(), modulus=law, springs=tuple(group))
        for law, group in groups.items()
    ]


def spring_terms(springs: Sequence[Spring], table: DofTable) -> LowRank:
    """The springs' stiffness at a modulus of 1, with one term for each."""
    directions = direction_matrix([acts_on(spring) for spring in springs], table)
    return LowRank(directions, np.array([spring.k for spring in springs]))


def material_labels(materials: Sequence[Material]) -> tuple[str, ...]:
    """Each one's name, or else its springs or its number."""
    return tuple(
        one.name
        or (listed([*map(link_label, one.springs)], 2) if isinstance(one, SpringMaterial) else "")
        or f"material {at + 1}"
        for at, one in enumerate(materials)
    )


def split_complex(K: Any) -> tuple[Any, list[Material]]:
    """The real part of a complex K, and the imaginary part as a material."""
    try:
        given = K if sparse.issparse(K) else np.atleast_2d(K)
    except ValueError:  # ragged rows, which the check of K names
        return K, []
    if given.dtype.kind != "c" or given.ndim != 2 or not (given.imag != 0).sum():
        return K, []
    real, loss = (checks.real_square_matrix(part, "K") for part in (given.real, given.imag))
    k, k4 = real.diagonal(), loss.diagonal()
    if k4.max() <= 0:
        raise ModelError(
            "The imaginary part of K is a loss factor times a stiffness, and here no entry of its "
            "diagonal is positive. If K is for motion exp(−iωt), give its conjugate."
        )
    # With the largest loss factor as the unit, the rest of K stays positive.
    eta = float((k4[k > 0] / k[k > 0]).max(initial=0.0)) or 1.0
    return real, [Material(K=loss / eta, modulus=LossOnly(eta=eta), name="imaginary part of K")]


def checked_materials(
    materials: Iterable[Material], M: Matrix, precision: float, triangular: str | None
) -> tuple[Material, ...]:
    """Of the model's size, stored as M is, and passive."""
    given = list(materials) if isinstance(materials, Iterable) else [materials]
    for one in given:
        if not isinstance(one, Material):
            way = " A modulus for all of K goes in damping." * isinstance(one, Modulus)
            raise ModelError(f"materials takes Material(K=..., modulus=...), not {one!r}.{way}")
    names = [one.name for one in given if one.name]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ModelError(f"The name {twice[0]!r} is given to two materials. Each needs its own.")
    checked = []
    for one, label in zip(given, material_labels(given), strict=True):
        name = f"K of {label}" if label.startswith("material ") else f"K of the material {label}"
        checks.require_same_size(one.K, name, M)
        K = checks.whole_matrix(one.K, name, triangular)
        _require_passive(K, name, precision)
        if sparse.issparse(K) != sparse.issparse(M):
            K = sparse.csr_array(K) if sparse.issparse(M) else dense(K)
        checked.append(one if K is one.K else replace(one, K=K))
    return tuple(checked)


def _require_passive(K: Matrix, name: str, precision: float) -> None:
    """A large matrix is judged by its pairs of rows; the solvers meet any other negative energy."""
    if not is_symmetric(K, precision):
        raise ModelError(
            f"{name} is not symmetric. Keep the unsymmetric terms in the system's own K or, if "
            "they are only rounding, state the precision."
        )
    if not len(held := np.flatnonzero(abs(K).sum(axis=1))):
        return
    # A row that holds only what a subtraction left is judged against the others.
    floor = max(precision, _RESIDUE) * abs(K).max()
    scale = sparse.diags_array(np.maximum(K.diagonal()[held], floor) ** -0.5)
    unit = scale @ K[held][:, held] @ scale
    least = min(unit.diagonal().min(), 1 - abs(unit).max())
    if len(held) <= _SOLVED_UP_TO:
        least = np.linalg.eigvalsh(dense(unit))[0]
    if least < -_PRINTED - 40 * precision:
        raise ModelError(
            f"{name} gives some motion a negative strain energy, so its damping is not passive. "
            "Check its sign, and that it is the stiffness of the damped part alone."
        )


def is_strained(material: Material, motions: Array) -> bool:
    """Whether any of these motions strains it beyond all rounding.

    One that is free at rest may, if a negative spring cancels the material's static modulus.
    """
    sizes, squares = material.K.diagonal(), motions**2
    noise = (_PRINTED * sizes + EPS * sizes.max()) @ squares
    return bool((column_dots(motions, material.K @ motions) > noise).any())


def stiffness_at(K: Matrix, materials: Sequence[Material], moduli: Iterable[float]) -> Matrix:
    """K, and each material's at a real modulus."""
    for one, modulus in zip(materials, moduli, strict=True):
        K = K + modulus * one.K if modulus else K
    return K


def static_stiffness(K: Matrix, materials: Sequence[Material]) -> Matrix:
    """The whole stiffness at rest."""
    return stiffness_at(K, materials, [at_rest(one.modulus) for one in materials])


def pencil_term(material: Material) -> MaterialTerm:
    """What a material adds to the stiffness at rest."""
    law = material.modulus
    return MaterialTerm(material.K, partial(excess, law), partial(slope, law))


def cut_to(material: Material, kept: Array) -> Material:
    """The material on these DOFs alone."""
    return replace(material, K=material.K[kept][:, kept])
