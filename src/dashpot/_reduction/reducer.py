"""A basis for the response to given loads, which grows from one factorisation."""

from contextlib import suppress
from functools import cached_property

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense, padded
from dashpot._linalg.dense.undamped import undamped_basis
from dashpot._linalg.sparse.condensation import Condensation
from dashpot._linalg.sparse.damped_krylov import DampedKrylov, flexible_rates, is_held
from dashpot._linalg.sparse.lowest_modes import starts_from_dampers
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._messages import advice, collected_warnings, listed
from dashpot._model.damping.laws import law_of
from dashpot._model.devices.braces import with_inner_nodes
from dashpot._model.elements import is_dashpot
from dashpot._model.reduced_system import projected_dampers
from dashpot._model.system import System, analysis, materials_of, plain_damping, viscous_dampers
from dashpot._model.view import ReducedView
from dashpot._modes.sparse.projection import FEW_DAMPERS, clear_rigid_damping, project
from dashpot._reduction.materials import with_materials
from dashpot._reduction.residuals import Band, Residuals

_RIGID = 6  # random vectors that catch a free body's motions before any load does
_CHEAP_FACTOR = 10**6  # entries of K, up to which a second factorisation pays
_STRAY = 1e-7  # share of a shape whose mass is lost in rounding


class Reducer:
    """Holds `shapes` and `motions` exactly, and the deflections under `loads` and the dampers.

    Each step of `grow` matches one more term of the response's series. The first `n_starts`
    motions are initial states. A basis that may grow long needs a `condensation`. With materials
    it grows by residuals instead, over the `band` if the response has one.
    """

    def __init__(
        self,
        system: System,
        shapes: Array,
        loads: Array,
        motions: Array,
        n_starts: int = 0,
        condensation: Condensation | None = None,
        band: Band | None = None,
    ) -> None:
        _require_held_at_rest(system)
        if law_of(system.damping).needs_modes:
            analysis(system).require_real_modes()
        self.system, shared = system, analysis(system).shifted
        self._space = space = Subspace(shared, condensation)
        pencil, terms = space.pencil, space.pencil.dampers
        if loads[shared.constraints.rows].any():
            raise ModelError(
                "A load acts on a Lagrange multiplier, and a reduced model leaves those out. "
                "Load the DOFs that it ties."
                + advice(" frequency_response(method='direct') takes it.")
            )
        # The model's own dampers come first, before the terms that were found in its C.
        n_few = next(n for n in (len(terms), len(system.dampers), 0) if n <= FEW_DAMPERS)
        self.loads = _nonzero(np.hstack([loads, pencil.M @ motions]))
        # The pencil does not hold a damper on a brace, so its force is one more load.
        is_braced = np.flatnonzero([not is_dashpot(one) for one in system.dampers])
        self._sources = np.hstack([self.loads, dense(terms.directions[:, is_braced])])
        dashpots = dense(terms.directions[:, np.setdiff1d(np.arange(n_few), is_braced)])
        self._named = np.hstack([self._sources, _nonzero(dashpots)])
        self._last = np.zeros((pencil.size, 0))
        self._driving = self._named
        self._damped: DampedKrylov | None = None
        given = shapes
        if not shapes.size and pencil.has_real_modes and self._named.size:
            # Found apart: random vectors left in the basis would spoil the series of the loads.
            shapes = self._survey.expanded(_rigid_coordinates(self._survey))
        elif not shapes.size:
            forces = space.random_forces(min(_RIGID, pencil.size))
            space.grow(1, loads=forces)
            self._driving = np.hstack([self._named, forces])
        self._released = _nonzero(pencil.products(motions[:, :n_starts])[1])
        space.grow(1, loads=shared.loads_for(shapes))
        start = np.hstack([self._named, _nonzero(shared.loads_for(motions))])
        n_rigid = _rigid_coordinates(space).shape[1]
        # Any rigid motion that is still missing swamps the first deflections.
        if space.grow(1, loads=start) and _rigid_coordinates(space).shape[1] > n_rigid:
            space.grow(1, loads=start)
        if condensation and 0 < len(nodes := condensation.driven) <= FEW_DAMPERS:
            # A series only nears the motion of a brace's node alone, which has exactly no mass.
            space.include(condensation.enforced(1.0 * (np.arange(pencil.size)[:, None] == nodes)))
        self.residuals: Residuals | None = None
        if materials := materials_of(system):
            strained = [one.K @ motions[:, :n_starts] for one in materials]
            driving = np.hstack([self._sources, self._released, *strained, pencil.M @ given])
            self.residuals = Residuals(system, space, _nonzero(driving), band)

    @cached_property
    def _survey(self) -> Subspace:
        """A rough basis of the lowest modes, which holds every rigid-body one."""
        space = Subspace(self._space.shifted)
        space.grow(2, n_random=min(_RIGID, space.pencil.size))
        return space

    @property
    def size(self) -> int:
        """The number of vectors."""
        return self._space.size

    def grow(self, count: int) -> None:
        """Add about `count` vectors."""
        space, pencil = self._space, self._space.pencil
        if self.residuals:
            # Modal damping acts on the modes at rest, which only the series finds.
            n_at_rest = count // 3 * law_of(self.system.damping).needs_modes
            self.residuals.grow(count - n_at_rest)
            if not (count := n_at_rest):
                return
        is_coupled = pencil.plain is not None or pencil.dampers.coefficients.any()
        # A costly factor solves a block of loads, one from each damper, nearly as fast as one.
        is_block_faster = pencil.K.nnz > _CHEAP_FACTOR and starts_from_dampers(pencil)
        if self._sources.size and is_coupled and not is_block_faster:
            self._damped = self._damped or self._damped_series()
            self._damped.grow(count)
            return
        if not self._last.size:
            # The inertia of the static deflections, which the basis already holds.
            balanced = space.without_inertia(self._driving)
            self._last = space.pencil.M @ space.shifted.factor.solve(balanced)
        width = max(self._last.shape[1], 1)
        if added := space.grow(max(-(-count // width), 2), loads=self._last):
            newest = np.eye(space.size)[:, -min(width, added) :]
            self._last = space.pencil.M @ space.expanded(newest)

    def _damped_series(self) -> DampedKrylov:
        """An expansion amid the low modes takes a quarter fewer vectors than one about zero."""
        is_shifted = self._space.pencil.K.nnz <= _CHEAP_FACTOR or not is_held(self._survey)
        loads = np.hstack([self._sources, self._released])
        rate = float(np.median(flexible_rates(self._survey)))
        return DampedKrylov(self._space, loads, rate, is_shifted=is_shifted)

    def reduced(self) -> ReducedView:
        """The projection on the basis as it stands, with no error estimate yet."""
        system, space, count = self.system, self._space, len(self.system.dampers)
        # The model's own dampers are projected apart, to keep their order and names.
        projection = project(system, space, first_damper=count)
        small, coordinates = projection.system, projection.coordinates
        pencil = space.pencil
        if pencil.has_symmetric_mass and not (pencil.has_real_modes or pencil.bounds[:, 0].all()):
            with suppress(ModelError), collected_warnings():
                small, coordinates = _massless_apart(small, coordinates)
        basis = space.expanded(coordinates)
        directions = analysis(system).explicit.dampers.directions
        static = np.flatnonzero(~small.M.any(axis=0))
        stray = _still_masses(space, basis, static)
        coupling = np.array((directions.T @ basis).T)
        noise = np.outer(stray, abs(directions).T @ space.weights**-0.5)
        coupling[static] *= (np.abs(coupling[static]) > noise).any(axis=0)
        if len(rigid := np.flatnonzero(~small.K.any(axis=0))):
            own = analysis(system).explicit
            clear_rigid_damping(own, own.dampers, basis[:, rigid], rigid, coupling, None)
        plain = _coupling_matrix(small)
        if plain is not None and len(static) and not pencil.beta:
            reached = basis[np.ix_(pencil.coupling_bound > 0, static)].any(axis=0)
            plain = np.array(plain)
            plain[static[~reached]] = plain[:, static[~reached]] = 0.0
        with collected_warnings():
            small = small.replace(
                C=plain,
                damping=small.damping,
                dampers=projected_dampers(viscous_dampers(system), coupling[:, :count]),
                dofs=[f"y{number + 1}" for number in range(small.n_dofs)],
                title=system.title,
            )
        with collected_warnings() as warnings:
            space.warn_of_rounding()
        small = with_inner_nodes(with_materials(small, system, basis))
        basis = padded(basis.T, small.n_dofs).T
        return ReducedView(system, small, basis, self._named, warnings=tuple(warnings))


def _require_held_at_rest(system: System) -> None:
    """A basis is told apart into its modes at rest, and such a DOF has no place in them."""
    pencil = analysis(system).explicit
    for term in pencil.materials:
        is_loose = (term.K.diagonal() != 0) & ~pencil.bounds.any(axis=1)
        if loose := [system.dofs[at] for at in np.flatnonzero(is_loose).tolist()]:
            raise ModelError(
                f"Only a material with a static modulus of 0 holds {listed(loose)}, so the model "
                "cannot be reduced. Give each such DOF its mass, or the material a small static "
                "modulus."
            )


def first_motions(system: System, loads: Array, influences: Array) -> Array:
    """How the model starts to move under the ground's motions and, if lumped, under the forces.

    With M⁻¹ f in the basis, a sudden force moves only its own mass.
    """
    M = analysis(system).shifted.pencil.M
    if M.count_nonzero() != np.count_nonzero(mass := M.diagonal()):
        return influences
    return np.hstack([influences, loads / np.where(mass == 0, np.inf, mass)[:, None]])


def _coupling_matrix(small: System) -> Array | None:
    """The dampers and the plain C, added up."""
    plain = None if plain_damping(small) is None else dense(plain_damping(small))
    if not small.dampers:
        return plain
    return np.asarray(
        dense(analysis(small).explicit.dampers.matrix()) + (0 if plain is None else plain)
    )


def _massless_apart(small: System, coordinates: Array) -> tuple[System, Array]:
    """For an unsymmetric K: coordinates in which M is 1 or exactly 0, and not its rounding."""
    M, K, plain = dense(small.M), dense(small.K), _coupling_matrix(small)
    if not K.any(axis=0).all():
        return small, coordinates  # rotating would blur the rigid motions
    modes = undamped_basis(M, (K + K.T) / 2)
    rotation = np.hstack([modes.shapes, modes.static, modes.loose])
    M = np.diag(1.0 * (np.arange(len(M)) < len(modes.eigenvalues)))
    C = None if plain is None else rotation.T @ plain @ rotation
    rotated = small.replace(
        M=M, K=rotation.T @ K @ rotation, C=C, damping=small.damping, dampers=()
    )
    return rotated, coordinates @ rotation


def _still_masses(space: Subspace, basis: Array, static: Array) -> Array:
    """Clear the massless columns' stray motion of the masses, and give each one's noise level.

    A damper that felt such motion would add a pole so fast that it swamps the accelerations.
    """
    scaled = np.abs(basis[:, static]) * np.sqrt(space.weights)[:, None]
    stray = _STRAY * np.linalg.norm(scaled, axis=0)
    basis[:, static] *= (scaled > stray) | (space.pencil.bounds[:, :1] == 0)
    return np.asarray(stray)


def _rigid_coordinates(space: Subspace) -> Array:
    """The modes in a basis that only the shift of its factor holds."""
    if not (space.size and space.pencil.has_real_modes):
        return np.zeros((space.size, 0))
    ritz = space.ritz()
    return ritz.coordinates[:, (ritz.mass > 0) & (np.abs(ritz.stiffness) <= space.shift**2)]


def _nonzero(columns: Array) -> Array:
    return columns[:, columns.any(axis=0)]
