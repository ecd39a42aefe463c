"""The immutable model M q'' + C q' + K q = f."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Matrix, read_only
from dashpot._linalg.memory import require_room_for_modal_damping
from dashpot._linalg.pencil import LowRank, Pencil
from dashpot._linalg.rigid import StiffnessRounding
from dashpot._messages import collected_warnings, warn
from dashpot._model.analysis import Analysis
from dashpot._model.checks import matrices as checks
from dashpot._model.checks.arguments import (
    checked_dampers,
    checked_damping,
    checked_matrices,
    checked_storeys,
    dampers_after,
    kept_rows,
)
from dashpot._model.damping.laws import Damping, law_of
from dashpot._model.damping.negative import warn_of_negative_damping
from dashpot._model.devices.labels import labels_of_devices
from dashpot._model.dofs import Dof, DofTable, finite_number
from dashpot._model.elements import (
    Damper,
    Device,
    DissipationDamper,
    ForceOnlyDamper,
    Mass,
    Spring,
    direction_matrix,
    is_dashpot,
    with_labels,
)
from dashpot._model.materials.material import (
    Material,
    SpringMaterial,
    checked_materials,
    cut_to,
    pencil_term,
    split_complex,
    static_stiffness,
)
from dashpot._model.materials.moduli import LossOnly, Modulus
from dashpot._model.origin import Origin, Renamed, act_in_line
from dashpot._model.units import known_length_unit

_P = ParamSpec("_P")
_T = TypeVar("_T")
_KEEP: Any = object()
_LARGE_ABOVE = 2000  # DOFs


class System:
    """The model M q'' + C q' + K q = f. It cannot be changed: `replace` makes another.

    `C`, `damping` and `dampers` add up, and `system.C` is the total. A device that is nonlinear or
    on a brace is no part of C or K, and acts beside them. So do the `materials`.

    Parameters
    ----------
    M, K : array or sparse matrix
        Mass and stiffness. A DOF may have no mass. The imaginary part of a complex K becomes a
        loss-factor material.
    C : array or sparse matrix, optional
        A damping matrix, with any gyroscopic terms.
    damping : Rayleigh, Caughey, ModalDamping, LossFactor, Prony or Fractional, optional
        Classical damping of the whole structure, or a modulus that multiplies all of K.
    dampers : list of Damper, YieldingSpring and Gap, optional
        Discrete devices.
    materials : list of Material, optional
        Further parts of the stiffness, each with a modulus of its own.
    dofs : list of str, optional
        A label for each row. Default: "q1", "q2", …
    length_unit : str, default "m"
        "m", "cm", "mm", "um", "in" or "ft". Ground motions are converted to it.
    precision : float, optional
        The relative rounding of the entries, such as 5e-7 for seven digits. Rigid-body modes are
        judged against it.
    title : str, optional
        A name for tables, plots and reports.
    drop_supports : bool, optional
        True leaves out empty rows, and the rows that an FE program kept for its supports. By
        default those give a warning; False keeps them without one.
    triangular : str, optional
        For a matrix with entries on one side of its diagonal only: "mirror" completes it, and
        "keep" takes it as it is. By default it is refused.

    Examples
    --------
    >>> import dashpot as dp
    >>> system = dp.System(M=[[2, 0], [0, 1]], K=[[3, -1], [-1, 1]], dampers=[dp.Damper(0, c=0.1)])
    >>> system.C.tolist()
    [[0.1, 0.0], [0.0, 0.0]]
    """

    M: Matrix
    K: Matrix
    damping: Damping | None
    dampers: tuple[Device, ...]
    materials: tuple[Material, ...]
    dofs: tuple[str, ...]
    length_unit: str
    precision: float | None
    title: str
    _plain_C: Matrix | None
    _dof_table: DofTable
    _origin: Origin

    def __init__(
        self,
        *,
        M: Matrix,
        K: Matrix,
        C: Matrix | None = None,
        damping: Damping | None = None,
        dampers: Iterable[Device] = (),
        dofs: Iterable[str] | None = None,
        length_unit: str = "m",
        precision: float | None = None,
        title: str = "",
        drop_supports: bool | None = None,
        triangular: str | None = None,
        materials: Iterable[Material] = (),
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name != "self"}
        self._set(Origin(), **arguments)
        self._warn_of_negative_damping()

    def _set(
        self,
        origin: Origin,
        M: Matrix,
        K: Matrix,
        C: Matrix | None = None,
        damping: Damping | None = None,
        dampers: Iterable[Device] = (),
        dofs: Iterable[str] | None = None,
        length_unit: str = "m",
        precision: float | None = None,
        title: str = "",
        drop_supports: bool | None = False,
        triangular: str | None = None,
        heights: Mapping[Dof, float] | None = _KEEP,
        materials: Iterable[Material] = (),
    ) -> None:
        if triangular == "keep":
            origin = replace(origin, is_one_sided=True)
        K, loss = split_complex(K)
        given = {"M": M, "K": K} | ({} if C is None else {"C": C})
        matrices = checked_matrices(given, "keep" if origin.is_one_sided else triangular)
        table = DofTable(dofs, matrices["M"].shape[0])
        checks.refuse_negative_mass(matrices["M"], table.labels)
        damping, dampers = checked_damping(damping, table), checked_dampers(dampers, table)
        if precision is not None:
            precision = finite_number(precision, "precision")
            if not 0 <= precision < 0.1:
                raise ModelError(
                    f"precision is the entries' relative rounding, such as 5e-7 for 7 digits, "
                    f"not {precision:g}."
                )
        materials = checked_materials(materials, matrices["M"], precision or 0.0, triangular)
        if loss:  # it takes the place of an earlier K's
            materials = tuple(one for one in materials if not isinstance(one.modulus, LossOnly))
            materials += checked_materials(loss, matrices["M"], precision or 0.0, triangular)
        if drop_supports is not False:
            kept = kept_rows(matrices, materials, table, dampers, drop_supports)
            if kept is not None:
                matrices = {
                    name: read_only(x[kept][:, kept].copy()) for name, x in matrices.items()
                }
                materials = tuple(cut_to(one, kept) for one in materials)
                table = DofTable([table.labels[at] for at in kept], len(kept))
        if heights is not _KEEP:
            origin = replace(origin, storeys=checked_storeys(heights, table))
        vars(self).update(
            M=matrices["M"],
            K=matrices["K"],
            damping=damping,
            dampers=dampers,
            materials=materials,
            dofs=table.labels,
            length_unit=known_length_unit(length_unit),
            precision=precision,
            title=str(title),
            _plain_C=matrices.get("C"),
            _dof_table=table,
            _origin=origin,
        )
        if not self.M.diagonal().all():
            terms = self._analysis.explicit.dampers
            is_apart = [not is_dashpot(one) for one in dampers]
            is_apart += [False] * (len(terms) - len(dampers))
            active = terms.directions * (terms.coefficients + is_apart)
            parts = [one.K for one in materials]
            checks.refuse_unattached([*matrices.values(), *parts, active], self.dofs)
        self._check_exclusions()

    def _warn_of_negative_damping(self) -> None:
        is_suspect = law_of(self.damping).has_negative_term
        if self.damping and is_suspect and (solved := self._analysis).has_real_modes:
            warn_of_negative_damping(self.damping, solved.damped_modes, solved.explicit)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A System cannot be changed. Use system.replace({name}=...).")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __getstate__(self) -> dict[str, Any]:
        # Cached solutions are far larger than the model, so they do not travel.
        cached = ("_analysis", "_all_of_stiffness")
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __repr__(self) -> str:
        title = f" {self.title!r}" if self.title else ""
        damping = f", {self.damping}" if self.damping else ""
        dofs = f"{self.n_dofs} DOF" + "s" * (self.n_dofs != 1)
        dampers = f"{len(self.dampers)} damper" + "s" * (len(self.dampers) != 1)
        count = len(self.materials)
        materials = f", {count} material{'s' * (count > 1)}" * bool(count)
        return f"<System{title}: {dofs}, {dampers}{materials}{damping}>"

    @property
    def n_dofs(self) -> int:
        """The number of degrees of freedom."""
        return len(self.dofs)

    @property
    def C(self) -> Matrix:
        """The total damping matrix, without the devices that are nonlinear or on a brace."""
        if law_of(self.damping).needs_modes:
            require_room_for_modal_damping(self.n_dofs)  # before any mode is solved for
        return read_only(self._analysis.whole_pencil.C)

    def replace(
        self,
        *,
        M: Matrix = _KEEP,
        K: Matrix = _KEEP,
        C: Matrix | None = _KEEP,
        damping: Damping | None = _KEEP,
        dampers: Iterable[Device] = _KEEP,
        dofs: Iterable[str] | None = _KEEP,
        length_unit: str = _KEEP,
        precision: float | None = _KEEP,
        title: str = _KEEP,
        triangular: str | None = _KEEP,
        heights: Mapping[Dof, float] | None = _KEEP,
        materials: Iterable[Material] = _KEEP,
    ) -> "System":
        """A system with these constructor arguments changed and the others kept.

        `C` is the plain matrix alone, so `damping` and `dampers` add to it. `heights` maps each
        floor's DOF, from the ground up, to the height of the storey below it.
        """
        changes = {name: value for name, value in locals().items() if value is not _KEEP}
        del changes["self"]
        kept = {name: value for name, value in vars(self).items() if name in _ARGUMENTS}
        arguments: dict[str, Any] = kept | {"C": self._plain_C} | changes
        changed = System.__new__(System)
        if "dofs" in changes and "K" not in changes:
            arguments["dofs"] = changes["dofs"] = DofTable(dofs, self.n_dofs).labels
            if "materials" not in changes:
                renamed = Renamed(self.dofs, changes["dofs"])
                arguments["materials"] = [_relabelled(one, renamed) for one in self.materials]
        if any(isinstance(damper, DissipationDamper) for damper in self.dampers):
            arguments["dampers"] = dampers_after(self.dampers, self._dof_table, changes)
        if "dofs" in changes and np.shape(arguments["M"])[:1] != (self.n_dofs,):
            arguments.setdefault("heights", None)  # they were of other floors
        changed._set(self._origin_after(changes), **arguments)
        has_new_law = "damping" in changes and any(
            isinstance(one.damping, Modulus) for one in (self, changed)
        )
        if not (changes.keys() & {"M", "K", "precision", "materials"} or has_new_law):
            # Design loops change only the damping, so the undamped solution is handed on.
            changed._analysis.share_basis(self._analysis)
        changed._warn_of_negative_damping()
        if "C" in changes:
            changed._warn_of_kept_damping(changes)
        return changed

    def _origin_after(self, changes: dict[str, Any]) -> Origin:
        """Another K has other springs, but the coordinates stay what they were."""
        origin = self._origin
        if "K" not in changes:
            return origin.relabelled(self.dofs, changes["dofs"]) if "dofs" in changes else origin
        is_same_size = getattr(changes["K"], "shape", self.K.shape) == self.K.shape
        translates = is_translation(self) if is_same_size else None
        has_levers = is_same_size and (origin.has_levers or not act_in_line(origin.springs or ()))
        return Origin(
            None, translates, has_levers, is_one_sided=origin.is_one_sided, storeys=origin.storeys
        )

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
    def _all_of_stiffness(self) -> tuple[Material, ...]:
        law = self.damping
        return (Material(K=self.K, modulus=law, name="K"),) if isinstance(law, Modulus) else ()

    @cached_property
    def _analysis(self) -> Analysis:
        law = law_of(self.damping)
        # The dampers come first, then the excluded elements' Rayleigh share as negative dampers.
        coefficients = [
            one.c if is_dashpot(one) and not isinstance(one, ForceOnlyDamper) else 0.0
            for one in self.dampers
        ]
        coefficients += [
            -law.alpha * part.m if isinstance(part, Mass) else -law.beta * part.k
            for part in law.exclude
        ]
        outputs = [element._output for element in (*self.dampers, *law.exclude)]
        n_given = self.n_dofs - self._origin.n_inner
        materials, K, beta, plain = materials_of(self), self.K, law.beta, self._plain_C
        digits = self._origin.digits
        if materials:
            K = static_stiffness(0 * K if isinstance(self.damping, Modulus) else K, materials)
            if beta and not law.needs_modes:  # Rayleigh's β acts on the system's own K alone
                beta, plain = 0.0, beta * self.K + (0 if plain is None else plain)
            if digits is None:  # a sum of printed matrices no longer shows their digits
                parts = (self.K, *(one.K for one in self.materials))
                shown = (StiffnessRounding(part).suspected_digits for part in parts)
                digits = min(filter(None, shown), default=0)
        pencil = Pencil(
            M=self.M,
            K=K,
            alpha=law.alpha,
            beta=beta,
            dampers=LowRank(direction_matrix(outputs, self._dof_table), np.array(coefficients)),
            modal=None,
            plain=plain,
            precision=self.precision or 0.0,
            dofs=self.dofs,
            is_large=n_given > _LARGE_ABOVE and bool(sparse.issparse(self.M)),
            materials=tuple(map(pencil_term, materials)),
        )
        return Analysis(pencil, law, StiffnessRounding(K, pencil.precision, digits))

    def _check_exclusions(self) -> None:
        if not (excluded := law_of(self.damping).exclude):
            return
        for kind, matrix, name in ((Mass, self.M, "M"), (Spring, self.K, "K")):
            left = np.array(matrix.diagonal())
            for element in excluded:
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


_ARGUMENTS = (
    "M",
    "K",
    "damping",
    "dampers",
    "materials",
    "dofs",
    "length_unit",
    "precision",
    "title",
)


def _relabelled(material: Material, table: DofTable) -> Material:
    if not isinstance(material, SpringMaterial):
        return material
    return replace(material, springs=tuple(with_labels(one, table) for one in material.springs))


def materials_of(system: System) -> tuple[Material, ...]:
    """Its `materials` and, last, all of K if `damping` is a modulus."""
    return system.materials + system._all_of_stiffness


def material_springs(system: System) -> tuple[Spring, ...]:
    """The springs that have a modulus."""
    groups = (one.springs for one in system.materials if isinstance(one, SpringMaterial))
    return sum(groups, ())


def system_from(origin: Origin, **arguments: Any) -> System:
    """A System, by a maker that knows more of it than its matrices."""
    system = System.__new__(System)
    system._set(origin, **arguments)
    system._warn_of_negative_damping()
    return system


def origin_of(system: System) -> Origin:
    """What is known of a system from the way it was made."""
    return system._origin


def is_translation(system: System) -> bool:
    """Whether moving every DOF alike is known to be a rigid translation."""
    origin, rounding = system._origin, analysis(system).rounding
    if not all(isinstance(one, SpringMaterial) for one in system.materials):
        origin = replace(origin, springs=None)
    elif origin.springs is not None:
        origin = replace(origin, springs=origin.springs + material_springs(system))
    return origin.is_translation(system.M, rounding.K, system.dofs, rounding.feared)


def analysis(system: System) -> Analysis:
    """The system's equations, and what has been solved for it."""
    return system._analysis


