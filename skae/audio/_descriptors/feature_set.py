"""Which statistics of which contours make up the acoustic features, and what each is called.

A name is ``contour.frames.statistic``. Within an edition it fixes its definition for good.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors import functionals as f
from skae.audio._descriptors.contours import Contours, Edition, measure_contours
from skae.audio._descriptors.formants import N_FORMANTS
from skae.audio._descriptors.prosody import intonation, pitch_profile, timing
from skae.audio._descriptors.spectrum import N_BANDS, N_MFCC
from skae.audio._descriptors.speech import without_pauses
from skae.audio._descriptors.states import STATES, coincidence, find_states

_FEWEST_FRAMES = 3
#: Among the sound's contours: the spectrum's shape, the MFCCs, the first eight, and the bands.
_N_SHAPES = 19
_SHAPE, _CEPSTRUM = slice(_N_SHAPES), slice(_N_SHAPES, _N_SHAPES + N_MFCC)
_LEADING, _BANDS = slice(_N_SHAPES, _N_SHAPES + 8), slice(-N_BANDS, None)

Names = tuple[str, ...]


class Features(NamedTuple):
    """Statistics with a value for each of some contours, of which those in `kept` are features."""

    contours: Sequence[str]
    frames: str
    statistics: Mapping[str, Any]
    kept: slice = slice(None)

    @property
    def names(self) -> list[str]:
        contours = self.contours[self.kept]
        return [f"{x}.{self.frames}.{label}" for label in self.statistics for x in contours]

    @property
    def values(self) -> Array:
        if len(self.contours) == 1:
            return np.array(list(self.statistics.values()))
        return np.concatenate([row[self.kept] for row in self.statistics.values()])


def describe(speech: Array, edition: Edition) -> Iterator[Features]:
    """Every feature of one clip's speech."""
    speech, pauses = without_pauses(speech) if edition.is_robust else (speech, np.empty(0))
    sound, voice = measure_contours(speech, edition)
    del speech  # without its pauses it is a copy, which may be hours long
    pitch, loudness = voice.row("pitch"), sound.row("loudness")
    voiced = np.isfinite(pitch)
    yield from _voice_features(voice, voiced, loudness, edition)
    yield Features(["pitch"], "contour", intonation(pitch, edition.voice_step))
    yield Features(["timing"], "all", timing(voiced, sound.row("level"), loudness, pauses))
    if not edition.is_robust:
        yield from _plain_statistics(sound, voiced)
        return
    yield Features(["pitch"], "loud", pitch_profile(pitch, loudness**2))
    yield from _robust_statistics(sound, voiced)
    share, together, order = coincidence(find_states(sound, pitch))
    yield Features(STATES, "states", {"share": share})
    yield _pairs(STATES, "states", "covariance", together)
    yield _pairs(STATES, "states", "lead", order, offset=1)


def _robust_statistics(sound: Contours, voiced: Array) -> Iterator[Features]:
    (names, values), loudness = sound, sound.row("loudness")
    shape, slopes, tempi = values[_SHAPE], f.delta(values), f.modulation(values)
    whole, loud, spoken, unspoken = _moments_by_kind(values, slopes, loudness, voiced)
    details = f.percentiles(shape) | f.trend(shape) | tempi | f.ends(shape, loudness)
    yield Features(names, "all", whole | details, _SHAPE)
    yield Features(names, "loud", loud, _SHAPE)
    yield Features(names, "voiced", spoken, _SHAPE)
    yield Features(names, "unvoiced", unspoken, _SHAPE)

    yield Features(names, "all", whole, _CEPSTRUM)
    yield Features(names, "voiced", spoken | f.trend(values[:, _enough(voiced)]), _CEPSTRUM)
    yield from _covariances(names[_CEPSTRUM], [values[_CEPSTRUM], slopes[_CEPSTRUM]], [0.3, 0.3])

    yield Features(names, "all", whole | tempi, _BANDS)
    relative = [values[_BANDS], slopes[_BANDS]] / whole["mean"][_BANDS, None]
    yield from _covariances(names[_BANDS], relative, [3e-3, 1e-4])


