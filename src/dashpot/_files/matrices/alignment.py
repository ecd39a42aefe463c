"""Bring a model's matrices onto one list of DOFs. FE programs leave out a matrix's empty rows."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._files.matrices.stored import Array, StoredMatrix
from dashpot._files.text import file_error
from dashpot._messages import listed, warn

Labels = tuple[str, ...]
ROLES = ("M", "C", "K", "K4")


def aligned(picked: Mapping[str, StoredMatrix]) -> tuple[dict[str, Array], Labels | None]:
    """Return the matrices on the union of their labels, and that union.

    Any role but M, C, K and K4 is the stiffness of a material.
    """
    check_sizes(picked)
    labelled = {
        role: labels
        for role in (*"KMC", *picked)
        if role in picked and picked[role].is_square and (labels := picked[role].labels)
    }
    arrays = {role: matrix.array for role, matrix in picked.items()}
    if len(set(labelled.values())) <= 1:
        return arrays, next(iter(labelled.values()), None)
    for role, labels in labelled.items():
        label, copies = Counter(labels).most_common(1)[0]
        if copies > 1:
            raise ModelError(f"{role} gives the label {label!r} to {copies} rows.")
    longest_first = sorted(labelled.values(), key=len, reverse=True)
    union = tuple(dict.fromkeys(label for labels in longest_first for label in labels))
    for role in picked.keys() - labelled.keys():
        # Its order could be that of either labelled matrix, unless those agree.
        if not all(_is_in_order(labels, longest_first[0]) for labels in longest_first[1:]):
            raise ModelError(
                f"{role} has no DOF labels, and {' and '.join(labelled)} list their DOFs "
                "differently, so its rows cannot be placed. Export them all in one format."
            )
    _check_overlap(labelled)
    return arrays | {role: expanded(picked[role], union) for role in labelled}, union


def expanded(matrix: StoredMatrix, dofs: Labels) -> Array:
    """Return a labelled matrix with its rows and columns at their places among ``dofs``."""
    if matrix.labels is None or matrix.labels == dofs:
        return matrix.array
    position = {label: index for index, label in enumerate(dofs)}
    places = np.array([position[label] for label in matrix.labels])
    entries = sparse.coo_array(matrix.array)
    moved = (entries.data, (places[entries.row], places[entries.col]))
    result = sparse.csr_array(moved, shape=(len(dofs), len(dofs)))
    return result if sparse.issparse(matrix.array) else result.toarray()


def check_sizes(picked: Mapping[str, StoredMatrix]) -> None:
    """Refuse a short list of entries: empty last rows and a file cut short look the same."""
    largest = max(picked, key=lambda role: picked[role].shape[0])
    size = picked[largest].shape[0]
    for role, matrix in picked.items():
        if matrix.last_line is not None and matrix.shape[0] < size:
            path, line = matrix.last_line
            cause = (
                f"the entries of {role} end at row {matrix.shape[0]}, but {largest} has {size} "
                "rows. The file may be cut short, or from another model. If the rest is zero, "
                f"add a last entry with row {size}, column {size} and the value 0.0."
            )
            raise file_error(path, cause, line)


def _is_in_order(labels: Labels, among: Labels) -> bool:
    remaining = iter(among)
    return all(label in remaining for label in labels)


def _check_overlap(labelled: Mapping[str, Labels]) -> None:
    (first, reference), *others = labelled.items()
    parts = [role for role in labelled if role not in ROLES]
    for role, labels in others:
        # A material may be all the stiffness of a DOF, but then M knows that DOF.
        beside = ["M"] if role in parts else parts
        known = set(reference).union(*(labelled.get(other, ()) for other in beside))
        extra = [label for label in labels if label not in known]
        if len(extra) == len(labels):
            raise ModelError(
                f"{role} and {first} share no DOF label: {role} has {listed(labels)}, and "
                f"{first} has {listed(reference)}. Are they from the same model?"
            )
        if extra and first == "K":
            lack = (
                "neither K nor M does" if role in parts else "K does not, so they have no stiffness"
            )
            warn(
                f"{role} lists DOFs that {lack}: {listed(extra)}. "
                "Were both exported with the same supports applied?"
            )
