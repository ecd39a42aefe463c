"""The list of matrix formats. They are told apart by content, never by extension."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dashpot._files.matrices.binary import matlab, numpy_files
from dashpot._files.matrices.fe import abaqus, harwell_boeing
from dashpot._files.matrices.nastran import dmig, output4_binary, output4_text
from dashpot._files.matrices.notes import with_notes
from dashpot._files.matrices.plain import matrix_market, matrix_table
from dashpot._files.matrices.stored import StoredMatrix
from dashpot._files.text import file_error, leading_text, read_bytes


@dataclass(frozen=True)
class MatrixFormat:
    name: str
    recognises: Callable[[bytes], bool]
    read: Callable[[bytes, Path], list[StoredMatrix]]


# The first match wins, so formats with a firm signature come first.
FORMATS = (
    MatrixFormat("MATLAB", matlab.recognises, matlab.read),
    MatrixFormat("NumPy", numpy_files.recognises, numpy_files.read),
    MatrixFormat("Matrix Market", matrix_market.recognises, matrix_market.read),
    MatrixFormat("Harwell-Boeing", harwell_boeing.recognises, harwell_boeing.read),
    MatrixFormat("Nastran OUTPUT4 binary", output4_binary.recognises, output4_binary.read),
    MatrixFormat("Nastran OUTPUT4 text", output4_text.recognises, output4_text.read),
    MatrixFormat("Nastran DMIG", dmig.recognises, dmig.read),
    MatrixFormat("Abaqus or CalculiX", abaqus.recognises, abaqus.read),
    MatrixFormat("CSV or plain text", matrix_table.recognises, matrix_table.read),
)


def detect_format(content: bytes) -> MatrixFormat | None:
    return next((candidate for candidate in FORMATS if candidate.recognises(content)), None)


def unknown_format(content: bytes, path: Path) -> Exception:
    start = leading_text(content)[:40].partition("\n")[0]
    names = ", ".join(candidate.name for candidate in FORMATS)
    return file_error(path, f"unknown format, starting {start!r}. Matrix formats: {names}.")


def read_matrices(path: Path) -> list[StoredMatrix]:
    """Return every matrix in a file."""
    content = read_bytes(path)
    found = detect_format(content)
    if found is None:
        raise unknown_format(content, path)
    return with_notes(found.read(content, path), content, path)
