"""A synthetic corpus: pulse trains through vowel filters, in made-up voices and moods."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import soundfile

from skae._utils.inputs import draw_seeds
from skae._utils.typing import Array
from skae.datasets._corpus import Corpus

RATE = 16_000
_SPEAKERS_PER_GROUP = 12
_VOWELS = np.array([[800, 1250, 2800], [450, 2100, 2800], [320, 2400, 3200], [480, 900, 2700]])


class Manner(NamedTuple):
    """Departures from an average voice, each in units of its spread between speakers."""

    pitch: float = 0.0
    melody: float = 0.0
    tempo: float = 0.0
    brightness: float = 0.0
    breath: float = 0.0
    rise: float = 0.0
    tract: float = 0.0


_EMOTIONS = {
    "angry": Manner(pitch=1.2, melody=0.8, tempo=1.2, brightness=2.2, breath=-1.2, rise=-1.6),
    "happy": Manner(pitch=1.8, melody=2.0, tempo=0.6, brightness=0.8, rise=1.4),
    "neutral": Manner(),
    "sad": Manner(pitch=-0.8, melody=-1.2, tempo=-1.8, brightness=-1.4, breath=1.8, rise=-0.6),
}
_GROUPS = {"A": Manner(tract=-1.0, melody=0.3), "B": Manner(tract=1.0, melody=-0.3)}


def make_speech_corpus(
    directory: str | os.PathLike[str] | None = None, *, random_state: Any = 0
) -> Corpus:
    """Write 188 synthetic clips: 24 voices, two groups and four emotions.

    Each group has 24 angry, 24 happy, 24 neutral and 22 sad clips. Voices differ about as much
    as emotions do, so a model must generalise across speakers to score well. The groups, A and
    B, differ in an arbitrary way. Nothing here models real people, and no score on it says
    anything about them.

    Parameters
    ----------
    directory : str or Path, optional
        Where to write the clips and their sheet, ``synthetic.csv``. By default a temporary
        folder, which is deleted when Python exits.
    random_state : int, RandomState or None, default=0
        Seeds the voices and the clips.

    Returns
    -------
    Corpus
        The groups are its categories.

    Examples
    --------
    >>> from skae.datasets import make_speech_corpus
    >>> corpus = make_speech_corpus()
    >>> corpus.paths[0].name, str(corpus.labels[0]), str(corpus.speakers[0])
    ('synthetic_A01_angry_1.wav', 'angry', 'A01')
    """
    folder = make_folder(directory)
    rng, rows = np.random.default_rng(draw_seeds(random_state, 1)), []
    for group, trait in _GROUPS.items():
        for number in range(1, _SPEAKERS_PER_GROUP + 1):
            speaker, voice = f"{group}{number:02}", trait + 0.7 * rng.standard_normal(len(trait))
            for emotion, mood in _EMOTIONS.items():
                for take in (1,) if emotion == "sad" and number > 10 else (1, 2):
                    manner = voice + mood + 0.6 * rng.standard_normal(len(trait))
                    name = f"synthetic_{speaker}_{emotion}_{take}.wav"
                    soundfile.write(folder / name, _record(Manner(*manner), rng), RATE)
                    rows.append((name, emotion, speaker, group))
    table = pd.DataFrame(rows, columns=["path", "label", "speaker", "category"])
    table.to_csv(sheet := folder / "synthetic.csv", index=False)
    return Corpus(table.assign(path=[folder / name for name in table["path"]]), sheet)


def make_folder(directory: str | os.PathLike[str] | None) -> Path:
    if directory is None:
        directory = tempfile.mkdtemp(prefix="skae-synthetic-")
        atexit.register(shutil.rmtree, directory, ignore_errors=True)
    folder = Path(directory).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def speak(manner: Manner, rng: np.random.Generator) -> Array:
    seconds = rng.uniform(1.2, 1.8)
    n_syllables = max(3, round(seconds * 4.5 * 1.12**manner.tempo))
    positions = np.linspace(-1, 1, n_syllables)
    return np.concatenate([_syllable(manner, seconds / n_syllables, x, rng) for x in positions])


def _record(manner: Manner, rng: np.random.Generator) -> Array:
    """An utterance at some gain, in a room whose hiss has nothing to do with it."""
    speech = np.pad(speak(manner, rng), rng.integers(RATE // 8, RATE // 3, 2))
    speech *= rng.uniform(0.2, 0.8) / np.abs(speech).max()
    return speech + 10 ** rng.uniform(-3.8, -3.2) * rng.standard_normal(len(speech))


def _syllable(manner: Manner, seconds: float, position: float, rng: np.random.Generator) -> Array:
    from scipy.signal import lfilter  # slow to import, and only needed here

    time = np.linspace(0, 1, int(RATE * seconds * rng.uniform(0.65, 0.95)))
    melody = 1.3**manner.melody * (rng.normal() + rng.normal() * (time - 0.5))
    pitch = 240 * 2 ** ((1.8 * manner.pitch + melody + 1.2 * manner.rise * position) / 12)
    phase = (2 * np.pi * (np.cumsum(pitch) / RATE % 1)).astype(np.float32)
    harmonics = np.arange(1, int(7500 / pitch.max()) + 1, dtype=np.float32)
    sound = np.sin(np.outer(phase, harmonics)) @ harmonics ** (-1.2 + 0.15 * manner.brightness)
    sound += 0.03 * 1.5**manner.breath * rng.standard_normal(len(time))
    for formant in _VOWELS[rng.integers(len(_VOWELS))] * 1.1 * 1.06**manner.tract:
        pole = np.exp((-np.pi * (80 + 0.04 * formant) + 2j * np.pi * formant) / RATE)
        sound = lfilter([abs(1 - pole) ** 2], [1, -2 * pole.real, abs(pole) ** 2], sound)
    vowel = sound / sound.std() * np.sin(np.pi * time) ** 0.6 * rng.uniform(0.6, 1)
    hiss = np.diff(rng.standard_normal(int(RATE * seconds * 0.2))) * rng.uniform(0, 0.08)
    return np.concatenate([hiss, vowel])
