import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from skae import StackedAutoencoder, StackedAutoencoderClassifier
from skae._solver import shortcuts
from skae.matlab import export_matlab


def restored(model, X):
    return model.inverse_transform(model.transform(X))


def share_of_pcas_error(X, n_train, n_codes, **options):
    models = StackedAutoencoder((100, n_codes), random_state=0, **options), PCA(n_codes)
    train, test = X[:n_train], X[n_train:]
    ours, pca = (np.mean((restored(x.fit(train), test) - test) ** 2) for x in models)
    return ours / pca


def arc(n_rows):
    """A synthetic curve in three columns, which one code can follow and no line can."""
    t = np.random.default_rng(0).uniform(-2, 2, n_rows)
    return scale(np.column_stack([np.sin(t), np.cos(t), t]))


@pytest.mark.parametrize("sizes", [(3,), (8, 3), (9, 6, 3)])
@pytest.mark.parametrize("activation", ["logistic", "satlin"])
def test_the_start_is_pca_even_far_out(wine, sizes, activation):
    X = scale(wine[0])
    stack = StackedAutoencoder(
        sizes, activation=activation, max_iter=0, bottleneck=True, fine_tune_iter=0
    ).fit(X)
    pca = PCA(3).fit(X)
    assert_allclose(abs(stack.transform(X)), abs(pca.transform(X)), atol=1e-4)
    assert_allclose(restored(stack, 100 * X) / 100, restored(pca, X), atol=1e-4)


def test_more_codes_than_columns_lose_nothing():
    X = arc(60)
    stack = StackedAutoencoder((8, 5), random_state=0).fit(X)
    assert stack.transform(X).shape == (60, 5)
    assert_allclose(restored(stack, X), X, atol=1e-4)


def test_a_curve_is_followed():
    assert share_of_pcas_error(arc(800), 400, 1) < 0.05


def test_digits_beat_pca_and_the_wide_layer_stays_sparse(digits):
    X = np.random.default_rng(0).permutation(digits[0] / 16)
    stack = StackedAutoencoder((100, 5), scaling=None, max_iter=40, random_state=0).fit(X[:1200])
    ours, pca = (restored(x, X[1200:]) - X[1200:] for x in (stack, PCA(5).fit(X[:1200])))
    assert np.mean(ours**2) < 0.65 * np.mean(pca**2)
    codes = stack.encode(X, layer=0)
    assert codes.shape[1] == 100
    assert_allclose(codes.mean(axis=0), 0.1, atol=0.02)
    assert np.median(codes) < 0.08


@pytest.mark.parametrize("n_train", [100, 500])
def test_where_pca_is_the_best_there_is_it_is_kept(n_train):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_train + 1000, 20)) @ rng.normal(size=(20, 20))
    X = (X - X[:n_train].mean(axis=0)) / X[:n_train].std(axis=0)
    assert share_of_pcas_error(X, n_train, 5) < 1.01


def test_many_rows_start_on_samples_and_end_as_well(monkeypatch):
    whole = share_of_pcas_error(arc(1200), 800, 1, max_iter=30, fine_tune_iter=80)
    monkeypatch.setattr(shortcuts, "_FEWEST_ROWS", 100)
    assert share_of_pcas_error(arc(1200), 800, 1, max_iter=30, fine_tune_iter=80) < whole + 0.01
    for budget in (20, 30):  # one ends on a sample, and the other on all rows
        stack = StackedAutoencoder((20, 1), max_iter=30, fine_tune_iter=budget, random_state=0)
        history = stack.fit(arc(800)).loss_history_["fine-tuning"]
        assert len(history["total"]) == len(history["validation"]) == budget + 1


@pytest.mark.parametrize("sizes", [(3,), (8, 49), (8, 50)])
@pytest.mark.parametrize("options", [{}, {"bottleneck": False}])
def test_only_the_parameter_decides_and_a_bottleneck_is_not_pretrained(sizes, options):
    stack = StackedAutoencoder(sizes, **options, max_iter=0, random_state=0).fit(arc(30))
    assert stack.bottleneck_ == ("fine-tuning" in stack.loss_history_) == (not options)
    assert len(stack.autoencoders_) == len(sizes) - stack.bottleneck_


@pytest.mark.parametrize("n_codes", [49, 50])
def test_many_codes_keep_as_much_as_those_of_pca(n_codes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 64)) @ rng.normal(size=(64, 64)) / 8
    options = {"scaling": None, "max_iter": 10, "fine_tune_iter": 10}
    assert share_of_pcas_error(X, 300, n_codes, **options) < 1.01


def test_one_value_and_the_same_for_each_layer_give_one_model():
    stack = StackedAutoencoder((8, 2), max_iter=20, fine_tune_iter=20, random_state=0)
    codes = [
        stack.set_params(sparsity_proportion=x).fit_transform(arc(60)) for x in (0.2, [0.2] * 2)
    ]
    assert_array_equal(*codes)


@pytest.mark.parametrize("sizes", [(3,), (8, 3)])
def test_a_classifier_starts_from_the_whole_encoder(wine, sizes):
    X, y = wine
    stack = StackedAutoencoder(sizes, max_iter=30, fine_tune_iter=30, random_state=0).fit(X)
    model = StackedAutoencoderClassifier(pretrained=stack, guidance=0, random_state=0)
    assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    model.set_params(fine_tune_iter=0).fit(X, y)
    typical = X.mean(axis=0, keepdims=True) + X.std(axis=0)
    assert_allclose(model.encode(typical), stack.transform(typical), atol=1e-4)


def test_the_export_needs_no_linear_units(tmp_path):
    X = arc(200)
    stack = StackedAutoencoder((9, 7, 1), activation=("logistic", "satlin", "logistic"))
    export_matlab(stack.set_params(random_state=0).fit(X), tmp_path / "stack.mat")
    file = loadmat(tmp_path / "stack.mat")
    functions = {"logsig": expit, "satlin": lambda z: z.clip(0, 1), "purelin": lambda z: z}
    a = (X.T - file["center"]) / file["scale"]
    for W, b, (name,) in zip(file["W"][0], file["b"][0], file["transfer"][0], strict=True):
        a = functions[name](W @ a + b)
    assert_allclose(
        (a * file["output_scale"] + file["output_center"]).T, restored(stack, X), 0, 1e-7
    )
