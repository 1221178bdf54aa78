"""What an evaluation trains on, what it tests on, and what it compares."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from skae._utils.options import as_list
from skae._utils.typing import Array
from skae.datasets import Corpus
from skae.evaluation import Reading, usual_covariates
from skae.study._held_out import as_joined, join
from skae.study._reading import choose_sides, describe


@dataclass(frozen=True)
class Design:
    #: One to split into folds; or one to train on and one to test on.
    corpora: tuple[Corpus, ...]
    n_folds: int | None
    fold_column: str | None
    #: The covariates that the user named.
    named: list[str]
    unlabelled: Corpus | None = None
    reference: object = None
    positive: object = None
    #: What to tell the user of how those two were chosen.
    choices: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._folds()  # a wrong column fails before the long part
        self.corpora[-1].columns(self._covariate_names())

    @cached_property
    def rows(self) -> Corpus:
        """Those of both corpora."""
        return join(*self.corpora) if self.corpora[1:] else self.corpora[0]

    @property
    def covariates(self) -> pd.DataFrame:
        return self.rows.columns(self._covariate_names())

    @property
    def has_whole_recordings(self) -> bool:
        """A marked stretch is speech by the user's word. A whole recording may be declined."""
        return "start" not in self.rows.table

    def with_sides(self, is_rated: bool, reference: object, positive: object) -> Self:
        tested = self.rows.select(range(len(self.rows) - len(self.corpora[-1]), len(self.rows)))
        reference, positive, choices = choose_sides(tested, is_rated, reference, positive)
        return replace(self, reference=reference, positive=positive, choices=choices)

    def reading(self, is_rated: bool, features: list[str]) -> Reading:
        checked = list(self.corpora[-1].columns(self._covariate_names()))
        choices = self.choices | {"covariates": ", ".join(checked) or "none"}
        used = [*features, *checked, *as_list(self.fold_column)]
        return describe(self.corpora, is_rated, used, choices, self.reference)

    def arguments(self) -> dict[str, Any]:
        """For `evaluate` and `learning_curve`."""
        rows, more = self.rows, self.unlabelled
        found = {"speakers": rows.speakers, "categories": rows.categories, "cv": self._folds()}
        if not more:
            return found
        speakers = as_joined(more.table["speaker"], self.corpora[-1], rows)
        return found | {"X_unlabelled": more.paths, "unlabelled_speakers": speakers}

    def _folds(self) -> int | list[str] | Array | None:
        first, name = self.corpora[0], self.fold_column
        if self.corpora[1:]:
            return ["train"] * len(first) + ["test"] * len(self.corpora[1])
        if name is None:
            return self.n_folds
        column = first.columns([name])[name]
        if n_empty := column.isna().sum():
            raise ValueError(
                f"{first.name}: the column {name!r} of folds is empty in {n_empty} rows."
            )
        return column.to_numpy()

    def _covariate_names(self) -> list[str]:
        """The usual ones that the tested corpus has, and those that were named."""
        table = self.corpora[-1].table
        others = table.drop(columns=["label", "speaker", "category"], errors="ignore")
        usual = set(usual_covariates(others)) - {name.lower() for name in self.named}
        return [*sorted(usual), *self.named]
