import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfilt
from signals import RATE, intoned, vowel

from skae.audio import AudioError, Segment, is_speech, load_audio

TIME = np.arange(RATE) / RATE
HISS = np.random.default_rng(0).standard_normal(RATE)
OTHER_SOUNDS = {
    "hiss": HISS,
    "rumble": lfilter([1], [1, -0.99], HISS),
    "a hum": np.sin(2 * np.pi * 100 * np.outer(TIME, [1, 2, 3])).sum(axis=1) + 0.1 * HISS,
    "a note": np.pad(vowel(), 4000),
    "a siren": intoned(np.sin(2 * np.pi * 300 * TIME)),
    "a squeal": intoned(vowel(550)),
    "a cry": intoned(np.r_[vowel(350, seconds=0.4), vowel(480)], 10),
    "a bang": lfilter([1], [1, -0.95], HISS) * np.exp(-8 * TIME),
    "a click": np.eye(1, RATE, 99)[0],
    "a few samples": HISS[:3],
    "silence": np.zeros(RATE),
}


@pytest.mark.parametrize("name", OTHER_SOUNDS)
def test_other_sounds_are_not_speech(name):
    assert is_speech([OTHER_SOUNDS[name]]).tolist() == [False]


def test_the_synthetic_corpus_is_speech(corpus):
    assert is_speech(corpus.paths).all()


def test_speech_that_is_short_faint_noisy_narrow_or_late(corpus):
    path, speech = corpus.paths[0], load_audio(corpus.paths[0])
    recordings = [
        Segment(path, 0.5, 1),
        1e-4 * speech,
        speech + 0.5 * speech.std() * np.resize(HISS, len(speech)),
        sosfilt(butter(4, (300, 3400), "bandpass", fs=RATE, output="sos"), speech),
        np.pad(speech, (45 * RATE, 0)),
    ]
    assert is_speech(recordings).tolist() == [True] * 5


def test_what_cannot_be_read_is_an_error(corpus):
    with pytest.raises(AudioError, match=r"(?s)1 of 2 .*absent\.wav: no such file"):
        is_speech([corpus.paths[0], "absent.wav"])


def test_real_children_and_real_sounds(real_data):
    children = [Segment(x, 1, 1.5) for x in sorted((real_data / "children").glob("*.flac"))[::5]]
    assert is_speech(children).mean() >= 0.85
    assert is_speech(sorted((real_data / "sounds").glob("*.flac"))).mean() <= 0.1
