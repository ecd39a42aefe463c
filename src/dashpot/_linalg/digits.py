"""Tell from its entries whether a program rounded a matrix when it wrote it.

Typed numbers are exact however few their digits. Taking them for rounded would let a soft
mode pass for a rigid one, so a precision is given only on clear evidence.
"""

import re

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dashpot._linalg.arrays import Matrix, dense

_SINGLE_PRECISION = 2.0**-24
_ROUNDED_DIGITS = range(5, 15)  # Fewer look typed; more are as good as a double.
PRINTED_DIGITS = range(6, 13)  # of a K whose precision was not stated
_FEWEST_WITNESSES = 3
_SAMPLE_SIZE = 2000
# Assembly and reduction leave a few dozen roundings in an FE program's doubles.
_COMPUTED_PRECISION = 1e-14
_LONG_MANTISSA = re.compile(r"([1-9]?)\.(\d{12,})[EDed]")


def storage_precision(array: Matrix) -> float | None:
    """Return the rounding of a single-precision array, unless its entries are all round."""
    if array.dtype in (np.float32, np.complex64) and _fills_single(_sample(array)).any():
        return _SINGLE_PRECISION
    return None


def exported_precision(array: Matrix, digits: int | None) -> float:
    """Return the rounding of an FE program's matrix, printed with ``digits`` or else binary."""
    values = _sample(array)
    if len(values) == 0:
        return _COMPUTED_PRECISION
    if _was_single(values):
        return _SINGLE_PRECISION
    if digits is None or digits < 1:
        return _COMPUTED_PRECISION
    full = values[significant_digits(values) >= min(digits - 1, 12)]
    if len(full) == 0:  # Round numbers lost nothing in print.
        return _COMPUTED_PRECISION
    # With nine digits or more, few numbers are by chance the print of a single.
    if digits > 8 and len(full) >= 2 * _FEWEST_WITNESSES and full.max() < 1e38:
        singles = full.astype(np.float32).tolist()
        if [float(f"{single:.{digits - 1}e}") for single in singles] == full.tolist():
            return _SINGLE_PRECISION
    return max(5 * 10.0**-digits, _COMPUTED_PRECISION)


def printed_precision(array: Matrix, text: str) -> float | None:
    """Allow for the rounding of assembly, which the digits do not show.

    Short numbers may be typed, so they are left to be judged with the model's other matrices.
    """
    digits = [len(whole + fraction) for whole, fraction in _LONG_MANTISSA.findall(text[-2000:])]
    if not digits:
        return None
    return evident_precision(array) or exported_precision(array, max(digits))


def evident_precision(stiffness: Matrix, *companions: Matrix) -> float | None:
    """Return the relative rounding of ``stiffness``, 5·10⁻ᵈ for d digits, or None.

    Large stiffnesses round to whole numbers, which prove nothing. The matrices exported with
    them can then bear witness to the number of digits.
    """
    values = _sample(stiffness)
    if len(values) == 0:
        return None
    if _was_single(values):
        return _SINGLE_PRECISION
    digits = significant_digits(values)
    most = int(digits.max())
    if most not in _ROUNDED_DIGITS:
        return None
    is_fraction = values % 1 != 0
    witnesses = digits[is_fraction]
    if len(witnesses) < _FEWEST_WITNESSES and np.mean(digits == most) > 0.5:
        others = np.concatenate([values, *map(_sample, companions)])
        witnesses = significant_digits(np.unique(others[others % 1 != 0]))
    n_full = np.count_nonzero(witnesses == most)
    # One rounded number in ten ends in a zero, and so seems a digit shorter.
    n_nearly_full = n_full + np.count_nonzero(witnesses == most - 1)
    if n_full >= _FEWEST_WITNESSES and n_full >= n_nearly_full / 2 > len(witnesses) / 4:
        return 5 * 10.0**-most
    return None


def apparent_digits(K: Matrix) -> int | None:
    """The number of digits that no entry exceeds and most entries fill, if there is one."""
    rows = dense(K[np.random.default_rng(0).permutation(K.shape[0])[:32]])
    values = np.unique(np.abs(rows[rows != 0]))
    sample = values[:: max(len(values) // 64, 1)]
    lengths = significant_digits(np.array([float(f"{value:.14e}") for value in sample]))
    digits = int(lengths.max())
    n_full = np.count_nonzero(lengths >= digits - 1)
    return digits if digits in PRINTED_DIGITS and n_full >= max(4, len(sample) / 2) else None


def _sample(array: Matrix) -> NDArray[np.float64]:
    """Return distinct magnitudes from all over the matrix."""
    entries = array.data if isinstance(array, sparse.csr_array) else array.ravel(order="K")
    entries = entries[entries != 0]
    if len(entries) > _SAMPLE_SIZE:
        entries = entries[np.random.default_rng(0).integers(len(entries), size=_SAMPLE_SIZE)]
    values = np.unique(np.abs(entries.real).astype(float))
    return np.asarray(values[np.isfinite(values) & (values > 0)])


def significant_digits(values: NDArray[np.floating]) -> NDArray[np.int64]:
    """Count the significant digits of the shortest decimal that gives each value."""
    mantissas = (str(value).partition("e")[0] for value in values)
    return np.array([len(text.replace(".", "").strip("0")) for text in mantissas], dtype=np.int64)


def needs_bits(values: NDArray[np.floating], count: int) -> NDArray[np.bool_]:
    """Mark the values whose mantissa does not fit in `count` bits."""
    return np.asarray(np.frexp(values)[0] * 2**count % 1 != 0)


def _fills_single(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the values that need over 18 bits, other than whole numbers that fit exactly."""
    needs_the_bits = needs_bits(values, 18)
    return np.asarray(needs_the_bits & ((values % 1 != 0) | (values > 2**24)))


def _was_single(values: NDArray[np.float64]) -> bool:
    """Recognise single-precision values that were widened to doubles."""
    fits = not needs_bits(values, 24).any()
    witnesses = np.count_nonzero(_fills_single(values) & (significant_digits(values) > 7))
    return fits and bool(witnesses >= max(_FEWEST_WITNESSES, len(values) / 2))
