"""What a fold is given, and what it gives back."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from skae._utils.typing import Array, Matrix
from skae.audio import Measurements
from skae.evaluation._predict.description import Step
from skae.evaluation._predict.importance import Families
from skae.evaluation._statistics.metrics import AverageRecall, Concordance, RowMetric


@dataclass(frozen=True)
class Target:
    """Each row's label or rating."""

    values: Array
    #: The labels that are scored, sorted. None for ratings.
    classes: Array | None

    @property
    def codes(self) -> Array:
        return self.encode(self.values)

    @property
    def metric(self) -> RowMetric:
        return Concordance() if self.classes is None else AverageRecall(len(self.classes))

    def encode(self, values: Array) -> Array:
        """Ratings as floats. Labels as positions in `classes`, and -1 for any other."""
        if self.classes is None:
            return np.ravel(values).astype(float)
        return pd.Index(self.classes).get_indexer(np.ravel(values))

    def decode(self, codes: Array) -> Array:
        return codes if self.classes is None else self.classes[codes]


@dataclass(frozen=True)
class Unlabelled:
    """Rows that a fold may learn from, unless their voice is one that it tests."""

    X: Matrix
    #: Each row's speaker, as a number.
    voices: Array
    #: Pairs of such a voice and a unit of the task that is, or may be, the same person.
    ties: Array

    def allowed(self, tested_units: Array) -> Array:
        barred = self.ties[np.isin(self.ties[:, 1], tested_units), 0]
        return np.flatnonzero(~np.isin(self.voices, barred))


@dataclass(frozen=True)
class Task:
    """A model, its input, and what it is to predict: "label", and perhaps "category"."""

    model: BaseEstimator
    X: Matrix
    targets: Mapping[str, Target]
    #: Each row's speaker, or the row itself where speakers are ignored.
    units: Array
    seed: int
    measurements: Measurements
    #: Features for the baselines, in case even the model's last step takes recordings.
    features: Matrix | None = None
    baselines: bool = False
    #: By target: shuffled codes of all rows, to which a ridge model is fitted.
    shuffles: Mapping[str, Array] = field(default_factory=dict)
    #: The targets for which that model gives a score for each class, rather than labels.
    ranked: Collection[str] = ()
    importance: Families = False
    unlabelled: Unlabelled | None = None


@dataclass
class Predictions:
    """Of one target. The last axis of every array is the tested rows."""

    values: Array
    probabilities: Array | None = None
    #: By class, like the probabilities, for ranking: every classifier has these.
    evidence: Array | None = None
    #: What the ridge model predicted after each shuffle of the labels.
    shuffled: Array | None = None
    baselines: dict[str, Array] = field(default_factory=dict)
    #: By the family of features that was replaced.
    without: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """What one fold gave, or all of them together."""

    predictions: dict[str, Predictions]
    warnings: list[str]
    #: What a search chose, fold by fold.
    chosen: list[dict[str, object]]
    #: The steps that were fitted, fold by fold.
    steps: list[list[Step]]
    #: The first fold's model, and its test rows as they reached the last step.
    model: BaseEstimator | None
    rows: Matrix | None
