"""Equations of motion from energies. SymPy is loaded on the first call."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._mechanics.time_limit import time_limit
from dashpot._messages import advice, listed, warn
from dashpot._model.dofs import finite_number, finite_vector
from dashpot._model.origin import COMPUTED
from dashpot._model.system import System, system_from

if TYPE_CHECKING:
    from dashpot._mechanics.energies.equations import Energies
    from dashpot._mechanics.energies.linearised import Linearised

_ORIGIN = replace(COMPUTED, translates=False)


@dataclass(frozen=True, eq=False)
class SymbolicModes:
    """The undamped modes, in SymPy: K x = ω² M x.

    `omega_squared` has one entry for each mode, and `shapes` one column, whose first moving
    coordinate is 1. They rise in frequency at the parameters' default values, or else at 1.
    """

    omega_squared: tuple[Any, ...]
    shapes: Any

    def _repr_latex_(self) -> str:
        from sympy import latex

        lines = (
            rf"\omega_{{{j + 1}}}^2 &= {latex(square)}, & \phi_{{{j + 1}}} &= {latex(shape)}"
            for j, square in enumerate(self.omega_squared)
            for shape in [self.shapes[:, j]]
        )
        return "$\\begin{aligned}" + " \\\\ ".join(lines) + "\\end{aligned}$"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SymbolicSystem:
    """M q'' + C q' + K q = force, in SymPy, for small motions q about the equilibrium.

    `parameters` maps the name of each parameter to its symbol, and `equilibrium` that of each
    coordinate to its position of rest.
    """

    M: Any
    C: Any
    K: Any
    force: Any
    coordinates: tuple[str, ...]
    parameters: Mapping[str, Any]
    equilibrium: Mapping[str, Any]
    _defaults: Mapping[str, float]
    _linearised: "Linearised"
    _is_text: bool

    def __repr__(self) -> str:
        names = ("M", "C", "K", "force", "coordinates", "parameters")
        with time_limit(enabled=self._is_text):
            fields = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"SymbolicSystem({fields})"

    def _repr_latex_(self) -> str:
        from sympy import latex

        with time_limit(enabled=self._is_text):
            shown = (f"{name} = {latex(getattr(self, name))}" for name in ("M", "C", "K"))
            return "$\\displaystyle " + ",\\quad ".join(shown) + "$"

    @cached_property
    def equations(self) -> tuple[Any, ...]:
        """d/dt ∂L/∂q' − ∂L/∂q + ∂R/∂q' = Q for each coordinate, before linearising.

        They are written as the energies were: for text, in the symbols x, x_dot and x_ddot.
        """
        from dashpot._mechanics.energies.equations import Equation, Equations

        energies = self._linearised.energies
        with time_limit(enabled=self._is_text):
            return Equations(
                Equation(
                    *(side.xreplace(energies.words.originals) for side in sides), evaluate=False
                )
                for sides in zip(energies.left_sides(), energies.Q, strict=True)
            )

    @property
    def differential_equations(self) -> tuple[Any, ...]:
        """The same in functions of time, x(t) and its derivatives, as `sympy.dsolve` takes them."""
        from sympy import Eq

        from dashpot._mechanics.energies.equations import Equations

        in_functions = self._linearised.words.in_functions
        return Equations(Eq(*map(in_functions, one.args), evaluate=False) for one in self.equations)

    def characteristic_polynomial(self, s: Any) -> Any:
        """det(s² M + s C + K), by powers of s. Its roots are the poles."""
        from dashpot._mechanics.symbolic.polynomials import characteristic_polynomial

        with time_limit(enabled=self._is_text or isinstance(s, str)):
            return characteristic_polynomial(self.M, self.C, self.K, self._variable(s))

    def transfer_matrix(self, s: Any) -> Any:
        """(s² M + s C + K)⁻¹: the Laplace transform of each coordinate, for that of each force."""
        from dashpot._mechanics.symbolic.polynomials import transfer_matrix

        with time_limit(enabled=self._is_text or isinstance(s, str)):
            return transfer_matrix(self.M, self.C, self.K, self._variable(s))

    def _variable(self, s: Any) -> Any:
        """A new symbol, from its name or as it is; or any SymPy value, such as I*omega."""
        import sympy

        from dashpot._mechanics.energies.reading import name_of

        try:
            value = (
                sympy.Symbol(name_of(s)) if isinstance(s, str) else sympy.sympify(s, strict=True)
            )
        except sympy.SympifyError:
            value = None
        if not isinstance(value, sympy.Expr) or value.is_Matrix:
            raise ModelError(f"s is a name, a number or a SymPy expression, not {s!r:.60}.")
        if value.is_Symbol and value.name in self.parameters:
            raise ModelError(
                f"{value} is a parameter of the model. Give the variable another name."
            )
        return value

    def normal_modes(self) -> SymbolicModes:
        """The undamped frequencies and shapes, if they have a closed form. Damping is left out."""
        from dashpot._mechanics.symbolic.modes import normal_modes

        with time_limit(enabled=self._is_text):
            return normal_modes(self.M, self.K, _by_symbol(self._defaults, self.parameters))

    def classical_conditions(self) -> list[Any]:
        """Expressions that all vanish exactly when the damping is classical.

        There are none if it always is, and the number 1 if it never is.
        """
        from dashpot._mechanics.symbolic.polynomials import classical_conditions

        with time_limit(enabled=self._is_text):
            return classical_conditions(self.M, self.C, self.K)

    def subs(self, /, **values: Any) -> "SymbolicSystem":
        """The model with parameters, or loads such as Q1(t), replaced by numbers or formulas.

        New names become parameters.
        """
        from dashpot._mechanics.energies.equations import Energies
        from dashpot._mechanics.energies.reading import blame

        old, meanings = self._linearised.energies, self._meanings(values)
        is_text = self._is_text or any(isinstance(value, str) for value in values.values())
        with time_limit(enabled=is_text):
            words = old.words.extended(list(values.values()))
            new = {meanings[name]: words.read(value, name) for name, value in values.items()}
            for symbol, value in new.items():
                _check_sign(symbol, value)
            with blame("With these values"):
                T, U, R, *rest = (
                    words.algebra.substituted(part, new)
                    for part in (old.T, old.U, old.R, *old.Q, *self._linearised.point)
                )
            still_used = set().union(*(value.free_symbols for value in new.values()))
            for name in values.keys() & words.parameters.keys():
                if words.parameters[name] not in still_used:
                    words.forget(name)
            defaults = {k: v for k, v in self._defaults.items() if k in words.parameters}
            energies = Energies(words, T, U, R, rest[: len(old.Q)])
            return _linearised(energies, rest[len(old.Q) :], defaults, is_text)

    def _meanings(self, names: Iterable[str]) -> dict[str, Any]:
        """The parameters and the functions of time by name, which must include these."""
        known = {**self.parameters, **self._linearised.energies.functions()}
        _require_known(names, known)
        return known

    def system(self, /, **parameter_values: float) -> System:
        """Return M, C and K in numbers. Values given to `from_energies` are the defaults.

        Squares in R become the system's dampers. It holds no load: see `force_history`.
        """
        meanings = self._meanings(parameter_values)
        given = {name: v for name, v in parameter_values.items() if name in self.parameters}
        values = _by_symbol({**self._defaults, **given}, self.parameters)
        with time_limit(enabled=self._is_text):
            needed = self._linearised.symbols_needed()
            _require_values(needed - set(values), "system")
            arguments = self._linearised.arguments(values)
        unused = [meanings[name] for name in parameter_values if meanings[name] not in needed]
        if of_load := [str(x) for x in unused if self.force.has(x)]:
            warn(
                f"A System holds no load, so the values of {listed(of_load)} are not used. Give "
                "them to force_history, and its result to time_response as force."
            )
        return system_from(_ORIGIN, **arguments, dofs=self.coordinates)

    def force_history(self, t: ArrayLike, /, **values: Any) -> Array:
        """The load at the times t as (dof, time), for `time_response(force=...)`.

        A parameter takes a number. A function such as Q1(t) takes a formula, a Python function of
        one time, or a value for each time.
        """
        from sympy import Expr, Tuple
        from sympy.core.function import AppliedUndef

        from dashpot._mechanics.energies.loads import compiled, sampled_force

        times, energies = finite_vector(t, "t"), self._linearised.energies
        functions = energies.functions()
        formulas = {k: v for k, v in values.items() if k in functions and isinstance(v, str | Expr)}
        with time_limit(
            enabled=self._is_text or any(isinstance(x, str) for x in formulas.values())
        ):
            words = energies.words.extended(list(formulas.values()))
            new = {functions[name]: words.read(value, name) for name, value in formulas.items()}
            force = Tuple(*(words.algebra.substituted(load, new) for load in self.force))
            functions = {x.name: x for x in force.atoms(AppliedUndef)} | functions
            _require_known(values, {**words.parameters, **functions})
            numbers = {name: value for name, value in values.items() if name not in functions}
            known: dict[Any, Any] = dict(
                _by_symbol({**self._defaults, **numbers}, words.parameters)
            )
            known |= {x: values[name] for name, x in functions.items() if name in values}
            used = list((force.free_symbols | force.atoms(AppliedUndef)) - {words.time})
            _require_values(set(used) - set(known), "force_history")
            evaluate = compiled(list(force), [*used, words.time])
        return sampled_force(evaluate, times, {x: known[x] for x in used}, self.coordinates)


def from_energies(
    *,
    T: Any,
    U: Any,
    R: Any = 0,
    Q: Any = None,
    coordinates: Iterable[Any],
    parameters: Iterable[Any] | Mapping[Any, float] | None = None,
    equilibrium: Any = None,
) -> SymbolicSystem:
    """Linearise d/dt ∂L/∂q' − ∂L/∂q + ∂R/∂q' = Q, with L = T − U, about an equilibrium.

    Formulas are text or SymPy. In text the velocity of x is x_dot, and the time is t.

    Parameters
    ----------
    T, U : str or SymPy expression
        The kinetic and the potential energy.
    R : str or SymPy expression, default 0
        Rayleigh's dissipation function.
    Q : list or mapping, optional
        The generalised force on each coordinate. In text, Q1(t) is a function of time.
    coordinates : list
        The names of the coordinates, or SymPy functions of time.
    parameters : list or mapping, optional
        The names of the parameters, or their default values by name. Default: every other name.
    equilibrium : list, mapping or "solve", optional
        The point to linearise about. Default: zero. "solve" finds it, or lists the choices.

    Returns
    -------
    SymbolicSystem
        M, C and K in symbols. Its `system` method puts them in numbers.

    Examples
    --------
    >>> import dashpot as dp
    >>> model = dp.from_energies(T="m*x_dot**2/2", U="m*g*(1 - cos(x))", coordinates=["x"])
    >>> model.K
    Matrix([[g*m]])
    """
    from dashpot._mechanics.energies.equations import Energies
    from dashpot._mechanics.energies.equilibrium import solve_equilibrium
    from dashpot._mechanics.energies.reading import Vocabulary, leaves, members, name_of

    formulas = list(leaves([T, U, R, Q, equilibrium]))
    is_text = any(isinstance(formula, str) for formula in formulas)
    declared = None if parameters is None else members(parameters, "parameters")
    given = parameters if isinstance(parameters, Mapping) else {}
    defaults = {name_of(key): value for key, value in given.items()}
    with time_limit(enabled=is_text):
        words = Vocabulary(members(coordinates, "coordinates"), declared, formulas)
        T, U, R = map(words.read, (T, U, R), "TUR")
        energies = Energies(words, T, U, R, words.read_each(Q, "Q"))
        if isinstance(equilibrium, str) and equilibrium.strip().lower() == "solve":
            point = solve_equilibrium(energies, _by_symbol(defaults, words.parameters))
        else:
            point = words.read_each(equilibrium, "equilibrium")
        return _linearised(energies, point, defaults, is_text)


def _linearised(
    energies: "Energies", point: list[Any], defaults: Mapping[str, float], is_text: bool
) -> SymbolicSystem:
    import sympy

    from dashpot._mechanics.energies.linearised import Linearised

    words, linearised = energies.words, Linearised(energies, point)
    linearised.check_generic(_by_symbol(defaults, words.parameters))
    return SymbolicSystem(
        **{role: linearised.matrix(role) for role in "MCK"},
        force=sympy.ImmutableMatrix(linearised.force),
        coordinates=words.coordinates,
        parameters=dict(words.parameters),
        equilibrium=dict(zip(words.coordinates, point, strict=True)),
        _defaults=defaults,
        _linearised=linearised,
        _is_text=is_text,
    )


def _by_symbol(values: Mapping[str, Any], symbols: Mapping[str, Any]) -> dict[Any, float]:
    numbers = {symbols[k]: finite_number(v, f"The parameter {k}") for k, v in values.items()}
    for symbol, number in numbers.items():
        _check_sign(symbol, number)
    return numbers


def _check_sign(symbol: Any, value: Any) -> None:
    """SymPy has already simplified on the strength of the symbol's assumptions."""
    if not getattr(value, "is_number", True):
        return
    if (symbol.is_nonnegative and value < 0) or (symbol.is_nonpositive and value > 0):
        raise ModelError(
            f"{symbol} = {float(value):g} contradicts the sign that its symbol assumes."
        )


