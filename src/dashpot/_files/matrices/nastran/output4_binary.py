"""Binary OUTPUT4: Fortran records, in either byte order, with words of 32 or 64 bits."""

import struct
from collections.abc import Iterator

import numpy as np

from dashpot._files.matrices.nastran.output4_matrix import PartialMatrix, stored_matrices
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.text import ContentError, InputFile

_HEADER_WORDS = 6  # Columns, rows, form, type and two words of name.
# A file starts with the length of its first header, which shows the byte order and word size.
_LAYOUTS = {
    struct.pack(order + "i", _HEADER_WORDS * word): (order, word)
    for order in "<>"
    for word in (4, 8)
}


def recognises(file: InputFile) -> bool:
    content = file.content
    if content[:4] not in _LAYOUTS:
        return False
    end = 4 + _HEADER_WORDS * _LAYOUTS[content[:4]][1]
    return content[end : end + 4] == content[:4]


def read(file: InputFile) -> list[StoredMatrix]:
    return stored_matrices(_Records(file.content).matrices())


class _Records:
    def __init__(self, content: bytes) -> None:
        self.content = memoryview(content)
        self.order, self.word = _LAYOUTS[content[:4]]
        self.start = self.end = 0

    def matrices(self) -> Iterator[PartialMatrix]:
        try:
            while self.end < len(self.content):
                yield self._matrix()
        except ValueError as error:
            cause = f"{error}. This OUTPUT4 file is damaged or cut short."
            raise ContentError(f"at byte {self.start}, {cause}") from None

    def _next(self) -> memoryview:
        """Return the next record, which has its length before and after it."""
        self.start = self.end
        rest = self.content[self.start :]
        if len(rest) < 8:
            raise ValueError("the file ends inside a matrix")
        (size,) = struct.unpack_from(self.order + "I", rest)
        if size + 8 > len(rest):
            raise ValueError(f"a record claims {size} bytes, but {len(rest) - 8} remain")
        if rest[:4] != rest[size + 4 : size + 8]:
            raise ValueError("the lengths before and after a record differ")
        self.end += size + 8
        return rest[4 : size + 4]

    def _integers(self, data: memoryview, count: int) -> tuple[list[int], memoryview]:
        """Split off the leading integers."""
        if len(data) < count * self.word:
            raise ValueError("a record is too short")
        code = f"{self.order}{count}{'i' if self.word == 4 else 'q'}"
        return list(struct.unpack_from(code, data)), data[count * self.word :]

    def _matrix(self) -> PartialMatrix:
        (n_columns, rows, form, number_type), letters = self._integers(self._next(), 4)
        if len(letters) != 2 * self.word:
            raise ValueError("a matrix should start, but the record is no header")
        # With 64-bit words, each word holds four letters and four blanks.
        name = "".join(chr(code) for code in letters if 32 < code < 127)
        matrix = PartialMatrix(name, n_columns, rows, form, number_type)
        dtype = np.dtype(f"{self.order}f{8 if matrix.is_double else self.word}")
        while True:
            (column, row, n_words), data = self._integers(self._next(), 3)
            if column == n_columns + 1:  # A dummy column ends each matrix.
                return matrix
            if n_words * self.word != len(data):
                raise ValueError(
                    f"column {column} of {name} claims {n_words} words, "
                    f"but holds {len(data) // self.word}"
                )
            if row != 0:
                matrix.add(column, row, np.frombuffer(data, dtype))
            while row == 0 and len(data):
                integers, data = self._integers(data, 1 + matrix.is_bigmat)
                length, first_row = matrix.run_header(integers)
                if not 0 < length * self.word <= len(data):
                    raise ValueError(f"a run of {length} words overflows column {column} of {name}")
                matrix.add(column, first_row, np.frombuffer(data[: length * self.word], dtype))
                data = data[length * self.word :]
