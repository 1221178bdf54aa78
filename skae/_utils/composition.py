"""The one place that takes a model apart."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from skae._utils.typing import Matrix

Part = TypeVar("Part")


def steps_of(model: BaseEstimator, *, to_fit: bool = False) -> list[BaseEstimator]:
    """The estimators that a row passes through in turn, the last of which predicts.

    Nested pipelines are laid end to end. A frozen model gives its steps, and a fitted search
    those of the model that it chose. Any other estimator is one step. Among steps `to_fit`, so is
    whatever has a `fit` of its own: a frozen model, a search, or a subclass of `Pipeline`.
    """
    if type(model) is Pipeline or (isinstance(model, Pipeline) and not to_fit):
        *before, last = (step for _, step in model.steps)
        used = [x for x in before if to_fit or hasattr(x, "transform")]
        used = [x for x in (*used, last) if x not in (None, "passthrough")]
        return [inner for step in used for inner in steps_of(step, to_fit=to_fit)]
    if isinstance(model, FrozenEstimator) and not to_fit:
        return steps_of(model.estimator)
    if hasattr(model, "best_estimator_") and not to_fit:
        return steps_of(model.best_estimator_)
    return [model]


def parts(model: Any, *, to_fit: bool = False) -> Iterator[Any]:
    """A model and every estimator among its parameters, with those that a search would try.

    Those `to_fit` are all that are not frozen.
    """
    for part in outermost(model):
        if not (to_fit and isinstance(part, FrozenEstimator)):
            yield part
            yield from parts(part.get_params(deep=False), to_fit=to_fit)


def outermost(value: Any) -> Iterator[Any]:
    """An estimator itself, or those in a collection, without their own parts."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from outermost(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value


def fitted_parts(model: object, kind: type[Part]) -> Iterator[Part]:
    """The estimators of this kind that a fitted model predicts with, which may be clones."""
    if isinstance(model, list | tuple):
        for item in model:
            yield from fitted_parts(item, kind)
    elif hasattr(model, "predict_proba") or isinstance(model, BaseEstimator):
        public = {name: x for name, x in vars(model).items() if not name.startswith("_")}
        learned = [x for name, x in public.items() if name.endswith("_")]
        if not isinstance(model, kind):
            # An estimator that fits a copy of its parameter keeps it among what it has learned.
            yield from [*fitted_parts(learned, kind)] or fitted_parts([*public.values()], kind)
        elif learned:
            yield model


def contains(model: Any, kind: type) -> bool:
    return any(isinstance(part, kind) for part in parts(model))


def is_search(model: BaseEstimator) -> bool:
    from sklearn.model_selection import GridSearchCV

    return isinstance(model, GridSearchCV.__base__)  # or a random or halving one


def takes_unlabelled(model: BaseEstimator) -> bool:
    """A search around a pipeline could not give each fold the rows as that fold transforms them."""
    last = steps_of(model, to_fit=True)[-1]
    return has_fit_parameter(last.estimator if is_search(last) else last, "X_unlabelled")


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
