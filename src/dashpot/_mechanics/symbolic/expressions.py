"""Lagrangians, what follows from them, and the invariant as SymPy expressions.

Coordinates are `Function(label)(t)` with `t = Symbol("t")`, and velocities their derivatives.
"""

from collections.abc import Callable, Iterator
from typing import Any

import sympy as sp

from dashpot._errors import DashpotError, ModelError
from dashpot._mechanics.lagrangian.helmholtz import singular_mass_error
from dashpot._mechanics.source import Source, algebra_limit
from dashpot._mechanics.symbolic.matrices import (
    TIME,
    Terms,
    functions_of_time,
    reduced,
    tidy_matrix,
)
from dashpot._mechanics.symbolic.model import Part, SymbolicModel
from dashpot._modes.decoupling import decouple


def _quadratic(weight: Terms, *products: tuple[Any, Any, Any]) -> Any:
    """Σ leftᵀ W right_matrix right over the products, with each factor of time written once."""
    total = []
    for factor, W in weight:
        coefficients: dict[Any, Any] = {}
        for left, matrix, right in products:
            for (i, j), entry in (W * matrix).todok().items():
                monomial = left[i] * right[j]
                coefficients[monomial] = coefficients.get(monomial, 0) + entry
        tidy = reduced(sp.Matrix(list(coefficients.values())))
        total.append(factor * sp.Add(*(c * x for c, x in zip(tidy, coefficients, strict=True))))
    return sp.Add(*total)


def _linear(weight: Terms, *products: tuple[Any, Any]) -> Any:
    """Σ W matrix vector over the products."""
    zero = sp.zeros(weight[0][1].rows, 1)
    return sum((f * sum((reduced(W * X) * x for X, x in products), zero) for f, W in weight), zero)


def _identity(size: int) -> Terms:
    return [(sp.S.One, sp.eye(size))]


class WeightedExpressions:
    """L = ½ (vᵀWv + 2 vᵀW G y + yᵀGᵀW G y − yᵀW P y), summed over the parts.

    G = A/2 and P = B − A²/4 in the physical form; G = 0 and P = B in Caldirola and Kanai's.
    """

    def __init__(self, parts: list[Part], names: tuple[str, ...], *, is_shifted: bool) -> None:
        self._parts, self._is_shifted = parts, is_shifted
        self._q = sp.Matrix(functions_of_time(names))

    def _pieces(self, force: Any) -> Iterator[tuple[Part, Any, Any, Any, Any]]:
        for part in self._parts:
            G = part.A / 2 if self._is_shifted else 0 * part.A
            slip = sp.zeros(G.rows, 1) if part.slip is None else part.slip * force
            yield part, part.rows * self._q, G, part.B - G * G, slip

    def lagrangian(self, force: Any) -> Any:
        """L(q, q', t)."""
        total = []
        for part, y, G, P, slip in self._pieces(force):
            v, one, weight = y.diff(TIME), sp.eye(G.rows), part.weight()
            products = [(v, one / 2, v), (v, G, y), (y, -P / 2, y), (y, part.load, force)]
            products.append((v, -one, slip))
            if part.is_classical:  # then Gᵀ W = W G
                total.append(_quadratic(weight, *products, (y, G * G / 2, y)))
            else:
                total.append(_quadratic(weight, *products))
                total.append(_quadratic([(f, G.T * W) for f, W in weight], (y, G / 2, y)))
        return sp.Add(*total)

    def momentum(self, force: Any) -> Any:
        """∂L/∂q'."""
        total = sp.zeros(len(self._q), 1)
        for part, y, G, _, slip in self._pieces(force):
            products = (sp.eye(G.rows), y.diff(TIME) - slip), (G, y)
            total += part.rows.T * _linear(part.weight(), *products)
        return total

    def hamiltonian(self, momenta: Any, force: Any) -> Any:
        """H(q, p, t) = pᵀq' − L."""
        total = []
        for part, y, G, P, slip in self._pieces(force):
            p, one = part.columns.T * momenta, sp.eye(G.rows)
            potential = (y, P / 2, y), (y, -part.load, force), (slip, one / 2, slip), (slip, -G, y)
            total.append(_quadratic(part.weight(inverse=True), (p, one / 2, p)))
            total.append(_quadratic(_identity(G.rows), (p, -G, y), (p, one, slip)))
            total.append(_quadratic(part.weight(), *potential))
        return sp.Add(*total)

    def undamped_coordinates(self) -> Any:
        """w = exp(A t / 2) q."""
        moved = (
            part.columns * _linear(part.flow(), (sp.eye(part.A.rows), part.rows * self._q))
            for part in self._parts
        )
        return sum(moved, sp.zeros(len(self._q), 1))


