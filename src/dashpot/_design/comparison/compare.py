"""How far one model of a structure is from another: in its modes and in its peak responses."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dashpot._design.comparison.modes import pair_by_shape, phase_scatter_deg, rows_with_mass
from dashpot._design.comparison.peaks import (
    PeakErrors,
    peak_errors,
    receptance_peaks,
    transmissibility_peaks,
)
from dashpot._design.large import has_materials, held_influence, lowest_with_spares, sound_count
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._linalg.tolerances import BAND_MARGIN
from dashpot._messages import advice, listed, warns_once
from dashpot._model.analysis import Store, stored_method
from dashpot._model.damping.laws import angular_frequencies
from dashpot._model.devices.scope import require_scope
from dashpot._model.dofs import Influence, OutputsLike
from dashpot._model.excitation import ground_influence
from dashpot._model.ground.motion import HOW_TO_MAKE, GroundMotion, Motion, directions_of
from dashpot._model.outputs import Outputs, damper_directions, damper_outputs, resolve_outputs
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, analysis, dof_table, require_system, viscous_dampers
from dashpot._model.view import View
from dashpot._modes.complex import complex_modes
from dashpot._modes.selection import mode_count, reduced_note
from dashpot._modes.sparse.damping import SPARE_MODES
from dashpot._modes.strain_energy import default_count
from dashpot._reduction.converge import must_reduce
from dashpot._reduction.reduce import MOST_LOADS, reduce
from dashpot._response.frequency.response import frequency_response
from dashpot._response.quantities import Quantities
from dashpot._response.time.peaks import PeakResponses
from dashpot._response.time.suite import peak_responses
from dashpot._table import Table, Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular, Store):
    """One row for each pair of modes that are alike in shape, and the errors in peak responses.

    `index` and `other_index` are the rows in each system's `complex_modes`. The peaks are computed
    on first use. `reduced_to` is the number of modes compared if a model was large or reduced;
    peaks over frequency are then sought only as far up as those modes. `mac_matrix` has the
    MAC of every row of the reference with every row of the other; NaN for a first-order mode.
    If either model has materials, the rows of both are those with `oscillating=True`.
    """

    index: Array
    other_index: Array
    omega: Array
    other_omega: Array
    zeta: Array
    other_zeta: Array
    mac: Array
    mac_matrix: Array
    phase_scatter_deg: Array
    other_phase_scatter_deg: Array
    method: str  # the solver of the reference's modes
    other_method: str
    _systems: tuple[System, System]
    _wanted: Quantities  # of the reference
    _outputs: OutputsLike | None
    _ground: Motion | None
    _influence: Array | None  # if it was given
    _unpaired: tuple[int, int]
    reduced_to: int | None = None
    _lines: Array | None = None  # rad/s, if the peaks over frequency are to be among these

    @property
    @stored_method
    def _views(self) -> list[View]:
        """Both systems as dense solvers can take them. A large one is reduced for the outputs."""
        count = self.reduced_to and self.reduced_to + SPARE_MODES
        inputs = self._outputs if len(self._wanted.outputs) <= MOST_LOADS else None
        return [
            law_view(
                reduce(system, count=count, inputs=inputs, influence=self._wanted.influence)
                if analysis(system).is_large or _has_costly_laws(system)
                else system
            )
            for system in self._systems
        ]

    @property
    def _top(self) -> float:
        """In rad/s. Further up, a static deflection resonates where the structure does not."""
        if not self.reduced_to:
            return np.inf
        compared = BAND_MARGIN * np.append(self.omega, self.other_omega).max(initial=0.0)
        return float(min(compared or np.inf, *(view.band for view in self._views)))

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @property
    def other_frequency_hz(self) -> Array:
        """other_omega / 2π."""
        return self.other_omega / (2 * np.pi)

    @cached_property
    def receptance(self) -> PeakErrors:
        """The peak over frequency of each output's motion under a unit force on itself."""
        wanted = self._wanted.outputs
        if self._lines is not None:
            return self._at_lines("receptance", inputs=self._as_weights(wanted))
        reference, other = (
            receptance_peaks(view.system, view.outputs(wanted), self._top) for view in self._views
        )
        return peak_errors("receptance", wanted.labels, reference, other, self._top)

    @cached_property
    def transmissibility(self) -> PeakErrors:
        """The peak over frequency of absolute acceleration over ground acceleration."""
        wanted, along = self._wanted.outputs, ground_influence(self._wanted.system, self._influence)
        if self._lines is not None:
            return self._at_lines("transmissibility", inputs="ground", influence=along)
        held = [held_influence(view, along) for view in self._views]
        if any(moved is None for moved in held):
            raise ModelError(
                "This reduced model does not hold the ground's motion. Make it with "
                'reduce(system, inputs="ground"), or give reduce the influence.'
            )
        reference, other = (
            transmissibility_peaks(view.system, view.outputs(wanted), moved, self._top)
            for view, moved in zip(self._views, held, strict=True)
        )
        return peak_errors("transmissibility", wanted.labels, reference, other, self._top)

    def _at_lines(self, name: str, **loads: Any) -> PeakErrors:
        assert self._lines is not None
        wanted, peaks = self._wanted.outputs, []
        for system in self._systems:
            found = frequency_response(
                system, omega=self._lines, outputs=self._as_weights(wanted), **loads
            )
            largest = np.abs(getattr(found, name)).max(axis=2)
            peaks.append(largest.diagonal() if name == "receptance" else largest[:, 0])
        ends = np.array([self._lines.min(), self._lines.max()]) / (2 * np.pi)
        band = " to ".join(dict.fromkeys(f"{hz:.4g}" for hz in ends))
        return peak_errors(f"{name} at {band} Hz", wanted.labels, peaks[0], peaks[1])

    @cached_property
    def displacement(self) -> PeakErrors:
        """The peak of each output, relative to the ground."""
        return self._errors("displacement", self._wanted.outputs, self._shaken)

    @cached_property
    def absolute_acceleration(self) -> PeakErrors:
        """The peak absolute acceleration of each output."""
        return self._errors("absolute_acceleration", self._wanted.outputs, self._shaken)

    @cached_property
    def drift(self) -> PeakErrors:
        """The peak extension of each of the reference's springs, in both systems."""
        springs = self._wanted.rows("drift")
        ours, theirs = (self._shake(s, self._as_weights(springs)) for s in self._systems)
        peaks = ours.displacement[:, 0], theirs.displacement[:, 0]
        return peak_errors("drift", springs.labels, *peaks)

    @cached_property
    def damper_force(self) -> PeakErrors:
        """Each reference damper's peak force; c × relative velocity if the other has no such."""
        wholes = [full_model(system) for system in self._systems]
        ours, theirs = map(damper_outputs, wholes)
        if ours.labels == theirs.labels and len(self._systems[1].dampers) == len(theirs):
            return self._errors("damper_force", ours, self._shaken)
        reference = self._shaken[0].damper_force[:, 0]
        if not len(ours):
            return peak_errors("damper_force", (), reference, reference)
        places, coefficients = _dampers_in_other(*wholes)
        speed = self._shake(self._systems[1], places).velocity[:, 0]
        return peak_errors("damper_force", ours.labels, reference, np.abs(coefficients) * speed)

    @property
    @stored_method
    def _shaken(self) -> list[PeakResponses]:
        return [self._shake(system, self._outputs) for system in self._systems]

    def _shake(self, system: System, outputs: OutputsLike | None) -> PeakResponses:
        if self._ground is None:
            raise ModelError("Peaks in time need a ground motion: compare(..., ground=record).")
        along = None if isinstance(self._ground, GroundMotion) else self._wanted.influence
        return peak_responses(system, self._ground, influence=along, outputs=outputs)

    @staticmethod
    def _errors(name: str, rows: Outputs, shaken: list[PeakResponses]) -> PeakErrors:
        return peak_errors(name, rows.labels, *(getattr(peaks, name)[:, 0] for peaks in shaken))

    @staticmethod
    def _as_weights(outputs: Outputs) -> list[dict[int, float]]:
        rows = sparse.lil_array(outputs.weights.T)
        pairs = zip(rows.rows, rows.data, strict=True)
        return [dict(zip(dofs, weights, strict=True)) or {0: 0.0} for dofs, weights in pairs]

    def _peaks(self) -> dict[str, PeakErrors]:
        """Every set of peaks that these models and arguments allow."""
        names = ["receptance"]
        along = self._wanted.influence
        views = self._views if self._lines is None else map(law_view, self._systems)
        if all(held_influence(view, along) is not None for view in views):
            names.append("transmissibility")
        if self._ground is not None:
            names += ["displacement", "absolute_acceleration"]
            names += ["drift"] * (
                "drift" in self._wanted.names and len(self._wanted.rows("drift")) > 0
            )
            names += ["damper_force"] * bool(self._systems[0].dampers)
        return {name: getattr(self, name) for name in names}

    def _table(self) -> Table:
        columns = {"mode": self.index + 1, "other_mode": self.other_index + 1}
        for name in ("frequency_hz", "zeta", "phase_scatter_deg"):
            columns |= {key: getattr(self, key) for key in (name, f"other_{name}")}
        note = "First-order or left without a partner: {} in the reference, {} in the other."
        notes = [note.format(*self._unpaired)] if any(self._unpaired) else []
        notes += [reduced_note(self.reduced_to)] if self.reduced_to else []
        if self._lines is None and any(map(has_materials, self._systems)):
            notes.append(
                "These are the oscillating modes. Models that agree at resonance can differ far "
                "more away from it, as in isolation." + advice(" Give frequency_hz to see.", "")
            )
        return Table("Modes paired by shape", columns | {"mac": self.mac}, notes)

    def __str__(self) -> str:
        return "\n\n".join(map(str, [self._table(), *self._peaks().values()]))

    def to_dict(self) -> dict[str, Any]:
        """The paired modes and all the peaks as JSON-ready data."""
        peaks = {name: errors._table().records() for name, errors in self._peaks().items()}
        return {"modes": self._table().records(), "reduced_to": self.reduced_to, **peaks}


