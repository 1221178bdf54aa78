"""What the estimators ask of the optimiser, and what they get back."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from skae._network.layers import Layer, output_of
from skae._network.objectives import Error, Penalty, SquaredError
from skae._solver.batches import Noise
from skae._solver.rows import Rows
from skae._utils.typing import Array

#: Each term of the loss, at the start and after every iteration.
History = dict[str, Array]


@dataclass(frozen=True)
class Problem:
    """A network to train, and what on."""

    layers: Sequence[Layer]
    penalties: Sequence[Penalty]
    error: Error
    rows: Rows
    validation: Rows | None = None
    noise: Noise = field(default_factory=Noise)
    tied: bool = False

    def through(self, step: Callable[[Array], Array]) -> Self:
        """The same with each row, also of the validation, seen through `step`."""
        validation = self.validation and self.validation.through(step)
        return replace(self, rows=self.rows.through(step), validation=validation)

    def above(self, depth: int) -> Self:
        """The training of the layers that follow the first `depth`, which stay as they are."""
        if not depth:
            return self
        rest = replace(self, layers=self.layers[depth:], penalties=self.penalties[depth:])
        return replace(rest, noise=Noise()).through(partial(output_of, self.layers[:depth]))

    def with_decay(self, alphas: Array) -> Self:
        """The same with one of `alphas` for each layer."""
        pairs = zip(self.penalties, alphas, strict=True)
        return replace(self, penalties=[replace(x, alpha=float(alpha)) for x, alpha in pairs])

    def with_first_weights(self, change: Callable[[Array], Array]) -> Self:
        """The same with the first layer's weights, and their anchor, changed."""
        (layer, *layers), (penalty, *penalties) = self.layers, self.penalties
        layer = replace(layer, weights=change(layer.weights))
        if penalty.anchor is not None:
            penalty = replace(penalty, anchor=change(penalty.anchor))
        return replace(self, layers=[layer, *layers], penalties=[penalty, *penalties])

    @property
    def ignores_columns(self) -> bool:
        """Whether an autoencoder's error and last layer are the same for rotated rows."""
        is_linear = self.layers[-1].activation == "linear" and self.penalties[-1].anchor is None
        return is_linear and isinstance(self.error, SquaredError) and self.error.units is None


@dataclass(frozen=True)
class Budget:
    """How long to train, and under which name to report it."""

    name: str
    max_iter: int
    tol: float
    seed: int
    verbose: bool = False
    #: A phase may take two runs: the first ends at iteration `pause`, and the second knows how
    #: many were `spent`.
    pause: float = math.inf
    spent: int = 0


def count_iterations(history: History) -> int:
    return len(history["total"]) - 1 if history else 0


def join_histories(first: History, second: History) -> History:
    """That of two runs, the second of which starts from the weights that the first kept."""
    kept = int(first["validation"].argmin()) if "validation" in first else -1
    return {term: np.append(first.get(term, [])[:kept], values) for term, values in second.items()}
