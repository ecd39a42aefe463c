"""What can be read from a motion: each quantity's rows, their labels and weights, and its unit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix
from dashpot._messages import advice, warn
from dashpot._model.devices.scope import has_nonlinear_devices
from dashpot._model.elements import Damper, acts_on, direction_matrix, is_dashpot, link_label
from dashpot._model.excitation import Excitation, ground_influence
from dashpot._model.materials.material import SpringMaterial
from dashpot._model.materials.moduli import LossOnly
from dashpot._model.origin import links_of
from dashpot._model.outputs import Outputs, damper_outputs, stroke_outputs
from dashpot._model.springs import has_storeys, spring_places, springs_of
from dashpot._model.storeys import (
    has_storey_forces,
    helper_labels,
    of_floors,
    storey_labels,
    storey_weights,
    unseen_directions,
)
from dashpot._model.system import System, damper_labels, dof_table, materials_of, stored
from dashpot._response.time.steppers.base import Probe


@dataclass(frozen=True)
class Quantity:
    """weightsᵀ times a derivative of q, with one column of weights for each row."""

    order: int  # of the derivative
    rows: Literal["outputs", "drifts", "springs", "dampers", "strokes", "base", "storeys"] = (
        "outputs"
    )
    is_absolute: bool = False  # whether the ground's own motion is added

    @property
    def per_time(self) -> str | None:
        """What follows the unit of length in its unit; None for a force, a moment or a ratio."""
        is_motion = self.rows in ("outputs", "drifts", "strokes")
        return ("", "/s", "/s²")[self.order] if is_motion else None


QUANTITIES = {
    "displacement": Quantity(0),
    "velocity": Quantity(1),
    "acceleration": Quantity(2),
    "absolute_acceleration": Quantity(2, is_absolute=True),
    "drift": Quantity(0, "drifts"),
    "damper_force": Quantity(1, "dampers"),
    "base_shear": Quantity(2, "base"),
    "spring_force": Quantity(0, "springs"),
    "damper_stroke": Quantity(0, "strokes"),
    "damper_velocity": Quantity(1, "strokes"),
    "drift_ratio": Quantity(0, "storeys"),
    "storey_shear": Quantity(2, "storeys"),
    "overturning": Quantity(2, "storeys"),
}
OF_OUTPUTS = {name: kind for name, kind in QUANTITIES.items() if kind.rows == "outputs"}
MOTIONS = tuple(name for name, kind in OF_OUTPUTS.items() if not kind.is_absolute)  # by order
OF_DAMPERS = ("damper_force", "damper_stroke", "damper_velocity")
OF_STOREYS = tuple(name for name, kind in QUANTITIES.items() if kind.rows == "storeys")
# The forces through a cut are sᵀ(K q + C v) = sᵀ(f − M a), for a rigid motion s of all above it.
# The right side holds every kind of device, and does not cancel at a stiff support.
_OF_CUTS = ("base_shear", "storey_shear", "overturning")


@stored
def _drifts(system: System) -> Outputs:
    """The extension of the springs at each place, later DOF minus earlier."""
    places = spring_places(system)
    return Outputs(tuple(places), direction_matrix(list(places.values()), dof_table(system)))


@stored
def _spring_forces(system: System) -> Outputs:
    springs = springs_of(system) or ()
    weights = direction_matrix([acts_on(spring) for spring in springs], dof_table(system))
    return Outputs(tuple(map(link_label, springs)), weights).scaled(
        np.array([s.k for s in springs])
    )


@stored
def _of_springs(system: System) -> Probe:
    """A spring's force is k times its extension, through its modulus if it has one."""
    rows, springs = _spring_forces(system), springs_of(system) or ()
    materials = materials_of(system)
    positions = {
        id(spring): at
        for at, one in enumerate(materials)
        if isinstance(one, SpringMaterial)
        for spring in one.springs
    }
    rest = len(system.materials)  # the position of `damping`, if that is a modulus
    owners = np.array([positions.get(id(spring), rest) for spring in springs], dtype=int)
    parts = [(at, rows.scaled(1.0 * (owners == at)).weights) for at in np.unique(owners).tolist()]
    through = tuple(part for part in parts if part[0] < len(materials))
    plain = rows.scaled(1.0 * (owners == len(materials))) if through else rows
    losses = tuple(
        (at, rows.scaled(_shares_of_springs(system, one.K)).weights)
        for at, one in enumerate(materials)
        if isinstance(one.modulus, LossOnly)
    )
    return Probe(0, plain.weights, through=through + losses)


def _shares_of_springs(system: System, loss: Matrix) -> Array:
    """For each spring of a complex K's real part, this part of K between its ends over its k."""
    links = {(a, b): k for a, b, k in links_of(loss, system.dofs, system.precision or 0.0)}
    places = [(str(one.a), str(one.b), one.k) for one in springs_of(system) or ()]
    return np.array([links.get((a, b), links.get((b, a), 0.0)) / (k or 1.0) for a, b, k in places])


