"""The work of skae evaluate: corpora in, one call of `evaluate`, files out."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd
from sklearn.frozen import FrozenEstimator

import skae
from skae._utils.cells import identity
from skae._utils.typing import Array
from skae._utils.wording import some_of
from skae.cli import _corpora
from skae.cli._design import Design
from skae.cli._job import Job, set_running_options
from skae.cli._model import build_model, inputs, targets
from skae.cli._outputs import Outputs
from skae.cli._tables import format_table
from skae.datasets import Corpus
from skae.evaluation import Evaluation, evaluate, learning_curve
from skae.report import Report, make_report


def result_paths(out: Path) -> list[Path]:
    names = "report.html", "results.json", "predictions.csv"
    return [*(out / name for name in names), *Report.old_figures(out)]


def run_study(
    job: Job, design: Design, outputs: Outputs, out: Path, synthetic: bool = False
) -> None:
    corpora = design.load(job)
    if design.model:
        saved = skae.load(design.model)
        set_running_options(saved, cache=job.cache, n_jobs=job.jobs, verbose=True)
        model = FrozenEstimator(saved)
    else:
        named, job = job.feature_columns, _corpora.settle(job, design, corpora)
        if job.feature_columns and not named:
            _say_what_is_left_out(corpora[0], job.feature_columns)
        model = build_model(job, corpora[0])
    page, results, predictions, *old_figures = paths = result_paths(out)
    read = [design.model, *(file for corpus in corpora for file in corpus.files)]
    outputs.claim(paths, read)

    with job.running():
        corpora, skipped = _corpora.usable_rows(job, model, corpora)
        findings = [*_corpora.check_ids(design, corpora), *_corpora.check_skipped(skipped, corpora)]
        corpus = _corpora.join(*corpora) if design.test else corpora[0]
        if design.model:
            X, y = _corpora.for_saved(model, corpus)
        else:
            X, y = inputs(job, corpus), targets(job, corpus)
        shared: dict[str, Any] = {
            "speakers": corpus.speakers,
            "categories": corpus.categories,
            "cv": design.fold_plan(corpora),
            "random_state": job.seed,
            "n_jobs": job.jobs,
            "verbose": True,
        }
        result = evaluate(
            model,
            X,
            y,
            covariates=design.covariates_of(corpus, corpora[-1]),
            split_by_clip=design.split_by_clip,
            positive=_positive(design, y, corpus),
            importance=True,
            **shared,
        )
        curve = learning_curve(model, X, y, **shared) if design.learning_curve else None
    result = replace(result, findings=[*result.findings, *findings])

    title = "a synthetic corpus" if synthetic else _title(job, design)
    report = make_report(
        result,
        title,
        learning_curve=curve,
        skipped=skipped,
        synthetic=synthetic,
        n_jobs=design.local_jobs(job),
    )
    summary = result.to_dict() | {
        "learning_curve": None if curve is None else curve.reset_index().to_dict("records"),
        "skipped": skipped,
        "versions": report.versions,
    }
    files = {
        predictions: format_table(_prediction_table(result, corpus)),
        results: json.dumps(summary, indent=2).encode(),
    }
    outputs.write(files | report.files(out), outdated=old_figures)
    if result.category:
        click.echo(f"Category: {result.category!r}")
    click.echo(f"{'Label: ' if result.category else ''}{result!r}\nReport: {page}")


def _say_what_is_left_out(corpus: Corpus, used: list[str]) -> None:
    numbers = corpus.columns().select_dtypes("number")
    if names := [name for name in numbers if name not in used]:
        click.echo(
            f"Taken for ids, dates, folds or covariates, and not for features: {some_of(names)}. "
            "To choose the features, give --feature-columns.",
            err=True,
        )


def _positive(design: Design, y: Array, corpus: Corpus) -> object:
    categories = [] if corpus.categories is None else corpus.categories.tolist()
    spelt = {identity(label): label for label in (*categories, *y.tolist())}
    return design.positive and spelt.get(identity(design.positive), design.positive)


def _title(job: Job, design: Design) -> str:
    paths = [path.absolute() for path in (design.model, job.corpus, design.test) if path]
    depth = 1 if len({path.name for path in paths}) == len(paths) else 2
    return " on ".join("/".join(path.parts[-depth:]) for path in paths)


def _prediction_table(result: Evaluation, corpus: Corpus) -> pd.DataFrame:
    table = result.predictions.drop(columns="recording")
    if corpus.has_recordings:
        where = corpus.table.filter(["path", "start", "end", "channel"])
    else:
        where = pd.DataFrame({"row": corpus.table.index + 1})
    table = where.loc[table.index].join(table)
    if result.category is None:
        return table
    first = result.category.predictions.drop(columns=["recording", "speaker", "fold"])
    names = {"label": "category", "predicted": "predicted_category"}
    return table.join(first.rename(columns=lambda x: names.get(x, f"p_category_{x[2:]}")))
