"""One fold: the model, and the baselines beside it, fitted on the training rows alone."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from skae._utils.composition import contains, names_after, steps_of, transform_through
from skae._utils.indexing import take_rows
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Matrix
from skae.evaluation._predict.answers import predict, predict_category
from skae.evaluation._predict.baselines import NOT_DENOISED, fit_baselines, fit_linear
from skae.evaluation._predict.description import describe
from skae.evaluation._predict.importance import find_families, without_each
from skae.evaluation._predict.model import ends_on_recordings, fit_clone
from skae.evaluation._predict.networks import LINEAR_PART, has_linear_baseline, parts_alone
from skae.evaluation._predict.numbers import standardise
from skae.evaluation._predict.task import Outcome, Predictions, Task
from skae.evaluation._statistics.ridge import ridge_class_scores, ridge_predictions
from skae.speech import DenoisedFeatures, SpeakerScaler


def predict_fold(task: Task, train: Array, test: Array, keep_model: bool) -> Outcome:
    with task.measurements, _failures_to_converge() as failures:
        model, seen = _fit(task, train, test) if len(train) else (task.model, None)
        *before, rest = steps_of(model, to_fit=True)
        unseen = transform_through(before, take_rows(task.X, test))
        found = {"label": predict(rest, unseen, task.targets["label"])}

        # A search or a frozen model may hold more steps. All that follows is about the last.
        *within, last = steps_of(rest)
        steps, unseen = [*before, *within, last], transform_through(within, unseen)
        seen = None if seen is None else transform_through(within, seen)
        found |= predict_category(last, unseen, task.targets)
        if task.baselines:
            _add_parts(task, found, last, unseen)
        if task.importance and _is_dense_table(unseen) and not _are_recordings(task, steps):
            others = unseen if seen is None else seen
            found["label"].without = _without_families(task, steps, others, unseen)
        if seen is not None and (task.baselines or task.shuffles):
            with one_blas_thread():
                _add_baselines(task, found, steps, (train, test), (seen, unseen))
    chosen = [step.best_params_ for step in (*before, rest) if hasattr(step, "best_params_")]
    kept = (model, unseen) if keep_model else (None, None)
    return Outcome(found, failures, chosen, [describe(steps)], *kept)


def _fit(task: Task, train: Array, test: Array) -> tuple[BaseEstimator, Matrix]:
    y, category = task.targets["label"].values[train], task.targets.get("category")
    categories = category.values[train] if category else None
    pool = task.unlabelled
    others = take_rows(pool.X, pool.allowed(task.units[test])) if pool else []
    X = take_rows(task.X, train)
    return fit_clone(task.model, X, y, task.units[train], categories, others, task.seed)


@contextmanager
def _failures_to_converge() -> Iterator[list[str]]:
    """Collect those warnings, and let the others through."""
    failures: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        yield failures
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning):
            failures.append(str(warning.message))
        else:
            warnings.warn(warning.message, stacklevel=1)


def _are_recordings(task: Task, steps: Sequence[BaseEstimator]) -> bool:
    """Whether the rows that reach the last step are."""
    return task.features is not None and ends_on_recordings(steps)


def _is_dense_table(rows: Matrix) -> bool:
    return isinstance(rows, pd.DataFrame | np.ndarray) and rows.ndim == 2


def _without_families(
    task: Task, steps: Sequence[BaseEstimator], seen: Matrix, unseen: Matrix
) -> dict[str, Array]:
    *before, last = steps
    names = names_after(before, unseen)
    names = names[:-1] if contains(last, SpeakerScaler) else names
    label = task.targets["label"]

    def answer(rows: Matrix) -> Array:
        codes = label.encode(last.predict(rows))
        is_scored = label.classes is None or codes.min() >= 0
        return codes if is_scored else label.encode(predict(last, rows, label).values)

    return without_each(answer, seen, unseen, find_families(names, task.importance), task.seed)


def _add_parts(
    task: Task, found: Mapping[str, Predictions], last: BaseEstimator, rows: Matrix
) -> None:
    for name, part in parts_alone(last).items():
        answers = {"label": predict(part, rows, task.targets["label"])}
        for target, predictions in (answers | predict_category(part, rows, task.targets)).items():
            found[target].baselines[name] = task.targets[target].encode(predictions.values)


def _add_baselines(
    task: Task,
    found: Mapping[str, Predictions],
    steps: Sequence[BaseEstimator],
    fold: tuple[Array, Array],
    rows: tuple[Matrix, Matrix],
) -> None:
    """Fit the baselines and the shuffles to the very rows that the model's last step saw."""
    if _are_recordings(task, steps):
        rows = take_rows(task.features, fold[0]), take_rows(task.features, fold[1])
    plain = None
    if task.baselines and isinstance(steps[0], DenoisedFeatures):
        measure = steps[0].transformer_.measure
        plain = standardise(*(measure(take_rows(task.X, part)).rows for part in fold))
    for name, predictions in found.items():
        y, baselines = task.targets[name].codes[fold[0]], predictions.baselines
        train, test = standardise(*_without_ids(rows, steps[-1], y if name == "label" else None))
        if task.baselines:
            linear = baselines.get(LINEAR_PART) if has_linear_baseline(steps[-1], name) else None
            baselines |= fit_baselines(train, y, test, linear)
        if plain and y.dtype.kind != "f":
            baselines[NOT_DENOISED] = fit_linear(plain[0], y, plain[1])
        if name in task.shuffles:
            predictions.shuffled = _predict_shuffles(task, name, fold[0], train, test)


def _predict_shuffles(task: Task, name: str, rows: Array, train: Array, test: Array) -> Array:
    shuffles = task.shuffles[name][:, rows]
    if name in task.ranked:
        return ridge_class_scores(train, shuffles, test, task.targets[name].codes.max() + 1)
    return ridge_predictions(train, shuffles, test)


def _without_ids(
    rows: tuple[Matrix, Matrix], last: BaseEstimator, y: Array | None
) -> tuple[Matrix, Matrix]:
    """A last step that scales speakers itself is given their ids. Scale them by `y`, if any."""
    if not contains(last, SpeakerScaler):
        return rows
    train, test = rows
    if y is None:
        return pd.DataFrame(train).iloc[:, :-1], pd.DataFrame(test).iloc[:, :-1]
    scaler = SpeakerScaler()
    return scaler.fit_transform(train, y), scaler.transform(test)
