"""Keep an analysis within the tables that its materials were fitted to."""

from collections.abc import Iterator

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import advice, modes_named, warn
from dashpot._model.materials.fit import FittedProny
from dashpot._model.materials.material import material_labels
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, materials_of

_MARGIN = 2.0  # a modulus changes so slowly that a fit still holds an octave beyond its table
_FELT = 0.01  # a material's share of a mode, from which its modulus matters


def has_tables(system: System) -> bool:
    """Whether any material was fitted to a table."""
    return any(isinstance(one.modulus, FittedProny) for one in materials_of(system))


def _tables(system: System) -> Iterator[tuple[int, str, float, float]]:
    """Each fitted material's position, the opening of a message, and its reach in rad/s."""
    materials = materials_of(full_model(system))
    for at, (one, label) in enumerate(zip(materials, material_labels(materials), strict=True)):
        if isinstance(one.modulus, FittedProny):
            low, *_, high = one.modulus.frequency_hz
            opening = f"The table of {label} covers {low:.4g} to {high:.4g} Hz"
            yield at, opening, 2 * np.pi * low / _MARGIN, 2 * np.pi * high * _MARGIN


def _way_round() -> str:
    return "Extend the table or, to accept the series beyond it, give " + advice(
        "Prony(static=fit.static, moduli=fit.moduli, times=fit.times).",
        "its static, moduli and times in place of the table.",
    )


def require_tables_cover(system: System, low: float, high: float, only: int | None = None) -> None:
    """Refuse a band, in rad/s, that a table is too narrow for. One that only starts lower warns.

    The band may be that of `only` one material.
    """
    band = " to ".join(dict.fromkeys(f"{end / (2 * np.pi):.4g}" for end in (low, high)))
    for at, opening, lowest, highest in _tables(system):
        if only not in (None, at):
            continue
        if high > highest or high < lowest:
            raise ModelError(
                f"{opening}, which is too narrow: this analysis needs {band} Hz. {_way_round()}"
            )
        if low < lowest:
            warn(
                f"{opening}, and this analysis starts at {low / (2 * np.pi):.4g} Hz. Below the "
                f"table, the modulus is extrapolated. {_way_round()}"
            )


def warn_of_modes_beyond_tables(system: System, omega: Array, shares: Array | None = None) -> None:
    """Name the rows outside a table, or refuse if all are. `shares` is (material, row)."""
    for at, opening, lowest, highest in _tables(system):
        is_felt = (omega > 0) & (True if shares is None else shares[at] >= _FELT)
        beyond = np.flatnonzero(is_felt & ((omega < lowest) | (omega > highest)))
        if not len(beyond):
            continue
        hz = omega[beyond] / (2 * np.pi)
        where = " to ".join(dict.fromkeys(f"{end:.4g}" for end in (hz.min(), hz.max())))
        if len(beyond) == is_felt.sum():
            raise ModelError(
                f"{opening}, which is too narrow for the modes at {where} Hz. {_way_round()}"
            )
        warn(
            f"{opening}, so its modulus is extrapolated for {modes_named(beyond)}, at {where} Hz. "
            f"{_way_round()}"
        )
