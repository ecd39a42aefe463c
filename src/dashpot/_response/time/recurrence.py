"""One step of z' = J z + g, with g linear in time: z₁ = E z₀ + B₀ g₀ + B₁ g₁.

J is a stack: a vector of poles, or an array (block, row, column) of blocks of one size.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from dashpot._linalg.arrays import Array

# From J and steps h to E, B₀ and B₁, each with a first axis for h.
Rule: TypeAlias = Callable[[Array, Array], tuple[Array, Array, Array]]

_SERIES_BELOW = 0.25
_SERIES = [1 / math.factorial(power + 3) for power in reversed(range(12))]
_FEW_STATES = 24  # up to here, sweeps over a whole chunk beat a loop over its steps
_MANY_POLES = 200
_COMPILED_FROM = 4e6  # poles × steps: NumPy then takes about 0.05 s


def exact_rule(J: Array, steps: Array) -> tuple[Array, Array, Array]:
    """E = exp(Jh), B₀ = h (φ₁ − φ₂) and B₁ = h φ₂."""
    h = steps.reshape(-1, *[1] * J.ndim)
    E, first, second, _ = phi_functions(J, steps)
    return E, h * (first - second), h * second


def phi_functions(J: Array, steps: Array) -> tuple[Array, Array, Array, Array]:
    """φ_k(Jh) = Σ (Jh)ʲ / (j + k)! for k from 0 to 3, each with a first axis for h."""
    x = steps.reshape(-1, *[1] * J.ndim) * J
    return _pole_functions(x) if J.ndim == 1 else _block_functions(x)


def trapezoid_rule(J: Array, steps: Array) -> tuple[Array, Array, Array]:
    """The step that Newmark's average acceleration takes."""
    h = steps.reshape(-1, *[1] * J.ndim)
    one = 1.0 if J.ndim == 1 else np.eye(J.shape[-1])
    inverse = 1 / (one - h / 2 * J) if J.ndim == 1 else np.linalg.inv(one - h / 2 * J)
    return 2 * inverse - one, h / 2 * inverse, h / 2 * inverse


def _pole_functions(x: Array) -> tuple[Array, Array, Array, Array]:
    E, is_small = np.exp(x), np.abs(x) < _SERIES_BELOW
    divisor, small = np.where(is_small, 1, x), x[is_small]
    first = (E - 1) / divisor
    second = (first - 1) / divisor
    third = (second - 0.5) / divisor
    third[is_small] = series = np.polyval(_SERIES, small)
    second[is_small] = series = 0.5 + small * series
    first[is_small] = 1 + small * series
    return E, first, second, third


def _block_functions(x: Array) -> tuple[Array, Array, Array, Array]:
    """The series at a small argument, then doubled. Carrying E − 1 keeps slow rates exact."""
    one = np.eye(x.shape[-1])
    norm = np.abs(x).sum(axis=-1).max(initial=_SERIES_BELOW)
    halvings = math.ceil(math.log2(norm / _SERIES_BELOW))
    x = (x if x.imag.any() else x.real) / 2.0**halvings
    third = np.zeros_like(x)
    for coefficient in _SERIES:
        third = x @ third + coefficient * one
    second = one / 2 + x @ third
    first = one + x @ second
    change = x @ first
    for _ in range(halvings):
        third = (change @ third + first / 2 + second + 2 * third) / 8
        second = (change @ second + first + 2 * second) / 4
        first = change @ first / 2 + first
        change = change @ change + 2 * change
    return (one + change).astype(complex), first, second, third


def applied(factors: Array, states: Array) -> Array:
    """Each (time, state) row times its stack. One stack may serve all rows."""
    if factors.ndim == 2:
        return np.asarray(factors * states)
    grouped = states.reshape(len(states), *factors.shape[1:3])
    if len(factors) == 1:
        product = (grouped.transpose(1, 0, 2) @ factors[0].transpose(0, 2, 1)).transpose(1, 0, 2)
    else:
        product = factors @ grouped[..., None]
    return np.asarray(product.reshape(states.shape))


def is_worth_compiling(n_poles: int, n_steps: int) -> bool:
    """Whether a history is stepped by the compiled kernel."""
    return n_poles > _MANY_POLES and n_poles * n_steps >= _COMPILED_FROM


def accumulate(E: Array, states: Array) -> None:
    """states[k + 1] += E[k] states[k] for each k in turn, in place. One E may serve all steps."""
    if len(E) == 1 and states.shape[1] <= _FEW_STATES:
        powers = [E]
        while 2 ** len(powers) < len(states):
            last = powers[-1]
            powers.append(last * last if E.ndim == 2 else last @ last)
        # A power may overflow where the motion, not being excited, does not.
        if np.isfinite(powers[-1]).all():
            for level, power in enumerate(powers):
                states[2**level :] += applied(power, states[: -(2**level)])
            return
    factors = np.broadcast_to(E, (len(states) - 1, *E.shape[1:]))
    if E.ndim == 2:
        for factor, before, after in zip(factors, states, states[1:], strict=False):
            after += factor * before
        return
    for factor, before, after in zip(factors, states, states[1:], strict=False):
        after += (factor @ before.reshape(*factor.shape[:2], 1)).ravel()
