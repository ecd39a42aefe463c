"""The steady response to harmonic forces or ground motion."""

from dataclasses import replace

from numpy.typing import ArrayLike

from dashpot._model.checks.matrices import require_choice
from dashpot._model.damping.laws import angular_frequencies
from dashpot._model.dofs import GROUND, Influence, InputsLike, OutputsLike
from dashpot._model.entry import public_analysis
from dashpot._model.materials.tables import require_tables_cover
from dashpot._model.outputs import as_outputs, resolve_outputs
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, dof_table
from dashpot._response.frequency.grid import resolving_grid, warn_of_false_peaks
from dashpot._response.frequency.phases import harmonic_inputs
from dashpot._response.frequency.result import FrequencyResponse
from dashpot._response.frequency.solve import respond_at
from dashpot._response.frequency.sweep import (
    METHODS,
)
from dashpot._response.frequency.transmitted import Transmitted


@public_analysis
def frequency_response(
    system: System,
    *,
    omega: ArrayLike | None = None,
    frequency_hz: ArrayLike | None = None,
    inputs: InputsLike | None = None,
    outputs: OutputsLike | None = None,
    influence: Influence | None = None,
    method: str = "auto",
) -> FrequencyResponse:
    """Find the steady response to harmonic loads, from (K − ω² M + iω C) x = f.

    Each material adds its modulus at that frequency, times its own K.

    Parameters
    ----------
    system : System
        The model.
    omega, frequency_hz : array, optional
        The frequencies, in rad/s or in Hz. Default: a grid that resolves every resonance.
    inputs : str, pair, mapping, or a list of them, optional
        Where unit forces act, named like outputs, or "ground" for a unit ground acceleration.
        A complex weight gives a force its phase: {"x": 1, "y": -1j} turns from x towards y.
        Default: a force on every DOF.
    outputs : str, pair, mapping, or a list of them, optional
        The motions to report: a DOF, a pair (a, b) for q_a − q_b, or a mapping from DOFs to
        weights. Default: every DOF.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.
        With named forces, it is the direction of `force_transmissibility`.
    method : str, default "auto"
        "auto" uses modes where they pay, or a reduced model on which the outputs have converged.
        "direct" factorises the whole model at each frequency.

    Returns
    -------
    FrequencyResponse
        Receptance, mobility, accelerance and transmissibility, as (output, input, frequency),
        and force transmissibility, as (input, frequency).

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> abs(dp.frequency_response(oscillator, omega=[0, 2]).receptance[0, 0]).round(4).tolist()
    [0.25, 1.25]
    """
    require_choice(method, "method", METHODS)
    full = full_model(system)
    wanted = resolve_outputs(full, outputs)
    is_shaken = any(isinstance(one, str) and one == GROUND for one in as_outputs(inputs))
    shaking = influence if is_shaken or inputs is None else None
    excitation, phases = harmonic_inputs(full, inputs, shaking)
    direction = None if is_shaken or influence is None else dof_table(full).influence(influence)
    if is_given := omega is not None or frequency_hz is not None:
        lines = angular_frequencies(omega=omega, frequency_hz=frequency_hz)
    else:
        lines = resolving_grid(system)
        warn_of_false_peaks(system, lines)
    if lines.any():  # 0 Hz is in no table, and is the law at rest
        require_tables_cover(system, lines[lines > 0].min(), lines.max())
    response = respond_at(
        system, lines, excitation, wanted, method, is_only_use=is_given, phases=phases
    )
    if is_shaken:
        return response
    transmitted = Transmitted(system, lines, excitation.loads, phases, direction, method)
    return replace(response, _transmitted=transmitted)