@warns_once()
def compare(
    reference: System,
    other: System,
    *,
    ground: Motion | None = None,
    outputs: OutputsLike | None = None,
    influence: Influence | None = None,
    count: int | None = None,
    frequency_hz: ArrayLike | None = None,
) -> Comparison:
    """Compare the modes and the response peaks of two systems.

    Modes are paired by their MAC, weighted by the reference's M.

    Parameters
    ----------
    reference, other : System
        Two models with the same DOFs. Errors are relative to the reference.
    ground : Record or GroundMotion, optional
        A ground motion under which to compare the peaks in time too.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to compare. Default: every DOF, or those that move most in a large model.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
    count : int, optional
        Use only so many of the lowest modes. Default: all, or 20 of a large model, as one with
        materials is from 101 DOFs.
    frequency_hz : float or array, optional
        Take the peaks of receptance and transmissibility among these frequencies alone, such as a
        machine's running speeds. Default: over all frequencies.

    Returns
    -------
    Comparison
        The paired modes, and the error of each peak.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> frame = frame.replace(dampers=[dp.Damper("floor1", c=5)])
    >>> dp.compare(frame, dp.classical_approximation(frame)).mac.round(2).tolist()
    [1.0, 0.99]
    """
    _require_comparable(reference, other)
    whole = full_model(reference)
    lines = None if frequency_hz is None else angular_frequencies(frequency_hz=frequency_hz)
    only = has_materials(reference) or has_materials(other)
    counts = [mode_count(s, count) or sound_count(s, oscillating=only) for s in (reference, other)]
    count = min(filter(None, counts), default=None)
    if is_costly := _has_costly_laws(reference) or _has_costly_laws(other):
        count = default_count(whole, count)
    if ground is not None and not isinstance(ground, Motion):
        raise ModelError(f"ground is one Record, not {type(ground).__name__}. {HOW_TO_MAKE}")
    if isinstance(ground, GroundMotion):  # transmissibility is along its first component
        influence = directions_of([ground], influence).influences[0]
    along = None
    # The direction may stay unknown only for as long as nothing asks for ground motion.
    with suppress(*([ModelError] if ground is None and influence is None else [])):
        along = dof_table(whole).influence(influence)
    if ground is not None:
        along = ground_influence(whole, influence)
    tables = (
        complex_modes(reference, count=count, oscillating=only),
        lowest_with_spares(other, count, oscillating=only),
    )
    if outputs is None and (is_costly or analysis(whole).is_large):
        motion = np.abs(tables[0].shapes) * np.sqrt(whole.M.diagonal())[:, None]
        outputs = np.unique(motion.argmax(axis=0)).tolist()
    wanted = Quantities(whole, resolve_outputs(whole, outputs), along)
    is_partial = is_costly or must_reduce(reference) or must_reduce(other)
    ours, theirs = map(rows_with_mass, tables)
    a, b, likeness = pair_by_shape(whole.M, ours, theirs)
    mac_matrix = np.full([len(table.omega) for table in tables], np.nan)
    mac_matrix[np.ix_(ours.index, theirs.index)] = likeness
    return Comparison(
        index=read_only(ours.index[a]),
        other_index=read_only(theirs.index[b]),
        omega=read_only(ours.omega[a]),
        other_omega=read_only(theirs.omega[b]),
        zeta=read_only(ours.zeta[a]),
        other_zeta=read_only(theirs.zeta[b]),
        mac=read_only(likeness[a, b]),
        mac_matrix=read_only(mac_matrix),
        phase_scatter_deg=read_only(phase_scatter_deg(whole.M, ours.shapes[:, a])),
        other_phase_scatter_deg=read_only(
            phase_scatter_deg(full_model(other).M, theirs.shapes[:, b])
        ),
        method=tables[0].method,
        other_method=tables[1].method,
        _systems=(reference, other),
        _wanted=wanted,
        _outputs=None if outputs is None else Comparison._as_weights(wanted.outputs),
        _ground=ground,
        _influence=None if influence is None else along,
        _unpaired=(len(tables[0].omega) - len(a), max(len(tables[1].omega[:count]) - len(b), 0)),
        reduced_to=len(tables[0].omega) if is_partial else None,
        _lines=lines,
    )


