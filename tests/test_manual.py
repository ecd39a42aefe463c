"""Every example in the README, the docs and the commands' help runs."""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.io
from typer.testing import CliRunner

import dashpot as dp
from dashpot._cli import COMMANDS, app
from gallery import OSCILLATOR
from opensees_models import opensees_or_skip

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FIRST_PAGE = ROOT / "docs" / "getting-started.md"


def fenced(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def blocks(page, language=r"\w*"):
    return [text for name, text in fenced(page) if re.fullmatch(language, name)]


def commands(text):
    return re.findall(r"^\s*(?:\$ )?dashpot (.*)", text, re.M)


def write_record(path, omega):
    values = 0.2 * np.sin(omega * 0.01 * np.arange(400))
    header = "PEER STRONG MOTION\nA sine\nACCELERATION IN UNITS OF G\nNPTS= 400, DT= .0100 SEC"
    np.savetxt(path, values.reshape(-1, 5), "%15.7E", header=header, comments="")


@pytest.fixture
def user_folder(tmp_path, monkeypatch):
    """A working folder with the files that the examples suppose their reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    for name in ("designs", "records", "export"):
        Path(name).mkdir()
    bare = dp.shear_building(
        masses=[2e5] * 3, stiffnesses=[1e8] * 3, damping=dp.Rayleigh(alpha=0.3, beta=1e-3)
    )
    tower = bare.replace(dampers=[dp.Damper("floor1", c=4e6)])
    for name in ("bare", "designs/bare"):
        dp.save(bare, f"{name}.toml")
    for name in ("tower", "bridge", "damped", "designs/damped"):
        dp.save(tower, f"{name}.toml")
    fluid = dp.Damper("floor1", c=1e6, exponent=0.5, brace_stiffness=2e8)
    dp.save(bare.replace(dampers=[fluid]), "retrofit.toml")
    Path("oscillator.toml").write_text(OSCILLATOR)
    run_as_a_shell_would("example wing > section.toml")
    for name in "MCK":
        scipy.io.mmwrite(f"{name}.mtx", getattr(tower, name))
    scipy.io.savemat("wing.mat", {"Mr": tower.M, "Kr": tower.K})
    spin = np.kron(np.diag([0, 0.5]), [[0, 1], [-1, 0]])
    shaft = {"M": np.eye(4), "C": 4 * np.eye(4), "K": np.kron([[3e4, 1e4], [1e4, 9e4]], np.eye(2))}
    scipy.io.savemat("shaft.mat", shaft | {"G": spin})
    scipy.io.savemat("hospital.mat", {"K": tower.K / 2e5, "D": tower.C / 2e5})
    scipy.io.savemat("export/model.mat", {"D": 0.1 * np.eye(2)})
    for omega, name in enumerate(("quake", "a", "b", "records/a", "records/b"), start=8):
        write_record(f"{name}.AT2", omega)
    Path("suite.csv").write_text("motion,file,factor\nLoma,a.AT2,1.25\nKobe,b.AT2,0.8\n")
    Path("quakes").mkdir()
    for name, values in enumerate([(quake := dp.example_record()).values, quake.values[::-1]]):
        table = np.column_stack([quake.t, values])[::2]
        np.savetxt(f"quakes/{name}.csv", table, "%.6g", ",", header="time,acceleration (g)")
    Path("job.inp").write_text("*NODE\n1,0,0,0\n2,1,0,0\n*ELEMENT,TYPE=SPRINGA\n1,1,2\n")
    Path("job.dof").write_text("2.1\n2.3\n")
    Path("job.sti").write_text("1 1 900.0\n2 2 100.0\n")
    Path("job.mas").write_text("1 1 2.0\n2 2 2.0\n")
    Path("gust.csv").write_text("time,force\n0,0\n1,1e4\n2,0\n")


def run_as_a_shell_would(line):
    words, target = [], None
    typed = iter(shlex.split(line, comments=True))
    for word in typed:
        if word == ">":
            target = Path(next(typed))
        elif "*" in word and f"'{word}'" not in line:
            words += sorted(map(str, Path().glob(word)))
        else:
            words.append(word)
    result = CliRunner().invoke(app, words, prog_name="dashpot", catch_exceptions=False)
    assert result.exit_code == 0 and result.stdout, f"dashpot {line}: {result.stderr}"
    if target:
        target.write_text(result.stdout)
    return result.stdout


def words_and_numbers(line):
    return [float(w) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", w) else w for w in line.split()]


def test_the_first_page_runs_in_an_empty_folder_and_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    write_record("quake.AT2", 8)  # the one file that the page leaves to its reader
    printed = []
    for language, text in fenced(FIRST_PAGE):
        if language == "toml":
            Path("frame.toml").write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, FIRST_PAGE.name, "exec"), {"__name__": "__main__"})
        elif language == "sh":
            output = "".join(map(run_as_a_shell_would, commands(text)))
            printed = [words_and_numbers(line) for line in output.splitlines()]
        else:
            for line in filter(None, text.splitlines()):
                # Backward errors are rounding, so they differ between machines.
                shown = [
                    pytest.approx(word, rel=1e-6, abs=1e-13) if isinstance(word, float) else word
                    for word in words_and_numbers(line)
                ]
                assert shown in printed, line
    for name in ("histories.csv", "frame.html", "history.png"):
        assert Path(name).stat().st_size


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p) and p != FIRST_PAGE], ids=lambda page: page.name
)
def test_the_python_and_the_commands_of_a_page_run(page, user_folder):
    namespace = {"__name__": "__main__"}
    for number, block in enumerate(blocks(page, "python"), start=1):
        if "import openseespy" in block:
            opensees_or_skip()
        exec(compile(block, f"{page.name}, block {number}", "exec"), namespace)
    plt.close("all")
    for line in commands("".join(blocks(page, "(?!python).*"))):
        run_as_a_shell_would(line)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples_in_its_help_and_they_run(command, user_folder):
    shown = CliRunner().invoke(app, [command, "--help"], prog_name="dashpot").stdout
    assert commands(shown)
    for line in commands(shown):
        run_as_a_shell_would(line)


@pytest.mark.parametrize("text", [text for page in PAGES for text in blocks(page, "toml")])
def test_model_file_excerpts_load(text, user_folder):
    if not re.search(r"^\[+(building|mass|matrices|energies)\]", text, re.M):
        for dof in ("base", "floor1", "floor2", "x", "y", "absorber"):
            text += f'[[mass]]\ndof = "{dof}"\nm = 1\n'
            text += f'[[spring]]\nbetween = ["ground", "{dof}"]\nk = 900\n'
    Path("excerpt.toml").write_text(text, encoding="utf-8")
    assert dp.time_response(dp.load("excerpt.toml"), [0, 0.1], q0={0: 1e-3}).peaks.velocity.any()


def test_a_worked_example_runs_and_typesets_in_a_jupyter_kernel(tmp_path):
    from jupyter_client.manager import start_new_kernel

    cells = blocks(ROOT / "docs" / "examples" / "two-carts.md", "python")
    shown = ["carts", "carts.equations", "carts.equations[0]", "carts.normal_modes()"]
    manager, client = start_new_kernel(cwd=str(tmp_path), startup_timeout=120)
    typeset = []
    try:
        for cell in [*cells, *shown, "dp.lagrangian(matched)"]:
            outputs = []
            reply = client.execute_interactive(cell, output_hook=outputs.append, timeout=120)
            assert reply["content"]["status"] == "ok", reply["content"]
            typeset.append(
                "".join(x["content"].get("data", {}).get("text/latex", "") for x in outputs)
            )
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    matrices, equations, first, modes, lagrangian = typeset[len(cells) :]
    assert "c_{1} + c_{2}" in matrices and r"\omega_{1}^2" in modes
    assert (
        r"\ddot{q}_{2}" in equations and r"\ddot{q}_{1}" in first and r"\dot{q}_{1}" in lagrangian
    )
    assert "_{dot}" not in "".join(typeset)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [p.name for p in PAGES[1:] if f"({p.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_python_page_lists_every_public_name():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in dp.__all__ if not re.search(rf"`(dp\.)?{name}\b", page)] == []
