"""One fold: the model, and the baselines beside it, fitted on the training rows alone."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from skae._utils.composition import contains, names_after, steps_of, take_rows, transform_through
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Matrix
from skae.evaluation._predict.baselines import fit_baselines, shrunk_lda
from skae.evaluation._predict.fitting import fit_model
from skae.evaluation._predict.importance import find_families, without_each
from skae.evaluation._predict.numbers import Features
from skae.evaluation._predict.target import Target
from skae.evaluation._predict.task import NOT_DENOISED, Outcome, Predictions, Task
from skae.evaluation._statistics.ranking import stand_in_evidence
from skae.evaluation._statistics.stand_in import ridge_predictions
from skae.speech import DenoisedFeatures, SpeakerScaler, TwoStageClassifier


def predict_fold(task: Task, train: Array, test: Array, keep_model: bool) -> Outcome:
    label, category = task.targets["label"], task.targets.get("category")
    model, seen, X = task.model, None, take_rows(task.X, test)
    with task.measurements, _failures_to_converge() as failures:
        if len(train):
            model, seen = fit_model(
                model,
                take_rows(task.X, train),
                label.values[train],
                task.units[train],
                category.values[train] if category else None,
                task.seed,
            )
        *before, last = steps_of(model)
        unseen = transform_through(before, X)
        found = {"label": _predict(last, unseen, label)}
        if category and isinstance(last, TwoStageClassifier):
            probabilities = last.predict_category_proba(unseen)
            answers = last.predict_category(unseen)
            found["category"] = _classified(answers, probabilities, last.categories_, category)
        if task.importance and task.features is None and _is_dense_table(unseen):
            others = unseen if seen is None else seen
            found["label"].without = _without_families(task, before, last, others, unseen)
        if (task.baselines or task.shuffles) and seen is not None:
            with one_blas_thread():
                _add_baselines(task, found, [*before, last], (train, test), (seen, unseen))
    searches = [model, *(step for _, step in getattr(model, "steps", []))]
    chosen = [x.best_params_ for x in searches if hasattr(x, "best_params_")]
    return Outcome(found, failures, chosen, *((model, unseen) if keep_model else (None, None)))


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


def _predict(model: BaseEstimator, X: Matrix, target: Target) -> Predictions:
    values = np.ravel(model.predict(X))
    if target.classes is None:
        return Predictions(values.astype(float))
    if hasattr(model, "predict_proba"):
        return _classified(values, model.predict_proba(X), model.classes_, target)
    if hasattr(model, "decision_function"):
        margins = model.decision_function(X).reshape(len(values), -1)
        margins = np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins
        if margins.shape[1] == len(model.classes_):
            found = _classified(values, softmax(margins, axis=1), model.classes_, target)
            return Predictions(found.values, evidence=found.evidence)
    return Predictions(values, evidence=(target.classes[:, None] == values).astype(float))


def _classified(values: Array, probabilities: Array, known: Array, target: Target) -> Predictions:
    """A model that knows more labels than are scored chooses among those that are."""
    assert target.classes is not None
    table, slots = np.zeros((len(target.classes), len(values))), target.encode(known)
    table[slots[slots >= 0]] = probabilities.T[slots >= 0]
    if (slots < 0).any():
        table = (table + 1e-300) / (table + 1e-300).sum(axis=0)
        values = np.where(target.encode(values) < 0, target.classes[table.argmax(axis=0)], values)
    return Predictions(values, table, table)


def _is_dense_table(rows: Matrix) -> bool:
    return isinstance(rows, pd.DataFrame | np.ndarray) and rows.ndim == 2


def _without_families(
    task: Task, before: list[BaseEstimator], last: BaseEstimator, seen: Matrix, unseen: Matrix
) -> dict[str, Array]:
    names = names_after(before, unseen)
    names = names[:-1] if contains(last, SpeakerScaler) else names
    label = task.targets["label"]

    def predict(rows: Matrix) -> Array:
        codes = label.encode(last.predict(rows))
        is_scored = label.classes is None or codes.min() >= 0
        return codes if is_scored else label.encode(_predict(last, rows, label).values)

    return without_each(predict, seen, unseen, find_families(names, task.importance), task.seed)


def _add_baselines(
    task: Task,
    found: Mapping[str, Predictions],
    steps: Sequence[BaseEstimator],
    fold: tuple[Array, Array],
    rows: tuple[Matrix, Matrix],
) -> None:
    """Fit the baselines and the stand-in to the very rows that the model's last step saw."""
    if task.features is not None:
        rows = take_rows(task.features, fold[0]), take_rows(task.features, fold[1])
    plain = None
    if task.baselines and isinstance(steps[0], DenoisedFeatures):
        measure = steps[0].transformer_.measure
        plain = Features.of(*(measure(take_rows(task.X, part)).rows for part in fold))
    for name, predictions in found.items():
        y = task.targets[name].codes[fold[0]]
        seen = Features.of(*_without_speakers(rows, steps[-1], y if name == "label" else None))
        if task.baselines:
            predictions.baselines = fit_baselines(seen, y)
        if name in task.shuffles:
            predictions.stand_in = _stand_in(task, name, seen, fold[0])
        if plain and y.dtype.kind != "f":
            predictions.baselines[NOT_DENOISED] = shrunk_lda(plain, y)


def _stand_in(task: Task, name: str, rows: Features, train: Array) -> Array:
    shuffles = task.shuffles[name][:, train]
    if name in task.ranked:
        return stand_in_evidence(
            rows.train, shuffles, rows.test, task.targets[name].codes.max() + 1
        )
    return ridge_predictions(rows.train, shuffles, rows.test)


def _without_speakers(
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
