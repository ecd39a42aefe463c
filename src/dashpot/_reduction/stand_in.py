"""The finer model against which a reduced shortcut or equivalent of materials is measured."""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space

from dashpot._linalg.arrays import column_dots
from dashpot._messages import collected_warnings
from dashpot._model.origin import COMPUTED
from dashpot._model.system import analysis, materials_of, system_from
from dashpot._model.view import ReducedView

_SAME = 1e-6  # share by which rounding may lift the highest given ω²


def is_stand_in(view: ReducedView) -> bool:
    """Its full model is an undamped frame, whose own modes and peaks are not this model's."""
    if view.origin is None or view.system.dampers:
        return False
    full = view.origin.full
    is_damped = full.damping or materials_of(full) or analysis(full).explicit.bounds[:, 1].any()
    return not is_damped and analysis(full).has_real_modes


def completed(view: ReducedView, finer: ReducedView) -> ReducedView:
    """The modes that the stand-in was given, and the others as a finer basis has them."""
    modes = analysis(view.system).basis
    squares, rates = modes.eigenvalues, column_dots(modes.shapes, view.system.C @ modes.shapes)
    is_given = squares <= (1 + _SAME) * view.highest**2
    typical = squares > 0 if is_given.all() else ~is_given
    twice_zeta = np.median(rates[typical] / np.sqrt(squares[typical]))
    given = view.expand(modes.shapes[:, is_given])
    has_mass, k = finer.system.M.diagonal() > 0, finer.system.K.diagonal()
    rest = null_space(finer.coordinates(given)[has_mass].T)
    others, rotation = np.linalg.eigh((rest.T * k[has_mass]) @ rest)
    basis = np.hstack(
        [given, finer.basis[:, has_mass] @ (rest @ rotation), finer.basis[:, ~has_mass]]
    )
    none = 0 * k[~has_mass]
    c = np.concatenate([rates[is_given], twice_zeta * np.sqrt(np.abs(others)), none])
    k = np.concatenate([squares[is_given], others, k[~has_mass]])
    m = 1.0 * (np.arange(len(k)) < len(k) - len(none))
    with collected_warnings():
        system = system_from(
            COMPUTED, M=np.diag(m), C=np.diag(c), K=np.diag(k), length_unit=view.full.length_unit
        )
    return replace(view, system=system, basis=basis)
