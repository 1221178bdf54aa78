"""Whether one group's labels are harder to hear than another's."""

import math

import numpy as np
import pandas as pd

from skae._utils.typing import Array
from skae.evaluation._result import Evaluation
from skae.evaluation._statistics.inference import Sample
from skae.evaluation._statistics.metrics import AverageRecall
from skae.evaluation._tables.groups import pairs_of

_COLUMNS = "speakers recall reference_speakers reference_recall difference low high".split()


def recall_by_group(result: Evaluation, groups: Array, reference: object = None) -> pd.DataFrame:
    """`groups` are those of the tested rows, and share no speaker."""
    assert result.classes is not None
    table, classes = result.predictions, pd.Index(result.classes)
    truth, predicted = (classes.get_indexer(table[name]) for name in ("label", "predicted"))
    in_folds = result.method["design"] == "cross-validation"
    sample = Sample(AverageRecall(len(classes)), truth, pd.factorize(table["speaker"])[0], in_folds)
    names, rows = [], []
    for pair in pairs_of(groups, reference):
        sides = [groups == group for group in pair]
        shared = np.intersect1d(*(truth[side] for side in sides))
        parts = [(name, truth == code) for code, name in enumerate(classes)]
        for name, part in [*parts, ("mean", np.isin(truth, shared))]:
            names.append(name)
            rows.append((*pair, *recall_gap(sample, predicted, part & sides[0], part & sides[1])))
    return pd.DataFrame(rows, pd.Index(names, name="label"), ["group", "reference", *_COLUMNS])


def recall_gap(sample: Sample, predicted: Array, one: Array, other: Array) -> tuple[float, ...]:
    """Newcombe's interval, from each side's own. It holds up where a recall is 0 or 1."""
    size, recall, below, above = _recall(sample, predicted, one)
    other_size, other_recall, other_below, other_above = _recall(sample, predicted, other)
    gap = recall - other_recall
    low, high = gap - math.hypot(below, other_above), gap + math.hypot(above, other_below)
    return size, recall, other_size, other_recall, gap, low, high


def _recall(sample: Sample, predicted: Array, rows: Array) -> tuple[int, float, float, float]:
    """The speakers, their recall, and how far its interval reaches below and above it."""
    if not rows.any():
        return 0, math.nan, math.nan, math.nan
    part = sample.select(rows)
    estimate, size = part.estimate(predicted[rows]), int(part.speakers.max() + 1)
    low, high = part.interval(estimate) if size > 1 else (math.nan, math.nan)
    recall = float(estimate.value)
    return size, recall, recall - low, high - recall
