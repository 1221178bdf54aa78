"""Whether something other than the speech gives the label away."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from skae._utils.typing import Array
from skae._utils.wording import score_text
from skae.evaluation._checks.covariates import MOST_CODES
from skae.evaluation._checks.finding import Finding
from skae.evaluation._predict.folds import Folds, speaker_folds
from skae.evaluation._predict.numbers import standardise
from skae.evaluation._statistics.inference import SIGNIFICANCE, Null, Sample, Tested
from skae.evaluation._statistics.ridge import ridge_in_folds
from skae.evaluation._statistics.shuffles import Shuffles

#: A score this far above chance could explain a result.
_WORTH_TELLING = 0.1
#: With this share of the model's lead, what the model seems to add may be a rough adjustment's.
_NEARLY_AS_WELL = 0.8
_MOST_SUBGROUPS = 12
_FOLDS = 10
_RIDGE = 0.01
_TOGETHER = "all together"


@dataclass(frozen=True)
class Confounds:
    """Predicts the tested rows' labels from other columns, in folds among those rows."""

    sample: Sample
    shuffles: Shuffles

    @cached_property
    def _folds(self) -> Folds:
        """What counts is whether a confound is at work where the model was tested."""
        truth, speakers = self.sample.truth, self.sample.speakers
        return speaker_folds(truth, speakers, _FOLDS) if speakers.any() else []

    def check_conditions(self, conditions: Mapping[str, pd.DataFrame]) -> Iterator[Finding]:
        # Nobody chose to test these, so they must clear a higher bar than a covariate.
        level = max(0.01, 1 / (1 + len(self.shuffles.labels)))
        for name, table in conditions.items():
            if table.nunique().max() > 1:
                alone = self._alone(standardise(table, table)[0])
                if alone.p_value <= level and self._is_telling(alone):
                    yield Finding(
                        "conditions",
                        f"{self._told_from(name, alone)} The model may be hearing how the clips "
                        "were recorded or cut, rather than how they were spoken.",
                    )

    def covariates(
        self, table: pd.DataFrame, predicted: Array
    ) -> tuple[pd.DataFrame, list[Finding]]:
        """What each predicts alone and what the model adds to it, and the findings."""
        known = {name: _as_columns(column) for name, column in table.items()}
        if len(known) > 1:
            known[_TOGETHER] = np.hstack(list(known.values()))
        rows = {}
        findings: list[Finding] = []
        for name, columns in known.items():
            alone, added = self._alone(columns), self.sample.beyond(predicted, columns)
            # Below chance is an artefact of leaving speakers out, and means only "nothing".
            score = max(alone.score, self.sample.metric.chance)
            rows[name] = score, alone.p_value, added.value, *added.interval
            is_news = name != _TOGETHER or not findings
            if is_news and alone.p_value < SIGNIFICANCE and self._is_telling(alone):
                what = "the covariates" if name == _TOGETHER else str(name)
                findings.append(self._finding(what, alone, predicted, added.interval[0] > 0))
        headers = ["alone", "p_value", "added", "low", "high"]
        return pd.DataFrame(rows.values(), list(rows), headers, dtype=float), findings

    def _finding(self, name: str, alone: Tested, predicted: Array, adds: bool) -> Finding:
        among, chance = f"Among clips that are alike in {name}, the model", alone.metric.chance
        lead = self.sample.estimate(predicted).value - chance
        if not adds:
            outlook = f"{among} is not shown to beat chance, so that may be all it has learnt."
        elif alone.score - chance >= _NEARLY_AS_WELL * lead:
            outlook = "The model does little better, if at all, so that may be all it has learnt."
        else:
            outlook = f"{among} is still above chance, so that explains only part of its score."
        return Finding("covariate", f"{self._told_from(name, alone)} {outlook}")

    def _alone(self, columns: Array) -> Tested:
        """The model that is scored is the one that is fitted to the shuffles: an exact test."""
        labels = np.vstack(
            [self.sample.truth.astype(self.shuffles.labels.dtype), self.shuffles.labels]
        )
        predicted = ridge_in_folds(columns, labels, self._folds, _RIDGE)
        null = Null(labels[1:], predicted[1:], self.shuffles.smallest_p(refitted=True))
        return self.sample.test(predicted[0], null)

    def _is_telling(self, alone: Tested) -> bool:
        return alone.score - self.sample.metric.chance > _WORTH_TELLING

    def _told_from(self, name: str, alone: Tested) -> str:
        metric = self.sample.metric
        return (
            f"The label can be told from {name} alone, with a {metric.name} of "
            f"{score_text(alone.score, metric.name)} where guessing gives "
            f"{score_text(metric.chance, metric.name)}."
        )


def subgroups(sample: Sample, table: pd.DataFrame, predicted: Array) -> pd.DataFrame:
    """The score among the rows of each value of each covariate, or of its commonest values."""
    rows = []
    for name, column in table.items():
        groups = _levels(column)
        common = groups.value_counts().index[:_MOST_SUBGROUPS]
        for level in (level for level in groups.cat.categories if level in common):
            if (members := (groups == level).to_numpy()).any():
                part = sample.select(members)
                estimate = part.estimate(predicted[members])
                size = int(part.speakers.max() + 1), int(members.sum())
                rows.append((name, level, *size, float(estimate.value), *part.interval(estimate)))
    score = sample.metric.name.lower()
    columns = ["covariate", "value", "speakers", "clips", score, "low", "high"]
    return pd.DataFrame(rows, columns=columns)


def _is_measure(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > MOST_CODES


def _levels(column: pd.Series) -> pd.Series:
    """Text for each row: its value, or for a measure the range of its third."""
    if _is_measure(column):
        thirds = column.groupby(pd.qcut(column, 3, labels=False, duplicates="drop"))
        lows, highs = thirds.transform("min"), thirds.transform("max")
        texts = [f"{low:g} to {high:g}" for low, high in zip(lows, highs, strict=True)]
        order = np.argsort(column.to_numpy(float, na_value=np.nan))
    else:
        texts = [f"{x:g}" if isinstance(x, float) else str(x).strip().casefold() for x in column]
        order = np.argsort(texts)
    levels = np.where(column.isna(), "unknown", texts)
    return pd.Series(pd.Categorical(levels, pd.unique(levels[order])))


def _as_columns(column: pd.Series) -> Array:
    table = pd.DataFrame({"level": _levels(column)})
    if _is_measure(column):
        table["measure"] = column.to_numpy(float, na_value=np.nan)
    return standardise(table, table)[0]
