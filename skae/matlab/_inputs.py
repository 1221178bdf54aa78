"""MATLAB's forms of samples and targets, as the estimators take them."""

import numpy as np
from sklearn.utils import check_array

from skae._utils.indexing import indexable, take_rows
from skae._utils.typing import Array, Table


def as_rows(X: Table) -> Table:
    """Flatten images column by column, as MATLAB does. Rows stay as they are."""
    return np.reshape(X, (np.shape(X)[0], -1), order="F") if np.ndim(X) >= 3 else X


def as_weighted_labels(X: Table, T: Table) -> tuple[Table, Table, Array | None]:
    """The arguments of a classifier's `fit`. Labels stay as they are.

    The cross-entropy of a row with a soft target is that of one copy for each of its classes,
    weighted by the class's probability.
    """
    if np.ndim(T) != 2 or np.shape(T)[1] < 2:
        return X, T, None
    T = check_array(T, dtype=float, input_name="T")
    if len(T) != np.shape(X)[0]:
        raise ValueError(
            f"T has {len(T)} rows for {np.shape(X)[0]} samples; in MATLAB it is transposed."
        )
    if not (((T >= 0) & (T <= 1)).all() and T.any(axis=1).all()):
        raise ValueError("T must hold probabilities from 0 to 1, and a positive one in each row.")
    rows, classes = T.nonzero()
    return take_rows(indexable(X), rows), np.eye(T.shape[1], dtype=bool)[classes], T[rows, classes]
