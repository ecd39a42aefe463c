"""The modes of a sweep: their frequencies, their damping and their poles."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dashpot._design.sweep.curves import Curve, log_decrement
from dashpot._design.sweep.result import ModeSweep, curves_of
from dashpot._linalg.arrays import Array
from dashpot._model.checks.matrices import require_choice
from dashpot._model.dofs import finite_vector
from dashpot.plot import _canvas as canvas
from dashpot.plot._text import number, plain

_MOST_MODES = 12
_WHIRLS = {"forward": "^", "backward": "v", "mixed": "s"}
_MARKS_PER_MODE = 9
_GROWS = 1e-7  # of a pole's size; less may be rounding
_SHADED_AT = 600  # values
_HEAVY = 0.3  # zeta, above which a mode does not set the scale of the damping
_NUMBER_ROOM = 0.04  # of the frame's height


def campbell(
    sweep: ModeSweep,
    ax: Axes | None = None,
    *,
    orders: float | Iterable[float] | Mapping[str, float] = (),
) -> Axes:
    """Draw each mode's damped frequency over the parameter, with its whirl and any instability.

    Parameters
    ----------
    sweep : ModeSweep
        A result of `sweep_modes`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Default: a new figure.
    orders : float, a list of them, or a mapping from their names, optional
        The lines omega = order · value to draw, with their crossings. 1 gives critical speeds.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import dashpot as dp
    >>> import dashpot.plot
    >>> def disk(speed):
    ...     return dp.System(M=[[1, 0], [0, 1]], C=[[1, speed], [-speed, 1]], K=[[9, 0], [0, 16]])
    >>> ax = dp.plot.campbell(dp.sweep_modes(disk, [0, 5], whirl=(0, 1)), orders=[1, 2])
    """
    canvas.require(sweep, ModeSweep, source="sweep_modes")
    if not isinstance(orders, Mapping):
        orders = {f"{number(order, 4)}×": order for order in finite_vector(orders, "orders")}
    crossings = {name: sweep.crossing_table(order) for name, order in orders.items()}
    ax = canvas.axes(ax, (7.6, 4.6))
    met = {int(row) for found in crossings.values() for row in found.modes}
    curves, note = shown_curves(sweep, met)
    if crossings:  # modes far above the lines would press the crossings against the axis
        reach = 2 * max((found.order * sweep.values[[0, -1]]).max() for found in crossings.values())
        kept = {
            row: curve
            for row, curve in curves.items()
            if row < 2 or row == sweep.unstable_mode or np.nanmin(curve.poles.imag) <= reach
        }
        curves, note = kept, _left_out(len(kept), len(sweep.poles))
    lines = {row: curve.poles.imag / (2 * np.pi) for row, curve in curves.items()}
    top = 1.08 * max((np.nanmax(line) for line in lines.values()), default=0.0) or 1.0
    ax.set_ylim(-0.02 * top, top)
    _draw(ax, sweep, curves, lines)
    ends = sweep.values[[0, -1]]
    for at, (name, found) in enumerate(crossings.items()):
        dashes = (0, (6, 2, *(1, 2) * at))
        hz = found.order * ends / (2 * np.pi)
        ax.plot(ends, hz, color=canvas.INK, linewidth=0.9, linestyle=dashes, label=plain(name))
    if met:
        x = np.concatenate([found.values for found in crossings.values()])
        y = np.concatenate([found.damped_omega for found in crossings.values()]) / (2 * np.pi)
        ax.plot(x, y, "o", color=canvas.INK, mfc="none", ms=8, label="crossing", zorder=4)
    canvas.legend(ax)
    title = "Campbell diagram" if crossings or sweep.whirl is not None else "Frequencies"
    return canvas.finish(ax, title, plain(sweep.name), "Damped frequency (Hz)", [note])


def stability(sweep: ModeSweep, ax: Axes | None = None, *, quantity: str = "log_decrement") -> Axes:
    """Draw each mode's damping over the parameter. Below zero, the mode grows.

    Parameters
    ----------
    sweep : ModeSweep
        A result of `sweep_modes`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Default: a new figure.
    quantity : str, default "log_decrement"
        Or "zeta".

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import dashpot as dp
    >>> import dashpot.plot
    >>> def cable(wind):
    ...     return dp.System(M=[[1]], C=[[0.2 - 0.01 * wind]], K=[[40]])
    >>> ax = dp.plot.stability(dp.sweep_modes(cable, [0, 30], name="wind"), quantity="zeta")
    """
    canvas.require(sweep, ModeSweep, source="sweep_modes")
    require_choice(quantity, "quantity", ("log_decrement", "zeta"))
    ax = canvas.axes(ax, (7.6, 4.2))
    curves, note = shown_curves(sweep)
    is_zeta, lines = quantity == "zeta", {}
    for row, curve in curves.items():
        damping = 100 * curve.zeta if is_zeta else log_decrement(curve.poles)
        lines[row] = np.where(curve.poles.imag > 0, damping, np.nan)
    low, high = _damping_range(lines.values(), _HEAVY * (100 if is_zeta else 2 * np.pi))
    ax.set_ylim(low, high)
    ax.axhline(0, color=canvas.INK, linewidth=0.9, zorder=1.5)
    _draw(ax, sweep, curves, lines)
    canvas.legend(ax)
    notes = [note]
    if any(((line > high) | (line < low)).any() for line in lines.values()):
        notes.append("Curves go on beyond the frame.")
    if any((curve.poles.imag == 0).any() for curve in curves.values()):
        notes.append("A mode has no curve where it does not oscillate.")
    if lines and all((line == 0).all() for line in lines.values()):
        notes.append("The modes are undamped.")
    label = "Damping ratio (%)" if is_zeta else "Logarithmic decrement"
    return canvas.finish(ax, "Damping", plain(sweep.name), label, [" ".join(filter(None, notes))])


def shown_curves(sweep: ModeSweep, wanted: Iterable[int] = ()) -> tuple[dict[int, Curve], str]:
    """By row: the lowest modes, the `wanted` ones and those that grow. Then a note on the rest."""
    curves = curves_of(sweep)
    rows = {*range(_MOST_MODES), *wanted, *growing_modes(sweep)}
    kept = {row: curve for row, curve in enumerate(curves) if row in rows}
    if sweep.unstable_mode is not None:
        kept[sweep.unstable_mode] = _through_onset(curves[sweep.unstable_mode], sweep)
    return kept, _left_out(len(kept), len(curves))


def growing_modes(sweep: ModeSweep) -> list[int]:
    """The rows of the modes that flutter or diverge at some value."""
    if sweep.unstable_from is None:
        return []
    return [
        row
        for row, curve in enumerate(curves_of(sweep))
        if row == sweep.unstable_mode or (_growth(curve) > 0).any()
    ]


def _through_onset(curve: Curve, sweep: ModeSweep) -> Curve:
    """With the point on the imaginary axis, which a straight line between two others misses."""
    value, omega = sweep.unstable_from or 0.0, sweep.unstable_omega or 0.0
    if value in curve.values:
        return curve
    at = np.searchsorted(curve.values, value)
    return Curve(
        values=np.insert(curve.values, at, value),
        poles=np.insert(curve.poles, at, 1j * omega),
        omega=np.insert(curve.omega, at, omega),
        zeta=np.insert(curve.zeta, at, 0.0),
        whirl=None if curve.whirl is None else np.insert(curve.whirl, at, curve.whirl[at]),
    )


def colour_of(row: int) -> str:
    """A mode's colour, the same in every picture. Black is kept for the marks."""
    return canvas.COLOURS[row % (len(canvas.COLOURS) - 1)]


