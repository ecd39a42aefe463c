"""A model's materials: their laws, and what each does to the modes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from dashpot import plot
from dashpot._design.comparison.shortcut import SHARES_FROM, shares_table
from dashpot._model.materials.fit import FittedProny
from dashpot._model.materials.inner import is_rational
from dashpot._model.materials.material import Material, SpringMaterial, material_labels
from dashpot._model.materials.moduli import Fractional, LossFactor, LossOnly, Modulus
from dashpot._model.system import System, materials_of
from dashpot._modes.complex import ComplexModes
from dashpot._report.blocks import MOST_ROWS, Block, Grid, Verdict
from dashpot._report.sheets import Sheet
from dashpot._report.wording import NO_VALUE, clipped, given, left_out, numbers, percent
from dashpot.plot._text import counted

_METHODS = 3


def materials_blocks(system: System) -> Iterator[Block]:
    """The table of the materials and the picture of their moduli; nothing if there are none."""
    if not (materials := materials_of(system)):
        return
    shown = materials[:MOST_ROWS]
    columns = {
        "Material": list(map(clipped, material_labels(shown))),
        "Acts on": [
            _reach(one) if at < len(system.materials) else "All of K"
            for at, one in enumerate(shown)
        ],
        "Modulus g(s)": [_law(one.modulus) for one in shown],
    }
    note = "A material's stiffness is its own matrix, or its springs' k, times its modulus. "
    if any(isinstance(one.modulus, FittedProny) for one in shown):
        columns["Misfit"] = [percent(getattr(one.modulus, "misfit", np.nan)) for one in shown]
        note += (
            "The misfit is the largest relative error of the storage modulus or the loss factor. "
        )
    note += left_out(len(materials), MOST_ROWS)
    yield Grid("Materials", columns, list(columns)[:3], note.strip())
    yield Sheet([[partial(plot.modulus, system)]], 3.6, 7.4).picture(
        "The storage modulus and the loss factor against frequency."
    )


def _reach(material: Material) -> str:
    if isinstance(material, SpringMaterial):
        return counted(len(material.springs), "spring")
    return counted(int(np.count_nonzero(material.K.diagonal())), "DOF")


def _law(law: Modulus) -> str:
    if isinstance(law, LossOnly):
        return f"The loss alone, with a loss factor of up to {given(law.eta)}"
    if isinstance(law, LossFactor):
        return f"A constant loss factor of {given(law.eta)}"
    if isinstance(law, Fractional):
        return (
            f"Fractional: static {given(law.static)}, glassy {given(law.glassy)}, time "
            f"{given(law.time)} s, order {given(law.order)}"
        )
    series = f"Prony series of {counted(len(law.times), 'term')}"
    if isinstance(law, FittedProny):
        low, *_, high = map(given, law.frequency_hz)
        return f"{series}, fitted to a table from {low} to {high} Hz"
    terms = (
        f"{given(g)} at {given(time)} s" for g, time in zip(law.moduli, law.times, strict=True)
    )
    return f"{series}: {'; '.join([f'static {given(law.static)}', *terms])}"


def with_series(verdict: Verdict, system: System, *methods: str) -> Verdict:
    """The verdict on a result that cannot use every law itself. Its methods name the series."""
    if is_rational(system):
        return verdict
    sentence = (
        "A loss factor or a fractional law has no finite number of states, so a fitted series "
        f"stood in for it. Method: {'; '.join(list(dict.fromkeys(methods))[:_METHODS])}."
    )
    return replace(verdict, sentences=[*verdict.sentences, sentence])


def shares_grid(system: System, modes: ComplexModes) -> Block:
    """Who damps each mode; "" with no material."""
    if not len(table := shares_table(system, modes)):
        return ""
    values = table.head(MOST_ROWS).columns
    columns = {
        "Mode": list(map(str, values["mode"])),
        "Frequency (Hz)": numbers(values["frequency_hz"]),
        "Loss factor": numbers(values["loss_factor"]),
    }
    for name in list(values)[SHARES_FROM:]:
        heading = f"Share of {clipped(name)}"
        heading += f" ({len(columns) - SHARES_FROM + 1})" * (heading in columns)
        columns[heading] = [
            NO_VALUE if np.isnan(x) else f"{round(x, 3) + 0.0:.1%}" for x in values[name]
        ]
    note = "Each share is of the true mode's rate of decay. " + left_out(len(table), MOST_ROWS)
    return Grid(table.title, columns, note=note.strip())
