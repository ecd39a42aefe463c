"""What can be proven of every mode of a sparse model, with no need to solve for them."""

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix, dense
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._model.system import System, analysis, stored

_ROUNDING = 1e-9  # share of the diagonal


@stored
def is_passive(system: System) -> bool:
    """Whether no mode can grow: M, C and K are all symmetric and semidefinite."""
    shifted = analysis(system).shifted
    pencil, (m, c, k) = shifted.pencil, shifted.pencil.bounds.T
    if not pencil.is_symmetric or analysis(system).damping.has_negative_term:
        return False
    terms = [(pencil.M, m), (pencil.K, k)]
    if pencil.plain is not None or min(pencil.alpha, pencil.beta, *pencil.dampers.coefficients) < 0:
        terms.append((pencil.C, c))
    if len(shifted.constraints.rows):
        return False
    return all(_is_definite(shifted, *term, _ROUNDING) for term in terms)


@stored
def count_infinite_poles(system: System) -> int | None:
    """Of a passive model: two for each massless DOF, less one if it is damped. None if unclear."""
    shifted = analysis(system).shifted
    pencil, (m, _, k) = shifted.pencil, shifted.pencil.bounds.T
    massless, margin = np.flatnonzero(m == 0), max(_ROUNDING, 100 * pencil.precision)
    if not (k[massless].all() and _is_definite(shifted, pencil.M, m, -margin)):
        return None
    is_simple = pencil.plain is None and (pencil.dampers.coefficients >= 0).all()
    if not is_simple and pencil.coupling_bound[massless].any():
        return None
    if pencil.beta or not len(massless):
        return len(massless)
    strokes = dense(pencil.dampers.directions[massless])[:, pencil.dampers.coefficients != 0]
    return 2 * len(massless) - (int(np.linalg.matrix_rank(strokes)) if strokes.size else 0)


def _is_definite(shifted: ShiftedPencil, matrix: Matrix, bound: Array, share: float) -> bool:
    """With this share of its diagonal added, and apart from its empty rows."""
    slack = np.where(bound > 0, share * bound, 1.0)
    return shifted.factor_of(matrix + sparse.diags_array(slack))[1] == 0
