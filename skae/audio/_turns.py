"""Where somebody speaks in a long recording."""

from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft
from scipy.ndimage import convolve1d, grey_opening, maximum_filter1d

from skae._utils.parameters import check_number
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array
from skae.audio._descriptors.frames import runs, windows
from skae.audio._io.clips import span
from skae.audio._io.errors import SilenceError, UnusableError
from skae.audio._io.load import RATE, naming_faults
from skae.audio._io.sources import blocks_within
from skae.audio._io.spans import read_spans
from skae.audio._io.spool import open_spooled
from skae.audio._io.stream import Stream
from skae.audio._speech_detection import Voicing

#: In seconds: the silence that ends a turn, and the longest turn.
PAUSE, LONGEST = 1.5, 20.0
#: Over a silence of so many seconds, a change of so many semitones is taken for another person.
_GAP, _OTHER_PITCH = 0.8, 4
_STEP = 0.02
_BAND_EDGES = (100, 350, 600, 900, 1300, 1900, 2700, 3800, 7000)
#: The noise is the quietest that a band gets, over this long, within every stretch this long.
_QUIET_SECONDS, _STEADY_SECONDS = 0.3, 10.0
#: A sound lasts while it is so far above the noise: least in even hiss, most in rain or traffic.
#: Somewhere it must get twice as far.
_LASTS_DB = (2.0, 4.0)
#: Breath and echo lie this far under the speech that is this near.
_ECHO_DB, _ECHO_SECONDS = 30.0, 0.7
#: Smoothing makes a click about this long.
_CLICK_SECONDS = 0.16
_MARGIN_SECONDS = 0.1

T = TypeVar("T")


def find_turns(source: Any, *, pause: float = PAUSE, longest: float = LONGEST) -> Array:
    """Find the stretches of speech in a long recording.

    A turn is sound that rises above the steady noise around it, and that :func:`is_speech` takes
    for speech. The noise is followed in each band of frequencies as time goes on, and the loudness
    of other speakers plays no part, so a quiet child is found beside a loud adult.

    A turn ends at a long silence, or at one of 0.8 s after which the pitch is four semitones higher
    or lower, as another person's may be. Two who follow each other more quickly share a turn:
    :func:`find_voices` parts them.

    Parameters
    ----------
    source : str, Path, Segment or tuple of (array, int)
        As for :func:`load_audio`, but of any length. It is never held in memory as a whole:
        compressed sound is decoded into a temporary file, if there is room.
    pause : float, default=1.5
        The silence that ends any turn, in seconds.
    longest : float, default=20.0
        A turn of more seconds than this is divided where it is quietest.

    Returns
    -------
    ndarray of shape (n_turns, 2)
        The start and end of each turn, in seconds from the start of the file.

    See Also
    --------
    find_voices : Each person's turns, from a few that are marked.
    find_windows : Stretches of one length, whatever is in them.
    skae.speech.label_recordings : Find the turns and label them, in one call.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import find_turns, load_audio
    >>> from skae.datasets import make_speech_corpus
    >>> speech = load_audio(make_speech_corpus().paths[0])
    >>> beep = 0.1 * np.sin(np.arange(16_000) / 5)
    >>> sound = np.concatenate([np.pad(x, 32_000) for x in (speech, beep)])
    >>> find_turns((sound, 16_000)).round().tolist()
    [[2.0, 4.0]]
    """
    check_number("pause", pause, 0.1)
    check_number("longest", longest, 1)
    with naming_faults(source) as clip, open_spooled(clip) as stream:
        sounds = find_sounds(stream, *span(clip), min(pause, _GAP), longest)
        pitches = np.array(measure_spans(stream, sounds, _semitones), float)
    is_speech = ~np.isnan(pitches)
    is_same = np.abs(np.diff(pitches[is_speech], prepend=0)) < _OTHER_PITCH
    return join_turns(sounds[is_speech], pause - 2 * _MARGIN_SECONDS, longest, is_same)


def join_turns(
    rows: Array, silence: ArrayLike, longest: float = np.inf, may_follow: ArrayLike = True
) -> Array:
    """Join each row to the turn before, if it `may_follow` that and less than `silence` parts them.

    The rows are in order, and begin with a start and an end. A turn has its first row's other
    columns. `silence` and `may_follow` hold for all rows, or have a value for each.
    """
    turns: list[list[float]] = []
    silences = np.broadcast_to(np.where(may_follow, silence, -np.inf), len(rows))
    for row, most in zip(rows.tolist(), silences, strict=True):
        start, end = row[:2]
        if turns and start - turns[-1][1] < most and end - turns[-1][0] <= longest:
            turns[-1][1] = max(end, turns[-1][1])
        else:
            turns.append(row)
    return np.array(turns, rows.dtype).reshape(-1, rows.shape[1])


def _semitones(samples: Array) -> float | None:
    """The median pitch of speech, and None for another sound."""
    voicing = Voicing.of(samples)
    return 12 * np.log2(np.nanmedian(voicing.pitch)) if voicing.is_speech else None


