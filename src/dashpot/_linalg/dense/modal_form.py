"""The pencil in undamped modal coordinates, where only the damping is not diagonal."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dashpot._linalg.arrays import EPS, Array, chains, dense, unit_diagonal_scale
from dashpot._linalg.dense.undamped import UndampedBasis
from dashpot._linalg.eigenpairs import NotSolvedError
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

    @cached_property
    def _massless_motions(self) -> tuple[Array, Array, Array]:
        return _split_massless(self)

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


def massless_motions(form: ModalForm) -> tuple[Array, Array, Array]:
    """Orthonormal massless motions that dampers touch, their damping, and the purely static rest.

    Each touched motion adds one first-order pole.
    """
    return form._massless_motions


def _split_massless(form: ModalForm) -> tuple[Array, Array, Array]:
    massless = np.arange(form.n_modes, len(form.mass))
    if not len(massless):
        return np.zeros((0, 0)), np.zeros((0, 0)), np.zeros((0, 0))
    if (form.stiffness[massless] < 0).any():
        raise NotSolvedError("a massless DOF has negative stiffness")
    block = form.block(massless)
    size = np.maximum(form.damping_rounding(massless), np.abs(block).max(axis=1))
    level = 8 * rounding_level(form.pencil.precision)
    scale = unit_diagonal_scale(size + 1e4 * EPS * size.max())
    scaled = block * scale[:, None] * scale
    if form.rest is None and (form.signs > 0).all():
        # Such dampers only add to the diagonal's damping, so that may settle it without an SVD.
        least = (form.damping[massless] * scale**2).min()
        if least > level * max(1.0, float(np.linalg.norm(scaled))):
            return np.eye(len(massless)), block, np.zeros((len(massless), 0))
    _, singular, right = np.linalg.svd(scaled)
    n_static = int(np.count_nonzero(singular <= level * max(1.0, singular[0])))
    rotation = (
        np.linalg.qr(scale[:, None] * right[::-1].T)[0] if n_static else np.eye(len(massless))
    )
    static, touched = rotation[:, :n_static], rotation[:, n_static:]
    if n_static and (form.rest is not None or (form.signs < 0).any()):
        # Only semidefinite damping is sure to leave the static motions alone altogether.
        reach = np.abs(form.D[massless].T @ static) + np.abs(form.D[:, massless] @ static)
        if reach.max() > 1e3 * level * np.abs(form.D).max():
            raise NotSolvedError("the damping couples a massless DOF that it does not damp")
    return touched, touched.T @ block @ touched, static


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
    if pencil.plain is not None:
        recognised = _with_plain_recognised(form) if pencil.size > _RECOGNISE_ABOVE else None
        form = recognised or replace(form, rest=basis.T @ pencil.plain_times(basis))
    return _without_residue(form)


def _without_residue(form: ModalForm) -> ModalForm:
    """Give no damping at all to the massless motions whose damping terms cancel.

    What rounding leaves there would be a pole near 1/ε, as likely unstable as not.
    """
    if form.rest is None and not (form.signs < 0).any():
        return form
    try:
        touched, _, static = massless_motions(form)
    except NotSolvedError:
        return form
    if not static.size:
        return form
    m, last = form.n_modes, slice(len(form.mass) - static.shape[1], None)
    rotation = np.hstack([touched, static])
    basis, coupling, damping = form.basis.copy(), form.coupling.copy(), form.damping.copy()
    basis[:, m:], coupling[m:] = basis[:, m:] @ rotation, rotation.T @ coupling[m:]
    coupling[last], damping[last], rest = 0.0, 0.0, None
    if form.rest is not None:
        rest = form.rest.copy()
        rest[m:] = rotation.T @ rest[m:]
        rest[:, m:] = rest[:, m:] @ rotation
        rest[last] = rest[:, last] = 0.0
    return replace(form, basis=basis, coupling=coupling, damping=damping, rest=rest)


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
