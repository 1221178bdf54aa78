"""Models that MATLAB saved, as fitted estimators."""

import os
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skae._network.activations import BOUNDED
from skae.autoencoders import Layer, Scaler, SparseAutoencoder, StackedAutoencoderClassifier
from skae.matlab._arguments import PLAIN_FINE_TUNING, TRANSFER_FUNCTIONS

_CLASSES = ("Autoencoder", "network")


class _UnsupportedError(Exception):
    """The network uses something that the estimators cannot represent."""


@dataclass(frozen=True)
class _Network:
    """Layers that still bear MATLAB's names for their activations."""

    layers: list[Layer]
    inputs: Scaler
    outputs: Scaler
    perform: Any


def load_matlab(
    path: str | os.PathLike[str], variable: str | None = None
) -> SparseAutoencoder | StackedAutoencoderClassifier:
    """Read an ``Autoencoder`` or a stacked ``network`` from a .mat file.

    Use it to run, draw or go on training a model that was trained in MATLAB, without MATLAB.

    Parameters
    ----------
    path : str or Path
        The file.
    variable : str, optional
        Which model to read, if the file has several.

    Returns
    -------
    SparseAutoencoder or StackedAutoencoderClassifier
        Fitted, with MATLAB's scaling. It has ``warm_start=True``, so `fit` trains it further.
        MATLAB stores no labels, so the classes are 0, 1, … in the order of its outputs.

    Raises
    ------
    ValueError
        Says what cannot be represented, such as a ``tansig`` layer or a delay.

    See Also
    --------
    export_matlab : Writes weights for MATLAB to use.

    Examples
    --------
    >>> from skae.matlab import load_matlab
    >>> codes = load_matlab("autoencoder.mat").transform(X)  # doctest: +SKIP
    """
    models = _read_models(path)
    if variable is None and len(models) == 1:
        (variable,) = models
    if not models:
        raise ValueError(f"{path}: it holds no Autoencoder or network object.")
    if variable not in models:
        raise ValueError(f"{path}: variable must name one of its models, {list(models)}.")
    model = models[variable]
    try:
        if model.classname == "Autoencoder":
            return _as_autoencoder(_read_network(_field(model, "Network")))
        return _as_classifier(_read_network(model))
    except _UnsupportedError as error:
        raise ValueError(f"{path}: {variable} cannot be represented, as {error}.") from None
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: {variable} is stored in an unknown way ({error}).") from error


def _read_models(path: str | os.PathLike[str]) -> dict[str, Any]:
    if not os.path.isfile(path):
        raise FileNotFoundError(f"{path}: there is no such file.")
    with warnings.catch_warnings(action="ignore"):  # about pandas, and objects of other classes
        try:
            from matio import load_from_mat
        except ImportError as error:
            raise ImportError(
                "load_matlab needs the package mat-io, which has no wheel for this system. With a "
                'C compiler at hand, run pip install ".[matlab]" in the folder of skae.'
            ) from error
        try:
            variables = load_from_mat(os.fspath(path))
        except Exception as error:  # its parsers raise whatever they run into
            message = f"{path}: it is not a MATLAB file, or it is damaged ({error})."
            raise ValueError(message) from error
    return {name: x for name, x in variables.items() if getattr(x, "classname", None) in _CLASSES}


def _translated(layer: Layer, allowed: tuple[str, ...]) -> Layer:
    if TRANSFER_FUNCTIONS.get(layer.activation) not in allowed:
        names = [name for name, ours in TRANSFER_FUNCTIONS.items() if ours in allowed]
        raise _UnsupportedError(f"it has a {layer.activation} layer where only {names} can be")
    return replace(layer, activation=TRANSFER_FUNCTIONS[layer.activation])


def _is_identity(scaler: Scaler) -> bool:
    return not scaler.center.any() and bool((scaler.scale == 1).all())


