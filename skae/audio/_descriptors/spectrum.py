"""Energy and spectral shape of each frame.

Loudness, the alpha ratio, Hammarberg's index and the slopes follow GeMAPS (Eyben et al.). The
centroid, spread, roll-off, flatness and MFCCs follow librosa's manual.
"""

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.frames import TO_DB, decibels, frequencies
from skae.audio._descriptors.mel import N_FFT, TOP, mel_filters

WINDOW = 400
N_MELS, N_MFCC, N_BANDS = 32, 12, 8
#: Power added to each bin, so that dither and a codec's holes do not register.
FLOOR = 1e-7
_LOUDNESS_EXPONENT = 0.3

_USED = slice(*frequencies(N_FFT).searchsorted([50, TOP + 1]))
_KHZ = frequencies(N_FFT)[_USED] / 1000


def _band(low: float, high: float) -> slice:
    return slice(*_KHZ.searchsorted([low, high]))


def _sum_over(low: float, high: float) -> Array:
    weights = np.zeros_like(_KHZ)
    weights[_band(low, high)] = 1
    return weights


def _slope_over(low: float, high: float) -> Array:
    inside = _sum_over(low, high)
    centred = inside * (_KHZ - np.average(_KHZ, weights=inside))
    return centred / (centred @ centred)


# Each sum over the bins is a row of a matrix, so that one product gives many.
_SHARES = {
    "share_0_250": (0, 0.25),
    "share_250_650": (0.25, 0.65),
    "share_1000_4000": (1, 4),
    "share_4000_7000": (4, 7),
}
_SLOPES = {"slope_0_500": (0, 0.5), "slope_500_1500": (0.5, 1.5), "slope_1500_5000": (1.5, 5)}
_ENERGIES = np.array([_sum_over(*band) for band in [(0, 8), (0, 1), (1, 5), *_SHARES.values()]])
_TILTS = np.array([_sum_over(0, 8) / len(_KHZ), *(_slope_over(*x) for x in _SLOPES.values())])
_MOMENTS = np.array([_KHZ**0, _KHZ, _KHZ**2])
#: Where the bins of Hammarberg's two peaks begin, and where they end.
_PEAKS = _KHZ.searchsorted([0, 2, 5])
_COSINES = fft.dct(np.eye(N_MELS, dtype=np.float32), norm="ortho", axis=0)[:N_MFCC]
#: A running sum is first taken in strides of so many bins, and bin by bin only where it matters.
_STRIDE = 16
_STRIDES = (np.arange(len(_KHZ)) < np.arange(0, len(_KHZ), _STRIDE)[:, None]).astype(np.float32)
_RUNNING = np.tri(_STRIDE, dtype=np.float32)


def describe_spectra(power: Array) -> tuple[dict[str, Array], dict[str, Array]]:
    """Energy and its distribution, in dB unless named otherwise; and the MFCCs and the bands."""
    mel_power = mel_filters(N_MELS).T @ power.T
    mfccs = _COSINES @ decibels(mel_power)
    bands = _loudness(mel_power.reshape(N_BANDS, -1, len(power)).sum(axis=1))
    return _shape(np.ascontiguousarray(power[:, _USED]), _loudness(mel_power).sum(axis=0)), {
        **{f"mfcc{number}": row for number, row in enumerate(mfccs)},
        **{f"band{number}": row for number, row in enumerate(bands, 1)},
    }


def _loudness(power: Array) -> Array:
    return np.exp(_LOUDNESS_EXPONENT * np.log(power))  # unlike a power, these are vectorised


def _shape(power: Array, loudness: Array) -> dict[str, Array]:
    """`power` is overwritten."""
    log_power, energies = np.log(power), _ENERGIES @ power.T
    total, (level, below_1k, above_1k, *bands) = energies[0], decibels(energies)
    mean_log, *slopes = TO_DB * (_TILTS @ log_power.T)
    low_peak, high_peak, _ = np.maximum.reduceat(log_power, _PEAKS, axis=1).T
    entropy = level - TO_DB * np.vecdot(power, log_power) / total
    half, most = np.log(1000 * _KHZ[_passing(power, np.multiply.outer([0.5, 0.9], total))])
    magnitude = np.sqrt(power, out=power)
    moments = _MOMENTS @ magnitude.T
    centroid, square = moments[1:] / moments[0]
    magnitude /= moments[0, :, None]
    root = np.sqrt(magnitude, out=magnitude)
    change = np.subtract(root[1:], root[:-1], out=log_power[1:])

    return {
        "level": level,
        "loudness": loudness,
        "alpha_ratio": below_1k - above_1k,
        "hammarberg": TO_DB * (low_peak - high_peak),
        **{name: band - level for name, band in zip(_SHARES, bands, strict=True)},
        **dict(zip(_SLOPES, slopes, strict=True)),
        "log_centroid": np.log(centroid * 1000),
        "spread_khz": np.sqrt(np.maximum(square - centroid**2, 0)),
        "log_rolloff_50": half,
        "log_rolloff_90": most,
        "flatness": mean_log - decibels(total / len(_KHZ)),
        "entropy": entropy / float(10 * np.log10(len(_KHZ))),
        "flux": np.concatenate([[0], np.sqrt(np.vecdot(change, change))]),
    }


def _passing(power: Array, limits: Array) -> Array:
    """For each row of `limits`, the bin at which each frame's running sum passes its limit."""
    frame, before, limits = np.arange(len(power)), _STRIDES @ power.T, limits.astype(np.float32)
    stride = (before[1:] <= limits[:, None]).sum(axis=1)
    starts = stride * _STRIDE + frame * len(_KHZ)
    bins = power.take(starts[:, None] + np.arange(_STRIDE)[:, None], mode="clip")
    within = (_RUNNING @ bins <= (limits - before[stride, frame])[:, None]).sum(axis=1)
    return np.minimum(stride * _STRIDE + within, len(_KHZ) - 1)
