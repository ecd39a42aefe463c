import numpy as np
import pytest

from dashpot._linalg.digits import evident_precision

VALUES = np.random.default_rng(0).uniform(1, 10, size=(8, 8))


def rounded(values, digits):
    return np.vectorize(lambda value: float(f"{value:.{digits - 1}e}"))(values)


@pytest.mark.parametrize("digits", [5, 7, 12])
def test_rounding_is_bounded_closely(digits):
    error = np.abs(rounded(VALUES, digits) / VALUES - 1).max()
    assert error <= evident_precision(rounded(VALUES, digits)) < 10 * error


def test_single_precision_widened_to_double():
    assert evident_precision((VALUES * 1e9).astype(np.float32).astype(float)) == 2.0**-24


def test_mass_bears_witness_for_whole_stiffnesses():
    stiffness = rounded(VALUES * 1e9, 7)
    assert evident_precision(stiffness) is None
    assert evident_precision(stiffness, rounded(VALUES, 7)) == pytest.approx(5e-7)


@pytest.mark.parametrize(
    "values",
    [VALUES, [[2.5, -0.125], [1e8, 0.1]], [[1000001, -1e6], [-1e6, 1e6]], [[1000.001, -1e3]]],
)
def test_exact_and_typed_numbers_have_none(values):
    assert evident_precision(np.array(values, dtype=float), rounded(VALUES, 7)) is None
