"""Files that an FE program writes beside a matrix, under the same name."""

import os
from collections.abc import Iterator
from pathlib import Path

from dashpot._files.text import decode_text, read_bytes


def beside(path: Path, suffix: str) -> Path | None:
    """Return the file with this other suffix, in lower or upper case, if it exists."""
    candidates = (path.with_suffix(spelling) for spelling in (suffix, suffix.upper()))
    return next((file for file in candidates if file != path and os.path.isfile(file)), None)


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, stripped, with their numbers."""
    for number, line in enumerate(decode_text(read_bytes(path), path).split("\n"), start=1):
        if stripped := line.strip():
            yield number, stripped