class BatemanExpressions:
    """L = r'ᵀM q' + ½ (r'ᵀC q − rᵀC q') − rᵀK q + rᵀf, with mirror coordinates r."""

    def __init__(self, model: SymbolicModel, names: tuple[str, ...]) -> None:
        self._model, n = model, len(model.names)
        both = functions_of_time(names)
        self._q, self._r, self._one = sp.Matrix(both[:n]), sp.Matrix(both[n:]), _identity(n)

    def lagrangian(self, force: Any) -> Any:
        """L([q; r], [q'; r'], t)."""
        (M, C, K), q, r = self._model.matrices, self._q, self._r
        v, s = q.diff(TIME), r.diff(TIME)
        products = (s, M, v), (s, C / 2, q), (r, -C / 2, v), (r, -K, q), (r, sp.eye(len(q)), force)
        return _quadratic(self._one, *products)

    def momentum(self, force: Any) -> Any:
        """The momenta of q, then those of r."""
        (M, C, _), q, r = self._model.matrices, self._q, self._r
        return sp.Matrix.vstack(M.T * r.diff(TIME) - C.T * r / 2, M * q.diff(TIME) + C * q / 2)

    def hamiltonian(self, momenta: Any, force: Any) -> Any:
        """H = r'ᵀM q' + rᵀK q − rᵀf, in the momenta."""
        (M, C, K), q, r, n = self._model.matrices, self._q, self._r, len(self._q)
        if M.to_DM().to_field().rank() < n:
            raise singular_mass_error()
        inverse = M.to_DM().to_field().inv().to_Matrix()
        kinetic = (momenta[:n, :] + C.T * r / 2, inverse, momenta[n:, :] - C * q / 2)
        return _quadratic(self._one, kinetic, (r, K, q), (r, -sp.eye(n), force))


def checked_force(force: Any, n_dofs: int) -> Any:
    """A column of expressions, zero if no force is given. Text is never evaluated."""
    if force is None:
        return sp.zeros(n_dofs, 1)
    is_array = isinstance(force, sp.MatrixBase | sp.NDimArray)  # flatten would yield its shape too
    try:
        given = sp.flatten([force.tolist() if is_array else force])
        entries = [sp.sympify(entry, strict=True) for entry in given]
    except sp.SympifyError:
        entries = []
    if len(entries) != n_dofs:
        raise ModelError(
            f"force needs a number or a SymPy expression for each of the {n_dofs} DOFs, such as "
            f"sympy.sin(L.time), not {force!r}."
        )
    column = sp.Matrix(entries)
    # A t with assumptions is another symbol to SymPy, and would be taken for a constant.
    return column.xreplace({x: TIME for x in column.free_symbols if x.name == TIME.name})


def symbolic_invariant(source: Any) -> Any:
    """E = ½ (vᵀWv + vᵀWAq + qᵀWBq), or its sum over the decoupled modes, in q and q'."""
    model = SymbolicModel(source)
    q = sp.Matrix(functions_of_time(model.names))
    if model.parameters or decouple(model.system).method == "classical":
        parts = model.classical_parts()
        states = [(part.rows * q, part.rows * q.diff(TIME)) for part in parts]
    else:
        parts = model.modal_parts(physical=False)
        modal = tidy_matrix(decouple(model.system).inverse_transform) * q.col_join(q.diff(TIME))
        states = [(modal[i, :], modal[len(parts) + i, :]) for i in range(len(parts))]
    return sp.Add(
        *(
            _quadratic(
                part.weight(), (v, sp.eye(len(v)) / 2, v), (v, part.A / 2, y), (y, part.B / 2, y)
            )
            for part, (y, v) in zip(parts, states, strict=True)
        )
    )


def displayed(make: Callable[[], Any], source: Source, *, latex: bool) -> str | None:
    """An expression for a display, which must not fail: None if it has no closed form in time."""
    try:
        with algebra_limit(source):
            return (as_latex if latex else as_text)(make())
    except DashpotError:
        return None


def as_text(expression: Any) -> str:
    """The expression in the spelling of model files, where the velocity of x is x_dot."""
    return str(sp.sstr(_without_time(expression, lambda name: f"{name}_dot", str), full_prec=False))


def as_latex(expression: Any) -> str:
    """The expression in LaTeX, with dots for velocities."""
    names: dict[Any, str] = {}

    def spelled(name: str, accent: str = "") -> str:
        head, _, tail = _latex_name(name).partition("_{")
        key = f"{name} {accent}"
        names[sp.Symbol(key)] = (f"\\{accent}{{{head}}}" if accent else head) + (
            tail and "_{" + tail
        )
        return key

    plain = _without_time(expression, lambda name: spelled(name, "dot"), spelled)
    return str(sp.latex(plain, symbol_names=names))


def _latex_name(name: str) -> str:
    if name.isascii() and name.replace("_", "").isalnum() and name[0].isalpha():
        return str(sp.latex(sp.Symbol(name)))
    safe = "".join(letter if letter.isalnum() or letter in ":.-" else " " for letter in name)
    return f"q_{{\\text{{{safe}}}}}"


def _without_time(expression: Any, velocity_name: Any, name: Any) -> Any:
    applied = expression.atoms(sp.core.function.AppliedUndef)
    functions = [x for x in applied if len(x.args) == 1 and x.args[0].is_Symbol]
    velocities = {x.diff(*x.args): sp.Symbol(velocity_name(x.name)) for x in functions}
    return expression.xreplace(velocities | {x: sp.Symbol(name(x.name)) for x in functions})
