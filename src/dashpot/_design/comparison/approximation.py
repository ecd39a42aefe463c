"""The classical shortcut: the same structure with the off-diagonal modal damping dropped."""

import weakref

import numpy as np

from dashpot._design.equivalent.stand_in import stand_in
from dashpot._design.large import has_materials, on_basis_of, sound_count
from dashpot._design.locations import location_directions
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, column_dots
from dashpot._linalg.dense.classical import NormalModes, normal_modes
from dashpot._linalg.dense.modal_form import ModalForm
from dashpot._messages import listed, warn
from dashpot._model.damping.laws import computed_ratios
from dashpot._model.devices.braces import braced_dampers, series_damping
from dashpot._model.devices.labels import kept_names
from dashpot._model.elements import Damper, ForceOnlyDamper, is_braced
from dashpot._model.entry import public_analysis
from dashpot._model.materials.tables import warn_of_modes_beyond_tables
from dashpot._model.reduced_system import ProjectedForceOnly, ReducedSystem, full_model, view_of
from dashpot._model.system import System, analysis, materials_of, viscous_dampers
from dashpot._model.view import ReducedView
from dashpot._modes.chooser import normal_modes_of
from dashpot._modes.selection import DEFAULT_COUNT, mode_count
from dashpot._modes.sparse.damping import lowest_damping
from dashpot._modes.strain_energy import default_count, strain_energy_modes
from dashpot._modes.verdict import classify_damping

_ORIGINALS: weakref.WeakKeyDictionary[System, weakref.ref[System]] = weakref.WeakKeyDictionary()


@public_analysis
def classical_approximation(system: System, *, count: int | None = None) -> System:
    """Pretend that the damping is classical: keep only the diagonal of Φᵀ C Φ.

    The dampers stay in place but no longer add to C, so that their forces can be estimated. One
    on a brace gives each mode the damping that it has at that mode's frequency, and no stiffness.

    With materials it is modal strain energy. Each mode has the storage moduli at its own frequency,
    and half its loss factor as its ratio. The result has no materials, and is reduced if large.

    Parameters
    ----------
    system : System
        The model.
    count : int, optional
        How many modes of a large model get their own ratios, 20 by default. The others get its
        Rayleigh terms and a typical ratio. Any other model has all its modes treated, unless it
        has materials and more than 100 DOFs.

    Returns
    -------
    System
        The approximation. A classical system comes back unchanged.

    Examples
    --------
    >>> import dashpot as dp
    >>> frame = dp.shear_building(masses=[2, 1], stiffnesses=[300, 200])
    >>> frame = frame.replace(dampers=[dp.Damper("floor1", c=5)])
    >>> dp.classify_damping(dp.classical_approximation(frame)).is_classical
    True
    """
    shortcut = _shortcut(system, mode_count(system, count))
    if shortcut is not system:
        _ORIGINALS[shortcut] = weakref.ref(system)
    return shortcut


def is_shortcut_of(system: System, original: System) -> bool:
    """Whether `classical_approximation` made the one from the other."""
    return system in _ORIGINALS and _ORIGINALS[system]() is original


def _shortcut(system: System, count: int | None) -> System:
    if has_materials(system):
        return _by_strain_energy(system, count or sound_count(system, oscillating=True))
    if isinstance(view := view_of(system), ReducedView):
        if braced_dampers(view.full) and view.remake:
            return ReducedSystem(view.remake(_shortcut(view.full, mode_count(view.full, count))))
        return _of_reduced(view) or system
    if analysis(system).is_large and analysis(system).has_real_modes:
        return _of_large(system, count or DEFAULT_COUNT)
    form, normal = shortcut_modes(system)
    if classify_damping(system, count=1).is_classical:
        return system
    m, own = form.n_modes, shortcut_rates(system, form, normal)
    # A ratio is classical by construction, whatever the spread of the rates. It cannot describe a
    # rigid or massless motion, nor one blend of shapes that share a frequency: these go in C.
    has_ratio = (form.mass > 0) & (form.stiffness != 0) & ~normal.is_rotated
    zeta = np.zeros(len(has_ratio))
    zeta[has_ratio] = own[has_ratio] / (2 * np.sqrt(np.abs(form.stiffness[has_ratio])))
    rates = np.where(has_ratio, 0.0, own)
    return system.replace(
        C=_matrix_of(system, normal.basis, rates, m),
        damping=computed_ratios(zeta[:m]) if zeta.any() else None,
        dampers=_force_only(system, form.stiffness[: form.n_modes]),
    )


def _by_strain_energy(system: System, count: int | None) -> System:
    full = full_model(system)
    count = default_count(full, count)
    modes = strain_energy_modes(full, count)[0]
    omega, shapes = modes.omega, modes.shapes
    strains = [
        abs(one.modulus(1j * omega)) * column_dots(shapes, one.K @ shapes) / omega**2
        for one in materials_of(full)
    ]
    warn_of_modes_beyond_tables(full, omega[:count], np.array(strains)[:, :count])
    is_reduced = full is not system or analysis(full).is_large
    zeta = modes.loss_factor / 2
    found = stand_in(system, shapes, omega, zeta, is_all=modes.is_all, is_reduced=is_reduced)
    if is_reduced:
        return found.on_dofs(found.damped)
    return found.damped.replace(dampers=_force_only(full, omega**2))


