"""DOF labels, and the vectors that outputs and directions stand for."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import advice, argument, listed

GROUND = "ground"
LARGEST = 1e30  # of a frequency or a factor: its powers must not overflow, and no unit needs more
Dof: TypeAlias = str | int
Weights: TypeAlias = Mapping[Any, float]  # DOF -> weight
Output: TypeAlias = Dof | tuple[Dof, Dof] | Weights
OutputsLike: TypeAlias = Output | Iterable[Output]
Input: TypeAlias = Output | Mapping[Any, complex]  # a harmonic force's weights have a phase
InputsLike: TypeAlias = Input | Iterable[Input]
Influence: TypeAlias = (
    str | ArrayLike | Weights
)  # "x", "y", "z" or "all", or the motion of each DOF

_COMPONENTS = {"x": "1", "y": "2", "z": "3"}
FLOOR_LABEL = re.compile(r"(floor|stor(e)?y|level|roof)[ _]?\d*($|-)", re.IGNORECASE)
_ROTATION = re.compile(r".:([456]|r(ot)?[xyz])($|[- ])", re.IGNORECASE)
FE_LABEL = re.compile(r".+:(\d|u?[xyz]|r(ot)?[xyz])", re.IGNORECASE)


def finite_number(value: object, name: str) -> float:
    """`value` as a float, or a ModelError that names it."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ModelError(f"{name} must be a finite real number, not {value!r}.")
    return float(value)


def within_limit(value: object, name: str, limit: float = LARGEST) -> float:
    """`value` as a float, or a ModelError if its size is past the limit."""
    if abs(number := finite_number(value, name)) > limit:
        raise ModelError(f"{name} is too high: {number:g}, where the limit is {limit:,g}.")
    return number


def finite_vector(values: object, name: str) -> Array:
    """A number or a list of numbers as a new 1-D float array, or a ModelError that names it."""
    try:
        given = np.atleast_1d(np.asarray(values))
    except ValueError:
        given = np.array([None])
    if given.dtype.kind not in "iuf" or given.ndim != 1:
        raise ModelError(f"{name} must be a real number or a flat list of real numbers.")
    if not np.isfinite(given).all():
        place = int(np.flatnonzero(~np.isfinite(given))[0])
        where = f" as value {place + 1} of {len(given)}" * (len(given) > 1)
        raise ModelError(f"{name} must be a finite number, not {given[place]}{where}.")
    return given.astype(float)


def require_dof(dof: object) -> None:
    """Refuse what can be neither a label nor a position."""
    if isinstance(dof, bool) or not isinstance(dof, str | Integral):
        raise ModelError(f"A DOF is a label or a position from 0, not {dof!r}.")


