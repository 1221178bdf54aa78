"""A model file tells who took part only to the one who saved it."""

import hashlib
import json
import os
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline

import skae

NAMES = ["Annabel", "Benedict", "P007"]


def clips(speakers, seed=0):
    rows = np.random.default_rng(seed).normal(size=(len(speakers), 4))
    return [[*row, speaker] for row, speaker in zip(rows, speakers, strict=True)]


@pytest.fixture
def model():
    scaler = skae.SpeakerScaler().fit(clips(NAMES * 8))
    return make_pipeline(scaler.enroll(clips(["Cordelia"] * 8, seed=1)))


@pytest.fixture
def use_key(tmp_path, monkeypatch):
    return lambda name: monkeypatch.setenv("SKAE_KEY_FILE", str(tmp_path / name))


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_one_who_saved_it_finds_the_heard_and_keeps_the_enrolled(model, tmp_path, use_key):
    use_key("new folder/key")
    skae.save(model, path := tmp_path / "x.skae", speakers=NAMES)
    assert skae.find_heard(path, ["ANNABEL", "p7", "p70", "Cordelia"]) == ["ANNABEL", "p7"]
    assert skae.find_heard(path, ["sub-P007"]) == ["sub-P007"]
    new = clips(["Cordelia"], seed=2)
    assert_array_equal(skae.load(path).transform(new), model.transform(new))
    assert os.name != "posix" or (tmp_path / "new folder/key").stat().st_mode & 0o077 == 0


def test_nothing_readable_depends_on_who_they_were(model, tmp_path):
    skae.save(model, tmp_path / "a", speakers=NAMES)
    skae.save(model, tmp_path / "again", speakers=NAMES)
    model[0].enrolled_.clear()
    model[0].enroll(clips(["Di"] * 8, seed=3))
    skae.save(model, tmp_path / "b", speakers=["Al"])
    first, again, other = (members(tmp_path / name) for name in ("a", "again", "b"))
    secret = {"speakers/heard.encrypted", "speakers/enrolled.encrypted"}
    assert {name for name in first if first[name] != other[name]} == secret
    for name in secret:
        assert len(first[name]) == len(other[name])
        assert np.mean(np.equal(list(first[name]), list(again[name]))) < 0.02


@pytest.mark.parametrize("has_own_key", [False, True])
def test_somebody_else_can_use_it_but_try_no_names(model, tmp_path, use_key, has_own_key):
    skae.save(model, path := tmp_path / "x.skae", speakers=NAMES)
    use_key("theirs")
    if has_own_key:
        skae.save(model, tmp_path / "theirs.skae")
    with pytest.warns(UserWarning, match="cannot be checked here"):
        assert skae.find_heard(path, NAMES) == []
    with pytest.warns(UserWarning, match="Enrol them again"):
        loaded = skae.load(path)
    assert loaded[0].enrolled_ == {}
    assert_array_equal(loaded.transform(clips(NAMES)), model.transform(clips(NAMES)))


def test_shared_speakers_need_no_key(model, tmp_path, use_key):
    skae.save(model, path := tmp_path / "x.skae", speakers=NAMES, share_speakers=True)
    use_key("none")
    assert skae.find_heard(path, NAMES) == NAMES
    assert list(skae.load(path)[0].enrolled_) == list(model[0].enrolled_)


@pytest.mark.parametrize("key", ["empty", "empty/key"])
def test_without_a_place_for_a_key_the_model_is_saved_all_the_same(model, tmp_path, use_key, key):
    (tmp_path / "empty").touch()
    use_key(key)
    with pytest.warns(UserWarning, match="no key can be kept here"):
        skae.save(model, path := tmp_path / "x.skae", speakers=NAMES)
    with pytest.warns(UserWarning, match="cannot be checked here"):
        assert skae.find_heard(path, NAMES) == []


def test_the_checksums_of_format_2_are_still_read(tmp_path):
    checksums = [hashlib.sha256(name).hexdigest()[:16] for name in (b"annabel", b"p007", b"s1")]
    with zipfile.ZipFile(path := tmp_path / "old.skae", "w") as archive:
        archive.writestr("skae.json", json.dumps({"format_version": 2, "speakers": checksums}))
    assert skae.find_heard(path, [*NAMES, "S01"]) == ["Annabel", "P007", "S01"]
