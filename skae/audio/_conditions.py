"""How a recording was made, as opposed to what is said in it."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from skae._utils.typing import Array
from skae.audio._descriptors.frames import FRAME_RATE, decibels, frames, frequencies, power_spectrum
from skae.audio._extract import Probe, extract
from skae.audio._fingerprint import (
    FINGERPRINT_SIZE,
    find_suspects,
    fingerprint,
    matching_pairs,
    waveform,
)
from skae.audio._io.clips import Clip, Signal, parse_clips, whole
from skae.audio._io.errors import UnusableError
from skae.audio._io.load import RATE, open_clip
from skae.audio._transformer import Recordings

_BANDS = (0, 150, 500, 1500, 4000, 7000, 8001)
_COLUMNS = ["lead_in", "lead_out", *(f"background_{low}_hz" for low in _BANDS[:-1])]
#: Where they are in a clip's row. Its last number is its length in seconds.
_SILENCES, _FINGERPRINT = slice(len(_COLUMNS)), slice(len(_COLUMNS), -1)
_WINDOW = 512
#: A silence lasts this many frames at least, in which its level moves by less than so many dB.
_STEADY_FRAMES, _STEADY_DB = 10, 6


def recording_conditions(
    recordings: Recordings, *, cache: bool = True, n_jobs: int | None = None
) -> dict[str, pd.DataFrame]:
    """Describe how recordings were made and cut, leaving out the speech itself.

    If a label can be told from these tables, a model may be hearing the room or the recorder.
    :func:`skae.evaluation.evaluate` tries that.

    Parameters
    ----------
    recordings : sequence
        As for a transformer.
    cache : bool, default=True
        Whether to use the cache on disk.
    n_jobs : int, optional
        Recordings to read at once.

    Returns
    -------
    dict of str to DataFrame
        "the silences", "the sample rate" and "the codec", each with a row for each recording.
        The silences are the logarithms of the seconds before and after the speech, and their
        spectrum in dB, which is NaN for a clip that was cut close on both sides.

    See Also
    --------
    find_copies : Recordings that occur twice.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import recording_conditions
    >>> tone = np.sin(np.arange(8000))
    >>> found = recording_conditions([tone, np.pad(tone, 8000)])
    >>> found["the silences"]["background_0_hz"].isna().tolist()
    [True, False]
    """
    clips = parse_clips(recordings, RATE)[0]
    silences = pd.DataFrame(_measure(clips, cache, n_jobs)[:, _SILENCES], columns=_COLUMNS)
    of_file = functools.cache(_format)
    formats = pd.DataFrame(
        [_format(x) if isinstance(x, Signal) else of_file(x) for x in map(whole, clips)],
        columns=["rate", "codec"],
    )
    return {
        "the silences": silences,
        "the sample rate": formats[["rate"]],
        "the codec": formats[["codec"]],
    }


def find_copies(recordings: Recordings, *, cache: bool = True, n_jobs: int | None = None) -> Array:
    """Return the pairs of recordings that are one utterance, even if one of them was recoded.

    A copy is found at another level or sample rate, after lossy compression, and with more or
    less silence around it. Saying the same sentence again does not make a copy, and nor
    does a shared room, microphone or hum.

    Parameters
    ----------
    recordings : sequence
        As for a transformer.
    cache : bool, default=True
        Whether to use the cache on disk.
    n_jobs : int, optional
        Recordings to read at once.

    Returns
    -------
    ndarray of shape (n_pairs, 2)
        Positions in `recordings`, the lower one first.

    See Also
    --------
    find_overlaps : Segments that share a stretch of one file.

    Examples
    --------
    >>> from skae.audio import find_copies, load_audio
    >>> from skae.datasets import make_speech_corpus
    >>> paths = make_speech_corpus().paths[:5]
    >>> find_copies([*paths, 0.5 * load_audio(paths[2])]).tolist()
    [[2, 5]]
    """
    clips = parse_clips(recordings, RATE)[0]
    suspects = find_suspects(_measure(clips, cache, n_jobs)[:, _FINGERPRINT])
    # A waveform is too large to keep of every clip, so these few are decoded again.
    probe = Probe("waveform 1", lambda: waveform)
    rows = extract([clips[x] for x in suspects], [probe], cache, n_jobs).rows
    return matching_pairs(suspects, {row: rows[at][0] for at, row in enumerate(suspects)})


def heard_seconds(recordings: Recordings, cache: bool) -> Array:
    """The length of each, as it was decoded."""
    return _measure(parse_clips(recordings, RATE)[0], cache, None)[:, -1].astype(float)


def _measure(clips: Sequence[Clip], cache: bool, n_jobs: int | None) -> Array:
    """The row of each clip, which is NaN if it is unusable."""
    rows = extract(clips, [CONDITIONS], cache, n_jobs).rows
    blank = [np.full(len(_COLUMNS) + FINGERPRINT_SIZE + 1, np.nan)]
    return np.array([rows.get(at, blank)[0] for at in range(len(clips))])


def _format(clip: Clip) -> tuple[str, str]:
    with suppress(UnusableError), open_clip(clip) as stream:
        return f"{stream.rate} Hz", stream.codec
    return "", ""


def _row(signal: Array) -> Array:
    signal -= signal.mean()
    return np.concatenate([_silences(signal), fingerprint(signal), [len(signal) / RATE]])


CONDITIONS = Probe("silences, fingerprint and length 1", lambda: _row)


def _silences(signal: Array) -> Array:
    """The time before and after the speech, and the spectrum of the quietest moment in it.

    A soft start or a fading end is speech, and does differ between emotions. So a margin counts
    only if its level holds steady somewhere.
    """
    framed = frames(signal, _WINDOW)
    level = decibels(np.vecdot(framed, framed) / _WINDOW)
    top = level.max()
    loud = np.flatnonzero(level >= np.clip(np.quantile(level, 0.1) + 6, top - 25, top - 15))
    margins, quietest = np.zeros(2), []
    for side, margin in enumerate(np.split(np.arange(len(level)), [loud[0], loud[-1] + 1])[::2]):
        if len(margin) >= _STEADY_FRAMES:
            stretches = sliding_window_view(margin, _STEADY_FRAMES)
            if len(steady := stretches[np.ptp(level[stretches], axis=1) < _STEADY_DB]):
                margins[side] = len(margin) / FRAME_RATE
                quietest.append(steady[level[steady].sum(axis=1).argmin()])
    background = np.full(len(_BANDS) - 1, np.nan)
    if quietest:
        power = power_spectrum(framed[np.concatenate(quietest)], _WINDOW).mean(axis=0)
        edges = np.searchsorted(frequencies(_WINDOW), _BANDS)
        background = decibels(np.array([power[low:high].sum() for low, high in pairwise(edges)]))
    return np.concatenate([np.log(margins + 0.1), background])
