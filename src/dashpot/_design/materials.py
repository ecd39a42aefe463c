"""The way from a model with materials to the constant M, C and K that a search runs on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense, unit_diagonal_scale
from dashpot._linalg.pencil import Pencil, quadratic
from dashpot._messages import collected_warnings
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.materials.fit import passive_series
from dashpot._model.materials.inner import RelaxedSystem, is_rational, n_nodes
from dashpot._model.materials.moduli import Fractional, Prony
from dashpot._model.materials.series import Series, as_series
from dashpot._model.materials.tables import has_tables, warn_of_modes_beyond_tables
from dashpot._model.reduced_system import viscous_view
from dashpot._model.system import System, analysis, materials_of
from dashpot._model.view import View
from dashpot._modes.complex import ComplexModes
from dashpot._modes.real import lowest_of_either

GLASSY = 1e30  # rad/s
_STEP, _MOST_STEPS = 1.3, 80
_ALL_MODES_UP_TO, _LOWEST = 200, 30  # DOFs; the modes that are weighed in a larger model
_AROUND = np.array([0.8, 1.0, 1.25])  # dampers and absorbers move a mode about so far
_FELT = 0.05  # of the largest weight: a mode that a table must reach
_IDLE = 1e-3  # and one that a series need not
_GOAL = 1e-3
_BELOW, _SLOW_WEIGHT = np.geomspace(1e-2, 0.5, 5), 0.1
_FLOOR = 0.9  # of the lowest storage modulus, if the loss is slight
_ENTRIES_AT_ONCE = 2**18
_CRITICAL = 0.999
_USUAL_TERMS = 6
_WHOLE_UP_TO = 200  # inner nodes
_MOST_NODES = 700  # a trial then takes about a second, and a search some hundreds of them


@dataclass(frozen=True)
class Viscous:
    """A view with inner nodes in place of its materials, and the series that those hold."""

    view: View
    series: Series


class TooManyStatesError(ModelError):
    """A search on these equations would take too long."""


def has_many_nodes(system: System) -> bool:
    """Whether its materials are so large that a search needs a reduced model."""
    fitted = (one for one in materials_of(system) if not isinstance(one.modulus, Prony))
    directions = sum(
        min(int(np.count_nonzero(one.K.diagonal())), len(getattr(one, "springs", system.dofs)))
        for one in fitted
    )
    return bool(n_nodes(system) + _USUAL_TERMS * directions > _WHOLE_UP_TO)


def as_viscous(
    view: View,
    weigh: Callable[[Array, Array], Array],
    way_round: str,
    goal: float = _GOAL,
    *,
    is_slow: bool = False,
) -> Viscous:
    """Any series is fitted at the modes, which `weigh` ranks from their omega and their shapes.

    If the load `is_slow`, the deflection below the lowest mode counts too.
    """
    series, laws = Series(view.system), [one.modulus for one in materials_of(view.system)]
    if not is_rational(view.system) or has_tables(view.system):
        omega, weights = weighed_modes(view, weigh)
        lines, weights = np.outer(omega, _AROUND).ravel(), weights.repeat(len(_AROUND))
        rows = np.tile(weights, (len(laws), 1))
        if is_slow:  # a loss factor has no more to follow there, and cannot be followed
            lines = np.append(lines, omega.min() * _BELOW)
            creeps = [_SLOW_WEIGHT * isinstance(law, Fractional) for law in laws]
            rows = np.hstack([rows, np.outer(creeps, np.ones(len(_BELOW)))])
        series = as_series(view.system, lines, rows, goal, _solid_series)
    if (count := n_nodes(series.system)) > _MOST_NODES:
        raise TooManyStatesError(
            f"The materials take {count:,} inner states on {view.system.n_dofs} coordinates, and a "
            f"search takes at most {_MOST_NODES}. {way_round}"
        )
    return Viscous(viscous_view(replace(view, system=series.system)), series)


def _solid_series(omega: Array, values: Array, weights: Array, goal: float) -> Prony:
    """A free fit may leave next to no static modulus, and a steady load would feel that."""
    lowest = values[omega.argmin()]
    floor = _FLOOR * lowest.real * max(1 - lowest.imag / lowest.real, 0.25)
    fit = passive_series(omega, values - floor, weights, goal)
    return replace(fit, static=fit.static + floor)


def weighed_modes(view: View, weigh: Callable[[Array, Array], Array]) -> tuple[Array, Array]:
    """The omega and the weight of each mode that counts, with a warning of any beyond a table."""
    omega, shapes = storage_modes(view.system)
    if not omega.any():
        raise ModelError("The model has no mode that vibrates, so there is nothing to damp.")
    weights = weigh(np.where(omega > 0, omega, omega.max()), shapes) * (omega > 0)
    weights = weights / weights.max() if weights.any() else 1.0 * (omega > 0)
    warn_of_modes_beyond_tables(view.full, omega * (weights >= _FELT))
    return omega[weights >= _IDLE], weights[weights >= _IDLE]


def mode_rows(modes: ComplexModes, system: System) -> Array:
    """The rows with two poles. Without symmetry, those of a material's relaxations may pair too."""
    is_mode = modes.pole_index[:, 1] >= 0
    relaxes = isinstance(system, RelaxedSystem) or materials_of(system)
    if relaxes and not analysis(system).explicit.is_symmetric:
        is_mode &= ~(modes.zeta > _CRITICAL)
    return np.flatnonzero(is_mode)


def transfer(pencil: Pencil, s: Array, outputs: Array, loads: Array) -> Array:
    """(s, output, load) of a small, dense pencil whose materials keep their laws."""
    found = []
    for part in np.array_split(s, 1 + len(s) * pencil.size**2 // _ENTRIES_AT_ONCE):
        z = part[:, None, None]
        Q = quadratic(z, pencil.M, dense(pencil.C), pencil.K)
        for term in pencil.materials:
            Q += term.excess(z) * term.K
        scale = unit_diagonal_scale(pencil.term_sizes(part.imag).T)[..., None]
        Q *= scale * scale.swapaxes(1, 2)
        found.append(outputs.T @ (scale * np.linalg.solve(Q, scale * loads)))
    return np.concatenate(found)


def storage_modes(system: System) -> tuple[Array, Array]:
    """Undamped frequencies and shapes, each with the storage moduli near its own frequency."""
    count, at = _LOWEST if system.n_dofs > _ALL_MODES_UP_TO else None, GLASSY
    laws = [one.modulus for one in materials_of(system)]
    with collected_warnings():  # the analysis itself gives them
        modes = lowest_of_either(elastic_at(system, at), count)
        omega, shapes = np.nan_to_num(modes.omega), np.array(modes.shapes)
        for _ in range(_MOST_STEPS):
            # A storage modulus falls with the frequency, so each mode nears its own from above.
            if not (is_below := (omega > 0) & (omega * _STEP < at)).any():
                break
            before, at = at, omega[is_below].max()
            if any(law(1j * at).real != law(1j * before).real for law in laws):
                modes = lowest_of_either(elastic_at(system, at), count)
                rows = np.flatnonzero(is_below[: len(modes.omega)])
                omega[rows], shapes[:, rows] = modes.omega[rows], modes.shapes[:, rows]
    return omega, shapes
