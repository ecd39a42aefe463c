"""Split Nastran bulk data into entries, from small, large or free fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dashpot._files.text import ContentError, InputFile
from dashpot._messages import warn

_KEYWORD = re.compile(r"[A-Z][A-Z0-9]*\*?|BEGIN.*|INCLUDE.*")


@dataclass
class Entry:
    """The data fields of an entry and its continuations, and the line of each group of four."""

    fields: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)


def entries(file: InputFile, keyword: str) -> Iterator[Entry]:
    """Yield the entries that start with ``keyword``, and skip all others."""
    entry = None
    for number, raw in enumerate(file.text.upper().split("\n"), start=1):
        line = raw.partition("$")[0].rstrip().expandtabs(8)
        if not line:
            continue
        is_free = "," in line[:10]
        first = (line.partition(",")[0] if is_free else line[:8]).strip()
        if first and first[0] not in "+*":
            if entry is not None:
                if not _KEYWORD.fullmatch(first):  # It may be a damaged continuation.
                    raise ContentError(f"{raw[:40]!r} is not a bulk data entry.", number)
                yield entry
            entry = Entry() if first.rstrip("* ") == keyword else None
            if first == "ENDDATA":
                return
            if first.startswith("INCLUDE"):
                place = f"{file.path}, line {number}"
                warn(f"{place}: INCLUDE is not followed, so its entries are missing.")
        if entry is None:
            if line.lstrip().startswith((f"{keyword} ", f"{keyword}*", f"{keyword},")):
                cause = "the fields must be 8 columns wide (16 after a *), or have commas"
                raise ContentError(f"{cause} between them.", number)
            continue
        count = 4 if "*" in first else 8
        if is_free:
            fields = _free_fields(line, count)
        else:
            width = 64 // count
            fields = [line[start : start + width].strip() for start in range(8, 72, width)]
        entry.fields += fields
        entry.lines += [number] * (len(fields) // 4)
    if entry is not None:
        yield entry


def _free_fields(line: str, count: int) -> list[str]:
    fields = [word.strip() for word in line.split(",")[1:]]
    if len(fields) == count + 1 and not fields[-1].isdigit():
        fields.pop()  # The mark of a continuation.
    return fields + [""] * (-len(fields) % count)
