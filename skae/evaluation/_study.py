"""A study: a model, its rows, their labels and speakers, and folds that leak nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.multiclass import type_of_target

from skae._utils.cells import identity, one_spelling
from skae._utils.indexing import indexable, n_rows
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_flag
from skae._utils.speakers import check_labels_vary, id_texts, one_id_each
from skae._utils.typing import Array, Matrix
from skae.audio import Measurements
from skae.evaluation._checks.finding import Finding
from skae.evaluation._checks.leaks import check_copies, check_fitted_parts
from skae.evaluation._checks.people import check_gaps
from skae.evaluation._checks.scores import check_shared_labels
from skae.evaluation._inputs import Recordings, Table, read_inputs
from skae.evaluation._predict.folds import FoldPlan, Folds, keep_apart, linked, make_folds
from skae.evaluation._predict.model import Model
from skae.evaluation._predict.target import Target
from skae.evaluation._predict.task import Task
from skae.evaluation._statistics.inference import Sample

Seed = int | np.random.RandomState | None


@dataclass(frozen=True)
class Study:
    task: Task
    inputs: Table | Recordings
    #: As the user gave them.
    speakers: Array | None
    split_by_clip: bool
    folds: Folds
    findings: list[Finding]
    #: The rows that some fold did not train on, because it tested a copy of them.
    n_copies: int

    @property
    def tested(self) -> Array:
        return _rows(self.folds, 1)

    @property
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


def prepare_study(
    estimator: BaseEstimator,
    X: Matrix,
    y: ArrayLike,
    speakers: ArrayLike | None,
    categories: ArrayLike | None,
    cv: FoldPlan,
    split_by_clip: bool,
    random_state: Seed,
    n_jobs: int | None,
    verbose: bool,
) -> Study:
    """Check everything that can be checked quickly, and only then read the recordings."""
    check_flag("split_by_clip", split_by_clip)
    model = Model.split(estimator)
    model.check()
    size, is_saved = n_rows(X := indexable(X)), model.is_trained
    rated = is_regressor(estimator)
    y = _ratings(y, size) if rated else _labels(y, size, estimator.classes_ if is_saved else ())
    if speakers is None and not split_by_clip:
        raise ValueError(
            "A score for new speakers needs to know who speaks in each clip: pass speakers. "
            "Or choose split_by_clip=True, for a score that a familiar voice can inflate."
        )
    speakers = None if speakers is None else _people(_column(speakers, "speaker", size))
    categories = None if categories is None else _unified(_column(categories, "category", size))
    if categories is None and model.needs_categories:
        raise ValueError("The model has two stages, so it needs categories.")
    voices = np.arange(size) if speakers is None else speakers
    if model.scales_speakers:
        check_labels_vary(y, voices)

    seed = _seed(random_state)
    inputs = read_inputs(model, X, n_jobs, verbose)
    overlaps = inputs.overlaps()
    units = linked(overlaps, size) if split_by_clip else np.unique(voices, return_inverse=True)[1]
    cv = [([], range(size))] if is_saved and cv is None else cv
    folds = make_folds(cv, y if rated else _strata(y, categories), units, seed)
    folds = [(train[:0] if is_saved else train, test) for train, test in folds]
    named = {"label": y, "speaker": speakers, "category": categories}
    findings = [
        x for role, cells in named.items() if cells is not None for x in check_gaps(cells, role)
    ]
    if not rated:
        known, asked = estimator.classes_ if is_saved else y[_rows(folds, 0)], y[_rows(folds, 1)]
        findings += check_shared_labels(np.unique(known), asked)
        shared = np.isin(y, np.intersect1d(known, asked))
        folds = [(a[shared[a]], b[shared[b]]) for a, b in folds if shared[b].any()]

    tested = _rows(folds, 1)
    targets = {"label": Target(y, None if rated else np.unique(y[tested]))}
    if categories is not None:
        targets["category"] = Target(categories, np.unique(categories[tested]))
    X = inputs.for_model(model, voices)
    with Measurements.current() as measurements:
        features = inputs.measure(model, _rows(folds, 0), voices)
        apart, copies = keep_apart(folds, inputs.copies())
        n_copies = len(
            {x for a, b in zip(folds, apart, strict=True) for x in np.setdiff1d(a[0], b[0])}
        )
        folds, _ = keep_apart(apart, overlaps)
        if not (is_saved or all(len(train) for train, _ in folds)):
            raise ValueError("A fold has nothing to train on but copies of its test recordings.")
        findings += check_copies(copies, n_copies, inputs.names)
        findings += check_fitted_parts(estimator, X, y, tested)
    task = Task(model, X, targets, units, seed, measurements, features)
    return Study(task, inputs, speakers, split_by_clip, folds, findings, n_copies)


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


def _column(values: ArrayLike, name: str, length: int) -> Array:
    if np.ndim(values) != 1 or np.size(values) != length:
        raise ValueError(f"There must be one {name} for each of the {length} rows of X.")
    column = np.asarray(values)
    texts = id_texts(np.asarray(values, dtype=object), name)
    if column.dtype != object:
        return column
    column = pd.Series(column).infer_objects().to_numpy()
    return np.array(texts) if column.dtype == object else column


def _people(ids: Array) -> Array:
    return np.array(one_id_each(ids.tolist())) if ids.dtype.kind == "U" else ids


def _unified(cells: Array, known: Iterable[object] = ()) -> Array:
    """One spelling for each name: that of a trained model if it is `known`, or the commonest."""
    if cells.dtype.kind != "U":
        return cells
    exact = {name for name in known if isinstance(name, str)}
    alike = {identity(name): name for name in sorted(exact)}
    spelt = zip(cells.tolist(), one_spelling(cells.tolist()), strict=True)
    return np.array([x if x in exact else alike.get(identity(x), usual) for x, usual in spelt])


def _labels(y: ArrayLike, length: int, known: Iterable[object]) -> Array:
    y = _unified(_column(y, "label", length), known)
    if y.dtype.kind == "f" and type_of_target(y) == "continuous":
        raise ValueError("y holds continuous ratings, which need a regressor, not a classifier.")
    if len(np.unique(y)) < 2:
        raise ValueError("y has only one class; at least two are needed.")
    return y


def _ratings(y: ArrayLike, length: int) -> Array:
    y = _column(y, "rating", length)
    try:
        y = y.astype(float)
    except ValueError as error:
        raise ValueError(f"The model is a regressor, so y must hold numbers: {error}") from None
    if not np.ptp(y):
        raise ValueError("Every rating in y is the same, so there is nothing to predict.")
    return y
