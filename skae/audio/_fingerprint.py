"""A recording's audio fingerprint, by which its copies are known.

The spectrum of a whole utterance has ripples a few hertz wide. They depend on the exact timing of
every cycle of the voice, so no second take shares them. A codec that keeps the waveform keeps
them, and neither a delay nor silence around the speech moves them.

A room's echo or a hum leaves ripples too, the same in every clip. So ripples only name suspects,
and the waveforms decide. What two clips share of a room or a microphone cancels in their phases.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from skae._utils.typing import Array
from skae.audio._io.load import RATE

FINGERPRINT_SIZE = 512
#: In Hz: where the bands start, and the width of each. Even a telephone keeps that range.
_LOWEST, _WIDTH = 300, 2
#: Bands over which the spectrum's broad shape, harmonics included, is taken out.
_BROAD = 7
#: Spectra are taken of this many seconds, or of a multiple.
_SECONDS = 4
#: The correlation from which two fingerprints may be of one utterance.
_ALIKE = 0.7
#: That of the waveforms, from which they are. Recoded copies reach 0.8, and other clips 0.4.
_SAME = 0.6
#: A clip's suspects are tried in the order of their likeness, until so many were no copies.
_MOST_MISSES = 5
#: Seconds over which the ends fade, lest a hum that is cut off there spread over all frequencies.
_FADE = 0.15
_BLOCK = 512


def fingerprint(signal: Array) -> Array:
    """A vector of length 1."""
    seconds = _SECONDS * min(-(-len(signal) // (_SECONDS * RATE)), 16)
    spectrum = fft.rfft(signal, seconds * RATE)[_LOWEST * seconds :]
    power = np.abs(spectrum[: FINGERPRINT_SIZE * _WIDTH * seconds]) ** 2
    bands = power.reshape(FINGERPRINT_SIZE, -1).mean(axis=1, dtype=float)
    level = np.log(bands + 0.1 * bands.mean() + 1e-30)  # a codec's noise lies under that floor
    ripples = level - uniform_filter1d(level, _BROAD)
    return ripples / (np.linalg.norm(ripples) or np.nan)


def waveform(signal: Array) -> Array:
    """The fingerprint's range of the complex spectrum, whitened, as pairs of floats."""
    signal, size = signal - signal.mean(), _SECONDS * RATE
    fade = np.sin(np.linspace(0, np.pi / 2, min(int(_FADE * RATE), len(signal) // 8))) ** 2
    signal[: len(fade)] *= fade
    signal[len(signal) - len(fade) :] *= fade[::-1]
    folded = np.pad(signal, (0, -len(signal) % size)).reshape(-1, size).sum(axis=0, dtype=float)
    spectrum = fft.rfft(folded)[_LOWEST * _SECONDS :][: FINGERPRINT_SIZE * _WIDTH * _SECONDS]
    power = np.abs(spectrum) ** 2
    spectrum /= np.sqrt(power + np.quantile(power, 0.25) + 1e-30)
    return (spectrum / (np.linalg.norm(spectrum) or np.nan)).astype(np.complex64).view(np.float32)


def find_suspects(fingerprints: Array) -> dict[int, Array]:
    """For each row that is like others, those others, the most alike first."""
    suspects = {}
    for start in range(0, len(fingerprints), _BLOCK):
        for row, likeness in enumerate(fingerprints[start:][:_BLOCK] @ fingerprints.T, start):
            likeness[row] = 0
            if len(others := np.flatnonzero(likeness > _ALIKE)):
                suspects[row] = others[np.argsort(-likeness[others])].astype(np.int32)
    return suspects


def matching_pairs(suspects: Mapping[int, Array], waveforms: Mapping[int, Array]) -> Array:
    """The pairs of rows that are one utterance, the lower one first."""

    @cache
    def match(*rows: int) -> bool:
        one, other = (np.asarray(waveforms[x], np.float32).view(np.complex64) for x in rows)
        at_each_delay = fft.ifft(one * other.conj(), 2 * len(one), norm="forward")
        return bool(np.abs(at_each_delay).max() > _SAME)

    pairs = set()
    for row, others in suspects.items():
        misses = 0
        for other in others.tolist():
            if other in waveforms and match(*(pair := (min(row, other), max(row, other)))):
                pairs.add(pair)
            elif (misses := misses + 1) == _MOST_MISSES:
                break
    return np.array(sorted(pairs), int).reshape(-1, 2)
