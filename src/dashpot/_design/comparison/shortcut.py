"""How far off the classical shortcut is, from the modes alone and in plain words."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dashpot._design.comparison.approximation import shortcut_modes, shortcut_rates
from dashpot._design.comparison.modes import ModeRows, pair_by_shape, rows_with_mass
from dashpot._errors import DashpotError
from dashpot._linalg.arrays import Array
from dashpot._messages import collected_warnings
from dashpot._model.system import System, analysis, materials_of
from dashpot._modes.complex import ComplexModes, complex_modes, is_swinging
from dashpot._modes.sparse.damping import SPARE_MODES, lowest_damping
from dashpot._modes.strain_energy import (
    StrainEnergyModes,
    damping_shares,
    default_count,
    strain_energy_modes,
)
from dashpot._table import Table

_ZETA_LIMIT, _OMEGA_LIMIT, _MAC_LIMIT = 0.05, 0.01, 0.95
_NO_DAMPING = 1e-9
_UNLIKE = 0.1  # the MAC below which a pair's figures tell nothing
_MODES_DESCRIBED = 3
_RUNS_NAMED = 8
SHARES_FROM = 3  # the columns of `shares_table` that describe the mode
_SHORTCUT = "The classical shortcut (undamped modes, each with its own damping ratio)"
_BY_ENERGY = "Modal strain energy (real modes, each with the moduli at its own frequency)"


@dataclass(frozen=True)
class ShortcutVerdict:
    """The shortcut's errors in each mode, and the sentences that sum them up."""

    lines: list[str]
    table: Table
    by_strain_energy: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The verdict as JSON-ready data."""
        return {"summary": " ".join(self.lines), "modes": self.table.records()}


def shortcut_verdict(
    system: System, modes: ComplexModes, count: int | None = None
) -> ShortcutVerdict:
    """Hold these true modes against the shortcut's, which need no further eigensolve.

    That of materials does, for each of the `count` modes that `classify_damping` was asked for.
    """
    has_materials = bool(materials_of(system))
    name = _BY_ENERGY if has_materials else _SHORTCUT
    try:
        table = _energy_errors(system, modes, count) if has_materials else _errors(system, modes)
    except (DashpotError, np.linalg.LinAlgError, MemoryError) as reason:
        return ShortcutVerdict([f"{name} cannot be judged. {reason}".strip()], Table("", {}))
    if has_materials:
        return ShortcutVerdict(_energy_sentences(table, modes), table, by_strain_energy=True)
    lines = _sentences(table)
    if left := len(modes.omega) - len(table):
        lines.append(
            f"Not compared: {left} of the {len(modes.omega)} modes, which are first-order or "
            "have no counterpart."
        )
    return ShortcutVerdict(lines, table)


def _errors(system: System, modes: ComplexModes) -> Table:
    if modes.method == "sparse" and analysis(system).has_real_modes:
        lowest = lowest_damping(system, len(modes.omega) + SPARE_MODES)
        form, normal = lowest.form, lowest.normal
    else:
        form, normal = shortcut_modes(system)
    m = form.n_modes
    omega = np.sqrt(np.abs(form.stiffness[:m]))
    rates = shortcut_rates(system, form, normal)
    zeta = rates[:m] / np.where(form.stiffness[:m] > 0, 2 * omega, np.nan)
    true = rows_with_mass(modes)
    shortcut = ModeRows(np.arange(m), omega, zeta, normal.basis[:, :m])
    return _paired(system, true, shortcut)


def _paired(system: System, true: ModeRows, shortcut: ModeRows) -> Table:
    omega, zeta = shortcut.omega, shortcut.zeta
    a, b, every = pair_by_shape(system.M, true, shortcut)
    likeness = every[a, b]
    with np.errstate(all="ignore"):
        omega_error = np.where(omega[b] == true.omega[a], 0.0, omega[b] / true.omega[a] - 1)
        zeta_error = zeta[b] / true.zeta[a] - 1
    zeta_error[np.abs(zeta[b] - true.zeta[a]) <= _NO_DAMPING] = 0.0
    is_off = (np.abs(zeta_error) > _ZETA_LIMIT) | (np.abs(omega_error) > _OMEGA_LIMIT)
    columns = {
        "mode": true.index[a] + 1,
        "frequency_hz": true.omega[a] / (2 * np.pi),
        "shortcut_frequency_hz": omega[b] / (2 * np.pi),
        "frequency_error": omega_error,
        "zeta": true.zeta[a],
        "shortcut_zeta": zeta[b],
        "zeta_error": zeta_error,
        "mac": likeness,
        "is_off": is_off | (likeness < _MAC_LIMIT),
    }
    return Table("", columns)


def modes_to_show(
    system: System, *, count: int | None, oscillating: bool = False, **limits: Any
) -> ComplexModes:
    """`complex_modes`, in which the many rows where materials only relax use up no count.

    They are left out, unless a rigid or a growing mode would go with them.
    """
    solve = partial(complex_modes, system, count=count, oscillating=oscillating, **limits)
    if not materials_of(system):
        return solve()
    with collected_warnings():  # they name rows, so only those of the table shown may be given
        modes = solve()
        is_kept = np.isin(modes.kind, ("rigid", "unstable")) & (modes.damped_omega == 0)
        if not (is_kept | is_swinging(modes)).all() and (count or not is_kept.any()):
            swinging = partial(solve, count=count and count - int(is_kept.sum()), oscillating=True)
            if top := swinging().omega.max(initial=0.0):
                every = partial(complex_modes, system, max_omega=(1 + 1e-6) * top)
                solve = every if is_kept.any() else swinging
    return solve()


def shares_table(system: System, modes: ComplexModes) -> Table:
    """A column for each source of damping, after the mode's number; empty with no material."""
    if not materials_of(system):
        return Table("", {})
    rows, shares = np.flatnonzero(modes.damped_omega > 0), damping_shares(system, modes)
    columns = {"mode": rows + 1, "frequency_hz": modes.frequency_hz[rows]}
    columns["loss_factor"] = modes.loss_factor[rows]
    for name, values in shares.items():
        columns[f"{name} (material)" if name in columns else name] = values[rows]
    return Table("Shares of each mode's damping", columns)


