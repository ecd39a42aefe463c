"""Modal strain energy, the usual shortcut for materials, and who truly damps each mode.

The shortcut takes real modes, each at the storage moduli of its own frequency. A storage modulus
never grows as fast as ω², so the j-th mode has at most one such frequency.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, chains, column_dots, times
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._messages import collected_warnings
from dashpot._model.devices.braces import braced_dampers, series_damping
from dashpot._model.elements import acts_on, direction_matrix
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.materials.material import material_labels
from dashpot._model.materials.moduli import Fractional, Prony
from dashpot._model.system import System, analysis, dof_table, materials_of, stored
from dashpot._modes.complex import ComplexModes
from dashpot._modes.real import real_modes
from dashpot._modes.selection import DEFAULT_COUNT
from dashpot._modes.sparse.damping import SPARE_MODES

_ALL_UP_TO = 100  # DOFs; each mode takes eigensolves of its own
_NEAR = 1.5  # factor on a modulus, within which the shapes at one serve for the other
_MOST_SAMPLES, _MOST_STEPS = 8, 30
_SETTLED = 1e-8
_SLOWEST = 1e-6  # of the frequency at the first moduli: a slower mode only creeps
_UNDAMPED = 1e-12  # loss factor


@dataclass(frozen=True)
class StrainEnergyModes:
    """Real shapes with unit mass, and their viscous damping D, which gives ζ = η / 2."""

    omega: Array
    shapes: Array
    D: Array
    is_all: bool

    @property
    def loss_factor(self) -> Array:
        """The energy that each mode loses in a radian, over the energy that it stores."""
        return np.asarray(self.D.diagonal() / self.omega)


@dataclass(frozen=True)
class _Projection:
    """A basis that makes M, and K at the frequency `omega`, diagonal. No motion in it is rigid."""

    system: System
    omega: float
    basis: Array
    mass: Array
    stiffness: Array

    def modes(self, count: int | None) -> tuple[Array, Array]:
        """The frequencies and coordinates of the lowest modes that have a frequency."""
        parts = np.array([self.basis.T @ (x.K @ self.basis) for x in materials_of(self.system)])
        omega: list[float] = []
        vectors, at = [np.zeros((len(self.mass), 0))], 0
        while at < np.count_nonzero(self.mass) and len(omega) < (count or np.inf):
            frequency, own = self._mode(at, parts)
            if frequency:
                omega += [frequency] * own.shape[1]
                vectors.append(own)
            at += own.shape[1]
        return np.array(omega), np.hstack(vectors)

    def _mode(self, at: int, parts: Array) -> tuple[float, Array]:
        """Solve for a shape and then for its frequency, in turn. Repeated modes come together."""
        omega = first = float(np.sqrt(self.stiffness[at]))
        base = _storage(self.system, self.omega)
        for _ in range(_MOST_STEPS):
            K = np.tensordot(_storage(self.system, omega) - base, parts, 1)
            K += np.diag(self.stiffness + omega**2 * self.mass)
            # In this form rounding is of the mode's own size, however stiff the others are.
            inverse, vectors = scipy.linalg.eigh(np.diag(self.mass), K)
            inverse, vectors = inverse[::-1], vectors[:, ::-1]
            same = at + np.flatnonzero(inverse[at:] >= (1 - _SETTLED) * inverse[at])
            own = vectors[:, same] / np.sqrt(inverse[same])
            x, before = own[:, 0], omega
            omega = self._frequency(self.stiffness @ x**2, parts @ x @ x, _SLOWEST * first)
            if abs(omega - before) <= _SETTLED * omega or omega == _SLOWEST * first == before:
                break
        return omega * (omega > _SLOWEST * first), own

    def _frequency(self, stiffness: float, strains: Array, lowest: float) -> float:
        """The ω at which one shape's strain energy is its kinetic energy."""
        from scipy.optimize import brentq

        base = _storage(self.system, self.omega)

        def surplus(log: float) -> float:
            change = (_storage(self.system, np.exp(log)) - base) @ strains
            return float((stiffness + change) * np.exp(-2 * log) - 1)

        low = np.log(lowest)
        return lowest if surplus(low) <= 0 else float(np.exp(brentq(surplus, low, low + 60)))


def _storage(system: System, omega: float) -> Array:
    return np.array([one.modulus(1j * omega).real for one in materials_of(system)])


def _first_frequency(system: System) -> float:
    """0, unless a material has no stiffness there."""
    laws = [one.modulus for one in materials_of(system)]
    slowest = [max(x.times) for x in laws if isinstance(x, Prony) and not x.static]
    slowest += [x.time for x in laws if isinstance(x, Fractional) and not x.static]
    return 1 / min(slowest, default=np.inf)


def default_count(system: System, count: int | None) -> int | None:
    """How many modes the shortcut is worked out for."""
    return count or (DEFAULT_COUNT if system.n_dofs > _ALL_UP_TO else None)


@stored
def strain_energy_modes(
    system: System, count: int | None
) -> tuple[StrainEnergyModes, StrainEnergyModes | None]:
    """A few more than `count` modes: iterated on frequency and, if that differs, at rest.

    Either way, a mode has the loss moduli of its own frequency.
    """
    if not analysis(system).has_real_modes:
        raise ModelError(
            "M or K is not symmetric, so there are no real modes to give damping ratios to. If "
            "the asymmetry is only rounding, state the precision."
        )
    count, first = count and count + SPARE_MODES, _first_frequency(system)
    with collected_warnings():  # those of the model itself are given by the analysis that asks
        solve = _whole if count is None or system.n_dofs <= max(5 * count, 150) else _sampled
        projection, omega, vectors = solve(system, first, count)
    is_all = solve is _whole and len(omega) < (count or np.inf)
    iterated = _with_damping(system, omega, projection.basis @ vectors, is_all)
    if first or not len(omega) or (_storage(system, omega[-1]) == _storage(system, 0.0)).all():
        return iterated, None
    rows = np.flatnonzero(projection.mass)[: len(omega)]
    static = np.sqrt(projection.stiffness[rows]), projection.basis[:, rows]
    return iterated, _with_damping(system, *static, is_all)


