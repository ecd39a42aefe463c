"""Each analysis as a function of a `Job`, which returns its error over the allowed error."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import dashpot as dp
from dashpot._reduction.converge import must_reduce
from realistic.models import UNITS, Model, end
from realistic.reference import Reference

COUNT = 4  # modes
QUAKE = dp.Record(values=np.append(0, dp.example_record().values[300:700]), dt=0.01, unit="g")
ANALYSES = {}


@dataclass
class Job:
    model: Model
    system: dp.System

    @cached_property
    def exact(self):
        return Reference(self.model)

    @cached_property
    def tolerance(self):
        """What double precision leaves of the first mode, on these matrices."""
        shape = np.abs(self.exact.shapes[:, 0])
        return 1e-7 + 1e-14 * (shape @ abs(self.exact.K) @ shape) / self.exact.omega[0] ** 2

    @property
    def shaking(self):
        return {"influence": self.model.influence, "outputs": self.model.tip}

    @property
    def inertia(self):
        return -(self.model.M @ self.model.influence)

    @property
    def push(self):
        return np.eye(1, self.model.n, self.model.tip)[0]

    @cached_property
    def quake_history(self):
        samples = QUAKE.values * 9.80665 / UNITS[self.model.unit][0]
        return self.exact.history(self.inertia, samples, QUAKE.dt, self.model.tip)

    @cached_property
    def pulse(self):
        """Times that resolve the first mode, a smooth force, and the tip's history."""
        t = np.arange(600) * 0.02 / self.exact.omega[0]
        force = np.sin(np.pi * np.minimum(t / t[300], 1)) ** 4
        return t, force, self.exact.history(self.push, force, t[1], self.model.tip)

    @property
    def place(self):
        return self.model.places[0][0], end(self.model.places[0][1])

    def with_dampers(self, dampers):
        return Reference(replace(self.model, dampers=[*self.model.dampers, *dampers]))

    def miss(self, found, expected, allowed=0.0, result=None):
        """A result that was reduced without being asked may be off by the reduction's goal."""
        if np.max(getattr(result, "error_estimate", 0.0)):
            allowed = max(allowed, 1e-4 if must_reduce(self.system) else 1e-6)
        error = np.abs(np.asarray(found) - expected).max() / np.abs(expected).max()
        return error / (allowed + self.tolerance)

    def pole_miss(self, poles, allowed=0.0):
        """Whether the slowest oscillating poles are among these."""
        expected = self.exact.oscillating[:2]
        return self.miss(poles[np.abs(poles - expected[:, None]).argmin(1)], expected, allowed)


def analysis(applies=lambda job: True):
    def listed(function):
        ANALYSES[function.__name__] = function, applies
        return function

    return listed


def is_symmetric(job):
    return job.exact.is_symmetric


def is_stable(job):
    return job.exact.is_stable


def is_frame(job):
    return job.model.plain is None


def has_only_pairs(job):
    """A brace adds a pole that belongs to no oscillator."""
    return not job.model.braces


def oscillator_poles(system):
    d, stiffness = system.C.diagonal(), system.K.diagonal()
    return -d / 2 + np.sqrt(d**2 / 4 - stiffness + 0j)


@analysis(is_symmetric)
def real_modes(job):
    return job.miss(dp.real_modes(job.system, count=COUNT).omega, job.exact.omega[:COUNT])


@analysis()
def oscillating_modes(job):
    modes = dp.complex_modes(job.system, count=COUNT, oscillating=True)
    return job.miss(modes.poles[modes.poles.imag > 0], job.exact.oscillating[:COUNT])


@analysis()
def modes_in_a_band(job):
    top = np.abs(job.exact.oscillating[1:3]).mean()
    modes = dp.complex_modes(job.system, max_omega=top)
    return job.miss(modes.poles[modes.poles.imag > 0], job.exact.oscillating[:2])


@analysis(lambda job: job.model.n <= 2000)
def all_modes(job):
    modes = dp.complex_modes(job.system)
    is_right = ("unstable" in modes.kind) != job.exact.is_stable
    return job.pole_miss(modes.poles) if is_right else np.inf


@analysis()
def verdict(job):
    expected = not job.model.dampers if is_frame(job) else None
    return 0.0 if dp.classify_damping(job.system).is_classical is expected else np.inf


@analysis(is_stable)
def earthquake(job):
    result = dp.time_response(job.system, ground=QUAKE, **job.shaking)
    return job.miss(result.displacement[0], job.quake_history, result=result)


