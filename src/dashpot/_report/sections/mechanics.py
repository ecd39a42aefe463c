"""The section on the Lagrangian and the invariant."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dashpot._mechanics.invariant.drift import InvariantDrift
from dashpot._modes.decoupling import Decoupling
from dashpot._report.blocks import Block, Check, Formula, Section
from dashpot._report.findings import Findings, Formulas, Missing, need
from dashpot._report.wording import error
from dashpot.plot._text import counted

_METHODS = {
    "classical": "Udwadia's formula for classical damping.",
    "helmholtz": "A multiplier that meets the Helmholtz conditions.",
    "decoupled": "Udwadia's formula, for each oscillator of the decoupled model.",
    "bateman": "Bateman's form, with a mirror coordinate for each DOF.",
}
_COORDINATES = {
    "decoupled": "in the modal coordinates defined below",
    "bateman": "with a mirror coordinate for each DOF",
}
_SCRIPT = {"L": "ℒ", "E": "ℰ"}
_ROUNDING = 1e-13  # of a row's largest weight


def mechanics_section(found: Findings) -> Section:
    """The formulas, typeset, for a model small enough that they can be read."""
    section = Section("mechanics", "Lagrangian and invariant")
    formulas = found.formulas
    section.add("The Lagrangian", lambda: _lagrangian(need(formulas)))
    if isinstance(formulas, Missing):
        return section
    section.add("The invariant", lambda: _invariant(formulas, found.drift))
    if (decoupling := formulas.decoupling) is not None:
        section.add("The modal coordinates", lambda: _coordinates(decoupling))
    return section


def _letter(usual: str, formulas: Formulas) -> str:
    """L or E, in script where the model has its own, such as a length L or a modulus E."""
    from sympy import Function

    expression = formulas.expression
    names = {str(x) for x in expression.free_symbols}
    names |= {x.func.__name__ for x in expression.atoms(Function)}
    return _SCRIPT[usual] if usual in names else usual


def _typeset(caption: str, letter: str, expression: Any) -> Formula:
    from sympy import Symbol

    from dashpot._report.mathml import equation

    return Formula(caption, equation(Symbol(letter), expression))


def _lagrangian(formulas: Formulas) -> Iterator[Block | Check]:
    found, L, E = formulas.lagrangian, _letter("L", formulas), _letter("E", formulas)
    yield (
        f"The Euler–Lagrange equations of {L} give the free motion, damping included. {E} stays "
        "constant along every such motion, even as damping takes the energy. A dot marks a "
        "rate, t is the time, and decimals are rounded to five digits."
    )
    where = _COORDINATES.get(found.form, "in the model's own coordinates")
    yield _typeset(f"Lagrangian, {where}", L, formulas.expression)
    if isinstance(formulas.residual, Missing):
        evidence = f"It was not checked. {formulas.residual.reason}"
    else:
        evidence = (
            "At a trial state, the accelerations from the equations of motion meet its "
            f"Euler–Lagrange equations to {error(formulas.residual)} of their size."
        )
    if formulas.decoupling is not None:
        evidence += (
            " The change to modal coordinates magnifies rounding by at most "
            f"{error(formulas.decoupling.condition)}."
        )
    yield Check("Lagrangian", _METHODS[found.method], evidence)


def _invariant(formulas: Formulas, drift: InvariantDrift | Missing) -> Iterator[Block | Check]:
    yield _typeset("Invariant of the free motion", _letter("E", formulas), need(formulas.invariant))
    if isinstance(drift, Missing):
        evidence = f"It was not checked. {drift.reason}"
    elif (measured := drift.drift[~np.isnan(drift.drift)]).size:
        evidence = (
            f"Along a computed free motion it changed by at most {error(measured.max())} of its "
            f"value, in the {counted(len(measured), 'mode')} where it could be measured."
        )
    else:
        evidence = "It was not checked: no mode's invariant stood above rounding."
    yield Check("Invariant", "The sum of one conserved quantity for each mode.", evidence)


def _coordinates(decoupling: Decoupling) -> Formula:
    import sympy

    from dashpot._mechanics.symbolic.matrices import TIME, functions_of_time
    from dashpot._report.mathml import equation

    own, new = decoupling.dofs, decoupling.system.dofs
    if any(label.replace("_", "") in new for label in own):
        own = tuple(f"q_{label}" for label in own)
    q, y = (list(functions_of_time(names)) for names in (own, new))
    state, modal = ([*x, *(each.diff(TIME) for each in x)] for x in (q, y))
    # Under classical damping the rates follow by differentiating, and need no lines of their own.
    shown = y if decoupling.method == "classical" else modal
    lines = []
    for name, row in zip(shown, decoupling.inverse_transform, strict=False):
        halves = row.reshape(2, -1)
        is_kept = np.abs(halves) > _ROUNDING * np.abs(halves).max(axis=1, keepdims=True)
        terms = zip(row.tolist(), state, is_kept.ravel(), strict=True)
        lines += equation(name, sympy.Add(*(weight * x for weight, x, keep in terms if keep)))
    return Formula("Modal coordinates", lines)
