"""Formants by linear prediction, as Praat's manual describes it."""

from functools import cache

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.frames import frequencies
from skae.audio._descriptors.mel import N_FFT

N_FORMANTS, _ORDER = 3, 10
_LAGS = np.abs(np.subtract.outer(range(_ORDER), range(_ORDER)))
#: A trace of white noise, which keeps the equations solvable.
_NOISE = 1 + 1e-6 * np.eye(_ORDER)


def find_formants(power: Array, ceiling: float, widest: float) -> tuple[Array, Array]:
    """The lowest formants and their bandwidths in Hz, with a column for each frame.

    Five resonances are fitted below `ceiling`. A formant that is not found is NaN.
    """
    to_correlation, rate = _emphasised_transform(ceiling)
    correlation = power[:, : len(to_correlation)] @ to_correlation
    companion = np.empty((len(power), _ORDER, _ORDER))
    companion[:] = np.eye(_ORDER, k=-1)
    toeplitz = correlation[:, _LAGS] * _NOISE
    companion[:, 0] = np.linalg.solve(toeplitz, correlation[:, 1:, None])[..., 0]

    poles = np.linalg.eigvals(companion)
    centre = np.angle(poles) * (rate / (2 * np.pi))
    width = np.log(np.abs(poles).clip(1e-9, 0.9999)) * (-rate / np.pi)
    is_none = (centre < 90) | (centre > rate / 2 - 50) | (width > widest)
    centre[is_none] = width[is_none] = np.nan
    lowest = centre.argsort(axis=1)[:, :N_FORMANTS].T + _ORDER * np.arange(len(power))
    return centre.take(lowest), width.take(lowest)


@cache
def _emphasised_transform(ceiling: float) -> tuple[Array, float]:
    """The matrix from the bins below `ceiling` to an autocorrelation, and that one's rate."""
    hertz = frequencies(N_FFT)[frequencies(N_FFT) <= ceiling].astype(float)
    rate = 2 * hertz[-1]
    emphasis = np.abs(1 - 0.97 * np.exp(-2j * np.pi * hertz / rate)) ** 2
    return fft.irfft(np.diag(emphasis))[:, : _ORDER + 1].copy(), rate
