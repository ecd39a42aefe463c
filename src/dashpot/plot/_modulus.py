"""A material's storage modulus and loss factor against frequency."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._model.damping.laws import angular_frequencies
from dashpot._model.materials.fit import FittedProny
from dashpot._model.materials.material import Material, material_labels
from dashpot._model.materials.moduli import Fractional, LossFactor, Modulus, Prony, excess
from dashpot._model.reduced_system import full_model
from dashpot._model.system import System, materials_of
from dashpot.plot import _canvas as canvas
from dashpot.plot._text import counted, plain

_POINTS = 400


def modulus(
    material: Modulus | Material | System,
    ax: Axes | None = None,
    *,
    frequency_hz: ArrayLike | None = None,
) -> Axes:
    """Draw the storage modulus and the loss factor, with the table that a series was fitted to.

    Parameters
    ----------
    material : LossFactor, Prony, Fractional, Material or System
        A law, or what has one. All of a system's are drawn.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The loss factor gets a second scale, on the right. Default: a new figure.
    frequency_hz : array, optional
        The band to draw, from its lowest to its highest. Default: the table's, or where the law
        changes.

    Returns
    -------
    matplotlib.axes.Axes
        The axes of the storage modulus.

    Examples
    --------
    >>> import dashpot as dp
    >>> import dashpot.plot
    >>> ax = dp.plot.modulus(dp.Fractional(static=1, glassy=300, time=1e-5, order=0.6))
    """
    laws = _named_laws(material)
    if frequency_hz is None:
        ends = np.concatenate([_own_band(law) for _, law in laws])
    else:
        ends = angular_frequencies(frequency_hz=frequency_hz) / (2 * np.pi)
    ends = ends[ends > 0] if ends.any() else np.array([1.0, 1e3])
    hz = np.geomspace(ends.min(), max(ends.max(), 2 * ends.min()), _POINTS)
    ax = canvas.axes(ax, (7.5, 4.4))
    right, notes, highest = ax.twinx(), [], 0.0
    for at, (name, law) in enumerate(laws):
        colours = [canvas.COLOURS[at % len(canvas.COLOURS)]] * 2
        colours = colours if len(laws) > 1 else [canvas.BLUE, canvas.RED]
        s = 2j * np.pi * hz
        values = 1 + excess(law, s) if isinstance(law, LossFactor) else law(s)
        curves = values.real, values.imag / values.real
        highest = max(highest, curves[1].max())
        columns = zip((ax, right), curves, ("storage", "loss_factor"), colours, strict=True)
        for side, curve, field, colour in columns:
            style: dict[str, Any] = {"color": colour, "linewidth": 1.3}
            label = canvas.labelled(name if len(laws) > 1 else None, field.replace("_", " "))
            side.plot(hz, curve, "-" if side is ax else "--", label=label, **style)
            if isinstance(law, FittedProny):
                table = np.array([law.frequency_hz, getattr(law, field)])
                table = table[:, (table[0] >= hz[0]) & (table[0] <= hz[-1])]
                side.plot(*table, "o" if side is ax else "s", ms=4, mfc="none", **style)
        if isinstance(law, FittedProny):
            highest = max(highest, *law.loss_factor)
            notes.append(
                f"{plain(name) + ': ' if name else ''}{counted(len(law.times), 'term')} fitted to "
                f"the marked table, with a misfit of {law.misfit:.1%}."
            )
    canvas.use_log(ax.xaxis)
    canvas.use_log(ax.yaxis)
    canvas.ruled(ax)
    ax.margins(x=0)
    right.set(ylabel="Loss factor", ylim=(0, 1.25 * highest or 1))
    right.spines["top"].set_visible(False)
    lines = [line for line in (*ax.lines, *right.lines) if str(line.get_label())[0] != "_"]
    right.legend(handles=lines, loc="upper left", fontsize=8, framealpha=0.85)
    return canvas.finish(ax, "Complex modulus", "Frequency (Hz)", "Storage modulus", notes)


def _named_laws(given: object) -> list[tuple[str, Modulus]]:
    if isinstance(given, Modulus):
        return [("", given)]
    if isinstance(given, Material):
        return [(given.name or "", given.modulus)]
    if not isinstance(given, System):
        raise ModelError(
            f"This picture is of a modulus, a Material or a System, not a {type(given).__name__}."
        )
    if not (materials := materials_of(full_model(given))):
        raise ModelError("This model has no material, so there is no modulus to draw.")
    return list(zip(material_labels(materials), (one.modulus for one in materials), strict=True))


def _own_band(law: Modulus) -> Array:
    """Hz: an octave around a table, or else the frequencies at which the law changes."""
    if isinstance(law, FittedProny):
        return np.outer([0.5, 2], law.frequency_hz).ravel()
    if isinstance(law, Prony):
        return np.outer([1e-2, 1e2], 1 / (2 * np.pi * np.array(law.times))).ravel()
    if isinstance(law, Fractional):
        z = np.array([0.03 * max(law.static / law.glassy, 1e-5), 30])
        return np.asarray(
            np.clip(z ** (1 / max(law.order, 0.2)), 1e-12, 1e4) / law.time / 2 / np.pi
        )
    return np.zeros(0)
