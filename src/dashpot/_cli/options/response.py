"""The options shared by the commands that compute a response."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from dashpot._cli.failures import fail
from dashpot._cli.help_page import option
from dashpot._cli.options.presenting import writable
from dashpot._errors import ModelError
from dashpot._files.numbers import parse_number
from dashpot._files.results import RESULT_SUFFIXES, TABLE_SUFFIXES
from dashpot._messages import warn
from dashpot._model.dofs import GROUND, Input, Output, finite_number, within_limit
from dashpot._model.springs import has_storeys, spring_places
from dashpot._model.storeys import helper_labels
from dashpot._model.system import System, analysis, dof_table
from dashpot._modes.real import liveliest_dofs

_N = TypeVar("_N", float, complex)
_MODES_SHOWN = 6
_MOST_SPRINGS = 200


OutputsOption = Annotated[
    list[str] | None,
    option(
        "--output DOF",
        "A DOF, or A-B for the difference of two. May be repeated. "
        "Default: all, or a few of a large model.",
    ),
]
DriftsOption = Annotated[
    bool, typer.Option("--drifts", help="Take the extension of every spring as an output.")
]
InfluenceOption = Annotated[
    str | None,
    option(
        "--influence DIRECTION",
        "How the ground moves the DOFs: x, y, z or all; a number for each DOF, as 1,0,1; "
        "or DOF=WEIGHT,... Default: all.",
    ),
]
OutOption = Annotated[
    Path | None,
    option(
        "--out FILE",
        "Write the full result to a .csv, .xlsx, .json or .npz file.",
        callback=writable(*RESULT_SUFFIXES),
    ),
]
ToleranceOption = Annotated[
    float, option("--tolerance SHARE", "The error allowed in each peak, with nonlinear devices.")
]
ScheduleOption = Annotated[
    Path | None,
    option(
        "--schedule FILE",
        "Save each damper's law and its peak force, stroke and velocity, as .csv or .xlsx.",
        callback=writable(*TABLE_SUFFIXES),
    ),
]


def parse_outputs(system: System, texts: list[str] | None) -> list[Output] | None:
    """The outputs that the options name, or None if there are none."""
    return [parse_output(system, text) for text in texts] if texts else None


def parse_inputs(system: System, texts: list[str]) -> list[Input]:
    """Harmonic forces: each written like an output, or as DOF=WEIGHT,... with complex weights."""
    has_equals = any("=" in label for label in system.dofs)
    return [
        _dof_values(text.split(","), "--input", _complex_number)
        if "=" in text and not (has_equals and _names_dofs(system, text))
        else parse_output(system, text)
        for text in texts
    ]


def _names_dofs(system: System, text: str) -> bool:
    """Whether it ends in a label, so that its "=" is part of one, as in "x=0.5"."""
    return text.strip().endswith((*system.dofs, GROUND))


def named_outputs(system: System, texts: list[str] | None, drifts: bool) -> list[Output] | None:
    """The outputs of --output, then the others of --drifts; None if there are none."""
    outputs = parse_outputs(system, texts) or []
    if drifts:
        ends = spring_ends(system, "Name the drifts with --output A-B.")
        outputs += [drift for drift in map(_reversed, ends) if drift not in outputs]
    return outputs or None


def spring_ends(system: System, advice: str) -> list[Output]:
    """Where each spring acts, but for braces; of two ends, the ground or the earlier DOF first."""
    places = spring_places(system).values() if has_storeys(system) else ()
    if not 0 < len(places) <= _MOST_SPRINGS:
        fail(
            f"K is not a sum of up to {_MOST_SPRINGS} springs between DOFs, so the places to use "
            f"are not known. {advice}"
        )
    # A brace is the only spring of a node with no mass.
    ends = [set(dof_table(system).weights(place)) for place in places]
    counts, helpers = Counter(at for own in ends for at in own), helper_labels(system)
    tips = {at for at, count in counts.items() if count == 1 and system.dofs[at] in helpers}
    storeys = [place for place, own in zip(places, ends, strict=True) if not own & tips]
    return [_reversed(place) for place in storeys or places]


def _reversed(place: Output) -> Output:
    return (place[1], place[0]) if isinstance(place, tuple) else place


def few_outputs(system: System) -> list[Output] | None:
    """The default outputs: all, or for a large model those that its low modes move most."""
    if not analysis(system).is_large:
        return None
    labels = liveliest_dofs(system, _MODES_SHOWN)
    warn(
        f"The model has {system.n_dofs:,} DOFs, so only those that its lowest modes move most are "
        f"shown: {', '.join(labels)}. Name others with --output."
    )
    return [*labels]


def parse_output(system: System, text: str) -> str | tuple[str, str]:
    """A label, or the pair of labels in "A-B". Labels may themselves hold "-"."""
    ends = {*system.dofs, GROUND}
    if text in ends:
        return text
    splits = [(text[:at], text[at + 1 :]) for at, char in enumerate(text) if char == "-"]
    pairs = [(a.strip(), b.strip()) for a, b in splits if {a.strip(), b.strip()} <= ends]
    if len(pairs) > 1:
        readings = " or ".join(repr(f"{a} - {b}") for a, b in pairs)
        fail(f"{text!r} can be read in more than one way. Write {readings}, with the spaces.")
    if pairs:
        return pairs[0]
    # Where one end is right, the other is the one to complain of.
    wrong = [b if a.strip() in ends else a for a, b in splits if {a.strip(), b.strip()} & ends]
    try:
        return dof_table(system).label((wrong[0] if wrong else text).strip())
    except ModelError as error:
        is_file = text.lower().endswith(RESULT_SUFFIXES)
        hint = "To write a file, use --out." if is_file else "A difference is written A-B."
        fail(f"{error} {hint}")


def parse_influence(
    text: str | None, flag: str = "--influence"
) -> str | list[float] | dict[str, float] | None:
    """A direction, a vector or weights by DOF, as `influence=` takes them."""
    if text is None or text.isalpha():
        return text
    if "=" in text:
        return parse_dof_values(text.split(","), flag)
    return [real_number(word, flag) for word in text.split(",")]


def parse_dof_values(texts: list[str], flag: str) -> dict[str, float]:
    """Label -> number, from options of the form DOF=VALUE."""
    return _dof_values(texts, flag, real_number)


def _dof_values(texts: list[str], flag: str, read: Callable[[str, str], _N]) -> dict[str, _N]:
    values: dict[str, _N] = {}
    for text in texts:
        label, _, word = (part.strip() for part in text.rpartition("="))
        if not label:
            fail(f"{flag} takes DOF=VALUE, such as floor3=0.01, not {text!r}.")
        if label in values:
            fail(f"{flag} gives {label!r} twice.")
        values[label] = read(word, flag)
    return values


def _complex_number(word: str, flag: str) -> complex:
    if not word.endswith(("i", "j")):
        return real_number(word, flag)
    try:
        number = complex(word[:-1].replace(" ", "") + "j")
    except ValueError:
        fail(f"{flag} has {word!r} where a number such as 2, -1j or 0.6+0.8j should be.")
    return complex(within_limit(number.real, flag), within_limit(number.imag, flag))


def real_number(word: str, flag: str) -> float:
    """One number within the text of an option."""
    try:
        number = finite_number(parse_number(word), flag)
    except ValueError:
        fail(f"{flag} has {word!r} where a finite number should be.")
    return within_limit(number, flag)
