"""Harmonic response in undamped modal coordinates."""

import numpy as np

from dashpot._linalg.arrays import EPS, Array, squared_modulus, times, unit_diagonal_scale
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._response.frequency.direct import FREQUENCY_ROUNDING, probe, solve_each

_NEGLIGIBLE = 1e-5


def are_few(n_dampers: int, n_dofs: int) -> bool:
    """Whether the dampers' own equations are much smaller than the modal ones."""
    return bool(n_dampers <= max(4, 2 * np.sqrt(n_dofs)))


def has_few_dampers(form: ModalForm) -> bool:
    """Whether all that couples the modes is a few dampers."""
    return form.rest is None and are_few(len(form.signs), len(form.mass))


class ModalSolver:
    """Solves (diag(k − ω² m) + iω D) y = basisᵀ f, in which rigid modes have exactly k = 0."""

    name = "modal"

    def __init__(self, form: ModalForm) -> None:
        self.form = form
        self.is_free = not form.stiffness.all()
        self.basis = form.basis
        reach = form.pencil.bounds[:, 2] @ form.basis**2
        self._rounding = np.where(form.stiffness != 0, 4 * EPS * reach, 0.0)

    def project(self, loads: Array) -> Array:
        """The loads on the modes."""
        return np.asarray(self.basis.T @ loads)

    def solve(self, omega: Array, loads: Array) -> tuple[Array, Array]:
        """y as (mode, input, line), and the share of each line that rounding may decide."""
        form = self.form
        inertia = form.mass[:, None] * omega**2
        own = np.empty(inertia.shape, dtype=complex)
        own.real, own.imag = form.stiffness[:, None] - inertia, form.damping[:, None] * omega
        rounding = self._rounding[:, None] + FREQUENCY_ROUNDING * inertia
        solve = self._bordered if has_few_dampers(form) else self._full
        motion = solve(omega, own, loads[:, :, None])
        # Dampers that only dissipate cannot undo the modes' own damping.
        is_passive = form.rest is None and (form.signs > 0).all()
        if is_passive and (rounding < _NEGLIGIBLE * own.imag).all():
            return motion, np.zeros(len(omega))
        root = np.sqrt(rounding)
        probed = solve(omega, own, (root * probe(len(root))[:, None])[:, None])
        return motion, np.linalg.norm(root * probed[:, 0], axis=0)

    def _bordered(self, omega: Array, own: Array, loads: Array) -> Array:
        """Woodbury's formula, with the modes that it would divide by nearly zero kept as unknowns.

        With b = √ω · coupling, the equations are own · y + b u = loads and bᵀ y + i signs u = 0.
        """
        b, signs = self.form.coupling, self.form.signs
        n, r = b.shape
        if not r:
            return np.asarray(loads / own[:, None])
        p, lines, root = min(n, r + 2), np.arange(len(omega)), np.sqrt(omega)
        touch = (b * b).sum(axis=1)
        safety = squared_modulus(own).T / np.maximum(touch * touch, 1e-300)
        near = np.argpartition(safety, p - 1, axis=1)[:, :p]
        at = (near, lines[:, None])
        inverse = 1 / own
        inverse[at] = 0.0
        free = loads * inverse[:, None]

        pairs = (b[:, :, None] * b[:, None]).reshape(n, r * r)
        flexibility = (times(pairs.T, inverse) * omega).T.reshape(-1, r, r)
        # Scaled so that pivoting sees a nearly locked damper and a feeble one alike.
        grip = 1 / np.sqrt(1 + np.abs(flexibility.diagonal(axis1=1, axis2=2)))
        reach = grip * root[:, None]
        border = b[near] * reach[:, None]
        scale = unit_diagonal_scale(np.abs(own[at]) + (border * border).sum(axis=2))
        border *= scale[:, :, None]
        matrix = np.zeros((len(omega), p + r, p + r), dtype=complex)
        matrix[:, np.arange(p), np.arange(p)] = own[at] * scale**2
        matrix[:, :p, p:], matrix[:, p:, :p] = border, border.transpose(0, 2, 1)
        matrix[:, p:, p:] = (np.diag(1j * signs) - flexibility) * grip[:, :, None] * grip[:, None]
        near_loads = np.broadcast_to(loads, free.shape)[near, :, lines[:, None]]
        stroke = times(b.T, free.reshape(n, -1)).reshape(r, -1, len(omega)) * reach.T[:, None]
        right = np.hstack([scale[:, :, None] * near_loads, -stroke.transpose(2, 0, 1)])
        solution = solve_each(matrix, right)

        forces = solution[:, p:].transpose(1, 2, 0) * reach.T[:, None]
        free -= times(b, forces.reshape(r, -1)).reshape(free.shape) * inverse[:, None]
        free[near, :, lines[:, None]] = scale[:, :, None] * solution[:, :p]
        return np.asarray(free)

    def _full(self, omega: Array, own: Array, loads: Array) -> Array:
        form, n = self.form, len(own)
        coupled = form.D - np.diag(form.damping)
        loads = np.broadcast_to(loads, (n, loads.shape[1], len(omega)))
        scale = unit_diagonal_scale(np.abs(own) + np.abs(coupled.diagonal())[:, None] * omega)
        motion = np.empty(loads.shape, dtype=complex)
        for line, w in enumerate(omega):
            t = scale[:, line, None]
            matrix = (np.diag(own[:, line]) + 1j * w * coupled) * t * t.T
            motion[:, :, line] = t * solve_each(matrix[None], (t * loads[:, :, line])[None])[0]
        return motion
