"""CSMIP Volume 2 files (.V2): for each channel a header, acceleration, velocity, displacement."""

import re
from pathlib import Path

from dashpot._files.records.stored import VELOCITY_OR_DISPLACEMENT, StoredChannel, is_other_motion
from dashpot._files.records.values import (
    positive_number,
    require_count,
    require_whole_ending,
    values_below,
    whole_number,
)
from dashpot._files.tables.dialects import separate_touching
from dashpot._files.text import decode_text, file_error, leading_text
from dashpot._model.units import acceleration_unit

_FLAGS = re.IGNORECASE | re.MULTILINE
_TITLE = re.compile(r"^(?:(?:un)?corrected accelerogram|response and fourier)", _FLAGS)
_CHANNEL = re.compile(r"\bchan +\d+ *: *\S+(?: +deg)?", _FLAGS)
_SERIES = re.compile(
    r"^[ \t]*+(\S++) +points of (accel|veloc|displ) data equally spaced at *(\S+?) *sec\b(.*)",
    _FLAGS,
)
_END = re.compile(r"^[ \t]*+(?:/&|-*+ *+end of data)", _FLAGS)
_UNIT = re.compile(r"(?:units:|\bin\b) *([^\s()]+?)[.,]?(?:[\s()]|$)", _FLAGS)
_FORMAT = re.compile(r"\(\d+[fe]([1-9]\d?)\.\d+\)", _FLAGS)
_MERGED = re.compile(r"(?<!\S)[^\s.]*+\.[^\s.]*+\.\S*")
_USUAL_WIDTH = 10  # Old files state no format, and are 8F10.3.


def recognises(content: bytes) -> bool:
    head = leading_text(content).replace("\r", "\n")
    return bool(_SERIES.search(head) or (_TITLE.match(head) and _CHANNEL.search(head)))


def read(content: bytes, path: Path) -> list[StoredChannel]:
    # Files joined end to end keep their Ctrl-Z padding; web pages add no-break spaces.
    text = decode_text(content, path).replace("\x1a", "").replace("\xa0", " ")
    headings = list(_SERIES.finditer(text))
    channels, position, line = [], 0, 1
    stops = [heading.start() for heading in headings[1:]] + [len(text)]
    for heading, stop in zip(headings, stops, strict=False):
        above = text[position : heading.start()]
        line += above.count("\n")
        end = _END.search(text, heading.end(), stop)
        position = end.start() if end else stop
        block = text[heading.end() + 1 : position]
        series = _series(heading, block, above, path, line)
        if heading[2].lower() == "accel":
            channels.append(series)
        elif _CHANNEL.search(above):
            raise file_error(path, "this channel has no acceleration above this line.", line)
        line += text.count("\n", heading.start(), position)
    if not channels or _TITLE.search(text, position):
        raise file_error(
            path,
            "a CSMIP header is not followed by 'points of accel data equally spaced'. The file "
            "is cut short, or is a .V1 (uncorrected) or .V3 (spectra) file. Use the .V2 file.",
            text.rstrip().count("\n") + 1,
        )
    if position == len(text):
        require_whole_ending(text, path)
    return channels


def _series(heading: re.Match[str], block: str, above: str, path: Path, line: int) -> StoredChannel:
    count = whole_number(heading[1], "the number of points", path, line)
    dt = positive_number(heading[3], "the time step", path, line)
    form = _FORMAT.search(heading[4])
    width = int(form[1]) if form else _USUAL_WIDTH
    block = _MERGED.sub(lambda run: _fields(run[0], width), separate_touching(block))
    values = values_below(line, block, path)
    require_count(len(values), count, path, line)
    units = _UNIT.findall(heading[4])[:1]
    name = _CHANNEL.search(above)
    return StoredChannel(
        values,
        dt,
        unit=acceleration_unit("".join(units)),
        name=" ".join(name[0].split()) if name else "",
        other_quantity=VELOCITY_OR_DISPLACEMENT if is_other_motion("", units) else "",
        line=line,
    )


def _fields(run: str, width: int) -> str:
    """Part numbers that fill their fields. They are set flush right, so count from there."""
    fields = [run[max(end - width, 0) : end] for end in range(len(run), 0, -width)]
    return " ".join(reversed(fields)) if all("." in field for field in fields) else run
