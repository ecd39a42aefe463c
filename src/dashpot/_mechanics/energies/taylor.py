"""Second-order Taylor coefficients at a point, in one pass over an expression.

The derivatives at the point are far smaller than the derivatives in general, and most are zero.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import sympy

from dashpot._errors import ModelError
from dashpot._mechanics.energies.algebra import FUNCTIONS, Algebra, Expr, Numbers, shown

# By the sorted indices of the variables: () is the value, (i,) multiplies x_i, (i, j) x_i x_j.
Series = dict[tuple[int, ...], Expr]

_ZERO = sympy.S.Zero
_U = sympy.Dummy("u", real=True)


def derivative(series: Series, *indices: int) -> Expr:
    coefficient = series.get(tuple(sorted(indices)), _ZERO)
    return 2 * coefficient if len(set(indices)) < len(indices) else coefficient


@dataclass(frozen=True)
class Kink:
    """`term` has no derivatives where `distance` is zero."""

    term: Expr
    distance: Expr

    def check(self, numbers: Numbers) -> None:
        if numbers.value(self.distance) == 0:
            raise ModelError(
                f"{shown(self.term)} is not smooth at the equilibrium, so it cannot be linearised. "
                "Leave out a term of higher order, such as quadratic drag; write abs(x) as x or -x "
                "for one side; write a whole exponent as a number."
            )


class Taylor:
    """Expands about `point`. `kinks` gathers what must be checked once parameters have values."""

    def __init__(self, point: dict[Expr, Expr], algebra: Algebra) -> None:
        self.algebra = algebra
        self.kinks: list[Kink] = []
        self._known: dict[Expr, Series] = {
            symbol: ({(): value} if value != 0 else {}) | {(index,): sympy.S.One}
            for index, (symbol, value) in enumerate(point.items())
        }
        self._variables = set(point)

    def series(self, node: Expr) -> Series:
        if node not in self._known:
            self._known[node] = self._expand(node)
        return self._known[node]

    def _expand(self, node: Expr) -> Series:
        if self._variables.isdisjoint(node.free_symbols):
            return {(): node}
        if node.is_Add:
            return self._sum(item for term in node.args for item in self.series(term).items())
        if node.is_Mul:
            return reduce(self._product, map(self.series, node.args))
        if node.is_Pow:
            return self._power(node)
        name = type(node).__name__
        if name not in (*FUNCTIONS, "Abs") or node.func is not getattr(sympy, name):
            raise ModelError(
                f"{shown(node)} cannot be linearised. Write it with powers and the smooth "
                f"functions {', '.join(FUNCTIONS)}."
            )
        return self._function(node, node.func, self.series(node.args[0]))

    def _power(self, node: Expr) -> Series:
        base, exponent = self.series(node.base), node.exp
        if not self._variables.isdisjoint(exponent.free_symbols):
            logarithm = self._function(node, sympy.log, base)
            return self._function(node, sympy.exp, self._product(logarithm, self.series(exponent)))
        if exponent.is_Float and float(exponent).is_integer():
            exponent = sympy.Integer(int(exponent))
        value = derivative(base)
        if not (exponent.is_Integer and exponent >= 0):
            self._note_kink(node, value)
        factors = (sympy.S.One, exponent, exponent * (exponent - 1) / 2)
        slopes = [
            factor * self.algebra.power(value, exponent - order) if factor != 0 else _ZERO
            for order, factor in enumerate(factors)
        ]
        return self._compose(slopes, base)

    def _function(self, node: Expr, function: Expr, inner: Series) -> Series:
        u = derivative(inner)
        if function in (sympy.Abs, sympy.log, sympy.acot):
            self._note_kink(node, u)
        elif function in (sympy.asin, sympy.acos, sympy.acosh, sympy.atanh):
            self._note_kink(node, 1 - u**2)
        if function is sympy.Abs:
            return self._compose([abs(u), sympy.sign(u), _ZERO], inner)
        value = self.algebra.call(function, u)
        first = function(_U).diff(_U)
        slopes = [self.algebra.checked(f.xreplace({_U: u})) for f in (first, first.diff(_U) / 2)]
        return self._compose([value, *slopes], inner)

    def _note_kink(self, term: Expr, distance: Expr) -> None:
        kink = Kink(term, distance)
        if distance.is_number:
            kink.check(Numbers({}))
        else:
            self.kinks.append(kink)

    def _compose(self, slopes: list[Expr], inner: Series) -> Series:
        """f(u + d) = f + f' d + (f''/2) d²."""
        step = {key: value for key, value in inner.items() if key}
        terms: list[tuple[tuple[int, ...], Expr]] = [((), slopes[0])]
        for slope, series in ((slopes[1], step), (slopes[2], self._product(step, step))):
            if slope != 0:
                terms += [(key, slope * value) for key, value in series.items()]
        return self._sum(terms)

    def _product(self, left: Series, right: Series) -> Series:
        up_to = [[item for item in right.items() if len(item[0]) <= order] for order in range(3)]
        return self._sum(
            (tuple(sorted(key + other_key)), value * other_value)
            for key, value in left.items()
            for other_key, other_value in up_to[2 - len(key)]
        )

    def _sum(self, terms: Iterable[tuple[tuple[int, ...], Expr]]) -> Series:
        groups = defaultdict(list)
        for key, value in terms:
            groups[key].append(value)
        totals = {key: self.algebra.add(values) for key, values in groups.items()}
        return {key: total for key, total in totals.items() if total != 0}
