"""Which states of the voice come together, and which comes first.

An angry voice is loud while it falls, and a pleading one fades while it rises. Statistics of
single contours cannot tell those apart. Each frame is therefore more or less in each of some
states, which come in opposite pairs. Their bounds keep one wild frame from counting for much.
"""

import numpy as np

from skae._utils.typing import Array
from skae.audio._descriptors.contours import Contours
from skae.audio._descriptors.frames import around, median
from skae.audio._descriptors.functionals import centre

#: For each curve of `_curves`: the states above and below its usual value, that value, and the
#: distance from it at which a frame is half in one of them.
_OPPOSITES = (
    ("loud", "soft", -5, 4.2),
    ("high", "low", 0, 1.8),
    ("onset", "offset", 0, 1.2),
    ("upstep", "downstep", 0, 0.2),
    ("swelling", "fading", 0, 0.42),
    ("rising", "falling", 0, 0.1),
    ("periodic", "noisy", 0.7, 0.15),
    ("changing", "steady", 0.3, 0.085),
    ("dark", "bright", 0, 7.2),
    ("full", "thin", 0, 4.2),
    ("flat", "peaked", 0, 3.6),
)
_ABOVE, _BELOW, *_NUMBERS = zip(*_OPPOSITES, strict=True)
STATES = _ABOVE + _BELOW
_USUAL, _HALFWAY = np.array(_NUMBERS, np.float32)[..., None]
_STEEPNESS = 1.5
#: The slope at a frame, and that after smoothing over about a syllable.
_BELL = np.exp(-0.5 * (np.arange(-20, 21) / 5) ** 2)
_SLOPES = np.array([np.convolve(x / x.sum(), [-0.5, 0, 0.5]) for x in (_BELL == 1, _BELL)], "f4")
#: In frames: about half a syllable.
_LAG = 12


def find_states(sound: Contours, pitch: Array) -> Array:
    """How far each frame is in each of the `STATES`, from 0 to 1."""
    excess = (_curves(sound, pitch) - _USUAL) / _HALFWAY
    return np.tanh(_STEEPNESS * (np.concatenate([excess, -excess]) - 1)) / 2 + 0.5


def coincidence(states: Array) -> tuple[Array, Array, Array]:
    """Their means, their covariance, and how much likelier j is to follow i than to precede it."""
    centred, n_frames = centre(states), states.shape[1]
    later = centred[:, :-_LAG] @ centred[:, _LAG:].T / n_frames
    return states.sum(axis=1) / n_frames, centred @ centred.T / n_frames, later - later.T


def _curves(sound: Contours, pitch: Array) -> Array:
    row, melody, [voiced] = sound.row, np.zeros_like(pitch), np.isfinite(pitch).nonzero()
    if len(voiced):
        melody[:] = np.interp(np.arange(len(pitch)), voiced, pitch[voiced])
    prosody = row("level"), melody - median(melody)
    (onset, swelling), (upstep, rising) = (_SLOPES @ around(x, len(_BELL) + 2).T for x in prosody)
    timbre = centre(np.array([row("alpha_ratio"), row("share_0_250"), row("flatness")]))
    return np.array(
        [*prosody, onset, upstep, swelling, rising, row("periodicity"), row("flux"), *timbre]
    )
