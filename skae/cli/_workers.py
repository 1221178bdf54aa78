"""The worker processes of a command: they start early, and never outlive it."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from skae.cli._process import spare_the_collector


@contextmanager
def tied_workers() -> Iterator[None]:
    """The workers that joblib starts within this end with this process, however it is killed."""
    from joblib import parallel_config

    with parallel_config("loky", initializer=_start_worker, initargs=(_pipe()[0],)):
        yield


@contextmanager
def early_workers(n_jobs: int) -> Iterator[None]:
    """Start the workers of an evaluation now, so that they import while this process does."""
    from joblib import Parallel, delayed, effective_n_jobs

    # joblib keeps its workers only for calls with the same `max_nbytes`.
    parallel = Parallel(n_jobs, return_as="generator", max_nbytes=None)
    imports = parallel(delayed(_import_folds)() for _ in range(effective_n_jobs(n_jobs)))
    try:
        yield
    finally:
        with suppress(Exception):  # a later call that failed has ended them, and says why
            list(imports)


def _import_folds() -> None:
    import skae.evaluation  # noqa: F401

    gc.freeze()  # a worker may search for garbage every second, and would go through all of that


@cache
def _pipe() -> tuple[Any, Any]:
    """Only this process has the end to write to, and the system closes that when it dies."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _start_worker(pipe: Any) -> None:
    def wait() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        os._exit(1)

    spare_the_collector()
    threading.Thread(target=wait, daemon=True).start()
