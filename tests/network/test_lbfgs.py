from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, rosen, rosen_der

from skae._solver.lbfgs import descend


def path(function, start):
    """Each point, its loss, and how many calls it took to get there."""
    calls, found = [], []

    def counted(point):
        calls.append(point)
        return function(point)

    for point in islice(descend(counted, start), 1000):
        assert point is calls[-1]
        found.append((point, function(point)[0], len(calls)))
    assert len(found) < 1000, "it must stop by itself"
    return map(np.array, zip(*found, strict=True))


def test_it_follows_rosenbrocks_valley_as_quickly_as_scipy():
    start = np.full(12, -1.2)
    points, losses, calls = path(lambda x: (rosen(x), rosen_der(x)), start)
    assert (np.diff(losses) < 0).all()
    assert_allclose(points[-1], 1, atol=1e-8)
    peer = minimize(rosen, start, jac=rosen_der, method="L-BFGS-B", options={"maxcor": 4})
    assert calls[losses <= peer.fun][0] < 1.25 * peer.nfev


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("distance", [1e-4, 1, 1e4])
def test_it_solves_a_quadratic_in_the_precision_of_its_start(dtype, distance):
    scales, best = np.geomspace(1, 100, 8, dtype=dtype), np.full(8, distance, dtype)

    def function(x):
        return float(scales @ (x - best) ** 2), 2 * scales * (x - best)

    points, _, _ = path(function, np.zeros(8, dtype))
    assert points.dtype == dtype
    assert_allclose(points[-1], best, rtol=100 * np.finfo(dtype).eps)


@pytest.mark.parametrize("beyond", [np.nan, np.inf])
def test_it_steps_back_from_a_loss_that_is_not_finite(beyond):
    def function(x):
        return (float((x[0] - 0.2) ** 2), 2 * (x - 0.2)) if x[0] < 0.3 else (beyond, x * beyond)

    points, _, _ = path(function, np.zeros(1))
    assert_allclose(points[-1], 0.2)


def test_it_stays_where_the_ground_is_flat():
    _, _, calls = path(lambda x: (1.0, 0 * x), np.ones(3))
    assert calls.tolist() == [1]
