"""Count the zero and infinite poles by rank decisions, which rounding cannot smear."""

from contextlib import suppress

import numpy as np
import scipy.linalg

from dashpot._linalg.arrays import Array


class SingularPencilError(Exception):
    """det Q(s) vanishes for every s."""


def equilibrate(size: Array, *, from_diagonal: bool = True) -> tuple[Array, Array]:
    """Powers of two that bring the largest entry of each row and column near one.

    The diagonal is a good first guess for M or K, but says nothing in a matrix of shapes.
    """
    start = 1 / np.sqrt(np.where(from_diagonal & (size.diagonal() > 0), size.diagonal(), 1.0))
    rows, columns = start, start.copy()
    for _ in range(40):
        scaled = size * rows[:, None] * columns
        peaks = np.concatenate([scaled.max(axis=1), scaled.max(axis=0)])
        peaks[peaks == 0] = 1.0
        if peaks.max() < 2 and peaks.min() > 0.5:
            break
        rows /= np.sqrt(peaks[: len(rows)])
        columns /= np.sqrt(peaks[len(rows) :])
    return np.exp2(np.round(np.log2(rows))), np.exp2(np.round(np.log2(columns)))


def zero_root_steps(coefficients: list[Array], level: float) -> list[int]:
    """The nullities met while dividing s out of the rows of P0 + s P1 + s² P2.

    The first is the nullity of P0; their sum is the multiplicity of the root at zero. `level` is
    the relative rounding of the entries.
    """
    # Coarse rounding can blur a rigid motion's inertia away, and then the steps never end. So the
    # later ones are judged more strictly before the pencil is called singular.
    for strictness in (1.0, 1e-1, 1e-2):
        with suppress(SingularPencilError):
            return _steps(coefficients, level, strictness)
    raise SingularPencilError


def _steps(coefficients: list[Array], level: float, strictness: float) -> list[int]:
    terms = np.array(coefficients)
    sizes = np.abs(terms)
    n = terms.shape[1]
    steps: list[int] = []
    while sum(steps) <= 2 * n:
        empty = np.flatnonzero(~sizes[0].any(axis=1))
        filled = np.setdiff1d(np.arange(n), empty)
        rows, columns = equilibrate(sizes[0])
        scaled = (terms[0] * rows[:, None] * columns)[filled]
        left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
        noise = level * (strictness if steps else 1.0)
        is_null = singular <= noise * max(1.0, singular.max(initial=0.0))
        is_null[np.count_nonzero(scaled.any(axis=0)) :] = True  # empty columns are beyond doubt
        null = left[:, is_null].T
        if not len(null) + len(empty):
            return steps
        steps.append(len(null) + len(empty))
        if len(null):
            pivots = scipy.linalg.qr(null, pivoting=True, mode="r")[1][: len(null)]
            null = np.linalg.solve(null[:, pivots], null)
            # The combination is itself uncertain, the more so the nearer the next singular value.
            blur = min(1 / singular[~is_null].min(initial=1.0), level**-0.5)
            null[np.abs(null) <= level * blur] = 0.0
            reach = np.abs(null) + blur * (null != 0)
            terms[:, filled[pivots]] = (null * rows[filled]) @ terms[:, filled]
            sizes[:, filled[pivots]] = (reach * rows[filled]) @ sizes[:, filled]
            empty = np.append(empty, filled[pivots])
        for array in (terms, sizes):
            array[:-1, empty] = array[1:, empty]
            array[-1, empty] = 0.0
    raise SingularPencilError


def null_vectors(matrix: Array, count: int) -> Array:
    """The `count` directions that a matrix resists least, judged after scaling."""
    rows, columns = equilibrate(np.abs(matrix))
    right = np.linalg.svd(matrix * rows[:, None] * columns)[2]
    return np.asarray(columns[:, None] * right[len(right) - count :].T)
