"""Complex matrices in files: K + iK4 is a stiffness and a loss-factor material."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._files.matrices.stored import Array, StoredMatrix
from dashpot._messages import warn
from dashpot._model.checks.matrices import real_square_matrix, require_same_size
from dashpot._model.materials.material import Material, split_complex

_NOISE = 1e-7  # as a loss factor: quartz has more


def require_real(picked: Mapping[str, StoredMatrix]) -> None:
    """Refuse a complex matrix other than K, and say how to take a part of it."""
    for role, matrix in picked.items():
        if role != "K" and np.iscomplexobj(matrix.array) and (matrix.array.imag != 0).sum():
            if (matrix.array.real != 0).sum():
                way = f"To take its real part, name it as {_part(matrix.name, 'real')}"
            else:
                way = f"If it was stored multiplied by i, name it as {_part(matrix.name, 'imag')}"
            raise ModelError(f"{role} is complex, and only the model's K may be. {way}.")


def split_loss(K: Array, K4: Array | None, name: str) -> tuple[Array, list[Material]]:
    """The real part of K, and the material of its imaginary part and of K4."""
    if np.iscomplexobj(K) and _is_noise(K):
        warn(
            f"The imaginary part of K is below {_NOISE:g} of the real part and has both signs, so "
            f"it is taken for rounding and left out. To say so, name K as {_part(name, 'real')}."
        )
        K = K.real.copy()
    if K4 is None:
        return split_complex(K)
    K4 = real_square_matrix(K4, "K4")
    if K.shape[0] == K.shape[1]:
        require_same_size(K4, "K4", K)
        if K4.diagonal().max() <= 0:
            raise ModelError(
                "K4 is a loss factor times a stiffness, so it needs a positive diagonal."
            )
        K = K + 1j * (sparse.csr_array(K4) if sparse.issparse(K) else K4)
    real, materials = split_complex(K)
    return real, [replace(one, name="K4") for one in materials]


def _is_noise(K: Array) -> bool:
    diagonal = K.diagonal()
    is_small = (np.abs(diagonal.imag) <= _NOISE * np.abs(diagonal.real)).all()
    is_small &= abs(K.imag).max() <= _NOISE * np.abs(diagonal.real).max()
    return bool(is_small and diagonal.imag.min() < 0 < diagonal.imag.max())


def _part(name: str, part: str) -> str:
    return f"'FILE:{name}.{part}'" if name else f"'FILE:{part}'"
