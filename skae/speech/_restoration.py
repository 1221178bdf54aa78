"""A linear denoising autoencoder, whose trained weights have a closed form."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from skae._network.scaling import Scaler
from skae._solver.familiarity import Familiarity
from skae._utils.stored import stored
from skae._utils.typing import Array

#: Standard scores are clipped here, so that one ruined feature cannot spoil all the others.
_LIMIT = 4.0
#: A clip counts as much as this many of its copies.
_CLEAN_WEIGHT = 2
#: In judging what is familiar, the say of the clean clips alone, and the most rows to learn from.
_CLEAN_SAY, _MOST_ROWS = 0.35, 1500
#: Copies in heavy noise resemble noise, so the cut is a little stricter than for clean clips.
_STRANGE = -0.93
_N_PARTS = 4
#: The weights between features are rounded to so many steps on either side of zero.
_STEPS = 63


@stored("Restoration", added={"step": 1.0, "own_weights": 0.0})
@dataclass
class Restoration:
    """Maps a clip's features to those that it would have had as a training clip."""

    scaler: Scaler
    #: The weights between features, in units of `step`, and that of each feature on itself.
    weights: Array
    step: float
    own_weights: Array
    bias: Array
    #: What the training clips are like, by themselves and with their copies.
    as_clean: Familiarity
    as_degraded: Familiarity

    @classmethod
    def fit(cls, clean: Array, copies: Array, alpha: float) -> Self:
        """Learn to turn each row of `clean`, and each of its `copies`, into that row."""
        versions = np.concatenate([clean[:, None], copies], axis=1)
        as_clean, as_degraded = _familiarity(versions[:, :1]), _familiarity(versions)
        deviation = clean.std(axis=0, dtype=float)
        scaler = Scaler(clean.mean(axis=0, dtype=float), np.where(deviation, deviation, 1), _LIMIT)
        for version in versions.swapaxes(0, 1):
            version[:] = scaler.transform(version)
        weights, bias = ridge(versions, alpha)
        return cls(scaler, *quantise(weights), bias, as_clean, as_degraded)

    def __call__(self, rows: Array) -> Array:
        """The restored rows, in their own units. In float64, a row's neighbours cannot matter.

        Restoring would make anything look like a training clip. So a row that is like neither the
        clips nor their copies stays as it is, for the next step to notice.
        """
        inputs = self.scaler.transform(rows)
        # A product copies its weights to float64, so it gets only a few columns at a time.
        parts = np.array_split(self.weights, _N_PARTS, axis=1)
        scores = np.hstack([inputs @ part for part in parts]) * self.step
        scores += inputs * self.own_weights + self.bias
        as_clean, as_degraded = self.as_clean.score(rows), self.as_degraded.score(rows)
        is_strange = _CLEAN_SAY * as_clean + (1 - _CLEAN_SAY) * as_degraded < _STRANGE
        restored = self.scaler.inverse_transform(scores).astype(np.float32)
        return np.where(is_strange[:, None], rows, restored)


def ridge(inputs: Array, alpha: float) -> tuple[Array, Array]:
    """Regress each `inputs[clip, 0]` on every `inputs[clip, version]`, which are overwritten.

    The weight of each column on itself decays not to zero but to the square of its reliability.
    What recording leaves alone then passes through, even where the training clips never went.
    """
    shares, targets = np.ones(inputs.shape[1], np.float32), inputs[:, 0]
    shares[0] = _CLEAN_WEIGHT
    shares /= shares.sum()
    mean, target_mean = shares @ inputs.mean(axis=0), targets.mean(axis=0)
    cross = ((targets - target_mean) / len(inputs)).T @ (shares @ inputs - mean)
    inputs -= mean
    inputs *= np.sqrt(shares / len(inputs))[:, None]
    rows = inputs.reshape(-1, len(mean))
    covariance = rows.T @ rows

    own = np.diag_indices_from(covariance)
    cross[own] += alpha * (cross[own] / (covariance[own] + 1e-6)).clip(0, 1) ** 2
    covariance[own] += alpha
    factor = linalg.cho_factor(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    weights = linalg.cho_solve(factor, cross.T, overwrite_b=True, check_finite=False)
    return weights, target_mean - mean @ weights


def quantise(weights: Array) -> tuple[Array, float, Array]:
    """A matrix, which is overwritten, as a byte for each weight, their unit, and the diagonal.

    The diagonal is far larger than the rest, and would make the unit coarse.
    """
    diagonal = weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    step = float(max(weights.max(), -weights.min())) / _STEPS or 1.0
    weights /= step
    return weights.round(out=weights).astype(np.int8), step, diagonal


def _familiarity(versions: Array) -> Familiarity:
    step = -(-versions.shape[0] * versions.shape[1] // _MOST_ROWS)
    rows = versions[::step].reshape(-1, versions.shape[2])
    return Familiarity.fit(rows, np.ones(len(rows)))
