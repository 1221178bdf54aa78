"""Activation functions and their derivatives, all in place."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from skae._utils.typing import Array


class Activation(NamedTuple):
    #: `apply(z, n_active)` overwrites pre-activations with outputs. Only "topk" reads the count.
    apply: Callable[[Array, int], object]
    #: `chain(delta, output)` multiplies `delta` by the slope at `output`, which it may spoil.
    chain: Callable[[Array, Array], object]
    #: The pre-activation that gives an output.
    invert: Callable[[Array], Array]
    #: The slope where the output is a half.
    steepest: float


def _logistic(z: Array, _: int) -> None:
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


def count_active(n_units: int, proportion: float) -> int:
    """How many units "topk" keeps in a row."""
    return max(1, round(float(n_units * proportion)))


def _topk(z: Array, n_active: int) -> None:
    # Units that tie for the last place all lose it, so no row ever has too many.
    first_left_out = z.shape[1] - n_active - 1
    bar = np.partition(z, first_left_out)[:, [first_left_out]] if first_left_out >= 0 else 0
    z *= z > np.maximum(bar, 0)
    z += 0  # -0.0 becomes 0.0


def _chain_topk(delta: Array, output: Array) -> None:
    delta *= output > 0


ACTIVATIONS = {
    "logistic": Activation(
        _logistic, _chain_logistic, lambda y: logit(np.clip(y, 1e-3, 0.999)), 0.25
    ),
    "satlin": Activation(
        lambda z, _: np.clip(z, 0, 1, out=z), _chain_satlin, lambda y: np.clip(y, 1e-3, 0.999), 1.0
    ),
    "topk": Activation(_topk, _chain_topk, lambda y: y, 1.0),
    "linear": Activation(lambda z, _: None, lambda delta, output: None, lambda y: y, 1.0),
}
#: Those with outputs in [0, 1], as the sparsity penalty needs.
BOUNDED = ("logistic", "satlin")
ENCODING, DECODING = (*BOUNDED, "topk"), ("linear", *BOUNDED)
