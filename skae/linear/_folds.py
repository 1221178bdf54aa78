"""Folds for judging a model on rows unlike those that it was fitted on.

Rows come in families, such as one speaker's clips, and nobody tells us which. Rows held out at
random would leave their relatives behind, and flatter the model. So rows that are alike in what
their targets do not explain are held out together.
"""

from collections.abc import Callable

import numpy as np

from skae._solver.subspace import principal_axes
from skae._utils.threads import thread_map
from skae._utils.typing import Array

#: Likeness is judged along this many principal axes.
_N_AXES = 16
#: Beside its held-out score, a row's own fitted score counts this much. That decides only where
#: held-out scores are all nil, as when each fold has categories that no other has.
_FITTED_SAY = 0.01


def folds_of_alike(X: Array, targets: Array, strata: Array) -> Array:
    """One of four folds for each row: each stratum is halved twice, along the widest spread."""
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
