"""The time steps of many poles."""

from dashpot._linalg.arrays import Array
from dashpot._linalg.kernels.compiler import kernel


@kernel("its time steps")
def step_poles(factors: Array, drive: Array, loads: Array, states: Array) -> None:
    """states[k + 1] = factors · states[k] + loads[k] @ drive, with no factor past the last.

    `drive` and `states` hold real and imaginary parts in turn.
    """
    for k in range(len(loads)):
        before, after = states[k], states[k + 1]
        for pole in range(len(factors)):
            moved = factors[pole] * complex(before[2 * pole], before[2 * pole + 1])
            after[2 * pole], after[2 * pole + 1] = moved.real, moved.imag
        after[2 * len(factors) :] = 0.0
        for column in range(len(drive)):
            load, gains = loads[k, column], drive[column]
            for part in range(len(after)):
                after[part] += load * gains[part]
