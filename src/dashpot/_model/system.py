"""The immutable model M q'' + C q' + K q = f."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import AccuracyError, ModelError
from dashpot._linalg.arrays import Matrix, read_only
from dashpot._linalg.dense.modal_form import ModalForm, modal_form
from dashpot._linalg.dense.undamped import UndampedBasis, undamped_basis
from dashpot._linalg.memory import require_room_for_modal_damping
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.recognition import sparse_recognised
from dashpot._linalg.sparse.lowest_modes import LowestModes, lowest_modes
from dashpot._linalg.sparse.subspace import MechanismError, Subspace
from dashpot._messages import warn
from dashpot._model import checks
from dashpot._model.damping import (
    Damping,
    ModalDamping,
    Rayleigh,
    damping_beyond_rayleigh,
    is_beyond_rayleigh,
    series_of,
)
from dashpot._model.dofs import DofTable, finite_number
from dashpot._model.elements import Damper, Mass, Spring, direction_matrix
from dashpot._model.negative_damping import has_negative_term, warn_of_negative_damping
from dashpot._model.units import known_length_unit

_KEEP: Any = object()
_LARGE_ABOVE = 2000  # DOFs
_MODES_DAMPED = 100


class ForceOnlyDamper(Damper):
    """A damper that adds nothing to C, but whose force c (v_a − v_b) is still reported."""


class System:
    """M q'' + C q' + K q = f, from dense or sparse matrices.

    `C`, `damping` and `dampers` add up, and `system.C` is the total. `precision` is the relative
    rounding of the entries: rigid-body modes are judged against it.
    """

    M: Matrix
    K: Matrix
    damping: Damping | None
    dampers: tuple[Damper, ...]
    dofs: tuple[str, ...]
    length_unit: str
    precision: float | None
    title: str
    _plain_C: Matrix | None
    _dof_table: DofTable
    _results: dict[Any, Any]  # solutions that later analyses reuse

    def __init__(
        self,
        *,
        M: Matrix,
        K: Matrix,
        C: Matrix | None = None,
        damping: Damping | None = None,
        dampers: Iterable[Damper] = (),
        dofs: Iterable[str] | None = None,
        length_unit: str = "m",
        precision: float | None = None,
        title: str = "",
    ) -> None:
        matrices = _checked_matrices({"M": M, "K": K} | ({} if C is None else {"C": C}))
        table = DofTable(dofs, matrices["M"].shape[0])
        checks.refuse_negative_mass(matrices["M"], table.labels)
        if precision is not None:
            precision = finite_number(precision, "precision")
            if not 0 <= precision < 0.1:
                raise ModelError(
                    f"precision is the entries' relative rounding, such as 5e-7 for 7 digits, "
                    f"not {precision:g}."
                )
        vars(self).update(
            M=matrices["M"],
            K=matrices["K"],
            damping=_checked_damping(damping, table),
            dampers=_checked_dampers(dampers, table),
            dofs=table.labels,
            length_unit=known_length_unit(length_unit),
            precision=precision,
            title=str(title),
            _plain_C=matrices.get("C"),
            _dof_table=table,
            _results={},
        )
        if not self.M.diagonal().all():
            active = self._damper_terms.directions * self._damper_terms.coefficients
            checks.refuse_unattached([*matrices.values(), active], self.dofs)
        self._check_exclusions()
        if has_negative_term(self.damping) and self._explicit_pencil.has_real_modes:
            warn_of_negative_damping(self.damping, self._damped_modes, self._explicit_pencil)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A System cannot be changed. Use system.replace({name}=...).")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __getstate__(self) -> dict[str, Any]:
        # Cached solutions are far larger than the model, so they do not travel.
        state = {name: vars(self)[name] for name in System.__annotations__}
        return state | {"_results": {}}

    def __repr__(self) -> str:
        title = f" {self.title!r}" if self.title else ""
        damping = f", {self.damping}" if self.damping else ""
        dofs = f"{self.n_dofs} DOF" + "s" * (self.n_dofs != 1)
        dampers = f"{len(self.dampers)} damper" + "s" * (len(self.dampers) != 1)
        return f"<System{title}: {dofs}, {dampers}{damping}>"

    @property
    def n_dofs(self) -> int:
        """The number of degrees of freedom."""
        return len(self.dofs)

    @property
    def C(self) -> Matrix:
        """The total damping matrix."""
        if is_beyond_rayleigh(self.damping):
            require_room_for_modal_damping(self.n_dofs)  # before any mode is solved for
        return read_only(self._pencil.C)

    def replace(
        self,
        *,
        M: Matrix = _KEEP,
        K: Matrix = _KEEP,
        C: Matrix | None = _KEEP,
        damping: Damping | None = _KEEP,
        dampers: Iterable[Damper] = _KEEP,
        dofs: Iterable[str] | None = _KEEP,
        length_unit: str = _KEEP,
        precision: float | None = _KEEP,
        title: str = _KEEP,
    ) -> "System":
        """A system with these constructor arguments changed and the others kept.

        `C` is the plain matrix alone, so `damping` and `dampers` add to it.
        """
        changes = {name: value for name, value in locals().items() if value is not _KEEP}
        del changes["self"]
        kept = {name: value for name, value in vars(self).items() if name in _ARGUMENTS}
        arguments: dict[str, Any] = kept | {"C": self._plain_C} | changes
        changed = System.__new__(System)
        if "_basis" in vars(self) and not changes.keys() & {"M", "K", "precision"}:
            # Design loops change only the damping, so the undamped solution is handed on.
            vars(changed)["_basis"] = self._basis
        System.__init__(changed, **arguments)
        if "C" in changes:
            changed._warn_of_kept_damping(changes)
        return changed

    def _transposed(self) -> "System":
        """The system whose right vectors are this one's left vectors."""
        C = None if self._plain_C is None else self._plain_C.T
        return self.replace(M=self.M.T, K=self.K.T, C=C, damping=self.damping, dampers=self.dampers)

    def _warn_of_kept_damping(self, changes: dict[str, Any]) -> None:
        """`system.C` is the total, so a C made from it would count the other parts twice."""
        if self._plain_C is None or not self._plain_C.diagonal().any():  # gyroscopic terms alone
            return
        nothing = {"damping": "damping=None", "dampers": "dampers=()"}
        if kept := [name for name in nothing if getattr(self, name) and name not in changes]:
            warn(
                f"The new C is added to the system's {' and '.join(kept)}, which system.C already "
                f"includes. If C is the total, also pass {', '.join(nothing[n] for n in kept)}; "
                f"if not, pass {', '.join(f'{name}=system.{name}' for name in kept)}."
            )

    @cached_property
    def _damper_terms(self) -> LowRank:
        """The dampers, then the excluded elements' Rayleigh share as negative dampers."""
        outputs = [damper._output for damper in self.dampers]
        coefficients = [0.0 if isinstance(d, ForceOnlyDamper) else d.c for d in self.dampers]
        if isinstance(self.damping, Rayleigh):
            for element in self.damping.exclude:
                outputs.append(element._output)
                if isinstance(element, Mass):
                    coefficients.append(-self.damping.alpha * element.m)
                else:
                    coefficients.append(-self.damping.beta * element.k)
        return LowRank(direction_matrix(outputs, self._dof_table), np.array(coefficients))

    @cached_property
    def _explicit_pencil(self) -> Pencil:
        """The pencil with all the damping that needs no modes."""
        alpha, beta = series_of(self.damping)[:2]
        precision = self.precision or 0.0
        terms = self._damper_terms
        return Pencil(self.M, self.K, alpha, beta, terms, None, self._plain_C, precision)

    @property
    def _is_large(self) -> bool:
        """Whether analyses must keep to sparse matrices and the lowest modes."""
        return self.n_dofs > _LARGE_ABOVE and bool(sparse.issparse(self.M))

    @cached_property
    def _pencil(self) -> Pencil:
        """The whole pencil. A large model's modal damping reaches its lowest modes only."""
        if not is_beyond_rayleigh(self.damping):
            return self._explicit_pencil
        modes = self._damped_modes
        coefficients = damping_beyond_rayleigh(self.damping, modes.eigenvalues)
        return self._explicit_pencil.with_modal(LowRank(self.M @ modes.shapes, coefficients))

    @property
    def _damped_modes(self) -> UndampedBasis | LowestModes:
        if not self._is_large or "_basis" in vars(self):
            return self._basis
        n_given = np.size(self.damping.zeta) if isinstance(self.damping, ModalDamping) else 0
        return self._lowest_modes(max(n_given, _MODES_DAMPED))

    def _require_real_modes(self) -> None:
        if not self._explicit_pencil.has_real_modes:
            name = "K" if self._explicit_pencil.has_symmetric_mass else "M"
            raise ModelError(
                f"{name} is not symmetric, so the system has no real modes, and neither modal nor "
                "Caughey damping is defined. complex_modes works with Rayleigh damping, dampers "
                "or a matrix C. If the asymmetry is only rounding, state the precision."
            )

    @cached_property
    def _subspace(self) -> Subspace:
        """The basis and the factorisation that every sparse analysis shares."""
        return Subspace(sparse_recognised(self._explicit_pencil))

    @contextmanager
    def _named_mechanisms(self) -> Iterator[None]:
        try:
            yield
        except MechanismError as error:
            raise checks.mechanism_error(error.motion, self.dofs) from None

    def _lowest_modes(self, count: int | None, limit: float = np.inf) -> LowestModes:
        """The lowest undamped modes by the sparse solver: `count`, or those with ω² ≤ limit."""
        self._require_real_modes()
        key = ("lowest modes", count, limit)
        if key not in self._results:
            with self._named_mechanisms():
                modes = lowest_modes(self._subspace, count, limit)
            if modes.n_missing:
                raise AccuracyError(
                    f"The inertia of K shows {modes.n_missing} more low modes than were found. "
                    "If the model buckles, they may have ω² far below zero.",
                    modes,
                )
            if modes.doubt:
                warn(modes.doubt)
            self._results[key] = modes
        found: LowestModes = self._results[key]
        return found

    @cached_property
    def _basis(self) -> UndampedBasis:
        self._require_real_modes()
        if self._is_large and is_beyond_rayleigh(self.damping):
            vars(self).pop("_pencil", None)  # it may hold the lowest modes only
        basis = undamped_basis(self.M, self.K, self.precision or 0.0)
        if basis.doubt:
            warn(basis.doubt)
        return basis

    @cached_property
    def _modal_form(self) -> ModalForm | None:
        """The system in undamped modal coordinates, or None where those do not span it."""
        if not self._explicit_pencil.has_real_modes or self._basis.loose.size:
            return None
        return modal_form(self._pencil, self._basis)

    def _check_exclusions(self) -> None:
        if not isinstance(self.damping, Rayleigh) or not self.damping.exclude:
            return
        for kind, matrix, name in ((Mass, self.M, "M"), (Spring, self.K, "K")):
            left = np.array(matrix.diagonal())
            for element in self.damping.exclude:
                if isinstance(element, kind):
                    amount = element.m if isinstance(element, Mass) else element.k
                    for position, weight in self._dof_table.weights(element._output).items():
                        left[position] -= amount * weight**2
            too_much = left < np.minimum(-1e-6 * np.abs(matrix.diagonal()), matrix.diagonal())
            if too_much.any():
                raise ModelError(
                    f"The Rayleigh damping excludes more than {name} holds at DOF "
                    f"{self.dofs[too_much.argmax()]}. Exclude only elements of the model, once."
                )


