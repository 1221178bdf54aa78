"""A clip as it might have been recorded in another room, in noise, or with another device."""

import math
import zlib
from dataclasses import dataclass

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._io.load import RATE

#: Equalisers and the colours of noises and rooms are drawn at these frequencies.
_KNOTS = np.array([0, 125, 250, 500, 1000, 2000, 4000, 8000])
#: Filters are given at the edges of so many bands.
_N_BANDS = 256
_HERTZ = np.linspace(0, RATE / 2, _N_BANDS + 1)
_LONGEST_ECHO = round(1.2 * RATE)
#: Long recordings are degraded in chunks, each in a place of its own.
_CHUNK = 30 * RATE
#: The chance of a room, of noise, of an equaliser, of little bass, of a narrow band, and of
#: the clip being said twice.
_CHANCES = np.array([0.45, 0.5, 0.7, 0.35, 0.35, 0.15])
#: Steps by which successive copies go through those chances: irrational, so that a clip's first
#: few copies differ from each other more than independent draws would.
_STEPS = np.sqrt([2, 6, 7, 11, 13, 19]) % 1


@dataclass(frozen=True)
class Degradation:
    """Makes a synthetic copy of a clip, as if it had been recorded otherwise.

    A copy gets some of these, each drawn at random: a room, a noise, an uneven frequency
    response, little bass, the narrow band of a telephone, and a repetition. The draw depends on
    the clip's samples and on the parameters alone, so the same clip always gets the same copy.

    Parameters
    ----------
    number : int
        Which of the clip's copies to make, from 0.
    seed : int, default=0
        Gives another series of copies.

    See Also
    --------
    skae.DenoisedFeatures : Learns from such copies to undo what a recording does to features.

    Examples
    --------
    >>> import numpy as np
    >>> from skae.audio import Degradation
    >>> tone = np.sin(np.arange(16_000, dtype=np.float32) / 5)
    >>> np.array_equal(Degradation(0)(tone), Degradation(0)(tone))
    True
    >>> np.array_equal(Degradation(0)(tone), Degradation(1)(tone))
    False
    """

    number: int
    seed: int = 0

    def __call__(self, signal: Array) -> Array:
        """Return the copy of a 16 kHz signal. It may be longer, by an echo, say."""
        signal = np.ascontiguousarray(signal, np.float32)
        clip = zlib.crc32(signal.data), self.seed
        turns = np.random.default_rng(clip).random(len(_STEPS)) + self.number * _STEPS
        rng = np.random.default_rng((*clip, self.number + 1))
        chunks = np.array_split(signal / (np.abs(signal).max() or 1), -(-len(signal) // _CHUNK))
        return np.concatenate([_record(x, turns % 1 < _CHANCES, rng) for x in chunks])


def _record(speech: Array, chosen: Array, rng: np.random.Generator) -> Array:
    """Every filter is a product of spectra, so the sound is transformed only once each way."""
    in_room, in_noise, uneven, thin, narrow, twice = chosen
    speech = np.tile(speech - speech.mean(), 1 + twice)
    before, after = rng.integers(RATE // 2, size=2) * (in_room or in_noise)
    length = before + len(speech) + after
    size = _fast_size(length + (_LONGEST_ECHO - after if in_room else 0) + _N_BANDS)
    sound = np.zeros(size, np.float32)
    sound[before : before + len(speech)] = speech
    spectrum = fft.rfft(sound)
    if in_room:
        spectrum *= _room(size, rng)
    spectrum = _with_energy(spectrum, len(speech))
    if in_noise:
        energy = length * 10 ** (-rng.uniform(5, 28) / 10)
        spectrum += _with_energy(_noise(speech, length, size, rng), energy)

    gain = _colour(rng, rng.uniform(2, 7) * (uneven or not chosen.any()))
    if thin:
        gain *= (1 + (rng.uniform(100, 400) / _HERTZ.clip(1)) ** rng.choice([4, 8])) ** -0.5
    if narrow:
        top = rng.uniform(3200, 4000) if rng.random() < 0.8 else rng.uniform(4000, 7000)
        gain *= (1 + (_HERTZ / top) ** rng.choice([16, 100])) ** -0.5
    return fft.irfft(_filtered(spectrum, gain.clip(1e-6)))[:length]


def _room(size: int, rng: np.random.Generator) -> Array:
    """The direct sound, then reflections that grow denser and die away, the highest first."""
    seconds = np.exp(rng.uniform(np.log(0.2), np.log(1.6)))
    time = np.arange(round(_LONGEST_ECHO * seconds / 1.6), dtype=np.float32) / RATE
    arrives = rng.random(len(time), np.float32) < (time / rng.uniform(0.02, 0.08)) ** 2
    white = _white(len(time), rng) * arrives
    colour, bass = _colour(rng, 3), 1 / (1 + (_HERTZ / rng.uniform(800, 4000)) ** 2)
    low, high = (
        _filtered(fft.rfft(white * np.exp(time * np.float32(-6.9 / decay)), size), colour * band)
        for band, decay in ((bass, seconds), (1 - bass, seconds * rng.uniform(0.4, 1)))
    )
    return 1 + _with_energy(low + high, 10 ** (rng.uniform(-7, 11) / 10))


def _noise(speech: Array, length: int, size: int, rng: np.random.Generator) -> Array:
    """A hiss or a rumble, a hum, or another voice; steady, swelling or in bursts."""
    kind, source = rng.choice(["hiss", "hum", "voice"], p=[0.65, 0.1, 0.25]), _white(length, rng)
    if kind == "hum":
        cycles = np.arange(length, dtype=np.float32) * (rng.uniform(50, 500) / RATE)
        source = 0.35 * source + cycles - np.rint(cycles)
    elif kind == "voice":  # the clip itself, backwards and at another pitch
        at = rng.integers(len(speech)) - np.arange(length) * rng.uniform(0.8, 2.5)
        source = speech.take(at.astype(int), mode="wrap") + 0.1 * speech.std() * source
    if rng.random() < 0.5:
        step = round(RATE / np.exp(rng.uniform(np.log(2), np.log(30))))
        levels = np.exp(rng.uniform(0.3, 2) * rng.standard_normal(length // step + 2))
        source *= _stretched(levels, step)[:length]
    tilt = rng.uniform(-1, 0.1) if kind == "hiss" else rng.uniform(-0.2, 0.5)
    return _filtered(fft.rfft(source, size), _colour(rng, 5) * _HERTZ.clip(100) ** tilt)


def _white(length: int, rng: np.random.Generator) -> Array:
    """Uniform, which is quick to draw. Filters make it Gaussian."""
    return rng.random(length, np.float32) - 0.5


def _colour(rng: np.random.Generator, deviation: float) -> Array:
    """A smooth frequency response, whose deviation is given in dB."""
    return 10 ** (np.interp(_HERTZ, _KNOTS, rng.normal(0, deviation, len(_KNOTS))) / 20)


def _filtered(spectrum: Array, gain: Array) -> Array:
    """In place, by a gain that is given at `_HERTZ`."""
    spectrum *= _stretched(gain, len(spectrum) // _N_BANDS)
    return spectrum


def _stretched(values: Array, factor: int) -> Array:
    """Interpolated, so that each step takes `factor` steps."""
    values, ramp = values.astype(np.float32), np.arange(factor, dtype=np.float32) / factor
    return np.append(values[:-1, None] + np.diff(values)[:, None] * ramp, values[-1])


def _with_energy(spectrum: Array, energy: float) -> Array:
    """Scaled in place, so that the squares of its signal add up to this."""
    parts = spectrum.view(np.float32)
    parts *= math.sqrt(energy * len(spectrum) / (float(parts @ parts) or 1))
    return spectrum


def _fast_size(least: int) -> int:
    """One of few sizes, whose transforms SciPy then has ready. Each has whole bands."""
    unit = max(2 * _N_BANDS, 1 << int(least).bit_length() - 3)
    return next(n * unit for n in (1, 2, 3, 4, 5, 6, 8) if n * unit >= least)
