import io
import sys

import numpy as np
import pytest
import typer

import dashpot as dp
from dashpot._cli import progress_bar
from dashpot._cli.options.response import parse_influence, parse_output
from dashpot._progress import progress

LABELS = ["-1:2", "7:3", "a", "a-b", "b-c", "c"]
SYSTEM = dp.System(M=np.eye(6), K=np.eye(6), dofs=LABELS)


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("a-b", "a-b"),
        ("-1:2", "-1:2"),
        ("7:3--1:2", ("7:3", "-1:2")),
        ("a-b - c", ("a-b", "c")),
        ("c-ground", ("c", "ground")),
    ],
)
def test_labels_may_hold_the_minus_sign(text, output):
    assert parse_output(SYSTEM, text) == output


@pytest.mark.parametrize(
    ("text", "message"),
    [("a-b-c", "'a - b-c' or 'a-b - c'"), ("a-7:4", "no DOF '7:4'"), ("r.csv", "use --out")],
)
def test_unclear_outputs_are_refused(text, message, capsys):
    with pytest.raises(typer.Exit):
        parse_output(SYSTEM, text)
    assert message in capsys.readouterr().err


def test_influence():
    assert parse_influence("z") == "z"
    assert parse_influence("1,0, -0.5") == [1, 0, -0.5]
    assert parse_influence("7:3=1,a-b=2") == {"7:3": 1, "a-b": 2}


@pytest.mark.parametrize(
    ("is_terminal", "quiet", "is_shown"), [(True, 0, True), (True, 1e6, False), (False, 0, False)]
)
def test_a_bar_shows_only_for_long_work_on_a_terminal(monkeypatch, is_terminal, quiet, is_shown):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress_bar, "_QUIET_SECONDS", quiet)
    with progress_bar.progress_bars(), progress("Stepping", 2) as advance:
        advance(1)
        with progress("Inner", 1) as inner:
            inner(1)
    assert ("Stepping" in stream.getvalue()) == is_shown
    assert "Inner" not in stream.getvalue()