def _as_autoencoder(network: _Network) -> SparseAutoencoder:
    encoder, decoder = network.layers
    encoder, decoder = _translated(encoder, BOUNDED), _translated(decoder, (*BOUNDED, "linear"))
    # One scaler serves both ends here, so any difference goes into the encoder's weights.
    inputs, outputs = network.inputs, network.outputs
    between = Scaler(outputs.transform(inputs.center), inputs.scale / outputs.scale)
    model = SparseAutoencoder(
        len(encoder.bias),
        sparsity_proportion=_scalar(network.perform, "sparsity"),
        sparsity_weight=_scalar(network.perform, "sparsityRegularization"),
        alpha=_scalar(network.perform, "L2WeightRegularization"),
        activation=encoder.activation,
        decoder_activation=decoder.activation,
        scaling=None if _is_identity(outputs) else "matlab",
        warm_start=True,
    )
    return model.adopt([between.fold_into(encoder), decoder], outputs)


def _as_classifier(network: _Network) -> StackedAutoencoderClassifier:
    *hidden, output = network.layers
    if output.activation != "softmax" or len(output.bias) < 2:
        raise _UnsupportedError(f"it ends in {output.activation}, not a softmax over two or more")
    if not _is_identity(network.outputs):
        raise _UnsupportedError("it rescales the softmax's output")
    hidden = [_translated(layer, BOUNDED) for layer in hidden]
    model = StackedAutoencoderClassifier(
        decoder_activation="logistic",
        scaling=None if _is_identity(network.inputs) else "matlab",
        warm_start=True,
        **PLAIN_FINE_TUNING,
    )
    return model.adopt([*hidden, replace(output, activation="linear")], network.inputs)


def _field(struct: Any, name: str) -> Any:
    """A field of a 1 × 1 struct, or a property of an object."""
    return struct.properties[name] if hasattr(struct, "properties") else struct.flat[0][name]


def _scalar(struct: Any, name: str) -> Any:
    return np.asarray(_field(struct, name)).item()


def _read_network(struct: Any) -> _Network:
    n_layers = int(_scalar(struct, "numLayers"))
    first = np.eye(n_layers, 1, dtype=bool)
    chain = {
        "inputConnect": first,
        "layerConnect": np.eye(n_layers, k=-1, dtype=bool),
        "outputConnect": first[::-1].T,
    }
    if not all(np.array_equal(_field(struct, name), wanted) for name, wanted in chain.items()):
        raise _UnsupportedError("its layers are not one chain from one input to one output")
    if _scalar(struct, "numInputDelays") or _scalar(struct, "numLayerDelays"):
        raise _UnsupportedError("it has delays")

    layers = [_read_layer(struct, index) for index in range(n_layers)]
    return _Network(
        layers,
        _read_scaling(_field(struct, "inputs").flat[0], len(layers[0].weights)),
        _read_scaling(_field(struct, "outputs").flat[-1], len(layers[-1].bias)),
        _field(struct, "performParam"),
    )


def _read_layer(struct: Any, index: int) -> Layer:
    names, at = (
        (("LW", "layerWeights"), (index, index - 1)) if index else (("IW", "inputWeights"), (0, 0))
    )
    matrix, connection = (_field(struct, name)[at] for name in names)
    description = _field(struct, "layers").flat[index]
    functions = _scalar(connection, "weightFcn"), _scalar(description, "netInputFcn")
    if functions != ("dotprod", "netsum"):
        raise _UnsupportedError(f"layer {index + 1} uses {' and '.join(functions)}")
    weights = np.array(matrix, dtype=np.float64).T.copy()
    bias = np.zeros(weights.shape[1])
    if _field(struct, "biasConnect").flat[index]:
        bias += np.ravel(_field(struct, "b").flat[index])
    if not (weights.size and np.isfinite(weights).all() and np.isfinite(bias).all()):
        raise _UnsupportedError(f"layer {index + 1} has no weights, or some that are not finite")
    return Layer(weights, bias, _scalar(description, "transferFcn"))


def _read_scaling(port: Any, width: int) -> Scaler:
    scaler = Scaler.identity(width)
    steps = zip(_field(port, "processFcns").flat, _field(port, "processSettings").flat, strict=True)
    for function, settings in steps:
        name = np.asarray(function).item()
        if name == "removeconstantrows" and not np.size(_field(settings, "remove")):
            continue
        if name != "mapminmax":
            raise _UnsupportedError(f"it processes its data with {name}")
        # It computes (x - xoffset) · gain + ymin.
        gain, offset = (np.ravel(_field(settings, key)) for key in ("gain", "xoffset"))
        center = offset - _scalar(settings, "ymin") / gain
        scaler = Scaler(scaler.inverse_transform(center), scaler.scale / gain)
    return scaler
