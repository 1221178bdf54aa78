"""Whether more speakers would help."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skae._utils.parameters import check_number
from skae._utils.typing import Array, Matrix, Seed
from skae.evaluation._predict.folds import FoldPlan
from skae.evaluation._study import Study, prepare_study

_N_SIZES = 5


def learning_curve(
    model: BaseEstimator,
    X: Matrix,
    y: ArrayLike,
    *,
    speakers: ArrayLike,
    categories: ArrayLike | None = None,
    X_unlabelled: Matrix | None = None,
    unlabelled_speakers: ArrayLike | None = None,
    sizes: Sequence[int] | None = None,
    cv: FoldPlan = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Score a model on unheard speakers as it is trained on more and more of the others.

    If the curve still rises at its end, recording more speakers will probably pay. The test
    rows are the same throughout, and each set of training speakers holds the one before.

    Parameters
    ----------
    model : classifier or regressor
        As for :func:`evaluate`.
    X : sequence of recordings, or array-like of shape (n_samples, n_features)
        What `model` takes.
    y : array-like of shape (n_samples,)
        Labels or ratings.
    speakers : array-like of shape (n_samples,)
        Who speaks in each row.
    categories : array-like of shape (n_samples,), optional
        As for :func:`evaluate`.
    X_unlabelled, unlabelled_speakers : array-like, optional
        As for :func:`evaluate`. They are the same for every size.
    sizes : sequence of int, optional
        Numbers of training speakers. By default five, up to all that the smallest fold has.
    cv : int, array-like, splitter or iterable, optional
        As for :func:`evaluate`.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the choice of speakers, and any part of `model` that has no seed.
    n_jobs : int, optional
        Folds to fit at once.
    verbose : bool, default=False
        Whether to show progress bars.

    Returns
    -------
    DataFrame
        By the number of training speakers: the "uar" or "ccc", and its 95% interval, "low" and
        "high".

    See Also
    --------
    skae.plotting.LearningCurveDisplay : Draws it.
    sklearn.model_selection.learning_curve : Counts rows, and splits speakers to do so.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skae.evaluation import learning_curve
    >>> X, y = load_digits(return_X_y=True)
    >>> writers = [row // 60 for row in range(len(y))]  # made up
    >>> curve = learning_curve(GaussianNB(), X, y, speakers=writers, sizes=[2, 20])
    >>> bool(curve["uar"][20] > curve["uar"][2])
    True
    """
    study = prepare_study(
        model,
        X,
        y,
        speakers=speakers,
        categories=categories,
        X_unlabelled=X_unlabelled,
        unlabelled_speakers=unlabelled_speakers,
        cv=cv,
        random_state=random_state,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    rng, units = np.random.default_rng(study.task.seed), study.task.units
    orders = [_in_turn(study, train, rng) for train, _ in study.folds]
    if (most := min(map(len, orders))) < 2:
        raise ValueError("A learning curve needs two training speakers or more in every fold.")
    if sizes is None:
        fewest = max(2, min(4, most // 3), most // 16)
        sizes = np.geomspace(fewest, most, _N_SIZES).round().astype(int).tolist()
    for size in sizes:
        check_number("Each of sizes", size, 1, most, integer=True)
    sample, label, rows = study.sample("label"), study.task.targets["label"], {}
    for size in sorted(set(sizes)):
        folds = [
            (train[np.isin(units[train], order[:size])], test)
            for (train, test), order in zip(study.folds, orders, strict=True)
        ]
        outcome = study.predict(folds=folds, doing=f"{size} speakers")
        estimate = sample.estimate(label.encode(outcome.predictions["label"].values))
        rows[size] = float(estimate.value), *sample.interval(estimate)
    columns = [sample.metric.name.lower(), "low", "high"]
    return pd.DataFrame(rows.values(), pd.Index(rows, name="speakers"), columns)


def _in_turn(study: Study, train: Array, rng: np.random.Generator) -> Array:
    """The training speakers in a random order, in which those with other labels take turns."""
    table = pd.DataFrame(
        {name: x.codes[train] for name, x in study.task.targets.items() if x.classes is not None},
        pd.Index(study.task.units[train], name="speaker"),
    )
    kinds = table.assign(any=0).groupby("speaker").agg(frozenset).sample(frac=1, random_state=rng)
    turn = kinds.groupby(list(kinds), sort=False).cumcount()
    return turn.sort_values(kind="stable").index.to_numpy()
