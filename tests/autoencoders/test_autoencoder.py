import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from skae import SparseAutoencoder
from skae._solver import precondition as _precondition
from skae._solver import rows as _rows
from skae._solver.batches import Noise
from skae._solver.subspace import Subspace


@pytest.fixture
def pixels(digits):
    return digits[0][:500] / 16


@pytest.mark.parametrize("decoder", ["linear", "logistic"])
def test_reaches_the_references_loss_and_reports_it_truly(pixels, decoder):
    model = SparseAutoencoder(10, decoder_activation=decoder, scaling=None, random_state=0)
    history = model.set_params(sparsity_weight=1).fit(pixels).loss_history_
    loss = reference.loss_of(model, pixels)
    assert loss < 1.02 * reference.fit_autoencoder(pixels, 10, decoder, 1e-3, 1, 0.1, 400).fun
    assert history["total"][-1] == pytest.approx(loss, rel=1e-5)
    assert_allclose(
        history["total"], history["error"] + history["weight_decay"] + history["sparsity"]
    )
    assert np.diff(history["total"]).max() < 1e-5
    assert len(history["total"]) == model.n_iter_ + 1


@pytest.mark.parametrize("tied", [False, True])
def test_wide_data_reaches_the_same_loss_in_the_rows_span(pixels, tied):
    X = pixels[:20]
    model = SparseAutoencoder(4, scaling=None, tied_weights=tied, tol=1e-7, random_state=0)
    model.set_params(sparsity_weight=1).fit(X)
    loss = reference.loss_of(model, X)
    assert model.loss_history_["total"][-1] == pytest.approx(loss, rel=1e-5)
    if not tied:
        assert loss < 1.03 * reference.fit_autoencoder(X, 4, "linear", 1e-3, 1, 0.1, 500).fun


@pytest.mark.parametrize("rank", [0, 3, 19])
def test_the_span_holds_rows_that_depend_on_each_other_and_lie_far_out(rank):
    rng = np.random.default_rng(0)
    X = 1e4 + rng.integers(9, size=(20, rank)) @ rng.integers(9, size=(rank, 60))
    span, coordinates = Subspace.spanning(X)
    assert_allclose(span.directions.T @ span.directions, np.eye(coordinates.shape[1]), atol=1e-8)
    assert coordinates.shape[1] == rank
    assert_allclose(span.center + coordinates @ span.directions.T, X, rtol=0, atol=1e-8)


def test_starting_along_the_principal_axes_leads_to_the_same_loss(pixels):
    model = SparseAutoencoder(8, scaling=None, random_state=0)
    plain = model.fit(pixels, X_val=pixels).loss_history_["total"]  # in all columns throughout
    assert reference.loss_of(model.fit(pixels), pixels) == pytest.approx(plain[-1], rel=0.01)
    assert (np.diff(model.loss_history_["total"]) < 1e-5).all()
    early = model.set_params(max_iter=20).fit(pixels).loss_history_["total"]
    assert early[-1] == pytest.approx(reference.loss_of(model, pixels), rel=1e-5)


def test_streaming_trains_on_the_exact_loss(pixels, monkeypatch):
    monkeypatch.setattr(_rows, "_BLOCK_VALUES", 64 * 70)
    monkeypatch.setattr(_rows, "_RESIDENT_VALUES", 100)
    model = SparseAutoencoder(8, scaling=None, max_iter=30, random_state=0)
    model.set_params(sparsity_weight=1).fit(pixels)
    assert model.loss_history_["total"][-1] == pytest.approx(reference.loss_of(model, pixels), 1e-5)


def test_a_wide_layer_converges_without_the_curvature_between_units(pixels, monkeypatch):
    model = SparseAutoencoder(8, scaling=None, max_iter=100, random_state=0)
    coupled = reference.loss_of(model.fit(pixels), pixels)
    monkeypatch.setattr(_precondition, "_COUPLED_UNITS", 4)
    assert reference.loss_of(model.fit(pixels), pixels) == pytest.approx(coupled, rel=0.01)


@pytest.mark.parametrize("activation", ["logistic", "satlin"])
@pytest.mark.parametrize("proportion", [0.05, 0.2, 0.6])
def test_mean_activation_follows_the_proportion(pixels, activation, proportion):
    model = SparseAutoencoder(20, sparsity_proportion=proportion, activation=activation)
    codes = model.set_params(sparsity_weight=10, max_iter=60, random_state=0).fit_transform(pixels)
    assert_allclose(codes.mean(axis=0), proportion, atol=0.03)


