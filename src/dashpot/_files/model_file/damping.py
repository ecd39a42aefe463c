"""The [damping] table, in both directions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._files.model_file.elements import (
    check_labels,
    element_table,
    read_ends,
    read_mass,
    read_spring,
)
from dashpot._files.model_file.laws import LAW_TYPES, law_table, read_law, type_of
from dashpot._files.model_file.materials import Entry, named_entry, names_material
from dashpot._files.model_file.structures import Structure
from dashpot._files.model_file.table import Table
from dashpot._files.text import suggestion
from dashpot._messages import warn
from dashpot._model.damping.laws import (
    Caughey,
    Damping,
    ModalDamping,
    Rayleigh,
    fit_caughey,
    fit_rayleigh,
)
from dashpot._model.devices.scope import linear_part
from dashpot._model.dofs import GROUND
from dashpot._model.elements import Mass, Spring
from dashpot._model.materials.moduli import LossOnly, Modulus
from dashpot._model.springs import elements_of
from dashpot._model.system import System

_SLIGHT = 0.05  # of a mode's strain energy
_FIT_POINTS = ("modes", "omega", "frequency_hz", "period")
_KEYS = {
    "rayleigh": ("alpha", "beta", "zeta", *_FIT_POINTS, "exclude"),
    "caughey": ("coefficients", "zeta", *_FIT_POINTS),
    "modal": ("zeta",),
}


def read_damping(table: Table, structure: Structure, entries: Sequence[Entry]) -> Damping:
    if names_material(table):
        table.check_keys("material")
        return named_entry(table, entries).modulus
    table.normalise_case("type")
    if "type" not in table:
        table.check_keys("type", *_KEYS["rayleigh"], "coefficients", "eta", "material")
        raise table.error('type is missing. Give "rayleigh", "caughey", "modal" or "loss-factor".')
    if (kind := type_of(table)) in LAW_TYPES:
        if isinstance(law := read_law(table), LossOnly):
            raise table.error("loss_only goes with a [[material]] that has a K of its own.")
        return law
    if kind not in _KEYS:
        known = [*_KEYS, *LAW_TYPES]
        nearest = suggestion(kind, known)
        raise table.error(f"unknown type {kind!r}.{nearest} The types are {', '.join(known)}.")
    table.check_keys("type", *_KEYS[kind])
    exclude = _read_exclusions(table, structure)
    with table.locate_errors():
        if kind == "modal":
            return ModalDamping(zeta=table.number_or_numbers("zeta"))
        if _is_fitted(table):
            fit = _fit_arguments(table, structure.system)
            return fit_caughey(**fit) if kind == "caughey" else fit_rayleigh(**fit, exclude=exclude)
        if kind == "caughey":
            return Caughey(coefficients=table.numbers("coefficients"))
        alpha, beta = (table.number(key) if key in table else 0.0 for key in ("alpha", "beta"))
        return Rayleigh(alpha=alpha, beta=beta, exclude=exclude)


def damping_table(damping: Damping, dofs: Sequence[str]) -> dict[str, Any]:
    if isinstance(damping, Modulus):
        return law_table(damping)
    if isinstance(damping, ModalDamping):
        return {"type": "modal", "zeta": np.asarray(damping.zeta, dtype=float).tolist()}
    if isinstance(damping, Caughey):
        return {"type": "caughey", "coefficients": [float(a) for a in damping.coefficients]}
    excluded = [element_table(element, dofs) for element in damping.exclude]
    table = {"type": "rayleigh", "alpha": float(damping.alpha), "beta": float(damping.beta)}
    return {**table, "exclude": excluded} if excluded else table


def _is_fitted(table: Table) -> bool:
    coefficients = [key for key in ("alpha", "beta", "coefficients") if key in table]
    fit = [key for key in ("zeta", *_FIT_POINTS) if key in table]
    if bool(coefficients) == bool(fit):
        raise table.error(
            "give either the coefficients, or zeta and the modes or frequencies to fit it at; "
            f"found {', '.join(coefficients + fit) or 'neither'}."
        )
    return bool(fit)


def _fit_arguments(table: Table, system: System) -> dict[str, Any]:
    key = table.one_of(*_FIT_POINTS)
    zeta = table.number_or_numbers("zeta")
    if key != "modes":
        return {"zeta": zeta, key: table.numbers(key)}
    return {"zeta": zeta, "omega": _omega_of_modes(table, system)}


def _omega_of_modes(table: Table, system: System) -> list[float]:
    from dashpot._modes.real import modes_at_rest
    from dashpot._modes.selection import selected

    numbers = table.numbers("modes")
    for number in numbers:
        if not number.is_integer() or not 1 <= number <= len(system.dofs):
            raise table.error(f"modes count from 1 to {len(system.dofs)}, not {number:g}.")
    modes = modes_at_rest(linear_part(system), selected(int(max(numbers)), None, None))
    omega = modes.omega
    for number in map(int, numbers):
        if number > len(omega):
            raise table.error(f"there is no mode {number}: the model has {len(omega)} with mass.")
        if not omega[number - 1] > 0:
            raise table.error(
                f"mode {number} is rigid or unstable, so it has no damping ratio. "
                "Fit at modes that vibrate."
            )
        if system.materials and type_of(table) == "rayleigh":
            shape = modes.shapes[:, number - 1]
            if (share := 1 - shape @ (system.K @ shape) / omega[number - 1] ** 2) > _SLIGHT:
                with table.locate_warnings():
                    warn(
                        f"Materials hold {share:.0%} of the strain energy of mode {number}, and β "
                        "does not act on them, so Rayleigh damping gives that mode less than zeta. "
                        'Use type = "modal" or, if this is meant, fit at frequency_hz.'
                    )
    return [float(omega[int(number) - 1]) for number in numbers]


def _read_exclusions(table: Table, structure: Structure) -> tuple[Mass | Spring, ...]:
    excluded: list[Mass | Spring] = []
    already_excluded: list[Mass | Spring] = []
    for entry in table.tables("exclude"):
        entry.check_keys("dof", "m", "between", "weights", "k")
        is_mass = entry.one_of("dof", "between", "weights") == "dof"
        if "m" in entry or "k" in entry:
            excluded.append(read_mass(entry) if is_mass else read_spring(entry))
            continue
        found = _elements_at(entry, structure)
        if found[0] in already_excluded:
            raise entry.error("this element is already excluded.")
        already_excluded += found
        excluded += found
    return tuple(excluded)


def _elements_at(entry: Table, structure: Structure) -> list[Mass | Spring]:
    """Return all the mass at a DOF, or all the springs between two."""
    elements = structure.elements
    if elements is None:
        try:
            masses, springs = elements_of(structure.system)
        except ModelError as error:
            raise entry.error(f"give the m or k to leave out. {error}") from None
        elements = [*masses, *springs]
    found: list[Mass | Spring]
    if "dof" in entry:
        labels = [entry.text("dof")]
        found = [e for e in elements if isinstance(e, Mass) and e.dof == labels[0]]
    else:
        ends = read_ends(entry)
        labels = list(ends[0] if isinstance(ends[0], Mapping) else ends)
        found = [e for e in elements if isinstance(e, Spring) and ends in ((e.a, e.b), (e.b, e.a))]
    check_labels(entry, [label for label in labels if label != GROUND], structure.system.dofs)
    if not found:
        what = "mass at" if "dof" in entry else "spring between"
        note = " Rayleigh damping acts on no spring of a material, so those need no entry."
        note *= bool(structure.system.materials) and "dof" not in entry
        raise entry.error(f"the model has no {what} {' and '.join(labels)}.{note}")
    return found
