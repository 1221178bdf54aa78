"""A path, a segment or a signal to one mono float32 signal at a chosen rate."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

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
from skae.audio._io.sources import RATES, check_within, open_clip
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
