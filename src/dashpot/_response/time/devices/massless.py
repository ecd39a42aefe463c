"""The devices' first forces, and the rates of their forces, which DOFs without mass follow.

In both, a device that acts on such a DOF moves it at once, and so changes its own deformation.
"""

import numpy as np

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import Array
from dashpot._linalg.kernels import devices as kernel
from dashpot._linalg.kernels.devices import BOUC_WEN, GAP, SLIDER, VISCOUS, bouc_wen
from dashpot._response.time.devices.laws import Laws

_MOST_SWEEPS = 2000
_SETTLED = 1e-11


def first_sample(laws: Laws, given: Array, free: Array, give: Array) -> Array:
    """The kernel's rows at the start, where a damper's stroke is the `given` deformation.

    `free` holds the deformations and velocities under no device forces, and `give` what a unit of
    each force takes from both. A spring is taken to have been pushed straight to where it is.
    """
    sample = np.zeros((kernel.LOST + 1, len(laws)))
    forces, scale = sample[kernel.FORCE], np.abs(give).max(axis=(1, 2))
    for _ in range(_MOST_SWEEPS if free.any() or given.any() else 0):
        before = forces.copy()
        for i in range(len(laws)):
            forces[i] = 0.0
            u, v = free[:, i] - give[:, i] @ forces
            forces[i] = _first_force(laws, i, u - laws.is_damper[i] * given[i], v, give[:, i, i])
        if not scale.any() or np.abs(forces - before).max() <= _SETTLED * np.abs(forces).max():
            break
    else:
        if forces.any():
            raise AccuracyError(
                "The devices' forces at the first time were not found, because several stiff ones "
                "act on a DOF with no mass. Give it some, or start from rest."
            )
    u, v = sample[kernel.DEFORMATION], sample[kernel.VELOCITY] = free - give @ forces
    sample[kernel.ELEMENT_FORCE] = own = forces - laws.parallel * u
    sample[kernel.STROKE] = given
    with np.errstate(all="ignore"):
        flow = np.sign(own) * (np.abs(own) / laws.strength) ** (1 / laws.exponent)
    slack = np.clip(u, -laws.strength, laws.strength)
    kinds = [laws.kind == VISCOUS, laws.kind == GAP, laws.strength == 0, laws.kind == BOUC_WEN]
    sample[kernel.ELEMENT_MOTION] = np.select(kinds, [flow, slack, v, v])
    return sample


def _first_force(laws: Laws, i: int, u: float, v: float, give: Array) -> float:
    kind, compliance, strength, exponent, parallel = laws.table[i]

    def law(force: float) -> float:
        x, rate = u - give[0] * force, v - give[1] * force
        if kind == VISCOUS:
            return float(strength * np.sign(rate) * abs(rate) ** exponent)
        if kind == GAP:
            return float(np.sign(x) * max(abs(x) - strength, 0.0) / compliance)
        push = x / (compliance * strength)
        z = np.clip(push, -1, 1) if kind == SLIDER else bouc_wen(0.0, push, exponent)[0]
        return float(strength * z + parallel * x)

    if laws.is_damper[i] and (not strength or compliance or give[0]):
        return float(u / (compliance + give[0])) if strength else 0.0  # it has had no time to move
    if (most := law(0.0)) == law(most):
        return most
    from scipy.optimize import brentq

    return float(brentq(lambda force: force - law(force), 0.0, most, xtol=1e-15 * abs(most)))


def force_rates(laws: Laws, samples: Array, free: Array, give: Array) -> tuple[Array, Array]:
    """The forces' first and second derivatives, as (time, device).

    They come from the laws, since differences would see each corner of a law as a spike. `free`
    has the velocities and accelerations of the devices' ends if both derivatives were 0. `give`
    has what a unit of the first takes from each; the second takes `give[0]` from the acceleration.
    """
    force, motion, speed = (
        samples[:, row] for row in (kernel.ELEMENT_FORCE, kernel.ELEMENT_MOTION, kernel.VELOCITY)
    )
    kind, n, rigid = laws.kind, laws.exponent, np.where(laws.is_damper, laws.compliance, 1.0)
    with np.errstate(all="ignore"):
        z = np.abs(force) / laws.strength
        is_loading = (kind == BOUC_WEN) & (force * speed > 0)
        is_slack = ((kind == GAP) & (force == 0)) | ((kind == SLIDER) & (motion != 0))
        share = np.select([is_slack, is_loading], [0.0, 1 - z**n], 1.0)
        tangent = np.where(
            laws.is_damper, laws.strength > 0, share / laws.compliance + laws.parallel
        )
        flow = np.where((kind == VISCOUS) & (force != 0), motion / (n * force), 0.0)  # dw/df
        bend = np.where(is_loading, -n * z**n * share * speed**2 / (force * laws.compliance**2), 0)

    def solved(is_unknown: Array, known: Array, moving: Array, extra: Array | float) -> Array:
        """rigid · x = tangent · (moving − give[0] x) + extra, for the unknown ones."""
        at, result = np.flatnonzero(is_unknown), np.where(is_unknown, 0.0, known)
        right = (tangent * (moving - result @ give[0].T) + extra)[:, at, None]
        matrix = np.diag(rigid[at]) + tangent[:, at, None] * give[0][np.ix_(at, at)]
        sizes = matrix.diagonal(axis1=1, axis2=2)[:, :, None]
        matrix = matrix / np.where(sizes != 0, sizes, 1.0) + 1e-12 * np.eye(len(at))
        result[:, at] = np.linalg.solve(matrix, right / np.where(sizes != 0, sizes, 1.0))[:, :, 0]
        return result

    # A damper's force is smooth, and where its DOFs only lag, its law would magnify errors.
    is_direct = give[0].diagonal() != 0
    own = np.where(laws.is_damper, motion, 0.0)
    first = solved(~laws.is_damper | is_direct, samples[:, kernel.FORCE_RATE], free[0] - own, 0.0)
    return first, solved(is_direct, 0 * first, free[1] - first @ give[1].T - flow * first, bend)
