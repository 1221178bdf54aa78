"""The classifier where rows are few or noisy, on synthetic data whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from tables import gaussians, voices

from skae import StackedAutoencoder
from skae import StackedAutoencoderClassifier as Classifier


@pytest.mark.parametrize("counts", [(500, 500), (3000, 300), (3000, 30)])
def test_level_with_logistic_regression_however_rare_a_class(counts):
    rng = np.random.default_rng(0)
    training, test = gaussians(rng, *counts), gaussians(rng, 5000, 5000)
    peer = LogisticRegression(class_weight="balanced").fit(*training).score(*test)
    assert Classifier(random_state=0).fit(*training).score(*test) > peer - 0.01


@pytest.mark.parametrize("counts", [(150, 15), (80, 8, 25)])
def test_a_rare_class_in_many_columns_is_found_as_often_as_a_common_one(counts):
    def recalls(seed):
        rng = np.random.default_rng(seed)
        means = 0.17 * rng.normal(size=(len(counts), 500))
        y, truth = np.repeat(range(len(counts)), counts), np.arange(1200) % len(counts)
        X, X_test = (means[labels] + rng.normal(size=(len(labels), 500)) for labels in (y, truth))
        predicted = Classifier(random_state=0).fit(X, y).predict(X_test)
        return [np.mean(predicted[truth == k] == k) for k in range(len(counts))]

    # Which eight rows a class happens to get moves its recall by a tenth.
    assert np.mean([recalls(seed) for seed in range(4)], axis=0).min() > 0.68


def test_columns_that_a_few_rows_share_by_luck_do_not_ruin_the_model():
    rng = np.random.default_rng(0)
    rates = 0.2 * np.exp(rng.normal(0, 0.8, (8, 1500))) * rng.random(1500) ** 4
    y = np.arange(1000) % 8
    X = (rng.random((len(y), 1500)) < rates[y]).astype(float)
    nearest_mean = (
        (X[32:] @ X[:32].reshape(4, 8, -1).mean(axis=0).T).argmax(axis=1) == y[32:]
    ).mean()
    model = Classifier(random_state=0).fit(X[:32], y[:32])
    assert model.score(X[32:], y[32:]) > nearest_mean - 0.1


def test_probabilities_are_the_true_ones_with_unequal_classes():
    rng = np.random.default_rng(0)
    model = Classifier(class_weight=None, random_state=0).fit(*gaussians(rng, 1800, 200))
    X = gaussians(rng, 900, 100)[0]
    truth = expit(0.4 * (X - 0.2).sum(axis=1) + np.log(1 / 9))
    assert np.abs(model.predict_proba(X)[:, 1] - truth).mean() < 0.03


def test_ahead_of_shrinkage_lda_on_wide_rows_and_so_is_each_part():
    training, test = voices(1, 10, 4, signal=0.35), voices(2, 200, 3, signal=0.35)
    lda = LinearDiscriminantAnalysis("lsqr", shrinkage=0.5).fit(*training).score(*test)
    model = Classifier(random_state=0).fit(*training)
    for part in (model, model.network_model_, model.linear_model_):
        assert part.score(*test) > lda + 0.02


def test_confidence_holds_for_unheard_speakers():
    def gaps(seed):
        model = Classifier(random_state=0).fit(*voices(seed, 10, 12, quirks=0.4, signal=0.3))
        heard = model.score(*voices(seed, 10, 13, quirks=0.4, signal=0.3))
        return np.array([heard, model.predict_proba(X).max(axis=1).mean()]) - model.score(X, y)

    X, y = voices(9, 200, 2, quirks=0.4, signal=0.3)
    flattery, overconfidence = np.mean([gaps(seed) for seed in (1, 2, 3, 4)], axis=0)
    assert flattery > 0.2
    assert abs(overconfidence) < 0.07


def test_curved_boundaries_in_wide_rows_are_left_to_the_network():
    rng = np.random.default_rng(0)
    plane = rng.normal(size=(800, 2))
    X, y = plane @ rng.normal(size=(2, 100)) + rng.normal(size=(800, 100)), plane.prod(axis=1) > 0
    model = Classifier(random_state=0).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > 0.8


@pytest.mark.parametrize("proportion", [0.1, 0.5])
def test_a_network_of_wide_rows_is_as_sparse_as_it_is_told(proportion):
    model = Classifier(sparsity_proportion=proportion, random_state=0).fit(*voices(1, 10, 4))
    # A unit that stands for one class moves with that class's score, so whole layers are held.
    for layer in (0, 1):
        assert model.encode(voices(2, 50, 2)[0], layer).mean() == pytest.approx(proportion, rel=0.1)


def test_unlabelled_rows_help_and_strange_ones_do_no_harm():
    (X, y), test, scores = voices(1, 10, 15), voices(2, 200, 2), []
    labelled = np.arange(0, len(y), 25)
    few, strange = (X[labelled], y[labelled]), 3 + np.roll(X, 100, axis=1)
    for options in ({}, {"X_unlabelled": np.delete(X, labelled, 0)}, {"X_unlabelled": strange}):
        scores.append(Classifier(random_state=0).fit(*few, **options).score(*test))
    stack = StackedAutoencoder(max_iter=20, random_state=0).fit(X)
    pretrained = Classifier(pretrained=stack, random_state=0).fit(*few).score(*test)
    alone, helped, misled = scores
    assert helped > alone + 0.05
    assert min(misled, pretrained) > alone - 0.02


@pytest.mark.parametrize(
    "options",
    [{"sparsity_weight": 0}, {"sparsity_proportion": 0.03}, {"max_iter": 0}, {"noise": 0.3}],
    ids=str,
)
def test_decay_leaves_a_working_network_whatever_the_sparsity(options):
    model = Classifier(guidance=0, random_state=0, **options).fit(*voices(1, 10, 4))
    assert model.score(*voices(2, 50, 2)) > 0.8


def test_weights_equal_repeated_rows_beside_unlabelled_ones():
    (X, y), unlabelled, rng = voices(1, 10, 5), voices(2, 10, 3)[0], np.random.default_rng(0)
    counts = rng.integers(0, 4, len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    weighted = Classifier(20, random_state=0).fit(X, y, counts, X_unlabelled=unlabelled)
    repeated = Classifier(20, random_state=0).fit(X[rows], y[rows], X_unlabelled=unlabelled[::-1])
    assert_array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


def test_a_signal_that_barely_varies_is_kept():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 5)) @ rng.normal(size=(5, 60))
    X += (noise := 0.3 * rng.normal(size=X.shape))
    y = noise[:, 0] > 0
    model = Classifier(10, guidance=0, random_state=0).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.85
