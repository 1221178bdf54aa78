"""Speech to contours: descriptors with one value every 10 ms."""

from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors import pitch, spectrum, voice
from skae.audio._descriptors.formants import N_FORMANTS, FormantAnalysis, find_formants
from skae.audio._descriptors.frames import FRAME_RATE, HOP, frames, power_spectrum
from skae.audio._descriptors.mel import N_FFT

#: Frames analysed at a time, and the context that each block borrows from its neighbours.
_BLOCK, _OVERLAP = 3000, 52
#: Sound this far from the first and last voiced frame is background, not speech.
_MARGIN = 3 * FRAME_RATE // 10


class Edition(NamedTuple):
    """A version of the acoustic features. A released one never changes: stored models use it."""

    #: Whether pauses are cut out, and statistics that mostly repeat others give way to some that
    #: suffer less from noise, echoes and length, and to the states of the voice.
    is_robust: bool
    #: The voice is measured in one frame of so many, and interpolated in the others.
    voice_step: int
    #: Only the first also gives bandwidths, and gets all the statistics of the voice.
    formants: tuple[FormantAnalysis, ...]


EDITIONS = {
    1: Edition(False, 1, (FormantAnalysis("log_f", 5500, widest=900),)),
    2: Edition(True, 2, (FormantAnalysis("log_f", 5500), FormantAnalysis("log_child_f", 7000))),
}


class Contours(NamedTuple):
    """Some names, and a row of `values` for each."""

    names: tuple[str, ...]
    values: Array

    @classmethod
    def of(cls, contours: dict[str, Array]) -> "Contours":
        return cls(tuple(contours), np.array(list(contours.values()), np.float32))

    def row(self, name: str) -> Array:
        return self.values[self.names.index(name)]


def measure_contours(speech: Array, edition: Edition) -> tuple[Contours, Contours]:
    """Those of the sound, and those of the voice, which are NaN where a frame is unvoiced.

    The speech is analysed a block at a time, so that memory grows with the contours alone.
    """
    blocks = []
    for start in range(0, len(speech) // HOP + 1, _BLOCK):
        lead = min(start, _OVERLAP)
        block = speech[(start - lead) * HOP : (start + _BLOCK + _OVERLAP) * HOP]
        names, values = _measure_block(block, edition)
        blocks.append(values[:, lead : lead + _BLOCK])
    values, at = np.concatenate(blocks, axis=1), names.index("pitch")
    [voiced] = np.isfinite(values[at]).nonzero()
    if len(voiced):
        values = values[:, max(0, voiced[0] - _MARGIN) : voiced[-1] + _MARGIN]
    return Contours(names[:at], values[:at]), Contours(names[at:], values[at:])


def _measure_block(speech: Array, edition: Edition) -> Contours:
    step = edition.voice_step
    fine_power = power_spectrum(frames(speech, pitch.WINDOW)[::step], pitch.N_FFT)
    hertz, periodicity = pitch.track_pitch(fine_power, step)
    [voiced] = np.isfinite(hertz).nonzero()
    quality = voice.voice_quality(
        speech, voiced * step * HOP, hertz[voiced], periodicity[voiced], fine_power[voiced]
    )
    power = power_spectrum(frames(speech, spectrum.WINDOW), N_FFT)
    power += spectrum.FLOOR
    shape, bands = spectrum.describe_spectra(power)

    names, values = Contours.of(quality | _formants(power[::step], voiced, edition))
    sparse = np.full((1 + len(names), len(hertz)), np.nan, np.float32)
    sparse[0], sparse[1:, voiced] = periodicity, values
    periodicity, *dense = _between(sparse, (np.arange(len(power)) / step).clip(max=len(hertz) - 1))
    return Contours.of(
        shape | {"periodicity": periodicity} | bands | dict(zip(names, dense, strict=True))
    )


def _formants(power: Array, voiced: Array, edition: Edition) -> dict[str, Array]:
    """Formants are the dearest measure and move slowly, so every other one is interpolated."""
    first, *others = (f"{x.prefix}{{}}" for x in edition.formants)
    kinds = first, f"{first}_bandwidth", *others
    names = [kind.format(number + 1) for kind in kinds for number in range(N_FORMANTS)]
    if not len(chosen := voiced[voiced % 2 == 0]):
        return dict.fromkeys(names, voiced * np.nan)
    centres, widths = find_formants(power[chosen], edition.formants)
    tracks = np.concatenate([centres[0], widths[0], *centres[1:]], dtype=np.float32)
    filled = _between(tracks, np.interp(voiced, chosen, np.arange(len(chosen))))
    return dict(zip(names, np.log(filled), strict=True))


def _between(values: Array, columns: Array) -> Array:
    """Interpolate at `columns` that need not be whole. A NaN on either side gives NaN."""
    lower, upper = columns.astype(int), np.ceil(columns).astype(int)
    before, after = values.take(lower, axis=1), values.take(upper, axis=1)
    return before + (after - before) * (columns - lower).astype(np.float32)
