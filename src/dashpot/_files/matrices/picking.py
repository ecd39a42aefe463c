"""Find M, C and K among the matrices of a file, by their usual names and their shapes."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dashpot._files.matrices.stored import StoredMatrix, listing
from dashpot._files.text import ContentError, suggestion
from dashpot._messages import advice, current_flags, warn

_MEANINGS = {
    "M": "mass",
    "C": "damping",
    "K": "stiffness",
    "K4": "structural damping",
    "G": "gyroscopic",
}
_FLAGS = {"M": "--mass", "C": "--damping", "K": "--stiffness", "K4": "--k4"}
# A name is a stem and a suffix. One suffix makes a family: Mr and Kr, MAA and KAA.
_STEMS = {
    "M": "mass|m",
    "C": "damping|damp|[cdbe]",
    "K": "stiffness|stiff|stif|k",
    "G": "gyroscopic|gyro|g",
}
_SUFFIX = r"_.*|\d*|[a-z]{1,3}\d*|2(?:gg|pp|dd)|matrix|global|reduced|full|free|total|struct"
_STRUCTURAL_DAMPING = re.compile(r"k4(2?[a-z]{2,3}\d*)?", re.IGNORECASE)  # Nastran's K4AA.
_PART = re.compile(r"(?:(.+)\.)?(real|imag)", re.IGNORECASE)


def how_to_name(path: Path) -> str:
    where = advice("in read_system", "with --mass, --stiffness and --damping")
    return f"Name each matrix as '{path.name}:NAME', {where}, or under [matrices] in a model file."


def one_file_each() -> str:
    return f"a file for each matrix, {advice('in read_system', 'with --mass and --stiffness')}"


def is_named_for(name: str, role: str) -> bool:
    """Whether this is a usual name of the matrix "M", "C" or "K"."""
    return bool(_families(name, role))


def pick_named(matrices: Sequence[StoredMatrix], name: str) -> StoredMatrix:
    """Return the matrix with this name. Letter case and the struct only break a tie.

    NAME.real and NAME.imag are the parts of a complex matrix; with one matrix, real and imag are.
    """
    for found in (
        [matrix for matrix in matrices if matrix.name == name],
        [matrix for matrix in matrices if _short_name(matrix) == name],
        [m for m in matrices if name.lower() in (m.name.lower(), _short_name(m).lower())],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            raise ContentError(f"{name!r} could be any of {listing(found)}.")
    if part := _PART.fullmatch(name):
        whole = pick_named(matrices, part[1]) if part[1] else pick_only(matrices)
        array = getattr(whole.array, part[2].lower()).copy()
        return replace(whole, array=array, name=f"{whole.name}.{part[2]}".lstrip("."))
    nearest = suggestion(name, (matrix.name for matrix in matrices))
    raise ContentError(f"no matrix is named {name!r}.{nearest} It holds {listing(matrices)}.")


def pick_only(matrices: Sequence[StoredMatrix]) -> StoredMatrix:
    """Return the one matrix of a file, ignoring scalars and vectors stored beside it."""
    found = _without_vectors(matrices)
    if len(found) != 1:
        hint = " Choose one by its name." if found else ""
        raise ContentError(f"it holds {listing(matrices)}.{hint}")
    return found[0]


def pick_role(matrices: Sequence[StoredMatrix], role: str, path: Path) -> StoredMatrix:
    """Return the matrix that a file offers as "M", "C", "K" or "K4"."""
    candidates = _without_vectors(matrices)
    structural = [m for m in matrices if _STRUCTURAL_DAMPING.fullmatch(_short_name(m))]
    if role == "K4" and structural:  # which is 1 by 1 if it is empty
        candidates = structural
    # Beside a vector of masses, the only matrix is still no mass matrix.
    named = [m for m in matrices if role != "K4" and is_named_for(m.name, role)]
    if len(candidates) == 1 and (not named or is_named_for(candidates[0].name, role)):
        name = candidates[0].name
        if {name, role} == {"M", "K"}:
            warn(f"{path} holds only {name}, but was taken as the {_MEANINGS[role]} matrix.")
        return candidates[0]
    found = [m for m in candidates if role != "K4" and m.is_square and is_named_for(m.name, role)]
    plain = [matrix for matrix in found if len(_short_name(matrix)) == 1]
    found = plain or found
    if len(found) != 1:
        raise _ambiguity(path, f"the {_MEANINGS[role]} matrix", found or matrices)
    if _short_name(found[0]).upper() != role:
        warn(f"{path}: took {role} = {found[0].name}.")
    return found[0]


def pick_system(matrices: Sequence[StoredMatrix], path: Path) -> dict[str, StoredMatrix]:
    """Return "M", "K" and, if the file has it, "C". Warn unless the choice is obvious."""
    mass, stiffness = _mass_and_stiffness(matrices, path)
    picked = {"M": mass, "K": stiffness}
    others = [m for m in matrices if m is not mass and m is not stiffness]
    gyroscopic = gyroscopic_beside(matrices, picked)
    others = [m for m in others if m is not gyroscopic and not _is_structural_damping(m, stiffness)]
    same_size = [matrix for matrix in others if _compatible(matrix, mass)]
    families = _families(mass.name, "M") & _families(stiffness.name, "K")
    named = [matrix for matrix in others if families & _families(matrix.name, "C")]
    damping = [matrix for matrix in named if _compatible(matrix, mass)]
    if len(damping) > 1:
        raise _ambiguity(path, "the damping matrix", damping)
    if damping:
        picked["C"] = damping[0]
        left_out = [matrix for matrix in same_size if _short_name(matrix) == "G"]
        left_out += [matrix for matrix in same_size if matrix.labels]
        left_out = [matrix for matrix in left_out if matrix is not damping[0]]
    else:
        left_out = same_size + [m for m in named if re.match("(?i)c$|damp", _short_name(m))]
    if mass.name + stiffness.name != "MK":  # These may be only one element's matrices.
        left_out += [m for m in others if _is_larger(m, mass) and m is not picked.get("C")]
    elif other_pairs := _pairs([m for m in others if "." not in m.name and m.shape[0] > 1]):
        left_out += [m for pair in other_pairs for m in pair]  # Often the model with its supports.
    if left_out or any(_short_name(matrix).upper() != role for role, matrix in picked.items()):
        taken = ", ".join(f"{role} = {picked[role].name}" for role in "MCK" if role in picked)
        notes = [f"{path}: took {taken}{'' if damping else ' and no damping'}."]
        if left_out:
            notes.append(f"Left out {listing(list({m.name: m for m in left_out}.values()))}.")
        warn(f"{' '.join(notes)} To choose others, name each as '{path.name}:NAME'.")
    if gyroscopic and "gyroscopic" not in (current_flags() or ()):
        way = advice(
            f"follow the modes with sweep_modes, adding speed * {gyroscopic.name} to C",
            "use 'dashpot sweep'",
        )
        warn(
            f"{path}: left out {listing([gyroscopic])}. If that is a gyroscopic matrix, this is "
            f"the rotor at rest. For other speeds, {way}."
        )
    if unused := unused_structural_damping(matrices, stiffness):
        named_as = {role: f"{path}:{m.name}" for role, m in (picked | {"K4": unused}).items()}
        warn_of_structural_damping(path, unused, stiffness, named_as)
    return picked


def gyroscopic_beside(
    matrices: Sequence[StoredMatrix], picked: Mapping[str, StoredMatrix]
) -> StoredMatrix | None:
    """The one G that goes with this "M" and "K", by its name and its size."""
    families = _families(picked["M"].name, "M") & _families(picked["K"].name, "K")
    found = [
        matrix
        for matrix in matrices
        if families & _families(matrix.name, "G") and matrix.is_square
        if _compatible(matrix, picked["K"]) and matrix.shape[0] > 1
    ]
    return found[0] if len(found) == 1 else None


def unused_structural_damping(
    matrices: Sequence[StoredMatrix], stiffness: StoredMatrix
) -> StoredMatrix | None:
    """Nastran's K4 beside this K. One with no entry is written when no element has any."""
    found = (m for m in matrices if _is_structural_damping(m, stiffness))
    fitting = [m for m in found if _compatible(m, stiffness) and (m.array != 0).sum()]
    own = [m for m in fitting if m.name[2:].lower().startswith(stiffness.name[1:].lower())]
    return next(iter(own or fitting), None)


