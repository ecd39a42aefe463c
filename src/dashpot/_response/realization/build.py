"""A first-order, block-diagonal model of the system that has checked itself."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import EPS, Array, Matrix, dense, padded
from dashpot._linalg.cost import Sizes, undamped_cost
from dashpot._linalg.dense.modal_form import ModalForm, massless_motions
from dashpot._linalg.eigenpairs import Eigenpairs, NotSolvedError
from dashpot._messages import command
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.origin import COMPUTED
from dashpot._model.system import System, analysis, stored, system_from
from dashpot._modes.complex import complex_modes, upper_pairs
from dashpot._response.realization.frame import Frame, frame_of
from dashpot._response.realization.relaxing import relaxing
from dashpot._response.realization.terms import (
    Terms,
    companion_terms,
    inverted_terms,
    pole_terms,
    refined_pairs,
    uncoupled_terms,
)

_TOLERANCE = 1e-8
_ROUNDING = 100 * EPS
_MAX_PROBES = 5
_MAX_DEGREE = 5


@dataclass(frozen=True)
class Realization:
    """z' = J z + Y f and q = Re(X z) + Σ D_p dᵖf/dtᵖ, with a complex state z.

    J is diag(poles) and then the `blocks`. Of a conjugate pair only the upper pole is kept, with
    its row of Y doubled. So Q(s)⁻¹ = ½ [X (s − J)⁻¹ Y + X̄ (s − J̄)⁻¹ Ȳ] + Σ D_p sᵖ.
    `right`, `left` and `polynomial` hold X, Y and the D_p in the coordinates of `frame`.
    """

    frame: Frame
    poles: Array
    blocks: tuple[Array, ...]
    right: Array
    left: Array
    polynomial: tuple[Array, ...]
    has_massless_motion: bool
    error: float = 0.0  # the largest relative difference from a direct solve
    opening: Array | None = None  # z from [y; y'], where Y takes no load on an inner node

    @cached_property
    def block_slices(self) -> list[slice]:
        """Where each block's states stand in z."""
        ends = np.cumsum([len(self.poles), *map(len, self.blocks)])
        return [slice(ends[i], ends[i + 1]) for i in range(len(self.blocks))]

    @cached_property
    def all_poles(self) -> Array:
        """The eigenvalues of J, those of the blocks included."""
        return np.concatenate([self.poles, *map(np.linalg.eigvals, self.blocks)])

    def shapes(self, weights: Matrix) -> Array:
        """weightsᵀ X, (output, state), for weights on the DOFs."""
        return np.asarray(self.frame.project(weights).T @ self.right)

    def gains(self, patterns: Matrix) -> Array:
        """Y patterns, (state, input), for forces on the DOFs."""
        return np.asarray(self.left @ self.frame.project(patterns))

    def static(self, weights: Matrix, patterns: Matrix) -> list[Array]:
        """weightsᵀ D_p patterns for each p. D_0 is the flexibility of the massless DOFs."""
        outputs, inputs = self.frame.project(weights), self.frame.project(patterns)
        return [outputs.T @ term @ inputs for term in self.polynomial]

    def differentiated(self, shapes: Array) -> Array:
        """shapes · J."""
        parts = [shapes[:, at] @ b for at, b in zip(self.block_slices, self.blocks, strict=True)]
        return np.hstack([shapes[:, : len(self.poles)] * self.poles, *parts])

    def resolvent(self, s: complex, states: Array) -> Array:
        """(s − J)⁻¹ states."""
        parts = [
            np.linalg.solve(s * np.eye(len(block)) - block, states[at])
            for at, block in zip(self.block_slices, self.blocks, strict=True)
        ]
        return np.vstack([states[: len(self.poles)] / (s - self.poles)[:, None], *parts])

    def initial_state(self, q0: Array, v0: Array) -> Array:
        """z = Y (M v + C q) + J Y M q."""
        frame, count = self.frame, len(self.poles)
        start = np.column_stack([q0, v0])
        found = frame.coordinates(start)
        # The first pass leaves a light DOF off by rounding over the root of its mass.
        y, rate = (found + frame.coordinates(start - frame.physical(found))).T
        if self.opening is not None:
            return np.asarray(self.opening @ np.append(y, rate))
        inertia, state = self.left @ (frame.M @ y), self.left @ (frame.C @ y)
        state[:count] += self.poles * inertia[:count]
        for at, block in zip(self.block_slices, self.blocks, strict=True):
            state[at] += block @ inertia[at]
        # Y (C + s M) = −Y K / s, and heavy damping makes the left side cancel.
        size, divisor = np.abs(self.left[:count]), np.where(self.poles == 0, 1, self.poles)
        viscous = size @ (np.abs(frame.C) @ np.abs(y))
        elastic = self.left[:count] @ (frame.K @ y) / -divisor
        is_heavy = np.abs(self.poles) * viscous > 100 * size @ (abs(frame.K) @ np.abs(y))
        # The right side magnifies the error of a very slow pole, so it may only mend rounding.
        is_heavy &= np.abs(elastic - state[:count]) <= _ROUNDING * viscous
        # Far above the frequencies in q, the left side magnifies the error of the pole's vector.
        moved, strained = (np.abs(matrix @ y).max() for matrix in (frame.M, frame.K))
        is_fast = np.abs(self.poles) ** 2 * moved > 100 * strained
        state[:count] = np.where(is_heavy | is_fast, elastic, state[:count])
        return np.asarray(state + self.left @ (frame.M @ rate))

    def _transfer(self, s: complex, loads: Array) -> tuple[Array, Array]:
        """Q(s)⁻¹ times real loads in the frame, and how far rounding may move that sum."""
        gains = self.left @ loads
        upper, lower = self.resolvent(s, gains), self.resolvent(s.conjugate(), gains)
        total = (self.right @ upper + (self.right @ lower).conj()) / 2
        # Far above a pole its 1/s term cancels against others, and bares the error of its vector.
        share = np.where(np.abs(self.all_poles) < abs(s) / 30, _TOLERANCE / 10, _ROUNDING)
        size = np.abs(self.right) @ (share[:, None] * (np.abs(upper) + np.abs(lower)))
        for power, term in enumerate(self.polynomial):
            total += s**power * (term @ loads)
        return total, size


