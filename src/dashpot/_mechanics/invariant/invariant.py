"""The quantity that free damped motion conserves, one for each mode (Udwadia 2016, Result 5)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import EPS, Array
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._mechanics.invariant.drift import InvariantDrift, free_states, measure_drift
from dashpot._mechanics.invariant.values import last_trusted, tolerance, trusted_values
from dashpot._mechanics.modal_state import ModalMap, States, checked_states, modal_map
from dashpot._mechanics.source import (
    Source,
    algebra_limit,
    count_for,
    in_numbers,
    in_own_symbols,
    require_all_modes,
)
from dashpot._messages import warn
from dashpot._model.system import System
from dashpot._response.time.history import TimeResponse

_MODES_IN_WARNING = 5
_MOST_DOFS_SHOWN = 2
_FORMULA = "E = sum over the modes of (y'^2 + d y' y + lambda y^2) exp(d t) / 2"


@dataclass(frozen=True, eq=False, repr=False)
class Invariant:
    """E = Σ ½ (y'² + d y' y + λ y²) exp(d t), over the oscillators of `decouple`.

    q and v are one state, or (dof, time) histories. exp(d t) magnifies their rounding, so a mode
    that has sunk into it gives NaN and a warning.
    """

    _source: Source
    _count: int | None = None

    @property
    def reduced_to(self) -> int | None:
        """The number of lowest modes in the sum, or None if it has all."""
        if not isinstance(self._source, System):
            return None
        return self._modes.decoupling.reduced_to

    @cached_property
    def _system(self) -> System:
        return in_numbers(self._source)

    @property
    def _modes(self) -> ModalMap:
        return modal_map(self._system, self._count)

    def _states(self, q: object, v: object, t: object) -> States:
        return checked_states(q, v, t, len(self._modes.decoupling.dofs))

    def __call__(self, q: ArrayLike, v: ArrayLike, t: ArrayLike) -> Any:
        """The sum over the modes: a float, or one value for each time."""
        states = self._states(q, v, t)
        values = trusted_values(self._modes, states)
        if (is_lost := np.isnan(values.total)).any():
            until = last_trusted(~is_lost[None], states.t)[0]
            lead = "The total is NaN" + ("" if np.isnan(until) else f" after t = {until:.6g}")
            self._warn(states, values.per_mode, values.overflows, f"{lead}; see per_mode. ")
        return float(values.total[0]) if states.is_single else values.total

    def per_mode(self, q: ArrayLike, v: ArrayLike, t: ArrayLike) -> Array:
        """Each mode's own conserved quantity: (mode,), or (mode, time)."""
        states = self._states(q, v, t)
        values = trusted_values(self._modes, states)
        if np.isnan(values.per_mode).any():
            self._warn(states, values.per_mode, values.overflows, "")
        return states.shaped(values.per_mode)

    def trusted_until(self, q: ArrayLike, v: ArrayLike, t: ArrayLike) -> Array:
        """(mode,): the last of the times up to which `per_mode` has values; NaN if it has none."""
        states = self._states(q, v, t)
        return last_trusted(~np.isnan(trusted_values(self._modes, states).per_mode), states.t)

    def drift(
        self,
        response: TimeResponse | None = None,
        *,
        q: ArrayLike | None = None,
        v: ArrayLike | None = None,
        t: ArrayLike | None = None,
    ) -> InvariantDrift:
        """How well a free response, or another solver's q, v and t, conserves each mode's E.

        This shows numerical damping with no reference solution. It cannot see phase error.
        """
        if any((values is None) == (response is None) for values in (q, v, t)):
            raise ModelError("Give drift either a response, or all three of q=, v= and t=.")
        if response is None:
            return measure_drift(self._modes, self._states(q, v, t), None)
        return measure_drift(self._modes, free_states(self._system, response), response.method)

    def _warn(self, states: States, per_mode: Array, overflows: Array, lead: str) -> None:
        until = last_trusted(~np.isnan(per_mode), states.t)
        lost = np.flatnonzero(np.isnan(per_mode).any(axis=1) & ~overflows)
        lost = lost[np.argsort(np.nan_to_num(until[lost], nan=-np.inf), kind="stable")]
        spans = [self._span(i, until[i], states) for i in lost[:_MODES_IN_WARNING]]
        if len(lost) > len(spans):
            spans.append(f"and {len(lost) - len(spans)} more (trusted_until lists all)")
        if spans:
            lead += (
                "The invariant is NaN where a mode has sunk into the rounding noise of q and v, "
                f"which exp(d t) would magnify. Trust {'; '.join(spans)}. "
            )
        if overflows.any():
            lead += f"The invariant of mode {overflows.argmax() + 1} is too large for a float. "
        warn(lead + "Use earlier times, counted from the start of the motion.")

    def _span(self, mode: int, until: float, states: States) -> str:
        if not np.isnan(until):
            return f"mode {mode + 1} up to t = {until:.6g}"
        # With no earlier state to go by, suppose that all modes began equally strong.
        rates = self._modes.poles.real
        gap, first = rates.max() - rates[:, mode].min(), states.t.min()
        headroom = np.log(tolerance(states) / (states.rounding.relative + 32 * EPS))
        if 0 < headroom < gap * first:
            return f"mode {mode + 1} up to about t = {headroom / gap:.2g}"
        return f"mode {mode + 1} only before t = {first:.6g}"

    def to_sympy(self) -> Any:
        """E in SymPy: each coordinate is `Function(label)(t)`, or the energies' own function."""
        from dashpot._mechanics.symbolic.expressions import symbolic_invariant

        require_all_modes(self.reduced_to)
        with algebra_limit(self._source):
            return in_own_symbols(symbolic_invariant(self._source), self._source)

    def latex(self) -> str:
        """E as LaTeX."""
        from dashpot._mechanics.symbolic.printing import as_latex

        with algebra_limit(self._source):
            return as_latex(self.to_sympy())

    @property
    def _is_brief(self) -> bool:
        if self.reduced_to:
            return False
        return not isinstance(self._source, System) or self._source.n_dofs <= _MOST_DOFS_SHOWN

    def _shown(self, *, latex: bool) -> str | None:
        from dashpot._mechanics.symbolic.printing import displayed

        return displayed(self.to_sympy, self._source, latex=latex)

    def __repr__(self) -> str:
        if not self._is_brief:
            return f"{_FORMULA}\n{self._modes.decoupling!r}"
        shown = self._shown(latex=False)
        return f"E = {shown}" if shown else _FORMULA

    def _repr_latex_(self) -> str | None:
        shown = self._shown(latex=True) if self._is_brief else None
        return shown and f"$E = {shown}$"


def invariant(system: System | SymbolicSystem, *, count: int | None = None) -> Invariant:
    """Find the quantity that free motion conserves, for any system that decouples.

    With classical damping it is ½ (vᵀWv + vᵀWAq + qᵀWBq), where A = M⁻¹C, B = M⁻¹K and W = M exp(A
    t). The sum over the lowest modes is conserved too, whatever the others do.

    Parameters
    ----------
    system : System or SymbolicSystem
        The model, in numbers or in symbols.
    count : int, optional
        Use only so many of the lowest modes. Default: all, or 20 of a large model.

    Returns
    -------
    Invariant
        A function of (q, v, t), which can also be written in SymPy.

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> round(dp.invariant(oscillator)(q=1, v=0, t=0), 6)
    2.0
    """
    count = count_for(system, count, "invariant")
    if isinstance(system, System):
        modal_map(system, count)  # refuses at once a system that does not decouple
    return Invariant(system, count)
