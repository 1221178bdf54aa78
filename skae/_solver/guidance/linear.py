"""Linear models with a shrunk covariance, which few rows of many columns can support.

Their targets are matrices: a row holds the memberships of the classes, or the ratings.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from skae._network.layers import Layer
from skae._utils.typing import Array

#: Every column counts as having this share of the mean relevance, and of the mean variance, too.
_RELEVANCE_FLOOR, _VARIANCE_FLOOR = 0.6, 0.05
#: From so many columns on, a variance is half believed when it rests on so many rows an output.
_MANY_COLUMNS, _DOUBTED_ROWS = 100, 5
#: Columns beyond this many mostly repeat others, which inflates the covariance along them.
_DISTINCT_COLUMNS = 1000
#: Classes barely differ if their means vary by less than this share of the variance within them.
_FAINT = 0.1
#: Where the means are all error, their lengths count for this much less.
_DISBELIEF = 0.8
#: Single precision needs this much for the factorisation to succeed.
_LEAST_SHRINKAGE = 1e-3


@dataclass(frozen=True)
class Link:
    """Turns scores into a network's outputs, and those into the targets to expect."""

    offset: Array
    gain: Array | float
    read: Callable[[Array], Array] = np.asarray

    def __call__(self, scores: Array, emphasis: float = 1) -> Array:
        return self.read(self.offset + emphasis * self.gain * scores)


class LinearModel(Protocol):
    def fit(self, X: Array, targets: Array, weights: Array) -> Layer:
        """Return the layer that gives the scores."""

    def balance(self, targets: Array, weights: Array) -> Array:
        """The weights of the rows under which the scores need no correction for rare classes."""

    def calibrate(self, scores: Array, targets: Array, weights: Array) -> Link:
        """Learn from the scores of held-out rows how far to trust scores."""


@dataclass(frozen=True)
class Discriminant:
    """Gaussian classes that share a covariance, and are as common as `priors` says."""

    priors: Array

    def fit(self, X: Array, targets: Array, weights: Array) -> Layer:
        members = targets.T * weights
        members = (members / members.sum(axis=1, keepdims=True).clip(1e-30)).astype(X.dtype)
        means = members @ X
        middle = means.mean(axis=0)
        residuals = X - targets @ means
        means -= middle
        squares = np.vecdot(residuals, residuals)
        within = np.average(squares, weights=weights)
        matrix = _shrunk_solve(residuals, weights, means.T, _shrinkage(residuals, within, means))
        # The expected squared error of each mean. A class of one row has only `within` to go by.
        luck = np.vecdot(members, members)
        errors = luck * (members @ squares + luck * within)
        bias = _thresholds(means, matrix, errors) - middle @ matrix
        return Layer(matrix, (bias - bias.mean()).astype(matrix.dtype), "linear")

    def balance(self, targets: Array, weights: Array) -> Array:
        weights = weights / (targets @ (weights @ targets))
        return weights / weights.sum()

    def calibrate(self, scores: Array, targets: Array, weights: Array) -> Link:
        """Scale the scores until they are as confident as they are accurate, class for class."""
        weights = self.balance(targets, weights)
        hits = np.vecdot(targets, scores == scores.max(axis=1, keepdims=True))
        accuracy = (len(hits) * (weights @ hits) + 0.5) / (len(hits) + 1)
        # Bisect, from scores that say next to nothing to scores that leave no doubt.
        gain, factor = 1.5 / (scores.std() or 1), 3.2
        for _ in range(10):
            confidence = weights @ softmax(gain * scores, axis=1).max(axis=1)
            gain, factor = gain * (factor if confidence < accuracy else 1 / factor), factor**0.5
        return Link(np.log(self.priors.clip(1e-30)), gain, partial(softmax, axis=1))


