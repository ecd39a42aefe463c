"""Text OUTPUT4: integers in 8 columns, and values in the Fortran format that the header names."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from dashpot._files.matrices.nastran.output4_matrix import PartialMatrix, stored_matrices
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.numbers import parse_number
from dashpot._files.text import ContentError, InputFile

# Columns, rows, form and type, then the name, which touches the type.
_HEADER = re.compile(r" *(\d{1,16})( *-?\d{1,16}) +(\d{1,2}) +([1-4])([A-Za-z].*|.{8}.*\d\.\d.*)")
_FORMAT = re.compile(r"(1P,?)?\d*[ED]([1-9]\d?)\.(\d\d?)", re.IGNORECASE)
_USUAL_FORMAT = "1P,5E16.9"
_VALUE_LINE = re.compile(r" *[+-]?(\d*\.|nan|inf)", re.IGNORECASE)
_INTEGER_LINE = re.compile(r"[ 0-9]+")
_INTEGER_WIDTH = 8


def recognises(file: InputFile) -> bool:
    first, *others = file.head.splitlines() or [""]
    header = _HEADER.fullmatch(first)
    if header is None:
        return False
    second = next(filter(str.strip, others), "")
    # A row of a table, such as "1 22 3 4e5", can look like a header.
    is_named = header[5][0].isalpha() and not re.match(r"[eEdD][+-]?\d+(\s|$)", header[5])
    has_format = bool(_FORMAT.search(header[5][8:])) and header[5][0] not in ".,"
    return has_format or (is_named and bool(_INTEGER_LINE.fullmatch(second)))


def read(file: InputFile) -> list[StoredMatrix]:
    return stored_matrices(_Lines(file.text).matrices())


class _Lines:
    def __init__(self, text: str) -> None:
        numbered = enumerate(map(str.rstrip, text.split("\n")), start=1)
        self.lines = ((number, line) for number, line in numbered if line)
        self.upcoming = next(self.lines, (0, ""))
        self.number = 0
        self.width = 0
        self.words_per_number = 0

    def matrices(self) -> Iterator[PartialMatrix]:
        try:
            while self.upcoming[1]:
                yield self._matrix()
        except ValueError as error:
            cause = f"{error}. This OUTPUT4 file is damaged or cut short."
            raise ContentError(cause, self.number) from None

    def _next(self) -> str:
        if not self.upcoming[1]:
            raise ValueError("the file ends inside a matrix")
        self.number, line = self.upcoming
        self.upcoming = next(self.lines, (0, ""))
        return line

    def _integers(self, *counts: int) -> list[int]:
        line = self._next()
        words = line.split()
        if len(line) == counts[0] * _INTEGER_WIDTH:  # Fields of eight digits touch.
            words = _fields(line, _INTEGER_WIDTH)
        if len(words) not in counts or not all(re.fullmatch(" *[0-9]{1,18}", w) for w in words):
            raise ValueError(f"expected {counts[0]} whole numbers, but found {line[:80]!r}")
        return [int(word) for word in words]

    def _values(self, matrix: PartialMatrix, n_words: int) -> NDArray[np.float64]:
        numbers = []
        while _VALUE_LINE.match(self.upcoming[1]):
            line = self._next()
            try:
                words = line.split() if len(line) % self.width else _fields(line, self.width)
                if len(line) % self.width and not all(re.search(r"[+-]\d\d+$", w) for w in words):
                    raise ValueError(line)
                numbers += [parse_number(word) for word in words]
            except ValueError:
                cause = f"expected numbers {self.width} columns wide, but found {line[:80]!r}"
                raise ValueError(cause) from None
        # A double counts as one word or two, by layout and version, but not both in one matrix.
        if not self.words_per_number:
            self.words_per_number = 2 if matrix.is_double and n_words == 2 * len(numbers) else 1
        if n_words != self.words_per_number * len(numbers):
            expected = n_words // self.words_per_number
            raise ValueError(f"{matrix.name} should have {expected} values, not {len(numbers)}")
        return np.array(numbers)

    def _matrix(self) -> PartialMatrix:
        line = self._next()
        header = _HEADER.fullmatch(line)
        if header is None:
            raise ValueError(f"expected the header of a matrix, but found {line[:80]!r}")
        n_columns, rows, form, number_type = map(int, header.groups()[:4])
        if len(line) > 32 and header.start(5) == 32:  # Fields of eight digits touch.
            n_columns, rows = map(int, _fields(line[:16], _INTEGER_WIDTH))
        layout = _FORMAT.search(f"{header[5][8:]} {_USUAL_FORMAT}")
        assert layout is not None
        self.width, self.words_per_number = int(layout[2]), 0
        digits = int(layout[3]) + bool(layout[1])
        matrix = PartialMatrix(header[5][:8].strip(), n_columns, rows, form, number_type, digits)
        while True:
            column, row, n_words = self._integers(3)
            if column == n_columns + 1:  # A dummy column ends each matrix.
                while _VALUE_LINE.match(self.upcoming[1]):
                    self._next()
                return matrix
            if row != 0:
                matrix.add(column, row, self._values(matrix, n_words))
            while row == 0 and n_words:
                integers = self._integers(2) if matrix.is_bigmat else self._integers(1, 2)
                length, first_row = matrix.run_header(integers)
                n_words -= length + len(integers)
                if length < 1 or n_words < 0:
                    raise ValueError(f"a run of {length} words overflows column {column}")
                matrix.add(column, first_row, self._values(matrix, length))


def _fields(line: str, width: int) -> list[str]:
    return [line[start : start + width] for start in range(0, len(line), width)]
