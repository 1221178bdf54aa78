"""Figures, in the manner of scikit-learn's displays."""

from skae.plotting._evaluation import (
    ForestDisplay,
    ImportanceDisplay,
    LearningCurveDisplay,
    RocDisplay,
    SpeakerScoreDisplay,
)
from skae.plotting._network import ActivationDisplay, LossDisplay, NetworkDisplay, WeightsDisplay
from skae.plotting._predictions import ConfusionDisplay, ErrorHistogramDisplay, RatingsDisplay
from skae.plotting._timeline import TimelineDisplay

__all__ = [
    "ActivationDisplay",
    "ConfusionDisplay",
    "ErrorHistogramDisplay",
    "ForestDisplay",
    "ImportanceDisplay",
    "LearningCurveDisplay",
    "LossDisplay",
    "NetworkDisplay",
    "RatingsDisplay",
    "RocDisplay",
    "SpeakerScoreDisplay",
    "TimelineDisplay",
    "WeightsDisplay",
]
