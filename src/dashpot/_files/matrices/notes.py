"""DOF labels and precision, as lines of text that other programs ignore.

Written matrix files carry them in comments, or in a text variable, so that a model reads back
with its labels and precision.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from dashpot._files.matrices.alignment import expanded
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.text import ContentError

_PRECISION = re.compile(rb"dashpot precision (\d\.\d+e[+-]\d+)")
_DOF = re.compile(rb'dashpot dof ([0-9:]+) ("[ -~]*")')
_HEAD_BYTES = 4096


def note_lines(labels: Mapping[str, str], precision: float) -> list[str]:
    """Return the notes. ``labels`` is keyed by the file's own label, or by the row from 1."""
    dofs = [f"dashpot dof {key} {json.dumps(label)}" for key, label in labels.items()]
    return [f"dashpot precision {precision:.16e}", *dofs]


def with_notes(matrices: list[StoredMatrix], content: bytes) -> list[StoredMatrix]:
    """Return the matrices of a file with what its notes, if any, say about them."""
    precision = _PRECISION.search(content, 0, _HEAD_BYTES)
    if precision is None:
        return matrices
    try:
        labels = {key.decode(): json.loads(label) for key, label in _DOF.findall(content)}
    except ValueError:
        raise ContentError("a 'dashpot dof' comment is damaged. Mend or delete it.") from None
    noted = [replace(matrix, precision=float(precision[1])) for matrix in matrices]
    if all(m.labels is None and m.shape == (len(labels), len(labels)) for m in noted):
        return [replace(matrix, labels=tuple(labels.values())) for matrix in noted]
    if all(m.labels is not None and labels.keys() >= set(m.labels) for m in noted):
        names = tuple(labels.values())
        return [replace(m, array=expanded(m, tuple(labels)), labels=names) for m in noted]
    return noted  # The matrices were edited since, and the labels no longer fit.
