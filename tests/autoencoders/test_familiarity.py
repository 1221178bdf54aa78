import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skae import StackedAutoencoderClassifier as Classifier
from skae import StackedAutoencoderRegressor


def draw(n_rows, n_columns, seed):
    """Rows near a plane, whose first coordinate gives the label."""
    plane = np.random.default_rng(0).normal(size=(2, n_columns))
    rng = np.random.default_rng(seed)
    coordinates = rng.normal(size=(n_rows, 2))
    X = coordinates @ plane + 0.1 * rng.normal(size=(n_rows, n_columns))
    return X, coordinates[:, 0] > 0.5


@pytest.mark.parametrize("shape", [(30, 200), (300, 200), (2000, 30)], ids=str)
@pytest.mark.parametrize("kind", [Classifier, StackedAutoencoderRegressor])
def test_new_rows_are_familiar_unless_their_columns_do_not_go_together(kind, shape):
    model, new = kind(8, random_state=0).fit(*draw(*shape, 1)), draw(500, shape[1], 2)[0]
    shuffled = np.random.default_rng(0).permuted(new, axis=0)  # each column's values are usual
    assert np.mean(model.score_samples(new) < model.offset_) <= 0.02
    assert abs(np.median(model.score_samples(new))) < 0.3
    assert np.mean(model.score_samples(shuffled) < model.offset_) >= 0.95


@pytest.mark.parametrize("class_weight", ["balanced", None])
def test_probabilities_fade_for_strange_rows_alone_and_no_label_turns(class_weight):
    X, y = draw(300, 50, 1)
    strange = 5 * np.random.default_rng(3).normal(size=(20, 50))
    model = Classifier(8, class_weight=class_weight, random_state=0).fit(X, y)
    usual, labels = model.predict_proba(X), model.predict(strange)
    assert model.predict_proba(strange).max(axis=1).mean() < 0.51
    model.set_params(fall_back=False)
    assert_array_equal(model.predict_proba(X), usual)
    assert_array_equal(model.predict(strange), labels)
    assert model.predict_proba(strange).max(axis=1).mean() > 0.8


@pytest.mark.parametrize("class_weight", ["balanced", None])
@pytest.mark.parametrize("n_columns", [20, 100])
def test_the_sickest_patients_stay_patients(class_weight, n_columns):
    rng, markers = np.random.default_rng(0), np.arange(n_columns) < 20
    y = np.arange(200) < 40
    X = rng.normal(size=(200, n_columns)) + 2 * np.outer(y, markers)
    model = Classifier(class_weight=class_weight, random_state=0).fit(X, y)
    new = rng.normal(size=(40, n_columns)) + np.outer(np.linspace(4, 50, 40), markers)
    assert model.predict_proba(new)[:, 1].min() > 0.95
    assert model.predict_proba(-new)[:, 0].min() > 0.95


@pytest.mark.parametrize("n_columns", [3, 30, 300])
def test_a_rating_follows_its_trend_or_is_unfamiliar(n_columns):
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 200, n_columns))
    model = StackedAutoencoderRegressor(random_state=0).fit(X, 3 * X[:, 0])
    assert np.mean(model.score_samples(new) < model.offset_) <= 0.02
    new[:, 0] = np.geomspace(3, 50, 200) * rng.choice([-1, 1], 200)
    follows = np.abs(model.predict(new) / (3 * new[:, 0]) - 1) < 0.25
    assert (follows | (model.score_samples(new) < model.offset_)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(3))
def test_pretraining_does_not_miss_a_class_of_three_rows(seed):
    y = np.arange(3000) < 3
    X = np.random.default_rng(seed).normal(size=(3000, 20)) + 30 * y[:, None]
    assert Classifier(random_state=seed).fit(X, y).score(X, y) == 1


def test_a_rare_class_far_from_the_rest_is_familiar():
    rng = np.random.default_rng(0)
    y = np.arange(6000) < 12
    X = rng.normal(size=(6000, 20)) + 10 * y[:, None]
    model = Classifier(8, random_state=0).fit(X, y)
    assert (model.score_samples(rng.normal(size=(50, 20)) + 10) > model.offset_).all()


def test_probabilities_fade_only_below_the_offset():
    X, y = draw(300, 50, 1)
    noise = np.geomspace(0.01, 3, 300)[:, None] * np.random.default_rng(3).normal(size=X.shape)
    model, new = Classifier(8, random_state=0).fit(X, y), draw(300, 50, 2)[0] + noise
    scores, logits = model.score_samples(new), model.decision_function(new)
    has_faded = logits != model.set_params(fall_back=False).decision_function(new)
    assert_array_equal(has_faded, scores < min(model.offset_, model.score_samples(X).min()))
    assert 0.2 < has_faded.mean() < 0.8
