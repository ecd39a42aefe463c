"""The response to the ground as a sum over poles, each with the oscillator that sets its size."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix, column_dots, dense, times
from dashpot._linalg.tolerances import LARGEST_CONDITION
from dashpot._messages import command
from dashpot._model.devices.braces import series_damping
from dashpot._model.excitation import Excitation
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.outputs import stroke_outputs
from dashpot._model.system import System, analysis, viscous_dampers
from dashpot._model.view import View
from dashpot._modes.chooser import normal_modes_of
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._response.random.poles import is_undamped
from dashpot._response.realization.build import realization

_LEAST_ZETA = 1e-7  # an undamped mode's correlations are the limits of these
_APART = 10.0  # the damping ratio above which the two poles of a mode answer to different periods
_FIRST_ORDER = 50.0  # a damping ratio at which an oscillator is its slow pole alone
_NUDGE = 1e-8  # splits a double pole by 1e-4, which leaves a sum of squares half of its digits


@dataclass(frozen=True)
class ModalSum:
    """q = Re(shapes · z) + static · a, where z' = poles · z + gains · a and a is the ground's.

    The peak of each z is read from the spectrum at `omega` and `zeta`, which are its mode's.
    """

    poles: Array
    shapes: Array  # (coordinate, pole)
    gains: Array  # (pole, direction)
    static: Array  # (coordinate, direction)
    residues: Array  # (pole, direction): those of the motion along the load itself
    omega: Array
    zeta: Array
    owner: Array  # a number that the poles of one mode share
    is_alone: Array  # whether the pole is a first-order mode

    def by_mode(self, terms: Array) -> Array:
        """Add up the (pole, ...) terms of each mode."""
        sums = np.zeros((self.owner.max() + 1, *terms.shape[1:]))
        np.add.at(sums, self.owner, terms)
        return sums

    @cached_property
    def cancellation(self) -> Array:
        """For each direction, how far the modes' static deflections oppose; 0 if classical."""
        deflections = self.by_mode((self.residues / self.poles[:, None]).real)
        whole = np.abs(deflections.sum(axis=0)).clip(np.finfo(float).tiny)
        return np.asarray(np.abs(deflections).sum(axis=0) / whole - 1)


def complex_sum(view: View, excitation: Excitation) -> ModalSum:
    """From the true poles."""
    modes = None if isinstance(view.system, RelaxedSystem) else complex_modes(view.system)
    _require_held(realization(view.system).all_poles if modes is None else modes.poles)
    model, loads = realization(view.system), view.project(excitation.patterns)
    poles, right, gains = [model.poles], model.right.astype(complex), model.gains(loads) + 0j
    for at, block in zip(model.block_slices, model.blocks, strict=True):
        values, vectors = _diagonalized(block)
        poles.append(values)
        right[:, at], gains[at] = right[:, at] @ vectors, np.linalg.solve(vectors, gains[at])
    s = np.concatenate(poles)
    own, omega, zeta = _own_modes(s) if modes is None else _modes_of(s, modes)
    static = np.zeros((len(right), len(excitation)))
    if model.polynomial:
        static = model.polynomial[0] @ model.frame.project(loads)
    shapes, static = model.frame.physical(right), model.frame.physical(static)
    return _sum_of(s, shapes, gains, static, loads, own, omega, zeta)


def _modes_of(s: Array, modes: ComplexModes) -> tuple[Array, Array, Array]:
    """Each pole's mode, and each mode's ω and ζ."""
    row = np.empty(len(modes.poles), int)
    rows, sides = np.nonzero(modes.pole_index >= 0)
    row[modes.pole_index[rows, sides]] = rows
    own = row[np.abs(s[:, None] - modes.poles).argmin(axis=1)]
    return own, modes.omega, np.where(modes.pole_index[:, 1] >= 0, modes.zeta, np.inf)


def _own_modes(s: Array) -> tuple[Array, Array, Array]:
    """The same with materials, where each real pole is a relaxation."""
    return np.arange(len(s)), np.abs(s), np.where(s.imag == 0, np.inf, -s.real / np.abs(s))


