"""The outlier detector, on synthetic rows that lie near a curved surface."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score
from sklearn.utils import estimator_checks as checks

import skae

UNITS = 10.0 ** np.arange(-4, 4)


def surface(n_rows, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-1, 1, (2, n_rows))
    clean = np.column_stack([a, b, a * b, a**2, b**2, a + b, np.sin(3 * a), np.cos(3 * b)])
    return (clean + 0.03 * rng.standard_normal(clean.shape)) * UNITS


def light(**parameters):
    return skae.AutoencoderOutlierDetector(12, random_state=0).set_params(**parameters)


@pytest.fixture(scope="module")
def detector():
    return skae.AutoencoderOutlierDetector(contamination=0.1, random_state=0).fit(surface(600, 0))


@pytest.mark.slow
@checks.parametrize_with_checks([skae.AutoencoderOutlierDetector()])
def test_scikit_learn(estimator, check):
    check(estimator)


def test_it_checks_the_names_of_columns():
    checks.check_dataframe_column_names_consistency("AutoencoderOutlierDetector", light())


def test_it_finds_rows_whose_values_are_each_ordinary(detector):
    normal = surface(300, 1)
    shuffled = np.random.default_rng(0).permuted(normal, axis=0)
    scores = detector.score_samples(np.vstack([shuffled, normal]))
    assert roc_auc_score(np.arange(600) >= 300, scores) > 0.99


def test_contamination_is_the_share_of_training_rows_and_of_false_alarms(detector):
    assert np.sum(detector.predict(surface(600, 0)) == -1) == 60
    # The 60th of 600 scores has a standard error of 0.012 in this rate.
    assert np.mean(detector.predict(surface(4000, 1)) == -1) == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(("n_columns", "copies"), [(300, 1), (10, 5)])
def test_few_rows_raise_no_more_false_alarms_when_wide_or_repeated(n_columns, copies):
    rates = []
    for seed in range(4):
        X = np.random.default_rng(seed).lognormal(size=(400, n_columns))
        detector = light(random_state=seed, max_iter=4).fit(np.repeat(X[:100], copies, axis=0))
        rates.append(np.mean(detector.predict(X[100:]) == -1))
    assert 0.02 < np.mean(rates) < 0.08


def test_the_score_is_what_the_manual_says(detector):
    new, errors = surface(20, 1), []
    for autoencoder in detector.autoencoders_:
        encoder, decoder = autoencoder.encoder, autoencoder.decoder
        rows = (new - autoencoder.scaler.center) / autoencoder.scaler.scale
        own = (rows @ encoder.weights + encoder.bias).clip(0, 1) @ decoder.weights + decoder.bias
        kept = cdist(rows, autoencoder.codes @ decoder.weights + decoder.bias, "sqeuclidean")
        errors.append(np.sqrt(np.mean((own - rows) ** 2, axis=1) * kept.min(axis=1) / 8))
    votes = detector.folds_.votes(new)
    assert_allclose(votes.sum(axis=1), 1)
    assert_array_equal(np.count_nonzero(votes, axis=1), 2)
    expected = np.sum(votes * np.transpose(errors), axis=1)
    assert_allclose(detector.score_samples(new), -expected)
    assert_allclose(detector.reconstruction_error(new, per_feature=True).mean(axis=1), expected)


def test_a_training_row_scores_like_one_that_differs_by_a_millionth(detector):
    X = surface(600, 0)
    assert_allclose(detector.score_samples(X * (1 + 1e-6)), detector.score_samples(X), rtol=0.01)


def test_identical_rows_get_one_verdict():
    X = np.repeat([[20.0], [35.0]], [51, 19], axis=0)
    verdicts = light(contamination=0.2).fit_predict(X)
    assert len(set(verdicts[:51])) == len(set(verdicts[51:])) == 1


@pytest.mark.parametrize("jitter", [0, 1e-6])
def test_copies_of_an_absurd_row_do_not_vouch_for_each_other(jitter):
    X = surface(200, 0)
    X[:8] = 850 * UNITS + jitter * X[:8]
    assert_array_equal(light().fit_predict(X)[:8], -1)


@pytest.mark.parametrize(("dose", "given"), [(5, 50), (5e-3, 5e-2), (0, 1e-3)])
def test_a_constant_column_is_watched_in_any_unit(dose, given):
    detector = light().fit(np.column_stack([surface(100, 0), np.full(100, dose)]))
    assert_array_equal(detector.predict(np.column_stack([surface(50, 1), np.full(50, given)])), -1)


@pytest.mark.parametrize("hider", ["categories", "wild cell"])
def test_nothing_hides_a_measure_that_is_far_out(hider):
    X, shares = surface(400, 0), 1 / np.arange(1, 61)
    X[300:, 0] = 8 * X[:, 0].std()
    if hider == "categories":
        shops = np.random.default_rng(0).choice(60, 400, p=shares / shares.sum())
        X = np.hstack([X, np.eye(60)[shops]])
    else:
        X[0, 0] = 1e6
    assert np.mean(light(n_components=40).fit(X[:300]).predict(X[300:]) == -1) > 0.95


def test_the_usual_value_of_a_column_is_not_wild():
    """Even if its few other values lie close together, and far from it."""
    X = np.column_stack([surface(300, 0), np.zeros(300)])
    X[:8, 8] = 1 + np.arange(8) / 1000
    errors = light().fit(X[:200]).reconstruction_error(X[200:], per_feature=True)
    assert errors[:, 8].mean() < errors[:, :8].mean()


def test_it_names_the_column_that_is_out_whatever_its_units(detector):
    rows, columns = surface(400, 1), np.arange(400) % 8
    rows[np.arange(400), columns] += np.repeat([-8, 8], 200) * rows.std(axis=0)[columns]
    named = detector.reconstruction_error(rows, per_feature=True).argmax(axis=1)
    assert np.mean(named == columns) > 0.95


def test_it_finds_outliers_among_its_training_rows_even_if_entered_twice():
    X = surface(200, 0)
    X[:3, 2] = 6 * UNITS[2] * np.array([1, 1, -1])
    X[1] = X[0]
    flagged = light(n_components=40, contamination=0.02).fit_predict(X) == -1
    assert flagged[:3].all()
    assert flagged.sum() == 4


def test_a_common_row_is_ordinary_however_far_from_the_rest():
    X = np.vstack([np.tile(5 * UNITS, (30, 1)), surface(200, 0)])
    assert_array_equal(light().fit_predict(X)[:30], 1)


def test_neither_the_order_of_rows_nor_their_container_matters():
    X, new = surface(100, 0), surface(20, 1)
    expected = light().fit(X).score_samples(new)
    assert_array_equal(light().fit(X[::-1]).score_samples(new), expected)
    assert_allclose(light().fit(sparse.coo_array(X)).score_samples(sparse.csr_array(new)), expected)
    assert not np.allclose(light(random_state=1).fit(X).score_samples(new), expected)


@pytest.mark.parametrize("factor", [2.0**-900, 2.0**900])
def test_tiny_and_huge_units_change_nothing(factor):
    X = surface(100, 0)
    expected = light().fit(X).score_samples(X)
    assert_allclose(light().fit(X * factor).score_samples(X * factor), expected)


def test_a_wild_value_and_a_change_in_a_constant_column_are_named():
    X = np.column_stack([surface(100, 0), np.full(100, 7.0)])
    detector, odd = light().fit(X), X[:2].copy()
    odd[0, 0], odd[1, 8] = 1e308, 17
    assert_array_equal(detector.predict(odd), -1)
    assert_array_equal(detector.reconstruction_error(odd, per_feature=True).argmax(axis=1), [0, 8])


def test_two_different_rows_are_enough_and_fewer_change_nothing():
    X = surface(2, 0)
    detector = light().fit(X)
    with pytest.raises(ValueError, match=r"9 sample.*all alike"):
        detector.fit(np.ones((9, 3)))
    assert_array_equal(detector.predict([X.mean(axis=0), 50 * UNITS]), [1, -1])


@pytest.mark.parametrize(
    ("name", "value"),
    [("contamination", x) for x in (0, 0.6, "auto", np.nan)]
    + [("n_components", 0), ("max_iter", 2.5)],
)
def test_a_wrong_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        light(**{name: value}).fit(surface(20, 0))


def test_a_saved_detector_gives_the_same_answers_on_old_rows_and_new(tmp_path):
    table = pd.DataFrame(surface(100, 0), columns=list("abcdefgh"))
    detector = light().fit(table[:50])
    skae.save(detector, tmp_path / "detector.skae")
    loaded = skae.load(tmp_path / "detector.skae")
    assert_array_equal(loaded.decision_function(table), detector.decision_function(table))


def test_no_table_of_distances_between_all_rows_is_made():
    X = surface(12_000, 0)
    tracemalloc.start()
    detector = light(n_components=4, max_iter=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2  # bytes: an eighth of such a table
    assert {len(autoencoder.codes) for autoencoder in detector.autoencoders_} == {900}
