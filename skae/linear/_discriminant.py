"""The linear discriminant with a shrunk covariance."""

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.utils.multiclass import check_classification_targets

from skae._network.layers import output_of
from skae._network.scaling import OUTLIER_LIMIT
from skae._solver.column_scales import fit_robust_scaler
from skae._solver.rows import Rows, most_rows
from skae._solver.targets import LogitClassifier
from skae._utils.fitting import all_or_nothing
from skae._utils.inputs import check_unlabelled, check_weights, check_X_y
from skae._utils.parameters import check_flag
from skae._utils.stored import stored
from skae._utils.threads import one_blas_thread
from skae._utils.typing import Array, Table
from skae.linear._base import (
    FITTED,
    LinearModel,
    folds_of_alike,
    held_out,
    linear_scores,
    with_fitted,
)
from skae.linear._gaussians import fit_gaussians, fit_self_taught

_MOST_UNLABELLED = 2000


@stored("skae.ShrunkDiscriminant", fitted=[*FITTED, "classes_"])
class ShrunkDiscriminant(LogitClassifier, LinearModel):
    """Linear discriminant analysis for few rows of many columns, with nothing to tune.

    It takes the classes for Gaussians that share a covariance, and shrinks that covariance
    towards its diagonal: most for few rows, and for the columns that say least about the class.
    It is the linear part of :class:`StackedAutoencoderClassifier`, and a hard baseline to beat on
    features of speech.

    Of a table with over 16 million values, it is fitted on an evenly spread sample of that size.

    Parameters
    ----------
    class_weight : "balanced", dict or None, default="balanced"
        Weights of the classes, which set their prior probabilities. "balanced" makes those equal.
    calibrate : bool, default=True
        Whether to scale the logits by the factor that does best on held-out rows, so that the
        probabilities can be trusted. It takes four more fits. Under "balanced", it changes no
        label.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    scaler_ : object
        Standardises the columns: ``(X - scaler_.center) / scaler_.scale``. Wild values have no
        say in that. Scores are clipped at ``±scaler_.limit``, which is 4 at most.
    coef_ : ndarray of shape (n_classes, n_features)
        Each logit's weights on the standardised columns.
    intercept_ : ndarray of shape (n_classes,)
        Added to the logits.
    n_features_in_ : int
        Number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they had any.

    See Also
    --------
    AdaptiveRidge : The same for ratings.

    References
    ----------
    .. [1] scikit-learn's examples, "Normal and Shrinkage Linear Discriminant Analysis for
       classification".

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skae import ShrunkDiscriminant
    >>> X, y = load_wine(return_X_y=True)
    >>> ShrunkDiscriminant().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    def __init__(
        self, *, class_weight: str | dict | None = "balanced", calibrate: bool = True
    ) -> None:
        self.class_weight = class_weight
        self.calibrate = calibrate

    @all_or_nothing
    def fit(
        self,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        X_unlabelled: Table | None = None,
    ) -> Self:
        """Learn to predict `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows.
        y : array-like of shape (n_samples,)
            Labels of any type, of at least two classes.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 is the same as repeating the row.
        X_unlabelled : {array-like, sparse matrix} of shape (n_unlabelled, n_features), optional
            More rows of the same kind, which have no labels. The model guesses the labels of up
            to 2,000, and learns from its guesses: the less, the more these rows differ from `X`.

        Returns
        -------
        self
            The fitted model.
        """
        check_flag("calibrate", self.calibrate)
        X, y = check_X_y(self, X, y, reset=True)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        rows, class_weights = self._training_rows(X, y, check_weights(sample_weight, len(y)))
        assert rows.targets is not None
        totals = np.bincount(rows.targets, rows.weights, len(self.classes_))
        priors = totals * class_weights / (totals @ class_weights)

        with one_blas_thread():
            self.scaler_ = fit_robust_scaler(rows, OUTLIER_LIMIT)
            inputs, labels, weights = _sample(rows.through(self.scaler_.transform), totals)
            targets = np.eye(len(totals), dtype=np.float32)[labels]
            fit = fit_gaussians
            if (others := check_unlabelled(self, X_unlabelled)) is not None:
                guessed = Rows.of(others).sampled(_MOST_UNLABELLED)
                unlabelled = guessed.through(self.scaler_.transform).in_memory()
                fit = partial(fit_self_taught, unlabelled=unlabelled)

            def predict(train: Array, test: Array) -> Array:
                layer = fit(inputs[train], targets[train], weights[train])
                return output_of([layer], inputs[test])

            layer, gain = fit(inputs, targets, weights), 1.0
            if self.calibrate:
                scores = held_out(predict, folds_of_alike(inputs, targets, labels))
                fitted = output_of([layer], inputs)
                gain = _gain(*with_fitted(scores, fitted, targets, weights / totals[labels]))
        self.coef_ = gain * layer.weights.T.astype(float)
        self.intercept_ = gain * layer.bias.astype(float) + np.log(priors.clip(1e-30))
        return self

    def _logits(self, block: Array) -> Array:
        return linear_scores(self, block)


def _sample(rows: Rows, totals: Array) -> tuple[Array, Array, Array]:
    """The rows that fit in memory, with their labels and weights. A rare class keeps its own."""
    even = replace(rows, weights=rows.weights / totals[rows.targets]).thinned(most_rows(rows))
    assert even.targets is not None
    return even.in_memory(), even.targets, even.weights * totals[even.targets]


def _gain(scores: Array, targets: Array, weights: Array) -> float:
    """The factor that gives the scores their lowest log loss."""
    # Half a row's doubt about the labels keeps it finite where no row is wrong.
    targets = targets + (targets.mean(axis=1, keepdims=True) - targets) * 2 / len(targets)
    scores, unit = scores.astype(float), float(scores.std()) or 1

    def loss(log_gain: float) -> float:
        return -weights @ np.vecdot(targets, log_softmax(np.exp(log_gain) / unit * scores, axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-6, 6), options={"xatol": 1e-3}).x) / unit)
