"""The models of a sweep, from files: a rotor over its speed, or [energies] over a parameter."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from dashpot._errors import ModelError
from dashpot._files.loading import load_matrices
from dashpot._files.matrices.alignment import check_sizes
from dashpot._files.matrices.picking import gyroscopic_beside, pick_system
from dashpot._files.matrices.reader import read_roles
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._linalg.arrays import Matrix
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem, systems_over
from dashpot._mechanics.rotor import checked_gyroscopic, plain_or_zero
from dashpot._messages import argument, collected_warnings, listed, warn
from dashpot._model.dofs import DofTable
from dashpot._model.elements import DissipationDamper
from dashpot._model.system import System


def over_parameter(
    system: System, energies: SymbolicSystem, name: str
) -> Callable[[float], System]:
    """A model file's `system` at any value of a parameter of its [energies].

    The other tables add what they add at the file's own values, so Rayleigh damping is fitted once.
    """
    bare_at, own = systems_over(energies, name), energies.system()
    dampers = [one for one in system.dampers if not isinstance(one, DissipationDamper)]
    added = plain_or_zero(system) - plain_or_zero(own)

    def make(value: float) -> System:
        bare = bare_at(value)
        return bare.replace(
            C=plain_or_zero(bare) + added,
            damping=system.damping,
            dampers=[*dampers, *bare.dampers],
            materials=system.materials,
            length_unit=system.length_unit,
            precision=system.precision,
        )

    return make


def read_gyroscopic(
    system: System,
    *,
    model: Path | None,
    K: Path | None,
    G: Path | None,
    drop_supports: bool | None,
    triangular: str | None,
) -> Matrix | None:
    """The file `G`, or else the G in `model`, on the DOFs of a system read from `model` or `K`."""
    stiffness = found = None
    with collected_warnings():  # they were given when the system was read
        if model is not None and (matrices := load_matrices(model)):
            picked = pick_system(matrices, model)
            stiffness, found = picked["K"], gyroscopic_beside(matrices, picked)
        elif K is not None:
            stiffness = read_roles({"K": K})["K"]
    if G is not None:
        found = read_roles({"G": G})["G"]
    if found is None:
        return None
    check_sizes({"G": found, "K": StoredMatrix(system.K if stiffness is None else stiffness.array)})
    try:
        found = replace(found, array=checked_gyroscopic(found.array, triangular))
        return _on_dofs(found, stiffness, system.dofs, bool(drop_supports))
    except ModelError as error:
        raise ModelError(f"{G or model}: {error}") from None


def _on_dofs(
    G: StoredMatrix, K: StoredMatrix | None, dofs: tuple[str, ...], has_dropped: bool
) -> Matrix:
    """G on the model's DOFs. Without labels, its rows are those of K's file."""
    labels, size = G.labels, G.shape[0]
    if labels is None and K is not None and K.shape == G.shape:
        labels = K.labels or (dofs if size == len(dofs) else DofTable(None, size).labels)
    if labels is None:
        if size != len(dofs):
            raise ModelError(
                f"G has {size} rows and no DOF labels, and the model has {len(dofs)} DOFs. Were "
                "both exported with the same supports applied?"
            )
        return G.array
    place = {dof: at for at, dof in enumerate(dofs)}
    rows = [row for row, label in enumerate(labels) if label in place]
    if not rows:
        raise ModelError(
            f"G and the model share no DOF label: G has {listed(labels)}, and the model has "
            f"{listed(dofs)}. Are they from the same model?"
        )
    if len(rows) < size and not has_dropped:
        warn(
            f"G lists DOFs that the model does not, so they are taken as held: "
            f"{listed([label for label in labels if label not in place])}. If they are supports, "
            f"give {argument('drop_supports')}."
        )
    entries = np.ones(len(rows)), (rows, [place[labels[row]] for row in rows])
    placing = sparse.csr_array(entries, shape=(size, len(dofs)))
    return placing.T @ sparse.csr_array(G.array) @ placing
