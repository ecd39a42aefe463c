"""Lumped masses, springs and dampers."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self, TypeAlias, TypeVar, cast

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Matrix
from dashpot._model.dofs import GROUND, Dof, DofTable, Output, Weights, finite_number, require_dof

_DENSE_UP_TO = 200  # DOFs; sparse bookkeeping would swamp a small model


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

    def _check(self, coefficient: str) -> None:
        kind = type(self).__name__.lower()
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
        name = f"{coefficient} of the {kind} {self._name}"
        object.__setattr__(self, coefficient, finite_number(getattr(self, coefficient), name))

    @property
    def _output(self) -> Output:
        """What the element acts on, as an output."""
        if isinstance(self.a, Mapping):
            return self.a
        return (self.a, self.b)

    @property
    def _name(self) -> str:
        if isinstance(self.a, Mapping):
            return " ".join(f"{weight:+}*{dof}" for dof, weight in self.a.items())
        return f"{self.a}-{self.b}"

    def _labelled(self, dofs: DofTable) -> Self:
        if isinstance(self.a, Mapping):
            weights = dofs.weights(self.a)
            return replace(self, a={dofs.labels[i]: weight for i, weight in weights.items()})
        return replace(self, a=dofs.label(self.a), b=dofs.label(self.b))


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

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.assemble([dp.Mass("a", m=1), dp.Mass("b", m=1), dp.Spring("a", "b", k=5)]).K.tolist()
    [[5.0, -5.0], [-5.0, 5.0]]
    """

    _: KW_ONLY
    k: float

    def __post_init__(self) -> None:
        self._check("k")


@dataclass(frozen=True)
class Damper(_Link):
    """A viscous damper, with the force c (v_a − v_b).

    Parameters
    ----------
    a : str, int or mapping
        One end, by label or position; or a mapping from DOFs to weights, as for a lever or gears.
    b : str or int, default "ground"
        The other end.
    c : float
        The force for a unit of velocity.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.System(M=1, K=4, dampers=[dp.Damper("q1", c=0.4)]).C.tolist()
    [[0.4]]
    """

    _: KW_ONLY
    c: float

    def __post_init__(self) -> None:
        self._check("c")


Element: TypeAlias = Mass | Spring | Damper
_E = TypeVar("_E", bound=Element)


class ForceOnlyDamper(Damper):
    """A damper that adds nothing to C, but whose force c (v_a − v_b) is still reported."""


class DissipationDamper(Damper):
    """A term of a dissipation function. `System.replace` takes it for a part of C."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Damper) and (self.a, self.b, self.c) == (other.a, other.b, other.c)

    __hash__ = Damper.__hash__

    def __repr__(self) -> str:
        return repr(Damper(self.a, self.b, c=self.c))


def acts_on(element: Element) -> Output:
    """The motion that an element resists, as an output."""
    return element._output


def link_label(link: Spring | Damper) -> str:
    """The label of a spring or damper in results and messages."""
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