def pushed(job, method, allowed):
    t, force, expected = job.pulse
    tip = job.model.tip
    result = dp.time_response(job.system, t, force={tip: force}, outputs=tip, method=method)
    return job.miss(result.displacement[0], expected, allowed, result)


@analysis()
def force(job):
    return pushed(job, "exact", 0.0)


@analysis()
def newmark(job):
    return pushed(job, "newmark", 2e-3)


@analysis(has_only_pairs)
def variational(job):
    return pushed(job, "variational", 1e-2)


@analysis(is_stable)
def peaks(job):
    result = dp.peak_responses(job.system, [QUAKE], **job.shaking)
    return job.miss(result.displacement, np.abs(job.quake_history).max(), result=result)


@analysis(is_stable)
def study(job):
    result = dp.study(job.system, QUAKE, **job.shaking)
    return job.miss(result.displacement, np.abs(job.quake_history).max(), result=result)


def band(job, n_lines=150):
    return job.exact.omega[0] * np.linspace(0.11, 7.3, n_lines)


@analysis()
def sweep(job):
    omega, tip = band(job), job.model.tip
    result = dp.frequency_response(job.system, omega=omega, inputs=tip, outputs=tip)
    return job.miss(result.receptance[0, 0], job.exact.receptance(job.push, tip, omega), 0, result)


@analysis()
def direct_sweep(job):
    omega = band(job, 5)
    options = {"omega": omega, "inputs": "ground", "method": "direct"}
    result = dp.frequency_response(job.system, **options, **job.shaking)
    expected = job.exact.receptance(job.inertia, job.model.tip, omega)
    return job.miss(result.receptance[0, 0], expected, 1e-4 * (job.model.n > 2000))


def is_resolved(job):
    """Whether the reference can tell how much damping every mode has."""
    return (job.exact.eigen[0].real < -1e-8 * np.abs(job.exact.eigen[0])).all()


# With dampers alone, a large frame has hundreds of modes whose RMS no double can decide.
@analysis(lambda job: is_stable(job) and (job.model.n <= 2000 or is_resolved(job)))
def random(job):
    result = dp.random_response(job.system, psd=1.0, inputs="ground", **job.shaking)
    found = {0: result.rms_displacement}
    allowed = 1e-5 if is_resolved(job) else 1e-3  # the reference leaves such modes out
    if is_frame(job) and is_resolved(job):
        found[2] = result.rms_absolute_acceleration
    return max(
        job.miss(value, job.exact.rms(job.inertia, job.model.tip, order), allowed, result)
        for order, value in found.items()
    )


@analysis(lambda job: job.model.n <= 700)
def state_space(job):
    space, omega = dp.state_space(job.system, inputs="ground", **job.shaking), band(job, 3)
    unit = np.eye(len(space.A))
    found = [space.C @ np.linalg.solve(1j * w * unit - space.A, space.B) + space.D for w in omega]
    rounding = 1e-15 * (job.exact.omega[-1] / job.exact.omega[0]) ** 2  # of M⁻¹K itself
    expected = job.exact.receptance(job.inertia, job.model.tip, omega)
    return job.miss(np.ravel(found), expected, rounding)


@analysis(lambda job: job.model.n > 100)
def reduce(job):
    omega, tip = np.linspace(0.11 * job.exact.omega[0], job.exact.omega[3], 20), job.model.tip
    small = dp.reduce(job.system, count=30, inputs=tip)
    result = dp.frequency_response(small, omega=omega, inputs=tip, outputs=tip)
    expected = job.exact.receptance(job.push, tip, omega)
    return job.miss(result.receptance[0, 0], expected, result.error_estimate)


@analysis(has_only_pairs)
def decouple(job):
    with warnings.catch_warnings():
        if (job.exact.eigen[0].imag == 0).any():  # a large model may lack an overdamped mode
            warnings.filterwarnings("ignore", ".* of this large system cannot be made")
        return job.pole_miss(oscillator_poles(dp.decouple(job.system).system))


def first_mode_motion(job):
    """Two states of a free motion in the slowest oscillating pole, with their times."""
    poles, vectors, _ = job.exact.eigen
    at = np.abs(poles - job.exact.oscillating[0]).argmin()
    t = np.array([0.0, 1.0]) / abs(poles[at])
    q = (job.exact.state[2] @ vectors[:, at])[:, None] * np.exp(poles[at] * t)
    return q.real, (poles[at] * q).real, t


@analysis(has_only_pairs)
def invariant(job):
    values = dp.invariant(job.system, count=COUNT).per_mode(*first_mode_motion(job))
    start, later = values[np.nanargmax(np.abs(values[:, 0]))]
    return job.miss(later, start, 1e-6)


