"""Harwell-Boeing and Rutherford-Boeing files, which Ansys's HBMAT writes too.

``scipy.io.hb_read`` is not used: it refuses symmetric matrices and Ansys's formats.
"""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dashpot._files.matrices.fe.companions import ansys_labels
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.matrices.triangles import check_indices, check_sparse_size, from_entries, mirror
from dashpot._files.numbers import NumberLines, cut_number_error, parse_number
from dashpot._files.text import ContentError, InputFile, line_at
from dashpot._linalg.digits import printed_precision

# Below the title: the counts of lines, then the type and the size.
_HEADER = re.compile(
    r"^[ \t]*\d+(?:[ \t]+\d+){3,4}[ \t]*\n"
    r"[ \t]*([rcipq][suhzr][ae])((?:[ \t]+\d{1,18}){3,4})[ \t]*$",
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)
_FORMAT = re.compile(
    r"\((?:([+-]?\d{1,2})P,?)?([1-9]\d{0,3})?\(?(?:([+-]?\d{1,2})P,?)?"
    r"(?:I|E[SN]?|[DFG])([1-9]\d{0,2})(?:\.(\d{1,2})(?:E\d)?)?\)"
)
_SYMMETRIES = {"S": "symmetric", "H": "hermitian", "Z": "skew-symmetric"}
_EXPONENT = re.compile(r"[\d.][-+EDQedq]")


