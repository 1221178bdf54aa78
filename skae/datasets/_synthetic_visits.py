"""Synthetic visits: a high voice and a low one in turns, with a few of the turns marked."""

import io
import os
from typing import Any

import numpy as np
import pandas as pd
import soundfile

from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_number
from skae._utils.typing import Array
from skae.datasets._annotations import textgrid
from skae.datasets._annotations.tier import Mark, Tier
from skae.datasets._corpus import Corpus
from skae.datasets._synthetic import RATE, Manner, make_folder, speak

_ADULT = Manner(pitch=-4, tract=-3.5)
_GROUPS = {
    "A": Manner(pitch=1, melody=1, tempo=1, brightness=1, tract=1),
    "B": Manner(pitch=1, melody=-1.5, tempo=-1.5, brightness=-1, breath=1.5, tract=1),
}
_MARKED = 3


def make_visits(
    directory: str | os.PathLike[str] | None = None,
    n_children: int = 12,
    *,
    n_turns: int = 6,
    random_state: Any = 0,
) -> Corpus:
    """Write a synthetic study: one recording of each visit, and a sheet of participants.

    In ``01.wav``, ``02.wav`` and so on, a high voice, the "child", takes turns with a low one, the
    "adult". A TextGrid beside each marks the first three turns of both. ``participants.csv`` has
    each child's group, age and sex. The groups, A and B, differ in an arbitrary way. Nothing here
    models real people, and no score on it says anything about them.

    Parameters
    ----------
    directory : str or Path, optional
        Where to write. By default a temporary folder, which is deleted when Python exits.
    n_children : int, default=12
        How many visits, half of them in each group.
    n_turns : int, default=6
        How often each of the two speaks; at least 3.
    random_state : int, RandomState or None, default=0
        Seeds the voices and the turns.

    Returns
    -------
    Corpus
        Every turn of the children, marked or not, with the group as its label.

    Raises
    ------
    FileExistsError
        If one of the files is there already with other content, as a real study's would be.

    See Also
    --------
    load_corpus : Its `voice` finds those turns from the marks.
    make_speech_corpus : Synthetic clips with emotions.

    Examples
    --------
    >>> from skae.datasets import make_visits
    >>> make_visits(n_children=2)
    Corpus(12 segments of 2 recordings, 2 labels, 2 speakers)
    """
    check_number("n_children", n_children, 1, integer=True)
    check_number("n_turns", n_turns, _MARKED, integer=True)
    folder, rng = make_folder(directory), np.random.default_rng(draw_seeds(random_state, 1))
    files, people, turns = {}, [], []
    for number in range(n_children):
        speaker, group = f"{number + 1:02}", "AB"[number % 2]
        sound, tiers = _visit({"adult": _ADULT, "child": _GROUPS[group]}, n_turns, rng)
        soundfile.write(wav := io.BytesIO(), sound, RATE, format="WAV")
        path, marked = folder / f"{speaker}.wav", [Tier(x, y[:_MARKED]) for x, y in tiers.items()]
        grid = path.with_suffix(".TextGrid")
        files[path] = wav.getvalue()
        files[grid] = textgrid.write(marked, path, len(sound) / RATE, grid).encode()
        people.append(f"{speaker},{group},{4 + number // 2 % 4},{'FM'[number // 2 % 2]}\n")
        turns += [(path, x.start, x.end, group.lower(), speaker) for x in tiers["child"]]
    files[folder / "participants.csv"] = "".join(["speaker,group,age,sex\n", *people]).encode()
    if others := [x for x, content in files.items() if x.exists() and x.read_bytes() != content]:
        raise FileExistsError(
            f"{others[0]}: it exists. Give synthetic visits a folder of their own."
        )
    for path, content in files.items():
        path.write_bytes(content)
    return Corpus(
        pd.DataFrame(turns, columns=["path", "start", "end", "label", "speaker"]), source=folder
    )


def _visit(
    traits: dict[str, Manner], n_turns: int, rng: np.random.Generator
) -> tuple[Array, dict[str, list[Mark]]]:
    """The sound, and each person's turns in it."""
    voices = {name: x + 0.4 * rng.standard_normal(len(x)) for name, x in traits.items()}
    pieces, tiers = [np.zeros(RATE)], {name: list[Mark]() for name in voices}
    for _ in range(n_turns):
        for name, voice in voices.items():
            speech = speak(Manner(*voice + 0.4 * rng.standard_normal(len(voice))), rng)
            start = sum(map(len, pieces)) / RATE
            tiers[name].append(Mark(round(start, 3), round(start + len(speech) / RATE, 3), "x"))
            pieces.append(rng.uniform(0.3, 0.6) * speech / np.abs(speech).max())
            pieces.append(np.zeros(int(rng.uniform(0.5, 1.2) * RATE)))
    sound = np.concatenate(pieces)
    return sound + 3e-4 * rng.standard_normal(len(sound)), tiers
