"""Mel filter banks, as ``librosa.filters.mel`` defines them."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from skae._utils.typing import Array
from skae.audio._io.load import RATE

N_FFT = 512
#: Codecs and resamplers disagree about what lies above this, so no feature looks there.
TOP = 7000
#: Slaney's scale has 15 mels up to 1 kHz, and then 27 more for each factor of 6.4.
_LOG_STEP = np.log(6.4) / 27


@cache
def mel_filters(
    n_bands: int, n_fft: int = N_FFT, low: float = 50, high: float = TOP, slaney: bool = False
) -> Array:
    """A triangle in each column: of height 1 on HTK's scale, or of area 1 on Slaney's."""
    first, last = _to_mels(np.array([low, high]), slaney)
    mels = np.linspace(first, last, n_bands + 2)
    bins = np.fft.rfftfreq(n_fft, 1 / RATE)
    triangles = [
        np.interp(bins, corners, [0, 2 / np.ptp(corners) if slaney else 1, 0])
        for corners in sliding_window_view(_to_hertz(mels, slaney), 3)
    ]
    return np.array(triangles, np.float32).T


def _to_mels(hertz: Array, slaney: bool) -> Array:
    if slaney:
        return 15 * np.minimum(hertz / 1000, 1) + np.log(np.maximum(hertz / 1000, 1)) / _LOG_STEP
    return 2595 * np.log10(1 + hertz / 700)


def _to_hertz(mels: Array, slaney: bool) -> Array:
    if slaney:
        return 1000 * np.where(mels < 15, mels / 15, np.exp(_LOG_STEP * (mels - 15)))
    return 700 * (10 ** (mels / 2595) - 1)
