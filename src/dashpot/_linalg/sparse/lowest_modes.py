"""The lowest undamped modes of a sparse pencil, with their count confirmed by inertia."""

from dataclasses import dataclass

import numpy as np

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import EPS, Array, chains, column_dots, squared_modulus
from dashpot._linalg.backward_error import scaled_residuals
from dashpot._linalg.dense.undamped import leading_signs
from dashpot._linalg.factorising.factor import Factor
from dashpot._linalg.pencil import Pencil
from dashpot._linalg.sparse.damped_krylov import DampedKrylov, flexible_rates, is_held
from dashpot._linalg.sparse.subspace import Ritz, Subspace
from dashpot._linalg.tolerances import rounding_level
from dashpot._progress import progress

GUARD = 2  # modes past the wanted ones that must converge, so that none is about to overtake
_FIRST_BLOCK = 4
_STARTING_DAMPERS = 12  # with more, a series that starts from each of them costs too much
_WIDEST_BLOCK = 24
_DAMPED_BLOCK = 8  # wider blocks solve faster, but need more vectors
_NEARLY = 3e-9  # residual of Arnoldi's method at which the projected poles are nearly done
_MAX_ROUNDS = 40
_ROUNDS_PER_AIM = 3  # slow rounds that are worth another factorisation
_PATIENCE = 3  # rounds with no gain, after which rounding is taken to be the limit


def starts_from_dampers(pencil: Pencil) -> bool:
    """Whether a series of K⁻¹M can start from the deflection under every damper."""
    n_dampers = int(np.count_nonzero(pencil.dampers.coefficients))
    return pencil.plain is None and n_dampers <= _STARTING_DAMPERS


