"""Split a universal file into its datasets, and read the numbers of each function (58, 58b).

pyuff is not used: it misreads binary functions with uneven times, and takes any floating-point
format for IEEE.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dashpot._files.numbers import separate_touching
from dashpot._files.records.channels import check_count, values_below, whole_number
from dashpot._files.text import ContentError, InputFile, decode
from dashpot._linalg.arrays import Array

FUNCTION = 58
_HEADER_LINES = 11
_HEADER = re.compile(rb"(?:.*\n){%d}" % _HEADER_LINES)
_OPENING = re.compile(rb"\s*+-1[ \t\r]*\n[ \t]*(\d{1,6})(b?)(?![^\s])(.*)\n", re.IGNORECASE)
_CLOSING = re.compile(rb"^[ \t]{0,5}-1[ \t\r]*$", re.MULTILINE)
_BINARY_CLOSING = re.compile(rb"(?:\r?\n)? {0,5}-1[ \t\r]*(?=\n|\x1a|\Z)")
_BINARY_MARK = re.compile(rb"\n *58[bB] ")
_PADDING = re.compile(rb"[\s\x1a\0]*+\Z")
# The ordinate's type code: bytes in a number, and numbers in a value.
_ORDINATES = {2: (4, 1), 4: (8, 1), 5: (4, 2), 6: (8, 2)}


@dataclass(frozen=True)
class Dataset:
    """`records` are its lines of text; for a function, the eleven above its values."""

    number: int
    line: int  # the line of the file that holds the number; record n is n lines below
    records: list[str]
    ordinates: Array  # (point, 1), or (point, 2) if complex
    abscissas: Array | None = None  # if the spacing is uneven


def datasets(file: InputFile) -> Iterator[Dataset]:
    content = file.content if _BINARY_MARK.search(file.content) else file.text.encode()
    position, line = 0, 1
    while not _PADDING.match(content, position):
        opening = _OPENING.match(content, position)
        if opening is None:
            cause = "expected -1 and a dataset's number after this. Is the file cut short?"
            raise ContentError(cause, line)
        line += content.count(b"\n", position, opening.start(1))
        dataset, position = _dataset(content, opening, line)
        line += content.count(b"\n", opening.start(1), position)
        yield dataset


def _dataset(content: bytes, opening: re.Match[bytes], line: int) -> tuple[Dataset, int]:
    """The dataset, and the offset of its end."""
    number, start = int(opening[1]), opening.end()
    if number != FUNCTION:
        block, end = _text_block(content, start, line)
        return Dataset(number, line, block.split("\n"), np.empty((0, 1))), end
    header = _HEADER.match(content, start)
    if header is None:
        raise ContentError("the file ends within this dataset's header.", line)
    records, start = [_decoded(row).rstrip() for row in header[0].split(b"\n")[:-1]], header.end()
    form = [*separate_touching(records[6]).split(), "", "", ""]
    kind, count, spacing = (
        whole_number(word, name, line + 7)
        for word, name in zip(form, ["the data type", "the count", "the spacing"], strict=False)
    )
    if kind not in _ORDINATES or spacing not in (0, 1) or count < 0:
        cause = "expected a data type of 2, 4, 5 or 6, a count, and a spacing of 0 or 1"
        raise ContentError(f"{cause}, but found {kind}, {count}, {spacing}.", line + 7)
    size, parts = _ORDINATES[kind]
    if opening[2]:
        layouts = [[size] * parts]
        if not spacing:  # The format has 4-byte abscissas, but some programs write 8.
            layouts = [[first, *layouts[0]] for first in (4, size)]
        rows, end = _binary_rows(content, start, opening[3], layouts, count, line)
        if not spacing and np.abs(rows[:, 0]).max(initial=0) < 1e38:
            single = rows[:, 0].astype(np.float32)
            if (single == rows[:, 0]).all():  # 5.02 was meant, not 5.0199999809.
                rows[:, 0] = single.astype(str).astype(float)
    else:
        block, end = _text_block(content, start, line)
        values = values_below(line + _HEADER_LINES, separate_touching(block))
        width = parts + 1 - spacing
        stated = count * width
        # Some programs fill the last line with zeros.
        is_filled = stated < len(values) < stated + 6 and not values[stated:].any()
        check_count(stated if is_filled else len(values), stated, line + 7)
        rows = values[:stated].reshape(count, width)
    return Dataset(number, line, records, rows[:, -parts:], None if spacing else rows[:, 0]), end


def _text_block(content: bytes, start: int, line: int) -> tuple[str, int]:
    closing = _CLOSING.search(content, start)
    if closing is None:
        raise ContentError("this dataset has no closing -1. Is the file cut short?", line)
    return _decoded(content[start : closing.start()]), closing.end()


def _decoded(raw: bytes) -> str:
    # A file may have thousands of header lines, and nearly all are ASCII.
    return (raw.decode() if raw.isascii() else decode(raw)).replace("\r", "")


def _binary_rows(
    content: bytes, start: int, description: bytes, layouts: list[list[int]], count: int, line: int
) -> tuple[Array, int]:
    """Read `count` rows in the layout (bytes for each number) that ends at the closing -1."""
    words = description.split()
    if words[:3] not in ([b"1", b"2", b"11"], [b"2", b"2", b"11"]):
        cause = "expected byte order 1 or 2, IEEE numbers (2) and 11 lines of text after 58b"
        found = b" ".join(words[:3]).decode("latin-1")[:40]
        raise ContentError(f"{cause}, but found {found!r}. Export the file as ASCII.", line)
    order = "<" if words[0] == b"1" else ">"
    # Some programs misstate the number of bytes, so the count and the closing -1 decide.
    for sizes in layouts:
        end = start + count * sum(sizes)
        if end <= len(content) and (closing := _BINARY_CLOSING.match(content, end)):
            fields = [(f"f{at}", f"{order}f{size}") for at, size in enumerate(sizes)]
            packed = np.frombuffer(content[start:end], np.dtype(fields))
            if not all(np.isfinite(packed[name]).all() for name, _ in fields):
                raise ContentError("this dataset has a value that is not finite.", line)
            rows = np.column_stack([packed[name] for name, _ in fields])
            return rows.astype(float), closing.end()
    raise ContentError(
        f"the header calls for {count} values in {count * sum(layouts[0])} bytes, but no closing "
        f"-1 follows them; {len(content) - start} bytes are left. Is the file cut short?",
        line + 7,
    )
