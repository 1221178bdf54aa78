"""The network and the linear model: each is fitted alone, and the answer is their mean."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from tables import voices

from skae import AdaptiveRidge, ShrunkDiscriminant
from skae import StackedAutoencoderClassifier as Classifier
from skae import StackedAutoencoderRegressor as Regressor
from skae._network.objectives import Objective

both = pytest.mark.parametrize("kind", [Classifier, Regressor])


def scores(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_pretraining_sees_no_label(kind):
    (X, y), rng = voices(1, 5, 4), np.random.default_rng(0)
    X, y = np.vstack([X, X[:9]]), np.append(y, [0] * 9)  # with equal rows, and unequal classes
    first, second = (
        kind((10, 5), fine_tune_iter=0, fine_tune_alpha=0, random_state=0).fit(
            X, labels, X_val=X[:30], y_val=labels[:30]
        )
        for labels in (y, rng.permutation(y))
    )
    for one, other in zip(first.autoencoders_, second.autoencoders_, strict=True):
        assert_array_equal(one.components_, other.components_)
        assert np.linalg.matrix_rank(one.components_) == one.n_components


@both
@pytest.mark.parametrize("options", [{}, {"noise": 0.2}, {"fine_tune_iter": 0}], ids=str)
def test_the_answer_is_the_mean_of_two_models_that_were_fitted_apart(kind, options):
    (X, y), new = voices(1, 5, 4), voices(1, 5, 5)[0][::5]
    model = kind(10, guidance=0.3, random_state=0, **options).fit(X, y)
    network = clone(model).set_params(guidance=0).fit(X, y)
    linear = (ShrunkDiscriminant() if kind is Classifier else AdaptiveRidge()).fit(X, y)
    assert network.linear_model_ is None
    assert_array_equal(scores(model.network_model_, new), scores(network, new))
    assert_array_equal(scores(model.linear_model_, new), scores(linear, new))
    assert_allclose(scores(model, new), 0.7 * scores(network, new) + 0.3 * scores(linear, new))


def test_a_warm_start_keeps_its_linear_part_even_if_a_class_is_absent(wine):
    X, y = wine
    model = Classifier(10, warm_start=True, random_state=0).fit(X, y).fit(X[y > 0], y[y > 0])
    assert 0 < model.guidance_ <= 0.5
    assert model.predict_proba(X).shape == (len(X), 3)
    assert model.score(X[y > 0], y[y > 0]) > 0.95


@both
def test_categories_are_learned(kind):
    category = np.random.default_rng(0).integers(40, size=200)
    X, y = np.eye(40)[category], category % 3
    model = kind(random_state=0).fit(X, y)
    assert min(model.score(X, y), model.linear_model_.score(X, y)) > 0.98


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "rule", "least"),
    [
        (290, 30, lambda X: abs(X[:, 0]) > 0.675, 0.89),
        (300, 30, lambda X: abs(X[:, 0]) > 0.675, 0.89),
        (190, 20, lambda X: X[:, 0] * X[:, 1] > 0, 0.74),
    ],
)
def test_the_linear_model_does_not_hide_a_curve(n_rows, n_columns, rule, least):
    X = np.random.default_rng(0).normal(size=(2000, n_columns))
    model = Classifier(random_state=0).fit(X[:n_rows], rule(X)[:n_rows])
    assert model.score(X[n_rows:], rule(X)[n_rows:]) > least


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_budgets_bound_all_the_work(kind, monkeypatch):
    calls, evaluate = [], Objective.__call__
    monkeypatch.setattr(Objective, "__call__", lambda *args: calls.append(1) or evaluate(*args))
    X = np.random.default_rng(0).normal(size=(4500, 300))
    model = kind((8, 4), max_iter=2, fine_tune_iter=3).fit(X, X[:, 0] > 0)
    assert model.n_iter_ == 2 + 2 + 2 + 3
    assert len(calls) < 3 * model.n_iter_
