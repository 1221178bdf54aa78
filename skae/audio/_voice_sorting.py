"""Whose voice each syllable is, learnt from one recording and a few marked turns in it.

The syllables are grouped into stretches of a second or two. Each stretch gets a supervector: how
its cepstra differ from the recording's usual ones, for each of a few kinds of sound. A ridge
regression learns the voices from the marked stretches, and then from its own verdicts on the rest.
A hidden Markov model, in which the voice changes most easily at a pause, turns the syllables'
scores into probabilities.
"""

from itertools import pairwise
from operator import itemgetter

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from skae._utils.typing import Array
from skae.audio._syllables import UNKNOWN, Syllables

#: Kinds of sound are told apart by the first few cepstral coefficients, less their mean over so
#: many frames around, which is the speaker's.
_N_KINDS, _N_BROAD, _AROUND = 4, 6, 35
#: In frames: the longest stretch, and how much of a kind it needs to be taken half at its word.
_LONGEST_STRETCH, _RELEVANCE = 100, 4
_RIDGE, _N_ROUNDS = 20.0, 20
#: Self-training is also started with these log odds against each voice in turn.
_HANDICAPS = (4, 10)
#: How sharply distances choose a kind, and scores a voice.
_KIND_GAIN, _VOICE_GAIN = 1.5, 3.0
#: At a dip of so many dB, the next voice is anybody's. At none, the log odds of that are so low.
_PAUSE_DB, _NO_DIP = 28, -5.0


def voice_probabilities(syllables: Syllables) -> Array:
    """For each syllable, the probability of each of the marked voices."""
    is_marked = syllables.mark != UNKNOWN
    known = syllables.mark[:, None] == np.arange(syllables.mark.max() + 1)
    counts, sums = _statistics(syllables)
    firsts = _stretches(syllables)
    n_frames = np.add.reduceat(syllables.n_frames, firsts)
    vectors = _supervectors(np.add.reduceat(counts, firsts), np.add.reduceat(sums, firsts))
    directions, beliefs = _self_trained(vectors, known[firsts], n_frames / n_frames.mean())

    departures = (sums / np.sqrt(counts.sum(axis=0))[:, None]).reshape(len(sums), -1)
    stretches = zip(np.split(departures, firsts[1:]), directions, strict=True)
    scores = np.vstack([rows @ direction for rows, direction in stretches])
    beliefs = beliefs.repeat(np.diff(firsts, append=len(scores)), axis=0)
    likelihoods = np.where(
        is_marked[:, None], known, _likelihoods(scores, beliefs, syllables.n_frames)
    )
    return _smoothed(likelihoods, np.exp(_NO_DIP * (1 - syllables.dip / _PAUSE_DB).clip(0)))


def _statistics(syllables: Syllables) -> tuple[Array, Array]:
    """By syllable and kind of sound: the frames, and the sum of their departures from the usual."""
    from sklearn.cluster import KMeans

    cepstra = syllables.cepstra
    broad = cepstra[:, :_N_BROAD] - uniform_filter1d(cepstra[:, :_N_BROAD], _AROUND, axis=0)
    distances = KMeans(_N_KINDS, random_state=0).fit_transform(broad / broad.std(axis=0))
    shares = softmax(-_KIND_GAIN * distances**2, axis=1)
    covariance = np.cov(cepstra.T) + 1e-6 * np.eye(cepstra.shape[1])
    white = cepstra @ np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
    firsts = np.cumsum(syllables.n_frames) - syllables.n_frames
    sums = [
        np.add.reduceat(share[:, None] * (white - share @ white / share.sum()), firsts)
        for share in shares.T
    ]
    return np.add.reduceat(shares, firsts), np.stack(sums, axis=1)


def _stretches(syllables: Syllables) -> Array:
    """The first syllable of each. A phrase is cut at its deepest dips until its parts are short."""
    dips, firsts = syllables.dip, []
    waiting = list(pairwise([*np.flatnonzero(np.isinf(dips)), len(dips)]))
    while waiting:
        first, stop = waiting.pop()
        if stop - first > 1 and syllables.n_frames[first:stop].sum() > _LONGEST_STRETCH:
            cut = first + 1 + dips[first + 1 : stop].argmax()
            waiting += [(first, cut), (cut, stop)]
        else:
            firsts.append(first)
    return np.sort(firsts)


