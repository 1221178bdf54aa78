"""From a corpus to a model, and its file."""

import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

import skae
from skae._utils.cells import person
from skae._utils.composition import fitted_parts
from skae._utils.indexing import take_rows
from skae._utils.options import as_list, notes
from skae._utils.speakers import check_labels_vary, with_speakers
from skae.audio import ClipTransformer
from skae.datasets import Corpus, stack_rows
from skae.persistence import format_model
from skae.speech import MOST_COPIED
from skae.study._held_out import spelt_as
from skae.study._model import (
    ModelOptions,
    fill_in,
    has_two_stages,
    inputs,
    make_model,
    speech_model_files,
)
from skae.study._more_speech import Source, read_unlabelled
from skae.study._reading import describe
from skae.study._run import Run


@dataclass(frozen=True, eq=False)
class Training:
    """What :func:`train_on_corpus` made, and of what.

    Attributes
    ----------
    model : Pipeline
        Fitted. A search is replaced by the model that it chose.
    options : ModelOptions
        With the `task` and the `feature_columns` that were used.
    corpus : Corpus
        The rows that it learned from. Unlabelled ones have the label ``""``.
    skipped : list of str
        Each recording that was left out, with its fault.

    Examples
    --------
    >>> import pandas as pd
    >>> from skae.datasets import Corpus
    >>> from skae.study import train_on_corpus
    >>> table = pd.DataFrame({"id": range(4), "pitch": [1, 2, 8, 9], "label": list("aabb")})
    >>> train_on_corpus(Corpus(table)).options.feature_columns
    ['pitch']
    """

    model: Pipeline
    options: ModelOptions
    corpus: Corpus
    skipped: list[str]


def train_on_corpus(
    corpus: Corpus,
    model: ModelOptions | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    unlabelled: Source | Sequence[Source] = (),
    unlabelled_pattern: str | None = None,
    random_state: int = 0,
    **running: Any,
) -> Training:
    """Fit a model on all of a corpus, as ``skae train`` does.

    Parameters
    ----------
    corpus : Corpus
        From :func:`skae.datasets.load_corpus`. Rows without a label are learned from too.
    model : ModelOptions, optional
        Which model to fit.
    out : str or Path, optional
        The model file to write.
    unlabelled : str, Path, Corpus or sequence of them, optional
        Folders or sheets of more recordings to learn from, which need no labels. One that is
        over twice as long as any row of `corpus` is taken turn by turn.
    unlabelled_pattern : str, optional
        What their names say of who speaks. By default the corpus's own pattern, where it fits.
    random_state : int, default=0
        Seeds the model, and the folds of a search.
    **running
        As in :func:`evaluate_corpus`.

    Returns
    -------
    Training
        The fitted model, and what it was made of.

    See Also
    --------
    evaluate_corpus : Learn how good such a model is.
    label_files : Use it.

    Examples
    --------
    >>> from skae.datasets import make_speech_corpus
    >>> from skae.study import ModelOptions, train_on_corpus
    >>> corpus = make_speech_corpus().select(range(16))
    >>> training = train_on_corpus(corpus, ModelOptions(denoise=False), out="emotions.skae")
    >>> training.model.classes_.tolist()
    ['angry', 'happy', 'neutral', 'sad']
    """
    run = Run("train", **running)
    if not any(corpus.labels):
        raise ValueError(f"{corpus.name}: nothing has a label. If names hold them, give `pattern`.")
    options = fill_in(model or ModelOptions(), corpus)
    unfitted = make_model(options, corpus, run, random_state)
    if options.tune and corpus.speakers is None:
        raise ValueError(f"{corpus.name}: `tune` needs speaker ids, to hold speakers out.")
    if more := read_unlabelled(unlabelled, unlabelled_pattern, [corpus], options, run):
        corpus = _with_rows(corpus, more)
    if out is not None:
        run.claim([Path(out)], [*corpus.files, *speech_model_files(options)])
    notes.warning(
        describe([corpus], options.task == "ratings", as_list(options.feature_columns), {})
    )
    with run.working():
        corpus, skipped = run.usable(corpus, unfitted, trains=len(corpus) <= MOST_COPIED)
        fitted = _fit(options, corpus, run, random_state)

    # How this run went about its work is no part of the model.
    Run("train").configure([*fitted.get_params().values(), *fitted_parts(fitted, ClipTransformer)])
    if out is not None:
        run.write({Path(out): format_model(fitted, corpus.speakers)})
    return Training(fitted, options, corpus, skipped)


def _with_rows(corpus: Corpus, more: Corpus) -> Corpus:
    added = more.table.drop(columns=[] if "speaker" in corpus.table else "speaker")
    if "speaker" in added:
        added["speaker"] = spelt_as(corpus.table["speaker"], added["speaker"], person)
    annotations = (*corpus.annotations, *more.annotations)
    return replace(corpus, table=stack_rows([corpus.table, added]), annotations=annotations)


def _fit(options: ModelOptions, everything: Corpus, run: Run, random_state: int) -> Pipeline:
    is_labelled = everything.labels != ""
    corpus, (X, y) = everything.select(is_labelled), inputs(options, everything)
    model, y = make_model(options, corpus, run, random_state), y[is_labelled]
    if options.scale_speakers:
        ids = everything.table["speaker"].to_numpy(str)
        check_labels_vary(y, ids[is_labelled])
        X = with_speakers(X, ids) if options.feature_columns else list(zip(X, ids, strict=True))
    if options.tune:
        folds = skae.evaluation.speaker_folds(y, corpus.table["speaker"], random_state=random_state)
        model.set_params(classifier__cv=folds, classifier__n_jobs=run.n_jobs)

    rows, others = (take_rows(X, np.flatnonzero(x)) for x in (is_labelled, ~is_labelled))
    extra = {"categories": corpus.categories} if has_two_stages(options, corpus) else {}
    with warnings.catch_warnings():  # in a search, a few held-out speakers may lack a label
        warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
        last = skae.fit_with_unlabelled(model, rows, y, others, **extra)["classifier"]

    if options.tune:
        chosen = {name.split("__")[-1]: value for name, value in last.best_params_.items()}
        notes.warning(f"Chose {', '.join(f'{name}={x}' for name, x in chosen.items())}.")
        model.set_params(classifier=last.best_estimator_)
    return model
