"""The shape of the pitch contour, and the timing of speech."""

import math
from typing import Any

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors import functionals as f
from skae.audio._descriptors.frames import FRAME_RATE, around, median, runs

#: Smooths the loudness, so that a syllable has one peak.
_BELL = np.exp(-0.5 * (np.arange(-12, 13) / 3) ** 2)
_EDGE = 8  # voiced frames that count as the start or the end
_GLIDE = 0.1  # semitones a frame
_PERCENTILES = np.array([5, 15, 30, 50, 70, 85, 95])
#: The centres of the profile's bins: in semitones above 55 Hz, in semitones above the median, and
#: in the inverse hyperbolic sine of ten times the semitones a frame.
_HEIGHTS, _EXCURSIONS, _GLIDES = np.arange(6, 45, 3), np.arange(-9, 10, 1.5), np.arange(-5, 6) * 0.6
_PROFILE = [
    *(f"p{level}" for level in _PERCENTILES),
    *(f"p{level}_above_median" for level in _PERCENTILES if level != 50),
    "log_range_15_85",
    *(f"time_at_{height}" for height in _HEIGHTS),
    *(f"time_at_excursion{number}" for number in range(1, len(_EXCURSIONS) + 1)),
    *(f"time_at_glide{number}" for number in range(1, len(_GLIDES) + 1)),
]


def intonation(pitch: Array, step: int) -> dict[str, Any]:
    """Describe a contour in semitones that is NaN where unvoiced, measured every `step` frames."""
    [voiced] = np.isfinite(pitch).nonzero()
    if not len(voiced):
        return dict.fromkeys(intonation(np.zeros(3), 1), 0.0)
    values = pitch[voiced]
    middle = median(values)
    smooth = np.interp(np.arange(len(pitch)), voiced, median(around(values, 5)))
    slope = f.delta(smooth)[voiced]
    steps = pitch[1:] - pitch[:-1]
    steps = steps[np.abs(steps) < 3]  # no gaps, and no tracking errors
    steps = np.concatenate([steps, np.zeros(1 + step)])
    sixths = np.array_split(np.repeat(values, 6) if len(values) < 6 else values, 6)
    spread = f.percentiles(values - middle)
    start, end = median(values[:_EDGE]), median(values[-_EDGE:])
    return {
        "start": start,
        "end": end,
        "end_above_median": end - middle,
        "p5_above_median": spread["p5"],
        "p95_above_median": spread["p95"],
        **{f"sixth{n}_above_median": median(part) - middle for n, part in enumerate(sixths, 1)},
        "time_of_peak": smooth.argmax() / len(pitch),
        "time_of_trough": smooth.argmin() / len(pitch),
        "rising_share": np.count_nonzero(slope > _GLIDE) / len(slope),
        "falling_share": np.count_nonzero(slope < -_GLIDE) / len(slope),
        "mean_step": steps.sum() / len(steps),
        "log_median_step": f.soft_log(median(np.abs(steps))),
        "log_median_bend": f.soft_log(median(np.abs(np.diff(steps[::step])))),
        **{f"slope_{name}": value for name, value in f.percentiles(slope).items()},
        **f.modulation(smooth),
        **f.skewness(values),
    }


def pitch_profile(pitch: Array, emphasis: Array) -> dict[str, float]:
    """How the voice's time is spread over heights and glides, with frames weighted by `emphasis`.

    The loud frames are those that noise and echoes disturb least.
    """
    [voiced] = np.isfinite(pitch).nonzero()
    if not len(voiced):
        return dict.fromkeys(_PROFILE, 0.0)
    values, weights = pitch[voiced], emphasis[voiced] / emphasis[voiced].sum()
    order = values.argsort()
    levels = np.interp(_PERCENTILES / 100, weights[order].cumsum(), values[order])
    middle = levels[_PERCENTILES == 50]
    steps = pitch - np.concatenate([[np.nan], pitch[:-1]])
    is_smooth = np.abs(steps) < 3  # no gaps, and no tracking errors
    glides = np.arcsinh(around(np.where(is_smooth, steps, 0), 5)[voiced] @ np.full(5, 10 / 5))
    profile = [
        levels,
        levels[_PERCENTILES != 50] - middle,
        f.soft_log(levels[_PERCENTILES == 85] - levels[_PERCENTILES == 15]),
        _histogram(values, weights, _HEIGHTS),
        _histogram(values - middle, weights, _EXCURSIONS),
        _histogram(glides, weights * is_smooth[voiced], _GLIDES),
    ]
    return dict(zip(_PROFILE, np.concatenate(profile).tolist(), strict=True))


def timing(voiced: Array, level: Array, loudness: Array, cut_pauses: Array) -> dict[str, float]:
    """Duration, syllable rate, and the runs of voiced, unvoiced, paused and stressed frames.

    `cut_pauses` are the seconds of those that are not among the frames. Only pausing counts them.
    """
    seconds = len(voiced) / FRAME_RATE
    smooth = np.vecdot(around(loudness, len(_BELL)), _BELL / _BELL.sum()).astype(np.float32)
    inner = smooth[1:-1]
    top = np.interp(0.98 * (len(smooth) - 1), np.arange(len(smooth)), np.sort(smooth))
    peaks = (inner > smooth[:-2]) & (inner > smooth[2:]) & (inner > 0.4 * top)
    features = {"log_seconds": math.log(seconds), "syllables_per_second": peaks.sum() / seconds}
    kinds = {"voiced": voiced, "unvoiced": ~voiced, "pause": level < -25, "stress": level > 0}
    for kind, marked in kinds.items():
        starts, stops = runs(marked)
        cut = (cut_pauses * FRAME_RATE).tolist() if kind == "pause" else []
        lengths, n_frames = (stops - starts).tolist() + cut, len(voiced) + sum(cut)
        mean = sum(lengths) / max(1, len(lengths))
        deviation = math.sqrt(sum((x - mean) ** 2 for x in lengths) / max(1, len(lengths)))
        features[f"{kind}_share"] = sum(lengths) / n_frames
        features[f"{kind}_runs_per_second"] = len(lengths) * FRAME_RATE / n_frames
        for name, value in (("mean", mean), ("sd", deviation), ("max", max(lengths, default=0))):
            features[f"{kind}_run_log_{name}"] = math.log1p(value)
    return features


def _histogram(values: Array, weights: Array, centres: Array) -> Array:
    """The square root of the weight in each bin. The bins are bells that overlap."""
    squares = np.subtract(values, centres[:, None], dtype=np.float32) ** 2
    exponents = squares * float(-0.5 * (1.5 / (centres[1] - centres[0])) ** 2)
    return np.sqrt(np.exp(np.maximum(exponents, -40)) @ weights / (weights.sum() or 1))
