"""How fast each pole moves as a damper grows."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dashpot._design.large import has_materials, sound_count
from dashpot._design.locations import location_directions, resolve_locations
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, column_dots, dense, padded, read_only
from dashpot._linalg.pencil import Pencil
from dashpot._messages import collected_warnings, listed, warn
from dashpot._model.devices.labels import labels_of_devices
from dashpot._model.dofs import OutputsLike
from dashpot._model.elements import is_braced
from dashpot._model.entry import public_analysis
from dashpot._model.outputs import Outputs, stroke_outputs
from dashpot._model.reduced_system import law_view
from dashpot._model.system import System, analysis, materials_of, transposed, viscous_dampers
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.selection import checked_count
from dashpot._modes.sparse.damping import SPARE_MODES
from dashpot._table import Table, Tabular, jsonable

_REPEATED = 1e-8
_DEFECTIVE = 1e-6  # |yᵀQ'x| over the size of its terms; rounding leaves about 1e-8 of a zero
_NODE = 1e-10  # share of the largest motion
_NEAR_CRITICAL = 1e-2  # distance between a mode's poles, over their size
_CONTOUR = 0.3 * np.exp(2j * np.pi * (np.arange(24) + 0.5) / 24)
_NAN = complex(np.nan, np.nan)


@dataclass(frozen=True, eq=False, repr=False)
class PoleSensitivities(Tabular):
    """Derivatives with respect to each damper's c. NaN stands where there is none.

    `d_poles` is (pole, damper), and `d_omega` and `d_zeta` are (mode, damper), in the order of
    `modes`. `status` is "simple", "repeated" or "defective" for each pole. A damper moves one of a
    set of repeated poles: the lowest-numbered mode of the set gets that rate, and the others 0.
    """

    modes: ComplexModes
    d_poles: Array
    d_omega: Array
    d_zeta: Array
    status: Array
    damper_labels: tuple[str, ...]
    method: str
    _has_materials: bool = False

    def _table(self) -> Table:
        modes, width = self.modes, len(self.damper_labels)
        columns = {
            "mode": np.repeat(np.arange(1, len(modes.omega) + 1), width),
            "frequency_hz": np.repeat(modes.frequency_hz, width),
            "zeta": np.repeat(modes.zeta, width),
            "damper": np.tile(self.damper_labels, len(modes.omega)),
            "d_omega": self.d_omega.ravel(),
            "d_zeta": self.d_zeta.ravel(),
            "status": np.repeat(self.status[modes.pole_index[:, 0]], width),
        }
        notes = [f"Solver: {self.method}."]
        if self._has_materials:
            notes.append("With materials, only the modes that oscillate are listed.")
        if (self.status == "repeated").any():
            notes.append("Repeated: each damper alone moves one mode of the set; rates do not add.")
        if (self.status == "defective").any():
            notes.append("Defective: the pole moves as a root of the change in c, with no rate.")
        return Table("Change for a unit of c", columns, notes)

    def to_dict(self) -> dict[str, Any]:
        """The table and the poles' rates as JSON-ready data; a complex number is a pair."""
        about = {"method": self.method, "damper_labels": self.damper_labels}
        poles = {"poles": self.modes.poles, "d_poles": self.d_poles, "status": self.status}
        return dict(jsonable(about | poles), sensitivities=self._table().records())


@public_analysis
def pole_sensitivities(
    system: System, locations: OutputsLike | None = None, *, count: int | None = None
) -> PoleSensitivities:
    """Find how fast each pole moves as each damper grows.

    ds/dc = −s (yᵀb)(bᵀx) / yᵀQ'(s)x, with y the left vector and b the damper's direction.
    Q'(s) is 2sM + C, plus each material's stiffness times the slope of its modulus. With
    materials, only the modes that oscillate are listed.

    Parameters
    ----------
    system : System
        The model.
    locations : list, optional
        Places for new dampers: pairs of DOFs, single DOFs or mappings. Default: the system's own.
    count : int, optional
        Use only so many of the lowest modes. Default: all, or 20 of a large model.

    Returns
    -------
    PoleSensitivities
        The derivatives of the poles, frequencies and damping ratios.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> dp.pole_sensitivities(frame, ["floor1"]).damper_labels
    ('floor1-ground',)
    """
    count = checked_count(count) or sound_count(system, oscillating=has_materials(system))
    if locations is None and not system.dampers:
        raise ModelError("The system has no dampers. Give locations, such as [('ground', 0)].")
    view = law_view(system)
    strokes = _strokes(view.full, locations)
    directions, model = view.project(strokes.weights), view.system
    modes, wider = _modes(system, count), _with_whole_sets(model, count)
    rates, status = _pole_rates(model, wider, directions)
    kept = np.zeros(len(modes.poles), dtype=int)
    is_pole = modes.pole_index >= 0
    kept[modes.pole_index[is_pole]] = wider.pole_index[_same_rows(modes, wider)][is_pole]
    rates, status = rates[kept], status[kept]
    d_omega, d_zeta = _mode_rates(model, modes, rates, directions, wider.poles)
    lost = np.flatnonzero(np.isnan(d_omega).any(axis=1))
    if len(lost):
        warn(
            f"Mode {listed([str(row + 1) for row in lost])}: a defective pole, shared with another "
            "mode, has no derivative, so NaN is given. pole_paths shows how it moves."
        )
    return PoleSensitivities(
        modes=modes,
        d_poles=read_only(rates),
        d_omega=read_only(d_omega),
        d_zeta=read_only(d_zeta),
        status=read_only(status),
        damper_labels=strokes.labels,
        method=modes.method,
        _has_materials=has_materials(system),
    )


