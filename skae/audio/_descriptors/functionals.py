"""Statistics that turn contours into numbers.

Each takes an array of shape (n_contours, n_frames), with at least one frame, and returns one
value a contour under each of its names. Spreads and energies are logged, which makes them about
normal across clips.
"""

from itertools import pairwise

import numpy as np
from scipy import fft
from scipy.ndimage import correlate1d

from skae._utils.typing import Array
from skae.audio._descriptors.frames import FRAME_RATE

Statistics = dict[str, Array]

_MODULATION_EDGES = (0.5, 2, 4, 8, 16, 32, 50)
_SEGMENT = 512
#: Which bins of a segment's spectrum lie between each two of those edges.
_TEMPI = {
    f"log_modulation_{int(low)}_{high}": np.digitize(
        fft.rfftfreq(_SEGMENT, 1 / FRAME_RATE), [low, high]
    )
    == 1
    for low, high in pairwise(_MODULATION_EDGES)
}
_TEMPO_BANDS = np.array(list(_TEMPI.values()), np.float32)
#: The weight of a frame in the statistics of an end fades over this many seconds.
_REACH = 0.4
_QUANTILES = np.array([0.05, 0.2, 0.5, 0.8, 0.95])
#: Legendre's polynomials of degree 1 to 3 over their mean squares, in terms of 1, x, x² and x³.
_LEGENDRE = np.array([[0, 3, 0, 0], [-2.5, 0, 7.5, 0], [0, -10.5, 0, 17.5]])


def soft_log(values: Array) -> Array:
    return np.log(values + 1e-3)


def centre(contours: Array) -> Array:
    return contours - contours.mean(axis=1)[:, None]


def median(values: Array) -> float:
    ordered = np.sort(values)  # a tenth of np.median's time, on so few
    return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def delta(contours: Array) -> Array:
    """The slope a frame of a line through five frames."""
    return correlate1d(contours, [-0.2, -0.1, 0, 0.1, 0.2], mode="nearest")


def moments(contours: Array) -> Statistics:
    mean = contours.mean(axis=1)
    centred = contours - mean[:, None]
    return {
        "mean": mean,
        "log_sd": soft_log(np.sqrt(np.vecdot(centred, centred) / centred.shape[1])),
    }


def skewness(contours: Array) -> Statistics:
    centred = centre(contours)
    squares = centred**2
    return {"skew": (squares * centred).mean(axis=1) / (squares.mean(axis=1) ** 1.5 + 1e-9)}


def percentiles(contours: Array) -> Statistics:
    last = contours.shape[1] - 1
    position = last * _QUANTILES
    below = position.astype(int)
    ordered = np.sort(contours, axis=1)  # with np.percentile's result, in a tenth of its time
    lower, upper = ordered[:, below], ordered[:, np.minimum(below + 1, last)]
    p5, p20, p50, p80, p95 = (lower + (upper - lower) * (position - below)).T
    return {"p5": p5, "p50": p50, "p95": p95, "range_20_80": p80 - p20}


def trend(contours: Array) -> Statistics:
    """Legendre coefficients over the clip: does it rise, dip in the middle, or wave?"""
    n_frames = contours.shape[1]
    x = np.arange(n_frames) * (2 / max(1, n_frames - 1)) - 1
    powers = np.array([x**0, x, x * x, x * x * x])
    rise, dip, wave = _LEGENDRE @ powers @ centre(contours).T / n_frames
    return {"rise": rise, "dip": dip, "wave": wave}


def ends(contours: Array, loudness: Array) -> Statistics:
    """How far the start and the end of the speech lie above its mean, however long it is.

    Frames count by their loudness, and time passes more slowly in quiet ones, so that an echo or
    a noise after the speech is not taken for its end.
    """
    weights = loudness / loudness.sum()
    clock = np.cumsum(np.sqrt(weights))
    clock *= clock[-1] / FRAME_RATE  # seconds, where loudness is even
    windows = weights * np.exp(
        -(np.array([clock - clock[0], clock[-1] - clock]) / _REACH).clip(0, 40)
    )
    first, last = (windows / windows.sum(axis=1, keepdims=True) - weights) @ contours.T
    return {"first": first, "last": last}


def weighted_moments(contours: Array, slopes: Array, weights: Array) -> Statistics:
    weights = weights / weights.sum()
    mean = contours @ weights
    return {
        "mean": mean,
        "log_sd": soft_log(np.sqrt((contours - mean[:, None]) ** 2 @ weights)),
        "log_speed": soft_log(np.abs(slopes) @ weights),
    }


def modulation(contours: Array) -> Statistics:
    """How much of each contour's variance lies at each tempo."""
    n_contours, n_frames = contours.shape
    centred = np.zeros((n_contours, n_frames + -n_frames % _SEGMENT), np.float32)
    centred[:, :n_frames] = centre(contours)
    spectra = fft.rfft(centred.reshape(n_contours, -1, _SEGMENT))
    power = (np.abs(spectra) ** 2).sum(axis=1) * (2 / (n_frames * _SEGMENT))
    return dict(zip(_TEMPI, np.log(_TEMPO_BANDS @ power.T + 1e-6), strict=True))


def log_covariance(contours: Array, floor: float) -> Array:
    """The matrix logarithm of the covariance, in which covariances compare linearly."""
    centred = contours - contours.mean(axis=1, keepdims=True, dtype=float)
    values, vectors = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    return (vectors * np.log(values + floor)) @ vectors.T


def lead(contours: Array, slopes: Array) -> Array:
    """Correlation of contour i with the slope of contour j: positive if i moves first."""
    return _standardise(contours) @ _standardise(slopes).T / contours.shape[1]


def _standardise(contours: Array) -> Array:
    centred = centre(contours)
    return centred / (np.sqrt(np.vecdot(centred, centred) / centred.shape[1])[:, None] + 1e-6)
