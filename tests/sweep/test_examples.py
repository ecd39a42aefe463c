"""The figures of the rotor and flutter examples, from NumPy and closed forms alone."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from scipy.optimize import brentq
from typer.testing import CliRunner

from dashpot._cli import app

PAGES = Path(__file__).parents[2] / "docs" / "examples"
RPM = np.pi / 30


def swept(line):
    words = ["sweep", "--json", "--points", "2", *line.split()]
    return json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)


def test_the_bundled_rotor_against_its_quartic():
    def whirls(speed):
        """The poles of x + iy: forward above the real axis, and backward below."""
        a, b, EI = 0.25, 0.55, 8000
        k = [3 * EI * (a**-n + (-1) ** (n + 1) * b**-n) for n in (3, 2, 1)]
        moves = Polynomial([k[0] - 175j * speed, 500, 20])
        return (moves * Polynomial([k[2], 6 - 0.6j * speed, 0.3]) - k[1] ** 2).roots()

    found = swept("--example rotor --parameter speed --speed-unit rpm --range 0 9000 --whirl x,y")
    limit = brentq(lambda speed: whirls(speed).real.max(), 0, 1000) / RPM
    assert found["unstable_from"] == pytest.approx(limit, rel=1e-6) and round(limit) == 7047
    assert len(found["crossings"]) == 3
    for row in found["crossings"]:
        speed, sense = row["value"] * RPM, 1 if row["whirl"] == "forward" else -1
        assert abs(whirls(speed).imag / speed - sense).min() < 1e-6


def test_the_bundled_wing_against_hurwitz():
    def margin(V, k_pitch=3000):
        lift = 1.225 * 6.28 / 2 * V
        determinant = Polynomial([8000, 16 + lift, 20]) * Polynomial(
            [k_pitch - 0.15 * lift * V, 2.4, 1.2]
        ) - Polynomial([lift * V, 0, 1]) * Polynomial([0, -0.15 * lift, 1])
        a0, a1, a2, a3, a4 = determinant.coef
        return a1 * a2 * a3 - a0 * a3**2 - a4 * a1**2

    found, limit = swept("--example wing --parameter V --range 0 80"), brentq(margin, 1, 50)
    assert found["unstable_from"] == pytest.approx(limit, rel=1e-6) and round(limit, 2) == 33.66
    band = [brentq(lambda k: margin(20, k), *ends) for ends in ((300, 700), (700, 3000))]
    assert np.round(band, -1).tolist() == [420, 1170]
    moment = 1.225 * 6.28 * 0.15 / 2
    assert (round((3000 / moment) ** 0.5, 2), round(moment * 20**2)) == (72.11, 231)


def test_the_shaft_of_the_manual():
    """The page asserts the same figures of Dashpot."""
    text, page = (PAGES / "rotor.md").read_text(encoding="utf-8"), {}
    exec("".join(re.findall(r"^```python\n(.*?)^```", text, re.M | re.S)[:2]), page)

    def poles(rpm):
        model, n = page["rotor"](rpm), 52
        lower = -np.linalg.solve(model.M, np.hstack([model.K, model.C]))
        return np.linalg.eigvals(np.vstack([np.eye(n, 2 * n, n), lower]))

    def n_below(rpm):
        s = poles(rpm)
        return ((s.imag > -3 * s.real) & (s.imag > 0) & (s.imag < rpm * RPM)).sum()

    for before, rpm in enumerate([1635, 1706, 5545, 6414, 9792]):
        assert (n_below(rpm - 0.5), n_below(rpm + 0.5)) == (before, before + 1)
    assert poles(9118.5).real.max() < 0 < poles(9119.5).real.max()

    def at_seal(rpm):
        model, w = page["rotor"](rpm), rpm * RPM
        force = 2e-4 * w**2 * (np.eye(52)[16] - 1j * np.eye(52)[17])
        return abs(np.linalg.solve(model.K + 1j * w * model.C - w**2 * model.M, force)[24:26])

    peaks = np.max([at_seal(rpm) for rpm in range(1600, 1800, 4)], axis=0)
    assert (1e6 * peaks).round().tolist() == [40, 70]
    # The elements themselves: a pinned shaft under a force at its middle.
    free = np.delete(np.arange(26), [0, 24])
    sag = np.linalg.inv(page["stiffness"][np.ix_(free, free)])[11, 11]
    assert sag == pytest.approx(1.2**3 / (48 * 2.1e11 * page["second_moment"]))
    slide = np.tile([1, 0], 13)
    assert slide @ page["mass"] @ slide == pytest.approx(50 + 7850 * page["area"] * 1.2)
