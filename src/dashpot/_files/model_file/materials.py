"""The [[material]] entries and the springs that name them, in both directions."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from scipy import sparse

from dashpot._errors import ModelError
from dashpot._files.matrices.alignment import expanded
from dashpot._files.matrices.reader import read_stored
from dashpot._files.matrices.stored import Array, StoredMatrix
from dashpot._files.model_file.elements import check_labels, labels_of, read_spring
from dashpot._files.model_file.laws import read_law
from dashpot._files.model_file.table import Table
from dashpot._files.text import suggestion
from dashpot._linalg.arrays import Matrix
from dashpot._model.dofs import DofTable
from dashpot._model.elements import Spring
from dashpot._model.materials.material import (
    Material,
    SpringMaterial,
    material_labels,
    spring_materials,
    spring_terms,
)
from dashpot._model.materials.moduli import LossOnly, Modulus
from dashpot._model.system import System, dof_table


@dataclass(frozen=True)
class Entry:
    """One [[material]]: a law, and the matrix and the springs that it multiplies."""

    table: Table
    name: str | None
    modulus: Modulus
    K: StoredMatrix | None = None
    springs: list[tuple[Table, Spring]] = field(default_factory=list)

    @property
    def role(self) -> str:
        """What its matrix is called, beside M, C and K."""
        return f"K of {self.table.place}"


def read_materials(root: Table) -> list[Entry]:
    entries: list[Entry] = []
    for table in root.tables("material"):
        table.normalise_case("name")
        name = table.text("name") if "name" in table else None
        if name is not None and (not name.strip() or name in (one.name for one in entries)):
            raise table.error(f"name is {name!r}, and each material needs one of its own.")
        table = replace(table, place=f"[[material]] {name!r}") if name else table
        modulus = read_law(table, "name", "K")
        K = table.matrix("K") if "K" in table else None
        if isinstance(K, Path):
            K = read_stored(K)
        elif K is not None:
            K = replace(K, precision=0.0)
        entries.append(Entry(table, name, modulus, K))
    for table in root.tables("spring"):
        if entries:  # so that a misspelt key is the first fault to be named
            table.check_keys("between", "weights", "k", "material")
        if names_material(table):
            entry, spring = named_entry(table, entries), read_spring(table, "material")
            with table.locate_errors():
                entry.springs.append((table, replace(spring, modulus=entry.modulus)))
    return entries


def refuse_unused(root: Table, entries: Sequence[Entry]) -> None:
    """A law that nothing names would leave the model undamped."""
    damping = root.table("damping") if "damping" in root else None
    of_all = named_entry(damping, entries) if damping and names_material(damping) else None
    for entry in entries:
        if entry.K is None and not entry.springs and entry is not of_all:
            raise entry.table.error(
                f'nothing is made of it. Write material = "{entry.name or "NAME"}" in a '
                "[[spring]], or in [damping] for all of K; or give it a matrix of its own, as K."
            )


def names_material(table: Table) -> bool:
    table.normalise_case("material")
    return "material" in table


def named_entry(table: Table, entries: Sequence[Entry]) -> Entry:
    """The entry that a table's key `material` names."""
    name, known = table.text("material"), {one.name: one for one in entries if one.name}
    if name not in known:
        present = f"The materials are {', '.join(known)}." if known else ""
        raise table.error(
            f"there is no material {name!r}.{suggestion(name, known)} "
            + (present or f'Add a [[material]] with name = "{name}".')
        )
    if isinstance(known[name].modulus, LossOnly):
        raise table.error(f"{name!r} is loss_only, so it goes with a K of its own alone.")
    return known[name]


def materials_on(
    entries: Sequence[Entry], dofs: Sequence[str], aligned: Mapping[str, Array] | None = None
) -> list[Material]:
    """The materials of a model with these DOFs. `aligned` has matrices that are on them already."""
    materials: list[Material] = []
    for entry in entries:
        if entry.K is not None:
            K = aligned[entry.role] if aligned else _placed(entry.K, entry.table, tuple(dofs))
            with entry.table.locate_errors():
                materials.append(Material(K=K, modulus=entry.modulus, name=entry.name))
            if K.shape[0] != len(dofs):
                raise entry.table.error(
                    f"K has {K.shape[0]} rows, but the model has {len(dofs)} DOFs. Give it on all "
                    "of them, with zeros where there is none of this material."
                )
        known = set(dofs)
        for table, spring in entry.springs:
            check_labels(table, [x for x in labels_of(spring) if x not in known], dofs)
        if springs := [spring for _, spring in entry.springs]:
            name = entry.name if entry.K is None else f"{entry.name} (springs)"
            [group] = spring_materials(springs, DofTable(dofs, len(dofs)))
            materials.append(replace(group, name=name))
    return materials


def _placed(K: StoredMatrix, table: Table, dofs: tuple[str, ...]) -> Array:
    known = set(dofs)
    check_labels(table, [label for label in K.labels or () if label not in known], dofs)
    return expanded(K, dofs)


def entries_of(system: System, place: Table) -> list[Entry]:
    """The entries that give a system's materials. Springs name theirs by its label in results."""
    entries: list[Entry] = []
    taken = {one.name for one in system.materials}
    for one, label in zip(system.materials, material_labels(system.materials), strict=True):
        if not (springs := _springs_of(one, system)):
            name = label if isinstance(one, SpringMaterial) and label not in taken else one.name
            entries.append(Entry(place, name, one.modulus, StoredMatrix(one.K)))
        else:
            while not one.name and label in taken:
                label += "'"
            entries.append(Entry(place, label, one.modulus, springs=[(place, x) for x in springs]))
        taken.add(entries[-1].name)
    return entries


def _springs_of(material: Material, system: System) -> list[Spring]:
    """Empty if it has none, or was taken from a model with other DOFs."""
    if isinstance(material, SpringMaterial) and not isinstance(material.modulus, LossOnly):
        with suppress(ModelError):
            K = spring_terms(material.springs, dof_table(system)).matrix()
            if is_same_matrix(K, material.K):
                return [replace(one, modulus=material.modulus) for one in material.springs]
    return []


def is_same_matrix(first: Matrix, second: Matrix) -> bool:
    """To the last bit, however each is stored."""
    return not (sparse.csr_array(first) != sparse.csr_array(second)).nnz