def _has_costly_laws(system: System) -> bool:
    """With materials, a model counts as large far sooner."""
    is_whole = has_materials(system) and not law_view(system).is_reduced
    return is_whole and default_count(system, None) is not None


def all_peaks(comparison: Comparison) -> dict[str, PeakErrors]:
    """Every set of peaks that the two models and the arguments allow, by name."""
    return comparison._peaks()


def compared_systems(comparison: Comparison) -> tuple[System, System]:
    """The reference and the other."""
    return comparison._systems


def _dampers_in_other(reference: System, other: System) -> tuple[list[dict[int, float]], Array]:
    """Each reference damper's place, and its c there in the other: its own if that has none."""
    ours, theirs = _places(reference), _places(other)
    coefficients = np.array([damper.c for damper in viscous_dampers(reference)], dtype=float)
    their_coefficients = np.array([damper.c for damper in viscous_dampers(other)])
    for place in set(ours) & set(theirs):
        here, there = ([key == place for key in keys] for keys in (ours, theirs))
        # Dampers side by side share the other's total as they share their own.
        shares = coefficients[here] if coefficients[here].sum() else np.ones(sum(here))
        coefficients[here] = their_coefficients[there].sum() * shares / shares.sum()
    return [dict(place) for place in ours], coefficients


def _places(system: System) -> list[tuple[tuple[int, float], ...]]:
    """Each damper's (DOF, weight) pairs, the same whichever end is named first."""
    directions = damper_directions(system)
    rows = Comparison._as_weights(Outputs(damper_outputs(system).labels, directions))
    signs = [np.sign(row[min(row)]) for row in rows]
    return [
        tuple((dof, sign * weight) for dof, weight in sorted(row.items()))
        for row, sign in zip(rows, signs, strict=True)
    ]


def _require_comparable(reference: System, other: System) -> None:
    for system in (reference, other):
        require_scope(require_system(system), "compare")
    reference, other = full_model(reference), full_model(other)
    if reference.dofs != other.dofs:
        raise ModelError(
            "Both systems need the same DOFs in the same order, but the reference has "
            f"{reference.n_dofs} ({listed(reference.dofs)}) and the other {other.n_dofs} "
            f"({listed(other.dofs)}). If only the labels differ, use "
            "other.replace(dofs=reference.dofs)."
        )
    if reference.length_unit != other.length_unit:
        raise ModelError(
            f"The reference is in {reference.length_unit} and the other system in "
            f"{other.length_unit}. Write both in the same units."
        )
