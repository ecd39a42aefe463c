"""The ways in which a model file can give M and K.

Each reader returns the model with its dampers and materials, but without the [damping] table.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from dashpot._files.matrices.alignment import expanded
from dashpot._files.matrices.reader import means_identity, read_matrix, read_roles, system_of
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.model_file.elements import check_labels, labels_of, read_mass, read_spring
from dashpot._files.model_file.materials import Entry, materials_on, names_material
from dashpot._files.model_file.table import Table
from dashpot._files.text import suggestion
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem, from_energies
from dashpot._model.assembly import assembled, shear_building
from dashpot._model.dofs import GROUND
from dashpot._model.elements import Device, Element, Mass, Spring
from dashpot._model.system import System, plain_damping


@dataclass(frozen=True)
class Structure:
    """``elements`` are the masses and the springs of K, where the file lists them."""

    system: System
    elements: Sequence[Mass | Spring] | None = None
    symbolic: SymbolicSystem | None = None  # the energies, where the file gives those


def _read_building(root: Table, dampers: list[Device], entries: Sequence[Entry]) -> Structure:
    table = root.table("building")
    table.check_keys("masses", "stiffnesses", "heights")
    masses, stiffnesses = table.numbers("masses"), table.numbers("stiffnesses")
    heights = table.number_or_numbers("heights") if "heights" in table else None
    if heights is not None and "heights" in root:
        raise table.error("heights is given here and as [heights]. Keep one.")
    with table.locate_errors():
        bare = shear_building(masses=masses, stiffnesses=stiffnesses, heights=heights)
    dofs = _checked_dofs(root, bare.dofs, dampers)
    with root.locate_errors():
        system = bare.replace(dofs=dofs, dampers=dampers, materials=materials_on(entries, dofs))
    storeys = zip(pairwise([GROUND, *dofs]), stiffnesses, strict=True)
    floors = [Mass(dof, m=m) for dof, m in zip(dofs, masses, strict=True)]
    return Structure(system, [*floors, *(Spring(*ends, k=k) for ends, k in storeys)])


def _read_matrices(root: Table, dampers: list[Device], entries: Sequence[Entry]) -> Structure:
    table = root.table("matrices")
    table.check_keys("M", "C", "K", "K4", "drop_supports", "triangular")
    roles = ["M", "K", *(role for role in ("C", "K4") if role in table)]
    if means_identity(table.get("M"), table.path.parent):
        roles.remove("M")
    elif entries and table.get("K") == 0:  # all the stiffness is in materials
        roles.remove("K")
    picked = read_roles({role: table.matrix(role) for role in roles})
    if "K" not in picked:
        picked["K"] = StoredMatrix(0 * picked["M"].array, labels=picked["M"].labels)
    arguments: dict[str, Any] = {"drop_supports": table.flag("drop_supports")}
    if "triangular" in table:
        arguments["triangular"] = table.text("triangular").lower()
    if not isinstance(table.get("K"), str):
        picked["K"] = replace(picked["K"], precision=0.0)  # Typed numbers are exact, not rounded.
    if "dofs" in root:
        arguments["dofs"] = root.texts("dofs")
    parts = {entry.role: entry.K for entry in entries if entry.K is not None}
    if "dofs" in root and not any(matrix.labels for matrix in picked.values()):
        parts = {role: _in_order(K, tuple(arguments["dofs"])) for role, K in parts.items()}
    make = partial(materials_on, entries) if entries else None
    with root.locate_errors():
        return Structure(system_of(picked | parts, make, **arguments, dampers=dampers))


def _in_order(matrix: StoredMatrix, dofs: tuple[str, ...]) -> StoredMatrix:
    """In the order of the model's own labels, if it uses those."""
    if matrix.labels and {*matrix.labels} <= {*dofs}:
        return replace(matrix, array=expanded(matrix, dofs), labels=dofs)
    return matrix


def with_damping_matrix(structure: Structure, root: Table) -> Structure:
    """Add the C of a [matrices] table that holds nothing else."""
    source = (table := root.table("matrices")).matrix("C")
    C = read_matrix(source) if isinstance(source, Path) else source.array
    with table.locate_errors():
        system = structure.system
        if (own := plain_damping(system)) is not None:  # that of [energies]
            C = own + plain_damping(system.replace(C=C, dampers=()))
        return replace(structure, system=system.replace(C=C, dampers=system.dampers))