@stored
def _of_dampers(system: System, name: str) -> Probe:
    """A nonlinear model's stepper gives the readings of the devices that it steps."""
    order = QUANTITIES[name].order
    rows = damper_outputs(system) if name == "damper_force" else stroke_outputs(system)
    if not has_nonlinear_devices(system):
        return Probe(order, rows.weights)
    is_stepped = np.array([not is_dashpot(one) for one in system.dampers])
    is_read = is_stepped
    if name == "damper_velocity":  # a spring's is that of its ends
        is_read = is_stepped & [isinstance(one, Damper) for one in system.dampers]
    picked = np.zeros((len(OF_DAMPERS), is_stepped.sum(), len(rows)))
    picked[OF_DAMPERS.index(name)] = np.diag(is_read)[is_stepped]
    return Probe(order, rows.scaled(1.0 * ~is_read).weights, of_devices=np.vstack([*picked]))


@dataclass(frozen=True)
class Quantities:
    """The quantities of one system, for these outputs."""

    system: System
    outputs: Outputs
    influence: Array | None  # None if it was not given, and has no sure default
    directions: tuple[str, ...] = ()  # under a GroundMotion, a name for each column of `influence`

    @classmethod
    def under(cls, system: System, outputs: Outputs, excitation: Excitation) -> "Quantities":
        """Those of a model whose ground moves."""
        names, influences = excitation.directions, excitation.influences
        if storey_labels(system):
            for at in unseen_directions(system, storey_weights(system, "drift_ratio"), influences):
                warn(
                    f"The ground moves {excitation.along(at)}, and the floors in heights do not, "
                    "so the storey results leave that direction out. If it is horizontal, add each "
                    "floor's DOF along it to heights."
                )
        return cls(system, outputs, influences if names else influences[:, 0], names)

    @property
    def names(self) -> list[str]:
        """The quantities that this model has."""
        lacks = dict.fromkeys(("drifts", "springs"), not has_storeys(self.system))
        lacks["base"] = self.influence is None and dof_table(self.system).has_components
        lacks["storeys"] = not storey_labels(self.system)
        if not lacks["storeys"] and not has_storey_forces(self.system):
            lacks |= dict.fromkeys(("storey_shear", "overturning"), True)
        return [n for n, kind in QUANTITIES.items() if not lacks.get(n, lacks.get(kind.rows))]

    @property
    def sure_names(self) -> list[str]:
        """Those to show unasked: not a base shear whose direction is a guess, and so warns."""
        return [name for name in self.names if name != "base_shear" or self.influence is not None]

    def rows(self, name: str) -> Outputs:
        """A quantity's labels and weights. Raises the reason if the model lacks it."""
        system, rows = self.system, QUANTITIES[name].rows
        if name in _OF_CUTS:
            labels = storey_labels(system) if rows == "storeys" else self.directions or ("base",)
            return Outputs(labels, -(system.M.T @ self._above_cuts(name)))
        if rows == "storeys":
            return Outputs(storey_labels(system), storey_weights(system, name))
        if rows == "outputs":
            return self.outputs
        if name in OF_DAMPERS:
            return Outputs(damper_labels(system), _of_dampers(system, name).weights)
        if not has_storeys(system):
            pairs = advice("outputs=[(upper, lower), ...]", "--output UPPER-LOWER")
            raise ModelError(
                "K is not a sum of springs between DOFs, so the storeys are not known. Name each "
                f"drift as a pair, {pairs}, and read displacement."
            )
        return _drifts(system) if rows == "drifts" else _spring_forces(system)

    def _above_cuts(self, name: str) -> Array:
        if name != "base_shear":
            return storey_weights(self.system, name)
        if self.influence is not None:
            return self.influence.reshape(self.system.n_dofs, -1)
        return ground_influence(self.system, None, "base_shear adds up the forces on")[:, None]

    def shaped(self, name: str, values: Array) -> Array:
        """Base shear has an axis for its directions only under a GroundMotion."""
        return values[0] if name == "base_shear" and not self.directions else values

    def of_floors(self, name: str) -> Array:
        """Which rows to show unasked: not those of massless helper nodes."""
        rows = QUANTITIES[name].rows
        may_hide = rows == "drifts" or (rows == "outputs" and self.outputs.is_all)
        return of_floors(self.labels(name), helper_labels(self.system) if may_hide else frozenset())

    def labels(self, name: str) -> tuple[str, ...]:
        """The names of a quantity's rows."""
        return self.rows(name).labels

    @property
    def label_fields(self) -> list[str]:
        """The fields of a result that label rows other than the outputs."""
        fields = ["damper_labels", *["drift_labels", "spring_labels"] * has_storeys(self.system)]
        fields += ["storey_labels"] * bool(storey_labels(self.system))
        return fields + ["base_shear_labels"] * bool(self.directions)

    def probe(self, name: str, excitation: Excitation) -> Probe:
        """How to read a quantity under this excitation."""
        if name in OF_DAMPERS:
            return _of_dampers(self.system, name)
        kind, rows, direct = QUANTITIES[name], self.rows(name), None
        if name == "spring_force":
            return _of_springs(self.system)
        if kind.is_absolute:
            direct = excitation.carried(rows)
        elif name in _OF_CUTS:
            direct = (excitation.patterns.T @ self._above_cuts(name)).T
        return Probe(kind.order, rows.weights, direct)
