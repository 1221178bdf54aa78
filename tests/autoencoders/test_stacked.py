import pytest
from numpy.testing import assert_allclose

from skae import StackedAutoencoder


def test_the_stack_is_its_autoencoders_in_a_row(wine):
    X = wine[0]
    stack = StackedAutoencoder(
        (10, 6, 3),
        sparsity_proportion=(0.1, 0.2, 0.3),
        decoder_activation=("linear", "logistic", "linear"),
        scaling=("auto", None, "matlab"),
        sparsity_weight=1,
        bottleneck=False,
        random_state=0,
    ).fit(X)
    assert [x.sparsity_proportion for x in stack.autoencoders_] == [0.1, 0.2, 0.3]
    values = X
    for layer, autoencoder in enumerate(stack.autoencoders_):
        values = autoencoder.transform(values)
        assert_allclose(stack.encode(X, layer), values)
    for autoencoder in reversed(stack.autoencoders_):
        values = autoencoder.inverse_transform(values)
    assert_allclose(stack.inverse_transform(stack.transform(X)), values)


def test_fine_tuning_lowers_the_reconstruction_error(digits):
    X = digits[0][:600]
    greedy, tuned = (
        StackedAutoencoder(
            (30, 5), bottleneck=False, max_iter=50, fine_tune_iter=n, random_state=0
        ).fit(X)
        for n in (0, 100)
    )
    assert -tuned.score(X) < 0.95 * -greedy.score(X)
    assert list(tuned.loss_history_) == ["layer 1", "layer 2", "fine-tuning"]


def test_a_warm_start_only_fine_tunes(wine):
    stack = StackedAutoencoder((8, 3), bottleneck=False, max_iter=30, random_state=0).fit(wine[0])
    before, layers = stack.score(wine[0]), stack.autoencoders_
    assert stack.set_params(warm_start=True).fit(wine[0]).score(wine[0]) > before
    assert stack.autoencoders_ is layers
    with pytest.raises(ValueError, match="hidden_layer_sizes must stay"):
        stack.set_params(hidden_layer_sizes=(8, 4)).fit(wine[0])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": (1, 2, 3)}, "alpha has 3 values for 2"),
        ({"bottleneck": "yes"}, "bottleneck"),
        ({"fine_tune_iter": "all"}, "fine_tune_iter"),
        ({"hidden_layer_sizes": ()}, "at least one layer"),
        ({"hidden_layer_sizes": (5, 0)}, "hidden_layer_sizes"),
    ],
)
def test_wrong_layers(wine, parameters, message):
    with pytest.raises(ValueError, match=message):
        StackedAutoencoder(**parameters).fit(wine[0])
