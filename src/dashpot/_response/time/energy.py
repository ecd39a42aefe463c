"""Where the energy goes. Every term is integrated on its own, so their sum is a real check."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dashpot._linalg.arrays import Array, Matrix, column_dots, padded, read_only
from dashpot._linalg.pencil import LowRank
from dashpot._messages import argument, warn
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.system import analysis, damper_labels
from dashpot._response.time.devices.stepper import DeviceStepper
from dashpot._response.time.steppers.base import Stepper, require_finite
from dashpot._response.time.steppers.exact import RealizedStepper
from dashpot._response.time.steppers.variational import VariationalStepper
from dashpot._table import Table, Tabular, figure

_CLOSED = 1e-11
_ROUNDING_UP_TO = 1e-8
_WARN_ABOVE = 1e-6
_COARSE = 1e-2  # for the variational method, whose balance closes only to O(h²)
_MAX_PANELS = 4096
_MAX_WORK = 2e8  # panels × steps × states


@dataclass(frozen=True, eq=False, repr=False)
class EnergyBalance(Tabular):
    """initial + input = kinetic + strain + Σ dampers + other, at each time.

    `dampers` is (damper, time). `other` is the work against the remaining damping, the materials
    and any skew part of M or K. Under ground motion all terms are those of the relative motion.
    `strain` includes what materials, braces, yielding springs and gaps store.
    `residual` is the largest imbalance as a share of the largest term.
    """

    t: Array
    input: Array
    kinetic: Array
    strain: Array
    dampers: Array
    other: Array
    damper_labels: tuple[str, ...]
    residual: float

    _FIELDS = ("t", "input", "kinetic", "strain", "dampers", "other", "damper_labels", "residual")

    @property
    def initial(self) -> float:
        """The kinetic and strain energy at the first time."""
        return float(self.kinetic[0] + self.strain[0])

    @property
    def dissipated(self) -> Array:
        """The work against all damping."""
        return np.asarray(self.dampers.sum(axis=0) + self.other)

    def _table(self) -> Table:
        names = ["input", "kinetic", "strain", *(f"damper {name}" for name in self.damper_labels)]
        rows = np.vstack([self.input, self.kinetic, self.strain, self.dampers, self.other])
        columns = {"energy": [*names, "other"], "largest": rows.max(axis=1), "final": rows[:, -1]}
        note = f"Initial energy {figure(self.initial)}. The balance closes to {self.residual:.1e}."
        return Table("Energy balance", columns, (note,))


@dataclass(frozen=True)
class _Terms:
    """The model in the coordinates of the motion. Motions are columns, one for each time."""

    M: Matrix
    K: Matrix
    other_damping: Callable[[Array], Array]
    dampers: LowRank
    patterns: Matrix
    is_symmetric: bool  # M and K

    def stored(self, q: Array, v: Array) -> Array:
        return np.array([column_dots(v, self.M @ v) / 2, column_dots(q, self.K @ q) / 2])

    def powers(self, histories: Array, v: Array, q: Array | None, a: Array | None) -> Array:
        """Rows: the input, each damper, the other. Only unsymmetric M and K need q and a."""
        resisting = self.other_damping(v)
        if not self.is_symmetric:
            resisting = resisting + (self.M @ a - self.M.T @ a + self.K @ q - self.K.T @ q) / 2
        dampers = self.dampers.coefficients[:, None] * (self.dampers.directions.T @ v) ** 2
        supplied = column_dots(histories.T, self.patterns.T @ v)
        return np.vstack([supplied, dampers, column_dots(v, resisting)])


def energy_balance(stepper: Stepper, t: Array, labels: tuple[str, ...]) -> EnergyBalance:
    """Integrate the exact motion within each step; for a discrete one, take each step's means."""
    if isinstance(stepper, DeviceStepper):  # it was halved until the balance closed
        return _with_devices(stepper, t, labels)
    with np.errstate(all="ignore"):
        if isinstance(stepper, RealizedStepper) and stepper.is_exact:
            balance = _refined_balance(stepper, t)
        else:
            balance = _balance(stepper, t, *_midpoint_flows(stepper))
    if isinstance(stepper, VariationalStepper):
        if balance.residual > _COARSE:
            warn(
                f"The energy balance closes only to {balance.residual:.1e}. That of the "
                "variational method closes as the square of the step, unless a load on a "
                f"constraint gives impulses. Take shorter steps, or {argument('method', 'exact')}."
            )
    elif balance.residual > _WARN_ABOVE:
        warn(
            f"The energy balance closes only to {balance.residual:.1e}: the motion within a step "
            "is too fast to integrate, or a load on a constraint gives impulses. "
            "Take shorter steps."
        )
    return balance


