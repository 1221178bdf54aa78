"""The user's model, split once, and from then on known by scikit-learn's methods alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from skae._utils.composition import contains, parts, seed_unseeded, transform_through
from skae._utils.indexing import n_rows
from skae._utils.typing import Array, Matrix
from skae.audio import AcousticFeatures, ClipTransformer
from skae.evaluation._predict.folds import Folds, speaker_folds
from skae.speech import DenoisedFeatures, SpeakerScaler, TwoStageClassifier, fit_steps

_INNER_FOLDS = 3


@dataclass(frozen=True)
class Model:
    """An estimator, as the steps that measure its input and the rest, which predicts."""

    whole: BaseEstimator
    #: A pipeline's steps before its last. Any other estimator has none, and is all `rest`.
    measuring: list[BaseEstimator]
    rest: BaseEstimator

    @classmethod
    def split(cls, whole: BaseEstimator) -> Self:
        measuring, rest = [], whole
        while type(rest) is Pipeline:  # a subclass may pass its rows on in a way of its own
            *before, rest = (step for _, step in rest.steps)
            measuring += [step for step in before if step not in (None, "passthrough")]
        return cls(whole, measuring, rest)

    @property
    def is_trained(self) -> bool:
        return isinstance(self.whole, FrozenEstimator)

    @property
    def scales_speakers(self) -> bool:
        return contains(self.whole, SpeakerScaler)

    @property
    def has_two_stages(self) -> bool:
        return contains(self.rest, TwoStageClassifier)

    @property
    def needs_categories(self) -> bool:
        return any(isinstance(part, TwoStageClassifier) for part in refitted_parts(self.rest))

    @property
    def transformer(self) -> ClipTransformer | None:
        """The first of skae's transformers of recordings, wherever it is."""
        found = (x for x in parts(self.whole) if isinstance(x, ClipTransformer | DenoisedFeatures))
        return next(map(clip_transformer, found), None)

    def check(self) -> None:
        """Refuse arrangements that would tune across speakers, or erase the category."""
        if not (hasattr(self.whole, "get_params") and _predicts(self.whole)):
            raise TypeError(
                f"model must be a scikit-learn classifier or regressor; got {self.whole!r}."
            )
        reached = _splitting_steps(self.whole)
        for part in refitted_parts(self.whole):
            if _splits_rows(part) and part not in reached:
                raise ValueError(
                    f"The model has folds or a search inside another estimator: those of its "
                    f"{type(part).__name__}, which cannot be kept speaker-disjoint there. Put it "
                    "around the whole model, or make it a step of the pipeline."
                )
        for pipeline in (part for part in parts(self.whole) if isinstance(part, Pipeline)):
            *before, last = pipeline.steps
            if contains(last, TwoStageClassifier) and contains(before, SpeakerScaler):
                raise ValueError(
                    "A SpeakerScaler before a TwoStageClassifier erases the category. Put it in "
                    "label_estimator, or use make_speech_model(two_stage=True, "
                    "scale_speakers=True)."
                )

    def fit(
        self,
        X: Matrix,
        y: Array,
        speakers: Array,
        categories: Array | None,
        seed: int,
        unlabelled: Matrix,
    ) -> tuple["Model", Matrix]:
        """Fit a clone, as a pipeline would. Also return the rows that its `rest` was given."""
        if y.dtype.kind != "f" and len(np.unique(y)) == 1:
            return self.split(DummyClassifier().fit(X, y)), X
        whole = seed_unseeded(clone(self.whole), seed)
        for step in _splitting_steps(whole):
            step.set_params(cv=_inner_folds(step.get_params(deep=False)["cv"], y, speakers, seed))
        extra = {"categories": categories} if self.needs_categories else {}
        routing = True if extra and not n_rows(unlabelled) else None
        with config_context(enable_metadata_routing=routing):
            return self.split(whole), fit_steps(whole, X, y, unlabelled, **extra)

    def measure(self, X: Matrix) -> Matrix:
        return transform_through(self.measuring, X)


def clip_transformer(step: ClipTransformer | DenoisedFeatures) -> ClipTransformer:
    """The transformer of recordings that a step is, or wraps."""
    return step if isinstance(step, ClipTransformer) else step.transformer or AcousticFeatures()


def ends_on_recordings(steps: Sequence[BaseEstimator]) -> bool:
    """Whether recordings that are given to these steps reach the last one unmeasured."""
    return len(steps) == 1 or any(
        isinstance(part, ClipTransformer | DenoisedFeatures) for part in parts(steps[-1])
    )


def refitted_parts(model: BaseEstimator) -> list[BaseEstimator]:
    """All that are not frozen."""
    frozen = {id(x) for x in parts([x for x in parts(model) if isinstance(x, FrozenEstimator)])}
    return [part for part in parts(model) if id(part) not in frozen]


def _predicts(model: BaseEstimator) -> bool:
    """A stack of estimators may have no `predict` until it is fitted."""
    return hasattr(model, "predict") or is_classifier(model) or is_regressor(model)


def _splits_rows(model: object) -> bool:
    """By scikit-learn's convention, an estimator that holds rows out takes its folds as `cv`."""
    params = model.get_params(deep=False) if hasattr(model, "get_params") else {}
    return "cv" in params and not isinstance(params["cv"], str)  # "prefit" holds none out


def _splitting_steps(model: BaseEstimator) -> list[BaseEstimator]:
    """The estimators with folds of their own that get exactly the rows that `model` is given."""
    if type(model) is Pipeline:
        return [found for _, step in model.steps for found in _splitting_steps(step)]
    return [model] if _splits_rows(model) else []


def _inner_folds(cv: object, y: Array, speakers: Array, seed: int) -> Folds:
    """As many splits as `cv` asks for, which keep each speaker whole."""
    if isinstance(cv, float):  # the share of the rows to hold out, once
        n_splits, n_folds = 1, max(2, round(1 / cv))
    else:
        n_splits = int(cv) if isinstance(cv, Integral) else getattr(cv, "n_splits", _INNER_FOLDS)
        n_folds = n_splits if n_splits > 1 else _INNER_FOLDS
    return speaker_folds(y, speakers, n_folds, random_state=seed)[:n_splits]
