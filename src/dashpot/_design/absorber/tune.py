"""The best spring and damper for a tuned mass."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count as counting
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._design.absorber.host import (
    Band,
    accelerating,
    host_of,
    massless_error,
    require_held,
)
from dashpot._design.absorber.law import by_laws
from dashpot._design.absorber.response import MOTION, STROKE, Trial
from dashpot._design.absorber.search import Tuning, search
from dashpot._design.added_parts import damping_without, stiffness_without
from dashpot._design.large import has_materials, sound_count
from dashpot._design.materials import TooManyStatesError, as_viscous, has_many_nodes, mode_rows
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, bordered, dense
from dashpot._linalg.tolerances import DESIGN_GOAL
from dashpot._messages import collected_warnings, warn
from dashpot._model.dofs import FE_LABEL, GROUND, Dof, Influence, finite_number, finite_vector
from dashpot._model.elements import Damper, Mass, Spring, direction_matrix
from dashpot._model.entry import public_analysis
from dashpot._model.excitation import ground_influence
from dashpot._model.materials.inner import is_rational
from dashpot._model.reduced_system import law_view, own_full_model
from dashpot._model.system import (
    System,
    dof_table,
    is_translation,
    materials_of,
    system_from,
)
from dashpot._model.view import View
from dashpot._modes.complex import complex_modes
from dashpot._modes.selection import checked_count
from dashpot._reduction.reduce import reduced_view
from dashpot._table import Table, Tabular, jsonable

_WHOLE_UP_TO = 200  # DOFs
_COUNTS = (20, 60)  # modes kept of a larger model, tried in turn
_COUNTS_WITH_MATERIALS = (6, 20, 40)  # each brings an inner state for every term
_OUTSIDE = 0.01  # the weight, in a fit, of a mode outside the band
_SERIES_GOAL = 0.01  # it only places the lines and the starts


@dataclass(frozen=True, eq=False, repr=False)
class Absorber(Tabular):
    """A mass on a spring `k` and a damper `c`, tuned for the `quantity` of `dof`.

    `value`, `bare_value` (the bare structure's) and `stroke` are peak amplitudes for a unit
    excitation, or RMS values under white noise of unit density, over `band_hz`. `error_estimate`
    is the error from reducing the model, as a share of `value`; else 0.
    """

    k: float
    c: float
    mass: float
    value: float
    bare_value: float
    stroke: float
    dof: str
    objective: str
    quantity: str
    excitation: str
    band_hz: tuple[float, float]
    is_converged: bool
    method: str
    error_estimate: float
    _host: System
    _n_hidden: int

    @property
    def omega(self) -> float:
        """√(k / mass): the absorber's frequency on a fixed base."""
        return float(np.sqrt(self.k / self.mass))

    @property
    def frequency_hz(self) -> float:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @property
    def zeta(self) -> float:
        """The absorber's damping ratio on a fixed base."""
        return self.c / (2 * self.mass * self.omega)

    @cached_property
    def system(self) -> System:
        """The structure with the absorber as its last DOF and last damper."""
        return _attached(self._host, self.dof, self.mass, self.k, self.c)

    def _table(self) -> Table:
        names = ("mass", "k", "c", "frequency_hz", "zeta", "value", "bare_value", "stroke")
        low, high = self.band_hz
        band = "all frequencies" if (low, high) == (0, np.inf) else f"{low:.6g} to {high:.6g} Hz"
        state = "Converged" if self.is_converged else "NOT converged"
        error = f"; error estimate {self.error_estimate:.1e}" if self.error_estimate else ""
        notes = [
            f"Objective: {self.objective} {self.quantity}, {self.excitation} excitation, {band}.",
            f"{state}. Method: {self.method}{error}.",
        ]
        if self._n_hidden:
            notes.append(
                f"Undamped modes at {self._n_hidden} of the frequencies stand still at {self.dof}. "
                "They stay undamped, and resonate elsewhere."
            )
        return Table(f"Absorber on {self.dof}", {n: [getattr(self, n)] for n in names}, notes)

    def to_dict(self) -> dict[str, Any]:
        """The design as JSON-ready data; an infinite value is None."""
        names = ("dof", "objective", "quantity", "excitation", "band_hz", "is_converged", "method")
        about = {name: jsonable(getattr(self, name)) for name in (*names, "error_estimate")}
        return about | self._table().records()[0] | {"omega": self.omega}


@public_analysis
def tune_absorber(
    system: System,
    dof: Dof,
    *,
    mass: float,
    objective: str = "peak",
    excitation: str = "force",
    influence: Influence | None = None,
    mode: int | None = None,
    band_hz: tuple[float, float] | None = None,
    count: int | None = None,
    quantity: str = "displacement",
) -> Absorber:
    """Find the spring and the damper of a tuned mass that keep one DOF most still.

    The design and its figures are for the materials' own laws.

    Parameters
    ----------
    system : System
        The model.
    dof : str or int
        Where the absorber is attached, and whose motion counts.
    mass : float
        The absorber's mass.
    objective : str, default "peak"
        Minimise the "peak" over frequency, or the "rms" under white noise.
    excitation : str, default "force"
        A "force" at `dof`, or "ground" acceleration.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
    mode : int, optional
        Count only the frequencies nearest to this mode, from 0.
    band_hz : pair of float, optional
        Or only those in this band. Default: all.
    count : int, optional
        The modes to keep. A model of over 200 DOFs is always reduced.
    quantity : str, default "displacement"
        The DOF's "displacement", or its "acceleration", which includes the ground's own.

    Returns
    -------
    Absorber
        Its `k` and `c`, and the system with it attached.

    Examples
    --------
    >>> import dashpot as dp
    >>> round(dp.tune_absorber(dp.System(M=1, K=1), "q1", mass=0.05).k, 4)
    0.0454
    """
    full, count = (
        own_full_model(system, "tune_absorber"),
        checked_count(count) or sound_count(system, oscillating=has_materials(system)),
    )
    position, mass = dof_table(full).index(dof), finite_number(mass, "mass")
    if mass <= 0:
        raise ModelError(f"The absorber's mass must be positive, not {mass:g}.")
    if objective not in ("peak", "rms"):
        raise ModelError(f"objective is 'peak' or 'rms', not {objective!r}.")
    if quantity not in ("displacement", "acceleration"):
        raise ModelError(f"quantity is 'displacement' or 'acceleration', not {quantity!r}.")
    if quantity == "acceleration" and not full.M.diagonal()[position]:
        raise massless_error(full.dofs[position])
    if excitation not in ("force", GROUND):
        raise ModelError(f"excitation is 'force' or 'ground', not {excitation!r}.")
    if influence is not None and excitation != GROUND:
        raise ModelError("influence describes ground motion, so it needs excitation='ground'.")
    if mode is not None and band_hz is not None:
        raise ModelError("Give mode or band_hz, not both.")
    mode = None if mode is None else _checked_mode(mode)
    loads = np.zeros((full.n_dofs, 2))
    loads[position] = 1.0
    shift, carried = None, 0.0
    if excitation == GROUND:
        shift = ground_influence(full, influence)
        loads[:, 1], carried = -(full.M @ shift), shift[position]
    aim = objective, quantity, excitation
    request = _Request(full, position, mass, carried, *aim, mode, _band(band_hz))

    is_small = full.n_dofs <= _WHOLE_UP_TO and not has_many_nodes(full)
    if (count or 0) >= full.n_dofs or (count is None and is_small):
        absorber = request.solve(law_view(full), loads)[0]
    else:
        absorber = _through_reduction(request, loads, shift, count)
    if not absorber.is_converged:
        warn(
            f"The search ended at k = {absorber.k:.4g}, c = {absorber.c:.4g} (zeta = "
            f"{absorber.zeta:.3g}) without finding a minimum. The best design may be a limit, with "
            "no spring, no damper or a rigid link. Try another mass, DOF or band."
        )
    return absorber


@dataclass(frozen=True)
class _Request:
    system: System
    position: int
    mass: float
    carried: float  # how far the DOF moves with the ground
    objective: str
    quantity: str
    excitation: str
    mode: int | None
    band: Band

    def tuning(self, view: View, loads: Array, band: Band) -> Tuning:
        label, model = self.system.dofs[self.position], view.system
        host = host_of(model, view.project(loads), band, label)
        if not len(host.poles) or not (host.residues[:, 1].any() or self.carried):
            raise ModelError(
                f"The excitation sets no mode moving at {label}, so there is nothing to tune for. "
                "Check the DOF, its mass and the influence."
            )
        if self.quantity == "displacement":
            return Tuning(host, self.mass, -self.mass * self.carried, self.objective)
        host = accelerating(host, self.carried, label)
        if self.objective == "rms" and band[1] == np.inf:
            if self.excitation != GROUND:
                raise ModelError(
                    f"A white-noise force passes straight into the acceleration of {label}, so the "
                    "RMS is infinite with any absorber. End the band where the real load ends, "
                    "with band_hz."
                )
            # No mass follows the ground at every frequency, though a reduction's missing mass does.
            host = replace(host, static=np.zeros(2))
        return Tuning(host, self.mass, 0.0, self.objective)

    def on_laws(self, tuning: Tuning, view: View, loads: Array) -> Tuning:
        """The same tuning, with the response of a view whose materials keep their laws."""
        loads, carried = dense(view.project(loads)), self.carried
        if (
            tuning.host.is_acceleration
            and self.objective == "rms"
            and tuning.host.band[1] == np.inf
        ):
            inertia = np.linalg.lstsq(dense(view.system.M), loads[:, 1], rcond=None)[0]
            carried = -float(loads[:, 0] @ inertia)  # as above, for a reduction's missing mass
        return replace(tuning, host=by_laws(tuning.host, view.system, loads, carried))

    def _importance(self, loads: Array, band: Band, omega: Array, shapes: Array) -> Array:
        """Roughly each mode's peak, if all were damped alike."""
        peaks = np.abs(loads.T @ shapes).prod(axis=0)
        peaks = peaks / omega ** (2 * (self.quantity == "displacement"))
        gaps = np.maximum(band[0] / omega, omega / band[1]).clip(1)
        is_inside = gaps == gaps.min()
        top = peaks[is_inside].max(initial=0.0)
        return np.asarray(np.where(is_inside, peaks, _OUTSIDE * np.minimum(peaks, top)))

    def solve(self, view: View, loads: Array) -> tuple[Absorber, Tuning]:
        band = self.band if self.mode is None else _band_around(view.system, self.mode)
        weigh = partial(self._importance, dense(view.project(loads)), band)
        fewer = "Give a lower count, or a Prony series of fewer terms."
        tuning = self.tuning(as_viscous(view, weigh, fewer, _SERIES_GOAL).view, loads, band)
        if not is_rational(view.system):
            if band[0] == 0:
                require_held(view.system, view.project(loads), self.system.dofs[self.position])
            tuning = self.on_laws(tuning, view, loads)
        x, is_converged = search(tuning)
        return self._absorber(tuning, x, is_converged), tuning

    def _absorber(self, tuning: Tuning, x: Array, is_converged: bool) -> Absorber:
        host, trial = tuning.host, tuning.trial(x)
        is_endless = self.objective == "rms" and host.static[1] != 0 and host.band[1] == np.inf
        return Absorber(
            k=trial.k,
            c=trial.c,
            mass=self.mass,
            value=_value(tuning, trial),
            bare_value=np.inf if host.is_resonant or is_endless else _value(tuning, Trial(host)),
            stroke=_value(tuning, trial, STROKE),
            dof=self.system.dofs[self.position],
            objective=self.objective,
            quantity=self.quantity,
            excitation=self.excitation,
            band_hz=(host.band[0] / (2 * np.pi), host.band[1] / (2 * np.pi)),
            is_converged=is_converged,
            method="all modes",
            error_estimate=0.0,
            _host=self.system,
            _n_hidden=host.n_hidden,
        )


def _value(tuning: Tuning, trial: Trial, which: int = MOTION) -> float:
    if not trial.mass:
        # An undamped mode that the load does not drive has no peak to resolve.
        host = trial.host
        low, high = host.band
        shows = (host.poles.real != 0) | (abs(host.poles) < low) | (abs(host.poles) > high)
        if not shows.any():
            return float(abs(host.static[1]))
        trial = Trial(replace(host, poles=host.poles[shows], residues=host.residues[shows]))
    return float(np.exp(tuning.measure(trial, which).values.max()))


def _through_reduction(
    request: _Request, loads: Array, shift: Array | None, count: int | None
) -> Absorber:
    """Tune on a reduced model, and measure that design on one about thrice as large."""
    counts, error = _COUNTS_WITH_MATERIALS if has_many_nodes(request.system) else _COUNTS, None
    for wanted in [count] if count else [n + (request.mode or 0) for n in counts]:
        coarse, larger = reduced_view(
            request.system,
            keeps_laws=True,
            count=wanted,
            inputs=[request.position],
            influence=shift,
        )
        with collected_warnings() as warnings:
            try:
                absorber, tuning = request.solve(coarse, loads)
            except TooManyStatesError:
                if error is None:
                    raise
                break
            if materials_of(request.system):
                finer = request.on_laws(tuning, larger, loads)
            else:
                finer = request.tuning(larger, loads, tuning.host.band)
        model, kept = coarse, wanted
        check = finer.heights(np.log([absorber.k, absorber.c])).values.max()
        error = abs(np.expm1(min(check - np.log(absorber.value), 50.0)))
        if error <= DESIGN_GOAL:
            break
    assert error is not None
    warn(*warnings if materials_of(request.system) else ())  # of their tables
    if error > DESIGN_GOAL:
        warn(
            f"With {kept} modes kept, the absorber's value is uncertain by {error:.1e} of itself. "
            "Raise count, or name the frequencies that matter with mode or band_hz."
        )
    method = f"reduced to {model.system.n_dofs} coordinates ({kept} modes)"
    return replace(absorber, method=method, error_estimate=float(error))


def _checked_mode(mode: object) -> int:
    if isinstance(mode, bool) or not isinstance(mode, int | np.integer) or mode < 0:
        raise ModelError(f"mode is a position from 0 in the mode table, not {mode!r}.")
    return int(mode)


def _band(band_hz: Any) -> Band:
    if band_hz is None:
        return 0.0, np.inf
    is_pair = np.array(band_hz, dtype=object).shape == (2,)
    is_open = is_pair and np.array_equal(band_hz[1], np.inf)
    ends = [*finite_vector(band_hz[:1] if is_open else band_hz, "band_hz"), *[np.inf] * is_open]
    if len(ends) != 2 or not 0 <= ends[0] < ends[1]:
        raise ModelError(f"band_hz is (low, high), with 0 ≤ low < high, not {band_hz!r}.")
    return float(2 * np.pi * ends[0]), float(2 * np.pi * ends[1])


def _band_around(system: System, mode: int) -> Band:
    """Out to the geometric means with the neighbouring frequencies."""
    has_relaxations = bool(materials_of(system))
    with collected_warnings() if has_relaxations else nullcontext():  # of modes outside the band
        modes = complex_modes(system)
    omega = modes.omega[mode_rows(modes, system)] if has_relaxations else modes.omega
    if mode >= len(omega):
        raise ModelError(f"There is no mode {mode}: they run from 0 to {len(omega) - 1}.")
    own = omega[mode]
    if own == 0:
        raise ModelError(f"mode={mode} is a rigid-body mode, with no frequency to tune to.")
    others = omega if has_relaxations else omega[modes.kind != "first-order"]
    below, above = others[others < own * (1 - 1e-6)], others[others > own * (1 + 1e-6)]
    low = np.sqrt(own * (below.max() or own / 4)) if len(below) else 0.0
    return float(low), float(np.sqrt(own * above.min(initial=np.inf)))


def _attached(host: System, dof: str, mass: float, k: float, c: float) -> System:
    """The host's damping stays the matrix that it was."""
    # With the DOF's component in its label, the absorber follows influence="z" and the like.
    component = ":" + dof.rpartition(":")[2] if FE_LABEL.fullmatch(dof) else ""
    names = (f"absorber{number if number > 1 else ''}{component}" for number in counting(1))
    label = next(name for name in names if name not in host.dofs)
    spring = Spring(label, dof, k=k)
    damping, plain = damping_without(
        host, [Mass(label, m=mass), spring], "k and c stand; for a model with the absorber in it"
    )
    link = direction_matrix([dof], dof_table(host))
    link = sparse.vstack([sparse.csr_array(link), sparse.csr_array([[-1.0]])], "csr")
    added = k * (link @ link.T)
    K, materials, origin = stiffness_without(host, [spring])
    return system_from(
        replace(origin, translates=is_translation(host)),
        M=bordered(host.M, np.array([mass])),
        K=bordered(K, np.zeros(1)) + (added if sparse.issparse(K) else added.toarray()),
        C=None if plain is None else bordered(plain, np.zeros(1)),
        damping=damping,
        dampers=[*host.dampers, Damper(label, dof, c=c)],
        materials=[replace(one, K=bordered(one.K, np.zeros(1))) for one in materials],
        dofs=[*host.dofs, label],
        length_unit=host.length_unit,
        precision=host.precision,
        title=host.title,
    )
