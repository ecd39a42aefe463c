"""The section on the model: its size, its damping and its parts."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from dashpot._mechanics.energies.symbolic_system import SymbolicSystem, default_values
from dashpot._mechanics.source import algebra_limit
from dashpot._model.damping.laws import Caughey, ModalDamping, Rayleigh
from dashpot._model.devices.labels import kept_names, law_name
from dashpot._model.elements import Damper, Spring, is_dashpot, link_label
from dashpot._model.materials.material import SpringMaterial, material_labels
from dashpot._model.materials.moduli import Modulus
from dashpot._model.springs import has_storeys, lumped_springs
from dashpot._model.system import (
    System,
    materials_of,
    plain_damping,
    viscous_dampers,
)
from dashpot._report import sheets
from dashpot._report.blocks import MOST_ROWS, Block, Facts, Formula, Grid, Section
from dashpot._report.sections.devices import laws_grid
from dashpot._report.sections.materials import materials_blocks
from dashpot._report.wording import NO_VALUE, clipped, given, left_out, number
from dashpot.plot._text import counted

_MATRICES_UP_TO = 6  # DOFs
_VALUES_LISTED = 8
_MOST_LINKS = 60
_NOUNS = {"viscous": "viscous damper", "gap": "gap"}


def model_section(system: System, symbolic: SymbolicSystem | None) -> Section:
    """What was analysed."""
    section = Section("model", "Model")
    section.add("Summary", lambda: _facts(system))
    section.add("Schematic", lambda: schematic(system, "The masses, springs and dampers."))
    if symbolic is not None:
        section.add("Equations of motion", lambda: _equations(symbolic))
    section.add("Parts", lambda: _parts(system))
    section.add("Materials", lambda: materials_blocks(system))
    return section


def schematic(system: System, caption: str) -> Block:
    """The drawing of a lumped model."""
    return sheets.schematic(system).picture(caption)


def _facts(system: System) -> Facts:
    size = counted(system.n_dofs, "degree") + " of freedom (DOF)"
    if sparse.issparse(system.K):
        size += f"; K is sparse, with {system.K.nnz:,} entries"
    if n_massless := int(np.count_nonzero(system.M.diagonal() == 0)):
        size += f"; {n_massless:,} without mass"
    has_devices = not all(map(is_dashpot, system.dampers))
    elastic = "g(s) K q" if isinstance(system.damping, Modulus) else "K q"
    elastic += " + Σ gₖ(s) Kₖ q" * bool(system.materials)
    facts = {
        "Equation": f"M q″ + C q′ + {elastic}" + " + the devices' forces" * has_devices + " = f",
        "Size": size,
        "Damping": _damping(system),
        "Units": f"Lengths in {system.length_unit} and times in s; masses and forces in the "
        "model's own consistent units",
    }
    if materials_of(system):
        facts["Stiffness"] = (
            "K is only the constant part. Each material adds its own Kₖ times a modulus gₖ(s)"
            if system.materials
            else "K is the stiffness at a modulus of 1"
        )
        facts["Stiffness"] += ", and a modulus multiplies K too" * (
            len(materials_of(system)) > len(system.materials) > 0
        )
    if system.precision:
        facts["Precision"] = (
            f"The entries are rounded to {number(system.precision, 1)} of their size"
        )
    return Facts(facts)


def _damping(system: System) -> str:
    model, parts = system.damping, []
    if isinstance(model, Rayleigh):
        spared = f", less {counted(len(model.exclude), 'element')}" * bool(model.exclude)
        parts.append(f"Rayleigh, α = {given(model.alpha)} /s and β = {given(model.beta)} s{spared}")
    elif isinstance(model, ModalDamping):
        ratios = [f"{given(100 * zeta)}%" for zeta in np.atleast_1d(model.zeta)]
        reach = "in every mode" if len(ratios) == 1 else "from the lowest mode up"
        parts.append(f"Modal, {_listed(ratios)} {reach}")
    elif isinstance(model, Caughey):
        parts.append(f"Caughey series, {_listed([number(a) for a in model.coefficients])}")
    if (plain := plain_damping(system)) is not None and abs(plain).max():
        parts.append("A matrix C")
    laws = Counter(map(law_name, system.dampers))
    parts += [counted(n, _NOUNS.get(law, f"{law} spring")) for law, n in laws.items()]
    parts += [counted(len(materials_of(system)), "material")] * bool(materials_of(system))
    return "; plus ".join(parts) or "None"


def _listed(words: Sequence[str]) -> str:
    return ", ".join(words[:_VALUES_LISTED]) + ", …" * (len(words) > _VALUES_LISTED)


def _equations(symbolic: SymbolicSystem) -> Iterator[Block]:
    import sympy

    from dashpot._mechanics.symbolic.matrices import TIME, functions_of_time
    from dashpot._report.mathml import equation

    if len(symbolic.coordinates) <= _MATRICES_UP_TO:
        q = sympy.Matrix(functions_of_time(symbolic.coordinates))
        with algebra_limit(symbolic):
            rows = symbolic.M * q.diff(TIME, 2) + symbolic.C * q.diff(TIME) + symbolic.K * q
            lines = [line for row in rows for line in equation(row, 0)]
        yield Formula("Small free motions about the equilibrium, from the energies", lines)
    if values := default_values(symbolic):
        pairs = (f"{clipped(name)} = {given(value)}" for name, value in values.items())
        yield f"Parameters: {'; '.join(pairs)}."


def _parts(system: System) -> Iterator[Block]:
    if any(kept_names(system.dampers)):  # a sum at each place would lose their names and laws
        yield from _linear_parts(system, [])
        yield laws_grid(system.dampers)
    else:
        yield from _linear_parts(system, viscous_dampers(system))
    yield from _material_springs(system)


def _material_springs(system: System) -> Iterator[Block]:
    for one, label in zip(system.materials, material_labels(system.materials), strict=True):
        if isinstance(one, SpringMaterial) and system.n_dofs <= MOST_ROWS:
            yield links_grid(
                f"Springs of the material {clipped(label)}, at a modulus of 1", one.springs, []
            )


def _linear_parts(system: System, dampers: Sequence[Damper]) -> Iterator[Block]:
    if (springs := lumped_springs(system)) is not None and has_storeys(system):
        springs = tuple(one for one in springs if one.modulus is None)
        if system.n_dofs <= MOST_ROWS:
            masses = system.M.diagonal()
            columns = {"DOF": list(map(clipped, system.dofs)), "Mass": list(map(given, masses))}
            yield Grid("Masses", columns, ["DOF"])
            yield links_grid("Springs" + " and dampers" * bool(dampers), springs, dampers)
            if plain_damping(system) is not None and system.n_dofs <= _MATRICES_UP_TO:
                yield _matrix_grid("C", system)
            return
    elif system.n_dofs <= _MATRICES_UP_TO:
        for name in ("M", "C", "K"):
            yield _matrix_grid(name, system)
    yield links_grid("Dampers", [], dampers)


def _matrix_grid(name: str, system: System) -> Grid:
    matrix = sparse.csr_array(getattr(system, name)).toarray()
    columns = {"DOF": [f"{at}. {clipped(dof)}" for at, dof in enumerate(system.dofs, 1)]}
    columns |= {f"{at}": list(map(given, column)) for at, column in enumerate(matrix.T, 1)}
    scope = {"C": ", in total", "K": ", without the materials" * bool(materials_of(system))}
    if isinstance(system.damping, Modulus):
        scope["K"] = ", at a modulus of 1"
    return Grid(f"Matrix {name}{scope.get(name, '')}", columns, ["DOF"])


def links_grid(caption: str, springs: Sequence[Spring], dampers: Sequence[Damper]) -> Grid | str:
    """One row for each place, with the sum of its springs and of its dampers; "" if none."""
    places: dict[object, tuple[str, dict[str, float]]] = {}
    links: list[Spring | Damper] = [*springs, *dampers]
    for part in links:
        ends = (part.a, part.b)
        is_pair = isinstance(part.a, str)
        name = (
            " – ".join(clipped(str(end)) for end in ends) if is_pair else clipped(link_label(part))
        )
        amounts = places.setdefault(frozenset(ends) if is_pair else link_label(part), (name, {}))[1]
        kind, amount = ("k", part.k) if isinstance(part, Spring) else ("c", part.c)
        amounts[kind] = amounts.get(kind, 0.0) + amount
    rows = list(places.values())[:_MOST_LINKS]
    if not rows:
        return ""
    columns = {"Between": [name for name, _ in rows]}
    for kind, heading, parts in (("k", "Stiffness k", springs), ("c", "Damping c", dampers)):
        if parts:
            columns[heading] = [given(row[kind]) if kind in row else NO_VALUE for _, row in rows]
    flagged = [min(amounts.values()) < 0 for _, amounts in rows]
    note = left_out(len(places), len(rows)) + " A shaded row has a negative value." * any(flagged)
    return Grid(caption, columns, ["Between"], note, flagged)
