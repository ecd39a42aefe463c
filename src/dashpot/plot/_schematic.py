"""The masses, springs and dampers of a lumped model, drawn along one line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon

from dashpot._errors import ModelError
from dashpot._linalg.arrays import is_symmetric
from dashpot._messages import advice, listed
from dashpot._model.damping.laws import Rayleigh
from dashpot._model.dofs import FE_LABEL, GROUND
from dashpot._model.elements import (
    Device,
    ForceOnlyDamper,
    Gap,
    Spring,
    YieldingSpring,
    is_braced,
    is_nonlinear,
    link_label,
)
from dashpot._model.materials.material import SpringMaterial
from dashpot._model.materials.moduli import LossFactor
from dashpot._model.origin import links_of
from dashpot._model.reduced_system import full_model
from dashpot._model.springs import lumped_springs
from dashpot._model.system import System, plain_damping, require_system
from dashpot.plot import _canvas as canvas
from dashpot.plot._series import is_building
from dashpot.plot._text import counted, number, plain

_MOST_DOFS = 40
_MOST_LANES = 8
_WALL = -1  # the place of the ground; masses are at 0, 1, …
_SMALLEST_FONT = 5.0

# Strokes as (along, across), each from −1 to 1.
_ZIGZAG = [(-1, 0), *((-0.875 + 0.25 * i, (-1) ** i) for i in range(8)), (1, 0)]
_SYMBOLS: dict[str, list[Any]] = {
    "k": [_ZIGZAG],
    "c": [
        [(-1, 0), (-0.55, 0)],
        [(0.55, 1), (-0.55, 1), (-0.55, -1), (0.55, -1)],
        [(0.05, 0.7), (0.05, -0.7)],
        [(0.05, 0), (1, 0)],
    ],
    "yield": [[(-1, 0), (-1, 0.5), (0.4, 0.5)], [(1, 0), (1, -0.5), (-0.4, -0.5)]],
    "gap": [
        [(-1, 0), (-0.25, 0)],
        [(-0.25, 1), (-0.25, -1)],
        [(0.25, 1), (0.25, -1)],
        [(0.25, 0), (1, 0)],
    ],
}
_Element = tuple[str, str, str, str]  # its symbol, its two ends, and what is written beside it


@dataclass(frozen=True)
class _Link:
    """A symbol between two places, in a gap (lane 0) or beside the masses."""

    kind: str
    words: str
    start: int
    end: int
    lane: int


def schematic(system: System, ax: Axes | None = None) -> Axes:
    """Draw the masses, springs and dampers: upright for a building, and otherwise sideways.

    Parameters
    ----------
    system : System
        A lumped model of up to 40 DOFs.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Default: a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import dashpot as dp
    >>> import dashpot.plot
    >>> building = dp.load_example("building")
    >>> ax = dp.plot.schematic(building)
    """
    require_system(system)
    system = full_model(system)
    elements, notes = _elements(system)
    n, is_upright = system.n_dofs, is_building(system.dofs)
    links = _routed(elements, system.dofs, is_upright)
    n_lanes = max((link.lane for link in links), default=0)
    if n_lanes > _MOST_LANES:
        raise ModelError(
            f"The {len(links)} springs and dampers cross too much to draw.{_instead()}"
        )
    size = (5.0 + 0.8 * n_lanes, min(2.2 + 0.5 * n, 12))
    ax = canvas.axes(ax, size if is_upright else (min(3.5 + 1.5 * n, 16), 2.8 + 0.5 * n_lanes))
    pen = _Pen(ax, is_upright, n, links)
    for place, (name, mass) in enumerate(zip(system.dofs, system.M.diagonal(), strict=True)):
        pen.mass(place, name, mass)
    for link in links:
        pen.link(link)
    if not pen.has_room:
        notes.append("There is no room to write the values.")
    return canvas.finish(ax, plain(system.title, 60) or "Model", "", "", notes)


def _elements(system: System) -> tuple[list[_Element], list[str]]:
    """What to draw, and notes on the damping that has no symbol."""
    if system.n_dofs > _MOST_DOFS:
        raise ModelError(
            f"A schematic holds {_MOST_DOFS} DOFs at most, and this model has "
            f"{system.n_dofs:,}.{_instead()}"
        )
    if all(FE_LABEL.fullmatch(label) for label in system.dofs):
        raise ModelError(f"An FE model is not made of masses and springs.{_instead()}")
    if (springs := lumped_springs(system)) is None:
        raise ModelError(
            "Only a system of elements, or with a diagonal M and a K that is a sum of positive "
            f"springs, is made of masses and springs.{_instead()}"
        )
    dampers = [
        d for d in system.dampers if getattr(d, "c", True) and not isinstance(d, ForceOnlyDamper)
    ]
    elements, levers = [], []
    for spring in (spring for spring in springs if spring.k):
        ends = list(spring.a) if isinstance(spring.a, Mapping) else [spring.a, spring.b]
        if len(ends) <= 2:
            elements.append(("k", str(ends[0]), str([*ends, GROUND][1]), _stiffness(spring)))
            levers += [plain(link_label(spring), 40)] * isinstance(spring.a, Mapping)
    n_hidden = {"spring": sum(bool(spring.k) for spring in springs) - len(elements)}
    paired = [d for d in dampers if not isinstance(d.a, Mapping)]
    elements += map(_device, paired)
    n_hidden["damper"] = len(dampers) - len(paired)
    hidden = [f"{counted(n, kind)} given by weights" for kind, n in n_hidden.items() if n]
    if (C := plain_damping(system)) is not None:
        found = links_of(C, system.dofs)
        is_few = len(found) <= 2 * system.n_dofs and all(c > 0 for _, _, c in found)
        if is_few and is_symmetric(C, system.precision or 0.0):
            elements += [("c", a, b, _value("c", c)) for a, b, c in found]
        else:
            hidden.append("the matrix C")
    if system.damping is not None:
        name = type(system.damping).__name__.replace("ModalDamping", "modal")
        is_zero = system.damping == Rayleigh(alpha=0, beta=0)
        hidden += [f"{name} damping"] * (not is_zero)
    if count := sum(not isinstance(one, SpringMaterial) for one in system.materials):
        hidden.append(f"{counted(count, 'material')} given by a matrix")
    notes = [f"Springs that act through weights: {listed(levers, 3)}."] * bool(levers)
    return elements, notes + [f"Not drawn: {', '.join(hidden)}."] * bool(hidden)


def _value(name: str, value: float) -> str:
    return f"{name} = {number(value, 4)}"


def _stiffness(spring: Spring) -> str:
    words = _value("k", spring.k)
    if isinstance(spring.modulus, LossFactor):
        return f"{words}, {_value('η', spring.modulus.eta)}"
    return words + " × g(s)" * (spring.modulus is not None)


def _device(device: Device) -> _Element:
    ends = str(device.a), str(device.b)
    if isinstance(device, Gap):
        return "gap", *ends, _value("gap", device.gap)
    if isinstance(device, YieldingSpring):
        return "yield", *ends, _value("yield", device.yield_force)
    words = _value("c", device.c) + f", {_value('α', device.exponent)}" * is_nonlinear(device)
    return "c", *ends, words + ", braced" * is_braced(device)


def _routed(elements: list[_Element], dofs: tuple[str, ...], is_upright: bool) -> list[_Link]:
    """A gap holds one spring and one device. The rest take the nearest free lane."""
    places = {label: place for place, label in enumerate(dofs)} | {GROUND: _WALL}
    links: list[_Link] = []
    for kind, a, b, words in elements:
        start, end = sorted((places[a], places[b]))
        if start == _WALL and 0 < end == len(dofs) - 1 and not is_upright:
            start, end = end, len(dofs)
        is_taken = any((o.kind == "k", o.start, o.lane) == (kind == "k", start, 0) for o in links)
        lane = 0
        if end - start > 1 or is_taken:
            # A link to the ground gets a small wall of its own, so it spans one gap only.
            first = end - 1 if start == _WALL else start
            busy = {
                o.lane
                for o in links
                if o.end > first and end > (o.end - 1 if o.start == _WALL else o.start)
            }
            lane = min(set(range(1, len(links) + 2)) - busy)
        links.append(_Link(kind, words, start, end, lane))
    return links


class _Pen:
    """Draws in (along, across), where masses are 1 apart and reach from −1 to 1 across."""

    def __init__(self, ax: Axes, is_upright: bool, n: int, links: list[_Link]) -> None:
        self.ax, self.is_upright, self.n, self.links = ax, is_upright, n, links
        self.half = 0.14 if is_upright else 0.2  # of a mass, along
        self.lane_width = 1.15 if is_upright else 1.2
        self.side = 1 if is_upright else -1
        self.n_lanes = max((link.lane for link in links), default=0)
        far = 1.3 + self.lane_width * self.n_lanes
        last = n if any(link.end == n for link in links) else n - 0.6
        along = (-1.05, last + 0.05)
        across = (-1.9, far + 0.6) if is_upright else (-far - 0.3, 1.6)
        (xlim, ylim) = (across, along) if is_upright else (along, across)
        ax.set(xlim=xlim, ylim=ylim)
        ax.set_axis_off()
        ax.set_aspect(1 / 1.6 if is_upright else 0.24)
        box = ax.get_position().transformed(ax.figure.transSubfigure)
        gap = (box.height if is_upright else box.width) * 72 / ax.figure.dpi / np.ptp(along)
        self.font = min(9.0, gap / (3.2 if is_upright else 10.5))
        self.has_room = self.font >= _SMALLEST_FONT
        self.font = max(self.font, _SMALLEST_FONT)

    def point(self, along: Any, across: Any) -> tuple[Any, Any]:
        return (across, along) if self.is_upright else (along, across)

    def stroke(self, points: Any, colour: str = canvas.INK, width: float = 1.1) -> None:
        self.ax.plot(*self.point(*np.transpose(points)), color=colour, linewidth=width)

    def write(self, text: str, along: float, across: float, side: int = 0, **style: Any) -> None:
        """Text centred on a point, or beside it towards the positive or negative side."""
        if self.is_upright:
            style |= {"ha": ("center", "left", "right")[side], "va": "center"}
        else:
            style |= {"ha": "center", "va": ("center", "bottom", "top")[side]}
        at, offset = self.point(along, across), self.point(0, 3 * side)
        canvas.tag(self.ax, text, at, offset, fontsize=self.font, in_layout=True, **style)

    def mass(self, place: int, name: str, mass: float) -> None:
        along = place + self.half * np.array([-1, 1, 1, -1])
        corners = np.column_stack(self.point(along, [-1, -1, 1, 1]))
        face, edge = ("#E8E8E8", "-") if mass else ("white", ":")
        self.ax.add_patch(Polygon(corners, facecolor=face, edgecolor=canvas.INK, ls=edge, zorder=3))
        value = f"m = {number(mass, 4)}" if self.has_room else ""
        if self.is_upright:
            self.write(plain(name, 20), place, -1, -1)
            self.write(value, place, 0, zorder=4)
        else:
            turn = 0 if self.has_room else 90
            self.write(plain(name, 20), place, 1, 1, rotation=turn)
            self.write(value.replace(" = ", " =\n"), place, 0, zorder=4)

    def wall(self, along: float, across: float, reach: float, outward: int) -> None:
        self.stroke([(along, across - reach), (along, across + reach)], width=1.6)
        depth, step = (0.12, 0.1) if self.is_upright else (0.05, 0.2)
        for at in np.arange(across - reach + step, across + reach + step / 2, step):
            self.stroke([(along, at), (along + outward * depth, at - step)], canvas.GREY, 0.7)

    def link(self, link: _Link) -> None:
        start, end = link.start + self.half, link.end - self.half
        ink, side = canvas.BLUE if link.kind == "k" else canvas.RED, 1
        if link.lane:
            across, side = self.side * (0.7 + self.lane_width * link.lane), self.side
            # Each lane has posts of its own, so lines that cross are never joined.
            inset = self.half * (1 - link.lane / (self.n_lanes + 1))
            start, end = link.start + inset, link.end - inset
            if link.start == _WALL or link.end == self.n:
                reach = 0.95 - 2 * self.half  # short of the next mass's posts
                start, end = (end - reach, end) if link.start == _WALL else (start, start + reach)
            for along, place, outward in ((start, link.start, -1), (end, link.end, 1)):
                if place in (_WALL, self.n):
                    self.wall(along, across, 0.2 if self.is_upright else 0.4, outward)
                else:
                    self.stroke([(along, self.side), (along, across)], ink)
            middle = max(end - 0.38, (start + end) / 2)
        else:
            sharing = [o for o in self.links if (o.start, o.lane) == (link.start, 0)]
            if len(sharing) > 1 or self.is_upright:
                side = -self.side if link.kind == "k" else self.side
            across = side * (0.55 if len(sharing) > 1 or self.is_upright else 0.0)
            if link is sharing[0] and link.start == _WALL:
                self.wall(start, 0, 1.3, -1)
            if link is sharing[0] and link.end == self.n:
                self.wall(end, 0, 1.3, 1)
            middle = (start + end) / 2
        length, width = (0.24, 0.1) if self.is_upright else (0.17, 0.22)
        self.stroke([(start, across), (middle - length, across)], ink)
        self.stroke([(middle + length, across), (end, across)], ink)
        for points in _SYMBOLS[link.kind]:
            self.stroke(np.array(points) * (length, width) + (middle, across), ink)
        if self.has_room:
            self.write(link.words, middle, across + side * width, side)


def _instead() -> str:
    return advice(" Draw its mode_shapes instead.")
