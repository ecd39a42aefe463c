"""The structure as an absorber sees it: two transfer functions, as sums over the poles."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array
from dashpot._linalg.tolerances import SAME_POLE
from dashpot._model.system import System, analysis
from dashpot._modes.complex import complex_modes
from dashpot._response.random.poles import PoleSum, is_undamped
from dashpot._response.realization.build import Realization, realization

_WORST_BASIS = 1e4  # condition number up to which a block is diagonalised
_RING = np.exp(2j * np.pi * (np.arange(8) + 0.5) / 8)
_RING_RADIUS = 0.03  # share of the distance to the band; the error is its eighth power
_TOLERANCE = 1e-6
_CANCELLED = 1e-9  # share of the terms of a sum
_CACHED_ENTRIES = 12_000  # lines times poles in one block, which then stays in the cache

Band = tuple[float, float]  # rad/s


@dataclass(frozen=True)
class Host:
    """The DOF's displacement under a unit force there (column 0) and under the load (column 1).

    Each is static + Σ residues / (s − poles), conjugates included.
    """

    poles: Array
    residues: Array  # (pole, 2)
    static: Array  # (2,): the flexibility of a DOF without mass
    band: Band
    is_resonant: bool  # an undamped mode in the band shows, so the bare response is infinite
    n_hidden: int  # undamped frequencies whose modes stand still at the DOF
    is_acceleration: bool = False  # column 1 is then the absolute acceleration

    def at(self, base: Array, offset: Array) -> Array:
        """(line, 2) at ω = base + offset. Kept apart, they resolve a peak narrower than eps·ω."""
        centres, squared_decays, of_decay, of_gap = self._in_real_numbers
        sums, rows = np.empty((len(base), 4)), _CACHED_ENTRIES // (len(centres) + 1) + 1
        for first in range(0, len(base), rows):
            block = slice(first, first + rows)
            gaps = base[block, None] - centres
            gaps += offset[block, None]
            weights = gaps * gaps
            weights += squared_decays
            gaps *= np.reciprocal(weights, out=weights)
            sums[block] = weights @ of_decay + gaps @ of_gap
        return np.asarray(self.static + sums.view(complex))

    @cached_property
    def _in_real_numbers(self) -> tuple[Array, Array, Array, Array]:
        """r / (a + iy) is (r a − i r y) / (a² + y²), which needs no slow complex division."""
        decays = np.where(self.poles.real == 0, 1e-60 * np.abs(self.poles), -self.poles.real)
        of_decay, of_gap = (
            np.ascontiguousarray(factor * self.residues, dtype=complex).view(float)
            for factor in (decays[:, None], -1j)
        )
        return self.poles.imag.copy(), decays**2, of_decay, of_gap


def host_of(system: System, loads: Array, band: Band, label: str) -> Host:
    """`loads` holds the unit force at the DOF called `label`, and the excitation."""
    all_poles = complex_modes(system).poles
    if (growing := all_poles[(all_poles.real > 0) & ~is_undamped(all_poles)]).size:
        raise ModelError(
            f"The structure is unstable (it has the pole {growing[0]:.6g}), so it has no steady "
            "response to tune for. complex_modes shows the mode."
        )
    model, readout = realization(system), loads[:, :1]
    static = model.static(readout, loads)
    if any(term.any() for term in static[1:]):
        raise ModelError(f"{label} is a constraint force, not a motion. Choose a DOF that moves.")
    moduli = np.abs(all_poles[all_poles != 0])
    slowest = float(moduli.min()) if len(moduli) else band[0] or 1.0
    reached, driven = (PoleSum(system, readout, loads[:, [j]]).resonances() for j in (0, 1))
    hidden, is_resonant = [], False
    for (omega, reach), (_, drive) in zip(reached, driven, strict=True):
        is_reached, is_driven = reach[0, 0], drive[0, 0]
        if not (is_reached or is_driven):
            hidden.append(omega)
        elif band[0] <= omega <= band[1]:
            _require_curable(omega, is_reached, label)
            is_resonant |= bool(is_driven)

    poles, residues = _fractions(model, loads, band[0] or slowest, slowest, hidden)
    host = Host(
        poles,
        residues,
        static[0][0] if static else np.zeros(2),
        band,
        is_resonant,
        int(np.count_nonzero(hidden)),
    )
    _check(host, model, loads, max(band[0], slowest))
    return host


def accelerating(host: Host, carried: float, label: str) -> Host:
    """The host with its absolute acceleration under the load, of which the ground's is `carried`.

    s² r / (s − p) = r s + r p + r p² / (s − p), and on a mass the terms r s add up to nothing.
    """
    reach, drive = host.residues.T
    if host.static[0] or abs(reach.sum()) > _TOLERANCE * np.abs(reach).sum():
        raise massless_error(label)
    terms = drive * host.poles
    static = float(terms.sum().real) + carried
    static *= abs(static) > _CANCELLED * np.abs(terms).sum()
    residues = np.column_stack([reach, terms * host.poles])
    return replace(host, residues=residues, static=np.array([0.0, static]), is_acceleration=True)


def massless_error(label: str) -> ModelError:
    """Why the acceleration of this DOF cannot be tuned for."""
    return ModelError(
        f"{label} has no mass of its own, so its acceleration follows any force at once and has no "
        "bound. Choose a DOF with mass, or give it its real mass."
    )


def require_held(system: System, loads: Array, label: str) -> None:
    """Refuse a DOF that only a law with no static modulus holds, which its series hides."""
    if analysis(system).has_real_modes:
        basis = analysis(system).basis
        shares = np.abs(loads.T @ basis.shapes).prod(axis=0)
        if (shares[basis.eigenvalues == 0] > _CANCELLED * shares.max()).any():
            _require_curable(0.0, True, label)


def _require_curable(omega: float, is_reached: bool, label: str) -> None:
    if omega == 0:
        raise ModelError(
            f"The structure is free to move at {label}, so its displacement is infinite at 0 Hz "
            "with any absorber. Choose a flexible mode with mode=, or give band_hz."
        )
    if not is_reached:
        raise ModelError(
            f"The undamped mode at {omega / (2 * np.pi):.6g} Hz shows at {label}, but no force "
            "there can reach it, so the objective is infinite with any absorber. Give the "
            "structure some damping, choose another DOF, or leave the mode out with band_hz."
        )


def _fractions(
    model: Realization, loads: Array, lowest: float, slowest: float, hidden: list[float]
) -> tuple[Array, Array]:
    """Distinct poles with their residues, without those that do not show."""
    shapes, gains = model.shapes(loads[:, :1])[0], model.gains(loads) / 2
    count = len(model.poles)
    parts = [(model.poles.astype(complex), shapes[:count, None] * gains[:count])]
    for at, block in zip(model.block_slices, model.blocks, strict=True):
        values, vectors = np.linalg.eig(block)
        centre = values.mean()
        is_rigid = abs(centre) < 1e-4 * slowest
        if is_rigid and 0.0 in hidden:
            continue
        reach = lowest if is_rigid else abs(centre.real)
        is_tight = np.abs(values - centre).max() < _RING_RADIUS * reach
        if is_tight and (is_rigid or np.linalg.cond(vectors) > _WORST_BASIS):
            parts.append(_ring(block, shapes[at], gains[at], centre, _RING_RADIUS * reach))
        else:
            weights = (shapes[at] @ vectors)[:, None] * np.linalg.solve(vectors, gains[at])
            parts.append((values, weights))
    poles, residues = (np.concatenate(side) for side in zip(*parts, strict=True))
    poles = np.where(is_undamped(poles), 1j * poles.imag, poles)
    poles, residues = np.append(poles, poles.conj()), np.vstack([residues, residues.conj()])
    first = (np.abs(poles[:, None] - poles) <= SAME_POLE * np.abs(poles)).argmax(axis=1)
    merged = np.zeros(residues.shape, dtype=complex)
    np.add.at(merged, first, residues)
    shows = merged.any(axis=1)
    for omega in hidden:
        shows &= (poles.real != 0) | (np.abs(np.abs(poles) - omega) > 10 * SAME_POLE * omega)
    return poles[shows], merged[shows]


def _ring(
    block: Array, shapes: Array, gains: Array, centre: complex, radius: float
) -> tuple[Array, Array]:
    """A defective pole has no residue. Simple poles on a ring around it match its moments."""
    step = (block - centre * np.eye(len(block))) / radius
    powers = np.arange(len(_RING))
    moments = np.array([shapes @ np.linalg.matrix_power(step, int(p)) @ gains for p in powers])
    return centre + radius * _RING, _RING[:, None] ** -powers @ moments / len(_RING)


def _check(host: Host, model: Realization, loads: Array, omega: float) -> None:
    s, shapes, gains = omega * (0.3 + 1j), model.shapes(loads[:, :1])[0], model.gains(loads)
    upper, lower = (model.resolvent(z, gains) for z in (s, s.conjugate()))
    expected = (shapes @ upper + (shapes @ lower).conj()) / 2
    size = np.abs(shapes) @ (np.abs(upper) + np.abs(lower))
    miss = np.abs(1 / (s - host.poles) @ host.residues - expected)
    if len(host.poles) and not miss[0] <= _TOLERANCE * size[0]:
        raise AccuracyError(
            f"The structure's poles give its receptance only to {miss[0] / size[0]:.1e}, because "
            "some are nearly defective. Change its damping slightly."
        )