def stored(solve: Callable[Concatenate[System, _P], _T]) -> Callable[Concatenate[System, _P], _T]:
    """Keep a function's result with its system, for each set of its other arguments."""

    @wraps(solve)
    def recall(system: System, /, *arguments: _P.args, **options: _P.kwargs) -> _T:
        key = (solve, *arguments, *options.items())
        return analysis(system)._recall(key, lambda: solve(system, *arguments, **options))

    return recall


def dof_table(system: System) -> DofTable:
    """The system's labels, with look-up."""
    return system._dof_table


def plain_damping(system: System) -> Matrix | None:
    """The matrix that was given as `C`, without the damping model and the dampers."""
    return system._plain_C


def damper_labels(system: System) -> tuple[str, ...]:
    """The label of each device in results."""
    return labels_of_devices(system.dampers)


def viscous_dampers(system: System) -> list[Damper]:
    """The devices that are dampers, which in a linear model are all of them."""
    return [one for one in system.dampers if isinstance(one, Damper)]


def with_dampers(system: System, dampers: Iterable[Device]) -> System:
    """The system with exactly these dampers, even if some came from a dissipation function."""
    if not any(isinstance(damper, DissipationDamper) for damper in system.dampers):
        return system.replace(dampers=dampers)
    return system.replace(C=system._plain_C, damping=system.damping, dampers=dampers)


def transposed(system: System) -> System:
    """The system whose right vectors are this one's left vectors."""
    C = None if system._plain_C is None else system._plain_C.T
    with collected_warnings():  # they were given when the system was made
        return system.replace(M=system.M.T, K=system.K.T, C=C, dampers=system.dampers)


def require_system(system: object) -> System:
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
    return system
