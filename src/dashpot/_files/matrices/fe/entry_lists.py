"""Lists of entries with no header, one a line: the indices, then the value."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dashpot._files.matrices.triangles import (
    check_indices,
    check_sparse_size,
    mirror,
    mirror_triangle,
)
from dashpot._files.numbers import NumberLines, parse_number
from dashpot._files.text import ContentError, line_at

_DATA_LINE = re.compile(r"^[ \t]*[-+.\d][^\n*#%!]*", re.MULTILINE)
_ASSIGNED_ARRAY = re.compile(r"=\s*\[")  # as in a model file
_VALUE = r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[edq]?[-+]\d+|[edq]\d+)?)"
_INDEX = r"[ \t]*+([-+]?\d{1,30})"
# MATLAB's save -ascii and numpy.savetxt write every column alike.
_REAL_INDEX = r"[ \t]*+(\d{1,30}\.\d{0,30}+(?:[ed][-+]?\d{1,2})?)"
_LAYOUTS = ((_INDEX, 2), (_INDEX, 4), (_REAL_INDEX, 2))
_DAMAGED_ENTRY = re.compile(r"((#[A-Z]|[^*#%!])\S{0,9})?([\s,;]+[-+.\d]\S*){2,4}")
_NUMBERED_COLUMNS = re.compile(r"^[^\d\n]*[,;\t]1(?:[,;\t]\d)+$", re.MULTILINE)


@dataclass(frozen=True)
class Sample:
    """The first entries of a file, as words. A `separator` of " " is any blank space."""

    separator: str
    entries: list[tuple[str, ...]]

    @property
    def n_indices(self) -> int:
        return len(self.entries[0]) - 1

    @property
    def has_real_indices(self) -> bool:
        return "." in self.entries[0][0]

    @property
    def has_real_values(self) -> bool:
        """Whether the values are written unlike the indices, as a program would."""
        is_whole = (entry[-1].lstrip("+-").isdigit() for entry in self.entries)
        return not self.has_real_indices and not any(is_whole)

    @property
    def is_square(self) -> bool:
        return len(self.entries) == self.n_indices + 1

    @property
    def is_symmetric(self) -> bool:
        table = [[parse_number(word.replace(",", ".")) for word in row] for row in self.entries]
        return self.is_square and np.array_equal(table, np.transpose(table))

    @property
    def is_plausible(self) -> bool:
        """Whether the indices name distinct places, with some on the diagonal."""
        half = self.n_indices // 2
        indices = [tuple(map(parse_number, entry[:-1])) for entry in self.entries]
        places = {(index[:half], index[half:]) for index in indices}
        dofs = {dof for place in places for dof in place}
        n_diagonal = sum(row == column for row, column in places)
        return (
            len(places) == len(indices)
            and all(dof[-1] > 0 and dof[0] != 0 and dof[0].is_integer() for dof in dofs)
            and (len(places) > self.n_indices + 1 or (max(dofs), max(dofs)) in places)
            and n_diagonal > 0
        )


def sample_entries(text: str) -> Sample | None:
    """Return the first entries, if nearly all of the first lines of numbers look like entries."""
    lines = [line.strip() for line in _DATA_LINE.findall(text[:4000])]
    if len(text) > 4000:
        lines = lines[:-1]
    for separator in " ,;":
        gap = r"[ \t]+" if separator == " " else rf"[ \t]*{separator}[ \t]*"
        value = _VALUE.replace("[.,]", r"\.") if separator == "," else _VALUE
        for index, n_indices in _LAYOUTS:
            pattern = re.compile((index + gap) * n_indices + value + "[,;]*", re.I | re.A)
            entries = [found.groups() for line in lines if (found := pattern.fullmatch(line))]
            if len(entries) > 0.85 * len(lines):
                return Sample(separator, entries)
    return None


def recognises(text: str) -> bool:
    """Whether this starts a list of entries, not a dense matrix of three or five columns."""
    sample = sample_entries(text)
    if sample is None or _ASSIGNED_ARRAY.search(text):
        return False
    if len(sample.entries) == sample.n_indices and _NUMBERED_COLUMNS.search(text):
        return False  # The first column numbers the rows.
    if sample.has_real_indices and sample.is_symmetric:
        return False
    return sample.is_plausible or (sample.has_real_values and not sample.is_square)


def entry_lines(text: str) -> tuple[NumberLines, int]:
    """Return the lines of entries below any title, and how many indices each has."""
    first = _DATA_LINE.search(text)
    sample = sample_entries(text[first.start() : first.start() + 4001]) if first else None
    if first is None or sample is None:
        raise ContentError("expected lines of row, column and value, but many are damaged.")
    above = text[: first.start()].rstrip().rpartition("\n")[2].strip()
    if _DAMAGED_ENTRY.fullmatch(above) and ("." in above or above[0] in ",;"):
        cause = f"{above[:80]!r} is not an entry. If it is a title, put ** before it."
        raise ContentError(cause, line_at(text[: first.start()].rstrip()))
    is_entry_list = sample.has_real_values and not sample.is_symmetric
    if sample.is_square and not is_entry_list and len(_DATA_LINE.findall(text)) <= 5:
        size = len(sample.entries)
        raise ContentError(
            f"this may be a dense {size}x{size} matrix, or {size} entries with their rows and "
            "columns. If it is dense, put a label before each row. If it lists entries, give a "
            "decimal point to the values alone. Or save it as Matrix Market."
        )
    # A spreadsheet's #N/A stands where a number should be, so it is no comment.
    replacements = {"# ": "*", "%": "*", "!": "*", sample.separator: " "}
    if sample.separator != "," and not any("." in entry[-1] for entry in sample.entries):
        replacements[","] = "."
    return NumberLines(text, first.start(), "*", tuple(replacements.items())), sample.n_indices


def numbered_matrix(lines: NumberLines) -> sparse.csr_array:
    """Read lines of row, column and value. The largest index gives the size."""
    rows, columns, values = lines.table(3, integer_columns=2).T
    for indices, axis in ((rows, "row"), (columns, "column")):
        check_indices(indices, 2**31 - 1, axis, lines.line_of_row)
    largest = np.maximum(rows, columns)
    where = int(np.argmax(largest))
    size = int(largest[where])
    if size > 2 * len(values):  # Finding the line is slow.
        check_sparse_size(size, len(values), lines.line_of_row(where))
    rows, columns = rows.astype(np.int32) - 1, columns.astype(np.int32) - 1
    return square_matrix(lines, rows, columns, values, size, symmetric=None)


def square_matrix(
    lines: NumberLines,
    rows: NDArray[Any],
    columns: NDArray[Any],
    values: NDArray[np.float64],
    size: int,
    *,
    symmetric: bool | None,
) -> sparse.csr_array:
    """Build the matrix. Where the file does not say, one triangle alone means `symmetric`."""
    lines.check_last_number()
    matrix = sparse.csr_array((values, (rows, columns)), shape=(size, size))
    if matrix.nnz < len(values):
        _refuse_repeat(lines, rows.astype(np.int64) * size + columns)
    is_triangle = not ((rows > columns).any() and (rows < columns).any())
    on_diagonal = rows[rows == columns]
    if len(on_diagonal) and on_diagonal.max() < size - 1 and symmetric is not False:
        raise ContentError(
            "the last DOF has entries, but none on the diagonal, so the file seems cut short or "
            "damaged. If it is whole, add that entry with the value 0.0.",
            lines.line_of_row(len(values) - 1),
        )
    if symmetric is None and not is_triangle:
        # A renumbered triangle has entries on both sides, but never both (i, j) and (j, i).
        stored = sparse.csr_array((np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr))
        stored.resize(size, size)
        symmetric = stored.multiply(stored.T).nnz == len(on_diagonal)
    matrix.eliminate_zeros()
    if symmetric is False:
        return matrix
    return mirror_triangle(matrix) if is_triangle else mirror(matrix)


def _refuse_repeat(lines: NumberLines, places: NDArray[np.int64]) -> None:
    is_repeat = np.ones(len(places), bool)
    is_repeat[np.unique(places, return_index=True)[1]] = False
    second = int(np.argmax(is_repeat))
    first = int(np.argmax(places == places[second]))
    raise ContentError(
        f"this row and column are already on line {lines.line_of_row(first)}. Export one "
        "assembled matrix to each file.",
        lines.line_of_row(second),
    )