def _require_known(names: Iterable[str], known: Mapping[str, Any]) -> None:
    from dashpot._mechanics.energies.parser import nearest

    for name in names:
        if name not in known:
            raise ModelError(
                f"{name!r} is not a parameter.{nearest(name, known)} "
                f"The parameters are: {', '.join(known) or 'none'}."
            )


def _require_values(missing: set[Any], call: str) -> None:
    if names := sorted(x.name for x in missing):
        python = f" Give each in parameters, or as in {call}({names[0]}=1.0)."
        shell = " Give each in parameters" + ", or a load as --force NAME=FILE" * (call != "system")
        raise ModelError(f"No value is given for {', '.join(names)}.{advice(python, shell + '.')}")


def default_values(model: SymbolicSystem) -> Mapping[str, float]:
    """The numbers that came with the energies, by parameter name."""
    return model._defaults


def systems_over(model: SymbolicSystem, name: str) -> Callable[[float], System]:
    """The System at any value of one parameter. Every parameter in use needs a default."""
    from dashpot._mechanics.energies.varying import Varying

    _require_known([name], model.parameters)
    symbol, values = model.parameters[name], _by_symbol(model._defaults, model.parameters)
    varying = Varying(model._linearised, {symbol: 0.0} | values, symbol, model._is_text)

    def make(value: float) -> System:
        _check_sign(symbol, value)
        return system_from(_ORIGIN, **varying.arguments(value), dofs=model.coordinates)

    return make


def is_in_matrices(model: SymbolicSystem, name: str) -> bool:
    """Whether a parameter can change M, C or K, itself or by moving the equilibrium."""
    return model.parameters[name] in model._linearised.symbols_needed()


def load_names(model: SymbolicSystem) -> list[str]:
    """The names of the functions of time in the energies, such as Q1."""
    return list(model._linearised.energies.functions())
