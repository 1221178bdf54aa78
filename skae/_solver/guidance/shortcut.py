"""Many rows whose columns largely repeat each other, such as pixels, need few directions."""

import numpy as np

from skae._solver.guidance.guide import Guide
from skae._solver.guidance.task import Task
from skae._solver.subspace import Subspace

_FEWEST_ROWS, _SAMPLED_ROWS, _ROWS_PER_AXIS = 20_000, 5000, 20
#: The axes must hold this share of the variance.
_ENOUGH_VARIANCE = 0.85


def find_shortcut(task: Task, n_axes: int) -> Guide | None:
    """The leading principal axes and a linear model's directions, if little lies outside them."""
    if len(task.rows) < _FEWEST_ROWS or task.rows.width < 2 * (n_axes + task.n_outputs):
        return None
    rows = task.by_importance().rows
    few = rows.sampled(_SAMPLED_ROWS)
    if len(few) < _ROWS_PER_AXIS * n_axes:
        return None
    sample, weights = few.sample(len(few))
    principal = Subspace.principal(sample, weights, n_axes)
    kept, columns = principal.project(sample).var(axis=0), sample.var(axis=0)
    # An axis that is left out must vary less than a column that goes its own way.
    if kept.sum() < _ENOUGH_VARIANCE * columns.sum() or kept.min() >= columns.max():
        return None

    assert few.targets is not None
    targets = task.error.as_matrix(few.targets, task.n_outputs, smoothed=False)
    linear = task.linear_models[0].fit(sample, targets, weights)
    directions = np.linalg.qr(np.hstack([principal.directions, linear.weights]))[0]
    subspace = Subspace(principal.center, directions)
    return Guide(subspace, rows.through(subspace.project).prepared(np.float32), 0.0)
