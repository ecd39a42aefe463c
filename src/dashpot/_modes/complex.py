"""The damped modes: every pole, and the table that accounts for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dashpot._errors import AccuracyError
from dashpot._linalg.arrays import Array, read_only
from dashpot._linalg.certify import Certified
from dashpot._linalg.eigenpairs import Eigenpairs
from dashpot._linalg.nonlinear.search import WHIRLING_ZETA
from dashpot._messages import collected_warnings
from dashpot._model.checks.matrices import require_choice
from dashpot._model.devices.braces import braced_dampers
from dashpot._model.entry import public_analysis
from dashpot._model.materials.inner import RelaxedSystem
from dashpot._model.materials.tables import has_tables
from dashpot._model.reduced_system import law_view, viscous_view
from dashpot._model.system import System, analysis, materials_of
from dashpot._model.view import View
from dashpot._modes.chooser import METHODS, solve_all
from dashpot._modes.laws import LawSolution, needs_laws, solve_with_laws
from dashpot._modes.materials import check_tables
from dashpot._modes.pairing import pair_real_poles
from dashpot._modes.passivity import count_infinite_poles
from dashpot._modes.selection import Selection, selected
from dashpot._modes.sparse.poles import solve_lowest
from dashpot._table import Table, Tabular, jsonable

_CRITICAL = 1e-8  # |ζ − 1| within which rounding decides the side


@dataclass(frozen=True, eq=False, repr=False)
class ComplexModes(Tabular):
    """Solutions of (s² M + s C + K) x = 0.

    `poles`, `vectors` and `backward_error` have one entry for each finite pole, by modulus. The
    other arrays have one row for each mode, by `omega`. `pole_index` holds the positions of a
    row's poles, the upper or slower first, and −1 for a missing partner.

    Materials add their terms to K. Unless they are Prony series with few inner states, the rows are
    only the modes that oscillate, are rigid or grow, and `n_infinite` is None.
    """

    poles: Array
    backward_error: Array
    omega: Array
    damped_omega: Array
    zeta: Array
    kind: Array
    pole_index: Array
    n_infinite: int | None  # None where only the lowest modes were solved for
    dofs: tuple[str, ...]
    method: str
    _count_check: bool | Selection  # the answer, or what to ask of the dense solver to get it
    _pairs: Eigenpairs
    _source: Array  # each pole's position in _pairs
    _view: View  # takes a reduced system's _pairs to the full DOFs
    _laws: LawSolution | None = None  # where the materials kept their laws

    _FIELDS = ("method", "n_infinite", "is_count_confirmed")
    _ROWS = "modes"

    @cached_property
    def is_count_confirmed(self) -> bool:
        """Whether it is proven that no slower mode is missing."""
        if self._laws is not None:
            return self._laws.proven_zeta() == 1
        if isinstance(self._count_check, bool):
            return self._count_check
        with collected_warnings():
            every = solve_all(self._view.system, "auto")[0]
        whole = None if every is None else mode_table(self._view, every, self._count_check)
        return whole is not None and len(whole.poles) == len(self.poles)

    @property
    def frequency_hz(self) -> Array:
        """omega / 2π."""
        return self.omega / (2 * np.pi)

    @property
    def loss_factor(self) -> Array:
        """Im ω² / Re ω² of each row's pole s = iω, whatever damps it: about 2 zeta when small.

        NaN where Re ω² is not positive: from a zeta of 70.7%, and for rows that do not oscillate.
        """
        squares = -(self.poles[self.pole_index[:, 0]] ** 2)
        return np.asarray(squares.imag / np.where(squares.real > 0, squares.real, np.nan) + 0.0)

    @cached_property
    def vectors(self) -> Array:
        """(dof, pole), with xᴴMx = 1; a motion without mass has largest entry 1."""
        vectors = self._pairs.pole_vectors(self._source).astype(complex, copy=False)
        np.conjugate(vectors, out=vectors, where=self.poles.imag < 0)
        return self._on_dofs(vectors)

    @cached_property
    def shapes(self) -> Array:
        """(dof, mode): the vector of each row's first pole."""
        shapes = self._pairs.pole_vectors(self._source[self.pole_index[:, 0]])
        return self._on_dofs(shapes.astype(complex, copy=False))

    def _on_dofs(self, vectors: Array) -> Array:
        return read_only(self._view.expand(vectors))

    def _table(self) -> Table:
        errors = np.where(self.pole_index >= 0, self.backward_error[self.pole_index], 0.0)
        columns = {
            "mode": np.arange(1, len(self.omega) + 1),
            "frequency_hz": self.frequency_hz,
            "omega": self.omega,
            "damped_omega": self.damped_omega,
            "zeta": self.zeta,
            **({"loss_factor": self.loss_factor} if materials_of(self._view.full) else {}),
            "kind": self.kind,
            "backward_error": errors.max(axis=1),
        }
        return Table("Damped modes", columns)

    def _shown(self, most: int | None = None) -> Table:
        from dashpot._modes.summary import shown_modes

        return shown_modes(self, most)

    def to_dict(self) -> dict[str, Any]:
        """The mode table as JSON-ready data; a pole is [real, imaginary]."""
        data = super().to_dict()
        for mode, index in zip(data["modes"], self.pole_index, strict=True):
            mode["poles"] = jsonable(self.poles[index[index >= 0]])
        return data


