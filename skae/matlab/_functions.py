"""MATLAB's functions of autoencoders, as translations to the estimators and their parameters."""

import math
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skae._utils.parameters import check_choice, check_number
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders import (
    BaseAutoencoder,
    SparseAutoencoder,
    StackedAutoencoder,
    StackedAutoencoderClassifier,
)
from skae.matlab._arguments import (
    PLAIN_FINE_TUNING,
    TRANSFER_FUNCTIONS,
    as_rows,
    as_weighted_labels,
    resolve,
)

Network = TypeVar("Network", StackedAutoencoderClassifier, StackedAutoencoder, SparseAutoencoder)

#: MATLAB trains until the gradient all but vanishes.
_TOL = 1e-7

_AUTOENCODER_DEFAULTS = {
    "hiddenSize": 10,
    "EncoderTransferFunction": "logsig",
    "DecoderTransferFunction": "logsig",
    "MaxEpochs": 1000,
    "L2WeightRegularization": 0.001,
    "SparsityRegularization": 1.0,
    "SparsityProportion": 0.05,
    "ScaleData": True,
    "LossFunction": "msesparse",
    "TrainingAlgorithm": "trainscg",
    "ShowProgressWindow": False,
    "UseGPU": False,
}
_SOFTMAX_DEFAULTS = {
    "MaxEpochs": 1000,
    "LossFunction": "crossentropy",
    "TrainingAlgorithm": "trainscg",
    "ShowProgressWindow": False,
}


def train_autoencoder(
    X: Table, hidden_size: float | None = None, *, random_state: Seed = None, **options: Any
) -> SparseAutoencoder:
    """Fit an autoencoder with the options, defaults and loss of ``trainAutoencoder``.

    Choose it to carry a MATLAB script over, or to reproduce a published result.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        One sample a row, where MATLAB has one a column. Images are flattened column by column,
        as MATLAB does.
    hidden_size : int, optional
        Number of hidden units, 10 by default. MATLAB's name for it, ``hiddenSize``, works too.
    random_state : int, RandomState or None, default=None
        Stands in for MATLAB's ``rng``.
    **options
        In any letter case: ``EncoderTransferFunction``, ``DecoderTransferFunction``,
        ``MaxEpochs``, ``L2WeightRegularization``, ``SparsityRegularization``,
        ``SparsityProportion``, ``ScaleData``, ``LossFunction`` and ``ShowProgressWindow``, which
        prints. ``TrainingAlgorithm`` and ``UseGPU`` are accepted, but L-BFGS runs on the CPU.

    Returns
    -------
    SparseAutoencoder
        Fitted. Its parameters show the translation.

    See Also
    --------
    skae.SparseAutoencoder : The same model, with defaults that suit measurements.
    encode : Gives the codes of rows or of images.

    References
    ----------
    .. [1] MathWorks, "Train Stacked Autoencoders for Image Classification", in the
       user's guide to the Deep Learning Toolbox.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae.matlab import train_autoencoder
    >>> model = train_autoencoder(load_iris().data, 2, MaxEpochs=400, sparsityproportion=0.2)
    >>> model.max_iter, model.sparsity_proportion, model.scaling
    (400, 0.2, 'matlab')
    """
    size = {} if hidden_size is None else {"hidden_size": hidden_size}
    chosen = resolve(size | options, _AUTOENCODER_DEFAULTS)
    check_number("hidden_size (hiddenSize)", chosen["hiddenSize"], 1, integer=True)
    check_choice("EncoderTransferFunction", chosen["EncoderTransferFunction"], ["logsig", "satlin"])
    check_choice("DecoderTransferFunction", chosen["DecoderTransferFunction"], TRANSFER_FUNCTIONS)
    check_number("SparsityProportion", chosen["SparsityProportion"], 0, 1, strict=True)
    for name in ("L2WeightRegularization", "SparsityRegularization"):
        check_number(name, chosen[name], 0)
    return SparseAutoencoder(
        chosen["hiddenSize"],
        sparsity_proportion=chosen["SparsityProportion"],
        sparsity_weight=chosen["SparsityRegularization"],
        alpha=chosen["L2WeightRegularization"],
        activation=TRANSFER_FUNCTIONS[chosen["EncoderTransferFunction"]],
        decoder_activation=TRANSFER_FUNCTIONS[chosen["DecoderTransferFunction"]],
        scaling="matlab" if chosen["ScaleData"] else None,
        max_iter=chosen["MaxEpochs"],
        tol=_TOL,
        random_state=random_state,
        verbose=bool(chosen["ShowProgressWindow"]),
    ).fit(as_rows(X))


