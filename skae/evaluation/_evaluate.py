"""The evaluation from start to end: predict, then judge."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skae._utils.cells import identity
from skae._utils.composition import contains
from skae._utils.indexing import indexable
from skae._utils.parameters import check_number
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Matrix, Seed
from skae.evaluation._checks.covariates import Covariates, read_covariates
from skae.evaluation._checks.scores import check_fits
from skae.evaluation._judge import Judge
from skae.evaluation._permutation_test import PermutationTest
from skae.evaluation._predict.folds import FoldPlan
from skae.evaluation._predict.importance import Families
from skae.evaluation._predict.networks import find_networks
from skae.evaluation._predict.task import Outcome
from skae.evaluation._result import Evaluation
from skae.evaluation._study import Study, prepare_study
from skae.speech import SpeakerScaler, TwoStageClassifier


def evaluate(
    model: BaseEstimator,
    X: Matrix,
    y: ArrayLike,
    *,
    speakers: ArrayLike | None = None,
    categories: ArrayLike | None = None,
    covariates: Covariates = None,
    X_unlabelled: Matrix | None = None,
    unlabelled_speakers: ArrayLike | None = None,
    cv: FoldPlan = None,
    split_by_clip: bool = False,
    positive: object = None,
    importance: Families = False,
    n_permutations: int = 999,
    refit_permutations: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Evaluation:
    """Score a model on speakers that it has not heard, and check that the score holds.

    Use this for the number that you will report. Beside the score it gives an interval and a
    p-value that count speakers rather than clips, simple baselines on the same folds, and
    findings on what else could explain the result: a leak, the recording conditions, or a
    covariate such as sex.

    Parameters
    ----------
    model : classifier or regressor
        It is cloned for each fold, and scored by its own ``predict``. If it, or a step of its
        pipeline, has a `cv`, as a search or a calibration does, that is replaced by
        speaker-disjoint folds of the training rows. To test a model that is
        already trained, on all rows, wrap it in :class:`sklearn.frozen.FrozenEstimator`.
    X : sequence of recordings, or array-like of shape (n_samples, n_features)
        What `model` takes. If that has a :class:`skae.SpeakerScaler`, the rows are paired with
        `speakers` for it.
    y : array-like of shape (n_samples,)
        Labels for a classifier, or ratings for a regressor.
    speakers : array-like of shape (n_samples,)
        Who speaks in each row. Needed, unless `split_by_clip` is chosen. Ids, labels and
        categories that differ only in case, spacing or leading zeros are the same.
    categories : array-like of shape (n_samples,), optional
        Balanced across folds, and passed to a :class:`skae.TwoStageClassifier`, whose first
        stage is then evaluated too.
    covariates : DataFrame or dict of columns, optional
        What might give the label away, such as sex, age or site. The model does not get them.
        By default, the :func:`usual_covariates` among the columns of `X`.
    X_unlabelled : sequence of recordings, or array-like, optional
        More of the same kind as `X`, without labels, to learn from as in
        :func:`skae.fit_with_unlabelled`. A fold gets none of a speaker that it tests, nor of one
        who has a copy of a tested speaker's recording, or a part of the same file.
    unlabelled_speakers : array-like of shape (n_unlabelled,), optional
        Who speaks in each of those rows. Needed with them, unless `split_by_clip` is chosen.
    cv : int, array-like, splitter or iterable, optional
        The number of folds, each row's fold, a scikit-learn splitter, or (train, test) pairs.
        They may not split a speaker. One pair, or folds named "train" and "test", make a
        held-out set. By default ten folds, or one a speaker if that is fewer.
    split_by_clip : bool, default=False
        Treat every clip as a speaker of its own. The score is then too high for new speakers,
        and the result says so.
    positive : label, optional
        Of two labels that are constant per speaker, the one that sensitivity is about. By
        default the one that is not called like "control" or "typical", or else the last.
    importance : bool or dict, default=False
        Whether to measure how far the score falls without each family of the features that the
        model's last step takes, if they are a dense table. A dict gives the names of the columns
        of each family.
    n_permutations : int, default=999
        Shuffles of the labels behind the p-value; at least 20.
    refit_permutations : bool, default=False
        Cross-validate `model` anew for each shuffle, which is exact but that many times slower.
        By default a ridge model is refitted in its place.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the shuffles, and any part of `model` that has no seed.
    n_jobs : int, optional
        Folds to fit at once.
    verbose : bool, default=False
        Whether to show progress bars.

    Returns
    -------
    Evaluation
        Scores, their uncertainty, baselines, findings and the predictions.

    See Also
    --------
    compare : Whether one model is better than another.
    learning_curve : Whether more speakers would help.
    sklearn.model_selection.cross_validate : The scores alone.

    References
    ----------
    Winkler, Webster, Vidaurre, Nichols and Smith (2015), "Multi-level block permutation",
    NeuroImage 123, 253-268.

    Wilson (1927), "Probable inference, the law of succession, and statistical inference",
    Journal of the American Statistical Association 22, 209-212.

    Lin (1989), "A concordance correlation coefficient to evaluate reproducibility", Biometrics
    45, 255-268.

    Examples
    --------
    >>> from skae import make_speech_model
    >>> from skae.datasets import make_speech_corpus
    >>> from skae.evaluation import evaluate
    >>> corpus = make_speech_corpus()
    >>> model = make_speech_model()
    >>> result = evaluate(model, corpus.paths, corpus.labels, speakers=corpus.speakers, cv=3)
    >>> result.verdict, result.p_value
    ('above chance', 0.001)
    """
    check_number("n_permutations", n_permutations, 20, integer=True)
    known = read_covariates(covariates, X := indexable(X))
    labels = [x for column in (y, categories) if column is not None for x in np.ravel(column)]
    if positive is not None and identity(positive) not in map(identity, set(labels)):
        raise ValueError(f"positive must be one of the labels; got {positive!r}.")
    study = prepare_study(
        model,
        X,
        y,
        speakers=speakers,
        categories=categories,
        X_unlabelled=X_unlabelled,
        unlabelled_speakers=unlabelled_speakers,
        cv=cv,
        split_by_clip=split_by_clip,
        random_state=random_state,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    tests = {
        name: PermutationTest.plan(study, name, n_permutations, refit_permutations)
        for name in (study.task.targets if contains(model, TwoStageClassifier) else ["label"])
    }
    task = replace(study.task, baselines=True, importance=importance)
    for test in tests.values():
        task = test.with_shuffles(task)
    outcome = study.predict(task, doing="Training and testing")

    method = _method(study, outcome, n_permutations, refit_permutations)
    judge = Judge(study, known.iloc[study.tested], positive, method)
    results = {}
    for name, found in outcome.predictions.items():
        if name == "category" and len(np.unique(study.sample(name).truth)) < 2:
            continue
        test = tests[name]
        chance = test.null(found) if test.pairs is None else test.rank(found)
        with one_blas_thread():
            result = judge(test, found, chance, name == "label" and contains(model, SpeakerScaler))
        results[name] = replace(result, findings=[*result.findings, *study.findings])
    return replace(
        results["label"],
        findings=[*results["label"].findings, *check_fits(outcome.warnings)],
        category=results.get("category"),
        model=outcome.model,
        model_rows=outcome.rows,
        networks=find_networks(outcome.model, outcome.rows),
    )


def _method(study: Study, outcome: Outcome, n_permutations: int, refit: bool) -> dict[str, object]:
    held_out = "held-out set" if len(study.trained) else "trained model"
    return {
        "model": " ".join(repr(study.task.model).split()),
        "steps": outcome.steps,
        "design": "cross-validation" if study.cross_validated else held_out,
        "columns": study.facts.columns,
        "seed": study.task.seed,
        "n_folds": len(study.folds),
        "n_training_rows": len(study.trained),
        "n_training_speakers": len(np.unique(study.task.units[study.trained])),
        "n_copies": study.n_copies,
        "n_unlabelled": len(study.task.unlabelled.voices) if study.task.unlabelled else 0,
        "chosen": [{name: str(x) for name, x in choice.items()} for choice in outcome.chosen],
        "n_permutations": int(n_permutations),
        "refit_permutations": bool(refit),
    }
