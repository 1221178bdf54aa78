"""The one call of L-BFGS, in rounds that each get fresh coordinates."""

import time
from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from skae._network.layers import Layer, cast, output_of
from skae._network.objectives import Batch, Objective, Terms
from skae._solver.batches import Noise, make_batches
from skae._solver.precondition import Coordinates, Spread
from skae._solver.problem import Budget, History, Problem
from skae._solver.rows import FEW_ROWS
from skae._utils.typing import Array

#: Iterations between restarts, at which curvature is estimated and corruption drawn afresh.
#: The last length repeats.
_ROUNDS, _NOISY_ROUNDS = (8, 20, 40), (8, 20)
#: SciPy's own work grows with this, and after preconditioning more gains little.
_MEMORY = 4
#: The most steps of a line search. A top-k loss has jumps, on which a long search is wasted.
_TRIALS, _ROUGH_TRIALS = 20, 4
#: No search could find a gain that is this share of the loss's rounding error.
_HIDDEN = 0.01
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


def optimize(problem: Problem, budget: Budget) -> tuple[list[Layer], History]:
    """Return the trained layers, and each term of the loss from the start to the last step.

    Work starts in float32 if the data's magnitude allows, and goes on in float64 if float32
    runs out of digits before `tol` is met.
    """
    monitor = Monitor(problem, budget)
    layers, rng = list(problem.layers), np.random.default_rng(budget.seed)
    *first, last = _NOISY_ROUNDS if problem.noise.level else _ROUNDS
    lengths = chain(first, repeat(last))
    with np.errstate(over="ignore", invalid="ignore"):
        for dtype in (np.float32, np.float64)[not _suits_float32(problem) :]:
            rows = problem.rows.prepared(dtype)
            objective = Objective(layers, problem.penalties, problem.error, dtype)
            probe = rows.sample(dtype=dtype)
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


def _suits_float32(problem: Problem) -> bool:
    sample, units = problem.rows.sample(FEW_ROWS)[0], getattr(problem.error, "units", None)
    magnitudes = [np.abs(sample).max(), 1.0 if units is None else units.max()]
    return all(1e-3 < magnitude < 1e3 for magnitude in magnitudes)


def _run_round(
    objective: Objective,
    coordinates: Coordinates,
    batches: Sequence[Batch],
    monitor: Monitor,
    length: int,
) -> bool:
    """Run L-BFGS from the objective's parameters, and say whether it lowered the loss."""
    evaluated: list[Terms] = []

    def loss(step: Array) -> float:
        coordinates.move_to(step)
        evaluated.append(objective(batches))
        if len(evaluated) == 1:
            monitor.begin_round(evaluated[0], objective.layers)
        return sum(evaluated[-1])

    def gradient(step: Array) -> Array:
        """L-BFGS-B asks for it just after the loss. Given both at once, it copies and compares."""
        slope = coordinates.gradient()
        # In these coordinates, a step gains about half the slope's square. If rounding would hide
        # that, or no iteration is left, a flat slope makes SciPy stop where it is.
        is_hidden = slope @ slope < _HIDDEN * np.finfo(objective.gradient.dtype).eps * sum(
            evaluated[-1]
        )
        return 0 * step if is_hidden or monitor.finished else slope

    def after_iteration(intermediate_result: OptimizeResult) -> None:
        monitor.record(evaluated[-1], objective.layers)
        if monitor.finished:
            raise StopIteration

    n_trials = _ROUGH_TRIALS if any(layer.n_active for layer in objective.layers) else _TRIALS
    result = minimize(
        loss,
        np.zeros(coordinates.size),
        jac=gradient,
        method="L-BFGS-B",
        callback=after_iteration,
        options={"maxiter": length, "maxcor": _MEMORY, "maxls": n_trials, "ftol": 0, "gtol": 0},
    )
    coordinates.move_to(result.x)
    return bool(result.nit) and sum(monitor.terms[-1]) < sum(evaluated[0])
