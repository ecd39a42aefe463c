"""The host's response from its materials' own laws, where its poles are those of a series."""

from dataclasses import dataclass

import numpy as np

from dashpot._design.absorber.host import Host
from dashpot._design.materials import transfer
from dashpot._linalg.arrays import Array, dense
from dashpot._linalg.pencil import Pencil
from dashpot._model.system import System, analysis

_NEAR_REST = 1e-9  # of the fastest pole: a free body's matrix is singular at rest


@dataclass(frozen=True, kw_only=True)
class LawHost(Host):
    """The poles only place the lines. Each line is a solve of `pencil`."""

    pencil: Pencil
    loads: Array
    carried: float  # what an absolute acceleration adds to the relative one

    def at(self, base: Array, offset: Array) -> Array:
        lowest = _NEAR_REST * np.abs(self.poles[self.poles != 0]).min()
        s = 1j * np.maximum(base + offset, lowest)
        response = transfer(self.pencil, s, self.loads[:, :1], self.loads)[:, 0]
        if self.is_acceleration:
            response[:, 1] = s * s * response[:, 1] + self.carried
        return response


def by_laws(host: Host, system: System, loads: Array, carried: float) -> LawHost:
    """The same host, read from these equations."""
    names = "poles", "residues", "static", "band", "is_resonant", "n_hidden", "is_acceleration"
    pencil = analysis(system).pencil.stored_as(dense)
    own = {name: getattr(host, name) for name in names}
    return LawHost(**own, pencil=pencil, loads=loads, carried=carried)
