"""The paths of the poles as one damper grows from nothing until it locks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from dashpot._design.large import has_materials, sound_count
from dashpot._design.locations import resolve_locations, with_places
from dashpot._design.materials import as_viscous, has_many_nodes
from dashpot._design.paths.locking import GrowingDamper, State, locked_poles
from dashpot._design.paths.refine import refined
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense, read_only
from dashpot._linalg.tolerances import DESIGN_GOAL
from dashpot._messages import collected_warnings, warn
from dashpot._model.dofs import Output, finite_vector
from dashpot._model.elements import (
    Damper,
    DissipationDamper,
    ForceOnlyDamper,
    acts_on,
    is_braced,
    link_label,
)
from dashpot._model.entry import public_analysis
from dashpot._model.materials.inner import is_rational
from dashpot._model.reduced_system import law_view, own_full_model
from dashpot._model.system import (
    System,
    analysis,
    dof_table,
    materials_of,
    viscous_dampers,
    with_dampers,
)
from dashpot._model.view import View
from dashpot._modes.selection import checked_count
from dashpot._modes.sparse.damping import SPARE_MODES
from dashpot._reduction.reduce import reduced_view
from dashpot._table import Table, Tabular

_WHOLE_UP_TO = 200  # DOFs
_DEFAULT_COUNT = 10
_SERIES_GOAL = 0.01  # the laws themselves give the poles in the end
_NO_GAIN = 1e-10  # in zeta
_MOST_HALVINGS = 5
_RESOLVED = 4e-4  # the cubic and quartic terms of zeta over one step, as a share of its top


@dataclass(frozen=True, eq=False, repr=False)
class PolePaths(Tabular):
    """Each mode of the structure without the damper, followed as the damper's `c` grows.

    `poles` is (mode, 2, c), NaN for a missing partner; `omega` and `zeta` are (mode, c). The rest
    have one entry for each mode and cover every c from 0 to ∞. A mode that turns critical has that
    c as `best_c`. `locked_omega` is NaN for a mode that the locked damper removes.
    `error_estimate` is the error of the locked poles from reducing the model, or of any poles that
    are a fitted series' and not the laws' own; else 0.
    """

    c: Array
    poles: Array
    omega: Array
    zeta: Array
    best_c: Array
    max_zeta: Array
    locked_omega: Array
    locked_zeta: Array
    damper_labels: tuple[str, ...]
    method: str
    error_estimate: float
    _free: tuple[Array, Array]  # omega and zeta at c = 0
    _replaced_c: float

    _FIELDS = ("damper_labels", "method", "error_estimate", "c", "poles", "omega", "zeta")
    _ROWS = "modes"

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @property
    def locked_frequency_hz(self) -> Array:
        """locked_omega / 2π."""
        return self.locked_omega / (2 * np.pi)

    def _table(self) -> Table:
        columns = {
            "mode": np.arange(1, len(self.best_c) + 1),
            "frequency_hz": self._free[0] / (2 * np.pi),
            "zeta": self._free[1],
            "best_c": self.best_c,
            "max_zeta": self.max_zeta,
            "locked_frequency_hz": self.locked_frequency_hz,
            "locked_zeta": self.locked_zeta,
        }
        error = f"; error estimate {self.error_estimate:.1e}" if self.error_estimate else ""
        notes = [f"{len(self.c)} values of c up to {self.c[-1]:.4g}. Method: {self.method}{error}."]
        if self._replaced_c:
            notes.append(f"c takes the place of the model's own {self._replaced_c:.6g} there.")
        return Table(f"Modes as the damper {self.damper_labels[0]} grows", columns, notes)


@public_analysis
def pole_paths(
    system: System,
    location: Output | Damper,
    *,
    c: ArrayLike | None = None,
    count: int | None = None,
) -> PolePaths:
    """Follow the poles as one damper grows from 0 until it locks.

    A material's relaxations are not among the modes. A loss factor or a fractional law is followed
    through a Prony series, and each pole with zeta below 0.7 is then moved to the law's own.

    Parameters
    ----------
    system : System
        The model.
    location : str, pair, mapping or Damper
        Where the damper is. It takes the place of any that the system has there, on the same brace.
        A Damper brings its own brace.
    c : array, optional
        Rising coefficients at which to give the poles. Default: enough to draw the paths.
    count : int, optional
        How many of the lowest modes to follow. A model of over 200 DOFs is reduced.

    Returns
    -------
    PolePaths
        Each mode's poles and damping ratio against c.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> dp.pole_paths(frame, "floor1", c=[1, 5, 10]).zeta[0].round(3).tolist()
    [0.011, 0.057, 0.115]
    """
    count, stops = (
        checked_count(count) or sound_count(system, oscillating=has_materials(system)),
        _checked_c(c),
    )
    damper, *more = resolve_locations(system, location)
    if more:
        raise ModelError(
            f"pole_paths follows one damper, and {location!r} names {len(more) + 1}. "
            "Write a pair of DOFs as a tuple."
        )
    bare, there = _without(own_full_model(system, "pole_paths"), damper)
    if there and not isinstance(location, Damper) and all(map(is_braced, there)):
        damper = replace(damper, brace_stiffness=sum(one.brace_stiffness or 0 for one in there))
    model, stroke = with_places(bare, [damper])
    stroke, view = dense(stroke), law_view(model)
    method, coarse, is_heavy = "all modes", None, has_many_nodes(model)
    if (model.n_dofs > _WHOLE_UP_TO or is_heavy) and (count or 0) < model.n_dofs:
        count = count or _DEFAULT_COUNT
        kept = count + 2 if is_heavy else 2 * count + SPARE_MODES
        coarse, view = reduced_view(model, keeps_laws=True, count=kept, inputs=[acts_on(damper)])
        method = f"reduced to {view.system.n_dofs} coordinates"
    followed = as_viscous(
        coarse if coarse and materials_of(model) else view,
        lambda omega, _: 1.0 * (np.arange(len(omega)) < (count or len(omega))),
        "Follow fewer modes with count, or give a Prony series of fewer terms.",
        _SERIES_GOAL,
    )
    growing = GrowingDamper(followed.view.system, followed.view.project(stroke)[:, 0], count)
    steps, is_locked = growing.follow(stops)
    steps = _with_sharp_tops(growing, steps)
    values = np.array([step.c for step in steps])
    if not is_locked:
        warn(
            f"Some poles have not converged by c = {values[-1]:.3g}, so their locked frequency is "
            "NaN. Follow fewer modes with count."
        )
    poles, limits = np.stack([step.poles for step in steps], axis=2), growing.limits(steps[-1])
    error, rough = 0.0, limits
    if materials_of(model) and (coarse or not is_rational(model)):
        last = replace(steps[-1], c=np.inf, poles=limits)
        *path, limits = (_by_laws(view, followed.view, stroke, step) for step in (*steps, last))
        true = np.stack([*path, limits], axis=2)
        before = np.concatenate([poles, rough[..., None]], axis=2)
        is_kept = np.isnan(true)
        if (is_kept & np.isfinite(before) & (before != 0)).any():
            method = followed.series.method(method) + " for the poles with zeta over 0.7"
            error = float(np.abs(true[~is_kept] / before[~is_kept] - 1).max(initial=0.0))
        both = np.where(is_kept, before, true)
        poles, limits = both[..., :-1], both[..., -1]
        if coarse:
            rough = _by_laws(coarse, followed.view, stroke, last)
    omega, zeta = _frequency_and_ratio(poles)
    is_gone = ~np.isfinite(limits) | ((limits == 0) & (steps[-1].poles != 0))
    if materials_of(model):  # a pole that has turned real ends as one of the relaxations
        is_gone |= (limits.imag == 0) & (poles[..., 0].imag != 0)
    ends = np.where(is_gone, np.nan, limits)
    locked_omega, locked_zeta = _frequency_and_ratio(ends)
    locked_omega[is_gone.any(axis=1) & ~np.isnan(poles[:, 1, 0]) & np.isnan(locked_zeta)] = np.nan
    locked_omega[(omega[:, 0] == 0) & (limits == 0).all(axis=1)] = 0.0
    best = np.array([_best(values, *mode) for mode in zip(zeta, locked_zeta, strict=True)])
    if coarse is not None:
        if materials_of(model):
            gaps = np.nan_to_num(np.abs(rough - ends) / np.abs(ends))
        else:
            rough = locked_poles(coarse.system, coarse.project(stroke)[:, 0])
            gaps = np.abs(rough / ends[np.abs(ends.imag) > 0][:, None] - 1).min(axis=1)
        if (gap := float(gaps.max(initial=0.0))) > DESIGN_GOAL:
            warn(f"The reduced model's locked poles are uncertain by {gap:.1e}. Raise count.")
        error = max(error, gap)
    shown = slice(None) if c is None else np.searchsorted(values, stops)
    return PolePaths(
        c=read_only(values[shown]),
        poles=read_only(poles[:, :, shown]),
        omega=read_only(omega[:, shown]),
        zeta=read_only(zeta[:, shown]),
        best_c=read_only(best[:, 0]),
        max_zeta=read_only(best[:, 1]),
        locked_omega=read_only(locked_omega),
        locked_zeta=read_only(locked_zeta),
        damper_labels=(link_label(damper),),
        method=method,
        error_estimate=error,
        _free=(omega[:, 0], zeta[:, 0]),
        _replaced_c=sum(one.c for one in there),
    )


def _by_laws(view: View, followed: View, stroke: Array, step: State) -> Array:
    """A step's poles in a view whose materials keep their laws; NaN where there is no such pole."""
    shapes = view.coordinates(followed.expand(step.shapes))
    direction = view.project(stroke)[:, 0]
    return refined(analysis(view.system).pencil, direction, step.c, step.poles, shapes)


