"""The compiled kernels: their results, and how they are loaded."""

import os
import subprocess
import sys

import mpmath
import numpy as np
import pytest
from scipy.signal import lsim

import dashpot as dp
from dashpot._linalg.dense import secular
from dashpot._response.time.steppers import exact


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(secular, "is_worth_compiling", lambda *_: True)
    monkeypatch.setattr(exact, "is_worth_compiling", lambda *_: True)


def tower(rng, n, n_dampers, strength=1.0, n_massless=0):
    masses = rng.uniform(1, 2, n)
    masses[rng.choice(n, n_massless, replace=False)] = 0.0
    dampers = [
        dp.Damper(int(at) + 1, int(at), c=strength * rng.uniform(5, 50))
        for at in rng.choice(n - 1, n_dampers, replace=False)
    ]
    bare = dp.shear_building(masses=np.ones(n), stiffnesses=rng.uniform(1e3, 2e3, n))
    damping = dp.Rayleigh(alpha=0.02, beta=1e-4)
    return dp.System(M=np.diag(masses), K=bare.K, damping=damping, dampers=dampers)


def state_matrix(system):
    n = system.n_dofs
    return np.vstack([np.eye(n, 2 * n, n), -np.linalg.solve(system.M, np.c_[system.K, system.C])])


def gap(found, expected):
    distances = np.abs(found[:, None] / expected - 1)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


@pytest.mark.parametrize("n_dampers", [1, 3, 9])
def test_the_secular_slope_is_that_of_the_determinant(compiled, n_dampers):
    rng = np.random.default_rng(n_dampers)
    m, d, k = np.r_[np.ones(7), 0, 0], np.r_[rng.uniform(0, 1, 8), 0], rng.uniform(1, 9, 9)
    b, signs = rng.standard_normal((9, n_dampers)), np.r_[1.0, rng.choice([-1, 1], n_dampers - 1)]
    function = secular.Secular(m, d, k, b, signs)
    anchors = np.resize(function.first[:7], 19)  # not a whole number of bundles
    offsets = 0.1 * np.exp(2j * np.pi * rng.random(19))
    found = function.log_slope(anchors, offsets)

    M, C, K = (mpmath.matrix(x) for x in (np.diag(m), np.diag(d) + b * signs @ b.T, np.diag(k)))
    with mpmath.workdps(30):
        for s, slope in zip(map(mpmath.mpc, anchors + offsets), found, strict=True):
            quotient = (s * s * M + s * C + K) ** -1 * (2 * s * M + C)
            assert slope == pytest.approx(complex(sum(quotient[i, i] for i in range(9))), rel=1e-10)


@pytest.mark.parametrize("seed", range(12))
def test_poles_match_the_state_matrix(compiled, seed):
    rng = np.random.default_rng(seed)
    system = tower(rng, 70, int(rng.integers(1, 30)), 10.0 ** rng.integers(-2, 3))
    modes = dp.complex_modes(system, method="low-rank")
    assert modes.method == "low-rank"
    assert gap(modes.poles, np.linalg.eigvals(state_matrix(system))) < 1e-8


@pytest.mark.parametrize("seed", range(4))
def test_poles_with_massless_dofs_match_qz(compiled, seed):
    system = tower(np.random.default_rng(seed), 40, 12, n_massless=10)
    modes = dp.complex_modes(system, method="low-rank")
    assert modes.method == "low-rank"
    assert gap(modes.poles, dp.complex_modes(system, method="qz").poles) < 1e-7


def test_a_tiny_decay_keeps_its_digits(compiled):
    n, c = 50, 1e-11
    system = dp.shear_building(
        masses=np.ones(n), stiffnesses=np.ones(n), dampers=[dp.Damper(n - 1, c=c)]
    )
    angles = (2 * np.arange(n) + 1) * np.pi / (2 * n + 1)
    decays = 2 * c * np.sin(n * angles) ** 2 / (2 * n + 1)
    modes = dp.complex_modes(system, method="low-rank")
    assert modes.zeta * modes.omega == pytest.approx(decays, rel=1e-9, abs=0)


def test_many_dampers_go_to_the_compiled_solver():
    system = tower(np.random.default_rng(0), 300, 22)
    modes = dp.complex_modes(system)
    assert modes.method == "low-rank"
    assert gap(modes.poles, np.linalg.eigvals(state_matrix(system))) < 1e-9


@pytest.mark.parametrize("is_free", [False, True])
def test_steps_match_lsim(compiled, is_free):
    rng = np.random.default_rng(0)
    system, t = tower(rng, 30, 3), 0.01 * np.arange(5000)
    if is_free:  # the rigid motion is a block, which the kernel must leave to the others
        K = system.K - np.diag(system.K.sum(axis=1))
        system = system.replace(K=K)
    forces, q0 = rng.standard_normal((2, len(t))), 1e-3 * rng.standard_normal(30)
    found = dp.time_response(system, t, force={3: forces[0], 20: forces[1]}, q0=q0).displacement
    B = np.vstack([np.zeros((30, 2)), np.linalg.inv(system.M)[:, [3, 20]]])
    model = state_matrix(system), B, np.eye(30, 60), np.zeros((30, 2))
    expected = lsim(model, forces.T, t, np.append(q0, 0 * q0))[1].T
    assert np.abs(found - expected).max() < 1e-8 * np.abs(expected).max()


def run_kernel(folder, **variables):
    """What a new process says as it calls a kernel of the package in this folder."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA")} | variables
    code = "import loops; print(loops.doubled(21))"
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=folder, env=environment, capture_output=True
    )
    assert done.stdout.split() == [b"42"], done.stderr
    return done.stderr.decode()


@pytest.fixture
def package(tmp_path):
    source = "from dashpot._linalg.kernels.compiler import kernel\n"
    source += "@kernel('a test')\ndef doubled(x):\n    return 2 * x\n"
    (tmp_path / "loops.py").write_text(source)
    return tmp_path


def test_only_the_first_compilation_is_announced(package):
    assert "Dashpot is compiling a test. This takes a few seconds" in run_kernel(package)
    assert run_kernel(package) == ""


def test_a_read_only_install_uses_the_users_cache(package):
    (package / "__pycache__").touch()  # a file in its place stops even root from writing there
    home = {"HOME": str(package / "home"), "XDG_CACHE_HOME": str(package / "home")}
    assert "is done once" in run_kernel(package, **home)
    assert run_kernel(package, **home) == ""


@pytest.mark.skipif(sys.platform == "win32", reason="the user's cache is not found by a variable")
def test_with_nowhere_to_write_it_still_runs(package):
    (package / "__pycache__").touch()
    nowhere = str(package / "__pycache__" / "home")
    assert "set NUMBA_CACHE_DIR" in run_kernel(package, HOME=nowhere, XDG_CACHE_HOME=nowhere)


def test_a_small_model_never_loads_numba():
    code = """
import sys
import numpy as np
import dashpot as dp
dampers = [dp.Damper(i, i + 1, c=50.0) for i in range(0, 140, 12)]
tower = dp.shear_building(masses=np.ones(150), stiffnesses=np.full(150, 1e4), dampers=dampers)
assert dp.complex_modes(tower).method == "low-rank"
dp.time_response(tower, 0.01 * np.arange(50_000), q0={0: 1}, outputs=0)
assert "numba" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
