"""SymPy expressions as MathML that wraps to the page, and in which a label stays text."""

import html
import re
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.mathml import MathMLPresentationPrinter
from sympy.printing.pretty.pretty_symbology import greek_unicode

from dashpot._errors import ModelError
from dashpot._report.wording import clipped
from dashpot._table import printable

_DIGITS = 5
_MOST_OPERATIONS = 1200
_LONGEST_WORD = 24
_DOTS = ("", "•", "••")  # a font's own accents can be too faint to see
_THIN_SPACE = '<mspace width="0.17em"></mspace>'


class _Printer(MathMLPresentationPrinter):  # type: ignore[misc]
    """SymPy's printer, with dots for rates and with no reading of markup in names."""

    def _node(self, tag: str, *children: Any, **attributes: str) -> Any:
        node = self.dom.createElement(tag)
        for name, value in attributes.items():
            node.setAttribute(name, value)
        for child in children:
            node.appendChild(self.dom.createTextNode(child) if isinstance(child, str) else child)
        return node

    def _name(self, name: str, order: int = 0, is_parameter: bool = False) -> Any:
        letter, index = _letter_and_index(name, is_parameter)
        base = self._node("mi", letter)
        if order:
            dots = self._node("mtext", _DOTS[order], **{"class": "dot"})
            base = self._node("mover", base, dots, accent="true")
        if not index:
            return base
        # The serialiser reads SymPy's entities in every other kind of node.
        return self._node("msub", base, self._node("mtext", clipped(printable(index), 24)))

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> Any:
        return self._name(symbol.name, is_parameter=True)

    def _print(self, expression: Any, **options: Any) -> Any:
        if isinstance(expression, AppliedUndef):
            return self._name(_apart_from_time(expression.name))
        if isinstance(expression, sympy.Derivative):
            return self._name(
                _apart_from_time(expression.expr.name), int(expression.derivative_count)
            )
        if isinstance(expression, sympy.exp):
            power = self._print(expression.args[0])
            return self._node("msup", self._node("mi", "e", mathvariant="normal"), power)
        return super()._print(expression, **options)

    def parenthesize(self, item: Any, level: int, strict: bool = False) -> Any:
        if isinstance(item, sympy.Derivative):
            return self._print(item)
        return super().parenthesize(item, level, strict)

    def _print_Float(self, value: Any) -> Any:
        head, _, exponent = f"{float(value):.{_DIGITS}g}".partition("e")
        if exponent == "+05":
            head, exponent = f"{float(head) * 1e5:.0f}", ""
        if not exponent:
            return self._node("mn", head)
        power = self._node("msup", self._node("mn", "10"), self._node("mn", str(int(exponent))))
        return self._node("mrow", self._node("mn", head), self._node("mo", "×"), power)


def _apart_from_time(coordinate: str) -> str:
    return "q_t" if coordinate == "t" else coordinate


def _letter_and_index(name: str, is_parameter: bool) -> tuple[str, str]:
    """x, θ₁, k with the index "left", or a parameter such as EI; else q with the name as index."""
    head, index = name, ""
    if found := re.fullmatch(r"([^\W\d_]+)(?:(\d+)|_(.+))?", name):
        head, index = found[1], found[2] or found[3] or ""
    head = greek_unicode.get(head, head)
    is_word = is_parameter and head.isascii() and head.isalpha() and len(head) <= _LONGEST_WORD
    return (head, index) if len(head) == 1 or is_word else ("q", name)


def _markup(node: Any) -> str:
    if node.nodeType == node.TEXT_NODE:
        if node.parentNode.tagName == "mtext":
            return html.escape(node.data)
        return html.escape(html.unescape(node.data).replace("-", "−"))
    parts = [_markup(child) for child in node.childNodes]
    if node.tagName == "mfenced":  # from older SymPy; browsers have dropped it
        ends = [node.getAttribute("open") or "(", node.getAttribute("close") or ")"]
        left, right = (f"<mo>{html.escape(end)}</mo>" for end in ends)
        return f"<mrow>{left}{'<mo>,</mo>'.join(parts)}{right}</mrow>"
    if node.tagName == "msup" and (base := node.firstChild).tagName == "msub":
        return f"<msubsup>{''.join(map(_markup, base.childNodes))}{parts[1]}</msubsup>"
    if parts == ["\u2062"]:
        return _THIN_SPACE
    attributes = "".join(f' {k}="{html.escape(v)}"' for k, v in node.attributes.items())
    return f"<{node.tagName}{attributes}>{''.join(parts)}</{node.tagName}>"