@dataclass(frozen=True)
class _Section:
    """`count` numbers in a Fortran format such as (1P,4E20.12), from line `start` + 1."""

    what: str
    start: int
    count: int
    per_line: int
    width: int
    has_decimals: bool
    scale: int

    @property
    def end(self) -> int:
        return self.start - (-self.count // self.per_line)

    def line_of(self, index: int) -> int:
        return self.start + index // self.per_line + 1

    def read(self, lines: list[str]) -> NDArray[np.float64]:
        text = "\n".join(lines[self.start : self.end])
        # Some programs do not keep to the widths that they declare, so first split at blanks.
        is_plain = not self.has_decimals or text.count(".") == self.count
        if is_plain and (not self.scale or len(_EXPONENT.findall(text)) == self.count):
            with suppress(ContentError):
                numbers = NumberLines(text).stream()
                if len(numbers) == self.count:
                    return numbers
        return np.fromiter((self._field(lines, index) for index in range(self.count)), float)

    def _field(self, lines: list[str], index: int) -> float:
        line, place = self.line_of(index), index % self.per_line
        text, stop = lines[line - 1], (place + 1) * self.width
        word = text[stop - self.width : stop].strip()
        cause = f"expected one of the {self.what} in columns {stop - self.width + 1} to {stop}"
        try:
            number = parse_number(re.sub(r"(?<=[EDed]) (?=\d)", "+", word))
        except ValueError:
            raise ContentError(f"{cause}, but found {word!r}.", line) from None
        is_last = place == self.per_line - 1 or index == self.count - 1
        if len(text) < stop or (is_last and text[stop : stop + 1].strip()):
            raise ContentError(f"{cause}, but the line does not fit them.", line)
        if self.has_decimals and number and "." not in word:
            raise ContentError(
                f"{word!r} has no decimal point, so Fortran and C read it differently. Add one.",
                line,
            )
        # Fortran's scale factor applies only to a number without an exponent.
        return number if _EXPONENT.search(word) else number / 10.0**self.scale


def recognises(file: InputFile) -> bool:
    return _HEADER.search(file.head) is not None


def read(file: InputFile) -> list[StoredMatrix]:
    text = file.text
    header = _HEADER.search(text)
    if header is None:
        raise ContentError("the Harwell-Boeing header is damaged.")
    line = line_at(text, header.end())
    kind = header[1].upper()
    n_rows, n_columns, n_entries = map(int, header[2].split()[:3])
    _check_kind(kind, (n_rows, n_columns), line)
    lines = text.split("\n")
    counts = (n_columns + 1, n_entries, n_entries * (2 if kind[0] == "C" else 1))
    pointers, rows, values = _sections(lines, line, counts)
    check_sparse_size(n_rows, n_entries, line)
    columns = _columns(pointers, pointers.read(lines), n_entries)
    row_numbers = rows.read(lines)
    check_indices(row_numbers, n_rows, "row", rows.line_of)
    numbers = values.read(lines)
    entries = numbers.view(complex) if kind[0] == "C" else numbers
    matrix = from_entries(row_numbers - 1, columns, entries, (n_rows, n_columns))
    if kind[1] in _SYMMETRIES:
        matrix = mirror(matrix, _SYMMETRIES[kind[1]])
    labels = ansys_labels(file.path, (n_rows, n_columns))
    return [StoredMatrix(matrix, labels=labels, precision=printed_precision(matrix, text))]


def _check_kind(kind: str, shape: tuple[int, int], line: int) -> None:
    if kind[0] in "PQ":
        raise ContentError(f"type {kind} holds positions but no values.", line)
    if kind[2] == "E":
        cause = f"type {kind} holds separate elements. Export the assembled matrix."
        raise ContentError(cause, line)
    if min(shape) == 0 or (kind[1] in _SYMMETRIES and shape[0] != shape[1]):
        raise ContentError(f"a matrix of type {kind} cannot be {shape[0]}x{shape[1]}.", line)


def _sections(lines: list[str], line: int, counts: tuple[int, ...]) -> list[_Section]:
    """Lay out the pointers, rows and values, below the size on `line` and the formats."""
    format_line, following = [*lines[line : line + 2], "", ""][:2]
    formats = _FORMAT.findall(format_line.upper().replace(" ", ""))
    if len(formats) < len(counts):
        cause = f"expected three formats like (16I5) (16I5) (4E20.12), not {format_line[:80]!r}."
        raise ContentError(cause, line + 1)
    has_loads = following.lstrip()[:1].isalpha()  # A fifth line describes right-hand sides.
    start, sections = line + 1 + has_loads, []
    names = ("column pointers", "row numbers", "values")
    for what, count, parts in zip(names, counts, formats, strict=False):
        outer, repeat, inner, width, decimals = (int(part or 0) for part in parts)
        has_decimals = what == "values" and decimals > 0
        section = _Section(what, start, count, repeat or 1, width, has_decimals, outer + inner)
        sections.append(section)
        start = section.end
    _check_length(lines, sections[-1], has_loads, line)
    return sections


def _check_length(lines: list[str], values: _Section, has_loads: bool, size_line: int) -> None:
    last = next(number for number in range(len(lines), 0, -1) if lines[number - 1].strip())
    full_width = ((values.count - 1) % values.per_line + 1) * values.width
    if last < values.end or (last > values.end and not has_loads):
        reason = "It seems cut short." if last < values.end else "The header seems wrong."
        cause = f"a matrix of this size takes {values.end} lines, but the file has {last}."
        raise ContentError(f"{cause} {reason}", size_line)
    if values.count and len(lines) == values.end and len(lines[-1]) < full_width:
        raise cut_number_error(lines[-1].split()[-1], last)


def _columns(section: _Section, pointers: NDArray[np.float64], n_entries: int) -> NDArray[np.intp]:
    """Return the column of each entry, from where each column starts."""
    check_indices(pointers, n_entries + 1, "column pointer", section.line_of)
    is_wrong = np.diff(pointers, prepend=1) < 0
    is_wrong[0] = pointers[0] != 1
    is_wrong[-1] = pointers[-1] != n_entries + 1
    for index in np.flatnonzero(is_wrong)[:1]:
        raise ContentError(
            f"column pointer {index + 1} is {pointers[index]:.0f}, but the pointers must rise "
            f"from 1 to {n_entries + 1}.",
            section.line_of(int(index)),
        )
    return np.repeat(np.arange(len(pointers) - 1), np.diff(pointers).astype(np.intp))
