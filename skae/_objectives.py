"""The loss of any network in this package, and its one backward pass.

    loss = Σ_rows weight · error  +  Σ_layers (alpha/2 · ‖W - anchor‖² + β · Σ_units KL(ρ ‖ ρ̂))

Row weights sum to 1, and ρ̂ is a unit's weighted mean output. docs/mathematics.md has the rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from skae._activations import ACTIVATIONS
from skae._network import Layer, flatten, forward, views
from skae._typing import Array

_MEAN_MARGIN = 1e-6
#: Up to this many hidden activations are kept between the two sweeps of a sparse loss.
_KEPT_ACTIVATIONS = 1 << 26


class Batch(NamedTuple):
    inputs: Array
    targets: Array
    weights: Array


class Terms(NamedTuple):
    error: float
    weight_decay: float
    sparsity: float


@dataclass(frozen=True)
class Penalty:
    """What one layer pays besides the error. Weights decay towards `anchor`, or zero."""

    alpha: float = 0.0
    sparsity_weight: float = 0.0
    sparsity_proportion: float = 0.5
    anchor: Array | None = None


class Error(Protocol):
    def __call__(self, output: Array, batch: Batch, out: Array) -> tuple[float, float]:
        """Return the weighted error and a factor; `out` times that is its gradient."""

    def curvature(self, output: Array) -> float:
        """The error's typical second derivative in one output."""


@dataclass(frozen=True)
class SquaredError:
    """Half the squared distance to the target, each column counted in its own `units`."""

    units: Array | None = None

    def __call__(self, output: Array, batch: Batch, out: Array) -> tuple[float, float]:
        np.subtract(output, batch.targets, out=out)
        if self.units is not None:
            out *= self.units.astype(out.dtype)
        error = 0.5 * _weighted_sum(np.vecdot(out, out), batch.weights)
        if self.units is not None:
            out *= self.units.astype(out.dtype)
        if batch.weights.min() == batch.weights.max():  # spares a sweep over the widest array
            return error, float(batch.weights[0])
        out *= batch.weights[:, None]
        return error, 1.0

    def curvature(self, output: Array) -> float:
        return 1.0 if self.units is None else float(np.mean(self.units**2))


@dataclass(frozen=True)
class CrossEntropy:
    """Softmax cross-entropy of logits against class indices.

    The share `smoothing` of each row's target is spread evenly over the classes.
    """

    smoothing: float = 0.0

    def __call__(self, output: Array, batch: Batch, out: Array) -> tuple[float, float]:
        true = np.arange(len(output)), batch.targets
        np.subtract(output, output.max(axis=1, keepdims=True), out=out)
        expected = (1 - self.smoothing) * out[true] + self.smoothing * out.mean(axis=1)
        # The floor keeps gradients out of the subnormal range, where products are very slow.
        totals = np.exp(np.maximum(out, -40, out=out), out=out).sum(axis=1)
        out /= totals[:, None]
        out -= self.smoothing / out.shape[1]
        out[true] -= 1 - self.smoothing
        out *= batch.weights[:, None]
        return _weighted_sum(np.log(totals) - expected, batch.weights), 1.0

    def curvature(self, output: Array) -> float:
        odds = np.exp(output - output.max(axis=1, keepdims=True))
        probability = odds / odds.sum(axis=1, keepdims=True)
        return max(float(np.mean(probability * (1 - probability))), 0.01 / output.shape[1])


def _weighted_sum(values: Array, weights: Array) -> float:
    return float(np.sum(values * weights, dtype=np.float64))


def kl_divergence(mean: Array, penalty: Penalty) -> tuple[float, Array]:
    """The sparsity term for units with these mean outputs, and its derivative in each."""
    rho, beta = penalty.sparsity_proportion, penalty.sparsity_weight
    mean = mean.clip(_MEAN_MARGIN, 1 - _MEAN_MARGIN)
    divergence = rho * np.log(rho / mean) + (1 - rho) * np.log((1 - rho) / (1 - mean))
    return beta * float(divergence.sum()), beta * ((1 - rho) / (1 - mean) - rho / mean)


