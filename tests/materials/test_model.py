"""The moduli, and how a model holds its materials."""

import pickle

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import dashpot as dp
from dashpot._model.devices.scope import NO, SCOPES
from dashpot._model.materials.moduli import slope
from dashpot._model.reduced_system import law_view
from dashpot._model.system import analysis

LOSS = dp.LossFactor(eta=0.2)
PRONY = dp.Prony(static=1.5, moduli=[2, 0.7], times=[0.1, 0.003])
FRACTIONAL = dp.Fractional(static=0.8, glassy=90, time=1e-4, order=0.6)
BY_HAND = {
    LOSS: lambda s: 1 + 0.2j,
    PRONY: lambda s: 1.5 + 2 * 0.1 * s / (1 + 0.1 * s) + 0.7 * 0.003 * s / (1 + 0.003 * s),
    FRACTIONAL: lambda s: (0.8 + 90 * (1e-4 * s) ** 0.6) / (1 + (1e-4 * s) ** 0.6),
}
M, K = np.diag([2.0, 1.0]), np.array([[300.0, -100], [-100, 100]])
PAD = np.array([[40.0, -40], [-40, 40]])
S = -1.5 + 12j


@pytest.mark.parametrize("law", BY_HAND)
def test_a_law_and_its_slope_match_the_formula(law):
    assert_allclose(law([S, 3j]), [BY_HAND[law](S), BY_HAND[law](3j)], rtol=1e-14)
    assert_allclose(law(np.conj(S)), np.conj(law(S)), rtol=1e-14)
    assert_allclose(slope(law, S), complex(mpmath.diff(BY_HAND[law], S)), rtol=1e-12)


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
@pytest.mark.parametrize("law", BY_HAND)
def test_every_way_to_give_a_material_adds_modulus_times_stiffness(law, stored):
    g, rayleigh = BY_HAND[law](S), dp.Rayleigh(alpha=0.3, beta=0.01)
    pad = dp.Material(K=PAD, modulus=law)
    part = dp.System(M=stored(M), K=stored(K), damping=rayleigh, materials=[pad])
    springs = [dp.Spring("a", k=200), dp.Spring("a", "b", k=100)]
    springs += [dp.Spring("a", "b", k=k, modulus=law) for k in (10, 30)]
    lumped = dp.assemble([dp.Mass("a", m=2), dp.Mass("b", m=1), *springs], damping=rayleigh)
    whole = dp.System(M=stored(M), K=stored(K), damping=law, materials=[pad])
    by_hand = S**2 * M + S * (0.3 * M + 0.01 * K) + K + g * PAD
    for system, Q in ((part, by_hand), (lumped, by_hand), (whole, S**2 * M + g * (K + PAD))):
        for one in (system, pickle.loads(pickle.dumps(system.replace(title="copy")))):
            pencil = analysis(one).pencil
            assert_allclose(sparse.csr_array(pencil.at(S)).toarray(), Q, rtol=1e-14)
            assert_allclose(pencil.apply(S, np.eye(2)), Q, rtol=1e-14)
            assert_allclose(pencil.factor(S)(Q), np.eye(2), atol=1e-14)
    assert_allclose(lumped.K, K)
    assert_allclose(lumped.C, 0.3 * M + 0.01 * K)


def test_a_brace_keeps_the_materials_and_takes_no_share_of_them():
    damper = dp.Damper(0, c=5, brace_stiffness=70)
    system = dp.System(M=M, K=K, damping=FRACTIONAL, dampers=[damper])
    flexibility = np.linalg.inv(analysis(law_view(system).system).pencil.at(S))[:2, :2]
    Q = S**2 * M + BY_HAND[FRACTIONAL](S) * K + np.diag([1 / (1 / (5 * S) + 1 / 70), 0])
    assert_allclose(flexibility, np.linalg.inv(Q), rtol=1e-13)


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
def test_a_complex_stiffness_is_a_loss_factor_material(stored):
    system = dp.System(M=M, K=stored(K + 0.25j * PAD), damping=dp.Rayleigh(alpha=0, beta=0.01))
    (loss,) = system.materials
    assert_allclose(
        sparse.csr_array(system.K + loss.K * loss.modulus(S)).toarray(), K + 0.25j * PAD
    )
    assert_allclose(sparse.csr_array(system.C).toarray(), 0.01 * K)
    assert len(system.replace(K=K * (1 + 0.1j)).materials) == 1
    assert dp.System(M=M, K=K + 0j).materials == ()


