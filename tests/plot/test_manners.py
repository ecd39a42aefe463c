"""What holds for every picture: literal text, no warnings, no global state, bounded size."""

import io
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import dashpot as dp
from dashpot.plot._export import rendered

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["_a$x$", "$\\frac{$", "é\x00\n\ud800", "é" * 300]
WRITTEN = ["_a$x$", "$\\frac{$", "é\\x00\\n\\ud800", "éé…éé"]


def written(ax):
    """The text in the saved picture."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    nodes = ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")
    return [(node.text or "").replace("\u200b", "") for node in nodes]


@pytest.mark.parametrize("picture", ["history", "peak_profile", "mode_shapes", "mode_phases"])
def test_labels_stay_text(picture, ax):
    model = dp.System(M=np.eye(4), K=np.diag([1, 2, 3, 4]), dofs=NAMES)
    result = dp.real_modes(model)
    if not picture.startswith("mode"):
        result = dp.time_response(model, [0, 1], q0=np.ones(4))
    text = "\n".join(written(getattr(dp.plot, picture)(result, ax=ax)))
    assert [name for name in WRITTEN if name not in text] == []


def test_a_title_stays_text(oscillator, ax):
    dp.plot.schematic(oscillator.replace(title="$5 or \\$6 <é>\t"), ax)
    assert "$5 or \\$6 <é>\\t" in written(ax)


@pytest.mark.parametrize("picture", dp.plot.__all__)
def test_the_wrong_result_is_refused(picture):
    with pytest.raises(dp.ModelError):
        getattr(dp.plot, picture)(np.eye(2))


def test_the_wrong_axes_are_refused(oscillator):
    for ax in (Figure(), Figure().add_subplot(projection="polar")):
        with pytest.raises(dp.ModelError, match="one plain matplotlib Axes"):
            dp.plot.poles(dp.complex_modes(oscillator), ax)


@pytest.mark.parametrize(
    ("M", "C", "K", "pole"),
    [(1, 0, 0, 0), (0, 1, 2, -2), (1, 2, 1, -1)],
    ids=["rigid", "first-order", "critical"],
)
def test_one_dof_that_does_not_oscillate(M, C, K, pole, drawn):
    modes = dp.complex_modes(dp.System(M=[[M]], C=[[C]], K=[[K]]))
    axes = Figure().subplots(4)
    pictures = dp.plot.poles, dp.plot.mode_shapes, dp.plot.mode_phases, dp.plot.damping_ratios
    for picture, ax in zip(pictures, axes, strict=True):
        picture(modes, ax=ax)
    (points,) = drawn(axes[0]).values()
    assert points[0] == pytest.approx(pole)
    assert modes.kind[0] in written(axes[0])


def test_a_response_that_is_zero_or_overflows_can_be_saved(oscillator):
    response = dp.frequency_response(oscillator, omega=[1, 2, 3])
    for values in ([0, 0, 0], [np.nan, np.inf, 1e308], [1e-300, 1, 1e199]):
        odd = replace(response, receptance=np.array([[values]], dtype=complex))
        top, _ = dp.plot.bode(odd, Figure().subplots(2))
        assert ("not finite" in "".join(written(top))) == (1e308 in values)


def test_a_shape_of_many_dofs_is_thinned(oscillator, ax):
    size = 100_000
    shape = np.sin(np.arange(size) / 900.0)[:, None]
    shape[77_777] = -3
    dofs = tuple(f"{node}:3" for node in range(size))
    dp.plot.mode_shapes(replace(dp.real_modes(oscillator), shapes=shape, dofs=dofs), ax)
    x, y = ax.lines[-1].get_xydata().T
    assert len(x) < 5000 and x[y.argmax()] == 77_777 and len(ax.get_xticks()) <= 20


def test_given_axes_need_no_pyplot_and_new_ones_no_display():
    code = """if True:
        import sys, dashpot as dp
        assert "matplotlib" not in sys.modules
        import matplotlib
        from matplotlib.figure import Figure
        rc = matplotlib.rcParams
        settings = lambda: {name: rc[name] for name in rc if name != "backend"}
        before, model = settings(), dp.load_example("two-carts")
        dp.plot.bode(dp.frequency_response(model), Figure().add_subplot())
        dp.plot.coupling(dp.classify_damping(model), Figure().add_subplot())
        dp.plot.animate_mode(dp.real_modes(model), 0, Figure().add_subplot())
        assert "matplotlib.pyplot" not in sys.modules
        print(dp.plot.poles(dp.complex_modes(model)).get_title(), settings() == before)
    """
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "MPLBACKEND")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    run = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert run.stdout == "Poles True\n", run.stderr


def test_an_svg_leaves_other_scripts_to_the_browser(oscillator):
    def picture(title, kind):
        return rendered(
            [[partial(dp.plot.schematic, oscillator.replace(title=title))]], (4, 3), kind
        )

    root = ElementTree.fromstring(picture("一楼 <script>$x$\uffff", "svg"))
    assert "一楼 <script>$x$\\uffff" in [node.text for node in root.iterfind(".//{*}text")]
    assert root.find(".//{*}script") is None
    with pytest.warns(UserWarning, match="Glyph .* missing"):
        picture("楼", "png")


@pytest.mark.parametrize("seed", range(6))
def test_the_labels_of_half_width_poles_stay_apart(seed):
    random = np.random.default_rng(seed)
    omega, zeta = 10 ** random.uniform(0, 2, 4), 10 ** random.uniform(-3, 0, 4)
    zeta[0] *= (-1) ** seed
    system = dp.System(M=np.eye(4), K=np.diag(omega**2), C=np.diag(2 * zeta * omega))
    figure = Figure(figsize=(8.6, 3.6), layout="constrained")
    ax = dp.plot.poles(dp.complex_modes(system), figure.subplots(1, 2)[0])
    figure.draw_without_rendering()
    ratios = [text.get_window_extent() for text in ax.texts if text.get_text().startswith("ζ")]
    ticks = [text.get_window_extent() for text in ax.get_xticklabels()]
    assert ratios and all(box.y1 < ax.bbox.y1 for box in ratios)
    assert not any(a.padded(1).overlaps(b) for a, b in combinations(ratios + ticks, 2))


def test_floors_listed_from_the_roof_down_still_stand_on_the_ground(ax):
    K = [[1, -1, 0], [-1, 2, -1], [0, -1, 2]]
    system = dp.System(M=np.eye(3), K=K, dofs=["roof", "floor2", "floor1"])
    dp.plot.mode_shapes(dp.real_modes(system), ax, mode=0)
    assert [t.get_text() for t in ax.get_yticklabels()] == ["ground", "floor1", "floor2", "roof"]
    assert (np.diff(ax.lines[-1].get_xdata()) > 0).all()


def test_a_space_of_any_kind_stays_a_space(oscillator, ax):
    dp.plot.schematic(oscillator.replace(title="Tower\u00a0A"), ax)
    assert "Tower\u00a0A" in written(ax)
