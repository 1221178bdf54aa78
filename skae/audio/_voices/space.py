"""Where the pieces of a study's speech lie, and the directions in which its voices differ."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from skae._utils.typing import Array
from skae.audio._voices.pieces import DECLINED, UNKNOWN, Pieces

_N_AXES = 100
#: Where the level dips by so many dB, the next voice may be anybody's.
PAUSE_DB = 28
#: It takes so many pairs of neighbours to be taken half at their word.
_N_PAIRS = 200
#: In seconds of speech: what it takes to move the study's directions, and a visit's away from them.
_STUDY_RIDGE, _VISIT_RIDGE = 300.0, 100.0
_N_FOLDS = 12


class Speech(NamedTuple):
    """The pieces of one visit that are speech."""

    #: From `place`.
    points: Array
    seconds: Array
    dip: Array
    #: Those of one phrase, or of one mark, have one number.
    phrase: Array
    #: The numbers by which the study knows this visit's voices.
    voices: Array
    #: The position among those of the voice that each piece is marked as, or `UNKNOWN`.
    known: Array

    @classmethod
    def of(cls, pieces: Pieces, points: Array, marked_as: Array) -> "Speech":
        """`marked_as` has the study's number for the voice of each mark."""
        kept = pieces.mark != DECLINED
        mark, dip, seconds = pieces.mark[kept], pieces.dip[kept], (pieces.end - pieces.start)[kept]
        voices, positions = np.unique(marked_as.astype(int), return_inverse=True)
        phrase = np.where(mark == UNKNOWN, np.isinf(dip).cumsum(), mark)
        return cls(points, seconds, dip, phrase, voices, np.append(positions, UNKNOWN)[mark])

    @property
    def marked(self) -> Array:
        """A column for each voice."""
        return self.known[:, None] == np.arange(len(self.voices))


def place(visits: Sequence[Pieces]) -> list[Array]:
    """The coordinates of each piece of speech, on the axes along which a visit's differ most.

    Neighbours in a phrase mostly have one voice and other words, so what parts them is scaled down.
    """
    total = sum(weights.sum() for _, weights, _ in _spoken(visits))
    mean = sum(weights @ rows for rows, weights, _ in _spoken(visits)) / total
    variance = sum(weights @ (rows - mean) ** 2 for rows, weights, _ in _spoken(visits)) / total
    scale = np.sqrt(variance) + 0.01
    eye, n_pairs = np.eye(np.size(mean)), 0
    of_words, of_all = 0 * eye, 0 * eye
    for rows, weights, dip in _spoken(visits):
        rows = (rows - np.average(rows, axis=0, weights=weights)) / scale
        steps = np.diff(rows, axis=0)[dip[1:] < PAUSE_DB]
        of_words, n_pairs = of_words + steps.T @ steps / 2, n_pairs + len(steps)
        of_all = of_all + rows.T * weights @ rows
    spread: Array = of_words / (n_pairs + _N_PAIRS) + eye
    white = np.linalg.cholesky(np.linalg.inv(spread))
    axes = white @ np.linalg.eigh(white.T @ of_all @ white)[1][:, -_N_AXES:]
    return [((rows - mean) / scale @ axes).astype(np.float32) for rows, _, _ in _spoken(visits)]


def _spoken(visits: Sequence[Pieces]) -> Iterator[tuple[Array, Array, Array]]:
    """The features, seconds and dips of each visit's speech, with one at a time in memory."""
    for x in visits:
        rows = x.mark != DECLINED
        yield x.features[rows].astype(float), (x.end - x.start)[rows], x.dip[rows]


class Directions:
    """A ridge regression for each visit, which is drawn towards one for the whole study.

    No phrase has a say in its own scores, or it would only confirm what it was first taken for.
    """

    def __init__(self, visits: list[Speech]) -> None:
        self.seconds, self.voices = [x.seconds for x in visits], [x.voices for x in visits]
        self.folds = [x.phrase % _N_FOLDS for x in visits]
        self.points = [x.points - np.average(x.points, 0, x.seconds).astype("f4") for x in visits]
        self.shrinkers, eye = [], np.eye(self.points[0].shape[1])
        for rows, weights, folds in zip(self.points, self.seconds, self.folds, strict=True):
            scatters = [rows.T * (weights * (folds != x)) @ rows for x in range(_N_FOLDS)]
            shrinker = np.linalg.inv(np.array(scatters) / _VISIT_RIDGE + eye)
            self.shrinkers.append(shrinker.astype("f4"))
        scatter = _VISIT_RIDGE * sum(eye - x for x in self.shrinkers)
        self.pooler = np.linalg.inv(scatter + _STUDY_RIDGE * eye).astype("f4")

    def scores(self, beliefs: list[Array]) -> list[Array]:
        """`beliefs` have a column for each of a visit's voices."""
        contrasts = [self._contrasts(at, x) for at, x in enumerate(beliefs)]
        pooled = np.zeros((*self.pooler.shape[:2], max(map(max, self.voices)) + 1), "f4")
        for shrinker, own, which in zip(self.shrinkers, contrasts, self.voices, strict=True):
            pooled[..., which] += shrinker @ own
        shared, found = self.pooler @ pooled, []
        for at, which in enumerate(self.voices):
            directions = self.shrinkers[at] @ (contrasts[at] / _VISIT_RIDGE + shared[..., which])
            scores = (self.points[at] @ directions)[self.folds[at], np.arange(len(self.folds[at]))]
            found.append(scores - scores.mean(axis=1, keepdims=True))
        return found

    def _contrasts(self, at: int, beliefs: Array) -> Array:
        """Without each fold: how each voice's mean differs from the others'."""
        is_used = self.folds[at] != np.arange(_N_FOLDS)[:, None]
        weights = (is_used * self.seconds[at])[..., None] * beliefs
        weights *= self.seconds[at].sum() / (weights.sum(axis=1, keepdims=True) + 1e-9)
        means = self.points[at].T @ weights.astype("f4")
        return means - means.mean(axis=2, keepdims=True)
