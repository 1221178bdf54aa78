"""One target's test against chance: its shuffled labels, and the further fits that it needs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skae._utils.progress import track
from skae._utils.speakers import is_constant_per_speaker
from skae._utils.typing import Array
from skae.evaluation._predict.folds import Folds, compares_all_classes, in_order_of_rows, pair_folds
from skae.evaluation._predict.task import Predictions, Task
from skae.evaluation._statistics.inference import Null
from skae.evaluation._statistics.ranking import Ranking, rank_speakers
from skae.evaluation._statistics.shuffles import Shuffles, shuffle_classes, shuffle_ratings
from skae.evaluation._study import Study


@dataclass(frozen=True)
class PermutationTest:
    study: Study
    name: str
    #: Of the tested rows.
    shuffles: Shuffles
    #: Whether the model itself is fitted to each shuffle, rather than a ridge model.
    refit: bool
    #: The folds that the AUC needs beside the study's. None if speakers are not ranked.
    pairs: Folds | None

    @classmethod
    def plan(cls, study: Study, name: str, count: int, refit: bool) -> Self:
        sample, rng = study.sample(name), np.random.default_rng(study.task.seed)
        is_rated = study.task.targets[name].classes is None
        shuffle = shuffle_ratings if is_rated else shuffle_classes
        shuffles = shuffle(sample.truth, sample.speakers, count, rng)
        if not sample.speakers.any():  # shuffling one speaker's labels shows nothing about others
            shuffles = replace(shuffles, log_count=0)
        pairs = _pairs(study, name) if is_per_speaker(study, name) and not is_rated else None
        return cls(study, name, shuffles, refit and study.cross_validated, pairs)

    def with_shuffles(self, task: Task) -> Task:
        """`task`, whose folds then fit a ridge model to the shuffles if the test needs it."""
        if self.refit or not self.study.cross_validated:
            return task
        ranked = task.ranked if self.pairs is None else {*task.ranked, self.name}
        return replace(
            task, shuffles={**task.shuffles, self.name: self._in_all_rows()}, ranked=ranked
        )

    def null(self, found: Predictions) -> Null:
        """The shuffles, with a label or a rating predicted for each row."""
        guesses, target = found.shuffled, self.study.task.targets[self.name]
        if self.refit:
            guesses = np.array([target.encode(self._predict(x).values) for x in self._refits()])
        return Null(self.shuffles.labels, guesses, self.smallest_p)

    def rank(self, found: Predictions) -> Ranking:
        """The AUC over speakers, from the study's folds and the pairs of them."""
        study, parts = self.study, [found]
        folds = [study.folds, self.pairs] if self.pairs else [study.folds]
        if self.pairs:
            task = self.with_shuffles(study.task)
            parts.append(self._predict(task, self.pairs, "Comparing speakers in pairs"))
        guesses = None if found.shuffled is None else _joined([x.shuffled for x in parts])
        if self.refit:
            guesses = np.array(
                [
                    _joined([self._predict(task, x).evidence for x in folds])
                    for task in self._refits()
                ]
            )
        rows, numbers = zip(*map(in_order_of_rows, folds), strict=True)
        at = np.searchsorted(study.tested, np.concatenate(rows))
        fold = _joined([x + len(study.folds) * is_pair for is_pair, x in enumerate(numbers)])
        null = Null(self.shuffles.labels[:, at], guesses, self.smallest_p)
        evidence = _joined([x.evidence for x in parts])
        return rank_speakers(study.sample(self.name).select(at), fold, evidence, null)

    @property
    def smallest_p(self) -> float:
        return self.shuffles.smallest_p(refitted=self.study.cross_validated)

    def _predict(self, task: Task, folds: Folds | None = None, doing: str = "") -> Predictions:
        return self.study.predict(task, folds, doing).predictions[self.name]

    def _refits(self) -> Iterator[Task]:
        task, shuffles = self.study.task, self._in_all_rows()
        target = task.targets[self.name]
        for codes in track(shuffles, len(shuffles), "Shuffling labels", self.study.verbose):
            shuffled = replace(target, values=target.decode(codes))
            yield replace(task, targets={**task.targets, self.name: shuffled})

    def _in_all_rows(self) -> Array:
        """Rows that only ever train keep their labels."""
        codes, shuffled = self.study.task.targets[self.name].codes, self.shuffles.labels
        if len(self.study.tested) == len(codes):
            return shuffled
        labels = np.tile(codes.clip(0) if codes.dtype.kind != "f" else codes, (len(shuffled), 1))
        labels[:, self.study.tested] = shuffled
        return labels


def is_per_speaker(study: Study, name: str) -> bool:
    """Whether the label is each tested speaker's own, as a diagnosis is."""
    if study.speakers is None or study.split_by_clip:
        return False
    sample = study.sample(name)
    return is_constant_per_speaker(sample.truth, sample.speakers)


def _pairs(study: Study, name: str) -> Folds | None:
    classes, labels = study.task.targets[name].codes, study.task.targets["label"].codes
    pairs = pair_folds(study.folds, classes, study.task.units)
    pairs = [(train, test) for train, test in pairs if np.ptp(labels[train])]
    return pairs if compares_all_classes([*study.folds, *pairs], classes) else None


def _joined(pieces: Sequence[Array | None]) -> Array:
    return np.concatenate([piece for piece in pieces if piece is not None], axis=-1)
