"""MATLAB's options, samples and targets, as the estimators take them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils import check_array

from skae._utils.indexing import indexable, take_rows
from skae._utils.parameters import check_choice, check_number
from skae._utils.typing import Array, Table

TRANSFER_FUNCTIONS = {"logsig": "logistic", "satlin": "satlin", "purelin": "linear"}
#: With these a classifier is trained as MATLAB's is: on the plain cross-entropy.
PLAIN_FINE_TUNING: dict[str, Any] = {
    "guidance": 0.0,
    "fine_tune_iter": 1000,
    "fine_tune_alpha": 0.0,
    "fine_tune_sparsity": False,
    "label_smoothing": 0.0,
    "class_weight": None,
    "fall_back": False,
    "tol": 1e-4,
}
#: Other names that an option goes by, in lower case.
_ALIASES = {"hidden_size": "hiddensize", "epochs": "maxepochs"}


def resolve(options: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in the defaults, and check the options that several functions have."""
    names, given = {name.lower(): name for name in defaults}, {}
    for typed, value in options.items():
        if (name := names.get(_ALIASES.get(typed.lower(), typed.lower()))) is None:
            raise ValueError(f"{typed} is not an option; they are {', '.join(defaults)}.")
        if name in given:
            raise ValueError(f"{name} is given twice.")
        if isinstance(defaults[name], bool) and value not in (0, 1):
            raise ValueError(f"{name} must be True or False; got {value!r}.")
        is_count = name in ("hiddenSize", "MaxEpochs")
        if is_count and isinstance(value, float | np.floating) and float(value).is_integer():
            value = int(value)  # every number in MATLAB is a float
        given[name] = value.lower() if isinstance(value, str) else value
    chosen = {**defaults, **given}
    check_number("MaxEpochs", chosen["MaxEpochs"], 0, integer=True)
    for name in {"LossFunction", "TrainingAlgorithm"} & set(defaults):
        check_choice(name, chosen[name], [defaults[name]])
    return chosen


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
