"""Rows of whatever a model takes as X."""

from typing import Any

import numpy as np
from scipy import sparse

from skae._utils.typing import Array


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
    """Rows of one kind, one after the other."""
    if sparse.issparse(first):
        return sparse.vstack([first, second])
    if hasattr(first, "iloc"):
        import pandas as pd

        return pd.concat([first, second])
    if isinstance(first, np.ndarray) and first.dtype.kind in "biuf":
        return np.concatenate([first, second])
    return [*first, *second]
