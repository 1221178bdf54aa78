"""Work is shared among threads by blocks of rows, and never inside a matrix product.

That spreads the elementwise work too, keeps a block in one core's cache, and makes rounding the
same for any number of threads.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import cache
from typing import TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it can be found)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Each thread holds a block and a gradient, and all take turns at the interpreter.
_MOST_THREADS = 16

_lock = threading.Lock()
_this_thread = threading.local()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread, and let `thread_map` have as many as BLAS was allowed."""
    with ExitStack() as stack:
        # The limit may be the whole process's. Whoever finds it at 1 leaves it alone, or they
        # might put that 1 back for good after the thread that set it has finished.
        with _lock:
            if (allowed := _blas_threads()) > 1:
                stack.enter_context(_blas().limit(limits=1))
        if allowed > _blas_threads():  # not if another thread has claimed the limit
            _this_thread.n_workers = min(allowed, _MOST_THREADS)
            pool = ThreadPoolExecutor(_this_thread.n_workers, "skae", _prepare_worker)
            _this_thread.pool = stack.enter_context(pool)
            stack.callback(setattr, _this_thread, "pool", None)
        # Asking BLAS again would cost `thread_map` a tenth of a small network's iteration.
        stack.callback(setattr, _this_thread, "holds", getattr(_this_thread, "holds", False))
        _this_thread.holds = True
        yield


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`, on the threads of `one_blas_thread`."""
    with nullcontext() if getattr(_this_thread, "holds", False) else one_blas_thread():
        pool = getattr(_this_thread, "pool", None)
        if pool is None or len(items) == 1:
            yield from map(function, items)
            return
        # Unlike the pool's own map, this runs only a little ahead, so results cannot pile up.
        work = np.errstate(**np.geterr())(function)
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * _this_thread.n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def meanwhile(function: Callable[[], Result]) -> Callable[[], Result]:
    """Start work on a thread of `one_blas_thread`, if there is one. Call the result to get it."""
    pool = getattr(_this_thread, "pool", None)
    return pool.submit(np.errstate(**np.geterr())(function)).result if pool else function


def _prepare_worker() -> None:
    _blas().limit(limits=1)  # with MKL or OpenMP, each thread has a limit of its own


def _blas_threads() -> int:
    return max((library.num_threads or 1 for library in _blas().lib_controllers), default=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
