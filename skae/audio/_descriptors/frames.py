"""Frames of a 16 kHz signal, their spectra, and the peaks of curves drawn from them."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import as_strided
from scipy import fft

from skae._utils.typing import Array
from skae.audio._io.load import RATE

HOP = 160
FRAME_RATE = RATE // HOP


def frames(signal: Array, length: int) -> Array:
    """A view of `length` samples centred on every hop."""
    return windows(padded(signal, length // 2), length)[::HOP]


def windows(values: Array, length: int) -> Array:
    """As `sliding_window_view` along the last axis, without its slow checks."""
    shape = *values.shape[:-1], values.shape[-1] - length + 1, length
    return as_strided(values, shape, (*values.strides, values.strides[-1]), writeable=False)


def padded(signal: Array, margin: int) -> Array:
    zeros = np.zeros(margin, signal.dtype)
    return np.concatenate([zeros, signal, zeros])  # several times quicker than np.pad


def hann(length: int) -> Array:
    return np.hanning(length + 2)[1:-1].astype(np.float32)


def power_spectrum(framed: Array, n_fft: int) -> Array:
    """Hann-windowed spectra, scaled so that each sums to its frame's mean square."""
    power = np.abs(fft.rfft(framed * _scaled_window(framed.shape[1], n_fft), n_fft))
    return np.square(power, out=power)


@cache
def _scaled_window(length: int, n_fft: int) -> Array:
    window = hann(length)
    return window * np.sqrt(2 / (n_fft * (window @ window)))


def frequencies(n_fft: int) -> Array:
    return fft.rfftfreq(n_fft, 1 / RATE).astype(np.float32)


def even_transform(spectra: Array) -> Array:
    """The first half of `irfft` of real spectra, times its length, without complex numbers."""
    return fft.dct(spectra, type=1)


def decibels(power: Array) -> Array:
    levels = power + 1e-12
    np.log(levels, out=levels)  # unlike log10, log is vectorised
    levels *= 10 / math.log(10)
    return levels


def refine_peaks(curves: Array, at: Array) -> tuple[Array, Array]:
    """Shift and height of the top of the parabola through each ``curves.flat[at ± 1]``."""
    before, height, after = (curves.take(at + step) for step in (-1, 0, 1))
    slope = 0.5 * (after - before)
    shift = (slope / np.maximum(2 * height - before - after, 1e-9)).clip(-1, 1)
    return shift, height + 0.5 * slope * shift