def _strokes(system: System, locations: object) -> Outputs:
    """Those of the model's own dampers, or of new ones, which do not yet feel their braces."""
    own = stroke_outputs(system)
    if locations is None:
        return own
    dampers = resolve_locations(system, locations)
    weights = padded(location_directions(system, dampers), own.weights.shape[0])
    idle = [replace(one, c=0.0) for one in viscous_dampers(system)]
    for at, damper in enumerate(dampers):
        if is_braced(damper) and damper in idle:
            weights = dense(weights)
            weights[:, [at]] = dense(own.weights[:, [idle.index(damper)]])
    return Outputs(labels_of_devices(dampers), weights)


def _modes(system: System, count: int | None) -> ComplexModes:
    """A material's relaxations are no modes, and would use up the count."""
    return complex_modes(system, count=count, oscillating=has_materials(system))


def _with_whole_sets(system: System, count: int | None) -> ComplexModes:
    """At least `count` modes, and every copy of a repeated pole among them."""
    if count is None or count >= system.n_dofs:
        return _modes(system, count if materials_of(system) else None)
    spare = SPARE_MODES
    while True:
        with collected_warnings() if materials_of(system) else nullcontext():  # of spare modes
            modes = _modes(system, count + spare)
        slower = np.sort(np.abs(modes.poles[modes.pole_index[:, 0]]))
        if len(slower) < count + spare or slower[-1] > slower[count - 1] * (1 + 1e-3):
            return modes
        spare *= 3


def _same_rows(modes: ComplexModes, wider: ComplexModes) -> Array:
    """Each mode's row in the wider table; of repeated ones, the first that is free."""
    theirs, rows = wider.poles[wider.pole_index[:, 0]], []
    is_taken = np.zeros(len(theirs), dtype=bool)
    for pole, omega in zip(modes.poles[modes.pole_index[:, 0]], modes.omega, strict=True):
        gaps = np.abs(theirs - pole) + (abs(pole) == 0) * np.abs(wider.omega - omega)
        gaps[is_taken] = np.inf
        rows.append(int((gaps <= gaps.min() + _REPEATED * abs(pole)).argmax()))
        is_taken[rows[-1]] = True
    return np.array(rows, dtype=int)


def _left_modes(system: System, modes: ComplexModes) -> ComplexModes:
    """The modes of the transposed system."""
    if analysis(system).explicit.is_symmetric:
        return modes
    is_all = modes.n_infinite is not None
    return _modes(transposed(system), None if is_all else len(modes.omega) + SPARE_MODES)


