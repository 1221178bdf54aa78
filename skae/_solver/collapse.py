"""Making a layer trainable again after its weights have decayed to all but nothing."""

from dataclasses import replace

import numpy as np

from skae._network.layers import forward
from skae._solver.problem import Problem
from skae._solver.rows import FEW_ROWS

#: A layer has collapsed if no unit's input varies by the first of these. It is given the second.
_COLLAPSED, _REVIVED = 1e-3, 0.1


def revived(problem: Problem) -> Problem:
    """Enlarge the weights of each collapsed layer, and shrink those that read it to match.

    Where decay costs more than a layer gains, its best weights are 0, and training ends just short
    of that. Its codes may then differ only in their tenth digit, which a layer above reads through
    huge weights, and no step of training suits both. A unit is straight over so short a range, so
    the network computes nearly what it did.
    """
    layers, (inputs, weights) = list(problem.layers), problem.rows.sample(FEW_ROWS)
    for at in range(len(layers) - 1):
        layer, above = layers[at : at + 2]
        mean, (_, outputs) = weights @ inputs, forward([layer], inputs)
        spread = np.sqrt(weights @ np.square((inputs - mean) @ layer.weights)).max()
        if layer.activation in ("logistic", "satlin") and 0 < spread < _COLLAPSED:
            level = weights @ outputs @ above.weights + above.bias
            enlarged, shrunk = layer.weights * _REVIVED / spread, above.weights * spread / _REVIVED
            bias = layer.bias + mean @ (layer.weights - enlarged)
            layers[at] = replace(layer, weights=enlarged, bias=bias)
            _, outputs = forward([layers[at]], inputs)
            layers[at + 1] = replace(above, weights=shrunk, bias=level - weights @ outputs @ shrunk)
        inputs = outputs
    return replace(problem, layers=layers)
