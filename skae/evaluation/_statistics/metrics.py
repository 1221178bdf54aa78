"""The scores, each with its standard error over speakers.

Classes and speakers are indices from 0. `truth` and `predicted` may have a leading axis, so that
many shuffles are scored at once.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from skae._utils.typing import Array

#: A score near 0 or 1 shows almost no spread, which says little about the next speaker. So the
#: spread is drawn, with this weight, to that of speakers who are each all right or all wrong.
_DOUBT = 0.1


@dataclass(frozen=True)
class Estimate:
    """A score, and how far to trust it."""

    value: Array
    #: Each speaker's part in its error: their squares add up to its variance.
    errors: Array
    #: The standard error on the metric's own scale, as `distance` and `limit` take it.
    spread: Array
    #: Degrees of freedom: fewer than the speakers if some of them weigh more than others.
    freedom: Array
    #: Of an AUC: how many pairs of speakers were compared.
    pairs: Array | int = 0


class Metric(ABC):
    """A score that is `chance` for guessing and 1 for no mistake."""

    name: str
    chance: float

    @abstractmethod
    def estimate(self, truth: Array, predicted: Array, speakers: Array) -> Estimate: ...

    @abstractmethod
    def distance(self, estimate: Estimate) -> Array:
        """By how many standard errors the score is above chance."""

    def standing(self, estimate: Estimate) -> Array:
        """What a test ranks among the shuffles. It has the sign of `distance`."""
        return self.distance(estimate)

    @abstractmethod
    def limit(self, estimate: Estimate, distance: float) -> float:
        """The true score that the estimate would be `distance` standard errors above."""


class _Share(Metric):
    """A share of successes. Limits are Wilson's, for as many trials as the speakers are worth."""

    def distance(self, estimate: Estimate) -> Array:
        at_chance = estimate.spread * np.sqrt(self.chance * (1 - self.chance))
        return (estimate.value - self.chance) / at_chance

    def limit(self, estimate: Estimate, distance: float) -> float:
        share, step = estimate.value, distance * estimate.spread
        half = step * np.sqrt(share * (1 - share) + step**2 / 4)
        return float(np.clip((share + step**2 / 2 - half) / (1 + step**2), 0, 1))

    @staticmethod
    def _mean_of_means(sums: Array, counts: Array, per_class: float, tosses: int = 1) -> Estimate:
        """From tables of speakers by classes.

        `per_class` weighs a class in the error. A row is as steady as the mean of so many
        `tosses` of a coin: one for a hit or miss, and three for a rank.
        """
        sizes = counts.sum(axis=-2, keepdims=True).clip(1)
        means, shares = sums.sum(axis=-2, keepdims=True) / sizes, counts / sizes
        value = means.sum(axis=(-2, -1)) / counts.any(axis=-2).sum(axis=-1)
        # A speaker pulls the mean towards themselves, and so hides a part of their own error.
        residuals = (sums - counts * means) / sizes / np.sqrt((1 - shares).clip(1e-9))
        errors, weights = per_class * residuals.sum(axis=-1), per_class * shares

        if_cells_count_once = (weights**2).sum(axis=(-2, -1)) / tosses
        if_clips_count_once = (per_class * weights / sizes).sum(axis=(-2, -1)) / tosses
        doubt = _DOUBT * if_cells_count_once
        per_trial = ((errors**2).sum(axis=-1) + doubt * if_cells_count_once) / (
            value * (1 - value) + doubt
        )
        # Speakers' errors may happen to agree. Too good an agreement is not believed.
        spread = np.sqrt(np.maximum(per_trial, if_clips_count_once / 2))
        # What is assumed of the spread counts as one more speaker.
        return Estimate(value, errors, spread, 1 + _freedom((weights**2).sum(axis=-1)))


