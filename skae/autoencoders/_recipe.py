"""The checked options of one sparse autoencoder, and its training."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from skae._network.activations import ACTIVATIONS, BOUNDED
from skae._network.layers import Layer
from skae._network.objectives import Penalty, SquaredError
from skae._network.scaling import Scaler
from skae._solver.batches import Noise
from skae._solver.column_scales import SCALINGS
from skae._solver.initialize import initial_autoencoder, initial_decoder
from skae._solver.optimize import head_start, optimize
from skae._solver.problem import Budget, History, Problem
from skae._solver.row_span import optimize_in_row_span
from skae._solver.rows import Rows
from skae._solver.subspace import Subspace
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.typing import Seed
from skae.autoencoders._diagnose import warn_if_constant, warn_if_out_of_range, warn_if_unfinished

#: From this many columns on, a head start pays. In the principal directions, it takes so many
#: iterations on so many rows.
_WIDE, _HEAD_START_ITER, _HEAD_START_ROWS = 256, 28, 5000
#: Otherwise, with this many rows, so many steps are first taken on a part of them.
_MANY_ROWS, _FIRST_STEPS = 4000, 8


@dataclass(frozen=True)
class Recipe:
    """The parameters of `SparseAutoencoder`, which a stack also has for each of its layers."""

    n_components: int
    sparsity_proportion: float
    sparsity_weight: float
    alpha: float
    activation: str
    decoder_activation: str
    scaling: str | None
    noise: float
    noise_type: str
    tied_weights: bool
    max_iter: int
    tol: float
    random_state: Seed
    verbose: bool

    def __post_init__(self) -> None:
        check_number("n_components", self.n_components, 1, integer=True)
        check_number("sparsity_proportion", self.sparsity_proportion, 0, 1, strict=True)
        for name in ("sparsity_weight", "alpha", "tol"):
            check_number(name, getattr(self, name), 0)
        check_number("max_iter", self.max_iter, 0, integer=True)
        check_choice("activation", self.activation, BOUNDED)
        check_choice("decoder_activation", self.decoder_activation, ACTIVATIONS)
        check_choice("scaling", self.scaling, SCALINGS)
        check_flag("tied_weights", self.tied_weights)
        Noise.checked(self.noise, self.noise_type)

    @classmethod
    def of(cls, autoencoder: BaseEstimator) -> Self:
        return cls(**{field.name: getattr(autoencoder, field.name) for field in fields(cls)})

    @property
    def penalty(self) -> Penalty:
        return Penalty(self.alpha, self.sparsity_weight, self.sparsity_proportion)

    @property
    def corruption(self) -> Noise:
        return Noise(self.noise, self.noise_type)

    @property
    def ignores_columns(self) -> bool:
        """Whether it can be trained on other coordinates than the columns themselves."""
        by_column = self.noise or self.tied_weights or self.scaling == "matlab"
        return self.decoder_activation == "linear" and not by_column

    def train(
        self,
        rows: Rows,
        validation: Rows | None,
        error: SquaredError,
        name: str,
        start: list[Layer] | None = None,
    ) -> tuple[list[Layer], History]:
        """Return the encoder and the decoder of rows that are already scaled."""
        start_seed, noise_seed = draw_seeds(self.random_state, 2)
        warn_if_out_of_range(rows, self.decoder_activation)
        may_hurry = start is None and self.max_iter > 0 and not validation and rows.width >= _WIDE
        narrows = may_hurry and self._gains_by_narrowing(rows)
        if start is None:
            start = (self._narrow_start if narrows else self._start)(rows, start_seed)
        elif self.tied_weights:
            start = [start[0], replace(start[1], weights=start[0].weights.T)]
        penalties = [self.penalty, Penalty(self.alpha)]
        problem = Problem(
            start, penalties, error, rows, validation, self.corruption, self.tied_weights
        )
        budget = Budget(name, self.max_iter, self.tol, noise_seed, self.verbose)
        if may_hurry and not narrows and len(rows) >= _MANY_ROWS:
            first = Budget("The start", _FIRST_STEPS, self.tol, noise_seed)
            problem = head_start(problem, first)[0]
        layers, history = optimize_in_row_span(problem, budget)
        warn_if_unfinished(history, name, "max_iter", self.max_iter)
        if self.max_iter:
            warn_if_constant(layers, rows, name, "alpha or sparsity_weight")
        return layers, history

    def _gains_by_narrowing(self, rows: Rows) -> bool:
        has_room = rows.width >= 3 * self.n_components
        return has_room and len(rows.sampled(1000)) > self.n_components and self.ignores_columns

    def _start(self, rows: Rows, seed: int) -> list[Layer]:
        return initial_autoencoder(
            *rows.sample(),
            self.n_components,
            (self.activation, self.decoder_activation),
            self.sparsity_proportion if self.sparsity_weight else 0.5,
            self.tied_weights,
            np.random.default_rng(seed),
        )

    def _narrow_start(self, rows: Rows, seed: int) -> list[Layer]:
        """An encoder that was trained in the principal directions, and its best decoder."""
        subspace = Subspace.principal(*rows.sample(), self.n_components)
        rows, penalties = rows.sampled(_HEAD_START_ROWS), [self.penalty, Penalty(self.alpha)]
        narrow = rows.through(subspace.project).prepared(np.float64)
        problem = Problem(self._start(narrow, seed), penalties, SquaredError(), narrow)
        trained = optimize(problem, Budget("The start", _HEAD_START_ITER, self.tol, 0))[0]
        encoder, sample = subspace.extend(trained[0]), rows.sample(len(rows))
        return [encoder, initial_decoder(encoder, *sample, "linear", alpha=self.alpha)]


def reconstruction_loss(scaling: str | None, scaler: Scaler) -> SquaredError:
    """MATLAB's scaling measures the error in the data's own units, and the others do not."""
    return SquaredError(scaler.scale if scaling == "matlab" else None)
