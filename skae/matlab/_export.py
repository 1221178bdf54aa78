"""Fitted weights as plain arrays, for MATLAB and Octave."""

import io
import os
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.io import savemat
from sklearn.utils.validation import check_is_fitted

from skae._network.activations import ACTIVATIONS
from skae._network.layers import Layer
from skae._network.ramps import HEIGHT, Ramps
from skae._utils.atomic import write_atomically
from skae.autoencoders import BaseAutoencoder, NetworkEstimator, Scaler
from skae.matlab._arguments import TRANSFER_FUNCTIONS

#: Within so narrow a range, the logistic function is straight to about nine digits.
_STRAIGHT = 1e-4
#: A column that has no limit passes through the layer of ramps within this, to eight decimals.
_FURTHEST = 2.0**23


def export_matlab(model: NetworkEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted network to a .mat file that needs no toolbox.

    With samples as columns, ``a = min(max((x - center) ./ scale, -limit), limit)``; then for
    each layer ``a = transfer{i}(W{i} * a + b{i})``; then ``a .* output_scale + output_center``.
    The codes are the output of layer ``n_encoders``. A classifier's file also has ``classes``.
    If the model has `ramps_`, a first layer is added that computes them.

    That is the network. The linear model beside it, if there is one, is the struct ``linear``,
    with its ``share`` in the answer. The manual has a script that computes the whole.

    Parameters
    ----------
    model : estimator
        One of the autoencoders, the classifier or the regressor; not a pipeline.
    path : str or Path
        The file to write.

    See Also
    --------
    skae.save : Keeps a model, or a whole pipeline, for use in Python.
    load_matlab : Reads the models that MATLAB saved.

    Examples
    --------
    >>> from scipy.io import loadmat
    >>> from sklearn.datasets import load_iris
    >>> from skae import SparseAutoencoder
    >>> from skae.matlab import export_matlab
    >>> export_matlab(SparseAutoencoder(2).fit(load_iris().data), "iris.mat")
    >>> loadmat("iris.mat")["W"][0, 0].shape
    (2, 4)
    """
    if not isinstance(model, NetworkEstimator):
        raise TypeError(
            f"export_matlab takes one of skae's networks, such as a pipeline's last step; "
            f"got {type(model).__name__}."
        )
    check_is_fitted(model)
    if any(layer.n_active for layer in model.network_):
        raise ValueError('MATLAB has no transfer function for activation="topk".')
    names = {ours: theirs for theirs, ours in TRANSFER_FUNCTIONS.items()}
    layers, scaler = _with_one_transfer_each(model.network_), model.scaler_
    if ramps := getattr(model, "ramps_", None):
        layers = [*_with_layer_of_ramps(layers[0], ramps, scaler), *layers[1:]]
        scaler = Scaler(scaler.center, scaler.scale)
    transfer = [names[layer.activation] for layer in layers]
    variables: dict[str, Any] = {}
    if hasattr(model, "classes_"):
        transfer[-1], output = "softmax", Scaler.identity(len(model.classes_))
        is_numeric = model.classes_.dtype.kind in "iuf"
        variables["classes"] = model.classes_ if is_numeric else _cell(model.classes_.tolist())
    else:
        output = model.scaler_ if isinstance(model, BaseAutoencoder) else model.target_scaler_
    variables |= {
        "W": _cell([layer.weights.T for layer in layers]),
        "b": _cell([layer.bias for layer in layers]),
        "transfer": _cell(transfer),
        "n_encoders": float(model.n_encoders_ + bool(ramps)),
        **vars(scaler),
        "output_center": output.center,
        "output_scale": output.scale,
    }
    if (linear := getattr(model, "linear_model_", None)) is not None:
        W, b = np.zeros((len(output.scale), model.n_features_in_)), np.zeros(len(output.scale))
        is_classifier = hasattr(model, "classes_")
        known = np.searchsorted(model.classes_, linear.classes_) if is_classifier else slice(None)
        W[known], b[known] = linear.coef_, linear.intercept_
        variables["linear"] = {"W": W, "b": b, **vars(linear.scaler_), "share": model.guidance_}
    content = io.BytesIO()
    savemat(content, variables, oned_as="column")
    write_atomically(path, content.getvalue())


def _with_one_transfer_each(network: list[Layer]) -> list[Layer]:
    """Linear units become ordinary ones that stay so near their middle as to be straight."""
    layers = deepcopy(network)
    for layer, above in pairwise(layers):
        linear, activation = slice(layer.n_units, None), ACTIVATIONS[layer.activation]
        layer.weights[:, linear] *= _STRAIGHT
        layer.bias[linear] = layer.bias[linear] * _STRAIGHT + activation.invert(np.array(0.5))
        above.weights[linear] /= _STRAIGHT * activation.steepest
        above.bias -= above.weights[linear].sum(axis=0) / 2
    return layers


def _with_layer_of_ramps(first: Layer, ramps: Ramps, scaler: Scaler) -> tuple[Layer, Layer]:
    """A satlin layer that clips scaled columns and adds their ramps, and `first` to read that."""
    n_columns, center, scale = len(scaler.scale), scaler.center, scaler.scale
    picks, spans = np.eye(n_columns), np.full(n_columns, 2 * np.minimum(scaler.limit, _FURTHEST))
    widths = ramps.high - ramps.low
    weights = np.hstack([picks / spans, picks[:, ramps.columns] * scale[ramps.columns] / widths])
    bias = np.append([0.5] * n_columns, (center[ramps.columns] - ramps.low) / widths)
    above = first.weights * np.append(spans, [HEIGHT] * len(ramps))[:, None]
    above_bias = first.bias - above[:n_columns].sum(axis=0) / 2
    return Layer(weights, bias, "satlin"), Layer(above, above_bias, first.activation)


def _cell(items: list[Any]) -> Any:
    return np.fromiter(items, dtype=object, count=len(items)).reshape(1, -1)
