"""Whose voice each syllable is, learnt from one recording and a few marked turns in it.

The syllables are grouped into stretches of a second or two, each described by how its cepstra
differ from the recording's usual ones for the same kinds of sound (a supervector: Campbell et al.,
2006). A ridge regression learns the voices from the marked stretches, and then from its own
verdicts on the others. A hidden Markov model, in which the voice changes most easily at a pause,
turns its scores into probabilities.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from skae._utils.typing import Array

UNKNOWN = -1
#: Kinds of sound, which are told apart by the first few cepstral coefficients.
_N_KINDS, _N_BROAD = 8, 6
_SHARPNESS = 0.75
#: In frames: how much of a kind a stretch must have to be taken half at its word.
_RELEVANCE = 4
_RIDGE = 2.0
_N_ROUNDS = 10
_GAIN = 1.0
_LONGEST_STRETCH = 100
_DEEP = 25
_SWITCH = 6.0
_EVIDENCE = 1.0
_PASSES = 2


class Syllables(NamedTuple):
    """All the speech of a recording, in order, cut wherever its level dips."""

    #: A row for each frame.
    cepstra: Array
    #: The others have an entry for each syllable: its number of frames,
    lengths: Array
    #: how deep the dip before it is in dB, which is infinite after a pause,
    dips: Array
    #: and the number of its voice, or `UNKNOWN`.
    marks: Array


def voice_probabilities(syllables: Syllables) -> Array:
    """For each syllable, the probability of each of the marked voices."""
    _, lengths, dips, marks = syllables
    counts, sums = _statistics(syllables)
    known = np.eye(marks.max() + 2)[marks, :-1]
    changes = 0.5 * np.exp(-_SWITCH * (1 - dips / _DEEP).clip(0))
    firsts, probabilities = _stretches(lengths, dips), known
    for _ in range(_PASSES):
        vectors = _supervectors(np.add.reduceat(counts, firsts), np.add.reduceat(sums, firsts))
        weights, beliefs = _self_trained(vectors, known[firsts])
        stretch = np.searchsorted(firsts, np.arange(len(lengths)), "right") - 1
        scores = np.einsum(
            "sd,sdv->sv",
            (sums / np.sqrt(counts.sum(axis=0))[:, None]).reshape(len(sums), -1),
            weights[stretch],
        )
        evidence = _log_likelihoods(scores / lengths[:, None], beliefs[stretch], lengths)
        evidence = np.where(marks[:, None] == UNKNOWN, _EVIDENCE * evidence, np.log(known + 1e-30))
        probabilities = _smoothed(evidence, changes)
        best = probabilities.argmax(axis=1)
        firsts = _stretches(lengths, np.where(np.diff(best, prepend=-1), np.inf, dips), 200)
    return probabilities


def _statistics(syllables: Syllables) -> tuple[Array, Array]:
    from sklearn.cluster import KMeans

    cepstra = syllables.cepstra - syllables.cepstra.mean(axis=0)
    broad = cepstra[:, :_N_BROAD] / cepstra[:, :_N_BROAD].std(axis=0)
    distances = KMeans(_N_KINDS, random_state=0).fit_transform(broad)
    shares = softmax(-_SHARPNESS * distances**2, axis=1)
    covariance = np.cov(cepstra.T) + 1e-4 * np.eye(cepstra.shape[1])
    white = cepstra @ np.linalg.cholesky(np.linalg.inv(covariance))
    firsts = np.cumsum(syllables.lengths) - syllables.lengths
    sums = [
        np.add.reduceat(share[:, None] * (white - share @ white / share.sum()), firsts)
        for share in shares.T
    ]
    return np.add.reduceat(shares, firsts), np.stack(sums, axis=1)


def _stretches(lengths: Array, dips: Array, most: int = 0) -> Array:
    most = most or _LONGEST_STRETCH
    waiting = list(pairwise([*np.flatnonzero(np.isinf(dips)), len(dips)]))
    firsts = []
    while waiting:
        first, stop = waiting.pop()
        if stop - first > 1 and lengths[first:stop].sum() > most:
            cut = first + 1 + dips[first + 1 : stop].argmax()
            waiting += [(first, cut), (cut, stop)]
        else:
            firsts.append(first)
    return np.sort(firsts)


def _supervectors(counts: Array, sums: Array) -> Array:
    vectors = sums * (np.sqrt(counts.sum(axis=0)) / (counts + _RELEVANCE))[..., None]
    vectors = vectors.reshape(len(vectors), -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _self_trained(vectors: Array, known: Array) -> tuple[Array, Array]:
    is_marked = known.any(axis=1, keepdims=True)
    vectors = vectors - vectors.mean(axis=0)
    pulls = np.linalg.solve(vectors.T @ vectors + _RIDGE * np.eye(vectors.shape[1]), vectors.T).T
    leverage = np.vecdot(pulls, vectors)[:, None]
    targets = known - known.mean(axis=1, keepdims=True)
    for number in range(1, _N_ROUNDS + 1):
        centred = targets - targets.mean(axis=0)
        weights = pulls.T @ centred
        scores = (vectors @ weights - leverage * centred) / (1 - leverage)
        sure = targets.clip(0)
        means = sure.T @ scores / sure.sum(axis=0)[:, None]
        scores_ = scores - means.mean(axis=0)
        beliefs = np.where(is_marked, known, softmax(2 * _GAIN * scores_ / scores.std(), axis=1))
        targets = (beliefs - 1 / known.shape[1]) * np.where(is_marked, 1, number / _N_ROUNDS)
    return weights - pulls[:, :, None] * (centred - scores)[:, None], beliefs


def _log_likelihoods(scores: Array, beliefs: Array, lengths: Array) -> Array:
    weights = beliefs * lengths[:, None]
    means = weights.T @ scores / weights.sum(axis=0)[:, None]
    squares = np.square(scores[:, None] - means).sum(axis=2)
    variance = np.sum(weights * squares) / len(scores) / (beliefs.shape[1] - 1)
    return -0.5 * lengths[:, None] * squares / variance


def _smoothed(evidence: Array, changes: Array) -> Array:
    likelihoods = softmax(evidence, axis=1) + 1e-30
    forward, backward = np.empty((2, *evidence.shape))
    for beliefs, order, change in (
        (forward, range(len(evidence)), np.roll(changes, -1)),
        (backward, reversed(range(len(evidence))), changes),
    ):
        belief = np.ones(evidence.shape[1])
        for at in order:
            beliefs[at] = belief
            belief = belief * likelihoods[at]
            belief = (1 - 2 * change[at]) * belief / belief.sum() + 2 * change[at] / len(belief)
    joint = forward * backward * likelihoods
    return joint / joint.sum(axis=1, keepdims=True)
