"""The network of a classifier or a regressor: pretrain, add an output layer, fine-tune."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_memory

from skae._network.layers import Layer, cast
from skae._network.objectives import Penalty
from skae._network.scaling import LARGEST, Scaler
from skae._solver.adaptive_decay import auto_decays, optimize_with_adaptive_decay
from skae._solver.batches import Noise
from skae._solver.column_scales import SCALINGS, fit_scaler
from skae._solver.initialize import initial_output
from skae._solver.optimize import optimize
from skae._solver.problem import Budget, History, Problem
from skae._solver.row_span import optimize_in_row_span
from skae._solver.rows import Rows
from skae._utils.inputs import check_unlabelled, draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.typing import Seed, Table
from skae.autoencoders._base import NetworkEstimator
from skae.autoencoders._diagnose import warn_if_unfinished
from skae.autoencoders._given import check_unchanged, copy_pretrained
from skae.autoencoders._pretrain import codes_of, histories, join, make_recipes, pretrain
from skae.autoencoders._recipe import Recipe
from skae.autoencoders._sparse import SparseAutoencoder
from skae.autoencoders._task import STARTING_ROWS, Task


class SupervisedNetwork(NetworkEstimator):
    """Subclasses check and encode `y`, choose the error, and read the output."""

    #: Standardised inputs are clipped at this many deviations.
    _INPUT_LIMIT: ClassVar[float] = LARGEST

    scaling: str | Sequence[str | None] | None
    noise: float | Sequence[float]
    noise_type: str | Sequence[str]
    pretrained: BaseEstimator | None
    max_iter: int | Sequence[int]
    fine_tune_iter: int
    fine_tune_alpha: float | Sequence[float] | str
    fine_tune_sparsity: bool
    tol: float
    warm_start: bool
    memory: str | os.PathLike | Memory | None
    random_state: Seed
    verbose: bool

    autoencoders_: list[SparseAutoencoder]
    loss_history_: dict[str, History]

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

    def _fit_network(self, task: Task) -> None:
        """Pretrain, train the output layer and fine-tune; or after a warm start, only the last."""
        layer_seed, noise_seed = draw_seeds(self.random_state, 2)
        recipes = make_recipes(self, layer_seed)
        if self._resumes:
            check_unchanged(self)
            self._remember(task.rows, task.validation, earlier=self.row_digests_)
            self.loss_history_ = dict(self.loss_history_)
            start = _enlarge_output(self.network_, 1 / task.output_gain)
            problem = self._problem(task, start, recipes)
        else:
            encoders = self._pretrain(task, recipes)
            width = len(encoders[-1].bias) if encoders else self.n_features_in_
            layers = [*encoders, initial_output(width, task.n_outputs)]
            problem = self._train_output_layer(self._problem(task, layers, recipes))
        self.network_ = _enlarge_output(self._fine_tune(problem, noise_seed), task.output_gain)

    def _pretrain(self, task: Task, recipes: Sequence[Recipe]) -> list[Layer]:
        """Train or adopt the hidden layers, with their scaling and their history."""
        if self.pretrained is not None:
            stack, self.autoencoders_ = copy_pretrained(self)
            self._set_scaler(stack.scaler_, stack.scaling_, stack.network_[-1].activation)
            self._remember(task.rows, task.validation, earlier=stack.row_digests_)
            encoders = stack.network_[: stack.n_encoders_]
        else:
            rows, scaling = task.pretraining_rows(), _first(self.scaling)
            decoder = recipes[0].decoder_activation if recipes else None
            self._set_scaler(fit_scaler(rows, scaling, decoder or "linear"), scaling, decoder)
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

    def _set_scaler(self, scaler: Scaler, scaling: str | None, decoder: str | None) -> None:
        if (scaling, decoder) == ("auto", "linear"):
            scaler = replace(scaler, limit=self._INPUT_LIMIT)
        self.scaler_, self.scaling_ = scaler, scaling

    def _problem(self, task: Task, layers: list[Layer], recipes: Sequence[Recipe]) -> Problem:
        if self.pretrained is not None:
            recipes = [Recipe.of(autoencoder) for autoencoder in self.autoencoders_]
        penalties = [x.penalty if self.fine_tune_sparsity else Penalty() for x in recipes]
        # A chain of layers that all decay to zero loses rank, and with few rows merges classes.
        # So only the first does, and not even that one if it knows more than these rows tell.
        for index in range(self.pretrained is None, len(layers) - 1):
            penalties[index] = replace(penalties[index], anchor=layers[index].weights)
        problem = Problem(
            layers, [*penalties, Penalty()], task.error, task.rows, task.validation, self._noise
        ).through(self.scaler_.transform)
        pairs = zip(problem.penalties, self._decays(problem, task.n_rows), strict=True)
        return replace(problem, penalties=[replace(x, alpha=alpha) for x, alpha in pairs])

    @property
    def _noise(self) -> Noise:
        return Noise.checked(_first(self.noise), _first(self.noise_type))

    def _decays(self, problem: Problem, n_rows: float) -> list[float]:
        alpha, layers = self.fine_tune_alpha, problem.layers
        if isinstance(alpha, str):
            return auto_decays(problem, n_rows)
        if np.ndim(alpha) and np.size(alpha) != len(layers):
            raise ValueError(
                f"fine_tune_alpha has {np.size(alpha)} values; give one, or {len(layers)}: "
                "one for each hidden layer and one for the output layer."
            )
        return [float(value) for value in np.broadcast_to(alpha, len(layers))]

    def _train_output_layer(self, whole: Problem) -> Problem:
        *encoders, output = whole.layers
        rows = whole.rows.thinned(STARTING_ROWS) if self.fine_tune_iter else whole.rows
        problem = Problem([output], whole.penalties[-1:], whole.error, rows, whole.validation)
        max_iter = max([*np.ravel(self.max_iter), self.fine_tune_iter // 2])
        budget = Budget("Output layer", max_iter, self.tol, 0, self.verbose)
        on_codes = problem.through(partial(codes_of, encoders))
        trained, self.loss_history_["output layer"] = optimize(on_codes, budget)
        return replace(whole, layers=encoders + trained)

    def _fine_tune(self, problem: Problem, seed: int) -> list[Layer]:
        if not self.fine_tune_iter:
            return list(problem.layers)
        budget = Budget("Fine-tuning", self.fine_tune_iter, self.tol, seed, self.verbose)
        adapts = isinstance(self.fine_tune_alpha, str) and len(problem.layers) > 1
        run = optimize_with_adaptive_decay if adapts else optimize_in_row_span
        layers, history = run(problem, budget)
        self.loss_history_["fine-tuning"] = history
        warn_if_unfinished(history, budget.name, "fine_tune_iter", self.fine_tune_iter)
        return self._rounded(layers)

    def _rounded(self, layers: list[Layer]) -> list[Layer]:
        """Rounded to single precision, which halves their file. Unscaled rows may need more."""
        return layers if self.scaling_ is None else cast(cast(layers, np.float32), np.float64)

    def _check_parameters(self) -> None:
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
        raise ValueError("Early stopping needs both X_val and y_val.")


def _enlarge_output(layers: Sequence[Layer], gain: float) -> list[Layer]:
    *hidden, output = layers
    return [*hidden, Layer(output.weights * gain, output.bias * gain, output.activation)]


def _first(values: Any) -> Any:
    """The first layer's value of a parameter that has one value, or one for each layer."""
    return next(iter(np.ravel(np.array(values, dtype=object))), None)
