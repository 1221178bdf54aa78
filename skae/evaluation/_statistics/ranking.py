"""The area under the ROC curve, among speakers whom one model held out together.

Two models' scores cannot be compared. Each leans against those whom it left out: their label was
rarer in its training, and their voices did not pull its weights their way.
"""

from dataclasses import dataclass

import numpy as np

from skae._utils.typing import Array
from skae.evaluation._statistics.inference import Null, Sample, Tested
from skae.evaluation._statistics.metrics import AreaUnderCurve, group_means

#: False alarms and sensitivity.
Curve = tuple[Array, Array]


@dataclass(frozen=True)
class Ranking:
    tested: Tested
    #: For each class, against the rest.
    curves: list[Curve]


def rank_speakers(sample: Sample, folds: Array, evidence: Array, null: Null) -> Ranking:
    """`sample` has a row once for each of the `folds` that held it out.

    `evidence` is classes by rows, as is each of the null's predictions.
    """
    keys = folds * (sample.speakers.max() + 1) + sample.speakers
    _, first, entries = np.unique(keys, return_index=True, return_inverse=True)

    def pooled(values: Array) -> Array:
        # Rounding keeps the mean of equal values from depending on how many there are.
        digits, exponents = np.frexp(group_means(values, entries))
        return np.ldexp(digits.round(12), exponents).swapaxes(-1, -2)

    metric, scores = AreaUnderCurve(folds[first]), pooled(evidence)
    ranked = Sample(metric, sample.truth[first], sample.speakers[first], sample.cross_validated)
    guesses = None if null.predicted is None else np.array([pooled(x) for x in null.predicted])
    # A coin ranks a few pairs rightly this often, however many shuffles there are.
    smallest_p = max(null.smallest_p, 0.5 ** float(ranked.estimate(scores).pairs))
    tested = ranked.test(scores, Null(null.labels[:, first], guesses, smallest_p))
    tables = (
        metric.wins(ranked.truth == k, column, ranked.speakers) for k, column in enumerate(scores.T)
    )
    return Ranking(tested, [_curve(wins[:, 1], pairs[:, 1]) for wins, pairs in tables])


def _curve(wins: Array, pairs: Array) -> Curve:
    """A member is found at the share of false alarms that outranked them. Its area is the AUC."""
    wins, pairs = wins[pairs > 0], pairs[pairs > 0]
    order = np.argsort(alarms := 1 - wins / pairs)
    found = np.r_[0, np.cumsum(pairs[order]) / pairs.sum()]
    return np.r_[0, np.repeat(alarms[order], 2), 1], np.repeat(found, 2)
