"""The one call of L-BFGS, in rounds that each get fresh coordinates."""

from collections.abc import Sequence
from itertools import chain, repeat

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from skae._network.layers import Layer, cast
from skae._network.objectives import Batch, Objective, Terms
from skae._solver.batches import make_batches
from skae._solver.monitor import Monitor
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
        # With no iterations to spend, a flat slope makes SciPy stop where it is.
        return 0 * step if monitor.finished else coordinates.gradient()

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
