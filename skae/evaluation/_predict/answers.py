"""What a fitted estimator says of some rows, in one form whichever methods it has."""

from collections.abc import Mapping

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator

from skae._utils.typing import Array, Matrix
from skae.evaluation._predict.task import Predictions, Target
from skae.speech import TwoStageClassifier


def predict_category(
    model: BaseEstimator, X: Matrix, targets: Mapping[str, Target]
) -> dict[str, Predictions]:
    """The answers of the first stage, if there is one and categories to score it on."""
    if "category" not in targets or not isinstance(model, TwoStageClassifier):
        return {}
    answers = model.predict_category(X), model.predict_category_proba(X)
    return {"category": _classified(*answers, model.categories_, targets["category"])}


def predict(model: BaseEstimator, X: Matrix, target: Target) -> Predictions:
    values = np.ravel(model.predict(X))
    if target.classes is None:
        return Predictions(values.astype(float))
    if hasattr(model, "predict_proba"):
        return _classified(values, model.predict_proba(X), model.classes_, target)
    if hasattr(model, "decision_function"):
        margins = model.decision_function(X).reshape(len(values), -1)
        margins = np.hstack([-margins, margins]) if margins.shape[1] == 1 else margins
        if margins.shape[1] == len(model.classes_):
            found = _classified(values, softmax(margins, axis=1), model.classes_, target)
            return Predictions(found.values, evidence=found.evidence)
    return Predictions(values, evidence=(target.classes[:, None] == values).astype(float))


def _classified(values: Array, probabilities: Array, known: Array, target: Target) -> Predictions:
    """A model that knows more labels than are scored chooses among those that are."""
    assert target.classes is not None
    table, slots = np.zeros((len(target.classes), len(values))), target.encode(known)
    table[slots[slots >= 0]] = probabilities.T[slots >= 0]
    if (slots < 0).any():
        table = (table + 1e-300) / (table + 1e-300).sum(axis=0)
        values = np.where(target.encode(values) < 0, target.classes[table.argmax(axis=0)], values)
    return Predictions(values, table, table)