@dataclass(frozen=True)
class Ridge:
    """Ridge regression, with a penalty of `strength` times the columns for each row."""

    strength: float

    def fit(self, X: Array, targets: Array, weights: Array) -> Layer:
        weights = (weights / weights.sum()).astype(X.dtype)
        middle, level = weights @ X, weights @ targets
        centred = X - middle
        covariances = centred.T @ ((targets - level) * weights[:, None])
        matrix = _shrunk_solve(centred, weights, covariances, self.strength * X.shape[1] / len(X))
        return Layer(matrix, level - middle @ matrix, "linear")

    def balance(self, targets: Array, weights: Array) -> Array:
        return weights / weights.sum()

    def calibrate(self, scores: Array, targets: Array, weights: Array) -> Link:
        """Give each column the slope and the intercept that suit it best."""
        weights = self.balance(targets, weights)
        middle, level = weights @ scores, weights @ targets
        slopes = weights @ ((scores - middle) * (targets - level))
        slopes /= (weights @ (scores - middle) ** 2).clip(1e-30)
        slopes = slopes.clip(0.1)
        return Link(level - slopes * middle, slopes)


def _thresholds(means: Array, matrix: Array, errors: Array) -> Array:
    """Minus half of each centred mean's squared length, less what its `errors` add to that.

    In many columns, a mean of few rows lies far from every new row, so a rare class would
    seldom be chosen. And the more of the lengths is error, the less their differences mean.
    """
    lengths, n_classes = np.vecdot(means, matrix.T), len(means)
    total = float(np.vecdot(means, means).sum()) + 1e-30
    noise = errors * (lengths.sum() / total)
    # Of a mean's error, the share 2 / n_classes acts through the middle, not through its length.
    lengths = lengths - (1 - 2 / n_classes) * noise
    belief = 1 - _DISBELIEF * min(1, errors.sum() / total)
    return noise / n_classes - belief * lengths / 2


def _shrinkage(residuals: Array, within: float, means: Array) -> float:
    """More for many columns, for few rows, and for classes that barely differ."""
    n_rows, n_columns = residuals.shape
    faintness = _FAINT * within / (np.vecdot(means, means).mean() + 1e-30)
    by_size = max(min(1, (n_columns / n_rows) ** 0.5), n_columns / _DISTINCT_COLUMNS)
    return float(by_size * np.clip(faintness**0.5, 1, 3))


def _shrunk_solve(residuals: Array, weights: Array, signals: Array, shrinkage: float) -> Array:
    """Solve ``(C + D) @ result = signals``, with C the covariance of `residuals`, which it spoils.

    D is diagonal, and smallest for the columns whose signal is largest beside their variance.
    """
    weights = weights / weights.sum()
    residuals *= np.sqrt(weights).astype(residuals.dtype)[:, None]
    variances = np.einsum("ij,ij->j", residuals, residuals)
    strengths = np.mean(signals**2, axis=1)
    # Among many columns, some agree within a few rows by luck. They must not outweigh the rest.
    rows_per_output = 1 / float(weights @ weights) / signals.shape[1]
    doubt = _DOUBTED_ROWS / rows_per_output * min(1, len(signals) / _MANY_COLUMNS)
    floor = (_VARIANCE_FLOOR + doubt) * np.mean(variances + strengths)
    variances += floor + doubt * strengths + 1e-12
    relevance = strengths / variances
    relevance += _RELEVANCE_FLOOR * relevance.mean() + 1e-12
    gains = np.sqrt(relevance / relevance.mean() / variances)
    residuals *= gains
    signals = signals * gains[:, None]

    is_wide = len(residuals) < residuals.shape[1]
    products = residuals @ residuals.T if is_wide else residuals.T @ residuals
    products[np.diag_indices_from(products)] += (shrinkage := max(shrinkage, _LEAST_SHRINKAGE))
    factor = cho_factor(products.T, lower=True, overwrite_a=True, check_finite=False)
    solved = cho_solve(factor, residuals @ signals if is_wide else signals, check_finite=False)
    if is_wide:  # by Woodbury's identity
        solved = (signals - residuals.T @ solved) / np.float32(shrinkage)
    return solved * gains[:, None]
