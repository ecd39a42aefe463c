"""The study folder: resuming, noticing changes, damage, and the promise of format 1."""

import hashlib
import re
import shutil
import struct
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import dashpot as dp
from dashpot._messages import warn
from dashpot._study import batch as study_batch
from dashpot._study.result import peaks_by_quantity

FORMAT_1 = Path(__file__).parents[1] / "cases" / "study_format_1"
M, K = np.diag([2.0, 1.0]), np.array([[300.0, -100.0], [-100.0, 100.0]])
RAYLEIGH = dp.Rayleigh(alpha=0.25, beta=0.001, exclude=[dp.Mass("q2", m=1), dp.Spring("q1", k=200)])
# FORMAT_1 holds these under RECORD. Never write it again: a key that changes is a broken promise.
SYSTEMS = [
    dp.System(M=M, K=K, damping=RAYLEIGH, dampers=[dp.Damper("q2", "q1", c=3)]),
    dp.System(M=M, K=K, C=0.5 * M, damping=dp.ModalDamping(zeta=[0.02, 0.05]), precision=1e-9),
    dp.System(M=M, K=K, damping=dp.Caughey(coefficients=[0.1, 1e-3, 1e-6])),
    dp.System(M=M, K=K),
]
RECORD = dp.Record(values=[0, 0.5, -1, 0.25, 0, 0], dt=0.125, unit="g")
BASE = SYSTEMS[0]


@pytest.fixture
def solved(monkeypatch):
    """The records that reach the solver."""
    seen = []

    def spy(system, records, **options):
        seen.extend(records)
        return dp.peak_responses(system, records, **options)

    monkeypatch.setattr(study_batch, "peak_responses", spy)
    return seen


def test_a_format_1_folder_still_opens_and_resumes(tmp_path, solved):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    records = [RECORD, replace(RECORD, dt=0.25)]
    found = dp.study(SYSTEMS, records, folder=folder)
    assert (found.n_reused, solved) == (4, [records[1]] * 4)
    expected = dp.study(SYSTEMS, records)
    for (name, labels, peaks), (_, names, wanted) in zip(
        peaks_by_quantity(found), peaks_by_quantity(expected), strict=True
    ):
        assert labels == names
        if name in ("damper_stroke", "damper_velocity"):  # which that release did not store
            wanted = wanted * [np.nan, 1]
        np.testing.assert_allclose(peaks, wanted, rtol=1e-9)
    assert re.search(r"system 1 +damper_stroke +- ", str(found))
    assert "stored no strokes" in " ".join(str(dp.damper_schedule(found)).split())


def test_a_key_is_what_the_manual_says():
    def digest(*fields):
        return hashlib.sha256(b"".join(struct.pack("<q", len(f)) + f for f in fields)).hexdigest()

    def numbers(code, *values):
        return struct.pack(f"<{len(values)}{code}", *values)

    def matrix(starts, columns, values):
        whole = [numbers("q", *part) for part in ([2, 2], starts, columns)]
        return [*whole, numbers("d", *values)]

    design = digest(
        *matrix([0, 1, 2], [0, 1], [2, 1]),
        *matrix([0, 2, 4], [0, 1, 0, 1], [300, -100, -100, 100]),
        *matrix([0, 0, 0], [], []),
        *(b"q1", b"q2", b"m", numbers("d", 0), b"none", numbers("q", 0)),
        *matrix([0, 1, 2], [0, 1], [1, 1]),
        *(numbers("d", 1, 1), b"drift"),
    )
    record = digest(b"g", numbers("d", 0.125), numbers("d", *RECORD.values))
    assert (FORMAT_1 / "cases" / f"{digest(design.encode(), record.encode())[:32]}.npz").is_file()


