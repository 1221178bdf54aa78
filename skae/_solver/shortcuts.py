"""Ways to `optimize` a smaller problem in place of a large one: fewer columns, or fewer rows."""

from dataclasses import replace

import numpy as np

from skae._network.layers import Layer
from skae._network.objectives import SquaredError
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, History, Problem, count_iterations, join_histories
from skae._solver.rows import Rows
from skae._solver.subspace import Subspace
from skae._utils.typing import Array

#: The rows' span is worth finding once there are so many columns for each row.
_WIDE = 1.5
#: The first sample has at least so many rows, and each sample gets up to so many iterations.
_FEWEST_ROWS, _ITERATIONS = 3000, 12


def optimize_on_growing_samples(problem: Problem, budget: Budget) -> tuple[list[Layer], History]:
    """As `optimize`, on a sample that doubles until it is all the rows."""
    layers, n_rows = list(problem.layers), len(problem.rows)
    history: History = {}
    n_samples = (n_rows // _FEWEST_ROWS).bit_length() or 1
    length = min(_ITERATIONS, budget.max_iter // n_samples)
    for halvings in reversed(range(n_samples)):
        spent = count_iterations(history)
        run = replace(budget, spent=spent, pause=spent + length if halvings else budget.pause)
        sample = replace(problem, layers=layers, rows=problem.rows.thinned(n_rows >> halvings))
        layers, more = optimize_in_row_span(sample, run)
        history = join_histories(history, more)
    return layers, history


def optimize_in_row_span(problem: Problem, budget: Budget) -> tuple[list[Layer], History]:
    """As `optimize`, in the rows' span if that is both exact and worth it.

    The gradient of the first layer's weights is a combination of rows, and so is the best output
    of a linear decoder. So the optimum stays as it is.
    """
    rows, decay = problem.rows, problem.penalties[0]
    if (
        rows.width < _WIDE * len(rows)
        or not rows.fits_in_memory
        or problem.noise.level
        or problem.validation is not None
        or (rows.targets is None and not problem.ignores_columns)
    ):
        return optimize(problem, budget)
    subspace, coordinates = Subspace.spanning(rows.read(slice(None)))
    if not coordinates.size:  # the rows are all alike
        return optimize(problem, budget)
    narrow = replace(problem, rows=Rows(coordinates, None, rows.weights, rows.targets))
    # Outside the span only decay acts: it takes weights to their anchor, or else none moves.
    outside = decay.anchor if decay.alpha or problem.tied else problem.layers[0].weights
    return _optimize_within(subspace, narrow, budget, outside)


def optimize_along_principal_axes(
    problem: Problem, budget: Budget, n_axes: int
) -> tuple[list[Layer], History]:
    """As `optimize`, with a first layer that sees only so many axes of the rows.

    An autoencoder must have a linear decoder, which then gives only those axes.
    """
    sample, weights = problem.rows.sample()
    subspace = Subspace.principal(sample, weights, min(n_axes, len(sample)))
    narrow, left_out = problem.through(subspace.project), 0.0
    if reconstructs := problem.rows.targets is None:
        left_out = _left_out(problem.rows, narrow.rows, subspace.center)
        narrow = replace(narrow, error=SquaredError(None, left_out))
    if problem.noise.level:
        noise = problem.noise.along(subspace.directions, weights @ np.square(sample))
        narrow = replace(narrow, noise=noise)
    layers, history = _optimize_within(subspace, narrow, budget, problem.penalties[0].anchor)
    if reconstructs and problem.validation and narrow.validation:
        own = _left_out(problem.validation, narrow.validation, subspace.center)
        history["validation"] += own - left_out
    return layers, history


def _optimize_within(
    subspace: Subspace, problem: Problem, budget: Budget, outside: Array | None
) -> tuple[list[Layer], History]:
    """Train layers for whole rows on a problem whose rows are coordinates in `subspace`.

    In all other directions, the first layer's weights become those of `outside`, or zero.
    """
    center, axes = subspace.center, subspace.directions
    narrow = problem.with_first_weights(lambda matrix: axes.T @ matrix)
    layers, last = list(narrow.layers), problem.layers[-1]
    layers[0].bias = layers[0].bias + center @ problem.layers[0].weights
    if reconstructs := problem.rows.targets is None:
        layers[-1] = Layer(last.weights @ axes, subspace.project(last.bias), "linear")

    layers, history = optimize(replace(narrow, layers=layers), budget)

    weights = axes @ layers[0].weights
    if outside is not None:
        weights += outside - axes @ (axes.T @ outside)
    layers[0] = replace(layers[0], weights=weights, bias=layers[0].bias - center @ weights)
    if reconstructs:
        layers[-1] = Layer(layers[-1].weights @ axes.T, center + axes @ layers[-1].bias, "linear")
    return layers, history


def _left_out(whole: Rows, projected: Rows, center: Array) -> float:
    """Half the mean squared distance of rows from a subspace."""
    total = sum(whole.map(lambda block, weights: weights @ np.square(block - center).sum(axis=1)))
    kept = sum(projected.map(lambda block, weights: weights @ np.vecdot(block, block)))
    return max(0.0, float((total - kept) / whole.weights.sum())) / 2