_ARGUMENTS = ("M", "K", "damping", "dampers", "dofs", "length_unit", "precision", "title")


def require_system(system: object) -> None:
    """Refuse anything but a System, with the way to make one."""
    if type(system).__name__ == "SymbolicSystem":  # of a higher layer, so known by name
        raise ModelError(
            "Expected a System, not SymbolicSystem. Put it in numbers with .system(), "
            "which takes the value of each parameter."
        )
    if not isinstance(system, System):
        raise ModelError(
            f"Expected a System, not {type(system).__name__}. Make one with "
            "System(M=..., K=...), or read one with load(path)."
        )


def _checked_matrices(given: dict[str, Any]) -> dict[str, Matrix]:
    """Real, square and of one size; all sparse if M or K is, otherwise all dense."""
    if isinstance(given.get("C"), Damping):
        raise ModelError(f"C is a matrix. Give {type(given['C']).__name__} as damping=... instead.")
    matrices = {name: checks.real_square_matrix(value, name) for name, value in given.items()}
    is_sparse = sparse.issparse(matrices["M"]) or sparse.issparse(matrices["K"])
    for name, matrix in matrices.items():
        checks.require_same_size(matrix, name, matrices["M"])
        checks.refuse_triangle(matrix, name)
        if is_sparse != sparse.issparse(matrix):
            matrix = sparse.csr_array(matrix) if is_sparse else matrix.toarray()
        matrices[name] = read_only(matrix)
    return matrices


