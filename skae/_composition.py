"""Looking into models built from other estimators, and indexing whatever they take as X."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from skae._typing import Array


def parts(model: Any) -> Iterator[Any]:
    """A model and every estimator nested in it, including those that a search would try."""
    if isinstance(model, list | tuple | dict):
        for item in model.values() if isinstance(model, dict) else model:
            yield from parts(item)
    elif hasattr(model, "get_params") and not isinstance(model, type):
        yield model
        yield from parts(model.get_params(deep=False))


def contains(model: Any, kind: type) -> bool:
    return any(isinstance(part, kind) for part in parts(model))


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