def classical_sum(view: View, excitation: Excitation) -> ModalSum:
    """From the undamped modes, each with its own entry of the modal damping matrix."""
    if isinstance(view.system, RelaxedSystem):
        omega, rates, shapes = _by_strain_energy(view.system)
    else:
        omega, rates, shapes = _undamped_modes(view.system)
    strokes = dense(view.project(stroke_outputs(view.full).weights)).T @ shapes.real
    for damper, stroke in zip(viscous_dampers(view.full), strokes, strict=True):
        rates = rates + (series_damping(damper, 1j * omega).real - damper.c) * stroke**2
    zeta = np.maximum(rates / (2 * omega), 0.0)
    zeta[np.abs(zeta - 1) < _NUDGE] = 1 - _NUDGE
    root = np.sqrt(zeta**2 - 1 + 0j)
    real = np.flatnonzero(zeta > 1)
    own = np.append(np.arange(len(omega)), real)
    poles = np.append(-omega / (zeta + root), -(omega * (zeta + root))[real])
    residues = np.where(zeta > 1, 0.5, 1.0) / (omega * root)
    loads = dense(view.project(excitation.patterns))
    gains = np.append(residues, -residues[real])[:, None] * (shapes.real.T @ loads)[own]
    static = np.zeros((len(shapes), len(excitation)))
    return _sum_of(poles, shapes[:, own], gains, static, loads, own, omega, zeta)


def _undamped_modes(system: System) -> tuple[Array, Array, Array]:
    """Their ω, 2ζω and shapes."""
    solved = analysis(system)
    solved.require_real_modes()
    squares, shapes = solved.basis.eigenvalues, solved.basis.shapes
    if (squares <= 0).any():
        raise ModelError("Without its damping the model has a mode with no period.")
    if solved.modal_form is not None:  # chooses the shapes that share a frequency
        shapes = normal_modes_of(system).basis[:, : len(squares)]
    return np.sqrt(squares), column_dots(shapes, solved.whole_pencil.products(shapes)[1]), shapes


def _by_strain_energy(system: RelaxedSystem) -> tuple[Array, Array, Array]:
    """The same with the materials' storage moduli at the first mode, and their losses as ζ."""
    poles = realization(system).poles
    if not len(first := np.abs(poles[poles.imag > 0])):
        raise ModelError("No mode of the model oscillates.")
    omega, rates, shapes = _undamped_modes(elastic_at(system.source, first.min()))
    strokes, moduli, lags = system.terms
    strains, turns = strokes.T @ shapes, 1j * lags[:, None] * omega
    shares = turns / (1 + turns)
    rates = rates + moduli @ (shares.imag * strains**2) / omega
    return omega, rates, np.vstack([shapes, shares * strains])


def classical_force_factors(system: System, omega: float) -> Array:
    """The share of c × velocity that the shortcut gives each damper: less than 1 on a brace."""
    dampers = viscous_dampers(system)
    return np.array([abs(series_damping(one, 1j * omega)) / (one.c or 1.0) for one in dampers])


def _sum_of(
    poles: Array,
    shapes: Array,
    gains: Array,
    static: Array,
    loads: Matrix,
    owner: Array,
    omega: Array,
    zeta: Array,
) -> ModalSum:
    """`omega` and `zeta` are by mode, and `owner` has each pole's mode."""
    omega, zeta = omega[owner], zeta[owner]
    is_alone = zeta > _APART
    owner = np.where(is_alone, owner.max() + np.cumsum(is_alone), owner)
    omega = np.where(is_alone, 2 * _FIRST_ORDER * np.abs(poles), omega)
    zeta = np.where(is_alone, _FIRST_ORDER, np.maximum(zeta, _LEAST_ZETA))
    poles = np.minimum(poles.real, -_LEAST_ZETA * np.abs(poles)) + 1j * poles.imag
    residues = times(loads.T, shapes).T * gains
    return ModalSum(poles, shapes, gains, static, residues, omega, zeta, owner, is_alone)


def _diagonalized(block: Array) -> tuple[Array, Array]:
    """Eigenvalues and vectors; of a slightly different matrix, if these lack a full set."""
    values, vectors = scipy.linalg.eig(block)
    if np.linalg.cond(vectors) > LARGEST_CONDITION / 10:
        nudge = np.random.default_rng(0).standard_normal(block.shape)
        values, vectors = scipy.linalg.eig(block + _NUDGE * np.abs(values).min() * nudge)
    return values, vectors


def _require_held(poles: Array) -> None:
    modes = command("complex_modes", "analyze")
    if not len(poles):
        raise ModelError("The model has no modes, so a spectrum has nothing to shake.")
    if (growth := poles.real[~is_undamped(poles)].max(initial=0.0)) > 0:
        raise ModelError(
            f"The system is unstable (a pole has real part {growth:.3g}), so no spectrum bounds "
            f"its peaks. {modes} shows which mode grows."
        )
    if not poles.all():
        raise ModelError(
            "No spring holds some motion of the model, so it has no period at which to read a "
            f"spectrum. {modes} shows that motion. Give it a spring, or run histories."
        )