def _balance(stepper: Stepper, t: Array, stored: list[Array], flows: list[Array]) -> EnergyBalance:
    start = np.zeros((len(stepper.system.dampers) + 2, 1))
    rows = np.vstack([np.hstack(stored), np.hstack([start, *flows]).cumsum(axis=1)])
    return _from_rows(stepper, t, rows, damper_labels(stepper.system))


def _from_rows(stepper: Stepper, t: Array, rows: Array, labels: tuple[str, ...]) -> EnergyBalance:
    """The rows are the kinetic and strain energy, the input, each damper and the other."""
    require_finite(rows.T, stepper.loads.times, "energy")
    imbalance = rows[:2].sum(axis=0) - rows[:2, 0].sum() - rows[2] + rows[3:].sum(axis=0)
    residual = float(np.abs(imbalance).max() / (np.abs(rows).max() or 1.0))
    rows = read_only(rows if stepper.loads.shown is None else rows[:, stepper.loads.shown])
    return EnergyBalance(t, rows[2], rows[0], rows[1], rows[3:-1], rows[-1], labels, residual)


def _with_devices(stepper: DeviceStepper, t: Array, labels: tuple[str, ...]) -> EnergyBalance:
    """The structure's steps are exact, so its own damping takes just what its balance leaves."""
    laws, terms = stepper.laws, _physical_terms(stepper)
    motions = (np.vsplit(chunk.T, 2) for chunk in stepper.chunks(stepper.state_probes()))
    kinetic, strain = np.hstack([terms.stored(*motion) for motion in motions])
    ends = np.cumsum([len(laws), stepper.run.histories.shape[1]])
    on_devices, by_loads, squares = np.split(stepper.work.T, ends)
    dampers, supplied = np.empty((len(labels), len(kinetic))), by_loads.sum(axis=0)
    dashpots = terms.dampers.coefficients[:, None] * squares
    dampers[laws.positions] = laws.dissipated_energy(stepper.samples, on_devices.T).T
    dampers[np.setdiff1d(np.arange(len(labels)), laws.positions)] = dashpots
    other = supplied + kinetic[0] + strain[0] - kinetic - strain
    other -= on_devices.sum(axis=0) + dashpots.sum(axis=0)
    other *= not terms.is_symmetric or terms.other_damping(np.eye(stepper.system.n_dofs)).any()
    strain += laws.stored_energy(stepper.samples).sum(axis=1)
    return _from_rows(stepper, t, np.vstack([kinetic, strain, supplied, dampers, other]), labels)


def _physical_terms(stepper: Stepper) -> _Terms:
    pencil, count = analysis(stepper.system).pencil, len(stepper.system.dampers)
    own, rest = pencil.dampers[:count], replace(pencil, dampers=pencil.dampers[count:])
    patterns = stepper.loads.patterns
    return _Terms(
        pencil.M, pencil.K, lambda v: rest.products(v)[1], own, patterns, pencil.has_real_modes
    )


def _frame_terms(stepper: RealizedStepper, size: int) -> _Terms:
    """On the first coordinates. Any others are a material's inner nodes, with a damper each."""
    terms, frame = _physical_terms(stepper), stepper.model.frame
    if (form := frame.form) is None:
        return terms
    count = np.count_nonzero(terms.dampers.coefficients)
    others = slice(count, len(form.signs) - (len(form.mass) - size))
    shared = LowRank(form.coupling[:size, others], form.signs[others])
    rest = sparse.diags_array(form.damping[:size])
    rest = rest if form.rest is None else rest + form.rest[:size, :size]
    own = LowRank(frame.project(terms.dampers.directions)[:size], terms.dampers.coefficients)
    patterns = frame.project(terms.patterns)[:size]
    return _Terms(frame.M, frame.K, lambda v: rest @ v + shared.apply(v), own, patterns, True)


def _material_forces(stepper: RealizedStepper) -> Array | None:
    """Weights in the frame that read the inner nodes' force on each of the other coordinates."""
    if not isinstance(system := stepper.system, RelaxedSystem) or stepper.model.opening is None:
        return None
    strokes, moduli, _ = system.terms
    size = system.source.n_dofs
    forces = stepper.model.frame.project(padded(strokes, system.n_dofs))[:size] * np.sqrt(moduli)
    return np.vstack([np.zeros((size, size)), forces.T])


