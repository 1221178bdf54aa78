"""How far two groups differ, in standard deviations. Each row is one speaker."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.special import chdtri, ndtri, poch, stdtr

from skae._utils.typing import Array
from skae.evaluation._statistics.inference import SIGNIFICANCE

#: A spread is rounding error if it is this small beside the values.
_ROUNDING = 1e-12
#: Covariates fix the group if they leave less than this share of its variance.
_NOTHING_LEFT = 1e-9


class Effect(NamedTuple):
    """Each has a value for each column, which is NaN if the speakers cannot give one."""

    effect: Array
    low: Array
    high: Array
    p_value: Array


def hedges_g(values: Array, members: Array, covariates: Array) -> Effect:
    """The lead of the `members` over the other rows, at equal `covariates`, which may be none.

    A column's NaN leave those rows out of that column alone.
    """
    found = np.full((len(Effect._fields), values.shape[1]), np.nan)
    patterns, pattern_of = np.unique(~np.isnan(values), axis=1, return_inverse=True)
    for index, rows in enumerate(patterns.T):
        if min(np.sum(members[rows]), np.sum(~members[rows])) >= 2:
            columns = pattern_of == index
            found[:, columns] = _complete(values[rows][:, columns], members[rows], covariates[rows])
    return Effect(*found)


def q_values(p_values: Array) -> Array:
    """Benjamini and Hochberg's false discovery rates, among the tests that could be made."""
    from scipy.stats import false_discovery_control

    found, made = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    found[made] = false_discovery_control(p_values[made])
    return found


def _complete(values: Array, members: Array, covariates: Array) -> Array:
    """Least squares, in which each group keeps its own variance: Welch's test, given no covariates.

    The unit is the groups' pooled deviation before adjusting, so that an effect does not grow
    merely because a covariate explains some of the spread.
    """
    sides = np.array([members, ~members], float)
    varying = covariates[:, np.ptp(covariates, axis=0) > _ROUNDING * abs(covariates).max(axis=0)]
    known = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    basis = orth(np.column_stack([np.ones(len(members)), known]), rcond=1e-9)
    contrast = sides[0] - basis @ (basis.T @ sides[0])
    if contrast.var() < _NOTHING_LEFT * sides[0].var():
        return np.array(np.nan)
    basis = np.column_stack([basis, contrast / np.linalg.norm(contrast)])
    freedoms = (sides @ (1 - np.vecdot(basis, basis)))[:, None]
    if freedoms.min() < 1 - _NOTHING_LEFT:
        return np.array(np.nan)

    means = sides @ values / sides.sum(axis=1, keepdims=True)
    residuals = values - basis @ (basis.T @ values)
    varies = residuals.std(axis=0) > _ROUNDING * abs(values).max(axis=0)
    squares = np.where(varies, sides @ residuals**2, np.nan)
    weights = contrast / (contrast @ contrast)
    parts = (sides @ weights**2)[:, None] * squares / freedoms
    difference, error = weights @ values, np.sqrt(parts.sum(axis=0))
    t, freedom = difference / error, error**4 / (parts**2 / freedoms).sum(axis=0)

    within, half = ((values - sides.T @ means) ** 2).sum(axis=0), (len(members) - 2) / 2
    unit = error / np.sqrt(within / (2 * half))
    unbiased = poch(half - 0.5, 0.5) / np.sqrt(half)
    # A covariate's slope that is too steep by chance shrinks the difference and swells the unit.
    explained = means[0] - means[1] - difference
    link = explained / error * squares.sum(axis=0) / freedoms.sum() / within
    low, high = _lower_limit(t, freedom, link), -_lower_limit(-t, freedom, -link)
    return np.array([unbiased * t * unit, low * unit, high * unit, 2 * stdtr(freedom, -abs(t))])


def _lower_limit(t: Array, freedom: Array, link: Array) -> Array:
    """Of the noncentrality behind a t: a normal error and that of the deviation, added in squares.

    `link` is the covariance of that normal error with the logarithm of one over the deviation.
    Without it, this is within 0.04 of the exact limit from four degrees of freedom on. SciPy's
    search for that one can take minutes if t is huge.
    """
    tail = SIGNIFICANCE / 2
    middle, far = (
        t * np.sqrt(chdtri(freedom, share) / freedom)
        for share in (0.5, np.where(t > 0, 1 - tail, tail))
    )
    normal = ndtri(tail) ** 2
    apart = normal + (far - middle) ** 2
    together = 2 * normal * link * (middle - np.sqrt(apart))
    return middle - np.sqrt((apart + together).clip(0))