def read_symbolic_system(table: Table) -> SymbolicSystem:
    table.check_keys("coordinates", "T", "U", "R", "Q", "parameters", "equilibrium")
    coordinates = table.texts("coordinates")
    T, U, R = table.get("T"), table.get("U"), table.values.get("R", 0)
    parameters: list[str] | dict[str, float] | None = None
    if isinstance(table.values.get("parameters"), list):
        parameters = table.texts("parameters")
    elif "parameters" in table:
        given = table.table("parameters")
        parameters = {name: given.number(name) for name in given.values}
    with table.locate_errors():
        return from_energies(
            T=T,
            U=U,
            R=R,
            Q=table.values.get("Q"),
            coordinates=coordinates,
            parameters=parameters,
            equilibrium=table.values.get("equilibrium"),
        )


def _read_energies(root: Table, dampers: list[Device], entries: Sequence[Entry]) -> Structure:
    table = root.table("energies")
    symbolic = read_symbolic_system(table)
    if "dofs" in root and tuple(root.texts("dofs")) != symbolic.coordinates:
        raise root.error("the coordinates of [energies] are the DOF labels. Leave out dofs.")
    with table.locate_errors():
        bare = symbolic.system()
    _checked_dofs(root, bare.dofs, dampers)
    with root.locate_errors():
        materials = materials_on(entries, bare.dofs)
        system = bare.replace(dampers=[*dampers, *bare.dampers], materials=materials)
    return Structure(system, symbolic=symbolic)


def _read_elements(root: Table, dampers: list[Device], entries: Sequence[Entry]) -> Structure:
    masses = [read_mass(table) for table in root.tables("mass")]
    links = [read_spring(table, "material") for table in root.tables("spring")]
    springs = [
        x for x, t in zip(links, root.tables("spring"), strict=True) if not names_material(t)
    ]
    elements: list[Element] = [*masses, *links, *dampers]
    mentioned = dict.fromkeys(label for element in elements for label in labels_of(element))
    tables = [*root.tables("mass"), *root.tables("spring"), *root.tables("damper")]
    if (dofs := root.texts("dofs") if "dofs" in root else None) is not None:
        for table, element in zip(tables, elements, strict=True):
            check_labels(table, labels_of(element), dofs)
        unused = [label for label in dofs if label not in mentioned]
        if unused and all(entry.K is None for entry in entries):
            raise root.error(f"dofs lists {unused[0]!r}, but no element is attached to it.")
    else:
        _refuse_dangling_ends(tables, elements)
    with root.locate_errors():
        dofs = dofs or list(mentioned)
        materials = materials_on(entries, dofs)
        system = assembled([*masses, *springs, *dampers], dofs or None, materials=materials)
    return Structure(system, [*masses, *springs])


def _refuse_dangling_ends(tables: list[Table], elements: list[Element]) -> None:
    """A misspelt label would otherwise become a new DOF, and quietly disconnect its element."""
    mentions = Counter(label for element in elements for label in labels_of(element))
    for table, element in zip(tables, elements, strict=True):
        for label in labels_of(element):
            is_ground = label.strip().lower() == GROUND
            if is_ground or (mentions[label] == 1 and not isinstance(element, Mass)):
                nearest = suggestion(label, [GROUND, *(dof for dof in mentions if dof != label)])
                raise table.error(
                    f"{label!r} has no mass to hold it.{nearest} "
                    "If this DOF is meant, list all the labels in dofs."
                )
    # A misspelt label of a mass leaves that mass unconnected, and the intended DOF massless.
    with_mass = {element.dof for element in elements if isinstance(element, Mass)}
    massless = [label for label in mentions if label not in with_mass]
    for table, element in zip(tables, elements, strict=True):
        if massless and isinstance(element, Mass) and mentions[str(element.dof)] == 1:
            raise table.error(
                f"nothing is attached to {element.dof!r}, while {massless[0]!r} has no mass."
                f"{suggestion(str(element.dof), massless)} "
                "If both are meant, list all the labels in dofs."
            )


def _checked_dofs(root: Table, default: Sequence[str], dampers: list[Device]) -> Sequence[str]:
    dofs = root.texts("dofs") if "dofs" in root else default
    for table, damper in zip(root.tables("damper"), dampers, strict=True):
        check_labels(table, labels_of(damper), dofs)
    return dofs


# By top-level key. A file may use the keys of one reader only.
STRUCTURE_READERS: dict[str, Callable[[Table, list[Device], Sequence[Entry]], Structure]] = {
    "building": _read_building,
    "matrices": _read_matrices,
    "energies": _read_energies,
    "mass": _read_elements,
    "spring": _read_elements,
}
