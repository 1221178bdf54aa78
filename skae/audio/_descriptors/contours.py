"""Speech to contours: descriptors with one value every 10 ms."""

from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors import pitch, spectrum, voice
from skae.audio._descriptors.formants import find_formants
from skae.audio._descriptors.frames import FRAME_RATE, HOP, decibels, frames, power_spectrum
from skae.audio._descriptors.mel import N_FFT, mel_filters
from skae.audio._descriptors.version import FeatureVersion

#: Frames analysed at a time, and the context that each block borrows from its neighbours.
_BLOCK, _OVERLAP = 3000, 52
#: Sound this far from the first and last voiced frame is background, not speech.
_MARGIN = 3 * FRAME_RATE // 10


class Group(NamedTuple):
    """Contours of one kind: their names, and a row of `values` for each."""

    names: tuple[str, ...]
    values: Array

    @classmethod
    def of(cls, contours: dict[str, Array]) -> "Group":
        return cls(tuple(contours), np.array(list(contours.values()), np.float32))

    def row(self, name: str) -> Array:
        return self.values[self.names.index(name)]

    def at(self, frames: slice) -> "Group":
        return Group(self.names, self.values[:, frames])


class Contours(NamedTuple):
    """Groups of one length. The contours of `voice` are NaN where a frame is unvoiced."""

    spectrum: Group
    cepstrum: Group
    bands: Group
    voice: Group

    @property
    def voiced(self) -> Array:
        return ~np.isnan(self.voice.row("pitch"))


def measure_contours(speech: Array, version: FeatureVersion) -> Contours:
    """Analyse normalised speech a block at a time, so that memory grows with the contours alone."""
    n_frames = len(speech) // HOP + 1
    groups: list[Group] = []
    for start in range(0, n_frames, _BLOCK):
        lead, length = min(start, _OVERLAP), min(_BLOCK, n_frames - start)
        block = speech[(start - lead) * HOP : (start + _BLOCK + _OVERLAP) * HOP]
        measured = _measure_block(block, version)
        groups = groups or [
            Group(names, np.empty((len(names), n_frames), np.float32)) for names, _ in measured
        ]
        for whole, part in zip(groups, measured, strict=True):
            whole.values[:, start : start + length] = part.values[:, lead : lead + length]

    voiced = np.flatnonzero(Contours(*groups).voiced)
    span = slice(max(0, voiced[0] - _MARGIN), voiced[-1] + _MARGIN) if len(voiced) else slice(None)
    return Contours(*(group.at(span) for group in groups))


def _measure_block(speech: Array, version: FeatureVersion) -> Contours:
    step = version.voice_step
    power = power_spectrum(frames(speech, spectrum.WINDOW), N_FFT)
    power += spectrum.FLOOR
    fine_power = power_spectrum(frames(speech, pitch.WINDOW)[::step], pitch.N_FFT)
    mel_power = power @ mel_filters(spectrum.N_MELS)
    hertz, periodicity = pitch.track_pitch(fine_power, step)

    voiced = np.flatnonzero(~np.isnan(hertz))
    names, values = Group.of(
        _voice_quality(
            speech, voiced * step, hertz[voiced], periodicity[voiced], fine_power[voiced]
        )
        | _formants(power[::step], voiced, version)
    )
    sparse = np.full((len(names), len(hertz)), np.nan, np.float32)
    sparse[:, voiced] = values
    return Contours(
        Group.of(
            spectrum.spectral_shape(power, mel_power)
            | {"periodicity": _filled_in(periodicity, step, len(power))}
        ),
        Group.of(spectrum.cepstrum(mel_power)),
        Group.of(spectrum.band_loudness(mel_power)),
        Group(names, _filled_in(sparse, step, len(power))),
    )


def _filled_in(values: Array, step: int, n_frames: int) -> Array:
    """Interpolate between the frames that were measured. A NaN on either side gives NaN."""
    frame = np.arange(n_frames)
    before = values[..., frame // step]
    after = values[..., np.minimum(-(-frame // step), values.shape[-1] - 1)]
    return before + (after - before) * (frame % step / step).astype(np.float32)


def _voice_quality(
    speech: Array, voiced: Array, hertz: Array, periodicity: Array, power: Array
) -> dict[str, Array]:
    power = power + spectrum.FLOOR / 2
    log_power = decibels(power)
    jitter, shimmer = voice.perturbation(speech, voiced * HOP, hertz)
    h1, h2, h4 = voice.harmonic_levels(log_power, hertz, np.array([1, 2, 4]))
    harmonicity = zip(voice.HARMONIC_BANDS, voice.band_harmonicity(power, hertz), strict=True)
    return {
        "pitch": 12 * np.log2(hertz / 55),
        "log_jitter": np.log(jitter + 0.002),
        "log_shimmer": np.log(shimmer + 0.01),
        "hnr_0_1500": decibels(periodicity / (1.001 - periodicity)),
        "cpp": voice.cepstral_peak_prominence(log_power, hertz),
        "h1_h2": h1 - h2,
        "h2_h4": h2 - h4,
        "h1_share": h1 - decibels(power.sum(axis=1)),
        **{f"harmonicity_{low}_{high}": values for (low, high), values in harmonicity},
    }


def _formants(power: Array, voiced: Array, version: FeatureVersion) -> dict[str, Array]:
    """Formants are the dearest measure and move slowly, so every other one is interpolated."""
    chosen, contours = voiced[voiced % 2 == 0], {}
    for analysis in version.formants:
        centres, widths = find_formants(power[chosen], analysis.ceiling, analysis.widest)
        kinds = {"": centres, "_bandwidth": widths} if analysis.is_detailed else {"": centres}
        for suffix, tracks in kinds.items():
            for number, track in enumerate(tracks, 1):
                filled = np.interp(voiced, chosen, track) if len(chosen) else voiced * np.nan
                contours[f"{analysis.prefix}{number}{suffix}"] = np.log(filled)
    return contours
