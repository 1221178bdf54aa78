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
    "a siren": intoned(np.sin(2 * np.pi * 300 * TIME)),
    "a bang": lfilter([1], [1, -0.95], HISS) * np.exp(-8 * TIME),
    "a click": np.eye(1, RATE, 99)[0],
    "a few samples": HISS[:3],
    "silence": np.zeros(RATE),
}


@pytest.mark.parametrize("name", OTHER_SOUNDS)
def test_other_sounds_are_not_speech(name):
    assert is_speech([OTHER_SOUNDS[name]]).tolist() == [False]


@pytest.mark.parametrize("pitch", [72, 130, 450, 700, 980])
def test_a_voice_of_any_pitch_is_speech_even_if_it_is_held(pitch):
    spoken, held = np.pad(intoned(vowel(pitch), 10), 4000), intoned(vowel(pitch, seconds=2), 4)
    assert is_speech([spoken, held]).tolist() == [True, True]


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
    sounds = sorted((real_data / "sounds").glob("*.flac"))
    assert is_speech([x for x in sounds if x.name.startswith("baby")]).all()
    assert is_speech([x for x in sounds if not x.name.startswith(("baby", "dog"))]).mean() <= 0.1


def test_strong_fear_is_speech(real_data):
    assert is_speech(sorted(real_data.glob("ravdess/*/03-01-06-02-01-*.flac"))).all()
