"""The .sti, .mas and .dof files of CalculiX's *FREQUENCY, SOLVER=MATRIXSTORAGE."""

import re
from collections import Counter
from pathlib import Path

from dashpot._files.matrices.fe.companions import beside, numbered_lines
from dashpot._files.matrices.fe.entry_lists import numbered_matrix
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.numbers import NumberLines
from dashpot._files.text import decode_text, file_error, read_bytes
from dashpot._messages import warn

MATRIX_SUFFIXES = {".sti": "K", ".mas": "M"}
_DOF = re.compile(r"[0-9]{1,18}\.[0-9]")
_DOF_LIST = re.compile(r"(?:[0-9]{1,18}\.[0-9]\n)++")


def job_files(path: Path) -> dict[str, Path] | None:
    """Return the files of "K" and "M", if this is one of the three files of a job."""
    if path.suffix.lower() not in (*MATRIX_SUFFIXES, ".dof"):
        return None
    files = {}
    for suffix, role in MATRIX_SUFFIXES.items():
        file = path if path.suffix.lower() == suffix else beside(path, suffix)
        if file is None:
            raise file_error(
                path,
                f"CalculiX's {path.stem}{suffix} is not beside it. Put it there, or give a file "
                "for each matrix, with --mass and --stiffness or in read_system.",
            )
        files[role] = file
    return files


def read_entries(lines: NumberLines) -> StoredMatrix:
    """Read one matrix. CalculiX lists every diagonal entry, even a zero, so the size is firm."""
    array = numbered_matrix(lines)
    dof_path = beside(lines.path, ".dof")
    labels = None if dof_path is None else _read_labels(dof_path)
    if dof_path and labels is not None and len(labels) != array.shape[0]:
        raise file_error(
            lines.path,
            f"it has {array.shape[0]} rows, but {dof_path.name} lists {len(labels)} DOFs. "
            "One of them is cut short, or from another run.",
        )
    if labels and len(set(labels)) < len(labels):
        labels = _number_copies(labels)
        if lines.path.suffix.lower() == ".sti":
            warn(
                f"{dof_path} lists nodes more than once, as CalculiX does when it expands beams "
                "and shells. The copies are labelled like 12/2:3. Rotations may be listed as "
                "components 1 to 3 of added nodes, so give influence as a vector, not a direction."
            )
    return StoredMatrix(array, MATRIX_SUFFIXES[lines.path.suffix.lower()], labels)


def _read_labels(path: Path) -> tuple[str, ...]:
    text = decode_text(read_bytes(path), path)
    if not _DOF_LIST.fullmatch(text):
        for number, line in numbered_lines(path):
            if not _DOF.fullmatch(line):
                cause = f"expected a node and a direction such as 12.3, not {line[:40]!r}."
                raise file_error(path, cause, number)
    return tuple(text.replace(".", ":").split())


def _number_copies(labels: tuple[str, ...]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    distinct = []
    for label in labels:
        seen[label] += 1
        distinct.append(label if seen[label] == 1 else label.replace(":", f"/{seen[label]}:"))
    return tuple(distinct)
