"""Each check fires on a planted fault, and none on the clean corpus."""

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_array_equal
from scipy.signal import butter, fftconvolve, lfilter
from signals import encode
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skae import make_speech_model
from skae.audio import AcousticFeatures, Segment, find_copies, load_audio
from skae.audio._fingerprint import find_suspects, fingerprint
from skae.evaluation import evaluate


@pytest.fixture(scope="module")
def part(corpus):
    return corpus.select(corpus.categories == "A")


def run(paths, labels, speakers, classifier=None):
    model = make_pipeline(AcousticFeatures(), StandardScaler(), classifier or RidgeClassifier())
    result = evaluate(model, paths, labels, speakers=speakers, cv=4)
    return result, {finding.kind: finding.message for finding in result.findings}


def test_a_clean_corpus(part):
    assert run(part.paths, part.labels, part.speakers)[1] == {}


@pytest.mark.slow
def test_shuffled_labels(part):
    """One shuffle in twenty should pass for a signal, so a single one would prove nothing."""
    rng = np.random.default_rng(0)
    X, model = (
        AcousticFeatures().fit_transform(part.paths),
        make_pipeline(StandardScaler(), RidgeClassifier()),
    )
    options = {"speakers": part.speakers, "cv": 4, "n_permutations": 99}
    results = [evaluate(model, X, rng.permutation(part.labels), **options) for _ in range(20)]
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


def test_a_label_that_three_speakers_give_nearly_alone():
    speakers = np.r_[np.repeat(np.arange(12), 10), np.repeat([0, 1, 2], 49), 3, 4, 5]
    y = np.r_[np.arange(120) % 2, [2] * 150]
    result = evaluate(RidgeClassifier(), np.eye(3)[y], y, speakers=speakers, cv=3)
    (finding,) = result.findings
    assert "'2' comes from three speakers for 98% of its clips" in finding.message
    assert result.verdict == "above chance, with doubts"


CODECS = [
    ("mp3", "mp3", "libmp3lame", 44_100, 128_000),
    ("mp3", "mp3", "libmp3lame", 16_000, 24_000),
    ("opus", "ogg", "libopus", 48_000, 16_000),
    ("m4a", "mp4", "aac", 16_000, 32_000),
]


def test_a_recoded_copy_is_found_and_kept_out_of_training(part, tmp_path):
    copies = [
        encode(tmp_path / f"{i}.{suffix}", np.pad(0.5 * load_audio(path), (999 * i, 0)), *codec)
        for i, (path, (suffix, *codec)) in enumerate(zip(part.paths, 2 * CODECS, strict=False))
    ]
    labels = np.array(["copied"] * 8 + part.labels[8:].tolist() + ["copied"] * 8)
    speakers = np.array([*part.speakers, *["other"] * 8])
    model = make_pipeline(AcousticFeatures(), StandardScaler(), KNeighborsClassifier(1))
    result = evaluate(model, part.paths + copies, labels, speakers=speakers, cv=13)
    (message,) = (x.message for x in result.findings if x.kind == "duplicates")
    assert "8 cases" in message
    assert "0.mp3" in message
    assert "16 rows were kept out of training" in message
    assert result.recall_per_class["copied"] == 0


def in_a_room(signal):
    seconds = np.arange(12_000) / 16_000
    return fftconvolve(signal, np.random.default_rng(0).normal(size=12_000) * np.exp(-5 * seconds))


def with_a_hum(signal):
    phases = 2 * np.pi * 50 * np.outer(np.arange(1, 28), np.arange(40_000) / 16_000)
    return np.pad(signal, (0, 40_000))[:40_000] + signal.std() * np.sin(phases).sum(axis=0)


@pytest.mark.parametrize("record", [in_a_room, with_a_hum])
def test_what_clips_share_of_their_setting_makes_no_copies(part, record, tmp_path):
    clips = [record(load_audio(path)) for path in part.paths[:32]]
    clips = [0.5 * x / np.abs(x).max() for x in clips]
    assert find_suspects(np.array([fingerprint(x) for x in clips]))
    copy = encode(tmp_path / "copy.mp3", np.pad(clips[7], (999, 0)), *CODECS[1][1:])
    assert find_copies([*clips, copy]).tolist() == [[7, 32]]


@pytest.mark.slow
def test_copies_of_real_speech_and_no_second_takes(real_data, tmp_path):
    """Each RAVDESS actor says each sentence twice in each way."""
    paths = sorted(real_data.glob("ravdess/Actor_0[1-3]/*.flac"))
    copies = [
        encode(tmp_path / f"{i}.{suffix}", load_audio(path), *codec)
        for i, (path, (suffix, *codec)) in enumerate(zip(paths[::9], 5 * CODECS, strict=True))
    ]
    assert find_copies(paths + copies).tolist() == [[9 * i, 180 + i] for i in range(20)]


def test_overlapping_segments_are_never_on_two_sides(part):
    class Spy(DummyClassifier):
        def fit(self, X, y):
            self.heard_ = {segment.path for segment in X}
            return super().fit(np.zeros((len(X), 1)), y)

        def predict(self, X):
            assert not self.heard_ & {segment.path for segment in X}
            return super().predict(np.zeros((len(X), 1)))

    halves = [Segment(path, *span) for path in part.paths[:24] for span in ((0, 1), (0.8, 1.4))]
    y, crossed = np.repeat(part.labels[:24], 2), np.arange(48) % 7
    table = evaluate(Spy(), halves, y, split_by_clip=True).predictions
    assert_array_equal(table["fold"][::2], table["fold"][1::2])
    assert len(evaluate(Spy(), halves, y, speakers=crossed).predictions) == 48


def test_clips_that_were_cut_close_raise_no_doubt(part):
    def cut(signal):
        loud = np.flatnonzero(np.abs(signal) > 0.02 * np.abs(signal).max())
        return signal[loud[0] : loud[-1]]

    assert run([cut(load_audio(path)) for path in part.paths], part.labels, part.speakers)[1] == {}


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


@pytest.mark.slow
def test_labels_that_go_with_the_microphone(part):
    """The label is the take, which means nothing; but one take was recorded with less bass."""
    labels = np.array([path.stem[-1] for path in part.paths])
    thin = butter(1, 250, "highpass", fs=16_000)
    signals = [
        lfilter(*thin, x) if y == "1" else x
        for x, y in zip(map(load_audio, part.paths), labels, strict=True)
    ]
    model = make_speech_model(classifier=make_pipeline(StandardScaler(), RidgeClassifier()))
    result = evaluate(model, signals, labels, speakers=part.speakers, cv=3)
    assert "denoising" in [finding.kind for finding in result.findings]
    result = evaluate(model, signals, part.labels, speakers=part.speakers, cv=3)
    assert result.findings == []
