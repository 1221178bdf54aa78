"""What the classifier and the regressor share: pretrain, add an output layer, fine-tune."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, check_memory

from skae._network.layers import Layer
from skae._network.objectives import Penalty
from skae._network.scaling import Scaler
from skae._solver.batches import Noise
from skae._solver.column_scales import SCALINGS, fit_scaler
from skae._solver.familiarity import UNFAMILIAR, Familiarity
from skae._solver.guidance.guide import Guide, find_guide
from skae._solver.guidance.shortcut import find_shortcut
from skae._solver.guidance.task import Task
from skae._solver.initialize import initial_output
from skae._solver.optimize import head_start, optimize
from skae._solver.problem import Budget, History, Problem
from skae._solver.row_span import optimize_in_row_span
from skae._solver.rows import Rows, map_blocks
from skae._solver.subspace import Subspace
from skae._utils.inputs import check_X, draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.threads import meanwhile
from skae._utils.typing import Array, Seed, Table
from skae.autoencoders._base import NetworkEstimator
from skae.autoencoders._diagnose import warn_if_unfinished
from skae.autoencoders._given import check_unchanged, copy_pretrained
from skae.autoencoders._pretrain import codes_of, histories, join, make_recipes, pretrain
from skae.autoencoders._recipe import Recipe
from skae.autoencoders._sparse import SparseAutoencoder

#: With fewer rows than this, decay in proportion would leave no weights at all.
_FEWEST_ROWS = 100
#: For the decay, a guide counts as this many more.
_GUIDE_ROWS = 100_000
#: Pretraining only has to find a start, for which this many rows are enough; fewer in a guide's
#: few directions.
_PRETRAINING_ROWS, _FEW_PRETRAINING_ROWS = 5000, 150
#: The output layer's problem is convex, and is solved when nothing follows it.
_OUTPUT_ITER, _OUTPUT_ITER_ALONE = 20, 400


class SupervisedStack(NetworkEstimator):
    """Subclasses check and encode `y`, choose the error, and read the output."""

    #: "auto" decay of the first, the other hidden and the output layers, times rows per input.
    _AUTO_DECAY: ClassVar[tuple[float, float, float]]
    #: Standardised inputs are clipped at this many deviations.
    _INPUT_LIMIT: ClassVar[float | None] = None

    scaling: str | Sequence[str | None] | None
    noise: float | Sequence[float]
    noise_type: str | Sequence[str]
    pretrained: BaseEstimator | None
    guidance: float | str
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
    guidance_: float
    familiarity_: Familiarity | None

    @property
    def n_encoders_(self) -> int:
        """How many hidden layers there are."""
        return len(self.network_) - 1

    @property
    def offset_(self) -> float:
        """A row whose `score_samples` is below this is unlike all the training rows."""
        check_is_fitted(self)
        return UNFAMILIAR

    def score_samples(self, X: Table) -> Array:
        """Return how much each row is like the training rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to judge.

        Returns
        -------
        ndarray of shape (n_samples,)
            About 0 for a usual row, and below `offset_`, which is -1, for one whose prediction
            means nothing. A model that was trained in MATLAB or by version 0.1.0 does not know its
            training rows, and gives 0 to every row.
        """
        check_is_fitted(self)
        X, known = check_X(self, X, reset=False), self.familiarity_
        return np.zeros(X.shape[0]) if known is None else map_blocks(known.score, X)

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
        if X is None or np.shape(X)[:1] == (0,):
            return None
        if self.pretrained is not None or self._resumes:
            raise ValueError(
                "X_unlabelled is for pretraining, which pretrained and warm_start leave out."
            )
        try:
            X = check_X(self, X, reset=False)
        except ValueError as error:
            raise ValueError(f"X_unlabelled cannot be used: {error}") from error
        return Rows.of(X, np.ones(X.shape[0]))

    def _train(self, task: Task, start: Sequence[Layer] | None) -> list[Layer]:
        """Run the phases, or only fine-tuning if there are layers to `start` from."""
        self._check_parameters()
        layer_seed, guide_seed, noise_seed = draw_seeds(self.random_state, 3)
        recipes = make_recipes(self, layer_seed) if self.pretrained is None else []
        familiarity = meanwhile(lambda: Familiarity.of(task.by_importance().rows))
        guide = None
        if start is None:
            encoders, guide = self._prepare_encoders(task, recipes, guide_seed)
            width = len(encoders[-1].bias) if encoders else self.n_features_in_
            layers = [*encoders, initial_output(width, task.n_outputs)]
        else:
            check_unchanged(self)
            layers, self.loss_history_ = list(start), dict(self.loss_history_)
            self._remember(task.rows, task.validation, earlier=self.row_digests_)
        if self.pretrained is not None:
            recipes = [Recipe.of(autoencoder) for autoencoder in self.autoencoders_]

        problem = self._problem(task, layers, recipes, guide)
        if start is None:
            problem = replace(problem, layers=self._train_output_layer(problem))
        # A head start suits many rows, and layers that have yet to learn a guide's directions.
        is_far = guide is not None and (not guide.share or self.pretrained is not None)
        layers = self._fine_tune(problem, noise_seed, is_far=is_far)
        self.familiarity_ = familiarity()
        return guide.finish(layers) if guide else layers

    def _prepare_encoders(
        self, task: Task, recipes: Sequence[Recipe], seed: int
    ) -> tuple[list[Layer], Guide | None]:
        """Pretrain or adopt the hidden layers, with their scaling, their history and a guide."""
        if self.pretrained is not None:
            stack, self.autoencoders_ = copy_pretrained(self)
            self._remember(task.rows, task.validation, earlier=stack.row_digests_)
            self._set_scaler(stack.scaler_, stack.scaling_, stack.network_[-1].activation)
            encoders = stack.network_[: stack.n_encoders_]
            guide = self._find_guide(task, encoders, seed)
        else:
            self._remember(task.rows, task.validation, task.unlabelled)
            rows = task.inputs(_PRETRAINING_ROWS)
            scaling = _first(self.scaling)
            decoder = recipes[0].decoder_activation if recipes else "linear"
            scaler = fit_scaler(rows, scaling, decoder)
            self._set_scaler(scaler, scaling, decoder if recipes else None)
            guide = self._find_guide(task, [], seed) if recipes else None
            if not guide and self.fine_tune_iter and recipes and recipes[0].ignores_columns:
                guide = find_shortcut(task.through(self.scaler_.transform), recipes[0].n_components)
            elif guide:
                rows = task.by_importance().inputs(_PRETRAINING_ROWS).thinned(_FEW_PRETRAINING_ROWS)
            self.autoencoders_ = self._pretrain(recipes, rows, task.validation, guide)
            encoders = join(self.autoencoders_)[0]
        self.loss_history_ = histories(self.autoencoders_)
        self.guidance_ = guide.share if guide else 0.0
        return encoders, guide

    def _set_scaler(self, scaler: Scaler, scaling: str | None, decoder: str | None) -> None:
        if self._INPUT_LIMIT and (scaling, decoder) == ("auto", "linear"):
            scaler = replace(scaler, limit=self._INPUT_LIMIT)
        self.scaler_, self.scaling_ = scaler, scaling

    def _find_guide(self, task: Task, encoders: Sequence[Layer], seed: int) -> Guide | None:
        if not (self.guidance and self.fine_tune_iter) or self._input_noise().level:
            return None
        share = None if self.guidance == "auto" else float(self.guidance)
        return find_guide(task.through(self.scaler_.transform), share, encoders, seed)

    def _pretrain(
        self, recipes: Sequence[Recipe], rows: Rows, validation: Rows | None, guide: Guide | None
    ) -> list[SparseAutoencoder]:
        rows = rows.thinned(_PRETRAINING_ROWS)
        subspace = None
        if recipes and recipes[0].ignores_columns:
            if guide:
                subspace = guide.subspace
            elif rows.width > 2 * recipes[0].n_components:
                sample = rows.through(self.scaler_.transform).sample()
                subspace = Subspace.principal(*sample, recipes[0].n_components)
        validation = validation and replace(validation, targets=None)
        memory = os.fspath(self.memory) if isinstance(self.memory, os.PathLike) else self.memory
        return check_memory(memory).cache(pretrain)(
            recipes, rows, validation, self.row_digests_, self.scaler_, subspace
        )

    def _problem(
        self, task: Task, layers: list[Layer], recipes: Sequence[Recipe], guide: Guide | None
    ) -> Problem:
        rows = task.by_importance().rows.through(self.scaler_.transform)
        validation = task.validation and task.validation.through(self.scaler_.transform)
        n_rows = max(task.n_rows, _FEWEST_ROWS)
        if guide:
            layers = [guide.subspace.restrict(layers[0]), *layers[1:]]
            rows = guide.rows
            validation = validation and validation.through(guide.subspace.project)
            n_rows += _GUIDE_ROWS * guide.share

        penalties = [x.penalty if self.fine_tune_sparsity else Penalty() for x in recipes]
        # A chain of layers that all decay to zero loses rank, and with few rows merges classes.
        # So only the first does, and not even that one if it knows more than these rows tell.
        informed = self.pretrained is not None or self.guidance_
        anchors = [
            layer.weights if index or (informed and not guide) else None
            for index, layer in enumerate(layers[:-1])
        ]
        penalties = [
            replace(penalty, alpha=alpha, anchor=anchor)
            for penalty, alpha, anchor in zip(
                [*penalties, Penalty()],
                self._decays(layers, rows, n_rows),
                [*anchors, None],
                strict=True,
            )
        ]
        return Problem(layers, penalties, task.error, rows, validation, self._input_noise())

    def _input_noise(self) -> Noise:
        return Noise.checked(_first(self.noise), _first(self.noise_type))

    def _decays(self, layers: Sequence[Layer], rows: Rows, n_rows: float) -> list[float]:
        alpha = self.fine_tune_alpha
        if isinstance(alpha, str):
            # A fixed prior on each unit's input: decay grows with fan-in, and falls with rows.
            first, hidden, output = self._AUTO_DECAY
            decays = [hidden * len(layer.weights) / n_rows for layer in layers]
            decays[0] = first * float(rows.sample()[0].var(axis=0).sum()) / n_rows
            decays[-1] = output * len(layers[-1].weights) / n_rows
            return decays
        if np.ndim(alpha) and np.size(alpha) != len(layers):
            raise ValueError(
                f"fine_tune_alpha has {np.size(alpha)} values; give one, or {len(layers)}: "
                "one for each hidden layer and one for the output layer."
            )
        return [float(value) for value in np.broadcast_to(alpha, len(layers))]

    def _train_output_layer(self, whole: Problem) -> list[Layer]:
        *encoders, output = whole.layers
        encode = partial(codes_of, encoders)
        rows = whole.rows.thinned(_PRETRAINING_ROWS) if self.fine_tune_iter else whole.rows
        problem = Problem(
            [output],
            whole.penalties[-1:],
            whole.error,
            rows.through(encode),
            whole.validation and whole.validation.through(encode),
        )
        max_iter = _OUTPUT_ITER if self.fine_tune_iter else _OUTPUT_ITER_ALONE
        budget = Budget("Output layer", max_iter, self.tol, 0, self.verbose)
        trained, self.loss_history_["output layer"] = optimize(problem, budget)
        return encoders + trained

    def _fine_tune(self, problem: Problem, seed: int, *, is_far: bool) -> list[Layer]:
        if not self.fine_tune_iter:
            return list(problem.layers)
        budget = Budget("Fine-tuning", self.fine_tune_iter, self.tol, seed, self.verbose)
        if is_far:
            first = replace(budget, name="Head start")
            problem, self.loss_history_["head start"] = head_start(problem, first)
        layers, history = optimize_in_row_span(problem, budget)
        self.loss_history_["fine-tuning"] = history
        warn_if_unfinished(history, budget.name, "fine_tune_iter", self.fine_tune_iter)
        return layers

    def _check_parameters(self) -> None:
        check_number("fine_tune_iter", self.fine_tune_iter, 0, integer=True)
        check_number("tol", self.tol, 0)
        check_flag("fine_tune_sparsity", self.fine_tune_sparsity)
        check_flag("warm_start", self.warm_start)
        check_choice("scaling", _first(self.scaling), SCALINGS)
        if self.guidance != "auto":
            check_number("guidance, unless it is 'auto',", self.guidance, 0, 0.999)
        if isinstance(self.fine_tune_alpha, str):
            check_choice("fine_tune_alpha", self.fine_tune_alpha, ["auto"])
        else:
            for value in np.ravel(np.array(self.fine_tune_alpha, dtype=object)):
                check_number("fine_tune_alpha", value, 0)


def check_validation_pair(X_val: Table | None, y_val: Table | None) -> None:
    if (X_val is None) != (y_val is None):
        raise ValueError("Early stopping needs both X_val and y_val.")


def _first(values: Any) -> Any:
    """The first layer's value of a parameter that has one value, or one for each layer."""
    return next(iter(np.ravel(np.array(values, dtype=object))), None)