def onset_name(sweep: ModeSweep) -> str:
    """Such as "flutter from 33.66"."""
    word = "already at" if sweep.unstable_from == sweep.values[0] else "from"
    return f"{sweep.instability} {word} {number(sweep.unstable_from or 0.0, 4)}"


def _left_out(shown: int, total: int) -> str:
    return f"{shown} of {total:,} modes; the others are higher." if shown < total else ""


def _growth(curve: Curve) -> Array:
    return np.asarray(curve.poles.real - _GROWS * np.abs(curve.poles))


def _damping_range(lines: Iterable[Array], heavy: float) -> tuple[float, float]:
    """Room for the light modes and for zero. Near critical damping a decrement has no bound."""
    every = np.concatenate([[], *lines])
    every = every[np.isfinite(every)]
    if not every.any():
        return -0.1 * heavy, heavy
    least = every[every > 0].min(initial=np.inf)
    high = every[every <= max(heavy, 3 * least)].max(initial=0.0)
    low = max(every.min(initial=0.0), -(high or heavy))
    return min(low, -0.08 * high) - 0.03 * (high - low), high + 0.08 * (high - low)


def _draw(
    ax: Axes, sweep: ModeSweep, curves: Mapping[int, Curve], lines: Mapping[int, Array]
) -> None:
    """The modes' lines with their whirl and numbers, over the range in which one grows."""
    first, last = sweep.values[[0, -1]]
    ax.set_xlim(first, last)
    seen = set()
    for row, curve in curves.items():
        ax.plot(curve.values, lines[row], color=colour_of(row), lw=1.4, label=f"_mode {row + 1}")
        if curve.whirl is None:
            continue
        # Staggered, since the two modes of a pair often lie on each other.
        shares = (np.arange(_MARKS_PER_MODE) + 0.3 + 0.4 * (row % 2)) / _MARKS_PER_MODE
        marked = np.abs(curve.values - (first + shares[:, None] * (last - first))).argmin(axis=1)
        for whirl in _WHIRLS:
            if len(at := marked[curve.whirl[marked] == whirl]):
                ax.plot(curve.values[at], lines[row][at], **_mark(whirl, colour_of(row)))
                seen.add(whirl)
    for whirl in (whirl for whirl in _WHIRLS if whirl in seen):
        ax.plot([], [], label=f"{whirl} whirl", **_mark(whirl, canvas.GREY))
    _shade(ax, sweep, curves.values())
    _number(ax, curves, lines)
    canvas.ruled(ax)


