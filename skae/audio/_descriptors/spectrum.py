"""Energy and spectral shape of each frame.

Loudness, the alpha ratio, Hammarberg's index and the slopes follow GeMAPS (Eyben et al.). The
centroid, spread, roll-off, flatness and MFCCs follow librosa's manual.
"""

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.frames import decibels, frequencies
from skae.audio._descriptors.mel import N_FFT, TOP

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
_LOW, _HIGH = _band(0, 2), _band(2, 5)


def spectral_shape(power: Array, mel_power: Array) -> dict[str, Array]:
    """Descriptors of energy and its distribution, in dB unless they are named otherwise."""
    power = np.ascontiguousarray(power[:, _USED])
    log_power, energies = decibels(power), _ENERGIES @ power.T
    total, (level, below_1k, above_1k, *bands) = energies[0], decibels(energies)
    mean_log, *slopes = _TILTS @ log_power.T
    magnitude = np.sqrt(power)
    moments = _MOMENTS @ magnitude.T
    centroid, square = moments[1:] / moments[0]
    magnitude /= moments[0, :, None]
    root = np.sqrt(magnitude, out=magnitude)
    change = root[1:] - root[:-1]
    running = power.cumsum(axis=1)
    half, most = (_KHZ[(running > share * total[:, None]).argmax(axis=1)] for share in (0.5, 0.9))

    return {
        "level": level,
        "loudness": (mel_power**_LOUDNESS_EXPONENT).sum(axis=1),
        "alpha_ratio": below_1k - above_1k,
        "hammarberg": log_power[:, _LOW].max(axis=1) - log_power[:, _HIGH].max(axis=1),
        **{name: band - level for name, band in zip(_SHARES, bands, strict=True)},
        **dict(zip(_SLOPES, slopes, strict=True)),
        "log_centroid": np.log(centroid * 1000),
        "spread_khz": np.sqrt(np.maximum(square - centroid**2, 0)),
        "log_rolloff_50": np.log(1000 * half),
        "log_rolloff_90": np.log(1000 * most),
        "flatness": mean_log - decibels(total / len(_KHZ)),
        "entropy": (level - np.vecdot(power, log_power) / total) / float(10 * np.log10(len(_KHZ))),
        "flux": np.concatenate([[0], np.sqrt(np.vecdot(change, change))]),
    }


def cepstrum(mel_power: Array) -> dict[str, Array]:
    coefficients = fft.dct(decibels(mel_power), norm="ortho")[:, :N_MFCC]
    return {f"mfcc{number}": column for number, column in enumerate(coefficients.T)}


def band_loudness(mel_power: Array) -> dict[str, Array]:
    bands = np.einsum("fbm->fb", mel_power.reshape(len(mel_power), N_BANDS, -1))
    bands **= _LOUDNESS_EXPONENT
    return {f"band{number}": column for number, column in enumerate(bands.T, 1)}
