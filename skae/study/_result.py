"""What the evaluation of a corpus gives, and the files that hold it."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

import skae
from skae._utils.tables import format_table
from skae.datasets import Corpus
from skae.evaluation import Evaluation, Reading, Tables


@dataclass(frozen=True, repr=False, eq=False)
class CorpusEvaluation:
    """What :func:`evaluate_corpus` found. Print it for the verdict of each stage.

    Attributes
    ----------
    evaluation : Evaluation
        The scores, their uncertainty, the baselines and the findings.
    corpus : Corpus
        The rows that were used: those of a second corpus follow those of the first.
    learning_curve : DataFrame or None
        From :func:`skae.evaluation.learning_curve`, if it was asked for.
    skipped : list of str
        Each recording that was left out, with its fault.
    title : str
        Follows "Evaluation of" in the report's heading.
    tables : Tables
        Who took part, and how the groups differ: see :func:`skae.evaluation.make_tables`.
    reading : Reading
        The size of each group, and what the columns were taken for.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae.datasets import Corpus
    >>> from skae.study import evaluate_corpus
    >>> table = load_iris(as_frame=True).frame.rename(columns={"target": "label"})
    >>> corpus = Corpus(table.assign(speaker=table.index % 10).astype(str))
    >>> list(evaluate_corpus(corpus, folds=2).predictions)[:5]
    ['row', 'speaker', 'fold', 'label', 'predicted']
    """

    evaluation: Evaluation
    corpus: Corpus
    learning_curve: pd.DataFrame | None
    skipped: list[str]
    title: str
    tables: Tables
    reading: Reading

    @property
    def predictions(self) -> pd.DataFrame:
        """Each tested row's file or number, fold, label, prediction and probabilities."""
        table = self.evaluation.predictions.drop(columns="recording")
        if self.corpus.has_recordings:
            where = self.corpus.table.filter(["path", "start", "end", "channel"])
        else:
            where = pd.DataFrame({"row": self.corpus.table.index + 1})
        table = where.iloc[table.index].set_axis(table.index).join(table)
        if self.evaluation.category is None:
            return table
        first = self.evaluation.category.predictions.drop(columns=["recording", "speaker", "fold"])
        names = {"label": "category", "predicted": "predicted_category"}
        return table.join(first.rename(columns=lambda x: names.get(x, f"p_category_{x[2:]}")))

    def files(
        self,
        folder: str | os.PathLike[str],
        *,
        synthetic: bool = False,
        all_figures: bool = False,
        n_jobs: int | None = None,
    ) -> dict[Path, bytes]:
        """Draw the report, and return what :func:`evaluate_corpus` would write.

        Parameters
        ----------
        folder : str or Path
            Where the files would go.
        synthetic, all_figures, n_jobs
            As in :func:`skae.report.make_report`.

        Returns
        -------
        dict of Path to bytes
            ``predictions.csv``, ``results.json``, ``report.html``, the figures and the tables.
        """
        curve = self.learning_curve
        report = skae.report.make_report(
            self.evaluation,
            self.title,
            tables=self.tables,
            reading=self.reading,
            learning_curve=curve,
            skipped=self.skipped,
            synthetic=synthetic,
            all_figures=all_figures,
            n_jobs=n_jobs,
        )
        counts = self.reading.counts.reset_index(names="group")
        summary = self.evaluation.to_dict() | {
            "learning_curve": None if curve is None else curve.reset_index().to_dict("records"),
            "reading": {"counts": counts.to_dict("records"), **self.reading.choices},
            "skipped": self.skipped,
            "versions": report.versions,
        }
        return {
            Path(folder, "predictions.csv"): format_table(self.predictions),
            Path(folder, "results.json"): json.dumps(summary, indent=2).encode(),
        } | report.files(folder)

    @staticmethod
    def paths(folder: str | os.PathLike[str]) -> list[Path]:
        """Return the files that a result would write or replace, before there is one.

        Parameters
        ----------
        folder : str or Path
            Where the files would go.

        Returns
        -------
        list of Path
            The page, the results, every table, and the figures of an earlier report.
        """
        names = "report.html", "results.json", "predictions.csv"
        files = [*(Path(folder, name) for name in names), *Tables.paths(folder)]
        return [*files, *skae.report.Report.old_figures(folder)]

    def __repr__(self) -> str:
        label, category = (self.reading.words[x].capitalize() for x in ("label", "category"))
        first = self.evaluation.category
        return (f"{category}: {first!r}\n{label}: " if first else "") + repr(self.evaluation)