class Refinement:
    """Corrects a subspace by its residuals, until they meet their goals or stop falling."""

    def __init__(self, space: Subspace) -> None:
        self._space = space
        self._history: list[float] = []
        self._aimed: Factor | None = None

    def start(self, count: int, loads: Array | None = None) -> None:
        """Grow a Krylov basis that nearly holds `count` modes."""
        space = self._space
        n_random = 0 if space.size else _FIRST_BLOCK + min(count // 20, 8)
        width = n_random + (0 if loads is None else loads.shape[1])
        if width:
            space.grow(
                6 + -(-3 * count // max(width, _FIRST_BLOCK)), n_random=n_random, loads=loads
            )

    def start_damped(self, count: int | None, limit: float, oscillating: bool) -> None:
        """The same for any damping, until the poles that are wanted have nearly converged."""
        space = self._space
        width = _DAMPED_BLOCK + min((count or 0) // 50, 8)
        space.grow(0, n_random=width)
        if is_free := not is_held(space):
            space.grow(2, n_random=width)  # only this factor gives the rigid motions exactly
        space.n_random, rates = width, flexible_rates(space)
        rate = float(rates[0] if is_free else np.median(rates))
        forces = space.random_forces(width)
        krylov = DampedKrylov(space, forces, rate, is_shifted=is_free)
        growth = 8 * (count or 10) + 3 * width
        while krylov.grow(growth):
            poles, residuals = krylov.poles()
            is_listed = (np.abs(poles) <= limit) & ((poles.imag > 0) | (not oscillating))
            wanted = residuals[is_listed][:count]
            if wanted.max(initial=0.0) < _NEARLY or space.size > 12 * (len(wanted) + 2 * width):
                return
            growth = space.size // 12

    def widen(self, count: int, n_random: int) -> bool:
        """Start new random vectors, to find more copies of repeated modes."""
        self._history.clear()
        return (
            self._space.grow(6 + 2 * count // (self._space.n_random + n_random), n_random=n_random)
            > 0
        )

    def may_hide_copies(self, values: Array, count: int) -> bool:
        """A block start finds no more copies of a root than it has vectors."""
        is_tied = np.abs(np.diff(values)) <= 1e-5 * np.abs(values[1:])
        runs = [run for run in chains(is_tied) if run.stop < count]
        return any(run.stop - run.start >= self._space.n_random for run in runs)

    def correct(self, moduli: Array, vectors: Array, residuals: Array, is_guard: Array) -> bool:
        """Add corrections for the pairs that need them. False if none does, or none helps."""
        space, bounds = self._space, self._space.pencil.bounds
        moduli = np.maximum(moduli, space.shift)
        errors = scaled_residuals(bounds, moduli, vectors, residuals)
        m, c, k = bounds.T @ squared_modulus(vectors)
        # On a fine mesh K dwarfs the inertia, and a small backward error alone would say little.
        moving = moduli * (moduli * m + c)
        goals = np.clip(1e-8 * moving / (moving + k), 20 * EPS, 2e-12) * np.where(is_guard, 1e4, 1)
        behind = np.flatnonzero(errors > goals)[: 2 * _WIDEST_BLOCK]
        if not len(behind):
            return False
        self._history.append(float(np.log(np.maximum(errors / goals, 1)).sum()))
        is_stalled = len(self._history) > _PATIENCE and (
            self._history[-1] > min(self._history[:-_PATIENCE]) - 0.7
            and errors[~is_guard].max() < 1e-12
        )
        if is_stalled or len(self._history) > _MAX_ROUNDS + len(errors) // 4:
            return False
        if len(self._history) % _ROUNDS_PER_AIM == 0 and (errors / goals).max() > 1e3:
            self._aim_below(float(moduli[behind].min()) ** 2)
        loads = self._leading_directions(residuals[:, behind])
        if self._aimed is not None and space.grow(4, loads=loads, factor=self._aimed):
            return True
        return space.grow(2, loads=loads) > 0

    def _aim_below(self, value: float) -> None:
        """Modes that crowd far from zero, as on an elastic foundation, need a shift beside them."""
        space, self._aimed = self._space, None
        if not space.pencil.has_real_modes:
            return
        values = space.ritz().stiffness[: space.ritz().n_modes]
        crowd = values[np.abs(values - value) < 0.05 * value][:_FIRST_BLOCK]
        if len(crowd) < _FIRST_BLOCK:
            return
        gap = max(crowd[-1] - crowd[0], 1e-8 * value) / 4
        while self._aimed is None and gap < value:
            cut = crowd[0] - gap
            self._aimed, below = space.shifted.factor_of(space.pencil.K - cut * space.pencil.M)
            if below is not None and below > (values < cut).sum():
                self._aimed, gap = None, 4 * gap
            elif self._aimed is None:
                return

    def seek_buckled(self) -> bool:
        """Add modes with ω² far below zero, which a shift at zero leaves for last."""
        space = self._space
        pencil, ritz = space.pencil, space.ritz()
        below = space.shifted.factor_of(pencil.K + space.shift**2 * pencil.M)[1]
        n_missing = (below or 0) - int((ritz.unsnapped < -(space.shift**2) * ritz.mass).sum())
        if n_missing <= 0:
            return False
        depth = max(np.abs(ritz.stiffness[: ritz.n_modes]).max(initial=0.0), space.shift**2)
        for _ in range(20):
            factor, deeper = space.shifted.factor_of(pencil.K + depth * pencil.M)
            if deeper is not None and deeper < (below or 0):
                space.grow(12, n_random=min(n_missing + 1, _WIDEST_BLOCK), factor=factor)
            if not deeper:
                self._aimed = factor
                self._history.clear()
                return deeper == 0
            below, depth = deeper, 4 * depth
        return False

    def seek_slow(self, count: int) -> bool:
        """Add Krylov vectors of K⁻¹C, which favours the motions that creep back slowest."""
        space, before = self._space, self._space.size
        self._history.clear()
        width = min(count + GUARD, 4 * _WIDEST_BLOCK)
        block = np.random.default_rng(before).standard_normal((space.pencil.size, width))
        block /= np.sqrt(space.weights)[:, None]
        for _ in range(4):
            added = space.grow(1, loads=space.pencil.products(block)[1])
            if not added:
                break
            block = space.expanded(np.eye(space.size, added, added - space.size))
        return space.size > before

    def _leading_directions(self, residuals: Array) -> Array:
        """Residuals of a Krylov basis share a few directions, and only those need a solve."""
        root = np.sqrt(self._space.weights)[:, None]
        scaled = residuals / root
        scaled /= np.sqrt(squared_modulus(scaled).sum(axis=0))
        scaled = np.ascontiguousarray(scaled).view(float)
        values, rotation = np.linalg.eigh(scaled.T @ scaled)
        keep = np.flatnonzero(values > 1e-6 * values[-1])[-_WIDEST_BLOCK:]
        return np.asarray(root * (scaled @ rotation[:, keep]))


@dataclass(frozen=True)
class LowestModes:
    """Mass-normalised modes, lowest first."""

    eigenvalues: Array
    shapes: Array
    is_confirmed: bool  # by inertia: no lower mode is missing


def lowest_modes(space: Subspace, count: int | None, limit: float = np.inf) -> LowestModes:
    """The lowest `count` modes, or all with ω² ≤ limit, or the fewer of the two."""
    refinement, counts = Refinement(space), _InertiaCounts(space)
    with progress("Undamped modes", 3) as advance:
        refinement.start(count or 20)
        advance(1)
        n_missing: int | None = 0
        for attempt in range(12):
            ritz, wanted = converged_modes(space, refinement, count, limit)
            values = ritz.stiffness[: ritz.n_modes]
            if refinement.may_hide_copies(
                values[: wanted + 1], count or wanted + 1
            ) and refinement.widen(wanted, space.n_random):
                continue
            n_missing = counts.missing_below(ritz, wanted, limit if wanted != count else np.inf)
            if n_missing and n_missing > 0 and attempt and refinement.seek_buckled():
                continue
            if (
                not n_missing
                or n_missing < 0
                or not refinement.widen(wanted, min(n_missing + 1, max(wanted, _FIRST_BLOCK)))
            ):
                break
        else:
            n_missing = n_missing or None
        advance(2)
    shapes = space.expanded(ritz.coordinates[:, :wanted])
    if len(space.constraints.rows):
        inertia = (space.pencil.M @ shapes) * values[:wanted]
        space.constraints.balance(shapes, space.pencil.K @ shapes - inertia)
    shapes *= leading_signs(shapes)
    modes = LowestModes(values[:wanted], shapes, n_missing == 0)
    if n_missing and n_missing > 0:
        raise AccuracyError(
            f"The inertia of K shows {n_missing} more low modes than were found. "
            "If the model buckles, they may have ω² far below zero.",
            modes,
        )
    space.warn_of_rounding()
    return modes


def converged_modes(
    space: Subspace, refinement: Refinement, count: int | None, limit: float
) -> tuple[Ritz, int]:
    """Refine the basis until its lowest modes converge, and say how many of them are wanted."""
    pencil = space.pencil
    while True:
        ritz = space.ritz()
        wanted = min(int((ritz.stiffness[: ritz.n_modes] <= limit).sum()), count or ritz.n_modes)
        watched = min(wanted + GUARD, ritz.n_modes)
        if not watched:
            return ritz, 0
        x, values = space.expanded(ritz.coordinates[:, :watched]), ritz.unsnapped[:watched]
        residuals = pencil.K @ x - (pencil.M @ x) * values
        space.constraints.balance(x, residuals)
        is_guard = np.arange(watched) >= max(wanted, 1)
        if refinement.correct(np.sqrt(np.abs(values)), x, residuals, is_guard):
            continue
        # A basis can be exact and yet too small, where few frequencies repeat many times.
        if watched == wanted + GUARD or not refinement.widen(watched, max(watched, _FIRST_BLOCK)):
            return ritz, wanted
        if space.ritz().n_modes <= ritz.n_modes:
            return space.ritz(), wanted


class _InertiaCounts:
    """Sylvester's law: K − τM has one negative pivot for each mode below τ."""

    def __init__(self, space: Subspace) -> None:
        self._space = space
        self._known: dict[float, int | None] = {}

    def missing_below(self, ritz: Ritz, wanted: int, limit: float) -> int | None:
        """How many modes the subspace lacks among the wanted; None if that cannot be told."""
        pencil, values = self._space.pencil, ritz.stiffness[: ritz.n_modes]
        if not len(values):
            return None
        norms = column_dots(ritz.coordinates, ritz.coordinates)[: len(values)]
        blur = 1e-6 * np.abs(values) + 10 * rounding_level(pencil.precision) * norms
        last = max(wanted - 1, 0)
        if np.isfinite(limit):
            cut = limit if not wanted else max(limit, values[last] + blur[last])
        elif wanted == len(values) or values[wanted] - values[last] > 2 * blur[last]:
            room = values[wanted] - values[last] if wanted < len(values) else abs(values[last])
            cut = values[last] + max(blur[last], 1e-2 * room)
        else:
            # The count ends among equal modes, and further copies of those do not matter.
            while last and values[last] - values[last - 1] <= 2 * blur[last]:
                last -= 1
            cut = values[last] - blur[last]
        cut = next((known for known in self._known if abs(known - cut) <= 1e-7 * abs(cut)), cut)
        if cut not in self._known:
            self._known[cut] = self._count_below(cut)
        below = self._known[cut]
        return None if below is None else below - int((values < cut).sum())

    def _count_below(self, cut: float) -> int | None:
        pencil = self._space.pencil
        return self._space.shifted.factor_of(pencil.K - cut * pencil.M)[1]