def _supervectors(counts: Array, sums: Array) -> Array:
    vectors = sums * (np.sqrt(counts.sum(axis=0)) / (counts + _RELEVANCE))[..., None]
    vectors = vectors.reshape(len(vectors), -1).astype(float)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _self_trained(vectors: Array, known: Array, weights: Array) -> tuple[Array, Array]:
    """For each stretch: every voice's direction as the other stretches give it, and its belief.

    No stretch has a say in its own score, or it would only confirm what it was first taken for.
    Those without a mark count for a little more in each round. From even odds, one who says little
    ends up with half of the other's speech. So there are several starts, and the one is kept that
    parts the voices most cleanly.
    """
    is_marked, roots = known.any(axis=1, keepdims=True), np.sqrt(weights)[:, None]
    vectors = roots * (vectors - np.average(vectors, axis=0, weights=weights))
    pulls = np.linalg.solve(vectors.T @ vectors + _RIDGE * np.eye(vectors.shape[1]), vectors.T).T
    leverage = np.vecdot(pulls, vectors)[:, None]

    def run(handicap: Array) -> tuple[float, Array, Array, Array]:
        beliefs = known
        for trust in np.arange(_N_ROUNDS) / _N_ROUNDS:
            members = np.where(is_marked, known, trust * beliefs)
            members /= weights @ members  # each voice counts the same, however much it says
            targets = roots * (members - members.mean(axis=1, keepdims=True))
            directions = pulls.T @ targets
            left_out = (vectors @ directions - leverage * targets) / (1 - leverage)
            scores = left_out / roots
            scores -= (weights * members.T @ scores).mean(axis=0)
            prior = np.log(weights @ beliefs) - (1 - trust) * handicap
            logits = _VOICE_GAIN * scores / scores.std() + prior
            beliefs = np.where(is_marked, known, softmax(logits, axis=1))
        separation = _separation(scores, beliefs * weights[:, None])
        return separation, targets - left_out, directions, beliefs

    each = np.eye(known.shape[1])
    handicaps = np.vstack([0 * each[0], *(size * each for size in _HANDICAPS)])
    _, misses, directions, beliefs = max(map(run, handicaps), key=itemgetter(0))
    return directions - pulls[:, :, None] * misses[:, None], beliefs


def _separation(scores: Array, shares: Array) -> float:
    """Fisher's ratio: the variance of the voices' mean scores, over that within a voice."""
    means = shares.T @ scores / shares.sum(axis=0)[:, None]
    squares = np.square(scores[:, None] - means).sum(axis=2)
    return float(means.var(axis=0).sum() / np.average(squares, weights=shares))


def _likelihoods(scores: Array, beliefs: Array, n_frames: Array) -> Array:
    """A syllable's score counts as a sum over frames, each normal around its voice's mean."""
    weights = beliefs * n_frames[:, None]
    means = beliefs.T @ scores / weights.sum(axis=0)[:, None]
    squares = np.square((scores / n_frames[:, None])[:, None] - means).sum(axis=2)
    variance = np.sum(weights * squares) / len(scores) / (len(means) - 1)
    return softmax(-0.5 * n_frames[:, None] * squares / variance, axis=1)


def _smoothed(likelihoods: Array, redraws: Array) -> Array:
    """The forward-backward algorithm. Before each syllable, the voice may be drawn anew."""

    def expected(likelihoods: Array, redraws: Array) -> Array:
        priors, belief = np.empty(likelihoods.shape), np.ones(likelihoods.shape[1])
        for at, redraw in enumerate(redraws):
            priors[at] = (1 - redraw) * belief / belief.sum() + redraw / len(belief)
            belief = priors[at] * likelihoods[at]
        return priors

    backward = expected(likelihoods[::-1], np.roll(redraws, -1)[::-1])[::-1]
    joint = expected(likelihoods, redraws) * likelihoods * backward
    return joint / joint.sum(axis=1, keepdims=True)
