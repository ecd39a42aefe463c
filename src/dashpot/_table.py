"""Tables: one description gives terminal text, HTML, JSON and a data frame."""

import html
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from dashpot._errors import DashpotError

_ROWS_IN_REPR = 40
_ORDERS_OF_MAGNITUDE = ("backward_error", "pole_error", "noise")  # columns that need two digits


def jsonable(value: Any) -> Any:
    """Convert to what strict JSON holds: NaN and infinity become None, complex [real, imag]."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, complex):
        return [jsonable(value.real), jsonable(value.imag)]
    if isinstance(value, float):
        return value + 0.0 if math.isfinite(value) else None
    return value


def printable(text: str) -> str:
    """Spell out control characters, so that a label cannot steer a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _cell(name: str, value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:.1e}" if name in _ORDERS_OF_MAGNITUDE else f"{value + 0.0:.8g}"
    if isinstance(value, complex):
        return f"{value:.8g}"
    return printable(str(value))


@dataclass(frozen=True)
class Table:
    """Named columns of equal length, with a title above and notes below."""

    title: str
    columns: Mapping[str, Any]
    notes: Sequence[str] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def head(self, count: int) -> "Table":
        """The first rows, with a note of how many were left out."""
        if len(self) <= count:
            return self
        columns = {name: values[:count] for name, values in self.columns.items()}
        return Table(self.title, columns, (f"... and {len(self) - count} more rows.", *self.notes))

    def records(self) -> list[dict[str, Any]]:
        """One JSON-ready mapping for each row."""
        rows = zip(*self.columns.values(), strict=True)
        return [jsonable(dict(zip(self.columns, row, strict=True))) for row in rows]

    def cells(self) -> list[list[str]]:
        """The rows as text, the header first."""
        columns = [
            [printable(name), *(_cell(name, value) for value in values)]
            for name, values in self.columns.items()
        ]
        return [list(row) for row in zip(*columns, strict=True)]

    def __str__(self) -> str:
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in rows]
        return "\n".join([printable(self.title), *lines, *map(printable, self.notes)])

    def html(self) -> str:
        """An HTML table in which every title, label and note stays text."""
        body = ""
        for number, row in enumerate(self.cells()):
            tag = "td" if number else "th"
            body += "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in row) + "</tr>"
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        return f"<table><caption>{html.escape(self.title)}</caption>{body}</table>{notes}"


class Tabular:
    """A result whose text, HTML, JSON and data frame all come from one description.

    That is `_table()`, with `_FIELDS` and `_ROWS`. Declare the dataclass with `repr=False`.
    """

    _FIELDS: ClassVar[tuple[str, ...]] = ()  # attributes that the JSON holds beside the table
    _ROWS: ClassVar[str] = ""  # the key of the table's rows in the JSON, if it holds them

    def _table(self) -> Table:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """JSON-ready data: NaN and infinity are None, and a complex number is [real, imaginary]."""
        fields = {name: jsonable(getattr(self, name)) for name in self._FIELDS}
        return fields | ({self._ROWS: self._table().records()} if self._ROWS else {})

    def to_dataframe(self) -> Any:
        """The table as a pandas DataFrame."""
        return data_frame(self._table().columns)

    def __str__(self) -> str:
        return str(self._table())

    def __repr__(self) -> str:
        return str(self._table().head(_ROWS_IN_REPR))

    def _repr_html_(self) -> str:
        return self._table().head(_ROWS_IN_REPR).html()


def table_of(result: Tabular) -> Table:
    """A result's table, for the command line and the reports."""
    return result._table()


def data_frame(columns: Mapping[str, Any]) -> Any:
    """Named columns as a pandas DataFrame."""
    try:
        import pandas
    except ImportError as error:
        raise DashpotError("to_dataframe needs pandas: pip install pandas.") from error
    return pandas.DataFrame(dict(columns))
