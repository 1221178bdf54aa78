import numpy as np
import pytest
import soundfile
import soxr
from signals import RATE, intoned, vowel

from skae.audio import (
    AudioError,
    Segment,
    find_voices,
    hear_voices,
    load_audio,
    sort_voices,
)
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


USUAL = {"adult": _synthetic_visits._ADULT, "child": _synthetic_visits._GROUPS["A"]}


def scripted(script, seed=0, usual=USUAL):
    """Each line is a silence and who speaks after it. Also each one's times."""
    rng, parts = np.random.default_rng(seed), []
    for seconds, who in script:
        clip = speak(Manner(*usual[who] + rng.normal(0, 0.4, len(usual[who]))), rng)
        parts += [np.zeros(int(seconds * RATE)), clip / np.abs(clip).max()]
    times = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
    sound = np.pad(np.concatenate(parts), (0, RATE))
    said = {x: times[[who == x for _, who in script]] for x in usual}
    return (sound + rng.normal(0, 1e-3, len(sound)), RATE), said


def first_three(said):
    return {who: times[:3] for who, times in said.items()}


TAKING_TURNS = [(1, "adult"), (0.7, "child")]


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
    clips = [speak(Manner(*USUAL[x] + rng.normal(0, 0.8, len(USUAL[x]))), rng) for x in voices]
    parts = [x for clip in clips for x in (np.zeros(RATE // 2), clip / np.abs(clip).max())]
    times = np.cumsum([len(part) for part in parts]).reshape(-1, 2) / RATE
    sound = np.concatenate(parts)
    sound += rng.normal(0, 1e-3, len(sound))
    table = find_voices((sound, RATE), {"adult": times[0:6:2], "child": times[1:6:2]})
    found = table.loc[table["voice"] == "child", ["start", "end"]].to_numpy()
    own = times[np.array(voices) == "child"]
    assert shared(found, own) > 0.9 * np.diff(own).sum()
    assert shared(found, own) > 0.95 * shared(found, times)


def test_a_turn_lasts_until_another_speaks_or_a_long_silence():
    script = [*TAKING_TURNS * 4, (3, "child"), (7, "child"), (0.5, "adult"), (0.7, "child")]
    source, said = scripted(script)
    found = find_voices(source, first_three(said)).query("voice == 'child'")[["start", "end"]]
    own = said["child"]
    np.testing.assert_allclose(found[3:], [(own[3, 0], own[4, 1]), own[5], own[6]], atol=0.2)


def test_the_conversation_is_measured_and_all_sound_is_counted():
    script = [*TAKING_TURNS * 4, (8, "child"), *[(1, "adult"), (1, "adult"), (0.7, "child")] * 2]
    (sound, _), said = scripted(script)
    sound = np.r_[sound, np.random.default_rng(0).normal(0, 0.1, 2 * RATE), sound[:RATE]]
    [visit] = sort_voices([hear_voices((sound, RATE), first_three(said), False)])
    child, adult = (np.diff(said[x]).ravel() for x in ("child", "adult"))
    talk, minutes = visit.conversation("child"), (said["child"].max() - said["adult"].min()) / 60
    share = 100 * child.sum() / (child.sum() + adult.sum())
    assert talk["child's share of the talk (%)"] == pytest.approx(share, abs=1)
    assert talk["adult's share of the talk (%)"] == pytest.approx(100 - share, abs=1)
    assert talk["turns (per minute)"] == pytest.approx(13 / minutes, rel=0.02)
    assert talk["child's turn length (s)"] == pytest.approx(np.median(child), abs=0.1)
    assert talk["child's delay in answering (s)"] == pytest.approx(0.7, abs=0.1)
    assert talk["child's silence before going on (s)"] == pytest.approx(8, abs=0.1)
    marked, found, others, unassigned, declined = visit.seconds("child")
    assert marked == pytest.approx(child[:3].sum())
    # What is found has margins, and the adult's turns hold two pauses.
    assert found == pytest.approx(child[3:].sum() + 4 * 0.25, abs=0.5)
    assert others == pytest.approx(adult.sum() + 2 + 3 * 0.25, abs=0.5)
    assert (unassigned, declined) == pytest.approx((0, 2.25), abs=0.3)


def test_one_voice_under_two_names_fails_its_check():
    source, said = scripted(TAKING_TURNS * 8, usual=dict.fromkeys(USUAL, USUAL["adult"]))
    with pytest.warns(UserWarning, match="Only the marked turns have a voice"):
        table = find_voices(source, first_three(said))
    assert table["voice"].count() == 6
    assert (
        shared(table[["start", "end"]].to_numpy(), said["child"])
        > 0.95 * np.diff(said["child"]).sum()
    )


def test_marks_are_speech_whatever_they_sound_like():
    rng, gap = np.random.default_rng(0), np.zeros(RATE)
    parts = [
        x
        for _ in range(3)
        for x in (gap, intoned(vowel(110, seconds=1))[:RATE], gap, rng.normal(0, 0.1, RATE))
    ]
    starts = 1 + 4 * np.arange(3)[:, None] + np.array([0, 1])
    marks = {"adult": starts, "whisperer": starts + 2}
    table = find_voices((np.concatenate([*parts, gap]), RATE), marks)
    assert table["voice"].tolist() == ["adult", "whisperer"] * 3


def test_visits_do_without_marks_only_if_the_marked_ones_could():
    made = [scripted(TAKING_TURNS * 5, seed) for seed in range(4)]
    marked = [hear_voices(source, first_three(said), False) for source, said in made[:3]]
    source, said = made[3]
    unmarked = hear_voices(source, None, False)
    alone = hear_voices(scripted([(1, "adult")] * 8, 9)[0], None, False)
    *_, taught, without_child = sort_voices([*marked, unmarked, alone])
    found = taught.turns.query("voice == 'child'")[["start", "end"]]
    np.testing.assert_allclose(found, said["child"], atol=0.2)
    assert "child" not in set(without_child.turns["voice"])

    swapped = marked[2]._replace(names=marked[2].names[::-1])
    for others in (marked[:2], [*marked[:2], swapped]):
        untaught = sort_voices([*others, unmarked])[-1]
        assert not untaught.has_passed
        assert untaught.turns["voice"].isna().all()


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
    monkeypatch.setattr("skae.audio._voices.find.find_pieces", lambda *_: 1 / 0)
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
        ([], "'child' last 0.00 s"),
        ([(2.5, 3)], "'child' last 0.50 s"),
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
    with pytest.raises(ValueError, match="'adult' hold only digital silence"):
        find_voices((np.zeros(5 * RATE), RATE), marks)
