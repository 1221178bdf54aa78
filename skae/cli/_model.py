"""The model that the options ask for. `skae evaluate` scores the one that `skae train` fits."""

import warnings
from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder

import skae
from skae._utils.composition import take_rows
from skae._utils.speakers import check_labels_vary, with_speakers
from skae._utils.typing import Array
from skae.autoencoders import StackedAutoencoderClassifier, StackedAutoencoderRegressor
from skae.cli._job import Job
from skae.datasets import Corpus


def inputs(job: Job, corpus: Corpus) -> Any:
    """X, without speaker ids: recordings, or a table of features."""
    return corpus.paths if corpus.has_recordings else corpus.features(job.feature_columns)


def targets(job: Job, corpus: Corpus) -> Array:
    ratings = corpus.ratings
    return ratings if ratings is not None and job.has_ratings(corpus) else corpus.labels


def has_two_stages(job: Job, corpus: Corpus) -> bool:
    has_categories = corpus.categories is not None and len(set(corpus.categories)) > 1
    return has_categories and not job.flat and not job.has_ratings(corpus)


def build_model(job: Job, corpus: Corpus) -> Pipeline:
    """Not yet fitted. With --tune its last step is a search, whose folds are still to be set."""
    is_rated = job.has_ratings(corpus)
    network = StackedAutoencoderRegressor() if is_rated else StackedAutoencoderClassifier()
    if unknown := {*job.settings, *job.grid} - set(known := network.get_params()):
        raise click.UsageError(
            f"The network has no parameter {min(unknown)!r}; it has {', '.join(known)}."
        )
    model = skae.make_speech_model(
        job.transformer() if corpus.has_recordings else _table_reader(inputs(job, corpus)),
        network.set_params(**job.settings),
        denoise=job.denoise,
        two_stage=has_two_stages(job, corpus),
        scale_speakers=job.scale_speakers,
        random_state=job.seed,
    )
    if job.grid:
        candidates = _candidates(job, step := model["classifier"], type(network))
        scoring = "neg_mean_squared_error" if is_rated else "balanced_accuracy"
        model.set_params(
            classifier=GridSearchCV(step, candidates, scoring=scoring, error_score="raise")
        )
    return model


def fit_model(job: Job, everything: Corpus) -> Pipeline:
    """Fitted on all rows, with a label or without. A search is replaced by the model it chose."""
    is_labelled = everything.labels != ""
    corpus = everything.select(is_labelled)
    model, y = build_model(job, corpus), targets(job, corpus)
    if job.scale_speakers and corpus.speakers is not None:
        check_labels_vary(y, corpus.speakers)
    if job.grid:
        if corpus.speakers is None:
            raise ValueError(f"{job.corpus}: --tune needs speaker ids, to hold speakers out.")
        folds = skae.evaluation.speaker_folds(y, corpus.speakers, random_state=job.seed)
        model["classifier"].set_params(cv=folds, n_jobs=job.jobs)

    X = _with_ids(job, everything)
    rows, others = (take_rows(X, np.flatnonzero(x)) for x in (is_labelled, ~is_labelled))
    extra = {"categories": corpus.categories} if has_two_stages(job, corpus) else {}
    with warnings.catch_warnings():  # in a search, a few held-out speakers may lack a label
        warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
        last = skae.fit_with_unlabelled(model, rows, y, others, **extra)["classifier"]

    if job.grid:
        chosen = {name.split("__")[-1]: value for name, value in last.best_params_.items()}
        click.echo(f"Chose {', '.join(f'{name}={x}' for name, x in chosen.items())}.", err=True)
        model.set_params(classifier=last.best_estimator_)
    return model


def _with_ids(job: Job, corpus: Corpus) -> Any:
    X = inputs(job, corpus)
    if not job.scale_speakers or corpus.speakers is None:
        return X
    if corpus.has_recordings:
        return list(zip(X, corpus.speakers, strict=True))
    return with_speakers(X, corpus.speakers)


def _table_reader(table: pd.DataFrame) -> ColumnTransformer:
    """A missing number gets its column's median, and each text a column of its own."""
    numbers = list(table.select_dtypes("number"))
    texts = [name for name in table if name not in numbers]
    return ColumnTransformer(
        [
            ("numbers", SimpleImputer(strategy="median", keep_empty_features=True), numbers),
            ("texts", OneHotEncoder(handle_unknown="ignore", sparse_output=False), texts),
        ],
        remainder="passthrough",  # the speaker ids, if any
        verbose_feature_names_out=False,
    )


def _candidates(job: Job, step: BaseEstimator, kind: type) -> list[dict[str, list[object]]]:
    """Where the step holds a network for each stage, all get the same values."""
    prefixes = [f"{name}__" for name, part in step.get_params().items() if isinstance(part, kind)]
    return [
        {prefix + name: [value] for prefix in prefixes or [""] for name, value in values.items()}
        for values in ParameterGrid(dict(job.grid))
    ]
