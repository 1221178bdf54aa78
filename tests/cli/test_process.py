"""The program as a process: what it imports, its streams, and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from command_line import MODEL
from joblib import Parallel, delayed

from skae.cli._workers import early_workers, tied_workers

SKAE = [sys.executable, "-m", "skae"]


def imported_by(*arguments):
    code = "import sys, skae.cli; skae.cli.main.main(standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    return set(output.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    assert not {"numpy", "pandas", "rich", "joblib"} & imported_by("evaluate", "--help")


def test_predict_imports_neither_statistics_nor_figures(corpus):
    loaded = imported_by("predict", MODEL, corpus.paths[0])
    assert "skae.speech" in loaded
    assert not {"matplotlib", "skae.evaluation", "skae.report"} & loaded


def test_a_pipe_in_a_windows_code_page_takes_any_name(tmp_path):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "SKAE_CACHE_DIR": "آواز"}
    done = subprocess.run([*SKAE, "cache"], env=environment, capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode("unicode-escape").strip().endswith("آواز")


MOMENTS = {
    "importing": lambda process, _: any("numpy" in x.path for x in process.memory_maps()),
    "starting workers": lambda process, _: len(process.children()) > 2,
    "measuring": lambda _, cache: any(Path(cache).glob("*.skae-row")),
}


@pytest.mark.skipif(sys.platform != "linux", reason="watches a process, and signals its group")
@pytest.mark.parametrize(
    ("moment", "send", "number"),
    [
        ("importing", "killpg", signal.SIGINT),
        ("starting workers", "killpg", signal.SIGINT),
        pytest.param("measuring", "killpg", signal.SIGINT, marks=pytest.mark.slow),
        pytest.param("measuring", "kill", signal.SIGTERM, marks=pytest.mark.slow),
    ],
)
def test_ctrl_c_ends_it_and_its_workers_quietly(
    corpus, tmp_path, empty_cache, moment, send, number
):
    command = [*SKAE, "features", corpus.sheet, "--out", tmp_path / "x.csv", "--jobs", "2"]
    # A shell's background job ignores SIGINT, and its children would inherit that.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = psutil.Popen(command, stderr=subprocess.PIPE, start_new_session=True)
    signal.signal(signal.SIGINT, previous)
    while process.poll() is None and not MOMENTS[moment](process, empty_cache):
        time.sleep(0.01)
    workers = process.children()
    getattr(os, send)(process.pid, number)
    assert process.communicate(timeout=60)[1] == b"Interrupted.\n"
    assert process.returncode == 128 + number
    assert not (tmp_path / "x.csv").exists()
    assert_they_end(workers)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="watches a process")
def test_no_worker_outlives_a_command_that_is_killed(corpus, tmp_path, empty_cache):
    process = psutil.Popen([*SKAE, "evaluate", corpus.sheet, "--out", tmp_path, "--jobs", "2"])
    while process.poll() is None and not MOMENTS["measuring"](process, empty_cache):
        time.sleep(0.01)
    workers = process.children()
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert len(workers) > 2
    assert_they_end(workers)


def assert_they_end(workers):
    deadline = time.monotonic() + 20
    while any(map(is_alive, workers)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_alive, workers))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_workers_that_start_early_are_those_that_do_the_work():
    with tied_workers(), early_workers(2):
        started = {child.pid for child in multiprocessing.active_children()}
        assert set(Parallel(2, max_nbytes=None)(delayed(os.getpid)() for _ in range(4))) <= started
