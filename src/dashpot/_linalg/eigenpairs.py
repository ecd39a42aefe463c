"""What every quadratic eigensolver returns."""

from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import EPS, Array

_SPLIT_BY_ROUNDING = 1e-10  # a defective pole splits further, by the square root of rounding
_SPLIT_IF_UNSYMMETRIC = 1e-12  # spin gives overdamped modes true pairs that are nearly real
_WIDEST_SPLIT = 1e-4


class NotSolvedError(Exception):
    """This solver cannot vouch for an answer, so a safer one must try."""


@dataclass(frozen=True)
class Eigenpairs:
    """The real poles, and the upper one of each conjugate pair, with their vectors."""

    poles: Array
    vectors: Array  # one column for each pole, or fewer if `columns` is given
    columns: Array | None = None  # for classical damping: each pole's mode, shared by its partner

    def pole_vectors(self, index: Array | slice) -> Array:
        """The vectors of these poles."""
        index = index if self.columns is None else self.columns[index]
        if isinstance(index, slice) or not self.vectors.flags.c_contiguous:
            return self.vectors[:, index]
        return self.vectors.take(index, axis=1)  # three times as fast as indexing

    @property
    def n_finite(self) -> int:
        """The number of poles, conjugates included."""
        return len(self.poles) + int(np.count_nonzero(self.poles.imag))


def snap_to_zero(poles: Array, vectors: Array, null_vectors: Array) -> tuple[Array, Array]:
    """Make the smallest poles of a full spectrum exactly zero, one for each null vector."""
    if null_vectors.shape[1]:
        smallest = np.argsort(np.abs(poles), kind="stable")[: null_vectors.shape[1]]
        poles[smallest] = 0.0
        vectors[:, smallest] = null_vectors
    return poles, vectors


def upper_half(poles: Array, vectors: Array, is_symmetric: bool) -> Eigenpairs:
    """Drop the lower pole of each conjugate pair."""
    if np.count_nonzero(poles.imag > 0) != np.count_nonzero(poles.imag < 0):
        raise NotSolvedError("its poles do not come in conjugate pairs")
    keep = poles.imag >= 0
    return Eigenpairs(*with_false_pairs_split(poles[keep], vectors[:, keep], is_symmetric))


def nearest_real_turn(vectors: Array) -> Array:
    """Each column times the phase that makes its real part largest."""
    return np.asarray(vectors * np.exp(-0.5j * np.angle((vectors * vectors).sum(axis=0))))


def with_false_pairs_split(
    poles: Array, vectors: Array, is_symmetric: bool, *, has_one_scale: bool = False
) -> tuple[Array, Array]:
    """Rounding turns two copies of a repeated real pole into a pair; Re x and Im x undo that.

    A solve at one scale leaves the rounding of its fastest pole in every other.
    """
    moduli = np.abs(poles)
    noise = 8 * EPS * moduli.max(initial=0.0) * has_one_scale
    least = _SPLIT_BY_ROUNDING if is_symmetric else _SPLIT_IF_UNSYMMETRIC
    reach = np.clip(noise, least * moduli, _WIDEST_SPLIT * moduli)
    near = np.flatnonzero((poles.imag > 0) & (poles.imag < reach))
    if not len(near):
        return poles, vectors
    x = nearest_real_turn(vectors[:, near])
    is_double = np.linalg.norm(x.imag, axis=0) > 1e-4 * np.linalg.norm(x.real, axis=0)
    near, x = near[is_double], x[:, is_double]
    poles, vectors = np.append(poles, poles[near].real), np.hstack([vectors, x.imag])
    poles[near], vectors[:, near] = poles[near].real, x.real
    return poles, vectors
