"""skae's own networks in a fitted model, which have more to show than their predictions."""

from copy import copy
from typing import NamedTuple

from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from skae._utils.composition import steps_of, transform_through
from skae._utils.typing import Matrix
from skae.autoencoders import StackedAutoencoderClassifier, StackedAutoencoderRegressor
from skae.speech import TwoStageClassifier

Network = StackedAutoencoderClassifier | StackedAutoencoderRegressor

LINEAR_PART = "linear part alone"
_PARTS = {"network alone": "network_model_", LINEAR_PART: "linear_model_"}


class FittedNetwork(NamedTuple):
    #: "label" or "category".
    target: str
    #: The category whose labels it predicts, if it is a second stage.
    category: object | None
    #: The steps from the model's input to the network, which is the last.
    pipeline: Pipeline
    #: The test rows, as they reached the network.
    rows: Matrix


def find_networks(model: BaseEstimator, rows: Matrix) -> list[FittedNetwork]:
    """Those that `model` or its stages end in. `rows` are those that reached its last step."""
    *before, last = steps_of(model)
    stages: list[tuple[str, object, BaseEstimator]] = [("label", None, last)]
    if isinstance(last, TwoStageClassifier):
        second = zip(last.categories_.tolist(), last.label_estimators_, strict=True)
        stages = [("category", None, last.category_estimator_), *(("label", *x) for x in second)]
    found = []
    for target, category, stage in stages:
        *within, network = steps_of(stage)
        if isinstance(network, Network):
            pipeline = make_pipeline(*before, *within, network)
            found.append(FittedNetwork(target, category, pipeline, transform_through(within, rows)))
    return found


def parts_alone(model: BaseEstimator) -> dict[str, BaseEstimator]:
    """The two models whose answers `model` joins, by name, if it is made so."""
    found = {name: _alone(model, attribute) for name, attribute in _PARTS.items()}
    return {} if None in found.values() else found


def has_linear_baseline(model: BaseEstimator, target: str) -> bool:
    """Whether the linear part, if it has one, is the very model that the baselines would fit."""
    if isinstance(model, TwoStageClassifier) and target == "category":
        model = model.category_estimator_
    if isinstance(model, StackedAutoencoderClassifier):
        return model.class_weight == "balanced"
    return isinstance(model, StackedAutoencoderRegressor)


def _alone(model: BaseEstimator, attribute: str) -> BaseEstimator | None:
    """`model` with one of its parts in the place of each network, or None if one lacks it."""
    if isinstance(model, TwoStageClassifier):
        first, *second = (
            # A stage that had only one answer to learn stays as it is.
            stage if isinstance(stage, DummyClassifier) else _alone(stage, attribute)
            for stage in (model.category_estimator_, *model.label_estimators_)
        )
        joined = copy(model)
        joined.category_estimator_, joined.label_estimators_ = first, second
        return None if None in (first, *second) else joined
    *before, last = steps_of(model)
    part = getattr(last, attribute) if isinstance(last, Network) else None
    return make_pipeline(*before, part) if before and part is not None else part
