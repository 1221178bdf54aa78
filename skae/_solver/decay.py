"""The weight decay of a network that learns labels: by layer, and in the first layer by input."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skae._network.activations import ACTIVATIONS
from skae._network.layers import Layer, forward, output_of, slope
from skae._network.objectives import Penalty
from skae._solver.problem import Budget, History, Problem
from skae._solver.rows import FEW_ROWS
from skae._utils.typing import Array

#: Held-out rows choose among so many strengths, evenly spaced in their logarithm between these.
_N_STRENGTHS, _STRONGEST, _WEAKEST = 5, 0.5, 0.002
#: With fewer rows than this, the strongest decay in proportion would leave no weights at all.
_FEWEST_ROWS = 100
#: Every input counts as having this share of the mean relevance, besides its own.
_RELEVANCE_FLOOR = 0.5

Optimizer = Callable[[Problem, Budget], tuple[list[Layer], History]]


def decay_path(problem: Problem, n_rows: float, effective_rows: float) -> Array:
    """A row for each strength, from the greatest, with each layer's decay.

    That is in proportion to how far the layer's inputs can move, so that a strength means the
    same at any width and sparsity. Where a few rows have much of the weight, `effective_rows` is
    below `n_rows`, and the path starts stronger.
    """
    inputs, *codes = forward(problem.layers[:-1], problem.rows.sample(FEW_ROWS)[0])
    reaches, steepness = [inputs.var(axis=0).sum()], np.ones(len(problem.layers))
    for index, (layer, code) in enumerate(zip(problem.layers, codes, strict=False)):
        reaches.append(np.sum(slope(layer, _settled_means(code, problem.penalties[index])) ** 2))
        steepness[index] = ACTIVATIONS[layer.activation].steepest / ACTIVATIONS["logistic"].steepest
    strongest = _STRONGEST / max(effective_rows, _FEWEST_ROWS)
    strengths = np.geomspace(strongest, _WEAKEST / n_rows, _N_STRENGTHS)
    return np.outer(strengths, np.multiply(reaches, steepness**2))


def optimize_by_relevance(
    problem: Problem, budget: Budget, run: Optimizer
) -> tuple[list[Layer], History]:
    """As `run`, with less decay for the inputs that the first hidden layer makes most use of."""
    if len(problem.layers) == 1:
        return run(problem, budget)
    anchor = problem.penalties[0].anchor
    relevance = np.sum((problem.layers[0].weights - (0 if anchor is None else anchor)) ** 2, axis=1)
    relevance += _RELEVANCE_FLOOR * relevance.mean() + 1e-300
    # An input that is enlarged needs smaller weights, and so pays less decay.
    gains = np.sqrt(relevance / relevance.mean())
    enlarged = problem.with_first_weights(lambda matrix: matrix / gains[:, None])
    enlarged = replace(enlarged, noise=replace(problem.noise, units=gains))
    (first, *others), history = run(enlarged.through(lambda block: block * gains), budget)
    return [replace(first, weights=first.weights * gains[:, None]), *others], history


def softened(problem: Problem) -> Problem:
    """Scale the first layer down until it pays a decay of at most 1, and move the biases along.

    Pretraining can leave it paying a hundred times the error. The optimiser would then overshoot
    to weights of zero, where every gradient vanishes.
    """
    first, decay = problem.layers[0], problem.penalties[0]
    if decay.anchor is not None:
        return problem
    factor = max(1, decay.alpha * np.sum(first.weights**2) / 2) ** -0.5
    inputs = problem.rows.sample(FEW_ROWS)[0]
    outputs, layers = forward(problem.layers, inputs), []
    for index, (layer, penalty) in enumerate(zip(problem.layers, problem.penalties, strict=True)):
        level = outputs[index].mean(axis=0) @ layer.weights + layer.bias
        wanted = ACTIVATIONS[layer.activation].invert(_settled_means(outputs[index + 1], penalty))
        weights = layer.weights * (1 if index else factor)
        bias = factor * level + (1 - factor) * wanted - inputs.mean(axis=0) @ weights
        layers.append(replace(layer, weights=weights, bias=bias))
        inputs = output_of(layers[-1:], inputs)
    return replace(problem, layers=layers)


def _settled_means(outputs: Array, penalty: Penalty) -> Array:
    """The mean outputs that a layer's units will have once its penalty has had its way."""
    means = outputs.mean(axis=0)
    return np.full_like(means, penalty.sparsity_proportion) if penalty.sparsity_weight else means
