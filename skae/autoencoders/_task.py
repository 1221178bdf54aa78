"""What the network of a classifier or a regressor has to learn."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skae._network.objectives import Error
from skae._solver.rows import Rows

#: Pretraining and the output layer only have to find a start, for which so many rows are enough.
STARTING_ROWS = 5000


@dataclass(frozen=True)
class Task:
    #: The labelled rows, of which neither the weights nor the order depend on a label.
    inputs: Rows
    #: The same rows with their targets, weighted as in the error.
    rows: Rows
    #: How many equally weighted rows would be as informative as those.
    n_rows: float
    unlabelled: Rows | None
    validation: Rows | None
    error: Error
    n_outputs: int
    #: What the trained network's outputs are to be multiplied by.
    output_gain: float = 1.0

    def pretraining_rows(self) -> Rows:
        """A sample of the labelled rows, without their labels, and one of the unlabelled rows."""
        if self.unlabelled is None:
            return self.inputs.thinned(STARTING_ROWS)
        parts = [part.thinned(STARTING_ROWS) for part in (self.inputs, self.unlabelled)]
        blocks = [part.X[part.index] for part in parts]
        is_sparse = any(map(sparse.issparse, blocks))
        X = sparse.vstack(list(map(sparse.csr_array, blocks))) if is_sparse else np.vstack(blocks)
        return Rows(X, None, np.concatenate([part.weights for part in parts]))