def test_a_killed_study_resumes_without_repeating_a_case(tmp_path, solved):
    script = """
import os, sys, dashpot as dp
replace, left = os.replace, iter(range(4))  # the marker and three cases
os.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
records = [dp.Record(values=[0, 1, k], dt=0.1, unit="g") for k in range(5)]
dp.study(dp.System(M=[[1]], K=[[9]]), records, folder=sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert len(list(tmp_path.glob("cases/.*.part"))) == 1
    system = dp.System(M=[[1]], K=[[9]])
    records = [dp.Record(values=[0, 1, k], dt=0.1, unit="g") for k in range(5)]
    found = dp.study(system, records, folder=tmp_path)
    assert (found.n_reused, solved) == (3, records[3:])
    np.testing.assert_allclose(found.velocity[0], dp.peak_responses(system, records).velocity)


@pytest.mark.parametrize(
    "change",
    [
        {"systems": BASE.replace(M=M * (1 + 1e-15))},
        {"systems": BASE.replace(K=2 * K)},
        {"systems": BASE.replace(C=M, damping=BASE.damping, dampers=BASE.dampers)},
        {"systems": BASE.replace(dampers=[dp.Damper("q2", "q1", c=4)])},
        {"systems": BASE.replace(dampers=[dp.Damper("q2", c=3)])},
        {"systems": BASE.replace(damping=replace(RAYLEIGH, beta=0.002))},
        {"systems": BASE.replace(damping=replace(RAYLEIGH, exclude=()))},
        {"systems": BASE.replace(damping=dp.ModalDamping(zeta=0.02))},
        {"systems": BASE.replace(length_unit="mm")},
        {"systems": BASE.replace(precision=1e-7)},
        {"systems": BASE.replace(dofs=["q2", "q1"], damping=None)},
        {"systems": dp.reduce(BASE, count=2, inputs="ground")},
        {"records": replace(RECORD, values=RECORD.values[::-1])},
        {"records": replace(RECORD, dt=0.1)},
        {"records": replace(RECORD, unit="m/s2")},
        {"outputs": ["q2", "q1"]},
        {"outputs": ["q1", "q2"]},
        {"influence": [1, 0]},
    ],
)
def test_a_changed_input_is_noticed(tmp_path, change):
    given = {"systems": BASE, "records": RECORD, "folder": tmp_path}
    dp.study(**given)
    assert [dp.study(**each).n_reused for each in (given | change, given | change, given)] == [
        0,
        1,
        1,
    ]


@pytest.mark.filterwarnings("ignore:.*too few modes")
def test_other_equations_on_one_basis_are_other_cases(tmp_path):
    reduced = dp.reduce(BASE, count=2, inputs="ground")
    dp.study(reduced, RECORD, folder=tmp_path)
    shortcut = dp.classical_approximation(reduced)
    expected = dp.peak_responses(shortcut, RECORD).velocity
    for n_reused in (0, 1):
        found = dp.study(shortcut, RECORD, folder=tmp_path)
        assert found.n_reused == n_reused
        np.testing.assert_allclose(found.velocity[0], expected)


def test_a_case_file_says_what_its_numbers_are(tmp_path):
    dp.study({"tower": BASE}, {"pulse": RECORD}, outputs=[("q2", "q1")], folder=tmp_path)
    with np.load(next(tmp_path.glob("cases/*.npz"))) as stored:
        names = ("system", "record", "outputs", "damper_labels", "length_unit", "dashpot_version")
        captions = [stored[name].tolist() for name in names]
    assert captions == ["tower", "pulse", ["q2-q1"], ["q2-q1"], "m", dp.__version__]


def test_names_order_and_storage_are_no_change(tmp_path):
    dp.study(SYSTEMS, RECORD, folder=tmp_path)
    stored = BASE.replace(M=sparse.coo_array(M), K=sparse.csc_array(K), title="New")
    record = replace(RECORD, values=np.where(RECORD.values, RECORD.values, -0.0), title="New")
    assert dp.study([SYSTEMS[3], stored], record, folder=tmp_path).n_reused == 2


@pytest.mark.parametrize("damage", ["empty", "cut", "bit", "other case", "pickle"])
def test_a_damaged_case_is_solved_again(tmp_path, damage):
    expected = dp.study(SYSTEMS[:2], RECORD, folder=tmp_path)
    path, other = tmp_path.glob("cases/*.npz")
    content = bytearray(path.read_bytes())
    with np.load(path) as stored:
        arrays = dict(stored)
    content[content.index(arrays["velocity"].tobytes())] ^= 1
    damaged = {"empty": b"", "cut": content[:900], "other case": other.read_bytes()}
    path.write_bytes(damaged.get(damage, content))
    if damage == "pickle":
        np.savez(path, **arrays | {"velocity": arrays["velocity"].astype(object)})
    with pytest.warns(dp.DashpotWarning, match=f"Damaged.*{path.name}"):
        found = dp.study(SYSTEMS[:2], RECORD, folder=tmp_path)
    assert found.n_reused == 1
    np.testing.assert_array_equal(found.velocity, expected.velocity)
    assert dp.study(SYSTEMS[:2], RECORD, folder=tmp_path).n_reused == 2


def test_warnings_are_kept_and_failures_are_tried_again(tmp_path, monkeypatch):
    def solver(system, records, **options):
        if not system.dampers:
            raise MemoryError
        warn("Take care.")
        return dp.peak_responses(system, records, **options)

    with monkeypatch.context() as patch, pytest.warns(dp.DashpotWarning):
        patch.setattr(study_batch, "peak_responses", solver)
        assert dp.study(SYSTEMS[:2], RECORD, folder=tmp_path).failures[0].reason == "MemoryError"
    with pytest.warns(dp.DashpotWarning, match="system 1: Take care"):
        found = dp.study(SYSTEMS[:2], RECORD, folder=tmp_path)
    assert (found.n_reused, found.failures) == (1, ())


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("thesis.tex", "", "not a study's folder: it holds 'thesis.tex'"),
        ("study.json", '{"kind": "dashpot study", "format": 3}', "has format 3.*Upgrade"),
        ("study.json", '{"format": 1}', "not written by a Dashpot study"),
        ("study.json", "[1", "damaged"),
    ],
)
def test_other_folders_are_refused_and_left_alone(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(dp.FileFormatError, match=message):
        dp.study(BASE, RECORD, folder=tmp_path)
    with pytest.raises(dp.FileFormatError, match="is a file"):
        dp.study(BASE, RECORD, folder=tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, text)]
