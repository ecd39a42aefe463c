"""Check the size of a matrix whose format states none against the rest of its model."""

from collections.abc import Mapping

from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.text import file_error


def refuse_early_ends(picked: Mapping[str, StoredMatrix]) -> None:
    """Empty last rows and a file cut between two lines look the same, so neither is padded."""
    largest = max(picked, key=lambda role: picked[role].shape[0])
    size = picked[largest].shape[0]
    for role, matrix in picked.items():
        if matrix.open_end is not None and matrix.shape[0] < size:
            path, line = matrix.open_end
            raise file_error(
                path,
                f"the entries of {role} end at row {matrix.shape[0]}, but {largest} has {size} "
                "rows. The file may be cut short, or from another model. If the rest is zero, "
                f"add a last entry with row {size}, column {size} and the value 0.0.",
                line,
            )
