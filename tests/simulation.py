"""Simulated studies whose truth is known, for checking p-values and intervals."""

from functools import cache

import numpy as np

from skae.evaluation._folds import make_folds
from skae.evaluation._permutation import p_value, permute, widened_null
from skae.evaluation._scores import SpeakerBootstrap, uar


def draw_study(rng, n_speakers, label_is_constant, signal):
    """Twelve clips a speaker. Speakers differ in voice, and in how plainly they show a label."""
    speakers = np.repeat(np.arange(n_speakers), 12)
    y = speakers % 2 if label_is_constant else np.arange(len(speakers)) % 4
    X = 0.8 * rng.normal(size=(n_speakers, 20))[speakers] + rng.normal(size=(len(y), 20))
    X[np.arange(len(y)), y] += signal * rng.uniform(0.4, 1.6, n_speakers)[speakers]
    return X, y, speakers


@cache
def _population(label_is_constant, signal):
    """One clip from each of 6,000 new speakers."""
    X, y, _ = draw_study(np.random.default_rng(10**9), 6000, label_is_constant, signal)
    rows = 12 * np.arange(6000) + np.arange(6000) % 4
    return X[rows], y[rows]


def run_study(seed, fit, n_speakers, label_is_constant, signal=0.0):
    """Return the p-value, and whether the interval holds the folds' models' UAR on new speakers.

    `fit(X, y)` returns a function that predicts.
    """
    rng = np.random.default_rng(seed)
    X, y, speakers = draw_study(rng, n_speakers, label_is_constant, signal)
    new_X, new_y = _population(label_is_constant, signal)
    folds, predicted, truths = make_folds(None, y, speakers, seed), np.empty_like(y), []
    for train, test in folds:
        predict = fit(X[train], y[train])
        predicted[test] = predict(X[test])
        truths.append(uar(new_y, predict(new_X)))
    null, widening = widened_null(predicted, permute(y, speakers, 199, rng), X, folds)
    low, high = SpeakerBootstrap(y, speakers, rng).interval(predicted, widening)
    return p_value(uar(y, predicted), null), low <= np.mean(truths) <= high


def nearest_mean(X, y):
    means = np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])
    return lambda new: (new @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
