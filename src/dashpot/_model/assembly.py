"""From elements to matrices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Matrix, dense
from dashpot._linalg.pencil import LowRank
from dashpot._model.damping.laws import Damping
from dashpot._model.dofs import GROUND, Dof, DofTable, finite_vector
from dashpot._model.elements import Device, Element, Mass, Spring, direction_matrix, with_labels
from dashpot._model.materials.material import spring_materials
from dashpot._model.origin import Origin
from dashpot._model.system import System, system_from

_SPARSE_ABOVE = 2000  # DOFs


def assemble(
    elements: Iterable[Element],
    *,
    damping: Damping | None = None,
    length_unit: str = "m",
    title: str = "",
) -> System:
    """Build a system from masses, springs and devices.

    Parameters
    ----------
    elements : list of Mass, Spring, Damper, YieldingSpring and Gap
        The parts. DOFs stand in the order of their first mention.
    damping : Rayleigh, Caughey, ModalDamping, LossFactor, Prony or Fractional, optional
        Classical damping of the whole structure, or a modulus that multiplies all of K.
    length_unit : str, default "m"
        "m", "cm", "mm", "um", "in" or "ft". Ground motions are converted to it.
    title : str, optional
        A name for tables, plots and reports.

    Returns
    -------
    System
        The sum of the parts.

    Examples
    --------
    >>> import dashpot as dp
    >>> parts = [dp.Mass("body", m=300), dp.Spring("body", k=2e4), dp.Damper("body", c=1500)]
    >>> dp.assemble(parts)
    <System: 1 DOF, 1 damper>
    """
    parts = list(elements) if isinstance(elements, Iterable) else [elements]
    return assembled(parts, None, damping=damping, length_unit=length_unit, title=title)


def assembled(parts: Sequence[Element], dofs: Sequence[str] | None, **settings: Any) -> System:
    """The sum of the parts, on these DOFs or else on those that they mention."""
    table = _dof_table(parts) if dofs is None else DofTable(dofs, len(dofs))
    masses = [part for part in parts if isinstance(part, Mass)]
    springs = tuple(with_labels(part, table) for part in parts if isinstance(part, Spring))
    materials = [*spring_materials(springs, table), *settings.pop("materials", ())]
    springs = tuple(spring for spring in springs if spring.modulus is None)
    return system_from(
        Origin(springs, digits=0),
        M=_sum_of(masses, [mass.m for mass in masses], table),
        K=_sum_of(springs, [spring.k for spring in springs], table),
        dampers=[part for part in parts if isinstance(part, Device)],
        materials=materials,
        dofs=table.labels,
        **settings,
    )


def shear_building(
    *,
    masses: ArrayLike,
    stiffnesses: ArrayLike,
    damping: Damping | None = None,
    dampers: Iterable[Device] = (),
    length_unit: str = "m",
    title: str = "",
    heights: ArrayLike | None = None,
) -> System:
    """Build a stack of floors that are joined by storey springs.

    Parameters
    ----------
    masses : array
        The mass of each floor, from the lowest.
    stiffnesses : array
        The stiffness of the storey below each floor.
    damping : Rayleigh, Caughey, ModalDamping, LossFactor, Prony or Fractional, optional
        Classical damping of the whole structure, or a modulus that multiplies all of K.
    dampers : list of Damper, YieldingSpring and Gap, optional
        Discrete devices. A storey that rests on isolators alone has the stiffness 0.
    length_unit : str, default "m"
        "m", "cm", "mm", "um", "in" or "ft". Ground motions are converted to it.
    title : str, optional
        A name for tables, plots and reports.
    heights : float or array, optional
        The height of the storey below each floor, or one for all. Responses then have drift
        ratios, storey shears and overturning moments.

    Returns
    -------
    System
        With the DOFs "floor1", "floor2", …

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.shear_building(masses=[2, 1], stiffnesses=[300, 200]).K.tolist()
    [[500.0, -200.0], [-200.0, 200.0]]
    """
    m, k = finite_vector(masses, "masses"), finite_vector(stiffnesses, "stiffnesses")
    if len(m) != len(k) or not len(m):
        raise ModelError(
            f"There are {len(m)} masses and {len(k)} stiffnesses. Each storey needs one of each."
        )
    floors = [f"floor{number}" for number in range(1, len(m) + 1)]
    M = sparse.diags_array(m, format="csr")
    K = sparse.diags_array(k + np.append(k[1:], 0.0), format="csr")
    if len(k) > 1:
        K = K - sparse.diags_array([k[1:], k[1:]], offsets=[-1, 1])
    storeys = zip(floors, [GROUND, *floors], k.tolist(), strict=False)
    springs = tuple(Spring(a, b, k=k) for a, b, k in storeys)
    by_floor = None
    if heights is not None:
        tall = finite_vector(heights, "heights").repeat(1 if np.ndim(heights) else len(m))
        if len(tall) != len(m):
            raise ModelError(
                f"There are {len(tall)} heights and {len(m)} storeys. Give one for each, or a "
                "single number for all."
            )
        by_floor = dict(zip(floors, tall, strict=True))
    return system_from(
        Origin(springs, translates=True, digits=0),
        M=_stored(M),
        K=_stored(K),
        damping=damping,
        dampers=dampers,
        dofs=floors,
        heights=by_floor,
        length_unit=length_unit,
        title=title,
    )


def _dof_table(elements: Sequence[Element]) -> DofTable:
    mentioned: dict[Dof, None] = {}
    for element in elements:
        if not isinstance(element, Element):
            raise ModelError(
                f"assemble takes Mass, Spring, Damper, YieldingSpring and Gap, not {element!r}."
            )
        output = element._output
        mentioned.update(dict.fromkeys(output if isinstance(output, Mapping | tuple) else [output]))
    mentioned.pop(GROUND, None)
    if not mentioned:
        raise ModelError("There is nothing to assemble: give at least one mass.")
    labels = [dof for dof in mentioned if isinstance(dof, str)]
    # With no label at all, the DOFs are positions and take the default labels.
    return DofTable(labels or None, len(labels or mentioned))


def _sum_of(elements: Sequence[Mass | Spring], amounts: list[float], table: DofTable) -> Matrix:
    directions = direction_matrix([element._output for element in elements], table)
    return _stored(LowRank(directions, np.array(amounts)).matrix())


def _stored(matrix: Matrix) -> Matrix:
    return matrix if matrix.shape[0] > _SPARSE_ABOVE else dense(matrix)
