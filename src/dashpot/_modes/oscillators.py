"""The real motion q = a y + b y' that each pair of poles stands for."""

import numpy as np
import scipy.linalg

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, chains, column_dots, dense, times
from dashpot._linalg.dense.undamped import leading_signs
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.tolerances import NEARLY_DOUBLE, SAME_POLE
from dashpot._modes.complex import ComplexModes
from dashpot._modes.pairing import best_assignment


def oscillator_columns(pencil: Pencil, modes: ComplexModes) -> tuple[Array, Array, Array]:
    """For each row of two poles: a, b and e in q = a y + b y' and v = −s₁s₂ b y + e y'."""
    first, second = modes.pole_index.T
    s1, s2 = modes.poles[first], modes.poles[second]
    is_double = np.abs(s1 - s2) <= NEARLY_DOUBLE * np.abs(s1 + s2)
    gaps = np.zeros(len(modes.poles), dtype=complex)
    gaps[first], gaps[second] = np.where(is_double, 0, s1 - s2), np.where(is_double, 0, s2 - s1)
    vectors = np.array(modes.vectors)
    if pencil.is_symmetric:
        _scale_to_gaps(pencil, modes.poles, vectors, gaps)
    x1 = vectors[:, first] * leading_signs(vectors[:, first].real)
    x2 = x1.conj()
    is_real = s1.imag == 0
    partners = vectors[:, second[is_real]]
    overlap = column_dots(x1[:, is_real], times(pencil.M, partners)).real
    x2[:, is_real] = partners * np.where(overlap < 0, -1, 1)

    gap = np.where(is_double, 1, s1 - s2)
    a, b, e = (((p * x1 - r * x2) / gap).real for p, r in ((-s2, -s1), (1, 1), (s1, s2)))
    double = np.flatnonzero(is_double)
    centres, squares = ((s1 + s2) / 2).real, (((s1 - s2) / 2) ** 2).real
    while len(double):
        is_alike = np.abs(centres[double] - centres[double[0]]) <= 1e-7 * abs(centres[double[0]])
        rows, double = double[is_alike], double[~is_alike]
        u, b[:, rows] = _jordan_chains(pencil, centres[rows], squares[rows], x1[:, rows].real, rows)
        a[:, rows], e[:, rows] = u - centres[rows] * b[:, rows], u + centres[rows] * b[:, rows]
    return a, b, e


def _scale_to_gaps(pencil: Pencil, poles: Array, vectors: Array, gaps: Array) -> None:
    """Make xᵀQ'(s)x = s − its partner, in place; for classical damping that gives xᵀMx = 1."""
    index = np.flatnonzero((gaps != 0) & (poles.imag >= 0))
    s, x = poles[index], vectors[:, index]
    inertia, viscous, _ = pencil.products(x)
    slopes = 2 * s * inertia + viscous
    # The vectors of a repeated pole are any basis of a plane, and xᵀQ'x may vanish for some.
    for run in chains(np.abs(np.diff(s)) <= SAME_POLE * np.abs(s[1:])):
        gram = x[:, run].T @ slopes[:, run]
        if s[run.start].imag == 0:
            rotation = np.linalg.eigh(gram.real)[1]
            # Each vector stays with the partner that it was most like.
            rotation = rotation[:, best_assignment(np.abs(rotation))[1]]
        elif np.linalg.cond(gram) < 1e8:
            rotation = np.linalg.inv(scipy.linalg.sqrtm(gram / gaps[index[run.start]]))
        else:
            continue
        x[:, run], slopes[:, run] = x[:, run] @ rotation, slopes[:, run] @ rotation
    norms = column_dots(x, slopes)
    factors = np.divide(gaps[index], norms, out=np.ones_like(norms), where=norms != 0)
    vectors[:, index] = x * np.sqrt(np.where(s.imag == 0, np.abs(factors), factors))


def _jordan_chains(
    pencil: Pencil, centres: Array, squares: Array, guesses: Array, rows: Array
) -> tuple[Array, Array]:
    """u and b in q = u y + b (y' − σ y), for modes whose poles σ ± δ nearly coincide.

    They solve (Q(σ) + δ² M) u + δ² Q'(σ) b = 0 and Q'(σ) u + (Q(σ) + δ² M) b = 0.
    """
    inertia, viscous, _ = pencil.products(guesses)
    size = np.sqrt(pencil.bounds[:, 1])[:, None]
    if not centres.any() and (np.abs(viscous) <= 1e-13 * size * (size.T @ np.abs(guesses))).all():
        return guesses, np.zeros_like(guesses)  # rigid motions that no damper feels
    n, g = guesses.shape
    m, c, k = pencil.bounds.T
    rate = abs(centres[0]) or np.median((c + np.sqrt(k * m))[m > 0] / m[m > 0]) or 1.0
    scale = pencil.term_sizes(rate) ** -0.5
    anchors = (inertia * scale[:, None]).T
    anchors /= np.linalg.norm(anchors, axis=1, keepdims=True)
    u, b = np.empty((2, n, g))
    for j, (centre, square) in enumerate(zip(centres, squares, strict=True)):
        terms = pencil.at(centre) + square * pencil.M, pencil.derivative(centre)
        value, slope = (dense(term) * scale[:, None] * scale for term in terms)
        equations = np.block([[value, square / rate * slope], [rate * slope, value]])
        equations = np.vstack([equations, scipy.linalg.block_diag(anchors, anchors)])
        target = np.zeros(2 * n + 2 * g)
        target[2 * n : 2 * n + g] = anchors @ (guesses[:, j] / scale)
        chain = scipy.linalg.lstsq(equations, target, lapack_driver="gelsy")[0]
        if np.linalg.norm(equations @ chain - target) > 1e-9 * np.linalg.norm(target):
            raise ModelError(
                f"The system does not decouple: the repeated pole {centre:.6g} of mode "
                f"{rows[j] + 1} does not belong to one oscillator. A slight change to a damper "
                "or a spring splits such a pole. Responses can be found as it is."
            )
        u[:, j], b[:, j] = scale * chain[:n], scale * chain[n:] / rate
    norms = np.sqrt(np.abs(column_dots(u, pencil.M @ u)))
    return u / norms, b / norms
