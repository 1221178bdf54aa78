import errno
import io

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from signals import RATE, encode, intoned, vowel

from skae.audio import AudioError, Segment, find_turns, find_windows, load_audio
from skae.audio._io import sources, spool
from skae.datasets import load_corpus

TIMES = np.array([(1.0, 2.5), (4.2, 4.6), (9.0, 12.0), (13.7, 15.0), (20.0, 21.0)])
HISS = np.random.default_rng(0).standard_normal(24 * RATE)


def talk(gains=(1,) * 5):
    """Vowels at a level of 0.1, the third with a short pause in it."""
    sound, voice = np.zeros(len(HISS)), intoned(vowel(seconds=3.1))
    for (start, end), gain in zip((TIMES * RATE).astype(int), gains, strict=True):
        sound[start:end] = gain * voice[: end - start]
    sound[10 * RATE : int(10.5 * RATE)] = 0
    return sound


NOISES = {
    "none": 0 * HISS,
    "faint": 1e-4 * HISS,
    "as loud as the voice": 0.1 * HISS,
    "rumble": 0.01 * lfilter([1], [1, -0.99], HISS),
    "hum": 0.1 * np.sin(2 * np.pi * 150 * np.arange(len(HISS)) / RATE) + 1e-3 * HISS,
    "a fan is switched on": np.where(np.arange(len(HISS)) > 7 * RATE, 0.03, 1e-4) * HISS,
    "after digital silence": np.where(np.arange(len(HISS)) > 7 * RATE, 0.03, 0) * HISS,
}


@pytest.mark.parametrize("noise", NOISES)
def test_turns_in_steady_noise(noise):
    assert_allclose(find_turns((talk() + NOISES[noise], RATE)), TIMES, atol=0.2)
    assert find_turns((NOISES[noise], RATE)).shape == (0, 2)


def test_a_quiet_speaker_beside_a_loud_one_and_a_click():
    sound = talk([5, 0.02, 5, 0.02, 0.02]) + 2e-4 * HISS
    sound[17 * RATE] = 0.9
    assert_allclose(find_turns((sound, RATE)), TIMES, atol=0.2)


def test_a_beep_and_a_bang_are_no_turns():
    sound, time = talk() + 1e-3 * HISS, np.arange(RATE) / RATE
    sound[6 * RATE : 7 * RATE] += 0.2 * np.sin(2 * np.pi * 250 * time)
    sound[17 * RATE : 18 * RATE] += lfilter([1], [1, -0.95], HISS[:RATE]) * np.exp(-8 * time) / 5
    assert_allclose(find_turns((sound, RATE)), TIMES, atol=0.2)


def test_files_of_any_kind_and_parts_of_them(tmp_path):
    sound = talk() + 1e-3 * HISS
    soundfile.write(
        tmp_path / "x.wav", np.outer(soxr.resample(sound, RATE, 11_025), [1, -1]), 11_025
    )
    for path in (tmp_path / "x.wav", encode(tmp_path / "x.m4a", sound, "ipod", "aac")):
        assert_allclose(find_turns(path), TIMES, atol=0.2)
        assert_allclose(find_turns(Segment(path, 13, 23)), TIMES[3:], atol=0.2)
        assert find_windows(Segment(path, 13, 19)).tolist() == [[13, 16], [16, 19]]
    for find in (find_turns, find_windows):
        with pytest.raises(AudioError, match="past the end"):
            find(Segment(tmp_path / "x.wav", 20, 30))


class FullDisk(io.BytesIO):
    def write(self, content):
        if self.tell():
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(content)


@pytest.mark.parametrize("lack", ["room", "disk", "folder"])
def test_compressed_sound_is_decoded_once_if_it_can_wait_on_disk(tmp_path, monkeypatch, lack):
    path = encode(tmp_path / "x.m4a", talk() + 1e-3 * HISS, "ipod", "aac", layout="stereo")
    part, opened, open_stream = Segment(path, 8.5, 16), [], sources.open_stream
    monkeypatch.setattr(sources, "open_stream", lambda x: opened.append(x) or open_stream(x))
    turns = find_turns(part)
    assert_allclose(turns, TIMES[2:4], atol=0.2)
    assert len(opened) == 1
    if lack == "room":
        monkeypatch.setattr(spool, "_MOST_BYTES", 1_500_000)
    elif lack == "disk":
        monkeypatch.setattr(spool.tempfile, "TemporaryFile", FullDisk)
    else:
        monkeypatch.setattr(spool.tempfile, "tempdir", str(tmp_path / "absent"))
    assert_array_equal(find_turns(part), turns)
    assert len(opened) == 3


def test_the_pause_and_the_longest_turn_can_be_chosen():
    source = (talk() + 1e-3 * HISS, RATE)
    assert len(find_turns(source, pause=0.3)) == 6
    assert len(find_turns(source, pause=2)) == 3
    assert_allclose(find_turns(source, longest=2.5)[2:4], [(9, 10.25), (10.25, 12)], atol=0.25)


@pytest.mark.parametrize(("pitch", "n_turns"), [(200, 1), (450, 2)])
def test_a_slow_sentence_is_one_turn_unless_another_voice_goes_on(pitch, n_turns):
    parts = [np.pad(intoned(vowel(x, seconds=1)), int(0.65 * RATE)) for x in (200, pitch)]
    sound = np.concatenate(parts)
    assert len(find_turns((sound + 1e-3 * HISS[: len(sound)], RATE))) == n_turns


@given(st.integers(1, 400), st.integers(10, 100), st.integers(1, 100))
def test_windows_with_a_hop_cover_everything(length, seconds, hop):
    length, seconds, hop = length / 100, seconds / 100, min(hop, seconds) / 100
    times = find_windows((np.zeros(round(length * 1000)), 1000), seconds, hop)
    assert_allclose(times[:, 0], hop * np.arange(len(times)))
    assert_allclose(np.diff(times[:-1]), seconds)
    assert times[-1, 1] == pytest.approx(length)
    assert min(length, seconds - hop / 2) - 1e-6 <= np.diff(times[-1]) <= seconds + hop / 2 + 1e-6


def test_turns_of_real_speech(real_data):
    rng, parts = np.random.default_rng(0), []
    for path in load_corpus(real_data / "emodb/sheet.csv").paths[::5]:
        parts += [np.zeros(int(rng.uniform(1.6, 3) * RATE)), load_audio(path)]
    said = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
    sound = np.concatenate(parts)
    found = find_turns((sound + rng.normal(0, 1e-3, len(sound)), RATE))
    shared = np.minimum(found[:, 1], said[:, 1:]) - np.maximum(found[:, 0], said[:, :1])
    spanned = np.maximum(found[:, 1], said[:, 1:]) - np.minimum(found[:, 0], said[:, :1])
    assert np.mean((shared / spanned).max(axis=1) > 0.7) >= 0.95
