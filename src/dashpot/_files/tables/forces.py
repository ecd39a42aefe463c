"""Forces from a table: a column of times, and a column for each loaded DOF."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dashpot._files.tables.series import time_series
from dashpot._files.tables.table import TextTable, read_table
from dashpot._files.text import ContentError, opened, unknown_dof
from dashpot._linalg.arrays import Array
from dashpot._model.system import System
from dashpot._response.time.grid import even_step


@dataclass(frozen=True)
class ForceTable:
    """The force on each DOF at the times `t`."""

    path: Path
    t: Array
    forces: dict[str, Array]


def read_forces(path: Path, system: System, dof: str | None) -> ForceTable:
    """Read one column for `dof`, or else columns that are named after their DOFs."""
    with opened(path) as file:
        table = read_table(file.text)
        table.require_full_rows()
        series = time_series(table)
        if series.times is None or len(series.times) < 2:
            raise ContentError(
                "a table of forces needs a rising column of times, beside the forces, and two "
                "rows or more. If the times are 0, 1, 2, ..., name their column 'time'."
            )
        labels = _labels(table, series.columns, system) if dof is None else [dof]
        if len(labels) != len(series.columns):
            raise ContentError(
                f"{len(series.columns)} columns of forces cannot all act on {dof}. Name each "
                "column after its DOF, and give the file alone."
            )
    step = even_step(series.times)
    t = series.times if step is None else series.times[0] + step * np.arange(len(series.times))
    return ForceTable(path, t, dict(zip(labels, table.rows.T[series.columns], strict=True)))


def _labels(table: TextTable, columns: list[int], system: System) -> list[str]:
    hint = "Name each column after its DOF, or for one force write --force DOF=FILE."
    spelling = {label.lower(): label for label in system.dofs}
    if len(spelling) < system.n_dofs:
        spelling = {}  # Letter case tells this model's DOFs apart.
    rows = [[spelling.get(row[at].lower(), row[at]) for at in columns] for row in table.headings]
    if not rows:
        raise ContentError(f"the columns have no names. {hint}")
    labels = max(rows, key=lambda names: len(set(names) & set(system.dofs)))
    for label in labels:
        if label not in system.dofs:
            raise ContentError(f"{unknown_dof(label, system.dofs)} {hint}")
        if labels.count(label) > 1:
            raise ContentError(f"more than one column is named {label!r}.")
    return labels
