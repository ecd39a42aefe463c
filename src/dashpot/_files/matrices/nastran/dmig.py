"""DMIG entries, as Nastran punches them and as people type them.

A header is NAME, 0, form, type, output type, polar. A column is NAME, node, component and a
blank, then node, component, real part and imaginary part for each term.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dashpot._files.matrices.nastran.bulk_data import Entry, entries
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.matrices.triangles import from_entries, mirror
from dashpot._files.numbers import cut_number_error, number_on_line
from dashpot._files.text import ContentError, InputFile, line_at
from dashpot._linalg.digits import exported_precision
from dashpot._messages import warn

_DMIG_LINE = re.compile(r"(?:^|\n) *DMIG\*?[ \t,]+[A-Z]", re.IGNORECASE)
_DECK_LINE = re.compile(r"^(\$|(BEGIN|SOL|CEND|GRID|SPOINT|CORD2.|DTI|PARAM)\b)", re.I | re.M)
_SYMMETRIC, _RECTANGULAR = 6, (2, 9)
_COMPONENTS = 7  # 0 for a scalar point, then 1 to 6. A DOF is coded as 7·node + component.
_FULL_FIELD = 15  # A value this long was cut to fit a large field.


@dataclass
class _Terms:
    """The header and the terms read so far for one matrix."""

    line: int
    header: Entry | None = None
    rows: list[int] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    real: list[str] = field(default_factory=list)
    imaginary: list[str] = field(default_factory=list)


def recognises(file: InputFile) -> bool:
    return bool(_DMIG_LINE.search(file.text if _DECK_LINE.search(file.head) else file.head))


def read(file: InputFile) -> list[StoredMatrix]:
    found: dict[str, _Terms] = {}
    name = ""
    for entry in entries(file, "DMIG"):
        name = entry.fields[0]
        if not re.fullmatch(r"[A-Z]\S*", name):
            raise ContentError(f"{name!r} cannot name a DMIG matrix.", entry.lines[0])
        terms = found.setdefault(name, _Terms(entry.lines[0]))
        if entry.fields[1] != "0":
            _add_column(terms, entry)
        elif terms.header is None:
            terms.header = entry
        else:
            cause = f"{name} has a second header. Give each matrix its own name or file."
            raise ContentError(cause, entry.lines[0])
    if found:
        _check_end(name, found[name], file.text)
        _warn_of_early_end(name, found, file.path)
    return [_matrix(name, terms) for name, terms in found.items() if terms.rows]


def _add_column(terms: _Terms, entry: Entry) -> None:
    fields, n_before = entry.fields, len(terms.rows)
    column = _dof(fields[1], fields[2], entry.lines[0])
    if fields[3]:
        cause = f"the field after a column's component must be blank, not {fields[3]!r}."
        raise ContentError(cause, entry.lines[0])
    for start, line in zip(range(4, len(fields), 4), entry.lines[1:], strict=True):
        node, component, real, imaginary = fields[start : start + 4]
        if node or component or real or imaginary:
            terms.rows.append(_dof(node, component, line))
            terms.columns.append(column)
            terms.lines.append(line)
            terms.real.append(real)
            terms.imaginary.append(imaginary)
    if len(terms.rows) == n_before:
        cause = f"column {_label(column)} of {fields[0]} has no terms. The file seems cut short."
        raise ContentError(cause, entry.lines[0])


def _dof(node: str, component: str, line: int) -> int:
    if node.isdecimal() and len(node) <= 16 and len(component) <= 1 and component in "0123456":
        return _COMPONENTS * int(node) + int(component or 0)
    cause = (
        f"expected a node and a component from 0 to 6, but found {node[:40]!r} and "
        f"{component[:40]!r}. Fields are 8 columns wide (16 after a *), or split by commas."
    )
    raise ContentError(cause, line)


def _label(dof: int) -> str:
    return "{}:{}".format(*divmod(dof, _COMPONENTS))


def _check_end(name: str, terms: _Terms, text: str) -> None:
    """Refuse a file that looks cut short. DMIG has no count of terms and no end mark."""
    if not terms.rows:
        raise ContentError(f"{name} has no columns. The file seems cut short.", terms.line)
    if terms.lines[-1] != line_at(text):
        return
    *before, last = (terms.imaginary if any(terms.imaginary[-4:]) else terms.real)[-4:]
    lengths = [len(word.lstrip("+-")) for word in before]
    if lengths and min(lengths) >= _FULL_FIELD > len(last.lstrip("+-")):
        raise cut_number_error(last, terms.lines[-1])


def _warn_of_early_end(name: str, found: dict[str, _Terms], path: Path) -> None:
    """Warn if the last matrix lacks its last nodes. It is no error: they may have no mass."""
    last = found[name]
    header = last.header.fields if last.header else []
    if len(header) < 8 or header[2] not in ("1", "6") or not re.fullmatch("[0-9]{1,9}", header[7]):
        return
    reached = max(last.columns) // _COMPONENTS
    final = max(max(terms.rows, default=0) for terms in found.values()) // _COMPONENTS
    n_listed = len({*last.rows, *last.columns})
    if n_listed < int(header[7]) and (reached < final or name.startswith("K")):
        warn(
            f"{path}: {name}, the last matrix, stops at node {reached} with {n_listed} of its "
            f"{header[7]} DOFs. Unless the others are zero in {name}, the file is cut short."
        )


def _numbers(words: list[str], lines: list[int]) -> NDArray[np.float64]:
    if "" in words:
        raise ContentError("a term has no value.", lines[words.index("")])
    return np.array(list(map(number_on_line, words, lines)))


def _form_and_values(name: str, terms: _Terms) -> tuple[int, NDArray[Any]]:
    if terms.header is None:
        raise ContentError(f"{name} has no header, such as 'DMIG,{name},0,6,2'.", terms.line)
    form, number_type, _, polar = [*terms.header.fields, "", "", ""][2:6]
    is_known = form in ("1", "2", "6", "9") and number_type in ("1", "2", "3", "4")
    if not is_known or not re.fullmatch("[0-9]*", polar):
        cause = (
            f"the header of {name} needs a form of 1, 2, 6 or 9, a type from 1 to 4 and a whole "
            f"polar flag or none, not {form!r}, {number_type!r} and {polar!r}."
        )
        raise ContentError(cause, terms.header.lines[0])
    first = _numbers(terms.real, terms.lines)
    second = np.zeros(len(first))
    if any(terms.imaginary):
        second = _numbers([word or "0" for word in terms.imaginary], terms.lines)
    if number_type in ("3", "4"):
        is_polar = bool(polar.strip("0"))
        values = first * np.exp(1j * np.radians(second)) if is_polar else first + 1j * second
        return int(form), values
    if second.any():
        cause = f"{name} is real, but a term has an imaginary part. Is a value too wide?"
        raise ContentError(cause, terms.lines[np.flatnonzero(second)[0]])
    return int(form), first


def _matrix(name: str, terms: _Terms) -> StoredMatrix:
    form, values = _form_and_values(name, terms)
    row_dofs, column_dofs = np.unique(terms.rows), np.unique(terms.columns)
    if form not in _RECTANGULAR:
        row_dofs = column_dofs = np.union1d(row_dofs, column_dofs)
    rows = np.searchsorted(row_dofs, terms.rows)
    columns = np.searchsorted(column_dofs, terms.columns)
    places = columns * len(row_dofs) + rows
    order = np.argsort(places, kind="stable")
    for again in order[1:][np.diff(places[order]) == 0][:1]:
        term = f"row {_label(terms.rows[again])}, column {_label(terms.columns[again])}"
        cause = f"{name} has a second term at {term}. Give their sum once."
        raise ContentError(cause, terms.lines[again])
    matrix = from_entries(rows, columns, values, (len(row_dofs), len(column_dofs)))
    if form == _SYMMETRIC:
        matrix = mirror(matrix)
    labels = None
    if np.array_equal(row_dofs, column_dofs):
        labels = tuple(map(_label, row_dofs.tolist()))
    digits = printed_digits(terms.real)
    precision = None if digits is None else exported_precision(matrix, digits)
    return StoredMatrix(matrix, name, labels, precision)


def printed_digits(words: list[str]) -> int | None:
    """Return the fewest significant digits among the values that fill a large field."""
    full = (word for word in words[:: len(words) // 2000 + 1] if len(word) >= _FULL_FIELD)
    mantissas = (re.split("[^0-9]", word.replace(".", "").lstrip("+-0"))[0] for word in full)
    return min(filter(None, map(len, mantissas)), default=None)
