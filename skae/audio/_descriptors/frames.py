"""Frames of a 16 kHz signal, their spectra, and the peaks and runs of curves drawn from them.

A clip has a few hundred frames. On so few, the checks in ``np.pad``, ``sliding_window_view`` and
``scipy.ndimage`` take several times as long as the work, so the helpers here stand in for them.
"""

import math
from functools import cache

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._io.load import RATE

HOP = 160
FRAME_RATE = RATE // HOP
#: Turns the natural logarithm of a power into decibels.
TO_DB = 10 / math.log(10)


def frames(signal: Array, length: int) -> Array:
    """A view of `length` samples centred on every hop."""
    return windows(padded(signal, length // 2), length)[::HOP]


def windows(values: Array, length: int) -> Array:
    """As `sliding_window_view` along the last axis."""
    values = np.ascontiguousarray(values)
    shape = *values.shape[:-1], values.shape[-1] - length + 1, length
    return np.ndarray(shape, values.dtype, values, strides=(*values.strides, values.itemsize))


def padded(signal: Array, margin: int) -> Array:
    zeros = np.zeros(margin, signal.dtype)
    return np.concatenate([zeros, signal, zeros])


def around(curve: Array, size: int, repeats_ends: bool = True) -> Array:
    """A row of `size` values centred on each of a curve's, which is reflected at its ends."""
    period = max(1, 2 * len(curve) - 2 * (not repeats_ends))
    at = np.arange(-(size // 2), len(curve) + size // 2) % period
    return windows(curve[np.minimum(at, period - repeats_ends - at)], size)


def median(values: Array) -> Array:
    """Along the last axis."""
    ordered, length = np.sort(values), values.shape[-1]
    return (ordered[..., (length - 1) // 2] + ordered[..., length // 2]) / 2


def runs(marked: Array) -> tuple[Array, Array]:
    """Where each run of true values starts, and where it stops."""
    bounded = padded(marked, 1)
    [edges] = (bounded[1:] != bounded[:-1]).nonzero()
    return edges[::2], edges[1::2]


def hann(length: int) -> Array:
    return np.hanning(length + 2)[1:-1].astype(np.float32)


def power_spectrum(framed: Array, n_fft: int) -> Array:
    """Hann-windowed spectra, scaled so that each sums to its frame's mean square."""
    n_frames, length = framed.shape
    windowed = np.zeros((n_frames, n_fft), framed.dtype)
    np.einsum("ij,j->ij", framed, _scaled_window(length, n_fft), out=windowed[:, :length])
    parts = fft.rfft(windowed).view(framed.dtype)
    np.square(parts, out=parts)
    return parts[:, ::2] + parts[:, 1::2]


@cache
def _scaled_window(length: int, n_fft: int) -> Array:
    window = hann(length)
    return window * np.sqrt(2 / (n_fft * (window @ window)))


def frequencies(n_fft: int) -> Array:
    return fft.rfftfreq(n_fft, 1 / RATE).astype(np.float32)


def even_transform(spectra: Array) -> Array:
    """The first half of `irfft` of real spectra, times its length. They may be overwritten."""
    return fft.dct(spectra, type=1, overwrite_x=True)


def decibels(power: Array) -> Array:
    levels = power + 1e-12
    np.log(levels, out=levels)  # unlike log10, log is vectorised
    levels *= TO_DB
    return levels


def refine_peaks(curves: Array, at: Array) -> tuple[Array, Array]:
    """Shift and height of the top of the parabola through each ``curves.flat[at ± 1]``."""
    before, height, after = (curves.take(at + step) for step in (-1, 0, 1))
    slope = 0.5 * (after - before)
    shift = (slope / np.maximum(2 * height - before - after, 1e-9)).clip(-1, 1)
    return shift, height + 0.5 * slope * shift
