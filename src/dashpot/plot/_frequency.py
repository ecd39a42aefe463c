"""Bode plots and response spectra."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.gridspec import GridSpec
from matplotlib.ticker import MaxNLocator, MultipleLocator

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._model.checks.matrices import require_choice
from dashpot._model.dofs import Dof
from dashpot._response.frequency.result import FrequencyResponse, parameter_of, transfer_names
from dashpot._response.spectrum.design import DesignSpectrum
from dashpot._response.spectrum.response import ResponseSpectrum, from_psa, is_by_frequency
from dashpot._response.spectrum.scaling import ScaledRecords
from dashpot._response.spectrum.suite import SuiteSpectra
from dashpot.plot import _canvas as canvas
from dashpot.plot import _series as series
from dashpot.plot._text import percent, plain

_PER_TIME = {"receptance": "", "mobility": "/s", "accelerance": "/s²"}
_MOTIONS = {"receptance": "displacement", "mobility": "velocity", "accelerance": "acceleration"}
_PER_GROUND = {"receptance": "s²", "mobility": "s"}
_ON_GROUND = "force_transmissibility"
_SPECTRA = {"sd": "Displacement", "psv": "Pseudo-velocity", "psa": "Pseudo-acceleration"}
_FEW_POINTS = 12
_DEEPEST = 1e-12


def bode(
    response: FrequencyResponse,
    ax: Axes | Sequence[Axes] | None = None,
    *,
    quantity: str | None = None,
    outputs: Dof | Iterable[Dof] | None = None,
    inputs: Dof | Iterable[Dof] | None = None,
    label: str | None = None,
) -> list[Axes]:
    """Draw the magnitude of a frequency response above its phase.

    Parameters
    ----------
    response : FrequencyResponse
        A result of `frequency_response`, or of `sweep_response`, which is drawn against its values.
    ax : Axes or a pair of them, optional
        Where to draw. A single one is split in two.
    quantity : str, optional
        "receptance", "mobility", "accelerance", "force_transmissibility" or "transmissibility".
        Default: the last for ground motion, and otherwise the first.
    outputs, inputs : str, int or a list of them, optional
        The curves to draw, by label or position.
    label : str, optional
        Names this result in the legend, where several share the axes.

    Returns
    -------
    list of matplotlib.axes.Axes
        Those of the magnitude and of the phase.

    Examples
    --------
    >>> import dashpot as dp
    >>> import dashpot.plot
    >>> building = dp.load_example("building")
    >>> top, bottom = dp.plot.bode(dp.frequency_response(building, inputs="ground"))
    """
    canvas.require(response, FrequencyResponse, source="frequency_response")
    if quantity is None:
        quantity = "transmissibility" if _is_shaken(response) else "receptance"
    require_choice(quantity, "quantity", (*_PER_TIME, "transmissibility", _ON_GROUND))
    values, rows = getattr(response, quantity), response.outputs
    if quantity == _ON_GROUND:
        if outputs is not None:
            raise ModelError("Force transmissibility has a curve for each input, and no outputs.")
        values, rows = values[None], ("ground",)
    pairs, note = _pairs(values, (outputs, rows), (inputs, response.inputs))
    top, bottom = _panels(ax)
    order = np.argsort(response.omega, kind="stable")
    swept = parameter_of(response)
    along = response.omega[order] / (swept.order if swept else 2 * np.pi)
    notes = [note]
    for row, column in pairs:
        name = plain(rows[row])
        if not _is_shaken(response):
            force = f"force on {plain(response.inputs[column], 24)}"
            name += (", " if len(name + force) < 30 else ",\n") + force
        line = values[row, column, order]
        style = canvas.next_style(top, marked=len(along) <= _FEW_POINTS)
        top.plot(*series.thinned(along, np.abs(line)), label=canvas.labelled(label, name), **style)
        bottom.plot(*series.thinned(along, _phase_deg(line)), **style)
        notes.append(series.gap_note(line))
    _scale_magnitude(top)
    for panel in (top, bottom):
        if not swept and _suits_log(along):
            canvas.use_log(panel.xaxis)
        panel.margins(x=0)
        canvas.ruled(panel)
    _turn_ticks(bottom)
    top.tick_params(axis="x", which="both", labelbottom=False)
    canvas.legend(top)
    canvas.finish(bottom, "", plain(swept.name) if swept else "Frequency (Hz)", "Phase (°)")
    unit = "ratio" if quantity == _ON_GROUND else _unit(response, quantity, pairs)
    title = _MOTIONS[quantity] if _is_actual_load(response) else quantity.replace("_", " ")
    canvas.finish(top, series.sentence(title), "", f"Magnitude ({unit})", notes)
    return [top, bottom]


def _is_shaken(response: FrequencyResponse) -> bool:
    return "transmissibility" in transfer_names(response)


def _is_actual_load(response: FrequencyResponse) -> bool:
    swept = parameter_of(response)
    return swept is not None and swept.is_actual_load


def _pairs(
    values: Array, outputs: tuple[object, tuple[str, ...]], inputs: tuple[object, tuple[str, ...]]
) -> tuple[list[tuple[int, int]], str]:
    """The (output, input) of each curve, from what is wanted and the labels of each.

    Whatever is not named competes by its peak.
    """
    rows, columns = (
        np.arange(len(labels)) if wanted is None else series.positions(wanted, labels, name)
        for wanted, labels, name in ((*outputs, "outputs"), (*inputs, "inputs"))
    )
    n_named = (1 if outputs[0] is None else len(rows)) * (1 if inputs[0] is None else len(columns))
    peaks = np.array([np.fmax.reduce(np.abs(values[rows, j]), axis=1) for j in columns]).T
    kept = series.largest(peaks.ravel(), min(max(n_named, series.MOST_LINES), 50))
    pairs = [(int(rows[k // len(columns)]), int(columns[k % len(columns)])) for k in kept]
    note = f"The {len(kept)} of {peaks.size:,} curves with the largest peaks."
    return pairs, note if len(kept) < peaks.size else ""


def _panels(ax: Any) -> tuple[Axes, Axes]:
    if isinstance(ax, list | tuple | np.ndarray):
        if len(ax) != 2 or any(panel is None for panel in ax):
            raise ModelError(f"A Bode plot takes one Axes or a pair of them, not these {len(ax)}.")
        return canvas.axes(ax[0]), canvas.axes(ax[1])
    top = canvas.axes(ax, (7.5, 5.0))
    place, (left, low, right, high) = top.get_subplotspec(), top.get_position().extents
    whole = place or GridSpec(1, 1, top.figure.figure, left, low, right, high)[0]
    grid = whole.subgridspec(2, 1, height_ratios=[2, 1])
    top.set_subplotspec(grid[0])
    return top, top.figure.add_subplot(grid[1], sharex=top)


def _phase_deg(line: Array) -> Array:
    """Continuous, and starting from −225° to 135° so that like curves start together."""
    phase = np.full(len(line), np.nan)
    has_phase = np.isfinite(line) & (line != 0)
    angles = np.angle(line[has_phase], deg=True)
    phase[has_phase] = np.unwrap(np.where(angles > 135, angles - 360, angles), period=360)
    return phase


def _scale_magnitude(ax: Axes) -> None:
    sizes = np.concatenate([np.asarray(line.get_ydata()) for line in ax.lines])
    sizes = sizes[sizes > 0]
    if len(sizes):
        canvas.use_log(ax.yaxis)
        # Far along a chain the motion falls by hundreds of decades, which would flatten the peaks.
        if sizes.min() < (floor := _DEEPEST * np.percentile(sizes, 95, method="lower")):
            ax.set_ylim(floor, 3 * sizes.max())


def _turn_ticks(ax: Axes) -> None:
    low, high = ax.dataLim.intervaly
    if np.isfinite(high - low):
        step = 90 * 2 ** np.ceil(np.log2(max((high - low) / 400, 1)))
        ax.yaxis.set_major_locator(MultipleLocator(step))
        ax.set_ylim(90 * np.floor(low / 90 + 0.05) - 20, 90 * np.ceil(high / 90 - 0.05) + 20)
    else:
        ax.yaxis.set_major_locator(MaxNLocator(3))


def _suits_log(rising: Array) -> bool:
    """Whether the values span a decade, hold no zero, and are not evenly spaced."""
    steps = np.diff(rising)
    return bool(rising[0] > 0 and canvas.spread(rising) >= 10 and steps.max() > 1.5 * steps.min())


def _unit(response: FrequencyResponse, quantity: str, pairs: list[tuple[int, int]]) -> str:
    names, length = [response.outputs[row] for row, _ in pairs], response.length_unit
    if not _is_shaken(response):
        unit = series.motion_unit(names, length, _PER_TIME[quantity])
        return unit if _is_actual_load(response) else f"{unit} per unit force"
    if series.motion_unit(names, length) == length:
        return _PER_GROUND.get(quantity, "ratio")
    return f"{series.motion_unit(names, length, _PER_TIME.get(quantity, '/s²'))} per {length}/s²"


def spectrum(
    result: ResponseSpectrum | DesignSpectrum | ScaledRecords,
    ax: Axes | None = None,
    *,
    quantity: str = "psa",
    label: str | None = None,
) -> Axes:
    """Draw a response spectrum, a design spectrum, or scaled records beside their target.

    Parameters
    ----------
    result : ResponseSpectrum, DesignSpectrum or ScaledRecords
        It is drawn against period, or against frequency if it was computed at frequencies.
    ax : matplotlib.axes.Axes, optional
        Where to draw. Default: a new figure.
    quantity : str, default "psa"
        "sd", "psv" or "psa".
    label : str, optional
        Names this result in the legend, where several share the axes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import dashpot as dp
    >>> import dashpot.plot
    >>> ax = dp.plot.spectrum(dp.response_spectrum(dp.example_record(), period=[0.1, 0.5, 1]))
    """
    kinds = ResponseSpectrum, DesignSpectrum, ScaledRecords
    canvas.require(result, *kinds, source="response_spectrum, scale_records or a design spectrum")
    require_choice(quantity, "quantity", tuple(_SPECTRA))
    ax = canvas.axes(ax)
    if isinstance(result, ScaledRecords):
        shown, title = result.target.at(period=result.period), "Scaled records"
        notes = _draw_suite(ax, result, shown, quantity, label)
    else:
        shown = result if isinstance(result, ResponseSpectrum) else _sampled(result)
        title = "Design spectrum" if shown.method == "design" else "Response spectrum"
        notes = _draw_spectrum(ax, shown, quantity, label)
    along = np.sort(shown.frequency_hz if is_by_frequency(shown) else shown.period)
    # Many periods that are spaced by ratio keep that scale, though it leaves out a period of 0.
    is_by_ratio = len(along) > 50 and along[len(along) // 2] < 0.1 * along[-1]
    if _suits_log(along) or (is_by_ratio and _suits_log(along[1:])):
        canvas.use_log(ax.xaxis)
    if along[0] == 0 and ax.get_xscale() == "log":
        notes.append("A period of 0 is off this scale.")
    ax.update_datalim([(along[-1], 0.0)])
    ax.lines[-1].sticky_edges.y.append(0.0)
    ax.autoscale_view()
    canvas.ruled(ax)
    canvas.legend(ax)
    x = "Frequency (Hz)" if is_by_frequency(shown) else "Period (s)"
    return canvas.finish(ax, title, x, _axis_name(shown, quantity), notes)


def suite_spectra(found: SuiteSpectra, ax: Axes) -> None:
    """The picture of `dashpot spectrum`. Too many motions to tell apart are drawn faintly."""
    named = found.listed
    if len(named) > len(canvas.COLOURS):
        for one in found.motions.values():
            along = one.frequency_hz if is_by_frequency(one) else one.period
            order = np.argsort(along)
            ax.plot(along[order], one.psa[order], color=canvas.FAINT, linewidth=0.7)
        named = named[len(found.motions) :]
    for name, one in named:
        kind = f", {one.title.split()[0]}" * one.title.startswith("RotD")
        spectrum(one, ax, label=plain(name, 28) + kind)
    first = named[0][1]
    title = "Spectra" if len(named) > 1 else ax.get_title()
    canvas.finish(ax, title, ax.get_xlabel(), ax.get_ylabel(), [f"ζ = {percent(first.zeta)}"])


def _axis_name(shown: ResponseSpectrum, quantity: str) -> str:
    unit = "record's unit not known"
    if shown.unit:
        units = {"sd": shown.length_unit, "psv": f"{shown.length_unit}/s"}
        unit = units.get(quantity) or shown.unit.replace("s2", "s²")
    return f"{_SPECTRA[quantity]} ({unit})"


def _sampled(design: DesignSpectrum) -> ResponseSpectrum:
    """At its own points, and closely enough between them to show its curves."""
    points = design.period
    spacing = np.geomspace if points[0] and canvas.spread(points) >= 100 else np.linspace
    return design.at(period=np.union1d(points, spacing(points[0], points[-1], 400)))


def _draw_spectrum(
    ax: Axes, shown: ResponseSpectrum, quantity: str, label: str | None
) -> list[str]:
    along = shown.frequency_hz if is_by_frequency(shown) else shown.period
    order = np.argsort(along, kind="stable")
    values, is_design = getattr(shown, quantity)[order], shown.method == "design"
    kind = "Design, " if is_design else f"{shown.title.split()[0]}, " * ("RotD" in shown.title)
    name = f"{kind}ζ = {percent(shown.zeta)}" if label is None else plain(label)
    style = canvas.next_style(ax, marked=len(along) <= _FEW_POINTS)
    if is_design:
        style["linewidth"] = 2.2
    ax.plot(*series.thinned(along[order], values), label=name, **style)
    return [plain(shown.title, 115) * is_design, series.gap_note(values)]


def _draw_suite(
    ax: Axes, result: ScaledRecords, target: ResponseSpectrum, quantity: str, label: str | None
) -> list[str]:
    period, wanted = result.period, getattr(target, quantity)
    per_psa = getattr(from_psa(period, target.zeta, np.ones(len(period)), target.unit), quantity)
    lines = ax.plot(period, (result.psa * per_psa).T, color=canvas.FAINT, linewidth=0.7)
    lines[0].set_label(canvas.labelled(label, "Each record"))
    ax.plot(period, wanted, color=canvas.INK, linewidth=1.6, label="Target")
    if result.share not in (0, 1):
        name = f"{percent(result.share)} of the target"
        ax.plot(period, result.share * wanted, "--", color=canvas.RED, linewidth=1.2, label=name)
    mean = result.mean * per_psa
    ax.plot(period, mean, color=canvas.BLUE, linewidth=2, label=canvas.labelled(label, "Mean"))
    least = np.argmin(mean / wanted)
    ax.plot(period[least], mean[least], "o", color=canvas.BLUE, markerfacecolor="white")
    measure = f"Pairs by RotD{result.rotd}, " if result.rotd else ""
    return [
        plain(target.title, 115),
        f"{measure}ζ = {percent(target.zeta)}. The mean is lowest at "
        f"{period[least]:.3g} s: {percent(mean[least] / wanted[least])} of the target.",
    ]
