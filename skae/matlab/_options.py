"""MATLAB's training functions, as translations to the estimators' parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skae._utils.parameters import check_choice, check_number
from skae._utils.typing import Seed, Table
from skae.autoencoders import SparseAutoencoder, StackedAutoencoderClassifier
from skae.matlab._inputs import as_rows, as_weighted_labels

TRANSFER_FUNCTIONS = {"logsig": "logistic", "satlin": "satlin", "purelin": "linear"}
#: With these a classifier is trained as MATLAB's is: on the plain cross-entropy.
PLAIN_FINE_TUNING: dict[str, Any] = {
    "guidance": 0.0,
    "fine_tune_iter": 1000,
    "fine_tune_alpha": 0.0,
    "fine_tune_sparsity": False,
    "label_smoothing": 0.0,
    "class_weight": None,
    "fall_back": False,
    "tol": 1e-4,
}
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
#: Other names that an option goes by, in lower case.
_ALIASES = {"hidden_size": "hiddensize", "epochs": "maxepochs"}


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


def resolve(options: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Fill in the defaults, and check the options that several functions have."""
    names, given = {name.lower(): name for name in defaults}, {}
    for typed, value in options.items():
        if (name := names.get(_ALIASES.get(typed.lower(), typed.lower()))) is None:
            raise ValueError(f"{typed} is not an option; they are {', '.join(defaults)}.")
        if name in given:
            raise ValueError(f"{name} is given twice.")
        if isinstance(defaults[name], bool) and value not in (0, 1):
            raise ValueError(f"{name} must be True or False; got {value!r}.")
        is_count = name in ("hiddenSize", "MaxEpochs")
        if is_count and isinstance(value, float | np.floating) and float(value).is_integer():
            value = int(value)  # every number in MATLAB is a float
        given[name] = value.lower() if isinstance(value, str) else value
    chosen = {**defaults, **given}
    check_number("MaxEpochs", chosen["MaxEpochs"], 0, integer=True)
    for name in {"LossFunction", "TrainingAlgorithm"} & set(defaults):
        check_choice(name, chosen[name], [defaults[name]])
    return chosen
