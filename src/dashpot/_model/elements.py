"""Lumped masses and springs, and the devices: dampers, yielding springs and gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Self, TypeAlias, TypeGuard, TypeVar, cast

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Matrix
from dashpot._model.dofs import GROUND, Dof, DofTable, Output, Weights, finite_number, require_dof
from dashpot._model.materials.moduli import Modulus, require_modulus

_DENSE_UP_TO = 200  # DOFs; sparse bookkeeping would swamp a small model
_EXPONENTS = 0.1, 2.0
_SHARPNESS = 0.5, 100.0


@dataclass(frozen=True)
class Mass:
    """A mass, or a moment of inertia, on one DOF.

    Parameters
    ----------
    dof : str or int
        Its label or position.
    m : float
        The mass, 0 or more.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.assemble([dp.Mass("cart", m=2), dp.Spring("cart", k=50)]).M.tolist()
    [[2.0]]
    """

    dof: Dof
    _: KW_ONLY
    m: float

    def __post_init__(self) -> None:
        require_dof(self.dof)
        object.__setattr__(self, "m", finite_number(self.m, f"The mass on {self.dof!r}"))
        if self.m < 0:
            raise ModelError(f"The mass on {self.dof!r} is negative: m = {self.m:g}.")
        if self.dof == GROUND:
            raise ModelError("A mass cannot sit on the ground, which is fixed. Name its DOF.")

    @property
    def _output(self) -> Output:
        return self.dof

    def _labelled(self, dofs: DofTable) -> Self:
        return replace(self, dof=dofs.label(self.dof))


@dataclass(frozen=True)
class _Link:
    """An element that acts on q_a − q_b, or on a weighted sum of DOFs."""

    a: Dof | Weights
    b: Dof = GROUND

    @property
    def _kind(self) -> str:
        return type(self).__name__.lower()

    def _check(self, coefficient: str) -> None:
        kind = self._kind
        if isinstance(self.a, list | tuple | np.ndarray):
            raise ModelError(
                f"A {kind} takes its two ends as two arguments, not as {self.a!r}. "
                f"For a pair, write {type(self).__name__}(*pair, {coefficient}=...)."
            )
        for end in [self.b] if isinstance(self.a, Mapping) else [self.a, self.b]:
            require_dof(end)
        if isinstance(self.a, Mapping):
            object.__setattr__(self, "a", dict(self.a))
            if self.b != GROUND:
                raise ModelError(f"A {kind} given by weights has no second end: drop {self.b!r}.")
        elif self.a == self.b:
            raise ModelError(f"A {kind} joins {self.a!r} to itself. Name two different ends.")
        name = getattr(self, "name", None)
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise ModelError(f"The name of a {kind} is some text, not {name!r}.")
        self._number(coefficient)

    def _number(self, key: str) -> float:
        """A field, which is stored as a finite float."""
        value = finite_number(getattr(self, key), f"{key} of the {self._kind} {self._name}")
        object.__setattr__(self, key, value)
        return value

    def _require(self, key: str, is_allowed: bool, rule: str) -> None:
        if not is_allowed:
            raise ModelError(
                f"{key} of the {self._kind} {self._name} is {getattr(self, key):g}, and must be "
                f"{rule}."
            )

    def _require_within(self, key: str, least: float, most: float) -> None:
        self._require(key, least <= self._number(key) <= most, f"from {least:g} to {most:g}")

    @property
    def _output(self) -> Output:
        """What the element acts on, as an output."""
        if isinstance(self.a, Mapping):
            return self.a
        return (self.a, self.b)

    @property
    def _name(self) -> str:
        if name := getattr(self, "name", None):
            return str(name)
        if isinstance(self.a, Mapping):
            return " ".join(f"{weight:+}*{dof}" for dof, weight in self.a.items())
        return f"{self.a}-{self.b}"

    def _labelled(self, dofs: DofTable) -> Self:
        if isinstance(self.a, Mapping):
            weights = dofs.weights(self.a)
            return replace(self, a={dofs.labels[i]: weight for i, weight in weights.items()})
        return replace(self, a=dofs.label(self.a), b=dofs.label(self.b))


def _without_defaults(link: _Link) -> str:
    shown = [f for f in fields(link) if f.name == "b" or getattr(link, f.name) != f.default]
    values = ", ".join(f"{field.name}={getattr(link, field.name)!r}" for field in shown)
    return f"{type(link).__name__}({values})"


@dataclass(frozen=True)
class Spring(_Link):
    """A linear spring, with the force k (q_a − q_b).

    Parameters
    ----------
    a : str, int or mapping
        One end, by label or position; or a mapping from DOFs to weights, as for a lever or gears.
    b : str or int, default "ground"
        The other end.
    k : float
        The stiffness.
    modulus : LossFactor, Prony or Fractional, optional
        A law that multiplies k, as for a rubber mount. The spring is then a material, and no part
        of K.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.assemble([dp.Mass("a", m=1), dp.Mass("b", m=1), dp.Spring("a", "b", k=5)]).K.tolist()
    [[5.0, -5.0], [-5.0, 5.0]]
    """

    _: KW_ONLY
    k: float
    modulus: Modulus | None = None

    def __post_init__(self) -> None:
        self._check("k")
        if self.modulus is not None:
            require_modulus(self.modulus, f"the spring {self._name}")
            self._require("k", self.k >= 0, "0 or more with a modulus, which is else not passive")

    def __repr__(self) -> str:
        return _without_defaults(self)


@dataclass(frozen=True)
class Damper(_Link):
    """A viscous damper, with the force c sign(v) |v|^exponent, where v = v_a − v_b.

    On a brace, v is the damper's own velocity: that of the ends, less the brace's rate of stretch.

    Parameters
    ----------
    a : str, int or mapping
        One end, by label or position; or a mapping from DOFs to weights, as for an inclined damper.
    b : str or int, default "ground"
        The other end.
    c : float
        The force at a unit of velocity, in the model's units.
    exponent : float, default 1.0
        From 0.1 to 2. Any other than 1 makes the model nonlinear.
    brace_stiffness : float, optional
        The stiffness in series with the damper, along its axis. Default: rigid.
    name : str, optional
        Its label in results. Default: its ends.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.System(M=1, K=4, dampers=[dp.Damper("q1", c=0.4)]).C.tolist()
    [[0.4]]
    >>> dp.Damper("floor2", "floor1", c=2e6, exponent=0.3, brace_stiffness=2e8).exponent
    0.3
    """

    _: KW_ONLY
    c: float
    exponent: float = 1.0
    brace_stiffness: float | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        self._check("c")
        self._require_within("exponent", *_EXPONENTS)
        if self.brace_stiffness is not None:
            rule = "above 0. For a rigid brace, leave it out"
            self._require("brace_stiffness", self._number("brace_stiffness") > 0, rule)
        self._require("c", self.c >= 0 or is_dashpot(self), "0 or more with a brace or an exponent")

    def __repr__(self) -> str:
        return _without_defaults(self)


@dataclass(frozen=True)
class YieldingSpring(_Link):
    """A spring that yields: an isolator, a yielding brace, or friction with a stick stiffness.

    It goes in `dampers`. Its stiffness is no part of K, so Rayleigh damping does not act on it.

    Parameters
    ----------
    a : str, int or mapping
        One end, by label or position; or a mapping from DOFs to weights.
    b : str or int, default "ground"
        The other end.
    k : float
        The stiffness before yield.
    yield_force : float
        The force at which it first yields.
    hardening : float, default 0.0
        The stiffness after yield as a share of k, from 0 to below 1.
    sharpness : float, optional
        Bouc-Wen's exponent n, from 0.5 to 100, for a rounded corner. Default: bilinear.
    name : str, optional
        Its label in results. Default: its ends.

    Examples
    --------
    >>> import dashpot as dp
    >>> bearing = dp.YieldingSpring("q1", k=4e7, yield_force=4e5, hardening=0.1)
    >>> dp.System(M=6e5, K=0, dampers=[bearing])
    <System: 1 DOF, 1 damper>
    """

    _: KW_ONLY
    k: float
    yield_force: float
    hardening: float = 0.0
    sharpness: float | None = None
    name: str | None = None

    _kind = "yielding spring"

    def __post_init__(self) -> None:
        self._check("k")
        self._require("k", self.k > 0, "above 0")
        self._require("yield_force", self._number("yield_force") > 0, "above 0")
        rule = "from 0 to below 1: it is the stiffness after yield as a share of k"
        self._require("hardening", 0 <= self._number("hardening") < 1, rule)
        if self.sharpness is not None:
            self._require_within("sharpness", *_SHARPNESS)


@dataclass(frozen=True)
class Gap(_Link):
    """A stop on both sides, with the force k sign(u) max(|u| − gap, 0), where u = q_a − q_b.

    It goes in `dampers`.

    Parameters
    ----------
    a : str, int or mapping
        One end, by label or position; or a mapping from DOFs to weights.
    b : str or int, default "ground"
        The other end.
    k : float
        The stiffness in contact.
    gap : float
        The clearance on each side, 0 or more.
    name : str, optional
        Its label in results. Default: its ends.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.System(M=1e5, K=1e7, dampers=[dp.Gap("q1", k=2e8, gap=0.05, name="moat wall")])
    <System: 1 DOF, 1 damper>
    """

    _: KW_ONLY
    k: float
    gap: float
    name: str | None = None

    def __post_init__(self) -> None:
        self._check("k")
        self._require("k", self.k > 0, "above 0")
        self._require("gap", self._number("gap") >= 0, "0 or more")


Device: TypeAlias = Damper | YieldingSpring | Gap  # all that `dampers` takes
Element: TypeAlias = Mass | Spring | Device
_E = TypeVar("_E", bound=Element)


class ForceOnlyDamper(Damper):
    """A damper that adds nothing to C, but whose force c (v_a − v_b) is still reported."""


class DissipationDamper(Damper):
    """A term of a dissipation function. `System.replace` takes it for a part of C."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Damper) and vars(self) == {
            f: getattr(other, f) for f in vars(self)
        }

    __hash__ = Damper.__hash__

    def __repr__(self) -> str:
        return super().__repr__().removeprefix("Dissipation")


