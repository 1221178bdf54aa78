"""The network of a classifier or a regressor: how its pretrained layers learn the labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil, floor

import numpy as np

from skae._network.layers import Layer
from skae._network.objectives import Penalty
from skae._network.ramps import Ramps
from skae._solver.batches import Noise
from skae._solver.collapse import revived
from skae._solver.column_scales import SCALINGS
from skae._solver.decay import decay_path, optimize_by_relevance, softened
from skae._solver.decay_search import Trial, choose, hold_out, try_decays
from skae._solver.initialize import initial_output
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, Problem
from skae._solver.rows import Rows
from skae._solver.shortcuts import optimize_on_growing_samples
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders._diagnose import warn_if_unfinished
from skae.autoencoders._given import check_unchanged
from skae.autoencoders._pretrain import make_recipes
from skae.autoencoders._pretrained import PretrainedNetwork, first_of
from skae.autoencoders._recipe import Recipe, encoder_penalties
from skae.autoencoders._task import Task

#: Each decay is tried for this share of the iterations.
_TRIAL_SHARE = 0.2
#: A chain of layers that all decay to zero loses rank, and with few rows merges classes or dies.
#: So hidden layers after the first decay towards their pretrained weights, less this share of them
#: where rows far outnumber columns.
_RELEASED = 0.8
#: There is at most one ramp for so many rows.
_ROWS_PER_RAMP = 2


class SupervisedNetwork(PretrainedNetwork):
    """Subclasses check and encode `y`, choose the error, and read the output."""

    noise: float | Sequence[float]
    noise_type: str | Sequence[str]
    max_iter: int | Sequence[int]
    max_ramps: int
    fine_tune_iter: int
    fine_tune_alpha: float | Sequence[float] | str
    fine_tune_sparsity: bool
    tol: float
    random_state: Seed
    verbose: bool

    ramps_: Ramps
    fine_tune_alpha_: Array
    decay_path_: dict[str, Array]

    @property
    def n_iter_(self) -> int:
        """Iterations of all phases together."""
        return super().n_iter_ + int(sum(self.decay_path_.get("n_iter", [])))

    @property
    def n_encoders_(self) -> int:
        """How many hidden layers there are."""
        return len(self.network_) - 1

    def _fit_network(self, task: Task) -> tuple[Rows, Array]:
        """Train it. Return the held-out rows, and what it said of them before it had seen them."""
        layer_seed, seed = draw_seeds(self.random_state, 2)
        recipes, budget = make_recipes(self, layer_seed), self._budget(seed)
        self.network_ = self._with_new_layers(self._pretrain(task, recipes), task)
        # Without fine-tuning, the output layer is all that learns.
        n_fixed = 0 if self.fine_tune_iter else self.n_encoders_
        whole, seen = (
            self._problem(task, recipes).above(n_fixed),
            partial(self._forward, n_layers=n_fixed),
        )

        rows, held_out = hold_out(task.rows, task.validation)
        trial = replace(whole, rows=rows.through(seen).prepared(np.float64), validation=None)
        share = len(rows) / len(task.rows)
        path = self._decays(trial, task, share)
        trials = self._try_decays(trial, path, held_out.through(seen), budget)

        outputs = [task.output_gain * x.outputs for x in trials]
        errors = np.array([self._errors(x, held_out) for x in outputs])
        best = round(place := choose(errors, held_out.weights))
        self.decay_path_ = {
            "alpha": path,
            "error": errors @ (held_out.weights / held_out.weights.sum()),
            "n_iter": np.array([x.n_iter for x in trials]),
        }
        alphas = path[floor(place)] ** (1 - place % 1) * path[ceil(place)] ** (place % 1)
        # More rows need less decay, but none is used that is weaker than all that were tried.
        self.fine_tune_alpha_ = np.maximum(share * alphas, path[-1])
        self._learn(replace(whole, layers=trials[best].layers), task, budget)
        return held_out, outputs[best]

    def _resume_network(self, task: Task) -> None:
        """Only fine-tune, and with the decay that was chosen before, unless one is given."""
        layer_seed, seed = draw_seeds(self.random_state, 2)
        check_unchanged(self)
        self._remember(task.rows, task.validation, earlier=self.row_digests_)
        self.loss_history_ = dict(self.loss_history_)
        layers = _enlarge_output(self.network_, 1 / task.output_gain)
        problem = self._problem(task, make_recipes(self, layer_seed))
        problem = revived(replace(problem, layers=layers))
        if len(self.fine_tune_alpha_) < len(layers) or not isinstance(self.fine_tune_alpha, str):
            self.fine_tune_alpha_ = np.median(self._decays(problem, task, 1), axis=0)
        if self.fine_tune_iter:
            self._learn(problem, task, self._budget(seed))

    def _with_new_layers(self, encoders: list[Layer], task: Task) -> list[Layer]:
        """The encoders, an output layer, and ramps for fine-tuning, whose weights start at 0."""
        self.ramps_ = Ramps.none()
        if not encoders:
            return [initial_output(self.n_features_in_, task.n_outputs)]
        if self.fine_tune_iter:
            most = min(self.max_ramps, len(task.inputs) // _ROWS_PER_RAMP)
            self.ramps_ = Ramps.across(*task.inputs.sample(), most)
        first, *others = encoders
        first = replace(first, weights=np.pad(first.weights, [(0, len(self.ramps_)), (0, 0)]))
        return [first, *others, initial_output(len(encoders[-1].bias), task.n_outputs)]

    def _inputs(self, block: Array) -> Array:
        return self.ramps_.append_to(super()._inputs(block), block)

    def _problem(self, task: Task, recipes: Sequence[Recipe]) -> Problem:
        layers = self.network_
        if self.pretrained is not None:
            recipes = [Recipe.of(autoencoder) for autoencoder in self.autoencoders_]
        penalties = encoder_penalties(recipes if self.fine_tune_sparsity else [], layers[:-1])
        # A model that was given as `pretrained` knows more than these rows tell, in every layer.
        first, share = (1, 1 - _RELEASED * task.tallness) if self.pretrained is None else (0, 1)
        for at in range(first, len(penalties)):
            penalties[at] = replace(penalties[at], anchor=share * layers[at].weights)
        return Problem(
            layers, [*penalties, Penalty()], task.error, task.rows, task.validation, self._noise
        ).through(self._inputs)

    @property
    def _noise(self) -> Noise:
        return Noise.checked(first_of(self.noise), first_of(self.noise_type))

    def _decays(self, problem: Problem, task: Task, share: float) -> Array:
        """The candidates for a problem with this `share` of the rows: a row of alphas for each."""
        alpha, n_layers = self.fine_tune_alpha, len(self.network_)
        if isinstance(alpha, str):
            path = decay_path(problem, share * task.n_rows, share * task.effective_rows)
            # Among many columns, a network can recognise a held-out row by its relatives, such as
            # other clips of its speaker. That flatters a weak decay, unless the user held them out.
            return path if task.validation else path[: max(2, ceil(len(path) * task.tallness))]
        if np.ndim(alpha) and np.size(alpha) != n_layers:
            raise ValueError(
                f"fine_tune_alpha has {np.size(alpha)} values; give one, or {n_layers}: "
                "one for each hidden layer and one for the output layer."
            )
        return np.full((1, n_layers), alpha, float)[:, -len(problem.layers) :]

    def _budget(self, seed: int) -> Budget:
        if self.fine_tune_iter:
            return Budget("Fine-tuning", self.fine_tune_iter, self.tol, seed, self.verbose)
        return self._output_budget

    @property
    def _output_budget(self) -> Budget:
        max_iter = max([*np.ravel(self.max_iter), self.fine_tune_iter // 2])
        return Budget("Output layer", max_iter, self.tol, 0, self.verbose)

    def _try_decays(self, problem: Problem, path: Array, rows: Rows, budget: Budget) -> list[Trial]:
        """Train the output layer, then all layers under each decay, to be judged on `rows`."""
        problem = softened(problem.with_decay(path[0]))
        encoders = list(problem.layers[:-1])
        output, history = optimize(problem.above(len(encoders)), self._output_budget)
        self.loss_history_["output layer"] = history
        brief = replace(budget, max_iter=int(_TRIAL_SHARE * budget.max_iter))
        return list(try_decays(replace(problem, layers=encoders + output), path, rows, brief))

    def _learn(self, problem: Problem, task: Task, budget: Budget) -> None:
        """The last run, which ends with every row and every input."""
        problem = problem.with_decay(self.fine_tune_alpha_)
        layers, history = optimize_by_relevance(problem, budget, optimize_on_growing_samples)
        self.loss_history_[budget.name.lower()] = history
        warn_if_unfinished(history, budget.name, "fine_tune_iter", self.fine_tune_iter)
        learned = _enlarge_output(self._rounded(layers), task.output_gain)
        self.network_ = self.network_[: -len(learned)] + learned

    def _errors(self, outputs: Array, rows: Rows) -> Array:
        """Each row's squared error."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_number("max_ramps", self.max_ramps, 0, integer=True)
        check_number("fine_tune_iter", self.fine_tune_iter, 0, integer=True)
        for value in np.ravel(np.array(self.max_iter, dtype=object)):
            check_number("max_iter", value, 0, integer=True)
        check_number("tol", self.tol, 0)
        check_flag("fine_tune_sparsity", self.fine_tune_sparsity)
        check_flag("warm_start", self.warm_start)
        check_choice("scaling", first_of(self.scaling), SCALINGS)
        if isinstance(self.fine_tune_alpha, str):
            check_choice("fine_tune_alpha", self.fine_tune_alpha, ["auto"])
        else:
            for value in np.ravel(np.array(self.fine_tune_alpha, dtype=object)):
                check_number("fine_tune_alpha", value, 0)


def check_validation_pair(X_val: Table | None, y_val: Table | None) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("Validation needs both X_val and y_val.")


def _enlarge_output(layers: Sequence[Layer], gain: float) -> list[Layer]:
    *hidden, output = layers
    return [*hidden, Layer(output.weights * gain, output.bias * gain, output.activation)]
