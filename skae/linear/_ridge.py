"""Ridge regression that shrinks each column by how little it says."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skae._network.scaling import Scaler
from skae._solver.column_scales import fit_robust_scaler, fit_scaler
from skae._solver.rows import Rows, most_rows
from skae._solver.targets import Rater
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import as_columns, check_weights, check_X_y
from skae._utils.parameters import as_list, check_number
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Table
from skae.linear._base import (
    FITTED,
    LinearModel,
    folds_of_alike,
    held_out,
    linear_scores,
    solve_shrunk,
    with_fitted,
)


@stored("skae.AdaptiveRidge", fitted=[*FITTED, "alpha_"])
class AdaptiveRidge(Rater, LinearModel):
    """Ridge regression for few rows of many columns, with nothing to tune.

    The columns that go least with the targets are shrunk most. Held-out rows choose the strength,
    and then the slope of each prediction, which is 0 where the model knows nothing. It is the
    linear part of :class:`StackedAutoencoderRegressor`.

    Of a table with over 16 million values, it is fitted on an evenly spread sample of that size.

    Parameters
    ----------
    alphas : sequence of float, default=(0.01, 0.1, 1, 10)
        The strengths to choose among. The penalty is one of them, times the columns for each row.

    Attributes
    ----------
    alpha_ : float
        The strength that was chosen.
    scaler_ : object
        Standardises the columns: ``(X - scaler_.center) / scaler_.scale``. Wild values have no
        say in that, and are clipped at ``±scaler_.limit``, unless the targets follow them.
    coef_ : ndarray of shape (n_targets, n_features)
        Each target's weights on the standardised columns.
    intercept_ : ndarray of shape (n_targets,)
        Added to the predictions.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had any.

    See Also
    --------
    ShrunkDiscriminant : The same for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skae import AdaptiveRidge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> AdaptiveRidge().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.4
    True
    """

    def __init__(self, alphas: Sequence[float] = (0.01, 0.1, 1, 10)) -> None:
        self.alphas = alphas

    @all_or_nothing
    def fit(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn to predict `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The values to predict.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating the row.

        Returns
        -------
        self
            The fitted model.
        """
        alphas = as_list(self.alphas)
        for alpha in alphas or [self.alphas]:
            check_number("Each of alphas", alpha, 0, strict=True)
        X, y = check_X_y(self, X, y, reset=True, multi_output=True)
        rows = Rows.of(X, check_weights(sample_weight, X.shape[0]), as_columns(y))

        with one_blas_thread():
            units = fit_scaler(Rows(rows.targets, None, rows.weights), "auto")
            self.scaler_ = _fit_scaler(rows, units)
            rows = rows.through(self.scaler_.transform).thinned(most_rows(rows))
            assert rows.targets is not None
            inputs, targets = rows.in_memory(), units.transform(rows.targets).astype(np.float32)
            weights = rows.weights / rows.weights.sum()

            def predict(train: Array, test: Array) -> Array:
                # About their own mean: a fold's intercept would lean against the rows left out.
                matrices = _fit_ridges(inputs[train], targets[train], weights[train], alphas)
                centred = inputs[test] - np.average(inputs[test], 0, weights[test])
                return np.tensordot(centred, matrices, (1, 1))

            matrices = _fit_ridges(inputs, targets, weights, alphas)
            scores = held_out(predict, folds_of_alike(inputs, targets, np.zeros(len(rows))))
            fitted = np.tensordot(inputs, matrices, (1, 1))
            slopes, explained = _slopes(*with_fitted(scores, fitted, targets, weights))
        best = int(explained.sum(axis=1).argmax())
        self.alpha_ = float(alphas[best])
        self.coef_ = (matrices[best] * slopes[best] * units.scale).T
        self.intercept_ = units.center
        return self

    def _ratings(self, block: Array) -> Array:
        return linear_scores(self, block)


def _fit_scaler(rows: Rows, units: Scaler) -> Scaler:
    """Clip a column's wild values, unless the targets follow them, as they can a heavy tail."""
    sample = rows.sampled(len(rows))
    assert sample.targets is not None
    block, weights = sample.read(slice(None)), sample.weights / sample.weights.sum()
    targets = units.transform(sample.targets) * weights[:, None]

    def explained(scaler: Scaler) -> Array:
        scores = scaler.transform(block)
        scores -= weights @ scores
        return np.sum((scores.T @ targets) ** 2, axis=1) / (weights @ scores**2 + 1e-30)

    plain, robust = fit_scaler(rows, "auto"), fit_robust_scaler(rows)
    follows = explained(plain) > explained(robust) + 1e-9  # without wild values, they are equal
    return plain.where(follows, robust)


def _slopes(scores: Array, targets: Array, weights: Array) -> tuple[Array, Array]:
    """For each strength and target, the best factor for its scores, and the variance explained."""
    scores = scores - np.tensordot(weights, scores, 1)
    covariances = np.tensordot(weights, scores * targets[:, None], 1).clip(0)
    slopes = covariances / np.tensordot(weights, scores**2, 1).clip(1e-30)
    return slopes, slopes * covariances


def _fit_ridges(X: Array, targets: Array, weights: Array, alphas: Sequence[float]) -> Array:
    """The weights of the columns, for each strength."""
    weights = (weights / weights.sum()).astype(X.dtype)
    centred = X - weights @ X
    covariances = centred.T @ ((targets - weights @ targets) * weights[:, None])
    shrinkages = np.multiply(alphas, X.shape[1] / len(X))
    return np.array(solve_shrunk(centred, weights, covariances, shrinkages))
