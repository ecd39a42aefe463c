"""The model files that come with the package."""

from importlib.resources import files
from pathlib import Path

from dashpot._errors import ModelError
from dashpot._files.model_file.reader import read_model, read_with_energies
from dashpot._files.text import suggestion
from dashpot._mechanics.energies.symbolic_system import SymbolicSystem
from dashpot._model.system import System

_FOLDER = files("dashpot") / "examples"


def example_names() -> list[str]:
    """Return the names of the bundled models."""
    names = (entry.name for entry in _FOLDER.iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def example_text(name: str) -> str:
    """Return a bundled model file, comments included."""
    names = example_names()
    if name not in names:
        raise ModelError(
            f"There is no example named {name!r}.{suggestion(str(name), names)} "
            f"The examples are {', '.join(names)}."
        )
    return (_FOLDER / f"{name}.toml").read_text(encoding="utf-8")


def example_energies(name: str) -> SymbolicSystem | None:
    """Return the [energies] of a bundled model, if it has any."""
    return read_with_energies(example_text(name), Path(f"{name}.toml"))[1]


def load_example(name: str) -> System:
    """Return one of the models that come with Dashpot.

    Parameters
    ----------
    name : str
        One of "building", "fluid-dampers", "free-beam", "isolated", "lead-rubber", "office",
        "rotor", "rubber-mounts", "tuned-mass", "two-carts", "two-masses", "two-masses-rayleigh"
        and "wing". ``dashpot example`` describes them.

    Returns
    -------
    System
        The model.

    Examples
    --------
    >>> import dashpot as dp
    >>> dp.real_modes(dp.load_example("two-carts")).omega.round(6)
    array([10., 20.])
    """
    return read_model(example_text(name), Path(f"{name}.toml"))