def test_supports_are_dropped_from_a_material_too():
    pad = dp.Material(K=np.pad(PAD, (1, 0)), modulus=LOSS)
    system = dp.System(
        M=np.diag([0, 2, 0]), K=np.diag([0, 5, 0]), materials=pad, drop_supports=True
    )
    assert system.dofs == ("q2", "q3")  # the last is held by the material alone
    assert_allclose(system.materials[0].K, PAD)


def test_new_labels_reach_the_springs_of_a_material():
    mount = dp.assemble([dp.Mass("a", m=1), dp.Spring("a", k=4, modulus=PRONY)])
    response = dp.time_response(mount.replace(dofs=["pump"]), [0, 0.1], q0=[1])
    assert response.spring_labels == ("pump-ground",)


def test_a_new_modulus_does_not_inherit_the_old_modes():
    system = dp.System(M=1, K=4)
    assert_allclose(dp.real_modes(system).omega, [2])
    stiffer = system.replace(damping=dp.Prony(static=4, moduli=[], times=[]))
    assert_allclose(dp.real_modes(stiffer).omega, [4])


def held(K, **options):
    return dp.System(M=M, K=np.eye(2), materials=[dp.Material(K=K, modulus=LOSS, **options)])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: dp.LossFactor(eta=-0.1), "negative.*not passive"),
        (lambda: dp.LossFactor(eta=np.nan), "finite"),
        (lambda: dp.Prony(static=1, moduli=[1, -2], times=[1, 2]), "Term 2.*not passive"),
        (lambda: dp.Prony(static=-1, moduli=[1], times=[1]), "static.*not passive"),
        (lambda: dp.Prony(static=1, moduli=[1], times=[0]), "above 0"),
        (lambda: dp.Prony(static=1, moduli=[1], times=[1, 2]), "1 moduli and 2 times"),
        (lambda: dp.Prony(static=0, moduli=[0], times=[1]), "0 at every frequency"),
        (lambda: dp.Fractional(static=1, glassy=2, time=1, order=1.2), "order.*up to 1"),
        (lambda: dp.Fractional(static=1, glassy=2, time=1, order=0), "order.*above 0"),
        (lambda: dp.Fractional(static=3, glassy=2, time=1, order=0.5), "not passive"),
        (lambda: dp.Fractional(static=1, glassy=2, time=0, order=0.5), "time.*above 0"),
        (lambda: dp.Spring("a", k=-1, modulus=LOSS), "not passive"),
        (lambda: dp.Spring("a", k=1, modulus=0.1), "LossFactor, Prony or Fractional"),
        (lambda: dp.System(M=1, K=1, materials=[LOSS]), "goes in damping"),
        (lambda: dp.System(M=1, K=1 - 0.1j), "conjugate"),
        (lambda: dp.System(M=1, K=1, C=1j), "C is complex"),
        (lambda: held(np.eye(3), name="core"), "core has 3 rows but M has 2"),
        (lambda: held(-PAD), "negative strain energy"),
        (lambda: held([[1, 2], [2, 1]]), "negative strain energy"),
        (lambda: held([[0, 1], [1, 0]]), "negative strain energy"),
        (lambda: held([[2, 1], [0.5, 2]]), "not symmetric"),
        (lambda: held(np.triu(PAD)), "one triangle"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, words):
    with pytest.raises(dp.ModelError, match=words):
        make()


def test_a_loss_factor_in_percent_warns():
    with pytest.warns(dp.DashpotWarning, match="For 4%, write 0.04"):
        dp.LossFactor(eta=4)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        (name, law)
        for scope in SCOPES
        for name in scope.functions
        for law, rule in ((PRONY, scope.prony), (LOSS, scope.other_laws))
        if rule == NO
    ],
)
def test_analyses_that_would_leave_a_material_out_refuse_it(name, law, tmp_path):
    system = dp.System(M=M, K=K, materials=[dp.Material(K=PAD, modulus=law, name="pad")])
    more = [tmp_path / "a.mat"] * (name == "write_matrices")
    with pytest.raises(dp.ModelError, match=f"{name} .*: pad\\. .*(equivalent|fit_prony)"):
        getattr(dp, name)(system, *more)
