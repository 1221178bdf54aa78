"""An autoencoder that keeps the codes of its training rows, and so reconstructs a row twice."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skae._network.layers import Layer, output_of
from skae._network.objectives import Penalty, SquaredError
from skae._network.scaling import Scaler
from skae._solver.column_scales import fit_surprise_scalers
from skae._solver.initialize import initial_autoencoder
from skae._solver.problem import Budget, Problem, count_iterations
from skae._solver.rows import Rows
from skae._solver.shortcuts import optimize_along_principal_axes
from skae._utils.stored import stored
from skae._utils.typing import Array

_ACTIVATIONS = ("satlin", "linear")
_PENALTY = Penalty(alpha=1e-3, sparsity_weight=1.0, sparsity_proportion=0.1)
#: With no more codes than this, the cost of a row does not grow with the training rows.
_MOST_CODES = 1000
#: The loneliest codes, this share of them, are not kept: outliers must not vouch for each other.
_LONELY = 0.1
#: A code is as lonely as it is far from the nearest codes that make up this share of all.
_NEIGHBOURS = 0.05


@stored("RememberingAutoencoder", added={"scaler": None})
@dataclass
class RememberingAutoencoder:
    """A sparse autoencoder, and the codes of some rows that it was trained on.

    A wide autoencoder also reconstructs rows that lie between or beyond its training rows. None
    of the kept codes decodes to such a row.
    """

    scaler: Scaler
    encoder: Layer
    decoder: Layer
    codes: Array
    #: The squared length of ``code @ decoder.weights``, for each of `codes`.
    lengths: Array
    n_iter: int

    @classmethod
    def train(cls, rows: Rows, n_units: int, budget: Budget) -> Self:
        """Train along one principal axis for each unit, which is all that the decoder can span."""
        tame, scaler = fit_surprise_scalers(rows)
        rows = rows.through(tame.transform)
        rng, proportion = np.random.default_rng(budget.seed), _PENALTY.sparsity_proportion
        start = initial_autoencoder(*rows.sample(), n_units, _ACTIVATIONS, proportion, False, rng)
        problem = Problem(start, [_PENALTY, Penalty(_PENALTY.alpha)], SquaredError(), rows)
        (encoder, decoder), history = optimize_along_principal_axes(problem, budget, n_units)
        kept = rows.thinned(_MOST_CODES)
        codes = kept.through(lambda block: output_of([encoder], block)).in_memory()
        products = codes @ (decoder.weights @ decoder.weights.T) @ codes.T
        company = _in_company(products)
        lengths = products.diagonal()[company]
        return cls(scaler, encoder, decoder, codes[company], lengths, count_iterations(history))

    def errors(self, block: Array) -> Array:
        """Each row's error, shared among its columns so that their mean is that error.

        The error is the geometric mean of two mean squared errors: that of decoding the row's own
        code, and that of decoding the kept code which suits it best.
        """
        block = self.scaler.transform(block)
        own = output_of([self.encoder, self.decoder], block) - block
        kept = output_of([self.decoder], self._best_codes(block)) - block
        totals = np.linalg.norm(own, axis=1) * np.linalg.norm(kept, axis=1)
        shares = np.abs(own * kept) + np.finfo(float).tiny
        return shares / shares.sum(axis=1, keepdims=True) * totals[:, None]

    def _best_codes(self, block: Array) -> Array:
        """For each row, the kept code whose decoding is nearest to it."""
        factors = [block - self.decoder.bias, self.decoder.weights.T, self.codes.T]
        closeness = np.linalg.multi_dot(factors)
        closeness -= self.lengths / 2
        return self.codes[closeness.argmax(axis=1)]


def _in_company(products: Array) -> Array:
    """Which points are not among the loneliest, given their inner products."""
    lengths, rank = products.diagonal(), int(np.ceil(_NEIGHBOURS * (len(products) - 1)))
    loneliness = np.partition(lengths - 2 * products, rank)[:, rank] + lengths
    return loneliness.argsort(kind="stable")[: len(lengths) - int(_LONELY * len(lengths))]
