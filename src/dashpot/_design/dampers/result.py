"""The dampers that a search found, beside the two plain alternatives."""

from dataclasses import dataclass

from dashpot._linalg.arrays import Array
from dashpot._model.system import System
from dashpot._table import Table, Tabular, figure


@dataclass(frozen=True, eq=False, repr=False)
class DamperDesign(Tabular):
    """`c` has one coefficient for each location, and `system` is the model with them added.

    `bare_value` is the objective with nothing added, and `uniform_value` that with `uniform_c`.
    `check_error` is the relative gap between `value` and the same value found by another route.
    `quantity` is what the outputs measure, or None for an objective that is about modes.
    """

    c: Array
    value: float
    system: System
    damper_labels: tuple[str, ...]
    objective: str
    quantity: str | None
    budget: float
    bare_value: float
    uniform_c: Array
    uniform_value: float
    is_converged: bool
    method: str
    check_error: float
    _meaning: str
    _notes: tuple[str, ...] = ()
    _caution: str | None = None
    _series_error: float = 0.0

    _FIELDS = (
        "objective",
        "quantity",
        "value",
        "bare_value",
        "uniform_value",
        "budget",
        "is_converged",
        "method",
        "check_error",
    )
    _ROWS = "dampers"

    def _table(self) -> Table:
        columns = {"location": self.damper_labels, "c": self.c, "uniform_c": self.uniform_c}
        state = "Converged" if self.is_converged else "NOT converged"
        notes = [
            f"Budget used: {figure(self.c.sum())} of {figure(self.budget)}.",
            f"Objective {self.objective}: the {self._meaning}.",
            f"  no added dampers  {figure(self.bare_value)}",
            f"  uniform layout    {figure(self.uniform_value)}",
            f"  this design       {figure(self.value)}",
            *self._notes,
            f"{state}. Method: {self.method}; error {self.check_error:.1e}.",
        ]
        return Table("Dampers to add", columns, notes)


def meaning_of(design: DamperDesign) -> str:
    """What the objective's value is, in plain words."""
    return design._meaning


def notes_of(design: DamperDesign) -> tuple[str, ...]:
    """What a reader must know to compare the three layouts."""
    return design._notes
