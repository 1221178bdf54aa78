"""The checked options of one sparse autoencoder, and its training."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain, repeat
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from skae._network.activations import DECODING, ENCODING, count_active
from skae._network.layers import Layer
from skae._network.objectives import Penalty, SquaredError
from skae._network.scaling import Scaler
from skae._solver.batches import Noise
from skae._solver.column_scales import SCALINGS
from skae._solver.initialize import initial_autoencoder
from skae._solver.problem import Budget, History, Problem, count_iterations, join_histories
from skae._solver.rows import STARTING_ROWS, Rows
from skae._solver.shortcuts import optimize_along_principal_axes, optimize_in_row_span
from skae._solver.subspace import SPARE_AXES
from skae._utils.inputs import draw_seeds
from skae._utils.parameters import check_choice, check_flag, check_number
from skae._utils.typing import Seed
from skae.autoencoders._diagnose import warn_if_constant, warn_if_out_of_range, warn_if_unfinished

#: Nine tenths of the iterations, or so many, are first taken on a sample and along its principal
#: axes, where they cost little. A linear decoder spans only one axis for each unit.
_PRINCIPAL_ITER = 28
#: With "auto", the sparsity weight is this times the variance that each active unit has to explain.
#: Top-k units are sparse without it, and only have to be kept alive.
_FIRMNESS, _TOPK_FIRMNESS = 2.0, 0.06


@dataclass(frozen=True)
class Recipe:
    """The parameters of `SparseAutoencoder`, which a stack also has for each of its layers."""

    n_components: int
    sparsity_proportion: float
    sparsity_weight: float | str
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
        if isinstance(self.sparsity_weight, str):
            check_choice("sparsity_weight", self.sparsity_weight, ["auto"])
        else:
            check_number("sparsity_weight", self.sparsity_weight, 0)
        for name in ("alpha", "tol"):
            check_number(name, getattr(self, name), 0)
        check_number("max_iter", self.max_iter, 0, integer=True)
        check_choice("activation", self.activation, ENCODING)
        check_choice("decoder_activation", self.decoder_activation, DECODING)
        check_choice("scaling", self.scaling, SCALINGS)
        check_flag("tied_weights", self.tied_weights)
        Noise.checked(self.noise, self.noise_type)

    @classmethod
    def of(cls, autoencoder: BaseEstimator) -> Self:
        return cls(**{field.name: getattr(autoencoder, field.name) for field in fields(cls)})

    @property
    def n_active(self) -> int:
        """The `n_active` of the encoder."""
        is_topk = self.activation == "topk"
        return count_active(self.n_components, self.sparsity_proportion) if is_topk else 0

    def penalty(self, variance: float = 1.0) -> Penalty:
        """The encoder's, in a network whose targets have this total variance."""
        weight = self.sparsity_weight
        if isinstance(weight, str):
            firmness = _TOPK_FIRMNESS if self.activation == "topk" else _FIRMNESS
            weight = firmness * variance / (self.n_components * self.sparsity_proportion)
        return Penalty(self.alpha, weight, self.sparsity_proportion)

    @property
    def corruption(self) -> Noise:
        return Noise(self.noise, self.noise_type)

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
        budget = Budget(name, self.max_iter, self.tol, noise_seed, self.verbose)
        layers = start or self._start(rows, start_seed)
        if self.tied_weights:
            layers = [layers[0], replace(layers[1], weights=layers[0].weights.T)]
        variance = total_variance(rows, error) if self.sparsity_weight == "auto" else 1.0
        penalties = [self.penalty(variance), Penalty(self.alpha)]
        tied = self.tied_weights
        problem = Problem(layers, penalties, error, rows, validation, self.corruption, tied)

        history: History = {}
        if start is None and problem.ignores_columns:
            early = replace(budget, pause=min(_PRINCIPAL_ITER, self.max_iter * 9 // 10))
            n_axes = self.n_components + SPARE_AXES
            sample = replace(problem, rows=rows.thinned(STARTING_ROWS))
            layers, history = optimize_along_principal_axes(sample, early, n_axes)
        rest = replace(budget, spent=count_iterations(history))
        layers, more = optimize_in_row_span(replace(problem, layers=layers), rest)
        history = join_histories(history, more)
        warn_if_unfinished(history, name, "max_iter", self.max_iter)
        if self.max_iter:
            warn_if_constant(layers, rows, name, "alpha or sparsity_weight")
        return layers, history

    def _start(self, rows: Rows, seed: int) -> list[Layer]:
        return initial_autoencoder(
            *rows.sample(),
            self.n_components,
            (self.activation, self.decoder_activation),
            self.sparsity_proportion if self.sparsity_weight or self.n_active else 0.5,
            self.tied_weights,
            np.random.default_rng(seed),
        )


def encoder_penalties(
    recipes: Sequence[Recipe], encoders: Sequence[Layer], variance: float = 1.0
) -> list[Penalty]:
    """One for each encoder. A bottleneck pays none, and neither does a layer without a recipe."""
    return [
        recipe.penalty(variance) if recipe and layer.activation != "linear" else Penalty()
        for layer, recipe in zip(encoders, chain(recipes, repeat(None)), strict=False)
    ]


def total_variance(rows: Rows, error: SquaredError) -> float:
    """The variances of the columns, summed in the units of `error`."""
    sample, weights = rows.sample()
    deviations = (sample - weights @ sample) * (1 if error.units is None else error.units)
    return float(weights @ np.vecdot(deviations, deviations))


def reconstruction_loss(scaling: str | None, scaler: Scaler) -> SquaredError:
    """MATLAB's scaling measures the error in the data's own units, and the others do not."""
    return SquaredError(scaler.scale if scaling == "matlab" else None)
