"""An equivalent structure: its model, its elements and the error in its poles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dashpot._design.equivalent.modal import is_lumped
from dashpot._design.equivalent.poles import EXACT, Oscillators, oscillators_of
from dashpot._design.equivalent.rayleigh import trusted_caughey
from dashpot._linalg.arrays import Array
from dashpot._model.damping.laws import Caughey, Rayleigh
from dashpot._model.elements import Damper, Spring, link_label
from dashpot._model.origin import links_of
from dashpot._model.system import System
from dashpot._modes.complex import ComplexModes
from dashpot._table import Table, Tabular, jsonable

_NAMED = 5
_NOT_VISCOUS = (
    "Only the oscillating poles are matched, by constant springs and viscous damping in place of "
    "the materials. Use the ratios with these frequencies, not with those of the model at rest. "
    "Away from resonance it is not the model: static deflection, creep and isolation at high "
    "frequency all differ, and transmissibility there can be many times too high."
)


@dataclass(frozen=True, eq=False, repr=False)
class EquivalentStructure(Tabular):
    """A classically damped `system` with the original's masses.

    `pole_errors` holds |Δs| / |s| for each of the original's `complex_modes(...).poles`, measured
    on `system`. It is NaN for the first-order poles of a model with braced dampers, which are left
    out. `rayleigh` holds α and β if the damping is of that kind. If `reduced_to` is a
    number, the original is a reduced model with that many coordinates, and so is `system`. Of a
    model with materials, only the oscillating poles are matched and listed.
    """

    system: System
    form: str
    method: str
    pole_errors: Array
    rayleigh: Rayleigh | None
    _original: ComplexModes
    _poles: Array  # the partner of each of the original's poles; NaN where there is none
    reduced_to: int | None = None
    _added_pole: float | None = None  # of massless DOFs, where the original has none
    _of_materials: bool = False

    @property
    def pole_error(self) -> float:
        """The largest relative error in a pole."""
        return float(np.nanmax(self.pole_errors, initial=0.0))

    @property
    def is_exact(self) -> bool:
        """Whether every pole is the original's to 1e-7, and none is added."""
        return self.pole_error <= EXACT and self._added_pole is None

    @cached_property
    def springs(self) -> tuple[Spring, ...]:
        """The springs that add up to `system.K`."""
        return tuple(Spring(a, b, k=k) for a, b, k in links_of(self.system.K, self.system.dofs))

    @cached_property
    def dampers(self) -> tuple[Damper, ...]:
        """The dampers that add up to `system.C`."""
        return tuple(Damper(a, b, c=c) for a, b, c in links_of(self.system.C, self.system.dofs))

    @cached_property
    def negative_elements(self) -> tuple[Spring | Damper, ...]:
        """The springs and dampers that no passive part can be."""
        return (*(s for s in self.springs if s.k < 0), *(d for d in self.dampers if d.c < 0))

    @property
    def is_realizable(self) -> bool:
        """Whether no spring and no damper is negative."""
        return not self.negative_elements

    @cached_property
    def caughey(self) -> Caughey | None:
        """The damping as a Caughey series, or None if no series gives the poles to 1e-9."""
        if self.rayleigh is not None:
            return Caughey(coefficients=(self.rayleigh.alpha, self.rayleigh.beta))
        own = oscillators_of(self._original)
        if len(own.rows) < self.system.n_dofs:
            return None  # the series needs M⁻¹
        poles = self._poles[self._original.pole_index[own.rows]]
        return trusted_caughey(Oscillators(poles, own.rows, own.first_order))

    def _table(self) -> Table:
        index = self._original.pole_index
        is_paired = index[:, 1] >= 0
        index = np.where(index >= 0, index, index[:, :1])
        product, total = self._poles[index].prod(axis=1).real, self._poles[index].sum(axis=1).real
        omega = np.sqrt(np.abs(product))
        columns = {
            "mode": np.arange(1, len(index) + 1),
            "original_frequency_hz": self._original.frequency_hz,
            "original_zeta": self._original.zeta,
            "frequency_hz": omega / (2 * np.pi),
            "zeta": -total / (2 * np.where(is_paired & (product > 0), omega, np.nan)),
            "pole_error": self.pole_errors[index].max(axis=1),
        }
        return Table(f"Equivalent structure, {self.form} form", columns, self._notes())

    def _notes(self) -> list[str]:
        error = f"the largest relative error is {self.pole_error:.2g}."
        if self.method == "unchanged":
            notes = ["The damping is already classical, so the system is unchanged."]
        elif self.pole_error <= EXACT:
            notes = [f"The poles are the original's: {error} Shapes and responses may differ."]
        else:
            notes = [f"The poles are not the original's, only the closest found: {error}"]
        notes += filter(None, [materials_note(self)])
        if n_left := int(np.isnan(self.pole_errors).sum()):
            notes.append(f"With braced dampers, the first-order poles are left out: here {n_left}.")
        if self._added_pole is not None:
            notes.append(added_pole_note(self))
        if (rayleigh := self.rayleigh) is not None:
            notes.append(
                f"Rayleigh damping: alpha = {rayleigh.alpha:.10g}, beta = {rayleigh.beta:.10g}."
            )
        if self.reduced_to:
            notes.append(
                f"This is of a reduced model with {self.reduced_to} coordinates, which the springs "
                "and dampers join. Only its lowest modes are the full model's."
            )
        return notes

    def __str__(self) -> str:
        return f"{self._table()}\n{buildability(self)}"

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON-ready data."""
        rayleigh = self.rayleigh
        return {
            "form": self.form,
            "method": self.method,
            "reduced_to": self.reduced_to,
            "pole_error": jsonable(self.pole_error),
            "is_exact": self.is_exact,
            "is_realizable": self.is_realizable,
            "rayleigh": rayleigh and {"alpha": rayleigh.alpha, "beta": rayleigh.beta},
            "caughey": self.caughey and list(self.caughey.coefficients),
            **({"note": _NOT_VISCOUS} if self._of_materials else {}),
            "modes": self._table().records(),
            "springs": _records(self.springs),
            "dampers": _records(self.dampers),
            "negative_elements": _records(self.negative_elements),
        }


def added_pole_note(result: EquivalentStructure) -> str:
    """What Rayleigh damping adds on massless DOFs, in plain words; empty if nothing."""
    if result._added_pole is None:
        return ""
    growth = ", and makes this structure unstable" * (result._added_pole > 0)
    return (
        "beta K also damps the massless DOFs, which adds first-order poles at s = "
        f"{result._added_pole:.6g} that the original has not{growth}. The modal form adds none."
    )


def materials_note(result: EquivalentStructure) -> str:
    """What a viscous structure cannot match of materials; empty if the original has none."""
    return _NOT_VISCOUS * result._of_materials


def buildability(result: EquivalentStructure) -> str:
    """Whether it can be built, in plain words."""
    negative = result.negative_elements
    if not negative:
        masses = "" if is_lumped(result.system.M) else ", though its masses are not lumped"
        return f"It can be built: no spring or damper is negative{masses}."
    named = ", ".join(
        f"{type(part).__name__.lower()} {link_label(part)} = {_amount(part):.6g}"
        for part in negative[:_NAMED]
    )
    more = f" and {len(negative) - _NAMED:,} more" if len(negative) > _NAMED else ""
    return f"It cannot be built of passive parts. Negative: {named}{more}."


def added_pole(result: EquivalentStructure) -> float | None:
    """The first-order pole of massless DOFs that the original has not, if there is one."""
    return result._added_pole


def paired_poles(result: EquivalentStructure) -> tuple[ComplexModes, Array]:
    """The original's modes, and the equivalent's partner of each of their poles."""
    return result._original, result._poles


def _amount(element: Spring | Damper) -> float:
    return element.k if isinstance(element, Spring) else element.c


def _records(elements: Sequence[Spring | Damper]) -> list[dict[str, Any]]:
    return [
        {"between": [part.a, part.b], "k" if isinstance(part, Spring) else "c": _amount(part)}
        for part in elements
    ]