class AverageRecall(_Share):
    """Unweighted average recall: the mean, over the classes, of the share labelled rightly."""

    name = "UAR"

    def __init__(self, n_classes: int) -> None:
        self.n_classes, self.chance = n_classes, 1 / n_classes

    def estimate(self, truth: Array, predicted: Array, speakers: Array) -> Estimate:
        hits, counts = _by_cell(truth == predicted, truth, speakers, self.n_classes)
        return self._mean_of_means(hits, counts, 1 / counts.any(axis=-2).sum(axis=-1).max())

    def as_covariance(self, truth: Array, predicted: Array) -> tuple[Array, Array, Array]:
        """Two tables and weights of rows, whose covariance is the score less chance."""
        classes = np.arange(self.n_classes)
        weights = self.chance / np.bincount(truth)[truth]
        return truth[:, None] == classes, predicted[:, None] == classes, weights


class AreaUnderCurve(_Share):
    """How often a member of a class outranks a non-member, in the mean over the classes.

    `predicted` has a last axis of classes. A speaker has one row in each of the `folds` that held
    them out, and only rows of one fold are compared. The error is DeLong's.
    """

    name, chance = "AUC", 0.5

    def __init__(self, folds: Array | int = 0) -> None:
        self.folds = folds

    def estimate(self, truth: Array, predicted: Array, speakers: Array) -> Estimate:
        each = [
            self._one_against_rest(truth == k, predicted[..., k], speakers)
            for k in range(predicted.shape[-1])
        ]
        value, errors, spread, freedom, pairs = (
            np.mean([getattr(one, name) for one in each], axis=0)
            for name in ("value", "errors", "spread", "freedom", "pairs")
        )
        # The classes' errors partly cancel.
        separately = np.mean([np.linalg.norm(one.errors, axis=-1) for one in each], axis=0)
        together = (np.linalg.norm(errors, axis=-1) + 1e-9) / (separately + 1e-9)
        return Estimate(value, errors, spread * together, freedom, pairs)

    def standing(self, estimate: Estimate) -> Array:
        """The lead over chance, had there been one more pair ranked rightly and one wrongly.

        The folds suit the real labels, so a shuffle has fewer pairs to compare. In its own
        standard errors it would seem too near to chance, and as it is, too often perfect.
        """
        return (estimate.value - self.chance) * estimate.pairs / (estimate.pairs + 2)

    def wins(self, member: Array, scores: Array, speakers: Array) -> tuple[Array, Array]:
        """The pairs that a speaker is ranked rightly in, and all their pairs; by membership."""
        from scipy.stats import rankdata

        member, scores, folds = np.broadcast_arrays(member, scores, self.folds)
        cells, size = 2 * folds + member, member.shape[-1]
        counts = group_sums(np.ones(cells.shape), cells, 2 * folds.max() + 2)
        others = np.take_along_axis(counts, cells ^ 1, axis=-1)
        ranks = rankdata(scores, axis=-1)
        in_fold, in_cell = (rankdata(x * size + ranks, axis=-1) for x in (folds, cells))
        # A rank among all, less the rank within one's own group, counts the others below.
        below = in_fold - in_cell + member * others
        wins = np.where(member, below, others - below)
        tables = (_by_cell(x, member.astype(int), speakers, 2)[0] for x in (wins, others))
        return next(tables), next(tables)

    def _one_against_rest(self, member: Array, scores: Array, speakers: Array) -> Estimate:
        wins, pairs = self.wins(member, scores, speakers)
        # A shuffle may leave no pair to compare, which counts as all ties.
        none = ~pairs.any(axis=-2, keepdims=True)
        wins, pairs = wins + none / 2, pairs + none
        # A speaker is one trial on average, however many pairs they are in.
        scale = (pairs > 0).sum(axis=-2, keepdims=True) / pairs.sum(axis=-2, keepdims=True)
        estimate = self._mean_of_means(wins * scale, pairs * scale, 1, tosses=3)
        return replace(estimate, pairs=pairs[..., 1].sum(axis=-1))


