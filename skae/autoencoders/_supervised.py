"""The network of a classifier or a regressor: pretrain, add an output layer, fine-tune."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_memory

from skae._network.layers import Layer, cast, output_of
from skae._network.objectives import Penalty
from skae._network.ramps import Ramps
from skae._network.scaling import LARGEST
from skae._solver.batches import Noise
from skae._solver.column_scales import SCALINGS, fit_robust_scaler, fit_scaler
from skae._solver.decay import decay_path, optimize_by_relevance, softened
from skae._solver.decay_search import Trial, choose, hold_out, try_decays
from skae._solver.initialize import initial_output
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, History, Problem
from skae._solver.rows import Rows
from skae._solver.samples import optimize_on_growing_samples
from skae._utils.inputs import check_unlabelled, draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders._base import NetworkEstimator
from skae.autoencoders._diagnose import warn_if_unfinished
from skae.autoencoders._given import check_unchanged, copy_pretrained
from skae.autoencoders._pretrain import histories, join, make_recipes, pretrain
from skae.autoencoders._recipe import Recipe
from skae.autoencoders._sparse import SparseAutoencoder
from skae.autoencoders._task import Task

#: Each decay is tried for this share of the iterations.
_TRIAL_SHARE = 1 / 8
#: Hidden layers after the first decay towards this share of their pretrained weights. A chain of
#: layers that all decay to zero loses rank, and with few rows it merges classes or dies.
_ANCHOR = 0.25
#: There is at most one ramp for so many rows.
_ROWS_PER_RAMP = 2


class SupervisedNetwork(NetworkEstimator):
    """Subclasses check and encode `y`, choose the error, and read the output."""

    #: Standardised inputs are clipped at this many deviations.
    _INPUT_LIMIT: ClassVar[float] = LARGEST

    scaling: str | Sequence[str | None] | None
    noise: float | Sequence[float]
    noise_type: str | Sequence[str]
    pretrained: BaseEstimator | None
    max_iter: int | Sequence[int]
    max_ramps: int
    fine_tune_iter: int
    fine_tune_alpha: float | Sequence[float] | str
    fine_tune_sparsity: bool
    tol: float
    warm_start: bool
    memory: str | os.PathLike | Memory | None
    random_state: Seed
    verbose: bool

    autoencoders_: list[SparseAutoencoder]
    ramps_: Ramps
    fine_tune_alpha_: Array | None
    decay_path_: dict[str, Array]
    loss_history_: dict[str, History]

    @property
    def n_iter_(self) -> int:
        """Iterations of all phases together."""
        return super().n_iter_ + int(sum(self.decay_path_.get("n_iter", [])))

    @property
    def n_encoders_(self) -> int:
        """How many hidden layers there are."""
        return len(self.network_) - 1

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. Those of `pretrained` are not among them: it is fitted already.

        Parameters
        ----------
        deep : bool, default=True
            Has no effect.

        Returns
        -------
        dict
            The values by name.
        """
        return super().get_params(deep=False)

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            The new values by name.

        Returns
        -------
        self
            The estimator.
        """
        if nested := [name for name in params if name.startswith("pretrained__")]:
            raise ValueError(
                f"{nested[0]} cannot be set, since pretrained is fitted already. Search over "
                "several fitted models, each in a FrozenEstimator; or give fit the unlabelled "
                "rows as X_unlabelled, and search over this estimator's own parameters."
            )
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        # `clone` would unfit the pretrained stack, whose fit is its whole purpose.
        return super().__sklearn_clone__().set_params(pretrained=self.pretrained)

    @property
    def _resumes(self) -> bool:
        return self.warm_start and self.__sklearn_is_fitted__()

    def _unlabelled_rows(self, X: Table | None) -> Rows | None:
        if (X := check_unlabelled(self, X)) is None:
            return None
        if self.pretrained is not None or self._resumes:
            raise ValueError(
                "X_unlabelled is for pretraining, which pretrained and warm_start leave out."
            )
        return Rows.of(X)

    def _fit_network(self, task: Task) -> tuple[Rows, Array]:
        """Train it. Return the held-out rows, and what it said of them before it had seen them."""
        layer_seed, seed = draw_seeds(self.random_state, 2)
        recipes, budget = make_recipes(self, layer_seed), self._budget(seed)
        layers = self._with_new_layers(self._pretrain(task, recipes), task)
        whole = self._problem(task, layers, recipes)
        path = self._decays(whole, task)
        # Without fine-tuning the encoders stay fixed, and the output layer is all that learns.
        fixed = [] if self.fine_tune_iter else layers[:-1]
        problem = _above(fixed, whole)

        trials, held_out = self._try_decays(problem, path[:, len(fixed) :], budget)
        outputs = [task.output_gain * trial.outputs for trial in trials]
        errors = np.array([self._errors(x, held_out) for x in outputs])
        best = round(choose(errors, held_out.weights))
        self.fine_tune_alpha_ = path[best]
        self.decay_path_ = {
            "alpha": path,
            "error": errors @ (held_out.weights / held_out.weights.sum()),
            "n_iter": np.array([trial.n_iter for trial in trials]),
        }

        chosen = replace(problem, layers=trials[best].layers).with_decay(path[best, len(fixed) :])
        self.network_ = _enlarge_output([*fixed, *self._learn(chosen, budget)], task.output_gain)
        return replace(held_out, steps=()), outputs[best]

    def _resume_network(self, task: Task) -> None:
        """Only fine-tune, and with the decay that was chosen before, unless one is given."""
        layer_seed, seed = draw_seeds(self.random_state, 2)
        check_unchanged(self)
        self._remember(task.rows, task.validation, earlier=self.row_digests_)
        self.loss_history_ = dict(self.loss_history_)
        layers = _enlarge_output(self.network_, 1 / task.output_gain)
        problem = self._problem(task, layers, make_recipes(self, layer_seed))
        if self.fine_tune_alpha_ is None or not isinstance(self.fine_tune_alpha, str):
            self.fine_tune_alpha_ = np.median(self._decays(problem, task), axis=0)
        if self.fine_tune_iter:
            layers = self._learn(problem.with_decay(self.fine_tune_alpha_), self._budget(seed))
            self.network_ = _enlarge_output(layers, task.output_gain)

    def _pretrain(self, task: Task, recipes: Sequence[Recipe]) -> list[Layer]:
        """Train or adopt the hidden layers, with their scaling and their history."""
        if self.pretrained is not None:
            stack, self.autoencoders_ = copy_pretrained(self)
            self.scaler_, self.scaling_ = stack.scaler_, stack.scaling_
            if (self.scaling_, stack.network_[-1].activation) == ("auto", "linear"):
                self.scaler_ = replace(self.scaler_, limit=self._INPUT_LIMIT)
            self._remember(task.rows, task.validation, earlier=stack.row_digests_)
            encoders = stack.network_[: stack.n_encoders_]
        else:
            rows, self.scaling_ = task.pretraining_rows(), _first(self.scaling)
            decoder = recipes[0].decoder_activation if recipes else "linear"
            if (self.scaling_, decoder) == ("auto", "linear"):
                self.scaler_ = fit_robust_scaler(rows, self._INPUT_LIMIT if recipes else LARGEST)
            else:
                self.scaler_ = fit_scaler(rows, self.scaling_, decoder)
            validation = task.validation and task.validation.without_targets()
            self._remember(task.inputs, task.unlabelled, validation)
            memory = os.fspath(self.memory) if isinstance(self.memory, os.PathLike) else self.memory
            self.autoencoders_ = check_memory(memory).cache(pretrain)(
                recipes, rows, validation, self.row_digests_, self.scaler_
            )
            for autoencoder in self.autoencoders_:
                autoencoder.network_ = self._rounded(autoencoder.network_)
            encoders = join(self.autoencoders_)[0]
        self.loss_history_ = histories(self.autoencoders_)
        return encoders

    def _with_new_layers(self, encoders: list[Layer], task: Task) -> list[Layer]:
        """The encoders, an output layer, and ramps for fine-tuning, whose weights start at 0."""
        self.ramps_ = Ramps.none()
        if not encoders:
            return [initial_output(self.n_features_in_, task.n_outputs)]
        if self.fine_tune_iter:
            sample = task.inputs.through(self.scaler_.transform).sample()
            self.ramps_ = Ramps.across(
                *sample, min(self.max_ramps, len(task.inputs) // _ROWS_PER_RAMP)
            )
        first, *others = encoders
        first = replace(first, weights=np.pad(first.weights, [(0, len(self.ramps_)), (0, 0)]))
        return [first, *others, initial_output(len(encoders[-1].bias), task.n_outputs)]

    def _inputs(self, block: Array) -> Array:
        return self.ramps_.append_to(super()._inputs(block))

    def _problem(self, task: Task, layers: list[Layer], recipes: Sequence[Recipe]) -> Problem:
        if self.pretrained is not None:
            recipes = [Recipe.of(autoencoder) for autoencoder in self.autoencoders_]
        penalties = [x.penalty if self.fine_tune_sparsity else Penalty() for x in recipes]
        # A model that was given as `pretrained` knows more than these rows tell, in every layer.
        first, share = (1, _ANCHOR) if self.pretrained is None else (0, 1)
        for at in range(first, len(penalties)):
            penalties[at] = replace(penalties[at], anchor=share * layers[at].weights)
        return Problem(
            layers, [*penalties, Penalty()], task.error, task.rows, task.validation, self._noise
        ).through(self._inputs)

    @property
    def _noise(self) -> Noise:
        return Noise.checked(_first(self.noise), _first(self.noise_type))

    def _decays(self, problem: Problem, task: Task) -> Array:
        """Those to choose among: a row for each, with a value for each layer."""
        alpha, layers = self.fine_tune_alpha, problem.layers
        if isinstance(alpha, str):
            # Among many columns, a network can recognise a held-out row by its relatives, such as
            # other clips of its speaker. That flatters a weak decay, unless the user held them out.
            path = decay_path(problem, task.n_rows, task.effective_rows)
            return path if task.validation else path[: max(2, ceil(len(path) * task.tallness))]
        if np.ndim(alpha) and np.size(alpha) != len(layers):
            raise ValueError(
                f"fine_tune_alpha has {np.size(alpha)} values; give one, or {len(layers)}: "
                "one for each hidden layer and one for the output layer."
            )
        return np.full((1, len(layers)), alpha, float)

    def _budget(self, seed: int) -> Budget:
        if self.fine_tune_iter:
            return Budget("Fine-tuning", self.fine_tune_iter, self.tol, seed, self.verbose)
        return self._output_budget

    @property
    def _output_budget(self) -> Budget:
        max_iter = max([*np.ravel(self.max_iter), self.fine_tune_iter // 2])
        return Budget("Output layer", max_iter, self.tol, 0, self.verbose)

    def _try_decays(self, whole: Problem, path: Array, budget: Budget) -> tuple[list[Trial], Rows]:
        """Hold rows out, train the output layer on the others, then all under each decay."""
        problem, held_out = hold_out(whole)
        path = path * len(whole.rows) / len(problem.rows)  # the same prior, against fewer rows
        problem = softened(problem.with_decay(path[0]))
        encoders = list(problem.layers[:-1])
        output, history = optimize(_above(encoders, problem), self._output_budget)
        self.loss_history_["output layer"] = history
        brief = replace(budget, max_iter=int(_TRIAL_SHARE * budget.max_iter))
        problem = replace(problem, layers=encoders + output)
        return list(try_decays(problem, path, held_out, brief)), held_out

    def _learn(self, problem: Problem, budget: Budget) -> list[Layer]:
        """The last run, which ends with every row and every input."""
        layers, history = optimize_by_relevance(problem, budget, optimize_on_growing_samples)
        self.loss_history_[budget.name.lower()] = history
        warn_if_unfinished(history, budget.name, "fine_tune_iter", self.fine_tune_iter)
        return self._rounded(layers)

    def _errors(self, outputs: Array, rows: Rows) -> Array:
        """Each row's squared error."""
        raise NotImplementedError

    def _rounded(self, layers: list[Layer]) -> list[Layer]:
        """Rounded to single precision, which halves their file. Unscaled rows may need more."""
        return layers if self.scaling_ is None else cast(cast(layers, np.float32), np.float64)

    def _check_parameters(self) -> None:
        check_number("max_ramps", self.max_ramps, 0, integer=True)
        check_number("fine_tune_iter", self.fine_tune_iter, 0, integer=True)
        for value in np.ravel(np.array(self.max_iter, dtype=object)):
            check_number("max_iter", value, 0, integer=True)
        check_number("tol", self.tol, 0)
        check_flag("fine_tune_sparsity", self.fine_tune_sparsity)
        check_flag("warm_start", self.warm_start)
        check_choice("scaling", _first(self.scaling), SCALINGS)
        if isinstance(self.fine_tune_alpha, str):
            check_choice("fine_tune_alpha", self.fine_tune_alpha, ["auto"])
        else:
            for value in np.ravel(np.array(self.fine_tune_alpha, dtype=object)):
                check_number("fine_tune_alpha", value, 0)


def check_validation_pair(X_val: Table | None, y_val: Table | None) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("Validation needs both X_val and y_val.")


def _above(encoders: Sequence[Layer], whole: Problem) -> Problem:
    """The training of the layers that follow these, which stay as they are."""
    depth = len(encoders)
    rest = replace(whole, layers=whole.layers[depth:], penalties=whole.penalties[depth:])
    return replace(rest, noise=Noise()).through(partial(output_of, encoders)) if depth else whole


def _enlarge_output(layers: Sequence[Layer], gain: float) -> list[Layer]:
    *hidden, output = layers
    return [*hidden, Layer(output.weights * gain, output.bias * gain, output.activation)]


def _first(values: Any) -> Any:
    """The first layer's value of a parameter that has one value, or one for each layer."""
    return next(iter(np.ravel(np.array(values, dtype=object))), None)
