"""Finish any solver's eigenpairs: refine real parts, normalise, and measure the error."""

from dataclasses import dataclass, replace

import numpy as np

from dashpot._linalg.arrays import EPS, Array, column_dots, squared_modulus, times
from dashpot._linalg.backward_error import ResidualSketch, scaled_residuals, weighing_moduli
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.undamped import leading_signs
from dashpot._linalg.eigenpairs import Eigenpairs
from dashpot._linalg.pencil import Pencil, quadratic

_BLOCK = 256  # columns: enough for fast products, few enough to spare memory
_NEARLY_UNDAMPED = 1e-7
_NOISY_GROWTH = 1e-2  # with symmetric matrices, refining is safe for any growth that may be noise
_SKETCH_ABOVE = 500  # DOFs
_SURELY_ACCURATE = 5e-13  # an estimate this far inside the tolerance needs no exact measurement


@dataclass(frozen=True)
class Certified:
    """Eigenpairs with a backward error for each pole."""

    pairs: Eigenpairs
    errors: Array
    method: str
    n_pairs: int | None  # the number of undamped modes; None in a partial solve
    real_rows: list[tuple[int, int]] | None = None  # the real poles' partners, if already known
    is_complete: bool = True  # whether it is proven that no slower pole is missing


def certify(
    pencil: Pencil, pairs: Eigenpairs, method: str, n_pairs: int | None, moduli: Array | None = None
) -> Certified:
    """Measure the pairs on the pencil itself, whatever coordinates the solver worked in."""
    bounds = pencil.bounds
    poles = pairs.poles.astype(complex)
    moduli = weighing_moduli(poles) if moduli is None else moduli
    errors = np.empty(len(poles))
    is_classical = pairs.columns is not None
    vectors = pairs.vectors if is_classical else np.empty(pairs.vectors.shape, complex)
    for start in range(0, len(poles), _BLOCK):
        block = slice(start, start + _BLOCK)
        x, s = np.ascontiguousarray(pairs.pole_vectors(block)), poles[block]
        inertia, viscous, elastic = pencil.products(x)
        if not is_classical:
            _refine_real_parts(pencil, bounds, s, x, (inertia, viscous, elastic), method)
            vectors[:, block] = normalised(x, inertia, bounds[:, 0])
        residuals = quadratic(s, inertia, viscous, elastic)
        errors[block] = scaled_residuals(bounds, moduli[block], x, residuals)
    return Certified(Eigenpairs(poles, vectors, pairs.columns), errors, method, n_pairs)


def _needs_refining(poles: Array, method: str, window: float) -> Array:
    # The low-rank solver resolves a tiny decay better than products with the matrices can.
    least = 0.0 if method == "low-rank" else -_NEARLY_UNDAMPED
    return np.asarray((poles.real > least * poles.imag) & (poles.real < window * poles.imag))


def _refine_real_parts(
    pencil: Pencil,
    bounds: Array,
    poles: Array,
    vectors: Array,
    products: tuple[Array, Array, Array],
    method: str,
) -> None:
    """Recompute tiny real parts from Im xᴴQ(s)x = 0, so that noise cannot pass for instability."""
    window = _NOISY_GROWTH if pencil.is_symmetric else _NEARLY_UNDAMPED
    sigma, omega = poles.real, poles.imag
    near = np.flatnonzero(_needs_refining(poles, method, window))
    if not len(near):
        return
    x, omega = vectors[:, near], omega[near]
    m, c, k = (column_dots(x.conj(), product[:, near]) for product in products)
    m_size, c_size, k_size = bounds.T @ squared_modulus(x)
    power, noise = omega * c.real, omega * c_size
    if not pencil.has_real_modes:
        power += k.imag - omega**2 * m.imag
        noise += k_size + omega**2 * m_size
    slope = 2 * omega * m.real + c.imag
    # An undamped mode's vector carries rounding into the dampers, which shows here squared.
    floor = (1e4 * EPS) ** 2 * omega * np.abs(slope)
    power[np.abs(power) <= 16 * EPS * noise + floor] = 0.0
    with np.errstate(all="ignore"):
        refined = -power / slope
    # Where the slope vanishes the pole is at the edge of flutter, and its real part is true.
    is_sound = np.abs(refined - sigma[near]) <= window * omega
    is_sound &= np.abs(slope) > 1e-6 * omega * np.abs(m)
    poles.real[near[is_sound]] = refined[is_sound] + 0.0


def normalised(vectors: Array, inertia: Array, masses: Array) -> Array:
    """Scale to xᴴMx = 1 and rotate each vector as near to real as it goes."""
    mass = column_dots(vectors.conj(), inertia).real
    square = column_dots(vectors, inertia)
    sizes = squared_modulus(vectors)
    largest = sizes.max(axis=0)
    is_massless = mass <= 64 * EPS * (masses @ sizes) + 1e-24 * masses.max() * largest
    if is_massless.any():
        mass = np.where(is_massless, largest, mass)
        square = np.where(is_massless, column_dots(vectors, vectors), square)
    angle = np.angle(square)
    with np.errstate(all="ignore"):
        rotated = vectors * (np.exp(-0.5j * angle) / np.sqrt(mass))
    rotated *= leading_signs(rotated.real)
    return np.asarray(rotated)


def certify_modal(form: ModalForm, pairs: Eigenpairs, method: str) -> Certified:
    """Certify pairs whose vectors are modal coordinates, or else classical shapes."""
    pencil = form.pencil
    is_classical = pairs.columns is not None
    is_large_and_full = isinstance(pencil.M, np.ndarray) and pencil.size > _SKETCH_ABOVE
    if not (is_large_and_full and pencil.is_symmetric and form.mass.all()):
        vectors = pairs.vectors if is_classical else times(form.basis, pairs.vectors)
        return certify(pencil, replace(pairs, vectors=vectors), method, form.n_modes)

    # Products with M, C and K would cost more than the solve, so they are kept for suspect poles.
    poles = pairs.poles.astype(complex)
    pairs = replace(pairs, poles=poles)
    sketch, moduli = ResidualSketch(pencil), weighing_moduli(poles)
    errors = np.empty(len(poles))
    for start in range(0, len(poles), _BLOCK):
        block = slice(start, start + _BLOCK)
        x = pairs.pole_vectors(block)
        if not is_classical:
            # In place and by blocks: fresh memory costs as much as the arithmetic.
            turn = np.exp(-0.5j * np.angle(column_dots(x, x)))
            x = times(form.basis, x * (turn / np.sqrt(squared_modulus(x).sum(axis=0))))
            x *= leading_signs(x.real)
            pairs.vectors[:, block] = x
        errors[block] = sketch.errors(poles[block], moduli[block], x)
    is_suspect = ~(errors <= _SURELY_ACCURATE)
    if not is_classical:
        is_suspect |= _needs_refining(poles, method, _NOISY_GROWTH)
    if is_suspect.any():
        suspect = np.flatnonzero(is_suspect)
        columns = np.arange(len(suspect)) if is_classical else None
        some = Eigenpairs(poles[suspect], pairs.pole_vectors(suspect), columns)
        measured = certify(pencil, some, method, None, moduli[suspect])
        poles[suspect], errors[suspect] = measured.pairs.poles, measured.errors
    return Certified(pairs, errors, method, form.n_modes)
