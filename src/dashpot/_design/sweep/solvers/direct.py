"""Solve each model of a sweep by itself, with `complex_modes`."""

import numpy as np

from dashpot._design.sweep.family import Family
from dashpot._design.sweep.solvers.spectrum import GUARD, Spectrum, shape_metric, spectrum_of
from dashpot._linalg.arrays import Array
from dashpot._messages import collected_warnings
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System
from dashpot._modes.complex import ComplexModes, complex_modes, is_swinging
from dashpot._modes.laws import needs_laws
from dashpot._modes.selection import Selection

# The most DOFs for which every pole is found. Laws need a search, and multipliers need QZ.
_WHOLE_UP_TO, _WHOLE_WITH_MULTIPLIERS_UP_TO, _WHOLE_WITH_LAWS_UP_TO = 600, 150, 30
_SPARE = 6  # modes, as rivals of the followed ones


class DirectSolver:
    """Every pole of a small model, and the lowest ones of another."""

    def __init__(self, family: Family, count: int | None) -> None:
        self._family, self._count = family, count
        self.metric = shape_metric(full_model(family.first))
        first, most, self._lowest_by = family.first, _WHOLE_UP_TO, "auto"
        if keeps_laws(first):
            most = _WHOLE_WITH_LAWS_UP_TO
        elif ((first.M.diagonal() == 0) & (first.K.diagonal() == 0)).any():
            most, self._lowest_by = _WHOLE_WITH_MULTIPLIERS_UP_TO, "sparse"
        self._n_rows = count + _SPARE if count and first.n_dofs > most else None
        self.method = f"{'the lowest' if self._n_rows else 'all'} modes at each value"

    def solve(self, value: float, reach: float) -> Spectrum:
        """At least the lowest modes, and every pole up to `reach`."""
        with self._family.at(value):
            system = self._family.system(value)
            with collected_warnings() as messages:
                modes, known = self._modes(system, reach)
            if messages:  # only those that concern the wanted modes are given
                complex_modes(system, count=self._count, oscillating=True, method=self._way())
        reach = min(GUARD * max(reach, self._top(modes)), known)
        view = law_view(system)
        return spectrum_of(modes, reach, known if view.is_complete else min(known, view.band))

    def expand(self, vectors: Array) -> Array:
        """The vectors are on the user's DOFs already."""
        return vectors

    def _modes(self, system: System, reach: float) -> tuple[ComplexModes, float]:
        """The modes, and the modulus up to which they hold every pole."""
        while True:
            modes = complex_modes(system, count=self._n_rows, method=self._way())
            if self._n_rows is None or len(modes.omega) < self._n_rows:
                return modes, np.inf
            known = float(np.abs(modes.poles[modes.pole_index[:, 0]]).max())
            if known >= max(reach, self._top(modes)):
                return modes, known
            self._n_rows += self._n_rows // 2

    def _way(self) -> str:
        are_few = self._n_rows and 4 * self._n_rows < self._family.first.n_dofs
        return self._lowest_by if are_few else "auto"

    def _top(self, modes: ComplexModes) -> float:
        """The modulus of the last wanted mode; infinite if there are fewer."""
        moduli = np.sort(modes.omega[is_swinging(modes)])
        is_short = self._count is None or len(moduli) < self._count
        return np.inf if is_short else float(moduli[: self._count].max())


def keeps_laws(system: System) -> bool:
    """Whether its materials make the eigenproblem nonlinear."""
    return needs_laws(law_view(system).system, Selection(None, np.inf))
