import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import dashpot as dp
from gallery import random_definite

FORCES = [{1: 1, 2: -1j}, 0, {0: 2j}, {2: np.complex64(0.5 - 2j), 0: 3 + 0j}]
LOADS = np.array([[0, 1, -1j], [1, 0, 0], [2j, 0, 0], [3, 0, 0.5 - 2j]]).T


def chain(n, **options):
    return dp.shear_building(masses=np.ones(n), stiffnesses=np.full(n, 100.0), **options)


def solved(system, omega, extra=lambda w: 0):
    """(dof, input, line), with `extra` added to the first DOF's stiffness."""
    M, C, K = (sparse.csc_array(matrix) for matrix in (system.M, system.C, system.K))
    first = sparse.csc_array(([1.0], ([0], [0])), shape=M.shape)
    loads = np.pad(LOADS, ((0, system.n_dofs - 3), (0, 0)))
    return np.dstack([spsolve(K - w * w * M + 1j * w * C + extra(w) * first, loads) for w in omega])


def assert_near(found, exact, share=1e-9):
    assert found.shape == exact.shape
    assert np.abs(found - exact).max() <= share * np.abs(exact).max()


@pytest.mark.parametrize(
    ("n", "method", "route"),
    [(5, "auto", "direct"), (40, "auto", "modal"), (40, "direct", "direct"),
     (6000, "auto", "reduced"), (6000, "direct", "direct")],
)  # fmt: skip
def test_motion_and_forces_match_a_complex_solve(n, method, route):
    system = chain(n, damping=dp.Rayleigh(alpha=0, beta=0.02), dampers=[dp.Damper(0, c=3.0)])
    omega = np.linspace(0.1, 3, 12) * min(1, 40 / n)
    response = dp.frequency_response(
        system, omega=omega, inputs=FORCES, outputs=[0, 1, 2], method=method, influence="all"
    )
    exact, share = solved(system, omega)[:3], 1e-4 if route == "reduced" else 1e-9
    assert route in response.method
    assert_near(response.receptance, exact, share)
    assert_near(response.damper_force, 3j * omega * exact[:1], share)
    assert_near(response.force_transmissibility, (100 + 5j * omega) * exact[0], 10 * share)


def test_the_sum_over_the_poles_of_a_gyroscopic_model():
    rng, n = np.random.default_rng(0), 90
    skew = rng.normal(size=(n, n))
    C = 0.1 * (random_definite(rng, n) + skew - skew.T)
    system = dp.System(M=random_definite(rng, n), C=C, K=random_definite(rng, n))
    omega = np.linspace(0.1, 3, 2000)
    response = dp.frequency_response(system, omega=omega, inputs=FORCES)
    assert "poles" in response.method
    assert_near(response.receptance[:, :, ::100], solved(system, omega[::100]))


def test_braces_materials_and_a_reduced_system():
    omega, bare = np.linspace(0.5, 4, 9), chain(8, damping=dp.Rayleigh(alpha=0.1, beta=0))
    braced = bare.replace(dampers=[dp.Damper(0, c=3.0, brace_stiffness=20.0)])
    response = dp.frequency_response(braced, omega=omega, inputs=FORCES)
    exact = solved(bare, omega, lambda w: 1 / (1 / 20 + 1 / (3j * w)))
    assert_near(response.receptance, exact)
    assert_near(response.damper_force, exact[:1] / (1 / 20 + 1 / (3j * omega)))

    pad = dp.Material(K=np.diag(30.0 * np.eye(8)[0]), modulus=dp.LossFactor(eta=0.2))
    response = dp.frequency_response(bare.replace(materials=[pad]), omega=omega, inputs=FORCES)
    assert_near(response.receptance, solved(bare, omega, lambda w: 30 + 6j))

    small = dp.reduce(bare, count=3, inputs=[0, 1, 2])
    response = dp.frequency_response(small, omega=omega, inputs=FORCES)
    assert_near(response.receptance, solved(bare, omega), 1e-3)


def test_labels_and_a_free_body():
    free = dp.System(M=np.eye(3), K=[[1, -1, 0], [-1, 2, -1], [0, -1, 1]], dofs=list("abc"))
    response = dp.frequency_response(free, omega=[0.3], inputs=FORCES, influence="all")
    assert response.inputs == ("+1*b -1j*c", "a", "+2j*a", "+(0.5-2j)*c +3*a")
    assert response.force_transmissibility.shape == (4, 1)
    assert [row["input"] for row in response.to_dict()["peaks"][:4]] == list(response.inputs)


@pytest.mark.parametrize(
    ("force", "message"),
    [
        ({0: complex(1, np.nan)}, "finite number"),
        ({0: 0j}, "no motion"),
        ({0: 1j, "attic": 0j}, "no DOF 'attic'"),
        ({0: 1j, 1: "1j"}, "real number"),
        (["ground", {0: 1j}], "not both"),
    ],
)
def test_bad_weights(force, message):
    with pytest.raises(dp.ModelError, match=message):
        dp.frequency_response(chain(3), omega=[1], inputs=force)


@pytest.mark.parametrize(
    "call",
    [
        lambda system, w: dp.frequency_response(system, outputs=w),
        lambda system, w: dp.frequency_response(system, inputs="ground", influence=w),
        lambda system, w: dp.random_response(system, psd=1.0, inputs=w),
        lambda system, w: dp.time_response(system, [0, 1], force={1: [0, w[1]]}),
        lambda system, w: dp.state_space(system, inputs=w),
        lambda system, w: dp.reduce(system, count=1, inputs=w),
        lambda system, w: dp.optimize_dampers(
            system, [0], budget=1, objective="resonance", inputs=w
        ),
        lambda system, w: system.replace(dampers=[dp.Damper(w, c=1)]),
        lambda system, w: dp.assemble([dp.Mass("a", m=1), dp.Spring({"a": w[1]}, k=1)]),
    ],
)
@pytest.mark.parametrize("weight", [1 + 1j, np.complex128(1 + 1j)])
def test_nothing_else_drops_an_imaginary_part(call, weight):
    with pytest.raises(dp.ModelError, match="real number"):
        call(chain(3, damping=dp.Rayleigh(alpha=0.1, beta=0)), {0: 1.0, 1: weight})
