"""A ridge model that can be fitted to a thousand shuffles of the labels at once.

Scoring fixed predictions against shuffled labels is too lenient in cross-validation: each label
also trains the other folds, which spreads chance scores more widely. Refitting the real model to
each shuffle is exact but slow. So this one is refitted in its place.
"""

from collections.abc import Callable, Iterable

import numpy as np

from skae._solver.ridge import solve_ridge
from skae._utils.typing import Array

_CHUNK_VALUES = 1 << 22


def ridge_predictions(train: Array, labels: Array, test: Array, strength: float = 1.0) -> Array:
    """Predict `test` once for each row of `labels`: ratings if they are floats, else classes.

    `strength` is the penalty, in units of a training row's mean squared length.
    """
    predict = _ratings if labels.dtype.kind == "f" else _classes
    return _in_chunks(predict, labels, _factors(train, test, strength))


def ridge_in_folds(
    rows: Array, labels: Array, folds: Iterable[tuple[Array, Array]], strength: float
) -> Array:
    """As `ridge_predictions`, of every row by the fold that tests it."""
    predicted = np.zeros_like(labels)
    for train, test in folds:
        predicted[:, test] = ridge_predictions(rows[train], labels[:, train], rows[test], strength)
    return predicted


def ridge_class_scores(train: Array, labels: Array, test: Array, n_classes: int) -> Array:
    """For each row of `labels`, the score of each class for each test row."""
    factors = _factors(train, test, 1.0)
    members = ((labels == k).astype(np.float32) for k in range(n_classes))
    return np.stack([_in_chunks(_ratings, x, factors) for x in members], axis=1, dtype=np.float32)


def _factors(train: Array, test: Array, strength: float) -> list[Array]:
    """Their product turns centred training targets into predictions of `test`."""
    mean = train.mean(axis=0)
    train, test = train - mean, test - mean
    penalty = strength * np.vdot(train, train) / len(train) + 1e-9
    (solved,) = solve_ridge(train, test.T, [penalty])
    factors = [train.astype(np.float32), solved.astype(np.float32)]
    is_product_smaller = len(train) * len(test) < train.shape[1] * (len(train) + len(test))
    return [factors[0] @ factors[1]] if is_product_smaller else factors


def _in_chunks(
    predict: Callable[[Array, list[Array]], Array], labels: Array, factors: list[Array]
) -> Array:
    step = max(1, _CHUNK_VALUES // labels.shape[1])
    return np.vstack([predict(labels[at:][:step], factors) for at in range(0, len(labels), step)])


def _ratings(labels: Array, factors: list[Array]) -> Array:
    centred = (labels - (centre := labels.mean(dtype=float))).astype(np.float32)
    return centre + np.linalg.multi_dot([centred, *factors]).astype(float)


def _classes(labels: Array, factors: list[Array]) -> Array:
    votes = []
    for label in range(int(labels.max()) + 1):
        members = (labels == label).astype(np.float32)
        sizes = members.sum(axis=1, keepdims=True)
        vote = np.linalg.multi_dot([members, *factors]) / sizes.clip(1)
        votes.append(np.where(sizes > 0, vote, -np.inf))
    return np.argmax(votes, axis=0).astype(labels.dtype)
