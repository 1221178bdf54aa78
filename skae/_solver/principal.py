"""Training along the leading principal axes, where steps cost little however wide the rows are."""

from dataclasses import replace

import numpy as np

from skae._network.layers import Layer
from skae._network.objectives import SquaredError
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, History, Problem
from skae._solver.subspace import Subspace


def optimize_along_principal_axes(
    problem: Problem, budget: Budget, n_axes: int
) -> tuple[list[Layer], History]:
    """As `optimize`, with a first layer that sees only so many axes of the rows.

    An autoencoder must have a linear decoder, which then gives only those axes.
    """
    sample, weights = problem.rows.sample()
    subspace = Subspace.principal(sample, weights, min(n_axes, len(sample)))
    axes, reconstructs = subspace.directions, problem.rows.targets is None
    narrow = problem.through(subspace.project).with_first_weights(lambda matrix: axes.T @ matrix)
    layers = list(narrow.layers)
    layers[0].bias = layers[0].bias + subspace.center @ problem.layers[0].weights
    if reconstructs:
        layers[-1] = subspace.restrict_decoder(layers[-1])
        left_out = subspace.left_out(problem.rows) / 2
        narrow = replace(narrow, error=SquaredError(None, left_out))
    if problem.noise.level:
        narrow = replace(narrow, noise=problem.noise.along(axes, weights @ np.square(sample)))

    layers, history = optimize(replace(narrow, layers=layers), budget)
    anchor = problem.penalties[0].anchor  # to which the weights decay off these axes
    outside = 0 if anchor is None else anchor - axes @ (axes.T @ anchor)
    layers[0] = subspace.extend(layers[0], outside)
    if reconstructs:
        layers[-1] = subspace.extend_decoder(layers[-1])
        if problem.validation:
            history["validation"] += subspace.left_out(problem.validation) / 2 - left_out
    return layers, history