def warn_of_structural_damping(
    path: Path, K4: StoredMatrix, K: StoredMatrix, references: Mapping[str, str]
) -> None:
    """`references` are the arguments, by role, that would take it."""
    python = ", ".join(f"{role}={reference!r}" for role, reference in references.items())
    flags = " ".join(f"{_FLAGS[role]} {shlex.quote(x)}" for role, x in references.items())
    way = advice(f"give read_system {python}", f"give {flags}", needs="k4")
    warn(
        f"{path}: {K4.name} is structural damping (K + iK4), and is left out. To take it as a "
        f"loss-factor material, {f'{way}, or ' * bool(way)}name it as K4 under [matrices] in a "
        f"model file. If it is not wanted, name the stiffness as '{path.name}:{K.name}.real'."
    )


def _compatible(first: StoredMatrix, second: StoredMatrix) -> bool:
    """Tell whether two matrices can be of one model. Labelled ones may list different DOFs."""
    return first.shape == second.shape or bool(first.labels and second.labels)


def _is_larger(matrix: StoredMatrix, mass: StoredMatrix) -> bool:
    # A labelled mass may list only a few DOFs, so its size says nothing about unlabelled ones.
    is_comparable = bool(matrix.labels) or not mass.labels
    return is_comparable and matrix.is_square and matrix.shape[0] > mass.shape[0]


