"""The speech of a long recording in pieces of about a second, and what each sounds like."""

from itertools import pairwise
from math import comb
from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from skae._utils.typing import Array
from skae.audio._descriptors.frames import FRAME_RATE, decibels, frames, frequencies, power_spectrum
from skae.audio._descriptors.mel import N_FFT, TOP
from skae.audio._descriptors.pitch import semitones
from skae.audio._descriptors.spectrum import WINDOW
from skae.audio._io.clips import Clip, span
from skae.audio._io.spool import open_spooled
from skae.audio._speech_detection import FRAME_STEP, Voicing
from skae.audio._turns import LONGEST, find_sounds, measure_spans

#: In place of the number of a mark or a voice: speech that has none, and sound that is not speech.
UNKNOWN, DECLINED = -1, -2
#: In seconds: the silence that ends a phrase, and the margin that a mark may leave of its sound.
_PHRASE_GAP, _MARGIN = 0.3, 0.2
_FRAME_SECONDS = FRAME_STEP / FRAME_RATE
#: Dips lie so many frames apart, and so many dB under the peaks within the frames around them.
_DIP_DISTANCE, _DIP_DB, _DIP_WINDOW = 8, 2, 51
#: A phrase is cut at its deepest dips until no piece has more frames than this.
_LONGEST_PIECE = 60
#: The ends of a piece that lie so many dB under its peak are its margins and its echo.
_FAINT_DB = 15
#: Unlike mel bands, these widen only from about 3 kHz. They blur the low harmonics, which follow a
#: person's mood, and keep the high resonances, which do not.
_CENTRES = np.geomspace(50 + 3000, TOP + 3000, 42) - 3000
_BANDS = np.array([np.interp(frequencies(N_FFT), _CENTRES, x) for x in np.eye(42)[1:-1]], "f4").T
#: How many cepstral coefficients there are, and of how many the covariance is taken.
_N_CEPSTRA, _N_LEADING = 24, 12
#: The centres of the bins of pitch, in semitones above 55 Hz.
_HEIGHTS = np.arange(4, 52, 2.5)
#: Random Fourier features of a frame's cepstrum (Rahimi and Recht, 2007). Their means tell not only
#: what a voice's usual spectrum is, but which spectra it has. A RandomState's numbers never change.
_RANDOM = np.random.RandomState(0)
_WAVES = (_RANDOM.normal(size=(200, _N_CEPSTRA)) * 0.044 * np.sqrt(np.arange(_N_CEPSTRA) + 1)).T
_PHASES = _RANDOM.uniform(0, 2 * np.pi, 200)
_N_FEATURES = _N_CEPSTRA + len(_HEIGHTS) + len(_PHASES) + comb(_N_LEADING + 1, 2)


class Pieces(NamedTuple):
    """In order of time. A sound that is not speech is one piece."""

    start: Array
    end: Array
    #: The same without the faint ends.
    onset: Array
    offset: Array
    #: How deep the dip before each is, in dB. It is infinite at the start of a phrase.
    dip: Array
    #: The number of the mark that each lies in, `UNKNOWN` or `DECLINED`.
    mark: Array
    features: Array

    @classmethod
    def of(cls, numbers: Array) -> "Pieces":
        """From what `find_pieces` gives."""
        table = numbers.reshape(-1, 6 + _N_FEATURES)
        start, end, onset, offset, dip, mark = table[:, :6].T.astype(float).round(2)
        return cls(start, end, onset, offset, dip, mark.astype(int), table[:, 6:].astype("f2"))


def find_pieces(clip: Clip, marks: Array) -> Array:
    """The numbers of the `Pieces`. What lies in `marks`, each a start and an end, is speech."""
    with open_spooled(clip) as stream:
        phrases = _phrases(find_sounds(stream, *span(clip), _PHRASE_GAP, LONGEST), marks)
        described = measure_spans(stream, phrases[:, :2], _describe)
    rows = [np.empty((0, 6 + _N_FEATURES), np.float32)]
    for (start, end, mark), phrase in zip(phrases, described, strict=True):
        if phrase is not None:
            table, is_speech = phrase
            table[:, :4] = (start + _FRAME_SECONDS * table[:, :4]).clip(max=end)
            table[-1, 1], table[:, 5] = end, mark
            if mark == UNKNOWN and not is_speech:
                table = table[:1]
                table[0, [1, 3, 5]] = end, end, DECLINED
            rows.append(table)
    return np.vstack(rows).ravel()


