"""Each form of the Lagrangian in numbers. States are (dof, time) and forces (dof, time) or None."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy.linalg
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from dashpot._linalg.arrays import EPS, Array, Matrix, column_dots, dense, unit_diagonal_scale
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Factor
from dashpot._mechanics.lagrangian.helmholtz import Multiplier, singular_mass_error
from dashpot._mechanics.modal_state import States, magnified, modal_map
from dashpot._messages import warn
from dashpot._model.system import System, analysis

_TRUSTED = 1e-3  # the largest bound on the noise, as a share of the terms that make up a value
_NO_NOISE = np.zeros((1, 1))


def _overflow_marked(values: Array) -> Array:
    """Infinity for whatever overflowed on the way, so that NaN can stand for noise alone."""
    return np.where(np.isfinite(values), values, np.inf)


def _without_noise(values: Array, noise: Array, size: Array, t: Array) -> Array:
    """NaN, with a warning, at the times when magnified rounding may be a real part of the value."""
    is_lost = (noise > _TRUSTED * size) | (~np.isfinite(noise) & np.isfinite(size))
    if is_lost.any():
        first = t[is_lost][np.abs(t[is_lost]).argmin()]
        warn(
            f"{is_lost.sum()} of {len(t)} values are NaN, the first at t = {first:.6g}: there a "
            "strongly damped motion is lost in the rounding of the state, which exp(d t) would "
            'magnify. Use earlier times, or form="bateman", which has no exponential.'
        )
    return np.where(is_lost, np.nan, _overflow_marked(values))


class ModalValues:
    """The sum over modes of ½ exp(d t) ((y' + g y)² − (λ − g²) y²), with g = d/2 or 0."""

    def __init__(
        self, system: System, count: int | None, *, is_shifted: bool, is_decoupled: bool
    ) -> None:
        self._map, self._is_decoupled = modal_map(system, count), is_decoupled
        modes, self._d = self._map.decoupling, self._map.damping
        m, n = len(self._d), len(modes.dofs)
        self._g = self._d / 2 if is_shifted else 0 * self._d
        self._stiffness = self._map.stiffness - self._g**2
        self._rows, self._columns = modes.inverse_transform[:m, :n], modes.transform[:n, :m]
        self._slip, self._load = np.vsplit(modes.load_matrix, 2)

    def _grown(self, states: States) -> list[Array]:
        """y, y' and the noise in each, all times exp(d t / 2)."""
        if self._is_decoupled:
            found = [states.q, states.v, _NO_NOISE, _NO_NOISE]
        else:
            modal = self._map(states)
            found = [modal.y, modal.rate, modal.y_noise, modal.rate_noise]
        return [self._grow(values, states.t) for values in found]

    def _grow(self, values: Array, t: Array) -> Array:
        return magnified(values, self._d * t / 2)

    def _forces(self, force: Array | None, t: Array) -> tuple[Array, Array]:
        if force is None:
            return _NO_NOISE, _NO_NOISE
        return self._grow(self._slip @ force, t), self._grow(self._load @ force, t)

    def _warn_if_transformed(self, states: States) -> None:
        """y may be exact, or may carry the rounding of q: only the user knows, so it is kept."""
        if not self._is_decoupled:
            return
        q, v = np.vsplit(self._map.decoupling.transform @ np.vstack([states.q, states.v]), 2)
        modal, rates = self._map(replace(states, q=q, v=v)), self._map.rates[:, None]
        size = np.abs(states.v) + rates * np.abs(states.q)
        noise = np.where(size > 0, modal.rate_noise + rates * modal.y_noise, 0.0)
        noise, size = (self._grow(x, states.t).max(axis=0) for x in (noise, size))
        if (is_noise := noise > _TRUSTED * size).any():
            warn(
                f"From t = {states.t[is_noise][0]:.6g} a strongly damped y is far smaller than "
                "the others. If y was transformed from q, exp(d t) magnifies its rounding and the "
                "values are noise; they stand if each y was computed on its own."
            )

    def lagrangian(self, states: States, force: Array | None) -> Array:
        """L(q, v, t)."""
        self._warn_if_transformed(states)
        y, rate, y_noise, rate_noise = self._grown(states)
        slip, load = self._forces(force, states.t)
        u, u_noise = rate + self._g * y, rate_noise + np.abs(self._g) * y_noise
        # Expanded, because the squares above cancel for a strongly overdamped mode.
        own = rate * (rate / 2 + self._g * y) + (self._g**2 - self._stiffness) * y * y / 2
        values = (own + y * load - rate * slip).sum(axis=0)
        k = np.abs(self._stiffness)
        size = (u * u + k * y * y) / 2 + np.abs(y * load)
        noise = u_noise * (np.abs(u) + u_noise) + y_noise * (k * (np.abs(y) + y_noise) + abs(load))
        return _without_noise(values, noise.sum(axis=0), size.sum(axis=0), states.t)

    def momentum(self, states: States, force: Array | None) -> Array:
        """∂L/∂v."""
        self._warn_if_transformed(states)
        y, rate, y_noise, rate_noise = self._grown(states)
        u = rate + self._g * y - self._forces(force, states.t)[0]
        modal = self._grow(u, states.t)
        if self._is_decoupled:
            return _overflow_marked(modal)
        noise = self._grow(rate_noise + np.abs(self._g) * y_noise, states.t)
        size = self._grow(np.abs(rate) + self._map.rates[:, None] * np.abs(y), states.t)
        return _without_noise(self._rows.T @ modal, noise.max(axis=0), size.max(axis=0), states.t)

    def hamiltonian(self, states: States, force: Array | None) -> Array:
        """H(q, p, t), with p in the place of v."""
        p, p_noise, t = states.v, _NO_NOISE, states.t
        if not self._is_decoupled:
            # The strongly damped modes swamp the others in p, as the weakly damped ones do in q.
            level = 16 * EPS + states.rounding.relative
            p, p_noise = self._columns.T @ p, level * np.abs(self._columns.T) @ np.abs(p)
        at_rest = replace(states, v=np.zeros_like(states.q))
        self._warn_if_transformed(at_rest)
        y, _, y_noise, _ = self._grown(at_rest)
        p, p_noise = self._grow(p, -t), self._grow(p_noise, -t)
        slip, load = self._forces(force, t)
        u, g, k = p + slip, np.abs(self._g), np.abs(self._stiffness)
        values = u * (u / 2 - self._g * y) + y * (self._stiffness * y / 2 - load)
        size = (u * u + k * y * y) / 2 + np.abs(y) * (np.abs(load) + g * np.abs(u))
        reach_u, reach_y = np.abs(u) + p_noise, np.abs(y) + y_noise
        noise = p_noise * (reach_u + g * reach_y) + y_noise * (
            g * reach_u + k * reach_y + abs(load)
        )
        return _without_noise(values.sum(axis=0), noise.sum(axis=0), size.sum(axis=0), t)

    def undamped_coordinates(self, states: States) -> Array:
        """w = exp(A t / 2) q."""
        self._warn_if_transformed(states)
        y, _, noise, _ = self._grown(states)
        if self._is_decoupled:
            return _overflow_marked(y)
        return _without_noise(self._columns @ y, noise.max(axis=0), np.abs(y).max(axis=0), states.t)


class MultipliedValues:
    """½ uᵀW u − ½ qᵀW P q, with u = v + A q / 2 and the W that passed the Helmholtz test."""

    def __init__(self, found: Multiplier) -> None:
        self._found = found

    @cached_property
    def _modes(self) -> tuple[Array, Array, Array] | None:
        rates, vectors = np.linalg.eig(self._found.A)
        return (rates, vectors, np.linalg.inv(vectors)) if np.linalg.cond(vectors) < 1e3 else None

    def _flowed(self, x: Array, t: Array, *, transpose: bool = False) -> tuple[Array, Array]:
        """exp(A t / 2) x, and a bound on the norm of the rounding in it."""
        A = self._found.A.T if transpose else self._found.A
        if self._modes is not None:
            rates, vectors, inverse = self._modes
            vectors, inverse = (inverse.T, vectors.T) if transpose else (vectors, inverse)
            moved = (vectors @ (np.exp(rates[:, None] * t / 2) * (inverse @ x))).real
            gain = np.exp(rates.real[:, None] * t / 2).max(axis=0) * np.abs(inverse).max()
        else:
            moved, gain = np.empty_like(x), np.empty(len(t))
            for column, time in enumerate(t):
                flow = scipy.linalg.expm(A * time / 2)
                moved[:, column], gain[column] = flow @ x[:, column], np.abs(flow).max()
        return moved, 16 * len(A) * EPS * gain * np.abs(x).max(axis=0)

    def _halfway(self, x: Array, t: Array, *, transpose: bool = False) -> tuple[Array, Array]:
        """F x for a factor F of W = FᵀS F; a scalar one magnifies no rounding."""
        if self._found.rate is None:
            return self._flowed(x, t, transpose=transpose)
        return magnified(x, self._found.rate * t / 2), np.zeros(len(t))

    def _trusted(self, states: States, values: Array, *moved: tuple[Array, Array]) -> Array:
        """Judge vectors of one unit together, since one of them may be passing through zero."""
        noise = np.max([noise for _, noise in moved], axis=0)
        size = np.max([np.abs(x).max(axis=0) for x, _ in moved], axis=0)
        noise = noise * (1 + states.rounding.relative / (16 * EPS))
        return _without_noise(values, noise, size, states.t)

    def _potential(self, x: Array, t: Array, force: Array | None) -> tuple[Array, Array, Array]:
        """½ xᵀW P x − xᵀW M⁻¹f, then F x and its noise in the unit of a velocity."""
        found = self._found
        pull = found.P @ x / 2 - (0 if force is None else found.load @ force)
        (w, noise), pace = self._halfway(x, t), np.sqrt(np.abs(found.P).max())
        return column_dots(w, found.S @ self._halfway(pull, t)[0]), pace * w, pace * noise

    def _velocity(self, states: States) -> tuple[Array, Array]:
        found = self._found
        u = found.to_scaled @ states.v + found.A @ (found.to_scaled @ states.q) / 2
        return self._halfway(u, states.t)

    def lagrangian(self, states: States, force: Array | None) -> Array:
        """L(q, v, t)."""
        potential, w, w_noise = self._potential(self._found.to_scaled @ states.q, states.t, force)
        u, noise = self._velocity(states)
        values = column_dots(u, self._found.S @ u) / 2 - potential
        return self._trusted(states, values, (u, noise), (w, w_noise))

    def momentum(self, states: States, force: Array | None) -> Array:
        """∂L/∂v."""
        u, noise = self._velocity(states)
        p, p_noise = self._halfway(self._found.S @ u, states.t, transpose=True)
        p_noise = p_noise * (1 + noise / (16 * EPS * np.abs(u).max(axis=0) + 1e-300))
        return self._trusted(states, self._found.to_scaled.T @ p, (p, p_noise))

    def hamiltonian(self, states: States, force: Array | None) -> Array:
        """H(q, p, t), with p in the place of v."""
        found = self._found
        x, p = found.to_scaled @ states.q, found.from_scaled.T @ states.v
        potential, w, w_noise = self._potential(x, states.t, force)
        u, noise = self._halfway(p, -states.t, transpose=True)
        values = column_dots(u, np.linalg.solve(found.S, u)) / 2 - column_dots(p, found.A @ x) / 2
        return self._trusted(states, values + potential, (u, noise), (w, w_noise))

    def undamped_coordinates(self, states: States) -> Array:
        """w = exp(A t / 2) q."""
        w, noise = self._flowed(self._found.to_scaled @ states.q, states.t)
        return self._trusted(states, self._found.from_scaled @ w, (w, noise))


class BatemanValues:
    """r'ᵀM q' + ½ (r'ᵀC q − rᵀC q') − rᵀK q + rᵀf, for the stacked [q; r]."""

    def __init__(self, system: System) -> None:
        self._system = system

    @cached_property
    def _damping(self) -> Matrix:
        """C, with a large system's modal damping left as factors."""
        system = self._system
        if not analysis(system).is_large or (modal := analysis(system).pencil.modal) is None:
            return system.C
        shape = (system.n_dofs, system.n_dofs)

        def apply(x: Array) -> Array:
            return modal.apply(x.reshape(shape[0], -1))

        factors = LinearOperator(shape, apply, apply, apply, float, apply)
        return aslinearoperator(analysis(system).explicit.C) + factors

    @cached_property
    def _sparse_mass(self) -> Factor:
        M = self._system.M
        try:
            factor = factorise(M, is_symmetric=analysis(self._system).explicit.has_symmetric_mass)
        except np.linalg.LinAlgError:
            raise singular_mass_error() from None
        # Rounding can let a singular M through; then a solve is enormous.
        scale = unit_diagonal_scale(M.diagonal())[:, None]
        probe = np.random.default_rng(0).standard_normal((len(scale), 1))
        if not np.abs(factor.solve(probe / scale) / scale).max() < 1e11:
            raise singular_mass_error()
        return factor

    def _velocities(self, momenta: Array) -> Array:
        if analysis(self._system).is_large:
            return self._sparse_mass.solve(momenta)
        M = dense(self._system.M)
        rows, columns = equilibrate(np.abs(M))
        scaled = M * rows[:, None] * columns
        if not np.linalg.cond(scaled) < 1e12:
            raise singular_mass_error()
        return np.asarray(columns[:, None] * np.linalg.solve(scaled, rows[:, None] * momenta))

    def _potential(self, q: Array, r: Array, force: Array | None) -> Array:
        return column_dots(r, self._system.K @ q - (0 if force is None else force))

    def lagrangian(self, states: States, force: Array | None) -> Array:
        """L([q; r], [q'; r'], t)."""
        (q, r), (v, s) = np.vsplit(states.q, 2), np.vsplit(states.v, 2)
        M, C = self._system.M, self._damping
        values = column_dots(s, M @ v + C @ q / 2) - column_dots(r, C @ v) / 2
        return _overflow_marked(values - self._potential(q, r, force))

    def momentum(self, states: States, force: Array | None) -> Array:
        """The momenta of q, then those of r."""
        (q, r), (v, s) = np.vsplit(states.q, 2), np.vsplit(states.v, 2)
        M, C = self._system.M, self._damping
        return _overflow_marked(np.vstack([M.T @ s - C.T @ r / 2, M @ v + C @ q / 2]))

    def hamiltonian(self, states: States, force: Array | None) -> Array:
        """H = r'ᵀM q' + rᵀK q − rᵀf, with the momenta in the place of the velocities."""
        (q, r), (of_q, of_r) = np.vsplit(states.q, 2), np.vsplit(states.v, 2)
        C = self._damping
        v = self._velocities(of_r - C @ q / 2)
        return _overflow_marked(column_dots(of_q + C.T @ r / 2, v) + self._potential(q, r, force))
