"""Intervals and p-values, with the speaker as the unit."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth
from scipy.special import stdtr, stdtrit

from skae._utils.typing import Array
from skae.evaluation._statistics.metrics import Estimate, Metric, RowMetric, group_sums

SIGNIFICANCE = 0.05
#: In cross-validation two speakers each help to predict the other, so their errors go together.
#: At chance that adds up to this share to the variance. It fades as the score nears 1.
_SHARED_TRAINING = 0.6
#: A lower limit is raised to at most this many standard errors above chance.
_NEAR_CHANCE = 0.25
_CHUNK_VALUES = 1 << 20

Interval = tuple[float, float]


@dataclass(frozen=True)
class Null:
    """Shuffled labels, the predictions that go with them, and the smallest p that they allow."""

    labels: Array
    #: None if the tested rows trained nothing: the real predictions then hold for every shuffle.
    predicted: Array | None
    smallest_p: float


@dataclass(frozen=True)
class Tested:
    metric: Metric
    score: float
    interval: Interval
    p_value: float


@dataclass(frozen=True)
class Difference:
    value: float
    interval: Interval
    #: Two-sided.
    p_value: float


@dataclass(frozen=True)
class Sample:
    """The rows that were tested, and how to score predictions of them."""

    metric: Metric
    truth: Array
    speakers: Array
    #: Whether tested rows also trained the models that predicted other rows.
    cross_validated: bool

    def select(self, rows: Array) -> "Sample":
        speakers = np.unique(self.speakers[rows], return_inverse=True)[1]
        return Sample(self.metric, self.truth[rows], speakers, self.cross_validated)

    def estimate(self, predicted: Array) -> Estimate:
        return self.metric.estimate(self.truth, predicted, self.speakers)

    def interval(self, estimate: Estimate) -> Interval:
        """The 95% interval of the score on other speakers like these."""
        reach = _student(estimate.freedom) * self.widening(estimate.value)
        return self.metric.limit(estimate, reach), self.metric.limit(estimate, -reach)

    def test(self, predicted: Array, null: Null) -> Tested:
        """Rank the score among those of the shuffles.

        The test is one-sided, so near chance the interval puts all of its 5% below. It then
        leaves chance out exactly when p is under 0.05, and still covers 95%.
        """
        metric, estimate = self.metric, self.estimate(predicted)
        distance = float(metric.distance(estimate))
        standing, others = float(metric.standing(estimate)), self._standings(predicted, null)
        p = max((1 + np.sum(others >= standing - 1e-9)) / (1 + len(others)), null.smallest_p)
        if distance <= 1e-9:
            # One answer for all rows scores the same whatever the labels.
            p = 1 if np.all(predicted == predicted[0]) else max(p, SIGNIFICANCE)
        p = float(round(p, 12))
        low, high = self.interval(estimate)
        if p >= SIGNIFICANCE:
            low = min(low, metric.chance)
        else:
            critical = np.sort(others)[1 - math.ceil(SIGNIFICANCE * (1 + len(others)) - 1e-9)]
            critical *= distance / standing
            low = max(low, metric.limit(estimate, max(critical, distance - _NEAR_CHANCE, 0)))
        return Tested(metric, float(estimate.value), (low, max(high, metric.chance)), p)

    def beside(self, predicted: Array, deciding: Tested) -> Tested:
        """The score and its interval, where another test decides. It claims no more than that."""
        low, high = self.interval(estimate := self.estimate(predicted))
        if deciding.p_value >= SIGNIFICANCE:
            low = min(low, self.metric.chance)
        interval = low, max(high, self.metric.chance)
        return Tested(self.metric, float(estimate.value), interval, deciding.p_value)

    def difference(self, first: Array, second: Array) -> Difference:
        """The score of some predictions less that of others, speaker by speaker.

        If `second` has several rows of predictions, their mean score counts.
        """
        one, other = self.estimate(first), self.estimate(np.atleast_2d(second))
        errors = one.errors - other.errors.mean(axis=0)
        errors *= self.widening((one.value + other.value.mean()) / 2)
        return _student_test(float(one.value - other.value.mean()), errors, one.freedom)

    def beyond(self, predicted: Array, known: Array) -> Difference:
        """The lead over chance that is left among rows that are alike in the columns `known`."""
        assert isinstance(self.metric, RowMetric)
        *tables, weights = self.metric.as_covariance(self.truth, predicted)
        root = np.sqrt(weights)[:, None]
        basis = orth(root * np.column_stack([np.ones(len(known)), known]), rcond=1e-9)
        first, second = (root * x - basis @ (basis.T @ (root * x)) for x in tables)
        count = self.speakers.max() + 1
        gains, shares = group_sums(
            np.stack([np.vecdot(first, second), weights]), self.speakers, count
        )
        value, estimate = float(gains.sum()), self.estimate(predicted)
        lost = math.sqrt(count / max(1, count - basis.shape[1]))
        errors = (gains - value * shares / shares.sum()) * lost * self.widening(estimate.value)
        return _student_test(value, errors, estimate.freedom)

    def widening(self, score: Array | float) -> float:
        """By what the standard error must be multiplied, since folds share training data."""
        weakness = min(1.0, float(1 - score) / (1 - self.metric.chance))
        return math.sqrt(1 + self.cross_validated * _SHARED_TRAINING * max(weakness, 0))

    def _standings(self, predicted: Array, null: Null) -> Array:
        fixed = np.broadcast_to(predicted, (len(null.labels), *predicted.shape))
        guesses = fixed if null.predicted is None else null.predicted
        step = max(1, _CHUNK_VALUES // len(self.truth))
        estimates = (
            self.metric.estimate(null.labels[at:][:step], guesses[at:][:step], self.speakers)
            for at in range(0, len(null.labels), step)
        )
        return np.concatenate([self.metric.standing(estimate) for estimate in estimates])


def _student_test(value: float, errors: Array, freedom: Array) -> Difference:
    error = float(np.linalg.norm(errors)) + 1e-12
    half = _student(freedom) * error
    p = 2 * stdtr(freedom, -abs(value) / error)
    return Difference(value, (value - half, value + half), float(p))


def _student(freedom: Array) -> float:
    return float(stdtrit(freedom, 1 - SIGNIFICANCE / 2))
