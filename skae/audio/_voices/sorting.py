"""Whose voice each piece of speech is, learnt from a few marked ones in each visit.

A regression learns the voices from the marks, and then from its own verdicts on the rest. Where
that ends depends on where it starts. From even odds, one who says little is given the other's
excited turns. From the guess that the other says everything, one who says much keeps only what is
like the marks. So it starts in each of these ways, and each voice takes the best outcome for it.
"""

from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._voices.pieces import UNKNOWN
from skae.audio._voices.space import PAUSE_DB, Directions, Speech

_N_ROUNDS = 10
#: A piece is assigned if one voice is so probable.
_SURE = 0.95
#: A start that gives one voice all unmarked speech keeps these log odds for it while it learns.
_HEAD_START = 1.0
#: A voice takes more speech only from an outcome that is better by this power of how much more.
_MODESTY = 0.2
#: Where the level does not dip at all, the voice is drawn anew with this probability.
_NO_DIP = 0.06


class _Outcome(NamedTuple):
    """What one round made of a visit."""

    #: The log likelihood of each piece for each voice, and the voices' odds beforehand.
    evidence: Array
    prior: Array
    #: How far apart the voices' scores lie, in their own deviations.
    distance: float

    def probabilities(self, visit: Speech) -> Array:
        is_open = visit.known[:, None] == UNKNOWN
        evidence = np.where(is_open, self.evidence, np.where(visit.marked, 0, -np.inf))
        return _shares(self.prior * smoothed(evidence, visit.dip))

    def merit(self, visit: Speech) -> float:
        """The logarithm of the distance, and of how likely the marks are from their sound alone."""
        marks = visit.marked * visit.seconds[:, None]
        as_if_unmarked = _shares(self.prior * smoothed(self.evidence, visit.dip))
        likelihood = np.prod((marks * as_if_unmarked).sum(axis=0) / marks.sum(axis=0))
        return np.log(self.distance * likelihood + 1e-300)


def sort(visits: list[Speech], directions: Directions) -> list[Array]:
    """For each piece the position of its voice, or `UNKNOWN` if that is not sure."""
    starts = [None, *range(max(len(x.voices) for x in visits))]
    outcomes = zip(*(_self_trained(visits, directions, x) for x in starts), strict=True)
    return list(map(_assigned, visits, outcomes))


def _self_trained(visits: list[Speech], directions: Directions, most: int | None) -> list[_Outcome]:
    """`most` is the position of the voice that is first taken to say all that is unmarked."""
    favoured = [np.arange(len(x.voices)) == most for x in visits]
    pairs = list(zip(visits, favoured, strict=True))
    beliefs = [_first_beliefs(x, y) for x, y in pairs]
    are_guessed = [(x.known[:, None] == UNKNOWN) & ~y for x, y in pairs]
    # Beside the marks, its own verdicts count for a little more in each round.
    for trust in np.arange(_N_ROUNDS) / _N_ROUNDS + 1e-3:
        weights = [x * np.where(y, trust, 1) for x, y in zip(beliefs, are_guessed, strict=True)]
        outcomes = list(map(_outcome, visits, directions.scores(weights), beliefs))
        beliefs = [
            _shares(outcome.probabilities(x) * np.exp(_HEAD_START * y))
            for outcome, (x, y) in zip(outcomes, pairs, strict=True)
        ]
    return outcomes


def _first_beliefs(visit: Speech, favoured: Array) -> Array:
    """Without a favoured voice, each piece leans to the one whose marks are nearest."""
    weights = visit.marked * visit.seconds[:, None]
    means = weights.T @ visit.points / weights.sum(axis=0)[:, None]
    nearness = visit.points @ means.T - np.vecdot(means, means) / 2
    evidence = nearness * visit.seconds[:, None] / (means.var(axis=0).sum() / 2 + 1e-9)
    guess = favoured if favoured.any() else smoothed(evidence, visit.dip)
    return np.where(visit.known[:, None] == UNKNOWN, guess, visit.marked)


def _outcome(visit: Speech, scores: Array, beliefs: Array) -> _Outcome:
    """Scores are normal around their voice's mean, and the more closely the longer the piece."""
    precision = (visit.seconds / (1 + 0.3 * visit.seconds))[:, None]
    weights = beliefs * precision
    means = weights.T @ scores / weights.sum(axis=0)[:, None]
    squares = np.square(scores[:, None] - means).sum(axis=2)
    variance = np.sum(weights * squares) / len(scores) / (len(means) - 1) + 1e-12
    distance = np.sqrt(means.var(axis=0).sum() / variance)
    return _Outcome(
        -precision * squares / (2 * variance), np.sqrt(visit.seconds @ beliefs), distance
    )


def _assigned(visit: Speech, outcomes: tuple[_Outcome, ...]) -> Array:
    """A piece that two voices claim is neither's."""
    probabilities = np.array([x.probabilities(visit) for x in outcomes])
    sizes = visit.seconds @ probabilities
    merits = np.array([[x.merit(visit)] for x in outcomes]) - _MODESTY * np.log(sizes)
    claims = probabilities[merits.argmax(axis=0), :, np.arange(len(visit.voices))] > _SURE
    return np.where(claims.sum(axis=0) == 1, claims.argmax(axis=0), UNKNOWN)


def smoothed(evidence: Array, dip: Array) -> Array:
    """Probabilities from log likelihoods, given that a voice goes on unless the level dips.

    This is the forward-backward algorithm, as far as the third piece on either side.
    """
    own = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    redraw = _NO_DIP ** (1 - dip[:, None] / PAUSE_DB).clip(0)
    stay, anew = 1 - redraw[1:], redraw[1:] / own.shape[1]
    before, after = np.ones((2, *own.shape))
    for _ in range(3):
        before[1:] = stay * _shares(own * before)[:-1] + anew
        after[:-1] = stay * _shares(own * after)[1:] + anew
    return _shares(own * before * after)


def _shares(odds: Array) -> Array:
    return odds / (odds @ np.ones((odds.shape[1], 1)))  # quicker than a sum over so few columns
