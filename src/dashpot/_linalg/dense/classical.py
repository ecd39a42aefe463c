"""Classical damping: the test for it, and its poles in closed form."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dashpot._linalg.arrays import EPS, Array
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.undamped import leading_signs
from dashpot._linalg.eigenpairs import Eigenpairs, NotSolvedError
from dashpot._linalg.tolerances import rounding_level

_LARGEST_ROUNDING = 1e-3  # of √(D_jj D_kk): above this, coupling is never put down to rounding
_LARGEST_FOREIGN_MIXING = 1e-6
_SLIGHT = 1e-12  # of √(D_jj D_kk): below this, coupling is always put down to rounding
_CLOSE = 1e-3  # relative gap in ω² below which an eigensolver may blend two shapes noticeably
_SWEEPS = 8


def scalar_roots(m: Array, d: Array, k: Array) -> tuple[Array, Array]:
    """The roots of m s² + d s + k for m of 0 or 1: the upper or slower first, NaN for none."""
    half = d / 2
    root_k = np.sqrt(np.abs(k))
    discriminant = np.where(k > 0, (half - root_k) * (half + root_k), half * half - k)
    discriminant[np.abs(discriminant) <= 8 * EPS * k] = 0.0
    spread = np.sqrt(np.abs(discriminant))
    fast = -(half + np.copysign(spread, half))
    with np.errstate(all="ignore"):
        slow = np.where(spread == 0, fast, k / fast)
        first_order = np.where(d == 0, np.nan, -k / d)
    first = np.where(discriminant < 0, -half + 1j * spread, slow)
    second = np.where(discriminant < 0, -half - 1j * spread, fast)
    return np.where(m > 0, first, first_order) + 0.0, np.where(m > 0, second, np.nan) + 0.0


@dataclass(frozen=True)
class NormalModes:
    """The undamped modes, rotated as far as K's rounding allows to make D diagonal."""

    basis: Array
    damping: Array  # the diagonal of D
    D: Array | None  # None where it is diagonal by construction
    is_classical: bool
    is_rotated: Array  # for each column, whether it was blended with others


def is_plainly_coupled(form: ModalForm) -> bool:
    """A quick proof, from a few well-separated modes, that damping is not classical."""
    if form.n_modes < 100:
        return False
    index = np.linspace(0, form.n_modes - 1, 12).astype(int)
    block, k = np.abs(form.block(index)), form.stiffness[index]
    size = np.maximum(block.diagonal(), form.damping_rounding(index))
    is_apart = np.abs(k[:, None] - k) > 1e-2 * np.abs(k)
    return bool((is_apart & (block > 2 * _LARGEST_ROUNDING * np.maximum.outer(size, size))).any())


def normal_modes(form: ModalForm) -> NormalModes:
    """Decide whether one real basis makes M, C and K diagonal together."""
    is_rotated = np.zeros(len(form.mass), dtype=bool)
    if form.rest is None and not form.coupling.size:
        return NormalModes(form.basis, form.damping, None, True, is_rotated)
    basis, D = form.basis, form.D.copy()
    size = form.damping_rounding(slice(None))
    for run in form.repeated_frequencies():
        basis = basis.copy() if basis is form.basis else basis
        rotation = np.linalg.eigh(D[run, run] + D[run, run].T)[1]
        rotation *= leading_signs(basis[:, run] @ rotation)
        basis[:, run] = basis[:, run] @ rotation
        D[run] = rotation.T @ D[run]
        D[:, run] = D[:, run] @ rotation
        size[run], is_rotated[run] = size[run].max(), True
    level = 8 * rounding_level(form.pencil.precision)
    noise = level * (size + 1e4 * EPS * size[form.mass > 0].max(initial=0.0))
    for pair, rotation in _close_rotations(form, D, noise):
        basis = basis.copy() if basis is form.basis else basis
        rotation *= leading_signs(basis[:, pair] @ rotation)
        basis[:, pair] = basis[:, pair] @ rotation
        D[pair] = rotation.T @ D[pair]
        D[:, pair] = D[:, pair] @ rotation
        noise[pair], is_rotated[pair] = noise[pair].max(), True
    damping = D.diagonal().copy()
    damping[np.abs(damping) <= noise] = 0.0
    is_classical = form.pencil.is_symmetric and _is_diagonal(form, D, noise)
    return NormalModes(basis, damping, D, is_classical, is_rotated)


