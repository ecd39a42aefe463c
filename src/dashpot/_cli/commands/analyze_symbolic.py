"""`dashpot analyze --symbolic`: what follows from a file's [energies], in its own parameters."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import sympy

from dashpot._cli.failures import fail
from dashpot._cli.output import print_json, print_text
from dashpot._errors import ModelError
from dashpot._files.loading import load_symbolic
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._mechanics.source import algebra_limit
from dashpot._mechanics.symbolic.printing import as_latex, as_text, with_constants_named
from dashpot._table import wrapped

_Lines = list[tuple[Any, Any]]  # the two sides of each equation; a left side may be plain text
_LONGEST_TRANSFER = 4  # coordinates


def analyze_symbolic(path: Path | None, *, latex: bool, as_json: bool) -> None:
    """Print each result that has a closed form, and the reason for each that has none."""
    model = None if path is None else load_symbolic(path)
    if model is None:
        fail(
            "--symbolic needs a model file with [energies], and no [[material]], [[damper]] or "
            "[damping] beside."
        )
    sections, notes = [], []
    document: dict[str, list[str] | None] = {}
    for key, (heading, make) in _sections(model).items():
        document[key] = None
        try:
            with algebra_limit(model):
                lines = make()
                rights = [right for _, right in lines]
                rights, roots = (rights, []) if as_json else with_constants_named(rights)
                pairs = [*zip((left for left, _ in lines), rights, strict=True), *roots]
                texts = [f"{_side(left, latex)} = {_side(right, latex)}" for left, right in pairs]
        except ModelError as error:
            notes.append(f"{heading}: not shown. {error}")
            continue
        document[key] = texts
        if key == "classical_conditions" and texts in ([], ["1 = 0"]):
            sections.append(f"The damping is {'never' if texts else 'always'} classical.")
        elif texts:
            sections.append("\n  ".join([f"{heading}:", *texts]))
    if as_json:
        print_json({"coordinates": list(model.coordinates), **document, "notes": notes})
    else:
        print_text(*sections, *map(wrapped, notes))


def _side(side: Any, latex: bool) -> str:
    write = partial(as_latex if latex else as_text, keep_functions=True)
    if isinstance(side, str):
        return side
    if side.is_Matrix and not latex:
        rows = [", ".join(map(write, row)) for row in side.tolist()]
        return f"[{', '.join(rows if side.cols == 1 else (f'[{row}]' for row in rows))}]"
    return write(side)


def _sections(model: SymbolicSystem) -> dict[str, tuple[str, Callable[[], _Lines]]]:
    name, n = "s", len(model.coordinates)
    while name in model.parameters:
        name += "_"
    s, has_load = sympy.Symbol(name), any(load != 0 for load in model.force)
    divisor = sympy.Function("p")(s)

    def transfer() -> _Lines:
        if n > _LONGEST_TRANSFER:
            raise ModelError("It runs to pages. In Python, transfer_matrix gives it.")
        H = model.transfer_matrix(s).xreplace({model.characteristic_polynomial(s): divisor})
        pairs = product(enumerate(model.coordinates), repeat=2)
        return [(f"H[{a}, {b}]", H[i, j]) for (i, a), (j, b) in pairs]

    def modes() -> _Lines:
        found, lines = model.normal_modes(), []
        for at, value in enumerate(found.omega_squared):
            lines.append((sympy.Symbol(f"omega_{at + 1}") ** 2, value))
            lines.append((sympy.Symbol(f"phi_{at + 1}"), found.shapes[:, at]))
        return lines

    rest = [(sympy.Symbol(q), at) for q, at in model.equilibrium.items()]
    matrices = [(role, getattr(model, role)) for role in "MCK"] + [("f", model.force)] * has_load
    return {
        "equations": ("Equations of motion", lambda: [one.args for one in model.equations]),
        "equilibrium": ("Equilibrium", lambda: rest * any(at != 0 for _, at in rest)),
        "matrices": ("Small motions, M q'' + C q' + K q = f", lambda: matrices),
        "characteristic_polynomial": (
            "Characteristic polynomial",
            lambda: [(divisor, model.characteristic_polynomial(s))],
        ),
        "transfer_matrix": ("Transfer matrix", transfer),
        "normal_modes": ("Undamped modes", modes),
        "classical_conditions": (
            "The damping is classical when",
            lambda: [(one, sympy.S.Zero) for one in model.classical_conditions()],
        ),
    }
