"""The fitted part of a `SpeakerScaler` from a file of format 1 or 2, which must scale as it did.

Nothing fits these classes. The names of their fields are those in the files.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from skae._utils.stored import State, stored
from skae._utils.typing import Array
from skae.speech._speaker_offsets import SpeakerOffsets

#: The degrees of freedom of the offsets' t distribution, and the most clips that count as evidence.
_DEGREES, _MOST_CLIPS = 4, 24


@stored("MoodModel")
@dataclass
class LabelMixes:
    """For each mix of labels that a speaker may have, the distribution of their clips' scores."""

    #: A clip's scores are ``clip @ weights``.
    weights: Array
    #: For each mix, that of the training rows first: its prior, the mean and the covariance of one
    #: speaker's scores, and each label's share, less its share in training.
    log_priors: Array
    means: Array
    spreads: Array
    excess: Array
    #: The covariance of the speakers' own offsets in the scores.
    between: Array
    #: What each label adds to a clip's features.
    shifts: Array

    def posterior(self, clips: Array) -> tuple[float, Array]:
        """The probability of the first mix, and what labels add to the mean if it is another."""
        scores, n = clips @ self.weights, len(clips)
        mean = scores.mean(axis=0)
        scatter = (scores - mean).T @ (scores - mean)
        of_spread = (np.linalg.inv(self.spreads) * scatter).sum(axis=(1, 2))
        of_spread += (n - 1) * np.linalg.slogdet(self.spreads).logabsdet
        of_spread *= min(1, _MOST_CLIPS / n)
        miss, covariances = mean - self.means, self.between + self.spreads / n
        distances = np.einsum("mi,mij,mj->m", miss, np.linalg.inv(covariances), miss)
        of_mean = (_DEGREES + len(mean)) * np.log1p(distances / _DEGREES)
        of_mean += np.linalg.slogdet(covariances).logabsdet
        log_odds = self.log_priors - (of_spread + of_mean) / 2
        return float(softmax(log_odds)[0]), softmax(log_odds[1:]) @ self.excess[1:] @ self.shifts


def _from_one_axis(state: State) -> None:
    if "mood_axis" in state:
        axis, variance = state.pop("mood_axis"), state.pop("mood_variance")
        axes = axis[None] / np.sqrt(variance) if variance else np.empty((0, len(axis)))
        state["mood_axes"] = axes


@stored("SpeakerModel", added={"moods": None}, convert=_from_one_axis)
@dataclass
class Format2Offsets:
    """The fields of `SpeakerOffsets`, and the mixes of labels if format 2 was given labels."""

    voices: Array
    whitened_voices: Array
    mood_axes: Array
    moods: LabelMixes | None

    def offset(self, clips: Array) -> Array:
        if self.moods is None:
            return self._offsets.offset(clips)
        (usual, shift), mean = self.moods.posterior(clips), clips.mean(axis=0)
        shrink = self._offsets.shrink
        return usual * shrink(mean, len(clips)) + (1 - usual) * shrink(mean - shift, 1)

    @cached_property
    def _offsets(self) -> SpeakerOffsets:
        return SpeakerOffsets(self.voices, self.whitened_voices, self.mood_axes)
