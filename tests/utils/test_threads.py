import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skae._utils.threads import meanwhile, one_blas_thread, thread_map


def blas_limits():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def _allow_two_threads():
    with threadpool_limits(2):
        yield
        assert blas_limits() == {2}
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("skae")]


def test_items_run_side_by_side_on_one_blas_thread_each():
    both = threading.Barrier(2, timeout=30)

    def work(item):
        both.wait()
        return item, blas_limits()

    assert list(thread_map(work, range(4))) == [(item, {1}) for item in range(4)]


def test_work_goes_on_meanwhile_if_there_is_a_thread_for_it():
    both = threading.Barrier(2, timeout=30)
    with one_blas_thread():
        theirs = meanwhile(both.wait)
        assert {both.wait(), theirs()} == {0, 1}
    assert meanwhile(threading.get_ident)() == threading.get_ident()


def test_a_limit_of_one_starts_no_thread():
    with threadpool_limits(1):
        assert set(thread_map(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_errors_and_numpys_error_state_reach_across_threads():
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        list(thread_map(np.exp, [1.0, 1e4, 2.0]))


def test_holders_that_overlap_leave_the_limit_as_it_was():
    entered, release = threading.Event(), threading.Event()

    def hold():
        with one_blas_thread():
            entered.set()
            release.wait(30)
            return list(thread_map(abs, [-1, -2]))

    with ThreadPoolExecutor(1) as other:
        with one_blas_thread():
            later = other.submit(hold)
            entered.wait(30)
        release.set()
        assert later.result() == [1, 2]
    assert blas_limits() == {2}


def test_maps_may_nest():
    sums = thread_map(lambda n: sum(thread_map(abs, range(n))), range(2, 6))
    assert list(sums) == [1, 3, 6, 10]


def test_work_runs_only_a_little_ahead_of_a_slow_reader():
    started = []
    with closing(thread_map(started.append, range(100))) as results:
        next(results)
        time.sleep(0.05)
    assert len(started) <= 5
