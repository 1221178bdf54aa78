"""Visits put together from real clips: two people who take turns, in one room and one noise."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import soxr
from data import FOLDER
from recorded_otherwise import RATE
from scipy.signal import fftconvolve, lfilter

from skae.audio import load_audio

STEP = RATE // 100
N_MARKED = 3
ACTORS = "emodb", "ravdess", "nemo"


class Visit(NamedTuple):
    sound: np.ndarray
    #: The start, end and voice of each utterance.
    said: pd.DataFrame

    def marks(self, voices=("a", "b")):
        """Each person's first few turns."""
        turns = self.said.set_index("voice")
        return {voice: turns.loc[[voice]].head(N_MARKED).to_numpy() for voice in voices}


def sheet(name):
    table = pd.read_csv(Path(FOLDER, name, "sheet.csv"), dtype=str)
    return table.assign(path=[Path(FOLDER, name, path) for path in table["path"]])


@cache
def people(name, half):
    """By sex, each person's clips. Half 1 is the one that is scored."""
    by_sex = {}
    for sex, rows in sheet(name).groupby("sex"):
        everyone = [own["path"].tolist() for _, own in rows.groupby("speaker")]
        middle = len(everyone) // 2
        by_sex[sex] = everyone[middle:] if half else everyone[:middle]
    return by_sex


@cache
def utterance(path, speed=1):
    """Without the silence around it, and at a level of 1."""
    sound = soxr.resample(load_audio(path), speed * RATE, RATE)
    power = np.square(sound[: len(sound) // STEP * STEP]).reshape(-1, STEP).mean(axis=1)
    power = np.convolve(power, np.ones(5), "same")
    loud = np.flatnonzero(power > power.max() * 10 ** (-25 / 10))
    sound = sound[max(loud[0] - 3, 0) * STEP : (loud[-1] + 4) * STEP]
    return sound / sound.std()


def assemble(clips, rng, room):
    """Mostly the speaker changes. Half of the answers come within 0.3 s.

    Each person has a level of their own, and each utterance varies by 3 dB. The room's echo is as
    strong as its recording has it, and its noise is 20 dB under the speech.
    """
    left = {voice: list(own) for voice, own in clips.items()}
    levels = {voice: rng.uniform(-3, 3) for voice in clips}
    parts, rows, at, voice = [np.zeros(RATE)], [], RATE, None
    while waiting := [x for x in left if left[x]]:
        odds = np.array([len(left[x]) * (0.25 if x == voice else 1) for x in waiting])
        voice = waiting[rng.choice(len(waiting), p=odds / odds.sum())]
        sound = left[voice].pop() * 10 ** (rng.normal(levels[voice], 3) / 20)
        gap = rng.uniform(0.05, 0.3) if rng.random() < 0.5 else rng.uniform(0.3, 2)
        parts += [sound, np.zeros(round(gap * RATE))]
        rows.append((at / RATE, (at + len(sound)) / RATE, voice))
        at += len(sound) + len(parts[-1])
    dry = np.concatenate([*parts, np.zeros(RATE)])
    sound = fftconvolve(dry, room)[: len(dry)]
    noise = lfilter([1], [1, -0.9], rng.standard_normal(len(dry)))
    sound = sound * dry.std() / sound.std() + 0.1 * noise / noise.std()
    return Visit(
        (0.02 * sound).astype(np.float32), pd.DataFrame(rows, columns=["start", "end", "voice"])
    )


def some(paths, rng, most=np.inf, seconds=np.inf, speed=1):
    """A person's utterances in any order, up to a number and a total length."""
    clips = [utterance(paths[at], speed) for at in rng.permutation(len(paths))]
    return clips[: min(most, np.sum(np.cumsum([len(x) for x in clips]) <= seconds * RATE))]


def draw(kind, rng, times, n_visits=10):
    """For each visit of a study, the utterances of "a", and of "b", who says `times` as much."""

    def chosen(everyone, count=n_visits):
        return [everyone[at] for at in rng.permutation(len(everyone))[:count]]

    children = chosen([x for group in people("children", 1).values() for x in group])
    sex = {"a man": "male", "actors": rng.choice(["female", "male"])}.get(kind, "female")
    adults = chosen([x for name in ACTORS for x in people(name, 1)[sex]])
    if kind == "actors":
        adult, *others = chosen(people("ravdess", 1)[sex])
        pairs = [(some(x, rng, 10), adult) for x in others]
    elif kind in ACTORS:
        groups = [people(kind, 1)[x] for x in ("female", "male")]
        pairs = [(some(a, rng, 20), b) for a, b in (chosen(x, 2) for x in groups if len(x) > 1)]
    else:
        own = [some(x, rng, speed=1.5 if kind == "a man" else 1) for x in children]
        pairs = zip(own, adults if kind == "many women" else adults[:1] * n_visits, strict=False)
    return [{"a": a, "b": some(b, rng, seconds=times * sum(map(len, a)) / RATE)} for a, b in pairs]


def seconds(visit, found, voice):
    """Outside the marks: a voice's seconds that were found, that it spoke, and that it was given.

    What it was given counts only where somebody speaks, so pauses are neither right nor wrong.
    """
    time = (np.arange(len(visit.sound) // STEP) + 0.5) / 100

    def during(spans):
        return ((time > spans[:, :1]) & (time < spans[:, 1:])).any(axis=0)

    def of(table):
        return during(table.loc[table["voice"] == voice, ["start", "end"]].to_numpy())

    scored = during(visit.said[["start", "end"]].to_numpy())
    scored &= ~during(np.vstack(list(visit.marks().values())))
    spoke, given = of(visit.said) & scored, of(found) & scored
    return np.array([(spoke & given).sum(), spoke.sum(), given.sum()]) / 100
