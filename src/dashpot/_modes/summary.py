"""The mode table as people read it: what vibrates first, and the rest in a sentence."""

from collections import Counter
from contextlib import suppress

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import advice, modes_named
from dashpot._model.excitation import default_influence
from dashpot._model.system import System, analysis, dof_table, materials_of
from dashpot._modes.complex import ComplexModes, count_finite_poles, count_note, unlisted_growth
from dashpot._table import Table

_FEW_OVERDAMPED = 3  # so few rows are worth listing


def shown_rows(modes: ComplexModes) -> Array:
    """The rows to list: those that vibrate, are rigid or grow, and then a few overdamped ones."""
    leads = (modes.damped_omega > 0) | np.isin(modes.kind, ("rigid", "unstable"))
    if not leads.any():
        return np.arange(len(leads))
    overdamped = np.flatnonzero(~leads & (modes.kind != "first-order"))
    is_few = len(overdamped) <= _FEW_OVERDAMPED
    return np.append(np.flatnonzero(leads), overdamped if is_few else overdamped[:0])


def relaxation_note(modes: ComplexModes) -> str:
    """A sentence on the rows that are not listed, which only creep back; "" if there are none."""
    rest = np.setdiff1d(np.arange(len(modes.omega)), shown_rows(modes))
    flag = advice("oscillating=True", "dashpot analyze --oscillating")
    way = f"To count only the modes that vibrate, use {flag}."
    if not len(rest):
        is_creep = len(modes.kind) and (modes.kind == "first-order").all()
        return f"These only relax. {way}" if is_creep and materials_of(modes._view.full) else ""
    kinds = " and ".join(f"{n:,} {kind}" for kind, n in Counter(modes.kind[rest]).most_common())
    times = 1 / np.abs(modes.poles[modes.pole_index[rest, 0]])
    span = " to ".join(dict.fromkeys(f"{time:.3g}" for time in (times.min(), times.max())))
    return f"Not listed: {kinds} mode{'s' * (len(rest) > 1)}, which only relax, in {span} s. " + way


def stability_note(modes: ComplexModes) -> str:
    """Whether the model is stable, as far as the solve has shown."""
    n_listed, unlisted = np.count_nonzero(modes.kind == "unstable"), unlisted_growth(modes)
    if n_listed or len(unlisted):
        where = [modes_named(np.flatnonzero(modes.kind == "unstable"))] * bool(n_listed)
        where += ["a mode that is not listed"] * bool(len(unlisted))
        return f"The model is unstable, in {' and '.join(where)}."
    is_whole = modes._laws is not None and modes._laws.is_whole and modes.is_count_confirmed
    if is_whole and not modes._view.is_reduced:
        return "No mode of the model is unstable."
    if modes.n_infinite is None or modes._view.is_reduced:
        return "These modes do not grow; the model's other modes were not examined."
    return f"The model has {count_finite_poles(modes):,} finite poles, none unstable."


def scope_note(modes: ComplexModes) -> str:
    """Which poles the table leaves out, and whether others may be missing; then a space."""
    if modes._laws is not None:
        zeta = modes._laws.proven_zeta()
        proof = "is confirmed" if zeta else "is not confirmed, so one may be missing"
        proof += f" for damping ratios up to {zeta:.0%}" * (0 < zeta < 1)
        return f"Motions that only creep back are not listed. The count of the others {proof}. "
    if modes.n_infinite is None:
        return f"The slowest only, {count_note(modes.is_count_confirmed)}. "
    return f"{modes.n_infinite} infinite poles. " * bool(modes.n_infinite)


def mass_shares(system: System, shapes: Array) -> dict[str, Array]:
    """For each direction that the model is known to have, |xᵀMι|² / ιᵀMι of each shape."""
    influences = {"": default_influence(system)}
    for axis in "xyz" if dof_table(system).has_components else ():
        with suppress(ModelError):
            influences[axis] = dof_table(system).influence(axis)
    shares = {}
    for axis, influence in influences.items() if analysis(system).has_real_modes else ():
        if influence is not None and (total := influence @ (inertia := system.M @ influence)) > 0:
            shares[axis] = np.abs(inertia @ shapes) ** 2 / total
    return shares


def mass_columns(system: System, shapes: Array) -> dict[str, list[str]]:
    """The same as columns of a table."""
    return {
        f"mass {axis}".strip(): [f"{share:.1%}" for share in shares]
        for axis, shares in mass_shares(system, shapes).items()
    }


def row_shapes(modes: ComplexModes, rows: Array) -> tuple[System, Array]:
    """The model, and the shapes of these rows alone. A first-order row moves no mass of its own."""
    shapes = modes._on_dofs(modes._pairs.pole_vectors(modes._source[modes.pole_index[rows, 0]]))
    return modes._view.full, shapes * (modes.kind[rows] != "first-order")


def shown_modes(modes: ComplexModes, most: int | None) -> Table:
    """The table to print, with at most so many rows. One that grows is never the one left out."""
    every = shown_rows(modes)
    rows = every[np.sort(np.argsort(modes.kind[every] != "unstable", kind="stable")[:most])]
    hz = modes.frequency_hz[rows]
    columns = {
        "mode": rows + 1,
        "frequency_hz": hz,
        "period": 1 / np.where(modes.damped_omega[rows] > 0, hz, np.nan),
        "omega": modes.omega[rows],
        "zeta": modes.zeta[rows],
        **({"loss_factor": modes.loss_factor[rows]} if materials_of(modes._view.full) else {}),
        **mass_columns(*row_shapes(modes, rows)),
        "kind": modes.kind[rows],
    }
    scope = scope_note(modes)
    notes = [
        f"... and {len(every) - len(rows):,} more rows." * (len(rows) < len(every)),
        relaxation_note(modes),
        f"{scope}Solver: {modes.method}; backward error {modes.backward_error.max(initial=0):.1e}.",
    ]
    title = f"Damped modes. {stability_note(modes)}"
    return Table(title, columns, [note for note in notes if note])
