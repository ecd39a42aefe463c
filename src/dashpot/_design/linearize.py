"""The linear system that moves about as far as a nonlinear one, under a given ground motion."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from dashpot._design.added_parts import damping_without, stiffness_without
from dashpot._design.comparison.peaks import PeakErrors, peak_errors
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense
from dashpot._linalg.kernels.devices import bouc_wen
from dashpot._linalg.pencil import LowRank
from dashpot._messages import advice, collected_warnings, warn, warns_once
from dashpot._model.devices.labels import distinct_labels
from dashpot._model.devices.scope import has_nonlinear_devices
from dashpot._model.dofs import Influence
from dashpot._model.elements import Damper, Device, Gap, Spring, YieldingSpring, is_nonlinear
from dashpot._model.excitation import ground_influence
from dashpot._model.ground.motion import Motion, as_motions, has_single
from dashpot._model.outputs import damper_directions
from dashpot._model.system import (
    System,
    analysis,
    is_translation,
    require_system,
    system_from,
)
from dashpot._modes.real import liveliest_dofs
from dashpot._response.time.history import quantities_of
from dashpot._response.time.peaks import PeakResponses, peaks_of
from dashpot._response.time.suite import peak_responses
from dashpot._table import Table

_COMPARED = ("displacement", "drift", "absolute_acceleration", "base_shear", "damper_force")
_MODES_SHOWN = 6  # of a large model, whose liveliest DOFs are compared
_SETTLED = 1e-3  # change in each device's amplitudes
_MOST_ITERATIONS = 100
_STILL = 1e-3  # of the largest amplitude: a device that moves less is judged against that
_FAR = 0.1  # of a quantity's largest peak


class LinearizedSystem(System):
    """The linear system that `linearize` makes. Printing it shows how far it can be trusted.

    `peak_errors` maps each quantity to its peaks in the nonlinear model (the reference) and in
    this one. `error_estimate` is the largest difference, as a share of a quantity's largest peak.
    """

    peak_errors: Mapping[str, PeakErrors]
    error_estimate: float
    _stand_ins: Table

    def __init__(self, system: System, errors: Mapping[str, PeakErrors], stand_ins: Table) -> None:
        worst = max(abs(_worst(one)[1]) for one in errors.values())
        # The title takes the error along, into plots and saved files.
        title = f"{system.title or 'Model'}, linearized (peaks off by up to {worst:.0%})"
        own = {"title": title, "peak_errors": errors, "error_estimate": worst}
        vars(self).update(system.__getstate__(), **own, _stand_ins=stand_ins)

    def __repr__(self) -> str:
        return f"<LinearizedSystem: {self.n_dofs} DOFs, peaks off by {self.error_estimate:.0%}>"

    def __str__(self) -> str:
        return "\n\n".join(map(str, linearization_tables(self)))


@warns_once()
def linearize(
    system: System, *, ground: Motion | Iterable[Motion], influence: Influence | None = None
) -> System:
    """Find the equivalent linear system under a ground motion, and how far off its peaks are.

    Each nonlinear device becomes the spring and the damper that have its peak force and its energy
    in a cycle, at the amplitude that it has in the linear system. That is iterated until it holds.
    Materials keep their laws, which act on none of the new springs.

    Parameters
    ----------
    system : System
        The model.
    ground : Record or GroundMotion, or a list of them
        The motion. Of several, the mean peaks count.
    influence : str, array or mapping, optional
        How far each DOF moves with the ground: "x", "y" or "z" for node:component labels, or a
        weight for each DOF. Default: "all" alike, with a warning if that may be no translation.

    Returns
    -------
    System
        A `LinearizedSystem`, with a warning if a peak is off by over 10%. A linear system comes
        back unchanged.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[1e5], stiffnesses=[1.6e7])
    >>> frame = frame.replace(dampers=[dp.Damper("floor1", c=2e5, exponent=0.9)])
    >>> linear = dp.linearize(frame, ground=dp.example_record())
    >>> linear.dampers[0].exponent, linear.error_estimate < 0.05
    (1.0, True)
    """
    records = as_motions(ground)
    if not has_nonlinear_devices(require_system(system)):
        return system
    along = ground_influence(system, influence) if has_single(records) else influence
    outputs = [system.dofs[at] for at in np.flatnonzero(system.M.diagonal()).tolist()]
    if analysis(system).is_large:
        outputs = liveliest_dofs(system, _MODES_SHOWN)

    def peaks(model: System) -> PeakResponses:
        return peak_responses(model, records, influence=along, outputs=outputs)

    true = peaks(system)
    if not true.damper_velocity.any():
        raise ModelError("This ground motion does not move the devices, so it gives no amplitudes.")
    amplitudes = _amplitudes(true)
    is_moved = np.array([is_nonlinear(one) for one in system.dampers])
    gains, before = np.ones(amplitudes.shape), np.zeros(amplitudes.shape)
    for _ in range(_MOST_ITERATIONS):
        with collected_warnings() as warnings:
            linear, stand_ins = _linear_at(system, amplitudes)
            found = peaks(linear)
        reached = _amplitudes(found)
        floors = _STILL * reached.max(axis=1, keepdims=True)
        miss = (np.abs(reached - amplitudes) / np.maximum(reached, floors))[:, is_moved].max()
        if miss <= _SETTLED:
            break
        # A longer step for an amplitude that keeps its course, and a shorter one if it swings.
        step = np.log(reached / amplitudes)
        gains = np.where(step * before < 0, gains / 2, np.minimum(1.3 * gains, 2.0))
        amplitudes, before = amplitudes * np.exp(np.clip(gains * step, -2, 2)), step
    else:
        warnings.append(
            f"The linear system does not settle: its devices' amplitudes still change by "
            f"{miss:.1%} in an iteration. This is the last one."
        )
    result = LinearizedSystem(linear, _compared(true, found), stand_ins)
    warn(*warnings)
    if result.error_estimate > _FAR:
        worst = {name: _worst(errors)[1] for name, errors in result.peak_errors.items()}
        off = ", ".join(
            f"{name} {share:+.0%}" for name, share in worst.items() if abs(share) > _FAR
        )
        way = advice(
            "peak_responses on the nonlinear model", "'dashpot respond' or 'dashpot study'"
        )
        warn(
            f"The equivalent linear system is off, as shares of the largest peaks: {off}. Use it "
            f"for periods and damping ratios, and take design peaks from {way}."
        )
    return result


def linearization_tables(system: LinearizedSystem) -> tuple[Table, Table]:
    """What stands for each device, and the worst peak of each quantity."""
    rows = []
    for name, errors in system.peak_errors.items():
        at, share = _worst(errors)
        peaks = errors.reference[at], errors.other[at]
        rows.append((name, errors.labels[at], *peaks, 100 * share))
    names = "quantity", "where", "nonlinear", "linear", "error_percent"
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    return system._stand_ins, Table(
        "Peaks where the two differ most, as shares of the largest peak", columns
    )


def _worst(errors: PeakErrors) -> tuple[int, float]:
    """The row that differs most, and its difference as a share of the largest peak."""
    shares = (errors.other - errors.reference) / (errors.reference.max() or 1.0)
    at = int(np.abs(shares).argmax())
    return at, float(shares[at])


def _amplitudes(peaks: PeakResponses) -> Array:
    """Rows of each device's stroke and velocity. One that stands still gets a trace of both."""
    both = np.array([peaks.damper_stroke, peaks.damper_velocity]).mean(axis=2)
    return np.asarray(np.maximum(both, 1e-6 * both.max(axis=1, keepdims=True) + 1e-30))


