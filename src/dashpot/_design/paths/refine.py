"""Move the poles of a stand-in to those of the materials' own laws."""

import numpy as np

from dashpot._linalg.arrays import Array, dense, unit_diagonal_scale
from dashpot._linalg.pencil import Pencil

_OSCILLATES = 0.7  # Im s / |s|. Nearer to the real axis, a series and its law may share no pole.
_SETTLED = 1e-9
_MOST_STEPS = 8
_FARTHEST = 0.3  # of the pole


def refined(pencil: Pencil, direction: Array, c: float, poles: Array, vectors: Array) -> Array:
    """Rows (upper, lower) with one more damper, by Newton's method. The others come back as NaN."""
    found = np.full(poles.shape, complex(np.nan, np.nan))
    for row in np.flatnonzero(poles[:, 0].imag > _OSCILLATES * np.abs(poles[:, 0])):
        s = _newton(pencil, direction, c, poles[row, 0], vectors[:, row])
        if abs(s / poles[row, 0] - 1) < _FARTHEST:
            found[row] = s, s.conjugate()
    return found


def _newton(pencil: Pencil, b: Array, c: float, s: complex, x: Array) -> complex:
    """The damper's force is one more unknown, so that c may be infinite."""
    scale = unit_diagonal_scale(pencil.term_sizes(abs(s)))
    b, x, n = scale * b, x / scale, len(b)
    size = np.linalg.norm(b) or 1.0
    b, matrix = b / size, np.zeros((n + 1, n + 1), dtype=complex)
    c, force = c * size**2, 0j
    for _ in range(_MOST_STEPS):
        x, force = x / (norm := np.linalg.norm(x)), force / float(norm)
        matrix[:n, :n] = scale[:, None] * dense(pencil.at(s)) * scale
        matrix[:n, n] = matrix[n, :n] = b * (c > 0)
        matrix[n, n] = -1 / c / s if c else 1.0
        slope = scale * (pencil.derivative(s) @ (scale * x))
        try:
            new = np.linalg.solve(matrix, np.append(slope, -matrix[n, n] / s * force))
        except np.linalg.LinAlgError:  # s is a pole to the last digit
            return s
        step = 1 / complex(np.vdot(x, new[:n]))
        s, x, force = s - step, new[:n], new[n]
        if abs(step) <= _SETTLED**0.5 * abs(s):  # and the next would be its square
            return s
    return complex(np.nan, np.nan)
