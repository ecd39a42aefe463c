"""What a table of modes must warn of, where the model has materials."""

import numpy as np

from dashpot._linalg.arrays import Array, column_dots, times
from dashpot._linalg.tolerances import rounding_level
from dashpot._messages import advice, listed, modes_named, warn
from dashpot._model.materials.material import material_labels
from dashpot._model.materials.moduli import LossFactor, at_rest, excess
from dashpot._model.materials.tables import warn_of_modes_beyond_tables
from dashpot._model.system import System, materials_of

_NOTICED = 0.02  # relative change of a frequency


def _strains(system: System, shapes: Array) -> Array:
    """(material, mode): xᴴKx at a modulus of 1."""
    parts = (times(one.K, shapes) for one in materials_of(system))
    return np.array([column_dots(shapes.conj(), part).real for part in parts])


def check_tables(system: System, omega: Array, shapes: Array) -> None:
    """Name the rows that lean on a material beyond its table. Any with omega 0 is left out."""
    moduli = np.abs([one.modulus(1j * omega) for one in materials_of(system)])
    shares = moduli * _strains(system, shapes) / np.where(omega > 0, omega, np.inf) ** 2
    warn_of_modes_beyond_tables(system, omega, shares)


def warn_of_stiffening(system: System, squares: Array, shapes: Array) -> None:
    """Say which modes at rest are noticeably slower than the model vibrates."""
    materials = materials_of(system)
    if all(isinstance(one.modulus, LossFactor) for one in materials):
        return
    omega, strains = np.sqrt(np.maximum(squares, 0.0)), _strains(system, shapes)
    added = strains * [excess(one.modulus, 1j * omega).real for one in materials]
    shares = added / np.where(squares > 0, squares, np.inf)
    for at, one in enumerate(materials):
        if not at_rest(one.modulus) and not isinstance(one.modulus, LossFactor):
            noise = 100 * rounding_level(system.precision or 0.0) * one.K.diagonal() @ shapes**2
            shares[at, (squares == 0) & (strains[at] > noise)] = np.inf
    rises = np.sqrt(1 + np.maximum(shares.sum(axis=0), 0.0)) - 1
    if not len(moved := np.flatnonzero(rises > _NOTICED)):
        return
    is_felt = shares[:, moved].max(axis=1) >= min(_NOTICED, shares[:, moved].max())
    names = [x for x, felt in zip(material_labels(materials), is_felt, strict=True) if felt]
    extent = f"by up to about {rises.max():.0%}" if rises.max() < 1 else "up to twice or more"
    warn(
        f"These are the modes at rest. In vibration the modulus of {listed(names)} is higher, "
        f"which raises the frequency of {modes_named(moved)} {extent}. "
        + advice("complex_modes gives", "The damped modes have")
        + " the true frequencies."
    )
