import errno
import os
import pickle
import shutil
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from skae import StackedAutoencoderClassifier
from skae.audio import (
    AcousticFeatures,
    LogMelPatch,
    Measurements,
    _extract,
    clear_cache,
    find_copies,
    find_unusable,
    load_audio,
)
from skae.audio._io import cache
from skae.audio._measurements import FileDigest

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def decoded(monkeypatch):
    clips, read = [], _extract.read_spans
    monkeypatch.setattr(_extract, "read_spans", lambda x, *rest: clips.append(x) or read(x, *rest))
    return clips


def patches(paths, **options):
    return LogMelPatch(**options).fit_transform(paths)


def test_a_grid_search_decodes_each_clip_once(corpus, decoded):
    part = corpus.select(range(32))
    model = make_pipeline(AcousticFeatures(), StackedAutoencoderClassifier(10, random_state=0))
    grid = {"stackedautoencoderclassifier__sparsity_proportion": [0.1, 0.3]}
    GridSearchCV(model, grid, cv=GroupKFold(2)).fit(part.paths, part.labels, groups=part.speakers)
    assert sorted(decoded) == sorted(part.paths)


def test_the_key_is_content_and_settings(corpus, decoded, tmp_path):
    first = patches([shutil.copy(corpus.paths[0], tmp_path / "x.wav")])
    assert_array_equal(patches(corpus.paths[:1]), first)
    assert len(decoded) == 1
    assert patches(corpus.paths[:1], n_mels=14, n_frames=56).tolist() != first.tolist()

    before = (tmp_path / "x.wav").stat()
    content = (tmp_path / "x.wav").read_bytes()
    (tmp_path / "x.wav").write_bytes(content[:44] + content[10_044:] + content[44:10_044])
    os.utime(tmp_path / "x.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_array_equal(patches([tmp_path / "x.wav"]), patches([tmp_path / "x.wav"], cache=False))
    assert patches([tmp_path / "x.wav"]).tolist() != first.tolist()


@pytest.mark.parametrize(
    "damage", [lambda x: b"", lambda x: x[:-4], lambda x: x[:99] + b"?" + x[100:]]
)
def test_a_damaged_entry_is_replaced(corpus, empty_cache, damage):
    expected = patches(corpus.paths[:1])
    (entry,) = empty_cache.iterdir()
    entry.write_bytes(damage(whole := entry.read_bytes()))
    assert_array_equal(patches(corpus.paths[:1]), expected)
    assert entry.read_bytes() == whole


def test_a_full_disk(corpus, empty_cache, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "_private", full)
    assert_array_equal(patches(corpus.paths[:2]), patches(corpus.paths[:2], cache=False))
    assert not list(empty_cache.iterdir())


def test_a_folder_that_cannot_be_made(corpus, empty_cache):
    empty_cache.write_text("a file is in the way")
    assert_array_equal(patches(corpus.paths[:2]), patches(corpus.paths[:2], cache=False))


def test_it_is_bounded_private_and_cleans_only_its_own(corpus, empty_cache, monkeypatch, decoded):
    monkeypatch.setenv("SKAE_CACHE_MB", "0.01")  # three patches
    patches(corpus.paths[:8])
    assert [oct(x.stat().st_mode)[-2:] for x in empty_cache.iterdir()] == ["00"] * 3
    (empty_cache / "thesis.txt").touch()
    os.utime(empty_cache / "thesis.txt", (0, 0))
    patches(corpus.paths[8:9])
    assert clear_cache() == 3
    assert [x.name for x in empty_cache.iterdir()] == ["thesis.txt"]


def test_it_can_be_turned_off(corpus, empty_cache, monkeypatch):
    patches(corpus.paths[:1], cache=False)
    monkeypatch.setenv("SKAE_CACHE_MB", "0")
    patches(corpus.paths[:1])
    assert not empty_cache.exists()


@pytest.mark.slow
def test_two_processes_at_once_with_nowhere_for_numba_to_cache(corpus, empty_cache, tmp_path):
    """With 20 bands, whose bank has no copy and so takes librosa."""
    code = (
        "import sys, numpy, numba.core.caching as caching\n"
        "caching.CacheImpl._locator_classes = [caching.UserProvidedCacheLocator]\n"
        "from skae.audio import LogMelPatch\n"
        "numpy.save(sys.argv[1], LogMelPatch(20, n_jobs=2).fit_transform(sys.argv[2:]))"
    )
    outputs = [tmp_path / "a.npy", tmp_path / "b.npy"]
    runs = [subprocess.Popen([sys.executable, "-c", code, x, *corpus.paths[:60]]) for x in outputs]
    assert [run.wait() for run in runs] == [0, 0]
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
    assert len(list(empty_cache.iterdir())) == 60


def test_measurements_spare_the_disk_and_travel_without_the_files(corpus, decoded, tmp_path):
    clips = [shutil.copy(corpus.paths[0], tmp_path), np.sin(np.arange(8000))]
    with Measurements() as kept:
        first = patches(clips, cache=False)
    os.remove(clips[0])
    with pickle.loads(pickle.dumps(kept)):
        assert_array_equal(patches(clips[::-1], cache=False), first[::-1])
    assert len(decoded) == 2
    assert list(find_unusable(clips, LogMelPatch(cache=False))) == [0]


def test_a_clip_is_decoded_once_for_all_of_its_copies(corpus, decoded):
    transformer, signal = LogMelPatch().fit(corpus.paths), load_audio(corpus.paths[0])
    for _ in range(2):
        found = transformer.measure(corpus.paths[:1], [np.negative, np.abs])
    assert len(decoded) == 1
    assert_array_equal(found.copies[0], patches([-signal, np.abs(signal)]))
    assert_array_equal(found.rows, patches([signal]))


def test_a_file_is_read_once_to_be_looked_up_under_any_settings(corpus, empty_cache, monkeypatch):
    monkeypatch.setattr(FileDigest, "of", digest := Mock(wraps=FileDigest.of))
    with Measurements():
        patches(corpus.paths[:2])
        find_copies(corpus.paths[:2])
    assert digest.call_count == 2
    assert len(list(empty_cache.iterdir())) == 4