class Labels(tuple[str, ...]):
    """Several labels, and any slice of them. Unlike a plain tuple, two are not a pair."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        found = tuple.__getitem__(self, index)
        return Labels(found) if isinstance(index, slice) else found


class DofTable:
    """The labels of a system, with look-up by label or position."""

    labels: tuple[str, ...]

    def __init__(self, labels: Iterable[str] | None, size: int) -> None:
        if labels is None:
            self.labels = Labels(f"q{number}" for number in range(1, size + 1))
            return
        if not isinstance(labels, Iterable):
            raise ModelError(f"dofs is a list of labels, one for each row, not {labels!r}.")
        given = (labels,) if isinstance(labels, str) else tuple(labels)
        if len(given) != size:
            raise ModelError(f"dofs has {len(given)} labels but the matrices have {size} rows.")
        for label in given:
            if not isinstance(label, str) or not label or label == GROUND:
                raise ModelError(
                    f"{label!r} cannot label a DOF: a label is text, and '{GROUND}' is taken."
                )
        self.labels = Labels(map(str, given))
        if len(self._positions) != size:
            label, copies = Counter(self.labels).most_common(1)[0]
            raise ModelError(f"The label {label!r} is given to {copies} DOFs. Each needs its own.")

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels)}

    def index(self, dof: Dof) -> int:
        """The position of a DOF given by label or position."""
        size = len(self.labels)
        if isinstance(dof, str):
            if dof in self._positions:
                return self._positions[dof]
            near = difflib.get_close_matches(dof, self.labels[:5000], n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            if len(ends := tuple(dof.split("-"))) == 2 and set(ends) <= {*self.labels, GROUND}:
                hint = advice(f" Where a difference is allowed, write its ends apart: {ends!r}.")
            raise ModelError(f"There is no DOF {dof!r}.{hint} The DOFs are {listed(self.labels)}.")
        require_dof(dof)
        if not 0 <= dof < size:
            raise ModelError(f"There is no DOF at position {dof}: they run from 0 to {size - 1}.")
        return int(dof)

    def label(self, dof: Dof) -> str:
        """The label of a DOF, or of the ground."""
        return GROUND if _is_ground(dof) else self.labels[self.index(dof)]

    def weights(self, output: Output) -> dict[int, float]:
        """Position -> weight, for a DOF, a pair (a, b) meaning q_a − q_b, or a mapping."""
        terms: Iterable[tuple[Dof, float]]
        if isinstance(output, Mapping):
            if plain := self._plain_weights(output):
                return plain
            terms = output.items()
        elif isinstance(output, tuple | list):
            if len(output) != 2:
                raise ModelError(f"A pair of DOFs has two entries, not {len(output)}: {output!r}.")
            terms = zip(output, (1.0, -1.0), strict=True)
        else:
            terms = [(output, 1.0)]
        weights: dict[int, float] = {}
        for dof, weight in terms:
            if not _is_ground(dof):
                position = self.index(dof)
                if isinstance(weight, complex | np.complexfloating):
                    raise ModelError(
                        f"The weight of {dof!r} must be a real number, not {weight:g}. Only the "
                        "inputs of frequency_response and sweep_response take complex weights."
                    )
                weight = finite_number(weight, f"The weight of {dof!r}")
                weights[position] = weights.get(position, 0.0) + weight
        if not any(weights.values()):
            named = "-".join(map(str, output)) if isinstance(output, tuple) else output
            raise ModelError(f"{named!r} measures no motion: name two different ends.")
        return weights

    def _plain_weights(self, output: Weights) -> dict[int, float]:
        """Those of a mapping with nothing amiss, in bulk: a projected damper has hundreds."""
        if set(map(type, output.values())) != {float} or not math.isfinite(sum(output.values())):
            return {}
        kinds, size = set(map(type, output)), len(self.labels)
        if kinds == {str} and output.keys() <= self._positions.keys():
            output = dict(zip(map(self._positions.get, output), output.values(), strict=True))
        elif kinds != {int} or min(output) < 0 or max(output) >= size:
            return {}
        return dict(output) if any(output.values()) else {}

    def influence(self, influence: object) -> Array:
        """The motion of each DOF under a unit motion of the ground."""
        size = len(self.labels)
        if influence is None:
            if self.has_components:
                raise ModelError(
                    "The DOFs are node:component labels, so the direction of the ground motion "
                    f"must be given: {argument('influence', 'x')}, y or z."
                )
            return np.ones(size)
        if isinstance(influence, str):
            return self._direction(influence)
        if isinstance(influence, Mapping):
            vector = np.zeros(size)
            for position, weight in self.weights(influence).items():
                vector[position] = weight
            return vector
        vector = finite_vector(influence, name := argument("influence"))
        if len(vector) != size:
            raise ModelError(f"{name} has {len(vector)} entries but there are {size} DOFs.")
        return vector

    @cached_property
    def has_components(self) -> bool:
        """Whether the labels are node:component, which give directions but no default."""
        return any(FE_LABEL.fullmatch(label) for label in self.labels)

    def _direction(self, direction: str) -> Array:
        axis = direction.lower()
        if axis == "all":
            return np.ones(len(self.labels))
        if axis not in _COMPONENTS:
            raise ModelError(
                f"{argument('influence')} is x, y, z, all or a vector, not {direction!r}."
            )
        endings = (f":{_COMPONENTS[axis]}", f":{axis}", f":u{axis}")
        vector = np.array([label.lower().endswith(endings) for label in self.labels], dtype=float)
        if not vector.any():
            raise ModelError(
                f"No DOF moves along {axis}: that takes labels such as '12{endings[0]}', and "
                f"these are {listed(self.labels)}. Give {argument('influence')} as a vector."
            )
        return vector


def is_rotation(label: str) -> bool:
    """Whether an output, which may be a difference or a sum, is of FE rotations."""
    return ":" in label and bool(_ROTATION.search(label))


def component_of(label: str) -> str:
    """The axis, x, y or z, of a node:component label; "rotation" for one; else empty."""
    if not FE_LABEL.fullmatch(label):
        return ""
    ending = label.rpartition(":")[2].lower().removeprefix("u")
    return next((axis for axis, n in _COMPONENTS.items() if ending in (axis, n)), "rotation")


def _is_ground(dof: object) -> bool:
    return isinstance(dof, str) and dof == GROUND
