"""Peaks from a sum over the poles: a quadratic form, in which each mode has its spectral value.

Under white noise that form is Der Kiureghian's CQC. White noise serves for the displacements of
flexible modes, but it misjudges their velocities, and has no stiff mode follow the ground. So a row
takes the correlations of a density that fits the spectrum, as far as such terms count in it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dashpot._linalg.arrays import Array, dense, times
from dashpot._model.view import View
from dashpot._response.spectrum.cqc.demand import Spectrum, follow_rate
from dashpot._response.spectrum.cqc.density import WHITE, BandDensity
from dashpot._response.spectrum.cqc.modes import ModalSum
from dashpot._response.time.steppers.base import Probe

RIGID_HZ = (15.0, 30.0)  # a mode comes to count as stiff between these
_ALL_FITTED = 0.3  # the share of a peak in such terms from which white noise has no say
_OPPOSED = 0.05  # the same for modes that cancel one another
_OVERLAP = 0.5  # a gap in frequency over ζ, or in log ζ, within which modes share their scale
_ROWS_AT_ONCE = 1000

# How the peaks under each direction, as (direction, row), make one.
COMBINATIONS: dict[str, Callable[[Array], Array]] = {
    "srss": lambda peaks: np.linalg.norm(peaks, axis=0),
    "100/30": lambda peaks: 0.7 * peaks.max(axis=0) + 0.3 * peaks.sum(axis=0),
}


@dataclass(frozen=True)
class Estimate:
    """The peaks of any probe, from each pole's pseudo-acceleration in each direction."""

    view: View
    modes: ModalSum
    spectra: Sequence[Spectrum]
    psa: Array  # (direction, pole)
    combination: str

    @classmethod
    def of(
        cls, view: View, modes: ModalSum, spectra: Sequence[Spectrum], combination: str
    ) -> "Estimate":
        """With the spectra's own values."""
        psa = np.array([spectrum.psa(modes.omega, modes.zeta) for spectrum in spectra])
        return cls(view, modes, spectra, psa, combination)

    def peaks(self, probe: Probe) -> Array:
        """One for each row."""
        modes = self.modes
        found = np.zeros((len(self.spectra), len(probe)))
        for first in range(0, len(probe), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            readout = probe.rows(rows).weights_on(self.view).T
            shapes, direct = dense(times(readout, modes.shapes)), readout @ modes.static
            for _ in range(probe.order):
                shapes, direct = shapes * modes.poles, (shapes @ modes.gains).real
            if probe.direct is not None:
                direct = direct + probe.direct[rows]
            for at in range(len(self.spectra)):
                found[at, rows] = self._along(at, shapes, direct[:, at])
        return COMBINATIONS[self.combination](found)

    def _along(self, at: int, shapes: Array, direct: Array) -> Array:
        """The peaks of Re(shapes · z) + direct · a."""
        rows = np.column_stack([shapes.real, -shapes.imag, direct])
        white, fitted = (np.abs(((rows @ form) * rows).sum(axis=1)) for form in self._forms[at])
        beyond = self._beyond_white(at, shapes * self.modes.gains[:, at], direct)
        weight = beyond / np.maximum(beyond, _ALL_FITTED**2 * fitted).clip(np.finfo(float).tiny)
        weight = np.clip(weight, min(self.modes.cancellation[at] / _OPPOSED, 1.0), 1.0)
        return np.asarray(np.sqrt(weight * fitted + (1 - weight) * white))

    def _beyond_white(self, at: int, residues: Array, direct: Array) -> Array:
        """The sum of squares of the terms in modal velocities, stiff modes and the ground."""
        modes, psa = self.modes, self.psa[at]
        lag = np.where(modes.is_alone, np.abs(modes.poles), modes.omega)
        rates = modes.by_mode((residues.real * psa / lag).T)
        hertz = follow_rate(modes.omega, modes.zeta) / (2 * np.pi)
        stiff = (residues @ (np.interp(hertz, RIGID_HZ, (0, 1)) * psa / modes.poles)).real
        ground = direct * self.spectra[at].pga
        return np.asarray((rates**2).sum(axis=0) + stiff**2 + ground**2)

    @cached_property
    def _forms(self) -> list[list[Array]]:
        return [
            [self._form(at, density) for density in (WHITE, spectrum.density)]
            for at, spectrum in enumerate(self.spectra)
        ]

    def _form(self, at: int, density: BandDensity) -> Array:
        """The covariance of [Re z; Im z; a], with each root mean square scaled to its peak."""
        modes = self.modes
        scale = self.psa[at] / np.sqrt(density.oscillator_squares(modes.omega, modes.zeta))
        if density is not WHITE:
            scale = self._shared(at, scale)
        form = density.covariance(modes.poles, scale * modes.gains[:, at])
        ground = self.spectra[at].pga / np.sqrt(density.mean_square)
        form[-1] *= ground
        form[:, -1] *= ground
        return form

    def _shared(self, at: int, scale: Array) -> Array:
        """Modes that nearly coalesce have large terms that cancel only if they are scaled alike."""
        omega, zeta = np.log(self.modes.omega), self.modes.zeta
        width = np.minimum(np.sqrt(np.outer(zeta, zeta)), 1.0)
        gaps = ((omega[:, None] - omega) / width) ** 2 + np.log(zeta[:, None] / zeta) ** 2
        weights = np.exp(-gaps / _OVERLAP**2) * np.abs(
            self.modes.residues[:, at] * self.modes.poles
        )
        weights += np.finfo(float).tiny * np.eye(len(scale))
        return np.asarray((weights / weights.sum(axis=1, keepdims=True)) @ scale)
