"""An autoencoder's training along the leading principal axes, where steps cost little."""

from collections.abc import Callable, Sequence

from skae._network.layers import Layer
from skae._network.objectives import Penalty, SquaredError
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, History, Problem
from skae._solver.rows import Rows
from skae._solver.subspace import Subspace


def train_along_principal_axes(
    rows: Rows,
    n_axes: int,
    start: Callable[[Rows], list[Layer]],
    penalties: Sequence[Penalty],
    budget: Budget,
) -> tuple[list[Layer], History]:
    """Return an encoder and a linear decoder of whole rows. `start` is given their coordinates.

    Such a decoder spans one direction for each unit, so it has no use for many more axes.
    """
    subspace = Subspace.principal(*rows.sample(), n_axes)
    narrow, error = rows.through(subspace.project), SquaredError(None, subspace.left_out(rows) / 2)
    (encoder, decoder), history = optimize(Problem(start(narrow), penalties, error, narrow), budget)
    return [subspace.extend(encoder), subspace.extend_decoder(decoder)], history
