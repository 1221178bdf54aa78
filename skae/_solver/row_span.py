"""Training in the span of the rows, which is smaller than the input if the data is wide.

The gradient of the first layer's weights is a combination of rows, and so is the best output of
a linear decoder. Rotating into that span leaves the optimum as it is, with fewer parameters.
"""

from dataclasses import replace

import numpy as np

from skae._network.layers import Layer
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, History, Problem
from skae._solver.rows import Rows

_WIDE = 1.5


def optimize_in_row_span(problem: Problem, budget: Budget) -> tuple[list[Layer], History]:
    """As `optimize`, in the rows' span if that is both exact and worth it."""
    rows, first, decay = problem.rows, problem.layers[0], problem.penalties[0]
    reconstructs = rows.targets is None
    if (
        rows.width < _WIDE * len(rows)
        or not rows.fits_in_memory
        or problem.noise.level
        or problem.validation is not None
        or (reconstructs and not problem.ignores_columns)
    ):
        return optimize(problem, budget)

    basis, triangle = np.linalg.qr(rows.read(slice(None)).T)
    narrow = problem.with_first_weights(lambda matrix: basis.T @ matrix)
    layers = list(narrow.layers)
    if reconstructs:
        layers[-1] = Layer(layers[-1].weights @ basis, layers[-1].bias @ basis, "linear")
    rows = Rows(np.ascontiguousarray(triangle.T), None, rows.weights, rows.targets)

    layers, history = optimize(replace(narrow, layers=layers, rows=rows), budget)

    # Outside the span only decay acts: it takes weights to their anchor, or else none moves.
    outside = decay.anchor if decay.alpha or problem.tied else first.weights
    weights = basis @ layers[0].weights
    if outside is not None:
        weights += outside - basis @ (basis.T @ outside)
    layers[0] = replace(layers[0], weights=weights)
    if reconstructs:
        layers[-1] = Layer(layers[-1].weights @ basis.T, basis @ layers[-1].bias, "linear")
    return layers, history
