"""A model file tells who took part only to the one who saved it."""

import hashlib
import hmac
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from pathlib import Path
from unittest import mock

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
    secret = {"speakers/heard.secretbox", "speakers/enrolled.secretbox"}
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


@pytest.mark.parametrize("key", ["short", "short/key"])
def test_without_a_place_for_a_key_the_model_is_saved_all_the_same(model, tmp_path, use_key, key):
    (tmp_path / "short").write_text("abc")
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


@pytest.mark.parametrize("share", [False, True])
@pytest.mark.parametrize(
    "change", [deepcopy, make_pipeline, lambda x: x[0].enroll(clips(["Di"] * 99)) and x]
)
def test_saving_again_keeps_the_heard(model, tmp_path, share, change):
    skae.save(model, tmp_path / "a", speakers=NAMES, share_speakers=not share)
    skae.save(change(skae.load(tmp_path / "a")), path := tmp_path / "b", share_speakers=share)
    assert skae.find_heard(path, NAMES) == NAMES
    assert any(b"Annabel" in content for content in members(path).values()) == share


def test_a_new_fit_or_an_empty_list_forgets_them(model, tmp_path):
    skae.save(model, tmp_path / "a", speakers=NAMES)
    skae.save(loaded := skae.load(tmp_path / "a"), tmp_path / "cleared", speakers=[])
    skae.save(loaded.fit(clips(["Al", "Bo"] * 8, seed=4)), tmp_path / "anew")
    assert (
        skae.find_heard(tmp_path / "cleared", NAMES)
        == skae.find_heard(tmp_path / "anew", NAMES)
        == []
    )


def test_without_the_key_they_are_passed_on_unread(model, tmp_path, use_key):
    model[0].enrolled_.clear()
    use_key("mine")
    skae.save(model, tmp_path / "a", speakers=NAMES)
    use_key("theirs")
    with pytest.warns(UserWarning, match="stays encrypted"):
        skae.save(skae.load(tmp_path / "a"), tmp_path / "b", share_speakers=True)
    use_key("mine")
    assert skae.find_heard(tmp_path / "b", NAMES) == NAMES


def test_a_key_is_written_whole_and_once(model, tmp_path, use_key):
    use_key("key")
    with (
        mock.patch("os.fsync", side_effect=OSError(28, "No space left")),
        pytest.warns(UserWarning, match="No space"),
        pytest.raises(OSError, match="No space"),
    ):
        skae.save(model, tmp_path / "x", speakers=NAMES)
    paths = [tmp_path / f"{at}.skae" for at in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: skae.save(model, path, speakers=NAMES), paths))
    with (tmp_path / "key").open("ab") as key:
        key.write(b"\r\n")
    assert [skae.find_heard(path, NAMES) for path in paths] == [NAMES] * 4


@pytest.mark.parametrize("end", ["", "\n"])
def test_the_cipher_of_format_3_is_still_read(tmp_path, use_key, end):
    key, nonce, text = b"ab" * 32, bytes(range(32)), json.dumps(NAMES).encode()
    stream = hashlib.shake_256(key + nonce).digest(len(text))
    body = nonce + bytes(a ^ b for a, b in zip(text, stream, strict=True))
    old = members(Path(__file__).parent / "stored/format-3/ridge.skae")
    old["speakers/heard.encrypted"] = hmac.digest(key, body, "sha256") + body
    with zipfile.ZipFile(tmp_path / "old", "w") as archive:
        for name, content in old.items():
            archive.writestr(name, content)
    (tmp_path / "key").write_bytes(key + end.encode())
    use_key("key")
    skae.save(skae.load(tmp_path / "old"), tmp_path / "new")
    assert (
        skae.find_heard(tmp_path / "old", NAMES)
        == skae.find_heard(tmp_path / "new", NAMES)
        == NAMES
    )
