"""What the network of a classifier or a regressor has to learn."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skae._network.objectives import Error
from skae._solver.rows import STARTING_ROWS, Rows, count_rows


@dataclass(frozen=True)
class Task:
    #: The labelled rows, of which neither the weights nor the order depend on a label.
    inputs: Rows
    #: The same rows with their targets, weighted as in the error.
    rows: Rows
    unlabelled: Rows | None
    validation: Rows | None
    error: Error
    n_outputs: int
    #: How far the error leaves the outputs too small, in a table of many rows.
    sharpening: float = 0.0

    @property
    def n_rows(self) -> float:
        return count_rows(self.inputs.weights)

    @property
    def effective_rows(self) -> float:
        """How many they are worth, once the rows of a rare class have been given more weight."""
        shares = self.rows.weights / self.rows.weights.sum()
        return self.n_rows / float(len(shares) * shares @ shares)

    @property
    def tallness(self) -> float:
        """Near 1 where rows far outnumber columns, and near 0 where it is the other way round."""
        return self.n_rows / (self.n_rows + self.rows.X.shape[1])

    @property
    def output_gain(self) -> float:
        """What the trained network's outputs are to be multiplied by."""
        return (1 + self.sharpening) ** (2 * self.tallness - 1)

    def pretraining_rows(self) -> Rows:
        """A sample of the labelled rows, without their labels, and one of the unlabelled rows."""
        if self.unlabelled is None:
            return self.inputs.thinned(STARTING_ROWS)
        parts = [part.thinned(STARTING_ROWS) for part in (self.inputs, self.unlabelled)]
        blocks = [part.X[part.index] for part in parts]
        is_sparse = any(map(sparse.issparse, blocks))
        X = sparse.vstack(list(map(sparse.csr_array, blocks))) if is_sparse else np.vstack(blocks)
        return Rows(X, None, np.concatenate([part.weights for part in parts]))
