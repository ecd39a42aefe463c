"""Harmonic response in undamped modal coordinates."""

from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass(frozen=True)
class MaterialTerms:
    """The matrix a · diag(stiffness) + columns · diag(b) · columnsᵀ + Σ excess(s) · full."""

    factors: Callable[[Array], tuple[Array, Array]]  # a and b, for each s
    columns: Array
    full: tuple[tuple[Callable[[Array], Array], Array], ...]


class ModalSolver:
    """Solves (diag(k − ω² m) + iω D) y = basisᵀ f, in which rigid modes have exactly k = 0."""

    name = "modal"

    def __init__(self, form: ModalForm, terms: MaterialTerms | None = None) -> None:
        self.form, self._terms = form, terms
        self._columns = np.hstack([form.coupling, terms.columns]) if terms else form.coupling
        self.is_bordered = form.rest is None and are_few(*self._columns.shape[::-1])
        self.is_bordered &= not (terms and terms.full)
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
        factors = 1j * form.signs[:, None] * omega
        if self._terms:
            common, of_columns = self._terms.factors(1j * omega)
            own += form.stiffness[:, None] * common
            rounding += self._rounding[:, None] * np.abs(common)
            factors = np.vstack([factors, of_columns])
        solve = self._bordered if self.is_bordered else self._full
        motion = solve(omega, own, factors, loads[:, :, None])
        # Dampers that only dissipate cannot undo the modes' own damping.
        is_passive = form.rest is None and (factors.imag >= 0).all()
        if is_passive and (rounding < _NEGLIGIBLE * own.imag).all():
            return motion, np.zeros(len(omega))
        root = np.sqrt(rounding)
        probed = solve(omega, own, factors, (root * probe(len(root))[:, None])[:, None])
        return motion, np.linalg.norm(root * probed[:, 0], axis=0)

    def _bordered(self, omega: Array, own: Array, factors: Array, loads: Array) -> Array:
        """Woodbury's formula, with the modes that it would divide by nearly zero kept as unknowns.

        With b = columns · √|factors|, it solves own · y + b u = loads and u = phases · bᵀ y.
        """
        b = self._columns
        n, r = b.shape
        if not r:
            return np.asarray(loads / own[:, None])
        p, lines, sizes = min(n, r + 2), np.arange(len(omega)), np.abs(factors).T
        root, phases = np.sqrt(sizes), np.where(sizes > 0, factors.T / (sizes + 1e-300), 1j)
        touch = sizes @ (b * b).T if self._terms else (b * b).sum(axis=1)
        safety = squared_modulus(own).T / np.maximum(touch * touch, 1e-300)
        near = np.argpartition(safety, p - 1, axis=1)[:, :p]
        at = (near, lines[:, None])
        inverse = 1 / own
        inverse[at] = 0.0
        free = loads * inverse[:, None]

        pairs = (b[:, :, None] * b[:, None]).reshape(n, r * r)
        flexibility = times(pairs.T, inverse).T.reshape(-1, r, r) * (
            root[:, :, None] * root[:, None]
        )
        # Scaled so that pivoting sees a nearly locked damper and a feeble one alike.
        grip = 1 / np.sqrt(1 + np.abs(flexibility.diagonal(axis1=1, axis2=2)))
        reach = grip * root
        border = b[near] * reach[:, None]
        scale = unit_diagonal_scale(np.abs(own[at]) + (border * border).sum(axis=2))
        border *= scale[:, :, None]
        matrix = np.zeros((len(omega), p + r, p + r), dtype=complex)
        matrix[:, np.arange(p), np.arange(p)] = own[at] * scale**2
        matrix[:, :p, p:], matrix[:, p:, :p] = border, border.transpose(0, 2, 1)
        flexibility[:, np.arange(r), np.arange(r)] += phases.conj()
        matrix[:, p:, p:] = -flexibility * grip[:, :, None] * grip[:, None]
        near_loads = np.broadcast_to(loads, free.shape)[near, :, lines[:, None]]
        stroke = times(b.T, free.reshape(n, -1)).reshape(r, -1, len(omega)) * reach.T[:, None]
        right = np.hstack([scale[:, :, None] * near_loads, -stroke.transpose(2, 0, 1)])
        solution = solve_each(matrix, right)

        forces = solution[:, p:].transpose(1, 2, 0) * reach.T[:, None]
        free -= times(b, forces.reshape(r, -1)).reshape(free.shape) * inverse[:, None]
        free[near, :, lines[:, None]] = scale[:, :, None] * solution[:, :p]
        return np.asarray(free)

    def _full(self, omega: Array, own: Array, factors: Array, loads: Array) -> Array:
        form, n = self.form, len(own)
        coupled = form.D - np.diag(form.damping)
        loads = np.broadcast_to(loads, (n, loads.shape[1], len(omega)))
        parts = [(1j * omega, coupled)]
        if terms := self._terms:
            parts += [(excess(1j * omega), matrix) for excess, matrix in terms.full]
        columns, factors = self._columns[:, len(form.signs) :], factors[len(form.signs) :]
        sizes = np.abs(own) + columns**2 @ np.abs(factors)
        scale = unit_diagonal_scale(
            sum((np.abs(np.outer(A.diagonal(), z)) for z, A in parts), sizes)
        )
        motion = np.empty(loads.shape, dtype=complex)
        for line in range(len(omega)):
            t = scale[:, line, None]
            matrix = sum((z[line] * A for z, A in parts), np.diag(own[:, line]))
            if len(factors):
                matrix += times(columns, factors[:, line, None] * columns.T)
            matrix = matrix * t * t.T
            motion[:, :, line] = t * solve_each(matrix[None], (t * loads[:, :, line])[None])[0]
        return motion
