"""A few directions among many columns, in which a first layer is quicker to train."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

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
        centred = sample - center
        centred *= np.sqrt(weights)[:, None] / (max(centred.max(), -centred.min()) or 1)
        return cls(center, principal_axes(centred.astype(np.float32), n_axes)[0].astype(float))

    @classmethod
    def spanning(cls, rows: Array) -> tuple[Self, Array]:
        """The smallest one that holds these rows, and their coordinates in it."""
        center = rows.mean(axis=0, dtype=float)
        centred = rows - center
        # Five times as quick as a QR decomposition. Pivoting leaves out the rows that add nothing.
        factor, pivots, rank, _ = lapack.dpstrf(centred @ centred.T, lower=True)
        factor, order = np.tril(factor[:, :rank]), pivots - 1
        basis = solve_triangular(
            factor[:rank], centred[order[:rank]], lower=True, check_finite=False
        )
        return cls(center, basis.T), factor[order.argsort()]

    def project(self, block: Array) -> Array:
        return (block - self.center) @ self.directions
