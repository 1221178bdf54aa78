"""The loss of any network in this package, and its one backward pass.

    loss = Σ_rows weight · error  +  Σ_layers (alpha/2 · ‖W - anchor‖² + β · Σ_units KL(ρ ‖ ρ̂))

Row weights sum to 1, and ρ̂ is a unit's weighted mean output. A top-k layer is sparse already, and
pays for the imbalance of its units in place of KL. docs/mathematics.md has the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import entr

from skae._network.layers import Layer, chain, flatten, forward, views
from skae._utils.threads import thread_map
from skae._utils.typing import Array

_MEAN_MARGIN = 1e-6
#: Added to a unit's share of the output, so that a dead unit's penalty is finite.
_LEAST_SHARE = 0.01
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
    def __call__(self, output: Array, batch: Batch, out: Array) -> float:
        """Return the weighted error, and write its gradient to `out`, which may be `output`."""

    def curvature(self, output: Array) -> float:
        """The error's typical second derivative in one output."""


@dataclass(frozen=True)
class SquaredError:
    """Half the squared distance to the target, each column counted in its own `units`.

    `left_out` is the error in directions that the rows were stripped of.
    """

    units: Array | None = None
    left_out: float = 0.0

    def __call__(self, output: Array, batch: Batch, out: Array) -> float:
        np.subtract(output, batch.targets, out=out)
        if self.units is not None:
            out *= self.units.astype(out.dtype)
        error = 0.5 * _weighted_sum(np.vecdot(out, out) + 2 * self.left_out, batch.weights)
        if self.units is not None:
            out *= self.units.astype(out.dtype)
        out *= batch.weights[:, None]
        return error

    def curvature(self, output: Array) -> float:
        return 1.0 if self.units is None else float(np.mean(self.units**2))


@dataclass(frozen=True)
class CrossEntropy:
    """Softmax cross-entropy of logits against class indices.

    The share `smoothing` of a label is spread evenly over the classes. The entropy of such a label
    is taken off, so that a perfect fit has no error.
    """

    smoothing: float = 0.0

    def __call__(self, output: Array, batch: Batch, out: Array) -> float:
        # With classes as rows, NumPy's sums and maxima over them are many times faster.
        logits = output.T.copy()
        wanted = np.full_like(logits, self.smoothing / len(logits))
        wanted[batch.targets, np.arange(len(output))] += 1 - self.smoothing
        logits -= logits.max(axis=0)
        expected = (wanted * logits).sum(axis=0) + entr(wanted[:, 0]).sum()
        # The floor keeps gradients out of the subnormal range, where products are very slow.
        odds = np.exp(np.maximum(logits, -40, out=logits), out=logits)
        totals = odds.sum(axis=0)
        out.T[:] = (odds / totals - wanted) * batch.weights
        return _weighted_sum(np.log(totals) - expected, batch.weights)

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


def imbalance(mean: Array, penalty: Penalty) -> tuple[float, Array]:
    """As `kl_divergence`, for outputs of any size: each unit aims for the mean of all."""
    weight, level = penalty.sparsity_weight * penalty.sparsity_proportion, mean.mean() or 1
    shares = mean / level
    padded = shares + _LEAST_SHARE
    term = -weight * float(np.log(padded / (1 + _LEAST_SHARE)).sum())
    return term, weight / level * (np.mean(shares / padded) - 1 / padded)


class Objective:
    """Evaluates the loss and gradient of `layers`, one batch at a time on each thread.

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

    def __call__(self, batches: Sequence[Batch]) -> Terms:
        """A list of batches is taken to be in memory; any other sequence makes them on demand."""
        sparsity, pushes, kept = self._sparsity(batches)
        decay, error = self._start_gradient_with_decay(), 0.0

        def shares(number: int) -> tuple[float, Array]:
            return self._backward(batches[number], kept.pop(number, None), pushes)

        for error_share, gradient_share in thread_map(shares, range(len(batches))):
            error += error_share
            self.gradient += gradient_share
        return Terms(error, decay, sparsity)

    def _sparsity(
        self, batches: Sequence[Batch]
    ) -> tuple[float, dict[int, Array], dict[int, list[Array]]]:
        """The sparsity term, its derivative by layer, and the outputs worth keeping by batch."""
        sparse = [index for index, penalty in enumerate(self.penalties) if penalty.sparsity_weight]
        if not sparse:
            return 0.0, {}, {}
        hidden, kept = self.layers[:-1], {}
        n_units = sum(len(layer.bias) for layer in hidden)
        keep = (
            isinstance(batches, list)
            and n_units * sum(len(batch.inputs) for batch in batches) <= _KEPT_ACTIVATIONS
        )

        def weighted_sums(number: int) -> list[Array]:
            batch = batches[number]
            outputs = forward(hidden, batch.inputs)
            if keep:
                kept[number] = outputs
            return [(batch.weights @ outputs[at + 1])[: hidden[at].n_units] for at in sparse]

        total, pushes = 0.0, {}
        sums = zip(*thread_map(weighted_sums, range(len(batches))), strict=True)
        for index, parts in zip(sparse, sums, strict=True):
            sparsity = imbalance if hidden[index].activation == "topk" else kl_divergence
            term, push = sparsity(np.array(parts, float).sum(axis=0), self.penalties[index])
            total += term
            pushes[index] = np.append(push, [0] * hidden[index].n_linear).astype(
                self.parameters.dtype
            )
        return total, pushes, kept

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

    def _backward(
        self, batch: Batch, outputs: list[Array] | None, pushes: dict[int, Array]
    ) -> tuple[float, Array]:
        """One batch's share of the error and of the gradient, from the `outputs` known so far."""
        outputs = outputs or [batch.inputs]
        outputs += forward(self.layers[len(outputs) - 1 :], outputs[-1])[1:]
        linear = self.layers[-1].activation == "linear"
        delta = outputs[-1] if linear else np.empty_like(outputs[-1])
        error = self.error(outputs[-1], batch, delta)

        share, ones = np.empty_like(self.gradient), np.ones(len(delta), delta.dtype)
        for index, gradient in reversed(list(enumerate(views(share, self.layers)))):
            layer = self.layers[index]
            if index in pushes:
                delta += batch.weights[:, None] * pushes[index]
            chain(layer, delta, outputs[index + 1])
            np.matmul(outputs[index].T, delta, out=gradient.weights)
            np.matmul(ones, delta, out=gradient.bias)
            if index:
                delta = delta @ layer.weights.T
        return error, share
