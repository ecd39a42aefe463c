"""Poles and their paths in the upper half of the complex plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from dashpot._design.paths.paths import PolePaths
from dashpot._design.sweep.result import ModeSweep
from dashpot._linalg.arrays import Array
from dashpot._modes.complex import ComplexModes
from dashpot.plot import _canvas as canvas
from dashpot.plot._modes.sweep import colour_of, onset_name, shown_curves
from dashpot.plot._text import number, percent, plain

_RATIOS = (0.05, 0.02, 0.1, 0.2, 0.01, 0.5, 0.3, 0.7, 0.9, 0.005, 0.002, 0.001, 1e-4, 1e-5)
_LABEL_ROOM = (64, 15)  # points, with some to spare: a legend may yet narrow the axes
_TICK_ROOM = 40  # points
_WIDE_RATES = 15
_WIDE_FREQUENCIES = 100
_ROUNDING = 1e-9
_NEAR_BEST = 0.15
_MOST_NUMBERED = 30
_MOST_PATHS = 10
_AXES = ("Real part (1/s)", "Imaginary part (rad/s)")


def poles(modes: ComplexModes, ax: Axes | None = None) -> Axes:
    """Draw the poles on or above the real axis, numbered, with lines of constant damping.

    Parameters
    ----------
    modes : ComplexModes
        A result of `complex_modes`.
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
    >>> ax = dp.plot.poles(dp.complex_modes(building))
    """
    canvas.require(modes, ComplexModes, source="complex_modes")
    ax = canvas.axes(ax, (6.4, 4.6))
    upper = modes.poles[modes.poles.imag >= 0]
    if not len(upper):
        canvas.say_empty(ax, "There are no finite poles.")
        return canvas.finish(ax, "Poles", *_AXES)
    size = 7 if len(upper) <= 100 else 3
    groups = (
        ("stable", upper[(upper.real <= 0) & (upper != 0)], "x", canvas.BLUE),
        ("rigid", upper[upper == 0], "s", canvas.GREEN),
        ("unstable", upper[upper.real > 0], "^", canvas.RED),
    )
    for name, group, marker, colour in groups:
        if len(group):
            style: dict[str, Any] = {"color": colour, "markersize": size, "mew": size / 4.5}
            ax.plot(group.real, group.imag, marker, label=name, zorder=3, **style)
    note = _frame(ax, upper, upper)
    index = modes.pole_index[: _MOST_NUMBERED if len(upper) <= 100 else 5]
    rows, places = np.nonzero((index >= 0) & (modes.poles[index].imag >= 0))
    _number(ax, modes.poles[index[rows, places]], rows + 1)
    if (upper.real > 0).any() or (upper == 0).any():
        canvas.legend(ax)
    part = "" if modes.n_infinite is not None else "The slowest poles only."
    return canvas.finish(ax, "Poles", *_AXES, [note, part])


def pole_paths(paths: PolePaths | ModeSweep, ax: Axes | None = None) -> Axes:
    """Draw the root locus: where the lowest poles go as a damper grows, or along a sweep.

    Parameters
    ----------
    paths : PolePaths or ModeSweep
        A result of `pole_paths` or `sweep_modes`.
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
    >>> ax = dp.plot.pole_paths(dp.pole_paths(building, "floor1", count=2))
    """
    canvas.require(paths, PolePaths, ModeSweep, source="pole_paths or sweep_modes")
    ax = canvas.axes(ax, (7.2, 4.6))
    if isinstance(paths, ModeSweep):
        return _root_locus(paths, ax)
    shown = paths.poles[:_MOST_PATHS]
    # A pole and its conjugate share one path above the axis.
    shown = shown.real + 1j * np.abs(shown.imag)
    for mode, pair in enumerate(shown):
        for path in pair[: 1 if np.allclose(pair[0], pair[1], rtol=1e-9, atol=0) else 2]:
            colour = canvas.COLOURS[mode % len(canvas.COLOURS)]
            ax.plot(path.real, path.imag, color=colour, linewidth=1.5)
    best = [
        pair[0, np.abs(paths.c - c).argmin()]
        for pair, c in zip(shown, paths.best_c, strict=False)
        # Values of c that the user chose may all lie far from the best.
        if 0 < c < np.inf and np.abs(paths.c / c - 1).min() < _NEAR_BEST
    ]
    _mark(
        ax,
        (shown[:, :, 0].ravel(), "o", "white", f"c = {number(paths.c[0])}"),
        (np.array(best, dtype=complex), "D", canvas.INK, "most damping"),
        (shown[:, :, -1].ravel(), "x", canvas.INK, f"c = {number(paths.c[-1])}"),
    )
    # A locking damper sends one real pole to −∞, which must not set the scale.
    reach = np.append(np.abs(shown[:, :, 0]), paths.locked_omega[:_MOST_PATHS])
    is_near = np.abs(shown) <= 2 * np.nanmax(reach, initial=0.0)
    is_framed = (shown.imag > 0) | (shown.real > 0) | (np.arange(len(paths.c)) == 0)
    framed = np.append(shown[is_near & is_framed], best)
    # Each path needs room where it is most damped, not where it nears the imaginary axis.
    fastest = np.where(is_near & is_framed, shown.real, 0.0).min(axis=(1, 2))
    note = _frame(ax, framed, fastest + 1j * shown[:, 0, 0].imag)
    _number(ax, shown[:, 0, 0], np.arange(1, len(shown) + 1))
    canvas.legend(ax)
    notes = [note]
    if (shown.real < ax.get_xlim()[0]).any():
        notes.append("Paths that leave the frame go on to the left.")
    if len(shown) < len(paths.poles):
        notes.append(f"The lowest {len(shown)} of {len(paths.poles):,} modes.")
    title = f"Poles as the damper {plain(paths.damper_labels[0])} grows"
    return canvas.finish(ax, title, *_AXES, notes)


def _root_locus(sweep: ModeSweep, ax: Axes) -> Axes:
    curves, left_out = shown_curves(sweep)
    paths = {row: curve.poles[np.isfinite(curve.poles)] for row, curve in curves.items()}
    if not paths:
        canvas.say_empty(ax, "No mode oscillates.")
        return canvas.finish(ax, "Root locus", *_AXES)
    for row, curve in curves.items():
        style: dict[str, Any] = {"color": colour_of(row), "label": f"_mode {row + 1}"}
        path = _with_corners(curve.poles)
        ax.plot(path.real, path.imag, linewidth=1.5, **style)
    name, (first, last) = plain(sweep.name), sweep.values[[0, -1]]
    onset = [] if sweep.unstable_from in (None, first) else [1j * (sweep.unstable_omega or 0)]
    starts, ends = (sweep.poles[list(paths), at] for at in (0, -1))
    _mark(
        ax,
        (starts, "o", "white", f"{name} = {number(first, 4)}"),
        (np.array(onset), "D", canvas.RED, onset_name(sweep)),
        (ends, "x", canvas.INK, f"{name} = {number(last, 4)}"),
    )
    fastest = np.array([path[np.abs(path.real).argmax()] for path in paths.values()])
    tallest = np.array([path.imag.max() for path in paths.values()])
    note = _frame(ax, np.concatenate(list(paths.values())), fastest.real + 1j * tallest)
    _number(ax, np.array([path[0] for path in paths.values()]), np.array(list(paths)) + 1)
    canvas.legend(ax)
    return canvas.finish(ax, "Root locus", *_AXES, [note, left_out])


def _with_corners(path: Array) -> Array:
    """A pair meets the real axis at right angles, where a straight line would cut the corner."""
    steps = np.flatnonzero((path.imag[:-1] > 0) != (path.imag[1:] > 0))
    above = np.where(path.imag[steps] > 0, path[steps], path[steps + 1])
    return np.insert(path, steps + 1, above.real)


def _mark(ax: Axes, *marks: tuple[Array, str, str, str]) -> None:
    """Each is some poles, their marker, its fill and its name."""
    for points, marker, face, name in marks:
        if len(points):
            ax.plot(points.real, points.imag, marker, color=canvas.INK, mfc=face, ms=5, label=name)


def _frame(ax: Axes, points: Array, scaled_by: Array) -> str:
    """Fit the view to the points and rule it. Returns a note on the scales."""
    points = np.append(points[np.isfinite(points)], 0j)
    reach = np.abs(points).max() or 1.0
    left, right, top = points.real.min(), points.real.max(), points.imag.max() or reach
    if right - left <= _ROUNDING * reach:
        left = -0.05 * reach
    rates = np.abs(scaled_by.real[np.abs(scaled_by.real) > _ROUNDING * np.abs(scaled_by)])
    logarithmic = []
    # A few fast poles would otherwise press all the others against the axis.
    typical = np.percentile(rates, 40, method="lower") if len(rates) else np.inf
    is_tall = canvas.spread(scaled_by.imag) > _WIDE_FREQUENCIES
    if max(-left, right) > _WIDE_RATES * typical or (is_tall and canvas.spread(rates) > 10):
        linear = _symlog(ax.xaxis, max(rates.min(), 1e-8 * rates.max()))
        ax.set_xlim(min(2 * left, -linear), max(2 * right, 0.4 * linear))
        _thin_real_ticks(ax)
        logarithmic.append("real")
    else:
        ax.set_xlim(left - 0.15 * (right - left), right + 0.07 * (right - left))
        ax.locator_params(axis="x", nbins=6)
    if is_tall:
        linear = _symlog(ax.yaxis, scaled_by.imag[scaled_by.imag > 0].min())
        ax.set_ylim(-0.2 * linear, 3 * top)
        logarithmic.append("imaginary")
    else:
        ax.set_ylim(-0.05 * top, 1.15 * top)
    canvas.ruled(ax)
    ax.axhline(0, color=canvas.GREY, linewidth=0.8, zorder=1)
    ax.axvline(0, color=canvas.GREY, linewidth=0.8, zorder=1)
    ax.grid(False)
    ax.spines[:].set_visible(True)
    _damping_lines(ax)
    return f"Logarithmic away from zero: {' and '.join(logarithmic)} part." * bool(logarithmic)


def _symlog(axis: Axis, smallest: float) -> float:
    """Make the scale linear up to the power of ten below `smallest`, and return that."""
    ax, linear = axis.axes, float(10 ** np.floor(np.log10(smallest)))
    (ax.set_xscale if axis is ax.xaxis else ax.set_yscale)("symlog", linthresh=linear, linscale=0.6)
    axis.get_major_locator().set_params(numticks=9)  # type: ignore[call-arg]
    axis.set_major_formatter(lambda value, _: number(value))
    return linear


def _thin_real_ticks(ax: Axes) -> None:
    """Matplotlib counts the decades of one side only, and crowds the ticks beside zero."""
    left, right = ax.get_xlim()
    kept = [0.0]
    for tick in sorted(ax.get_xticks(), key=abs):
        gaps = [abs(_on_axes(ax, tick)[0] - _on_axes(ax, other)[0]) for other in kept]
        if left <= tick <= right and min(gaps) * ax.bbox.width * 72 / ax.figure.dpi > _TICK_ROOM:
            kept.append(tick)
    ax.set_xticks(sorted(kept))


def _on_axes(ax: Axes, pole: complex) -> Array:
    """The place of a pole, as fractions of the frame."""
    return np.asarray((ax.transScale + ax.transLimits).transform((pole.real, pole.imag)))


def _damping_lines(ax: Axes) -> None:
    """Rays from the origin, as many as have room for a label where they leave the frame."""
    left, top = ax.get_xlim()[0], ax.get_ylim()[1]
    points = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    # The left edge and middle of each label, in points. The two axes keep their own room.
    taken = [_on_axes(ax, 1j * top) * points - (0, 7), _on_axes(ax, complex(left)) * points]
    for zeta in _RATIOS:
        direction = complex(-zeta, np.sqrt(1 - zeta**2))
        to_side, to_top = left / direction.real, top / direction.imag
        end = direction * min(to_side, to_top)
        place = _on_axes(ax, end) * points
        offset = (3.0, min(5.5, points[1] - place[1] - 7.5))  # above its ray, inside the frame
        if any((np.abs(place + offset - other) < _LABEL_ROOM).all() for other in taken):
            continue
        taken.append(place + offset)
        ray = end * np.append(0.0, np.geomspace(1e-12, 1, 200))
        ax.plot(ray.real, ray.imag, ":", color="#999999", linewidth=0.9, zorder=1)
        at, name = (0.9999 * end.real, 0.9999 * end.imag), f"ζ = {percent(zeta)}"
        text = canvas.tag(ax, name, at, offset, va="center", color=canvas.GREY, zorder=1.5)
        text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.5})


def _number(ax: Axes, points: Array, modes: Array) -> None:
    """Write the mode beside each pole, in one list for poles that lie close together."""
    groups: list[tuple[Array, complex, set[int]]] = []
    for pole, mode in zip(points, modes, strict=True):
        place = _on_axes(ax, pole)
        near = [group for group in groups if (np.abs(place - group[0]) < 0.03).all()]
        if near:
            near[0][2].add(int(mode))
        else:
            groups.append((place, pole, {int(mode)}))
    for place, pole, members in groups:
        first, *others = map(str, sorted(members))
        text = ", ".join([first, *others]) if len(others) < 3 else f"{first}, …"
        if place[0] > 0.9:  # as for an undamped model; on the right it would cross the frame
            canvas.tag(ax, text, (pole.real, pole.imag), (-7, 0), ha="right", va="center")
        else:
            canvas.tag(ax, text, (pole.real, pole.imag), (5, 3))
