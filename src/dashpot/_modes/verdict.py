"""Is the damping classical, and how strongly does it couple the modes?"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, read_only
from dashpot._linalg.dense.classical import NormalModes
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._linalg.recognition import split_rayleigh
from dashpot._model.damping.laws import Rayleigh, law_of
from dashpot._model.devices.braces import braced_dampers
from dashpot._model.entry import public_analysis
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, analysis, materials_of, stored
from dashpot._modes.chooser import normal_modes_of
from dashpot._modes.complex import complex_modes
from dashpot._modes.selection import Selection, mode_count, reduced_note
from dashpot._modes.sparse.damping import (
    SPARE_MODES,
    commutes,
    leaves_the_modes,
    lowest_damping,
    may_couple,
)
from dashpot._modes.strain_energy import damping_shares, default_count, strain_energy_modes
from dashpot._table import Table, Tabular, jsonable

_PAIRS_LISTED = 10
_SURELY_COUPLED = 1e-12  # beyond what the error of an iterated shape explains


@dataclass(frozen=True, eq=False, repr=False)
class DampingVerdict(Tabular):
    """Whether one real basis makes M, C and K diagonal; None if they are not symmetric.

    `coupling[j, k]` is D_jk² / (D_jj D_kk) for D = Φᵀ C Φ and j ≠ k: 0 where the damping leaves two
    modes apart, 1 where a single damper acts on both. Its diagonal is 0. `reduced_to` is the
    number of modes in it if they came from a reduced model; `is_classical` is of the system given.

    Classical damping is viscous, so that of a material never is, even where the shapes stay real.
    Its `coupling` is of the oscillating modes, each with the moduli at its own frequency.
    """

    is_classical: bool | None
    rayleigh: Rayleigh | None
    coupling: Array
    summary: str
    method: str
    reduced_to: int | None = None
    _asked: tuple[System, int | None] | None = None  # a model with materials, and the count

    @cached_property
    def shares(self) -> dict[str, Array]:
        """Each material's share of the damping, and any "viscous" one; empty with no material.

        They add up to 1 for each row of `complex_modes(system, count=count, oscillating=True)`.
        """
        if self._asked is None:
            return {}
        system, count = self._asked
        modes = complex_modes(system, count=count, oscillating=True)
        return damping_shares(full_model(system), modes)

    @property
    def max_coupling(self) -> float:
        """The largest coupling; NaN where there are no real modes to couple."""
        return float(self.coupling.max()) if self.coupling.size else np.nan

    def _table(self) -> Table:
        first, second = _strongest_pairs(self.coupling, _PAIRS_LISTED)
        columns = {"mode": first + 1, "other_mode": second + 1}
        return Table(self.summary, columns | {"coupling": self.coupling[first, second]})

    def __str__(self) -> str:
        return super().__str__() if self.coupling.any() else self.summary

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        """The verdict as JSON-ready data, with the most strongly coupled pairs of modes."""
        rayleigh = self.rayleigh
        return {
            "is_classical": self.is_classical,
            "rayleigh": rayleigh and {"alpha": rayleigh.alpha, "beta": rayleigh.beta},
            "max_coupling": jsonable(self.max_coupling),
            "coupled_modes": self._table().records(),
            "summary": self.summary,
            "reduced_to": self.reduced_to,
        }


@public_analysis
def classify_damping(system: System, *, count: int | None = None) -> DampingVerdict:
    """Say whether the damping is classical, and how strongly it couples the modes.

    Parameters
    ----------
    system : System
        The model.
    count : int, optional
        Use only so many of the lowest modes. Default: all, or 20 of a large model. With materials
        it counts the oscillating modes, and the coupling is of 20 above 100 DOFs.

    Returns
    -------
    DampingVerdict
        The verdict, any Rayleigh coefficients, and the coupling of each pair of modes.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> frame = frame.replace(dampers=[dp.Damper("floor1", c=5)])
    >>> dp.classify_damping(frame).is_classical
    False
    """
    count = mode_count(system, count)
    verdict = _classified(system, count)
    return replace(verdict, _asked=(system, count)) if materials_of(full_model(system)) else verdict


def _classified(system: System, count: int | None) -> DampingVerdict:
    if (view := law_view(system)).is_reduced:
        own = classify_damping(view.system, count=count)
        summary = f"{own.summary} This is of a reduced model with {system.n_dofs} coordinates."
        return replace(own, summary=summary, reduced_to=len(own.coupling) or system.n_dofs)
    system = system if materials_of(system) else view.system
    pencil = analysis(system).explicit
    if not pencil.is_symmetric:
        name = "C" if pencil.has_real_modes else "K" if pencil.has_symmetric_mass else "M"
        summary = f"Whether damping is classical does not apply: {name} is not symmetric."
        return DampingVerdict(None, None, np.zeros((0, 0)), summary, "symmetry")
    if materials_of(system):
        return _of_materials(system, count)
    is_sparse = analysis(system).is_large or Selection(count, np.inf).suits_sparse(system, "auto")
    if count and is_sparse and (verdict := _sparse_verdict(system, count)) is not None:
        return verdict
    form = analysis(system).modal_form
    if form is None:
        return _verdict_without_basis(system, count)
    modes = normal_modes_of(system)
    shown = slice(min(count or form.n_modes, form.n_modes))
    if modes.is_classical or modes.D is None:
        rayleigh = _rayleigh_of(system, form, modes)
        coupling = np.zeros((shown.stop, shown.stop))
        return DampingVerdict(True, rayleigh, coupling, classical_summary(rayleigh), "modal")
    coupling = coupling_matrix(modes.D[shown, shown], modes.damping[shown])
    return DampingVerdict(False, None, coupling, coupled_summary(coupling), "modal")


def _of_materials(system: System, count: int | None) -> DampingVerdict:
    if not any(one.modulus(1j).imag and abs(one.K).max() for one in materials_of(system)):
        return classify_damping(elastic_at(system, 0.0), count=count)
    count, coupling = default_count(system, count), np.zeros((0, 0))
    opening = "Damping is not classical: that of a material is not viscous."
    try:
        modes = strain_energy_modes(system, count)[0]
    except (ModelError, np.linalg.LinAlgError):
        summary = f"{opening} The coupling of its modes is not known."
        return DampingVerdict(False, None, coupling, summary, "materials")
    D = modes.D[:count, :count]
    coupling = coupling_matrix(D, D.diagonal())
    coupling = read_only(np.where(coupling > _SURELY_COUPLED, coupling, 0.0))
    is_alone = not (system.materials or may_couple(analysis(system).explicit))
    if is_alone and not braced_dampers(system):
        coupling = read_only(0 * coupling)
        finding = "One modulus multiplies all of K, so the modes keep their real, undamped shapes."
    elif coupling.any():
        finding = f"Of the oscillating modes, it couples {_strongest(coupling)}"
    else:
        finding = "It couples no oscillating mode to another."
    summary = f"{opening} {finding} A damping ratio stands for it only near that mode's resonance."
    reduced_to = None if modes.is_all or not len(coupling) else len(coupling)
    summary += f" The coupling is of the lowest {reduced_to}." * bool(reduced_to)
    return DampingVerdict(False, None, coupling, summary, "materials", reduced_to)


@stored
def _sparse_verdict(system: System, count: int) -> DampingVerdict | None:
    """The cheapest proof that settles it; None if that is left to the dense modes."""
    space, has_modal = analysis(system).shifted, law_of(system.damping).needs_modes
    if not may_couple(space.pencil):
        if has_modal and not analysis(system).is_large:
            return None  # all its rates may yet lie on Rayleigh's line
        has_modal = has_modal and any(law_of(system.damping).zeta or [True])
        terms = Rayleigh(alpha=space.pencil.alpha, beta=space.pencil.beta)
        shown = min(count, int(np.count_nonzero(system.M.diagonal())))
        return _uncoupled(None if has_modal else terms, shown, "structure")
    lowest = lowest_damping(system, count + SPARE_MODES)  # as many as the shortcut needs
    normal, shown = lowest.normal, min(count, lowest.form.n_modes)
    assert normal.D is not None
    coupling = coupling_matrix(normal.D, normal.damping)
    if normal.is_classical:
        coupling = np.zeros_like(coupling)
    if coupling.max(initial=0.0) <= _SURELY_COUPLED and not leaves_the_modes(space, lowest.form):
        if not analysis(system).is_large:
            return None
        rayleigh = None if has_modal else rayleigh_in_entries(system)
        if rayleigh is not None:
            return _uncoupled(rayleigh, shown, "structure")
        if commutes(space):
            return _uncoupled(None, shown, "commutation")
    coupling = read_only(coupling[:shown, :shown])
    summary = coupled_summary(coupling)
    if not coupling.any():
        summary = "Damping is not classical, though it does not couple these modes to each other."
    summary += f" {reduced_note(shown)}"
    return DampingVerdict(False, None, coupling, summary, "reduced", shown)


def _uncoupled(rayleigh: Rayleigh | None, n_modes: int, method: str) -> DampingVerdict:
    coupling = read_only(np.zeros((n_modes, n_modes)))
    return DampingVerdict(True, rayleigh, coupling, classical_summary(rayleigh), method)


def _verdict_without_basis(system: System, count: int | None) -> DampingVerdict:
    """With constraints, or motions that only dampers hold, C must map each mode to its inertia."""
    shapes, C = analysis(system).basis.shapes, system.C
    forces = C @ shapes
    D = shapes.T @ forces
    stray = forces - (system.M @ shapes) * D.diagonal()
    loose = system.K @ analysis(system).basis.loose
    stray -= loose @ np.linalg.lstsq(loose, stray, rcond=None)[0]
    rayleigh = rayleigh_in_entries(system)
    limit = 1e-9 * (abs(C) @ np.abs(shapes)).max(axis=0)
    if rayleigh is not None or bool((np.abs(stray) <= limit).all()):
        coupling = np.zeros_like(D[:count, :count])
        return DampingVerdict(True, rayleigh, coupling, classical_summary(rayleigh), "modal")
    coupling = coupling_matrix(D[:count, :count], D.diagonal()[:count])
    return DampingVerdict(False, None, coupling, coupled_summary(coupling), "modal")


def coupling_matrix(D: Array, own: Array) -> Array:
    """D_jk² / |D_jj D_kk| off the diagonal, and 0 beside a mode whose `own` damping is 0."""
    scale = np.divide(1.0, np.sqrt(np.abs(own)), out=np.zeros(len(own)), where=own != 0)
    coupling = (D * scale[:, None] * scale) ** 2
    np.fill_diagonal(coupling, 0.0)
    return read_only(np.asarray(coupling))


def rayleigh_in_entries(system: System) -> Rayleigh | None:
    """α and β if C = α M + β K entry by entry."""
    pencil = analysis(system).pencil
    if pencil.plain is None and pencil.modal is None and not pencil.dampers.coefficients.any():
        return Rayleigh(alpha=pencil.alpha, beta=pencil.beta)
    split = split_rayleigh(system.M, system.C, system.K, max(pencil.precision, 1e-13), 0)
    return None if split is None else Rayleigh(alpha=split.alpha, beta=split.beta)


def _rayleigh_of(system: System, form: ModalForm, modes: NormalModes) -> Rayleigh | None:
    if analysis(system).pencil.modal is None:
        return rayleigh_in_entries(system)
    # Modal damping is Rayleigh damping if its rates lie on a line in ω².
    terms = np.column_stack([form.mass, form.stiffness])
    rates = modes.damping
    weights = 1 / np.where(rates != 0, np.abs(rates), np.abs(rates).max() or 1.0)
    design = terms * weights[:, None]
    norms = np.linalg.norm(design, axis=0) + np.finfo(float).tiny
    fit = np.linalg.lstsq(design / norms, rates * weights, rcond=None)[0] / norms
    is_line = np.abs(design @ fit - rates * weights).max() <= 1e-10
    return Rayleigh(alpha=fit[0], beta=fit[1]) if is_line else None


def classical_summary(rayleigh: Rayleigh | None) -> str:
    """The verdict on classical damping, in plain words."""
    if rayleigh is None:
        return "Damping is classical: the undamped modes are the true ones. It is not Rayleigh."
    if not rayleigh.alpha and not rayleigh.beta:
        return "There is no damping, so the modes are classical."
    return (
        f"Damping is classical: it is Rayleigh damping with alpha = {rayleigh.alpha:.6g} "
        f"and beta = {rayleigh.beta:.6g}."
    )


def coupled_summary(coupling: Array) -> str:
    """The verdict on damping that is not classical, in plain words."""
    if coupling.max(initial=0.0) < 1e-20:
        return "Damping is not classical: it couples these modes to higher or massless motions."
    return f"Damping is not classical. It couples {_strongest(coupling)}"


def _strongest(coupling: Array) -> str:
    (first,), (second,) = _strongest_pairs(coupling, 1)
    return (
        f"modes {first + 1} and {second + 1} most: "
        f"{coupling[first, second]:.3g}, where 0 is none and 1 is full."
    )


def _strongest_pairs(coupling: Array, count: int) -> tuple[Array, Array]:
    """The most coupled pairs; of those that tie, the lowest modes."""
    strength = np.triu(coupling, 1).astype(np.float32).ravel()
    cut = np.partition(strength, -count)[-count] if len(strength) > count else 0.0
    candidates = np.flatnonzero((strength >= cut) & (strength > 0))
    best = candidates[np.argsort(-strength[candidates], kind="stable")[:count]]
    return np.divmod(best, max(len(coupling), 1))
