"""A few directions among many columns, in which a first layer is quicker to train."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import qr

from skae._network.layers import Layer
from skae._solver.rows import Rows
from skae._utils.typing import Array

#: Random probes beyond the axes wanted, which make the last of those accurate.
_SPARE_PROBES = 8
#: Training that needs a few axes is given so many more.
SPARE_AXES = 28


def principal_axes(centred: Array, n_axes: int) -> tuple[Array, Array]:
    """The leading axes of ``centred.T @ centred`` as columns, and its values along them."""
    if centred.shape[1] <= 3 * n_axes:
        values, axes = np.linalg.eigh(centred.T @ centred)
    else:
        shape = len(centred), n_axes + _SPARE_PROBES
        probes = np.random.default_rng(0).standard_normal(shape, np.float32)
        spanning = centred.T @ (centred @ (centred.T @ probes))
        basis = qr(spanning, mode="economic", check_finite=False)[0]  # NumPy's works in float64
        projected = centred @ basis
        values, rotation = np.linalg.eigh(projected.T @ projected)
        axes = basis @ rotation
    return axes[:, ::-1][:, :n_axes].copy(), values[::-1][:n_axes].clip(0)


@dataclass(frozen=True)
class Subspace:
    """The coordinates ``(X - center) @ directions``, whose columns are orthonormal."""

    center: Array
    directions: Array

    @classmethod
    def principal(cls, sample: Array, weights: Array, n_axes: int) -> Self:
        """The directions in which weighted rows vary most."""
        center = weights @ sample
        centred = (sample - center) * np.sqrt(weights)[:, None]
        centred /= np.abs(centred).max() or 1
        return cls(center, principal_axes(centred.astype(np.float32), n_axes)[0].astype(float))

    def project(self, block: Array) -> Array:
        return (block - self.center) @ self.directions

    def left_out(self, rows: Rows) -> float:
        """The mean squared distance of rows from the subspace."""

        def of_block(block: Array, weights: Array) -> Array:
            centred = block - self.center
            kept = centred @ self.directions
            return weights @ (np.vecdot(centred, centred) - np.vecdot(kept, kept))

        return max(0.0, float(sum(rows.map(of_block)) / rows.weights.sum()))

    def extend(self, layer: Layer, outside: Array | float) -> Layer:
        """The layer of whole rows that has `layer`'s weights here, and `outside` elsewhere."""
        weights = self.directions @ layer.weights + outside
        return replace(layer, weights=weights, bias=layer.bias - self.center @ weights)

    def restrict_decoder(self, layer: Layer) -> Layer:
        """The linear layer that gives the coordinates of the rows that `layer` gives."""
        weights = layer.weights @ self.directions
        return replace(layer, weights=weights, bias=self.project(layer.bias))

    def extend_decoder(self, layer: Layer) -> Layer:
        """The linear layer that gives whole rows where `layer` gives their coordinates."""
        bias = self.center + self.directions @ layer.bias
        return replace(layer, weights=layer.weights @ self.directions.T, bias=bias)
