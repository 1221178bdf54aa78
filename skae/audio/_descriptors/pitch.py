"""Fundamental frequency and periodicity, by normalised autocorrelation (Boersma, 1993)."""

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.frames import (
    around,
    even_transform,
    frequencies,
    hann,
    median,
    refine_peaks,
)
from skae.audio._io.load import RATE

#: Three periods of the lowest pitch, and room in the transform for one more.
WINDOW, N_FFT = 768, 1024
#: From a low male voice to a child's shout.
LOWEST, HIGHEST = 63, 1050
#: Semitones are counted from so many Hz.
BASE = 55

_N_CANDIDATES = 12
_VOICED = 0.5
_CLEARLY_VOICED = 0.7
_QUIETEST_VOICE = 10 ** (-28 / 10)
_OCTAVE_BONUS = 0.03
_OCTAVE_COSTS = _OCTAVE_BONUS * np.log2(np.arange(N_FFT).clip(1))
_JUMP_COST = 0.25
#: In hops: the shortest voiced stretch, and the span of the running median.
_SHORTEST_RUN, _TREND = 3, 21
#: The autocorrelation of the window, which is divided out of each frame's.
_TAPER = even_transform(np.abs(fft.rfft(hann(WINDOW), N_FFT)) ** 2)
#: Above 1.5 kHz lie sharp peaks that fall between lags, and hiss that rings like a pitch.
_LOW_PASS = 1 / (1 + (frequencies(N_FFT) / 1500) ** 4)


def semitones(hertz: Array) -> Array:
    return 12 * np.log2(hertz / BASE)


def track_pitch(power: Array, step: int) -> tuple[Array, Array]:
    """Return each frame's pitch in Hz, NaN where unvoiced, and its periodicity in [0, 1].

    The frames are `step` hops apart. Each offers several candidates. A first choice favours the
    shortest period that fits; a second one also favours the running median of the first, which
    mends octave jumps without a sequential search.
    """
    pitch, strength = _candidates(power)
    octaves = np.log2(pitch)
    score = strength + _OCTAVE_BONUS * octaves
    rows = np.arange(len(power))
    audible = np.einsum("ij->i", power) > _QUIETEST_VOICE

    best = score.argmax(axis=1)
    clear = audible & (strength[rows, best] > _CLEARLY_VOICED)
    if clear.any():
        trend = median(around(octaves[rows, best][clear], _TREND // step | 1, repeats_ends=False))
        distance = np.abs(octaves - np.interp(rows, rows[clear], trend)[:, None])
        best = (score - _JUMP_COST * np.maximum(distance - 0.25, 0)).argmax(axis=1)

    pitch, strength = pitch[rows, best], strength[rows, best].clip(0, 1)
    voiced = audible & (strength > _VOICED)
    return np.where(_in_smooth_runs(voiced, pitch, step), pitch, np.nan), strength


def _candidates(power: Array) -> tuple[Array, Array]:
    """The highest autocorrelation peaks of each frame, as (Hz, height)."""
    shortest, n_lags = RATE // HIGHEST, RATE // LOWEST + 2
    correlation = even_transform(power * _LOW_PASS)[:, :n_lags] * (_TAPER[0] / _TAPER[:n_lags])
    correlation /= correlation[:, :1] + 1e-12 * N_FFT

    rises = correlation.ravel()[1:] > correlation.ravel()[:-1]
    peaks = (rises[:-1] > rises[1:]).nonzero()[0] + 1
    lags = peaks % n_lags
    peaks = peaks[(lags >= shortest) & (lags < n_lags - 1)]
    rows, lags = np.divmod(peaks, n_lags)
    cost = _OCTAVE_COSTS[lags] - correlation.take(peaks)
    order = np.argsort(rows + cost / (2 + 2 * np.abs(cost)))  # by frame, then by cost
    rank = np.arange(len(rows)) - rows.searchsorted(np.arange(len(power)))[rows]
    chosen, slots = order[rank < _N_CANDIDATES], (rows * _N_CANDIDATES + rank)[rank < _N_CANDIDATES]
    shift, height = refine_peaks(correlation, peaks[chosen])

    # A frame with fewer peaks fills up with candidates that cannot win.
    shape = len(power), _N_CANDIDATES
    pitch, strength = np.full(shape, LOWEST, float), np.full(shape, -1.0)
    pitch.put(slots, RATE / (lags[chosen] + shift))
    # A height above 1 is an artefact of the window.
    strength.put(slots, np.minimum(height, 1 / np.maximum(height, 1)))
    return pitch, strength


def _in_smooth_runs(voiced: Array, pitch: Array, step: int) -> Array:
    """Drop voiced frames that are not part of a run with a continuous pitch."""
    joined = voiced[1:] & voiced[:-1] & (np.abs(np.diff(np.log2(pitch))) < 0.25)
    run = np.concatenate([[0], np.cumsum(~joined)])
    return voiced & (np.bincount(run)[run] * step >= _SHORTEST_RUN)