def _compared(true: PeakResponses, found: PeakResponses) -> dict[str, PeakErrors]:
    """The rows that both have. A spring's force has gone into K, so it is not among them."""
    errors = {}
    for name in (name for name in _COMPARED if name in quantities_of(true).names):
        labels, theirs = (quantities_of(peaks).labels(name) for peaks in (true, found))
        rows = [at for at, label in enumerate(labels) if label in theirs]
        if kept := tuple(labels[at] for at in rows):
            other = peaks_of(found, name)[[theirs.index(label) for label in kept]]
            errors[name] = peak_errors(
                name, kept, peaks_of(true, name)[rows].mean(1), other.mean(1)
            )
    return errors


def _linear_at(system: System, amplitudes: Array) -> tuple[System, Table]:
    """The model with a spring and a damper for each device, and a table of those."""
    devices, labels = system.dampers, distinct_labels(system.dampers)
    k, c = np.array([_equivalent(*one) for one in zip(devices, *amplitudes, strict=True)]).T
    springs = [Spring(one.a, one.b, k=size) for one, size in zip(devices, k, strict=True) if size]
    dampers = [
        replace(one, c=size, exponent=1.0, name=name)
        if isinstance(one, Damper)
        else Damper(one.a, one.b, c=size, name=f"{name} (viscous part)")
        for one, size, name in zip(devices, c, labels, strict=True)
    ]
    added = LowRank(damper_directions(system), k).matrix()
    K, materials, origin = stiffness_without(system, springs)
    damping, plain = damping_without(system, springs, "To linearize it")
    linear = system_from(
        replace(
            origin,
            translates=is_translation(system),
            digits=analysis(system).rounding.suspected_digits,
        ),
        M=system.M,
        K=K + (added if sparse.issparse(K) else dense(added)),
        C=plain,
        damping=damping,
        dampers=dampers,
        materials=materials,
        dofs=system.dofs,
        length_unit=system.length_unit,
        precision=system.precision,
        title=system.title,
    )
    rows = np.flatnonzero([is_nonlinear(one) for one in devices])
    columns = {"device": np.array(labels), "k": k, "c": c}
    columns |= dict(zip(("stroke", "velocity"), amplitudes, strict=True))
    shown = {name: values[rows] for name, values in columns.items()}
    return linear, Table("Equivalent springs and dampers, and their amplitudes", shown)


