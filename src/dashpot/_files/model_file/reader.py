"""Read a model file."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dashpot._files.model_file import FORMAT
from dashpot._files.model_file.damping import read_damping
from dashpot._files.model_file.elements import read_damper
from dashpot._files.model_file.materials import Entry, names_material, read_materials, refuse_unused
from dashpot._files.model_file.structures import (
    STRUCTURE_READERS,
    Structure,
    read_symbolic_system,
    with_damping_matrix,
)
from dashpot._files.model_file.table import Table
from dashpot._files.text import file_error, line_at
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._messages import advice, warn
from dashpot._model.system import System

_ADDED = ("damping", "damper", "material")  # to a structure of any kind
_KEYS = ("format", "title", "length_unit", "precision", "dofs", "heights", *_ADDED)
_SYNTAX_ADVICE = (
    (r"[“”‘’]", "Use straight quotes."),
    (r"[^\S \t]", "Replace the non-breaking or special space with a plain one."),
    (r'"[^"]*\\', "Write paths with / or in 'single quotes'."),
    (r"(?<![\w.])\.\d|\d\.(?!\d)", "A decimal point needs a digit on each side: 0.5, 2.0e5."),
    (r"\d[dD][+-]?\d|\.\d+[+-]\d", "Write exponents with e."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    ("\u2212", "Use a plain hyphen as the minus sign."),
    (r"=\s*-?\d+,\d|\d,0\d|\d,\d+(e\S+)?;", "Use a decimal point, not a comma."),
    (r"\[[^\]]*(;|\d +-?\d)", "Write a matrix as [[1, 2], [3, 4]]."),
)
# [1,5, 2,5] is valid TOML for four numbers, but its spaces show that two were meant.
_NUMBER_LIST = re.compile(r"\[([-+\deE,\s]*+)\]")
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?")


def read_model(text: str, path: Path, options: Mapping[str, Any] | None = None) -> System:
    """Return the model that ``text`` describes. Its paths are relative to ``path``.

    ``options`` that are not None take the place of those keys of [matrices].
    """
    system, symbolic = read_with_energies(text, path, options)
    if symbolic and (
        loaded := [q for q, f in zip(system.dofs, symbolic.force, strict=True) if f != 0]
    ):
        way = advice(
            "A System holds no load, so give the response one from force_history.",
            "To apply it, add --model-forces.",
            needs="model_forces",
        )
        if way:  # other commands take no load
            warn(
                f"{path}: [energies] puts a load that varies in time on {', '.join(loaded)}. {way}"
            )
    return system


def read_with_energies(
    text: str, path: Path, options: Mapping[str, Any] | None = None
) -> tuple[System, SymbolicSystem | None]:
    """The model, and the energies that hold its load, if the file has any."""
    root = _root(text, path)
    if options and "matrices" in root:
        table = root.table("matrices")
        table.normalise_case(*options)
        table.values.update({key: value for key, value in options.items() if value is not None})
    entries = read_materials(root)
    structure = read_structure(root, entries)
    system = structure.system
    settings: dict[str, Any] = {
        key: root.text(key) for key in ("title", "length_unit") if key in root
    }
    if "precision" in root:
        settings["precision"] = root.number("precision") or None
    if settings:  # Before any fit, since the precision decides which modes are rigid.
        with root.locate_errors():
            system = system.replace(**settings)
    if "damping" in root:
        table = root.table("damping")
        damping = read_damping(table, Structure(system, structure.elements), entries)
        with table.locate_errors():
            system = system.replace(damping=damping)
    refuse_unused(root, entries)
    return system, structure.symbolic


def read_symbolic(text: str, path: Path) -> SymbolicSystem | None:
    """Return the model in symbols, or None unless [energies] describes all of it."""
    root = _root(text, path)
    if [key for key in (*STRUCTURE_READERS, *_ADDED) if key in root] != ["energies"]:
        return None
    return read_symbolic_system(root.table("energies"))


def _root(text: str, path: Path) -> Table:
    root = Table(_parse(text, path), path)
    _refuse_decimal_commas(text, path)
    root.normalise_case("format")
    _check_format(root)
    root.check_keys(*_KEYS, *STRUCTURE_READERS)
    return root


def read_structure(root: Table, entries: Sequence[Entry]) -> Structure:
    present = [key for key in STRUCTURE_READERS if key in root]
    # A spring of a material is no part of K, so it can stand beside any structure.
    if entries and present[1:] and all(map(names_material, root.tables("spring"))):
        present = [key for key in present if key != "spring"]
    if present[:1] == ["matrices"] and present[1:] and list(root.table("matrices").values) == ["C"]:
        others = {key: value for key, value in root.values.items() if key != "matrices"}
        return with_damping_matrix(read_structure(Table(others, root.path), entries), root)
    if len({STRUCTURE_READERS[key] for key in present}) != 1:
        raise root.error(
            "a model needs exactly one of [building], [matrices], [energies], or [[mass]] and "
            f"[[spring]] entries; found {' and '.join(present) or 'none'}."
            + " Beside another form, each spring needs a material."
            * bool(entries and "spring" in present)
        )
    dampers = [read_damper(table) for table in root.tables("damper")]
    structure = STRUCTURE_READERS[present[0]](root, dampers, entries)
    if "heights" not in root:
        return structure
    table = root.table("heights")
    heights: dict[Any, float] = {floor: table.number(floor) for floor in table.values}
    with table.locate_errors():
        return replace(structure, system=structure.system.replace(heights=heights))


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r" \(at line (\d+), column \d+\)", str(error))
        if place is None:
            raise file_error(path, f"not valid TOML: {error}.") from None
        line = text.split("\n")[int(place[1]) - 1].strip()
        hint = next((f" {tip}" for form, tip in _SYNTAX_ADVICE if re.search(form, line)), "")
        cause = f"{line[:80]!r} is not valid TOML: {str(error)[: place.start()]}.{hint}"
        raise file_error(path, cause, int(place[1])) from None


def _refuse_decimal_commas(text: str, path: Path) -> None:
    code = re.sub(r"""#.*|"[^"\n]*"|'[^'\n]*'""", '""', text)
    for found in _NUMBER_LIST.finditer(code):
        items = re.split(r",\s+", found[1].strip().rstrip(","))
        joined = [item for item in items if "," in item]
        if joined and re.search(r", +\S", found[1]) and all(map(_COMMA_NUMBER.fullmatch, items)):
            cause = f"{joined[0]!r} may be two numbers, or one with a decimal comma."
            hint = "Use a decimal point, or put a space after every comma."
            raise file_error(path, f"{cause} {hint}", line_at(code, found.start()))


def _check_format(root: Table) -> None:
    version = root.values.get("format", 1)
    if type(version) is not int or version < 1:
        raise root.error(f"format must be a whole number, such as {FORMAT}, not {version!r}.")
    if version > FORMAT:
        raise root.error(
            f"the file has format {version}, but this version of Dashpot reads formats up to "
            f"{FORMAT}. Upgrade Dashpot."
        )
