"""Finding the parts that a fitted model predicts with, which `get_params` does not list."""

from collections.abc import Iterator
from typing import TypeVar

from sklearn.base import BaseEstimator

Part = TypeVar("Part")


def fitted_parts(model: object, kind: type[Part]) -> Iterator[Part]:
    """The fitted estimators of this kind in a model, however it is composed."""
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
