"""The pictures of a sweep show its numbers."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure

import dashpot as dp

pytestmark = pytest.mark.filterwarnings("error")
PICTURES = dp.plot.campbell, dp.plot.stability, dp.plot.pole_paths


def drawn(picture, sweep, **options):
    ax = picture(sweep, Figure(layout="constrained").add_subplot(), **options)
    return ax, {line.get_label(): line.get_xydata().T for line in ax.lines}


def oscillator(c, k, values):
    return dp.sweep_modes(lambda p: dp.System(M=[[1]], C=[[c(p)]], K=[[k(p)]]), values)


def test_a_campbell_diagram_of_a_disk():
    def disk(speed):
        return dp.System(M=np.eye(2), C=[[0, speed / 2], [-speed / 2, 0]], K=100 * np.eye(2))

    sweep = dp.sweep_modes(disk, [0, 20], whirl=(0, 1))
    ax, lines = drawn(dp.plot.campbell, sweep, orders={"once": 1})
    for row, whirl in enumerate(sweep.whirl[:, -1]):
        speed, hz = lines[f"_mode {row + 1}"]
        split = speed / 4 * (1 if whirl == "forward" else -1)
        assert 2 * np.pi * hz == pytest.approx(np.hypot(10, split) + split)
    critical = np.sqrt(100 / np.array([1.5, 0.5]))
    np.testing.assert_allclose(lines["crossing"], [critical, critical / (2 * np.pi)], rtol=1e-6)
    assert {"once", "forward whirl", "backward whirl"} <= lines.keys() and not ax.collections


def test_the_shade_ends_where_a_mode_is_stable_again():
    sweep = oscillator(lambda p: (p - 1) * (p - 2) / 10, lambda p: 100, np.linspace(0, 3, 32))
    ax, lines = drawn(dp.plot.stability, sweep, quantity="zeta")
    p, percent = lines["_mode 1"]
    assert percent == pytest.approx((p - 1) * (p - 2) / 2, abs=1e-6)
    (shade,) = ax.collections[0].get_paths()
    assert np.sort(shade.vertices[:, 0])[[0, -1]] == pytest.approx([1, 2], abs=0.01)


def test_divergence_runs_along_the_real_axis_and_does_not_set_the_scale():
    sweep = oscillator(lambda p: 0.1, lambda p: 1 - p, np.linspace(0, 2, 201))
    assert drawn(dp.plot.stability, sweep)[0].get_ylim()[1] < 2.1
    _, lines = drawn(dp.plot.pole_paths, sweep)
    real, imaginary = lines["_mode 1"]
    assert real[imaginary > 0] == pytest.approx(-0.05) and real[-1] == pytest.approx(0.95125, 1e-4)
    assert not (abs(np.diff(real) * np.diff(imaginary)) > 1e-9).any()
    assert lines["divergence from 1"].tolist() == [[0], [0]]


def test_a_high_mode_that_grows_is_not_left_out():
    def make(p):
        return dp.System(M=np.eye(20), C=np.diag([1] * 19 + [1 - p]), K=np.diag(np.arange(9, 29)))

    sweep = dp.sweep_modes(make, [0, 2])
    for picture in PICTURES:
        ax, lines = drawn(picture, sweep)
        assert "_mode 20" in lines and any("13 of 20" in text.get_text() for text in ax.texts)


@pytest.mark.parametrize(("c", "k"), [(0, 1), (9, 1), (0, 0), (-1, 1), (1, -1)])
def test_odd_modes_and_names_can_be_saved(c, k):
    sweep = dp.sweep_modes(lambda p: dp.System(M=[[p]], C=[[c]], K=[[k]]), [1, 2], name="_$\\a{$")
    figure = Figure()
    for picture, ax in zip(PICTURES, figure.subplots(3), strict=True):
        picture(sweep, ax)
    figure.savefig(io.BytesIO(), format="svg")
