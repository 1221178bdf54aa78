"""Models that are built from other estimators."""

from collections.abc import Iterable, Iterator
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skae._utils.typing import Matrix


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
