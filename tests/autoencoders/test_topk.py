"""Exactly sparse codes, on synthetic rows that are sums of a few known atoms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

import skae
from skae._network.layers import Layer, forward
from skae.matlab import export_matlab


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(1)
    atoms = rng.standard_normal((40, 24))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    is_used = rng.random((2000, 40)).argsort(axis=1) < 2
    return (is_used * rng.uniform(0.5, 1.5, is_used.shape)) @ atoms, atoms


def topk(n_units, n_active, **options):
    model = skae.SparseAutoencoder(n_units, activation="topk", max_iter=60, random_state=0)
    return model.set_params(sparsity_proportion=n_active / n_units, **options)


def test_a_row_keeps_its_largest_positive_units_and_a_tie_admits_no_more():
    rows = np.array([[3.0, -1, 2, 1], [-3, 1, -2, -1], [5, 1, 1, 1]])
    codes = forward([Layer(np.eye(4), np.zeros(4), "topk", n_active=2)], rows)[-1]
    assert_array_equal(codes, [[3, 0, 2, 0], [0, 1, 0, 0], [5, 0, 0, 0]])


def test_it_finds_the_atoms_and_at_most_one_unit_dies(planted):
    X, atoms = planted
    model = topk(40, 2, scaling=None).fit(X[:1500])
    active = model.transform(X[1500:]) != 0
    assert active.sum(axis=1).max() == 2
    assert active.any(axis=0).sum() >= 39
    learnt = model.network_[1].weights
    cosines = atoms @ learnt.T / np.linalg.norm(learnt, axis=1)
    assert np.mean(cosines.max(axis=1) > 0.9) >= 0.9


@pytest.mark.parametrize("bottleneck", [True, False])
def test_in_a_stack(planted, bottleneck):
    X = planted[0][:300]
    stack = skae.StackedAutoencoder((30, 10), activation="topk", sparsity_proportion=(0.1, 0.2))
    stack.set_params(bottleneck=bottleneck, max_iter=20, fine_tune_iter=20, random_state=0).fit(X)
    counts = [np.count_nonzero(stack.encode(X, layer), axis=1).max() for layer in (0, 1)]
    assert counts == [3, 10 if bottleneck else 2]
    assert -stack.score(X) < 0.9


def test_in_a_classifier(wine):
    X, y = wine
    model = skae.StackedAutoencoderClassifier((20, 10), activation="topk", guidance=0)
    assert model.set_params(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    assert np.count_nonzero(model.encode(X), axis=1).max() == 3


def test_a_search_finds_that_one_unit_is_too_few(planted):
    search = GridSearchCV(topk(40, 1, max_iter=20), {"sparsity_proportion": [0.025, 0.1]}, cv=2)
    assert search.fit(planted[0][:600]).best_params_ == {"sparsity_proportion": 0.1}


def test_it_is_saved_but_neither_exported_nor_resumed_with_another_count(planted, tmp_path):
    X = planted[0][:100]
    model = topk(10, 2, max_iter=20, warm_start=True).fit(X)
    skae.save(model, tmp_path / "model.skae")
    assert_allclose(skae.load(tmp_path / "model.skae").transform(X), model.transform(X))
    with pytest.raises(ValueError, match="topk"):
        export_matlab(model, tmp_path / "model.mat")
    with pytest.raises(ValueError, match="sparsity_proportion must be 2/10"):
        model.set_params(sparsity_proportion=0.5).fit(X)
