"""Activation functions and their derivatives, all in place."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from skae._utils.typing import Array


class Activation(NamedTuple):
    #: Overwrites pre-activations with outputs.
    apply: Callable[[Array], object]
    #: `chain(delta, output)` multiplies `delta` by the slope at `output`, which it may spoil.
    chain: Callable[[Array, Array], object]
    #: The pre-activation that gives an output.
    invert: Callable[[Array], Array]
    #: The slope where the output is a half.
    steepest: float


def _logistic(z: Array) -> None:
    # Twice as fast as by tanh, and several times scipy's expit. Clipping changes less than
    # rounding does, and keeps clear of overflow and of subnormal numbers, which are slow.
    limit = 1 - np.log(np.finfo(z.dtype).eps)
    z.clip(-limit, limit, out=z)
    np.exp(np.negative(z, out=z), out=z)
    z += 1
    np.divide(1, z, out=z)


def _chain_logistic(delta: Array, output: Array) -> None:
    delta *= output
    delta *= np.subtract(1, output, out=output)


def _chain_satlin(delta: Array, output: Array) -> None:
    delta *= (output > 0) & (output < 1)


ACTIVATIONS = {
    "logistic": Activation(
        _logistic, _chain_logistic, lambda y: logit(np.clip(y, 1e-3, 0.999)), 0.25
    ),
    "satlin": Activation(
        lambda z: np.clip(z, 0, 1, out=z), _chain_satlin, lambda y: np.clip(y, 1e-3, 0.999), 1.0
    ),
    "linear": Activation(lambda z: None, lambda delta, output: None, lambda y: y, 1.0),
}
#: Those with outputs in [0, 1], as the sparsity penalty needs.
BOUNDED = ("logistic", "satlin")
