"""The user's model: what is refused, and how a clone of it is fitted in a fold."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline

from skae._utils.composition import contains, parts, seed_unseeded, steps_of
from skae._utils.indexing import n_rows
from skae._utils.typing import Array, Matrix
from skae.evaluation._predict.folds import Folds, speaker_folds
from skae.speech import SpeakerScaler, TwoStageClassifier, fit_steps, transformers_of

_INNER_FOLDS = 3


def check_model(model: BaseEstimator) -> None:
    """Refuse arrangements that would tune across speakers, or erase the category."""
    # A stack of estimators may have no `predict` until it is fitted.
    if not hasattr(model, "get_params") or not (
        hasattr(model, "predict") or is_classifier(model) or is_regressor(model)
    ):
        raise TypeError(f"model must be a scikit-learn classifier or regressor; got {model!r}.")
    steps = steps_of(model, to_fit=True)
    for part in parts(model, to_fit=True):
        if _splits_rows(part) and part not in steps:
            raise ValueError(
                f"The model has folds or a search inside another estimator: those of its "
                f"{type(part).__name__}, which cannot be kept speaker-disjoint there. Put it "
                "around the whole model, or make it a step of the pipeline."
            )
    for pipeline in (part for part in parts(model) if isinstance(part, Pipeline)):
        *before, last = pipeline.steps
        if contains(last, TwoStageClassifier) and contains(before, SpeakerScaler):
            raise ValueError(
                "A SpeakerScaler before a TwoStageClassifier erases the category. Put it in "
                "label_estimator, or use make_speech_model(two_stage=True, scale_speakers=True)."
            )


def needs_categories(model: BaseEstimator) -> bool:
    return any(isinstance(part, TwoStageClassifier) for part in parts(model, to_fit=True))


def ends_on_recordings(steps: Sequence[BaseEstimator]) -> bool:
    """Whether recordings that are given to these steps reach the last one unmeasured."""
    return len(steps) == 1 or bool(transformers_of(steps[-1]))


def fit_clone(
    model: BaseEstimator,
    X: Matrix,
    y: Array,
    speakers: Array,
    categories: Array | None,
    unlabelled: Matrix,
    seed: int,
) -> tuple[BaseEstimator, Matrix]:
    """The fitted clone, and the rows that the last of its steps to fit was given."""
    if y.dtype.kind != "f" and len(np.unique(y)) == 1:
        return DummyClassifier().fit(X, y), X
    model = seed_unseeded(clone(model), seed)
    for step in filter(_splits_rows, steps_of(model, to_fit=True)):
        step.set_params(cv=_inner_folds(step.get_params(deep=False)["cv"], y, speakers, seed))
    extra = {"categories": categories} if needs_categories(model) else {}
    # The two stages may lie within the last step. With unlabelled rows they are that step.
    with config_context(enable_metadata_routing=True if extra and not n_rows(unlabelled) else None):
        return model, fit_steps(model, X, y, unlabelled, **extra)


def _splits_rows(model: object) -> bool:
    """By scikit-learn's convention, an estimator that holds rows out takes its folds as `cv`."""
    params = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    return "cv" in params and not isinstance(params["cv"], str)  # "prefit" holds none out


def _inner_folds(cv: object, y: Array, speakers: Array, seed: int) -> Folds:
    """As many splits as `cv` asks for, which keep each speaker whole."""
    if isinstance(cv, float):  # the share of the rows to hold out, once
        n_splits, n_folds = 1, max(2, round(1 / cv))
    else:
        n_splits = int(cv) if isinstance(cv, Integral) else getattr(cv, "n_splits", _INNER_FOLDS)
        n_folds = n_splits if n_splits > 1 else _INNER_FOLDS
    return speaker_folds(y, speakers, n_folds, random_state=seed)[:n_splits]
