import os
import subprocess
import sys
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import pytest

import dashpot as dp
from dashpot._cli import COMMANDS
from dashpot._design.comparison.shortcut import modes_to_show
from dashpot._messages import warn

EXAMPLES = [
    "building",
    "free-beam",
    "isolated",
    "tuned-mass",
    "two-carts",
    "two-masses",
    "two-masses-rayleigh",
]
ANALYZE = ["analyze", "--example", "two-carts"]


def process(*arguments, env=(), **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    command = [sys.executable, "-m", "dashpot", *arguments]
    return subprocess.run(command, env=os.environ | dict(env), timeout=120, **streams)


@pytest.fixture
def before_solving(monkeypatch):
    """Have `analyze` call a function just before it solves."""

    def install(action):
        def solve(system, **options):
            action()
            return modes_to_show(system, **options)

        monkeypatch.setattr(import_module("dashpot._cli.commands.analyze"), "modes_to_show", solve)

    return install


def test_version(cli):
    assert cli("--version").stdout == f"dashpot {version('dashpot')}\n"


@pytest.mark.parametrize("words", [[], *([command] for command in COMMANDS)], ids=str)
def test_each_help_has_an_example(cli, words):
    _, examples = cli(*words, "--help").stdout.split("Example", 1)
    assert " ".join(["dashpot", *words]) in examples


def test_example_lists_the_bundled_models(cli):
    names = [line.split()[0] for line in cli("example").stdout.splitlines()]
    assert set(EXAMPLES) <= set(names)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_printed_example_is_the_same_model(cli, cli_json, name):
    Path("copy.toml").write_bytes(cli("example", name).stdout_bytes)
    assert cli_json("analyze", "copy.toml") == cli_json("analyze", "--example", name)


def test_an_unknown_example_suggests_a_known_one(cli_error):
    assert "two-carts" in cli_error("example", "two-cart")


def test_the_shell_completes_example_names():
    request = {
        "_DASHPOT_COMPLETE": "complete_bash",
        "COMP_WORDS": "dashpot analyze --example two-c",
        "COMP_CWORD": "3",
    }
    assert process(env=request).stdout.split() == [b"two-carts"]


def test_each_warning_is_one_line_of_standard_error(cli, before_solving):
    def give_warnings():
        warn("Mode 3 is\n  [b]odd\x1b[0m.", "So is mode 4.", "So is mode 4.")

    quiet = cli(*ANALYZE, "--json")
    before_solving(give_warnings)
    result = cli(*ANALYZE, "--json")
    assert (result.exit_code, result.stdout) == (0, quiet.stdout)
    assert result.stderr == "warning: Mode 3 is [b]odd\\x1b[0m.\nwarning: So is mode 4.\n"


@pytest.mark.parametrize(
    ("error", "code", "clue"),
    [
        (dp.AccuracyError("The error is 0.1.", result=None), 3, "The error is 0.1."),
        (MemoryError(), 2, "Out of memory"),
        (PermissionError(13, "Permission denied", "K.mtx"), 2, "K.mtx: Permission denied"),
    ],
)
def test_foreseeable_errors_have_their_exit_codes(cli_error, before_solving, error, code, clue):
    def stop():
        raise error

    before_solving(stop)
    assert clue in cli_error(*ANALYZE, code=code)


def test_a_bug_is_not_passed_off_as_bad_input(cli, before_solving):
    before_solving(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli(*ANALYZE)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes")
def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        result = process(*ANALYZE, stdout=closed)
    assert (result.returncode, result.stderr) == (0, b"")


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX terminal")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_no_color_on_a_terminal(no_color, coloured):
    screen, terminal = os.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stderr:
        process("analyze", env={"NO_COLOR": no_color, "TERM": "xterm"}, stderr=stderr)
        message = shown.read(4096)
    assert b"error:" in message
    assert (b"\x1b[" in message) == coloured


def test_a_terminal_without_unicode_still_gets_the_result(cli):
    text = 'format = 1\ntitle = "Süd"\n[building]\nmasses = [1.0]\nstiffnesses = [4.0]\n'
    Path("model.toml").write_text(text, encoding="utf-8")
    result = process("analyze", "model.toml", env={"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0
    assert result.stdout.startswith(b"S\\xfcd (1 DOF)")