def _energy_errors(system: System, modes: ComplexModes, count: int | None) -> Table:
    """The same columns, and the loss factors, by which this shortcut is judged."""
    rows = np.flatnonzero(modes.damped_omega > 0)
    count = default_count(system, count)
    rows = rows[:count]
    true = ModeRows(rows, modes.omega[rows], modes.zeta[rows], modes.shapes[:, rows])

    def beside(found: StrainEnergyModes) -> dict[str, Array]:
        index = np.arange(len(found.omega))
        own = ModeRows(index, found.omega, found.loss_factor / 2, found.shapes)
        columns = dict(_paired(system, true, own).columns)
        eta, guess = modes.loss_factor[columns["mode"] - 1], 2 * columns["shortcut_zeta"]
        with np.errstate(all="ignore"):
            error = np.where(np.abs(guess - eta) <= _NO_DAMPING, 0.0, guess / eta - 1)
        is_close = (np.abs(error) <= _ZETA_LIMIT) & (columns["mac"] >= _MAC_LIMIT)
        columns["is_off"] = ~is_close | (np.abs(columns["frequency_error"]) > _OMEGA_LIMIT)
        return columns | {
            "loss_factor": eta,
            "shortcut_loss_factor": guess,
            "loss_factor_error": error,
        }

    iterated, static = strain_energy_modes(system, count)
    columns = beside(iterated)
    if static is not None:
        other = beside(static)
        for name in ("shortcut_frequency_hz", "shortcut_loss_factor", "loss_factor_error"):
            values = dict(zip(other["mode"], other[name], strict=True))
            own = [values.get(mode, np.nan) for mode in columns["mode"]]
            columns[f"static_{name.removeprefix('shortcut_')}"] = np.array(own)
    return Table("", columns)


