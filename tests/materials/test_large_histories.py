"""Histories of materials in models that must be reduced, and from the command line."""

import json

import numpy as np
import pytest
from scipy import sparse
from scipy.io import loadmat
from scipy.sparse.linalg import spsolve
from typer.testing import CliRunner

import dashpot as dp
from benchmarks.layered_plate import CORE, layered_plate
from dashpot._cli import app

T = np.linspace(0, 0.2, 401)
PULSE = np.exp(-(((T - 0.04) / 0.01) ** 2)) * (T > 0)
RUBBER = dp.Prony(static=0.8, moduli=[0.3, 0.5], times=[0.3, 0.01])
RECORD = dp.Record(values=np.sin(np.pi * T / 0.2) ** 2 * np.sin(60 * T), dt=0.005, unit="g")


def by_direct_solves(system, dof):
    """The motion under the pulse, from one sparse solve at each frequency that it has."""
    at, (core,) = system.dofs.index(dof), system.materials
    loads = np.fft.rfft(PULSE * np.exp(-25 * T), 800)
    for line, s in enumerate(25 + 2j * np.pi * np.fft.rfftfreq(800, T[1])[:45]):
        Q = sparse.csc_array(s**2 * system.M + system.K + core.modulus(s) * core.K)
        gain = spsolve(Q, np.eye(1, system.n_dofs, at)[0])[at]
        loads[line] *= gain * (np.sinh(s * T[1] / 2) / (s * T[1] / 2)) ** 2
    return np.fft.irfft(loads[:45], 800)[:401] * np.exp(25 * T)


def assert_within_its_error(system, dof, full=None):
    found = dp.time_response(system, T, force={dof: PULSE}, outputs=dof, tolerance=0.01)
    expected = by_direct_solves(full or system, dof)
    error = np.abs(found.displacement[0] - expected).max() / np.abs(expected).max()
    assert error < found.error_estimate < 0.03
    assert "Prony series" in found.method


def test_the_sandwich_beam(data_dir):
    data = loadmat(data_dir / "nlevp" / "sandwich_beam_3360.mat")
    beam = dp.System(M=data["M"], K=data["Ke"], materials=[dp.Material(K=data["Kv"], modulus=CORE)])
    assert_within_its_error(beam, beam.dofs[-3])


def test_a_layered_plate_and_its_reduction():
    plate = layered_plate(5, 3)
    system = plate.system()
    assert_within_its_error(system, plate.corner)
    assert_within_its_error(dp.reduce(system, count=12, inputs=plate.corner), plate.corner, system)


def test_a_long_chain_on_braces_has_its_spring_forces():
    n = 2100
    chain = dp.shear_building(
        masses=[1e3] * n,
        stiffnesses=[1e5 * n**2] * n,
        damping=RUBBER,
        dampers=[dp.Damper(f"floor{n}", c=2e6, brace_stiffness=5e7)],
    )
    found = dp.time_response(chain, ground=RECORD, outputs=f"floor{n}")
    carried = found.spring_force[0] + found.damper_force[0]
    assert np.abs(carried - found.base_shear).max() < 1e-3 * np.abs(found.base_shear).max()
    for refused in (
        lambda: dp.time_response(chain, ground=RECORD, outputs="floor1", method="newmark"),
        lambda: dp.state_space(chain),
    ):
        with pytest.raises(dp.ModelError, match=r"reduce\(system"):
            refused()


def test_newmark_takes_a_large_model_on_a_few_mounts():
    n = 2100
    parts = [dp.Mass(f"m{at}", m=1 / n) for at in range(n)]
    parts += [dp.Spring(f"m{at}", f"m{at + 1}", k=1e8 * n) for at in range(n - 1)]
    mount = dp.Spring("m0", k=900, modulus=RUBBER)
    stepped, rigid = (
        dp.time_response(
            dp.assemble([*own, mount]), T, force={"m0": PULSE}, outputs="m0", method=way
        )
        for own, way in ((parts, "newmark"), ([dp.Mass("m0", m=1)], "exact"))
    )
    assert stepped.peaks.spring_force[-1] == pytest.approx(rigid.peaks.spring_force[0], rel=1e-3)


@pytest.mark.parametrize(
    "words", [["respond"], ["respond", "--spectrum", "asce7:sds=1,sd1=0.6,tl=8"], ["study"]]
)
def test_the_commands_name_the_series_and_its_error(words, tmp_path):
    model = tmp_path / "frame.toml"
    dp.save(dp.shear_building(masses=[1e3] * 3, stiffnesses=[1e6] * 3), model)
    words = [*words, str(model), "--loss-factor", "0.04"]
    text = CliRunner().invoke(app, words, catch_exceptions=False)
    assert "Prony series" in " ".join(text.stdout.split())
    assert "Estimated error" in " ".join(text.stdout.split())
    data = json.loads(CliRunner().invoke(app, [*words, "--json"], catch_exceptions=False).stdout)
    assert "Prony series" in str(data["method"])
    assert 0 < np.max(data["error_estimate"]) < 0.1
