import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import eigh

import dashpot as dp
from gallery import beam, companion_poles, exact_poles, pole_mismatch, random_damped

CASES = json.loads((Path(__file__).parents[1] / "cases/equivalent_structures.json").read_text())
ENDS = [("q1", "ground"), ("q1", "q2"), ("q2", "ground")]


def structures(case):
    parts = [dp.Mass(dof, m=m) for dof, m in zip(("q1", "q2"), case["masses"], strict=True)]
    parts += [dp.Spring(*ends, k=k) for ends, k in zip(ENDS, case["springs"], strict=True)]
    a = dp.assemble(parts, damping=dp.Rayleigh(alpha=case["a"]["alpha"], beta=case["a"]["beta"]))
    return a, dp.assemble([*parts, dp.Damper("q1", "q2", c=sum(case["a"]["dampers"]))])


def building(n, c=3.0):
    return dp.shear_building(
        masses=np.linspace(2, 1, n),
        stiffnesses=np.linspace(400, 200, n),
        damping=dp.Rayleigh(alpha=0.1, beta=0.001),
        dampers=[dp.Damper("floor1", c=c)],
    )


def assert_twins(result, system, poles=companion_poles, tolerance=1e-9):
    twin = result.system
    assert np.array_equal(twin.M, system.M)
    assert dp.classify_damping(twin).is_classical
    assert result.pole_error < tolerance
    assert pole_mismatch(poles(twin), poles(system)) < tolerance


@pytest.mark.parametrize("case", CASES)
def test_structures_a_b_and_c(case):
    a, b = structures(case)
    same, c = dp.equivalent(a), dp.equivalent(b)
    assert same.system is a
    assert dp.equivalent(a, form="rayleigh").system is a
    assert_allclose([damper.c for damper in same.dampers], case["a"]["dampers"])
    assert pole_mismatch(companion_poles(c.system), np.dot(case["b"]["poles"], [1, 1j])) < 1e-12
    assert (c.form, [(spring.a, spring.b) for spring in c.springs]) == ("rayleigh", ENDS)
    assert_allclose([spring.k for spring in c.springs], case["c"]["springs"], rtol=1e-11)
    assert_allclose([damper.c for damper in c.dampers], case["c"]["dampers"], rtol=1e-11)
    assert_allclose([c.rayleigh.alpha, c.rayleigh.beta], [case["c"]["alpha"], case["c"]["beta"]])
    assert c.is_realizable == (min(case["c"]["dampers"]) > 0)
    assert c.is_realizable or "damper q2-ground = -801.429" in str(c)


@pytest.mark.parametrize("case", CASES)
def test_the_six_conclusions(case):
    a, b = structures(case)
    every = a, b, dp.equivalent(b, form="rayleigh").system
    damped_a, damped_b, damped_c = (np.sort(abs(companion_poles(s)) ** 2)[::2] for s in every)
    bare_a, bare_b, bare_c = (eigh(s.K, s.M)[0] for s in every)
    assert_allclose(damped_a, bare_a, rtol=1e-12)
    assert_allclose(bare_b, damped_a, rtol=1e-12)
    assert abs(damped_b / bare_b - 1).min() > 1e-3
    assert_allclose(damped_c, damped_b, rtol=1e-12)
    assert abs(bare_c / bare_b - 1).min() > 1e-3
    assert_allclose(damped_c, bare_c, rtol=1e-12)


@pytest.mark.parametrize(("branch", "stiffer"), [("first", 0), ("second", 1), (None, 1)])
def test_a_chosen_middle_spring(branch, stiffer):
    b = structures(CASES[1])[1]
    result = dp.equivalent(b, form="rayleigh", middle_spring=2e5, branch=branch)
    assert_twins(result, b)
    assert result.springs[1].k == 2e5
    assert np.argmax(result.system.K.diagonal() / b.M.diagonal()) == stiffer


