"""Gaussian classes that share a covariance. Their targets are a matrix of memberships."""

import numpy as np
from scipy.special import softmax

from skae._network.layers import Layer, output_of
from skae._utils.typing import Array
from skae.linear._base import folds_of_alike, held_out, solve_shrunk

#: Classes barely differ if their means vary by less than this share of the variance within them.
#: Then the shrinkage grows, up to so many times.
_FAINT, _MOST_FAINT = 0.1, 3
#: A guessed row weighs this much of a labelled one.
_GUESS_WEIGHT = 0.12
#: Scores are brought to this deviation before they are read as memberships.
_DECISIVENESS = 8.0


def fit_gaussians(X: Array, targets: Array, weights: Array) -> Layer:
    """The layer whose outputs are the logits of classes that are equally common."""
    members = targets.T * weights
    members = (members / members.sum(axis=1, keepdims=True).clip(1e-30)).astype(X.dtype)
    means, is_present = members @ X, members.any(axis=1)
    middle = means[is_present].mean(axis=0)
    residuals = X - targets @ means
    means = (means - middle) * is_present[:, None]
    squares = np.vecdot(residuals, residuals)
    within = float(np.average(squares, weights=weights))

    faintness = _FAINT * within / (float(np.vecdot(means, means).mean()) + 1e-30)
    shrinkage = np.sqrt(X.shape[1] / len(X) * np.clip(faintness, 1, _MOST_FAINT**2))
    (matrix,) = solve_shrunk(residuals, weights, means.T, [shrinkage])
    # The expected squared error of each mean. A class of one row has only `within` to go by.
    luck = np.vecdot(members, members)
    errors = luck * (members @ squares + luck * within)
    bias = _thresholds(means, matrix, errors) - middle @ matrix
    return Layer(matrix, (bias - bias.mean()).astype(X.dtype), "linear")


def fit_self_taught(X: Array, targets: Array, weights: Array, unlabelled: Array) -> Layer:
    """As `fit_gaussians`, after guessing the classes of the `unlabelled` rows."""
    shares = weights @ targets
    weight = _GUESS_WEIGHT * weights.mean() * _resemblance(X, weights, unlabelled)

    def fit_with(rows: Array, guesses: Array) -> Layer:
        more = np.full(len(rows), weight)
        return fit_gaussians(*map(np.concatenate, [(X, rows), (targets, guesses), (weights, more)]))

    def guess_again(train: Array, test: Array) -> Array:
        scores = output_of([fit_with(unlabelled[train], guesses[train])], unlabelled[test])
        return scores / (scores.std() or 1)

    guesses = _memberships(output_of([fit_gaussians(X, targets, weights)], unlabelled), shares)
    # A model repeats the guesses that it was fitted on, so each fold is taught by the rest.
    folds = folds_of_alike(unlabelled, guesses, np.zeros(len(guesses)))
    return fit_with(unlabelled, _memberships(held_out(guess_again, folds), shares))


def _thresholds(means: Array, matrix: Array, errors: Array) -> Array:
    """Minus half of each centred mean's squared length, less what its `errors` add to that.

    In many columns, a mean of few rows lies far from every new row, so a rare class would
    seldom be chosen. And the more of the lengths is error, the less their differences mean.
    """
    lengths, n_classes = np.vecdot(means, matrix.T), len(means)
    total = float(np.vecdot(means, means).sum()) + 1e-30
    noise = errors * (lengths.sum() / total)
    # Of a mean's error, the share 2 / n_classes acts through the middle, not through its length.
    lengths = lengths - (1 - 2 / n_classes) * noise
    return noise / n_classes - max(0, 1 - errors.sum() / total) * lengths / 2


def _memberships(scores: Array, shares: Array) -> Array:
    """Nearly hard guesses, which give each class its share of the rows."""
    # Few labels leave each class's scores too high or too low throughout.
    scores = scores - scores.mean(axis=0)
    guesses = softmax(_DECISIVENESS * scores / (scores.std() or 1), axis=1)
    for _ in range(10):
        guesses *= shares / guesses.sum(axis=0).clip(1e-30)
        guesses /= guesses.sum(axis=1, keepdims=True).clip(1e-30)
    return guesses


def _resemblance(X: Array, weights: Array, unlabelled: Array) -> float:
    """1 if the two means differ by no more than chance. Rows of another kind would mislead."""
    weights = weights / weights.sum()
    shift = weights @ X - unlabelled.mean(axis=0)
    chance = (weights @ weights + 1 / len(unlabelled)) * X.var(axis=0).sum()
    return min(1.0, float(chance / (shift @ shift + 1e-30))) ** 2
