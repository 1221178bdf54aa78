"""Choosing the scaling of columns from the training rows."""

from dataclasses import replace
from functools import reduce

import numpy as np

from skae._network.scaling import LARGEST, Scaler
from skae._solver.rows import Rows
from skae._utils.typing import Array

SCALINGS = ("auto", "minmax", "matlab", None)
#: A value is wild if it lies so many times a column's usual range beyond that range.
_WILD = 3
#: Clipped values stay so many deviations apart from all others, so that a network can tell them.
_MARGIN = 0.5
#: A constant column has changed in full once it is off by this share of its value.
_CHANGED = 0.01
#: Values that more than this share of the rows have are not wild, however far from the others.
_MOST_WILD = 0.1


def column_ranges(rows: Rows) -> Array:
    """The least value of each column, above the greatest."""
    low, high = np.full(rows.width, np.inf), np.full(rows.width, -np.inf)
    for least, most in rows.map(lambda block, _: np.array([block.min(axis=0), block.max(axis=0)])):
        low, high = np.minimum(low, least), np.maximum(high, most)
    return np.array([low, high])


def fit_scaler(rows: Rows, scaling: str | None, decoder_activation: str = "linear") -> Scaler:
    """Fit one of `SCALINGS`, for data that a decoder of this kind is to reproduce."""
    return _fit_within(rows, column_ranges(rows), scaling, decoder_activation)


def _fit_within(rows: Rows, ranges: Array, scaling: str | None, decoder_activation: str) -> Scaler:
    low, high = ranges
    if scaling is None:
        if max(-low.min(), high.max()) > LARGEST:
            raise ValueError("X has values that are too large for scaling=None; use 'auto'.")
        return Scaler.identity(rows.width)
    middle, half_range = low / 2 + high / 2, high / 2 - low / 2
    if half_range.max() > np.finfo(float).max / 2:
        raise ValueError(f"The range of column {half_range.argmax()} is too wide for float64.")
    # What varies by rounding alone is constant, and must not be blown up into a feature.
    constant = half_range <= 4 * np.finfo(float).eps * np.abs(middle)
    unit = np.maximum(1, 1e-6 * np.abs(middle))

    if decoder_activation != "linear" or scaling == "minmax":
        return Scaler(low, np.where(constant, unit, high - low))
    half_range = np.where(constant, unit, half_range)
    if scaling == "matlab":
        return Scaler(middle, half_range)

    # Moments are taken within [-1, 1], where squares neither overflow nor cancel.
    def moments(block: Array, weights: Array) -> Array:
        bounded = block - middle
        bounded /= half_range
        return np.array([weights @ bounded, weights @ np.square(bounded, out=bounded)])

    mean, square = reduce(np.add, rows.map(moments)) / rows.weights.sum()
    deviation = np.sqrt(np.maximum(square - mean**2, 1e-12))
    return Scaler(middle + mean * half_range, np.where(constant, unit, deviation * half_range))


def fit_robust_scaler(rows: Rows, limit: float = LARGEST) -> Scaler:
    """Standardise, with no say for wild values such as a typing slip or a code for a gap.

    Scores are clipped at `limit`, and where they would be wild. In a column that has wild values,
    they are clipped just beyond the furthest of the others.
    """
    median, low, high = _fences(rows.sampled(1000).read(slice(None)))
    least, most = column_ranges(rows)
    has_wild = np.flatnonzero((least < low) | (most > high))

    def tame(block: Array) -> Array:
        tamed, values = block.astype(np.float64), block[:, has_wild]
        is_wild = (values < low[has_wild]) | (values > high[has_wild])
        tamed[:, has_wild] = np.where(is_wild, median[has_wild], values)
        return tamed

    rows, bounds = rows.through(tame), np.array([low, high])
    ranges = column_ranges(rows)
    scaler = _fit_within(rows, ranges, "auto", "linear")
    bounds[:, has_wild] = ranges[:, has_wild]
    furthest = np.abs(scaler.transform(bounds)).max(axis=0) + _MARGIN
    return replace(scaler, limit=np.minimum(furthest, limit))


def _fences(sample: Array) -> tuple[Array, Array, Array]:
    """Each column's median, and the bounds of its values that are not wild.

    Its usual range leaves out a tenth of its distinct values at either end. So a code counts once,
    however often it stands, and so does the zero of a column that is mostly zero. That range is
    then widened to the median of the rows, since what most rows have is not wild.
    """
    ordered = sample.T.copy()
    ordered.sort()
    is_new = np.ones(ordered.shape, bool)
    np.greater(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
    distinct, counts = ordered[is_new], np.count_nonzero(is_new, axis=1)
    first, last = np.cumsum(counts) - counts, counts - 1

    def value(rank: Array) -> Array:
        return distinct[first + np.where((rank < 0) | (rank > last), 0, rank)].astype(float)

    outer = np.minimum((last + 9) // 10, last // 2)
    median = ordered[:, len(sample) // 2].astype(float)
    low, high = np.minimum(value(outer), median), np.maximum(value(last - outer), median)
    with np.errstate(over="ignore"):
        # Of three values, the usual range is the middle one. Then the nearer other sets the scale.
        step = np.minimum(low - value(outer - 1), value(last - outer + 1) - high)
        reach = _WILD * np.where(last, np.where(high > low, high - low, step), np.inf)
        return median, low - reach, high + reach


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
