"""A clip is its speaker's offset plus its own variation. This estimates the offset.

With few clips, the estimate is the best linear predictor within the span of the training
speakers' offsets. For a lone clip that removes just what a linear classifier would have learned
to ignore, so it does little harm. With many clips in a range of emotions, it is their mean.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skae._utils.stored import stored
from skae._utils.typing import Array

#: Added to the within-speaker covariance, in units of its mean variance.
_RIDGE = 4.0
#: With one clip more than this, the plain mean and the predictor count equally.
_HALFWAY = 4
#: Clips with less than this share of the usual variation, in any of the `_N_AXES` directions in
#: which a speaker's clips vary most, are taken to share an emotion.
_VARIED, _STEEPNESS, _N_AXES = 0.7, 4, 12


@stored("SpeakerOffsets")
@dataclass
class SpeakerOffsets:
    #: Each training speaker's mean, and the same times the inverse within-speaker covariance.
    means: Array
    whitened_means: Array
    #: The directions in which one speaker's clips vary most, scaled to give them a variance of 1.
    within_axes: Array

    def offset(self, clips: Array) -> Array:
        return self.shrink(clips.mean(axis=0), self._effective_count(clips))

    def shrink(self, mean: Array, count: float) -> Array:
        """The offset, given the mean of so many independent clips."""
        strengths, axes = self._spectrum
        loadings = self.whitened_means @ mean @ axes / (strengths + len(self.means) / count)
        trust = (count - 1) / (count - 1 + _HALFWAY)
        return trust * mean + (1 - trust) * (axes @ loadings @ self.means)

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        return np.linalg.eigh(self.whitened_means @ self.means.T)

    def _effective_count(self, clips: Array) -> float:
        """Many clips of one emotion say no more about the voice than one of them does."""
        if len(clips) == 1 or not len(self.within_axes):
            return 1.0
        variety = np.var(clips @ self.within_axes.T, axis=0, ddof=1).min() / _VARIED
        return float(1 + (len(clips) - 1) * min(1.0, variety) ** _STEEPNESS)


def fit_speaker_offsets(speakers: Sequence[Array]) -> SpeakerOffsets:
    """Fit on each speaker's standardised clips."""
    n_features = speakers[0].shape[1]
    speakers = [clips for clips in speakers if len(clips) > 1]
    residuals = np.vstack([np.empty((0, n_features)), *(x - x.mean(axis=0) for x in speakers)])
    if not residuals.any():
        nothing = np.zeros((1, n_features))
        return SpeakerOffsets(nothing, nothing, nothing[:0])
    residuals /= np.sqrt(len(residuals) - len(speakers))
    means = np.array([clips.mean(axis=0) for clips in speakers])

    # Axes scaled by their deviations, from whichever Gram matrix is smaller.
    if len(residuals) < n_features:
        variances, vectors = np.linalg.eigh(residuals @ residuals.T)
        axes = vectors.T @ residuals
    else:
        variances, vectors = np.linalg.eigh(residuals.T @ residuals)
        axes = (vectors * np.sqrt(variances.clip(0))).T
    ridge = _RIDGE * variances.sum() / n_features
    whitened = (means - (means @ axes.T / (variances + ridge)) @ axes) / ridge
    widest = np.flatnonzero(variances > 1e-6 * variances[-1])[-_N_AXES:]
    return SpeakerOffsets(means, whitened, axes[widest] / variances[widest, None])
