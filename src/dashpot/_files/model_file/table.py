"""A TOML table whose values are checked as they are read."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dashpot._errors import FileFormatError, ModelError
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.text import file_error, suggestion
from dashpot._messages import collected_warnings, warn


@dataclass(frozen=True)
class Table:
    """``place`` names the table in messages, such as "[[damper]] 2"."""

    values: dict[str, Any]
    path: Path
    place: str = ""

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(self, cause: str) -> FileFormatError:
        return file_error(self.path, self._placed(cause))

    @contextmanager
    def locate_errors(self) -> Iterator[None]:
        """Put the file and this table's place before the message of a ModelError in the block."""
        try:
            yield
        except ModelError as error:
            raise ModelError(f"{self.path}: {self._placed(str(error))}") from None

    @contextmanager
    def locate_warnings(self) -> Iterator[None]:
        """The same for the block's warnings."""
        with collected_warnings() as messages:
            yield
        warn(*(f"{self.path}: {self._placed(message)}" for message in messages))

    def normalise_case(self, *keys: str) -> None:
        """Give these keys their usual letter case, however they were typed."""
        usual = {key.lower(): key for key in keys}
        for typed in list(self.values):
            key = usual.get(typed.lower(), typed)
            if key != typed:
                if key in self:
                    raise self.error(f"{key} is given twice, once as {typed}.")
                self.values[key] = self.values.pop(typed)

    def check_keys(self, *keys: str) -> None:
        """Refuse any other key."""
        self.normalise_case(*keys)
        for key in self.values:
            if key not in keys:
                hint = suggestion(key, keys)
                if self.place and key in ("format", "title", "length_unit", "precision", "dofs"):
                    hint = " It belongs at the top of the file, above the first table."
                raise self.error(f"unknown key {key!r}.{hint} The keys are {', '.join(keys)}.")

    def one_of(self, *keys: str) -> str:
        present = [key for key in keys if key in self]
        if len(present) != 1:
            found = " and ".join(present) or "none"
            raise self.error(f"give exactly one of {', '.join(keys)}; found {found}.")
        return present[0]

    def get(self, key: str) -> Any:
        if key not in self:
            raise self.error(f"{key} is missing.")
        return self.values[key]

    def text(self, key: str) -> str:
        value = self.get(key)
        if not isinstance(value, str):
            raise self.error(f"{key} must be text in quotes, not {_shown(value)}.")
        return value

    def flag(self, key: str) -> bool | None:
        value = self.values.get(key)
        if not isinstance(value, bool | None):
            raise self.error(f"{key} must be true or false, not {value!r}.")
        return value

    def texts(self, key: str) -> list[str]:
        values = self.get(key)
        if not isinstance(values, list) or not all(isinstance(item, str) for item in values):
            raise self.error(f"{key} must be a list of labels in quotes, not {_shown(values)}.")
        return values

    def number(self, key: str) -> float:
        return self.as_number(self.get(key), key)

    def numbers(self, key: str) -> list[float]:
        return self.as_numbers(self.get(key), key)

    def number_or_numbers(self, key: str) -> float | list[float]:
        return self.numbers(key) if isinstance(self.get(key), list) else self.number(key)

    def as_number(self, value: object, name: str) -> float:
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        if is_number and math.isfinite(number := float(str(value))):
            return number
        hint = " Leave out the quotes, and any unit." if isinstance(value, str) else ""
        raise self.error(f"{name} must be a finite number, not {_shown(value)}.{hint}")

    def as_numbers(self, values: object, name: str) -> list[float]:
        if not isinstance(values, list) or not values:
            raise self.error(f"{name} must be a list of numbers, not {_shown(values)}.")
        return [self.as_number(item, f"entry {n} of {name}") for n, item in enumerate(values, 1)]

    def file(self, key: str) -> Path:
        """Return a path that is given relative to the model file."""
        value = self.text(key)
        path = self.path.parent / os.path.expanduser(value)
        if "\\" in value and not os.path.exists(path):  # Written on Windows.
            path = self.path.parent / value.replace("\\", "/")
        return path

    def matrix(self, key: str) -> StoredMatrix | Path:
        """Return a matrix that is typed out, or the file that holds it."""
        value = self.get(key)
        if isinstance(value, str):
            return self.file(key)
        if not isinstance(value, list) or not value:
            raise self.error(f"{key} must be a list of rows, a diagonal, or a path in quotes.")
        if not isinstance(value[0], list):
            return StoredMatrix(np.diag(self.numbers(key)))
        rows = [self.as_numbers(row, f"row {n} of {key}") for n, row in enumerate(value, 1)]
        for n, row in enumerate(rows, 1):
            if len(row) != len(rows):
                raise self.error(
                    f"{key} has {len(rows)} rows, but row {n} has {len(row)} entries. "
                    "Write the whole square matrix."
                )
        return StoredMatrix(np.array(rows))

    def table(self, key: str) -> "Table":
        value = self.get(key)
        if not isinstance(value, dict):
            form = f"{key} = {{ ... }}" if self.place else f"[{key}]"
            raise self.error(f"{key} must be one table, written {form}.")
        return Table(value, self.path, f"{self.place}, {key}" if self.place else f"[{key}]")

    def tables(self, key: str) -> list["Table"]:
        """Return the entries of an array of tables, which may be absent."""
        values = self.values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(item, dict) for item in values):
            form = f"{key} = [{{ ... }}]" if self.place else f"[[{key}]] with double brackets"
            raise self.error(f"{key} must be a list of tables, written {form}.")
        place = f"{self.place}, {key}" if self.place else f"[[{key}]]"
        return [Table(item, self.path, f"{place} {n}") for n, item in enumerate(values, 1)]

    def _placed(self, cause: str) -> str:
        return f"{self.place}: {cause}" if self.place else cause


def _shown(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
