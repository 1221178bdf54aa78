"""The weight decay of a network that learns labels: how strong, and on which inputs.

One decay after another is tried, on rows from which others are held out to judge. A decay can
kill a layer in three ways, each with its own cure: by a first step that overshoots (`softened`),
by being too strong for the next trial to undo (`try_decays`), and in an earlier fit (`revived`).
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skae._network.activations import ACTIVATIONS, BOUNDED
from skae._network.layers import Layer, forward, output_of, slope
from skae._network.objectives import Penalty
from skae._solver.problem import Budget, History, Problem, count_iterations
from skae._solver.rows import FEW_ROWS, STARTING_ROWS, Rows
from skae._solver.shortcuts import optimize_along_principal_axes
from skae._solver.subspace import SPARE_AXES
from skae._utils.typing import Array

#: Held-out rows choose among so many strengths, evenly spaced in their logarithm between these.
_N_STRENGTHS, _STRONGEST, _WEAKEST = 5, 0.5, 0.002
#: With fewer rows than this, the strongest decay in proportion would leave no weights at all.
_FEWEST_ROWS = 100
#: Every input counts as having this share of the mean relevance, besides its own.
_RELEVANCE_FLOOR = 0.5
#: No more rows than this are held out, or judge.
_MOST_HELD_OUT = 2000
#: The decays are tried along at least so many principal axes.
_N_AXES = 128
#: Logits or standardised ratings are faint if none has a deviation above this.
_FAINT = 0.5
#: The held-out rows are reweighted so many times, to see how much luck is in their choice.
_N_DRAWS = 200
#: A layer has collapsed if no unit's input varies by the first of these. It is given the second.
_COLLAPSED, _REVIVED = 1e-3, 0.1

Optimizer = Callable[[Problem, Budget], tuple[list[Layer], History]]


class Trial(NamedTuple):
    layers: list[Layer]
    n_iter: int
    #: What the layers say of the held-out rows.
    outputs: Array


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


def hold_out(rows: Rows, held_out: Rows | None) -> tuple[Rows, Rows]:
    """The rows on which decays are tried, and those that judge them."""
    if held_out is None:
        assert rows.targets is not None
        rows, held_out = rows.split(_MOST_HELD_OUT, rows.targets.reshape(len(rows), -1)[:, 0])
    return rows.thinned(STARTING_ROWS), held_out.thinned(_MOST_HELD_OUT)


def choose(errors: Array, weights: Array) -> float:
    """The place of the best among ordered candidates, given each one's error on each row.

    With few rows the winner is largely luck, so this is its mean place over random reweightings.
    """
    draws = np.random.default_rng(0).exponential(size=(len(weights), _N_DRAWS))
    return float(np.argmin(errors * weights @ draws, axis=0).mean())


def try_decays(problem: Problem, path: Array, held_out: Rows, budget: Budget) -> Iterator[Trial]:
    """Train under each decay of the `path` in turn, starting each time where the last ended.

    But a decay that leaves the outputs faint has stamped out the pretrained units, and a weaker
    one would not bring them back. Then the next starts from the pretrained layers again.
    """
    n_axes = max(_N_AXES, problem.layers[0].n_units + SPARE_AXES)
    run = partial(optimize_along_principal_axes, n_axes=n_axes)
    sample, learned = problem.rows.sample(FEW_ROWS)[0], None
    for step, alphas in enumerate(path, 1):
        decaying, named = problem.with_decay(alphas), replace(budget, name=f"Decay {step}")
        if learned:
            layers, history = optimize_by_relevance(replace(decaying, layers=learned), named, run)
        else:  # pretraining has seen no label, so it says nothing of an input's relevance
            layers, history = run(decaying, named)
        learned = layers if output_of(layers, sample).std(axis=0).max() > _FAINT else None
        outputs = held_out.through(partial(output_of, layers)).in_memory()
        yield Trial(layers, count_iterations(history), outputs.astype(np.float64))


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
        mean, outputs = weights @ inputs, output_of([layer], inputs)
        spread = np.sqrt(weights @ np.square((inputs - mean) @ layer.weights)).max()
        if layer.activation in BOUNDED and 0 < spread < _COLLAPSED:
            level = weights @ outputs @ above.weights + above.bias
            enlarged, shrunk = layer.weights * _REVIVED / spread, above.weights * spread / _REVIVED
            bias = layer.bias + mean @ (layer.weights - enlarged)
            layers[at] = replace(layer, weights=enlarged, bias=bias)
            outputs = output_of([layers[at]], inputs)
            layers[at + 1] = replace(above, weights=shrunk, bias=level - weights @ outputs @ shrunk)
        inputs = outputs
    return replace(problem, layers=layers)


def _settled_means(outputs: Array, penalty: Penalty) -> Array:
    """The mean outputs that a layer's units will have once its penalty has had its way."""
    means = outputs.mean(axis=0)
    return np.full_like(means, penalty.sparsity_proportion) if penalty.sparsity_weight else means
