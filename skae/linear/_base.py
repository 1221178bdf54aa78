"""What the two linear models share."""

from collections.abc import Iterable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from skae._network.scaling import Scaler
from skae._solver.ridge import solve_ridge
from skae._utils.typing import Array

#: What a model file holds of either.
FITTED = ["scaler_", "coef_", "intercept_"]
#: A column's own variance is half believed when it rests on so many rows for each output.
_DOUBTED_ROWS = 5


class LinearModel(BaseEstimator):
    """An estimator whose scores are ``scaler_.transform(X) @ coef_.T + intercept_``."""

    scaler_: Scaler
    coef_: Array
    intercept_: Array

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def linear_scores(model: LinearModel, block: Array) -> Array:
    """The logits or the ratings of dense rows that were checked already."""
    return model.scaler_.transform(block) @ model.coef_.T + model.intercept_


def solve_shrunk(
    centred: Array, weights: Array, signals: Array, shrinkages: Iterable[float]
) -> list[Array]:
    """Solve ``(C + shrinkage * D) @ result = signals``, and spoil the rows whose covariance is C.

    D is diagonal, and smallest for the columns whose signal is largest beside their variance.
    """
    weights = weights / weights.sum()
    centred *= np.sqrt(weights).astype(centred.dtype)[:, None]
    variances = np.einsum("ij,ij->j", centred, centred)
    strengths = np.mean(signals**2, axis=1)
    # Among many columns, some agree within a few rows by luck. They must not outweigh the rest.
    doubt = _DOUBTED_ROWS * signals.shape[1] * float(weights @ weights)
    variances += doubt * (np.mean(variances + strengths) + strengths) + 1e-12
    relevance = strengths / variances + 1e-12
    gains = np.sqrt((1 + relevance / relevance.mean()) / (2 * variances))
    centred *= gains
    solutions = solve_ridge(centred, signals * gains[:, None], shrinkages)
    return [solution * gains[:, None] for solution in solutions]
