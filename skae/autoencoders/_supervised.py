"""The network of a classifier or a regressor: how its pretrained layers learn the labels."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from math import ceil, floor
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Memory
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_memory

from skae._network.layers import Layer, cast
from skae._network.objectives import Error, Penalty
from skae._network.ramps import Ramps
from skae._network.scaling import LARGEST
from skae._solver.batches import Noise
from skae._solver.column_scales import SCALINGS, fit_robust_scaler, fit_scaler
from skae._solver.decay import (
    Trial,
    choose,
    decay_path,
    hold_out,
    optimize_by_relevance,
    revived,
    softened,
    try_decays,
)
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, Problem
from skae._solver.rows import STARTING_ROWS, Rows, count_rows
from skae._solver.shortcuts import optimize_on_growing_samples
from skae._utils.inputs import check_unlabelled, draw_seeds
from skae._utils.parameters import as_list, check_choice, check_flag, check_number
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders._base import NetworkEstimator
from skae.autoencoders._diagnose import warn_if_unfinished
from skae.autoencoders._given import check_unchanged, copy_pretrained
from skae.autoencoders._pretrain import encoder_penalties, histories, join, plan_layers, pretrain
from skae.autoencoders._sparse import SparseAutoencoder

#: Each decay is tried for this share of the iterations.
_TRIAL_SHARE = 0.2
#: A chain of layers that all decay to zero loses rank, and with few rows merges classes or dies.
#: So hidden layers after the first decay towards their pretrained weights, less this share of them
#: where rows far outnumber columns.
_RELEASED = 0.8
#: There is at most one ramp for so many rows.
_ROWS_PER_RAMP = 2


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


@dataclass(eq=False, repr=False)
class _Parameters(NetworkEstimator):
    """Those that the classifier and the regressor share. Their docstrings explain them."""

    hidden_layer_sizes: int | Sequence[int] = (100, 50)
    _: KW_ONLY
    sparsity_proportion: float | Sequence[float] = 0.3
    sparsity_weight: float | Sequence[float] = 0.3
    alpha: float | Sequence[float] = 1e-2
    activation: str | Sequence[str] = "logistic"
    decoder_activation: str | Sequence[str] = "linear"
    scaling: str | Sequence[str | None] | None = "auto"
    noise: float | Sequence[float] = 0.0
    noise_type: str | Sequence[str] = "masking"
    tied_weights: bool | Sequence[bool] = False
    max_iter: int | Sequence[int] = 25
    pretrained: BaseEstimator | None = None
    guidance: float | str = "auto"
    max_ramps: int = 256
    fine_tune_iter: int = 100
    fine_tune_alpha: float | Sequence[float] | str = "auto"
    fine_tune_sparsity: bool = True
    tol: float = 0.03
    warm_start: bool = False
    memory: str | os.PathLike | Memory | None = None
    random_state: Seed = None
    verbose: bool = False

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


class SupervisedNetwork(_Parameters):
    """Subclasses check and encode `y`, choose the error, and read the output."""

    #: Standardised inputs are clipped at this many deviations.
    _INPUT_LIMIT: ClassVar[float] = LARGEST

    autoencoders_: list[SparseAutoencoder]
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
        plans, budget = plan_layers(self, layer_seed), self._budget(seed)
        self.network_ = self._with_new_layers(self._pretrain(task, plans), task)
        # Without fine-tuning, the output layer is all that learns.
        n_fixed = 0 if self.fine_tune_iter else self.n_encoders_
        whole = self._problem(task, plans).above(n_fixed)
        seen = partial(self._forward, n_layers=n_fixed)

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
        problem = self._problem(task, plan_layers(self, layer_seed))
        problem = revived(replace(problem, layers=layers))
        if len(self.fine_tune_alpha_) < len(layers) or not isinstance(self.fine_tune_alpha, str):
            self.fine_tune_alpha_ = np.median(self._decays(problem, task, 1), axis=0)
        if self.fine_tune_iter:
            self._learn(problem, task, self._budget(seed))

    def _pretrain(self, task: Task, plans: list[SparseAutoencoder]) -> list[Layer]:
        """Train or adopt the hidden layers, with their scaling and their history."""
        if self.pretrained is not None:
            stack, self.autoencoders_ = copy_pretrained(self)
            self.scaler_, self.scaling_ = stack.scaler_, stack.scaling_
            if (self.scaling_, stack.network_[-1].activation) == ("auto", "linear"):
                self.scaler_ = replace(self.scaler_, limit=self._INPUT_LIMIT)
            self._remember(task.rows, task.validation, earlier=stack.row_digests_)
            encoders = stack.network_[: stack.n_encoders_]
        else:
            rows, self.scaling_ = task.pretraining_rows(), _first_of(self.scaling)
            decoder = plans[0].decoder_activation if plans else "linear"
            if (self.scaling_, decoder) == ("auto", "linear"):
                self.scaler_ = fit_robust_scaler(rows, self._INPUT_LIMIT if plans else LARGEST)
            else:
                self.scaler_ = fit_scaler(rows, self.scaling_, decoder)
            # In an order that no label has had a say in.
            validation = task.validation and Rows.of(task.validation.X)
            self._remember(task.inputs, task.unlabelled, validation)
            memory = os.fspath(self.memory) if isinstance(self.memory, os.PathLike) else self.memory
            self.autoencoders_ = check_memory(memory).cache(pretrain)(
                plans,
                rows,
                validation,
                self.row_digests_,
                self.scaler_,
            )
            for autoencoder in self.autoencoders_:
                autoencoder.network_ = self._rounded(autoencoder.network_)
            encoders = join(self.autoencoders_)[0]
        self.loss_history_ = histories(self.autoencoders_)
        return encoders

    def _rounded(self, layers: list[Layer]) -> list[Layer]:
        """Rounded to single precision, which halves their file. Unscaled rows may need more."""
        return layers if self.scaling_ is None else cast(cast(layers, np.float32), np.float64)

    def _with_new_layers(self, encoders: list[Layer], task: Task) -> list[Layer]:
        """The encoders, an output layer, and ramps for fine-tuning, whose weights start at 0."""
        self.ramps_ = Ramps.none()
        if encoders and self.fine_tune_iter:
            most = min(self.max_ramps, len(task.inputs) // _ROWS_PER_RAMP)
            self.ramps_ = Ramps.across(*task.inputs.sample(), most)
            weights = np.pad(encoders[0].weights, [(0, len(self.ramps_)), (0, 0)])
            encoders = [replace(encoders[0], weights=weights), *encoders[1:]]
        # The output layer is trained alone at first, a convex problem, so zero is a fair start.
        shape = len(encoders[-1].bias) if encoders else self.n_features_in_, task.n_outputs
        return [*encoders, Layer(np.zeros(shape), np.zeros(task.n_outputs), "linear")]

    def _inputs(self, block: Array) -> Array:
        return self.ramps_.append_to(super()._inputs(block), block)

    def _problem(self, task: Task, plans: list[SparseAutoencoder]) -> Problem:
        layers = self.network_
        if self.pretrained is not None:
            plans = self.autoencoders_
        penalties = encoder_penalties(plans if self.fine_tune_sparsity else [], layers[:-1])
        # A model that was given as `pretrained` knows more than these rows tell, in every layer.
        first, share = (1, 1 - _RELEASED * task.tallness) if self.pretrained is None else (0, 1)
        for at in range(first, len(penalties)):
            penalties[at] = replace(penalties[at], anchor=share * layers[at].weights)
        noise = Noise.checked(_first_of(self.noise), _first_of(self.noise_type))
        penalties.append(Penalty())
        problem = Problem(layers, penalties, task.error, task.rows, task.validation, noise)
        return problem.through(self._inputs)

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
        for value in as_list(self.max_iter):
            check_number("max_iter", value, 0, integer=True)
        check_number("tol", self.tol, 0)
        check_flag("fine_tune_sparsity", self.fine_tune_sparsity)
        check_flag("warm_start", self.warm_start)
        check_choice("scaling", _first_of(self.scaling), SCALINGS)
        if isinstance(self.fine_tune_alpha, str):
            check_choice("fine_tune_alpha", self.fine_tune_alpha, ["auto"])
        else:
            for value in as_list(self.fine_tune_alpha):
                check_number("fine_tune_alpha", value, 0)


def check_validation_pair(X_val: Table | None, y_val: Table | None) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("Validation needs both X_val and y_val.")


def _first_of(values: Any) -> Any:
    """The first layer's value of a parameter that has one value, or one for each layer."""
    return next(iter(as_list(values)), None)


def _enlarge_output(layers: Sequence[Layer], gain: float) -> list[Layer]:
    *hidden, output = layers
    return [*hidden, Layer(output.weights * gain, output.bias * gain, output.activation)]
