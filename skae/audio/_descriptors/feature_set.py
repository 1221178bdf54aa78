"""Which statistics of which contours make up the acoustic features, and what each is called.

A name is ``contour.frames.statistic``. Within a version it fixes its definition for good.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors import functionals as f
from skae.audio._descriptors.contours import Contours, Group
from skae.audio._descriptors.formants import N_FORMANTS
from skae.audio._descriptors.prosody import intonation, pitch_profile, timing
from skae.audio._descriptors.states import coincidence, find_states
from skae.audio._descriptors.version import FeatureVersion

_FEWEST_FRAMES = 3
_N_LEADING_MFCC = 8

Names = tuple[str, ...]


class Features(NamedTuple):
    """Some statistics, each with one value for each of some contours."""

    contours: Sequence[str]
    frames: str
    statistics: Mapping[str, Array]

    @classmethod
    def of_one(cls, contour: str, frames: str, statistics: Mapping[str, float]) -> "Features":
        values = np.array(list(statistics.values()))[:, None]
        return cls([contour], frames, dict(zip(statistics, values, strict=True)))

    @property
    def names(self) -> list[str]:
        return [f"{x}.{self.frames}.{label}" for label in self.statistics for x in self.contours]


def summarise(contours: Contours, pauses: Array, version: FeatureVersion) -> Iterator[Features]:
    """Every feature of one clip, given the seconds of each pause that was cut out of it."""
    pitch, row = contours.voice.row("pitch"), contours.spectrum.row
    loudness = row("loudness")
    yield from _voice_features(contours.voice, loudness, version)
    yield Features.of_one("pitch", "contour", intonation(pitch, version.voice_step))
    yield Features.of_one("timing", "all", timing(contours.voiced, row("level"), loudness, pauses))
    if version.has_robust_statistics:
        yield Features.of_one("pitch", "loud", pitch_profile(pitch, loudness**2))
        yield from _robust_statistics(contours, loudness)
        yield from _state_features(find_states(contours))
    else:
        yield from _plain_statistics(contours, loudness)


def _robust_statistics(contours: Contours, loudness: Array) -> Iterator[Features]:
    voiced, (names, values) = contours.voiced, contours.spectrum
    whole = _distribution_and_trend(values) | f.modulation(values) | f.ends(values, loudness)
    yield Features(names, "all", whole)
    yield Features(names, "loud", f.weighted_moments(values, f.delta(values), loudness**2))
    yield Features(names, "voiced", f.moments(_only(values, voiced)))
    yield Features(names, "unvoiced", f.moments(_only(values, ~voiced)))

    names, values = contours.cepstrum
    yield Features(names, "all", f.moments(values))
    yield Features(names, "voiced", f.moments(spoken := _only(values, voiced)) | f.trend(spoken))
    yield from _covariances(names, values, 0.3, 0.3)

    names, values = contours.bands
    yield Features(names, "all", f.moments(values) | f.modulation(values))
    yield from _covariances(names, values / values.mean(axis=1, keepdims=True), 3e-3, 1e-4)


def _state_features(states: Group) -> Iterator[Features]:
    names, values = states
    together, order = coincidence(values)
    yield Features(names, "states", {"share": values.mean(axis=1)})
    yield _pairs(names, "states", "covariance", together)
    yield _pairs(names, "states", "lead", order, offset=1)


def _plain_statistics(contours: Contours, loudness: Array) -> Iterator[Features]:
    voiced, (names, values) = contours.voiced, contours.spectrum
    slopes = f.delta(values)
    yield Features(names, "all", _distribution_and_trend(values) | f.modulation(values))
    yield Features(names, "loud", f.weighted_moments(values, slopes, loudness**2))
    yield Features(names, "voiced", _distribution_and_trend(_only(values, voiced)))
    yield Features(names, "unvoiced", f.moments(_only(values, ~voiced)))
    yield Features(names, "delta", f.percentiles(slopes) | f.skewness(slopes))
    yield Features(names, "voiced_delta", f.moments(_only(slopes, voiced)))

    names, values = contours.cepstrum
    slopes, leading = f.delta(values), slice(_N_LEADING_MFCC)
    yield Features(names, "all", f.moments(values))
    yield Features(names, "loud", f.weighted_moments(values, slopes, loudness**2))
    yield Features(names, "voiced", f.moments(spoken := _only(values, voiced)) | f.trend(spoken))
    yield Features(names, "voiced_delta", f.moments(_only(slopes, voiced)))
    yield from _covariances(names, values, 0.3, 0.3)
    yield _pairs(names[leading], "all", "lead", f.lead(values[leading], slopes[leading]), offset=1)

    names, values = contours.bands
    yield Features(names, "all", f.moments(values) | f.modulation(values))


def _covariances(
    names: Names, values: Array, floor: float, floor_of_slopes: float
) -> Iterator[Features]:
    yield _pairs(names, "all", "log_covariance", f.log_covariance(values, floor))
    slopes = f.delta(values)
    yield _pairs(names, "delta", "log_covariance", f.log_covariance(slopes, floor_of_slopes))


def _voice_features(group: Group, loudness: Array, version: FeatureVersion) -> Iterator[Features]:
    """All are 0 for a clip with no voiced frame, such as a whisper."""
    voiced = np.flatnonzero(~np.isnan(group.row("pitch")))
    if not len(voiced):
        steady = Group(group.names, np.zeros((len(group.names), _FEWEST_FRAMES)))
        for features in _voice_features(steady, np.ones(_FEWEST_FRAMES), version):
            zeros = np.zeros(len(features.contours))
            yield features._replace(statistics=dict.fromkeys(features.statistics, zeros))
        return
    values = group.values[:, voiced]
    if (missing := np.isnan(values)).any():  # formants that were not found
        usual = np.nansum(values, axis=1) / (~missing).sum(axis=1).clip(1)
        values = np.where(missing, usual[:, None].astype(values.dtype), values)

    # Formants that are not detailed come last, and get few statistics.
    n_main = len(group.names) - N_FORMANTS * sum(not x.is_detailed for x in version.formants)
    names, main, rest = group.names[:n_main], values[:n_main], values[n_main:]
    steps = np.abs(np.diff(main))[:, np.diff(voiced) == 1]
    ends = f.ends(main, loudness[voiced]) if version.has_robust_statistics else {}
    yield Features(names, "voiced", _distribution_and_trend(main) | ends)
    yield Features(names, "step", f.moments(steps if steps.size else 0 * main))
    yield Features(group.names[n_main:], "voiced", f.moments(rest) | f.percentiles(rest))


def _distribution_and_trend(values: Array) -> f.Statistics:
    return f.moments(values) | f.percentiles(values) | f.trend(values)


def _only(values: Array, chosen: Array) -> Array:
    """The chosen frames, or all of them if the clip has hardly any of that kind."""
    return values[:, chosen] if np.count_nonzero(chosen) >= _FEWEST_FRAMES else values


def _pairs(names: Names, frames: str, label: str, matrix: Array, offset: int = 0) -> Features:
    """The upper triangle of a matrix with a row and a column for each contour."""
    pairs, triangle = _triangle(names, offset)
    return Features(pairs, frames, {label: matrix[triangle]})


@cache
def _triangle(names: Names, offset: int) -> tuple[list[str], tuple[Array, ...]]:
    triangle = np.triu_indices(len(names), offset)
    return [f"{names[i]}_{names[j]}" for i, j in zip(*triangle, strict=True)], triangle