def train_softmax_layer(X: Table, T: Table, **options: Any) -> StackedAutoencoderClassifier:
    """Fit a softmax layer with no penalty, as ``trainSoftmaxLayer`` does.

    It is the last layer of a stacked network, trained on the codes of the last autoencoder.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        Usually an autoencoder's codes.
    T : array-like of shape (n_samples,) or (n_samples, n_classes)
        Labels, or each class's probability. The classes are then the columns, counted from 0.
    **options
        In any letter case: ``MaxEpochs``, ``LossFunction`` ("crossentropy" only),
        ``ShowProgressWindow`` and ``TrainingAlgorithm``.

    Returns
    -------
    StackedAutoencoderClassifier
        Fitted, with no hidden layers.

    See Also
    --------
    stack : Puts the autoencoders in front of it.

    References
    ----------
    .. [1] MathWorks, "Train Stacked Autoencoders for Image Classification", in the
       user's guide to the Deep Learning Toolbox.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae.matlab import train_softmax_layer
    >>> X, y = load_iris(return_X_y=True)
    >>> train_softmax_layer(X, y, MaxEpochs=100).score(X, y) > 0.95
    True
    """
    chosen = resolve(options, _SOFTMAX_DEFAULTS)
    layer = StackedAutoencoderClassifier((), scaling=None, **PLAIN_FINE_TUNING)
    verbose = bool(chosen["ShowProgressWindow"])
    layer.set_params(fine_tune_iter=chosen["MaxEpochs"], tol=_TOL, verbose=verbose)
    return layer.fit(*as_weighted_labels(X, T))


def stack(
    *models: SparseAutoencoder | StackedAutoencoderClassifier,
) -> StackedAutoencoder | StackedAutoencoderClassifier:
    """Join fitted autoencoders, and perhaps a softmax layer, as MATLAB's ``stack`` does.

    Use it to train a network one step at a time, and look at each. A
    :class:`~skae.StackedAutoencoderClassifier` takes all of the steps in one call.

    Parameters
    ----------
    *models : SparseAutoencoder, …, and at the end perhaps a softmax layer
        Each was fitted on the codes of the one before. They are copied.

    Returns
    -------
    StackedAutoencoder or StackedAutoencoderClassifier
        Fitted. It has ``warm_start=True`` and no penalties, so its `fit` is MATLAB's ``train``.

    See Also
    --------
    train : Fine-tunes the result.

    References
    ----------
    .. [1] MathWorks, "Train Stacked Autoencoders for Image Classification", in the
       user's guide to the Deep Learning Toolbox.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae.matlab import stack, train_autoencoder, train_softmax_layer
    >>> X, y = load_iris(return_X_y=True)
    >>> autoencoder = train_autoencoder(X, 5, random_state=0)
    >>> softmax = train_softmax_layer(autoencoder.transform(X), y)
    >>> stack(autoencoder, softmax).fit(X, y).score(X, y) > 0.95
    True
    """
    output = models[-1] if models and isinstance(models[-1], StackedAutoencoderClassifier) else None
    autoencoders = [x for x in models if isinstance(x, SparseAutoencoder)]
    if not autoencoders or len(autoencoders) + (output is not None) != len(models):
        raise ValueError("stack takes SparseAutoencoders, then perhaps one softmax layer.")
    stacked = StackedAutoencoder.from_autoencoders(autoencoders)
    if output is None:
        return stacked.set_params(
            warm_start=True, fine_tune_iter=1000, alpha=0.0, sparsity_weight=0.0
        )
    return deepcopy(output).prepend(stacked).set_params(warm_start=True, **PLAIN_FINE_TUNING)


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
