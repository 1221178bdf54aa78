"""Who speaks when in long recordings, from a few marked turns of each person."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from skae._utils.parameters import check_flag
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array
from skae.audio._io.clips import Clip, span
from skae.audio._io.load import audio_duration, naming_faults
from skae.audio._io.sources import END_SLACK
from skae.audio._measurements import remembered
from skae.audio._speech_detection import DETECTION_VERSION
from skae.audio._voices.checks import PASS, sort_checked
from skae.audio._voices.pieces import DECLINED, Pieces, find_pieces
from skae.audio._voices.space import Speech, place
from skae.audio._voices.visit import Visit

#: Part of the cache's keys. Raise it when the pieces change.
_VERSION = 6
#: In seconds: the least that must be marked of a person.
_LEAST_MARKED = 1.0


class Heard(NamedTuple):
    """One recording, ready to be sorted."""

    names: list[str]
    #: A row for each mark: its start, its end and the position of its name.
    marks: Array
    pieces: Pieces


def find_voices(source: Any, marks: Mapping[str, ArrayLike], *, cache: bool = True) -> pd.DataFrame:
    """Find the rest of each person's speech in a recording, from a few marked turns.

    The voices are learnt first from the marks, and then from the rest of the speech. People are
    parted even where one answers the other at once, and what is not sure is left to nobody. Mark
    everybody who says much, since a voice without marks is mostly taken for one that has some.

    The sorting is checked against marks that it hides from itself. If it fails, there is a warning,
    and only the marked turns have a voice. For several recordings of one study, prefer
    :func:`skae.study.sort_turns`, in which they learn from each other.

    Parameters
    ----------
    source : str, Path, Segment or tuple of (array, int)
        As for :func:`find_turns`. A file may be of any length, and is never in memory as a whole.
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
        A turn lasts until another person speaks or 5 s pass in silence, and 20 s at most.

    Raises
    ------
    ValueError
        If fewer than two people are marked, or less than a second of somebody, or if a mark lies
        outside the recording.
    AudioError
        If the recording cannot be read.

    See Also
    --------
    find_turns : The turns of speech, whoever speaks.

    Examples
    --------
    >>> from skae.audio import find_voices
    >>> from skae.datasets import load_segments, make_visits
    >>> path = make_visits(n_children=1).paths[0].path
    >>> marks = {x: [(y.start, y.end) for y in load_segments(path, x)] for x in ("adult", "child")}
    >>> find_voices(path, marks)["voice"].tolist()[-3:]
    ['child', 'adult', 'child']
    """
    [visit] = sort_voices([hear_voices(source, marks, cache)])
    if not visit.has_passed:
        warnings.warn(
            f"Only the marked turns have a voice: on marks that were hidden from it, the sorting "
            f"scored {visit.check:.0%}, and {PASS:.0%} is needed. Mark more turns of each person.",
            stacklevel=2,
        )
    return visit.turns


def hear_voices(source: Any, marks: Mapping[str, ArrayLike] | None, cache: bool) -> Heard:
    """The one pass over a recording's sound. It may have no `marks` at all."""
    check_flag("cache", cache)
    with naming_faults(source) as clip:
        marked = np.empty((0, 3)) if marks is None else _checked(marks, clip)
        settings = f"pieces {_VERSION} {DETECTION_VERSION} {marked[:, :2].tolist()}"
        find = partial(find_pieces, clip, marked[:, :2])
        pieces = Pieces.of(remembered(clip, settings, find, cache))
    heard = marked[pieces.mark[pieces.mark >= 0], 2]
    for number, name in enumerate(names := list(marks or ())):
        if number not in heard:
            raise ValueError(f"{clip}: the marks of {name!r} hold only digital silence.")
    return Heard(names, marked, pieces)


def sort_voices(recordings: Sequence[Heard]) -> list[Visit]:
    """Sort a study's recordings together. A name stands for one role in all of them."""
    counts = Counter(name for x in recordings for name in x.names)
    names = sorted(counts, key=lambda name: (-counts[name], name))
    marks = [
        np.column_stack([x.marks[:, :2], [names.index(x.names[int(at)]) for at in x.marks[:, 2]]])
        for x in recordings
    ]
    spoken = {at: x.pieces for at, x in enumerate(recordings) if (x.pieces.mark != DECLINED).any()}
    with one_blas_thread():
        points = zip(spoken, place(list(spoken.values())), strict=True)
        speech = [Speech.of(spoken[at], x, marks[at][:, 2]) for at, x in points]
        found = dict(zip(spoken, sort_checked(speech), strict=True))
    visits = []
    for at, (_, _, pieces) in enumerate(recordings):
        voices, check = np.full(len(pieces.mark), DECLINED), np.nan
        if at in found:
            voices[pieces.mark != DECLINED], check = found[at]
        visits.append(Visit.of(names, marks[at], pieces, voices, check))
    return visits


def _checked(marks: Mapping[str, ArrayLike], clip: Clip) -> Array:
    """A row for each mark: its start, its end and the number of its voice."""
    if not isinstance(marks, Mapping):
        raise TypeError(f"marks must map each person to their turns; got {type(marks).__name__}.")
    if len(marks) < 2:
        raise ValueError(
            f"{clip}: turns of at least two people must be marked, to tell one from the "
            f"other; got {list(marks)}."
        )
    first = span(clip)[0]
    last, rows = first + audio_duration(clip), []
    for number, (voice, turns) in enumerate(marks.items()):
        whose = f"{clip}: the marks of {voice!r}"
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
        if (seconds := np.diff(times).sum()) < _LEAST_MARKED:
            raise ValueError(
                f"{whose} last {seconds:.2f} s, and at least {_LEAST_MARKED:g} s is needed. Mark "
                "about three whole turns of each person."
            )
    return np.array(rows)
