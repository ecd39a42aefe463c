"""The host's response from its materials' own laws, where its poles are those of a series."""

from dataclasses import dataclass

import numpy as np

from dashpot._design.absorber.host import Host
from dashpot._linalg.arrays import Array, dense, unit_diagonal_scale
from dashpot._linalg.pencil import Pencil, quadratic
from dashpot._model.system import System, analysis

_ENTRIES_AT_ONCE = 2**18
_NEAR_REST = 1e-9  # of the fastest pole: a free body's matrix is singular at rest


@dataclass(frozen=True, kw_only=True)
class LawHost(Host):
    """The poles only place the lines. Each line is a solve of `pencil`."""

    pencil: Pencil
    loads: Array
    carried: float  # what an absolute acceleration adds to the relative one

    def at(self, base: Array, offset: Array) -> Array:
        pencil, lowest = self.pencil, _NEAR_REST * np.abs(self.poles[self.poles != 0]).min()
        s = 1j * np.maximum(base + offset, lowest)
        parts = np.array_split(s, 1 + len(s) * pencil.size**2 // _ENTRIES_AT_ONCE)
        response = np.concatenate([self._solved(part) for part in parts])
        if self.is_acceleration:
            response[:, 1] = s * s * response[:, 1] + self.carried
        return response

    def _solved(self, s: Array) -> Array:
        pencil, z = self.pencil, s[:, None, None]
        Q = quadratic(z, pencil.M, dense(pencil.C), pencil.K)
        for term in pencil.materials:
            Q += term.excess(z) * term.K
        scale = unit_diagonal_scale(pencil.term_sizes(s.imag).T)[..., None]
        Q *= scale * scale.swapaxes(1, 2)
        return np.asarray(self.loads[:, 0] @ (scale * np.linalg.solve(Q, scale * self.loads)))


def by_laws(host: Host, system: System, loads: Array, carried: float) -> LawHost:
    """The same host, read from these equations."""
    names = "poles", "residues", "static", "band", "is_resonant", "n_hidden", "is_acceleration"
    pencil = analysis(system).pencil.stored_as(dense)
    own = {name: getattr(host, name) for name in names}
    return LawHost(**own, pencil=pencil, loads=loads, carried=carried)
