"""A path, a segment or a signal as one channel: whole, or in windows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from skae._utils.parameters import check_number
from skae._utils.typing import Array
from skae.audio._io.clips import (
    Clip,
    Signal,
    as_clip,
    is_on_disk,
    is_signal_with_rate,
    source_of,
    span,
)
from skae.audio._io.errors import AudioError, UnusableError
from skae.audio._io.sources import RATES, blocks_within, check_within, open_clip
from skae.audio._io.spans import read_spans

RATE = 16_000


def load_audio(source: Any, sample_rate: int = RATE) -> Array:
    """Read a recording as one channel.

    Parameters
    ----------
    source : str, Path, Segment or tuple of (array, int)
        A local audio or video file of up to two hours, a stretch of one, or a signal with its
        rate, in either order. A signal may be integer or float, with its channels along either
        axis.
    sample_rate : int, default=16000
        The rate to resample to.

    Returns
    -------
    ndarray of shape (n_samples,), float32
        The mean of the channels, with full scale at 1. A channel that is wired the other way
        round, and would cancel the others, is turned over first.

    Raises
    ------
    AudioError
        If the recording is missing, not audio, cut off, silent, not finite or too long.

    See Also
    --------
    audio_duration : The length alone, without decoding.
    find_unusable : Check many recordings at once.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import load_audio
    >>> stereo = np.random.default_rng(0).integers(-999, 999, (48_000, 2), dtype=np.int16)
    >>> signal = load_audio((stereo, 48_000))
    >>> signal.shape, signal.dtype.name
    ((16000,), 'float32')
    """
    check_number("sample_rate", sample_rate, *RATES, integer=True)
    with naming_faults(source) as clip:
        [(_, samples)] = read_spans(source_of(clip), [span(clip)], sample_rate)
        if isinstance(samples, UnusableError):
            raise samples
        return samples


def audio_duration(source: Any) -> float:
    """Return a recording's length in seconds, without decoding it.

    Parameters
    ----------
    source : str, Path, Segment or tuple of (array, int)
        As for :func:`load_audio`, but of any length.

    Returns
    -------
    float
        Exact for uncompressed sound, and right to within a few frames otherwise.

    Raises
    ------
    AudioError
        If the recording is missing or not audio, or if a segment lies past its file's end.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import audio_duration
    >>> audio_duration((np.zeros(12_000), 8000))
    1.5
    """
    with naming_faults(source) as clip, open_clip(clip) as stream:
        seconds, (start, end) = stream.length(), span(clip)
        check_within(start, end, seconds)
        return min(end, seconds) - start


def find_windows(source: Any, seconds: float = 3.0, hop: float | None = None) -> Array:
    """Return the times of windows that cover all of a recording.

    Parameters
    ----------
    source : str, Path, Segment or tuple of (array, int)
        As for :func:`load_audio`, but of any length. It is never held in memory as a whole.
    seconds : float, default=3.0
        Length of a window, at least 0.1. The last one runs to the recording's end: what is left
        there joins it if that is no more than half a hop, and else makes a shorter window.
    hop : float, optional
        Seconds from one window's start to the next, from 0.01 up to `seconds`. By default the
        windows do not overlap.

    Returns
    -------
    ndarray of shape (n_windows, 2)
        The start and end of each window, in seconds from the start of the file.

    See Also
    --------
    find_turns : Stretches that follow the speech.
    split_windows : The windows' samples as well.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import find_windows
    >>> find_windows((np.zeros(5 * 8000), 8000), seconds=3, hop=1).tolist()
    [[0.0, 3.0], [1.0, 4.0], [2.0, 5.0]]
    """
    check_number("seconds", seconds, 0.1)
    check_number("hop", seconds if hop is None else hop, 0.01, seconds)
    with naming_faults(source) as clip, open_clip(clip) as stream:
        start, end = span(clip)
        # Only decoding tells exactly where compressed sound ends, and whether it is damaged.
        end = min(end, max((block.end for block in blocks_within(stream, start, end)), default=0))
    total, length, step = (round(x * RATE) for x in (end - start, seconds, hop or seconds))
    firsts = np.arange(0, max(1, total - length + (step + 1) // 2), step)
    times = np.round(start + np.column_stack([firsts, firsts + length]) / RATE, 9)
    times[-1, 1] = end
    return times


def split_windows(
    source: Any, seconds: float = 3.0, hop: float | None = None
) -> tuple[Array, list[tuple[Array, int]]]:
    """Cut a recording into windows that cover all of it.

    Parameters
    ----------
    source : str, Path, Segment or tuple of (array, int)
        As for :func:`load_audio`.
    seconds : float, default=3.0
        Length of a window, at least 0.1. What is left at the end joins the last window if it is
        shorter than half of one.
    hop : float, optional
        As for :func:`find_windows`.

    Returns
    -------
    times : ndarray of shape (n_windows, 2)
        The start and end of each window, in seconds from the start of `source`.
    windows : list of (signal, rate)
        Ready for a transformer or a pipeline.

    See Also
    --------
    skae.speech.label_recordings : Label windows without holding the recording in memory.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import split_windows
    >>> hiss = np.random.default_rng(0).standard_normal(7 * 8000)
    >>> times, windows = split_windows((hiss, 8000), seconds=3)
    >>> times.tolist()
    [[0.0, 3.0], [3.0, 7.0]]
    """
    signal = load_audio(source)
    times = find_windows((signal, RATE), seconds, hop)
    return times, [(signal[round(a * RATE) : round(b * RATE)], RATE) for a, b in times]


@contextmanager
def naming_faults(source: Any) -> Iterator[Clip]:
    """One recording as a clip, whose faults become errors that name it."""
    if not (is_on_disk(source) or isinstance(source, Signal) or is_signal_with_rate(source)):
        raise TypeError(
            "source must be a path, a Segment or a pair (signal, rate); got "
            f"{type(source).__name__}."
        )
    clip = as_clip(source, RATE)
    try:
        yield clip
    except UnusableError as error:
        raise AudioError(f"{clip}: {error}") from None
