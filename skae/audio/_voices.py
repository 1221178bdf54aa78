"""Who speaks when in a long recording, from a few marked turns of each person."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skae._utils.parameters import check_flag
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array
from skae.audio._io.cache import FeatureCache
from skae.audio._io.clips import Clip, Signal, span
from skae.audio._io.load import audio_duration, naming_faults
from skae.audio._io.segment import Segment
from skae.audio._io.sources import END_SLACK
from skae.audio._lookup import Lookup
from skae.audio._measurements import Measurements
from skae.audio._speech_detection import DETECTION_VERSION
from skae.audio._syllables import UNKNOWN, find_syllables
from skae.audio._turns import LONGEST, PAUSE
from skae.audio._voice_sorting import voice_probabilities

#: Part of the cache's keys. Raise it when any result changes.
_VERSION = 3
#: In seconds: the least that must be marked of a person, and the shortest turn that gets a voice.
_LEAST_MARKED, _SHORTEST_TURN = 1.0, 0.3
#: A syllable is assigned if one voice is so probable.
_SURE = 0.7


def find_voices(source: Any, marks: Mapping[str, ArrayLike], *, cache: bool = True) -> pd.DataFrame:
    """Find the rest of each person's speech in a recording, from a few marked turns.

    The voices are learnt from this recording alone: first from the marks, and then from the rest
    of its speech. People are parted even where one answers the other at once. Mark everybody who
    says much, since a voice without marks is mostly taken for one that has some.

    Parameters
    ----------
    source : str, Path, Segment or tuple of (array, int)
        As for :func:`load_audio`. A file may be of any length, and is never in memory as a whole.
    marks : mapping of str to array-like of shape (n_turns, 2)
        For each of at least two people, the start and end of about three of their turns, in
        seconds from the start of the file. Whole sentences in different moods serve best.
    cache : bool, default=True
        Whether to use the cache on disk.

    Returns
    -------
    DataFrame
        A row for each turn, in order of time, with "start", "end" and "voice". The voice is missing
        for speech that could not be assigned. The marked turns are there just as they were given.

    Raises
    ------
    ValueError
        If fewer than two people are marked, or less than a second of somebody's speech, or if a
        mark lies outside the recording.
    AudioError
        If the recording cannot be read.

    See Also
    --------
    find_turns : The turns of speech, whoever speaks.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import find_voices, load_audio
    >>> from skae.datasets import make_speech_corpus
    >>> corpus = make_speech_corpus()
    >>> pairs = zip(*(corpus.select(corpus.speakers == x).paths for x in ("A01", "B01")))
    >>> clips = [load_audio(path) for pair in pairs for path in pair]
    >>> ends = np.cumsum([len(clip) for clip in clips]) / 16_000
    >>> times = np.column_stack([np.r_[0, ends[:-1]], ends])
    >>> marks = {"adult": times[0::6], "child": times[1::6]}
    >>> find_voices((np.concatenate(clips), 16_000), marks)["voice"].tolist()[:3]
    ['adult', 'child', 'adult']
    """
    check_flag("cache", cache)
    with naming_faults(source) as clip:
        marked = _checked(marks, clip)
        names = list(marks)
        found = _remembered(clip, marked, partial(_unmarked_turns, clip, marked, names), cache)
    starts, ends, voices = np.vstack([marked, found]).T
    table = pd.DataFrame({"start": starts, "end": ends, "voice": voices.astype(int)})
    table["voice"] = table["voice"].map(dict(enumerate(names)))
    return table.sort_values(["start", "end"], ignore_index=True)


def _checked(marks: Mapping[str, ArrayLike], clip: Clip) -> Array:
    """A row for each mark: its start, its end and the number of its voice."""
    if not isinstance(marks, Mapping):
        raise TypeError(f"marks must map each person to their turns; got {type(marks).__name__}.")
    if len(marks) < 2:
        raise ValueError(
            f"{_name(clip)}: turns of at least two people must be marked, to tell one from the "
            f"other; got {list(marks)}."
        )
    first = span(clip)[0]
    last, rows = first + audio_duration(clip), []
    for number, (voice, turns) in enumerate(marks.items()):
        whose = f"{_name(clip)}: the marks of {voice!r}"
        try:
            times = np.array([(start, end) for start, end in np.asarray(turns, float)])
        except (TypeError, ValueError):
            raise ValueError(f"{whose} must be pairs of a start and an end, in seconds.") from None
        for start, end in times:
            if not (first <= start < min(end, last) and end <= last + END_SLACK):
                raise ValueError(
                    f"{whose} must each end after they start, and lie between {first:g} and "
                    f"{last:.2f} s; got {start:g} to {end:g} s."
                )
            rows.append((start, end, number))
        _check_enough(np.diff(times).sum(), voice, clip)
    return np.array(rows)


def _check_enough(seconds: float, voice: str, clip: Clip) -> None:
    if seconds < _LEAST_MARKED:
        raise ValueError(
            f"{_name(clip)}: the marks of {voice!r} hold {seconds:.2f} s of speech, and at least "
            f"{_LEAST_MARKED:g} s is needed. Mark about three whole turns of each person."
        )


def _name(clip: Clip) -> str:
    return "the signal" if isinstance(clip, Signal) else str(clip)


def _remembered(clip: Clip, marked: Array, find: Callable[[], Array], cache: bool) -> Array:
    """What `find` gives, to a hundredth of a second, kept as a clip's features are."""
    setting = hashlib.sha256(f"voices {_VERSION} {DETECTION_VERSION} {marked.tolist()}".encode())
    memory, disk = Measurements.current().rows, FeatureCache.from_environment() if cache else None
    # As a segment, a file is not held to the length of a clip.
    known_as = Segment(clip) if isinstance(clip, Path) else clip
    lookup = Lookup.of(0, known_as, [setting.hexdigest()], memory)
    if disk and not lookup.is_complete:
        lookup.find_on_disk(disk, Measurements.current().digests)
    if not lookup.is_complete:
        # Whole numbers are exact in single precision. A last 0 keeps the row from being empty.
        lookup.rows = [np.append(np.round(100 * find()), 0).astype(np.float32)]
        if disk:
            lookup.store([0], disk)
            disk.trim()
    return lookup.remember(memory)[0][:-1].reshape(-1, 3).astype(float) / 100


