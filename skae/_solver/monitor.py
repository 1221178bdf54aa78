"""Watching a training run, and deciding when it is over."""

import time
from collections.abc import Sequence

import numpy as np

from skae._network.layers import Layer, cast, output_of
from skae._network.objectives import Terms
from skae._solver.batches import Noise, make_batches
from skae._solver.problem import Budget, History, Problem

#: Iterations over which progress is compared with `tol`.
_WINDOW = 10
#: Iterations without a better validation error that end the training.
_PATIENCE = 25


class Monitor:
    """Keeps the history and the best validated layers, reports progress, and calls a halt."""

    def __init__(self, problem: Problem, budget: Budget) -> None:
        self.problem, self.budget = problem, budget
        self.terms: list[Terms] = []
        self.finished = False
        held_out = problem.validation
        self._validation = (
            make_batches(held_out.prepared(np.float64), Noise()) if held_out else None
        )
        self._validation_errors: list[float] = []
        self._best: list[Layer] | None = None
        self._comparable_since = 0
        self._started = time.perf_counter()

    @property
    def n_iter(self) -> int:
        return len(self.terms) - 1

    def begin_round(self, terms: Terms, layers: Sequence[Layer]) -> None:
        if not self.terms:
            self.record(terms, layers)
        if self.problem.noise.level:  # losses under different corruption cannot be compared
            self._comparable_since = len(self.terms)

    def record(self, terms: Terms, layers: Sequence[Layer]) -> None:
        loss = sum(terms)
        if not np.isfinite(loss):  # L-BFGS-B would call this a success
            raise ValueError(
                f"The loss of {self.budget.name} is not finite: the data or the penalties are "
                "too large. Use scaling='auto', or smaller values."
            )
        self.terms.append(terms)
        settled = (
            self.n_iter - _WINDOW >= self._comparable_since
            and sum(self.terms[-1 - _WINDOW]) - loss <= self.budget.tol * loss
        )
        overfitting = self._validate(layers)
        spent = self.budget.spent + self.n_iter
        is_over = settled or overfitting or spent >= self.budget.max_iter
        self.finished = is_over or spent >= self.budget.pause
        if self.budget.verbose and (is_over or spent % _WINDOW == 0):
            print(
                f"{self.budget.name}: iteration {spent}/{self.budget.max_iter}, "
                f"loss {loss:.5g} (error {terms.error:.4g}, decay {terms.weight_decay:.4g}, "
                f"sparsity {terms.sparsity:.4g}), {time.perf_counter() - self._started:.1f} s",
                flush=True,
            )

    def _validate(self, layers: Sequence[Layer]) -> bool:
        if self._validation is None:
            return False
        layers, error = cast(layers, np.float64), 0.0
        for batch in self._validation:
            output = output_of(layers, batch.inputs)
            error += self.problem.error(output, batch, output)
        self._validation_errors.append(error)
        since_best = self.n_iter - int(np.argmin(self._validation_errors))
        if not since_best:
            self._best = layers
        return since_best >= _PATIENCE

    def conclude(self, layers: list[Layer]) -> tuple[list[Layer], History]:
        columns = np.array(self.terms).T
        history = {"total": columns.sum(axis=0), **dict(zip(Terms._fields, columns, strict=True))}
        if self._best is not None:
            history["validation"] = np.array(self._validation_errors)
        return self._best or layers, history
