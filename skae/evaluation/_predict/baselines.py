"""Simpler models that a result should beat. None is tuned; each takes time linear in the rows."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC, SVR

from skae._utils.typing import Array
from skae.evaluation._predict.numbers import Features

#: A kernel machine's time grows with the square of its rows, so it gets no more than these.
_MOST_KERNEL_ROWS = 2000


def fit_baselines(rows: Features, y: Array) -> dict[str, Array]:
    """Each baseline's predictions of the test rows. `y` holds ratings or indices of classes."""
    models = {"LDA": shrunk_lda, "logistic regression": _logistic, "SVM": _support_vectors}
    if y.dtype.kind == "f":
        models = {"ridge regression": _ridge, "SVM": _support_vectors}
    if np.ptp(y) == 0:
        return dict.fromkeys(models, np.full(len(rows.test), y[0]))
    return {name: model(rows, y) for name, model in models.items()}


def shrunk_lda(rows: Features, y: Array) -> Array:
    """Equal priors, and the covariance shrunk halfway to the identity.

    scikit-learn's LDA shrinks to a target that depends on the number of columns, which `rows`
    may have changed.
    """
    classes, index = np.unique(y, return_inverse=True)
    means = np.array([rows.train[y == label].mean(axis=0) for label in classes])
    within = rows.train - means[index]
    weights = np.linalg.solve(within.T @ within / len(y) + np.eye(within.shape[1]), means.T)
    return classes[(rows.test @ weights - np.vecdot(means, weights.T) / 2).argmax(axis=1)]


def _ridge(rows: Features, y: Array) -> Array:
    return Ridge(rows.width).fit(rows.train, y).predict(rows.test)


def _logistic(rows: Features, y: Array) -> Array:
    # The best penalty grows with the number of standardised columns: about 50 for a thousand.
    penalty = max(1.0, rows.width / 20)
    model = LogisticRegression(class_weight="balanced", tol=1e-3)
    has_alpha = "alpha" in model.get_params()  # it replaces C from scikit-learn 1.10
    model.set_params(**{"alpha": penalty} if has_alpha else {"C": 1 / penalty})
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(rows.train.astype(np.float32), y).predict(rows.test)


def _support_vectors(rows: Features, y: Array) -> Array:
    chosen = _share_of_rows(y)
    train, y = rows.train[chosen], y[chosen]
    lengths = np.vecdot(train, train)

    def kernel(others: Array, their_lengths: Array) -> Array:
        closeness = 2 * (others @ train.T) - lengths - their_lengths[:, None]
        return np.exp(closeness / rows.width)

    if y.dtype.kind == "f":
        machine = SVR(kernel="precomputed", C=3 * y.std() or 1, epsilon=0.1 * y.std())
    else:
        machine = SVC(kernel="precomputed", C=10, class_weight="balanced")
    return machine.fit(kernel(train, lengths), y).predict(kernel(rows.test, rows.test_lengths))


def _share_of_rows(y: Array) -> Array:
    """Random rows, taken from each class in turn so that a rare one keeps all of its own."""
    order = np.random.default_rng(0).permutation(len(y))
    if y.dtype.kind != "f":
        order = order[np.argsort(y[order], kind="stable")]
        turn = np.arange(len(y)) - np.searchsorted(y[order], y[order])
        order = order[np.argsort(turn, kind="stable")]
    return np.sort(order[:_MOST_KERNEL_ROWS])
