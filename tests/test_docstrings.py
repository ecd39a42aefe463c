"""`help()` is enough to use a public name: its parameters, its result and an example that runs."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import dashpot as dp
import dashpot.plot

INPUT_CLASSES = [
    "System",
    "Mass",
    "Spring",
    "Damper",
    "Record",
    "Rayleigh",
    "Caughey",
    "ModalDamping",
    "KanaiTajimi",
]
PUBLIC = {name: getattr(dp, name) for name in dp.__all__}
PUBLIC |= {f"plot.{name}": getattr(dp.plot, name) for name in dp.plot.__all__}
CALLED = [n for n, value in PUBLIC.items() if inspect.isfunction(value) or n in INPUT_CLASSES]


def section(text, heading):
    found = re.search(rf"^{heading}\n-+\n(.*?)(?=^\w+\n-+\n|\Z)", text, re.M | re.S)
    return found[1] if found else ""


@pytest.mark.parametrize("name", CALLED)
def test_every_parameter_and_the_result_are_described(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    entries = re.findall(r"^(\w[\w, ]*?)(?: :.*)?$", section(text, "Parameters"), re.M)
    assert {word for entry in entries for word in entry.split(", ")} == set(signature.parameters)
    assert name in INPUT_CLASSES or section(text, "Returns")
    for parameter in signature.parameters.values():
        assert parameter.annotation not in (object, "object", parameter.empty), parameter.name


@pytest.mark.parametrize("name", CALLED)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    failed, attempted = doctest.DocTestRunner(optionflags=flags).run(example)
    plt.close("all")
    assert attempted and not failed
