"""The tolerances that several solvers must agree on, each with its reason.

A threshold that steers one algorithm only is a named constant beside that algorithm.
"""

from dashpot._linalg.arrays import EPS

# A stable solver leaves a few hundred roundings; this allows for long sums too.
BACKWARD_ERROR = 1e-11
# Relative gap below which two computed poles are copies of one.
SAME_POLE = 1e-9
# Relative gap below which the vectors of two poles are too alike to be subtracted.
NEARLY_DOUBLE = 1e-3
# Rounding splits a defective pole, whose vectors then show a condition number near 1e8.
LARGEST_CONDITION = 1e6
# The damping ratio below which a peak is too narrow for frequencies in floating point.
UNDAMPED = 1e-9
# The error of a reduced model's response, as a share of each peak, at which it has converged.
REDUCTION_GOAL = 1e-4
# The same for a model that could be solved whole, and so must keep the accuracy that gives.
EXACT_GOAL = 1e-6
# The same for a design value, which is flat around its optimum.
DESIGN_GOAL = 1e-3
# An estimated error above this is past any engineering use, and raises AccuracyError.
UNUSABLE = 0.05
# A reduced model is trusted this far past its last mode, so that the whole peak is in its band.
BAND_MARGIN = 1.05


def rounding_level(precision: float) -> float:
    """The share of |x|ᵀ|A||x| below which xᵀAx is rounding."""
    return max(4 * EPS, precision)


def accepted_error(precision: float | None) -> float:
    """The largest backward error. An answer cannot be better than its matrices' own rounding."""
    return BACKWARD_ERROR + 100 * (precision or 0.0)
