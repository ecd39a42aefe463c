"""A maker's table: frequency, storage modulus, and loss factor or loss modulus.

Columns are told by name. Whatever else a column's heading holds must be a unit that is known.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dashpot._files.tables.dialects import Dialect
from dashpot._files.tables.table import TextTable, read_table
from dashpot._files.text import ContentError, opened
from dashpot._linalg.arrays import Array


def _words(forms: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W\d_])(?:{forms})(?![^\W\d_])", re.I)


_SYMBOL = r"[egk] ?"
_ANGULAR = r"(?:ang(?:ular|\.)?|circular) ?freq\w*|omega|ω|^w"
_NAMES = {
    "frequency": _words(rf"{_ANGULAR}|fr[eé]q\w*\.?|^f"),
    "storage": _words(rf"storage(?! compl)|elastic mod\w*|{_SYMBOL}(?:'(?!')|prime)"),
    "loss modulus": _words(
        rf"loss ?(?:(?:shear|young'?s) )?(?:mod\w*|stiffness)|viscous mod\w*"
        rf"|{_SYMBOL}(?:''|double ?prime)"
    ),
    "loss factor": _words(
        r"loss ?(?:factor|tangent)|tan ?\(? ?(?:delta|δ|d)(?: ?\))?|(?:eta|η)(?! ?[*'])"
    ),
    "temperature": _words(r"temp\w*|° ?[cf]$|^t(?= ?[(\[] ?(?:°|deg)? ?[cfk][)\]])"),
}
_KIND_ORDER = ("loss factor", "loss modulus", "storage", "frequency", "temperature")
_CONDITION = re.compile(r"(?:\bat|@|\bt ?=)? ?[-+]?\d+(?:[.,]\d+)? ?(?:°|deg\w*)? ?[cf]\b", re.I)
_FILLER = _words(r"modul\w+|mod\.?|stiffness|shear|young'?s?|tensile|dynamic|reduced|in(?= \w)")
_PURE = {"": 1.0, "1": 1.0, "none": 1.0, "dimensionless": 1.0, "unitless": 1.0}
_HZ_IN = {"Hz": 1.0, "kHz": 1e3, "rad/s": 0.5 / np.pi, "rad/sec": 0.5 / np.pi, "cpm": 1 / 60}
_PSI = 6894.757293168361
_PASCALS_IN = {"Pa": 1.0, "kPa": 1e3, "MPa": 1e6, "GPa": 1e9, "N/m2": 1.0, "N/mm2": 1e6}
_PASCALS_IN |= {"psi": _PSI, "ksi": 1e3 * _PSI, "dyn/cm2": 0.1}
_N_PER_M_IN = {"N/m": 1.0, "kN/m": 1e3, "MN/m": 1e6, "N/mm": 1e3, "kN/mm": 1e6}
_N_PER_M_IN |= {"lbf/in": 0.0254 * _PSI, "lb/in": 0.0254 * _PSI}
_MODULUS_UNITS = _PASCALS_IN | _N_PER_M_IN
_SAME_TEMPERATURE = 2.0  # degrees: an oven holds no better
_AGREEMENT = 0.1  # of two columns that say the same, each printed with two digits
_HEADER = "Write a first row such as 'frequency (Hz), storage modulus (MPa), loss factor'."
_ONE_TEMPERATURE = (
    "A law holds at one temperature: keep only the working one, or give the master curve at it, "
    "as reduced frequencies with no column of temperatures."
)


@dataclass(frozen=True)
class ModulusTable:
    """By rising frequency. `storage` is in `unit`, which is "" if the file states none."""

    frequency_hz: Array
    storage: Array
    loss_factor: Array
    unit: str

    @property
    def si_unit(self) -> str:
        return "Pa" if self.unit in _PASCALS_IN else "N/m"

    @property
    def in_si(self) -> float:
        return _MODULUS_UNITS[self.unit]


@dataclass(frozen=True)
class _Column:
    kind: str
    title: str
    values: Array

    def unit(self, known: Mapping[str, float]) -> str:
        """What is left of the title without its name, in the spelling of `known`."""
        rest = _FILLER.sub(" ", _CONDITION.sub(" ", _NAMES[self.kind].sub(" ", _plain(self.title))))
        rest = re.sub(r"[\s()\[\]{}^]", "", rest).strip("/,:;-–—")
        for unit in known:
            if rest.lower() in (unit.lower(), 2 * unit.lower()):  # again in a row of units
                return unit
        units = ", ".join(unit for unit in known if unit not in _PURE)
        raise ContentError(
            f"in the column {self.title!r}, {rest!r} is no unit that is known for a {self.kind}. "
            f"Give plain values, with no unit or in {units}."
        )


def read_modulus_table(path: Path) -> ModulusTable:
    """Other columns, such as a complex modulus or a strain, are passed over."""
    with opened(path) as file:
        table = read_table(file.text)
        table.require_full_rows()
        columns = _columns(table)
        for column in columns["temperature"]:
            if np.ptp(column.values) > _SAME_TEMPERATURE:
                raise ContentError(
                    f"the column {column.title!r} runs from {column.values.min():g} to "
                    f"{column.values.max():g}. {_ONE_TEMPERATURE}"
                )
        _require_columns(columns)
        above = [line for line in table.notes if not _NAMES["storage"].search(_plain(line))]
        hz = _frequencies(columns["frequency"], table, above)
        [storage] = columns["storage"]
        _require(storage, storage.values > 0, "above 0", table)
        unit = storage.unit(_PURE | _MODULUS_UNITS)
        loss_factor = _loss_factor(columns, storage, unit, table)
    if unit in _PURE:
        unit = _unit_among(table.notes, _MODULUS_UNITS)
    order = np.argsort(hz)
    return ModulusTable(hz[order], storage.values[order], loss_factor[order], unit)


def _plain(title: str) -> str:
    return re.sub('["“”]', "''", re.sub("[′’‘`]", "'", title)).replace("_", " ").strip()


def _unit_among(lines: list[str], known: Mapping[str, float]) -> str:
    """A unit that titles or comments state."""
    found = _words("|".join(sorted(known, key=len, reverse=True))).search("\n".join(lines))
    return next(unit for unit in known if unit.lower() == found[0].lower()) if found else ""


def _columns(table: TextTable) -> dict[str, list[_Column]]:
    """By kind. The row of names may have titles above it, and units below."""

    def kind_of(title: str) -> str | None:
        text = _CONDITION.sub("", _plain(title))
        return next((kind for kind in _KIND_ORDER if _NAMES[kind].search(text)), None)

    if not table.headings:
        raise ContentError(f"no row names each of the {table.rows.shape[1]} columns. {_HEADER}")
    counts = [len({kind_of(cell) for cell in row} - {None}) for row in table.headings]
    rows = table.headings[int(np.argmax(counts)) :]
    rows += _short_units(table, rows[0]) if len(rows) == 1 else []
    columns: dict[str, list[_Column]] = {kind: [] for kind in _NAMES}
    for at, cells in enumerate(zip(*rows, strict=True)):
        title = " ".join(cells).strip()
        if kind := "frequency" if title.strip("[]()") in _HZ_IN else kind_of(title):
            columns[kind].append(_Column(kind, title, table.rows[:, at]))
    return columns


def _short_units(table: TextTable, names: list[str]) -> list[list[str]]:
    """A row of units that ends in the empty cell of a loss factor, and so is no heading."""
    if table.separator is None or len(table.notes) < 2:
        return []
    upper, lower = map(Dialect(table.separator, False).cells, table.notes[-2:])
    if upper[-len(names) :] != names or table.separator not in table.notes[-1]:
        return []
    return [(lower + [""] * len(upper))[len(upper) - len(names) : len(upper)]]


def _require_columns(columns: Mapping[str, list[_Column]]) -> None:
    losses = columns["loss factor"] + columns["loss modulus"]
    needed = {
        "the frequency": columns["frequency"],
        "the storage modulus": columns["storage"],
        "the loss factor or the loss modulus": losses,
    }
    for what in (what for what, found in needed.items() if not found):
        raise ContentError(f"no column is named as {what}. {_HEADER}")
    for kind in ("storage", "loss factor", "loss modulus"):
        if len(titles := [repr(column.title) for column in columns[kind]]) > 1:
            is_thermal = any(map(_CONDITION.search, titles))
            raise ContentError(
                f"{' and '.join(titles[:2])} are two columns of one kind. "
                + (
                    _ONE_TEMPERATURE
                    if is_thermal
                    else "Keep those of one material and temperature."
                )
            )


def _require(column: _Column, is_allowed: Array, rule: str, table: TextTable) -> None:
    for row in np.flatnonzero(~is_allowed)[:1]:
        cause = f"{column.title!r} is {column.values[row]:g}, and must be {rule}."
        raise ContentError(cause, table.lines[row])


def _in_hz(column: _Column, above: list[str]) -> Array:
    is_angular = _words(_ANGULAR).search(_plain(column.title))
    known = {unit: hz for unit, hz in _HZ_IN.items() if not is_angular or "rad" in unit}
    known |= dict.fromkeys(["", "1/s"], _HZ_IN["rad/s"]) if is_angular else {"": 1.0}
    unit = column.unit(known)
    if not (unit or is_angular) and (stated := _unit_among(above, _HZ_IN)) not in ("", "Hz"):
        raise ContentError(
            f"the lines above speak of {stated}, and the column {column.title!r} has no unit. "
            f"Write its own there, as in '{column.title} ({stated})'."
        )
    return np.asarray(column.values * known[unit])


def _frequencies(columns: list[_Column], table: TextTable, above: list[str]) -> Array:
    first, *others = columns
    hz = _in_hz(first, above)
    _require(first, hz >= 0, "0 or more", table)
    for other in others:
        if not np.allclose(_in_hz(other, above), hz, rtol=_AGREEMENT, atol=0):
            raise ContentError(
                f"{first.title!r} and {other.title!r} give other frequencies. Keep one of them."
            )
    steps = np.diff(hz) * np.sign(hz[-1] - hz[0])  # a rheometer sweeps downwards
    for row in np.flatnonzero(steps <= 0)[:1] + 1:
        raise ContentError(
            f"the frequency {first.values[row]:g} follows {first.values[row - 1]:g}. Give each "
            f"once, in order. Are these sweeps at several temperatures? {_ONE_TEMPERATURE}",
            table.lines[row],
        )
    return hz


def _loss_factor(
    columns: Mapping[str, list[_Column]], storage: _Column, unit: str, table: TextTable
) -> Array:
    """From its own column, or else from the loss modulus. If there are both, they must agree."""
    found = []
    for column in columns["loss factor"]:
        known = _PURE | {"%": 0.01, "percent": 0.01}
        found.append((column, column.values * known[column.unit(known)]))
    for column in columns["loss modulus"]:
        own, factor = column.unit(_PURE | _MODULUS_UNITS), 1.0
        if own not in _PURE:
            if not any({own, unit} <= {*units} for units in (_PASCALS_IN, _N_PER_M_IN)):
                raise ContentError(
                    f"{column.title!r} and {storage.title!r} need units of the same kind."
                )
            factor = _MODULUS_UNITS[own] / _MODULUS_UNITS[unit]
        found.append((column, factor * column.values / storage.values))
    (column, eta), *others = found
    _require(column, eta >= 0, "0 or more, or the material would feed energy in", table)
    for other, ratio in others:
        for row in np.flatnonzero(~np.isclose(eta, ratio, rtol=_AGREEMENT, atol=0.005))[:1]:
            raise ContentError(
                f"{column.title!r} gives the loss factor {eta[row]:.3g}, but {other.title!r} gives "
                f"{ratio[row]:.3g}. Check their units, or keep one of them.",
                table.lines[row],
            )
    return np.asarray(eta)
