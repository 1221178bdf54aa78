"""A deep autoencoder that starts as PCA, and leaves it only as far as the rows allow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skae._network.activations import ACTIVATIONS
from skae._network.layers import Layer, forward, output_of
from skae._solver.initialize import initial_encoder
from skae._solver.problem import Problem
from skae._solver.rows import Rows, count_rows
from skae._solver.subspace import SPARE_AXES, Subspace

#: The first linear unit varies about as much as a sparse one, which keeps the loss well scaled.
_DEVIATION = 0.3
#: The mean output with which a decoder's hidden units start.
_DECODER_PROPORTION = 0.1
#: The strength of the prior on a hidden layer, on the codes and on the output, with 100 rows.
_HIDDEN_PRIOR, _CODE_PRIOR, _OUTPUT_PRIOR = 0.3, 0.002, 0.05
#: They fall with this power of the number of rows.
_POWER = 1.5
#: No more rows than this are held out, since each iteration tests them all.
_MOST_HELD_OUT = 1000


def held_to_start(problem: Problem) -> Problem:
    """The same with weights that decay towards their start, and with rows held out to stop it."""
    problem = _anchored(problem)
    if problem.validation:
        return problem
    rows, held_out = problem.rows.split(_MOST_HELD_OUT)
    return replace(problem, rows=rows, validation=held_out or None)


def start_as_pca(
    encoders: Sequence[Layer], n_codes: int, output: str, rows: Rows, seed: int
) -> list[Layer]:
    """The `encoders`, a linear layer of codes, and a decoder that mirrors them.

    Each hidden layer gains a linear unit for each principal component. At first these alone are
    listened to, so the network is PCA, with `output` as its last activation.
    """
    sample, weights = rows.sample(len(rows))  # or as many as fit in a block
    subspace = Subspace.principal(sample, weights, n_codes + SPARE_AXES)
    axes = subspace.directions[:, :n_codes]
    scores = subspace.project(sample)[:, 0]
    gain = _DEVIATION / (np.sqrt(weights @ scores**2) or 1)

    layers: list[Layer] = []
    reader = Layer(gain * axes, -gain * subspace.center @ axes, "linear")
    for encoder in encoders:
        layer, reader = _with_linear_units(encoder, reader)
        layers.append(layer)
    # With more codes than columns, the last codes are spare.
    to_codes = np.eye(axes.shape[1], n_codes)
    layers.append(_then(reader, Layer(to_codes / gain, np.zeros(n_codes), "linear")))

    sample, weights = rows.sample()
    rng, reader = np.random.default_rng(seed), Layer(gain * to_codes.T, 0 * reader.bias, "linear")
    for encoder in reversed(encoders):
        inputs = output_of(layers, sample)
        # A few codes cannot choose among top-k units, and nobody reads a decoder's.
        activation = "satlin" if encoder.n_active else encoder.activation
        mirror = initial_encoder(
            inputs, weights, encoder.n_units, activation, _DECODER_PROPORTION, rng
        )
        layer, reader = _with_linear_units(mirror, reader)
        layers.append(layer)
    last = ACTIVATIONS[output]
    decoder = Layer(axes.T / gain / last.steepest, last.invert(subspace.center), output)
    return [*layers, _then(reader, decoder)]


def _with_linear_units(layer: Layer, reader: Layer) -> tuple[Layer, Layer]:
    """`layer` with the units of `reader` beside its own, and the layer that reads those in turn."""
    n_linear = len(reader.bias)
    own = np.pad(layer.weights, [(0, len(reader.weights) - len(layer.weights)), (0, 0)])
    weights, bias = np.hstack([own, reader.weights]), np.append(layer.bias, reader.bias)
    picks = np.eye(len(bias), n_linear, -layer.n_units)
    widened = replace(layer, weights=weights, bias=bias, n_linear=n_linear)
    return widened, Layer(picks, 0 * reader.bias, "linear")


def _then(reader: Layer, layer: Layer) -> Layer:
    """One layer that does what the linear `reader` and then `layer` do."""
    bias = layer.bias + reader.bias @ layer.weights
    return replace(layer, weights=reader.weights @ layer.weights, bias=bias)


def _anchored(problem: Problem) -> Problem:
    """Let each layer decay towards its start: more as its inputs vary, and less with more rows."""
    sample, weights = problem.rows.sample()
    *inputs, _ = forward(problem.layers, sample)
    variances = [weights @ (values - weights @ values) ** 2 for values in inputs]
    # A hidden unit's input has no units, so its prior is put into those of the error.
    hidden = [_HIDDEN_PRIOR * variances[0].mean()] * (len(inputs) // 2 - 1)
    output = _OUTPUT_PRIOR * ACTIVATIONS[problem.layers[-1].activation].steepest ** 2
    n_rows = count_rows(problem.rows.weights)
    strength = (100 / n_rows) ** _POWER * problem.error.curvature(sample)
    penalties = [
        replace(penalty, alpha=float(strength * prior * variance.sum()), anchor=layer.weights)
        for layer, penalty, variance, prior in zip(
            problem.layers,
            problem.penalties,
            variances,
            [*hidden, _CODE_PRIOR, *hidden, output],
            strict=True,
        )
    ]
    return replace(problem, penalties=penalties)
