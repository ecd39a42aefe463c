"""Lagrangians of damped systems: Udwadia's for classical damping, and three that go further."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError, NoLagrangianError
from dashpot._linalg.arrays import Array
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._mechanics.lagrangian.helmholtz import (
    Multiplier,
    alternatives,
    find_multiplier,
    singular_mass_error,
)
from dashpot._mechanics.lagrangian.values import BatemanValues, ModalValues, MultipliedValues
from dashpot._mechanics.modal_state import States, checked_states
from dashpot._mechanics.source import (
    Source,
    algebra_limit,
    count_for,
    in_numbers,
    in_own_symbols,
    labels_of,
    require_all_modes,
)
from dashpot._messages import argument, warn
from dashpot._model.checks.matrices import require_choice
from dashpot._model.reduced_system import ReducedSystem, full_model
from dashpot._model.system import System, analysis
from dashpot._modes.decoupling import decouple
from dashpot._modes.selection import reduced_note
from dashpot._modes.verdict import classify_damping

FORMS = ("physical", "caldirola-kanai", "decoupled", "bateman")
_QUANTITIES = ("lagrangian", "momentum", "hamiltonian", "undamped_coordinates")
_IN_W = ("undamped_lagrangian", "jacobi_integral")
_LARGEST_SHOWN = 3  # DOFs; above this the display gives the formula in matrices
_UNRESOLVED = (
    "This damping is classical to rounding, but its normal modes failed their accuracy check, as "
    "they can where two frequencies nearly coincide."
)
_FORMULAS = {
    "physical": "(v'Wv + v'WAq + q'WAAq/2 - q'WBq)/2, with A = M\\C, B = M\\K, W = M expm(At)",
    "caldirola-kanai": "(v'Wv - q'WBq)/2, with B = M\\K, W = M expm(M\\C t)",
    "helmholtz": "(u'Wu - q'W(B - AA/4)q)/2, with A = M\\C, B = M\\K, u = v + Aq/2, "
    "W = expm(At/2)' S expm(At/2)",
    "decoupled": "the sum over modes of exp(d t) (v^2 + d v y + (d^2/2 - lambda) y^2)/2",
    "bateman": "s'Mv + (s'Cq - r'Cv)/2 - r'Kq, with mirror coordinates r and their velocities s",
}


@dataclass(frozen=True, eq=False, repr=False)
class Lagrangian:
    """L(q, v, t), whose Euler–Lagrange equations are equivalent to M q'' + C q' + K q = f.

    `dofs` names its coordinates. `method` is "classical", "helmholtz", "decoupled" or "bateman".
    States are (dof,) or (dof, time); a force has a row for each DOF of the system itself.
    If `reduced_to` is a number, L is that of the motion in so many of the lowest modes.
    """

    form: str
    method: str
    dofs: tuple[str, ...]
    _source: Source
    _multiplier: Multiplier | None = None
    _count: int | None = None

    @property
    def reduced_to(self) -> int | None:
        """The number of lowest modes that L describes, or None if it is of the whole system."""
        is_reduced = isinstance(self._source, ReducedSystem)
        if self._is_modal and (is_reduced or self._count is not None):
            return decouple(self._system, count=self._count).reduced_to
        return self._system.n_dofs if is_reduced else None

    @property
    def _is_modal(self) -> bool:
        return self.method in ("classical", "decoupled")

    def __call__(
        self, q: ArrayLike, v: ArrayLike, t: ArrayLike, *, force: ArrayLike | None = None
    ) -> Any:
        """The value of L: a float for one state, an array for a history."""
        states = checked_states(q, v, t, len(self.dofs))
        return self._evaluated("lagrangian", states, self._force(force, states))

    def momentum(
        self, q: ArrayLike, v: ArrayLike, t: ArrayLike, *, force: ArrayLike | None = None
    ) -> Array:
        """The canonical momentum p = ∂L/∂v, in the shape of q."""
        states = checked_states(q, v, t, len(self.dofs))
        return np.asarray(self._evaluated("momentum", states, self._force(force, states)))

    def hamiltonian(
        self, q: ArrayLike, p: ArrayLike, t: ArrayLike, *, force: ArrayLike | None = None
    ) -> Any:
        """H = pᵀv − L, as a function of the canonical momentum p."""
        states = checked_states(q, p, t, len(self.dofs))
        return self._evaluated("hamiltonian", states, self._force(force, states))

    def undamped_coordinates(self, q: ArrayLike, t: ArrayLike) -> Array:
        """w = exp(M⁻¹C t / 2) q, whose equation of motion has no velocity term."""
        self._require_undamped_coordinates()
        states = checked_states(q, q, t, len(self.dofs))
        at_rest = States(states.q, 0 * states.q, states.t, states.is_single, states.rounding)
        return np.asarray(self._evaluated("undamped_coordinates", at_rest))

    def _require_undamped_coordinates(self) -> None:
        if self.form == "bateman":
            raise ModelError('Bateman\'s form has no undamped coordinates. Try form="decoupled".')

    def _evaluated(self, quantity: str, states: States, *force: Array | None) -> Any:
        compute = getattr(self._values, quantity)
        with np.errstate(over="ignore", invalid="ignore", under="ignore"):
            values = compute(states, *force)
        overflows = np.atleast_2d(np.isinf(values)).any(axis=0)
        if overflows.any():
            warn(
                f"{overflows.sum()} of {len(states.t)} values overflow and are NaN, the first at "
                f"t = {states.t[overflows][0]:.6g}. Measure the time from the start of the motion."
            )
        values = states.shaped(np.where(np.isinf(values), np.nan, values))
        return values if values.ndim else float(values)

    def _force(self, force: ArrayLike | None, states: States) -> Array | None:
        if force is None:
            return None
        loaded = full_model(self._system) if self._is_modal else self._system
        n, count = loaded.n_dofs, len(states.t)
        try:
            values = np.asarray(force)
        except ValueError:
            values = np.array(None)
        shapes = [(n,), (n, count)] + ([(), (count,)] if n == 1 else [])
        if values.dtype.kind not in "fiu" or values.shape not in shapes:
            raise ModelError(f"force must be real numbers of shape ({n},) or ({n}, {count}).")
        if not np.isfinite(values).all():
            raise ModelError("Every value of force must be finite.")
        return np.broadcast_to(values.astype(float).reshape(n, -1), (n, count))

    @cached_property
    def _system(self) -> System:
        return in_numbers(self._source)

    @cached_property
    def _values(self) -> ModalValues | MultipliedValues | BatemanValues:
        if self.method == "bateman":
            return BatemanValues(self._system)
        if self.method == "helmholtz":
            if self._multiplier is None:
                # The multiplier is not unique, so the numbers could belong to another Lagrangian.
                raise ModelError(
                    "This Lagrangian has symbolic parameters. For its values, use "
                    "lagrangian(model.system(name=value, ...))."
                )
            return MultipliedValues(self._multiplier)
        if self.method == "classical" and not _has_normal_modes(self._system, self._count):
            raise NoLagrangianError(
                f"These parameter values leave no normal modes. {alternatives()}"
            )
        is_shifted, is_decoupled = self.form != "caldirola-kanai", self.form == "decoupled"
        return ModalValues(
            self._system, self._count, is_shifted=is_shifted, is_decoupled=is_decoupled
        )

    @property
    def time(self) -> Any:
        """The SymPy symbol of the time."""
        from dashpot._mechanics.symbolic.matrices import TIME

        return in_own_symbols(TIME, self._source)

    @property
    def coordinates(self) -> tuple[Any, ...]:
        """The SymPy functions of time that the expressions use, named as in `dofs`."""
        return self._functions(self.dofs)

    @property
    def momenta(self) -> tuple[Any, ...]:
        """The SymPy functions of time that stand for the momenta in the Hamiltonian."""
        return self._functions(_new_names("p_{}", self.dofs, self._source))

    def _functions(self, names: tuple[str, ...]) -> tuple[Any, ...]:
        from dashpot._mechanics.symbolic.matrices import functions_of_time

        return tuple(in_own_symbols(x, self._source) for x in functions_of_time(names))

    @cached_property
    def _expressions(self) -> list[Any]:
        """The ways in which its formulas can be written."""
        from dashpot._mechanics.symbolic import expressions
        from dashpot._mechanics.symbolic.model import SymbolicModel

        require_all_modes(self.reduced_to)
        model, is_shifted = SymbolicModel(self._source), self.form != "caldirola-kanai"
        if self.method == "bateman":
            return [expressions.BatemanExpressions(model, self.dofs)]
        if self.method == "classical":
            return expressions.classical_expressions(model, alternatives(), is_shifted=is_shifted)
        if self.method == "decoupled":
            parts = model.modal_parts(physical=False)
        elif self._multiplier is None:
            parts = [model.tested_part()]
        else:
            parts = [model.multiplied_part(self._multiplier)]
        return [expressions.WeightedExpressions(parts, self.dofs, is_shifted=is_shifted)]

    def to_sympy(self, quantity: str = "lagrangian", *, force: Any = None) -> Any:
        """L, or its "momentum", "hamiltonian" or "undamped_coordinates", in `coordinates`.

        "undamped_lagrangian" is L in those undamped coordinates, named w_x(t) for x(t), and
        "jacobi_integral" is its conserved energy. `force` lists a SymPy expression for each DOF of
        the system.
        """
        import sympy

        from dashpot._mechanics.symbolic.expressions import checked_force, shortest
        from dashpot._mechanics.symbolic.matrices import functions_of_time

        require_choice(quantity, "quantity", _QUANTITIES + _IN_W)
        require_all_modes(self.reduced_to)
        column = checked_force(force, len(labels_of(self._source)))
        if quantity in (*_IN_W, "undamped_coordinates"):
            self._require_undamped_coordinates()
        if quantity in _IN_W and force is not None:
            raise ModelError(f"The {quantity} is of the free motion, and takes no force.")

        def write(way: Any) -> Any:
            if quantity in _IN_W:
                w = functions_of_time(_new_names("w_{}", self.dofs, self._source))
                kinetic, mixed, potential = way.undamped_terms(sympy.Matrix(w))
                return kinetic + (potential if quantity == "jacobi_integral" else mixed - potential)
            if quantity == "hamiltonian":
                return way.hamiltonian(sympy.Matrix(self.momenta), column)
            is_free = quantity == "undamped_coordinates"
            return way.undamped_coordinates() if is_free else getattr(way, quantity)(column)

        with algebra_limit(self._source):
            return in_own_symbols(shortest(self._expressions, write), self._source)

    def latex(self, quantity: str = "lagrangian", *, force: Any = None) -> str:
        """The same as `to_sympy`, in LaTeX."""
        from dashpot._mechanics.symbolic.printing import as_latex

        with algebra_limit(self._source):
            return as_latex(self.to_sympy(quantity, force=force))

    def _shown(self, *, latex: bool) -> str | None:
        if len(labels_of(self._source)) > _LARGEST_SHOWN:
            return None
        from dashpot._mechanics.symbolic.printing import displayed

        return displayed(self.to_sympy, self._source, latex=latex)

    def __repr__(self) -> str:
        text = f"Lagrangian, {self.form} form\nL = {self._shown(latex=False) or formula_of(self)}"
        return f"{text}\n{reduced_note(self.reduced_to)}" if self.reduced_to else text

    def _repr_latex_(self) -> str | None:
        shown = self._shown(latex=True)
        return shown and f"$\\displaystyle L = {shown}$"


def lagrangian(
    system: System | SymbolicSystem, *, form: str = "physical", count: int | None = None
) -> Lagrangian:
    """Find a Lagrangian of M q'' + C q' + K q = f.

    With A = M⁻¹C, B = M⁻¹K and W = M exp(At), classical damping has the "physical" form ½ (vᵀWv +
    vᵀWAq + ½ qᵀWA²q − qᵀWBq) and the "caldirola-kanai" form ½ (vᵀWv − qᵀWBq). Other damping has a
    physical form if it passes the Helmholtz test.

    Parameters
    ----------
    system : System or SymbolicSystem
        The model, in numbers or in symbols.
    form : str, default "physical"
        One of those two; "decoupled", in the coordinates of `decouple`; or "bateman", in q stacked
        on as many mirror coordinates, which always exists and takes no `count`.
    count : int, optional
        Use only so many of the lowest modes. Default: all, or 20 of a large model.

    Returns
    -------
    Lagrangian
        A function of (q, v, t), with its momentum, Hamiltonian and SymPy form.

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> round(dp.lagrangian(oscillator, form="caldirola-kanai")(q=1, v=0, t=0), 6)
    -2.0
    """
    if form == "bateman" and count is not None:
        raise ModelError("Bateman's form is of the whole system, and takes no number of modes.")
    count = count_for(system, count, "lagrangian")
    require_choice(form, "form", FORMS)
    labels = labels_of(system)
    if form == "bateman":
        return Lagrangian(form, form, labels + _new_names("{}_mirror", labels, system), system)
    if isinstance(system, SymbolicSystem) and form != "decoupled" and _has_parameters(system):
        return _symbolic_lagrangian(system, form)
    numbers = in_numbers(system)
    if form == "decoupled":
        return Lagrangian(form, form, _oscillator_labels(numbers, count), system, None, count)
    if _has_normal_modes(numbers, count):
        return Lagrangian(form, "classical", full_model(numbers).dofs, system, None, count)
    if count is not None and (analysis(numbers).is_large or count < numbers.n_dofs):
        raise NoLagrangianError(
            f"The {form} form needs classical damping when only the lowest modes are used. "
            f"{classify_damping(numbers, count=count).summary} {alternatives()}"
        )
    if form == "caldirola-kanai":
        verdict = classify_damping(numbers)
        raise NoLagrangianError(
            "The caldirola-kanai form needs classical damping. "
            f"{_UNRESOLVED if verdict.is_classical else verdict.summary} "
            f"{argument('form', 'physical')} tests for another Lagrangian. {alternatives()}"
        )
    return Lagrangian(form, "helmholtz", labels, system, find_multiplier(numbers))


def _symbolic_lagrangian(system: SymbolicSystem, form: str) -> Lagrangian:
    from dashpot._mechanics.symbolic.model import SymbolicModel

    with algebra_limit(system):
        is_tested = form == "physical" and not SymbolicModel(system).is_classical
        found = Lagrangian(
            form, "helmholtz" if is_tested else "classical", labels_of(system), system
        )
        _ = found._expressions  # a refusal comes now, not at the first use
    return found


def _has_normal_modes(system: System, count: int | None) -> bool:
    if not classify_damping(system, count=count).is_classical:
        return False
    if analysis(system).is_large:
        return True  # massless motions lie outside the lowest modes
    if (form := analysis(system).modal_form) is None or not form.n_modes:
        raise singular_mass_error()
    return decouple(system).method == "classical"


def _oscillator_labels(system: System, count: int | None) -> tuple[str, ...]:
    try:
        return decouple(system, count=count).system.dofs
    except ModelError as error:
        raise NoLagrangianError(
            f"{error} {argument('form', 'bateman')} always works, and the physical form may."
        ) from None


def _has_parameters(system: SymbolicSystem) -> bool:
    """Whether M, C or K holds a symbol."""
    return any(matrix.free_symbols for matrix in (system.M, system.C, system.K))


def _new_names(pattern: str, labels: tuple[str, ...], source: Source) -> tuple[str, ...]:
    """A name for each label that no coordinate or parameter has already."""
    taken = {*labels, *(source.parameters if isinstance(source, SymbolicSystem) else ())}
    while taken.intersection(names := tuple(map(pattern.format, labels))):
        pattern += "_"
    return names


def formula_of(found: Lagrangian) -> str:
    """The Lagrangian's general form, in terms of matrices or modes."""
    return _FORMULAS[found.form if found.method == "classical" else found.method]
