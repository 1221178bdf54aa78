"""A study: a model, its rows, their labels and speakers, and folds that leak nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.frozen import FrozenEstimator

from skae._utils.cells import person
from skae._utils.composition import contains
from skae._utils.indexing import indexable, n_rows
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_flag
from skae._utils.speakers import check_labels_vary, id_texts, with_speakers
from skae._utils.typing import Array, Matrix, Seed
from skae.audio import Measurements, find_overlaps
from skae.evaluation._checks.finding import Finding
from skae.evaluation._checks.leaks import (
    check_copies,
    check_fitted_parts,
    check_unlabelled,
    tie_voices,
)
from skae.evaluation._checks.people import check_gaps
from skae.evaluation._checks.scores import check_shared_labels
from skae.evaluation._inputs import Facts, Given, read_recordings, read_table
from skae.evaluation._labels import read_labels
from skae.evaluation._predict.folds import FoldPlan, Folds, keep_apart, linked, make_folds
from skae.evaluation._predict.model import check_model
from skae.evaluation._predict.out_of_fold import cross_validate
from skae.evaluation._predict.task import Outcome, Target, Task, Unlabelled
from skae.evaluation._statistics.inference import Sample
from skae.speech import SpeakerScaler, check_takes_unlabelled


@dataclass(frozen=True)
class Study:
    task: Task
    facts: Facts
    #: As the user gave them.
    speakers: Array | None
    split_by_clip: bool
    folds: Folds
    findings: list[Finding]
    #: The rows that some fold did not train on, because it tested a copy of them.
    n_copies: int
    n_jobs: int | None
    verbose: bool

    @cached_property
    def tested(self) -> Array:
        return _rows(self.folds, 1)

    @cached_property
    def trained(self) -> Array:
        return _rows(self.folds, 0)

    @property
    def cross_validated(self) -> bool:
        return bool(np.isin(self.tested, self.trained).any())

    def sample(self, name: str) -> Sample:
        """The tested rows of one target."""
        target = self.task.targets[name]
        whole = Sample(target.metric, target.codes, self.task.units, self.cross_validated)
        return whole.select(self.tested)

    def predict(
        self, task: Task | None = None, folds: Folds | None = None, doing: str = ""
    ) -> Outcome:
        """Run the folds: by default the study's own, on its own task."""
        progress = doing if self.verbose else ""
        return cross_validate(task or self.task, folds or self.folds, self.n_jobs, progress)


def prepare_study(
    model: BaseEstimator,
    X: Matrix,
    y: ArrayLike,
    *,
    speakers: ArrayLike | None,
    categories: ArrayLike | None,
    X_unlabelled: Matrix | None,
    unlabelled_speakers: ArrayLike | None,
    cv: FoldPlan,
    split_by_clip: bool = False,
    random_state: Seed,
    n_jobs: int | None,
    verbose: bool,
) -> Study:
    """Check everything that can be checked quickly, and only then read the recordings."""
    check_flag("split_by_clip", split_by_clip)
    check_model(model)
    size, seed = n_rows(X := indexable(X)), _seed(random_state)
    y, speakers, categories = read_labels(model, size, y, speakers, categories, split_by_clip)
    voices = np.arange(size) if speakers is None else speakers
    if scales := contains(model, SpeakerScaler):
        check_labels_vary(y, voices)
    given = Given.of(model, X)
    more, strangers = _unlabelled(model, X_unlabelled, unlabelled_speakers, split_by_clip)

    overlaps = find_overlaps(given.recordings) if given.recordings else np.empty((0, 2), int)
    units = linked(overlaps, size) if split_by_clip else np.unique(voices, return_inverse=True)[1]
    named = {"label": y, "speaker": speakers, "category": categories}
    findings = [
        x for role, cells in named.items() if cells is not None for x in check_gaps(cells, role)
    ]
    folds = _folds(model, cv, y, categories, units, seed, findings)
    trained, tested = _rows(folds, 0), _rows(folds, 1)
    targets = {"label": Target(y, None if is_regressor(model) else np.unique(y[tested]))}
    if categories is not None:
        targets["category"] = Target(categories, np.unique(categories[tested]))

    X = given.for_model(model, voices)
    with Measurements.current() as measurements:
        if given.recordings:
            others = (more and more.recordings) or []
            facts = read_recordings(
                model, given.recordings, others, trained, tested, n_jobs, verbose
            )
        else:
            facts = read_table(given.X, more and more.X)
        apart, copies = keep_apart(folds, facts.copies[facts.copies[:, 1] < size])
        left_out = {x for a, b in zip(folds, apart, strict=True) for x in np.setdiff1d(a[0], b[0])}
        folds, _ = keep_apart(apart, overlaps)
        if not (isinstance(model, FrozenEstimator) or all(len(train) for train, _ in folds)):
            raise ValueError("A fold has nothing to train on but copies of its test recordings.")
        findings += check_copies(copies, len(left_out), facts.names)
        findings += check_fitted_parts(model, X, y, tested)

    features = facts.features
    features = with_speakers(features, voices) if scales and features is not None else features
    task = Task(model, X, targets, units, seed, measurements, features)
    study = Study(
        task, facts, speakers, split_by_clip, folds, findings, len(left_out), n_jobs, verbose
    )
    return _with_unlabelled(study, more, strangers) if more else study


