"""The arguments of a System, checked and put in the form that it keeps."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._linalg.arrays import Array, Matrix, read_only
from dashpot._messages import listed, warn
from dashpot._model.checks import matrices as checks
from dashpot._model.damping.laws import Damping, Rayleigh, law_of
from dashpot._model.dofs import DofTable, component_of, finite_number
from dashpot._model.elements import Device, DissipationDamper, acts_on, link_label, with_labels
from dashpot._model.materials.material import Material, stiffness_at
from dashpot._model.materials.moduli import at_rest
from dashpot._model.origin import Renamed


def checked_matrices(given: dict[str, Any], triangular: str | None) -> dict[str, Matrix]:
    """Real, square and of one size; all sparse if M or K is, otherwise all dense."""
    if isinstance(given.get("C"), Damping):
        raise ModelError(f"C is a matrix. Give {type(given['C']).__name__} as damping=... instead.")
    if triangular is not None:
        checks.require_choice(triangular, "triangular", ("keep", "mirror"))
    matrices = {name: checks.real_square_matrix(value, name) for name, value in given.items()}
    is_sparse = sparse.issparse(matrices["M"]) or sparse.issparse(matrices["K"])
    for name, matrix in matrices.items():
        checks.require_same_size(matrix, name, matrices["M"])
        matrix = checks.whole_matrix(matrix, name, triangular)
        if is_sparse != sparse.issparse(matrix):
            matrix = sparse.csr_array(matrix) if is_sparse else matrix.toarray()
        matrices[name] = read_only(matrix)
    return matrices


def kept_rows(
    matrices: dict[str, Matrix],
    materials: Sequence[Material],
    table: DofTable,
    dampers: Sequence[Device],
    is_asked: bool | None,
) -> Array | None:
    """All but the supports and empty rows, if dropping those is asked; else warn of supports."""
    has_damper = np.zeros(len(table.labels), dtype=bool)
    has_damper[[at for damper in dampers for at in table.weights(damper._output)]] = True
    moduli = [at_rest(one.modulus) or float(abs(one.modulus(1j))) for one in materials]
    K = stiffness_at(matrices["K"], materials, moduli)
    is_support, is_empty = checks.support_rows(matrices | {"K": K}, has_damper)
    if materials:  # an export may put its placeholder into each stiffness
        is_alike = checks.support_rows(matrices, has_damper)[0]
        for one in materials:
            own = one.K.diagonal()
            is_placeholder = (own == 0) | (own == matrices["K"].diagonal())
            is_alike = is_alike & is_placeholder & (own == abs(one.K).sum(axis=1))
        is_support = is_support | is_alike
    if not is_asked:
        checks.warn_of_supports(is_support, matrices["M"], K, table.labels)
    kept = np.flatnonzero(~(is_support | is_empty))
    return kept if is_asked and len(kept) else None


def checked_damping(damping: object, table: DofTable) -> Damping | None:
    if damping is not None and not isinstance(damping, Damping):
        raise ModelError(
            "damping is a Rayleigh, Caughey or ModalDamping, or a modulus such as LossFactor, not "
            f"{type(damping).__name__}. For one ratio in all modes use ModalDamping(zeta=...); a "
            "matrix goes in C."
        )
    law = law_of(damping)
    if len(law.zeta) > len(table.labels):
        raise ModelError(f"zeta has {len(law.zeta)} values but there are {len(table.labels)} DOFs.")
    if law.exclude:
        exclude = [element._labelled(table) for element in law.exclude]
        return Rayleigh(alpha=law.alpha, beta=law.beta, exclude=exclude)
    return damping


def checked_dampers(dampers: Iterable[Device], table: DofTable) -> tuple[Device, ...]:
    checked = []
    for damper in dampers if isinstance(dampers, Iterable) else [dampers]:
        if not isinstance(damper, Device):
            raise ModelError(f"dampers takes Damper, YieldingSpring and Gap, not {damper!r}.")
        try:
            checked.append(damper._labelled(table))
        except ModelError as error:
            raise ModelError(f"{damper._kind.capitalize()} {damper._name}: {error}") from None
    for name, copies in Counter(one.name for one in checked if one.name).most_common(1):
        if copies > 1:
            raise ModelError(f"The name {name!r} is given to {copies} devices. Each needs its own.")
    return tuple(checked)


def dampers_after(
    present: Sequence[Device], table: DofTable, changes: Mapping[str, Any]
) -> list[Device]:
    """The dampers of a changed system, some of which came from a dissipation function.

    Those count as its C: a new C replaces them, and a list that holds none of them does not.
    """
    given = changes.get("dampers", present)
    given = list(given) if isinstance(given, Iterable) else [given]
    if "C" in changes:
        is_kept = "dampers" in changes
        return [one for one in given if is_kept or not isinstance(one, DissipationDamper)]
    if not any(isinstance(one, DissipationDamper) for one in given):
        own = [one for one in present if isinstance(one, DissipationDamper)]
        places = [table.weights(acts_on(one)).keys() for one in own]
        added = () if "dofs" in changes else checked_dampers(given, table)
        if not given or any(table.weights(acts_on(one)).keys() in places for one in added):
            names = listed([link_label(one) for one in own])
            warn(
                f"The dampers of the dissipation function stay: {names}. "
                "To replace them too, also pass C=None; or give their parameters other values."
            )
        given += own
    if changes.get("dofs") is None:
        return given
    renamed = Renamed(table.labels, DofTable(changes["dofs"], len(table.labels)).labels)
    return [with_labels(x, renamed) if isinstance(x, DissipationDamper) else x for x in given]


def checked_storeys(heights: object, table: DofTable) -> tuple[tuple[int, float], ...]:
    """Each floor's position and the height of the storey below it, direction by direction."""
    if heights is None:
        return ()
    if not isinstance(heights, Mapping):
        raise ModelError(
            "heights maps each floor to the height of the storey below it, from the ground up, "
            "such as {'floor1': 4.0, 'floor2': 3.5}."
        )
    storeys = {
        table.index(dof): finite_number(height, f"The height below {dof}")
        for dof, height in heights.items()
    }
    for at, height in storeys.items():
        if height <= 0:
            raise ModelError(
                f"The height below {table.labels[at]} must be positive, not {height:g}."
            )
        if component_of(table.labels[at]) == "rotation":
            raise ModelError(
                f"{table.labels[at]} is no displacement, so it cannot be a floor in heights."
            )
    return tuple(sorted(storeys.items(), key=lambda floor: component_of(table.labels[floor[0]])))
