"""Figures, in the manner of scikit-learn's displays."""

from skae.plotting._activations import ActivationDisplay
from skae.plotting._confusion import ConfusionDisplay
from skae.plotting._errors import ErrorHistogramDisplay
from skae.plotting._forest import ForestDisplay
from skae.plotting._importance import ImportanceDisplay
from skae.plotting._learning_curve import LearningCurveDisplay
from skae.plotting._loss import LossDisplay
from skae.plotting._network import NetworkDisplay
from skae.plotting._ratings import RatingsDisplay
from skae.plotting._roc import RocDisplay
from skae.plotting._speakers import SpeakerScoreDisplay
from skae.plotting._timeline import TimelineDisplay
from skae.plotting._weights import WeightsDisplay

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
