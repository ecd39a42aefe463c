"""Prony series from tables, and the bands that a table covers."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import dashpot as dp
import dashpot.plot
from dashpot._model.materials.tables import require_tables_cover, warn_of_modes_beyond_tables

CORE = dp.Fractional(static=3.504e5, glassy=3.062e9, time=8.23e-9, order=0.675)


def fitted(law, hz, scatter=1.0):
    g = law(2j * np.pi * np.asarray(hz))
    return dp.fit_prony(frequency_hz=hz, storage=g.real * scatter, loss_factor=g.imag / g.real)


@pytest.mark.parametrize("seed", range(6))
def test_a_series_is_recovered_in_any_units(seed):
    rng = np.random.default_rng(seed)
    rate, size = 10.0 ** rng.uniform(-3, 5), 10.0 ** rng.uniform(-6, 10)
    times = 10.0 ** (np.array([0, -1.3, -2.6]) + rng.uniform(-0.3, 0.3, 3)) / rate
    law = dp.Prony(static=size, moduli=size * rng.uniform(0.2, 2, 3), times=times)
    fit = fitted(law, rng.permutation(rate * np.geomspace(0.03, 300, 25)))
    assert fit.misfit < 2e-4
    assert_allclose(fit.times, law.times, rtol=1e-2)
    assert_allclose([fit.static, *fit.moduli], [law.static, *law.moduli], rtol=1e-2)


@pytest.mark.parametrize(("n_rows", "error"), [(25, 2e-4), (4, 0.03)])
def test_the_fit_holds_between_the_rows(n_rows, error):
    fit, s = fitted(CORE, np.geomspace(1, 1000, n_rows)), 2j * np.pi * np.geomspace(1, 1000, 200)
    assert_allclose(fit(s), CORE(s), rtol=error)
    assert min(fit.moduli) > 0 and fit.static > 0


def test_scatter_is_reported_and_not_followed():
    hz = np.geomspace(1, 3000, 40)
    fit = fitted(CORE, hz, 1 + 0.02 * np.random.default_rng(0).standard_normal(40))
    g = fit(2j * np.pi * hz)
    errors = np.abs([g.real / fit.storage - 1, g.imag / g.real / fit.loss_factor - 1])
    assert_allclose(fit.misfit, errors.max())
    assert len(fit.times) <= 8 and 0.02 < fit.misfit < 0.07
    assert np.std(g / CORE(2j * np.pi * hz)) < 0.01  # half the scatter
    assert f"{fit.misfit:.2%}" in repr(fit) and f"{fit.misfit:.2%}" in str(fit)


def test_a_row_at_rest_sets_the_static_modulus():
    fit = dp.fit_prony(frequency_hz=[0, 10, 100], storage=[1, 1.3, 1.5], loss_factor=0.1)
    assert_allclose(fit.static, 1, rtol=5e-3)


def test_a_table_that_no_passive_law_follows_warns():
    with pytest.warns(dp.DashpotWarning, match="at a typical row. Unless that is scatter"):
        dp.fit_prony(frequency_hz=[1, 10, 100], storage=[3, 2, 1], loss_factor=0.1)


@pytest.mark.parametrize(
    ("hz", "storage", "eta", "words"),
    [
        ([1, 2], [1, 1], [0.1, -0.1], "at 2 Hz is negative.*not passive"),
        ([1, 2], [1, 0], 0.1, "storage modulus at 2 Hz"),
        ([-1, 2, 3], [1, 1, 1], 0.1, "negative frequency"),
        ([5, 5], [1, 1], 0.1, "too narrow"),
        ([1, 2], [1], 0.1, "2 frequencies, 1 storage"),
        ([1e-20, 1e20], [1, 2], 0.1, "30 decades"),
        (np.arange(1, 10_002), np.ones(10_001), 0.1, "limit is 10,000"),
    ],
)
def test_bad_tables_are_refused(hz, storage, eta, words):
    with pytest.raises(dp.ModelError, match=words):
        dp.fit_prony(frequency_hz=hz, storage=storage, loss_factor=eta)


def test_a_table_is_trusted_for_an_octave_beyond_its_ends():
    system, hz = dp.System(M=1, K=1, damping=fitted(CORE, [10, 20, 40, 80])), 2 * np.pi
    require_tables_cover(system, 5.1 * hz, 159 * hz)
    warn_of_modes_beyond_tables(system, hz * np.array([0, 20, 900]), np.array([[1, 1, 1e-3]]))
    for low, high in ((20, 170), (1, 4)):
        with pytest.raises(dp.ModelError, match=f"10 to 80 Hz.*too narrow.*{low} to {high} Hz"):
            require_tables_cover(system, low * hz, high * hz)
    with pytest.warns(dp.DashpotWarning, match="starts at 1 Hz"):
        require_tables_cover(system, hz, 50 * hz)
    with pytest.warns(dp.DashpotWarning, match="extrapolated for mode 2, at 900 Hz"):
        warn_of_modes_beyond_tables(system, hz * np.array([20, 900]))
    with pytest.raises(dp.ModelError, match="too narrow for the modes at 900 Hz"):
        warn_of_modes_beyond_tables(system, hz * np.array([900]))


def test_the_picture_shows_the_series_and_its_table():
    fit, figure = fitted(CORE, np.geomspace(10, 1000, 9)), Figure()
    dp.plot.modulus(dp.System(M=1, K=1, damping=fit), figure.add_subplot())
    (storage, rows), (loss, loss_rows) = (ax.lines for ax in figure.axes)
    g = fit(2j * np.pi * storage.get_xdata())
    assert_allclose([storage.get_ydata(), loss.get_ydata()], [g.real, g.imag / g.real])
    assert_allclose([rows.get_ydata(), loss_rows.get_ydata()], [fit.storage, fit.loss_factor])


@pytest.mark.parametrize("system", [dp.System(M=1, K=4 + 1j), dp.System(M=1, K=4, damping=CORE)])
def test_every_law_has_a_band_to_draw(system):
    figure = Figure()
    dp.plot.modulus(system, figure.add_subplot())
    assert 0.2 < figure.axes[1].lines[0].get_ydata().max() < 2
