import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skae import SpeakerScaler
from skae._utils.speakers import with_speakers


def speakers(n_speakers, seed):
    """Forty clips each: an offset for the voice, a shift for each of two emotions, and noise."""
    rng = np.random.default_rng(seed)
    ids, y = np.repeat(np.arange(n_speakers), 40), np.arange(40 * n_speakers) % 2
    voices = rng.normal(size=(n_speakers, 1)) + rng.normal(size=(n_speakers, 30))
    return voices[ids] + 1.2 * y[:, None] + rng.normal(size=(len(y), 30)), y, ids


@pytest.fixture(scope="module")
def models():
    X, y, ids = speakers(12, 0)
    scaled = make_pipeline(SpeakerScaler(), LogisticRegression()).fit(np.c_[X, ids], y)
    return scaled, make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)


def test_more_clips_help_and_few_or_alike_ones_do_no_harm(models):
    scaled, plain = models
    X, y, ids = speakers(100, 1)
    rows, baseline = np.arange(len(y)), plain.score(X, y)
    lone, few, all_, one_emotion = (
        scaled.score(np.c_[X, group], y) for group in (rows, rows // 4, ids, 2 * ids + y)
    )
    assert baseline - 0.01 < lone < few < all_
    assert all_ > 0.95 > baseline + 0.15
    assert one_emotion > baseline - 0.02


def test_an_enrolled_speaker_is_scaled_as_in_a_batch():
    table = np.c_[speakers(5, 0)[::2]]
    scaler, new = SpeakerScaler().fit(table[40:]), table[:40]
    together, alone = scaler.transform(new)[-1:], scaler.transform(new[-1:])
    assert_allclose(scaler.enroll(new[:-1]).transform(new[-1:]), together)
    assert not np.allclose(alone, together)


def test_ids_are_only_names():
    X, _, ids = speakers(4, 0)
    scaler = SpeakerScaler().fit(np.c_[X, ids])
    named = [[*row, f"child {9 - id_}"] for row, id_ in zip(X, ids, strict=True)]
    assert_allclose(scaler.transform(named), scaler.transform(np.c_[X, ids]))


def test_missing_ids_are_not_silent():
    with pytest.warns(UserWarning, match="last column"):
        SpeakerScaler().fit(speakers(2, 0)[0])
    with pytest.raises(ValueError, match="speaker of row 1 is missing"):
        SpeakerScaler().fit(pd.DataFrame({"pitch": [1, 2, 3], "speaker": ["a", None, "a"]}))


def actors(n_speakers, seed):
    """Four emotions. Each is acted weakly and strongly, so that its own clips vary widely too."""
    rng = np.random.default_rng(seed)
    ids, y = np.repeat(np.arange(n_speakers), 48), np.arange(48 * n_speakers) % 4
    emotions = np.random.default_rng(99).normal(size=(4, 40))
    strength = rng.choice([-2.0, 2.0], size=(len(y), 1))
    voices = rng.normal(size=(n_speakers, 40)) + rng.normal(size=(n_speakers, 4)) @ emotions / 4
    return voices[ids] + 0.6 * emotions[y] + strength + rng.normal(size=(len(y), 40)), y, ids


def test_an_emotion_is_not_taken_for_the_voice():
    X, y, ids = actors(20, 0)
    scaled = make_pipeline(SpeakerScaler(), LogisticRegression()).fit(np.c_[X, ids], y)
    plain = make_pipeline(StandardScaler(), LogisticRegression(C=0.01)).fit(X, y)
    X, y, ids = actors(40, 1)
    one, two, all_ = (scaled.score(np.c_[X, 4 * ids + y // n], y) for n in (1, 2, 4))
    assert min(one, two) > plain.score(X, y) - 0.02
    assert all_ > plain.score(X, y) + 0.1


def test_a_failed_fit_changes_nothing():
    X, y, ids = speakers(4, 0)
    scaler = SpeakerScaler().fit(table := np.c_[X, ids], y).enroll(table[:9])
    before = scaler.transform(table)
    with pytest.raises(ValueError, match="NaN"):
        scaler.fit(np.c_[X[:, 3:] * np.nan, ids])
    assert_allclose(scaler.transform(table), before)


def test_ids_are_no_feature_and_leave_the_numbers_as_they_are():
    X = np.random.default_rng(0).normal(size=(4000, 50)).astype(np.float32)
    ids, y = np.arange(4000) // 40, np.arange(4000) % 2
    table = with_speakers(X, ids)
    assert set(table.dtypes[:-1]) == {X.dtype}
    for classifier in (LogisticRegression(), HistGradientBoostingClassifier()):
        with pytest.raises(ValueError, match="speaker 0"):
            classifier.fit(table, y)
    scaler = SpeakerScaler().fit(np.c_[X, ids], y)
    tracemalloc.start()
    scaled = scaler.transform(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * X.size  # a Python float and the pointer to it take 32 bytes
    assert_allclose(scaled, scaler.transform(np.c_[X, ids]), atol=1e-12)


def test_a_data_frame_keeps_its_names_and_is_left_alone():
    features = pd.DataFrame({"pitch": [1.0, 2.0, 4.0]}, index=[7, 3, 5])
    scaler = SpeakerScaler().fit(with_speakers(features, pd.Series(["a", "a", "b"])))
    assert scaler.get_feature_names_out().tolist() == features.columns.tolist() == ["pitch"]


def test_two_spellings_are_one_speaker():
    X = np.random.default_rng(0).normal(size=(24, 3)) + np.arange(24)[:, None] // 8

    def scaled(ids, enrolled):
        rows = [[*row, name] for row, name in zip(X, ids, strict=True)]
        scaler = SpeakerScaler().fit(rows).enroll([[*row, enrolled] for row in X[:4]])
        return scaler.transform(rows)

    plain, mixed = (
        np.repeat(["P01", "P02", "P03"], 8),
        np.repeat(["P01", "p1", "P02", "sub-P2", "P03", "P_3"], 4),
    )
    assert np.array_equal(scaled(mixed, "p_1"), scaled(plain, "P01"))
