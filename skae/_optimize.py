"""The one call of L-BFGS, and the decisions around it: when to restart and when to stop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from skae._batches import Noise, make_batches
from skae._network import Layer, cast, forward
from skae._objectives import Batch, Error, Objective, Penalty, Terms
from skae._precondition import Coordinates, Spread
from skae._rows import Rows
from skae._typing import Array

History = dict[str, Array]

#: Iterations between restarts, at which curvature is estimated and corruption drawn afresh.
#: The last length repeats.
_ROUNDS, _NOISY_ROUNDS = (8, 20, 40), (8, 20)
#: SciPy's own work grows with this, and after preconditioning more gains little.
_MEMORY = 4
#: Iterations over which progress is compared with `tol`.
WINDOW = 10
#: Iterations without a better validation error that end the training.
PATIENCE = 25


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


@dataclass(frozen=True)
class Budget:
    """How long to train, and under which name to report it."""

    name: str
    max_iter: int
    tol: float
    seed: int
    verbose: bool = False


def optimize(problem: Problem, budget: Budget) -> tuple[list[Layer], History]:
    """Return the trained layers, and each term of the loss from the start to the last step.

    Work starts in float32 if the data's magnitude allows, and goes on in float64 if float32
    runs out of digits before `tol` is met.
    """
    monitor = _Monitor(problem, budget)
    layers, rng = list(problem.layers), np.random.default_rng(budget.seed)
    sample, weights = problem.rows.sample()
    *first, last = _NOISY_ROUNDS if problem.noise.level else _ROUNDS
    lengths = chain(first, repeat(last))
    with np.errstate(over="ignore", invalid="ignore"):
        for dtype in (np.float32, np.float64)[not _suits_float32(sample, problem) :]:
            rows = problem.rows.prepared(dtype)
            objective = Objective(layers, problem.penalties, problem.error, dtype)
            probe = sample.astype(dtype), weights.astype(dtype)
            spread = Spread.of(*probe)
            moved = True
            while moved and not monitor.finished:
                coordinates = Coordinates(objective, *probe, spread, problem.tied)
                batches = make_batches(rows, problem.noise, int(rng.integers(1 << 32)))
                moved = _run_round(objective, coordinates, batches, monitor, next(lengths))
                del batches
            layers = cast(objective.layers, np.float64)
            if monitor.finished or (budget.tol >= 1e-6 and monitor.n_iter):
                break
    return monitor.conclude(layers)


def _suits_float32(sample: Array, problem: Problem) -> bool:
    units = getattr(problem.error, "units", None)
    magnitudes = [np.abs(sample).max(), 1.0 if units is None else units.max()]
    return all(1e-3 < magnitude < 1e3 for magnitude in magnitudes)


def _run_round(
    objective: Objective,
    coordinates: Coordinates,
    batches: Sequence[Batch],
    monitor: "_Monitor",
    length: int,
) -> bool:
    """Run L-BFGS from the objective's parameters, and say whether it lowered the loss."""
    evaluated: list[Terms] = []

    def loss_and_gradient(step: Array) -> tuple[float, Array]:
        coordinates.move_to(step)
        evaluated.append(objective(batches))
        if len(evaluated) == 1:
            monitor.begin_round(evaluated[0], objective.layers)
        # With no iterations to spend, a flat slope makes SciPy stop where it is.
        return sum(evaluated[-1]), 0 * step if monitor.finished else coordinates.gradient()

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        monitor.record(evaluated[-1], objective.layers)
        if monitor.finished:
            raise StopIteration

    result = minimize(
        loss_and_gradient,
        np.zeros(coordinates.size),
        jac=True,
        method="L-BFGS-B",
        callback=after_iteration,
        options={"maxiter": length, "maxcor": _MEMORY, "ftol": 0, "gtol": 0},
    )
    coordinates.move_to(result.x)
    return bool(result.nit) and sum(monitor.terms[-1]) < sum(evaluated[0])


class _Monitor:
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
            self.n_iter - WINDOW >= self._comparable_since
            and sum(self.terms[-1 - WINDOW]) - loss <= self.budget.tol * loss
        )
        overfitting = self._validate(layers)
        self.finished = settled or overfitting or self.n_iter >= self.budget.max_iter
        if self.budget.verbose and (self.finished or self.n_iter % WINDOW == 0):
            print(
                f"{self.budget.name}: iteration {self.n_iter}/{self.budget.max_iter}, "
                f"loss {loss:.5g} (error {terms.error:.4g}, decay {terms.weight_decay:.4g}, "
                f"sparsity {terms.sparsity:.4g}), {time.perf_counter() - self._started:.1f} s",
                flush=True,
            )

    def _validate(self, layers: Sequence[Layer]) -> bool:
        if self._validation is None:
            return False
        layers, error = cast(layers, np.float64), 0.0
        for batch in self._validation:
            output = forward(layers, batch.inputs)[-1]
            error += self.problem.error(output, batch, output)
        self._validation_errors.append(error)
        since_best = self.n_iter - int(np.argmin(self._validation_errors))
        if not since_best:
            self._best = layers
        return since_best >= PATIENCE

    def conclude(self, layers: list[Layer]) -> tuple[list[Layer], History]:
        columns = np.array(self.terms).T
        history = {"total": columns.sum(axis=0), **dict(zip(Terms._fields, columns, strict=True))}
        if self._best is not None:
            history["validation"] = np.array(self._validation_errors)
        return self._best or layers, history
