import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import make_regression
from sklearn.linear_model import LinearRegression, RidgeCV
from tables import gaussians, voices

from skae import AdaptiveRidge, ShrunkDiscriminant
from skae._solver import rows as _rows
from skae._solver.ridge import solve_ridge


@pytest.mark.parametrize("shape", [(10, 40), (40, 10)])
def test_the_ridge_is_the_same_through_rows_as_through_columns(shape):
    rng = np.random.default_rng(0)
    rows, signals = rng.normal(size=shape), rng.normal(size=(shape[1], 3))
    for penalty, found in zip([0.1, 5], solve_ridge(rows, signals, [0.1, 5]), strict=True):
        assert_allclose((rows.T @ rows + penalty * np.eye(shape[1])) @ found, signals, atol=1e-10)


def test_the_discriminant_gives_the_true_probabilities():
    rng = np.random.default_rng(0)
    model = ShrunkDiscriminant(class_weight=None).fit(*gaussians(rng, 1800, 200))
    X = gaussians(rng, 900, 100)[0]
    truth = expit(0.4 * (X - 0.2).sum(axis=1) + np.log(1 / 9))
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.03


def test_calibration_changes_no_label_and_claims_nothing_of_noise():
    rng = np.random.default_rng(0)
    (X, new), y = rng.normal(size=(2, 200, 100)), np.arange(200) % 4
    model = ShrunkDiscriminant().fit(X, y)
    assert_array_equal(
        model.predict(new), ShrunkDiscriminant(calibrate=False).fit(X, y).predict(new)
    )
    assert model.predict_proba(new).max(axis=1).mean() < 0.33
    assert AdaptiveRidge().fit(X, y).predict(new).std() < 0.2 * y.std()


def test_a_rare_class_keeps_its_rows_in_the_sample_of_a_large_table(monkeypatch):
    monkeypatch.setattr(_rows, "_RESIDENT_VALUES", 4 * 200 * 20)
    rng = np.random.default_rng(0)
    model = ShrunkDiscriminant().fit(*gaussians(rng, 10_000, 50))
    assert model.score(*gaussians(rng, 2000, 2000)) > 0.77  # the best possible is 0.81


def test_unlabelled_rows_help():
    (X, y), test = voices(1, 10, 15), voices(2, 200, 2)
    few = X[::25], y[::25]
    alone = ShrunkDiscriminant().fit(*few).score(*test)
    assert ShrunkDiscriminant().fit(*few, X_unlabelled=X).score(*test) > alone + 0.05


def test_with_many_rows_the_ridge_is_least_squares():
    X, y = make_regression(3000, 5, n_targets=2, noise=10, bias=100, random_state=0)
    X = X * [1, 1e3, 1e-3, 1, 1] + 7
    assert_allclose(
        AdaptiveRidge().fit(X, y).predict(X), LinearRegression().fit(X, y).predict(X), atol=1
    )


def test_the_ridge_gains_where_few_columns_matter():
    X, y = make_regression(1200, 100, noise=150, random_state=0)
    ours, peer = (
        model.fit(X[:200], y[:200]).score(X[200:], y[200:])
        for model in (AdaptiveRidge(), RidgeCV(np.logspace(-2, 4)))
    )
    assert ours > peer + 0.03


@pytest.mark.parametrize("alphas", [(), (1, 0), "many"])
def test_wrong_strengths_are_named(wine, alphas):
    with pytest.raises(ValueError, match="alphas"):
        AdaptiveRidge(alphas).fit(*wine)