def _close_rotations(form: ModalForm, D: Array, noise: Array) -> Iterator[tuple[list[int], Array]]:
    """Jacobi rotations that uncouple two close modes; the caller applies each to D at once.

    Turning by θ puts gap · sin θ cos θ off the diagonal of K, which must stay within its rounding.
    """
    k = form.stiffness[: form.n_modes]
    counts = np.searchsorted(k, k + _CLOSE * np.abs(k), side="right") - np.arange(len(k)) - 1
    if not counts.any():
        return
    first = np.repeat(np.arange(len(k)), counts)
    second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(counts) - counts, counts)
    rounding = form.stiffness_rounding

    def angles(a: Array, b: Array) -> Array:
        coupling, contrast = (D[a, b] + D[b, a]) / 2, D[a, a] - D[b, b]
        double = np.arctan2(2 * coupling * np.copysign(1.0, contrast), np.abs(contrast))
        floor = np.sqrt(noise[a] * noise[b]) + _SLIGHT * np.sqrt(np.abs(D[a, a] * D[b, b]))
        is_free = (k[b] - k[a]) * np.abs(np.sin(double)) <= np.sqrt(rounding[a] * rounding[b])
        return np.where(is_free & (np.abs(coupling) > floor), double / 2, 0.0)

    for _ in range(_SWEEPS):
        pending = np.flatnonzero(angles(first, second))
        # A crowd of close modes would cost more to rotate than the general solver does.
        if not 0 < len(pending) <= 1000 + 4 * len(k):
            return
        for a, b in zip(first[pending], second[pending], strict=True):
            if angle := angles(a, b):
                cos, sin = np.cos(angle), np.sin(angle)
                yield [a, b], np.array([[cos, -sin], [sin, cos]])


def _is_diagonal(form: ModalForm, D: Array, noise: Array) -> bool:
    """Whether rounding explains each coupling: of C itself, or by mixing two close shapes."""
    d = D.diagonal()
    root_noise, root_d = np.sqrt(16 * noise), np.sqrt(np.abs(d))
    root_rounding = np.sqrt(form.stiffness_rounding)
    # A plain C may be built from another solver's shapes, good only to rounding of the largest ω².
    foreign = 0.0 if form.pencil.plain is None else EPS * np.abs(form.stiffness).max()
    for start in range(0, len(D), 64):
        rows = slice(start, start + 64)
        # det [[m_j, k_j], [m_k, k_k]] is the gap in ω², and is 1 between a mode and a static one.
        gaps = np.abs(
            np.outer(form.stiffness[rows], form.mass) - np.outer(form.mass[rows], form.stiffness)
        )
        gaps[gaps == 0] = np.inf
        mixing = np.outer(root_rounding[rows], root_rounding) / gaps
        # Likewise det [[m_j, d_j], [m_k, d_k]]: a static shape takes up no part of a mode.
        contrast = np.abs(np.outer(d[rows], form.mass) - np.outer(form.mass[rows], d))
        mixed = np.minimum(mixing, _LARGEST_ROUNDING) * contrast
        scale = np.maximum(root_d[rows, None], root_d)
        allowed = np.outer(root_noise[rows], root_noise) + np.minimum(
            mixed + _SLIGHT * root_d[rows, None] * root_d,
            _LARGEST_ROUNDING * root_d[rows, None] * root_d + 1e-10 * scale**2,
        )
        if foreign:
            contrast *= np.outer(form.mass[rows], form.mass)
            allowed += np.minimum(foreign / gaps, _LARGEST_FOREIGN_MIXING) * contrast
        coupling = np.abs(D[rows])
        np.fill_diagonal(coupling[:, rows], 0.0)
        if (coupling > allowed).any():
            return False
    return True


def solve_classical(form: ModalForm, modes: NormalModes) -> Eigenpairs:
    """Each mode's own quadratic gives its poles, and its real shape serves both."""
    if not modes.is_classical:
        raise NotSolvedError("the damping is not classical")
    roots = np.column_stack(scalar_roots(form.mass, modes.damping, form.stiffness))
    keep = np.isfinite(roots) & (roots.imag >= 0)
    vectors = modes.basis
    if form.n_modes < len(form.mass):
        vectors = vectors.copy()
        static = vectors[:, form.n_modes :]
        static *= leading_signs(static) / np.abs(static).max(axis=0)
    return Eigenpairs(roots[keep], vectors, np.nonzero(keep)[0])
