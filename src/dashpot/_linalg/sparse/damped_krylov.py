"""Krylov vectors of the damped equations, whose number does not depend on that of the dampers.

This is Arnoldi's method on the states [q; q'], with both halves held as coordinates in one
subspace (two-level orthogonalisation). Only the n × n matrix Q(σ) is factorised.
"""

from contextlib import suppress

import numpy as np

from dashpot._linalg.arrays import Array, times
from dashpot._linalg.factorising.factor import Solve
from dashpot._linalg.sparse.subspace import Subspace, orthonormal_rows
from dashpot._linalg.threads import one_openblas_thread

_RIGID = 100  # times the shift that holds a free body
_SWAMPING = 1e-4  # of the typical frequency
_EXHAUSTED = 1e-12  # share of a state that is left once the earlier ones are taken out of it


def flexible_rates(space: Subspace) -> Array:
    """A basis's frequencies, rising, less those of rigid or massless motions. Never empty."""
    rates = space.rates()
    rates = rates[(rates > _RIGID * space.shift) & np.isfinite(rates)]
    return rates if len(rates) else np.sqrt([space.shifted.typical])


def is_held(space: Subspace) -> bool:
    """Whether the shared factor serves, with no motion so soft that it would swamp the others."""
    rates = space.rates()
    return bool(rates[0] > max(_RIGID * space.shift, _SWAMPING * np.median(flexible_rates(space))))


class DampedKrylov:
    """Grows `space` by the series of Q(s)⁻¹ · loads about s = σ, which is 0 or else `rate`.

    `rate` is a typical frequency of the modes that matter. An expansion about it takes a
    factorisation of its own.
    """

    def __init__(self, space: Subspace, loads: Array, rate: float, *, is_shifted: bool) -> None:
        self._space, self._rate = space, rate
        self._solve: Solve | None = None
        self._shift = space.shifted.expansion_point
        if is_shifted:
            space.shifted.make_room()
            with suppress(np.linalg.LinAlgError):
                self._solve, self._shift = space.pencil.factor(rate), rate
        self._states = np.zeros((0, 2, 0))  # (state, q or q' / rate, coordinate), orthonormal
        self._steps: list[Array] = []  # where each block of states led, as a mix of states
        self._width = 0  # of the last block
        self._extend(loads, np.zeros((loads.shape[1], 0)))

    def grow(self, count: int) -> bool:
        """Add about `count` vectors, in two blocks at least. False if the series has ended."""
        space, pencil, shift = self._space, self._space.pencil, self._shift
        goal, share = space.size + count, pencil.beta / (1 + shift * pencil.beta)
        with one_openblas_thread():
            for step in range(2 * count + 2):
                if not self._width or (step > 1 and space.size >= goal):
                    break
                q, v = self._states[-self._width :].transpose(1, 2, 0)
                # The loads are M (q' + σ q) + C q. Their part in βK is Q(σ) q, less cheaper terms.
                rates = self._rate * v + (1 - share * shift) * (shift + pencil.alpha) * q
                loads = pencil.M @ space.expanded(rates)
                loads += (1 - share * shift) * self._coupling_forces(q)
                self._steps.append(self._extend(loads, q.T, share))
        return bool(self._width)

    def poles(self) -> tuple[Array, Array]:
        """Arnoldi's real and upper poles, slowest first, and the relative residual of each."""
        total, size = len(self._states), len(self._states) - self._width
        hessenberg = np.hstack(
            [np.pad(mix, ((0, total - len(mix)), (0, 0))) for mix in self._steps]
        )
        values, vectors = np.linalg.eig(hessenberg[:size])
        with np.errstate(all="ignore"):
            residuals = np.linalg.norm(times(hessenberg[size:], vectors), axis=0) / np.abs(values)
            poles = self._shift - 1 / values
        order = np.argsort(np.abs(poles))
        order = order[poles[order].imag >= 0]
        return poles[order], residuals[order]

    def _coupling_forces(self, q: Array) -> Array:
        """The dampers read few DOFs, so only a plain C needs the whole motion."""
        space, dampers = self._space, self._space.pencil.dampers
        if space.pencil.plain is not None:
            return space.pencil.coupling_forces(space.expanded(q))
        strokes = space.projected(dampers.directions).T @ q
        return np.asarray(dampers.directions @ (dampers.coefficients[:, None] * strokes))

    def _extend(self, loads: Array, before: Array, share: float = 0.0) -> Array:
        """Add the states [x; σ x − before], with x = Q(σ)⁻¹ loads + share · before."""
        space = self._space
        x = space.include((self._solve or space.shifted.factor.solve)(loads))
        before = np.pad(before, ((0, 0), (0, space.size - before.shape[1])))
        x += share * before
        found = np.hstack([x, (self._shift * x - before) / self._rate])
        states: Array = np.zeros((len(self._states), 2, space.size))
        states[:, :, : self._states.shape[2]] = self._states
        states = states.reshape(len(states), 2 * space.size)
        new = found / np.maximum(np.linalg.norm(found, axis=1), np.finfo(float).tiny)[:, None]
        for least in (_EXHAUSTED, 0.1):
            new = orthonormal_rows(new - (new @ states.T) @ states, least)
        states = np.vstack([states, new])
        self._states, self._width = states.reshape(len(states), 2, space.size), len(new)
        return np.asarray(states @ found.T)
