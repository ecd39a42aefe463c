"""Masses, springs and devices as TOML tables, in both directions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields
from typing import Any, TypeAlias, cast

from dashpot._files.model_file.table import Table
from dashpot._files.text import unknown_dof
from dashpot._model.devices.labels import LAW_KEYS
from dashpot._model.dofs import GROUND
from dashpot._model.elements import (
    Damper,
    Device,
    Element,
    ForceOnlyDamper,
    Gap,
    Mass,
    Spring,
    YieldingSpring,
)

Ends: TypeAlias = tuple[Any, Any]

_DEVICES = {"viscous": Damper, "yielding-spring": YieldingSpring, "gap": Gap}


def read_mass(table: Table) -> Mass:
    table.check_keys("dof", "m")
    with table.locate_errors():
        return Mass(table.text("dof"), m=table.number("m"))


def read_spring(table: Table, *other_keys: str) -> Spring:
    table.check_keys("between", "weights", "k", *other_keys)
    with table.locate_errors():
        return Spring(*read_ends(table), k=table.number("k"))


def read_damper(table: Table) -> Device:
    table.normalise_case("type", *LAW_KEYS)
    name = re.sub("[ _]", "-", table.text("type").lower()) if "type" in table else "viscous"
    if name not in _DEVICES:
        raise table.error(f"type is one of {', '.join(_DEVICES)}, not {table.text('type')!r}.")
    kind: Any = _DEVICES[name]
    numbers = [field for field in fields(kind) if field.name in LAW_KEYS]
    if "type" not in table and (stray := {*table.values} & {*LAW_KEYS} - {f.name for f in numbers}):
        raise table.error(
            f'a viscous damper has no {min(stray)}. Add type = "yielding-spring" or type = "gap"; '
            "or, for its brace, write brace_stiffness."
        )
    flags = ["force_only"] * (kind is Damper)
    table.check_keys("type", "name", "between", "weights", *(f.name for f in numbers), *flags)
    given = [f.name for f in numbers if f.name in table or f.default is MISSING]
    values: dict[str, Any] = {key: table.number(key) for key in given}
    if flags and table.flag("force_only"):
        if len(values) > 1:
            raise table.error("force_only goes with c alone, not with an exponent or a brace.")
        kind = ForceOnlyDamper
    with table.locate_errors():
        return cast(
            Device,
            kind(*read_ends(table), **values, name=table.text("name") if "name" in table else None),
        )


def read_ends(table: Table) -> Ends:
    if table.one_of("between", "weights") == "weights":
        weights = table.table("weights")
        return {dof: weights.number(dof) for dof in weights.values}, GROUND
    ends = table.texts("between")
    if len(ends) != 2:
        raise table.error(f'between needs two labels, such as ["ground", "x1"], not {ends}.')
    return ends[0], ends[1]


def labels_of(element: Element) -> list[str]:
    """Return the DOFs that an element touches."""
    if isinstance(element, Mass):
        return [str(element.dof)]
    ends = list(element.a) if isinstance(element.a, Mapping) else [element.a, element.b]
    return [str(end) for end in ends if end != GROUND]


def check_labels(table: Table, labels: Sequence[str], dofs: Sequence[str]) -> None:
    for label in labels:
        if label not in dofs:
            raise table.error(unknown_dof(label, dofs))


def element_table(element: Element, dofs: Sequence[str]) -> dict[str, Any]:
    def label(dof: Any) -> str:
        return dof if isinstance(dof, str) else dofs[dof]

    if isinstance(element, Mass):
        return {"dof": label(element.dof), "m": float(element.m)}
    size: dict[str, Any] = {
        field.name: getattr(element, field.name)
        for field in fields(element)
        if field.name in (*LAW_KEYS, "name") and getattr(element, field.name) != field.default
    }
    if not isinstance(element, Spring | Damper):
        size = {"type": next(n for n, kind in _DEVICES.items() if isinstance(element, kind))} | size
    if isinstance(element, ForceOnlyDamper):
        size["force_only"] = True
    if isinstance(element.a, Mapping):
        return {"weights": {label(dof): float(w) for dof, w in element.a.items()}, **size}
    return {"between": [label(element.a), label(element.b)], **size}