@analysis(has_only_pairs)
def lagrangian(job):
    """At rest in y = 1, each oscillator's L is d²/4 − λ/2."""
    L = dp.lagrangian(job.system, form="decoupled", count=COUNT)
    unit, pole = np.eye(len(L.dofs)), job.exact.oscillating[0]
    values, expected = L(unit, 0 * unit, np.zeros(len(unit))), pole.real**2 - abs(pole) ** 2 / 2
    return job.miss(values[np.abs(values - expected).argmin()], expected)


@analysis(lambda job: is_frame(job) and has_only_pairs(job))
def equivalent(job):
    twin = dp.equivalent(job.system).system
    return job.pole_miss(dp.complex_modes(twin, count=COUNT, oscillating=True).poles, 1e-6)


@analysis(lambda job: is_frame(job) and has_only_pairs(job))
def shortcut(job):
    """Its first mode has the undamped frequency, and the diagonal term of ΦᵀCΦ."""
    exact, shape = job.exact, job.exact.shapes[:, 0]
    rate = shape @ exact.C @ shape + exact.modal_rates[0]
    twin = dp.classical_approximation(job.system)
    comparison = dp.compare(job.system, twin, count=COUNT, **job.shaking)
    at = np.abs(comparison.other_omega - exact.omega[0]).argmin()
    found = 2 * comparison.other_zeta[at] * comparison.other_omega[at]
    return job.miss(found + 1e-3 * exact.omega[0], rate + 1e-3 * exact.omega[0], 1e-6)  # ζ may be 0


@analysis()
def sensitivity(job):
    """A damper moves a pole s by −s times the residue there of its own receptance."""
    poles, stroke = job.exact.eigen[0], np.eye(1, job.model.n, job.place[0])[0]
    rates = dp.pole_sensitivities(job.system, [job.place], count=2 * COUNT)
    at = np.abs(poles - job.exact.oscillating[:2, None]).argmin(axis=1)
    found = rates.d_poles[np.abs(rates.modes.poles - poles[at, None]).argmin(axis=1), 0]
    return job.miss(found, -poles[at] * job.exact.residues(stroke, job.place[0])[at], 1e-5)


@analysis(lambda job: job.model.n <= 700)
def paths(job):
    a, b = job.model.places[0]
    c = job.exact.omega[0] * job.model.M.diagonal()[a]
    others = [damper for damper in job.model.dampers if damper[:2] != (a, b)]
    expected = Reference(replace(job.model, dampers=[*others, (a, b, c)])).oscillating[0]
    result = dp.pole_paths(job.system, job.place, c=[0, c / 2, c], count=12)
    poles = result.poles[:, 0, -1]
    return job.miss(poles[np.nanargmin(np.abs(poles - expected))], expected, result=result)


@analysis(lambda job: is_stable(job) and job.model.n <= (700 if is_frame(job) else 130))
def design(job):
    """The value must be that of the dampers which are returned, and no worse than an even share."""
    places = job.model.places[:3]
    budget = job.exact.omega[0] * job.model.M.diagonal()[places[0][0]] * 5
    locations = [(a, end(b)) for a, b in places]
    options = {"budget": budget, "objective": "rms", "restarts": 0}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No damper at these locations")  # checked below
        result = dp.optimize_dampers(job.system, locations, **options, **job.shaking)
    built = job.with_dampers([(*place, c) for place, c in zip(places, result.c, strict=True)])
    rivals = [result.uniform_value]
    for place in places * (not result.c.any()):
        rivals.append(job.with_dampers([(*place, budget / 100)]).rms(job.inertia, job.model.tip))
    if result.value > min(rivals) * (1 + 1e-6):
        return np.inf
    return job.miss(result.value, built.rms(job.inertia, job.model.tip), 1e-4)


@analysis(is_stable)
def absorber(job):
    """Its value by a direct solve, with the absorber as a dynamic stiffness at the tip."""
    tip, first = job.model.tip, job.exact.omega[0]
    mass = 0.01 * abs(job.inertia.sum())
    band_hz = np.array([0.5, 1.6]) * first / (2 * np.pi)
    result = dp.tune_absorber(job.system, tip, mass=mass, band_hz=tuple(band_hz))
    omega = 2 * np.pi * np.linspace(*band_hz, 3000)
    link, inertia = result.k + 1j * omega * result.c, -mass * omega**2
    stiffness = 1 / job.exact.receptance(job.push, tip, omega) + link * inertia / (link + inertia)
    return job.miss(result.value, np.abs(1 / stiffness).max(), 1e-3)
