"""Checks of the data that the estimators are given."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import validate_data

from skae._utils.typing import Array, Matrix, Seed, Table


def check_X(estimator: BaseEstimator, X: Table, *, reset: bool) -> Matrix:
    """Validate without copying: integers, float32 and memory maps stay as they are."""
    if not reset and _is_one_good_row(estimator, X):
        return X
    with _advice_on_gaps(estimator):
        return _numeric(validate_data(estimator, X, reset=reset, accept_sparse="csr"))


def _is_one_good_row(estimator: BaseEstimator, X: Table) -> bool:
    """scikit-learn's checks take several times as long as predicting one row does."""
    return (
        type(X) is np.ndarray
        and X.shape == (1, estimator.n_features_in_)
        and X.dtype.kind == "f"
        and not hasattr(estimator, "feature_names_in_")
        and bool(np.isfinite(X).all())
    )


def check_X_y(
    estimator: BaseEstimator, X: Table, y: ArrayLike, *, reset: bool, **options: bool
) -> tuple[Matrix, Array]:
    with _advice_on_gaps(estimator):
        X, labels = validate_data(estimator, X, y, reset=reset, accept_sparse="csr", **options)
    return _numeric(X), labels


def check_unlabelled(estimator: BaseEstimator, X: Table | None) -> Matrix | None:
    """The argument `X_unlabelled`, or None if it has no rows."""
    if X is None or np.shape(X)[:1] == (0,):
        return None
    try:
        return check_X(estimator, X, reset=False)
    except ValueError as error:
        raise ValueError(f"X_unlabelled cannot be used: {error}") from error


def as_columns(y: ArrayLike) -> Array:
    values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    return values.reshape(len(values), -1)


@contextmanager
def _advice_on_gaps(estimator: BaseEstimator) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if not str(error).startswith("Input X contains NaN"):
            raise
        name = type(estimator).__name__
        raise ValueError(
            f"X contains NaN, and {name} takes no missing values. Fill them in first, with "
            f"scikit-learn's make_pipeline(KNNImputer(), {name}())."
        ) from None


def _numeric(X: Matrix) -> Matrix:
    return check_array(X, dtype=np.float64) if X.dtype.kind == "O" else X


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError("sample_weight must not be negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row; some weight must be non-zero.")
    return weights


def draw_seeds(random_state: Seed, n_seeds: int) -> list[int]:
    seeds = check_random_state(random_state).randint(np.iinfo(np.int32).max, size=n_seeds)
    return [int(seed) for seed in seeds]


def output_dtype(X: Matrix) -> type:
    return np.float32 if X.dtype == np.float32 else np.float64
