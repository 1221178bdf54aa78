"""The worker processes of a command: they never outlive it."""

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
