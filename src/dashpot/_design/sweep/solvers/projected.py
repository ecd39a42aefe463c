"""The poles of a small projected problem, with their left and right vectors."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dgeev

from dashpot._design.sweep.solvers.spectrum import GUARD, Spectrum
from dashpot._linalg.arrays import EPS, Array, times
from dashpot._linalg.nonlinear.search import WHIRLING_ZETA

_INFINITE = 1e6  # times the shift: a faster pole is the rounding of a massless motion
_NOISE = 1e-12
_FARTHEST_FLUTTER = 10.0  # times the reach


@dataclass(frozen=True)
class RitzPoles:
    """The real and upper poles. A change δQ moves each by leftᵀ δQ right."""

    poles: Array
    right: Array
    left: Array

    @property
    def oscillates(self) -> Array:
        """Whether each pole is more than the slow whirl of a relaxation."""
        return (self.poles.imag > 0) & (-self.poles.real < WHIRLING_ZETA * np.abs(self.poles))

    @property
    def is_growing(self) -> Array:
        """Whether each pole is unstable."""
        return np.asarray(self.poles.real > 0)

    def top(self, count: int) -> float:
        """The modulus of the last of the `count` lowest modes that oscillate; else infinity."""
        moduli = np.sort(np.abs(self.poles[self.oscillates]))
        return float(moduli[count - 1]) if count <= len(moduli) else np.inf

    def with_zeros(self, is_slow: Array, rounding: Array) -> "RitzPoles":
        """Make exactly zero each slow pole that is no larger than its rounding."""
        poles, slow = self.poles.copy(), np.flatnonzero(is_slow)
        poles[slow[np.abs(poles[slow]) <= 8 * rounding]] = 0.0
        return replace(self, poles=poles)

    def within(self, reach: float) -> "RitzPoles":
        """Those up to `reach`, their guards, and the slowest one that seems to grow."""
        moduli = np.abs(self.poles)
        is_kept = moduli <= GUARD * reach
        is_near = (self.poles.imag == 0) | (moduli < _FARTHEST_FLUTTER * reach)
        suspects = np.flatnonzero(self.is_growing & is_near)
        if len(suspects):
            is_kept[suspects[moduli[suspects].argmin()]] = True
        return RitzPoles(self.poles[is_kept], self.right[:, is_kept], self.left[:, is_kept])

    def spectrum(self, turn: Array, reach: float, error: float) -> Spectrum:
        """With the conjugates, and with vectors in the coordinates that `turn` leads to."""
        upper = self.poles.imag > 0
        poles, vectors = np.append(self.poles, self.poles[upper].conj()), times(turn, self.right)
        omega = np.abs(poles)
        return Spectrum(
            poles=poles,
            vectors=np.hstack([vectors, vectors[:, upper].conj()]),
            omega=omega,
            zeta=-poles.real / np.where(poles.imag != 0, omega, np.nan) + 0.0,
            oscillates=np.append(self.oscillates, self.oscillates[upper]),
            reach=reach,
            listed=GUARD * reach,
            checked=reach,
            error=error,
        )


def own_rounding(right: Array, left: Array) -> Array:
    """How far the rounding of the projected problem may move the poles with these vectors."""
    return np.asarray(100 * EPS * np.linalg.norm(right, axis=0) * np.linalg.norm(left, axis=0))


def ritz_poles(M: Array, C: Array, K: Array, shift: float) -> RitzPoles:
    """Solved for θ = shift / (s − shift), so that M may be singular and slow poles are exact."""
    n = len(M)
    flexibility = np.linalg.inv((M * shift + C) * shift + K)
    companion = np.eye(2 * n, k=n)
    companion[n:] = -shift * flexibility @ np.hstack([shift * M, 2 * shift * M + C])
    real, imaginary, _, states, failure = dgeev(companion, compute_vl=False, overwrite_a=True)
    if failure:
        raise np.linalg.LinAlgError("the projected problem did not converge")
    # The rows of the inverse are left vectors that pair with the right ones of a repeated pole.
    duals = shift * flexibility.T @ np.linalg.solve(states, np.eye(2 * n, n, -n)).T
    inverted = real - 1j * imaginary
    kept = np.flatnonzero((np.abs(inverted) * _INFINITE > 1) & (imaginary >= 0))
    # LAPACK holds the real and imaginary parts of a complex vector in neighbouring columns.
    is_pair = imaginary[kept] > 0
    right = states[:n, kept] - 1j * is_pair * states[:n, kept + is_pair]
    left = (duals[:, kept] + 1j * is_pair * duals[:, kept + is_pair]) / (1 + is_pair)
    poles = shift + shift / inverted[kept]
    # A slow pole among rigid ones, such as a free rotor's nutation, is far less exact than most.
    noise = _NOISE * (np.abs(poles) + shift) ** 2 / shift + is_pair * own_rounding(right, left)
    poles.real[np.abs(poles.real) <= noise] = 0.0
    poles.imag = np.abs(poles.imag)
    return RitzPoles(poles, right, left)
