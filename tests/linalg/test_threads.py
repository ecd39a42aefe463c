"""Thread limits are lifted again, however the calls that hold them overlap."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import dashpot as dp
from dashpot._linalg.threads import one_openblas_thread, threads_for_analysis


def threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["internal_api"] == "openblas"]


@pytest.fixture
def usual():
    with threadpool_limits(2):
        yield threads()


def test_limits_that_end_out_of_order_leave_nothing_behind(usual):
    first, second = one_openblas_thread(), threads_for_analysis(100)
    first.__enter__()
    second.__enter__()
    assert threads() == [1] * len(usual)
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert threads() == usual


def test_a_failed_analysis_lifts_its_limit(usual):
    with pytest.raises(dp.ModelError):
        dp.complex_modes(system=dp.System(M=np.eye(50), K=np.eye(50)), method="none")
    assert threads() == usual
