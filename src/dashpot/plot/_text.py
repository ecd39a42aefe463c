"""A user's words as text that matplotlib draws literally, and numbers short enough for a label."""

import re
import unicodedata
from itertools import accumulate

from matplotlib import rcParams

from dashpot._table import printable

_ZERO_WIDTH_SPACE, _LEFT_TO_RIGHT = "\u200b", "\u200e"


def fenced(text: str) -> str:
    """Right-to-left text between unseen marks, so that it draws in no number or name beside it."""
    is_reversed = any(unicodedata.bidirectional(c) in ("R", "AL") for c in text)
    return _LEFT_TO_RIGHT + text + _LEFT_TO_RIGHT if is_reversed else text


def plain(text: str, limit: int = 32) -> str:
    """One line of `limit` characters at most. Control characters appear as escapes."""
    text = str(text)
    ends = text if len(text) <= 2 * limit else text[:limit] + text[-limit:]
    pieces = [c if unicodedata.category(c) == "Zs" else printable(c) for c in ends]  # Zs: spaces
    if sum(map(_width, pieces)) > limit:
        # Labels tend to differ at their ends, so the middle goes.
        head, tail = _fitting(pieces, limit // 2), _fitting(pieces[::-1], (limit - 1) // 2)
        pieces = [*head, "…", *tail[::-1]]
    text = fenced("".join(pieces))
    if rcParams["text.parse_math"]:
        text = text.replace("$", r"\$")
    # A legend leaves out whatever starts with an underscore.
    return _ZERO_WIDTH_SPACE + text if text.startswith("_") else text


def _width(piece: str) -> int:
    return len(piece) + (unicodedata.east_asian_width(piece[0]) in "WF")


def _fitting(pieces: list[str], room: int) -> list[str]:
    ends = accumulate(map(_width, pieces))
    return [piece for piece, end in zip(pieces, ends, strict=True) if end <= room]


def number(value: float, digits: int = 3) -> str:
    """Such as 0.025, 2510 or 7e8."""
    rounded = float(f"{value:.{digits}g}") + 0.0
    text = f"{rounded:.{max(digits, 5)}g}"
    if rounded and not 1e-3 <= abs(rounded) < 1e5:
        text = re.sub(r"\.?0*e\+?(-?)0*", r"e\1", f"{rounded:.{digits}e}")
    return text.replace("-", "−")


def percent(fraction: float) -> str:
    """A damping ratio as engineers say it."""
    return f"{number(100 * fraction)}%"


def counted(count: int, noun: str) -> str:
    """Such as "1 mode" or "2,000 modes"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
