"""The classifier and the regressor on synthetic tables with steps, slips and codes for gaps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.datasets import load_digits

from skae import AdaptiveRidge, ShrunkDiscriminant
from skae import StackedAutoencoderClassifier as Classifier
from skae import StackedAutoencoderRegressor as Regressor
from skae._network.ramps import HEIGHT, Ramps
from skae._solver.column_scales import fit_robust_scaler
from skae._solver.decay import choose
from skae._solver.rows import Rows

SMALL = {"hidden_layer_sizes": (30, 15), "random_state": 0}


def temperatures(model):
    rng = np.random.default_rng(0)
    X = rng.normal(37, 0.6, (900, 6))
    rating = X[:, 2] + rng.normal(0, 0.15, 900)
    return X, rating > 37 if is_classifier(model) else rating


def score(model, X, y):
    return model.fit(X[:300], y[:300]).score(X[300:], y[300:])


@pytest.mark.parametrize(
    "model",
    [Classifier(**SMALL), Regressor(**SMALL), ShrunkDiscriminant(), AdaptiveRidge()],
    ids=repr,
)
def test_a_mistyped_cell_costs_next_to_nothing(model):
    X, y = temperatures(model)
    clean = score(model, X, y)
    X[[7, 400], 2] *= 100
    assert score(model, X, y) > clean - 0.03


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_codes_for_gaps_and_heavy_tails_cost_little(kind):
    X, y = temperatures(model := kind(**SMALL))
    clean = score(model, X, y)
    assert score(model, np.exp(4 * (X - 37)), y) > clean - 0.04
    X[:300:10, 2] = -999
    assert score(model, X, y) > clean - 0.04


def test_a_heavy_tail_that_the_rating_follows_is_not_clipped_away():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 1.5, (900, 4))
    y = X[:, 0] + rng.normal(0, 0.5, 900)
    assert score(AdaptiveRidge(), X, y) > 0.98
    assert score(Regressor(**SMALL), X, y) > 0.85


@pytest.mark.parametrize(
    ("usual", "wild"),
    [
        (np.linspace(36, 38, 100), [3700]),
        (np.linspace(0, 1, 100), [-999] * 60),
        ([0, 1] * 50, [999]),
        ([1, 2, 3, 4, 5] * 20, [99] * 10),
    ],
)
def test_wild_values_have_no_say_in_the_scale(usual, wild):
    X = np.append(usual, wild)[:, None]
    scaler = fit_robust_scaler(Rows(X, None, np.ones(len(X))))
    scores = scaler.transform(X)[:, 0]
    assert 0.75 * np.std(usual) < scaler.scale[0] < 1.01 * np.std(usual)
    assert np.abs(scores[:100]).max() < np.abs(scores[100:]).min() < 3


@pytest.mark.parametrize(
    "column",
    [[0] * 99 + [1], [0] * 90 + [*range(10)], [0] * 90 + [*range(500, 510)], np.arange(100) ** 2],
)
def test_a_column_without_wild_values_is_standardised(column):
    X = np.array(column, float)[:, None]
    scaler = fit_robust_scaler(Rows(X, None, np.ones(len(X))))
    assert_allclose(scaler.transform(X), (X - X.mean()) / X.std())


def test_ramps_part_a_column_evenly_and_leave_categories_alone():
    X = np.column_stack([np.arange(101.0), np.arange(101) % 2, np.arange(101.0).clip(50)])
    ramps = Ramps.across(X, np.ones(101), 8)
    assert_array_equal(ramps.columns, [0, 0, 0, 0, 2, 2, 2])
    assert_array_equal(ramps.high, [25, 50, 75, 100, 51, 75, 100])
    inputs = ramps.append_to(np.zeros((1, 3)), np.array([[30.0, 1, 500]]))
    assert_allclose(inputs[0, 3:] / HEIGHT, [1, 0.2, 0, 0, 1, 1, 1])


def test_waves_and_steps_are_followed():
    X = np.random.default_rng(0).uniform(0, 24, (900, 2))
    for y in (np.sin(2 * np.pi * X[:, 0] / 12), X[:, 1] // 6 % 2):
        assert score(Regressor(**SMALL), X, y) > 0.75
    assert score(Regressor(**SMALL), X[:, :1], np.sin(2 * np.pi * X[:, 0] / 12)) > 0.98


def test_the_rows_choose_the_decay_and_the_share():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    curved, noisy = (
        Regressor(**SMALL).fit(X, y)
        for y in (X[:, 0] * X[:, 1], X[:, 0] + 3 * rng.normal(size=500))
    )
    assert (curved.fine_tune_alpha_ < noisy.fine_tune_alpha_ / 10).all()
    assert curved.guidance_ < 0.05 < 0.2 < noisy.guidance_ <= 0.5


def test_validation_rows_choose_if_they_are_given():
    X, new = np.random.default_rng(0).normal(size=(2, 300, 4))
    y, truth = (np.sin(2 * rows[:, 0]) for rows in (X, new))
    agreeing, opposed = (
        Regressor(**SMALL).fit(X, y, X_val=new, y_val=sign * truth).decay_path_["error"]
        for sign in (1, -1)
    )
    assert agreeing[-1] < agreeing[0]
    assert opposed[-1] > opposed[0]


def test_the_held_out_rows_are_learned_in_the_end():
    X, y = np.eye(60), np.random.default_rng(0).permutation(60) % 2
    model = Classifier(guidance=0, fine_tune_alpha=1e-4, **SMALL).fit(X, y)
    assert model.score(X, y) == 1


def test_a_clear_winner_is_chosen_and_a_lucky_one_only_in_part():
    errors = np.random.default_rng(0).exponential(size=(3, 400))
    assert choose(errors + np.array([[1], [1], [0]]), np.ones(400)) == 2
    mirrored = np.array([errors[0], errors[0] + 1, errors[0, ::-1] - 1e-3])
    assert choose(mirrored, np.ones(400)) == pytest.approx(1, abs=0.2)


def test_one_row_of_a_rare_class_does_not_harm_the_others():
    X, y = load_digits(return_X_y=True)
    common = np.random.default_rng(0).permutation(np.flatnonzero(y < 9))
    train, test = common[:600], common[600:]
    without, beside = (
        Classifier(random_state=0).fit(X[rows], y[rows]).score(X[test], y[test])
        for rows in (train, np.append(train, 9))
    )
    assert beside > without - 0.01


def test_several_labels_a_row_are_named_as_the_cause():
    with pytest.raises(ValueError, match=r"several labels.*MultiOutputClassifier"):
        Classifier().fit(np.eye(3), [[1, 1], [0, 1], [0, 0]])
