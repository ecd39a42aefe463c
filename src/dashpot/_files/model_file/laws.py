"""The law of a modulus as the keys of a TOML table, in both directions."""

import re
from typing import Any

import numpy as np

from dashpot._files.model_file.table import Table
from dashpot._files.tables.modulus import read_modulus_table
from dashpot._files.text import suggestion
from dashpot._model.materials.fit import FittedProny, fit_prony
from dashpot._model.materials.moduli import Fractional, LossFactor, LossOnly, Modulus, Prony

_COLUMNS = ("frequency_hz", "storage", "loss_factor")
LAW_TYPES = {
    "loss-factor": ("eta",),
    "prony": ("static", "moduli", "times", *_COLUMNS),
    "fractional": ("static", "glassy", "time", "order"),
    "table": ("file", *_COLUMNS, "loss_modulus", "scale"),
}


def type_of(table: Table) -> str:
    return re.sub("[ _]", "-", table.text("type").lower())


def read_law(table: Table, *other_keys: str) -> Modulus:
    table.normalise_case("type")
    known = ", ".join(LAW_TYPES)
    if "type" not in table:
        every = dict.fromkeys(key for keys in LAW_TYPES.values() for key in keys)
        table.check_keys("type", *other_keys, *every)
        raise table.error(f"type is missing. The types are {known}.")
    if (kind := type_of(table)) not in LAW_TYPES:
        nearest = suggestion(kind, LAW_TYPES)
        raise table.error(f"unknown type {kind!r}.{nearest} The types are {known}.")
    table.check_keys(
        "type", *other_keys, *LAW_TYPES[kind], *["loss_only"] * (kind == "loss-factor")
    )
    with table.locate_errors(), table.locate_warnings():
        if kind == "loss-factor":
            return (LossOnly if table.flag("loss_only") else LossFactor)(eta=table.number("eta"))
        if kind == "fractional":
            return Fractional(**{key: table.number(key) for key in LAW_TYPES[kind]})
        return _read_series(table) if kind == "prony" else _fit_table(table)


def _read_series(table: Table) -> Prony:
    """With the table that it was fitted to, if that is given, since it holds in that band only."""
    series: dict[str, Any] = {"static": table.number("static")}
    series |= {
        key: table.numbers(key) if table.get(key) != [] else [] for key in ("moduli", "times")
    }
    if any(key in table for key in _COLUMNS):
        series |= {key: table.numbers(key) for key in _COLUMNS}
        return FittedProny(**series)
    return Prony(**series)


def _fit_table(table: Table) -> Prony:
    scale = table.number("scale") if "scale" in table else 1.0
    if scale <= 0:
        raise table.error(f"scale multiplies the moduli, so it must be above 0, not {scale:g}.")
    if table.one_of("file", "frequency_hz") == "file":
        for key in {*_COLUMNS, "loss_modulus"} & {*table.values}:
            raise table.error(f"the file gives every column, so leave out {key}.")
        read = read_modulus_table(table.file("file"))
        hz, storage, loss_factor = read.frequency_hz, read.storage, read.loss_factor
        if read.unit and "scale" not in table:
            raise table.error(
                f"{table.text('file')} gives its moduli in {read.unit}, and they multiply k or K. "
                f"Add scale, the factor that fits them to the model: 1 to take them in {read.unit}"
                + f", {read.in_si:g} for {read.si_unit}" * (read.in_si != 1)
                + ", or 1/E if k or K is the stiffness at the modulus E."
            )
    else:
        keys = "frequency_hz", "storage", table.one_of("loss_factor", "loss_modulus")
        hz, storage, loss_factor = (np.array(table.numbers(key)) for key in keys)
        if not len(hz) == len(storage) == len(loss_factor):
            raise table.error(
                f"{', '.join(keys[:2])} and {keys[2]} have {len(hz)}, {len(storage)} and "
                f"{len(loss_factor)} entries. Each frequency needs one of each."
            )
        if "loss_modulus" in table and storage.all():  # the fit refuses a storage of 0
            loss_factor = loss_factor / storage
    return fit_prony(frequency_hz=hz, storage=scale * storage, loss_factor=loss_factor)


def law_table(law: Modulus) -> dict[str, Any]:
    """A fitted series is written with its terms, so that no other fit can change it."""
    kinds = {"loss-factor": LossFactor, "prony": Prony, "fractional": Fractional}
    kind = next(name for name, law_type in kinds.items() if isinstance(law, law_type))
    keys = [key for key in LAW_TYPES[kind] if key not in _COLUMNS or isinstance(law, FittedProny)]
    table = {"type": kind} | {key: np.asarray(getattr(law, key)).tolist() for key in keys}
    return table | ({"loss_only": True} if isinstance(law, LossOnly) else {})
