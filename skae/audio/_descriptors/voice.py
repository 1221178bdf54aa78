"""Voice quality of voiced frames, given their pitch.

Jitter and shimmer are as GeMAPS defines them (Eyben et al.), and cepstral peak prominence follows
Hillenbrand and Houde (1996). `AcousticFeatures` has the references.
"""

from itertools import pairwise

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors.frames import (
    TO_DB,
    decibels,
    even_transform,
    frequencies,
    padded,
    refine_peaks,
    windows,
)
from skae.audio._descriptors.pitch import HIGHEST, LOWEST, N_FFT, semitones
from skae.audio._descriptors.spectrum import FLOOR
from skae.audio._io.load import RATE

#: Added to jitter and to shimmer before their logarithms are taken.
JITTER_FLOOR, SHIMMER_FLOOR = 0.002, 0.01
_LONGEST_PERIOD = RATE // LOWEST + 2
_SEARCH = 6  # samples by which a cycle may differ from the frame's period
_SIDES = np.array([[-1], [1]])
_QUEFRENCIES = np.arange(RATE // HIGHEST - 2, _LONGEST_PERIOD + 2)
#: An orthonormal basis of the straight lines over those.
_LINES = np.linalg.qr(np.vander(_QUEFRENCIES, 2))[0].astype(np.float32)
_BANDS = tuple(pairwise((0, 500, 1000, 2000, 4000)))
_HERTZ = frequencies(N_FFT)[frequencies(N_FFT) < _BANDS[-1][1]]
_IN_BAND = np.array([(low <= _HERTZ) & (high > _HERTZ) for low, high in _BANDS], np.float32)


def voice_quality(
    speech: Array, centres: Array, pitch: Array, periodicity: Array, power: Array
) -> dict[str, Array]:
    """For the frames at these samples of the speech. Their `power` is overwritten."""
    power += FLOOR / 2
    log_power = np.log(power)
    jitter, shimmer = _perturbation(speech, centres, pitch)
    h1, h2, h4 = TO_DB * _highest_near(log_power, np.multiply.outer([1, 2, 4], pitch) / _HERTZ[1])
    harmonicity = zip(_BANDS, _band_harmonicity(power, pitch), strict=True)
    return {
        "pitch": semitones(pitch),
        "log_jitter": np.log(jitter + JITTER_FLOOR),
        "log_shimmer": np.log(shimmer + SHIMMER_FLOOR),
        "hnr_0_1500": decibels(periodicity / (1.001 - periodicity)),
        "cpp": _cepstral_peak_prominence(log_power, pitch),
        "h1_h2": h1 - h2,
        "h2_h4": h2 - h4,
        "h1_share": h1 - decibels(np.einsum("ij->i", power)),
        **{f"harmonicity_{low}_{high}": values for (low, high), values in harmonicity},
    }


def _perturbation(signal: Array, centres: Array, pitch: Array) -> tuple[Array, Array]:
    """Jitter and shimmer, as fractions, around the glottal pulse nearest to each centre.

    That cycle is slid over the one before and the one after it, which gives two successive
    periods to a fraction of a sample, and three successive amplitudes.
    """
    margin = 3 * _LONGEST_PERIOD
    signal = padded(signal, margin)
    period = np.rint(RATE / pitch).astype(int)
    width = period.max(initial=1)
    inside = np.arange(width) < period[:, None]
    cycles = windows(signal, width)
    start = centres + margin - period // 2
    start = start + (np.abs(cycles[start]) * inside).argmax(axis=1) - period // 4
    cycle = cycles[start] * inside

    reach = windows(signal, width + 2 * _SEARCH)[start + _SIDES * period - _SEARCH]
    energy = np.vecdot(windows(reach**2, width), inside.astype(np.float32)[:, None])
    match = np.vecdot(windows(reach, width), cycle[:, None]) / np.sqrt(energy + 1e-12)
    best = match[..., 1:-1].argmax(axis=2) + 1
    at = best + match.shape[2] * np.arange(best.size).reshape(best.shape)
    earlier, later = best + refine_peaks(match, at)[0] - _SEARCH
    before, after = np.sqrt(energy.take(at))

    amplitude = np.sqrt(np.vecdot(cycle, cycle))
    change = (np.abs(amplitude - before) + np.abs(after - amplitude)) / 2
    shimmer = change / ((before + amplitude + after) / 3 + 1e-9)
    return np.abs(earlier + later) / period, shimmer


def _cepstral_peak_prominence(log_power: Array, pitch: Array) -> Array:
    """Height of the cepstral peak at the pitch period, in dB above the cepstrum's trend."""
    cepstrum = even_transform(log_power)[:, _QUEFRENCIES[0] : _QUEFRENCIES[-1] + 1]
    cepstrum = decibels(np.square(cepstrum * (TO_DB / N_FFT)))
    cepstrum -= cepstrum @ _LINES @ _LINES.T
    return _highest_near(cepstrum, RATE / pitch - _QUEFRENCIES[0])


def _band_harmonicity(power: Array, pitch: Array) -> Array:
    """A row for each band: 1 if all of it lies on harmonics, 0 if they do not stand out."""
    magnitude = np.sqrt(power[:, : len(_HERTZ)])
    on_comb = magnitude * np.cos((2 * np.pi / pitch).astype(np.float32)[:, None] * _HERTZ)
    return (_IN_BAND @ on_comb.T) / (_IN_BAND @ magnitude.T)


def _highest_near(curves: Array, position: Array) -> Array:
    n_curves, length = curves.shape
    at = np.rint(position).astype(int).clip(1, length - 2) + length * np.arange(n_curves)
    return curves.take(np.add.outer([-1, 0, 1], at)).max(axis=0)
