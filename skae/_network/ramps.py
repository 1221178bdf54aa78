"""More inputs for a first layer, with which it can follow a column's steps and kinks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skae._utils.stored import stored
from skae._utils.typing import Array

#: No column gets more ramps than this.
_MOST_RAMPS = 12
#: A ramp rises by so much. All of a column's ramps together then vary about as much as it does.
HEIGHT = 0.7


@stored("Ramps")
@dataclass
class Ramps:
    """Each ramp rises from 0 to `HEIGHT` as one of the `columns` goes from `low` to `high`."""

    columns: Array
    low: Array
    high: Array

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, int), np.empty(0), np.empty(0))

    @classmethod
    def across(cls, sample: Array, weights: Array, most: int) -> Self:
        """Share at most `most` ramps evenly among the columns that have over two values.

        A column's ramps follow each other, and each spans an equal share of the rows. But a least
        or greatest value that several rows share, such as a zero or a code, gets a step of its own.
        """
        above, below = sample > sample.min(axis=0), sample < sample.max(axis=0)
        numeric = np.flatnonzero((above & below).any(axis=0))
        n_each = min(_MOST_RAMPS, most // max(len(numeric), 1))
        if n_each < 2 or not len(numeric):
            return cls.none()
        values, shares = sample[:, numeric], np.linspace(0, 1, n_each + 1)
        knots = np.quantile(values, shares, axis=0, weights=weights, method="inverted_cdf")
        for at, sign, inside in ((1, 1, above[:, numeric]), (-2, -1, below[:, numeric])):
            nearest = sign * np.min(sign * values, axis=0, where=inside, initial=np.inf)
            knots[at] = np.where((~inside).sum(axis=0) > 1, nearest, knots[at])
        knots = np.sort(knots.T)
        rises = knots[:, 1:] > knots[:, :-1]
        rises[rises.sum(axis=1) == 1] = False  # a lone ramp would only repeat its column
        return cls(numeric[rises.nonzero()[0]], knots[:, :-1][rises], knots[:, 1:][rises])

    def __len__(self) -> int:
        return len(self.columns)

    def append_to(self, scaled: Array, block: Array) -> Array:
        """The `scaled` columns of a block, then its ramps, which also span what scaling clips."""
        if not len(self):
            return scaled
        risen = block[:, self.columns].clip(self.low, self.high) - self.low
        return np.hstack([scaled, risen / (self.high - self.low) * HEIGHT])
