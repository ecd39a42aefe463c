"""Harmonic response as a sum over the damped poles, for damping with no structure."""

import numpy as np
import scipy.linalg

from dashpot._linalg.arrays import Array
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.schur import shifted_solve
from dashpot._linalg.dense.state_matrix import state_matrix
from dashpot._response.realization.build import Realization
from dashpot._response.realization.frame import frame_of

_TOO_NEAR = 1e-6


def one_block(form: ModalForm) -> Realization:
    """The state matrix as it stands, for modes that all have mass and stiffness.

    It needs no vectors, which strong dampers make nearly parallel. It has not checked itself.
    """
    state, n = state_matrix(form), len(form.mass)
    right, left = np.eye(n, 2 * n) / state.omega[:, None], np.eye(2 * n, n, -n)
    frame = frame_of(form.pencil, form)
    return Realization(frame, np.zeros(0, complex), (state.A,), right, left, (), False)


def _triangular(block: Array) -> tuple[Array, Array]:
    """T and U of the complex Schur form. The real one is a faster way there."""
    if block.imag.any():
        return tuple(scipy.linalg.schur(block, "complex"))
    return tuple(scipy.linalg.rsf2csf(*scipy.linalg.schur(block.real)))


class PoleSolver:
    """Evaluates a realization at s = iω, in O(n²) a line."""

    name = "poles"

    def __init__(self, model: Realization) -> None:
        self.model = model
        form = model.frame.form
        self.basis = np.eye(len(model.right)) if form is None else form.basis
        # Hundreds of poles may crowd into one block, as at −1/β.
        self._schur_forms = [_triangular(block) for block in model.blocks]
        self._poles = np.concatenate([model.poles, *(T.diagonal() for T, _ in self._schur_forms)])
        self.is_free = not (model.all_poles if form is None else form.stiffness).all()

    def project(self, loads: Array) -> Array:
        """The loads in the realization's frame."""
        return self.model.frame.project(loads)

    def solve(self, omega: Array, loads: Array) -> tuple[Array, Array]:
        """The motion as (coordinate, input, line); NaN on lines that a safer solver must judge."""
        motion = self.motion(omega, loads)
        gaps = np.abs(1j * omega[:, None] - self._poles).min(axis=1, initial=np.inf)
        motion[:, :, (gaps <= _TOO_NEAR * omega) | (omega == 0)] = np.nan
        return motion, np.zeros(len(omega))

    def motion(self, omega: Array, loads: Array) -> Array:
        """The sum as (coordinate, input, line), however near a line is to a pole."""
        s, gains = 1j * omega, self.model.left @ loads
        motion = (self._summed(s, gains) + self._summed(-s, gains).conj()) / 2
        for power, term in enumerate(self.model.polynomial):
            motion += (term @ loads)[:, :, None] * s**power
        return np.asarray(motion)

    def _summed(self, s: Array, gains: Array) -> Array:
        """X (s − J)⁻¹ gains."""
        model, count = self.model, len(self.model.poles)
        states = np.empty((*gains.shape, len(s)), dtype=complex)
        states[:count] = gains[:count, :, None] / (s - model.poles[:, None, None])
        for at, (T, U) in zip(model.block_slices, self._schur_forms, strict=True):
            loads = np.repeat(U.conj().T @ gains[at], len(s), axis=1)
            motion = U @ shifted_solve(T, np.tile(s, gains.shape[1]), loads)
            states[at] = motion.reshape(len(T), -1, len(s))
        return np.tensordot(model.right, states, 1)
