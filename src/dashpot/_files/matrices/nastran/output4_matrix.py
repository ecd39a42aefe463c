"""What text and binary OUTPUT4 files share: a header, then runs of values down each column."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dashpot._files.matrices.stored import Array, StoredMatrix
from dashpot._files.matrices.triangles import check_sparse_size, from_entries, mirror
from dashpot._files.text import ContentError
from dashpot._linalg.digits import exported_precision

_DIAGONAL, _SYMMETRIC, _IDENTITY = 3, 6, 8
_PACKED_ROWS = 65536
_ALWAYS_DENSE_ENTRIES = 250_000
_MOST_ENTRIES_PER_STORED = 16


@dataclass
class PartialMatrix:
    """One matrix while it is read. A fault raises ValueError, and the reader adds the place."""

    name: str
    n_columns: int
    signed_rows: int  # Negative in the BIGMAT layout.
    form: int
    number_type: int  # 1 and 2 are real, 3 and 4 complex; the even ones are double.
    digits: int | None = None
    is_sparse: bool = False
    starts: list[tuple[int, int]] = field(default_factory=list)  # (row, column) of each run
    runs: list[NDArray[Any]] = field(default_factory=list)
    last_entry: tuple[int, int] = (0, 0)  # (column, row)

    def __post_init__(self) -> None:
        if self.n_columns < 1 or self.n_rows < 1 or self.number_type not in (1, 2, 3, 4):
            raise ValueError(
                f"the header of {self.name} gives {self.n_rows} rows, {self.n_columns} columns "
                f"and type {self.number_type}, which no matrix has"
            )

    @property
    def n_rows(self) -> int:
        return abs(self.signed_rows)

    @property
    def is_double(self) -> bool:
        return self.number_type % 2 == 0

    @property
    def is_bigmat(self) -> bool:
        return self.signed_rows < 0 or self.n_rows >= _PACKED_ROWS

    def run_header(self, integers: list[int]) -> tuple[int, int]:
        """Return the words and first row of a sparse run: L + 1 and row, or 65536 (L + 1) + row."""
        self.is_sparse = True
        length, row = integers if len(integers) == 2 else divmod(integers[0], _PACKED_ROWS)
        return length - 1, row

    def add(self, column: int, row: int, numbers: NDArray[Any]) -> None:
        """Store the numbers that run down from a row of a column, both counted from 1."""
        count, odd = divmod(len(numbers), 2 if self.number_type > 2 else 1)
        if odd:
            raise ValueError(f"a complex value in column {column} of {self.name} has one part")
        if not (1 <= column <= self.n_columns and 1 <= row <= self.n_rows + 1 - count):
            raise ValueError(
                f"rows {row} to {row + count - 1} of column {column} lie outside {self.name}, "
                f"which is {self.n_rows}x{self.n_columns}"
            )
        if (column, row) <= self.last_entry:
            raise ValueError(f"row {row} of column {column} of {self.name} is out of order")
        self.last_entry = (column, row + count - 1)
        self.starts.append((row - 1, column - 1))
        self.runs.append(numbers)

    def stored(self) -> StoredMatrix:
        numbers = np.concatenate([np.empty(0), *self.runs])
        values = numbers.view(complex) if self.number_type > 2 else numbers
        counts = np.array([len(run) for run in self.runs], int) // (1 + (self.number_type > 2))
        first_rows, columns = np.array(self.starts, int).reshape(-1, 2).T
        rows = np.arange(len(values)) + np.repeat(first_rows - np.cumsum(counts) + counts, counts)
        columns, shape = np.repeat(columns, counts), (self.n_rows, self.n_columns)
        if self.form == _DIAGONAL and self.n_columns == 1:
            columns, shape = rows, (self.n_rows, self.n_rows)
        matrix = from_entries(rows, columns, values, shape)
        if self.form == _IDENTITY and not len(values):
            matrix = sparse.csr_array(sparse.identity(self.n_rows))
        is_half = not (np.any(rows > columns) and np.any(rows < columns))
        if self.form == _SYMMETRIC and is_half and shape[0] == shape[1]:
            matrix = mirror(matrix)
        # The dense layout leaves out the zeros at each end of a column, so it may hold a band.
        most_dense = max(_ALWAYS_DENSE_ENTRIES, _MOST_ENTRIES_PER_STORED * len(values))
        array: Array = (
            matrix if self.is_sparse or shape[0] * shape[1] > most_dense else matrix.toarray()
        )
        return StoredMatrix(array, self.name, precision=exported_precision(matrix, self.digits))


def stored_matrices(parsed: Iterable[PartialMatrix]) -> list[StoredMatrix]:
    """Build the matrices of a file, once all their sizes are known to be credible."""
    matrices = list(parsed)
    counts = [sum(map(len, matrix.runs)) for matrix in matrices]
    for matrix, count in zip(matrices, counts, strict=True):
        check_sparse_size(max(matrix.n_rows, matrix.n_columns), count)
    n_rows = sum(matrix.n_rows for matrix in matrices)
    if n_rows > 100_000_000 + 2 * sum(counts):
        cause = f"the headers claim {n_rows} rows in all for only {sum(counts)} entries."
        raise ContentError(f"{cause} They seem damaged.")
    return [matrix.stored() for matrix in matrices]