def _with_unlabelled(study: Study, rows: Given, ids: Array) -> Study:
    """The study, whose folds then learn from those of the rows that their test rows allow."""
    task, facts, people = study.task, study.facts, []
    if study.speakers is not None and not study.split_by_clip:
        people = [*map(person, id_texts(study.speakers, "speaker")), *ids]
    voices = np.unique(ids, return_inverse=True)[1]
    ties = tie_voices(task.units, voices, facts.copies, [facts.files, people])
    unlabelled = Unlabelled(rows.for_model(task.model, ids), voices, ties)
    counts = [len(unlabelled.allowed(task.units[test])) for _, test in study.folds]
    findings = [*study.findings, *check_unlabelled(counts, voices, ties if people else None)]
    return replace(study, task=replace(task, unlabelled=unlabelled), findings=findings)


def _unlabelled(
    model: BaseEstimator, X: Matrix | None, speakers: ArrayLike | None, split_by_clip: bool
) -> tuple[Given | None, Array]:
    """The rows without labels, if there are any, and who speaks in each."""
    if X is None or not (size := n_rows(X := indexable(X))):
        return None, np.empty(0, str)
    if isinstance(model, FrozenEstimator):
        raise ValueError("A model that is tested as it is cannot learn from X_unlabelled.")
    check_takes_unlabelled(model)
    ids = np.asarray(range(size) if split_by_clip else speakers, object)
    if ids.shape != (size,):
        raise ValueError(
            f"unlabelled_speakers must say who speaks in each of the {size} rows of X_unlabelled, "
            "so that no fold learns from the speakers that it tests."
        )
    return Given.of(model, X), np.array([person(x) for x in id_texts(ids, "unlabelled speaker")])


def _folds(
    model: BaseEstimator,
    cv: FoldPlan,
    y: Array,
    categories: Array | None,
    units: Array,
    seed: int,
    findings: list[Finding],
) -> Folds:
    """Without the rows whose label only one side has, of which `findings` are then told."""
    is_saved, is_rated = isinstance(model, FrozenEstimator), is_regressor(model)
    cv = [([], range(len(y)))] if is_saved and cv is None else cv
    folds = make_folds(cv, y if is_rated else _strata(y, categories), units, seed)
    folds = [(train[:0] if is_saved else train, test) for train, test in folds]
    if is_rated:
        return folds
    known, asked = model.classes_ if is_saved else y[_rows(folds, 0)], y[_rows(folds, 1)]
    findings += check_shared_labels(np.unique(known), asked)
    shared = np.isin(y, np.intersect1d(known, asked))
    return [(a[shared[a]], b[shared[b]]) for a, b in folds if shared[b].any()]


def _seed(random_state: Seed) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return draw_seeds(random_state, 1)[0]


def _strata(y: Array, categories: Array | None) -> Array:
    """An index for each pair of label and category."""
    labels, index = np.unique(y, return_inverse=True)
    if categories is None:
        return index
    return index + len(labels) * np.unique(categories, return_inverse=True)[1]


def _rows(folds: Folds, side: int) -> Array:
    return np.unique(np.concatenate([fold[side] for fold in folds]))