def _projected(system: System, at: float, basis: Array, mass: Array, k: Array) -> _Projection:
    if (k < 0).any():
        raise ModelError("K is not positive, so the modes have no strain energy to share out.")
    return _Projection(system, at, basis[:, k > 0], mass[k > 0], k[k > 0])


def _whole(system: System, first: float, count: int | None) -> tuple[_Projection, Array, Array]:
    modes = analysis(elastic_at(system, first)).basis
    mass = np.append(np.ones(len(modes.eigenvalues)), 0 * modes.static_signs)
    stiffness = np.append(modes.eigenvalues, modes.static_signs)
    projection = _projected(system, first, np.hstack([modes.shapes, modes.static]), mass, stiffness)
    return projection, *projection.modes(count)


def _sampled(system: System, first: float, count: int | None) -> tuple[_Projection, Array, Array]:
    """On the lowest modes at a few frequencies, which are added until each mode is near one."""
    assert count is not None
    elastic, sampled = elastic_at(system, first), [first]
    space, asked = Subspace(analysis(elastic).shifted), count
    for _ in range(_MOST_SAMPLES):
        found = real_modes(elastic, count=asked)
        space.include(found.shapes)
        ritz = space.ritz()
        basis = space.expanded(ritz.coordinates)
        projection = _projected(system, first, basis, ritz.mass, ritz.stiffness)
        omega, vectors = projection.modes(count)
        if len(omega) < count and asked == count:  # rigid modes, or those that only creep
            asked += count - len(omega)
            continue
        if not system.materials or not len(omega):  # one modulus on all of K changes no shape
            break
        logs = [np.log([_storage(system, w) + 1e-300 for w in ws]) for ws in (omega, sampled)]
        gaps = np.abs(logs[0][:, None] - logs[1]).max(axis=2).min(axis=1)
        if gaps.max() <= np.log(_NEAR) * (1 + (len(sampled) > 1)):
            break
        sampled.append(float(omega[gaps.argmax()]))
        elastic = elastic_at(system, sampled[-1])
    return projection, omega, vectors


def _strokes(system: System, shapes: Array) -> Array:
    """(braced damper, shape)."""
    places = [acts_on(one) for one in braced_dampers(system)]
    return times(direction_matrix(places, dof_table(system)).T, shapes)


def _with_damping(system: System, omega: Array, shapes: Array, is_all: bool) -> StrainEnergyModes:
    """Between two modes, a part counts with the geometric mean of its damping at each."""
    D = shapes.T @ analysis(system).pencil.products(shapes)[1]
    for one in materials_of(system):
        weighted = shapes * np.sqrt(one.modulus(1j * omega).imag / omega)
        D += weighted.T @ (one.K @ weighted)
    for damper, stroke in zip(braced_dampers(system), _strokes(system, shapes), strict=True):
        D += np.outer(*[stroke * np.sqrt(series_damping(damper, 1j * omega).real)] * 2)
    D = (D + D.T) / 2
    for run in chains(np.diff(omega) <= _SETTLED * omega[1:]):
        rotation = np.linalg.eigh(D[run, run])[1]
        shapes[:, run], D[:, run] = shapes[:, run] @ rotation, D[:, run] @ rotation
        D[run] = rotation.T @ D[run]
    is_damped = np.abs(D.diagonal()) > _UNDAMPED * omega
    return StrainEnergyModes(omega, shapes, D * np.outer(is_damped, is_damped), is_all)


def damping_shares(system: System, modes: ComplexModes) -> dict[str, Array]:
    """Each material's share, and any viscous one, of each row's decay; NaN where there is none.

    The imaginary part of xᴴ Q(s) x = 0 splits the rate of decay exactly, with a term for each.
    """
    rows = np.flatnonzero(modes.damped_omega > 0)
    s, x = modes.poles[modes.pole_index[rows, 0]], modes.shapes[:, rows]
    materials = materials_of(system)
    terms = [one.modulus(s).imag * column_dots(x.conj(), times(one.K, x)).real for one in materials]
    names = list(material_labels(materials))
    inertia, forces, elastic = analysis(system).pencil.products(x)
    work = column_dots(x.conj(), forces)  # its imaginary part is gyroscopic, and dissipates nothing
    viscous = s.imag * work.real * (np.abs(work.real) > _UNDAMPED * np.abs(work))
    for damper, stroke in zip(braced_dampers(system), _strokes(system, x), strict=True):
        viscous += (s * series_damping(damper, s)).imag * np.abs(stroke) ** 2
    if viscous.any():
        names, terms = [*names, "viscous"], [*terms, viscous]
    if not analysis(system).has_real_modes:
        names.append("unsymmetric terms")
        terms.append((s**2 * 1j * column_dots(x.conj(), inertia).imag).imag)
        terms[-1] += column_dots(x.conj(), elastic).imag
    total, shares = np.sum(terms, axis=0), np.full((len(terms), len(modes.omega)), np.nan)
    is_damped = np.abs(total) > _UNDAMPED * np.abs(s**2 * column_dots(x.conj(), inertia))
    shares[:, rows[is_damped]] = np.array(terms)[:, is_damped] / total[is_damped]
    labels = [f"{x} ({at + 1})" if names.count(x) > 1 else x for at, x in enumerate(names)]
    return dict(zip(labels, shares, strict=True))
