"""What can be read from a motion: each quantity's rows, their labels and weights, and its unit."""

from dataclasses import dataclass
from typing import Literal

from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import advice
from dashpot._model.assembly import links_of
from dashpot._model.dofs import GROUND
from dashpot._model.elements import direction_matrix
from dashpot._model.excitation import Excitation
from dashpot._model.outputs import Outputs, damper_outputs
from dashpot._model.system import System, analysis, dof_table, stored
from dashpot._response.time.steppers.base import Probe


@dataclass(frozen=True)
class Quantity:
    """weightsᵀ times a derivative of q, with one column of weights for each row."""

    order: int  # of the derivative
    rows: Literal["outputs", "springs", "dampers", "base"] = "outputs"
    is_absolute: bool = False  # whether the ground's own motion is added

    @property
    def per_time(self) -> str | None:
        """What follows the unit of length in its unit; None for a force."""
        return None if self.rows in ("dampers", "base") else ("", "/s", "/s²")[self.order]


QUANTITIES = {
    "displacement": Quantity(0),
    "velocity": Quantity(1),
    "acceleration": Quantity(2),
    "absolute_acceleration": Quantity(2, is_absolute=True),
    "drift": Quantity(0, "springs"),
    "damper_force": Quantity(1, "dampers"),
    "base_shear": Quantity(2, "base"),
}
OF_OUTPUTS = {name: kind for name, kind in QUANTITIES.items() if kind.rows == "outputs"}
MOTIONS = tuple(name for name, kind in OF_OUTPUTS.items() if not kind.is_absolute)  # by order


@stored
def _springs(system: System) -> Outputs | None:
    """The extension of each spring, later DOF minus earlier, if K is made of springs."""
    K = sparse.coo_array(system.K)
    if (K.data[K.row != K.col] > 0).any() or not analysis(system).has_real_modes:
        return None
    pairs = [(a, b) if b == GROUND else (b, a) for a, b, _ in links_of(system.K, system.dofs)]
    labels = tuple(f"{a}-{b}" for a, b in pairs)
    return Outputs(labels, direction_matrix(pairs, dof_table(system)))


@dataclass(frozen=True)
class Quantities:
    """The quantities of one system, for these outputs."""

    system: System
    outputs: Outputs
    influence: Array | None  # None if it has no default and was not given

    @property
    def names(self) -> list[str]:
        """The quantities that this model has."""
        lacks = {"springs": _springs(self.system) is None, "base": self.influence is None}
        return [name for name, kind in QUANTITIES.items() if not lacks.get(kind.rows)]

    def rows(self, name: str) -> Outputs:
        """A quantity's labels and weights. Raises the reason if the model lacks it."""
        system, rows = self.system, QUANTITIES[name].rows
        if rows == "base":
            # ιᵀ(K q + C v) = ιᵀ(f − M a), and the right side does not cancel at a stiff support.
            influence = dof_table(system).influence(self.influence)
            return Outputs(("base",), -(system.M.T @ influence)[:, None])
        if rows != "springs":
            return self.outputs if rows == "outputs" else damper_outputs(system)
        if (springs := _springs(system)) is None:
            pairs = advice("outputs=[(upper, lower), ...]", "--output UPPER-LOWER")
            raise ModelError(
                "K is not a sum of springs between DOFs, so the storeys are not known. Name each "
                f"drift as a pair, {pairs}, and read displacement."
            )
        return springs

    def labels(self, name: str) -> tuple[str, ...]:
        """The names of a quantity's rows."""
        return self.rows(name).labels

    def probe(self, name: str, excitation: Excitation) -> Probe:
        """How to read a quantity under this excitation."""
        kind, rows, direct = QUANTITIES[name], self.rows(name), None
        if kind.is_absolute:
            direct = excitation.carried(rows)
        elif kind.rows == "base":
            direct = (excitation.patterns.T @ self.influence)[None]
        return Probe(kind.order, rows.weights, direct)
