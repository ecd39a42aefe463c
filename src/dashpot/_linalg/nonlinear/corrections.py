"""The deflections of a sparse model under complex loads, each with the materials at its own s."""

from contextlib import suppress

import numpy as np

from dashpot._linalg.arrays import Array, column_dots, times
from dashpot._linalg.factorising.choice import factorise
from dashpot._linalg.factorising.factor import Factor
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.sparse.subspace import Subspace

_STIFFER = 12.0  # or softer than in the factor: a material for which another factor pays
_MOST_FACTORS = 3
_MOST_STEPS = 9
_ENOUGH = 0.015  # of the load: the inertia, which is left out, spoils as much


class Corrections:
    """Conjugate gradients on one real factor. The steps cost less than as many basis vectors."""

    def __init__(self, pencil: Pencil, space: Subspace) -> None:
        self._pencil, self._space = pencil, space
        self._factor: Factor | None = None
        self._moduli = np.zeros(len(pencil.materials))  # what the factor adds to K
        self._n_factors = 0

    def aim(self, rate: float, energies: Array) -> None:
        """Suit the factor to this frequency, given some energies in K and in each material."""
        space, laws, (k, *parts) = self._space, self._pencil.materials, energies
        moduli = np.array([abs(law.excess(1j * rate)) for law in laws])
        ratios = (k + moduli @ parts) / (k + self._moduli @ parts)
        is_suited = np.abs(np.log(ratios)).max(initial=0.0) < np.log(_STIFFER)
        if is_suited or self._n_factors == _MOST_FACTORS:
            return
        K = sum((g * law.K for g, law in zip(moduli, laws, strict=True)), space.pencil.K)
        K = K + space.shift**2 * space.pencil.M
        order, self._n_factors = (self._factor or space.shifted.factor).order, self._n_factors + 1
        space.shifted.make_room()
        with suppress(np.linalg.LinAlgError):
            self._factor = factorise(K, is_symmetric=self._pencil.has_real_modes, order=order)
            self._moduli = moduli

    def _solve(self, loads: Array) -> Array:
        real = self._space.without_inertia(np.ascontiguousarray(loads).view(float))
        solved = (self._factor or self._space.shifted.factor).solve(real)
        return np.ascontiguousarray(solved).view(complex)

    def under(self, loads: Array, s: Array, shares: Array) -> Array:
        """K(s)⁻¹ times each load, to within about these shares of it."""
        laws, left = self._pencil.materials, np.arange(len(s))
        answer = direction = self._solve(loads)
        held, work = loads, column_dots(loads, answer)  # held is the factor's matrix × direction
        goals = np.maximum(shares, _ENOUGH) ** 2 * np.abs(column_dots(loads.conj(), answer))
        total = np.zeros_like(answer)
        for _ in range(_MOST_STEPS):
            force = held.copy()
            for law, modulus in zip(laws, self._moduli, strict=True):
                force += (law.excess(s[left]) - modulus) * times(law.K, direction)
            length = _ratio(work, column_dots(direction, force))
            total[:, left] += length * direction
            loads = loads - length * force
            answer = self._solve(loads)
            is_left = np.abs(column_dots(loads.conj(), answer)) > goals[left]
            total[:, left[~is_left]] += (length * answer)[:, ~is_left]
            if not is_left.any():
                break
            turn = _ratio(new := column_dots(loads, answer), work)
            columns = answer + turn * direction, loads + turn * held, loads
            direction, held, loads = (part.compress(is_left, axis=1) for part in columns)
            left, work = left[is_left], new[is_left]
        return total


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom == 0, 1, bottom))
