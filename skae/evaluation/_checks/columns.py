"""Whether a table's own columns, or the order of its rows, give the label away.

A column is judged by what it holds. A strong measurement is no doubt while others agree with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import betainc
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from skae._utils.typing import Array
from skae._utils.wording import score_text, some_of
from skae.evaluation._checks.finding import Finding
from skae.evaluation._predict.baselines import fit_linear
from skae.evaluation._predict.folds import Folds, speaker_folds
from skae.evaluation._predict.numbers import standardise
from skae.evaluation._statistics.inference import SIGNIFICANCE, Sample
from skae.evaluation._statistics.metrics import group_means
from skae.evaluation._statistics.ridge import ridge_in_folds

#: Shares of the way from guessing to no mistake.
_ALL, _NEARLY_ALL, _HALF = 0.95, 0.85, 0.5
_WIDEST_ITEM = 10
#: How closely the features must follow the order of the rows, among rows of one label.
_DRIFT = 0.6
_SUSPECTS = 3
_FOLDS = 5
_RIDGE = 0.1
_MOST_ROWS = 2000


def check_columns(sample: Sample, table: pd.DataFrame) -> Iterator[Finding]:
    """`table` holds the numbers of the tested rows, in the order that they were given."""
    rows = np.sort(np.random.default_rng(0).permutation(len(table))[:_MOST_ROWS])
    sample, table = sample.select(rows), table.iloc[rows]
    table = table.loc[:, (table.max() > table.min()).to_numpy()]
    if table.shape[1] and sample.speakers.max() >= _FOLDS and np.ptp(sample.truth):
        columns = _Columns(sample, table)
        yield from list(columns.check_order()) or columns.check_giveaways()


def are_items(table: pd.DataFrame) -> Array:
    """Which columns hold a few whole numbers, as the answers to a questionnaire do."""
    return _are_whole(table) & (table.max() - table.min() <= _WIDEST_ITEM).to_numpy()


def _are_whole(table: pd.DataFrame) -> Array:
    numbers = table.fillna(0).to_numpy()
    return (numbers == numbers.round()).all(axis=0)


@dataclass(frozen=True)
class _Columns:
    sample: Sample
    table: pd.DataFrame

    def check_giveaways(self) -> Iterator[Finding]:
        """Try each of the strongest columns alone, and then all that were not measured."""
        order = self._strongest_first
        telling = order[self._is_no_luck(self._shares[order], len(order))]
        suspects = [*telling[:_SUSPECTS], *telling[self._is_noted[telling]][:_SUSPECTS]]
        found = [at for at in dict.fromkeys(suspects) if self._gives_away(np.array([at]))]
        if found:
            others = f" So can {self._names(found[1:])}." if found[1:] else ""
            yield self._finding(f"the column {self._names(found[:1])}", found[:1], others)
            return
        noted = order[self._is_noted[order]]
        # Indicators of one category add up to 1, and are no questionnaire.
        is_scale = len(noted) > 1 and self.table.iloc[:, noted].sum(axis=1).nunique() > 1
        if is_scale and self._gives_away(noted):
            predicted = self._predict(noted)
            if self.sample.interval(self.sample.estimate(predicted))[0] > self.sample.metric.chance:
                yield self._finding(f"the columns {self._names(noted)}", noted, "")

    def check_order(self) -> Iterator[Finding]:
        """Rows are often sorted by label. That is a doubt only if the features drift as well."""
        position = np.arange(len(self.table), dtype=float)[:, None]
        within = self._within_labels(position)[:, 0]
        if not 0.01 < within.var() / position.var() < 0.8:
            return
        (together,) = ridge_in_folds(self._numbers, position.T, self._folds, _RIDGE)
        clocks = np.column_stack([self._numbers, together])
        left = self._within_labels(clocks)
        drifts = (within @ left) ** 2 / (within @ within * np.vecdot(left.T, left.T) + 1e-12)
        # The drift within the labels must account for most of the step from one to the next.
        slopes = within @ left / (within @ within)
        overall = np.polyfit(position[:, 0], clocks, 1)[0]
        follows = (drifts > _DRIFT**2) & self._is_no_luck(drifts, len(drifts))
        follows &= (slopes * overall > 0) & (np.abs(slopes) > _HALF * np.abs(overall))
        if follows.any():
            order = np.argsort(-drifts[:-1], kind="stable")
            names = self._names(order[: max(1, np.sum(drifts[:-1] > _DRIFT**2))])
            yield Finding(
                "row-order",
                "The label goes with the order of the rows, and so do the features, even among "
                f"rows of one label: above all {names}. The model may be reading a running number, "
                "a date or a drift in the equipment. Leave such columns out.",
            )

    def _gives_away(self, columns: Array) -> bool:
        lead, is_noted = self._lead(columns), self._is_noted[columns].all()
        # What varies among a speaker's clips was measured, and may well tell classes apart.
        is_measured = self._has_repeats and not (is_noted or self._is_rated)
        is_strong = lead >= (_ALL if is_measured else _NEARLY_ALL)
        # No voice gives a rating so exactly, and a measurement is seldom a whole number.
        if is_strong and (is_noted or self._is_rated or self._is_whole[columns].all()):
            return True
        rest = self._strongest_first[~np.isin(self._strongest_first, columns)]
        if not (len(rest) and (is_strong or (is_noted and lead >= _HALF))):
            return False
        return max(self._lead(rest), self._lead(rest[:1])) < lead / 2

    def _finding(self, what: str, columns: Array | list[int], others: str) -> Finding:
        metric, score = self.sample.metric, self._score(np.asarray(columns))
        return Finding(
            "column",
            f"The label can be told from {what} alone, with a {metric.name} of "
            f"{score_text(score, metric.name)} where guessing gives "
            f"{score_text(metric.chance, metric.name)}.{others} If that is a questionnaire, a "
            "second outcome or an id, the score says nothing about the voice: leave it out.",
        )

    def _lead(self, columns: Array) -> float:
        chance = self.sample.metric.chance
        return (self._score(columns) - chance) / (1 - chance)

    def _score(self, columns: Array) -> float:
        return float(self.sample.estimate(self._predict(columns)).value)

    def _predict(self, columns: Array) -> Array:
        rows, truth = self._numbers[:, columns], self.sample.truth
        if self._is_rated:
            return ridge_in_folds(rows, truth[None], self._folds, _RIDGE)[0]
        if len(columns) == 1:  # cut-offs, as a clinic sets them
            leaves = len(np.unique(truth))
            tree = DecisionTreeClassifier(max_leaf_nodes=leaves, class_weight="balanced")
            return cross_val_predict(tree, rows, truth, cv=self._folds)
        predicted = np.empty_like(truth)
        for train, test in self._folds:
            predicted[test] = fit_linear(rows[train], truth[train], rows[test])
        return predicted

    def _within_labels(self, values: Array) -> Array:
        """What is left of each column when the label has explained what it can."""
        truth = self.sample.truth
        if self._is_rated:
            slope, intercept = np.polyfit(truth, values, 1)
            return values - truth[:, None] * slope - intercept
        classes = np.unique(truth, return_inverse=True)[1]
        return values - group_means(values.T, classes).T[classes]

    def _is_no_luck(self, shares: Array, n_tried: int) -> Array:
        """An F-test of shares of variance. A speaker's rows of one label count once."""
        truth = self.sample.truth
        size = len(np.unique(np.column_stack([self.sample.speakers, truth]), axis=0))
        used = 1 if self._is_rated else len(np.unique(truth)) - 1
        p = betainc(max(1, size - used - 1) / 2, used / 2, (1 - shares).clip(0, 1))
        return p * n_tried < SIGNIFICANCE

    def _names(self, columns: Array | list[int]) -> str:
        return some_of([repr(name) for name in self.table.columns[columns].tolist()])

    @property
    def _is_rated(self) -> bool:
        return self.sample.truth.dtype.kind == "f"

    @cached_property
    def _numbers(self) -> Array:
        return standardise(self.table, self.table.iloc[:0])[0]

    @cached_property
    def _shares(self) -> Array:
        """Of each column's variance, what the label explains."""
        return 1 - self._within_labels(self._numbers).var(axis=0) / self._numbers.var(axis=0).clip(
            1e-12
        )

    @cached_property
    def _strongest_first(self) -> Array:
        return np.argsort(-self._shares, kind="stable")

    @cached_property
    def _has_repeats(self) -> bool:
        return bool(np.median(np.bincount(self.sample.speakers)) > 1)

    @cached_property
    def _folds(self) -> Folds:
        return speaker_folds(self.sample.truth, self.sample.speakers, _FOLDS)

    @cached_property
    def _is_whole(self) -> Array:
        return _are_whole(self.table)

    @cached_property
    def _is_noted(self) -> Array:
        """Which look noted down rather than measured: items, and facts about the speaker."""
        speakers = self.table.groupby(self.sample.speakers)
        never_varies = ~(speakers.max() > speakers.min()).any().to_numpy()
        return are_items(self.table) | (never_varies & self._has_repeats)
