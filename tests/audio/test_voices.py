import numpy as np
import pytest
import soundfile
import soxr
from signals import RATE

from skae.audio import AudioError, Segment, _voices, find_voices, load_audio
from skae.datasets import _synthetic_visits
from skae.datasets._synthetic import Manner, speak

#: A speaker of the synthetic corpus, and how fast their clips are played, which sets their size.
PEOPLE = {"adult": ("A01", 0.8), "child": ("B01", 1.0), "father": ("A02", 0.6)}


def visit(corpus, voices):
    """People take turns, 0.1 s apart. Also each one's times, and every third of them as marks."""
    turns = []
    for speaker, speed in map(PEOPLE.get, voices):
        clips = map(load_audio, corpus.select(corpus.speakers == speaker).paths)
        trimmed = (x[slice(*np.flatnonzero(np.abs(x) > 0.02)[[0, -1]])] for x in clips)
        turns.append([soxr.resample(clip, speed * RATE, RATE) for clip in trimmed])
    parts = [x for row in zip(*turns, strict=True) for clip in row for x in (np.zeros(1600), clip)]
    times = np.cumsum([len(part) for part in parts]).reshape(-1, len(voices), 2) / RATE
    sound = np.pad(np.concatenate(parts), (0, 4 * RATE))
    sound += np.random.default_rng(0).normal(0, 1e-3, len(sound))
    said = dict(zip(voices, times.swapaxes(0, 1), strict=True))
    return sound, said, {voice: own[::3] for voice, own in said.items()}


def shared(turns, others):
    overlaps = np.minimum(turns[:, 1:], others[:, 1]) - np.maximum(turns[:, :1], others[:, 0])
    return overlaps.clip(0).sum()


@pytest.fixture(scope="module")
def pair(corpus):
    return visit(corpus, ["adult", "child"])


@pytest.mark.parametrize("voices", [["adult", "child"], ["father", "child", "adult"]])
def test_people_who_answer_at_once_are_parted(corpus, voices):
    sound, said, marks = visit(corpus, voices)
    table = find_voices((sound, RATE), marks)
    assert list(table) == ["start", "end", "voice"]
    assert (table["start"][1:].to_numpy() >= table["end"][:-1].to_numpy()).all()
    for voice, own in said.items():
        found = table.loc[table["voice"] == voice, ["start", "end"]].to_numpy()
        assert set(map(tuple, marks[voice])) < set(map(tuple, found))
        assert shared(found, own) > 0.9 * np.diff(own).sum()
        assert shared(found, own) > 0.95 * shared(found, np.vstack(list(said.values())))


def test_one_who_says_little_is_not_given_the_others_turns():
    rng = np.random.default_rng(0)
    voices = ["adult", "child"] * 3 + ["adult"] * 24 + ["child"] * 3 + ["adult"] * 24
    usual = {"adult": _synthetic_visits._ADULT, "child": _synthetic_visits._GROUPS["A"]}
    clips = [speak(Manner(*usual[x] + rng.normal(0, 0.8, len(usual[x]))), rng) for x in voices]
    parts = [x for clip in clips for x in (np.zeros(RATE // 2), clip / np.abs(clip).max())]
    times = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
    sound = np.concatenate(parts)
    sound += rng.normal(0, 1e-3, len(sound))
    table = find_voices((sound, RATE), {"adult": times[0:6:2], "child": times[1:6:2]})
    found = table.loc[table["voice"] == "child", ["start", "end"]].to_numpy()
    own = times[np.array(voices) == "child"]
    assert shared(found, own) > 0.9 * np.diff(own).sum()
    assert shared(found, own) > 0.95 * shared(found, times)


def test_a_beep_is_nobodys_and_a_fully_marked_recording_stays_as_it_is(pair):
    sound, said, _ = pair
    sound = sound.copy()
    sound[-2 * RATE : -RATE] += 0.2 * np.sin(np.arange(RATE) / 9)
    table = find_voices((sound, RATE), said)
    assert table["voice"].tolist() == ["adult", "child"] * 8
    assert table[["start", "end"]][::2].to_numpy().tolist() == said["adult"].tolist()


def test_a_file_is_gone_through_once_for_the_same_marks(pair, tmp_path, empty_cache, monkeypatch):
    sound, _, marks = pair
    soundfile.write(path := tmp_path / "visit.wav", sound, RATE)
    uncached = find_voices(path, marks, cache=False)
    assert not empty_cache.exists()
    assert find_voices(path, marks).equals(uncached)
    monkeypatch.setattr(_voices, "find_syllables", lambda *_: 1 / 0)
    assert find_voices(path, marks).equals(uncached)
    with pytest.raises(ZeroDivisionError):
        find_voices(path, marks | {"child": marks["child"][1:]})
    soundfile.write(path, sound / 2, RATE)
    with pytest.raises(ZeroDivisionError):
        find_voices(path, marks)


def test_a_segment_keeps_the_files_times(pair, tmp_path):
    sound, said, marks = pair
    soundfile.write(path := tmp_path / "visit.wav", np.r_[sound, sound], RATE)
    late = len(sound) / RATE
    table = find_voices(Segment(path, late), {x: turns + late for x, turns in marks.items()})
    found = table.loc[table["voice"] == "child", ["start", "end"]].to_numpy()
    assert found.min() >= late
    assert shared(found - late, said["child"]) > 0.9 * np.diff(said["child"]).sum()


@pytest.mark.parametrize(
    ("child", "message"),
    [
        (None, r"at least two people .* got \['adult'\]"),
        ([], "'child' hold 0.00 s of speech"),
        ([(2.5, 3)], "'child' hold 0.50 s of speech"),
        ([(30.5, 32.5)], "'child' hold 0.00 s of speech"),
        ([2, 4], "'child' must be pairs"),
        ([(4, 2)], "'child' must each end after .* got 4 to 2 s"),
        ([(2, np.nan)], "got 2 to nan s"),
        ([(2000, 4000)], "lie between 0 and 32.98 s"),
    ],
)
def test_marks_that_will_not_do(pair, child, message):
    sound, _, marks = pair
    given = {"adult": marks["adult"]} | ({} if child is None else {"child": child})
    with pytest.raises(ValueError, match=f"the signal: .*{message}"):
        find_voices((sound, RATE), given)


def test_recordings_that_will_not_do():
    marks = {"adult": [(0, 2)], "child": [(2, 4)]}
    with pytest.raises(AudioError, match=r"absent\.wav: no such file"):
        find_voices("absent.wav", marks)
    with pytest.raises(ValueError, match="no speech was found"):
        find_voices((np.zeros(5 * RATE), RATE), marks)
