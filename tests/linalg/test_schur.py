"""The blocked Lyapunov solver."""

import numpy as np
import pytest
import scipy.linalg

from dashpot._linalg.dense.schur import solve_lyapunov


@pytest.mark.parametrize("size", [1, 2, 64, 65, 201])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_it_matches_scipy(size, is_transposed):
    rng = np.random.default_rng(size)
    T = scipy.linalg.schur(rng.standard_normal((size, size)) - 2 * np.sqrt(size) * np.eye(size))[0]
    R = rng.standard_normal((size, size))
    expected = scipy.linalg.solve_continuous_lyapunov(T.T if is_transposed else T, R)
    found = solve_lyapunov(T, R, is_transposed=is_transposed)
    assert np.abs(found - expected).max() < 1e-12 * np.abs(expected).max()