@pytest.mark.parametrize(("seed", "n"), list(enumerate([2, 3, 4, 6, 9, 15, 30, 45, 70, 100, 100])))
def test_the_modal_twin_of_random_systems(seed, n):
    system = random_damped(seed, n, n_dampers=max(2, n // 4), strength=20)
    assert "overdamped" in dp.complex_modes(system).kind
    result = dp.equivalent(system, form="modal")
    assert_twins(result, system)
    M, C, K = result.system.M, result.system.C, result.system.K
    product = C @ np.linalg.solve(M, K)
    assert_allclose(product, product.T, atol=1e-11 * abs(product).max())
    masses = [dp.Mass(dof, m=1) for dof in system.dofs]
    rebuilt = dp.assemble([*masses, *result.springs, *result.dampers])
    assert_allclose(rebuilt.K, K, atol=1e-12 * abs(K).max())
    assert_allclose(rebuilt.C, C, atol=1e-12 * abs(C).max())


def test_shapes_are_nearer_the_complex_ones_than_the_undamped_are():
    system = building(8, c=15.0)
    x = dp.complex_modes(system).shapes
    twin, undamped = (
        abs(np.diag(eigh(s.K, s.M)[1].T @ s.M @ x)) ** 2
        for s in (dp.equivalent(system).system, system)
    )
    assert twin.sum() > undamped.sum()
    assert twin.min() > 0.7


def test_a_large_twin_reports_the_error_that_it_has():
    system = random_damped(0, 210, n_dampers=4)
    assert_twins(dp.equivalent(system), system)


CHAIN = np.array([[1.0, -1, 0], [-1, 3, -2], [0, -2, 2]])
PENALTY = CHAIN + np.diag([1e14, 0, 0])
MASSLESS = {"M": np.diag([1.0, 0, 2]), "K": CHAIN + np.eye(3)}
SPECIAL = {
    "rigid, damped": {"K": CHAIN, "dampers": [dp.Damper(0, c=0.4)]},
    "rigid, undamped": {"K": CHAIN, "dampers": [dp.Damper(0, 1, c=0.4)]},
    "mass on no spring": {"K": np.diag([1.0, 0, 4]), "dampers": [dp.Damper(0, 1, c=0.4)]},
    "buckling": {"K": CHAIN - 0.3 * np.eye(3), "dampers": [dp.Damper(0, c=0.4)]},
    "self-excited": {"K": CHAIN + np.eye(3), "C": np.diag([-0.3, 0.1, 0])},
    "gyroscopic": {"K": np.eye(3), "C": [[0.1, 1, 0], [-1, 0.1, 0], [0, 0, 0.1]]},
    "circulatory": {"K": [[2, 0.5, 0], [-0.5, 2, -1], [0, -1, 3]], "C": 0.1 * np.eye(3)},
    "penalty": {"K": PENALTY, "dampers": [dp.Damper(0, 1, c=0.4)]},
    "massless": MASSLESS | {"dampers": [dp.Damper(0, c=0.4)]},
    "massless, Rayleigh": MASSLESS
    | {"dampers": [dp.Damper(0, c=0.4)], "damping": dp.Rayleigh(alpha=0.1, beta=0.01)},
}


@pytest.mark.parametrize("name", SPECIAL)
def test_the_modal_twin_of_special_systems(name):
    system = dp.System(**{"M": np.diag([1.0, 2, 3])} | SPECIAL[name])
    result = dp.equivalent(system, form="modal")
    assert result.pole_error < 1e-9
    assert dp.classify_damping(result.system).is_classical
    wanted, found = exact_poles(system), exact_poles(result.system)
    # Rounding of the twin's entries moves a double zero by its square root.
    assert pole_mismatch(found, wanted[wanted != 0]) < 1e-9
    assert np.count_nonzero(abs(found) < 1e-7) == np.count_nonzero(wanted == 0)


def test_close_modes_with_very_unequal_damping():
    system = dp.System(M=np.eye(2), K=[[1.01, -0.01], [-0.01, 1.01]], C=np.diag([0.2, 0]))
    assert_twins(dp.equivalent(system, form="modal"), system)
    result = dp.equivalent(system)
    assert_twins(result, system)
    assert result.form == "rayleigh"


@pytest.mark.parametrize("clamped", [True, False])
def test_a_beam_keeps_its_low_modes(clamped):
    M, K = beam(20, clamped=clamped)
    system = dp.System(M=M, K=K, dampers=[dp.Damper(len(M) - 2, c=200.0)])
    result = dp.equivalent(system)
    assert result.pole_error < 1e-8
    assert dp.classify_damping(result.system).is_classical


def test_caughey_coefficients_are_given_only_where_they_hold():
    system = building(4)
    result = dp.equivalent(system)
    series = result.system.replace(damping=result.caughey)
    assert pole_mismatch(companion_poles(series), companion_poles(system)) < 1e-9
    assert dp.equivalent(building(40)).caughey is None


def test_rayleigh_keeps_the_moduli_and_fits_the_chosen_modes():
    system = building(5)
    result = dp.equivalent(system, form="rayleigh", modes=[0, 2])
    wanted, found = dp.complex_modes(system).poles, companion_poles(result.system)
    found = found[np.argsort(abs(found), kind="stable")]
    assert_allclose(abs(found), abs(wanted), rtol=1e-12)
    assert_allclose(result.pole_errors[::2], abs(found / wanted - 1)[::2], atol=1e-12)
    assert result.pole_errors[[0, 4]].max() < 1e-12
    assert not result.is_exact


@pytest.mark.parametrize("n", [2, 5, 30])
def test_layout_keeps_the_springs_in_their_places(n):
    system = building(n, c=1.0)
    result = dp.equivalent(system, form="layout")
    assert_twins(result, system)
    assert np.array_equal(result.system.K != 0, system.K != 0)
    assert len(result.springs) == n
    assert isinstance(result.system.damping, dp.ModalDamping)


def test_layout_says_when_it_is_only_the_closest():
    # Two equal storeys cannot bring their frequencies this close together.
    system = dp.shear_building(masses=[1, 1], stiffnesses=[2, 1], dampers=[dp.Damper(1, c=1.0)])
    with pytest.warns(dp.DashpotWarning, match="No exact values"):
        result = dp.equivalent(system, form="layout")
    miss = pole_mismatch(companion_poles(result.system), companion_poles(system))
    assert result.pole_error == pytest.approx(miss)
    assert "closest" in str(result)


@pytest.mark.parametrize("form", ["modal", "rayleigh", "layout"])
def test_sparse_models_and_saving(form, tmp_path):
    system = building(4)
    result = dp.equivalent(system.replace(M=sparse.csr_array(system.M)), form=form)
    dp.save(result.system, tmp_path / "twin.toml")
    loaded = sparse.csr_array(dp.load(tmp_path / "twin.toml").C).toarray()
    assert_allclose(loaded, dp.equivalent(system, form=form).system.C, atol=1e-9)


@pytest.mark.parametrize(
    ("system", "options", "message"),
    [
        (building(3), {"form": "caughey"}, "one of auto"),
        (building(3), {"modes": [0, 1]}, "rayleigh form"),
        (building(3), {"form": "rayleigh", "modes": [1, 3]}, "positions from 0"),
        (building(3), {"form": "rayleigh", "modes": [1, 1]}, "two modes"),
        (building(3), {"form": "rayleigh", "middle_spring": 1}, "two lumped masses"),
        (building(2), {"form": "rayleigh", "middle_spring": 1e9}, "at most"),
        (building(2), {"form": "rayleigh", "branch": "first"}, "middle_spring too"),
        (random_damped(0, 3), {"form": "layout"}, "diagonal M"),
        (
            dp.System(**MASSLESS, dampers=[dp.Damper(0, 1, c=1), dp.Damper(2, c=1)]),
            {},
            "first-order",
        ),
        (dp.System(M=[[1, 0.2], [0.1, 1]], K=np.eye(2)), {}, "M is not symmetric"),
    ],
)
def test_refusals(system, options, message):
    with pytest.raises(dp.ModelError, match=message):
        dp.equivalent(system, **options)


@pytest.mark.parametrize("seed", [20, 27])
def test_layout_finds_exact_springs_far_from_the_given_ones(seed):
    rng, n = np.random.default_rng(seed), 3 + seed % 6
    masses, stiffnesses = rng.uniform(1, 3, n), 100 * rng.uniform(1, 3, n)
    damper = dp.Damper(int(rng.integers(n)), c=rng.uniform(3, 25))
    system = dp.shear_building(masses=masses, stiffnesses=stiffnesses, dampers=[damper])
    assert_twins(dp.equivalent(system, form="layout"), system)


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize("options", [{}, {"form": "rayleigh"}, {"form": "rayleigh", "count": 2}])
def test_the_fit_is_not_blamed_for_the_instability_of_the_original(n, options, recwarn):
    system = dp.shear_building(masses=[1] * n, stiffnesses=[90] * n, dampers=[dp.Damper(0, c=-1)])
    twin = dp.equivalent(system, **options).system
    assert (companion_poles(twin).real > 0).all()
    assert not recwarn.list


def test_a_fit_that_makes_a_stable_mode_grow_is_blamed_for_that_mode():
    system = dp.System(M=np.eye(3), K=np.diag([1, 4, 9]), C=np.diag([0.1, 0.1, 0.6]))
    with pytest.warns(dp.DashpotWarning, match="negative damping to mode 1, unlike the original"):
        twin = dp.equivalent(system, form="rayleigh", modes=[1, 2]).system
    assert twin.C.diagonal() == pytest.approx([-0.2, 0.1, 0.6])


@pytest.mark.parametrize(("dampers", "grows"), [([3.0, 0.1], True), ([0.1, 3.0], False)])
def test_a_twin_with_added_poles_is_not_exact(dampers, grows):
    K = [[100, 0, -10], [0, 900, -10], [-10, -10, 50]]
    system = dp.System(M=np.diag([1, 1, 0]), K=K, C=np.diag([*dampers, 0]))
    with pytest.warns(dp.DashpotWarning, match="adds first-order poles") as caught:
        result = dp.equivalent(system, form="rayleigh")
    assert result.pole_error < 1e-9
    assert not result.is_exact
    assert (result.rayleigh.beta < 0) == grows
    assert ("unstable" in str(caught[0].message)) == ("unstable" in str(result)) == grows


def test_a_layout_that_makes_a_free_beam_unstable_says_so():
    M, K = beam(3, clamped=False)
    system = dp.System(M=np.diag(M.diagonal()), K=K, dampers=[dp.Damper(0, 2, c=300)])
    with pytest.warns(dp.DashpotWarning) as caught:
        twin = dp.equivalent(system, form="layout").system
    assert companion_poles(twin).real.max() > 1e-2
    assert any("unstable, unlike the original" in str(item.message) for item in caught)
