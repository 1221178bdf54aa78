"""A sound is at the time at which a player plays it."""

import numpy as np
import pytest
from signals import RATE, intoned, record, vowel

from skae.audio import AudioError, Segment, audio_duration, find_turns, find_windows, load_audio

VIDEOS = [
    ("mp4", "aac"),
    ("matroska", "flac"),
    ("webm", "libopus"),
    ("mpegts", "aac"),
    ("mpeg", "mp2"),
    ("flv", "aac"),
    ("asf", "wmav2"),
]


def hiss(seconds, beep=None):
    signal = np.random.default_rng(0).normal(0, 0.003, round(seconds * RATE))
    if beep is not None:
        signal[round(beep * RATE) :][: RATE // 4] += 0.5 * np.sin(0.4 * np.arange(RATE // 4))
    return signal


def word_in_hiss(seconds, start):
    signal = hiss(seconds)
    signal[round(start * RATE) :][: RATE // 4] += intoned(vowel())[: RATE // 4]
    return signal


def time_of_beep(source):
    return np.argmax(np.abs(load_audio(source)) > 0.25) / RATE


@pytest.mark.parametrize(("container", "codec"), VIDEOS)
@pytest.mark.parametrize(
    ("stretches", "picture_start"),
    [
        pytest.param({1.5: hiss(1.5, 0.5)}, 0, id="late sound"),
        pytest.param({0: hiss(3, 2)}, 1, id="late picture"),
        pytest.param({0: hiss(0.5), 1.5: hiss(1.5, 0.5)}, 0, id="dropout"),
        pytest.param({0: hiss(0.5), 1.5: hiss(1.5, 0.5)}, None, id="dropout without picture"),
        pytest.param({601.5: hiss(1.5, 0.5)}, 600, id="running clock"),
    ],
)
def test_the_beep_is_at_two_seconds(tmp_path, container, codec, stretches, picture_start):
    path = record(tmp_path / "x", container, codec, stretches, picture_start)
    assert time_of_beep(path) == pytest.approx(2, abs=0.05)
    assert time_of_beep(Segment(path, 1.8, 2.5)) == pytest.approx(0.2, abs=0.05)
    assert audio_duration(path) == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [("mp4", "aac", {}), ("webm", "libopus", {"avoid_negative_ts": "disabled"})],
)
def test_sound_from_before_the_start_is_not_played(tmp_path, container, codec, options):
    path = record(tmp_path / "x", container, codec, {-1.5: hiss(4, 3.5)}, 0, **options)
    assert time_of_beep(path) == pytest.approx(2, abs=0.03)


def test_small_losses_do_not_add_up(tmp_path):
    stretches = {0.1 * n: hiss(0.08) for n in range(20)} | {2: hiss(1, 0)}
    path = record(tmp_path / "x", "matroska", "pcm_s16le", stretches)
    assert time_of_beep(path) == pytest.approx(2, abs=0.05)


def test_a_sound_card_that_runs_fast_does_not_shift_the_times(tmp_path):
    stretches = {0.19 * n: hiss(0.2) for n in range(20)} | {3.8: hiss(1, 0.2)}
    path = record(tmp_path / "x", "matroska", "pcm_s16le", stretches)
    assert time_of_beep(path) == pytest.approx(4, abs=0.06)


@pytest.mark.parametrize("second_start", [0, 50_000])
def test_joined_recordings_whose_clock_was_reset_play_one_after_the_other(tmp_path, second_start):
    first = record(tmp_path / "a", "mpegts", "aac", {10: hiss(1.5)})
    second = record(tmp_path / "b", "mpegts", "aac", {second_start: word_in_hiss(1.5, 0.5)})
    (tmp_path / "x").write_bytes(first.read_bytes() + second.read_bytes())
    [turn] = find_turns(tmp_path / "x")
    assert turn.mean() == pytest.approx(2.125, abs=0.1)


def test_turns_and_windows_keep_the_players_times_and_a_gap_is_silence(tmp_path):
    path = record(tmp_path / "x", "webm", "libopus", {1: hiss(1), 5: word_in_hiss(5, 3)}, 0)
    [(start, end)] = find_turns(path)
    assert not len(find_turns(Segment(path, 3, 4)))
    assert (start, end) == pytest.approx((8, 8.25), abs=0.2)
    assert find_windows(path)[-1, 1] == pytest.approx(10, abs=0.05)
    with pytest.raises(AudioError, match="digital silence"):
        load_audio(Segment(path, 3, 4))
