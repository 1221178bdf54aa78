"""A change of variables under which the loss is about equally curved in all directions.

A layer's Hessian is near ``C ⊗ G + alpha``, with C the covariance of its inputs and G the
curvature in its pre-activations. L-BFGS steps in variables whitened by that, with each bias
moving to offset its weights' effect on the mean. The loss and its minima stay as they were.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skae._network.layers import forward, slope, views
from skae._network.objectives import Objective
from skae._solver.subspace import principal_axes
from skae._utils.typing import Array

_RANK = 40
#: Up to this many units, the curvature between them counts too, and not only that in each.
_COUPLED_UNITS = 256
#: These shares of the mean variance and of the mean curvature are added in every direction.
_INPUT_DAMPING, _UNIT_DAMPING = 0.05, 0.1
#: Hidden weights that do not decay step as if they did. Otherwise they leap along directions
#: that the data barely has, and lose what pretraining taught them.
_NOMINAL_DECAY = 1e-3


@dataclass(frozen=True)
class Spread:
    """A covariance as its leading axes and variances, and one variance for all the rest."""

    mean: Array
    axes: Array
    variances: Array
    rest: float

    @classmethod
    def of(cls, sample: Array, weights: Array) -> "Spread":
        mean = weights @ sample
        centred = (sample - mean) * np.sqrt(weights)[:, None]
        is_whole = sample.shape[1] <= 3 * _RANK
        axes, variances = principal_axes(centred, 3 * _RANK if is_whole else _RANK)
        return cls(mean, axes, variances, 0.0 if is_whole else float(variances[-1]) / 2)


class _LayerMap:
    """One layer's whitening: a linear map from a step in its variables to its weights.

    `curvature` is a matrix, or only its diagonal. `pull` is what sparsity adds in the biases.
    """

    def __init__(self, inputs: Spread, curvature: Array, alpha: float, pull: Array) -> None:
        values, self.rotation = curvature, None
        if curvature.ndim == 2:
            values, self.rotation = np.linalg.eigh(curvature)
        values = _damped(values.clip(0))
        floor = alpha + _INPUT_DAMPING * inputs.variances.mean() * values + 1e-12
        self.mean, self.axes = inputs.mean, inputs.axes
        self.rest = (inputs.rest * values + floor) ** -0.5
        self.gains = (np.outer(inputs.variances, values) + floor) ** -0.5 - self.rest
        self.bias_gain = (_damped(_diagonal(curvature)) + pull + 1e-12) ** -0.5

    def push(self, step: Array) -> None:
        self._scale(step)
        if self.rotation is not None:
            step[:] = step @ self.rotation.T

    def pull_back(self, gradient: Array) -> None:
        if self.rotation is not None:
            gradient[:] = gradient @ self.rotation
        self._scale(gradient)

    def _scale(self, matrix: Array) -> None:
        correction = self.axes @ (self.gains * (self.axes.T @ matrix))
        matrix *= self.rest
        matrix += correction


class Coordinates:
    """Maps a step from the objective's present parameters, and pulls gradients back.

    With `tied`, the second of two layers has no weights of its own, but the first one's
    transposed.
    """

    def __init__(
        self, objective: Objective, sample: Array, weights: Array, spread: Spread, tied: bool
    ) -> None:
        self._objective, self._tied = objective, tied
        self._origin = objective.parameters.copy()
        self._maps = _layer_maps(objective, sample, weights, spread, tied)
        self._free = np.ones(len(self._origin), bool)
        if tied:
            views(self._free, objective.layers)[1].weights[:] = False
        self._select = self._free if tied else slice(None)
        self.size = int(self._free.sum())

    def move_to(self, step: Array) -> None:
        objective = self._objective
        objective.parameters[self._select] = step
        for index, (layer, map_) in enumerate(zip(objective.layers, self._maps, strict=True)):
            if self._tied and index:
                layer.weights[:] = objective.layers[0].weights.T
            else:
                map_.push(layer.weights)
            layer.bias *= map_.bias_gain
            layer.bias -= map_.mean @ layer.weights
        objective.parameters += self._origin

    def gradient(self) -> Array:
        gradients = self._objective.gradients
        for gradient, map_ in zip(gradients, self._maps, strict=True):
            gradient.weights -= map_.mean[:, None] * gradient.bias
            gradient.bias *= map_.bias_gain
        if self._tied:
            gradients[0].weights += gradients[1].weights.T
        for gradient, map_ in zip(gradients, self._maps[: 1 if self._tied else None], strict=False):
            map_.pull_back(gradient.weights)
        return self._objective.gradient[self._select].astype(np.float64)


def _layer_maps(
    objective: Objective, sample: Array, weights: Array, spread: Spread, tied: bool
) -> Sequence[_LayerMap]:
    outputs = forward(objective.layers, sample)
    maps: list[_LayerMap] = []
    upstream = np.full(outputs[-1].shape[1], objective.error.curvature(outputs[-1]), sample.dtype)
    shared = 0.0
    for index in reversed(range(len(objective.layers))):
        layer, penalty = objective.layers[index], objective.penalties[index]
        slopes = slope(layer, outputs[index + 1])
        steepness = (weights @ slopes**2).clip(1e-4)
        if upstream.ndim == 2:
            curvature = upstream * ((slopes.T * weights) @ slopes)
            np.fill_diagonal(curvature, upstream.diagonal() * steepness)
        else:
            curvature = upstream * steepness
        rho = penalty.sparsity_proportion
        pull = float(penalty.sparsity_weight / (rho * (1 - rho))) * steepness
        pull[layer.n_units :] = 0
        inputs = Spread.of(outputs[index], weights) if index else spread
        is_hidden = index < len(objective.layers) - 1
        alpha = penalty.alpha or _NOMINAL_DECAY * is_hidden
        maps.insert(0, _LayerMap(inputs, curvature, float(alpha + shared), pull))
        if tied:
            shared = penalty.alpha + _diagonal(curvature).mean() * inputs.variances.mean()
        if index:
            upstream = _through(layer.weights, curvature)
    return maps


def _through(weights: Array, curvature: Array) -> Array:
    """The curvature in a layer's inputs, given that in its pre-activations."""
    left = weights @ curvature if curvature.ndim == 2 else weights * curvature
    floor = 0.01 * _diagonal(curvature).mean()  # for weights that start at zero
    if len(weights) > _COUPLED_UNITS:
        return np.vecdot(left, weights) + floor
    return left @ weights.T + floor * np.eye(len(weights), dtype=weights.dtype)


def _diagonal(curvature: Array) -> Array:
    return curvature.diagonal() if curvature.ndim == 2 else curvature


def _damped(values: Array) -> Array:
    return values + _UNIT_DAMPING * values.mean()
