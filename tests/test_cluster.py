"""The same results from a Dask cluster of separate processes, even if one of them dies."""

import json
import os
import signal
import threading
import time

import pytest
from click.testing import CliRunner
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, GroupKFold

from skae import StackedAutoencoderClassifier, make_speech_model
from skae.audio import AcousticFeatures
from skae.cli import main

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow


@pytest.fixture
def client(empty_cache):
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def test_features_and_a_search_with_a_worker_killed(client, corpus, empty_cache):
    victim, done_when_killed = min(client.run(os.getpid).values()), []

    def kill_in_mid_run():
        while len(done := list(empty_cache.glob("*.skae-row"))) < 10:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        done_when_killed.append(len(done))

    def search(n_jobs):
        model = make_speech_model(classifier=StackedAutoencoderClassifier(10))
        grid = {"classifier__sparsity_proportion": [0.1, 0.3]}
        found = GridSearchCV(model, grid, scoring="neg_log_loss", cv=GroupKFold(2), n_jobs=n_jobs)
        return found.fit(corpus.paths, corpus.labels, groups=corpus.speakers).cv_results_

    threading.Thread(target=kill_in_mid_run, daemon=True).start()
    with parallel_config(backend="dask"):
        features = AcousticFeatures(n_jobs=-1).fit_transform(corpus.paths)
        remote = search(-1)
    assert done_when_killed[0] < len(corpus)
    assert_allclose(features, AcousticFeatures(cache=False).fit_transform(corpus.paths), atol=1e-5)
    assert_allclose(remote["mean_test_score"], search(None)["mean_test_score"])


def test_the_command_line_takes_a_scheduler(client, corpus, tmp_path):
    results = []
    with distributed.get_task_stream(client) as stream:
        for where in (["--scheduler", client.scheduler.address], ["--jobs", "1"]):
            arguments = [
                "evaluate",
                str(corpus.sheet),
                "--out",
                str(tmp_path),
                "--flat",
                "--folds",
                "2",
            ]
            assert (
                CliRunner().invoke(main, arguments + where, catch_exceptions=False).exit_code == 0
            )
            results.append(json.loads((tmp_path / "results.json").read_text()))
    assert any("predict_fold" in str(task["key"]) for task in stream.data)
    assert results[0] | {"method": None} == results[1] | {"method": None}
