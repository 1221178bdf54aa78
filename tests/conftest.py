import os
from pathlib import Path

import matplotlib
import pytest
from hypothesis import settings
from sklearn.datasets import load_digits, load_wine
from threadpoolctl import threadpool_limits

from skae.datasets import make_speech_corpus

matplotlib.use("agg")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory):
    """Keep out of the user's folders, and give each of the two test processes one core."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("SKAE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SKAE_KEY_FILE", str(tmp_path_factory.mktemp("key") / "speakers.key"))
        patch.delenv("SKAE_CACHE_MB", raising=False)
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("MPLBACKEND", "agg")
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SKAE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("SKAE_TEST_DATA"):
        pytest.skip("SKAE_TEST_DATA does not name a folder of real data")
    return Path(os.environ["SKAE_TEST_DATA"])


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return make_speech_corpus(tmp_path_factory.mktemp("synthetic"))


@pytest.fixture(scope="session")
def wine():
    return load_wine(return_X_y=True)


@pytest.fixture(scope="session")
def digits():
    return load_digits(return_X_y=True)