def _checked_damping(damping: object, table: DofTable) -> Damping | None:
    if damping is not None and not isinstance(damping, Damping):
        raise ModelError(
            f"damping is a Rayleigh, Caughey or ModalDamping, not {type(damping).__name__}. "
            "For one ratio in all modes use ModalDamping(zeta=...); a matrix goes in C."
        )
    if isinstance(damping, ModalDamping) and np.size(damping.zeta) > len(table.labels):
        raise ModelError(
            f"zeta has {np.size(damping.zeta)} values but there are {len(table.labels)} DOFs."
        )
    if isinstance(damping, Rayleigh) and damping.exclude:
        exclude = [element._labelled(table) for element in damping.exclude]
        return Rayleigh(alpha=damping.alpha, beta=damping.beta, exclude=exclude)
    return damping


def _checked_dampers(dampers: Iterable[Damper], table: DofTable) -> tuple[Damper, ...]:
    checked = []
    for damper in dampers if isinstance(dampers, Iterable) else [dampers]:
        if not isinstance(damper, Damper):
            raise ModelError(f"dampers takes Damper elements, not {damper!r}.")
        try:
            checked.append(damper._labelled(table))
        except ModelError as error:
            raise ModelError(f"Damper {damper._name}: {error}") from None
    return tuple(checked)
