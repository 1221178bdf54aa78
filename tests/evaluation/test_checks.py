"""Each check fires on a planted fault, and none on the clean corpus."""

import numpy as np
import pytest
import soundfile
import soxr
from signals import encode
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skae import make_speech_model
from skae.audio import load_audio
from skae.evaluation import evaluate


@pytest.fixture(scope="module")
def part(corpus):
    return corpus.select(corpus.categories == "A")


def run(paths, labels, speakers, classifier=None):
    model = make_speech_model(
        classifier=make_pipeline(StandardScaler(), classifier or RidgeClassifier())
    )
    result = evaluate(model, paths, labels, speakers=speakers, cv=4)
    return result, {finding.kind: finding.message for finding in result.findings}


def test_a_clean_corpus(part):
    assert run(part.paths, part.labels, part.speakers)[1] == {}


def test_shuffled_labels(part):
    """One shuffle in twenty should pass for a signal, so a single one would prove nothing."""
    rng = np.random.default_rng(0)
    results = [run(part.paths, rng.permutation(part.labels), part.speakers)[0] for _ in range(20)]
    assert sum(result.verdict == "chance" for result in results) >= 15  # fewer: 3 runs in 10,000
    assert 0.3 < np.mean([result.p_value for result in results]) < 0.7


def test_collapse(part):
    always = DummyClassifier(strategy="constant", constant="happy")
    result, found = run(part.paths, part.labels, part.speakers, always)
    assert "'happy'" in found["collapse"]
    assert result.p_value == 1


def test_a_label_of_two_speakers(part):
    labels = np.where(
        np.isin(part.speakers, ["A01", "A02"]) & (part.labels == "sad"), "shy", part.labels
    )
    assert "'shy' comes from two" in run(part.paths, labels, part.speakers)[1]["few-speakers"]


def test_a_recoded_copy_is_found_and_kept_out_of_training(part, tmp_path):
    copies = [
        encode(tmp_path / f"{i}.mp3", 0.5 * load_audio(path), "mp3", "libmp3lame", 44_100, 128_000)
        for i, path in enumerate(part.paths[:8])
    ]
    labels = np.array(["copied"] * 8 + part.labels[8:].tolist() + ["copied"] * 8)
    speakers = np.array([*part.speakers, *["other"] * 8])
    model = make_speech_model(classifier=make_pipeline(StandardScaler(), KNeighborsClassifier(1)))
    result = evaluate(model, part.paths + copies, labels, speakers=speakers, cv=13)
    (message,) = (x.message for x in result.findings if x.kind == "duplicates")
    assert "8 cases" in message
    assert "0.mp3" in message
    assert result.recall_per_class["copied"] == 0


HUM = 0.003 * np.sin(2 * np.pi * 100 * np.arange(64_000) / 16_000)


@pytest.mark.parametrize(
    ("clue", "change"),
    [
        ("the silences", lambda x: (x + HUM[: len(x)], 16_000)),
        ("the silences", lambda x: (np.r_[np.tile(x[:1000], 16), x], 16_000)),
        ("the sample rate", lambda x: (soxr.resample(x, 16_000, 44_100), 44_100)),
        ("the codec", lambda x: (x, 16_000, "PCM_24")),
    ],
)
def test_a_label_that_was_recorded_differently(part, tmp_path, clue, change):
    paths = part.paths
    for row in np.flatnonzero(part.labels == "sad"):
        soundfile.write(path := tmp_path / paths[row].name, *change(load_audio(paths[row])))
        paths[row] = path
    result, _ = run(paths, part.labels, part.speakers)
    assert any(clue in x.message for x in result.findings if x.kind == "conditions")
    assert result.verdict == "above chance, with doubts"
