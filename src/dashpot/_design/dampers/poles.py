"""The poles of one trial after another, each solve starting from the last."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dashpot._design.dampers.state import StateModel
from dashpot._linalg.arrays import Array, column_dots, squared_modulus
from dashpot._linalg.dense.low_rank import is_low_rank_cheaper, solve_from, solve_low_rank
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.eigenpairs import NotSolvedError

_FEWEST_MODES = 40  # below this a Schur form is as fast
# Of a pole. Its square multiplies the rounding in a sum over pairs. An optimum often lies where
# poles meet, so conditions in the hundreds are usual there.
_WORST_CONDITION = 5e3
_RESIDUAL = 1e-9


@dataclass(frozen=True)
class Expansion:
    """exp(A t) = 2 Re Σ right_j exp(pole_j t) left_jᵀ, over the real and the upper poles."""

    poles: Array
    right: Array
    left: Array


class PoleFollower:
    """Expands the state matrix of classical damping plus a few dampers in O(n² r²)."""

    def __init__(self, model: StateModel) -> None:
        self._model, self._last = model, np.zeros(0, dtype=complex)
        self.n_warm = 0  # solves that the last poles were enough for

    def suits(self, c: Array) -> bool:
        """Whether that is faster than a Schur form."""
        form = self._model.form
        if form is None or form.n_modes < _FEWEST_MODES:
            return False
        return is_low_rank_cheaper(form, len(form.signs) + int(np.count_nonzero(c)))

    def expansion(self, c: Array) -> Expansion | None:
        """None where that is not faster, or not safe: near a defective pole."""
        form = self._model.form
        if form is None or not self.suits(c):
            return None
        n, used = form.n_modes, c > 0
        added = self._model.pushes[n:, used] * np.sqrt(c[used])
        signs = np.append(form.signs, np.ones(added.shape[1]))
        form = replace(form, coupling=np.hstack([form.coupling, added]), signs=signs)
        for solve in (partial(solve_from, earlier=self._last), solve_low_rank):
            try:
                with np.errstate(all="ignore"):
                    pairs = solve(form)
                    found = _expanded(form, pairs.poles, pairs.vectors)
            except (NotSolvedError, np.linalg.LinAlgError):
                continue
            self._last = found.poles
            self.n_warm += solve is not solve_low_rank
            return found
        return None


def _expanded(form: ModalForm, poles: Array, shapes: Array) -> Expansion:
    """In energy coordinates a left vector is the right one with its upper half negated."""
    n, omega = form.n_modes, np.sqrt(form.stiffness)
    right = np.vstack([omega[:, None] * shapes, shapes * poles])
    norms = column_dots(right[n:], right[n:]) - column_dots(right[:n], right[:n])
    if not (squared_modulus(right).sum(axis=0) < _WORST_CONDITION * np.abs(norms)).all():
        raise NotSolvedError("a pole is nearly defective")
    left = right / norms
    left[:n] *= -1
    right[:, poles.imag == 0] /= 2
    # A missed pole, a wrong one, or mixed vectors of a repeated one would fail to rebuild x or A x.
    x = np.random.default_rng(0).standard_normal(2 * n)
    viscous = form.damping * x[n:] + form.coupling @ (form.signs * (x[n:] @ form.coupling))
    rate = np.append(omega * x[n:], -omega * x[:n] - viscous)
    shares = x @ left
    for wanted, weights in ((x, shares), (rate, shares * poles)):
        miss = np.linalg.norm(2 * (right @ weights).real - wanted)
        if not miss <= _RESIDUAL * np.linalg.norm(wanted):
            raise NotSolvedError("the poles do not rebuild the state matrix")
    return Expansion(poles, right, left)
