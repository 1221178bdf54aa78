"""Looking into models built from other estimators, and indexing whatever they take as X."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skae._utils.typing import Array, Matrix


def parts(model: Any) -> Iterator[Any]:
    """A model and every estimator nested in it, including those that a search would try."""
    for part in outermost(model):
        yield part
        yield from parts(part.get_params(deep=False))


def outermost(value: Any) -> Iterator[Any]:
    """An estimator itself, or those in a collection, without their own parts."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from outermost(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value


def contains(model: Any, kind: type) -> bool:
    return any(isinstance(part, kind) for part in parts(model))


def steps_of(model: BaseEstimator) -> list[BaseEstimator]:
    """The estimators that a row passes through in turn, the last of which predicts.

    Nested pipelines are laid end to end. A frozen model gives its steps, and a fitted search
    those of the model that it chose. Any other estimator is one step.
    """
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if not isinstance(model, Pipeline):
        return [model]
    *before, last = (step for _, step in model.steps)
    used = [*(step for step in before if hasattr(step, "transform")), last]
    return [inner for step in used for inner in steps_of(step)]


def is_search(model: object) -> bool:
    """Whether this chooses among versions of its `estimator`, as a grid search does."""
    return hasattr(model, "get_params") and {"estimator", "refit", "cv"} <= set(
        model.get_params(deep=False)
    )


def transform_through(steps: Iterable[BaseEstimator], X: Matrix) -> Matrix:
    for step in steps:
        X = step.transform(X)
    return X


def names_after(steps: Iterable[BaseEstimator], rows: Matrix) -> list[str]:
    """Names for the columns of `rows`, which fitted `steps` gave. Numbers if there are none."""
    names = None
    for step in steps:
        try:
            names = step.get_feature_names_out(
                None if hasattr(step, "feature_names_in_") else names
            )
        except (AttributeError, ValueError):  # it has no names, or takes none like these
            names = None
    if hasattr(rows, "columns") and all(isinstance(name, str) for name in rows.columns):
        names = rows.columns
    return [f"x{at}" for at in range(rows.shape[1])] if names is None else list(map(str, names))


def seed_unseeded(model: Any, seed: int | None) -> Any:
    """Give `seed` to each part of `model` that takes one and has none, in place."""
    for part in parts(model):
        is_shared = hasattr(part, "n_features_in_")  # a fitted part is the user's own object
        if not is_shared and part.get_params(deep=False).get("random_state", 0) is None:
            part.set_params(random_state=seed)
    return model


def n_rows(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def indexable(X: Any) -> Any:
    if sparse.issparse(X):
        return X.tocsr()
    return X if hasattr(X, "__getitem__") else np.asarray(X)


def take_rows(X: Any, rows: Array) -> Any:
    """Rows of a list, an array, a sparse matrix or a data frame, by position."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def join_rows(first: Any, second: Any) -> Any:
    """Two lists or two data frames, one after the other."""
    if hasattr(first, "iloc"):
        import pandas as pd

        return pd.concat([first, second])
    return [*first, *second]


def class_probabilities(model: Any, X: Any, classes: Array) -> Array:
    """A column for each of `classes`. A model without probabilities counts as certain."""
    if not hasattr(model, "predict_proba"):
        return (model.predict(X)[:, None] == classes).astype(float)
    return widen(model.predict_proba(X), model.classes_, classes)


def widen(probabilities: Array, known: Array, classes: Array) -> Array:
    """Add columns of zeros for the sorted `classes` that are not `known`."""
    wide = np.zeros((len(probabilities), len(classes)))
    wide[:, np.searchsorted(classes, known)] = probabilities
    return wide
