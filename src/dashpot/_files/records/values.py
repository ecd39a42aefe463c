"""The numbers in a record's file: finite, whole, and as many as its header says."""

import math
import re
from pathlib import Path

import numpy as np

from dashpot._files.numbers import NumberLines, parse_number
from dashpot._files.tables.dialects import separate_touching
from dashpot._files.text import file_error
from dashpot._linalg.arrays import Array


def positive_number(word: str, name: str, path: Path, line: int) -> float:
    """Read a time step, a rate or a factor in a header."""
    try:
        number = parse_number(word)
    except ValueError:
        number = math.nan
    if not 1e-100 < number < 1e100:
        raise file_error(path, f"{name} must be a positive number, not {word[:40]!r}.", line)
    return number


def whole_number(word: str, name: str, path: Path, line: int) -> int:
    """Read a count or a code in a header."""
    if not re.fullmatch(r"[-+]?[0-9]{1,18}", word):
        raise file_error(path, f"{name} must be a whole number, not {word[:40]!r}.", line)
    return int(word)


def finite_values(body: NumberLines) -> Array:
    """All the numbers, in reading order."""
    values = body.stream()
    if not np.isfinite(values).all():
        place = int(np.isfinite(values).argmin())
        counts = [
            len(line.partition("#")[0].split()) for line in body.text[body.start :].split("\n")
        ]
        row = int(np.searchsorted(np.cumsum(counts), place, side="right"))
        line = body.text.count("\n", 0, body.start) + row + 1
        raise file_error(body.path, f"{values[place]} is not a finite number.", line)
    return values


def values_below(line: int, block: str, path: Path) -> Array:
    """The numbers in a block of text that starts just below this line of the file."""
    return finite_values(NumberLines(path, "\n" * line + block, line))


def require_count(found: int, stated: int, path: Path, line: int) -> None:
    """Refuse more or fewer values than this line of the header calls for."""
    if found != stated:
        advice = "Is the file cut short?" if found < stated else "Correct one or the other."
        cause = f"the header calls for {stated} values, but {found} follow. {advice}"
        raise file_error(path, cause, line)


def require_whole_ending(text: str, path: Path) -> None:
    """Refuse text cut inside its last number, as shown by the format of those before."""
    if text[-1:].isspace():
        return
    *above, last = text[-2000:].split("\n")[-4:]
    *before, word = separate_touching(text[-2000:]).split()[-7:]
    if before and all("." in number for number in before):
        tails = {len(number.rpartition(".")[2]) for number in before}
        is_cut = len(tails) == 1 and len(word.partition(".")[2]) < min(tails)
    else:
        ends = {tuple(field.end() for field in re.finditer(r"\S+", line)) for line in above}
        is_cut = len(above) > 2 and len(ends) == 1 and len(last) not in min(ends)
    if is_cut:
        raise file_error(
            path,
            f"the file seems cut short within its last number, {word[:40]!r}. "
            "If it is whole, add a line end.",
            text.count("\n") + 1,
        )
