"""The one solution of a ridge's equations."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from skae._utils.typing import Array


def solve_ridge(rows: Array, signals: Array, penalties: Iterable[float]) -> list[Array]:
    """Solve ``(rows.T @ rows + penalty * I) @ result = signals`` for each penalty.

    The work is done on the shorter side of `rows`. By Woodbury's identity, the result is the same.
    """
    is_wide = len(rows) < rows.shape[1]
    products = rows @ rows.T if is_wide else rows.T @ rows
    right = rows @ signals if is_wide else signals
    # Any less would be lost in rounding, and the factorisation could fail.
    least = 10 * np.finfo(rows.dtype).eps * np.trace(products) + np.finfo(np.float32).tiny
    results = []
    for penalty in np.array(list(penalties), rows.dtype).clip(least):
        matrix = products.copy()
        matrix[np.diag_indices_from(matrix)] += penalty
        factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        solved = cho_solve(factor, right, check_finite=False)
        results.append((signals - rows.T @ solved) / penalty if is_wide else solved)
    return results