def _unmarked_turns(clip: Clip, marked: Array, names: list[str]) -> Array:
    """A row for each turn outside the marks, like theirs."""
    syllables = find_syllables(clip, marked)
    if syllables is None:
        raise ValueError(f"{_name(clip)}: no speech was found, not even in the marked turns.")
    seconds = syllables.end - syllables.start
    for number, name in enumerate(names):
        _check_enough(seconds[syllables.mark == number].sum(), name, clip)
    with one_blas_thread():
        probabilities = voice_probabilities(syllables)
    voices = np.where(probabilities.max(axis=1) > _SURE, probabilities.argmax(axis=1), UNKNOWN)
    rows = np.column_stack([syllables.start, syllables.end, voices])[syllables.mark == UNKNOWN]
    turns = _joined(rows, marked)
    turns[turns[:, 1] - turns[:, 0] < _SHORTEST_TURN, 2] = UNKNOWN
    return _joined(turns, marked)


def _joined(rows: Array, marked: Array) -> Array:
    """Neighbours of one voice become one row, unless a pause or a mark lies between them."""
    turns: list[list[float]] = []
    n_marks_before = np.sort(marked[:, 0]).searchsorted(rows[:, 0])
    follows = np.diff(np.column_stack([rows[:, 2], n_marks_before]), axis=0, prepend=np.nan) == 0
    for (start, end, voice), is_same in zip(rows.tolist(), follows.all(axis=1), strict=True):
        if is_same and start - turns[-1][1] < PAUSE and end - turns[-1][0] <= LONGEST:
            turns[-1][1] = end
        else:
            turns.append([start, end, voice])
    return np.array(turns).reshape(-1, 3)
