"""Open a whole model from one file."""

import re
from pathlib import Path

from dashpot._errors import ModelError
from dashpot._files.matrices.fe.calculix import job_files
from dashpot._files.matrices.formats import FORMATS, MatrixFormat, detect_format, unknown_format
from dashpot._files.matrices.notes import with_notes
from dashpot._files.matrices.picking import how_to_name, pick_system
from dashpot._files.matrices.reader import PathLike, as_path, read_system, system_arguments
from dashpot._files.matrices.stored import listing
from dashpot._files.model_file.reader import read_model, read_symbolic
from dashpot._files.text import decode_text, leading_text, read_bytes
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._model import System

_TOML_START = re.compile(r"#|\[+\s*\w|\w+\s*=")


def load_symbolic(path: PathLike) -> SymbolicSystem | None:
    """Read a model file in symbols. None means that it is not all [energies]: use `load`."""
    file = as_path(path)
    content = read_bytes(file)
    if _matrix_format(file, content) is not None or not _is_model_file(file, content):
        return None
    return read_symbolic(decode_text(content, file), file)


def _matrix_format(file: Path, content: bytes) -> MatrixFormat | None:
    """A faulty model file can look like a table, which is the last format."""
    found = detect_format(content)
    return None if found is FORMATS[-1] and file.suffix.lower() == ".toml" else found


def _is_model_file(file: Path, content: bytes) -> bool:
    return file.suffix.lower() == ".toml" or bool(_TOML_START.match(leading_text(content)))


def load(path: PathLike) -> System:
    """Read a model file, or one matrix file that holds M, C and K."""
    file = as_path(path)
    content = read_bytes(file)
    if files := job_files(file):
        return read_system(M=files["M"], K=files["K"])
    matrix_format = _matrix_format(file, content)
    if matrix_format is None:
        if not _is_model_file(file, content):
            raise unknown_format(content, file)
        return read_model(decode_text(content, file), file)
    matrices = with_notes(matrix_format.read(content, file), content, file)
    picked = pick_system(matrices, file)
    try:
        return System(**system_arguments(picked))
    except ModelError as error:
        taken = {matrix.name for matrix in picked.values()}
        others = [m for m in matrices if m.is_square and m.shape[0] > 1 and m.name not in taken]
        advice = f" The file also holds {listing(others)}. {how_to_name(file)}" if others else ""
        raise ModelError(f"{file}: {error}{advice}") from None
