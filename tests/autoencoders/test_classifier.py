import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from skae import SparseAutoencoder, StackedAutoencoder
from skae import StackedAutoencoderClassifier as Classifier


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_defaults_match_logistic_regression_on_raw_columns(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    peer = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    ours = cross_val_score(Classifier(random_state=0), X, y, error_score="raise")
    assert ours.mean() > cross_val_score(peer, X, y).mean() - 0.02


def test_learns_what_no_linear_model_can():
    X, y = datasets.make_circles(400, noise=0.08, factor=0.5, random_state=0)
    assert Classifier(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


@pytest.mark.parametrize(
    "options", [{}, {"fine_tune_sparsity": False}, {"sparsity_proportion": 0.1}]
)
def test_many_classes_with_few_rows_do_not_merge(digits, options):
    X, y = digits
    assert Classifier(random_state=0, **options).fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.7


def test_a_softmax_layer_alone_is_logistic_regression(wine):
    X, y = scale(wine[0]), wine[1]
    ours = Classifier((), fine_tune_alpha=0.01, label_smoothing=0, class_weight=None, tol=1e-12)
    ours.set_params(guidance=0)
    peer = LogisticRegression(C=1 / (0.01 * len(X)), tol=1e-10, max_iter=1000)
    assert_allclose(ours.fit(X, y).predict_proba(X), peer.fit(X, y).predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("proportion", [0.1, 0.5])
def test_sparsity_survives_fine_tuning(wine, proportion):
    model = Classifier(sparsity_proportion=proportion, random_state=0).fit(*wine)
    for layer in (0, 1):
        assert_allclose(model.encode(wine[0], layer).mean(axis=0), proportion, rtol=0.25)


def test_without_fine_tuning_the_codes_are_the_pretrained_ones(wine):
    X = wine[0].clip(*np.percentile(wine[0], [2, 98], axis=0))
    model = Classifier(fine_tune_iter=0, random_state=0).fit(X, wine[1])
    first, second = model.autoencoders_
    assert_allclose(model.encode(X), second.transform(first.transform(X)))
    assert "fine-tuning" not in model.loss_history_
    assert model.score(X, wine[1]) > 0.9


def test_class_weights_move_the_boundary():
    rng = np.random.default_rng(0)
    y = np.repeat(["common", "rare"], [900, 100])
    X = rng.normal(size=(1000, 1)) + 1.5 * (y == "rare")[:, None]
    recalls = [
        np.mean(Classifier(8, class_weight=x, random_state=0).fit(X, y).predict(X[900:]) == "rare")
        for x in (None, "balanced", {"rare": 50})
    ]
    assert recalls[0] < 0.5 < recalls[1] < recalls[2]
    with pytest.raises(ValueError, match="class_weight"):
        Classifier(class_weight={"common": 1, "Rare": 3}).fit(X, y)


def test_refusals(wine):
    X, y = wine
    with pytest.raises(ValueError, match="one class"):
        Classifier().fit(X, y, sample_weight=y == 0)
    with pytest.raises(ValueError, match="fine_tune_alpha has 2 values"):
        Classifier(fine_tune_alpha=(1, 1)).fit(X, y)
    with pytest.raises(ValueError, match="both X_val and y_val"):
        Classifier().fit(X, y, X_val=X)
    with pytest.raises(ValueError, match=r"y_val has labels \[3\]"):
        Classifier().fit(X, y, X_val=X, y_val=y + 1)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        Classifier(fine_tune_alpha=1e3, random_state=0).fit(X, y)


@pytest.mark.parametrize("wrap", [lambda stack: stack, FrozenEstimator])
def test_a_pretrained_stack_survives_cross_validation_untouched(digits, wrap):
    X, y = digits[0] / 16, digits[1]
    stack = StackedAutoencoder((40, 20), scaling=None, max_iter=30, random_state=0).fit(X)
    codes = stack.transform(X)
    pipeline = make_pipeline(Classifier(pretrained=wrap(stack)))
    results = cross_validate(pipeline, X[:200], y[:200], cv=2, return_estimator=True)
    assert results["test_score"].min() > 0.8
    for fitted in results["estimator"]:
        assert_array_equal(
            fitted[-1].autoencoders_[0].components_, stack.autoencoders_[0].components_
        )
    assert_array_equal(stack.transform(X), codes)


def test_a_pretrained_model_must_fit_the_data(wine):
    X, y = wine
    with pytest.raises(ValueError, match="must be a fitted"):
        Classifier(pretrained=SparseAutoencoder()).fit(X, y)
    with pytest.raises(ValueError, match="13 features, but X has 5"):
        Classifier(pretrained=SparseAutoencoder(3).fit(X)).fit(X[:, :5], y)


def test_what_pretrained_settles_cannot_be_set(wine):
    X, y = wine
    stack = SparseAutoencoder(5, max_iter=30, random_state=0).fit(X)
    model = Classifier(5, sparsity_proportion=0.1, pretrained=stack, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="pretrained__alpha cannot be set"):
        GridSearchCV(
            make_pipeline(model), {"stackedautoencoderclassifier__pretrained__alpha": [1, 2]}
        ).fit(X, y)
    assert stack.alpha == 1e-3
    for name, value in {"hidden_layer_sizes": 6, "sparsity_weight": 3, "scaling": None}.items():
        with pytest.raises(ValueError, match=f"{name}={value} would have no effect"):
            clone(model).set_params(**{name: value}).fit(X, y)
    with pytest.raises(ValueError, match="pretrained must stay"):
        model.set_params(pretrained=clone(stack).fit(X[::2])).fit(X, y)


def test_rows_without_labels_count_as_seen(wine):
    X, y = wine
    direct = Classifier(5).fit(X[::3], y[::3], X_unlabelled=sparse.csr_array(X[1::3]))
    stack = StackedAutoencoder(5, max_iter=30).fit(X[1::3])
    for model in (direct, Classifier(pretrained=stack).fit(X[::3], y[::3])):
        assert_array_equal(model.has_seen(X), np.arange(len(X)) % 3 < 2)
    with pytest.raises(ValueError, match=r"X_unlabelled.*5 features"):
        Classifier().fit(X, y, X_unlabelled=X[:, :5])
    with pytest.raises(ValueError, match="X_unlabelled is for pretraining"):
        Classifier(pretrained=stack).fit(X, y, X_unlabelled=X)


def test_early_stopping(digits):
    X, y = digits[0][:300], digits[1][:300].copy()
    y[:100:3] = 0  # wrong labels, to overfit on
    model = Classifier(30, fine_tune_alpha=0.0, fine_tune_iter=500, tol=0, random_state=0)
    history = clone(model).fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:]).loss_history_
    errors = history["fine-tuning"]["validation"]
    assert len(errors) - 1 == errors.argmin() + 25 < 500


def test_warm_start_resumes_where_it_stopped(wine):
    model = Classifier(10, warm_start=True, random_state=0).fit(*wine)
    error = model.loss_history_["fine-tuning"]["error"][-1]
    assert model.fit(*wine).loss_history_["fine-tuning"]["error"][0] == pytest.approx(error, 1e-4)


def test_a_search_over_fine_tuning_pretrains_once_a_fold(wine, tmp_path, capsys):
    model = Classifier(10, memory=tmp_path, random_state=0, verbose=True)
    grid = {"fine_tune_alpha": [1e-3, 1e-2], "fine_tune_iter": [30, 40]}
    search = GridSearchCV(model, grid, cv=2).fit(*wine)
    assert capsys.readouterr().out.count("Layer 1: iteration 0/") == 3
    plain = clone(search.best_estimator_).set_params(memory=None).fit(*wine)
    assert_array_equal(search.predict_proba(wine[0]), plain.predict_proba(wine[0]))
