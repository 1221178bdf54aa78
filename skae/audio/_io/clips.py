"""What users pass as recordings, and what each of them is: a file, a segment or a signal."""

import math
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skae._utils.typing import Array
from skae.audio._io.segment import Segment

#: Seconds by which rounding may make neighbours overlap.
_TOUCHING = 1e-6


@dataclass(frozen=True)
class Signal:
    """Samples in memory, and their rate."""

    samples: Any
    rate: int

    def __str__(self) -> str:
        return "the signal"


Clip = Path | Segment | Signal


def is_on_disk(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | Segment)


def is_signal_with_rate(value: Any) -> bool:
    """Whether this is ``(signal, rate)``, or ``(rate, signal)`` as SciPy and Gradio give it."""
    return (
        isinstance(value, tuple | list)
        and len(value) == 2
        and not any(map(is_on_disk, value))
        and (np.ndim(value[0]) > 0) != (np.ndim(value[1]) > 0)
    )


def as_clip(value: Any, default_rate: int) -> Clip:
    if isinstance(value, Path | Signal | Segment):
        return value
    if is_on_disk(value):
        return Path(value)
    if not is_signal_with_rate(value):
        return Signal(value, default_rate)
    return Signal(*value) if np.ndim(value[0]) else Signal(*value[::-1])


def whole(clip: Clip) -> Path | Signal:
    """The file or signal that a clip is all or part of."""
    return clip.path if isinstance(clip, Segment) else clip


def source_of(clip: Clip) -> Clip:
    """What is decoded to get a clip: its file or signal, or one channel of its file."""
    if isinstance(clip, Segment) and clip.channel:
        return Segment(clip.path, channel=clip.channel)
    return whole(clip)


def span(clip: Clip) -> tuple[float, float]:
    return (clip.start, clip.end) if isinstance(clip, Segment) else (0.0, math.inf)


def parse_clips(X: Any, default_rate: int) -> tuple[list[Clip], list[Any] | None]:
    """Read a sequence of recordings, or a table of recordings and perhaps speakers."""
    if is_on_disk(X) or (isinstance(X, tuple) and is_signal_with_rate(X)):
        raise ValueError("X must be a list of recordings, not a single one; pass [recording].")
    if hasattr(X, "columns"):
        columns = [list(X[name]) for name in X.columns]
    else:
        try:
            items = list(X)
        except TypeError:
            raise TypeError(f"X must be a list of paths or signals; got {X!r}.") from None
        is_table = items and all(_is_row_with_path(item) for item in items)
        columns = [list(column) for column in zip(*items, strict=True)] if is_table else [items]
    if len(columns) not in (1, 2):
        raise ValueError(
            f"X has {len(columns)} columns, but takes one of recordings and at most one more, "
            "of speakers."
        )
    if not columns[0]:
        raise ValueError("X has no recordings.")
    if all(isinstance(item, int | float | np.number) for item in columns[0]):
        raise ValueError("X must be a list of recordings, not a single signal; pass [signal].")
    clips = [as_clip(item, default_rate) for item in columns[0]]
    return clips, columns[1] if len(columns) == 2 else None


def parse_recordings(X: Any, sample_rate: int = 16_000) -> tuple[list[Any], list[Any] | None]:
    """Take apart what a transformer accepts as `X`. No audio is read.

    Parameters
    ----------
    X : sequence of recordings, or table of (recording, speaker)
        A recording is a path, a :class:`Segment`, a signal with its rate, or a bare signal.
    sample_rate : int, default=16000
        The rate of bare signals.

    Returns
    -------
    recordings : list of Path, Segment or tuple of (signal, rate)
        One for each row of `X`.
    speakers : list or None
        The second column, if there is one.

    Examples
    --------
    >>> from skae.audio import parse_recordings
    >>> recordings, speakers = parse_recordings([("a.wav", "anna"), ("b.wav", "ben")])
    >>> recordings[0].name, speakers
    ('a.wav', ['anna', 'ben'])
    """
    clips, speakers = parse_clips(X, sample_rate)
    return [(x.samples, x.rate) if isinstance(x, Signal) else x for x in clips], speakers


def find_overlaps(recordings: Any) -> Array:
    """Return the pairs of recordings that share a stretch of the same file.

    A model that is trained on one of such a pair has heard part of the other, so the two must
    not be on different sides of a fold. Segments that merely touch do not overlap. Those
    on two channels do, since each microphone hears the other's speaker.

    Parameters
    ----------
    recordings : sequence
        As for a transformer. A path overlaps every segment of its file, and signals overlap
        nothing. No audio is read.

    Returns
    -------
    ndarray of shape (n_pairs, 2)
        Positions in `recordings`, the lower one first.

    Examples
    --------
    >>> from skae.audio import Segment, find_overlaps
    >>> times = [(0, 2), (2, 4), (3, 5)]
    >>> find_overlaps([Segment("session.wav", start, end) for start, end in times]).tolist()
    [[1, 2]]
    """
    clips, files, pairs = parse_clips(recordings, 0)[0], defaultdict(list), []
    for at, clip in enumerate(clips):
        if not isinstance(source := whole(clip), Signal):
            files[source.resolve()].append((*span(clip), at))
    for spans in files.values():
        under_way: list[tuple[float, int]] = []
        for start, end, at in sorted(spans):
            under_way = [(ends, other) for ends, other in under_way if ends > start + _TOUCHING]
            pairs += [sorted((other, at)) for _, other in under_way]
            under_way.append((end, at))
    return np.array(sorted(pairs), int).reshape(-1, 2)


def _is_row_with_path(item: Any) -> bool:
    is_row = isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim == 1)
    return is_row and len(item) > 0 and is_on_disk(item[0])
