"""Turn the raw arrays of a binary file into matrices."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.matrices.triangles import check_sparse_size
from dashpot._files.text import ContentError
from dashpot._linalg.digits import storage_precision


@contextmanager
def reporting_damage(program: str) -> Iterator[None]:
    """NumPy, SciPy and zipfile raise a dozen types of error for a damaged file. Make them one."""
    try:
        yield
    except ContentError:
        raise
    except Exception as error:
        raise ContentError(f"this {program} file is damaged or cut short ({error}).") from None


def stored_dense(values: NDArray[Any], name: str) -> StoredMatrix:
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    return StoredMatrix(_doubles(native), name, precision=storage_precision(native))


def stored_sparse(
    layout: Any, parts: tuple[Any, ...], shape: tuple[int, int], name: str
) -> StoredMatrix:
    """Return ``layout(parts, shape)``, values first. Raise ValueError if the parts do not fit.

    SciPy's compiled code trusts the indices, so they are checked before it sees them.
    """
    values = parts[0]
    check_sparse_size(max(shape), values.size)
    if len(parts) == 3 and np.any(np.diff(parts[2]) < 0):
        raise ValueError(f"the index of {name or 'the matrix'} is out of order")
    matrix = layout((_doubles(values), *parts[1:]), shape=shape)
    if len(parts) == 3:
        matrix.check_format(full_check=True)
    precision = stored_dense(values, name).precision if values.dtype.char in "fF" else None
    return StoredMatrix(sparse.csr_array(matrix, copy=True), name, precision=precision)


def _doubles(values: NDArray[Any]) -> NDArray[Any]:
    return values.astype(complex if values.dtype.kind == "c" else float)
