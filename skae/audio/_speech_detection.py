"""Whether a sound is speech: one judgement, which no model has a part in."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from skae._utils.typing import Array
from skae.audio._descriptors import pitch
from skae.audio._descriptors.frames import frames, frequencies, power_spectrum
from skae.audio._extract import Probe, extract
from skae.audio._io.clips import parse_clips
from skae.audio._io.load import RATE
from skae.audio._transformer import Recordings

#: Part of the cache's keys. Raise it when the judgement changes.
DETECTION_VERSION = 3
#: Hops from one frame to the next, which makes 20 ms.
FRAME_STEP = 2
#: A long sound is heard in blocks of at most so many frames, each with its own noise.
_BLOCK = 1000
_HERTZ = frequencies(pitch.N_FFT)
_WITHOUT_RUMBLE = 1 - 1 / (1 + (_HERTZ / 120) ** 4)
#: A spectrum is divided by this power of its mean over so many bins around. A pitch then takes
#: several harmonics, and one ringing resonance will not do.
_FLATTENING, _ENVELOPE_BINS = 0.75, 25
#: Frames with less than this share of the highest power are pauses.
_AUDIBLE = 10 ** (-28 / 10)
#: A vowel has this share of its power in its overtones, which a beep lacks.
_IN_OVERTONES = 0.001
#: Speech has so many frames of vowels, which hold this share of its amplitude.
_LEAST_FRAMES, _LEAST_SHARE = 4, 0.1


class Voicing(NamedTuple):
    """What the judgement rests on, for each frame."""

    #: Above that of the quietest frames, and 0 in a pause.
    amplitude: Array
    #: In Hz, and NaN where there is no vowel.
    pitch: Array

    @classmethod
    def of(cls, signal: Array) -> "Voicing":
        """Measure a 16 kHz signal."""
        signal = signal - signal.mean()
        signal /= np.abs(signal).max() or 1
        framed = frames(signal, pitch.WINDOW)[::FRAME_STEP]
        blocks = map(_measure_block, np.array_split(framed, -(-len(framed) // _BLOCK)))
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    @property
    def is_speech(self) -> bool:
        vowels = self.amplitude[~np.isnan(self.pitch)]
        return bool(
            len(vowels) >= _LEAST_FRAMES and vowels.sum() > _LEAST_SHARE * self.amplitude.sum()
        )


def is_speech(recordings: Recordings, *, cache: bool = True, n_jobs: int | None = None) -> Array:
    """Tell for each recording whether somebody speaks in it.

    Any human voice counts: sound above the steady noise, with overtones and a pitch of 70 to
    1,000 Hz. That includes shouts, cries and held vowels. It leaves out noise, knocks, hums and
    beeps, and whispers too. Barks, music and the whine of an engine mostly pass.

    :func:`find_turns` and :func:`skae.speech.label_recordings` use this same judgement.

    Parameters
    ----------
    recordings : sequence
        As for a transformer.
    cache : bool, default=True
        Whether to use the cache on disk.
    n_jobs : int, optional
        Recordings to read at once.

    Returns
    -------
    ndarray of shape (n_recordings,), bool
        Silence is not speech.

    Raises
    ------
    AudioError
        Lists every recording that cannot be read.

    See Also
    --------
    find_turns : Where the speech is, in a long recording.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import is_speech
    >>> from skae.datasets import make_speech_corpus
    >>> beep = np.sin(np.arange(8000) / 10)
    >>> is_speech([make_speech_corpus().paths[0], beep]).tolist()
    [True, False]
    """
    clips = parse_clips(recordings, RATE)[0]
    found = extract(clips, [SPEECH], cache, n_jobs)
    found.refuse_unread()
    return np.array([at in found.rows and bool(found.rows[at][0][0]) for at in range(len(clips))])


def _row(signal: Array) -> Array:
    return np.array([Voicing.of(signal).is_speech])


SPEECH = Probe(f"is speech {DETECTION_VERSION}", lambda: _row)


def _measure_block(framed: Array) -> Voicing:
    power = power_spectrum(framed, pitch.N_FFT) * _WITHOUT_RUMBLE + 1e-20
    level = power.sum(axis=1)
    relative = level / uniform_filter1d(level, 5).max()
    envelope = uniform_filter1d(uniform_filter1d(power, _ENVELOPE_BINS), _ENVELOPE_BINS).clip(1e-20)
    flat = (_above_hum(power, level) + 1e-3 * envelope) / envelope**_FLATTENING
    flat *= (relative / flat.sum(axis=1))[:, None]
    hertz, _ = pitch.track_pitch(flat, FRAME_STEP)
    overtones = power.sum(axis=1, where=1.5 * hertz[:, None] < _HERTZ)
    amplitude = np.sqrt(level) * (relative > _AUDIBLE)
    return Voicing(
        (amplitude - np.quantile(amplitude, 0.1)).clip(0),
        np.where(overtones > _IN_OVERTONES * level, hertz, np.nan),
    )


def _above_hum(power: Array, level: Array) -> Array:
    """Without what a frequency has all of the time. Even a held vowel wavers more than that."""
    sounding = uniform_filter1d(power[level >= 1e-7 * level.max()], 5, axis=0)
    return (power - 1.5 * sounding.min(axis=0)).clip(0)
