"""The word that stands for M = I, which some models imply and no file stores."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse

from dashpot._files.matrices.stored import StoredMatrix


def means_identity(reference: object, folder: Path = Path()) -> bool:
    """Whether a mass matrix is given as "identity", and no file is really called that."""
    return str(reference).lower() == "identity" and not os.path.isfile(folder / str(reference))


def identity_like(stiffness: StoredMatrix) -> StoredMatrix:
    size = stiffness.shape[0]
    is_sparse = sparse.issparse(stiffness.array)
    array = sparse.eye_array(size, format="csr") if is_sparse else np.eye(size)
    return StoredMatrix(array, labels=stiffness.labels)