def _checked_c(c: ArrayLike | None) -> Array:
    if c is None:
        return np.zeros(0)
    values = finite_vector(c, "c")
    if not len(values) or values[0] < 0 or (np.diff(values) <= 0).any():
        raise ModelError("c must hold rising values, none below 0. Or leave it out.")
    return values


def _without(system: System, damper: Damper) -> tuple[System, list[Damper]]:
    """The system less its dampers at this place, and those dampers."""
    table = dof_table(system)
    weights = table.weights(acts_on(damper))
    same = (weights, {dof: -weight for dof, weight in weights.items()})
    # The classical shortcut's dampers act through its damping ratios, and cannot be taken out.
    acting = [other for other in viscous_dampers(system) if not isinstance(other, ForceOnlyDamper)]
    # Those of a dissipation function count as its C, unless one of them is the location.
    if not isinstance(damper, DissipationDamper):
        acting = [other for other in acting if not isinstance(other, DissipationDamper)]
    there = [other for other in acting if table.weights(acts_on(other)) in same]
    if there:
        with collected_warnings():
            system = with_dampers(
                system, [d for d in system.dampers if all(d is not x for x in there)]
            )
    return system, there


def _frequency_and_ratio(poles: Array) -> tuple[Array, Array]:
    """As in the mode table. A pole that has paired off with another mode's speaks for its row."""
    first, second = poles[:, 0], poles[:, 1]
    first = np.where(np.abs(second.imag) > np.abs(np.nan_to_num(first.imag)), second, first)
    second = np.where(np.abs(first.imag) > 0, first.conj(), second)
    product = (first * second).real
    omega = np.where(np.isnan(second), np.abs(first), np.sqrt(np.abs(product)))
    return omega, -(first + second).real / np.where(product > 0, 2 * omega, np.nan) + 0.0


