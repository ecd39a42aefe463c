"""The oscillators of a large system's lowest modes, which any motion of it obeys exactly."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array, times
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._messages import warn
from dashpot._model.dofs import listed
from dashpot._model.reduced_system import ReducedSystem
from dashpot._model.system import System
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.oscillators import _NEARLY_DOUBLE, oscillator_columns
from dashpot._modes.sparse.damping import lowest_damping
from dashpot._modes.verdict import classify_damping

_LARGEST_CONDITION = 1e6  # rounding splits a defective pole, which then shows as about 1e8


@dataclass(frozen=True)
class LowestOscillators:
    """y'' + damping y' + stiffness y = 0, with the matrices that `Decoupling` describes."""

    damping: Array
    stiffness: Array
    transform: Array
    inverse: Array
    load: Array
    condition: float
    method: str


def lowest_oscillators(system: System, count: int) -> LowestOscillators:
    """The normal modes if damping is classical, and otherwise the damped ones."""
    if not classify_damping(system, count=count).is_classical:
        return _from_damped_modes(system, count)
    lowest = lowest_damping(system, count)
    shapes = lowest.normal.basis[:, :count]
    return LowestOscillators(
        lowest.normal.damping[:count],
        lowest.form.stiffness[:count],
        scipy.linalg.block_diag(shapes, shapes),
        scipy.linalg.block_diag(*[(system.M @ shapes).T] * 2),
        np.vstack([np.zeros_like(shapes.T), shapes.T]),
        1.0,
        "classical",
    )


def coordinate_rows(system: ReducedSystem) -> Array:
    """The P with P · basis = I that takes a motion of the full model to the coordinates."""
    full, basis = system._full, system.basis
    if full._explicit_pencil.has_real_modes:
        tests = np.where(system.M.diagonal() == 0, full.K @ basis, full.M @ basis)
    else:
        tests = full._subspace.weights[:, None] * basis
    return np.asarray(np.linalg.solve(tests.T @ basis, tests.T))


def _from_damped_modes(system: System, count: int) -> LowestOscillators:
    """With A = [[C, M], [M, 0]] and left motions L, (LᵀA T)⁻¹ LᵀA is blind to every other mode."""
    modes = complex_modes(system, count=count)
    rows = _separable_rows(modes)
    if len(rows) < len(modes.omega):
        numbers = [str(row + 1) for row in np.setdiff1d(np.arange(len(modes.omega)), rows)]
        cause = (
            f"Mode{'s' * (len(numbers) > 1)} {listed(numbers)} of this large system cannot be "
            "made an oscillator: it is critically damped, or its second pole was not found."
        )
        if not len(rows):
            raise ModelError(f"{cause} Raise count.")
        warn(f"{cause} The oscillators are those of the other {len(rows)}.")
    d, stiffness, right = _motions(system, modes, rows)
    other, left = system, right
    if not system._explicit_pencil.is_symmetric:
        other = system._transposed()
        mirrored = complex_modes(other, count=count)
        left = _motions(other, mirrored, _separable_rows(mirrored))[2]
    q, v = np.vsplit(left, 2)
    inertia, viscous, _ = other._pencil.products(q)
    observer = np.vstack([viscous + times(other.M, v), inertia]).T
    undone, condition = _inverse(observer @ right)
    return LowestOscillators(
        d, stiffness, right, undone @ observer, undone @ q.T, condition, modes.method
    )


def _separable_rows(modes: ComplexModes) -> Array:
    """Rows of two poles that are apart or both zero. A Jordan chain would need a dense solve."""
    s1, s2 = modes.poles[modes.pole_index.T]
    is_apart = np.abs(s1 - s2) > _NEARLY_DOUBLE * np.abs(s1 + s2)
    return np.flatnonzero((modes.pole_index[:, 1] >= 0) & (is_apart | ((s1 == 0) & (s2 == 0))))


def _motions(system: System, modes: ComplexModes, rows: Array) -> tuple[Array, Array, Array]:
    """d, λ and the T in [q; v] = T [y; y'] for these rows."""
    index = modes.pole_index[rows]
    s1, s2 = modes.poles[index.T]
    d, stiffness = -(s1 + s2).real + 0.0, (s1 * s2).real + 0.0
    # A rigid motion that nothing damps is its own oscillator.
    a = modes.vectors[:, index[:, 0]].real.copy()
    b, e, is_moving = np.zeros_like(a), a.copy(), s1 != s2
    if is_moving.any():
        a[:, is_moving], b[:, is_moving], e[:, is_moving] = oscillator_columns(
            system._pencil, replace(modes, pole_index=index[is_moving])
        )
    return d, stiffness, np.block([[a, b], [-stiffness * b, e]])


def _inverse(square: Array) -> tuple[Array, float]:
    if square.shape[0] == square.shape[1]:
        rows, columns = equilibrate(np.abs(square))
        scaled = square * rows[:, None] * columns
        if (condition := float(np.linalg.cond(scaled))) <= _LARGEST_CONDITION:
            return np.linalg.inv(scaled) * columns[:, None] * rows, condition
    raise AccuracyError(
        "The lowest modes do not separate from the others: a pole is defective, or the count ends "
        "among repeated poles. Change count, or change a damper or a spring slightly."
    )
