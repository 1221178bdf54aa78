"""Scaling columns by how surprising a change in each would be."""

from functools import reduce

import numpy as np

from skae._network.scaling import LARGEST, Scaler
from skae._solver.column_scales import column_ranges, fit_robust_scaler, fit_scaler
from skae._solver.rows import Rows
from skae._utils.typing import Array

#: A constant column has changed in full once it is off by this share of its value.
_CHANGED = 0.01
#: Values that more than this share of the rows have are not wild, however far from the others.
_MOST_WILD = 0.1


def fit_surprise_scalers(rows: Rows) -> tuple[Scaler, Scaler]:
    """One scaler for the training rows, which clips their wild values, and one for new rows.

    Columns are standardised, except those with under three values. The rarer of two values counts
    as ``1 / sqrt(p)`` deviations, where p is how often a row has any value so rare. Otherwise each
    of many rare categories would outweigh a measure that is far out. A change in a constant column
    counts, whatever its size and units, like a value that was seen once.
    """
    robust, (low, high) = _fit_measures(rows), column_ranges(rows)
    counts = rows.map(lambda block, weights: weights @ np.array([block == low, block == high]))
    at_ends = reduce(np.add, counts) / rows.weights.sum()
    is_constant = high - low <= 8 * np.finfo(float).eps * np.abs(high)  # but for rounding
    is_flag = np.isclose(at_ends.sum(axis=0), 1, rtol=0, atol=1e-12) & ~is_constant

    rarity = np.where(is_flag, at_ends.min(axis=0), 1 / len(rows))
    # Where no value was seen just once, a change is rarer than one cell in the whole table.
    chance = _share_as_rare(rarity, rarity[is_flag]) + 1 / (len(rows) * rows.width)
    deviations = np.minimum(chance, 0.25) ** -0.5
    step = np.where(is_flag, high - low, np.maximum(_CHANGED * np.abs(high), np.finfo(float).tiny))
    scale = np.where(is_flag | is_constant, step / deviations, robust.scale)
    limit = np.where(is_constant, deviations, LARGEST)
    tame = np.where(is_flag | is_constant, limit, robust.limit)
    return Scaler(robust.center, scale, tame), Scaler(robust.center, scale, limit)


def _fit_measures(rows: Rows) -> Scaler:
    """Standardise, with no say for a few wild values."""
    robust, plain = fit_robust_scaler(rows), fit_scaler(rows, "auto")
    unclipped = rows.through(Scaler(robust.center, robust.scale).transform)
    wild = reduce(
        np.add, unclipped.map(lambda block, weights: weights @ (abs(block) > robust.limit))
    )
    return robust.where(wild <= _MOST_WILD * rows.weights.sum(), plain)


def _share_as_rare(rarity: Array, shares: Array) -> Array:
    """For each rarity, the sum of the `shares` that are no greater."""
    ordered = np.sort(shares)
    return np.append(0, np.cumsum(ordered))[np.searchsorted(ordered, rarity * (1 + 1e-9))]