@stored
def realization(system: System) -> Realization:
    """The first realization that passes its check. Raises AccuracyError if none does."""
    if isinstance(system, RelaxedSystem) and system.n_dofs > system.source.n_dofs:
        with suppress(NotSolvedError, np.linalg.LinAlgError):
            return _of_prony_series(system)
    modes = complex_modes(system)
    frame = frame_of(
        analysis(system).whole_pencil, None if modes.method == "qz" else analysis(system).modal_form
    )
    moduli = np.sort(np.abs(modes.poles[modes.poles != 0]))
    moduli = moduli if len(moduli) else np.ones(1)
    typical = float(moduli[(len(moduli) - 1) // 2])
    # Without undamped modes, rigid motions were judged at the precision of the entries.
    is_rounded = frame.form is None and not modes.poles.all()
    tolerance = _TOLERANCE + is_rounded * 1e3 * (system.precision or 0.0)
    failures = []
    for name, attempt in _attempts(system, frame, upper_pairs(modes), typical):
        try:
            terms = attempt()
            model = Realization(
                frame,
                terms.poles,
                terms.blocks,
                terms.right,
                terms.left,
                (),
                bool(modes.n_infinite),
            )
            if model.has_massless_motion:
                model = replace(model, polynomial=_polynomial_part(model, typical))
            error = float(np.max([_mismatch(model, rate) for rate in _probe_rates(moduli)]))
        except (NotSolvedError, np.linalg.LinAlgError) as reason:
            failures.append(f"{name}: {reason}")
            continue
        if error <= tolerance:
            return replace(model, error=error)
        failures.append(f"{name}: off by {error:.1e}")
    raise AccuracyError(
        f"No sum over the poles matches a direct solve to {tolerance:.0e} ({'; '.join(failures)}). "
        f"Look for entries of wildly different size. For a history, try {newmark_advice()}."
    )


def _of_prony_series(system: RelaxedSystem) -> Realization:
    """Held against the laws themselves. Raises NotSolvedError if it differs."""
    parts = relaxing(system)
    terms, opening = parts.terms()
    model = Realization(
        frame_of(parts.form.pencil, parts.form),
        terms.poles,
        terms.blocks,
        terms.right,
        terms.left,
        (parts.static,) if parts.static.any() else (),
        parts.has_massless_motion,
        opening=opening,
    )
    form, errors = parts.structure, []
    for rate in parts.rates:
        s, weights = rate * np.exp(1.1j), np.where(form.mass > 0, rate, 1.0)[:, None]
        loads = weights * np.random.default_rng(0).standard_normal((len(weights), 3))
        direct = parts.direct(s, loads)
        summed, size = (x[: len(loads)] for x in model._transfer(s, padded(loads, system.n_dofs)))
        gap, rounding, whole = (
            np.linalg.norm(weights * x) for x in (summed - direct, size, direct)
        )
        errors.append(gap / (whole + min(rounding / _TOLERANCE, 100 * whole)))
    if not (error := float(np.max(errors))) <= _TOLERANCE:
        raise NotSolvedError(f"off by {error:.1e}")
    return replace(model, error=error)


def _attempts(
    system: System, frame: Frame, pairs: Eigenpairs, rate: float
) -> Iterator[tuple[str, Callable[[], Terms]]]:
    """Ways to build the terms, cheapest to step first."""
    if frame.form is not None:
        yield "uncoupled modes", partial(uncoupled_terms, frame.form)

    right = Eigenpairs(pairs.poles, frame.coordinates(_all_vectors(pairs)))
    is_symmetric = analysis(system).pencil.is_symmetric
    if not is_symmetric and pairs.n_finite == 2 * system.n_dofs and pairs.poles.all():
        first = cache(partial(inverted_terms, frame, right, 1e3))
        yield "inverse", first
        yield "refined", lambda: inverted_terms(frame, refined_pairs(frame, first()), 1e3)

    @cache
    def vectors() -> tuple[Eigenpairs, Eigenpairs]:
        return right, right if is_symmetric else _left_pairs(frame, system)

    yield "poles", lambda: pole_terms(frame, *vectors(), 1e3)
    yield "wider blocks", lambda: pole_terms(frame, *vectors(), 20.0)
    if pairs.n_finite == 2 * system.n_dofs:
        yield "one block", partial(companion_terms, frame, rate)
    else:
        yield "blocks alone", lambda: pole_terms(frame, *vectors(), 0.0)


def _all_vectors(pairs: Eigenpairs) -> Array:
    return pairs.pole_vectors(slice(None)).astype(complex, copy=False)


def _left_pairs(frame: Frame, system: System) -> Eigenpairs:
    """Left vectors are the right vectors of the transposed system."""
    M, C, K = (dense(matrix).T for matrix in (frame.M, frame.C, frame.K))
    try:
        pairs = upper_pairs(
            complex_modes(system_from(COMPUTED, M=M, C=C, K=K, precision=system.precision))
        )
    except (AccuracyError, ModelError) as error:
        raise NotSolvedError("the left vectors were not found") from error
    return Eigenpairs(pairs.poles, _all_vectors(pairs))


def _polynomial_part(model: Realization, rate: float) -> tuple[Array, ...]:
    """What the poles leave of Q(s)⁻¹, from its values on a circle that stays clear of them."""
    frame = model.frame
    if frame.form is not None:
        with suppress(NotSolvedError):
            return _static_flexibility(frame.form)
    turns = np.exp(1j * np.pi * (np.arange(_MAX_DEGREE // 2 + 1) * 2 + 1) / (_MAX_DEGREE + 1))
    if frame.form is not None:
        # Undamped modes leave a constant, and only on the massless directions.
        turns = turns[:1]
    radii = rate * np.geomspace(0.3, 3, 12)
    gaps = np.abs(np.multiply.outer(radii, turns)[..., None] - model.all_poles)
    radius = radii[(gaps.min(axis=(1, 2), initial=np.inf) / radii).argmax()]
    rows, columns = scale = frame.scale(radius)
    loads = np.diag(1 / rows)
    direct = np.array([frame.solver(radius * u, scale)(loads, False) for u in turns])
    rest = direct - np.array([model._transfer(radius * u, loads)[0] for u in turns])
    noise = 1e-11 * np.abs(direct / columns[:, None]).max() * columns[:, None]
    terms = []
    for power in range(1 if frame.form else _MAX_DEGREE + 1):
        term = np.tensordot(turns**-power, rest, 1).real / len(turns)
        terms.append(np.where(np.abs(term) > noise, term, 0.0) * rows / radius**power)
    if frame.form is not None:
        terms[0][: frame.form.n_modes] = terms[0][:, : frame.form.n_modes] = 0.0
    while terms and not terms[-1].any():
        terms.pop()
    return tuple(terms)


def _static_flexibility(form: ModalForm) -> tuple[Array, ...]:
    """The same in closed form: each massless motion that nothing damps has unit stiffness."""
    static = massless_motions(form)[2]
    if not static.size:
        return ()
    flexibility = static @ static.T
    return (np.pad(flexibility * (np.abs(flexibility) > _ROUNDING), (form.n_modes, 0)),)


def _probe_rates(moduli: Array) -> Array:
    """Moduli of poles, spread over the spectrum."""
    count = min(_MAX_PROBES, 2 + int(np.log10(moduli[-1] / moduli[0]) / 2))
    targets = np.linspace(np.log(moduli[0]), np.log(moduli[-1]), count)
    return np.unique(moduli[np.abs(np.log(moduli) - targets[:, None]).argmin(axis=1)])


def _mismatch(model: Realization, rate: float) -> float:
    """The relative difference from a direct solve at one s, beyond the rounding of either."""
    frame, s = model.frame, complex(rate * np.exp(1.1j))
    # Motions are weighed by their mass, so that a stiff support does not decide alone.
    mass = rate * np.sqrt(np.abs(frame.M.diagonal()))
    solve, scale = frame.checker(s)
    forces, weights = (np.where(mass > 0, mass, 1 / factor)[:, None] for factor in scale)
    random = np.random.default_rng(0).standard_normal((2, len(mass), 3))
    loads = forces * random[0]
    direct = solve(loads)
    summed, size = model._transfer(s, loads)
    size += _ROUNDING * np.abs(solve(random[1] * frame.sized(rate, np.abs(direct))))
    gap, rounding, whole = (np.linalg.norm(weights * a) for a in (summed - direct, size, direct))
    return float(gap / (whole + rounding / _TOLERANCE))


def history_cost(sizes: Sizes) -> float:
    """What the realization of such a model takes."""
    return sizes.poles_cost + undamped_cost(sizes.n_dofs)


def newmark_advice() -> str:
    """How to get a history that needs neither poles nor a reduced model."""
    return command("time_response(method='newmark')", "respond --method newmark")
