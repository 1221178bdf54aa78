"""Linear models with a shrunk covariance, which few rows of many columns can support."""

from skae.linear._base import LinearModel, linear_scores
from skae.linear._discriminant import ShrunkDiscriminant
from skae.linear._ridge import AdaptiveRidge

__all__ = ["AdaptiveRidge", "LinearModel", "ShrunkDiscriminant", "linear_scores"]
