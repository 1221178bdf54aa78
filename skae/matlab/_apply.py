"""MATLAB's functions of a trained model, which also take images."""

import math
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skae._utils.typing import Array, Table
from skae.autoencoders import (
    BaseAutoencoder,
    SparseAutoencoder,
    StackedAutoencoder,
    StackedAutoencoderClassifier,
)
from skae.matlab._inputs import as_rows, as_weighted_labels
from skae.matlab._options import resolve

Network = TypeVar("Network", StackedAutoencoderClassifier, StackedAutoencoder, SparseAutoencoder)


def encode(autoencoder: BaseAutoencoder, X: Table) -> Array:
    """Return the codes of rows or of images, as MATLAB's ``encode`` does.

    Choose it over the autoencoder's own `transform` when `X` is an image, or a stack of them.

    Parameters
    ----------
    autoencoder : SparseAutoencoder or StackedAutoencoder
        Fitted.
    X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        Images are flattened as :func:`train_autoencoder` flattens them. An array with just one
        sample's numbers, such as an image of shape (height, width), is that one sample.

    Returns
    -------
    ndarray of shape (n_samples, n_codes)
        One row a sample.

    See Also
    --------
    train_autoencoder : Makes the autoencoder.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skae.matlab import encode, train_autoencoder
    >>> images = load_digits().images[:100]
    >>> encode(train_autoencoder(images, 5, MaxEpochs=50), images).shape
    (100, 5)
    """
    check_is_fitted(autoencoder)
    shape = np.shape(X)
    if math.prod(shape) == autoencoder.n_features_in_ and shape[0] > 1:
        X = np.reshape(X, (1, -1), order="F")
    return autoencoder.transform(as_rows(X))


def train(net: Network, X: Table, T: Table | None = None, **options: Any) -> Network:
    """Fine-tune a stacked network, as MATLAB's ``train`` does.

    Unlike the network's own `fit`, it leaves `net` as it is, and it takes images.

    Parameters
    ----------
    net : StackedAutoencoderClassifier, StackedAutoencoder or SparseAutoencoder
        From :func:`stack`, :func:`train_autoencoder` or :func:`load_matlab`.
    X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        Images are flattened as :func:`train_autoencoder` flattens them.
    T : array-like of shape (n_samples,) or (n_samples, n_classes), optional
        Labels, or each class's probability. An autoencoder's target is `X`, or can be left out.
    **options
        In any letter case: ``epochs`` or ``MaxEpochs``, for MATLAB's ``net.trainParam.epochs``,
        and ``ShowProgressWindow``. By default they are as in `net`: 1000 epochs after `stack`.

    Returns
    -------
    estimator
        A copy of `net`, trained further.

    See Also
    --------
    stack : Joins the network from its layers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae.matlab import encode, stack, train, train_autoencoder, train_softmax_layer
    >>> X, y = load_iris(return_X_y=True)
    >>> autoencoder = train_autoencoder(X, 5, random_state=0)
    >>> net = stack(autoencoder, train_softmax_layer(encode(autoencoder, X), y))
    >>> train(net, X, y, epochs=200).score(X, y) > 0.95
    True
    """
    check_is_fitted(net)
    budget = "max_iter" if isinstance(net, SparseAutoencoder) else "fine_tune_iter"
    epochs = 1000 if getattr(net, budget) == "auto" else getattr(net, budget)
    chosen = resolve(options, {"MaxEpochs": epochs, "ShowProgressWindow": bool(net.verbose)})
    net = deepcopy(net).set_params(warm_start=True, verbose=bool(chosen["ShowProgressWindow"]))
    net.set_params(**{budget: chosen["MaxEpochs"]})
    if isinstance(net, BaseAutoencoder):
        if not (T is None or T is X or np.array_equal(as_rows(T), as_rows(X))):
            raise ValueError("An autoencoder learns to reproduce X, so T must be X, or left out.")
        return net.fit(as_rows(X))
    if T is None:
        raise ValueError("A network that ends in a softmax layer needs the targets T.")
    return net.fit(*as_weighted_labels(as_rows(X), T))