def shortcut_rates(system: System, form: ModalForm, normal: NormalModes) -> Array:
    """Each undamped mode's 2ζω, with what the braced dampers dissipate at its frequency."""
    rates, dampers = np.array(normal.damping), braced_dampers(system)
    strokes = location_directions(system, dampers).T @ normal.basis[:, : form.n_modes]
    s = 1j * np.sqrt(np.abs(form.stiffness[: form.n_modes]))
    for damper, stroke in zip(dampers, strokes, strict=True):
        rates[: form.n_modes] += series_damping(damper, s).real * stroke**2
    return rates


def _force_only(system: System, stiffness: Array) -> list[Damper]:
    """A damper on a brace gets the force that it has at the lowest frequency."""
    squares, dampers = np.abs(stiffness), viscous_dampers(system)
    s = 1j * np.sqrt(squares[squares > 0].min(initial=squares.max(initial=0.0)))
    sizes = [abs(series_damping(one, s)) if is_braced(one) else one.c for one in dampers]
    parts = zip(dampers, sizes, kept_names(dampers), strict=True)
    return [ForceOnlyDamper(one.a, one.b, c=float(c), name=name) for one, c, name in parts]


def _of_reduced(view: ReducedView) -> System | None:
    if (small := classical_approximation(view.system)) is view.system:
        return None
    originals = zip(viscous_dampers(view.system), viscous_dampers(view.full), strict=False)
    dampers = [ProjectedForceOnly(x.a, c=x.c, name=x.name, original=of) for x, of in originals]
    return on_basis_of(view, small.replace(dampers=dampers))


def _of_large(system: System, count: int) -> System:
    if classify_damping(system, count=count).is_classical:
        return system
    lowest = lowest_damping(system, count)
    form, pencil = lowest.form, lowest.form.pencil
    # Rayleigh terms are kept as they are, so that they still reach every mode.
    own = shortcut_rates(system, form, lowest.normal)
    rates = own - pencil.alpha - pencil.beta * form.stiffness
    kept = np.where(form.stiffness != 0, rates, 0.0)
    for run in form.repeated_frequencies():
        kept[run] = kept[run].mean()
    if (is_lost := np.abs(kept - rates) > 1e-3 * np.abs(own)).any():
        warn(
            "Damping ratios cannot damp a rigid-body mode, nor tell apart modes of one frequency, "
            f"which get their mean. That changes mode {listed(_numbers(is_lost))}. For the exact "
            "shortcut, use classical_approximation(reduce(system))."
        )
    is_elastic = form.stiffness != 0
    kept[np.abs(kept) <= 1e-12 * np.abs(own)] = 0.0
    zeta = kept / (2 * np.sqrt(np.abs(np.where(is_elastic, form.stiffness, 1.0))))
    typical = np.median(zeta[is_elastic]) if is_elastic.any() else 0.0
    about = f"classical shortcut from the lowest {len(zeta)} modes"
    return system.replace(
        C=pencil.alpha * system.M + pencil.beta * system.K if pencil.alpha or pencil.beta else None,
        damping=computed_ratios(np.append(zeta, typical)[: system.n_dofs]),
        dampers=_force_only(system, form.stiffness[: form.n_modes]),
        title=f"{system.title} ({about})" if system.title else about.capitalize(),
    )


def _numbers(is_named: Array) -> list[str]:
    return [str(mode + 1) for mode in np.flatnonzero(is_named)]


def shortcut_modes(system: System) -> tuple[ModalForm, NormalModes]:
    """The undamped modes with each one's own damping; a ModelError if there are none."""
    if not analysis(system).has_real_modes:
        name = "K" if analysis(system).explicit.has_symmetric_mass else "M"
        raise ModelError(
            f"{name} is not symmetric, so there are no real modes to give damping ratios to. "
            "If the asymmetry is only rounding, state the precision."
        )
    if (form := analysis(system).modal_form) is not None:
        return form, normal_modes_of(system)
    loose = analysis(system).basis.loose
    held = np.abs(analysis(system).whole_pencil.products(loose)[1])
    if (held > 1e-9 * (abs(system.C) @ np.abs(loose)).max(axis=0)).any():
        moving = system.dofs[np.abs(loose[:, held.max(axis=0).argmax()]).argmax()]
        raise ModelError(
            f"Only damping holds {moving}, which has neither mass nor stiffness, so the undamped "
            "modes do not describe it. Give it a small mass or a spring."
        )
    # Constraints may tie massless motions to the modes, so only the modes are kept.
    shapes, stiffness = analysis(system).basis.shapes, analysis(system).basis.eigenvalues
    D, m = shapes.T @ analysis(system).whole_pencil.products(shapes)[1], len(stiffness)
    no_dampers = np.zeros((m, 0)), np.zeros(0)
    form = ModalForm(
        analysis(system).whole_pencil, shapes, np.ones(m), stiffness, np.zeros(m), *no_dampers, D
    )
    return form, normal_modes(form)


def _matrix_of(system: System, basis: Array, rates: Array, n_modes: int) -> Array | None:
    """The C that gives each column of the basis its rate, and couples none."""
    used = np.flatnonzero(rates)
    if not len(used):
        return None
    modes, static = basis[:, used[used < n_modes]], basis[:, used[used >= n_modes]]
    forces = np.hstack([system.M @ modes, system.K @ static])
    matrix = (forces * rates[used]) @ forces.T
    return np.asarray((matrix + matrix.T) / 2)
