"""The process as a whole: its streams, its workers, and how it ends on Ctrl-C.

A `KeyboardInterrupt` can land inside an import, a finaliser or the start of a worker, where
libraries turn it into another error or lose it. So none is raised: the handler ends the process.
"""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from types import FrameType

_SHOW_CURSOR = "\x1b[?25h"  # a progress bar hides it
_OBJECTS_BETWEEN_SEARCHES = 50_000


def take_over_process() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:  # as in a shell's background job
            signal.signal(number, _end)
    spare_the_collector()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a code page lacks most of the world
    if sys.stderr is not None:
        _keep_stderr_from_workers()


def spare_the_collector() -> None:
    """Else Python keeps searching all that it has imported for garbage, a fifth of a short run."""
    gc.set_threshold(_OBJECTS_BETWEEN_SEARCHES)
    atexit.register(gc.freeze)


def _keep_stderr_from_workers() -> None:
    """Ctrl-C reaches them too, and each would print a traceback. Their errors still come to us."""
    own = os.dup(sys.stderr.fileno())
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    sys.stderr = os.fdopen(own, "w", 1, sys.stderr.encoding, "backslashreplace")


def _end(number: int, frame: FrameType | None) -> None:
    # Not imported here, since an import may be what was interrupted.
    list_workers = getattr(sys.modules.get("multiprocessing"), "active_children", list)
    try:
        for worker in list_workers():
            with suppress(OSError):
                os.kill(worker.pid, signal.SIGTERM)
        start = f"{_SHOW_CURSOR}\n" if sys.stderr.isatty() else ""
        os.write(sys.stderr.fileno(), f"{start}Interrupted.\n".encode())
    finally:
        os._exit(128 + number)
