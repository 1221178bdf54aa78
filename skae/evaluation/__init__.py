"""Scores on unheard speakers, with their uncertainty and the reasons to distrust them."""

from skae.evaluation._checks import Finding
from skae.evaluation._evaluate import evaluate
from skae.evaluation._result import Evaluation

__all__ = ["Evaluation", "Finding", "evaluate"]
