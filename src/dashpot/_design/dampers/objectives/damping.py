"""The objective "damping": the smallest damping ratio among chosen rows of the mode table."""

import numpy as np

from dashpot._design.dampers.candidates import Candidates, chosen_modes
from dashpot._design.dampers.objectives.base import Objective
from dashpot._design.materials import mode_rows
from dashpot._design.paths.sensitivities import slope_terms
from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Array, column_dots
from dashpot._messages import collected_warnings
from dashpot._model.materials.inner import n_nodes
from dashpot._model.system import System, analysis, materials_of, transposed
from dashpot._modes.chooser import SMALL
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.laws import needs_laws
from dashpot._modes.selection import selected

NO_DAMPING = 1e-12  # a ratio that rounding could have made
_NEAR_DOUBLE = 1e-4  # two poles this close have derivatives that cancel or mix
_NUDGE = 1e-6
_SPARE_ROWS = 4
_EDGE_TRIALS = 6000  # fewer where each costs more
_SLOWER = 6  # a trial with materials
_FRAGILE = 0.8  # of the value
_QZ_UP_TO = 300  # DOFs


class LeastDamping(Objective):
    """The terms are −ζ, with ds/dc = −s (yᵀb)(bᵀx) / yᵀQ'(s) x for each pole."""

    meaning = "smallest damping ratio"
    method = "pole sensitivities"
    is_smooth = False
    modes: Array

    def __init__(self, candidates: Candidates, reference: Array, modes: Array | None) -> None:
        self.candidates = candidates
        table = _table(candidates.fitted_small(reference))
        rows = mode_rows(table, candidates.small)
        is_rigid = table.omega[rows] == 0
        if np.isnan(table.zeta[rows[~is_rigid]]).any():
            raise ModelError("The model buckles or diverges, and no damper can hold it.")
        self.modes = chosen_modes(modes, int(is_rigid.sum()), len(rows))
        self._nudges = _NUDGE * np.random.default_rng(0).uniform(0.5, 1.5, len(candidates))
        self._least = reference.max() * _NUDGE
        self.n_edge_trials = int(_EDGE_TRIALS / max(candidates.small.n_dofs / 16, 1) ** 2)
        if materials_of(candidates.small):
            self.n_edge_trials //= _SLOWER

    def _rows(self, table: ComplexModes) -> Array | None:
        """First-order rows come and go with the dampers, so they are not counted."""
        rows = mode_rows(table, self.candidates.small)
        if len(rows) <= self.modes[-1] or np.isnan(table.zeta[rows[self.modes]]).any():
            return None
        return np.asarray(rows[self.modes])

    def terms(self, c: Array) -> tuple[Array, Array]:
        failed = np.full(len(self.modes), np.inf), np.zeros((len(self.modes), len(c)))
        try:
            system = self.candidates.fitted_small(c)
            table = _table(system)
            if (rows := self._rows(table)) is None:
                return failed
            zeta, poles = table.zeta[rows], table.poles[table.pole_index[rows].ravel()]
            gaps = np.partition(np.abs(table.poles / poles[:, None] - 1), 1, axis=1)[:, 1]
            if gaps.min() < _NEAR_DOUBLE:
                # A critical or repeated pole has no derivative; those just beside it have.
                system = self.candidates.fitted_small(c + self._nudges * (c.max() + self._least))
                table = _table(system)
                if (rows := self._rows(table)) is None:
                    return failed
            return -zeta, -self._slopes(system, table, rows)
        except AccuracyError:
            return failed

    def _slopes(self, system: System, table: ComplexModes, rows: Array) -> Array:
        index, b = table.pole_index[rows].ravel(), self.candidates.directions
        s, x = table.poles[index], table.vectors[:, index]
        y = x if analysis(system).pencil.is_symmetric else _left_vectors(system, s)
        inertia, viscous = slope_terms(analysis(system).pencil, s, x)
        with np.errstate(all="ignore"):
            shares = -(b.T @ y) * (b.T @ x) / column_dots(y, 2 * s * inertia + viscous)  # ds/s
        shares = np.where(np.isfinite(shares), shares, 0.0)
        of_sum, of_product = ((v[:, ::2] + v[:, 1::2]).real for v in (shares * s, shares))
        return np.asarray(-(of_sum / table.omega[rows] + table.zeta[rows] * of_product).T / 2)

    def top(self, c: Array) -> float:
        try:
            table = _table(self.candidates.fitted_small(c))
        except AccuracyError:
            return np.inf
        rows = self._rows(table)
        return np.inf if rows is None else -float(table.zeta[rows].min())

    def value(self, c: Array) -> float:
        return -self.top(c)

    def checked(self, c: Array) -> float:
        system = self.candidates.fitted(c)
        count = self.modes[-1] + 1 + len(c) + _SPARE_ROWS
        if not needs_laws(system, selected(count, None, None)):
            count += n_nodes(system)  # each relaxation has a row
        with collected_warnings():
            if self.candidates.view.is_reduced:
                table = complex_modes(system, count=count)
                if table.pole_index.min() < 0 and not analysis(system).is_large:
                    table = complex_modes(system)  # a fast pole was not found
            else:
                table = complex_modes(
                    system, method="qz" if system.n_dofs <= _QZ_UP_TO else "general"
                )
        rows = self._rows(table)
        return np.nan if rows is None else float(table.zeta[rows].min())

    def caution(self, c: Array) -> str | None:
        """An optimum may lie right at a jump, where no real damper is exact enough to hold it."""
        changes = 0.01 * np.diag(c)[c > 0]
        value = self.value(c)
        worst = min((self.value(c + change) for change in (*changes, *-changes)), default=value)
        if value <= 0 or worst >= _FRAGILE * value:
            return None
        return (
            f"This design is fragile: a change of 1% in one damper lowers the smallest damping "
            f"ratio from {value:.4g} to {worst:.4g}, as poles merge or modes change places. The "
            'objective "energy" has no such jumps.'
        )

    def is_hopeless(self, value: float) -> bool:
        return not abs(value) > NO_DAMPING


def _table(system: System) -> ComplexModes:
    """With many dampers, one dense solve beats the iteration on them, whatever the scaling."""
    has_many = len(system.dampers) ** 2 > system.n_dofs or system.n_dofs <= SMALL
    with collected_warnings():
        return complex_modes(system, method="general" if has_many else "auto")


def _left_vectors(system: System, poles: Array) -> Array:
    with collected_warnings():
        mirror = complex_modes(transposed(system))
    return mirror.vectors[:, np.abs(mirror.poles - poles[:, None]).argmin(axis=1)]
