"""Starting points, drawn from the data so that training begins near something useful."""

from dataclasses import replace

import numpy as np

from skae._network.activations import ACTIVATIONS, count_active
from skae._network.layers import Layer, output_of
from skae._solver.ridge import solve_ridge
from skae._utils.typing import Array

#: Standard deviation of a new unit's pre-activation, by activation.
_SPREAD = {"logistic": 1.5, "satlin": 0.3, "topk": 1.0}
_ROWS_PER_UNIT = 8


def initial_autoencoder(
    sample: Array,
    weights: Array,
    n_units: int,
    activations: tuple[str, str],
    proportion: float,
    tied: bool,
    rng: np.random.Generator,
) -> list[Layer]:
    """An encoder whose units have the wanted mean output, and a decoder fitted to it."""
    encoder = initial_encoder(sample, weights, n_units, activations[0], proportion, rng)
    if encoder.activation == "topk":
        # Each unit is active for too few rows to fit its own decoder.
        encoder, tied = _balanced(encoder, sample, weights), True
    return [encoder, _initial_decoder(encoder, sample, weights, activations[1], tied)]


def _balanced(encoder: Layer, sample: Array, weights: Array) -> Layer:
    """The encoder, enlarged so that its own transpose decodes it as well as can be."""
    codes = output_of([encoder], sample)
    decoded = (codes - weights @ codes) @ encoder.weights.T
    fit, size = weights @ np.vecdot(decoded, sample), weights @ np.vecdot(decoded, decoded)
    gain = np.sqrt(abs(fit) / size) if size else 1
    return replace(encoder, weights=gain * encoder.weights, bias=gain * encoder.bias)


def _initial_decoder(
    encoder: Layer, sample: Array, weights: Array, activation: str, tied: bool
) -> Layer:
    """A ridge regression on the codes."""
    codes = output_of([encoder], sample)
    mean, mean_code = weights @ sample, weights @ codes
    if tied:
        matrix = encoder.weights.T
    else:
        root = np.sqrt(weights)[:, None]
        spread = (codes - mean_code) * root
        penalty = 0.1 * np.sum(spread**2) / codes.shape[1] + 1e-9
        (matrix,) = solve_ridge(spread, (spread * root).T @ (sample - mean), [penalty])
        if activation != "linear":
            matrix = matrix.clip(-1, 1) / ACTIVATIONS[activation].steepest
    return Layer(matrix, ACTIVATIONS[activation].invert(mean) - mean_code @ matrix, activation)


def initial_encoder(
    sample: Array,
    weights: Array,
    n_units: int,
    activation: str,
    proportion: float,
    rng: np.random.Generator,
) -> Layer:
    """Each unit looks along a random blend of a few rows."""
    mean = weights @ sample
    centred = sample - mean
    chosen = centred[rng.integers(len(sample), size=(n_units, _ROWS_PER_UNIT))]
    matrix = np.einsum("urf,ur->fu", chosen, rng.standard_normal((n_units, _ROWS_PER_UNIT)))
    matrix /= np.abs(matrix).max(axis=0).clip(1e-300)
    drive = centred @ matrix
    deviation = np.sqrt(weights @ drive**2)
    gain = _SPREAD[activation] / np.where(deviation > 1e-12, deviation, np.inf)
    matrix *= gain
    drive *= gain
    if activation == "topk":
        return Layer(matrix, -mean @ matrix, activation, n_active=count_active(n_units, proportion))

    # Bisect for the biases at which the mean output is `proportion`.
    bias, step = np.zeros(n_units), 8.0
    for _ in range(12):
        output = drive + bias
        ACTIVATIONS[activation].apply(output, 0)
        bias += np.where(weights @ output < proportion, step, -step)
        step /= 2
    return Layer(matrix, bias - mean @ matrix, activation)
