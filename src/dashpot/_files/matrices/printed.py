"""The precision of a matrix that an FE program printed with nearly all its digits."""

import re

from dashpot._files.matrices.precision import evident_precision, exported_precision
from dashpot._files.matrices.stored import Array

_LONG_MANTISSA = re.compile(r"([1-9]?)\.(\d{12,})[EDed]")


def printed_precision(array: Array, text: str) -> float | None:
    """Allow for the rounding of assembly, which the digits do not show.

    Short numbers may be typed, so they are left to be judged with the model's other matrices.
    """
    digits = [len(whole + fraction) for whole, fraction in _LONG_MANTISSA.findall(text[-2000:])]
    if not digits:
        return None
    return evident_precision(array) or exported_precision(array, max(digits))
