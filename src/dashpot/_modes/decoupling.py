"""The real transformation of a damped system into independent oscillators."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.linalg

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, dense, is_symmetric, read_only
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.dense.staircase import equilibrate
from dashpot._linalg.tolerances import LARGEST_CONDITION, accepted_error
from dashpot._messages import advice, argument
from dashpot._model.entry import public_analysis
from dashpot._model.origin import COMPUTED
from dashpot._model.reduced_system import view_of
from dashpot._model.system import System, analysis, stored, system_from
from dashpot._model.view import ReducedView
from dashpot._modes.chooser import normal_modes_of
from dashpot._modes.complex import ComplexModes, complex_modes
from dashpot._modes.oscillators import oscillator_columns
from dashpot._modes.selection import mode_count, reduced_note
from dashpot._modes.sparse.oscillators import coordinate_rows, lowest_oscillators
from dashpot._table import Table, Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Decoupling(Tabular):
    """Oscillators y'' + d y' + λ y = 0, one for each mode, with [q; v] = transform @ [y; y'].

    A force f adds `load_matrix @ f` to the rate of [y; y']. Its upper half is zero for classical
    damping. On massless DOFs the force also adds `static_flexibility @ f` to q; with Rayleigh
    damping that part trails the force by the time β.

    If `reduced_to` is a number, only that many of the lowest modes are here. `inverse_transform`
    still gives their y and y' from any state, and `transform` gives their share of it.
    """

    system: System
    transform: Array
    inverse_transform: Array
    load_matrix: Array
    condition: float  # of the scaled transform: the factor by which it may magnify rounding
    dofs: tuple[str, ...]
    method: str
    _static: Array | None
    reduced_to: int | None = None

    _FIELDS = ("method", "condition", "reduced_to")
    _ROWS = "modes"

    @cached_property
    def static_flexibility(self) -> Array:
        """The displacement of massless DOFs under a unit force, with the masses held still."""
        if self._static is None:
            raise ModelError(
                "static_flexibility would be a dense matrix over all DOFs of the full model. "
                "time_response and frequency_response include the static part."
            )
        return read_only(np.asarray(self._static @ self._static.T))

    def _table(self) -> Table:
        columns = {
            "mode": np.arange(1, self.system.n_dofs + 1),
            "damping": self.system.C.diagonal(),
            "stiffness": self.system.K.diagonal(),
        }
        note = f"The transform's condition number is {self.condition:.3g}."
        note += f" {reduced_note(self.reduced_to)}" if self.reduced_to else ""
        return Table("Oscillators y'' + damping y' + stiffness y = 0", columns, (note,))


@public_analysis
def decouple(system: System, *, count: int | None = None) -> Decoupling:
    """Find real coordinates in which each mode moves alone: the normal modes, if those do.

    Parameters
    ----------
    system : System
        The model.
    count : int, optional
        Use only so many of the lowest modes. Default: all, or 20 of a large model.

    Returns
    -------
    Decoupling
        The independent oscillators, and the transformation to and from them.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> frame = frame.replace(dampers=[dp.Damper("floor1", c=5)])
    >>> dp.decouple(frame).system.dofs
    ('y1', 'y2')
    """
    count = mode_count(system, count)
    if isinstance(view := view_of(system), ReducedView):
        return _on_full_dofs(view, decouple(view.system, count=count))
    return _decoupled(system) if count is None else _lowest(system, count)


def static_shapes(decoupling: Decoupling) -> Array:
    """The S with static_flexibility = S Sᵀ, for the decoupling of a whole model."""
    assert decoupling._static is not None
    return decoupling._static


@stored
def _lowest(system: System, count: int) -> Decoupling:
    if analysis(system).is_large or _leaves_out_first_order(system, count):
        found = lowest_oscillators(system, count)
        transform, inverse, load = map(read_only, (found.transform, found.inverse, found.load))
        about = found.condition, system.dofs, found.method, None, len(found.damping)
        oscillators = _oscillators(system, found.damping, found.stiffness)
        return Decoupling(oscillators, transform, inverse, load, *about)
    whole = decouple(system)
    if count >= (m := whole.system.n_dofs):
        return whole
    kept = np.r_[:count, m : m + count]
    d, stiffness = whole.system.C.diagonal(), whole.system.K.diagonal()
    return replace(
        whole,
        system=_oscillators(system, d[:count], stiffness[:count]),
        transform=read_only(whole.transform[:, kept]),
        inverse_transform=read_only(whole.inverse_transform[kept]),
        load_matrix=read_only(whole.load_matrix[kept]),
        reduced_to=count,
    )


def _leaves_out_first_order(system: System, count: int) -> bool:
    """Whether poles with no partner bar the whole transform, but not that of the lowest modes."""
    pencil = analysis(system).explicit
    has_lags = pencil.beta > 0 and (pencil.bounds[pencil.bounds[:, 0] == 0, 2] > 0).any()
    is_sure = has_lags and pencil.plain is None and (pencil.dampers.coefficients >= 0).all()
    if not is_sure and (complex_modes(system).pole_index[:, 1] >= 0).all():
        return False
    lowest = complex_modes(system, count=count)
    return bool((lowest.pole_index[:, 1] >= 0).all() and (lowest.kind != "critical").all())


def _on_full_dofs(view: ReducedView, small: Decoupling) -> Decoupling:
    observer = coordinate_rows(view)
    halves = np.hsplit(small.inverse_transform, 2)
    return replace(
        small,
        transform=read_only(np.vstack([view.expand(x) for x in np.vsplit(small.transform, 2)])),
        inverse_transform=read_only(np.hstack([half @ observer for half in halves])),
        load_matrix=read_only(small.load_matrix @ view.basis.T),
        dofs=view.full.dofs,
        _static=None,
        reduced_to=small.system.n_dofs,
    )


def _oscillators(system: System, d: Array, stiffness: Array) -> System:
    return system_from(
        COMPUTED,
        M=np.eye(len(d)),
        C=np.diag(d),
        K=np.diag(stiffness),
        dofs=[f"y{number}" for number in range(1, len(d) + 1)],
        length_unit=system.length_unit,
    )


@stored
def _decoupled(system: System) -> Decoupling:
    modes = complex_modes(system)
    form = analysis(system).modal_form
    if form is not None and lags_apart(form):
        modes = _without_lags(modes, form)
    _require_pairs(modes)
    m = len(modes.omega)
    if form is not None and form.n_modes == m and (form.stiffness[m:] > 0).all():
        projector, static = form.basis[:, :m].T, form.basis[:, m:]
    elif m == system.n_dofs:
        projector, static = _projector(dense(system.M), dense(system.K)), np.zeros((m, 0))
    else:
        raise ModelError(
            "With a singular M, decoupling needs symmetric M and K, and a spring but no damper "
            "on every massless motion. Give those DOFs a small mass."
        )
    if form is not None and modes.method == "classical":
        normal = normal_modes_of(system)
        d, stiffness, shapes = normal.damping[:m], form.stiffness[:m], normal.basis[:, :m]
        projector, condition = shapes.T, 1.0
        transform = scipy.linalg.block_diag(shapes, shapes)
        inverse = scipy.linalg.block_diag(*[projector @ system.M] * 2)
        load = np.vstack([np.zeros_like(projector), projector])
    else:
        s1, s2 = modes.poles[modes.pole_index.T]
        d, stiffness = -(s1 + s2).real + 0.0, (s1 * s2).real + 0.0
        a, b, e = oscillator_columns(analysis(system).pencil, modes)
        transform = np.block([[a, b], [-stiffness * b, e]])
        observer = projector @ system.M
        square = np.vstack([observer @ half for half in np.split(transform, 2)])
        undone, condition = _checked_inverse(square)
        inverse = np.hstack([half @ observer for half in np.split(undone, 2, axis=1)])
        load = undone[:, m:] @ projector
    oscillators = _oscillators(system, d, stiffness)
    transform, inverse, load = map(read_only, (transform, inverse, load))
    return Decoupling(
        oscillators, transform, inverse, load, condition, system.dofs, modes.method, static
    )


def _projector(M: Array, K: Array) -> Array:
    """Rows that each see one scale of frequency, so that a fine mesh does not look defective."""
    try:
        return np.asarray(scipy.linalg.eigh(K + K.T, M + M.T)[1].T)
    except np.linalg.LinAlgError:
        return np.linalg.inv(M)


def lags_apart(form: ModalForm) -> bool:
    """Whether the massless motions are damped, and yet neither drive the modes nor feel them.

    So it is with Rayleigh damping: each of them trails its static value by the time β.
    """
    m = form.n_modes
    if not (0 < m < len(form.mass) and form.D[m:].any() and is_symmetric(form.D[m:, m:])):
        return False
    own = np.sqrt(form.damping_rounding(slice(None)))
    cross = np.maximum(np.abs(form.D[m:, :m]), np.abs(form.D[:m, m:].T))
    return bool((cross <= accepted_error(form.pencil.precision) * np.outer(own[m:], own[:m])).all())


def _without_lags(modes: ComplexModes, form: ModalForm) -> ComplexModes:
    """The rows of two poles, if they are all of the modes."""
    is_paired = modes.pole_index[:, 1] >= 0
    if np.count_nonzero(is_paired) != form.n_modes:
        return modes
    return replace(modes, pole_index=modes.pole_index[is_paired], omega=modes.omega[is_paired])


def _require_pairs(modes: ComplexModes) -> None:
    alone = np.flatnonzero(modes.pole_index[:, 1] < 0)
    if len(alone) or not len(modes.omega):
        poles = ", ".join(f"{s:.6g}" for s in modes.poles[modes.pole_index[alone[:3], 0]].real)
        subject = "1 real pole has" if len(alone) == 1 else f"{len(alone)} real poles have"
        cause = f"{subject} no partner ({poles})" if poles else "it has no mass"
        slower = f" Or keep just the slower modes: {argument('count', 'N')}."
        slower = advice(slower, slower, needs="count")
        raise ModelError(
            f"The system does not decouple into oscillators: {cause}. A damper on a massless DOF "
            f"makes such first-order motions; give those DOFs a small mass.{slower}"
        )


def _checked_inverse(square: Array) -> tuple[Array, float]:
    rows, columns = equilibrate(np.abs(square), from_diagonal=False)
    scaled = square * rows[:, None] * columns
    try:
        inverse = np.linalg.inv(scaled)
    except np.linalg.LinAlgError:
        inverse = np.full_like(scaled, np.inf)
    growth = np.linalg.norm(inverse, axis=1) * np.linalg.norm(scaled, axis=0)
    if not growth.max() <= LARGEST_CONDITION:
        involved = np.unique(np.flatnonzero(~(growth < 1e-2 * growth.max())) % (len(square) // 2))
        raise ModelError(
            f"The system does not decouple: modes {', '.join(map(str, involved[:6] + 1))} share a "
            "defective pole, whose Jordan chain spans more than one mode. A slight change to a "
            "damper or a spring splits such a pole. Responses can be found as it is."
        )
    return inverse * columns[:, None] * rows, float(growth.max())
