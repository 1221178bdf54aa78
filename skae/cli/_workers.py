"""Starting the workers early, so that they import their libraries while this process does."""

import gc
import threading
from contextlib import suppress
from importlib import import_module

from skae.cli._process import spare_the_collector


def start_workers(n_jobs: int, *modules: str) -> None:
    """joblib keeps them for the next `Parallel` that has the same `n_jobs` and `max_nbytes`."""
    from joblib import Parallel, delayed, effective_n_jobs

    def start() -> None:
        with suppress(Exception):  # the real work will meet any fault again, and report it
            Parallel(n_jobs, max_nbytes=None)([delayed(_import)(modules)] * n_workers)

    if (n_workers := effective_n_jobs(n_jobs)) > 1:
        threading.Thread(target=start, daemon=True).start()


def _import(modules: tuple[str, ...]) -> None:
    spare_the_collector()
    for module in modules:
        import_module(module)
    gc.freeze()  # joblib's workers search for garbage every second, and need not search these