def _plain_statistics(sound: Contours, voiced: Array) -> Iterator[Features]:
    names, values = sound
    slopes, tempi, in_voice = f.delta(values), f.modulation(values), values[:, _enough(voiced)]
    whole, loud, spoken, unspoken = _moments_by_kind(values, slopes, sound.row("loudness"), voiced)
    course, spoken_slopes = f.trend(in_voice), f.moments(slopes[:, _enough(voiced)])
    yield Features(names, "all", whole | f.percentiles(values) | f.trend(values) | tempi, _SHAPE)
    yield Features(names, "loud", loud, _SHAPE)
    yield Features(names, "voiced", spoken | f.percentiles(in_voice) | course, _SHAPE)
    yield Features(names, "unvoiced", unspoken, _SHAPE)
    yield Features(names, "delta", f.percentiles(slopes) | f.skewness(slopes), _SHAPE)
    yield Features(names, "voiced_delta", spoken_slopes, _SHAPE)

    yield Features(names, "all", whole, _CEPSTRUM)
    yield Features(names, "loud", loud, _CEPSTRUM)
    yield Features(names, "voiced", spoken | course, _CEPSTRUM)
    yield Features(names, "voiced_delta", spoken_slopes, _CEPSTRUM)
    yield from _covariances(names[_CEPSTRUM], [values[_CEPSTRUM], slopes[_CEPSTRUM]], [0.3, 0.3])
    yield _pairs(names[_LEADING], "all", "lead", f.lead(values[_LEADING], slopes[_LEADING]), 1)

    yield Features(names, "all", whole | tempi, _BANDS)


def _moments_by_kind(
    values: Array, slopes: Array, loudness: Array, voiced: Array
) -> list[f.Statistics]:
    """Those of all frames, and of the loud, the voiced and the unvoiced ones."""
    weights = np.array([np.ones(len(voiced)), loudness**2, _enough(voiced), _enough(~voiced)])
    weights /= weights.sum(axis=1, keepdims=True)
    found = f.weighted_moments(values, weights)
    found[1]["log_speed"] = f.soft_log(np.abs(slopes) @ weights[1].astype(np.float32))
    return found


def _enough(chosen: Array) -> Array:
    """The chosen frames, or all of them if the clip has hardly any of that kind."""
    return chosen | (np.count_nonzero(chosen) < _FEWEST_FRAMES)


def _voice_features(
    voice: Contours, voiced: Array, loudness: Array, edition: Edition
) -> Iterator[Features]:
    """All are 0 for a clip with no voiced frame, such as a whisper."""
    names, values = voice.names, voice.values.compress(voiced, axis=1)
    if not values.size:
        steady, ones = Contours(names, np.zeros((len(names), 1))), np.ones(1)
        for features in _voice_features(steady, ones > 0, ones, edition):
            zeros = dict.fromkeys(features.statistics, np.zeros(len(names)))
            yield features._replace(statistics=zeros)
        return
    if (missing := np.isnan(values)).any():  # formants that were not found
        usual = np.nansum(values, axis=1) / (~missing).sum(axis=1).clip(1)
        values = np.where(missing, usual[:, None].astype(values.dtype), values)

    spread = f.moments(values) | f.percentiles(values)
    course = f.trend(values) | (f.ends(values, loudness[voiced]) if edition.is_robust else {})
    is_next = np.diff(voiced.nonzero()[0]) == 1
    steps = np.abs(values[:, 1:] - values[:, :-1]).compress(is_next, axis=1)
    # The formants of further analyses come last, and get few statistics.
    n_main = len(names) - N_FORMANTS * (len(edition.formants) - 1)
    yield Features(names, "voiced", spread | course, slice(n_main))
    yield Features(names, "step", f.moments(steps if steps.size else 0 * values), slice(n_main))
    yield Features(names, "voiced", spread, slice(n_main, None))


def _covariances(names: Names, values_and_slopes: Any, floors: list[float]) -> Iterator[Features]:
    of_values, of_slopes = f.log_covariance(np.array(values_and_slopes, float), np.array(floors))
    yield _pairs(names, "all", "log_covariance", of_values)
    yield _pairs(names, "delta", "log_covariance", of_slopes)


def _pairs(names: Names, frames: str, label: str, matrix: Array, offset: int = 0) -> Features:
    """The upper triangle of a matrix with a row and a column for each contour."""
    pairs, triangle = _triangle(names, offset)
    return Features(pairs, frames, {label: matrix[triangle]})


@cache
def _triangle(names: Names, offset: int) -> tuple[list[str], tuple[Array, ...]]:
    triangle = np.triu_indices(len(names), offset)
    return [f"{names[i]}_{names[j]}" for i, j in zip(*triangle, strict=True)], triangle
