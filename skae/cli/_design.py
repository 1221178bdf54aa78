"""The options of skae evaluate that say what is tested on what."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

import skae
from skae.cli._job import Job

if TYPE_CHECKING:
    import pandas as pd

    from skae._utils.typing import Array
    from skae.datasets import Corpus


@dataclass(frozen=True)
class Design:
    folds: int | None = None
    fold_column: str | None = None
    test: Path | None = None
    model: Path | None = None
    map_labels: Mapping[str, str] = field(default_factory=dict)
    other_speakers: bool = False
    covariates: Sequence[str] | None = None
    positive: str | None = None
    learning_curve: bool = False
    split_by_clip: bool = False

    def __post_init__(self) -> None:
        for rivals in (
            ("folds", "fold_column", "test"),
            ("model", "folds", "test"),
            ("model", "learning_curve"),
            ("split_by_clip", "learning_curve"),
        ):
            given = [f"--{name.replace('_', '-')}" for name in rivals if getattr(self, name)]
            if len(given) > 1:
                raise click.UsageError(f"Give {given[0]} or {given[1]}, not both.")

    def local_jobs(self, job: Job) -> int:
        """Workers on this machine are worth starting only if there are models for them to fit."""
        return 1 if job.scheduler or self.model else job.jobs

    def load(self, job: Job) -> list[Corpus]:
        """The corpus, and the one to test on if there is one, checked as far as is quick."""
        corpora = []
        for path in filter(None, (job.corpus, self.test)):
            # Of a folder and a sheet, the pattern is the folder's.
            pattern = job.pattern if path.is_dir() or not self.test else None
            corpora.append(corpus := replace(job, corpus=path, pattern=pattern).load_corpus())
            if corpus.speakers is None and not self.split_by_clip:
                raise ValueError(
                    f"{path}: a score for new speakers needs speaker ids. Add a column 'speaker', "
                    "or use --speaker-column or --pattern; or accept an inflated score with "
                    "--split-by-clip."
                )
        if len({corpus.has_recordings for corpus in corpora}) > 1:
            raise ValueError(f"{self.test}: both corpora must be recordings, or both tables.")
        if unknown := set(self.map_labels).difference(*(corpus.labels for corpus in corpora)):
            raise ValueError(f"--map-labels: no row has the label {min(unknown)!r}.")
        self.fold_plan(corpora), self.covariates_of(corpora[-1], corpora[-1])
        return [
            replace(x, table=x.table.replace({"label": dict(self.map_labels)})) for x in corpora
        ]

    def fold_plan(self, corpora: Sequence[Corpus]) -> int | list[str] | Array | None:
        if self.test:
            return ["train"] * len(corpora[0]) + ["test"] * len(corpora[1])
        if self.fold_column is None:
            return self.folds
        column = corpora[0].columns([self.fold_column])[self.fold_column]
        if column.isna().any():
            raise ValueError(
                f"{corpora[0].sheet}: the column {self.fold_column!r} of folds is empty in "
                f"{column.isna().sum()} rows."
            )
        return column.to_numpy()

    def covariates_of(self, corpus: Corpus, tested: Corpus) -> pd.DataFrame:
        """Those that were named, and the usual ones that the tested corpus has."""
        named = list(self.covariates or ())
        others = tested.table.drop(columns=["label", "speaker", "category"], errors="ignore")
        usual = set(skae.evaluation.usual_covariates(others)) - {x.lower() for x in named}
        return corpus.columns([*sorted(usual), *named])