def find_sounds(stream: Stream, start: float, end: float, pause: float, longest: float) -> Array:
    """The start and end of all that rises above the noise, be it speech or not."""
    times, power, is_recorded, end = _band_power(stream, start, end)
    if not is_recorded.any():
        return np.empty((0, 2))
    rise, level = _above_noise(power, is_recorded)
    sounds = join_turns(_sounds(rise, level), pause / _STEP)
    steps = [x for first, stop in sounds for x in _divide(first, stop, level, longest / _STEP)]
    edges = np.append(times, end)[steps]
    # Each sound gets a margin, as far as the middle of the gap to the next.
    middles = np.r_[start, (edges[1:-1:2] + edges[2::2]) / 2, end]
    starts = np.maximum(edges[::2] - _MARGIN_SECONDS, middles[:-1])
    ends = np.minimum(edges[1::2] + _MARGIN_SECONDS, middles[1:])
    return np.floor(np.column_stack([starts, ends]) * 1000 + 1e-6) / 1000


def measure_spans(stream: Stream, spans: Array, measure: Callable[[Array], T]) -> list[T | None]:
    """What `measure` gives for each span's samples, from one pass; None for digital silence."""
    results: list[T | None] = [None] * len(spans)
    with one_blas_thread():
        for at, samples in read_spans(stream, spans.tolist(), RATE):
            if not isinstance(samples, UnusableError):
                results[at] = measure(samples)
            elif not isinstance(samples, SilenceError):
                raise samples
    return results


def _band_power(stream: Stream, start: float, end: float) -> tuple[Array, Array, Array, float]:
    """When each step begins, its power in each band and whether it was recorded; and the true end.

    The channels' powers are added, at the file's own rate, so none can cancel another.
    """
    times, powers = bytearray(), bytearray()  # they grow in place
    gaps, form, reached = [], None, 0.0
    bins = np.round(np.array(_BAND_EDGES) * 2 * _STEP).astype(int)
    for block in blocks_within(stream, start, end):
        channels, reached, step = block.samples.T, block.end, round(_STEP * block.rate)
        if block.is_gap:
            gaps.append((block.start - _STEP, reached + _STEP))
        if form != (form := (block.rate, len(channels))):
            rest = channels[:, :0]
        begins = block.start - rest.shape[1] / block.rate
        rest = np.concatenate([rest, np.ascontiguousarray(channels)], axis=1)
        if rest.shape[1] >= 2 * step:
            window = (np.hanning(2 * step) / step).astype(np.float32)
            spectra = fft.rfft(windows(rest, 2 * step)[:, ::step] * window)
            power = np.square(np.abs(spectra[..., : bins[-1]])).sum(axis=0)
            bands = [band.sum(axis=1) for band in np.hsplit(power, bins)[1:-1]]
            powers += np.column_stack(bands).astype(np.float32).tobytes()
            times += (begins + (np.arange(len(power)) + 0.5) * step / block.rate).tobytes()
            rest = rest[:, len(power) * step :]
    when, power = np.frombuffer(times), np.frombuffer(powers, np.float32).reshape(-1, len(bins) - 1)
    if not np.isfinite(power).all():
        raise UnusableError("it has NaN or infinite samples")
    is_recorded = np.ones(len(when), bool)
    for gap in gaps:
        is_recorded[slice(*np.searchsorted(when, gap))] = False
    inside = slice(*np.searchsorted(when, [start, end]))
    return when[inside], power[inside], is_recorded[inside], min(end, reached)


def _above_noise(power: Array, is_recorded: Array) -> tuple[Array, Array]:
    """For each step, in dB: the mean over the bands of power against noise, and the level."""

    def smooth(band: Array, seconds: float) -> Array:
        width = round(seconds / _STEP) | 1
        return convolve1d(band, np.full(width, 1 / width))

    steady = round(_STEADY_SECONDS / _STEP) | 1
    # Where the sound drops out, the room is no quieter than before.
    latest = np.maximum(is_recorded.cumsum() - 1, 0)
    noises = [grey_opening(smooth(x, _QUIET_SECONDS), steady)[latest] for x in power[is_recorded].T]
    # A band that a codec or a low rate has emptied holds only what leaks from the others.
    floor = np.maximum(1e-4 * reduce(np.maximum, noises), 1e-10 * power.max() + 1e-30)
    rise = sum(
        smooth(band, 0.1) / np.maximum(noise, floor)
        for band, noise in zip(power.T, noises, strict=True)
    )
    level = smooth(power.sum(axis=1), 0.1)
    return 10 * np.log10(rise / len(noises) + 1e-30), 10 * np.log10(level + 1e-30)


def _sounds(rise: Array, level: Array) -> Array:
    """The range of steps of each sound that stands out."""
    nearby = maximum_filter1d(level, 2 * round(_ECHO_SECONDS / _STEP) + 1)
    # The quietest quarter of the time is noise, and shows how uneven that is.
    threshold = np.clip(2.5 * np.quantile(rise, 0.25), *_LASTS_DB)
    is_sound = (rise > threshold) & (level > nearby - _ECHO_DB)
    sounds = join_turns(np.column_stack(runs(is_sound)), _CLICK_SECONDS / _STEP)
    stands_out = np.array([rise[first:stop].max() > 2 * threshold for first, stop in sounds], bool)
    return sounds[stands_out & (sounds[:, 1] - sounds[:, 0] > _CLICK_SECONDS / _STEP)]


def _divide(first: int, stop: int, level: Array, most: float) -> list[int]:
    """The first step and the stop of each part in turn."""
    if stop - first <= most:
        return [first, stop]
    quarter = (stop - first) // 4
    cut = first + quarter + int(level[first + quarter : stop - quarter].argmin())
    return _divide(first, cut, level, most) + _divide(cut, stop, level, most)