def _midpoint_flows(stepper: Stepper) -> tuple[list[Array], list[Array]]:
    """With these means the balance of the trapezoidal rule is an identity."""
    terms, loads = _physical_terms(stepper), stepper.loads
    chunks = stepper.chunks(stepper.state_probes())
    state, first = next(chunks), 0
    stored, flows = [terms.stored(*np.vsplit(state.T, 2))], []
    for chunk in chunks:
        q, v = np.vsplit(np.vstack([state[-1], chunk]).T, 2)
        state, stop = chunk, first + len(chunk)
        h = loads.steps[first:stop]
        mean_load = (loads.histories[first:stop] + loads.histories[first + 1 : stop + 1]) / 2
        mean_q = (q[:, 1:] + q[:, :-1]) / 2
        flows.append(h * terms.powers(mean_load, np.diff(q) / h, mean_q, np.diff(v) / h))
        stored.append(terms.stored(q[:, 1:], v[:, 1:]))
        first = stop
    return stored, flows


def _refined_balance(stepper: RealizedStepper, t: Array) -> EnergyBalance:
    """Gauss rules on more and more panels, until the balance closes or every pole is resolved."""
    poles = stepper.model.all_poles * stepper.loads.steps.max(initial=0.0)
    fastest = np.abs(poles).max(initial=0.0)
    n_nodes = 4 if fastest < 0.1 else 7 if fastest < 1 else 12
    enough = np.abs(poles[poles.real > -30]).max(initial=0.0) / 3
    enough = max(enough, np.abs(poles.imag).max(initial=0.0) / 3)
    affordable = min(_MAX_PANELS, _MAX_WORK / (len(stepper.loads.times) * (len(poles) + 1)))
    if isinstance(stepper.system, RelaxedSystem):  # each reading is then of many coordinates
        affordable /= 1 + stepper.system.source.n_dofs / 4
    panels, before = 1, np.inf
    while True:
        rule = _gauss_rule(panels, n_nodes, -poles.real.min(initial=0.0))
        balance = _balance(stepper, t, *_exact_flows(stepper, *rule))
        # What is left once more panels stop helping is rounding, as of very stiff links.
        is_rounding = before / 2 < balance.residual <= _ROUNDING_UP_TO
        if balance.residual <= _CLOSED or is_rounding or panels >= min(enough, affordable / 4):
            return balance
        panels, before = min(4 * panels, int(enough) + 1), balance.residual


def _gauss_rule(panels: int, n_nodes: int, decay: float) -> tuple[Array, Array]:
    """Nodes and weights on (0, 1). Panels shrink towards 0, where each kink starts fast decays."""
    levels = int(np.clip(np.ceil(np.log(max(decay / panels, 1) / 3) / np.log(3)), 0, 40))
    edges = np.concatenate([[0], 3.0 ** np.arange(-levels, 0), np.arange(1, panels + 1)]) / panels
    nodes, weights = np.polynomial.legendre.leggauss(n_nodes)
    half = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()


def _exact_flows(
    stepper: RealizedStepper, nodes: Array, weights: Array
) -> tuple[list[Array], list[Array]]:
    # A material loses the work on it that its nodes do not store, which needs far fewer readings.
    loads, forces = stepper.loads, _material_forces(stepper)
    identity = np.eye(stepper.system.n_dofs)
    size = len(identity) if forces is None else forces.shape[1]
    terms = _frame_terms(stepper, size)
    q_of, v_of, a_of = (stepper.readout([(order, identity)]) for order in range(3))
    moving = v_of if forces is None else stepper.readout([(1, identity[:, :size]), (0, forces)])
    sample = stepper.first_state[None], loads.histories[:1], loads.slopes(0, 1)
    stored, flows = [terms.stored(q := q_of(*sample).T, v_of(*sample).T)], []
    held = column_dots(q[size:], q[size:]) / 2
    for first, stop, states in stepper.states():
        h, slopes = loads.steps[first:stop], loads.slopes(first + 1, stop + 1)
        before = loads.histories[first:stop]
        sample = states[1:], loads.histories[first + 1 : stop + 1], slopes
        stored.append(terms.stored(q := q_of(*sample).T, v_of(*sample).T))
        held = np.append(held[-1], column_dots(q[size:], q[size:]) / 2)
        flow = np.zeros((len(terms.dampers) + 2, len(h)))
        for node, weight in zip(nodes, weights, strict=True):
            rules = stepper.rules(node * (h if loads.step is None else h[:1]))
            now = before + node * h[:, None] * slopes
            sample = stepper.advanced(rules, states[:-1], before, now), now, slopes
            skew = (None, None) if terms.is_symmetric else (q_of(*sample).T, a_of(*sample).T)
            v, force = np.vsplit(moving(*sample).T, [size])
            flow += weight * terms.powers(now, v, *skew)
            flow[-1] += weight * column_dots(v[: len(force)], force)
        flows.append(h * flow)
        flows[-1][-1] -= np.diff(held)
    return stored, flows
