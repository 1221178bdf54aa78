"""What a classifier or a regressor has to learn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from skae._network.objectives import Error
from skae._solver.guidance.linear import LinearModel
from skae._solver.rows import Rows
from skae._utils.typing import Array


@dataclass(frozen=True)
class Task:
    #: The labelled rows, with the user's weights.
    rows: Rows
    #: Their weights in the error, which may also weigh the classes.
    importance: Array
    validation: Rows | None
    unlabelled: Rows | None
    error: Error
    n_outputs: int
    #: Those that could guide the network.
    linear_models: Sequence[LinearModel]

    @property
    def n_rows(self) -> float:
        """How many equally weighted rows would be as informative. A rare class makes it few."""
        counts = self.rows.weights * max(1, len(self.rows) / self.rows.weights.sum())
        shares = self.importance / self.importance.sum()
        return float(1 / np.sum(shares**2 / counts))

    def through(self, step: Callable[[Array], Array]) -> Self:
        return replace(
            self,
            rows=self.rows.through(step),
            validation=self.validation and self.validation.through(step),
            unlabelled=self.unlabelled and self.unlabelled.through(step),
        )

    def by_importance(self) -> Self:
        """The same with the rows weighted as in the error, so that a few keep a rare class."""
        weights = self.importance * (self.rows.weights.sum() / self.importance.sum())
        return replace(self, rows=replace(self.rows, weights=weights))

    def inputs(self, most: int) -> Rows:
        """All rows without their labels. If some have none, up to `most` of either kind."""
        if self.unlabelled is None:
            return replace(self.rows, targets=None)
        parts = [part.thinned(most) for part in (self.rows, self.unlabelled)]
        blocks = [part.X[part.index] for part in parts]
        is_sparse = any(map(sparse.issparse, blocks))
        X = sparse.vstack(list(map(sparse.csr_array, blocks))) if is_sparse else np.vstack(blocks)
        return Rows(X, None, np.concatenate([part.weights for part in parts]))