@pytest.mark.parametrize("proportion", [0.01, 0.3])
@pytest.mark.parametrize("n_columns", [4, 600])
def test_by_default_the_proportion_is_met_at_any_width(n_columns, proportion):
    X = np.random.default_rng(0).standard_normal((80, n_columns))
    model = SparseAutoencoder(30, sparsity_proportion=proportion, max_iter=80, random_state=0)
    assert model.fit_transform(X).mean() == pytest.approx(proportion, rel=0.25)


@pytest.mark.parametrize("decoder", ["linear", "logistic", "satlin"])
def test_reconstructs_raw_columns_in_their_own_units(wine, decoder):
    X = wine[0]
    model = SparseAutoencoder(30, decoder_activation=decoder, alpha=1e-5, random_state=0).fit(X)
    errors = (model.inverse_transform(model.transform(X)) - X) ** 2
    assert (errors.mean(axis=0) < 0.1 * X.var(axis=0)).all()
    assert_allclose(model.reconstruction_error(X, per_feature=True), errors, atol=1e-9)
    assert_allclose(model.reconstruction_error(X), errors.mean(axis=1))


def test_anomalies_in_a_small_column_score_low(wine):
    X, odd = wine[0], wine[0][1::2].copy()
    odd[:, 7] += 1  # of a column that ranges over 0.5, beside one that ranges over 1,400
    model = SparseAutoencoder(4, random_state=0).fit(X[::2])
    scores = model.score_samples(np.vstack([X[1::2], odd]))
    assert roc_auc_score(np.repeat([1, 0], len(odd)), scores) > 0.95
    assert model.score(odd) == pytest.approx(scores[len(odd) :].mean())


def test_tied_weights_are_the_transpose(pixels):
    model = SparseAutoencoder(12, tied_weights=True, random_state=0).fit(pixels)
    assert_array_equal(model.network_[1].weights, model.components_)
    assert model.score(pixels) > -0.5


@pytest.mark.parametrize(("kind", "level"), [("masking", 0.4), ("gaussian", 1.0)])
def test_denoising_undoes_corruption_better(pixels, kind, level):
    X = scale(pixels)
    corrupted = Noise(level, kind).corrupt(X, np.random.default_rng(1))
    if kind == "masking":
        assert np.mean(corrupted[X != 0] == 0) == pytest.approx(level, abs=0.01)
    else:
        assert np.std(corrupted - X) == pytest.approx(level, abs=0.01)

    def error(noise):
        model = SparseAutoencoder(60, noise=noise, noise_type=kind, max_iter=50, random_state=0)
        return np.mean((model.fit(X).inverse_transform(model.transform(corrupted)) - X) ** 2)

    assert error(level) < 0.8 * error(0)


def test_no_iterations_means_none(pixels):
    model = SparseAutoencoder(8, max_iter=20, warm_start=True, random_state=0)
    before = model.fit(pixels).transform(pixels)
    assert_allclose(model.set_params(max_iter=0).fit(pixels).transform(pixels), before, atol=1e-5)
    assert model.n_iter_ == 0


def test_warm_start_continues(pixels):
    model = SparseAutoencoder(8, max_iter=20, warm_start=True, random_state=0)
    first = model.fit(pixels).loss_history_["total"]
    second = model.fit(pixels).loss_history_["total"]
    assert second[0] == pytest.approx(first[-1], rel=1e-5)
    assert second[-1] < first[-1]
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=9).fit(pixels)


def test_early_stopping_keeps_the_best_weights(pixels):
    train, held_out = pixels[:30], pixels[30:]
    model = SparseAutoencoder(40, alpha=0, scaling=None, max_iter=500, tol=0, random_state=0)
    stopped = clone(model).fit(train, X_val=held_out)
    errors = stopped.loss_history_["validation"]
    assert stopped.n_iter_ == errors.argmin() + 25 < 500
    assert stopped.reconstruction_error(held_out).mean() * 64 / 2 == pytest.approx(errors.min())


def test_a_bounded_decoder_on_unbounded_data_is_reported(wine):
    with pytest.warns(ConvergenceWarning) as caught:
        SparseAutoencoder(4, decoder_activation="logistic", scaling=None).fit(wine[0])
    assert "cannot reproduce" in str(caught[0].message)


def test_unscaled_data_with_a_large_offset_is_learned(pixels):
    near, far = (SparseAutoencoder(8, scaling=None, random_state=0) for _ in range(2))
    assert far.fit(pixels + 1e8).score(pixels + 1e8) == pytest.approx(
        near.fit(pixels).score(pixels), 0.1
    )
