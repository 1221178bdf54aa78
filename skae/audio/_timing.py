"""The pauses and the syllables of an utterance, as a listener would count them."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation, binary_opening, gaussian_filter1d, uniform_filter1d

from skae._utils.typing import Array
from skae.audio._descriptors.frames import FRAME_RATE, HOP, decibels, runs
from skae.audio._io.load import RATE

#: In frames. A shorter silence belongs to the speech's own rhythm, and a shorter pitch to chance.
_SHORTEST_PAUSE, _SHORTEST_VOWEL = 40, 5
#: In dB against the vowels: silence, the loudest noise that hides no syllable, and a lull.
_SILENT, _LOUDEST_NOISE, _LULL = -25, -10, -6
#: A consonant beside a pause lies so many dB over the pause's own level.
_OVER_NOISE = 4
#: Vowels are loud between these Hz, and nasals and hisses are not.
_VOWEL_BAND = (300, 2500)
#: Two syllables have a dip of so many dB between them.
_DIP = 2


class Timing(NamedTuple):
    """Of one utterance. The pauses are NaN if its background could hide some."""

    #: From the first sound to the last.
    seconds: float
    voiced_seconds: float
    paused_seconds: float
    n_pauses: float
    n_syllables: float

    @classmethod
    def of(cls, speech: Array, pitch: Array) -> "Timing":
        """Measure 16 kHz speech, given its pitch in each frame, or NaN."""
        level = decibels(_power(speech))
        is_vowel = ~np.isnan(pitch[: len(level)])
        if is_vowel.any():
            level -= np.average(level[is_vowel], weights=10 ** (level[is_vowel] / 20))
        is_vowel = binary_opening(is_vowel & (level > _SILENT), np.ones(_SHORTEST_VOWEL))
        if not is_vowel.any():
            return cls(len(speech) / RATE, 0, np.nan, np.nan, np.nan)

        silences = np.array([_silence(level, *gap) for gap in np.column_stack(runs(~is_vowel))])
        first, stop = silences.reshape(-1, 2).astype(int).T
        is_edge = (first == 0) | (stop == len(level))
        is_pause = ~is_edge & (stop - first >= _SHORTEST_PAUSE)
        known = np.nan if _hides_pauses(level, is_vowel, is_pause.any()) else 1
        return cls(
            (len(level) - (stop - first)[is_edge].sum()) / FRAME_RATE,
            is_vowel.sum() / FRAME_RATE,
            known * (stop - first)[is_pause].sum() / FRAME_RATE,
            known * is_pause.sum(),
            _count_syllables(speech, is_vowel),
        )


def _power(sound: Array) -> Array:
    steps = np.pad(sound, (0, -len(sound) % HOP), "reflect").reshape(-1, HOP)
    return np.vecdot(steps, steps).astype(float)


def _silence(level: Array, first: int, stop: int) -> tuple[int, int]:
    """A gap between vowels, less the consonants at its ends. Its own level is its noise."""
    gap = level[first:stop]
    quiet = np.flatnonzero(gap <= max(np.quantile(gap, 0.3) + _OVER_NOISE, _SILENT))
    is_first, is_last = first == 0, stop == len(level)
    return first if is_first else first + quiet[0], stop if is_last else first + quiet[-1] + 1


def _hides_pauses(level: Array, is_vowel: Array, has_pause: bool) -> bool:
    """Whether the noise is too loud, or the only lulls have vowels, which may be another's."""
    smooth = decibels(uniform_filter1d(10 ** (level / 10), 5).clip(0))
    if smooth.min() < _SILENT or len(runs(is_vowel)[0]) == 1:
        return False
    has_lull = binary_opening(smooth < _LULL, np.ones(_SHORTEST_PAUSE)).any()
    return smooth.min() > _LOUDEST_NOISE or (has_lull and not has_pause)


def _count_syllables(speech: Array, is_vowel: Array) -> int:
    """Peaks of the level that lie in vowels, after de Jong and Wempe (2009)."""
    from scipy.signal import butter, find_peaks, sosfilt  # slow to import, and seldom needed

    vowels = sosfilt(butter(2, _VOWEL_BAND, "bandpass", fs=RATE, output="sos"), speech)
    level = decibels(gaussian_filter1d(_power(vowels), 1.5))
    peaks = find_peaks(np.r_[-np.inf, level, -np.inf], prominence=_DIP)[0] - 1
    return int(binary_dilation(is_vowel, iterations=_SHORTEST_VOWEL // 2)[peaks].sum())
