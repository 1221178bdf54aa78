"""Statistics that turn contours into numbers.

Each takes an array of shape (n_contours, n_frames), with at least one frame, and returns one
value a contour under each of its names. Spreads and energies are logged, which makes them about
normal across clips.
"""

from itertools import pairwise

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.frames import FRAME_RATE

Statistics = dict[str, Array]

#: Added to a spread before its logarithm is taken.
SOFTENING = 1e-3
_MODULATION_EDGES = (0.5, 2, 4, 8, 16, 32, 50)
_SEGMENT = 512
_TEMPI = [f"log_modulation_{int(low)}_{high}" for low, high in pairwise(_MODULATION_EDGES)]
#: Which bins of a segment's spectrum lie between each two of those edges.
_TEMPO_BANDS = np.equal.outer(
    range(1, len(_MODULATION_EDGES)),
    np.digitize(fft.rfftfreq(_SEGMENT, 1 / FRAME_RATE), _MODULATION_EDGES),
).astype(np.float32)
#: The weight of a frame in the statistics of an end fades over this many seconds.
_REACH = 0.4
_QUANTILES = np.array([0.05, 0.2, 0.5, 0.8, 0.95])


def soft_log(values: Array) -> Array:
    return np.log(values + SOFTENING)


def centre(contours: Array) -> Array:
    return contours - contours.sum(axis=-1, keepdims=True) / contours.shape[-1]


def delta(contours: Array) -> Array:
    """The slope a frame of a line through five frames."""
    wide = contours.take(np.arange(-2, contours.shape[-1] + 2), axis=-1, mode="clip")
    return 0.2 * (wide[..., 4:] - wide[..., :-4]) + 0.1 * (wide[..., 3:-1] - wide[..., 1:-3])


def moments(contours: Array) -> Statistics:
    n_frames = contours.shape[1]
    return weighted_moments(contours, np.full((1, n_frames), 1 / n_frames))[0]


def weighted_moments(contours: Array, weights: Array) -> list[Statistics]:
    """Those for each row of `weights`, which adds up to 1."""
    contours = contours.astype(float)  # since the variance is a difference
    means = weights @ contours.T
    variances = weights @ np.square(contours, out=contours).T - means**2
    spreads = soft_log(np.sqrt(np.maximum(variances, 0)))
    return [{"mean": mean, "log_sd": spread} for mean, spread in zip(means, spreads, strict=True)]


def skewness(contours: Array) -> Statistics:
    centred = centre(contours)
    squares, n_frames = centred**2, contours.shape[-1]
    variance = squares.sum(axis=-1) / n_frames
    return {"skew": np.vecdot(squares, centred) / n_frames / (variance**1.5 + 1e-9)}


def percentiles(contours: Array) -> Statistics:
    position = (contours.shape[-1] - 1) * _QUANTILES
    below = position.astype(int)
    ordered = np.sort(contours)  # with np.percentile's result, in a tenth of its time
    lower, upper = (ordered.take(at, axis=-1, mode="clip") for at in (below, below + 1))
    p5, p20, p50, p80, p95 = (lower + (upper - lower) * (position - below)).T
    return {"p5": p5, "p50": p50, "p95": p95, "range_20_80": p80 - p20}


def trend(contours: Array) -> Statistics:
    """Legendre coefficients over the clip: does it rise, dip in the middle, or wave?"""
    n_frames = contours.shape[1]
    x = np.arange(n_frames) * (2 / max(1, n_frames - 1)) - 1
    # Legendre's polynomials of degree 1 to 3, over their mean squares.
    curves = np.array([3 * x, 7.5 * x * x - 2.5, (17.5 * x * x - 10.5) * x], np.float32)
    rise, dip, wave = curves @ centre(contours).T / n_frames
    return {"rise": rise, "dip": dip, "wave": wave}


def ends(contours: Array, loudness: Array) -> Statistics:
    """How far the start and the end of the speech lie above its mean, however long it is.

    Frames count by their loudness, and time passes more slowly in quiet ones, so that an echo or
    a noise after the speech is not taken for its end.
    """
    weights = loudness / loudness.sum()
    clock = np.sqrt(weights).cumsum()
    clock *= clock[-1] / FRAME_RATE  # seconds, where loudness is even
    distances = np.array([clock - clock[0], clock[-1] - clock]) / _REACH
    windows = weights * np.exp(-np.minimum(distances, 40))
    first, last = (windows / windows.sum(axis=1, keepdims=True) - weights) @ contours.T
    return {"first": first, "last": last}


def modulation(contours: Array) -> Statistics:
    """How much of each contour's variance lies at each tempo."""
    *shape, n_frames = contours.shape
    centred = np.zeros((*shape, n_frames + -n_frames % _SEGMENT), np.float32)
    centred[..., :n_frames] = centre(contours)
    power = (np.abs(fft.rfft(centred.reshape(*shape, -1, _SEGMENT))) ** 2).sum(axis=-2)
    variances = _TEMPO_BANDS @ power.T * (2 / (n_frames * _SEGMENT))
    return dict(zip(_TEMPI, np.log(variances + 1e-6), strict=True))


def log_covariance(groups: Array, floors: Array) -> Array:
    """The matrix logarithm of each group's covariance, in which covariances compare linearly."""
    centred = centre(groups)
    values, vectors = np.linalg.eigh(centred @ centred.mT / centred.shape[-1])
    return (vectors * np.log(values + floors[:, None])[:, None]) @ vectors.mT


def lead(contours: Array, slopes: Array) -> Array:
    """Correlation of contour i with the slope of contour j: positive if i moves first."""
    return _standardise(contours) @ _standardise(slopes).T / contours.shape[1]


def _standardise(contours: Array) -> Array:
    centred = centre(contours)
    return centred / (np.sqrt(np.vecdot(centred, centred) / centred.shape[1])[:, None] + 1e-6)
