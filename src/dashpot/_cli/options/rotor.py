"""The options of a rotor: the unit of its speed, its stations and its unbalance."""

import cmath
import math
from collections.abc import Callable

from dashpot._cli.failures import fail
from dashpot._cli.options.response import real_number
from dashpot._design.sweep.result import ModeSweep
from dashpot._mechanics.rotor import (
    SPEED_UNITS,
    Station,
    spins_backward,
    stations_along,
    stations_every,
)
from dashpot._messages import collected_warnings, warn
from dashpot._model.system import System, dof_table


def parse_speed_unit(text: str) -> str:
    """The unit as `SPEED_UNITS` spells it."""
    units = {unit.lower(): unit for unit in SPEED_UNITS}
    if text.lower() not in units:
        fail(f"--speed-unit is one of {', '.join(SPEED_UNITS)}, not {text!r}.")
    return units[text.lower()]


def parse_stations(system: System, texts: list[str]) -> list[Station]:
    """The pairs of DOFs that X,Y, two axes, or X,Y,ROWS name."""
    stations: list[Station] = []
    for text in texts:
        match [word.strip() for word in text.split(",")]:
            case [x, y] if {x, y} <= {*"xyz"} and {x, y}.isdisjoint(system.dofs):
                stations += stations_along(system, x, y)
            case [x, y]:
                stations.append((dof_table(system).label(x), dof_table(system).label(y)))
            case [x, y, stride] if stride.isdecimal():
                stations += stations_every(system, (x, y), int(stride))
            case _:
                fail(
                    "--whirl takes two DOFs, as x1,y1; two axes, as x,y; or two DOFs and the "
                    f"number of rows of a node, as q1,q2,6. It cannot take {text!r}."
                )
    return list(dict.fromkeys(stations))


def check_whirl_sense(make: Callable[[float], System], modes: ModeSweep, has_g: bool) -> None:
    """Warn if the rotor turns from Y towards X, which reverses each whirl and the unbalance."""
    if modes.whirl is None:
        return
    with collected_warnings():  # the sweep has given them
        slow, fast = make(modes.values[0]), make(modes.values[-1])
    if spins_backward(slow, fast, modes.poles[:, -1], modes.shapes[:, :, -1], modes.whirl[:, -1]):
        other_way = " or, if your program writes C - speed G, add --negate-g" if has_g else ""
        warn(
            "Speed softens the forward modes and stiffens the backward ones, so this rotor spins "
            f"from the second DOF of --whirl towards the first. Swap the two{other_way}."
        )


def parse_unbalance(texts: list[str]) -> dict[str, complex]:
    """By DOF, from DOF=AMOUNT or DOF=AMOUNT@DEGREES. Those of one station add up."""
    amounts: dict[str, complex] = {}
    for text in texts:
        dof, _, value = text.rpartition("=")
        if not dof.strip():
            fail(f"--unbalance takes DOF=AMOUNT or DOF=AMOUNT@DEGREES, not {text!r}.")
        size, at, angle = value.partition("@")
        amount = real_number(size.strip(), "--unbalance")
        degrees = real_number(angle.strip(), "--unbalance") if at else 0.0
        if not amount:
            fail(f"--unbalance {text} is no unbalance. Give mass times eccentricity, above 0.")
        label = dof.strip()
        amounts[label] = amounts.get(label, 0) + cmath.rect(amount, math.radians(degrees))
    return amounts
