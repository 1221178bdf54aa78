"""MATLAB's autoencoder functions, option names and files."""

from skae.matlab._export import export_matlab
from skae.matlab._functions import encode, stack, train, train_autoencoder, train_softmax_layer
from skae.matlab._load import load_matlab

__all__ = [
    "encode",
    "export_matlab",
    "load_matlab",
    "stack",
    "train",
    "train_autoencoder",
    "train_softmax_layer",
]
