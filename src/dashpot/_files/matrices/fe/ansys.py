"""The mapping file in which Ansys gives the node and DOF of each row of an exported matrix."""

import re
from pathlib import Path

from dashpot._files.matrices.fe.companions import beside, numbered_lines
from dashpot._files.text import file_error

_COMPONENTS = {"UX": "1", "UY": "2", "UZ": "3", "ROTX": "4", "ROTY": "5", "ROTZ": "6"}
_CUT_NAMES = ("U", "R", "RO", "ROT")
_ROW = re.compile(r"([0-9]{1,18})[\s,;]+([0-9]{1,18})[\s,;]+([A-Z][A-Z0-9]*)")


def mapped_labels(matrix_path: Path, shape: tuple[int, int]) -> tuple[str, ...] | None:
    """Return the labels from NAME.mapping beside a square matrix, if there is such a file."""
    path = beside(matrix_path, ".mapping")
    if path is None or shape[0] != shape[1]:
        return None
    labels: dict[int, str] = {}
    lines: dict[str, int] = {}
    for number, line in numbered_lines(path):
        if not labels and not line[0].isdigit():
            continue  # The column names.
        row = _ROW.fullmatch(line.upper())
        if row is None or row[3] in _CUT_NAMES:
            cause = f"expected an equation, a node and a DOF such as UX, but found {line[:80]!r}."
            raise file_error(path, cause, number)
        equation, label = int(row[1]), f"{int(row[2])}:{_COMPONENTS.get(row[3], row[3])}"
        if not 1 <= equation <= shape[0]:
            cause = f"there is no equation {equation}: {matrix_path.name} has {shape[0]} rows."
            raise file_error(path, f"{cause} Are both from the same run?", number)
        if equation in labels or label in lines:
            first = lines[labels.get(equation, label)]
            raise file_error(path, f"this equation or DOF is already on line {first}.", number)
        labels[equation], lines[label] = label, number
    if len(labels) != shape[0]:
        raise file_error(
            path,
            f"it lists {len(labels)} equations but {matrix_path.name} has {shape[0]} rows. "
            "It is cut short, or from another run.",
        )
    return tuple(labels[equation] for equation in range(1, shape[0] + 1))