def _is_structural_damping(matrix: StoredMatrix, stiffness: StoredMatrix) -> bool:
    # Beside a plain K, or K1, a K4 is more likely a fourth stiffness.
    is_nastran = re.fullmatch(r"k2?[a-z]{2,3}\d*", stiffness.name, re.IGNORECASE)
    return bool(is_nastran and _STRUCTURAL_DAMPING.fullmatch(matrix.name))


def _pairs(matrices: Sequence[StoredMatrix]) -> list[tuple[StoredMatrix, StoredMatrix]]:
    """Return each mass and stiffness whose names belong together."""
    square = [matrix for matrix in matrices if matrix.is_square]
    stiffnesses = [
        (matrix, families) for matrix in square if (families := _families(matrix.name, "K"))
    ]
    return [
        (mass, stiffness)
        for mass in square
        if (mass_families := _families(mass.name, "M"))
        for stiffness, families in stiffnesses
        if mass_families & families
    ]


def _mass_and_stiffness(
    matrices: Sequence[StoredMatrix], path: Path
) -> tuple[StoredMatrix, StoredMatrix]:
    pairs = _pairs(_without_vectors(matrices))
    plain = [(mass, stiffness) for mass, stiffness in pairs if mass.name + stiffness.name == "MK"]
    pairs = plain or [pair for pair in pairs if _compatible(*pair)]
    if len(pairs) == 1:
        return pairs[0]
    if pairs:
        candidates = {matrix.name: matrix for pair in pairs for matrix in pair}
        raise _ambiguity(path, "the mass and stiffness matrices", list(candidates.values()))
    hint = how_to_name(path)
    if len(matrices) == 1:
        hint = f"Give {one_file_each()}."
    if len(matrices) == 1 and not matrices[0].is_square:
        hint += " If these are storeys, name the columns storey, mass and stiffness."
    has_mass, has_stiffness = (any(is_named_for(m.name, role) for m in matrices) for role in "MK")
    if has_stiffness and not has_mass:
        hint += " If M = I is implied, give the mass as 'identity', and name K and C."
    if any(m.name == "G" for m in matrices) and any("{" in m.name for m in matrices):
        hint += (
            " If K and C are tabulated by speed, interpolate them in Python and use sweep_modes, "
            "as the manual's rotor example shows."
        )
    cause = f"found no pair of mass and stiffness matrices; it holds {listing(matrices)}."
    raise ContentError(f"{cause} {hint}")


def _ambiguity(path: Path, what: str, candidates: Sequence[StoredMatrix]) -> Exception:
    cause = f"cannot tell {what} among {listing(candidates)}."
    return ContentError(f"{cause} {how_to_name(path)}")


def _without_vectors(matrices: Sequence[StoredMatrix]) -> Sequence[StoredMatrix]:
    return [matrix for matrix in matrices if min(matrix.shape) > 1 or matrix.labels] or matrices


def _short_name(matrix: StoredMatrix) -> str:
    """The name without its struct: K for model.K."""
    return matrix.name.rpartition(".")[2]


def _families(name: str, role: str) -> set[tuple[str, str]]:
    """Return each family, as (struct, suffix), in which the name could mean this role."""
    owner, _, field = name.rpartition(".")
    field = re.sub(r"\s*[(\[].*|\s+matrix", "", field.lower()).strip()  # "Mass matrix (kg)"
    if re.fullmatch(r"(\w)\1", field) and re.fullmatch(_STEMS[role], field[0]):
        return {(owner, field[1]), (owner, "doubled")}  # MM, CC and KK.
    field = re.sub(r"(?<=^[mbk]xx)1$", "", field)  # Nastran writes BXX1 beside KXX and MXX.
    match = re.fullmatch(f"(?:{_STEMS[role]})({_SUFFIX})", field)
    return {(owner, match[1])} if match else set()
