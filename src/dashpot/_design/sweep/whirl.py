"""Which way a mode's orbits turn."""

from dataclasses import dataclass

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, squared_modulus
from dashpot._messages import argument
from dashpot._model.outputs import as_outputs
from dashpot._model.system import System, dof_table

_DIRECTIONS = np.array(["none", "forward", "backward", "mixed"])
_EXACT = 1e-8  # share of the largest orbit that rounding can give another


@dataclass(frozen=True)
class Orbits:
    """The positions of each station's x and y DOFs, and every DOF's mass."""

    x: Array
    y: Array
    masses: Array

    def directions(self, shapes: Array, errors: Array) -> Array:
        """For each column: "forward", from x towards y, "backward", "mixed" or "none".

        `errors` are those of the poles. A shape's error is about the square root of its pole's.
        """
        noise = np.maximum(_EXACT, 10 * np.sqrt(errors))
        x, y = shapes[self.x], shapes[self.y]
        areas = 2 * (x * y.conj()).imag
        radii = np.hypot(np.abs(x), np.abs(y))
        blur = noise * radii.max(axis=0)  # of each orbit's outline
        # Torsion leaves only noise at the stations. Their own mass may be nil, so any will do.
        heaviest = self.masses[np.append(self.x, self.y)].max()
        moves = blur**2 * heaviest > noise**4 * (self.masses @ squared_modulus(shapes))
        forward, backward = ((sign * areas > blur * radii).any(axis=0) & moves for sign in (1, -1))
        return np.asarray(_DIRECTIONS[forward + 2 * backward])


def orbits_of(system: System, whirl: object, masses: Array) -> Orbits:
    """Resolve one pair (x, y) of DOFs, or a list of them."""
    pairs = [tuple(one) if isinstance(one, np.ndarray | list) else one for one in as_outputs(whirl)]
    if not pairs or not all(isinstance(one, tuple) and len(one) == 2 for one in pairs):
        raise ModelError(
            f"{argument('whirl')} names the two lateral DOFs of each station, as a pair (x, y) or "
            f"a list of pairs, not {whirl!r}."
        )
    x, y = np.array([[dof_table(system).index(dof) for dof in pair] for pair in pairs]).T
    if len(shared := np.intersect1d(x, y)):
        raise ModelError(f"{argument('whirl')} has {system.dofs[shared[0]]} as both x and y.")
    return Orbits(x, y, masses)