def _pole_rates(system: System, modes: ComplexModes, directions: Any) -> tuple[Array, Array]:
    left, poles = _left_modes(system, modes), modes.poles
    X, Y, solved = modes.vectors, left.vectors, analysis(system)
    pencil = solved.pencil if modes.n_infinite is None else solved.whole_pencil
    inertia, viscous = slope_terms(pencil, poles, X)
    slopes, size_x = 2 * poles * inertia + viscous, _size(poles, X, inertia, viscous)
    size_y = size_x if left is modes else _size(left.poles, Y, *slope_terms(pencil, left.poles, Y))
    strokes_x, strokes_y = (np.asarray(directions.T @ vectors) for vectors in (X, Y))
    weight = np.asarray(abs(directions).sum(axis=0)).reshape(-1, 1)
    is_still = np.abs(strokes_x) <= _NODE * weight * np.abs(X).max(axis=0)

    rates = np.zeros((len(poles), directions.shape[1]), dtype=complex)
    status = np.full(len(poles), "simple", dtype="U9")
    order = modes.pole_index[modes.pole_index >= 0]
    is_done = poles == 0
    for lead in order:
        if is_done[lead]:
            continue
        s = poles[lead]
        own = np.flatnonzero(~is_done & (np.abs(poles - s) <= _REPEATED * abs(s)))
        theirs = own if left is modes else np.argsort(np.abs(left.poles - s))[: len(own)]
        is_done[own] = True
        gram = Y[:, theirs].T @ slopes[:, own]
        scaled = gram / np.outer(size_y[theirs], size_x[own])
        if np.linalg.svd(scaled, compute_uv=False)[-1] <= _DEFECTIVE:
            status[own] = "defective"
            rates[own] = np.where(is_still[:, own].all(axis=1), 0.0, _NAN)
            continue
        status[own] = "repeated" if len(own) > 1 else "simple"
        rate = -s * column_dots(strokes_x[:, own].T, np.linalg.solve(gram, strokes_y[:, theirs].T))
        rates[lead] = rate if s.imag else rate.real

    # A rigid motion keeps one pole at zero. If it is undamped, its other pole leaves as −c b²/m.
    twins = modes.pole_index[(modes.pole_index >= 0).all(axis=1)]
    twins = twins[(poles[twins] == 0).all(axis=1)]
    if len(twins):
        own = twins[:, 0]
        status[twins] = "repeated" if len(own) > 1 else "simple"
        if left is modes:
            moved = np.linalg.solve(X[:, own].T @ inertia[:, own], strokes_x[:, own].T)
            rates[twins[0, 1]] = -column_dots(strokes_x[:, own].T, moved).real
        else:
            status[twins] = "defective"
            rates[twins[:, 1]] = np.where(is_still[:, own].all(axis=1), 0.0, _NAN)
    return rates, status


def slope_terms(pencil: Pencil, poles: Array, vectors: Array) -> tuple[Array, Array]:
    """M x, and the rest of Q'(s) x beside 2s M x."""
    inertia, viscous, _ = pencil.products(vectors)
    return inertia, sum((x.slope(poles) * (x.K @ vectors) for x in pencil.materials), viscous)


def _size(poles: Array, vectors: Array, inertia: Array, viscous: Array) -> Array:
    """The root of what xᵀ(2sM + C)x would be if nothing in it cancelled."""
    m, c = (np.abs(column_dots(vectors.conj(), forces)) for forces in (inertia, viscous))
    return np.asarray(np.sqrt(np.maximum(2 * np.abs(poles) * m + c, np.finfo(float).tiny)))


def _mode_rates(
    system: System, modes: ComplexModes, rates: Array, directions: Any, all_poles: Array
) -> tuple[Array, Array]:
    """From the sum and the product of a mode's poles, which stay smooth where those meet."""
    index = np.where(modes.pole_index >= 0, modes.pole_index, modes.pole_index[:, :1])
    first, second = modes.poles[index].T
    d_first, d_second = rates[index[:, 0]], rates[index[:, 1]]
    d_sum = (d_first + d_second).real
    d_product = (d_first * second[:, None] + d_second * first[:, None]).real
    # A material's relaxations, which are not listed, could lie within a contour.
    split, may_meet = np.abs(first - second), not materials_of(system)
    for row in np.flatnonzero(
        (modes.pole_index[:, 1] >= 0) & (split < _NEAR_CRITICAL * abs(first)) & may_meet
    ):
        centre = (first[row] + second[row]).real / 2
        gap = np.sort(np.abs(np.append(all_poles, 0.0) - centre))[2]
        if gap > max(5 * split[row], 1e-4 * abs(centre)) and not analysis(system).is_large:
            d_sum[row], d_product[row] = _by_contour(system, centre, gap, dense(directions))
        elif split[row] < 1e-4 * abs(centre):
            is_moved = (d_first[row] != 0) | (d_second[row] != 0)
            d_sum[row] = d_product[row] = np.where(is_moved, np.nan, 0.0)
    omega = np.where(modes.omega > 0, modes.omega, np.inf)[:, None]
    d_omega = np.sign((first * second).real)[:, None] * d_product / (2 * omega)
    d_omega[modes.omega == 0] = 0.0
    return d_omega, -(d_sum / 2 + modes.zeta[:, None] * d_omega) / omega


def _by_contour(system: System, centre: float, gap: float, b: Array) -> tuple[Array, Array]:
    """Around a pair of poles, the residues of −s bᵀQ⁻¹b f'(s) add up to the rate of Σ f(pole)."""
    pencil = analysis(system).pencil
    steps = gap * _CONTOUR[: len(_CONTOUR) // 2]  # the lower half is the mirror image
    terms = np.array(
        [-s * column_dots(b, np.linalg.solve(dense(pencil.at(s)), b)) for s in centre + steps]
    )
    d_sum, moment = ((steps**power @ terms).real / len(steps) for power in (1, 2))
    return d_sum, centre * d_sum - moment