def _energy_sentences(table: Table, modes: ComplexModes) -> list[str]:
    if not len(table):
        return [f"{_BY_ENERGY} has no mode to hold against these."]
    columns = table.columns
    is_off = columns["is_off"]
    state = f"off in {_named(columns['mode'][is_off])}" if is_off.any() else ""
    lines = [
        f"{_BY_ENERGY} is {state or 'close in ' + _named(columns['mode'])}.",
        f"  Its loss factors are {_span(columns['loss_factor_error'])}, and its frequencies "
        f"{_span(columns['frequency_error'])}; MAC at least {columns['mac'].min():.3f}.",
    ]
    if "static_loss_factor" in columns:
        lines.append(
            "  From the modes at the static moduli, its loss factors are "
            f"{_span(columns['static_loss_factor_error'])}, and its frequencies "
            f"{_span(columns['static_frequency_hz'] / columns['frequency_hz'] - 1)}."
        )
    if (total := np.count_nonzero(modes.damped_omega > 0)) > len(table):
        lines.append(f"  {len(table)} of the {total} oscillating modes were compared.")
    return lines


def _span(errors: Array) -> str:
    """'5% to 20% too high', or 'from 3% too low to 8% too high'."""
    if not len(errors := errors[~np.isnan(errors)].round(5)):
        return "undefined"
    low, high = errors.min(), errors.max()
    if low < 0 < high:
        return f"from {_percent(-low)} too low to {_percent(high)} too high"
    if low == high == 0:
        return "right"
    sizes = " to ".join(dict.fromkeys(map(_percent, sorted([abs(low), abs(high)]))))
    return f"{sizes} too {'high' if high > 0 else 'low'}"


def _sentences(table: Table) -> list[str]:
    if not len(table):
        return [f"{_SHORTCUT} has no mode to hold against these."]
    columns = table.columns
    zeta_error, omega_error = (
        np.nan_to_num(np.abs(columns[name]), posinf=np.inf)
        for name in ("zeta_error", "frequency_error")
    )
    off = np.flatnonzero(columns["is_off"])
    if not len(off):
        return [
            f"{_SHORTCUT} is close in {_named(columns['mode'])}:",
            f"  damping ratios within {_percent(zeta_error.max())} of their values, frequencies "
            f"within {_percent(omega_error.max())}, MAC at least {columns['mac'].min():.3f}.",
            "  Peak responses can be further off than the modes.",
        ]
    # The lowest mode that is off matters most in practice, even where higher ones are worse.
    shares = [zeta_error / _ZETA_LIMIT, omega_error / _OMEGA_LIMIT]
    badness = np.max([*shares, (1 - columns["mac"]) / (1 - _MAC_LIMIT)], axis=0)
    worst = off[1:][np.argsort(-badness[off[1:]], kind="stable")[: _MODES_DESCRIBED - 1]]
    lines = [f"{_SHORTCUT} is off in {_named(columns['mode'][off])}."]
    for row in [off[0], *sorted(worst)]:
        mode = {name: values[row] for name, values in columns.items()}
        if mode["mac"] < _UNLIKE:
            lines.append(f"  Mode {mode['mode']}: it has no mode of this shape left to pair with.")
            continue
        lines.append(
            f"  Mode {mode['mode']}: it gives {_percent(mode['shortcut_zeta'])} damping for a true "
            f"{_percent(mode['zeta'])}, and {mode['shortcut_frequency_hz']:.4g} Hz for "
            f"{mode['frequency_hz']:.4g} Hz; MAC {mode['mac']:.2f}."
        )
    return lines


def _percent(share: float) -> str:
    if np.isnan(share):
        return "undefined"
    return f"{100 * share:.0f}%" if abs(share) >= 1 else f"{100 * share:.3g}%"


def _named(numbers: Any) -> str:
    """'mode 2', or 'modes 1-4, 7'."""
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    words = [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs[:_RUNS_NAMED]]
    more = sum(map(len, runs[_RUNS_NAMED:]))
    return f"mode{'s' * (len(numbers) > 1)} {', '.join(words)}" + f" and {more} more" * (more > 0)