def _whole(expression: Any) -> str:
    return _markup(_Printer()._print(expression))


def _signed(term: Any, is_first: bool) -> list[str]:
    is_negative = term.could_extract_minus_sign() and term.as_coeff_Mul()[0].is_negative
    first, *rest = _product(-term if is_negative else term)
    if is_first:
        return ['<mo form="prefix">−</mo>' * bool(is_negative) + first, *rest]
    return [f'<mo form="infix">{"−" if is_negative else "+"}</mo>{first}', *rest]


def _sum(expression: Any) -> list[list[str]]:
    terms = expression.as_ordered_terms()
    # As in a textbook: kinetic terms first, and slow decay before fast.
    terms.sort(key=lambda term: (_rate(term), -_order(term)))
    return [_signed(term, at == 0) for at, term in enumerate(terms)]


def _rate(term: Any) -> float:
    powers = (f.args[0].as_coeff_Mul()[0] for f in sympy.Mul.make_args(term) if f.func is sympy.exp)
    return float(sum(powers))


def _order(term: Any) -> float:
    powers = (factor.as_base_exp() for factor in sympy.Mul.make_args(term))
    return float(sum(b.derivative_count * e for b, e in powers if b.is_Derivative and e.is_Integer))


def _product(term: Any) -> list[str]:
    """One piece, unless the term holds a sum of motions, which is opened between brackets."""
    factors = sympy.Mul.make_args(term)
    moving = [factor for factor in factors if factor.has(AppliedUndef)]
    constant = sympy.Mul(*(factor for factor in factors if factor not in moving))
    growth = [factor for factor in sympy.Mul.make_args(constant) if factor.func is sympy.exp]
    constant = sympy.Mul(*(f for f in sympy.Mul.make_args(constant) if f not in growth))
    lead = [] if constant == 1 and (moving or growth) else [_whole(constant)]
    if constant.is_Rational and not constant.is_Integer:
        lead = [f'<mstyle displaystyle="false">{lead[0]}</mstyle>']
    if constant.is_Add:
        lead = [f"<mrow><mo>(</mo>{lead[0]}<mo>)</mo></mrow>"]
    pieces = [_THIN_SPACE.join([*lead, *map(_whole, growth)])]
    for factor in sorted(moving, key=sympy.default_sort_key):
        base, power = factor.as_base_exp()
        pieces[-1] += _THIN_SPACE if pieces[-1] else ""
        if not base.is_Add:
            pieces[-1] += _whole(factor)
            continue
        first, *rest = (piece for line in _sum(base) for piece in line)
        close = '<mo stretchy="false">)</mo>'
        pieces[-1] += f'<mo stretchy="false">(</mo>{first}'
        pieces += rest
        pieces[-1] += close if power == 1 else f"<msup>{close}{_whole(power)}</msup>"
    return pieces


def equation(left: Any, right: Any) -> list[list[str]]:
    """left = right, as lines of pieces. Each term with its own exponential has its own line."""
    left, right = map(_readable, (left, right))
    if sympy.count_ops(left) + sympy.count_ops(right) > _MOST_OPERATIONS:
        raise ModelError("The formula runs to pages. 'dashpot lagrangian' prints it.")
    lines = _sum(right)
    lines[0][0] = f'<mo form="infix">=</mo>{lines[0][0]}'
    lines[0][:0] = [piece for line in _sum(left) for piece in line]
    return lines if right.has(sympy.exp) else [[piece for line in lines for piece in line]]


def _readable(expression: Any) -> Any:
    """Long fractions as decimals, and no factor of 1.0."""
    expression = sympy.sympify(expression, strict=True)
    fractions = (x for x in expression.atoms(sympy.Rational) if x.q > 4 or abs(x.p) >= 10**6)
    expression = expression.xreplace({x: sympy.Float(x) for x in fractions})
    units = (x for x in expression.atoms(sympy.Float) if abs(abs(x) - 1) < 10**-_DIGITS / 2)
    return expression.xreplace({x: sympy.sign(x) for x in units})
