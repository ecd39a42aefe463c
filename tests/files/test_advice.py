"""A message about a file names an argument in Python, and a flag in a shell."""

from pathlib import Path

import numpy as np
import pytest

import dashpot as dp
from dashpot._messages import using_flags

FLAGS = {name: f"--{name}" for name in ("dt", "unit", "mass", "matrices", "out")}
CART = dp.System(M=[[1]], K=[[4]])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bare.txt").write_text("0\n1\n2\n0\n")
    Path("timed.csv").write_text("t,a (g)\n0,0\n0.1,1\n0.2,0\n")
    Path("job.sti").write_text("1 1 2.0\n")
    np.savez("two.npz", M1=np.eye(2), K1=np.eye(2), M2=np.eye(2), K2=np.eye(2))


@pytest.mark.parametrize(
    ("call", "python", "shell"),
    [
        (lambda: dp.read_record("bare.txt"), "dt=", "--dt"),
        (lambda: dp.read_record("bare.txt", dt=-1), "dt", "--dt"),
        (lambda: dp.read_record("bare.txt", dt=np.inf), "dt", "--dt"),
        (lambda: dp.read_record("timed.csv", dt=1), "dt", "--dt"),
        (lambda: dp.read_record("timed.csv", unit="gal"), "unit", "--unit"),
        (lambda: dp.load("bare.txt"), "read_system", "--mass"),
        (lambda: dp.load("job.sti"), "read_system", "--mass"),
        (lambda: dp.load("two.npz"), "read_system", "--mass"),
        (lambda: dp.save(CART, "cart.mat"), "write_matrices", "--matrices"),
        (lambda: dp.write_matrices(CART, "cart.toml"), "save", "--out"),
    ],
)
def test_each_user_reads_their_own_names(call, python, shell):
    with pytest.raises(dp.DashpotError, match=python) as in_python:
        call()
    assert "--" not in str(in_python.value)
    with using_flags(FLAGS), pytest.raises(dp.DashpotError, match=shell) as in_shell:
        call()
    assert not set("_=") & set(str(in_shell.value))
