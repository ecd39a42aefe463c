"""Harmonic response as a sum over the damped poles, for damping with no structure."""

import numpy as np

from dashpot._linalg.arrays import Array
from dashpot._response.frequency.direct import solve_each
from dashpot._response.realization.build import Realization

_TOO_NEAR = 1e-6


class PoleSolver:
    """Evaluates a realization at s = iω, in O(n²) a line."""

    name = "poles"

    def __init__(self, model: Realization) -> None:
        self.model = model
        form = model.frame.form
        self.basis = np.eye(len(model.right)) if form is None else form.basis
        self.is_free = not model.all_poles.all()

    def project(self, loads: Array) -> Array:
        """The loads in the realization's frame."""
        return self.model.frame.project(loads)

    def solve(self, omega: Array, loads: Array) -> tuple[Array, Array]:
        """The motion as (coordinate, input, line); NaN on lines that a safer solver must judge."""
        motion = self.motion(omega, loads)
        gaps = np.abs(1j * omega[:, None] - self.model.all_poles).min(axis=1, initial=np.inf)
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
        for at, block in zip(model.block_slices, model.blocks, strict=True):
            shifted = s[:, None, None] * np.eye(len(block)) - block
            loads = np.broadcast_to(gains[at], (len(s), *gains[at].shape))
            states[at] = solve_each(shifted, loads).transpose(1, 2, 0)
        return np.tensordot(model.right, states, 1)
