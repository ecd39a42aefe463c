"""The transfer functions that a sweep returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._reduction.converge import (
    error_note,
)
from dashpot._table import Table, Tabular, figure

if TYPE_CHECKING:
    from dashpot._response.frequency.transmitted import Transmitted

_FORCES_NOTED = 5  # under a table, those that transmit the most


@dataclass(frozen=True)
class Parameter:
    """What a response was followed along, with omega = order · value."""

    name: str
    order: float
    is_actual_load: bool  # the forces have a size at each value, and are no unit inputs
    is_stability_checked: bool  # at the last value

    def notes(self, omega: Array) -> list[str]:
        """What to know when reading the table of peaks."""
        notes = [f"Columns that end in _at give the {self.name} at the peak."]
        if self.is_actual_load:
            notes.append("Receptance and accelerance are the motion under the load as it is.")
        if self.is_stability_checked:
            last = omega[-1] / self.order
            return [*notes, f"Stability was checked only at {self.name} = {last:.6g}."]
        return [*notes, "Stability was not checked."]


@dataclass(frozen=True, eq=False, repr=False)
class FrequencyResponse(Tabular):
    """Complex amplitudes of motion exp(+iωt) for a unit input, as (output, input, frequency).

    Under ground motion the input is a unit acceleration, and all but `transmissibility` are
    relative to the ground. `damper_force` has one row for each damper. `error_estimate` is the
    error from reducing the model, as a share of the peaks; else 0. Where `sweep_response` took its
    inputs from a function, the amplitudes are those under its forces.
    """

    omega: Array
    receptance: Array
    damper_force: Array
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    damper_labels: tuple[str, ...]
    method: str
    backward_error: float
    _transmissibility: Array | None
    error_estimate: float = 0.0
    length_unit: str = "m"
    _transmitted: "Transmitted | None" = None
    _parameter: Parameter | None = None

    _FIELDS = ("method", "backward_error", "error_estimate")
    _ROWS = "peaks"

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @cached_property
    def mobility(self) -> Array:
        """Velocity: iω · receptance."""
        return read_only(np.asarray(1j * self.omega * self.receptance))

    @cached_property
    def accelerance(self) -> Array:
        """Acceleration: −ω² · receptance."""
        return read_only(np.asarray(-(self.omega**2) * self.receptance))

    @property
    def transmissibility(self) -> Array:
        """Absolute acceleration over ground acceleration."""
        if self._transmissibility is None:
            raise ModelError(
                "Transmissibility is a response to ground motion, and these inputs are forces. "
                "Use inputs='ground'."
            )
        return self._transmissibility

    @cached_property
    def force_transmissibility(self) -> Array:
        """The force on the ground, along `influence`, for each unit force: (input, frequency).

        It is the total through all springs, materials and dampers, and is found on first use.
        """
        if self._parameter is not None:
            raise ModelError(
                "A sweep does not keep its models, which force transmissibility needs. Use "
                "frequency_response on the model at one value."
            )
        if self._transmitted is None:
            raise ModelError(
                "Force transmissibility is a response to forces, and this input is ground motion. "
                "Name the loaded DOFs in inputs, or read transmissibility."
            )
        return read_only(self._transmitted.solve())

    def _table(self) -> Table:
        columns: dict[str, Any] = {
            "output": np.repeat(self.outputs, len(self.inputs)),
            "input": np.tile(self.inputs, len(self.outputs)),
        }
        last = "accelerance" if self._transmissibility is None else "transmissibility"
        for name in ("receptance", last):
            size = np.abs(getattr(self, name)).reshape(-1, len(self.omega))
            columns[name] = size.max(axis=1)
            columns[f"{name}_hz"] = self.frequency_hz[size.argmax(axis=1)]
            if self._parameter:
                columns[f"{name}_at"] = self.omega[size.argmax(axis=1)] / self._parameter.order
        note = (
            f"{len(self.omega)} frequencies from {self.frequency_hz.min():.6g} to "
            f"{self.frequency_hz.max():.6g} Hz. Solver: {self.method}; "
            f"backward error {self.backward_error:.1e}.{error_note(self.error_estimate)}"
        )
        forces = sorted(self._force_peaks(), key=lambda row: -row["peak"])[:_FORCES_NOTED]
        notes = [
            f"Force transmissibility from {row['input']}: at most {figure(row['peak'])}, at "
            f"{figure(row['peak_hz'])} Hz."
            for row in forces
        ]
        notes += self._parameter.notes(self.omega) if self._parameter else []
        return Table("Largest magnitudes, and their frequencies", columns, (*notes, note))

    def _force_peaks(self) -> list[dict[str, Any]]:
        if not shows_force_transmissibility(self):
            return []
        size = np.abs(self.force_transmissibility)
        peaks = {"peak": size.max(axis=1), "peak_hz": self.frequency_hz[size.argmax(axis=1)]}
        return Table("", {"input": self.inputs} | peaks).records()

    def to_dict(self) -> dict[str, Any]:
        """The peaks as JSON-ready data."""
        forces = self._force_peaks()
        return super().to_dict() | ({"force_transmissibility": forces} if forces else {})


def shows_force_transmissibility(response: FrequencyResponse) -> bool:
    """Whether it belongs in a table or a file of the response."""
    return response._transmitted is not None and response._transmitted.is_shown


def parameter_of(response: FrequencyResponse) -> Parameter | None:
    """What the response was followed along, if `sweep_response` made it."""
    return response._parameter


def swept_peaks(response: FrequencyResponse) -> Table:
    """Each output's largest amplitude along a sweep with one load, and the value there."""
    peaks = response._table().columns
    columns = {
        "output": peaks["output"],
        "amplitude": peaks["receptance"],
        "value": peaks["receptance_at"],
    }
    note = "Amplitudes are from zero to peak, in the model's units."
    return Table("Largest unbalance response, and the speed there", columns, [note])


def transfer_names(response: FrequencyResponse) -> tuple[str, ...]:
    """The transfer functions of the outputs that a response has."""
    ground = () if response._transmissibility is None else ("transmissibility",)
    return ("receptance", "mobility", "accelerance", *ground)
