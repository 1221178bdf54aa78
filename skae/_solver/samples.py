"""Training on many rows, whose first steps need only a few of them."""

from dataclasses import replace

from skae._network.layers import Layer
from skae._solver.problem import Budget, History, Problem, count_iterations, join_histories
from skae._solver.row_span import optimize_in_row_span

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
