"""The ratio of harmonics to noise, from how well each cycle of a voice foretells the next."""

import numpy as np
import soxr

from skae._utils.typing import Array
from skae.audio._descriptors.frames import HOP, decibels, padded, refine_peaks, windows
from skae.audio._descriptors.pitch import LOWEST
from skae.audio._io.load import RATE

#: The longest period. Every pitch gets this many samples, so that none is judged more strictly.
_WINDOW = RATE // LOWEST + 1
#: A period is sought in so many steps a sample, and so many steps to either side of the pitch's.
_FINER, _SEARCH = 4, 16
_BLOCK = 200


def harmonics_to_noise(signal: Array, pitch: Array) -> float:
    """In dB: the median over the frames that have a pitch, or else NaN."""
    signal, shares = padded(signal, 2 * _WINDOW), []
    for first in range(0, len(pitch), _BLOCK):
        block, hertz = signal[first * HOP :][: _BLOCK * HOP + 4 * _WINDOW], pitch[first:][:_BLOCK]
        voiced = np.flatnonzero(~np.isnan(hertz))
        shares += _periodic_share(block, 2 * _WINDOW + voiced * HOP, RATE / hertz[voiced]).tolist()
    share = np.median(shares).clip(1e-6, 1 - 1e-6) if shares else np.nan
    return float(decibels(np.array([share / (1 - share)]))[0])


def _periodic_share(signal: Array, centres: Array, periods: Array) -> Array:
    """The correlation of the sound just before each centre with that one period later."""
    fine = windows(soxr.resample(signal, RATE, _FINER * RATE), _FINER * _WINDOW)[:, ::_FINER]
    starts = np.rint(_FINER * (centres - (_WINDOW + periods) / 2)).astype(int)
    lags = np.rint(_FINER * periods).astype(int)[:, None] + np.arange(-_SEARCH, _SEARCH + 1)
    now, later = fine[starts][:, None], fine[starts[:, None] + lags]
    match = np.vecdot(now, later) / np.sqrt(np.vecdot(now, now) * np.vecdot(later, later) + 1e-20)
    best = match[:, 1:-1].argmax(axis=1) + 1 + match.shape[1] * np.arange(len(match))
    return refine_peaks(match, best)[1]
