"""The "auto" weight decay of fine-tuning: by layer, and in the first layer by column."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skae._network.activations import ACTIVATIONS
from skae._network.layers import Layer, forward, slope
from skae._network.objectives import Penalty
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, History, Problem, count_iterations, join_histories
from skae._solver.rows import FEW_ROWS
from skae._utils.typing import Array

#: The strength of the prior on the first, the other hidden and the output layer.
_PRIORS = (0.5, 2.0, 0.33)
#: The output layer's grows by up to this many times as the columns come to outnumber the rows.
_WIDE_PRIOR = 3.0
#: With fewer rows than this, decay in proportion would leave no weights at all.
_FEWEST_ROWS = 100
#: In this share of the iterations all columns decay alike, and by only so much of the full decay,
#: which would stamp out a curve before its columns were found.
_FIRST_SHARE, _FIRST_DECAY = 0.8, 0.3
#: Every column counts as having this share of the mean relevance, besides its own.
_RELEVANCE_FLOOR = 0.5


def auto_decays(problem: Problem, n_rows: float) -> list[float]:
    """A fixed prior on each unit's input: decay grows with what feeds it, and falls with rows.

    What feeds a later layer is how far the one below passes on a small change in the first
    layer's units. So a sparse or faint layer does not leave the ones above it without weights.
    """
    inputs, *codes = forward(problem.layers[:-1], problem.rows.sample(FEW_ROWS)[0])
    first, hidden, output = _PRIORS
    output *= 1 + _WIDE_PRIOR * inputs.shape[1] / (inputs.shape[1] + n_rows)
    decays, response = [first * inputs.var(axis=0).sum()], None
    for layer, penalty, code in zip(problem.layers, problem.penalties, codes, strict=False):
        slopes = slope(layer, _settled_means(code, penalty))
        response = np.diag(slopes) if response is None else response @ layer.weights * slopes
        decays.append((output if code is codes[-1] else hidden) * np.sum(response**2))
    return [float(decay / max(n_rows, _FEWEST_ROWS)) for decay in decays]


def optimize_with_adaptive_decay(problem: Problem, budget: Budget) -> tuple[list[Layer], History]:
    """As `optimize`, in two runs. The first finds the columns that matter to the second."""
    first_run = replace(budget, pause=int(_FIRST_SHARE * budget.max_iter))
    run = optimize if problem.noise.level else _optimize_along_first_weights
    decay, *other_penalties = problem.penalties
    mild = [replace(decay, alpha=_FIRST_DECAY * decay.alpha), *other_penalties]
    layers, history = run(replace(_softened(problem), penalties=mild), first_run)

    anchor = decay.anchor
    relevance = np.sum((layers[0].weights - (0 if anchor is None else anchor)) ** 2, axis=1)
    relevance += _RELEVANCE_FLOOR * relevance.mean() + 1e-300
    # A column that is enlarged needs smaller weights, and so pays less decay.
    gains = np.sqrt(relevance / relevance.mean())
    weighted = _with_first_weights(replace(problem, layers=layers), lambda w: w / gains[:, None])
    weighted = replace(
        weighted.through(lambda block: block * gains), noise=replace(problem.noise, units=gains)
    )
    (first, *others), rest = optimize(weighted, replace(budget, spent=count_iterations(history)))
    first = replace(first, weights=first.weights * gains[:, None])
    return [first, *others], join_histories(history, rest)


def _softened(problem: Problem) -> Problem:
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
        layers.append(Layer(weights, bias, layer.activation))
        inputs = forward(layers[-1:], inputs)[-1]
    return replace(problem, layers=layers)


def _settled_means(outputs: Array, penalty: Penalty) -> Array:
    """The mean outputs that a layer's units will have once its penalty has had its way."""
    means = outputs.mean(axis=0)
    return np.full_like(means, penalty.sparsity_proportion) if penalty.sparsity_weight else means


def _optimize_along_first_weights(problem: Problem, budget: Budget) -> tuple[list[Layer], History]:
    """Train in the directions that the first layer already looks in, where steps cost little."""
    basis = np.linalg.qr(problem.layers[0].weights)[0]
    narrow = _with_first_weights(problem, lambda weights: basis.T @ weights)
    (first, *others), history = optimize(narrow.through(lambda block: block @ basis), budget)
    return [replace(first, weights=basis @ first.weights), *others], history


def _with_first_weights(problem: Problem, change: Callable[[Array], Array]) -> Problem:
    (layer, *layers), (penalty, *penalties) = problem.layers, problem.penalties
    layer = replace(layer, weights=change(layer.weights))
    if penalty.anchor is not None:
        penalty = replace(penalty, anchor=change(penalty.anchor))
    return replace(problem, layers=[layer, *layers], penalties=[penalty, *penalties])
