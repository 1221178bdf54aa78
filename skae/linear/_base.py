"""What the two linear models share: their equations, and how they are judged on held-out rows."""

from collections.abc import Callable, Iterable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skae._network.scaling import Scaler
from skae._solver.ridge import solve_ridge
from skae._solver.subspace import principal_axes
from skae._utils.threads import thread_map
from skae._utils.typing import Array

#: What a model file holds of either.
FITTED = ["scaler_", "coef_", "intercept_"]
#: A column's own variance is half believed when it rests on so many rows for each output.
_DOUBTED_ROWS = 5
#: Likeness is judged along this many principal axes.
_N_AXES = 16
#: Beside its held-out score, a row's own fitted score counts this much. That decides only where
#: held-out scores are all nil, as when each fold has categories that no other has.
_FITTED_SAY = 0.01


class LinearModel(BaseEstimator):
    """An estimator whose scores are ``scaler_.transform(X) @ coef_.T + intercept_``."""

    scaler_: Scaler
    coef_: Array
    intercept_: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def linear_scores(model: LinearModel, block: Array) -> Array:
    """The logits or the ratings of dense rows that were checked already."""
    return model.scaler_.transform(block) @ model.coef_.T + model.intercept_


def solve_shrunk(
    centred: Array, weights: Array, signals: Array, shrinkages: Iterable[float]
) -> list[Array]:
    """Solve ``(C + shrinkage * D) @ result = signals``, and spoil the rows whose covariance is C.

    D is diagonal, and smallest for the columns whose signal is largest beside their variance.
    """
    weights = weights / weights.sum()
    centred *= np.sqrt(weights).astype(centred.dtype)[:, None]
    variances = np.einsum("ij,ij->j", centred, centred)
    strengths = np.mean(signals**2, axis=1)
    # Among many columns, some agree within a few rows by luck. They must not outweigh the rest.
    doubt = _DOUBTED_ROWS * signals.shape[1] * float(weights @ weights)
    variances += doubt * (np.mean(variances + strengths) + strengths) + 1e-12
    relevance = strengths / variances + 1e-12
    gains = np.sqrt((1 + relevance / relevance.mean()) / (2 * variances))
    centred *= gains
    solutions = solve_ridge(centred, signals * gains[:, None], shrinkages)
    return [solution * gains[:, None] for solution in solutions]


def folds_of_alike(X: Array, targets: Array, strata: Array) -> Array:
    """One of four folds for each row: each stratum is halved twice, along the widest spread.

    Rows come in families, such as one speaker's clips, and nobody tells us which. Rows held out at
    random would leave their relatives behind, and flatter the model. So rows that are alike in
    what their targets do not explain are held out together.
    """
    centred, targets = X - X.mean(axis=0), targets - targets.mean(axis=0)
    axes = principal_axes(centred, _N_AXES + targets.shape[1])[0]
    points = (centred @ axes).astype(float)
    slopes = np.linalg.lstsq(targets, points, rcond=1e-4)[0]
    points -= targets @ slopes
    # Halving along a direction that tells the targets would set hard rows against easy ones.
    points -= points @ np.linalg.pinv(slopes, rtol=1e-3) @ slopes
    points += 1e-3 * np.random.default_rng(0).standard_normal(points.shape)  # breaks ties

    folds = np.zeros(len(X), int)
    for step in (2, 1):
        for part in [np.flatnonzero(folds == fold) for fold in np.unique(folds)]:
            spread = points[part] - points[part].mean(axis=0)
            position = spread @ principal_axes(spread, 1)[0][:, 0]
            order = part[np.lexsort((position, strata[part]))]
            first, last = (
                np.searchsorted(strata[order], strata[order], side) for side in ("left", "right")
            )
            folds[order] += step * (2 * np.arange(len(order)) >= first + last)
    return folds


def held_out(predict: Callable[[Array, Array], Array], folds: Array) -> Array:
    """What ``predict(train, test)`` gives for each fold's rows, in the order of the rows."""
    tests = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]

    def of_fold(test: Array) -> Array:
        others = np.flatnonzero(folds != folds[test[0]])
        return predict(others if len(others) else test, test)

    return np.concatenate(list(thread_map(of_fold, tests)))[np.argsort(np.concatenate(tests))]


def with_fitted(scores: Array, fitted: Array, targets: Array, weights: Array) -> list[Array]:
    """Held-out and fitted scores in one array, with their targets, and weights that sum to 1."""
    weights = np.concatenate([weights, _FITTED_SAY * weights])
    pairs = (scores, fitted), (targets, targets)
    return [*map(np.concatenate, pairs), weights / weights.sum()]
