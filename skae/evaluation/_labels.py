"""Labels, speakers and categories as a user gives them, checked and with one spelling each."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.multiclass import type_of_target

from skae._utils.cells import identity, one_spelling
from skae._utils.speakers import id_texts, one_id_each
from skae._utils.typing import Array
from skae.evaluation._predict.model import needs_categories


def read_labels(
    model: BaseEstimator,
    size: int,
    y: ArrayLike,
    speakers: ArrayLike | None,
    categories: ArrayLike | None,
    split_by_clip: bool,
) -> tuple[Array, Array | None, Array | None]:
    if is_regressor(model):
        y = _ratings(y, size)
    else:
        y = _labels(y, size, model.classes_ if isinstance(model, FrozenEstimator) else ())
    if speakers is None and not split_by_clip:
        raise ValueError(
            "A score for new speakers needs to know who speaks in each clip: pass speakers. "
            "Or choose split_by_clip=True, for a score that a familiar voice can inflate."
        )
    speakers = None if speakers is None else _people(_column(speakers, "speaker", size))
    if categories is None and needs_categories(model):
        raise ValueError("The model has two stages, so it needs categories.")
    categories = None if categories is None else _unified(_column(categories, "category", size))
    return y, speakers, categories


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