def _with_sharp_tops(growing: GrowingDamper, steps: list[State]) -> list[State]:
    """Halve the steps beside each mode's largest zeta until a polynomial can follow it."""
    for _ in range(_MOST_HALVINGS):
        c, gaps = np.array([step.c for step in steps]), set()
        for zeta in _frequency_and_ratio(np.stack([step.poles for step in steps], axis=2))[1]:
            at = int(zeta.argmax())
            if 3 <= at < len(c) - 2 and max(zeta[0], 0.0) + _NO_GAIN < zeta[at] < 1:
                near = slice(at - 2, at + 3)
                u = np.log(c[near] / c[at])
                highest_terms = np.polyfit(u / np.diff(u)[1:3].max(), zeta[near], 4)[:2]
                if np.abs(highest_terms).max() > _RESOLVED * zeta[at]:
                    gaps |= {at - 1, at}
        if not gaps:
            break
        more = [growing.advance(steps[i], np.sqrt(c[i] * c[i + 1]))[-1] for i in gaps]
        steps = sorted(steps + more, key=lambda step: step.c)
    return steps


def _best(c: Array, zeta: Array, locked: float) -> tuple[float, float]:
    """The c of the largest zeta, or where it first reaches 1, found between the steps."""
    if np.isnan(zeta[0]):
        return np.nan, np.nan
    if zeta[0] >= 1 or np.nanmax(zeta) <= zeta[0] + _NO_GAIN:
        return 0.0, zeta[0]
    is_critical = bool((zeta >= 1).any())
    at = int((zeta >= 1).argmax() if is_critical else np.nanargmax(zeta))
    if not is_critical and locked >= zeta[at] - _NO_GAIN:
        return np.inf, locked
    near = np.arange(max(at - 2, 1), min(at + 3, len(c)))
    near = near[np.isfinite(zeta[near])]
    if at < 2 or len(near) < 3:
        return c[at], min(zeta[at], 1.0)
    curve = np.polynomial.Chebyshev.fit(np.log(c[near]), zeta[near], len(near) - 1)
    last = at if is_critical else min(at + 1, len(c) - 1)
    fine = np.linspace(np.log(c[at - 1]), np.log(c[last]), 4001)
    top = (np.abs(curve(fine) - 1)).argmin() if is_critical else curve(fine).argmax()
    return float(np.exp(fine[top])), 1.0 if is_critical else min(float(curve(fine[top])), 1.0)
