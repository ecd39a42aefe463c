"""The pencil in undamped modal coordinates, where only the damping is not diagonal."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dashpot._linalg.arrays import EPS, Array, chains, dense, unit_diagonal_scale
from dashpot._linalg.dense.undamped import UndampedBasis
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.recognition import MAX_DAMPED_ROWS, split_rayleigh
from dashpot._linalg.tolerances import rounding_level

_RECOGNISE_ABOVE = 40  # DOFs; smaller models gain nothing from the structure


@dataclass(frozen=True)
class ModalForm:
    """With q = basis · y:  diag(mass) y'' + D y' + diag(stiffness) y = basisᵀ f.

    D = diag(damping) + coupling · diag(signs) · couplingᵀ + rest. The modes come first, with mass
    1 and ascending stiffness; then the massless directions, with mass 0 and stiffness ±1.
    """

    pencil: Pencil
    basis: Array
    mass: Array
    stiffness: Array
    damping: Array
    coupling: Array
    signs: Array
    rest: Array | None

    @property
    def n_modes(self) -> int:
        """The number of coordinates with mass."""
        return int(np.count_nonzero(self.mass))

    @cached_property
    def D(self) -> Array:
        """The full modal damping matrix."""
        return self.block(np.arange(len(self.mass)))

    def block(self, index: Array) -> Array:
        """D for the coordinates in `index`."""
        part = self.coupling[index]
        block: Array = np.diag(self.damping[index]) + (part * self.signs) @ part.T
        return block if self.rest is None else block + self.rest[np.ix_(index, index)]

    def damping_rounding(self, index: Array | slice) -> Array:
        """For each coordinate, the size of the terms that rounding acts on in its entry of D."""
        size = self.pencil.coupling_bound @ self.basis[:, index] ** 2
        return np.asarray(size + np.abs(self.damping[index]))

    @cached_property
    def undamped_rigid_motions(self) -> Array:
        """Columns y that neither springs nor dampers resist: each adds a second zero pole."""
        rigid = np.flatnonzero(self.stiffness == 0)
        motions = np.zeros((len(self.mass), len(rigid)))
        if not len(rigid):
            return motions
        block = self.block(rigid)
        size = self.damping_rounding(rigid) + np.abs(block).max(axis=1)
        # A shape's own rounding reaches dampers that its true motion does not touch.
        size += EPS * 1e4 * self.damping_rounding(self.mass > 0).max()
        scale = unit_diagonal_scale(size)
        _, singular, right = np.linalg.svd(block * scale[:, None] * scale)
        motions[rigid] = np.linalg.qr(scale[:, None] * right[::-1].T)[0]
        return motions[:, singular[::-1] <= 8 * rounding_level(self.pencil.precision)]

    def factored(self) -> "ModalForm | None":
        """The same form with `rest` folded into the coupling; None if it is not symmetric."""
        return self if self.rest is None else _with_plain_recognised(self)

    def repeated_frequencies(self) -> list[slice]:
        """Runs of coordinates whose frequencies are equal to rounding, and so may be mixed."""
        gaps = np.abs(np.diff(self.stiffness))
        size = np.abs(self.stiffness[1:])
        is_near = (gaps <= 1e-4 * size) & (self.mass[1:] == self.mass[:-1])
        if is_near.any():
            is_near &= gaps <= self.stiffness_rounding[1:]
        return chains(is_near)

    @cached_property
    def stiffness_rounding(self) -> Array:
        """How far rounding may have moved each coordinate's stiffness."""
        pencil = self.pencil
        size = np.abs(pencil.K.diagonal()) @ self.basis**2
        level = 4 * rounding_level(pencil.precision)
        return np.asarray(level * size + max(level, 2e-12) * np.abs(self.stiffness))


def modal_form(pencil: Pencil, undamped: UndampedBasis) -> ModalForm:
    """Project the pencil on a basis that spans all DOFs."""
    n_modes = len(undamped.eigenvalues)
    basis = undamped.shapes
    if undamped.static.size:
        basis = np.hstack([basis, undamped.static])
    mass = (np.arange(pencil.size) < n_modes).astype(float)
    stiffness = np.concatenate([undamped.eigenvalues, undamped.static_signs])
    damping = pencil.alpha * mass + pencil.beta * stiffness
    if pencil.modal is not None:
        damping[:n_modes] += pencil.modal.coefficients
    coupling, signs = _project(pencil.dampers, basis)
    form = ModalForm(pencil, basis, mass, stiffness, damping, coupling, signs, None)
    if pencil.plain is None:
        return form
    if pencil.size > _RECOGNISE_ABOVE and (recognised := _with_plain_recognised(form)):
        return recognised
    return replace(form, rest=basis.T @ (pencil.plain @ basis))


def _with_plain_recognised(form: ModalForm) -> ModalForm | None:
    pencil = form.pencil
    split = split_rayleigh(pencil.M, pencil.plain, pencil.K, pencil.precision, MAX_DAMPED_ROWS)
    if split is None:
        return None
    coupling, signs = _project(split.dampers, form.basis)
    return replace(
        form,
        damping=form.damping + split.alpha * form.mass + split.beta * form.stiffness,
        coupling=np.hstack([form.coupling, coupling]),
        signs=np.concatenate([form.signs, signs]),
        rest=None,
    )


def _project(dampers: LowRank, basis: Array) -> tuple[Array, Array]:
    active = dampers.coefficients != 0
    coefficients = dampers.coefficients[active]
    coupling = dense(dampers.directions.T @ basis)[active].T * np.sqrt(np.abs(coefficients))
    return coupling, np.sign(coefficients)
