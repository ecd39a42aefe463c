"""A viscous model that has given modes, in place of a model with materials."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dashpot._design.equivalent import modal
from dashpot._design.equivalent.poles import Oscillators, roots_of
from dashpot._design.large import ground_motions, on_basis_of
from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array
from dashpot._messages import collected_warnings
from dashpot._model.materials.elastic import elastic_at
from dashpot._model.reduced_system import full_model, law_view
from dashpot._model.system import System, analysis
from dashpot._model.view import ReducedView
from dashpot._reduction.reducer import Reducer

_CREEPING = 2.0  # the damping ratio of a motion that does not oscillate in the original
_BELOW = 0.8  # of the highest ω²: a lower mode that was not given is one that does not oscillate


@dataclass(frozen=True)
class StandIn:
    """`target` has every mode of `frame`. Its `rows` are −1 for those that were not given."""

    frame: System  # undamped, with the materials at their storage moduli
    shapes: modal.RealShapes
    target: Oscillators
    on_dofs: Callable[[System], System]  # from the frame's coordinates, if it is reduced

    @property
    def bare(self) -> System:
        """With the frequencies, and no damping."""
        return modal.undamped_twin(self.frame, self.shapes, self.target)

    @property
    def damped(self) -> System:
        """With the damping ratios too."""
        target = self.target
        return modal.with_rates(self.bare, self.shapes.inertia, target.stiffness, target.rate, 0.0)


def stand_in(
    system: System, shapes: Array, omega: Array, zeta: Array, *, is_all: bool, is_reduced: bool
) -> StandIn:
    """Give these modes the nearest real, orthogonal shapes, and fill in the other modes.

    Those keep the stiffness that they have at the highest frequency, with a typical ratio.
    """
    if not len(omega):
        raise ModelError("No mode of this model oscillates, so no damping ratios stand for it.")
    full = full_model(system)
    with collected_warnings():  # they were given when the system was made
        frame = elastic_at(full, omega.max()).replace(C=None, damping=None, dampers=())
        if not analysis(frame).has_real_modes:
            frame = frame.replace(K=(frame.K + frame.K.T) / 2)
    shapes, view = modal.nearest_real(full.M, shapes), None
    if is_reduced:
        motions, given = ground_motions(full), law_view(system)
        loads = given.named if isinstance(given, ReducedView) else motions[:, :0]
        view = replace(Reducer(frame, shapes, loads, motions).reduced(), highest=omega.max())
        frame, shapes = view.system, view.coordinates(shapes)
    basis = analysis(frame).basis
    is_elastic = basis.eigenvalues != 0
    if basis.loose.size or len(omega) > is_elastic.sum():
        raise ModelError(
            "Constraints, damped DOFs without mass or the spin of a free body give this model "
            "motions that no masses on springs can have. Eliminate the constraints, give those "
            "DOFs a small mass, or put the body on soft springs."
        )
    elastic, rigid = basis.shapes[:, is_elastic], basis.shapes[:, ~is_elastic]
    held = modal.banded_orthonormal(elastic.T @ (frame.M @ shapes), omega)
    rest = np.linalg.qr(held, mode="complete")[0][:, len(omega) :]
    squares, rotation = np.linalg.eigh((rest.T * basis.eigenvalues[is_elastic]) @ rest)
    is_creeping = is_all | (squares < _BELOW * omega.max() ** 2)
    ratios = np.where(is_creeping, _CREEPING, np.median(zeta))
    moved = rigid if view is None else view.expand(rigid)
    drag = moved.T @ analysis(full).explicit.products(moved)[1]
    drags, turn = np.linalg.eigh((drag + drag.T) / 2)
    drags[drags < 1e-8 * omega.min()] = 0.0
    vectors = np.hstack([elastic @ np.hstack([held, rest @ rotation]), rigid @ turn])
    stiffness = np.concatenate([omega**2, squares, 0 * drags])
    rates = np.concatenate([2 * zeta * omega, 2 * ratios * np.sqrt(np.abs(squares)), drags])
    order = np.argsort(stiffness, kind="stable")
    rows = np.where(order < len(omega), order, -1)
    return StandIn(
        frame,
        modal.RealShapes(vectors[:, order], frame.M @ vectors[:, order]),
        Oscillators(roots_of(rates[order], stiffness[order]), rows, np.zeros(0)),
        lambda small: small if view is None else on_basis_of(view, small),
    )
