"""Simpler models that a result should beat. None is tuned; each takes time linear in the rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from skae._utils.typing import Array
from skae.linear import AdaptiveRidge, ShrunkDiscriminant

NOT_DENOISED = "LDA, not denoised"
#: A kernel machine's time grows with the square of its rows, so it gets no more than these.
_MOST_KERNEL_ROWS = 2000


def fit_baselines(train: Array, y: Array, test: Array, linear: Array | None) -> dict[str, Array]:
    """Each baseline's predictions of `test`. `y` holds ratings or indices of classes.

    The rows are standardised. `linear` holds the predictions of `fit_linear`, if they are known.
    """
    linear = fit_linear(train, y, test) if linear is None else linear
    name, others = "LDA", {"logistic regression": _logistic, "SVM": _support_vectors}
    if y.dtype.kind == "f":
        name, others = "ridge regression", {"SVM": _support_vectors}
    if np.ptp(y) == 0:
        return dict.fromkeys([name, *others], linear)
    return {name: linear} | {other: fit(train, y, test) for other, fit in others.items()}


def fit_linear(train: Array, y: Array, test: Array) -> Array:
    if np.ptp(y) == 0:
        return np.full(len(test), y[0])
    model = AdaptiveRidge() if y.dtype.kind == "f" else ShrunkDiscriminant(calibrate=False)
    return model.fit(train, y).predict(test)


def _logistic(train: Array, y: Array, test: Array) -> Array:
    # The best penalty grows with the number of standardised columns: about 50 for a thousand.
    penalty = max(1.0, train.shape[1] / 20)
    model = LogisticRegression(class_weight="balanced", tol=1e-3)
    has_alpha = "alpha" in model.get_params()  # it replaces C from scikit-learn 1.10
    model.set_params(**{"alpha": penalty} if has_alpha else {"C": 1 / penalty})
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(train.astype(np.float32), y).predict(test)


def _support_vectors(train: Array, y: Array, test: Array) -> Array:
    chosen = _share_of_rows(y)
    train, y = train[chosen], y[chosen]
    if y.dtype.kind == "f":
        machine = SVR(kernel="precomputed", C=3 * y.std() or 1, epsilon=0.1 * y.std())
    else:
        machine = SVC(kernel="precomputed", C=10, class_weight="balanced")
    return machine.fit(rbf_kernel(train), y).predict(rbf_kernel(test, train))


def _share_of_rows(y: Array) -> Array:
    """Random rows, taken from each class in turn so that a rare one keeps all of its own."""
    order = np.random.default_rng(0).permutation(len(y))
    if y.dtype.kind != "f":
        order = order[np.argsort(y[order], kind="stable")]
        turn = np.arange(len(y)) - np.searchsorted(y[order], y[order])
        order = order[np.argsort(turn, kind="stable")]
    return np.sort(order[:_MOST_KERNEL_ROWS])
