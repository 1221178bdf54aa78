"""From a corpus to a score on unheard speakers, and its report."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import is_regressor
from sklearn.frozen import FrozenEstimator

from skae import evaluation
from skae._utils.composition import fitted_parts
from skae._utils.options import as_list, notes, refuse_together
from skae._utils.typing import Array
from skae.audio import ClipTransformer, is_speech
from skae.datasets import Corpus
from skae.persistence import load
from skae.study._held_out import (
    as_joined,
    check_ids,
    check_participants,
    join,
    labels_for,
)
from skae.study._model import (
    ModelOptions,
    fill_in,
    fit_transformer,
    inputs,
    make_model,
    speech_model_files,
)
from skae.study._more_speech import Source, read_unlabelled
from skae.study._reading import choose_sides, describe, groups_of
from skae.study._result import CorpusEvaluation
from skae.study._run import Run


def evaluate_corpus(
    corpus: Corpus,
    model: ModelOptions | str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    folds: int | None = None,
    fold_column: str | None = None,
    test: Corpus | None = None,
    map_labels: Mapping[str, str] | None = None,
    other_speakers: bool = False,
    unlabelled: Source | Sequence[Source] = (),
    unlabelled_pattern: str | None = None,
    covariates: Sequence[str] | None = None,
    positive: object = None,
    reference: object = None,
    learning_curve: bool = False,
    split_by_clip: bool = False,
    random_state: int = 0,
    **running: Any,
) -> CorpusEvaluation:
    """Score a model of a corpus on speakers that it has not heard, as ``skae evaluate`` does.

    The corpus decides the model: a classifier or a regressor, of recordings or of columns, and
    with two stages if it has categories.

    Parameters
    ----------
    corpus : Corpus
        From :func:`skae.datasets.load_corpus`.
    model : ModelOptions, str or Path, optional
        Which model to fit in each fold; or a model file, to test as it is on all of `corpus`.
    out : str or Path, optional
        A folder for ``report.html``, ``results.json``, ``predictions.csv``, ``tables`` and
        ``figures``.
    folds : int, optional
        How many. By default ten, or one a speaker if that is fewer.
    fold_column : str, optional
        The sheet's own column of folds, or of "train" and "test".
    test : Corpus, optional
        Train on `corpus`, and test on this one.
    map_labels : mapping of str to str, optional
        New names for labels, in both corpora.
    other_speakers : bool, default=False
        With `test` or a model file: ids that both sides use are not the same people. With
        `unlabelled`: whoever lacks an id of the corpus there is nobody in it.
    unlabelled, unlabelled_pattern : optional
        More recordings to learn from, as in :func:`train_on_corpus`. Each fold is kept from
        those of the speakers that it tests, so their speakers must be known.
    covariates : sequence of str, optional
        Columns that might give the label away, besides sex, age, site and device.
    positive : label, optional
        The label that sensitivity is about.
    reference : group, optional
        The group that the others are compared with. By default the one that is not `positive`, or
        is called like "control" or "typical", or else the first in the alphabet.
    learning_curve : bool, default=False
        Whether to train on fewer speakers too.
    split_by_clip : bool, default=False
        Whether to ignore speakers, which inflates the score.
    random_state : int, default=0
        Seeds the model, the folds and the shuffles.
    **running
        force : bool, default=False
            Whether to replace files that this call did not write. An input is never replaced.
        skip_bad : bool, default=False
            Whether to leave out recordings that cannot be used. For files that do not exist,
            load the corpus with ``allow_missing=True`` too.
        cache : bool, default=True
            Whether to keep features on disk.
        n_jobs : int, optional
            Processes to use, or -1 for one a core.
        scheduler : str, optional
            The address of a Dask cluster to run on.
        verbose : bool, default=False
            Whether to show progress bars.

    Returns
    -------
    CorpusEvaluation
        The evaluation, and the table of predictions.

    See Also
    --------
    train_on_corpus : Fit the same model on all of the corpus.
    skae.evaluation.evaluate : Score any estimator on arrays.

    Examples
    --------
    >>> from skae.datasets import make_speech_corpus
    >>> from skae.study import ModelOptions, evaluate_corpus
    >>> corpus = make_speech_corpus().select(range(48))
    >>> result = evaluate_corpus(corpus, ModelOptions(denoise=False), folds=2)
    >>> result.evaluation.uar > 0.5, len(result.predictions)
    (True, 48)
    """
    run = Run("evaluate", **running)
    file = Path(model) if isinstance(model, str | os.PathLike) else None
    options = model if isinstance(model, ModelOptions) else ModelOptions()
    if not (file or model is None or model is options):
        raise TypeError(
            f"model must be ModelOptions or a model file; got {type(model).__name__}. To score an "
            "estimator of your own, use skae.evaluation.evaluate."
        )
    refuse_together(folds=folds, fold_column=fold_column, test=test)
    refuse_together(model=file, folds=folds, test=test)
    refuse_together(model=file, learning_curve=learning_curve)
    refuse_together(model=file, unlabelled=unlabelled)
    refuse_together(split_by_clip=split_by_clip, learning_curve=learning_curve)
    corpora = _renamed([corpus] if test is None else [corpus, test], map_labels or {})
    _check(corpora, split_by_clip)
    named = as_list(covariates)
    _folds(corpora, folds, fold_column)  # fail early
    checked = list(_covariates(corpora[-1], corpora[-1], named))

    if file:
        estimator = FrozenEstimator(saved := load(file))
        run.configure(transformers := list(fitted_parts(saved, ClipTransformer)))
        is_rated, columns = is_regressor(saved), list(getattr(saved, "feature_names_in_", ()))
    else:
        options = fill_in(options, corpora[0], [*named, *as_list(fold_column)])
        if options.task == "ratings" and corpora[-1].ratings is None:
            raise ValueError(
                f"{corpora[-1].name}: the training labels are ratings, but these are not."
            )
        inputs(options, corpora[-1])  # it must have the same columns
        estimator = make_model(options, corpora[0], run, random_state)
        is_rated, columns = options.task == "ratings", as_list(options.feature_columns)
    rows = corpora[0] if test is None else join(*corpora)
    last = rows.select(range(len(rows) - len(corpora[-1]), len(rows)))
    reference, positive, choices = choose_sides(last, is_rated, reference, positive)
    choices["covariates"] = ", ".join(checked) or "none"
    used = [*columns, *checked, *as_list(fold_column)]
    anyone = other_speakers or split_by_clip
    more = read_unlabelled(
        unlabelled, unlabelled_pattern, corpora, options, run, allow_strangers=anyone
    )
    if out is not None:
        sources = [x for part in [*corpora, more] if part for x in part.files]
        read = [file, *speech_model_files(options), *sources]
        run.claim(claimed := CorpusEvaluation.paths(out), read)

    notes.warning(describe(corpora, is_rated, used, choices, reference))
    with run.working():
        fitted = next(iter(transformers), None) if file else fit_transformer(options, corpus, run)
        usable = [run.usable(part, fitted) for part in corpora]
        corpora, skipped = [x for x, _ in usable], [x for _, faults in usable for x in faults]
        rows = corpora[0] if test is None else join(*corpora)
        if file:
            X = rows.paths if fitted else rows.features(getattr(saved, "feature_names_in_", None))
            y = labels_for(saved, rows)
        else:
            X, y = inputs(options, rows)
        shared: dict[str, Any] = {
            "speakers": rows.speakers,
            "categories": rows.categories,
            "cv": _folds(corpora, folds, fold_column),
            "random_state": random_state,
            "n_jobs": run.n_jobs,
            "verbose": run.verbose,
        }
        if more:
            more, faults = run.usable(more, fitted)
            skipped += faults
            shared["X_unlabelled"] = more.paths
            shared["unlabelled_speakers"] = as_joined(more.table["speaker"], corpora[-1], rows)
        known = _covariates(rows, corpora[-1], named)
        scores = evaluation.evaluate(
            estimator,
            X,
            y,
            covariates=known,
            split_by_clip=split_by_clip,
            positive=positive,
            importance=True,
            **shared,
        )
        curve = evaluation.learning_curve(estimator, X, y, **shared) if learning_curve else None
        if fitted and "start" not in rows.table:  # a marked stretch is speech by the user's word
            scores = _with_declined(scores, rows, run)
        tested = groups_of(rows.select(scores.predictions.index.to_numpy()), is_rated)
        tables = evaluation.make_tables(
            scores,
            X,
            groups=rows.categories,
            reference=reference if reference in set(() if tested is None else tested) else None,
            covariates=known,
            visits=rows.visits,
            use_level=getattr(fitted, "use_level", False),
            cache=run.cache,
            n_jobs=run.n_jobs,
        )

    if scores.category:  # the groups are then the categories
        doubts = [*scores.category.findings, *tables.doubts]
        scores = replace(scores, category=replace(scores.category, findings=doubts))
    findings = [*scores.findings, *(() if scores.category else tables.doubts)]
    findings += [evaluation.Finding("left-out", x) for x in rows.left_out]
    if (file or test is not None) and not other_speakers:
        findings += check_ids(file or corpora[0], corpora[-1])
    if skipped:
        share = f"{len(skipped)} of {len(skipped) + len(rows) + len(more or ())} recordings"
        findings += [evaluation.Finding("skipped", f"{share} could not be used, and were skipped.")]
    reading = describe(corpora, is_rated, used, choices, reference)  # without what was skipped
    title = _title([file, *(part.source or part.sheet for part in corpora)])
    result = CorpusEvaluation(
        replace(scores, findings=findings), rows, curve, skipped, title, tables, reading
    )
    if out is not None:
        run.write(result.files(out), outdated=claimed)
    return result


def _renamed(corpora: list[Corpus], names: Mapping[str, str]) -> list[Corpus]:
    names = {str(old).lower(): str(new).lower() for old, new in names.items()}
    if unknown := set(names).difference(*(corpus.labels for corpus in corpora)):
        raise ValueError(f"`map_labels`: no row has the label {min(unknown)!r}.")
    return [replace(x, table=x.table.replace({"label": names})) for x in corpora]


def _check(corpora: list[Corpus], split_by_clip: bool) -> None:
    for corpus in corpora:
        if corpus.speakers is None and not split_by_clip:
            raise ValueError(
                f"{corpus.name}: a score for new speakers needs speaker ids. Add a column "
                "'speaker', or read it with `speaker_column` or `pattern`; or accept an inflated "
                "score with `split_by_clip=True`."
            )
        if not all(corpus.labels):
            raise ValueError(f"{corpus.name}: rows without a label cannot be scored.")
        if corpus.has_recordings != corpora[0].has_recordings:
            raise ValueError(f"{corpus.name}: both corpora must be recordings, or both tables.")
    if corpora[1:]:
        check_participants(*corpora)


def _folds(corpora: list[Corpus], n: int | None, name: str | None) -> int | list | Array | None:
    if len(corpora) == 2:
        return ["train"] * len(corpora[0]) + ["test"] * len(corpora[1])
    if name is None:
        return n
    column = corpora[0].columns([name])[name]
    if n_empty := column.isna().sum():
        raise ValueError(
            f"{corpora[0].name}: the column {name!r} of folds is empty in {n_empty} rows."
        )
    return column.to_numpy()


def _covariates(corpus: Corpus, tested: Corpus, named: list[str]) -> pd.DataFrame:
    """Those that were named, and the usual ones that the tested corpus has."""
    others = tested.table.drop(columns=["label", "speaker", "category"], errors="ignore")
    usual = set(evaluation.usual_covariates(others)) - {name.lower() for name in named}
    return corpus.columns([*sorted(usual), *named])


def _with_declined(scores: evaluation.Evaluation, rows: Corpus, run: Run) -> evaluation.Evaluation:
    """Every row is scored, but in use only speech gets a label."""
    tested = rows.select(scores.predictions.index.to_numpy()).paths
    count = int((~is_speech(tested, cache=run.cache, n_jobs=run.n_jobs)).sum())
    scores = replace(scores, method={**scores.method, "n_declined": count})
    message = f"{count} of the {len(tested)} scored rows would have been declined as not speech"
    if not count:
        notes.warning(f"{message}.")
        return scores
    finding = evaluation.Finding("declined", f"{message}, and get no label from skae predict.")
    return replace(scores, findings=[*scores.findings, finding])


def _title(sources: list[Path | None]) -> str:
    paths = [path.absolute() for path in sources if path]
    depth = 1 if len({path.name for path in paths}) == len(paths) else 2
    return " on ".join("/".join(path.parts[-depth:]) for path in paths) or "a corpus"
