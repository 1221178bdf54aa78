"""Whether a sound is speech: one judgement, which no model has a part in."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from skae._utils.typing import Array
from skae.audio._descriptors import pitch
from skae.audio._descriptors.frames import frames, frequencies, power_spectrum
from skae.audio._extract import extract
from skae.audio._io.clips import parse_clips
from skae.audio._io.errors import AudioError
from skae.audio._io.load import RATE
from skae.audio._transformer import Recordings

#: Part of the cache's keys. Raise it when the judgement changes.
DETECTION_VERSION = 2
#: Hops from one frame to the next, which makes 20 ms.
FRAME_STEP = 2
#: A long sound is heard in blocks of at most so many frames, each with its own noise.
_BLOCK = 1000
_HERTZ = frequencies(pitch.N_FFT)
_WITHOUT_RUMBLE = 1 - 1 / (1 + (_HERTZ / 120) ** 4)
#: Spectra are raised to this power, so that one ringing resonance does not pass for a pitch.
_FLATTENING = 0.7
#: Frames with less than this share of the highest power are pauses.
_AUDIBLE = 10 ** (-28 / 10)
#: In Hz. Engines are lower, and cries, barks and squeaks higher.
_SPEAKING_PITCH = (75, 400)
#: Half of a vowel's power lies below this many Hz, with its first formant.
_VOWEL_HERTZ = 1100
#: A vowel keeps this share of its power when the noise is taken away, and has this share in its
#: overtones, which a beep lacks.
_OVER_NOISE, _IN_OVERTONES = 0.3, 0.01
#: Speech has so many frames of vowels, which hold this share of its amplitude.
_LEAST_FRAMES, _LEAST_SHARE = 4, 0.16
#: In this share of them its pitch moves by so many semitones a frame, unlike a hum's or a note's.
_MOVING_SHARE, _MOVING_SEMITONES = 0.3, 0.02
#: A voice is shrill if vowels are less than this share of it. It is then a cry, and not a shout,
#: if its pitch mostly moves by less than so many semitones.
_SHRILL, _HELD_SEMITONES = 0.4, 0.33


class Voicing(NamedTuple):
    """What the judgement rests on, for each frame."""

    #: Above the noise, and 0 in a pause.
    amplitude: Array
    #: In Hz, and NaN where there is none.
    pitch: Array
    is_vowel: Array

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
        amplitude, hertz, is_vowel = self
        steps = np.abs(np.diff(12 * np.log2(hertz)))
        weights = np.minimum(amplitude[1:], amplitude[:-1]) * (is_vowel[1:] & is_vowel[:-1])
        in_vowels, in_voice = amplitude[is_vowel].sum(), amplitude[~np.isnan(hertz)].sum()
        has_vowels = is_vowel.sum() >= _LEAST_FRAMES and in_vowels > _LEAST_SHARE * amplitude.sum()
        is_tone = weights[steps > _MOVING_SEMITONES].sum() <= _MOVING_SHARE * weights.sum()
        is_held = np.sum(steps < _HELD_SEMITONES) > np.sum(steps >= _HELD_SEMITONES)
        is_cry = is_held and in_vowels < _SHRILL * in_voice
        return bool(has_vowels and not is_tone and not is_cry)


def is_speech(recordings: Recordings, *, cache: bool = True, n_jobs: int | None = None) -> Array:
    """Tell for each recording whether somebody speaks in it.

    Speech has vowels: sound above the steady noise, at the pitch of a speaking voice, which keeps
    moving. That leaves out noise, knocks, hums and beeps, and most barks and cries. It also leaves
    out whispers and screams. Laughter, singing and a television may pass.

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
    found = extract(clips, lambda: [_row], [f"is speech {DETECTION_VERSION}"], cache, n_jobs)
    if faults := {at: found.problems[at] for at in found.problems.keys() - set(found.silent)}:
        raise AudioError.listing(faults, len(clips))
    return np.array([at in found.rows and bool(found.rows[at][0][0]) for at in range(len(clips))])


def _row(signal: Array) -> Array:
    return np.array([Voicing.of(signal).is_speech])


def _measure_block(framed: Array) -> Voicing:
    with_noise = power_spectrum(framed, pitch.N_FFT) * _WITHOUT_RUMBLE
    power = _above_steady_noise(with_noise)
    level = power.sum(axis=1)
    relative = level / uniform_filter1d(level, 5).max()
    flat = power**_FLATTENING
    flat *= (relative / flat.sum(axis=1))[:, None]
    hertz, _ = pitch.track_pitch(flat, FRAME_STEP)
    is_vowel = (
        (hertz > _SPEAKING_PITCH[0])
        & (hertz < _SPEAKING_PITCH[1])
        & (level > _OVER_NOISE * with_noise.sum(axis=1))
        & (power.sum(axis=1, where=_HERTZ < _VOWEL_HERTZ) > level / 2)
        & (power.sum(axis=1, where=1.5 * hertz[:, None] < _HERTZ) > _IN_OVERTONES * level)
    )
    return Voicing(np.sqrt(level) * (relative > _AUDIBLE), hertz, is_vowel)


def _above_steady_noise(power: Array) -> Array:
    """Spectral subtraction. The noise is what a frequency has for nine tenths of the time."""
    level = power.sum(axis=1)
    sounding = uniform_filter1d(power[level >= 1e-7 * level.max()], 5, axis=0)
    noise = np.partition(sounding, len(sounding) // 10, axis=0)[len(sounding) // 10].clip(1e-20)
    return (power - 2 * noise).clip(0) + 0.05 * noise
