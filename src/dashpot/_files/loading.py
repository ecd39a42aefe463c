"""Open a whole model from one file."""

import re
from typing import Any

from dashpot._errors import ModelError
from dashpot._files.matrices.fe import abaqus
from dashpot._files.matrices.fe.companions import job_files
from dashpot._files.matrices.formats import detect_format
from dashpot._files.matrices.picking import how_to_name, pick_system
from dashpot._files.matrices.plain import matrix_table
from dashpot._files.matrices.plain.bracketed import is_bracketed
from dashpot._files.matrices.reader import matrices_in, read_system, system_of
from dashpot._files.matrices.stored import StoredMatrix, listing
from dashpot._files.model_file.reader import read_model, read_symbolic, read_with_energies
from dashpot._files.storeys.reader import read_building
from dashpot._files.tables.dialects import using_decimal
from dashpot._files.text import InputFile, PathLike, as_path, opened
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._messages import warns_once
from dashpot._model.system import System

_KEYWORD = re.compile(r"^\s*\*", re.MULTILINE)
_TOML_START = re.compile(r"#|\[+\s*\w|\w+\s*=")


@warns_once()
def load(
    path: PathLike,
    *,
    drop_supports: bool | None = None,
    triangular: str | None = None,
    decimal: str | None = None,
) -> System:
    """Read a model file, a table of storeys, or one matrix file that holds M, C and K.

    In a matrix file, the three are found by their usual names, such as M, Mr, MAA or mass.
    A warning says which were taken, unless the choice is obvious. The sheets of a workbook
    are named matrices. A table with columns of storeys, masses and stiffnesses is a shear building.

    Parameters
    ----------
    path : str or path-like
        A TOML model file, a table of storeys as CSV or .xlsx, a file of matrices in any format that
        `read_matrix` reads, or one of the files of a CalculiX job (.sti) or of SAP2000 (.TXK).
    drop_supports, triangular : optional
        As in `System`: whether to leave out the rows of supports, and what a lone triangle means.
    decimal : {"point", "comma"}, optional
        The decimal mark, for a table that leaves it open, as one with "250,000" can.

    Returns
    -------
    System
        The model.

    Examples
    --------
    >>> import dashpot as dp
    >>> from pathlib import Path
    >>> text = "[building]\\nmasses = [2, 1]\\nstiffnesses = [300, 200]\\n"
    >>> _ = Path("frame.toml").write_text(text)
    >>> dp.load("frame.toml").dofs
    ('floor1', 'floor2')
    """
    path = as_path(path)
    options: dict[str, Any] = {"drop_supports": drop_supports, "triangular": triangular}
    with using_decimal(decimal), opened(path) as file:
        path = file.path
        if job := job_files(path):
            return read_system(M=job["M"], K=job["K"], **options)
        if _is_model_file(file):
            return read_model(file.text, path, options)
        if _may_be_a_table(file) and (building := read_building(file)):
            return building
        matrices = matrices_in(file)
        picked = pick_system(matrices, path)
    try:
        return system_of(picked, **options)
    except ModelError as error:
        taken = {matrix.name for matrix in picked.values()}
        others = [m for m in matrices if m.is_square and m.shape[0] > 1 and m.name not in taken]
        hint = f" The file also holds {listing(others)}. {how_to_name(path)}" if others else ""
        raise ModelError(f"{path}: {error}{hint}") from None


def load_symbolic(path: PathLike) -> SymbolicSystem | None:
    """Read a model file in symbols, or return None unless [energies] describes all of it."""
    with opened(as_path(path)) as file:
        return read_symbolic(file.text, file.path) if _is_model_file(file) else None


def load_with_energies(path: PathLike) -> tuple[System, SymbolicSystem] | None:
    """Read a model with the [energies] that hold its load, or return None if it has none."""
    with opened(as_path(path)) as file:
        if not _is_model_file(file):
            return None
        system, symbolic = read_with_energies(file.text, file.path)
    return None if symbolic is None else (system, symbolic)


def load_matrices(path: PathLike) -> list[StoredMatrix]:
    """The matrices among which `load` finds M, C and K; none for a model of another kind."""
    with opened(as_path(path)) as file:
        is_other = job_files(file.path) or _is_model_file(file)
        if is_other or (_may_be_a_table(file) and read_building(file)):
            return []
        return matrices_in(file)


def _may_be_a_table(file: InputFile) -> bool:
    if file.is_workbook:
        return True
    # Three columns of numbers can look like a list of entries, but have no keywords.
    kind = detect_format(file)
    is_plain = kind in (None, matrix_table) or (kind is abaqus and not _KEYWORD.search(file.head))
    return is_plain and not is_bracketed(file.text)


def _is_model_file(file: InputFile) -> bool:
    if file.path.suffix.lower() == ".toml":
        # A faulty model file can look like a table of numbers.
        return detect_format(file) in (None, matrix_table)
    return detect_format(file) is None and bool(_TOML_START.match(file.head))
