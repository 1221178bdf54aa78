"""Formants by linear prediction, as Praat's manual describes it."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import fft

from skae._utils.typing import Array
from skae.audio._descriptors.frames import frequencies
from skae.audio._descriptors.mel import N_FFT

N_FORMANTS, _ORDER = 3, 10
#: Where the poles are first sought. They are not each other's conjugates, or none could turn real.
_GUESSES = 0.9 * np.exp(2j * np.pi * (np.arange(_ORDER)[:, None] + 0.6) / _ORDER)
#: Takes the difference of every two poles.
_PAIRS = np.array([a - b for a, b in combinations(np.eye(_ORDER), 2)], np.float32)
#: So many rough steps settle most poles. After a step this small, the error is about its cube.
_N_STEPS, _SETTLED = 7, 5e-4


class FormantAnalysis(NamedTuple):
    """Five resonances are fitted below `ceiling`, and those over `widest` passed over; in Hz."""

    prefix: str
    ceiling: float
    widest: float = np.inf


def find_formants(power: Array, analyses: Sequence[FormantAnalysis]) -> tuple[Array, Array]:
    """The lowest formants and their bandwidths in Hz, each of shape (analyses, formants, frames).

    A formant that is not found is NaN.
    """
    transforms, rates = zip(*(_emphasised_transform(x.ceiling) for x in analyses), strict=True)
    correlation = np.hstack([x @ power[:, : x.shape[1]].T for x in transforms])
    poles = _roots(_predictor(correlation)).reshape(_ORDER, len(analyses), len(power))

    rate, widest = np.array([rates, [x.widest for x in analyses]])[..., None]
    centre = np.angle(poles) * (rate / (2 * np.pi))
    width = np.log(np.abs(poles).clip(1e-9, 0.9999)) * (-rate / np.pi)
    is_none = (centre < 90) | (centre > rate / 2 - 50) | (width > widest)
    centre[is_none] = width[is_none] = np.inf
    lowest = centre.argsort(axis=0)[:N_FORMANTS], *np.indices(centre.shape[1:], sparse=True)
    found = np.array([centre[lowest], width[lowest]]).swapaxes(1, 2)
    found[found == np.inf] = np.nan
    return found[0], found[1]


@cache
def _emphasised_transform(ceiling: float) -> tuple[Array, float]:
    """The matrix from the bins below `ceiling` to an autocorrelation, and that one's rate."""
    hertz = frequencies(N_FFT)[frequencies(N_FFT) <= ceiling].astype(float)
    rate = 2 * hertz[-1]
    emphasis = np.abs(1 - 0.97 * np.exp(-2j * np.pi * hertz / rate)) ** 2
    return fft.irfft(np.diag(emphasis)).T[: _ORDER + 1].copy(), rate


def _predictor(correlation: Array) -> Array:
    """The polynomial of each column, highest power first, by Levinson's recursion."""
    polynomial = np.zeros_like(correlation)
    polynomial[0] = 1
    error = correlation[0] * (1 + 1e-6)  # a trace of white noise keeps the equations solvable
    for order in range(1, _ORDER + 1):
        missed = np.vecdot(polynomial[:order].T, correlation[order:0:-1].T)
        reflection = missed / error
        polynomial[1 : order + 1] -= reflection * polynomial[order - 1 :: -1]
        error -= reflection * missed
    return polynomial


def _roots(polynomials: Array) -> Array:
    """Those of all columns at once, in half the time that their companions' eigenvalues take."""
    roots = np.repeat(_GUESSES.astype(np.complex64), polynomials.shape[1], axis=1)
    rough = list(np.repeat(polynomials[:, None].astype(np.complex64), _ORDER, axis=1))
    with np.errstate(all="ignore"):  # guesses that meet are unsettled
        for _ in range(_N_STEPS):
            roots -= _aberth_step(roots, rough)
        step = _aberth_step(roots.astype(complex), list(polynomials.astype(complex)))
        roots, is_settled = roots - step, np.abs(step).max(axis=0) < _SETTLED
    if not is_settled.all():
        companions = np.repeat([np.eye(_ORDER, k=-1)], np.count_nonzero(~is_settled), axis=0)
        companions[:, 0] = -polynomials[1:, ~is_settled].T
        roots[:, ~is_settled] = np.linalg.eigvals(companions).T
    return roots


def _aberth_step(roots: Array, coefficients: list[Array]) -> Array:
    """Newton's step for each guess at a root, while the others repel it."""
    value, slope = roots + coefficients[1], np.ones(roots.shape, roots.dtype)
    for coefficient in coefficients[2:]:
        slope *= roots
        slope += value
        value *= roots
        value += coefficient
    apart = _PAIRS @ np.array([roots.real, roots.imag], np.float32)
    apart /= apart[0] ** 2 + apart[1] ** 2
    real, imaginary = _PAIRS.T @ apart
    return value / (slope - value * (real - 1j * imaginary))
