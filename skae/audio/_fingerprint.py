"""A recording's audio fingerprint, by which its copies are known.

The spectrum of a whole utterance has ripples a few hertz wide. They depend on the exact timing of
every cycle of the voice, so no second take shares them. A codec that keeps the waveform keeps
them, and neither a delay nor silence around the speech moves them.
"""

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
#: The correlation from which two fingerprints are of one utterance.
_ALIKE = 0.7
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


def matching_pairs(fingerprints: Array) -> Array:
    """The pairs of rows that are alike, the lower one first."""
    pairs = [
        start
        + np.argwhere(np.triu(fingerprints[start:][:_BLOCK] @ fingerprints[start:].T > _ALIKE, 1))
        for start in range(0, len(fingerprints), _BLOCK)
    ]
    return np.concatenate(pairs)