def _mark(whirl: str, colour: str) -> dict[str, Any]:
    face = colour if whirl == "forward" else "white"
    return {"marker": _WHIRLS[whirl], "ls": "none", "color": colour, "mfc": face, "ms": 5}


def _shade(ax: Axes, sweep: ModeSweep, curves: Iterable[Curve]) -> None:
    """A mode may turn stable again, so the shade follows the poles."""
    if (start := sweep.unstable_from) is None:
        return
    name = onset_name(sweep)
    ax.axvline(start, color=canvas.INK, linewidth=1.3, linestyle=":", label=name, zorder=1.5)
    values = np.linspace(start, sweep.values[-1], _SHADED_AT)
    grows = np.zeros(_SHADED_AT, dtype=bool)
    for curve in curves:
        grows |= np.interp(values, curve.values, _growth(curve)) > 0
    if grows.any():
        grows[0] = True
        style: dict[str, Any] = {"color": canvas.RED, "alpha": 0.1, "lw": 0, "label": "unstable"}
        ax.fill_between(values, 0, 1, grows.tolist(), transform=ax.get_xaxis_transform(), **style)


def _number(ax: Axes, curves: Mapping[int, Curve], lines: Mapping[int, Array]) -> None:
    """Each mode's number, at the last of a few places where no other is in the way."""
    (first, last), (low, high) = ax.get_xlim(), ax.get_ylim()
    taken: list[tuple[float, float]] = []
    for row, curve in curves.items():
        for share in np.arange(0.98, 0, -0.04):
            x = first + share * (last - first)
            y = float(np.interp(x, curve.values, lines[row]))
            height = (y - low) / (high - low)
            is_free = all(at != share or abs(height - other) > _NUMBER_ROOM for at, other in taken)
            if 0 <= height <= 0.97 and is_free:
                taken.append((share, height))
                text = canvas.tag(ax, str(row + 1), (x, y), (0, 3), color=colour_of(row))
                text.set(ha="center", fontweight="bold")
                break
