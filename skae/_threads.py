"""Work is shared among threads by blocks of rows, and never inside a matrix product.

That spreads the elementwise work too, keeps a block in one core's cache, and makes rounding the
same for any number of threads.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that it can be found)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Each thread holds a block and a gradient, and all take turns at the interpreter.
_MOST_THREADS = 16


class _Workers:
    """The threads that stand in for BLAS's own, for as long as anyone holds those to one.

    That limit is the whole process's, so fits that overlap share it, and these threads too.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._limits: list[Any] = []

    def __enter__(self) -> None:
        with self._lock:
            self._limits.append(_limit_blas())
            if len(self._limits) == 1:
                allowed = self._limits[0].get_original_num_threads()["blas"] or 1
                self.count = min(allowed, _MOST_THREADS)
                # Under OpenMP, each thread has a limit of its own.
                self.pool = ThreadPoolExecutor(self.count, "skae", initializer=_limit_blas)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            if len(self._limits) == 1:
                self.pool.shutdown()
            self._limits.pop().restore_original_limits()


_WORKERS = _Workers()


def one_blas_thread() -> AbstractContextManager[None]:
    """Hold BLAS to one thread. Calls of `thread_map` within also keep their threads."""
    return _WORKERS


def thread_map(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`, on as many threads as the user or joblib had allowed BLAS. It must not nest."""
    with _WORKERS:
        if _WORKERS.count == 1 or len(items) == 1:
            yield from map(function, items)
        else:
            yield from _WORKERS.pool.map(np.errstate(**np.geterr())(function), items)


def _limit_blas() -> Any:
    return _blas().limit(limits=1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
