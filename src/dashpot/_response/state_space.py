"""The first-order form x' = A x + B u, y = C x + D u, for SciPy and python-control."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg

from dashpot._errors import DashpotError, ModelError
from dashpot._linalg.arrays import Array, dense, read_only
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._linalg.memory import require_memory
from dashpot._messages import warn
from dashpot._model.checks.matrices import require_choice
from dashpot._model.dofs import Influence, OutputsLike
from dashpot._model.entry import public_analysis
from dashpot._model.excitation import resolve_inputs
from dashpot._model.materials.inner import MOST_NODES, n_nodes
from dashpot._model.outputs import Outputs, resolve_outputs
from dashpot._model.reduced_system import view_of
from dashpot._model.system import System, analysis
from dashpot._response.quantities import OF_OUTPUTS
from dashpot._response.realization.build import realization

_REGULAR = 1e7  # condition of the scaled M, up to which solving with it keeps nine digits
_CANCELLED = 1e-6  # share of an acceleration that rounding may cost without a warning
_GAIN_NOISE = 1e-13
_NOISE = 1e-9  # share of its terms below which a direct path from input to output is rounding


@dataclass(frozen=True, eq=False, repr=False)
class StateSpace:
    """x' = A x + B u and y = C x + D u, where u holds the `inputs` and y the `outputs`.

    With `method` "physical" the states are [q; q']. With "poles" they are the poles' amplitudes,
    because a singular M leaves fewer than two states for each DOF, and a brace or a Prony
    material adds some.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    states: tuple[str, ...]
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    quantity: str
    method: str

    def __repr__(self) -> str:
        return (
            f"<StateSpace of {self.quantity}: {len(self.states)} states ({self.method}), "
            f"{len(self.inputs)} inputs, {len(self.outputs)} outputs>"
        )

    def to_scipy(self) -> Any:
        """The model as a `scipy.signal.StateSpace`."""
        from scipy import signal

        return signal.StateSpace(*map(np.array, (self.A, self.B, self.C, self.D)))

    def to_control(self) -> Any:
        """The model as a python-control `StateSpace`, with labels in which `.` has become `_`."""
        try:
            import control
        except ImportError as error:
            raise DashpotError("to_control needs python-control: pip install control.") from error
        matrices = map(np.array, (self.A, self.B, self.C, self.D))
        names = {key: _signal_names(getattr(self, key)) for key in ("states", "inputs", "outputs")}
        return control.ss(*matrices, **names)


@public_analysis
def state_space(
    system: System,
    *,
    inputs: OutputsLike | None = None,
    outputs: OutputsLike | None = None,
    influence: Influence | None = None,
    quantity: str = "displacement",
) -> StateSpace:
    """Write the model as x' = A x + B u and y = C x + D u.

    Parameters
    ----------
    system : System
        The model.
    inputs : str, pair, mapping, or a list of them, optional
        Where unit forces act, named like outputs, or "ground" for a unit ground acceleration.
        Default: a force on every DOF.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
    quantity : str, default "displacement"
        What y is: "displacement", "velocity", "acceleration" or "absolute_acceleration".

    Returns
    -------
    StateSpace
        The four matrices, ready for SciPy or python-control.

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> dp.state_space(oscillator).A.shape
    (2, 2)
    """
    require_choice(quantity, "quantity", OF_OUTPUTS)
    if analysis(system).is_large:
        raise ModelError(
            f"A state matrix is dense, and this model has {system.n_dofs:,} DOFs. Choose its size "
            "first, with reduce(system, count=..., inputs=...)."
        )
    require_memory(96.0 * system.n_dofs**2, "The state matrix", "Use reduce first.")
    if (count := n_nodes(system)) > MOST_NODES:
        raise ModelError(
            f"A state matrix is dense, and the materials add {count:,} states. Choose its size "
            "first, with reduce(system, count=..., inputs=...)."
        )
    view, kind = view_of(system), OF_OUTPUTS[quantity]
    readout = resolve_outputs(view.full, outputs)
    excitation = resolve_inputs(view.full, inputs, influence)
    carried = excitation.carried(readout) * kind.is_absolute
    if not view.holds(excitation.patterns):
        warn(
            "An input was not named in reduce, so the state-space model lacks its static "
            "deflection. Give reduce the same inputs."
        )
    system, loads, readout = view.system, view.outputs(excitation.loads), view.outputs(readout)
    is_regular = _is_regular(dense(system.M))
    if is_regular:
        A, B, C, D = _physical(system, loads, readout, kind.order)
        if kind.order == 2:
            _check_cancellation(system, loads, readout, C, D)
        states = (*system.dofs, *(f"{dof}_dot" for dof in system.dofs))
    else:
        A, B, C, D = _from_poles(system, loads, readout, quantity)
        states = tuple(f"x{number + 1}" for number in range(len(A)))
    return StateSpace(
        read_only(A),
        read_only(B),
        read_only(C),
        read_only(D + carried),
        states,
        loads.labels,
        readout.labels,
        quantity,
        "physical" if is_regular else "poles",
    )


def _is_regular(M: Array) -> bool:
    if not M.diagonal().all():
        return False
    rows, columns = equilibrate(np.abs(M))
    return bool(np.linalg.cond(M * rows[:, None] * columns, 1) < _REGULAR)


def _physical(
    system: System, loads: Outputs, readout: Outputs, order: int
) -> tuple[Array, Array, Array, Array]:
    n, M = system.n_dofs, dense(system.M)
    rows, columns = equilibrate(np.abs(M))
    forces = np.hstack([-dense(system.K), -dense(system.C), dense(loads.weights)])
    # Rows of q, q' and q'', in terms of [q; q'; u].
    lower = columns[:, None] * np.linalg.solve(M * rows[:, None] * columns, rows[:, None] * forces)
    motion = np.vstack([np.eye(2 * n, lower.shape[1]), lower])
    read = readout.of(motion[order * n : (order + 1) * n])
    return motion[n:, : 2 * n], motion[n:, 2 * n :], read[:, : 2 * n], read[:, 2 * n :]


def _check_cancellation(
    system: System, loads: Outputs, readout: Outputs, C: Array, D: Array
) -> None:
    """A tiny mass's acceleration is a small difference of large forces, which rounding swamps."""
    M, K = dense(system.M), dense(system.K)
    ratios = np.abs(K.diagonal() / M.diagonal())
    if not ratios.any():
        return
    s = np.sqrt(ratios[ratios > 0].min()) * np.exp(1j)  # slow, and far from any stable pole
    dynamic = dense(analysis(system).pencil.at(s))
    rows, columns = equilibrate(np.abs(dynamic))
    forces = rows[:, None] * dense(loads.weights)
    q = np.abs(columns[:, None] * np.linalg.solve(dynamic * rows[:, None] * columns, forces))
    rounding = np.finfo(float).eps * (np.abs(C) @ np.vstack([q, abs(s) * q]) + np.abs(D))
    reach = np.asarray(abs(readout.weights).sum(axis=0))[:, None]
    sizes = abs(s) ** 2 * reach * q.max(axis=0)
    shares = (rounding / np.where(sizes > 0, sizes, np.inf)).max(axis=1)
    if shares.max() > _CANCELLED:
        warn(
            f"The acceleration of {readout.labels[shares.argmax()]} is a small difference of large "
            f"terms in C x + D u, so rounding costs {shares.max():.0e} of it or more at low "
            "frequencies. If a tiny mass stands for none, make it zero; or ask for the velocity."
        )


def _from_poles(
    system: System, loads: Outputs, readout: Outputs, quantity: str
) -> tuple[Array, Array, Array, Array]:
    model = realization(system)
    shapes, gains = model.shapes(readout.weights), model.gains(loads.weights)
    reach = np.asarray(abs(readout.weights).sum(axis=0))[:, None]
    # direct[k] multiplies the k-th derivative of the inputs.
    direct = []
    for term in model.polynomial:
        motion = model.frame.physical(term @ model.frame.project(loads.weights))
        direct.append(_without_noise(readout.of(motion), reach * np.abs(motion).max(axis=0)))
    # A gain may itself be rounding, as when the ground shakes a free body and strains nothing.
    unsure = _GAIN_NOISE * np.abs(model.gains(np.eye(system.n_dofs))) @ abs(loads.weights)
    for n_rates in reversed(range(OF_OUTPUTS[quantity].order)):
        term = _without_noise((shapes @ gains).real, np.abs(shapes) @ np.abs(gains))
        if n_rates:
            term[np.abs(term) <= np.abs(shapes) @ unsure] = 0.0
        direct.insert(0, term)
        shapes = model.differentiated(shapes)
    for term in direct[1:]:
        if term.any():
            output, load = np.argwhere(term)[0]
            raise ModelError(
                f"The {quantity} of {readout.labels[output]} follows the rate of the input "
                f"at {loads.labels[load]}, because M is singular, and A, B, C and D cannot express "
                "that. Leave out that input or output, or ask for its displacement."
            )
    parts = [*model.poles[:, None, None], *model.blocks]
    J = scipy.linalg.block_diag(np.zeros((0, 0)), *parts)
    is_complex = np.repeat([part.imag.any() for part in parts], [len(part) for part in parts])
    is_complex = is_complex.astype(bool) | gains.imag.any(axis=1)
    kept = np.flatnonzero(np.append(np.ones(len(J), bool), is_complex))
    A = np.block([[J.real, -J.imag], [J.imag, J.real]])[np.ix_(kept, kept)]
    B, C = np.vstack([gains.real, gains.imag]), np.hstack([shapes.real, -shapes.imag])
    return A, B[kept], C[:, kept], direct[0] if direct else np.zeros((len(readout), len(loads)))


def _without_noise(values: Array, sizes: Array) -> Array:
    return np.where(np.abs(values) > _NOISE * sizes, values, 0.0)


def _signal_names(labels: tuple[str, ...]) -> list[str] | int:
    """python-control reserves the dot and needs distinct names; a count makes it choose its own."""
    names = [label.replace(".", "_") for label in labels]
    return names if len(set(names)) == len(names) else len(names)
