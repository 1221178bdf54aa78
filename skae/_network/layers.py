"""A network is a list of layers. This is its one forward pass, and its flat form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from skae._network.activations import ACTIVATIONS
from skae._utils.stored import stored
from skae._utils.typing import Array


@stored("skae.Layer", added={"n_linear": 0, "n_active": 0})
@dataclass
class Layer:
    """One dense layer, which computes ``activation(X @ weights + bias)``.

    The `network_` of every fitted estimator is a list of these, from the input to the output.

    Parameters
    ----------
    weights : ndarray of shape (n_inputs, n_units)
        One column a unit.
    bias : ndarray of shape (n_units,)
        Added to each row.
    activation : {"logistic", "satlin", "topk", "linear"}
        A classifier's last layer is linear, and softmax is applied to its output.
    n_linear : int, default=0
        So many of the last units skip the activation. They carry principal components past the
        others, in a :class:`StackedAutoencoder` with a bottleneck.
    n_active : int, default=0
        How many units "topk" keeps in each row: the largest, as far as they are positive.

    See Also
    --------
    SparseAutoencoder.adopt : Makes a fitted estimator from layers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skae import SparseAutoencoder
    >>> encoder, decoder = SparseAutoencoder(3, random_state=0).fit(load_iris().data).network_
    >>> encoder.weights.shape, encoder.activation
    ((4, 3), 'logistic')
    """

    weights: Array
    bias: Array
    activation: str
    n_linear: int = 0
    n_active: int = 0

    @property
    def n_units(self) -> int:
        """How many units have the activation."""
        return len(self.bias) - self.n_linear


def forward(layers: Sequence[Layer], inputs: Array) -> list[Array]:
    """Return `inputs` and each layer's output."""
    outputs = [inputs]
    for layer in layers:
        out = outputs[-1] @ layer.weights
        out += layer.bias
        ACTIVATIONS[layer.activation].apply(out[:, : layer.n_units], layer.n_active)
        outputs.append(out)
    return outputs


def output_of(layers: Sequence[Layer], inputs: Array) -> Array:
    return forward(layers, inputs)[-1]


def chain(layer: Layer, delta: Array, output: Array) -> None:
    """Multiply `delta` by the layer's slope where it gives `output`, which may be spoilt."""
    ACTIVATIONS[layer.activation].chain(delta[..., : layer.n_units], output[..., : layer.n_units])


def slope(layer: Layer, output: Array) -> Array:
    """The derivative of each unit where it gives `output`."""
    result = np.ones_like(output)
    chain(layer, result, output.copy())
    return result


def flatten(layers: Sequence[Layer]) -> Array:
    return np.concatenate(
        [part.ravel() for layer in layers for part in (layer.weights, layer.bias)]
    )


def views(vector: Array, like: Sequence[Layer]) -> list[Layer]:
    """Layers shaped as `like` that share their memory with `vector`. Undoes `flatten`."""
    layers, start = [], 0
    for layer in like:
        middle = start + layer.weights.size
        stop = middle + layer.bias.size
        weights = vector[start:middle].reshape(layer.weights.shape)
        layers.append(replace(layer, weights=weights, bias=vector[middle:stop]))
        start = stop
    return layers


def cast(layers: Sequence[Layer], dtype: type | np.dtype) -> list[Layer]:
    """A copy of `layers` in another precision."""
    return views(flatten(layers).astype(dtype, copy=False), layers)