def is_nonlinear(device: Device) -> bool:
    """Whether its force is not proportional to its motion."""
    return not isinstance(device, Damper) or device.exponent != 1


def is_braced(device: Device) -> TypeGuard[Damper]:
    """Whether it is a damper on a flexible brace."""
    return isinstance(device, Damper) and device.brace_stiffness is not None


def is_dashpot(device: Device) -> TypeGuard[Damper]:
    """Whether its force is c times the velocity of its ends, so that C can hold it."""
    return not (is_nonlinear(device) or is_braced(device))


def acts_on(element: Element) -> Output:
    """The motion that an element resists, as an output."""
    return element._output


def link_label(link: Spring | Device) -> str:
    """The label of a spring or device in results and messages."""
    return link._name


def with_labels(element: _E, dofs: DofTable) -> _E:
    """The element with labels in place of positions. Raises ModelError for an unknown DOF."""
    return cast(_E, element._labelled(dofs))


def direction_matrix(outputs: Sequence[Output], dofs: DofTable) -> Matrix:
    """One column of weights for each output: dense for a small model, otherwise sparse."""
    rows: list[int] = []
    columns: list[int] = []
    values: list[float] = []
    for column, output in enumerate(outputs):
        weights = dofs.weights(output)
        rows += weights.keys()
        columns += [column] * len(weights)
        values += weights.values()
    shape = (len(dofs.labels), len(outputs))
    if shape[0] > _DENSE_UP_TO:
        return sparse.csr_array((values, (rows, columns)), shape=shape, dtype=float)
    matrix = np.zeros(shape)
    matrix[rows, columns] = values
    return matrix
