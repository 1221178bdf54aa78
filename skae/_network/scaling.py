"""The scaling of columns that the estimators do for themselves."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from skae._network.layers import Layer
from skae._utils.stored import stored
from skae._utils.typing import Array

#: Far beyond any training value, yet its square and its products with weights are finite.
LARGEST = 1e100
#: The classifiers clip standard scores here, so that one wild column cannot outvote the rest.
OUTLIER_LIMIT = 4.0


@stored("Scaler")
@dataclass
class Scaler:
    """Maps data to ``(X - center) / scale``, clipped to ``±limit``."""

    center: Array
    scale: Array
    #: One for all columns, or one for each.
    limit: Array | float = LARGEST

    @classmethod
    def identity(cls, n_columns: int) -> "Scaler":
        return cls(np.zeros(n_columns), np.ones(n_columns))

    def transform(self, X: Array) -> Array:
        with np.errstate(over="ignore"):
            scaled = X.astype(np.float64)
            scaled -= self.center
            scaled /= self.scale
        # With a limit for each column, `clip` takes twice as long.
        return np.maximum(np.minimum(scaled, self.limit, out=scaled), -self.limit, out=scaled)

    def inverse_transform(self, scaled: Array) -> Array:
        return scaled * self.scale + self.center

    def inverse(self) -> "Scaler":
        return Scaler(-self.center / self.scale, 1 / self.scale)

    def where(self, columns: Array, other: "Scaler") -> "Scaler":
        """This scaler in the `columns` that are true, and `other` in the rest."""
        pairs = zip(astuple(self), astuple(other), strict=True)
        return Scaler(*(np.where(columns, *pair) for pair in pairs))

    def fold_into(self, layer: Layer) -> Layer:
        """The layer that does to raw inputs what `layer` does to scaled ones."""
        weights = layer.weights / self.scale[:, None]
        return replace(layer, weights=weights, bias=layer.bias - self.center @ weights)
