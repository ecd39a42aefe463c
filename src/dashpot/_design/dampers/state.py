"""The first-order form of a model, in which the dampers enter linearly."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from dashpot._design.dampers.candidates import Candidates
from dashpot._design.dampers.trial import Lags, Trial
from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array, dense
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._model.excitation import Excitation
from dashpot._model.outputs import Outputs
from dashpot._model.system import analysis, materials_of

_FLOOR = 1e-12  # of the highest frequency: just above what rounding does to a decay rate
_TOUCHES = 1e-7
_SHORTEST_LAG = 1e-4  # radians of the fastest mode
_WITHOUT_STATES = 'The objectives "resonance" and "damping" work as it is.'


@dataclass(frozen=True)
class StateModel:
    """x' = (free − pushes · diag(c) · strokesᵀ) x + loads · u, with y = outputs · x.

    With symmetric M and K, x = [ω y; y'] in the undamped modes y, so |x|²/2 is the energy.
    """

    free: Array
    pushes: Array
    strokes: Array
    loads: Array
    outputs: Array
    floor: Array  # a trace of damping for each state, so that an undamped trial stays finite
    form: ModalForm | None = None  # if the damping is classical plus dampers, with no rigid mode
    n_rigid: int = 0
    lags: Lags | None = None  # more states, if dampers act on massless motions
    # (output, input), for accelerations: the ground's own. `outputs` then reads velocities.
    carried: Array | None = None

    @property
    def is_exact(self) -> bool:
        """Whether every mode has damping of its own, so that no floor was needed."""
        return self.form is not None and not self.floor.any()

    def at(self, c: Array, *, floored: bool = True) -> Trial:
        """The equations with these dampers."""
        matrix = self.free - (self.pushes * c) @ self.strokes.T
        matrix[np.diag_indices(len(matrix))] -= self.floor * floored
        feeds = np.zeros((len(c), self.loads.shape[1]))
        trial = Trial(matrix, self.pushes, self.strokes, self.loads, self.outputs, feeds)
        trial = trial if self.lags is None else self.lags.joined(trial, c)
        return trial if self.carried is None else trial.differentiated(self.carried)


def loaded_model(
    candidates: Candidates,
    excitation: Excitation,
    wanted: Outputs,
    quantity: str,
    *,
    may_drift: bool = False,
) -> StateModel:
    """The model that gives the displacements, or the absolute accelerations, of these outputs."""
    columns = (candidates.on_small(x.weights) for x in (excitation.loads, wanted))
    if quantity == "displacement":
        return state_model(candidates, *columns, may_drift=may_drift)
    model = state_model(candidates, *columns, reads_velocity=True)
    if model.lags is not None and (lagging := model.lags.outputs.any(axis=1)).any():
        raise ModelError(
            f"{wanted.labels[lagging.argmax()]} has no mass of its own, so its acceleration jumps "
            "with the dampers' forces. Name outputs that have mass, or give it its real mass."
        )
    return replace(model, carried=excitation.carried(wanted))


def state_model(
    candidates: Candidates,
    loads: Array,
    outputs: Array,
    *,
    may_drift: bool = False,
    reads_velocity: bool = False,
) -> StateModel:
    """For columns of loads and outputs. Rigid-body displacements are states only if `may_drift`."""
    system = candidates.small
    if not analysis(system).has_real_modes:
        return _physical(candidates, loads, outputs, reads_velocity)
    form = analysis(system).modal_form
    if form is None or not form.n_modes:
        raise ModelError(
            "Some DOFs have neither mass nor stiffness of their own, as Lagrange multipliers or "
            f"nodes between dampers have. Eliminate them or give them mass. {_WITHOUT_STATES}"
        )
    if form.stiffness.min() < 0:
        raise ModelError("K is not positive: the model buckles, and no damper can hold it.")
    form = form.factored() or form
    b, f, readout = (form.basis.T @ columns for columns in (candidates.directions, loads, outputs))
    n = form.n_modes
    omega = np.sqrt(form.stiffness[:n])
    n_rigid = int(np.count_nonzero(omega == 0))
    wanders = _share(readout, slice(n_rigid), slice(n)).max(initial=0.0) > _TOUCHES
    if wanders and not (may_drift or reads_velocity):
        raise ModelError(
            "The model is free to move as a rigid body, so these outputs wander without limit. "
            "Name differences of DOFs that rigid-body motion leaves at zero, or support the model."
        )
    kept = np.arange(0 if may_drift else n_rigid, n)
    scale = np.where(omega > 0, omega, omega[omega > 0].min(initial=omega.max() or 1.0))
    m, at = len(kept), np.arange(len(kept))
    free = np.zeros((m + n, m + n))
    free[at, m + kept], free[m + kept, at] = scale[kept], -omega[kept]
    free[m:, m:] = -form.D[:n, :n]
    least = _FLOOR * scale.max()
    floor = np.where(form.damping[:n] < least, least, 0.0)
    pushes, forces = (np.vstack([np.zeros((m, x.shape[1])), x[:n]]) for x in (b, f))
    reads = np.hstack([readout[kept].T / scale[kept], np.zeros((readout.shape[1], n))])
    if reads_velocity:
        reads = np.pad(readout[:n].T, ((0, 0), (m, 0)))
    model = StateModel(free, pushes, pushes, forces, reads, np.append(np.zeros(m), floor))
    lags = _lags(form, m, (b, f, readout), _SHORTEST_LAG / scale.max())
    if n_rigid or lags or form.rest is not None:
        return replace(model, n_rigid=n_rigid, lags=lags)
    with_mass = {name: getattr(form, name)[:n] for name in ("mass", "stiffness", "coupling")}
    return replace(model, form=replace(form, damping=form.damping[:n] + floor, **with_mass))


def _share(columns: Array, part: slice, whole: slice) -> Array:
    sizes = [np.linalg.norm(columns[rows], axis=0) for rows in (part, whole)]
    return np.asarray(sizes[0] / np.maximum(sizes[1], np.finfo(float).tiny))


def _lags(
    form: ModalForm, n_displacements: int, columns: tuple[Array, Array, Array], shortest: float
) -> Lags | None:
    """The massless motions that dampers couple to the modes, for directions, loads and outputs."""
    n = form.n_modes
    if n == len(form.mass):
        return None
    # Over the root of the stiffness, modes and massless motions have the same units.
    root = np.sqrt(np.where(form.stiffness > 0, form.stiffness, np.inf))[:, None]
    b, loads, outputs, fitted = (
        x[n:] * (_share(x / root, slice(n, None), slice(None)) > _TOUCHES)
        for x in (*columns, form.coupling)
    )
    if loads.any() and outputs.any():
        raise ModelError(
            "An input and an output are both on DOFs with no mass. Give one of them its small "
            f"real mass. {_WITHOUT_STATES}"
        )
    if form.rest is not None:
        span = np.eye(len(b))
    elif b.any() or fitted.any():
        # Classical damping is the same on every massless motion, so no others are ever stirred.
        stirred = np.hstack([b, fitted, loads])
        stirred = stirred[:, stirred.any(axis=0)]
        span = scipy.linalg.orth(stirred / np.linalg.norm(stirred, axis=0), rcond=_TOUCHES)
    else:
        return None
    return Lags(
        own=span.T @ form.D[n:, n:] @ span,
        driven=np.pad(span.T @ form.D[n:, :n], ((0, 0), (n_displacements, 0))),
        driving=np.pad(form.D[:n, n:] @ span, ((n_displacements, 0), (0, 0))),
        directions=span.T @ b,
        loads=span.T @ loads,
        outputs=outputs.T @ span,
        shortest=shortest,
    )


def _physical(
    candidates: Candidates, loads: Array, outputs: Array, reads_velocity: bool
) -> StateModel:
    """Without real modes the states are the displacements and velocities, balanced."""
    system, b = candidates.small, candidates.directions
    M, n = dense(system.M), system.n_dofs
    root = np.sqrt(M.diagonal())
    if materials_of(candidates.system) and not root.all():
        raise ModelError('M or K is not symmetric, so with materials use the objective "damping".')
    if not root.all() or np.linalg.cond(M / root / root[:, None]) > 1e-4 / EPS:
        raise ModelError(
            "M or K is not symmetric, and M is singular. Give every DOF some mass, or use the "
            'objective "damping".'
        )
    parts = -dense(system.K), -dense(system.C), b, loads
    elastic, viscous, pushes, forces = (np.linalg.solve(M, part) for part in parts)
    free = np.block([[np.zeros((n, n)), np.eye(n)], [elastic, viscous]])
    free, (scale, _) = scipy.linalg.matrix_balance(free, permute=False, separate=True)
    pushes, strokes, forces = (np.vstack([np.zeros_like(x), x]) for x in (pushes, b, forces))
    reads = np.pad(outputs.T, ((0, 0), (n, 0) if reads_velocity else (0, n))) * scale
    scale = scale[:, None]
    return StateModel(free, pushes / scale, strokes * scale, forces / scale, reads, np.zeros(2 * n))