def count_note(is_confirmed: bool) -> str:
    """Say whether a partial solve is proven to have missed no mode."""
    return f"count {'' if is_confirmed else 'not '}confirmed by inertia"


@public_analysis
def complex_modes(
    system: System,
    *,
    count: int | None = None,
    max_omega: float | None = None,
    max_frequency_hz: float | None = None,
    method: str = "auto",
    oscillating: bool = False,
) -> ComplexModes:
    """Find the true frequencies and damping ratios, from (s² M + s C + K) x = 0.

    A count or a limit picks the modes by their slower pole. Materials add modulus(s) · K. With a
    loss factor, a fractional law or a Prony series on many DOFs, motions that only creep back are
    not listed.

    Parameters
    ----------
    system : System
        The model.
    count : int, optional
        Keep only so many of the lowest modes. Default: all.
    max_omega, max_frequency_hz : float, optional
        Keep only the modes up to this frequency, in rad/s or in Hz.
    method : str, default "auto"
        The solver to try first: "classical", "low-rank", "general", "qz" or "sparse". A dense one
        that fails its check hands over to a safer one.
    oscillating : bool, default False
        Keep only the modes that oscillate, so that the count and the limit apply to those.

    Returns
    -------
    ComplexModes
        The poles, and each mode's frequency, damping ratio and shape.

    Examples
    --------
    >>> import dashpot as dp
    >>> oscillator = dp.System(M=1, C=0.4, K=4)
    >>> modes = dp.complex_modes(oscillator)
    >>> modes.omega.round(6).tolist(), modes.zeta.round(6).tolist()
    ([2.0], [0.1])
    """
    wanted = replace(selected(count, max_omega, max_frequency_hz), oscillating=bool(oscillating))
    require_choice(method, "method", METHODS)
    view = law_view(system)
    if needs_laws(view.system, wanted):
        found = solve_with_laws(view.system, wanted, method)
        modes = replace(mode_table(view, found.solution, wanted), _laws=found)
        if found.failures:
            raise _inaccurate(found.failures, modes)
    else:
        modes = _viscous_modes(viscous_view(view), wanted, method, analysis(system).is_large)
    view.warn_past_band(modes.poles, modes.pole_index)
    if has_tables(view.full):
        check_tables(view.full, modes.omega * is_swinging(modes), modes.shapes)
    return modes


def is_swinging(modes: ComplexModes) -> Array:
    """Whether each row oscillates by more than the slow whirl of a rotor's relaxation."""
    is_whirl = (modes.zeta > WHIRLING_ZETA) & (
        not analysis(modes._view.system).explicit.is_symmetric
    )
    return np.asarray((modes.damped_omega > 0) & ~is_whirl)


def _inaccurate(failures: list[str], modes: ComplexModes | None) -> AccuracyError:
    return AccuracyError(
        f"No solver reached the accuracy that it must ({'; '.join(failures)}). Look for "
        "entries of wildly different size, and state the precision of rounded matrices.",
        modes,
    )


def _viscous_modes(view: View, wanted: Selection, method: str, is_large: bool) -> ComplexModes:
    solution: Certified | None
    is_optional = method == "auto" and not is_large  # of the sparse solver
    if is_sparse := wanted.suits_sparse(view.system, method, is_damped=True):
        solution, failures = solve_lowest(view.system, wanted)
        if is_optional:
            # Only the dense solver is sure to find the fast pole of an overdamped mode.
            has_lone_pole = any(partner < 0 for _, partner in solution.real_rows or ())
            is_sparse = not (failures or (has_lone_pole and wanted.count is None))
    if not is_sparse:
        solution, failures = solve_all(view.system, method)
    modes = None if solution is None else mode_table(view, solution, wanted)
    if failures or modes is None:
        raise _inaccurate(failures, modes)
    if is_sparse and is_optional and wanted.count is None:
        check = modes.is_count_confirmed or wanted
        n_infinite = count_infinite_poles(view.system)
        n_infinite = None if n_infinite is None else n_infinite - _infinite_of_nodes(view)
        modes = replace(modes, n_infinite=n_infinite, _count_check=check)
    return modes


