"""What the classifiers share, and what the regressors do: labels as rows, and answers."""

from functools import reduce

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from skae._solver.rows import Rows, map_blocks
from skae._utils.inputs import check_X
from skae._utils.parameters import check_choice, check_number
from skae._utils.threads import thread_map
from skae._utils.typing import Array, Table


class Rater(MultiOutputMixin, RegressorMixin):
    """A regressor whose answers all come from `_ratings`."""

    def predict(self, X: Table) -> Array:
        """Predict the targets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to rate.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            In the units of `y`.
        """
        check_is_fitted(self)
        ratings = map_blocks(self._ratings, check_X(self, X, reset=False))
        return ratings[:, 0] if ratings.shape[1] == 1 else ratings

    def _ratings(self, block: Array) -> Array:
        raise NotImplementedError


class LogitClassifier(ClassifierMixin):
    """A classifier whose answers all come from `_logits`."""

    class_weight: str | dict | None
    classes_: Array

    def decision_function(self, X: Table) -> Array:
        """Return the logits.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples,)
            With two classes, the log odds of the second.
        """
        logits = self._checked_logits(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict(self, X: Table) -> Array:
        """Return the most probable label of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        best = self._checked_logits(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Table) -> Array:
        """Return the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Table) -> Array:
        """Return the logarithm of `predict_proba`, without its underflow.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Columns follow `classes_`.
        """
        logits = self._checked_logits(X)
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    def _logits(self, block: Array) -> Array:
        raise NotImplementedError

    def _checked_logits(self, X: Table) -> Array:
        check_is_fitted(self)
        return map_blocks(self._logits, check_X(self, X, reset=False))

    def _training_rows(self, X: Table, y: Array, weights: Array) -> tuple[Rows, Array]:
        """As `_labelled_rows`, of at least two classes."""
        rows, class_weights = self._labelled_rows(X, y, weights, "y")
        if len(np.unique(y[weights > 0])) < 2:
            raise ValueError("y has only one class of non-zero weight; at least two are needed.")
        return rows, class_weights

    def _labelled_rows(self, X: Table, y: Array, weights: Array, name: str) -> tuple[Rows, Array]:
        """Rows with the index of their class as the target, and the weight of each class."""
        labels, inverse = np.unique(y, return_inverse=True)
        position = {label: index for index, label in enumerate(self.classes_.tolist())}
        if unknown := [label for label in labels.tolist() if label not in position]:
            raise ValueError(f"{name} has labels {unknown} that are not among {list(position)}.")
        rows = Rows.of(X, weights, np.array([position[x] for x in labels.tolist()])[inverse])
        assert rows.targets is not None
        totals = np.bincount(rows.targets, rows.weights, len(self.classes_))
        class_weights = self._class_weights(totals)
        if not totals @ class_weights:
            raise ValueError(f"class_weight is zero for every class in {name}.")
        return rows, class_weights

    def _class_weights(self, totals: Array) -> Array:
        if isinstance(self.class_weight, dict):
            for weight in self.class_weight.values():
                check_number("Each value of class_weight", weight, 0)
            return compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_)
        check_choice("class_weight, unless it is a dict,", self.class_weight, ["balanced", None])
        return 1 / np.where((totals > 0) & (self.class_weight is not None), totals, 1)


def class_means(rows: Rows, n_classes: int) -> Array:
    """The mean row of each class. That of a class without rows is zero."""
    totals = np.bincount(rows.targets, rows.weights, n_classes)  # type: ignore[arg-type]

    def of_block(part: slice) -> Array:
        members = rows.targets[part] == np.arange(n_classes)[:, None]  # type: ignore[index]
        return (members * rows.weights[part] / totals.clip(1e-300)[:, None]) @ rows.read(part)

    return reduce(np.add, thread_map(of_block, rows.slices()))
