"""The equations of one model, and what has been solved for it.

A solution is stored whole or not at all, under all that it depends on, and every use repeats its
warnings. So no result depends on an earlier call, on another thread or on an interrupt.
"""

from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.dense.modal_form import ModalForm, modal_form
from dashpot._linalg.dense.undamped import UndampedBasis, undamped_basis
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.recognition import sparse_recognised
from dashpot._linalg.rigid import PRINTED, StiffnessRounding
from dashpot._linalg.sparse.lowest_modes import LowestModes, lowest_modes
from dashpot._linalg.sparse.shifted import ShiftedPencil
from dashpot._linalg.sparse.subspace import Subspace
from dashpot._messages import recorded_warnings, warn
from dashpot._model.damping.laws import DampingLaw

_T = TypeVar("_T")
_S = TypeVar("_S", bound="Store")
_MODES_DAMPED = 100  # of a large model with modal damping, unless more ratios are listed
_SURVEYED_ABOVE = 600  # DOFs of a sparse model, whose lowest modes then stand for all


class Store:
    """An object that keeps what has been solved for it."""

    @cached_property
    def _solutions(self) -> dict[Hashable, tuple[Any, list[str]]]:
        return {}

    def _recall(self, key: Hashable, solve: Callable[[], _T]) -> _T:
        """The solution stored under `key`, which is solved for first if there is none."""
        solution: _T
        if key in self._solutions:
            solution, warnings = self._solutions[key]
            warn(*warnings)
            return solution
        with recorded_warnings() as warnings:
            solution = solve()
        self._solutions[key] = solution, warnings
        return solution


def stored_method(solve: Callable[[_S], _T]) -> Callable[[_S], _T]:
    """Keep the result of a method that takes no arguments."""
    return wraps(solve)(lambda self: self._recall(solve.__name__, lambda: solve(self)))


class Analysis(Store):
    """Made by `analysis(system)`, once for each system.

    `explicit` is the pencil with all the damping that needs no modes. It costs nothing, and it
    answers questions of symmetry and size.
    """

    def __init__(self, explicit: Pencil, damping: DampingLaw, rounding: StiffnessRounding) -> None:
        self.explicit, self.damping, self.rounding = explicit, damping, rounding

    def share_basis(self, other: "Analysis") -> None:
        """Take over the undamped solution of a model with the same M, K and precision."""
        self.rounding = other.rounding
        for name in other._solutions.keys() & {"basis", "warn_of_rounding"}:
            self._solutions[name] = other._solutions[name]

    @property
    def is_large(self) -> bool:
        """Whether analyses must keep to sparse matrices and the lowest modes."""
        return self.explicit.is_large

    @property
    def has_real_modes(self) -> bool:
        """Whether M and K are both symmetric."""
        return self.explicit.has_real_modes

    def require_real_modes(self) -> None:
        """Refuse a model whose M or K is not symmetric."""
        if not self.has_real_modes:
            name = "K" if self.explicit.has_symmetric_mass else "M"
            raise ModelError(
                f"{name} is not symmetric, so the system has no real modes, and neither modal nor "
                "Caughey damping is defined. complex_modes works with Rayleigh damping, dampers "
                "or a matrix C. If the asymmetry is only rounding, state the precision."
            )

    @property
    @stored_method
    def basis(self) -> UndampedBasis:
        """Every undamped mode, by the dense solver."""
        self.require_real_modes()
        pencil = self.explicit
        basis = undamped_basis(pencil.M, pencil.K, pencil.precision, self.rounding)
        warn(basis.warning)
        return basis

    @property
    @stored_method
    def shifted(self) -> ShiftedPencil:
        """The factorisation that every sparse solve shares. It has any materials at rest."""
        at_rest = replace(self.explicit, materials=()) if self.explicit.materials else self.explicit
        return ShiftedPencil(sparse_recognised(at_rest), self.rounding)

    @stored_method
    def warn_of_rounding(self) -> None:
        """Say what a printed K leaves uncertain, also to an analysis that solves for no modes."""
        pencil = self.explicit
        if self.rounding.feared <= PRINTED or not pencil.M.diagonal().any():
            return
        with suppress(ModelError, AccuracyError):  # the analysis itself gives a better reason
            if not self.has_real_modes:
                M, K = ((matrix + matrix.T) / 2 for matrix in (pencil.M, pencil.K))
                symmetric = replace(pencil, M=M, K=K, plain=None)
                Analysis(symmetric, DampingLaw(), self.rounding).warn_of_rounding()
            elif sparse.issparse(pencil.K) and pencil.size > _SURVEYED_ABOVE:
                space = Subspace(self.shifted)
                space.grow(4, n_random=8)
                space.warn_of_rounding()
            else:
                _ = self.basis

    def lowest_modes(self, count: int | None, limit: float = np.inf) -> LowestModes:
        """The lowest undamped modes by the sparse solver: `count`, or those with ω² ≤ limit."""
        self.require_real_modes()
        return self._recall(
            (lowest_modes, count, limit), lambda: lowest_modes(Subspace(self.shifted), count, limit)
        )

    @property
    def damped_modes(self) -> UndampedBasis | LowestModes:
        """The modes that the modal damping of `pencil` acts on."""
        if not self.is_large:
            return self.basis
        return self.lowest_modes(max(len(self.damping.zeta), _MODES_DAMPED))

    @property
    @stored_method
    def pencil(self) -> Pencil:
        """The pencil with its modal damping, which in a large model reaches the lowest modes."""
        return self._damped(self.damped_modes) if self.damping.needs_modes else self.explicit

    @property
    @stored_method
    def whole_pencil(self) -> Pencil:
        """The pencil for the dense solvers, in which modal damping reaches every mode."""
        is_partial = self.is_large and self.damping.needs_modes
        return self._damped(self.basis) if is_partial else self.pencil

    @property
    @stored_method
    def modal_form(self) -> ModalForm | None:
        """The system in undamped modal coordinates, or None where those cannot hold it."""
        if self.explicit.materials or not self.has_real_modes or self.basis.loose.size:
            return None
        return modal_form(self.whole_pencil, self.basis)

    def _damped(self, modes: UndampedBasis | LowestModes) -> Pencil:
        rates = self.damping.modal_rates(modes.eigenvalues)
        return self.explicit.with_modal(LowRank(self.explicit.M @ modes.shapes, rates))
