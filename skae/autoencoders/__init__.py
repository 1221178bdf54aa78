"""The estimators of numeric rows."""

from skae._network.layers import Layer
from skae._network.scaling import Scaler
from skae._solver.problem import History
from skae.autoencoders._base import BaseAutoencoder, NetworkEstimator
from skae.autoencoders._classifier import StackedAutoencoderClassifier
from skae.autoencoders._outliers import AutoencoderOutlierDetector
from skae.autoencoders._regressor import StackedAutoencoderRegressor
from skae.autoencoders._sparse import SparseAutoencoder
from skae.autoencoders._stacked import StackedAutoencoder

__all__ = [
    "AutoencoderOutlierDetector",
    "BaseAutoencoder",
    "History",
    "Layer",
    "NetworkEstimator",
    "Scaler",
    "SparseAutoencoder",
    "StackedAutoencoder",
    "StackedAutoencoderClassifier",
    "StackedAutoencoderRegressor",
]