class Concordance(Metric):
    """Lin's concordance correlation. Limits are on Fisher's scale, with a jackknife's error."""

    name, chance = "CCC", 0.0

    def estimate(self, truth: Array, predicted: Array, speakers: Array) -> Estimate:
        centre, unit = truth.mean(dtype=float), truth.std(dtype=float) or 1
        x, y = np.broadcast_arrays((truth - centre) / unit, (predicted - centre) / unit)
        terms = np.stack([np.ones_like(x), x, y, x * y, x**2 + y**2])
        sums = group_sums(terms, speakers, speakers.max() + 1)
        total = sums.sum(axis=-1, keepdims=True)
        value, without = self._of_sums(total)[..., 0], self._of_sums(total - sums)
        spread = np.linalg.norm(_jackknife(_fisher(without)), axis=-1).clip(1e-9)
        if not speakers.any():  # one speaker says nothing about the next
            spread = np.full_like(spread, 1e9)
        # Three less than the speakers, as Fisher's scale has for any correlation.
        freedom = np.maximum(1, _freedom(sums[0] ** 2) - 2)
        return Estimate(value, _jackknife(without), spread, freedom)

    def distance(self, estimate: Estimate) -> Array:
        return _fisher(estimate.value) / estimate.spread

    def limit(self, estimate: Estimate, distance: float) -> float:
        return float(np.tanh(_fisher(estimate.value) - distance * estimate.spread))

    def as_covariance(self, truth: Array, predicted: Array) -> tuple[Array, Array, Array]:
        """Two tables and weights of rows, whose covariance is the score."""
        total = truth.var() + predicted.var() + (truth.mean() - predicted.mean()) ** 2
        return truth[:, None], predicted[:, None], np.full(len(truth), 2 / len(truth) / total)

    @staticmethod
    def _of_sums(sums: Array) -> Array:
        x, y, product, squares = sums[1:] / sums[0].clip(1)
        # Rounding makes constant predictions score 0 exactly.
        return np.round(2 * (product - x * y) / (squares - 2 * x * y).clip(1e-12), 12)


#: What scores a prediction for each row.
RowMetric = AverageRecall | Concordance


def calibration_error(truth: Array, probabilities: Array, n_bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over equal bins of confidence."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == truth)
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return float(np.abs(np.bincount(bins, gaps)).sum() / len(truth))


def group_sums(values: Array, groups: Array, n_groups: int) -> Array:
    """The sum of each group along the last axis."""
    values, groups = np.broadcast_arrays(values, groups)
    *leading, length = values.shape
    starts = n_groups * np.arange(values.size // length)
    slots = starts[:, None] + groups.reshape(-1, length)
    sums = np.bincount(slots.ravel(), values.ravel(), len(starts) * n_groups)
    return sums.reshape(*leading, n_groups)


def group_means(values: Array, groups: Array) -> Array:
    return group_sums(values, groups, groups.max() + 1) / np.bincount(groups)


def _by_cell(values: Array, truth: Array, speakers: Array, n_classes: int) -> tuple[Array, Array]:
    """Sums and counts, as tables of speakers by classes."""
    cells, n_cells = speakers * n_classes + truth, (speakers.max() + 1) * n_classes
    sums, counts = (group_sums(x, cells, n_cells) for x in (values, np.ones(values.shape)))
    shape = (*sums.shape[:-1], -1, n_classes)
    return sums.reshape(shape), counts.reshape(shape)


def _freedom(variances: Array) -> Array:
    """Satterthwaite's rule, from the variance that the design gives each speaker."""
    return np.maximum(1, variances.sum(axis=-1) ** 2 / (variances**2).sum(axis=-1) - 1)


def _jackknife(without: Array) -> Array:
    count = without.shape[-1]
    return (without.mean(axis=-1, keepdims=True) - without) * np.sqrt((count - 1) / count)


def _fisher(correlation: Array) -> Array:
    return np.arctanh(np.clip(correlation, -1 + 1e-12, 1 - 1e-12))
