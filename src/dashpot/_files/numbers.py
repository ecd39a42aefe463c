"""Read numbers as C and Fortran programs write them. A word is read whole or refused."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dashpot._files.text import ContentError, line_at

_PLAIN_SPELLING = str.maketrans({"D": "e", "d": "e", "Q": "e", "q": "e", "\u2212": "-"})
# Fortran drops the exponent's letter when it needs the room: 2.0+103.
_BARE_EXPONENT = re.compile(r"(\.\d*+)(?=[+-]\d)")
_FIXED_FORMAT = re.compile(r"[+-]?\d*(\.\d+[a-zA-Z][+-]\d+)")
_TOUCHING = re.compile(r"(?<=\d)(?=[+-]\d*\.)")  # The point rules out the exponent of 2.0-03.
_BLOCK_CHARACTERS = 1 << 18


def parse_number(word: str) -> float:
    """Read 2000, 2.0E+03, 2.0D+03 or 2.0+03. Raise ValueError for anything else."""
    if "_" in word or not word.translate(_PLAIN_SPELLING).isascii():
        raise ValueError(word)
    return float(_BARE_EXPONENT.sub(r"\1e", word.translate(_PLAIN_SPELLING)))


def number_on_line(word: str, line: int) -> float:
    """Read a number, or report the line on which it should be."""
    try:
        return parse_number(word)
    except ValueError:
        hint = " Use decimal points, and spaces between numbers." * ("," in word)
        raise ContentError(f"{word[:40]!r} is not a number.{hint}", line) from None


def cut_number_error(word: str, line: int) -> ContentError:
    """The error for a file that ends inside a number, where 2.5E+07 would pass for 2.5."""
    return ContentError(
        f"the last number, {word[:40]!r}, is shorter than the others and has no line end, so the "
        "file seems cut short. If it is whole, add a line end.",
        line,
    )


def separate_touching(text: str) -> str:
    """Put a space between fixed-width numbers that touch, as in .1000E-01-.2000E-01."""
    return _TOUCHING.sub(" ", text)


@dataclass(frozen=True)
class NumberLines:
    """The lines of ``text`` from offset ``start``: numbers with blank space between them."""

    text: str
    start: int = 0
    comment: str = "#"
    replacements: tuple[tuple[str, str], ...] = ()  # (old, new), such as (",", " ")

    def table(self, columns: int, *, integer_columns: int = 0) -> NDArray[np.float64]:
        """Return one row for each line. Leading integer columns are only a hint for speed."""
        fields = ["i8"] * integer_columns + ["f8"] * (columns - integer_columns)
        dtype = np.dtype([(f"f{index}", field) for index, field in enumerate(fields)])
        reals = np.dtype([(f"f{index}", "f8") for index in range(columns)])
        parts = [np.empty((columns, 0))]
        for offset, block in self._blocks():
            rows = self._parse_with_numpy(block, dtype)
            if rows is None and dtype != reals:  # The integers may be written as 1.0.
                dtype = reals
                rows = self._parse_with_numpy(block, dtype)
            if rows is None:
                rows = np.reshape(self._parse_each_word(offset, block, columns), (-1, columns))
            parts.append(rows.T)
        # Callers work a column at a time, so each column is contiguous in memory.
        table = np.empty((columns, sum(part.shape[1] for part in parts)))
        return np.concatenate(parts, axis=1, out=table).T

    def stream(self) -> NDArray[np.float64]:
        """Return all the numbers in reading order, however many stand on a line."""
        parts = [np.empty(0)]
        for offset, block in self._blocks():
            numbers = self._parse_with_numpy(block, np.dtype(float))
            if numbers is None:
                numbers = np.array(self._parse_each_word(offset, block, None))
            parts.append(numbers.ravel())
        return np.concatenate(parts)

    def line_of_row(self, row: int) -> int:
        """Return the line of the file, counted from 1, that gave a row of the table."""
        for offset, block in self._blocks():
            for index, line in enumerate(block.split("\n")):
                row -= bool(self._words(line))
                if row < 0:
                    return line_at(self.text, offset) + index
        return line_at(self.text)

    def check_last_number(self) -> None:
        """Refuse a last number whose exponent form is shorter than that of those above."""
        if self.text[-1:].isspace():
            return
        lines = self._replaced(self.text[max(self.start, len(self.text) - 2000) :]).split("\n")
        words = [found[-1] for line in lines[-6:] if (found := self._words(line))]
        widths = [len(m[1]) if (m := _FIXED_FORMAT.fullmatch(word)) else 0 for word in words]
        if len(words) > 2 and len(set(widths[:-1])) == 1 and widths[-1] < widths[0]:
            raise cut_number_error(words[-1], line_at(self.text))

    def _blocks(self) -> Iterator[tuple[int, str]]:
        # Blocks bound the memory, and keep one odd line from slowing the whole file.
        offset = self.start
        while offset < len(self.text):
            end = self.text.find("\n", offset + _BLOCK_CHARACTERS) + 1 or len(self.text)
            yield offset, self._replaced(self.text[offset:end])
            offset = end

    def _replaced(self, text: str) -> str:
        for old, new in self.replacements:
            if old[0] in text:  # Far quicker than a search for two characters.
                text = text.replace(old, new)
        return text

    def _parse_with_numpy(
        self, block: str, dtype: np.dtype[np.generic]
    ) -> NDArray[np.float64] | None:
        """The fast way. Return None if NumPy cannot read the block."""
        if not block.isascii() or not any(map(self._words, block.split("\n", 20)[:20])):
            return None
        for spelling in _spellings(block):
            try:
                rows = np.loadtxt(spelling.split("\n"), dtype, comments=self.comment, ndmin=1)
            except ValueError:
                continue
            if dtype.names is not None:
                rows = np.array([rows[name] for name in dtype.names], dtype=float).T
            return np.asarray(rows, dtype=float)
        return None

    def _parse_each_word(self, offset: int, block: str, columns: int | None) -> list[float]:
        numbers = []
        try:
            for index, line in enumerate(block.split("\n")):
                words = self._words(line)
                numbers += [number_on_line(word, index) for word in words]
                if words and columns is not None and len(words) != columns:
                    cause = f"expected {columns} numbers but found {len(words)}: {line[:80]!r}."
                    raise ContentError(cause)
        except ContentError as error:  # Count the lines above only now, since that is slow.
            raise ContentError(str(error), line_at(self.text, offset) + index) from None
        return numbers

    def _words(self, line: str) -> list[str]:
        return line.partition(self.comment)[0].split()


def _spellings(block: str) -> Iterator[str]:
    """Yield the text as it is, then with 2.0D+03 respelt, then with 2.0+03 respelt too."""
    yield block
    block = block.translate(_PLAIN_SPELLING)
    yield block
    yield _BARE_EXPONENT.sub(lambda mantissa: mantissa[0] + "e", block)
