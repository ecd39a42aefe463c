"""A small system that stands for a larger one, and answers in that one's DOFs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dashpot._linalg.arrays import Array, Matrix, dense, read_only
from dashpot._messages import warn
from dashpot._model.dofs import listed
from dashpot._model.elements import Damper
from dashpot._model.system import ForceOnlyDamper, System

BAND_MARGIN = 1.05  # past the last mode, so that its peak lies inside the band
_HELD = 1e-8  # share of a load that may lie outside the named ones


@dataclass(frozen=True)
class ProjectedDamper(Damper):
    """A damper of the full model, as weights on the coordinates. It keeps its name."""

    original: Damper = field(kw_only=True)

    @property
    def _name(self) -> str:
        return self.original._name


class _ProjectedForceOnly(ProjectedDamper, ForceOnlyDamper):
    pass


def projected_dampers(dampers: Iterable[Damper], coupling: Array) -> list[Damper]:
    """The dampers with these columns of weights."""
    projected: list[Damper] = []
    for damper, weights in zip(dampers, coupling.T, strict=True):
        kind = _ProjectedForceOnly if isinstance(damper, ForceOnlyDamper) else ProjectedDamper
        # A damper that the basis cannot move keeps its row, and a Damper needs some weight.
        ends = dict(enumerate(weights.tolist())) if weights.any() else {0: np.finfo(float).tiny}
        projected.append(kind(ends, c=damper.c, original=damper))
    return projected


class ReducedSystem(System):
    """Vᵀ M V y'' + Vᵀ C V y' + Vᵀ K V y = Vᵀ f, with q = V y. `reduce` makes one.

    `M`, `C`, `K` and `dofs` are those of the coordinates y, and `basis` is V, (full DOF,
    coordinate). Loads, outputs and shapes are on `full_dofs`. `error_estimate` is the error of the
    steady motion under the named loads up to the highest kept mode, as a share of its peak.
    """

    basis: Array
    error_estimate: float
    _full: System
    _highest: float  # rad/s: the top of the band that the kept modes cover
    _named: Array  # (full DOF, load): the loads with a static correction
    _remake: Callable[[System], "ReducedSystem"] | None  # the same reduction of another model
    _origin: "ReducedSystem | None"  # the reduction whose equations these replace, if they do

    @classmethod
    def _of(cls, small: System, **own: Any) -> "ReducedSystem":
        reduced = cls.__new__(cls)
        vars(reduced).update(small.__getstate__(), **own)
        read_only(reduced.basis)
        return reduced

    @property
    def full_dofs(self) -> tuple[str, ...]:
        """The labels of the full model's DOFs: the rows of `basis`."""
        return self._full.dofs

    @property
    def _own(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ReducedSystem.__annotations__}

    @cached_property
    def _small(self) -> System:
        """The same equations as a plain System, whose DOFs are the coordinates."""
        small = System.__new__(System)
        vars(small).update(super().__getstate__())
        return small

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | self._own

    def __repr__(self) -> str:
        return (
            f"<ReducedSystem: {self.n_dofs} coordinates for {len(self.full_dofs)} DOFs, "
            f"{len(self.dampers)} dampers, error estimate {self.error_estimate:.1e}>"
        )

    def replace(self, **changes: Any) -> System:
        """The reduction of the full model with other dampers, damping, title or length_unit.

        Any other change is one of the small matrices, and gives a plain System.
        """
        if changes.keys() - {"dampers", "damping", "title", "length_unit"} or not self._remake:
            return self._small.replace(**changes)
        if isinstance(given := changes.get("dampers"), Iterable):
            changes["dampers"] = [
                replace(d.original, c=d.c) if isinstance(d, ProjectedDamper) else d for d in given
            ]
        return self._remake(self._full.replace(**changes))

    def _warn_past_band(self, poles: Array, pole_index: Array) -> None:
        """Name the rows of a mode table that have a pole beyond the kept modes."""
        is_past = (np.abs(poles[pole_index]) > BAND_MARGIN * self._highest) & (pole_index >= 0)
        rows = [str(row + 1) for row in np.flatnonzero(is_past.any(axis=1))]
        if rows and self.n_dofs < len(self.full_dofs):
            warn(
                f"This reduced model holds the modes up to {self._highest / (2 * np.pi):.6g} Hz. "
                f"A faster pole belongs to the reduction, so the values of "
                f"mode{'s' * (len(rows) > 1)} {listed(rows)} may not be the full model's. Ask for "
                "a lower count, reduce with more modes, or solve the full system."
            )

    def _project(self, loads: Matrix) -> Array:
        """Vᵀ · loads."""
        return np.asarray(loads.T @ self.basis).T

    def _coordinates(self, motions: Array) -> Array:
        """The y whose V y is nearest to each column: by mass, and by stiffness where none is."""
        if not self._full._explicit_pencil.has_real_modes:
            root = np.sqrt(self._full._subspace.weights)[:, None]
            return np.asarray(np.linalg.lstsq(root * self.basis, root * motions, rcond=None)[0])
        y = self._project(self._full.M @ motions)
        static = (self.M.diagonal() == 0) & (self.K.diagonal() != 0)
        if static.any():
            y[static] = self._project(self._full.K @ motions)[static]
            y[static] /= self.K.diagonal()[static, None]
        return y

    def _holds(self, loads: Matrix) -> Array:
        """Whether each load is a sum of those that have a static correction."""
        if self.n_dofs == len(self.full_dofs):
            return np.ones(loads.shape[1], dtype=bool)
        named, loads = self._named, dense(loads)
        named = named / np.maximum(np.linalg.norm(named, axis=0), np.finfo(float).tiny)
        left = loads - named @ np.linalg.lstsq(named, loads, rcond=None)[0]
        return np.asarray(np.linalg.norm(left, axis=0) <= _HELD * np.linalg.norm(loads, axis=0))


def full_model(system: System) -> System:
    """The model whose DOFs label the loads and the results."""
    return system._full if isinstance(system, ReducedSystem) else system
