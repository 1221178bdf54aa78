"""Remove what is not the speech's own: offset, rumble, gain, and the silence around and in it."""

from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors.frames import padded, runs
from skae.audio._io.errors import UnusableError
from skae.audio._io.load import RATE

_MILLISECOND = RATE // 1000
_WINDOW_MS = 25
_SILENCE = 10 ** (-30 / 20)
#: A shorter silence belongs to the speech's own rhythm.
_SHORTEST_PAUSE_MS = 400
#: In noise, a pause is what stays within this many dB of the quietest moments, and yet at least
#: so far under the speech.
_ABOVE_NOISE_DB, _UNDER_SPEECH_DB = 6, 12
_BLOCK = 1 << 20

#: Butterworth's high-pass of order 2 at 50 Hz. It answers an impulse with `_GAIN`, and n samples
#: later with the real part of ``_RINGING * _POLE**n``, which is under 1e-10 after `_MEMORY`.
_POLE = 2 / (1 - np.tan(np.pi * 50 / RATE) * np.exp(0.75j * np.pi)) - 1
_GAIN = abs(1 + _POLE) ** 2 / 4
_RINGING = 2 * _GAIN * (1 - 1 / _POLE) ** 2 / (1 - _POLE.conjugate() / _POLE)
_MEMORY, _ROW = 1536, 32
#: For rows of `_ROW` samples: the answer within a row, the ringing that a row leaves, how that
#: fades over later rows, and what it adds to one. Complex numbers are pairs of columns or rows.
_LAGS = np.arange(_ROW) - np.arange(_ROW)[:, None]
_WITHIN = (np.triu((_RINGING * _POLE**_LAGS).real, 1) + _GAIN * np.eye(_ROW)).astype("f4")
_LEAVES = (_POLE ** (_ROW - _LAGS[0, :, None])).astype("c8").view("f4")
_FADES = (_POLE ** np.arange(0, _MEMORY, _ROW)).astype("c8")
_ADDS = (_RINGING * _POLE ** _LAGS[0, :, None]).conj().astype("c8").view("f4").T


class Speech(NamedTuple):
    """A clip's speech at a level of 0 dB, and the level it had, in dB of full scale."""

    samples: Array
    level: float


def isolate_speech(signal: Array) -> Speech:
    """Trim and normalise a 16 kHz signal, which is overwritten.

    No step depends on how much silence surrounds the speech, and the cut is exact to the
    sample, so a padded clip is framed just as the bare one is.
    """
    signal = _without_constant_ends(signal)
    signal -= np.float32(signal.mean(dtype=np.float64))
    peak = max(signal.max(), -signal.min())
    if peak == 0:
        raise UnusableError("it is digital silence, but for a click")
    signal /= peak
    for start in reversed(range(0, len(signal), _BLOCK)):  # each needs the sound before it
        lead = min(start, _MEMORY)
        signal[start:][:_BLOCK] = _without_rumble(signal[start - lead : start + _BLOCK])[lead:]

    amplitude = envelope(signal)
    level = _usual_level(amplitude)
    threshold = level * _SILENCE
    first, stop = _extent(amplitude > threshold)
    signal = signal[first * _MILLISECOND : stop * _MILLISECOND]
    signal = signal[slice(*_extent((signal > threshold) | (signal < -threshold)))]
    signal /= level
    return Speech(signal, float(20 * np.log10(level * peak)))


def without_pauses(speech: Array) -> tuple[Array, Array]:
    """Return speech at 0 dB with its pauses cut out, and the length of each in seconds.

    Silence goes first, so that it cannot pass for the noise by which the rest is then judged.
    What is cut from the ends is no pause.
    """
    amplitude = envelope(speech)
    is_pause = _long_runs(amplitude < _SILENCE)
    rest = amplitude[~is_pause]
    noise = np.partition(rest, len(rest) // 10)[len(rest) // 10] if len(rest) else 0
    threshold = min(noise * 10 ** (_ABOVE_NOISE_DB / 20), 10 ** (-_UNDER_SPEECH_DB / 20))
    is_pause[~is_pause] = _long_runs(rest < threshold)
    starts, stops = runs(is_pause)
    if not len(starts) or is_pause.all():
        return speech, np.empty(0)

    is_inside = (starts > 0) & (stops < len(is_pause))
    kept = _milliseconds(speech)[~is_pause].ravel()
    kept /= _usual_level(amplitude[~is_pause])
    return kept, (stops - starts)[is_inside] / 1000


def envelope(signal: Array) -> Array:
    """Root mean square around each millisecond."""
    steps = _milliseconds(signal)
    energy = padded(np.einsum("ij,ij->i", steps, steps), _WINDOW_MS // 2 + 1).cumsum(dtype=float)
    power = (energy[_WINDOW_MS:-1] - energy[: -_WINDOW_MS - 1]) / (_WINDOW_MS * _MILLISECOND)
    return np.sqrt(np.maximum(power, 1e-20))


def _milliseconds(signal: Array) -> Array:
    return signal[: len(signal) // _MILLISECOND * _MILLISECOND].reshape(-1, _MILLISECOND)


def _usual_level(amplitude: Array) -> float:
    """Weighting an envelope by itself all but ignores silence, and is not swayed by one click."""
    return float(np.exp(amplitude @ np.log(amplitude) / amplitude.sum()))


def _without_rumble(signal: Array) -> Array:
    """What ``scipy.signal.sosfilt`` gives, by products of matrices, in under half of its time."""
    rows = np.concatenate([signal, np.zeros(-len(signal) % _ROW)], dtype="f4").reshape(-1, _ROW)
    ringing = np.convolve((rows @ _LEAVES).view("c8").ravel(), _FADES)[: len(rows) - 1]
    filtered = rows @ _WITHIN
    filtered[1:] += ringing.view("f4").reshape(-1, 2) @ _ADDS
    return filtered.ravel()[: len(signal)]


def _without_constant_ends(signal: Array) -> Array:
    moves = signal[1:] != signal[:-1]
    if not moves.any():
        raise UnusableError("it is digital silence")
    # One repeated value at an end is padding; a single sample is part of the sound.
    start, stop = _extent(moves)
    inner = signal[start + (start > 0) : stop + (stop == len(moves))]
    if len(inner) < _WINDOW_MS * _MILLISECOND // 5:
        raise UnusableError("it has less than 5 ms of sound")
    return inner


def _extent(marked: Array) -> tuple[int, int]:
    """From the first true value to just after the last."""
    return int(marked.argmax()), len(marked) - int(marked[::-1].argmax())


def _long_runs(quiet: Array) -> Array:
    """Each is widened by what the envelope's window borrows from the sound beside it."""
    kept, (starts, stops) = np.zeros(len(quiet), bool), runs(quiet)
    is_long = stops - starts >= _SHORTEST_PAUSE_MS
    for start, stop in zip(starts[is_long], stops[is_long], strict=True):
        kept[max(0, start - _WINDOW_MS // 2) : stop + _WINDOW_MS // 2] = True
    return kept