def _infinite_of_nodes(view: View) -> int:
    """An inner node has one finite pole if its damper acts. Its others are not the model's."""
    system, braced = view.system, () if view.is_reduced else braced_dampers(view.full)
    n_states = system.n_dofs - system.source.n_dofs if isinstance(system, RelaxedSystem) else 0
    return n_states + sum(2 - bool(damper.c) for damper in braced)


def count_finite_poles(modes: ComplexModes) -> int:
    """Those of the whole model, for modes that know the number of infinite ones."""
    view = modes._view
    return 2 * view.system.n_dofs - (modes.n_infinite or 0) - _infinite_of_nodes(view)


def unlisted_growth(modes: ComplexModes) -> Array:
    """The unstable poles that the solver found, but that the selection left out."""
    poles = np.delete(modes._pairs.poles, modes._source)
    return np.asarray(poles[poles.real > 0])


def upper_pairs(modes: ComplexModes) -> Eigenpairs:
    """The solver's own real and upper poles, with vectors on the DOFs that it solved for."""
    return modes._pairs


def mode_table(view: View, solution: Certified, wanted: Selection) -> ComplexModes:
    """Group the poles into rows, and keep the wanted rows, judged by their slower pole."""
    system, is_partial = view.system, solution.n_pairs is None
    pencil = analysis(system).explicit if is_partial else analysis(system).whole_pencil
    half = solution.pairs.poles
    upper = np.flatnonzero(half.imag > 0)
    real_rows = pair_real_poles(pencil, solution)
    poles = np.append(half, half[upper].conj())
    source = np.append(np.arange(len(half)), upper)
    rows = np.vstack([np.column_stack([upper, len(half) + np.arange(len(upper))]), real_rows])
    moduli = np.abs(poles)
    is_swapped = (rows[:, 1] >= 0) & (moduli[rows[:, 1]] < moduli[rows[:, 0]])
    rows[is_swapped] = rows[is_swapped, ::-1]
    if wanted.oscillating:
        rows = rows[: len(upper)]
    if not wanted.is_all:
        rows = rows[np.lexsort((moduli[rows[:, 1]], moduli[rows[:, 0]]))[: wanted.count]]
        rows = rows[moduli[rows[:, 0]] <= wanted.limit]

    is_paired = rows[:, 1] >= 0
    first, second = poles[rows[:, 0]], poles[np.where(is_paired, rows[:, 1], rows[:, 0])]
    omega = np.where(first.imag > 0, np.abs(first), np.sqrt(np.abs(first * second)))
    has_ratio = is_paired & ((first * second).real > 0)
    zeta = np.full(len(rows), np.nan)
    zeta[has_ratio] = -(first + second).real[has_ratio] / (2 * omega[has_ratio]) + 0.0
    kind = np.full(len(rows), "underdamped")
    kind[zeta >= 1 - _CRITICAL] = "critical"
    kind[zeta > 1 + _CRITICAL] = "overdamped"
    kind[~is_paired] = "first-order"
    kind[first == 0] = "rigid"
    kind[(first.real > 0) | (second.real > 0)] = "unstable"

    order = np.lexsort((-(first + second).real, omega))
    kept = rows[order].ravel()
    kept = kept[kept >= 0]
    kept = kept[np.argsort(moduli[kept], kind="stable")]
    position = np.full(len(poles) + 1, -1)
    position[kept] = np.arange(len(kept))
    return ComplexModes(
        poles=read_only(poles[kept]),
        backward_error=read_only(solution.errors[source[kept]]),
        omega=read_only(omega[order]),
        damped_omega=read_only(first.imag[order]),
        zeta=read_only(zeta[order]),
        kind=read_only(kind[order]),
        pole_index=read_only(position[rows[order]]),
        n_infinite=None
        if is_partial
        else 2 * system.n_dofs - len(poles) - _infinite_of_nodes(view),
        _count_check=bool(solution.is_complete),
        dofs=view.full.dofs,
        method=solution.method,
        _pairs=solution.pairs,
        _source=source[kept],
        _view=view,
    )
