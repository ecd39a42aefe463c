"""Write M, C and K as DMIG entries in large fields, which every Nastran reads."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO

import numpy as np
from scipy import sparse

from dashpot._files.matrices.notes import note_lines
from dashpot._files.matrices.stored import Array

_NAMES = {"K": "KAAX", "M": "MAAX", "C": "BAAX"}
_NASTRAN_LABEL = re.compile(r"[1-9][0-9]{0,7}:[0-6]")
_WIDTH = 16


def write(
    matrices: Mapping[str, Array], dofs: Sequence[str], precision: float, stream: BinaryIO
) -> None:
    """Write the matrices. Unless every label is node:component, the DOFs become scalar points."""
    has_nodes = all(map(_NASTRAN_LABEL.fullmatch, dofs))
    points = list(dofs) if has_nodes else [f"{number}:0" for number in range(1, len(dofs) + 1)]
    stiffness = sparse.csr_array(matrices["K"]).data
    read_back = np.array([float(_field(value).replace("D", "E")) for value in stiffness.tolist()])
    rounding = np.abs(read_back - stiffness) / np.where(stiffness == 0, 1, np.abs(stiffness))
    notes = note_lines(dict(zip(points, dofs, strict=True)), rounding.max(initial=precision))
    selection = [f"{_NAMES[role][0]}2GG = {_NAMES[role]}" for role in matrices]
    lines = [f"$ Select in the case control with {', '.join(selection)}"]
    lines += [f"$ {note}" for note in notes]
    if not has_nodes:
        lines.append(f"SPOINT  {1:8}" + f"    THRU{len(dofs):8}" * (len(dofs) > 1))
    stream.writelines(f"{line}\n".encode() for line in lines)
    places = ["".join(part.rjust(_WIDTH) for part in point.split(":")) for point in points]
    for role, matrix in matrices.items():
        stream.writelines(line.encode() for line in _entries(_NAMES[role], matrix, places))


def _entries(name: str, matrix: Array, places: Sequence[str]) -> Iterator[str]:
    stored = sparse.csc_array(matrix)
    is_symmetric = (stored != stored.T).nnz == 0
    if is_symmetric:
        stored = sparse.csc_array(sparse.triu(stored))
    yield f"DMIG    {name:8}{0:8}{6 if is_symmetric else 1:8}{2:8}{0:8}\n"
    for column, place in enumerate(places):
        span = slice(*stored.indptr[column : column + 2])
        # A diagonal term, even a zero, keeps every DOF in the matrix.
        terms = {column: 0.0}
        terms.update(zip(stored.indices[span].tolist(), stored.data[span].tolist(), strict=True))
        yield f"DMIG*   {name:{_WIDTH}}{place}\n"
        for row in sorted(terms):
            yield f"*       {places[row]}{_field(terms[row])}\n"


def _field(value: float) -> str:
    """Return as many digits as the field holds. The D asks Nastran for double precision."""
    # A place is kept for the sign, so that k and −k round alike and still cancel.
    for decimals in (10, 9, 8):
        mantissa, exponent = f"{value:.{decimals}E}".split("E")
        text = f"{mantissa}D{int(exponent):+}"
        if len(text.lstrip("-")) < _WIDTH:
            break
    return text.rjust(_WIDTH)
