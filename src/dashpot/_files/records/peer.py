"""PEER strong-motion files (.AT2): lines of text, the count and time step, then the values."""

import re
from pathlib import Path

import numpy as np

from dashpot._files.numbers import NumberLines, parse_number
from dashpot._files.records.stored import (
    VELOCITY_OR_DISPLACEMENT,
    StoredChannel,
    is_other_motion,
    sole_acceleration_unit,
    stated_units,
)
from dashpot._files.records.values import finite_values, require_whole_ending
from dashpot._files.tables.dialects import separate_touching
from dashpot._files.text import decode_text, file_error, leading_text
from dashpot._linalg.arrays import Array

# A count in a comment, or above a row of column names, belongs to a plain table.
_COUNT_LINE = re.compile(
    r"^(?![ \t]*[#%!/*])(?=.*NPTS)(?=.*DT).*$(?!\s*[\"a-z])", re.IGNORECASE | re.MULTILINE
)
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[ed][-+]?\d+)?"
_LABELLED = re.compile(rf"(NPTS|DT)\s*[=:]?\s*({_NUMBER})", re.IGNORECASE)
_TRAILER = re.compile(r"^[^\w\n]*(?:end|eof)\b.*\s*\Z", re.IGNORECASE | re.MULTILINE)


def recognises(content: bytes) -> bool:
    return bool(_COUNT_LINE.search(leading_text(content).replace("\r", "\n")))


def read(content: bytes, path: Path) -> list[StoredChannel]:
    text = decode_text(content, path)
    found = _COUNT_LINE.search(text)
    if found is None:
        raise file_error(path, "no line gives NPTS and DT with the values below it.")
    header = [line.strip() for line in text[: found.start()].split("\n")]
    count, dt = _count_and_step(found[0], path, len(header))
    body = separate_touching(_TRAILER.sub("", text[found.end() :]))
    values = _values(NumberLines(path, text[: found.end()] + body, found.end()), count, len(header))
    units = stated_units(header)
    unit = sole_acceleration_unit(units)
    quantity = next((line for line in header if re.search(r"(?i)time (hist|series)", line)), "")
    is_other = is_other_motion(quantity, [] if unit else units)
    name = header[1] if len(header) > 3 else ""
    other = VELOCITY_OR_DISPLACEMENT if is_other else ""
    return [StoredChannel(values, dt, unit=unit, name=name, other_quantity=other)]


def _count_and_step(line: str, path: Path, number: int) -> tuple[int, float]:
    labelled = {label.upper(): word for label, word in _LABELLED.findall(line)}
    words = re.findall(_NUMBER, line, re.IGNORECASE)[:2]
    if len(labelled) == 2:
        words = [labelled["NPTS"], labelled["DT"]]
    is_whole = len(words) == 2 and words[0].isdigit() and len(words[0]) < 19
    if not (is_whole and line.isascii() and 0 < parse_number(words[1]) < np.inf):
        cause = f"expected a whole NPTS and a positive DT, but found {line.strip()[:80]!r}."
        raise file_error(path, cause, number)
    if re.search(r"\d\s*(ms|msec|millisec\w*)\b", line, re.IGNORECASE):
        raise file_error(path, "DT must be in seconds.", number)
    return int(words[0]), parse_number(words[1])


def _values(body: NumberLines, count: int, line: int) -> Array:
    values = finite_values(body)
    if len(values) < count:
        raise file_error(
            body.path,
            f"NPTS is {count}, but only {len(values)} values follow. Is it cut short?",
            line,
        )
    # Some files have one value too many, or fill their last line with zeros.
    if values[count + 1 :].any():
        raise file_error(
            body.path,
            f"NPTS is {count}, but {len(values)} values follow. Correct NPTS, or, if this is a "
            "table with a time column, put # before that line.",
            line,
        )
    if len(values) == count:
        body.check_last_number()
        require_whole_ending(body.text, body.path)
    return values[:count]