class Objective:
    """Evaluates the loss and gradient of `layers`, in buffers that are allocated once.

    Set `parameters`, of which `layers` are views, then call it with the batches; the gradient
    is left in `gradient`. However the rows are cut into batches, the loss is the same.
    """

    def __init__(
        self, layers: Sequence[Layer], penalties: Sequence[Penalty], error: Error, dtype: type
    ) -> None:
        self.parameters: Array = flatten(layers).astype(dtype)
        self.gradient = np.empty_like(self.parameters)
        self.layers = views(self.parameters, layers)
        self.gradients = views(self.gradient, layers)
        self.penalties = penalties
        self.error = error
        self._scratch = views(np.empty_like(self.parameters), layers)
        self._sparse = [i for i, penalty in enumerate(penalties) if penalty.sparsity_weight]
        self._buffers: dict[tuple[str, int], Array] = {}

    def __call__(self, batches: Iterable[Batch]) -> Terms:
        """A list of batches is taken to be in memory; any other iterable is read afresh."""
        n_hidden = sum(len(layer.bias) for layer in self.layers[:-1])
        keep = (
            bool(self._sparse)
            and isinstance(batches, list)
            and n_hidden * sum(len(batch.inputs) for batch in batches) <= _KEPT_ACTIVATIONS
        )
        kept = list(self._encode(batches, keep=True)) if keep else None
        sparsity, pushes = self._sparsity(kept or self._encode(batches))
        decay = self._start_gradient_with_decay()
        error = sum(self._backward(*pair, pushes) for pair in kept or self._encode(batches))
        return Terms(error, decay, sparsity)

    def _buffer(self, role: str, index: int, n_rows: int) -> Array:
        buffer = self._buffers.get((role, index))
        if buffer is None or len(buffer) < n_rows:
            shape = n_rows, len(self.layers[index].bias)
            buffer = self._buffers[role, index] = np.empty(shape, self.parameters.dtype)
        return buffer[:n_rows]

    def _encode(
        self, batches: Iterable[Batch], keep: bool = False
    ) -> Iterator[tuple[Batch, list[Array]]]:
        hidden = self.layers[:-1]
        for number, batch in enumerate(batches):
            role = f"codes {number if keep else 0}"
            buffers = [self._buffer(role, i, len(batch.inputs)) for i in range(len(hidden))]
            yield batch, forward(hidden, batch.inputs, buffers)

    def _sparsity(
        self, encoded: Iterable[tuple[Batch, list[Array]]]
    ) -> tuple[float, dict[int, Array]]:
        """The sparsity term, and for each sparse layer its derivative in the mean outputs."""
        means = {index: np.zeros(len(self.layers[index].bias)) for index in self._sparse}
        for batch, outputs in encoded if means else ():
            for index, mean in means.items():
                mean += batch.weights @ outputs[index + 1]
        total, pushes = 0.0, {}
        for index, mean in means.items():
            term, push = kl_divergence(mean, self.penalties[index])
            total += term
            pushes[index] = push.astype(self.parameters.dtype)
        return total, pushes

    def _start_gradient_with_decay(self) -> float:
        total = 0.0
        for layer, penalty, gradient in zip(
            self.layers, self.penalties, self.gradients, strict=True
        ):
            excess = gradient.weights
            np.subtract(layer.weights, 0 if penalty.anchor is None else penalty.anchor, out=excess)
            total += 0.5 * penalty.alpha * float(np.vecdot(excess, excess).sum(dtype=np.float64))
            excess *= penalty.alpha
            gradient.bias[:] = 0
        return total

    def _backward(self, batch: Batch, outputs: list[Array], pushes: dict[int, Array]) -> float:
        """Add one batch's share to the gradient, and return its share of the error."""
        last, n_rows = len(self.layers) - 1, len(batch.inputs)
        output = self._buffer("output", last, n_rows)
        outputs = outputs + forward(self.layers[last:], outputs[-1], [output])[1:]
        linear = self.layers[last].activation == "linear"
        delta = output if linear else self._buffer("delta", last, n_rows)
        error, factor = self.error(output, batch, delta)

        for index in reversed(range(len(self.layers))):
            layer, gradient = self.layers[index], self.gradients[index]
            if index in pushes:
                delta += batch.weights[:, None] * pushes[index]
            ACTIVATIONS[layer.activation].chain(delta, outputs[index + 1])
            product = np.matmul(outputs[index].T, delta, out=self._scratch[index].weights)
            if factor != 1:
                product *= factor
            gradient.weights += product
            gradient.bias += np.full(n_rows, factor, delta.dtype) @ delta
            if index:
                weights = np.multiply(layer.weights, factor, out=product)
                delta = np.matmul(delta, weights.T, out=self._buffer("delta", index - 1, n_rows))
            factor = 1.0
        return error
