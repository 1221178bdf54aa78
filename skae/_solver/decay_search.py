"""Trying one weight decay after another, on rows from which others are held out to judge."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from skae._network.layers import Layer, output_of
from skae._solver.decay import optimize_by_relevance
from skae._solver.problem import Budget, Problem, count_iterations
from skae._solver.rows import FEW_ROWS, STARTING_ROWS, Rows
from skae._solver.shortcuts import optimize_along_principal_axes
from skae._solver.subspace import SPARE_AXES
from skae._utils.typing import Array

#: No more rows than this are held out, or judge.
_MOST_HELD_OUT = 2000
#: The decays are tried along at least so many principal axes.
_N_AXES = 128
#: Logits or standardised ratings are faint if none has a deviation above this.
_FAINT = 0.5
#: The held-out rows are reweighted so many times, to see how much luck is in their choice.
_N_DRAWS = 200


class Trial(NamedTuple):
    layers: list[Layer]
    n_iter: int
    #: What the layers say of the held-out rows.
    outputs: Array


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
