"""How much a row is like the training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skae._network.scaling import Scaler
from skae._solver.rows import Rows
from skae._solver.subspace import principal_axes
from skae._utils.stored import stored
from skae._utils.typing import Array

#: A score below this means that a row is unlike all the training rows.
UNFAMILIAR = -1.0

#: Standard scores are clipped here, so that a few wild columns do not condemn a row.
_LIMIT = 6.0
_MOST_AXES, _ROWS_PER_AXIS = 32, 8
#: A row is unfamiliar once the log of its squared distance is this far above the usual one: by so
#: many deviations, and by so much at least, which leaves room for new speakers and studios.
_DEVIATIONS, _LEAST_MARGIN = 4.0, 1.05
_N_FOLDS = 4
#: No squared distance counts as less than this.
_NEAREST = 0.01
_MOST_ROWS = 600


@stored("Familiarity")
@dataclass
class Familiarity:
    """A Mahalanobis distance, on a scale where 0 is usual for a new row and -1 is unfamiliar.

    The covariance is that of probabilistic PCA: some leading axes, and one variance for the rest.
    """

    scaler: Scaler
    axes: Array
    #: The share of a row's extent along each axis that whitening takes away.
    excess: Array
    #: Each whitened column's weight in the squared distance.
    importance: Array
    usual: float = 0.0
    margin: float = 1.0
    #: Trust is full down to this score: `UNFAMILIAR`, or that of a training row which is lower.
    #: In older model files it can be higher, and then counts as half of `UNFAMILIAR` at most.
    lowest: float = 0.0

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """Fit on a sample that is spread evenly over the weight, so that a rare class is in it."""
        sample, weights = rows.sample(_MOST_ROWS)
        return cls.fit(sample[weights > 0], weights[weights > 0])

    @classmethod
    def fit(cls, rows: Array, weights: Array) -> Self:
        """A row lies closer to a model that was fitted on it, so held-out rows set the scale."""
        model, own = cls._unscaled(rows, weights)
        held_out = np.arange(len(rows)) % _N_FOLDS == _N_FOLDS - 1
        usual = np.average(own, weights=weights)
        deviation = np.sqrt(np.average((own - usual).clip(0) ** 2, weights=weights) * 2)
        if held_out.any():
            rest, _ = cls._unscaled(rows[~held_out], weights[~held_out])
            usual = np.average(rest.log_distance(rows[held_out]), weights=weights[held_out])
        margin = float(max(_DEVIATIONS * deviation, _LEAST_MARGIN))
        lowest = float(usual - own.max()) / margin - 1e-5  # less what rounding may have added
        return replace(model, usual=float(usual), margin=margin, lowest=min(lowest, UNFAMILIAR))

    def score(self, rows: Array) -> Array:
        return (self.usual - self.log_distance(rows)) / self.margin

    def trust(self, rows: Array, typical: Array | None = None) -> Array:
        """1 for a familiar row, falling to 0.1 within half a margin below `lowest`.

        What takes a row further in the direction of its `typical` row is not held against it.
        """
        beyond = (min(self.lowest, UNFAMILIAR / 2) - self.score(rows)).clip(0, 1.5)
        trust = 0.1 ** ((2 * beyond) ** 2)
        if typical is not None and (far := beyond > 0).any():
            rows, typical = self.scaler.transform(rows[far]), self.scaler.transform(typical[far])
            lengths = np.vecdot(rows, rows) * np.vecdot(typical, typical)
            cosines = np.vecdot(rows, typical).clip(0) / np.sqrt(lengths + 1e-300)
            trust[far] += (1 - trust[far]) * cosines**4
        return trust

    @classmethod
    def _unscaled(cls, rows: Array, weights: Array) -> tuple[Self, Array]:
        """Also return the `log_distance` of these rows, in single precision."""
        weights = weights / weights.sum()
        center = np.einsum("i,ij->j", weights, rows)  # which makes no copy in float64
        # Within its reach, a column's squares cannot overflow.
        reach = np.maximum(rows.max(axis=0) - center, center - rows.min(axis=0))
        varies = reach > 4 * np.finfo(float).eps * np.abs(center)
        reach = np.where(varies, reach, np.maximum(1, np.abs(center)))
        scores = rows - center.astype(rows.dtype)
        scores /= reach.astype(rows.dtype)
        scores = scores.astype(np.float32, copy=False)
        weights = weights.astype(np.float32)
        deviation = np.where(varies, np.sqrt(weights @ np.square(scores)), 1)
        scores /= deviation
        scores.clip(-_LIMIT, _LIMIT, out=scores)

        n_axes = min(_MOST_AXES, len(rows) // _ROWS_PER_AXIS + 1, (rows.shape[1] + 1) // 2)
        axes, variances = principal_axes(scores * np.sqrt(weights)[:, None], n_axes)
        left = weights @ np.vecdot(scores, scores) - variances.sum()
        rest = max(left / max(1, rows.shape[1] - n_axes), 0.05)
        excess = 1 - np.sqrt(rest / np.maximum(variances, rest))
        squares = _whitened_squares(scores, axes, excess)
        importance = 1 / (weights @ squares + 0.1 * rest) / rows.shape[1]
        scaler = Scaler(center, reach * deviation, _LIMIT)
        model = cls(scaler, axes.astype(float), excess.astype(float), importance.astype(float))
        return model, np.log(squares @ importance + _NEAREST)

    def log_distance(self, rows: Array) -> Array:
        squares = _whitened_squares(self.scaler.transform(rows), self.axes, self.excess)
        return np.log(squares @ self.importance + _NEAREST)


def _whitened_squares(scores: Array, axes: Array, excess: Array) -> Array:
    scores -= (scores @ axes * excess) @ axes.T
    return np.square(scores, out=scores)
