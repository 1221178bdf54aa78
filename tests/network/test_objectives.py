from dataclasses import replace

import numpy as np
import pytest
import reference
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import entropy

from skae._network.activations import ACTIVATIONS
from skae._network.layers import Layer, flatten, forward
from skae._network.objectives import Batch, CrossEntropy, Objective, Penalty, SquaredError
from skae._solver.precondition import Coordinates, Spread

HIDDEN = st.sampled_from(["logistic", "satlin"])


@st.composite
def cases(draw, autoencoder=False):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes = draw(st.lists(st.integers(2, 6), min_size=2, max_size=5))
    sizes = [*sizes[:2], sizes[0]] if autoencoder else sizes
    softmax = not autoencoder and draw(st.booleans())
    names = [draw(HIDDEN) for _ in sizes[2:]]
    names.append("linear" if softmax else draw(HIDDEN | st.just("linear")))
    layers = [
        Layer(0.3 * rng.normal(size=shape), rng.uniform(0.2, 0.7, shape[1]), name)
        for *shape, name in zip(sizes, sizes[1:], names, strict=False)
    ]
    n_rows = draw(st.integers(1, 12))
    X, weights = rng.uniform(-1, 1, (n_rows, sizes[0])), np.ones(n_rows)
    if draw(st.booleans()):
        weights = rng.uniform(0.1, 2, n_rows)
    # A dead unit's mean is clamped, where the loss has no derivative to compare with.
    assume(all(np.ptp([0.5, *h.mean(axis=0)]) < 0.499 for h in forward(layers, X)[1:-1]))
    penalty = Penalty(
        *(draw(st.sampled_from([0, x])) for x in (0.1, 3)), draw(st.floats(0.02, 0.9))
    )
    penalties = [penalty] * (len(layers) - 1) + [Penalty(penalty.alpha)]
    targets = rng.integers(sizes[-1], size=n_rows) if softmax else rng.random((n_rows, sizes[-1]))
    error = CrossEntropy(draw(st.sampled_from([0, 0.2]))) if softmax else SquaredError()
    return layers, penalties, error, Batch(X, targets, weights / weights.sum())


def central_differences(function, point):
    steps = 1e-6 * np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]) / 2e-6


def assert_gradient_is_right(layers, penalties, error, batch):
    objective = Objective(layers, penalties, error, np.float64)

    def loss(parameters):
        objective.parameters[:] = parameters
        return sum(objective([batch]))

    expected = central_differences(loss, flatten(layers))
    loss(flatten(layers))
    assert_allclose(objective.gradient, expected, rtol=1e-5, atol=1e-6)


@given(cases())
def test_loss_and_gradient_equal_the_reference(case):
    layers, penalties, error, (X, targets, weights) = case
    sizes = [X.shape[1], *(len(layer.bias) for layer in layers)]
    softmax, T = isinstance(error, CrossEntropy), targets
    if softmax:
        T = np.eye(sizes[-1])[targets] * (1 - error.smoothing) + error.smoothing / sizes[-1]
    first = penalties[0]
    loss, gradient = reference.loss_and_gradient(
        *(flatten(layers), sizes, [layer.activation for layer in layers], X, T),
        *(first.alpha, first.sparsity_weight, first.sparsity_proportion, weights, softmax),
    )
    if softmax:
        loss -= entropy(T[0])
    for dtype, tolerance in ((np.float64, 1e-11), (np.float32, 2e-4)):
        objective = Objective(layers, penalties, error, dtype)
        terms = objective([Batch(X.astype(dtype), targets, weights.astype(dtype))])
        assert sum(terms) == pytest.approx(loss, rel=tolerance, abs=tolerance)
        assert_allclose(objective.gradient, gradient, rtol=tolerance, atol=tolerance)


@given(cases())
def test_gradient_equals_finite_differences_with_anchors_units_and_linear_units(case):
    layers, penalties, error, batch = case
    layers[:-1] = [replace(layer, n_linear=len(layer.bias) // 3) for layer in layers[:-1]]
    penalties[0] = replace(penalties[0], anchor=np.cos(layers[0].weights))
    if isinstance(error, SquaredError):
        error = SquaredError(np.linspace(0.5, 2, len(layers[-1].bias)))
    assert_gradient_is_right(layers, penalties, error, batch)


@given(cases(autoencoder=True), st.integers(1, 6))
def test_gradient_of_a_topk_layer_equals_finite_differences(case, n_active):
    (encoder, decoder), *rest, batch = case
    layers = [replace(encoder, activation="topk", n_active=n_active), decoder]
    assert_gradient_is_right(layers, *rest, batch)


@given(cases(), st.integers(1, 5), st.sampled_from([list, tuple]))
def test_blocks_give_the_same_loss_and_gradient(case, step, kept_or_reread):
    *model, batch = case
    whole, cut = Objective(*model, np.float64), Objective(*model, np.float64)
    starts = range(0, len(batch.inputs), step)
    blocks = kept_or_reread(Batch(*(part[i : i + step] for part in batch)) for i in starts)
    assert_allclose(cut(blocks), whole([batch]), atol=1e-12)
    assert_allclose(cut.gradient, whole.gradient, atol=1e-12)


@given(cases(autoencoder=True), st.booleans())
def test_gradient_in_preconditioned_and_tied_coordinates(case, tied):
    *model, batch = case
    assume(len(batch.inputs) > 2)
    objective, probe = Objective(*model, np.float64), (batch.inputs, batch.weights)
    coordinates = Coordinates(objective, *probe, Spread.of(*probe), tied)

    def loss(step):
        coordinates.move_to(step)
        return sum(objective([batch]))

    expected = central_differences(loss, np.zeros(coordinates.size))
    loss(np.zeros(coordinates.size))
    assert_allclose(coordinates.gradient(), expected, rtol=1e-4, atol=1e-5)
    assert coordinates.size == objective.parameters.size - tied * model[0][1].weights.size


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_logistic_is_exact_to_rounding_and_never_subnormal(dtype):
    inputs = np.concatenate([np.linspace(-120, 120, 9601), [-np.inf, -1e30, 1e30, np.inf]])
    outputs = inputs.astype(dtype)
    with np.errstate(all="raise"):
        ACTIVATIONS["logistic"].apply(outputs, 0)
    assert_allclose(outputs, expit(inputs), rtol=0, atol=2 * np.finfo(dtype).eps)
    assert outputs.min() ** 4 > np.finfo(dtype).tiny
