"""Finish the roots of a pencil with materials, and measure them on its true Q(s)."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import EPS, Array, Matrix, column_dots, squared_modulus, times
from dashpot._linalg.backward_error import weighing_moduli
from dashpot._linalg.certify import normalised
from dashpot._linalg.nonlinear.problem import rayleigh_roots, slopes_at, weights_at
from dashpot._linalg.pencil import Pencil

_BLURRED = (
    3e-8  # the worst relative effect of rounding on a pole, from which extended precision pays
)
_MOST_PRODUCTS = 10**8  # in extended precision, which has no BLAS
_MENDABLE = 1e-4  # from further away, Newton's method might go to another root
_NEARLY_UNDAMPED = 1e-9
_NOISY_GROWTH = 1e-2


def forces(pencil: Pencil, x: Array) -> list[Array]:
    """M X, C X, K X and each material's K X."""
    return [*pencil.products(x), *(times(term.K, x) for term in pencil.materials)]


def residuals(pencil: Pencil, s: Array, x: Array) -> Array:
    """Q(s) x for each pole. On the real axis a loss factor does nothing."""
    weights = weights_at(pencil.materials, s)
    weights = np.where(s.imag == 0, weights.real, weights)
    return np.asarray(sum(w * f for w, f in zip(weights, forces(pencil, x), strict=True)))


def scaled_errors(sizes: Array, x: Array, missed: Array) -> Array:
    """The backward errors, as for a quadratic, given the pencil's `term_sizes` at each pole."""
    sizes = np.maximum(sizes, np.finfo(float).tiny)
    with np.errstate(all="ignore"):
        squares = (squared_modulus(missed) / sizes).sum(0) / column_dots(squared_modulus(x), sizes)
    return np.where(np.isfinite(squares), np.sqrt(squares), np.inf)


def measured(pencil: Pencil, s: Array, x: Array, rate: float) -> Array:
    """The backward errors. Zero poles are weighed at a typical modulus, or else at `rate`."""
    moduli = weighing_moduli(s) if s.any() else np.full(len(s), rate)
    return scaled_errors(pencil.term_sizes(moduli), x, residuals(pencil, s, x))


def polished(pencil: Pencil, s: Array, x: Array, errors: Array, tolerance: float) -> None:
    """Mend in place, by Newton's method, what a change of coordinates has left above tolerance."""
    for at in np.flatnonzero((errors > tolerance) & (errors < _MENDABLE) & (s.imag > 0)):
        with suppress(np.linalg.LinAlgError):
            pole, y = s[[at]], x[:, [at]]
            for _ in range(2):
                slope = np.tensordot(slopes_at(pencil.materials, pole[0]), forces(pencil, y), 1)
                u, weights = pencil.factor(pole[0])(slope), pencil.term_sizes(np.abs(pole))
                step = np.vdot(weights * y, y) / np.vdot(weights * y, u)
                pole, y = pole - step, u * step
            if abs(pole[0] / s[at] - 1) < _MENDABLE:
                s[at], x[:, at] = pole[0], y[:, 0]


def finished(
    pencil: Pencil, s: Array, x: Array, own: Matrix, at_rest: Sequence[float]
) -> tuple[Array, Array]:
    """Sharper poles, and vectors with xᴴMx = 1. K is `own` and the materials at these moduli."""
    x, s = normalised(x, times(pencil.M, x), pencil.bounds[:, 0]), s.copy()
    upper = np.flatnonzero(s.imag > 0)
    if pencil.is_symmetric:
        sizes = column_dots(pencil.term_sizes(np.abs(s[upper])), squared_modulus(x[:, upper]))
        if len(blurred := upper[EPS * sizes > _BLURRED * np.abs(s[upper]) ** 2]):
            s[blurred] = _sharpened(pencil, s[blurred], x[:, blurred], own, at_rest)
    window = _NOISY_GROWTH if pencil.is_symmetric else _NEARLY_UNDAMPED
    ratio = s.real[upper] / s.imag[upper]
    if len(near := upper[(ratio > -_NEARLY_UNDAMPED) & (ratio < window)]):
        s.real[near] = _real_parts(pencil, s[near], x[:, near])
    return s, x


def _sharpened(pencil: Pencil, s: Array, x: Array, own: Matrix, at_rest: Sequence[float]) -> Array:
    """On a fine mesh the elastic forces all but cancel, and even the sum that makes K loses digits.

    xᵀQ(s)x = 0 is stationary in x, so only its own terms need extended precision.
    """
    parts = [sparse.csr_array(part) for part in (own, *(term.K for term in pencil.materials))]
    if sum(part.nnz for part in parts) * 2 * len(s) > _MOST_PRODUCTS:
        return s
    wide = np.ascontiguousarray(x).view(float).astype(np.longdouble)
    elastic = [(part.astype(np.longdouble) @ wide).astype(float).view(complex) for part in parts]
    elastic[0] += sum(g * force for g, force in zip(at_rest, elastic[1:], strict=True))
    forms = np.array([column_dots(x, force) for force in (*pencil.products(x)[:2], *elastic)])
    # A repeated pole has vectors with xᵀMx = 0, which say nothing.
    return np.where(np.abs(forms[0]) > 0.05, rayleigh_roots(pencil.materials, forms, s), s)


def _real_parts(pencil: Pencil, s: Array, x: Array) -> Array:
    """From the power that each mode loses, so that noise cannot pass for instability."""
    axis, laws = 1j * s.imag, pencil.materials
    forms = np.array([column_dots(x.conj(), force) for force in forces(pencil, x)])
    diagonals = np.column_stack([pencil.bounds, *(np.abs(term.K.diagonal()) for term in laws)])
    weights, sizes = weights_at(laws, axis), diagonals.T @ squared_modulus(x)
    power, noise = column_dots(weights.imag, forms.real), column_dots(np.abs(weights.imag), sizes)
    if not pencil.has_real_modes:
        power += column_dots(weights.real, forms.imag)
        noise += column_dots(np.abs(weights.real), sizes)
    slope = column_dots(slopes_at(laws, axis), forms).imag
    power[np.abs(power) <= 16 * EPS * noise + (1e4 * EPS) ** 2 * s.imag * np.abs(slope)] = 0.0
    with np.errstate(all="ignore"):
        refined = -power / slope + 0.0
    # True growth stays as it was solved. Where the slope vanishes, it is at the edge of flutter.
    is_noise = (refined <= 0) | (s.real < _NEARLY_UNDAMPED * s.imag)
    return np.where(is_noise & (np.abs(slope) > 1e-6 * s.imag), refined, s.real)
