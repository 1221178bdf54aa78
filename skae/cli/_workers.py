"""The worker processes of a command: they start early, and never outlive it."""

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from typing import Any

from skae.cli._process import spare_the_collector


@contextmanager
def tied_workers() -> Iterator[None]:
    """The workers that joblib starts within this end with this process, however it is killed."""
    from joblib import parallel_config

    with parallel_config("loky", initializer=_end_with_parent, initargs=(_pipe()[0],)):
        yield


def start_workers(n_jobs: int, *modules: str) -> None:
    """Let them import their libraries while this process does.

    joblib keeps them for the next `Parallel` that has the same `n_jobs` and `max_nbytes`.
    """
    from joblib import Parallel, delayed, effective_n_jobs

    def start() -> None:
        with suppress(Exception):  # the real work will meet any fault again, and report it
            parallel([delayed(_import)(modules)] * n_workers)

    if (n_workers := effective_n_jobs(n_jobs)) > 1:
        # A backend of its own: as a call ends, it takes the workers from all that share one.
        with tied_workers():
            parallel = Parallel(n_jobs, max_nbytes=None)  # here, as each thread has its own config
        threading.Thread(target=start, daemon=True).start()


@cache
def _pipe() -> tuple[Any, Any]:
    """Only this process has the end to write to, and the system closes that when it dies."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _end_with_parent(pipe: Any) -> None:
    def wait() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _import(modules: tuple[str, ...]) -> None:
    spare_the_collector()
    for module in modules:
        import_module(module)
    gc.freeze()  # joblib's workers search for garbage every second, and need not search these