def _equivalent(device: Device, stroke: float, velocity: float) -> Sequence[float]:
    """The secant stiffness, and the c that dissipates as much in a cycle of these amplitudes."""
    if isinstance(device, Damper):
        alpha = device.exponent
        cycle = 2 ** (2 + alpha) * math.gamma(1 + alpha / 2) ** 2 / math.gamma(2 + alpha) / math.pi
        return 0.0, device.c if alpha == 1 else device.c * cycle * velocity ** (alpha - 1)
    if isinstance(device, Gap):
        return device.k * max(1 - device.gap / stroke, 0.0), 0.0
    reach, strength = (
        device.k * stroke / device.yield_force,
        (1 - device.hardening) * device.yield_force,
    )
    top, area = _loop(device, reach)
    energy = strength * area * stroke / reach
    return device.hardening * device.k + strength * top / stroke, energy / (
        math.pi * stroke * velocity
    )


def _loop(spring: YieldingSpring, reach: float) -> tuple[float, float]:
    """The top and the area of z's steady loop between ±reach, in yield displacements."""
    if (n := spring.sharpness) is None:
        return min(reach, 1.0), 4 * max(reach - 1, 0.0)
    from scipy.optimize import brentq

    top = brentq(lambda z: bouc_wen(-z, 2 * reach, n)[0] - z, 0.0, 1.0 + 1e-9)
    # Unloading is straight. Loading rounds off within a few yield displacements, and is then flat.
    rounded = min(2 * reach - top, 1 + 12 / n)
    nodes, weights = np.polynomial.legendre.leggauss(24)
    curve = weights @ [bouc_wen(0.0, rounded * (x + 1) / 2, n)[0] for x in nodes] * rounded / 2
    return top, max(2 * (curve + top * (2 * reach - top - rounded)) - top**2, 0.0)
