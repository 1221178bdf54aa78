"""The speech of a long recording, cut wherever its level dips, and what each piece sounds like."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.ndimage import uniform_filter1d

from skae._utils.typing import Array
from skae.audio._descriptors.frames import FRAME_RATE, decibels, frames, frequencies, power_spectrum
from skae.audio._descriptors.mel import N_FFT, TOP
from skae.audio._descriptors.spectrum import WINDOW
from skae.audio._io.clips import Clip
from skae.audio._speech_detection import FRAME_STEP, Voicing
from skae.audio._turns import LONGEST, find_sounds, measure_spans

#: In place of the number of a voice.
UNKNOWN = -1
#: In seconds: the silence that ends a phrase, and the shortest phrase.
_PHRASE_GAP, _SHORTEST_PHRASE = 0.3, 0.2
_FRAME_SECONDS = FRAME_STEP / FRAME_RATE
#: Dips lie so many frames apart, and so many dB under the peaks within the frames around them.
_DIP_DISTANCE, _DIP_DB, _DIP_WINDOW = 8, 2, 51
#: Unlike mel bands, these widen only from about 3 kHz. They blur the low harmonics, which follow a
#: person's mood, and keep the high resonances, which do not.
_CENTRES = np.geomspace(50 + 3000, TOP + 3000, 34) - 3000
_BANDS = np.array([np.interp(frequencies(N_FFT), _CENTRES, x) for x in np.eye(34)[1:-1]], "f4").T


class Syllables(NamedTuple):
    """Pieces of speech, in order of time."""

    start: Array
    end: Array
    n_frames: Array
    #: How deep the dip before each is, in dB. It is infinite at the start of a phrase.
    dip: Array
    #: The number of the voice that each is marked as, or `UNKNOWN`.
    mark: Array
    #: A row for each frame.
    cepstra: Array


class _Phrase(NamedTuple):
    """Sound between two silences or marks, frame by frame."""

    level: Array
    cepstra: Array
    is_speech: bool

    @classmethod
    def of(cls, signal: Array) -> "_Phrase":
        power = power_spectrum(frames(signal - signal.mean(), WINDOW)[::FRAME_STEP], N_FFT)
        bands = power @ _BANDS
        bands /= bands.max() or 1
        cepstra = fft.dct(np.log(bands + 1e-7), norm="ortho")[:, 1:]
        return cls(decibels(bands.sum(axis=1)), cepstra, Voicing.of(signal).is_speech)

    def syllables(self, start: float, end: float, mark: float) -> Syllables:
        from scipy.signal import find_peaks

        depth = -uniform_filter1d(self.level, 3)
        cuts, dips = find_peaks(depth, distance=_DIP_DISTANCE, prominence=_DIP_DB, wlen=_DIP_WINDOW)
        edges = np.r_[start, start + cuts * _FRAME_SECONDS, end]
        return Syllables(
            edges[:-1],
            edges[1:],
            np.diff(np.r_[0, cuts, len(depth)]),
            np.r_[np.inf, dips["prominences"]],
            np.full(len(cuts) + 1, int(mark)),
            self.cepstra,
        )


def find_syllables(clip: Clip, marked: Array) -> Syllables | None:
    """Those of all the speech, if any. A row of `marked` is a start, an end and a voice."""
    sounds = find_sounds(clip, _PHRASE_GAP, LONGEST)
    # Rounded outwards, so that no turn reaches into a mark once its own times are rounded.
    for start, end in zip(np.floor(100 * marked[:, 0]), np.ceil(100 * marked[:, 1]), strict=True):
        sounds = np.vstack([sounds.clip(max=start / 100), sounds.clip(min=end / 100)])
        sounds = sounds[sounds[:, 1] - sounds[:, 0] >= _SHORTEST_PHRASE]
    spans = np.vstack([marked, np.column_stack([sounds, np.full(len(sounds), UNKNOWN)])])
    spans = spans[spans[:, 0].argsort(kind="stable")]
    phrases = zip(measure_spans(clip, spans[:, :2], _Phrase.of), spans, strict=True)
    parts = [phrase.syllables(*span) for phrase, span in phrases if phrase and phrase.is_speech]
    return Syllables(*map(np.concatenate, zip(*parts, strict=True))) if parts else None