def _phrases(sounds: Array, marks: Array) -> Array:
    """The start, end and mark of each sound, cut where marks begin and end."""

    def long_enough(spans: Array) -> Array:
        return spans[spans[:, 1] - spans[:, 0] >= _MARGIN]

    # Rounded outwards, so that no turn reaches into a mark once its own times are rounded.
    outside, starts, ends = sounds, np.floor(100 * marks[:, 0]), np.ceil(100 * marks[:, 1])
    for start, end in zip(starts / 100, ends / 100, strict=True):
        outside = long_enough(np.vstack([outside.clip(max=start), outside.clip(min=end)]))
    rows = [(*x, UNKNOWN) for x in outside]
    for number, mark in enumerate(marks):
        rows += [(*x, number) for x in list(long_enough(sounds.clip(*mark))) or [mark]]
    return np.array(sorted(rows)).reshape(-1, 3)


def _describe(signal: Array) -> tuple[Array, bool]:
    """A phrase's pieces, with times in frames; and whether it is speech."""
    voicing = Voicing.of(signal)
    bands = power_spectrum(frames(signal - signal.mean(), WINDOW)[::FRAME_STEP], N_FFT) @ _BANDS
    bands /= bands.max() or 1
    level, spectra = decibels(bands.sum(axis=1)), np.log(bands + 1e-7)
    firsts, dips = _cuts(level)
    rows = []
    for (first, stop), dip in zip(pairwise([*firsts, len(level)]), dips, strict=True):
        own = level[first:stop] - level[first:stop].max()
        loud = first + np.flatnonzero(own > -_FAINT_DB)
        features = _features(spectra[first:stop], voicing.pitch[first:stop], 10 ** (0.03 * own))
        rows.append(np.r_[first, stop, loud[0], loud[-1] + 1, dip, UNKNOWN, features])
    return np.array(rows, np.float32), voicing.is_speech


def _cuts(level: Array) -> tuple[Array, Array]:
    """The first frame of each piece, and the depth of the dip before it."""
    from scipy.signal import find_peaks

    depth = -uniform_filter1d(level, 3)
    at, found = find_peaks(depth, distance=_DIP_DISTANCE, prominence=_DIP_DB, wlen=_DIP_WINDOW)
    edges, dips = np.r_[0, at, len(level)], np.r_[np.inf, found["prominences"]]
    kept, waiting = [], [(0, len(dips))]
    while waiting:
        first, stop = waiting.pop()
        if stop - first > 1 and edges[stop] - edges[first] > _LONGEST_PIECE:
            cut = first + 1 + dips[first + 1 : stop].argmax()
            waiting += [(cut, stop), (first, cut)]
        else:
            kept.append(first)
    return edges[kept], dips[kept]


def _features(spectra: Array, pitch: Array, loudness: Array) -> Array:
    """The mean cepstrum, the pitches, the kinds of spectra, and how the spectrum varies."""
    weights = loudness / loudness.sum()
    cepstra = fft.dct(spectra, norm="ortho")[:, 1 : _N_CEPSTRA + 1]
    mean = weights @ cepstra
    distances = (semitones(pitch)[:, None] - _HEIGHTS) / 2
    pitches = weights @ np.nan_to_num(np.exp(-(distances**2) / 2))
    leading = (cepstra - mean)[:, :_N_LEADING]
    variances, axes = np.linalg.eigh(leading.T * weights @ leading + 0.1 * np.eye(_N_LEADING))
    return np.r_[
        mean,
        np.sqrt(pitches / (weights @ ~np.isnan(pitch) + 0.05)),
        weights @ np.cos(cepstra @ _WAVES + _PHASES, dtype=np.float32),
        (axes * np.log(variances) @ axes.T)[np.triu_indices(_N_LEADING)],
    ]
